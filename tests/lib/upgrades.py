"""For tests that edit a program while it has saved state."""

import json
import re

from live import LiveTest
from support import HAS_JIT

BACKEND = "--backend=jit" if HAS_JIT else "--backend=cc"  # The first builds ten times sooner.
ROW = re.compile(r"^  (kept|starts afresh|dropped|blocks this) +((?:\w+ )*`[^`]+`)(?: at \S+)? *(.*)$", re.M)


def table(text):
    """From each subject of the table of an upgrade to its fate and the reason."""
    return {subject: (fate, reason) for fate, subject, reason in ROW.findall(text)}


class UpgradeTest(LiveTest):
    def build(self, program, folder="bin", *options):
        self.write("p.sio", program)
        self.sio("build", "p.sio", BACKEND, "-o", folder, *options)

    def check(self, program, *options, folder="state", status=None):
        self.write("p.sio", program)
        return self.sio("state", "check", folder, "p.sio", *options, status=status)

    def shown(self, folder="state"):
        """From the name of each operator to its state."""
        parts = json.loads(self.sio("state", "show", folder).stdout)["parts"]
        return {part["name"]: part["state"] for part in parts if part["role"] == "operator"}

    def follow(self, text, count, *flags, source="in.jsonl", out="out.jsonl", state="state", node="bin/main"):
        """Adds to the input, and runs the node until its output has that many lines. Gives its standard error."""
        self.append(source, text)
        process = self.start(node, f"--in={source}?follow=true", f"--state={state}", *(flags or [f"--out={out}"]))
        self.eventually(lambda: len(self.lines(out)) >= count or process.poll() is not None, f"{count} lines")
        return self.stop(process)
