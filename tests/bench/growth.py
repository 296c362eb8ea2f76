#!/usr/bin/env python3
"""A scan that grows a Map and two lists updates them in place, so ten times the input costs about ten times as much."""

import json

from measure import Bench, print_bar

SIZES = 30_000, 300_000, 3_000_000
MOST_RATIO = 15
ORDERS = {"rising keys": lambda n: n, "scattered keys": lambda n: n * 2654435761 % 2**32}


def main():
    bench = Bench()
    node = bench.build("jobs/grow.sio") / "main"
    for name, key in ORDERS.items():
        for size in SIZES:
            (bench.folder / f"{size}.jsonl").write_text("".join(f"{key(n)}\n" for n in range(size)))
        results = bench.in_turns({size: [node, "--in", f"{size}.jsonl"] for size in SIZES}, turns=3)
        bench.require(json.loads((bench.folder / "out").read_text()) == [SIZES[-1]] * 3, "the sizes are wrong")
        for small, large in zip(SIZES, SIZES[1:]):
            ratio = results[large].seconds / results[small].seconds
            print_bar(f"{name}, {large:,} events cost at most {MOST_RATIO} times {small:,}",
                      f"{ratio:.1f}x ({results[large].seconds / large * 1e9:.0f} ns an event)", ratio <= MOST_RATIO)
    bench.finish()


if __name__ == "__main__":
    main()
