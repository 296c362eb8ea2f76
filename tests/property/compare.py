#!/usr/bin/env python3
"""Runs random well-typed programs in the interpreter and as generated C under sanitizers, and compares the results.

Of every five batches, two have times at the ends of their range, and the last runs on a fleet. `spread` and `replicas`
take no notice of fleets, so they skip that one. `planned` runs only that one: each program alone, as it is rewritten.
With a Cortex-M among the modes, the programs use only what a library has, and no batch is on a fleet.

Each program at fault is saved alone, with the interpreter's answers, as a test for tests/run_programs.py.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from streams import Batch

MODES = {"interp": ["--backend", "interp"], "cc": [], "spread": ["--spread"], "jit": ["--backend", "jit"],
         "replicas": ["--replicas", "3"], "planned": ["--backend", "interp"],
         "cortex-m0": ["--target", "cortex-m0"], "cortex-m4": ["--target", "cortex-m4"]}
SKIPPED_ON_FLEET = {"spread", "replicas"}
SANITIZED = "-O0 -fsanitize=address,undefined -fno-sanitize-recover=all"
QUICKEST_COMPILER = "clang" if shutil.which("clang") else "cc"  # With sanitizers, by five times.
TIME_LIMIT_S = 600
RAN_TO_THE_END = (0, 4)
FAULTS_SAVED_PER_BATCH = 3


class Outcome(NamedTuple):
    status: int
    stderr: str
    outputs: dict

    @property
    def is_sound(self):
        return self.status in RAN_TO_THE_END and "Sanitizer" not in self.stderr


def output_name(program):
    return f"{program.sink}.{program.format}"


def by_device(output):
    """Devices' values are interleaved as they arrive, but each one's stay in order."""
    return b"".join(sorted(output.splitlines(keepends=True), key=lambda line: line.partition(b",")[0]))


def run(sio, batch, programs, mode):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "program.sio").write_text(batch.text(programs))
        command = [sio, "run", "program.sio", *MODES[mode]]
        command += batch.options(programs) + ["--no-rewrite"] * (mode != "planned")
        for name, text in batch.files(programs).items():
            (folder / name).write_text(text)
        for program in programs:
            command += ["--out", f"{program.sink}={output_name(program)}"]
        environment = {"CFLAGS": "-O1" if mode == "jit" else SANITIZED, "SIO_CACHE": str(sio.parent / "test-cache"),
                       "CC": QUICKEST_COMPILER}
        try:
            done = subprocess.run(command, cwd=folder, env={**environment, **os.environ}, check=False,
                                  stdin=subprocess.DEVNULL, capture_output=True, timeout=TIME_LIMIT_S)
        except subprocess.TimeoutExpired:
            return Outcome(-1, "timed out", {})
        paths = {program.sink: folder / output_name(program) for program in programs}
        outputs = {sink: path.read_bytes() for sink, path in paths.items() if path.exists()}
        outputs = {sink: by_device(text) for sink, text in outputs.items()} if batch.is_on_fleet else outputs
        return Outcome(done.returncode, done.stderr.decode(errors="replace"), outputs)


def disagreement(sio, batch, programs, modes):
    """The interpreter's outcome; what is wrong, if anything; and the programs that may be to blame."""
    expected = run(sio, batch, programs, "interp")
    if not expected.is_sound:
        return expected, f"interp: exit status {expected.status}\n{expected.stderr}", programs
    for mode in modes:
        got = run(sio, batch, programs, mode)
        if not got.is_sound or got.status != expected.status:
            return expected, f"{mode}: exit status {got.status}, not {expected.status}\n{got.stderr}", programs
        wrong = [each for each in programs if got.outputs.get(each.sink) != expected.outputs.get(each.sink)]
        if wrong:
            return expected, f"{mode}: the output of {wrong[0].sink} differs", wrong
    return expected, None, []


def isolate(sio, batch, programs, modes):
    """Yields the smallest groups of these programs that still go wrong: nearly always single ones."""
    expected, problem, suspects = disagreement(sio, batch, programs, modes)
    if not problem:
        return
    modes = [mode for mode in modes if problem.startswith(mode)]
    half = len(programs) // 2
    groups = [[each] for each in suspects] if suspects != programs else [programs[:half], programs[half:]]
    is_found = False
    for group in groups if half else []:
        for fault in isolate(sio, batch, group, modes):
            is_found = True
            yield fault
    if not is_found:
        yield programs, expected, problem


def as_test(batch, programs, expected):
    parts = [batch.text(programs), f"{{- status {expected.status if expected.is_sound else 0} -}}\n"]
    parts += [f"{{- options {shlex.join(batch.options(programs))} -}}\n"]
    parts += [f"{{- file {name}\n{text}-}}\n" for name, text in batch.files(programs).items()]
    parts += [f"{{- output {output_name(each)}\n{expected.outputs.get(each.sink, b'').decode(errors='replace')}-}}\n"
              for each in programs]
    return "".join(parts)


def find_faults(sio, batch, modes):
    together = [mode for mode in modes if mode != "planned" and not (batch.is_on_fleet and mode in SKIPPED_ON_FLEET)]
    yield from isolate(sio, batch, batch.programs, together)
    if batch.is_on_fleet and "planned" in modes:  # In a whole batch, the search would reach few of the programs.
        for program in batch.programs:
            yield from isolate(sio, batch, [program], ["planned"])


def check_batch(options, index):
    name = f"{options.seed}-{index}"
    is_on_board = "cortex" in options.modes
    batch = Batch(name, min(options.batch, options.programs - index * options.batch), is_extreme=index % 5 in (1, 3),
                  is_on_fleet=index % 5 == 4 and not is_on_board, is_on_board=is_on_board)
    faults = find_faults(options.sio.resolve(), batch, [mode for mode in options.modes.split(",") if mode])
    count = 0
    for count, (programs, expected, problem) in zip(range(1, FAULTS_SAVED_PER_BATCH + 1), faults):
        path = options.save / f"fault-{name}-{programs[0].sink}.sio"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(as_test(batch, programs, expected))
        print(f"FAIL {path}: {problem[:2000]}", file=sys.stderr)
    return count


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sio", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--programs", type=int, default=100)
    parser.add_argument("--modes", default="cc,spread,jit,planned", help="what to compare with the interpreter")
    parser.add_argument("--batch", type=int, default=100, help="programs in one file")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--save", type=Path, default=Path(tempfile.gettempdir()) / "sio-faults")
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        batches = range(-(-options.programs // options.batch))
        faults = sum(pool.map(lambda index: check_batch(options, index), batches))
    print(f"property: {options.programs} programs from seed {options.seed}, {faults} faults")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
