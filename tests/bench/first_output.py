#!/usr/bin/env python3
"""usage: first_output.py SIO. The time from source text to the first line of output, for the two-node step counter."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parent.parent.parent / "examples/wearable"
WAYS = {"cc, uncached": (["--no-cache"], 1), "cc, cached": ([], 5), "jit": (["--backend", "jit"], 5),
        "interp": (["--backend", "interp"], 5)}


def cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds_to_first_line(command, environment):
    """On the clock; and of CPU for the whole run, which a busy machine changes less."""
    start, used = time.perf_counter(), cpu_of_children()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        line = process.stdout.readline()
        elapsed = time.perf_counter() - start
        process.communicate()
    if process.returncode or not line:
        sys.exit(f"{' '.join(map(str, command))} failed")
    return elapsed, cpu_of_children() - used


def main(sio):
    with tempfile.TemporaryDirectory() as scratch:
        walk = Path(scratch, "walk.csv")
        walk.write_bytes(subprocess.check_output(["awk", "-f", EXAMPLE / "walk.awk"]))
        environment = {**os.environ, "CFLAGS": "", "SIO_CACHE": f"{scratch}/cache"}
        command = [sio, "run", EXAMPLE / "steps.sio", "--in", walk]
        best = {name: min(seconds_to_first_line(command + options, environment) for _ in range(runs))
                for name, (options, runs) in WAYS.items()}
    print("source to first output, two-node step counter")
    for name, (seconds, cpu) in best.items():
        print(f"  {name:14}{seconds:6.2f} s{seconds / best['cc, uncached'][0]:7.2f} of uncached cc{cpu:8.2f} s of CPU")


if __name__ == "__main__":
    main(*sys.argv[1:])
