#!/usr/bin/env python3
"""The 23 Nexmark queries on a million events, beside DuckDB; and on ten times as many events.

The queries follow those of the repository nexmark/nexmark. Where those give a stream of updates, the answer here is the
final table. A file has no processing time, so q12 goes by event time. Each is written out with merges and folds, and
ten are written again with the library's joins and summaries.
"""

from measure import Bench
from suite import Suite

EVENTS = 1_000_000
QUERIES = [f"q{number}" for number in range(23)]
# These keep something for every person, auction or bidder, since their answers have no bound in time.
UNBOUNDED = {"q3", "q6", "q15", "q16", "q17", "q18", "q19", "q20"}


def main():
    bench = Bench()
    make = bench.compile("tools/make_events.c")
    (bench.folder / "large").mkdir()
    bench.call(make, EVENTS, ".")
    bench.call(make, 10 * EVENTS, "large")
    suite = Suite(bench, "nexmark", ".", "large")
    suite.print_speed("written out", QUERIES, 4, 2)
    suite.print_speed("with the library", [f"{name}_library" if f"{name}_library" in suite.rows else name
                                           for name in QUERIES], 4, 2)
    suite.print_growth(UNBOUNDED)
    bench.finish()


if __name__ == "__main__":
    main()
