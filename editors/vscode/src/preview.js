// A panel that shows what `sio plan` says of a saved program.
'use strict';

const { execFile } = require('node:child_process');
const path = require('node:path');
const { readSettings } = require('./settings');

const TIME_LIMIT_MS = 120_000;
const OUTPUT_LIMIT = 64 << 20;

// The report is drawn for a white page, whatever the theme. Nothing in it may load or run anything.
const HEAD =
  `<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">` +
  '<style>html, body { background: white; color: #222 }</style>';

function textPage(text) {
  const escaped = text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);
  return `<!DOCTYPE html><html><head>${HEAD}</head><body><pre>${escaped}</pre></body></html>`;
}

function runPlan({ command, options, folder }, program, format, signal) {
  const limits = { cwd: folder, signal, timeout: TIME_LIMIT_MS, maxBuffer: OUTPUT_LIMIT };
  return new Promise((resolve) => {
    execFile(command, ['plan', program, '--format', format, ...options], limits, (error, report, messages) => {
      const failure = error?.killed ? 'Planning took too long.' : `Cannot run ${command}: ${error?.message}`;
      resolve({ report, messages: messages || (report ? '' : failure) });
    });
  });
}

// With no viable plan there is still a report. With no Graphviz there is only the one in text.
async function planPage(settings, program, signal) {
  const drawn = await runPlan(settings, program, 'html', signal);
  if (drawn.report) return drawn.report.replace('<head>', `<head>${HEAD}`);
  const written = drawn.messages.includes('Graphviz') ? await runPlan(settings, program, 'text', signal) : undefined;
  return textPage([drawn.messages, written?.report].filter(Boolean).join('\n'));
}

class PlanPreview {
  constructor(vscode) {
    this.vscode = vscode;
  }

  async show(uri) {
    if (uri?.scheme !== 'file') {
      this.vscode.window.showInformationMessage('Save the program first: sio plans it from its file.');
      return;
    }
    const where = { viewColumn: this.vscode.ViewColumn.Beside, preserveFocus: true };
    if (!this.panel) {
      this.panel = this.vscode.window.createWebviewPanel('sio.plan', 'Plan', where, { localResourceRoots: [] });
      this.panel.onDidDispose(() => {
        this.running?.abort();
        this.panel = undefined;
      });
    }
    this.program = uri.fsPath;
    this.panel.title = `Plan of ${path.basename(this.program)}`;
    this.panel.webview.html = textPage('Planning…');
    this.panel.reveal(undefined, true);
    await this.update();
  }

  // The latest request wins: the one before it is stopped.
  async update() {
    if (!this.panel) return;
    this.running?.abort();
    const { signal } = (this.running = new AbortController());
    const page = await planPage(readSettings(this.vscode), this.program, signal);
    if (!signal.aborted) this.panel.webview.html = page;
  }

  dispose() {
    this.panel?.dispose();
  }
}

module.exports = { PlanPreview };
