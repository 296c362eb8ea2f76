"""An editor's side of the Language Server Protocol, for tests and benchmarks."""

import json
import os
import re
import select
import subprocess
from pathlib import Path

PATIENCE_S = 120


class Refusal(Exception):
    """An error response."""

    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]


def position(text, offset):
    before = text[:offset]
    return {"line": before.count("\n"), "character": len(before.rpartition("\n")[2].encode("utf-16-le")) // 2}


def offset(text, place):
    lines = text.split("\n")
    start = lines[place["line"]].encode("utf-16-le")[:2 * place["character"]].decode("utf-16-le")
    return sum(len(line) + 1 for line in lines[:place["line"]]) + len(start)


def excerpt(text, span):
    return text[offset(text, span["start"]):offset(text, span["end"])]


def edited(text, edits):
    for edit in sorted(edits, key=lambda edit: -offset(text, edit["range"]["start"])):
        text = text[:offset(text, edit["range"]["start"])] + edit["newText"] + text[offset(text, edit["range"]["end"]):]
    return text


class Editor:
    """Starts `sio lsp`. Documents go by their names in the folder."""

    def __init__(self, sio, folder, *options, environment=None):
        self.folder = Path(folder)
        self.process = subprocess.Popen([str(sio), "lsp", *map(str, options)], cwd=folder, env=environment, bufsize=0,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.received = b""
        self.last_id = 0
        self.texts, self.versions = {}, {}
        self.published = {}  # The latest for each URI.
        self.asked = []  # The server's own requests.

    def send_bytes(self, body):
        data = memoryview(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        while data:
            data = data[self.process.stdin.write(data):]

    def notify(self, method, parameters=None, **more):
        self.send_bytes(json.dumps({"jsonrpc": "2.0", "method": method, "params": parameters, **more}).encode())

    def receive(self):
        while True:
            header = re.match(rb"Content-Length: (\d+)\r\n\r\n", self.received)
            end = header and header.end() + int(header[1])
            if header and len(self.received) >= end:
                break
            if not select.select([self.process.stdout], [], [], PATIENCE_S)[0]:
                raise TimeoutError("the server says nothing")
            more = os.read(self.process.stdout.fileno(), 1 << 16)
            if not more:
                raise EOFError(self.process.stderr.read().decode(errors="replace"))
            self.received += more
        message, self.received = json.loads(self.received[header.end():end]), self.received[end:]
        if message.get("method") == "textDocument/publishDiagnostics":
            self.published[message["params"]["uri"]] = message["params"]
        elif "method" in message:
            self.asked.append(message)
            self.send_bytes(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": None}).encode())
        return message

    def begin(self, method, parameters=None):
        self.last_id += 1
        self.notify(method, parameters, id=self.last_id)
        return self.last_id

    def response(self, number):
        message = self.receive()
        while "method" in message or message["id"] != number:
            message = self.receive()
        if "error" in message:
            raise Refusal(message["error"])
        return message["result"]

    def request(self, method, parameters=None):
        return self.response(self.begin(method, parameters))

    def initialise(self, **capabilities):
        result = self.request("initialize", {"processId": None, "rootUri": None, "capabilities": capabilities})
        self.notify("initialized", {})
        return result

    def leave(self):
        """Gives the server's exit status, and what it wrote to standard error."""
        self.notify("exit")
        errors = self.process.communicate(timeout=PATIENCE_S)[1]
        return self.process.returncode, errors.decode(errors="replace")

    def uri(self, name):
        return (self.folder / name).as_uri()

    def about(self, name, **more):
        return {"textDocument": {"uri": self.uri(name)}, **more}

    def open(self, name, text):
        self.texts[name], self.versions[name] = text, self.versions.get(name, 0) + 1
        self.notify("textDocument/didOpen", {"textDocument": {
            "uri": self.uri(name), "languageId": "sio", "version": self.versions[name], "text": text}})

    def replace(self, name, old, new):
        """Edits the first occurrence."""
        text = self.texts[name]
        start = text.index(old)
        span = {"start": position(text, start), "end": position(text, start + len(old))}
        self.texts[name] = text.replace(old, new, 1)
        self.versions[name] += 1
        self.notify("textDocument/didChange", {"textDocument": {"uri": self.uri(name), "version": self.versions[name]},
                                               "contentChanges": [{"range": span, "text": new}]})

    def first_diagnostics(self, name):
        """The first that are published for the document as it now stands."""
        while self.published.get(self.uri(name), {}).get("version") != self.versions[name]:
            self.receive()
        return self.published[self.uri(name)]["diagnostics"]

    def whole(self, name):
        return self.about(name, range={"start": position("", 0), "end": {"line": 1 << 30, "character": 0}})

    def hints(self, name):
        return self.request("textDocument/inlayHint", self.whole(name))

    def diagnostics(self, name):
        """All of them, for hints are given only once the server has finished with the document."""
        self.hints(name)
        return self.first_diagnostics(name)

    def cpu_seconds(self):
        """Without those of its children."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def peak_megabytes(self):
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]) / 1024
