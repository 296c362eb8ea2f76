// Tells Red Hat's YAML extension which files are catalogs. No pattern of names could, since they are named after programs.
'use strict';

const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const { readSettings } = require('./settings');

const SCHEME = 'sio';

function isCatalog(vscode, file) {
  if (readSettings(vscode).catalogs.includes(file)) return true;
  return file.endsWith('.yaml') && fs.existsSync(file.replace(/yaml$/, 'sio'));
}

async function offerSchema(vscode) {
  const yaml = await vscode.extensions.getExtension('redhat.vscode-yaml')?.activate();
  yaml?.registerContributor(
    SCHEME,
    (resource) => (isCatalog(vscode, vscode.Uri.parse(resource).fsPath) ? `${SCHEME}://schema/catalog` : undefined),
    () => execFileSync(readSettings(vscode).command, ['--generate', 'schema'], { encoding: 'utf8' }),
  );
}

module.exports = { offerSchema };
