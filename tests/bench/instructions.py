#!/usr/bin/env python3
"""Instructions for each row on aarch64, counted under QEMU. An emulator's times say nothing, but its counts do."""

import statistics
import subprocess

from measure import HERE, ROOT, Bench, rival
from suite import inputs_of, programs_of

ROWS = 100_000
TAXI = ROOT / "examples/taxi"


class Counter:
    def __init__(self, bench, qemu):
        self.bench = bench
        self.qemu = [qemu, "-plugin", bench.compile("tools/count_instructions.c", "-shared", "-fPIC")]

    def per_row(self, *command):
        done = self.bench.call(*self.qemu, *command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        return int(done.stderr) / ROWS

    def build(self, programs):
        return self.bench.build_all(programs, "--target=aarch64", "--linking=static")

    def print_suite(self, name):
        programs = [program for program in programs_of(name) if not program.stem.endswith("_library")]
        counts = []
        for program, node in zip(programs, self.build(programs)):
            node_help = self.bench.call(self.qemu[0], node, "--help", capture_output=True, text=True).stdout
            counts.append(self.per_row(node, "--out=-?format=csv", *inputs_of(node_help, self.bench.folder)))
            print(f"  {program.stem:<24}{counts[-1]:8.0f}", flush=True)
        print(f"  {f'{name}, geometric mean':<24}{statistics.geometric_mean(counts):8.0f}")

    def print_beside_c(self, jobs):
        """Each job is a program, its input, a C file, and what that takes before the input."""
        for (program, rows, source, *arguments), node in zip(jobs, self.build(job[0] for job in jobs)):
            self.bench.call("aarch64-linux-gnu-gcc", "-O2", "-static", "-D_GNU_SOURCE", HERE / "rivals" / source,
                            "-o", "by_hand", "-lm")
            ours, theirs = self.per_row(node, "--in", rows), self.per_row("by_hand", *arguments, rows)
            print(f"  {program.stem:<24}{ours:8.0f}{theirs:8.0f} by hand", flush=True)


def main():
    bench = Bench()
    if (qemu := rival("qemu-aarch64")) and rival("aarch64-linux-gnu-gcc"):
        counter = Counter(bench, qemu)
        for suite, maker in ("nexmark", "make_events.c"), ("shapes", "make_shapes.c"):
            bench.call(bench.compile(f"tools/{maker}"), ROWS, ".")
            counter.print_suite(suite)
        bench.call(bench.folder / "make_shapes", ROWS, ".", "wave.csv")
        bench.generate("samples.csv", bench.compile("tools/make_samples.c"), ROWS)
        bench.generate("trips.csv", bench.compile(TAXI / "make_trips.c"), ROWS)
        counter.print_beside_c([(HERE / "jobs/steps.sio", "samples.csv", "steps_by_hand.c"),
                                (HERE / "jobs/fir.sio", "wave.csv", "signals_by_hand.c", "fir"),
                                (HERE / "jobs/fft.sio", "wave.csv", "signals_by_hand.c", "fft"),
                                (TAXI / "profit.sio", "trips.csv", "profit_by_hand.c")])
    bench.finish()


if __name__ == "__main__":
    main()
