// The extension's own code, with the real sio ($SIO) and a stand-in for the few parts of VS Code that it calls.
'use strict';

const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const test = require('node:test');
const url = require('node:url');
const snippets = require('../snippets.json');
const { offerSchema } = require('../src/catalogs');
const { PlanPreview } = require('../src/preview');

const SIO = process.env.SIO ?? path.resolve(__dirname, '../../../build/sio');

function makeProject(t, settings = {}) {
  const parent = fs.mkdtempSync(path.join(os.tmpdir(), 'sio-'));
  t.after(() => fs.rmSync(parent, { recursive: true }));
  const folder = path.join(parent, 'a $job');
  execFileSync(SIO, ['new', folder], { stdio: 'ignore' });
  const panel = { webview: {}, onDidDispose() {}, reveal() {} };
  const vscode = {
    ViewColumn: {},
    Uri: { parse: (text) => ({ fsPath: url.fileURLToPath(text) }) },
    window: { createWebviewPanel: () => panel },
    workspace: {
      workspaceFolders: [{ uri: { fsPath: folder } }],
      getConfiguration: () => ({ get: (key) => ({ path: SIO, ...settings })[key] }),
    },
  };
  const [program, catalog] = ['sio', 'yaml'].map((extension) => path.join(folder, `a $job.${extension}`));
  const preview = new PlanPreview(vscode);
  const show = () => preview.show({ scheme: 'file', fsPath: program });
  return { vscode, folder, program, catalog, preview, show, webview: panel.webview };
}

test('the preview draws the plan, and follows the catalog', async (t) => {
  const { catalog, preview, show, webview } = makeProject(t);
  await show();
  assert.match(webview.html, /Content-Security-Policy[^]*<svg[^]*gateway/);
  fs.writeFileSync(catalog, fs.readFileSync(catalog, 'utf8').replace('1 kB/s', '0.001 B/s'));
  await Promise.all([preview.update(), preview.update()]);
  assert.match(webview.html, /not viable/);
});

test('the preview shows errors as text', async (t) => {
  const { program, show, webview } = makeProject(t);
  fs.writeFileSync(program, 'main = nowhere "<script>"');
  await show();
  assert.match(webview.html, /1:8: error: .*nowhere[^]*&#60;script&#62;/);
});

test('the preview says when sio is missing', async (t) => {
  const { show, webview } = makeProject(t, { path: '/nonexistent/sio' });
  await show();
  assert.match(webview.html, /Cannot run \/nonexistent\/sio/);
});

test('without Graphviz the preview is the report in text', async (t) => {
  const { show, webview } = makeProject(t);
  const before = process.env.PATH;
  t.after(() => (process.env.PATH = before));
  process.env.PATH = '/nonexistent';
  await show();
  assert.match(webview.html, /graphviz[^]*Plan 1: 2 nodes/);
});

test('only catalogs get the schema', async (t) => {
  const { vscode, folder, catalog } = makeProject(t, { catalogs: ['site.yaml'] });
  let choose, content;
  const yaml = { registerContributor: (...given) => ([, choose, content] = given) };
  vscode.extensions = { getExtension: () => ({ activate: async () => yaml }) };
  await offerSchema(vscode);
  const files = [catalog, path.join(folder, 'site.yaml'), path.join(folder, 'compose.yaml')];
  assert.deepEqual(files.map((file) => Boolean(choose(url.pathToFileURL(file).href))), [true, true, false]);
  assert.equal(JSON.parse(content()).title, 'sio catalog');
});

function expand(snippet) {
  const defaults = { 0: '' };
  return [snippet.body].flat().join('\n')
    .replace(/\$\{(\d)(?::([^}]*)|\|([^,]*)[^}]*)\}/g, (_, index, text, choice) => (defaults[index] = text ?? choice))
    .replace(/\$(\d)/g, (_, index) => defaults[index])
    .replaceAll('\\\\', '\\');
}

test('every snippet compiles as it stands', (t) => {
  const { program, catalog } = makeProject(t);
  fs.rmSync(catalog);
  const declarations = Object.values(snippets).map(expand).map((text, index) => {
    const indented = text.replaceAll('\n', '\n  ');
    if (text.startsWith('|>')) return `stage${index} = readings |> streamMap .value\n  ${indented}`;
    return text.startsWith('case') ? `value = ${text}` : text;
  });
  fs.writeFileSync(program, declarations.join('\n\n'));
  execFileSync(SIO, ['check', program]);
});
