#!/usr/bin/env python3
"""The CPU time of `sio run` after an edit, beside the first release; and of building for a record of many fields."""

import json
import os

from editing import program_of
from measure import FIRST_RELEASE, Bench, print_bar, rival

LINES_A_SECTION = 20
ROW = {"ts": "2026-01-01T00:00:00Z", "device": "pump", "level": 1.5, "flags": [2]}


def seconds_after_edit(bench, sio, sections):
    """The first run fills the cache. Each later one has a limit that none before it had."""
    inputs = [f"--in=line{number}=row.jsonl" for number in range(sections)]

    def run(edit):
        (bench.folder / "plant.sio").write_text(program_of(sections).replace("> 30s", f"> {30 + edit}s", 1))
        return bench.once(sio, "run", "plant.sio", *inputs).seconds
    return min([run(edit) for edit in range(3)][1:])


def seconds_to_build(bench, fields):
    record = ", ".join(f"field{number} :: {('Int', 'Float', 'String')[number % 3]}" for number in range(fields))
    (bench.folder / "wide.sio").write_text(f'main = (streamSource "rows" :: Stream {{ {record} }})'
                                           " |> streamFilter (\\row -> row.field0 > 0) |> streamSink\n")
    return bench.once(bench.sio, "build", "wide.sio", "--no-cache", "-o", "wide").seconds


def main():
    bench = Bench()
    os.environ["SIO_CACHE"] = str(bench.folder / "cache")
    (bench.folder / "row.jsonl").write_text(json.dumps(ROW) + "\n")
    first = rival(FIRST_RELEASE)
    for sections in 1, 15:
        ours, what = seconds_after_edit(bench, bench.sio, sections), f"{sections * LINES_A_SECTION} lines"
        print(f"  `sio run` after an edit to {what}: {ours:.2f} s")
        if first:
            theirs = seconds_after_edit(bench, first, sections)
            print_bar(f"a quarter of the first release's {theirs:.2f} s", f"{ours / theirs:.2f}x", ours <= theirs / 4)
    few, many = seconds_to_build(bench, 40), seconds_to_build(bench, 400)
    print_bar("400 fields take at most 12 times as long to build as 40",
              f"{many / few:.1f}x, {few:.1f} to {many:.1f} s", many <= 12 * few)
    bench.finish()


if __name__ == "__main__":
    main()
