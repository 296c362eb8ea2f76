"""What the benchmarks share: building, running in turns, and printing what was measured."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
TURNS = 9
FIRST_RELEASE = "sio-e270cd8"  # A rival like the others.


@dataclass
class Result:
    seconds: float  # Of CPU, user and system.
    megabytes: float  # Peak resident.
    digest: str  # Of the output.


class Bench:
    """A scratch folder in which commands run, and whether every answer has been right."""

    def __init__(self):
        self.sio = str(Path(sys.argv[1] if len(sys.argv) > 1 else ROOT / "build/sio").resolve())
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name)
        self.is_right = True

    def call(self, *command, **options):
        return subprocess.run([str(word) for word in command], cwd=self.folder, check=True, **options)

    def compile(self, source, *flags):
        """Builds a C file of this folder, and gives the executable."""
        executable = self.folder / Path(source).stem
        self.call("cc", "-O2", "-D_GNU_SOURCE", HERE / source, "-o", executable, "-lm", *flags)
        return executable

    def build(self, program, *options, name=None, flags=None):
        """Builds a .sio program, and gives the folder of its nodes."""
        out = self.folder / (name or f"{Path(program).stem}.nodes")
        environment = {**os.environ, "CFLAGS": flags} if flags else None
        done = subprocess.run([self.sio, "build", str(HERE / program), "-o", str(out), *map(str, options)],
                              cwd=self.folder, env=environment, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(done.stderr)
        return out

    def build_all(self, programs, *options):
        """Gives the one node of each program. Nothing is being timed, so they are built side by side."""
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(lambda program: self.build(program, *options) / "main", programs))

    def generate(self, name, *command):
        with open(self.folder / name, "wb") as file:
            self.call(*command, stdout=file)
        return self.folder / name

    def once(self, *command, stdin=None):
        # GNU time stands between, since a child of this process would start with this one's peak memory.
        with open(self.folder / "out", "wb") as out:
            process = subprocess.Popen(["time", "-f", "%M", "-o", "peak", *map(str, command)], cwd=self.folder,
                                       stdin=stdin or subprocess.DEVNULL, stdout=out)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{command[0]} exited with status {process.returncode}")
        digest = hashlib.sha256((self.folder / "out").read_bytes()).hexdigest()
        return Result(usage.ru_utime + usage.ru_stime, int((self.folder / "peak").read_text()) / 1024, digest)

    def in_turns(self, commands, turns=TURNS, outputs=None):
        """Runs each command in turn, several times over, and keeps its least time. `outputs` names the files that some
        write, which are removed first, so that none is charged for freeing an old one."""
        def run(name):
            if name in (outputs or {}):
                (self.folder / outputs[name]).unlink(missing_ok=True)
            return self.once(*commands[name])
        runs = [{name: run(name) for name in commands} for _ in range(turns)]
        return {name: min((turn[name] for turn in runs), key=lambda result: result.seconds) for name in commands}

    def require(self, holds, what):
        if not holds:
            self.is_right = False
            print(f"  WRONG: {what}")

    def finish(self):
        self.scratch.cleanup()
        sys.exit(0 if self.is_right else 1)


@contextmanager
def running(bench, *command, **options):
    with subprocess.Popen([str(word) for word in command], cwd=bench.folder, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def rival(name):
    """A rival's program, from $SIO_RIVALS/bin or the PATH; else None, with a word."""
    path = shutil.which(name, path=f"{os.environ.get('SIO_RIVALS', '')}/bin:{os.environ['PATH']}")
    if not path:
        print(f"  {name} is not installed, so it is skipped (docs/performance.md says how to get it)")
    return path


def print_table(results, rows):
    """The first result is sio's, and the others are compared with it."""
    ours = next(iter(results.values()))
    print(f"  {'':<22}{'CPU s':>8}{'M rows/s':>10}{'peak MB':>9}{'sio is':>9}")
    for name, result in results.items():
        ratio = "" if result is ours else f"{result.seconds / ours.seconds:.2f}x"
        print(f"  {name:<22}{result.seconds:8.3f}{rows / result.seconds / 1e6:10.2f}{result.megabytes:9.1f}{ratio:>9}")


def print_bar(what, value, holds):
    print(f"  {'met   ' if holds else 'MISSED'} {what}: {value}", flush=True)


def print_growth(small, large, most=12):
    """For one job on some input, and on ten times as much."""
    ratio = large.seconds / small.seconds
    print_bar(f"ten times the input takes at most {most} times the time, and the same memory",
              f"{ratio:.1f}x, {small.megabytes:.1f} to {large.megabytes:.1f} MB",
              ratio <= most and large.megabytes <= small.megabytes * 1.1 + 0.3)
