#!/usr/bin/env python3
"""Everyday jobs on a million rows, beside DuckDB: CSV in several spellings, nested JSON, a log, medians and a Map."""

from measure import Bench
from suite import Suite

ROWS = 1_000_000


def main():
    bench = Bench()
    make = bench.compile("tools/make_shapes.c")
    (bench.folder / "tenth").mkdir()
    bench.call(make, ROWS, ".")
    bench.call(make, ROWS // 10, "tenth")
    suite = Suite(bench, "shapes", "tenth", ".")
    suite.print_speed("all", suite.rows, 3, 1.5)
    suite.print_growth({"map_string"})
    bench.finish()


if __name__ == "__main__":
    main()
