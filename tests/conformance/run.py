#!/usr/bin/env python3
"""Runs the conformance cases against a build of sio.

usage: run.py SIO [CASE ...] [-- EXTRA OPTIONS FOR sio run]
A CASE is a folder with a program.sio, or a .sio file that must be refused; by default, all beside this script.

A folder has the `args` of `sio run`, an expected/SINK.jsonl for each sink, and its `status` if that is not 0. The
answers come from a separate model of the language. The first line of a file in errors/ gives the line of the error, and
a word that the message must use. tests/system/plan/test_plan.py checks the cases in plans/.
"""

import json
import math
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TIME_LIMIT_S = 120


def same(got: object, want: object) -> bool:
    """Equality of JSON values: floats to nine digits, integers and the order of fields exactly."""
    if isinstance(want, float):
        is_number = isinstance(got, (int, float)) and not isinstance(got, bool)
        return is_number and math.isclose(float(str(got)), want, rel_tol=1e-9, abs_tol=1e-12)
    if isinstance(want, list):
        return isinstance(got, list) and len(got) == len(want) and all(map(same, got, want))
    if isinstance(want, dict):
        return isinstance(got, dict) and list(got) == list(want) and all(same(got[k], want[k]) for k in want)
    return type(got) is type(want) and got == want


def difference(got: Path, want: Path) -> str | None:
    if not got.exists():
        return "was not written"
    got_lines, want_lines = got.read_bytes().splitlines(), want.read_bytes().splitlines()
    for number, (got_line, want_line) in enumerate(zip(got_lines, want_lines), 1):
        try:
            equal = same(json.loads(got_line), json.loads(want_line))
        except ValueError:
            equal = False
        if not equal:
            return f"line {number} is {got_line[:200]!r}, not {want_line[:200]!r}"
    if len(got_lines) != len(want_lines):
        return f"has {len(got_lines)} lines, not {len(want_lines)}"
    return None


def call(command: list[str], folder: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True,
                          text=True, errors="replace", timeout=TIME_LIMIT_S, check=False)


def check_program(sio: str, case: Path, extra: list[str]) -> str | None:
    expected = sorted((case / "expected").glob("*.jsonl"))
    if not expected:
        return "has no expected output"
    status = int((case / "status").read_text()) if (case / "status").exists() else 0
    with tempfile.TemporaryDirectory() as scratch:
        outputs = [word for f in expected for word in ("--out", f"{f.stem}={scratch}/{f.name}")]
        done = call([sio, "run", "program.sio", *(case / "args").read_text().split(), *outputs, *extra], case)
        if done.returncode != status:
            return f"exit status {done.returncode}, not {status}: {done.stderr.strip()[:300]}"
        for want in expected:
            if problem := difference(Path(scratch, want.name), want):
                return f"{want.stem} {problem}"
    return None


def check_error(sio: str, case: Path) -> str | None:
    wanted = re.match(r"-- line (\d+): (.*)", case.read_text())
    assert wanted, f"{case} does not say what error it expects"
    line, word = wanted.groups()
    done = call([sio, "check", case.name], case.parent)
    if done.returncode != 1:
        return f"exit status {done.returncode}, not 1"
    if not re.search(rf"^{re.escape(case.name)}:{line}:\d+: error:", done.stderr, re.MULTILINE):
        return f"no error on line {line}: {done.stderr.strip()[:300]}"
    prose = "\n".join(text for text in done.stderr.replace(case.name, "").splitlines()
                      if not any(code.strip() and code.strip() in text for code in case.read_text().splitlines()))
    return None if word in prose else f"the message does not mention {word!r}: {done.stderr.strip()[:300]}"


def main(arguments: list[str]) -> int:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    if split == 0:
        print(__doc__, file=sys.stderr)
        return 2
    sio, extra = str(Path(arguments[0]).resolve()), arguments[split + 1:]
    cases = [Path(name).resolve() for name in arguments[1:split]]
    cases = cases or sorted(HERE.glob("programs/*")) + sorted(HERE.glob("errors/*.sio"))
    failed = 0
    for case in cases:
        try:
            problem = check_program(sio, case, extra) if case.is_dir() else check_error(sio, case)
        except (OSError, subprocess.TimeoutExpired) as error:
            problem = str(error)
        if problem:
            failed += 1
            print(f"FAIL {case.name}: {problem}")
    print(f"conformance: {len(cases) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
