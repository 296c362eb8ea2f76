#!/usr/bin/env python3
"""Runs .sio test programs, and the examples in Markdown files, against a build of sio.

A test says what to do and expect in block comments that begin a line:

    {- input NAME.jsonl      a file, bound to the source NAME; options may follow a `?`
    {- output NAME.jsonl     the exact text that the sink NAME must write
    {- file NAME             any other file
    {- options ... -}        more arguments for `sio run`
    {- status 4 -}           the exit status, if it is not 0
    {- modes interp -}       the ways to run it, if not all of them; `cc` brings `jit` and the ARM targets
    {- except cortex-m0 -}   targets on which it cannot run, for want of memory or of a feature
    {- stderr                lines that must occur in standard error
    {- error                 exactly what `sio check` must print as it refuses the program

In Markdown each fenced `sio` or `sio file NAME` block is a test, and its directives are the fenced blocks after it,
with info strings such as `jsonl input numbers.jsonl`. It can import the page's earlier `sio file` blocks. A test with
nothing to run must pass `sio check`. tests/system/docs/slow_manual.py runs the `sh` blocks, and checks `text output`.
"""

import argparse
import difflib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIME_LIMIT_S = 300
KINDS = "input|output|file|options|status|modes|except|stderr|error"
COMMENT = re.compile(rf"^\{{- ({KINDS})\b *([^\n]*?) *(?:-\}}$|\n(.*?)^-\}})", re.M | re.S)
FENCE = re.compile(r"^```([^\n]*)\n(.*?)^```", re.M | re.S)
FENCE_PROGRAM = re.compile(r"sio(?: file (\S+))?")
FENCE_DIRECTIVE = re.compile(rf"\S+ ({KINDS})\b *(.*)")
ARM_MODES = {target: ["--target", target] for target in ("aarch64", "armv7", "armv6")}
BOARD_MODES = {target: ["--target", target] for target in ("cortex-m0", "cortex-m3", "cortex-m4", "cortex-m7")}
MODES = {"interp": ["--backend", "interp"], "cc": [], "spread": ["--spread"], "jit": ["--backend", "jit"],
         "replicas": ["--replicas", "3"], **ARM_MODES, **BOARD_MODES}
SANITIZED = "-O0 -Wall -Werror -fsanitize=address,undefined -fno-sanitize-recover=all"


@dataclass
class Directive:
    kind: str
    argument: str
    body: str

    @property
    def file_name(self):
        return self.argument.partition("?")[0]


@dataclass
class Case:
    name: str
    path: Path
    program: str
    directives: list = field(default_factory=list)

    def all(self, kind):
        return [directive for directive in self.directives if directive.kind == kind]

    def words(self, kind):
        return [word for directive in self.all(kind) for word in shlex.split(f"{directive.argument} {directive.body}")]

    @property
    def is_run(self):
        return not self.all("error") and any(self.all(kind) for kind in ("input", "output", "status"))


def read_text(path):
    return path.read_bytes().decode(errors="surrogateescape")


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(errors="surrogateescape"))


def cases_in(path):
    text = read_text(path)
    if path.suffix == ".sio":
        return [Case(os.path.relpath(path), path, text, [Directive(*found) for found in COMMENT.findall(text)])]
    cases, modules = [], []
    for fence in FENCE.finditer(text):
        if program := FENCE_PROGRAM.fullmatch(fence[1]):
            line = text.count("\n", 0, fence.start()) + 1
            cases.append(Case(f"{os.path.relpath(path)}:{line}", path, fence[2], list(modules)))
            if program[1] and program[1] != "program.sio":
                modules.append(Directive("file", Path(program[1]).name, fence[2]))
        elif cases and fence[1] != "text output" and (directive := FENCE_DIRECTIVE.fullmatch(fence[1])):
            cases[-1].directives.append(Directive(directive[1], directive[2], fence[2]))
    return cases


def difference(what, expected, got):
    lines = difflib.unified_diff(expected.splitlines(True), got.splitlines(True), f"expected {what}", "got", n=1)
    return "".join(list(lines)[:30])


def call(sio, arguments, folder):
    # libgccjit has no sanitizers to wait for, so it is the one to try an optimiser on the generated code.
    # An M0 has too little stack for code that is not optimised.
    flags = "-O1" if "jit" in arguments else "-Os" if "cortex-m0" in arguments else SANITIZED
    environment = {"CFLAGS": flags, "SIO_CACHE": str(sio.parent / "test-cache"), "SIO_VERIFY": "1"}
    if "--spread" in arguments and shutil.which("clang"):
        environment["CC"] = "clang"  # So that both compilers see every program.
    environment.update(os.environ)
    done = subprocess.run([sio, *arguments], cwd=folder, env=environment,
                          stdin=subprocess.DEVNULL, capture_output=True, timeout=TIME_LIMIT_S, check=False)
    return done.returncode, done.stderr.decode(errors="surrogateescape")


def outcome_problem(case, status, wanted_status, stderr):
    if status != wanted_status:
        return f"exit status {status}, not {wanted_status}\n{stderr[:3000]}"
    wanted = [line for each in case.all("stderr") for line in [each.argument, *each.body.splitlines()]]
    missing = [line for line in wanted if line not in stderr]
    return f"standard error lacks {missing[0]!r}\n{stderr[:3000]}" if missing else ""


def rewrite_error(case, stderr):
    def replace(found):
        return f"{{- error\n{stderr}-}}" if found[1] == "error" else found[0]
    write_text(case.path, COMMENT.sub(replace, case.program))


def check(sio, case, folder, update):
    status, stderr = call(sio, ["check", "program.sio", *case.words("options")], folder)
    errors = case.all("error")
    problem = outcome_problem(case, status, 1 if errors else 0, stderr)
    if problem or not errors:
        return problem
    if update and case.path.suffix == ".sio":
        rewrite_error(case, stderr)
        return ""
    return difference("error", errors[0].body, stderr)


def run(sio, case, folder, mode):
    arguments = ["run", "program.sio", *MODES[mode], *case.words("options")]
    for kind, option in (("input", "--in"), ("output", "--out")):
        for directive in case.all(kind):
            arguments += [option, f"{Path(directive.file_name).stem}={directive.argument}"]
    status, stderr = call(sio, arguments, folder)
    problem = outcome_problem(case, status, int((case.words("status") or [0])[0]), stderr)
    for output in case.all("output"):
        path = folder / output.file_name
        problem = problem or difference(output.file_name, output.body, read_text(path) if path.exists() else "no file")
    return problem


def perform(sio, case, mode, update):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_text(folder / "program.sio", case.program)
        for directive in case.all("input") + case.all("file"):
            write_text(folder / directive.file_name, directive.body)
        try:
            return check(sio, case, folder, update) if mode == "check" else run(sio, case, folder, mode)
        except subprocess.TimeoutExpired:
            return "timed out"


def modes_of(case, allowed):
    if not case.is_run:
        return ["check"] if "interp" in allowed else []
    # Examples in the docs show the language; the tests proper are what exercise the links and the compilers.
    is_example = case.path.suffix != ".sio"
    modes = case.words("modes") or (["interp"] if is_example else ["interp", "cc", "spread"])
    if "cc" in modes and not is_example:
        modes += ["jit", "replicas", *ARM_MODES, *BOARD_MODES]
    return [mode for mode in MODES if mode in modes and mode in allowed and mode not in case.words("except")]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sio", type=Path)
    parser.add_argument("paths", type=Path, nargs="*", default=[ROOT / "tests/programs", ROOT / "docs",
                                                                ROOT / "README.md"])
    parser.add_argument("--modes", default="interp,cc,spread", help=f"of {', '.join(MODES)}")
    parser.add_argument("--part", default="1/1", help="I/N runs only every N-th test, from the I-th")
    parser.add_argument("--update", action="store_true", help="rewrite each expected error")
    options = parser.parse_intermixed_args()
    files = [file for path in options.paths
             for file in (sorted([*path.rglob("*.sio"), *path.rglob("*.md")]) if path.is_dir() else [path])]
    jobs = [(case, mode) for file in files for case in cases_in(file)
            for mode in modes_of(case, options.modes.split(","))]
    first, step = map(int, options.part.split("/"))
    jobs = jobs[first - 1::step]
    failed = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        problems = pool.map(lambda job: perform(options.sio.resolve(), *job, options.update), jobs)
        for (case, mode), problem in zip(jobs, problems):
            if problem:
                failed += 1
                print(f"FAIL {case.name} ({mode}): {problem}".encode(errors="replace").decode(), flush=True)
    print(f"programs: {len(jobs) - failed} passed, {failed} failed")
    return 1 if failed or not jobs else 0


if __name__ == "__main__":
    sys.exit(main())
