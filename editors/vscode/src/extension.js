// Connects VS Code to `sio lsp`, to the preview of the plan, and to the catalogs' schema.
'use strict';

const vscode = require('vscode');
const { LanguageClient } = require('vscode-languageclient/node');
const { offerSchema } = require('./catalogs');
const { PlanPreview } = require('./preview');
const { readSettings } = require('./settings');

let client;
let restarts = Promise.resolve();

async function stopClient() {
  const stopping = client;
  client = undefined;
  if (stopping?.isRunning()) await stopping.dispose();
}

async function startClient(watcher) {
  const { command, options, folder } = readSettings(vscode);
  client = new LanguageClient(
    'sio',
    'sio',
    { command, args: ['lsp', ...options], options: { cwd: folder } },
    { documentSelector: [{ language: 'sio', scheme: 'file' }], synchronize: { fileEvents: watcher } },
  );
  try {
    await client.start();
  } catch (error) {
    vscode.window.showErrorMessage(`Cannot start \`${command} lsp\`. Install sio, or set sio.path. (${error})`);
  }
}

async function activate(context) {
  const watcher = vscode.workspace.createFileSystemWatcher('**/*.{sio,yaml}');
  const preview = new PlanPreview(vscode);
  const restart = () => (restarts = restarts.then(stopClient).catch(console.error).then(() => startClient(watcher)));
  context.subscriptions.push(
    watcher,
    preview,
    vscode.commands.registerCommand('sio.restart', restart),
    vscode.commands.registerCommand('sio.showPlan', (uri) =>
      preview.show(uri ?? vscode.window.activeTextEditor?.document.uri),
    ),
    vscode.workspace.onDidSaveTextDocument((document) => /\.(sio|ya?ml)$/.test(document.fileName) && preview.update()),
    vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration('sio') && restart()),
  );
  await Promise.all([restart(), offerSchema(vscode)]);
}

module.exports = { activate, deactivate: stopClient };
