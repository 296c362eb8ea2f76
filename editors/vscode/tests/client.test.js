// The whole extension and the real language client against the real `sio lsp`. VS Code itself is a stand-in: what is
// not spelt out here accepts any use and does nothing.
'use strict';

const assert = require('node:assert/strict');
const Module = require('node:module');
const os = require('node:os');
const path = require('node:path');
const test = require('node:test');
const url = require('node:url');

const SIO = process.env.SIO ?? path.resolve(__dirname, '../../../build/sio');

function lenient(known = function () {}) {
  return new Proxy(known, {
    get: (target, key) => (key in target || typeof key === 'symbol' || key === 'then' ? target[key] : lenient()),
    apply: () => lenient({}),
    construct: (...given) => lenient(Reflect.construct(...given)),
  });
}

function uriOf(text) {
  return { scheme: 'file', fsPath: url.fileURLToPath(text), toString: () => text };
}

function standIn(document, onDiagnostics) {
  return lenient({
    version: '1.82.0',
    env: { appName: 'test', language: 'en' },
    Uri: { parse: uriOf },
    Diagnostic: class {
      constructor(range, message) {
        Object.assign(this, { range, message });
      }
    },
    Range: class {
      constructor(...numbers) {
        this.numbers = numbers;
      }
    },
    CancellationTokenSource: class {
      token = {};
    },
    extensions: { getExtension: () => undefined },
    window: lenient({ tabGroups: lenient({ all: [] }), visibleTextEditors: [] }),
    languages: lenient({ match: () => 10, createDiagnosticCollection: () => lenient({ set: onDiagnostics }) }),
    workspace: lenient({
      workspaceFolders: undefined,
      notebookDocuments: [],
      textDocuments: [document],
      getConfiguration: () => ({ get: (key, fallback) => ({ path: SIO })[key] ?? fallback }),
    }),
  });
}

test('an open file gets its errors from the server', { timeout: 60_000 }, async (t) => {
  const uri = uriOf(url.pathToFileURL(path.join(os.tmpdir(), 'unsaved.sio')).href);
  const document = { uri, languageId: 'sio', version: 1, getText: () => 'x = 1\ny = nowhere\n' };
  const diagnostics = await new Promise((resolve, reject) => {
    const vscode = standIn(document, (_, found) => resolve(found));
    const load = Module._load;
    Module._load = (name, ...rest) => (name === 'vscode' ? vscode : load(name, ...rest));
    const extension = require('../src/extension');
    t.after(extension.deactivate);
    extension.activate({ subscriptions: [] }).catch(reject);
  });
  assert.deepEqual(diagnostics.map(({ range }) => range.numbers), [[1, 4, 1, 11]]);
  assert.match(diagnostics[0].message, /nowhere/);
});
