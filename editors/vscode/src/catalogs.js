// Tells Red Hat's YAML extension which files are catalogs. No pattern of names could, since they are named after programs.
'use strict';

const fs = require('node:fs');
const schema = require('../../catalog.schema.json');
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
    () => JSON.stringify(schema),
  );
}

module.exports = { offerSchema };
