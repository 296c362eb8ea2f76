#!/usr/bin/env python3
"""Both queries of DEBS 2015 on 5 million made-up taxi trips, each beside hand-written C."""

import itertools
import json

from measure import ROOT, Bench, print_bar, print_growth, print_table

ROWS = 5_000_000  # A tenth of them is a day, so it has the busiest hour too.
BARS = {"routes": 0.5, "profit": 0.7}
EXAMPLE = ROOT / "examples/taxi"


def agree(path, other):
    """As values, since the C prints more digits than a number needs."""
    with open(path) as ours, open(other) as theirs:
        pairs = itertools.zip_longest(ours, theirs, fillvalue="null")
        return all(a == b or json.loads(a) == json.loads(b) for a, b in pairs)


def compare(bench, query, trips, tenth):
    print(f"  {query}.sio")
    node, by_hand = bench.build(EXAMPLE / f"{query}.sio") / "main", bench.compile(f"rivals/{query}_by_hand.c")
    commands = {"sio": [node, "--in", trips], "hand-written C": [by_hand, trips], "tenth": [node, "--in", tenth]}
    results = bench.in_turns(commands, turns=2)
    small = results.pop("tenth")
    print_table(results, ROWS)
    bench.require(agree(bench.generate("sio.jsonl", *commands["sio"]), bench.generate("c.jsonl", by_hand, trips)),
                  "sio and the hand-written C disagree")
    ratio = results["hand-written C"].seconds / results["sio"].seconds
    print_bar(f"{BARS[query]} times the speed of hand-written C", f"{ratio:.2f}x", ratio >= BARS[query])
    print_growth(small, results["sio"])


def main():
    bench = Bench()
    make = bench.compile(EXAMPLE / "make_trips.c")
    trips, tenth = bench.generate("trips.csv", make, ROWS), bench.generate("tenth.csv", make, ROWS // 10)
    for query in BARS:
        compare(bench, query, trips, tenth)
    bench.finish()


if __name__ == "__main__":
    main()
