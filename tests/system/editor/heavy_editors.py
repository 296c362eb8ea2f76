"""The files under editors/. It needs Node 20 with npm, which fetches the extension's tools, and installs Vim and Emacs.

If there is an `nvim` on the PATH, the Vim files are tested in that too."""

import json
import os
import shutil
import subprocess
import unittest
import zipfile
from pathlib import Path

from support import ROOT, SIO, SioTest

EDITORS = ROOT / "editors"


def setUpModule():
    subprocess.run(["sh", ROOT / "cmake/packages.sh", "editors"], check=True)


class EditorTest(SioTest):
    def setUp(self):
        super().setUp()
        self.environment.update(SIO=SIO, PATH=f"{Path(SIO).parent}{os.pathsep}{os.environ['PATH']}", LC_ALL="C.UTF-8")


class VisualStudioCode(EditorTest):
    def test_its_tests_pass_and_it_packs(self):
        shutil.copytree(EDITORS, self.folder / "editors", ignore=shutil.ignore_patterns("node_modules", "out"))
        npm = ["npm", "--prefix", "editors/vscode"]
        self.call(*npm, "install", "--ignore-scripts", "--no-audit", "--no-fund")
        done = self.call(*npm, "test", status=None)
        self.assertEqual(done.returncode, 0, done.stdout)
        self.call(*npm, "run", "package")
        with zipfile.ZipFile(self.folder / "editors/vscode/sio.vsix") as package:
            manifest = json.loads(package.read("extension/package.json"))
            parts = manifest["contributes"]
            for part, key in ("languages", "configuration"), ("grammars", "path"), ("snippets", "path"):
                json.loads(package.read(f"extension/{parts[part][0][key]}"))
            code = package.read(f"extension/{manifest['main']}").decode()
        for needed in ["textDocument/inlayHint", "sio catalog", *(command["command"] for command in parts["commands"])]:
            self.assertTrue(needed in code, needed)


class Emacs(EditorTest):
    def test_it_compiles_cleanly_and_its_tests_pass(self):
        shutil.copytree(EDITORS / "emacs", self.folder, dirs_exist_ok=True)
        emacs = ["emacs", "--batch", "-L", "."]
        self.call(*emacs, "--eval", "(setq byte-compile-error-on-warn t)", "-f", "batch-byte-compile", "sio-mode.el")
        self.call(*emacs, "-l", "sio-mode-tests.el", "-f", "ert-run-tests-batch-and-exit")


class Vim(EditorTest):
    COMMAND = ["vim", "-N"]

    def edit(self, text, *commands):
        """Opens a file with that text, runs the commands, and gives what the buffer then holds."""
        path = self.write("a b.sio", text)
        self.write("script.vim", "\n".join(commands) + "\n")
        self.call(*self.COMMAND, "-es", "-u", "NONE", "-i", "NONE", "-n", "--cmd", f"set runtimepath^={EDITORS}/vim",
                  "--cmd", "filetype plugin indent on | syntax on", path.name, "-S", "script.vim", "-c", "wq")
        return path.read_text()

    def test_it_highlights(self):
        cases = [("type Row = Int", "type", "Keyword"), ("type Row = Int", "Row", "Type"),
                 ("typed' x = 1", "'", "Definition"), ("x = if a then letter else b", "then", "Keyword"),
                 ("x = if a then letter else b", "letter", ""), ("x = f type", "type", ""), ("x = r.in", "in", "Field"),
                 ("x = { in = 1 }", "in", "Field"), ("x = [1..Top]", "Top", "Type"),
                 ("x = Time.add t", "Time", "Module"),
                 ("x = 1.5min", "min", "Number"), ("x = s |> streamMap f", "Map", "Stream"),
                 ("rule (reorder) r s when ordered s: a", "when", "RuleWord"), ('x = "a \\" -- b"', "b", "String"),
                 ('x = "\\q"', "q", "BadEscape"), ("x = a +-- why", "why", "Comment"), ("-- | It", "It", "DocComment"),
                 ("x = {- a {- b -} c -} d", "c", "BlockComment"), ("x = {- a {- b -} c -} d", "d", "")]
        places = [[number, line.index(word) + 1] for number, (line, word, _) in enumerate(cases, 1)]
        groups = self.edit("\n".join(line for line, _, _ in cases),
                           f"call setline(1, map({places}, {{_, at -> synIDattr(synID(at[0], at[1], 0), 'name')}}))")
        self.assertEqual([(line, word, group[3:]) for (line, word, _), group in zip(cases, groups.splitlines())], cases)

    def test_it_indents_as_one_types(self):
        text = "main = source\n  |> streamMap (\\x -> case x of\n    A ->\n      { a = (1, 2)\n      , b\n      })\n"
        keys = "\r".join(line.strip() for line in text.splitlines())
        self.assertEqual(self.edit("", f"execute 'normal! i' . {json.dumps(keys)}"), text)

    def test_indenting_a_whole_file_keeps_its_meaning(self):
        text = "\n".join(path.read_text() for path in [ROOT / "examples/taxi/profit.sio", ROOT / "stdlib/Map.sio"])
        self.assertEqual(self.sio("fmt", stdin=self.edit(text, "normal! gg=G")).stdout, text)

    def test_it_formats_unless_there_is_an_error(self):
        self.assertEqual(self.edit("x=1\n\n\n\ny=2\n", "SioFormat"), "x = 1\n\ny = 2\n")
        self.assertEqual(self.edit("x=1;y=2\n", "SioFormat"), "x = 1\ny = 2\n")
        self.assertEqual(self.edit("x=(1\n", "SioFormat"), "x=(1\n")

    def test_make_finds_the_error(self):
        listed = self.edit("x = 1\ny = nowhere\n", "silent make!",
                           "call setline(1, string(map(getqflist(), {_, e -> [e.lnum, e.col, e.type]})))")
        self.assertEqual(listed.splitlines()[0], "[[2, 5, 'e']]")


@unittest.skipUnless(shutil.which("nvim"), "there is no nvim")
class Neovim(Vim):
    COMMAND = ["nvim"]
