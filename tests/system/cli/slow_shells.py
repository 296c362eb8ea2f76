"""Completions, as they are typed at a terminal."""

import os
import pty
import re
import select
import subprocess

from live import LiveTest

# What is typed, and the arguments that it must become. An option may be joined to its value by `=`.
CASES = {
    "sio bui\t": "build",
    "sio run ste\t": "run steps.sio",
    "sio build steps.sio --ta\taar\t": "build steps.sio --target aarch64",
    "sio run steps.sio --in wa\t--backend=in\t": "run steps.sio --in walk.csv --backend interp",
    "sio run --in=wa\t": "run --in walk.csv",
    "sio run --in wrist=wa\t": "run --in wrist=walk.csv",
    "sio plan --cat\tmach\t": "plan --catalog machines.yaml",
    "sio fmt --ta\t": "fmt --ta",
    "sio check --hel\t": "check --help",
    "sio --vers\t": "--version",
}
SHELLS = {
    "bash": ("bash --norc -i", "source completions/_sio"),
    "zsh": ("zsh -f -i", "fpath=($PWD/completions $fpath); autoload compinit; compinit -D -u"),
    "fish": ("fish --no-config -i", "set fish_autosuggestion_enabled 0; source completions/_sio"),
}


class Completions(LiveTest):
    maxDiff = None

    def open_terminal(self, command):
        terminal, shell_end = pty.openpty()
        self.addCleanup(os.close, terminal)
        environment = {"PATH": f"{self.folder}/bin:{os.environ['PATH']}", "HOME": self.folder, "TERM": "vt100"}
        shell = subprocess.Popen(["setsid", "--ctty", *command.split()], cwd=self.folder, env=environment,
                                 stdin=shell_end, stdout=shell_end, stderr=shell_end)
        os.close(shell_end)
        self.addCleanup(shell.wait)
        self.addCleanup(shell.kill)
        return terminal

    def enter(self, terminal, typed):
        """Gives the arguments that reach a stand-in for sio."""
        def has_run():
            while select.select([terminal], [], [], 0)[0]:
                os.read(terminal, 4096)
            return self.lines("said")[count:]
        count = len(self.lines("said"))
        os.write(terminal, f"{typed}\r".encode())
        return re.sub(r"(--\w+)=", r"\1 ", self.eventually(has_run, typed)[0])

    def check(self, shell):
        command, set_up = SHELLS[shell]
        self.write("completions/_sio", self.sio("--generate", shell).stdout)
        self.write("bin/sio", '#!/bin/sh\necho "$@" >>said\n').chmod(0o755)
        for name in ("steps.sio", "walk.csv", "machines.yaml"):
            self.write(name, "")
        terminal = self.open_terminal(command)
        self.enter(terminal, f"{set_up}; sio ready")
        self.assertEqual({typed: self.enter(terminal, typed) for typed in CASES}, CASES)

    def test_bash(self):
        self.check("bash")

    def test_zsh(self):
        self.check("zsh")

    def test_fish(self):
        self.check("fish")
