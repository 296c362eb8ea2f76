#!/usr/bin/env python3
"""The step count on 10 million CSV rows, beside hand-written C, DuckDB, mawk and Flink."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from measure import HERE, Bench, Result, print_bar, print_growth, print_table, rival

ROWS = 10_000_000


def flink(bench, samples):
    """The job runs three times in one JVM, which reports the CPU time of the last."""
    command = rival("pyflink-shell.sh")
    jars = command and sorted(Path(command).resolve().parent.parent.glob("**/lib/flink-dist*.jar"))
    if not jars or not shutil.which("javac"):
        return {}
    classes = f"{jars[0].parent}/*:."
    bench.call("javac", "-cp", classes, "-d", ".", HERE / "rivals/Steps.java", stderr=subprocess.DEVNULL)
    whole = bench.once("java", "-cp", classes, "Steps", samples, "seconds", "answers")
    digest = hashlib.sha256((bench.folder / "answers").read_bytes()).hexdigest()
    return {"Flink, warm": Result(float((bench.folder / "seconds").read_text()), whole.megabytes, digest)}


def slow_rivals(bench, samples):
    commands = {}
    if duckdb := rival("duckdb"):
        commands["DuckDB, one thread"] = [duckdb, "-csv", "-noheader", "-f", HERE / "rivals/steps.sql"]
    if mawk := rival("mawk"):
        commands["mawk"] = [mawk, "-f", HERE / "rivals/steps.awk", samples]
    return {**bench.in_turns(commands, turns=1), **flink(bench, samples)}


def allocations(bench, *inputs):
    """With the node's pools turned off, so that every allocation reaches malloc. Buffers may grow a few times."""
    node = bench.build("jobs/steps.sio", name="counted", flags="-DSIO_HAS_POOLS=0") / "main"
    counter = bench.compile("tools/count_allocations.c", "-shared", "-fPIC")
    environment = {**os.environ, "LD_PRELOAD": str(counter)}
    return [int(bench.call(node, "--in", path, env=environment, stdout=subprocess.DEVNULL,
                           stderr=subprocess.PIPE).stderr) for path in inputs]


def main():
    bench = Bench()
    make = bench.compile("tools/make_samples.c")
    samples, tenth = bench.generate("samples.csv", make, ROWS), bench.generate("tenth.csv", make, ROWS // 10)
    node = bench.build("jobs/steps.sio") / "main"
    portable = bench.build("jobs/steps.sio", name="portable", flags="-DSIO_NO_SIMD") / "main"
    narrow = bench.build("jobs/steps.sio", name="narrow", flags="-DSIO_NO_AVX512") / "main"
    results = bench.in_turns({"sio": [node, "--in", samples], "sio, without AVX-512": [narrow, "--in", samples],
                              "sio, without SIMD": [portable, "--in", samples],
                              "C by hand": [bench.compile("rivals/steps_by_hand.c"), samples],
                              "tenth": [node, "--in", tenth]})
    small, ours = results.pop("tenth"), results["sio"]
    results.update(slow_rivals(bench, samples))
    print_table(results, ROWS)
    for name, result in results.items():
        bench.require(result.digest == results["C by hand"].digest, f"{name} disagrees with the hand-written C")
    ratio = results["C by hand"].seconds / results["sio, without AVX-512"].seconds
    print_bar("2.5 times C by hand, without AVX-512", f"{ratio:.2f}x", ratio >= 2.5)
    for name, bar in ("DuckDB, one thread", 10), ("Flink, warm", 10):
        if name in results:
            ratio = results[name].seconds / ours.seconds
            print_bar(f"{bar} times {name}", f"{ratio:.2f}x", ratio >= bar)
    print_bar("under 2 MB", f"{ours.megabytes:.2f} MB", ours.megabytes < 2)
    print_growth(small, ours)
    few, many = allocations(bench, tenth, samples)
    print_bar("no allocation per event", f"{few} in all for a tenth of the rows, {many} for all",
              many - few < ROWS / 1e6)
    bench.finish()


if __name__ == "__main__":
    main()
