"""Follows README.md and each page under docs/ as a reader would, and checks the links of every Markdown file.

The info string of a fenced block says what is done with it:

    LANG file NAME    is written to the file NAME
    sh                is run, and must succeed
    text output       must be what the last `sh` block printed; it may leave out standard error
    sh elsewhere      needs another machine, root or a package manager, or never ends. It is not run, but it must
                      parse, and its `sio` commands and options must exist
    yaml              must fit the catalog's schema, unless it is a file NAME.test.yaml or is marked `yaml other`

A page is one shell session under `set -e`, so a `cd`, a variable or a background job lasts from block to block. It
starts in a scratch folder that holds a copy of examples/. If it uses mqtt://localhost, that address and Mosquitto's
clients lead to a broker of the test's own. tests/run_programs.py checks the `sio` blocks.

To follow one page, such as docs/howto/serial.md: tests/run_system.py slow_manual -k howto_serial
"""

import functools
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from brokers import MOSQUITTO, MosquittoTest, Together
from support import ROOT, SIO, TIME_LIMIT_S, SioTest

sys.path.append("/usr/lib/python3/dist-packages")  # Debian's packages, for a Python that is not Debian's.
import jsonschema  # noqa: E402
import yaml  # noqa: E402

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"^( *)```([^\n]*)\n(.*?)^\1```", re.M | re.S)
LOCAL_BROKER = re.compile(r"mqtt://localhost(:1883)?(?![\w.:-])")
# A block that lacks its `elsewhere` must not get to change this machine or to call another.
LEAVES_THE_FOLDER = re.compile(r"(?:^|[;&|(]) *(?:\w+=\S* +)*(sudo|ssh|scp|apt|apt-get|pip3?|npm|npx|docker|podman|"
                               r"kubectl|systemctl|\S*start\.sh|\S*sio target add|make (?:install|deb))(?!\S)|"
                               r"^(?!.*DESTDIR=)(?:.*[;&|(])? *(?:\w+=\S* +)*(\S*install\.sh)", re.M)


@dataclass
class Block:
    place: str
    info: list
    body: str

    @property
    def file_name(self):
        return self.info[2] if self.info[1:2] == ["file"] else None

    @property
    def is_catalog(self):
        return self.info[:1] == ["yaml"] and "other" not in self.info and not self.info[-1].endswith(".test.yaml")


def blocks_of(page):
    """Its fenced blocks in order, without the indentation of those that are in a list."""
    text = page.read_text()
    for fence in FENCE.finditer(text):
        line = text.count("\n", 0, fence.start()) + 1
        yield Block(f"{page.relative_to(ROOT)}:{line}", fence[2].split(), re.sub(f"(?m)^{fence[1]}", "", fence[3]))


def all_blocks():
    return [block for page in PAGES for block in blocks_of(page)]


def load_tests(_loader, tests, _pattern):
    return Together(tests)


class Pages(MosquittoTest):
    """Has a test for each page with commands to run."""

    maxDiff = None

    def follow(self, blocks):
        commands = [block for block in blocks if block.info == ["sh"]]
        for block in commands:
            if found := LEAVES_THE_FOLDER.search(block.body.replace("\\\n", " ")):
                self.fail(f"{block.place}: a block with `{found[1] or found[2]}` must be marked `sh elsewhere`")
        self.set_up_reader()
        if any(LOCAL_BROKER.search(block.body) or "mosquitto_" in block.body
               for block in blocks if block in commands or block.file_name):
            self.start_broker()
        status = self.run_session(blocks)
        printed = None
        for number, block in enumerate(blocks):
            if block in commands:
                out, err = printed = self.printed(f"{number}.out"), self.printed(f"{number}.err")
                self.assertTrue((self.folder / f"{number}.done").exists(), f"{block.place}: {status}\n{out}{err}")
            elif block.info == ["text", "output"]:
                self.assertIsNotNone(printed, f"{block.place}: no `sh` block comes before it")
                if block.body not in (err + out, out + err):
                    self.assertEqual(block.body, out, f"{block.place}\n{err}")

    def set_up_reader(self):
        shutil.copytree(ROOT / "examples", self.folder / "reader/examples")
        for catalog in self.folder.glob("reader/examples/**/*.yaml"):
            catalog.write_text(self.redirected(catalog.read_text()))
        for client in ("mosquitto_pub", "mosquitto_sub"):
            self.write(f"bin/{client}", f'#!/bin/sh\nexec {shutil.which(client)} -p {self.port} "$@"\n').chmod(0o755)
        (self.folder / "bin/sio").symlink_to(SIO)
        self.environment["PATH"] = f"{self.folder}/bin:{Path(MOSQUITTO).parent}:{self.environment['PATH']}"
        self.environment["XDG_DATA_HOME"] = str(self.folder / "data")

    def redirected(self, text):
        return LOCAL_BROKER.sub(f"mqtt://{self.host}", text)

    def printed(self, name):
        path = self.folder / name
        return path.read_text(errors="replace").replace(self.host, "localhost") if path.exists() else ""

    def run_session(self, blocks):
        """Block N leaves N.out and N.err, and N.done if it succeeds. Says how the shell ended."""
        script = ["set -e"]
        for number, block in enumerate(blocks):
            path = shlex.quote(str(self.write(str(number), self.redirected(block.body))))
            if block.file_name:
                name = shlex.quote(block.file_name)
                script.append(f'mkdir -p "$(dirname {name})"; cp {path} {name}')
            elif block.info == ["sh"]:
                script += [f". {path} >{path}.out 2>{path}.err", f": >{path}.done"]
        shell = subprocess.Popen(["sh", self.write("session", "\n".join(script))], cwd=self.folder / "reader",
                                 env=self.environment, stdin=subprocess.DEVNULL, start_new_session=True)
        try:
            return f"exit status {shell.wait(TIME_LIMIT_S)}"
        except subprocess.TimeoutExpired:
            return "timed out"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)  # What the page has left in the background.
            shell.wait()


def add_test(page):
    blocks = list(blocks_of(page))
    if any(block.info in (["sh"], ["text", "output"]) for block in blocks):
        name = re.sub(r"\W", "_", str(page.relative_to(ROOT).with_suffix("")))
        setattr(Pages, f"test_{name}", lambda self: self.follow(blocks))


for each in PAGES:
    add_test(each)


@functools.cache
def listed_in_help(*command):
    """The commands that `sio --help` lists, or the options of one of them."""
    text = subprocess.run([SIO, *command, "--help"], capture_output=True, text=True, check=True).stdout
    if command:
        return {"--help", *re.findall(r"^  (-[\w-]+)", text, re.M)}
    return {*re.findall(r"^  (\w+) ", text, re.M), *re.findall(r"`sio (--\w+)", text), "--help"}


def sio_calls(script):
    """The arguments of each simple command that runs sio."""
    for line in script.replace("\\\n", " ").splitlines():
        words = shlex.shlex(line, posix=True, punctuation_chars=True)
        words.whitespace_split = True
        commands = [[]]
        with suppress(ValueError):  # A quotation goes on in the next line.
            for word in words:
                if set(word) <= set(";&|()"):
                    commands.append([])
                elif commands[-1] or not re.fullmatch(r"\w+=.*|sudo|exec|time|do|then", word):
                    commands[-1].append(word)
        yield from (command[1:] for command in commands if len(command) > 1 and Path(command[0]).name == "sio")


def unknown_words(arguments):
    command, *rest = arguments
    if command not in listed_in_help():
        return [command]
    if command.startswith("-"):
        return []
    options = [word.partition("=")[0] for word in rest if re.match(r"--?[a-z]", word)]
    return [f"{command} {option}" for option in options if option not in listed_in_help(command)]


def markdown_files():
    tops = [path for path in ROOT.iterdir() if not path.name.startswith((".", "build"))]
    return [path for top in tops for path in [top, *top.rglob("*.md")]
            if path.suffix == ".md" and "node_modules" not in path.parts]


@functools.cache
def anchors_of(page):
    """As GitHub makes them: a heading that repeats gets -1, -2 and so on."""
    anchors, seen = set(), []
    for heading in re.findall(r"^#+ +(.*)", FENCE.sub("", page.read_text()), re.M):
        text = re.sub(r"\[([^]]*)\]\([^)]*\)", r"\1", heading).strip().lower()
        anchor = re.sub(r"[^\w -]", "", text).replace(" ", "-")
        anchors.add(f"{anchor}-{seen.count(anchor)}" if anchor in seen else anchor)
        seen.append(anchor)
    return anchors


def broken_links(page):
    prose = re.sub(r"(`+)[^\n]*?\1", "code", FENCE.sub("", page.read_text()))
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)", prose):
        name, _, anchor = unquote(link).partition("#")
        target = (page.parent / name).resolve() if name else page
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors_of(target)):
            yield f"{page.relative_to(ROOT)}: {link}"


class Text(SioTest):
    def assert_none(self, problems):
        self.assertFalse(problems, "".join(f"\n{problem}" for problem in problems))

    def test_commands_for_elsewhere_parse_and_exist(self):
        problems = []
        for block in all_blocks():
            if block.info == ["sh", "elsewhere"]:
                if error := self.call("sh", "-n", stdin=block.body, status=None).stderr:
                    problems.append(f"{block.place}: {error}")
                problems += [f"{block.place}: there is no `sio {words}`"
                             for arguments in sio_calls(block.body) for words in unknown_words(arguments)]
            elif block.info[:1] == ["sh"] and block.info != ["sh"] and not block.file_name:
                problems.append(f"{block.place}: `{' '.join(block.info)}` is no kind of block")
        self.assert_none(problems)

    def test_catalogs_fit_the_schema(self):
        validator = jsonschema.Draft7Validator(json.loads(self.sio("--generate", "schema").stdout))
        catalogs = [block for block in all_blocks() if block.is_catalog]
        self.assertGreater(len(catalogs), 5)
        # Through JSON, since the key `null` is a word to sio.
        self.assert_none([f"{block.place}: {error.message}" for block in catalogs for error in
                          validator.iter_errors(json.loads(json.dumps(yaml.safe_load(block.body), default=str)))])

    def test_links_lead_somewhere(self):
        self.assertLess(set(PAGES), set(markdown_files()))
        self.assert_none([link for page in markdown_files() for link in broken_links(page)])
