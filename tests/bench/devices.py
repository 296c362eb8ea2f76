#!/usr/bin/env python3
"""The mean per device per minute on 3 million JSON Lines from 10,000 devices, beside DuckDB."""

import json
import math

from measure import HERE, Bench, print_bar, print_growth, print_table, rival

ROWS = 3_000_000


def means_in(path):
    with open(path) as file:
        return {(row["minute"], row["device"]): row["mean"] for row in map(json.loads, file)}


def means_of(path):
    groups = {}
    with open(path) as file:
        for row in map(json.loads, file):
            groups.setdefault((row["ts"] // 60000 * 60000, row["device"]), []).append(row["temp"])
    return {key: sum(temps) / len(temps) for key, temps in groups.items()}


def agree(ours, theirs):
    return ours.keys() == theirs.keys() and all(math.isclose(ours[key], theirs[key]) for key in ours)


def main():
    bench = Bench()
    make = bench.compile("tools/make_readings.c")
    readings, tenth = bench.generate("readings.jsonl", make, ROWS), bench.generate("tenth.jsonl", make, ROWS // 10)
    node = bench.build("jobs/devices.sio") / "main"
    commands = {"sio": [node, "--in", readings, "--out", "sio.jsonl"],
                "tenth": [node, "--in", tenth, "--out", "tenth.out.jsonl"]}
    if duckdb := rival("duckdb"):
        commands["DuckDB, one thread"] = [duckdb, "-f", HERE / "rivals/devices.sql"]
    results = bench.in_turns(commands, outputs={"sio": "sio.jsonl", "tenth": "tenth.out.jsonl",
                                                "DuckDB, one thread": "duckdb.jsonl"})
    small = results.pop("tenth")
    print_table(results, ROWS)
    bench.require(agree(means_in(bench.folder / "tenth.out.jsonl"), means_of(tenth)), "sio's means are not the input's")
    if duckdb:
        bench.require(agree(means_in(bench.folder / "sio.jsonl"), means_in(bench.folder / "duckdb.jsonl")),
                      "sio and DuckDB disagree")
        ratio = results["DuckDB, one thread"].seconds / results["sio"].seconds
        print_bar("4 times DuckDB", f"{ratio:.2f}x", ratio >= 4)
    print_growth(small, results["sio"])
    bench.finish()


if __name__ == "__main__":
    main()
