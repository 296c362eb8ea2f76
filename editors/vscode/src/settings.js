// How the user wants sio to be run.
'use strict';

const path = require('node:path');

function readSettings(vscode) {
  const settings = vscode.workspace.getConfiguration('sio');
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
  const catalogs = (settings.get('catalogs') ?? []).map((name) => path.resolve(folder ?? '', name));
  const options = catalogs.flatMap((catalog) => ['--catalog', catalog]);
  return { command: settings.get('path') || 'sio', folder, catalogs, options };
}

module.exports = { readSettings };
