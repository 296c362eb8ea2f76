#!/usr/bin/env python3
"""The sum and maximum of a trailing window cost the same however wide it is."""

import csv
import json
from itertools import islice

from measure import Bench, print_bar, print_growth

ROWS = 5_000_000
CHECKED_ROWS = 12_000
STEP_MS = 40
NARROW, WIDE = 10, 10_000

PROGRAM = """\
samples :: Stream {{ ts :: Time, x :: Int }}
samples = streamSource "wrist" |> streamTimed .ts
main = samples |> streamMap .x |> streamWindow ({maker}) |> streamMap (\\w -> (sum w, maximum w)) |> streamSink
"""
MAKERS = {"trailing": lambda width: f"trailing {width * STEP_MS}ms",
          "trailingCount": lambda width: f"trailingCount {width}"}


def is_right(bench, node, samples, width):
    bench.once(node, "--in", samples)
    with open(samples) as rows, open(bench.folder / "out") as out:
        xs = [int(row["x"]) for row in islice(csv.DictReader(rows), CHECKED_ROWS)]
        windows = (xs[max(0, end - width):end] for end in range(1, CHECKED_ROWS + 1))
        return all([sum(window), max(window)] == json.loads(next(out)) for window in windows)


def main():
    bench = Bench()
    make = bench.compile("tools/make_samples.c")
    samples, tenth = bench.generate("samples.csv", make, ROWS), bench.generate("tenth.csv", make, ROWS // 10)
    for name, maker in MAKERS.items():
        nodes = {}
        for width in NARROW, WIDE:
            program = bench.folder / f"{name}{width}.sio"
            program.write_text(PROGRAM.format(maker=maker(width)))
            nodes[width] = bench.build(program) / "main"
            bench.require(is_right(bench, nodes[width], tenth, width), f"{maker(width)} gives wrong totals")
        commands = {width: [node, "--in", samples, "--out", "/dev/null"] for width, node in nodes.items()}
        results = bench.in_turns({**commands, "tenth": [nodes[WIDE], "--in", tenth, "--out", "/dev/null"]}, turns=3)
        ratio = results[WIDE].seconds / results[NARROW].seconds
        print_bar(f"{name}, {WIDE:,} wide costs at most 1.5 times {NARROW} wide",
                  f"{ratio:.2f}x ({results[WIDE].seconds / ROWS * 1e9:.0f} ns a row)", ratio <= 1.5)
        print_growth(results["tenth"], results[WIDE])
    bench.finish()


if __name__ == "__main__":
    main()
