#!/usr/bin/env python3
"""The 23 Nexmark queries on a million events, beside DuckDB; and their memory on ten times as many events.

The queries follow those of the repository nexmark/nexmark. Where those give a stream of updates, the answer here is the
final table. A file has no processing time, so q12 goes by event time.
"""

import re
import statistics

from measure import HERE, Bench, print_bar, rival

EVENTS = 1_000_000
QUERIES = [f"q{number}" for number in range(23)]
# These keep something for every person, auction or bidder, since their answers have no bound in time.
UNBOUNDED = {"q3", "q6", "q15", "q16", "q17", "q18", "q19", "q20"}
TABLES = (HERE / "nexmark/tables.sql").read_text()


def command(bench, node, data, out):
    names = re.findall(r"--in +(\w+)=", bench.call(node, "--help", capture_output=True, text=True).stdout)
    return [node, f"--out={out}", *(f"--in={name}={data}/{name}.csv" for name in names)]


def rows_agree(bench, duckdb, query):
    """Compares the two answers as multisets, and floats to nine digits."""
    def ask(sql):
        return bench.call(duckdb, "-csv", "-noheader", "-c", TABLES + sql, capture_output=True, text=True).stdout

    described = ask(f"SELECT column_name, column_type FROM (DESCRIBE {query})")
    types = [line.split(",")[:2] for line in described.splitlines()]
    columns = ", ".join(f"\"{name}\": '{kind}'" for name, kind in types)
    cells = ", ".join(f"printf('%.9g', \"{name}\")" if kind == "DOUBLE" else f'"{name}"' for name, kind in types)
    ours, theirs = (ask(f"SELECT count(*), sum(hash({cells})) FROM read_csv('{name}.out', auto_detect=false, "
                        f"header=true, columns={{{columns}}})") for name in ("sio", "duckdb"))
    return ours == theirs and not ours.startswith("0,")


def measure(bench, duckdb, name):
    """Prints one row. Gives how many times faster than DuckDB it is, and whether its memory is flat."""
    node = bench.build(f"nexmark/{name}.sio") / "main"
    query = (HERE / f"nexmark/{name}.sql").read_text()
    commands = {"sio": command(bench, node, ".", "sio.out?format=csv&header=true")}
    if duckdb:
        commands["duckdb"] = [duckdb, "-c", f"{TABLES}COPY ({query}) TO 'duckdb.out' (FORMAT csv)"]
    results = bench.in_turns(commands, 3, {each: f"{each}.out" for each in commands})
    ours, large = results["sio"], bench.once(*command(bench, node, "large", "/dev/null"))
    ratio = results["duckdb"].seconds / ours.seconds if duckdb else None
    print(f"  {name:<6}{ours.seconds:8.3f}{ours.megabytes:9.1f}{large.megabytes:12.1f}"
          + (f"{ratio:11.2f}x" if duckdb else ""), flush=True)
    bench.require(not duckdb or rows_agree(bench, duckdb, query), f"sio and DuckDB disagree on {name}")
    return ratio, large.megabytes <= ours.megabytes * 1.1 + 0.5


def main():
    bench, duckdb = Bench(), rival("duckdb")
    make = bench.compile("tools/make_events.c")
    (bench.folder / "large").mkdir()
    bench.call(make, EVENTS, ".")
    bench.call(make, 10 * EVENTS, "large")
    print(f"  {'':<6}{'CPU s':>8}{'peak MB':>9}{'MB on 10x':>12}{'vs DuckDB':>12}")
    results = {name: measure(bench, duckdb, name) for name in QUERIES}
    growing = [name for name, (_, is_flat) in results.items() if not is_flat and name not in UNBOUNDED]
    print_bar("flat memory wherever state can expire", ", ".join(growing) or "all", not growing)
    if duckdb:
        print(f"  geometric mean: {statistics.geometric_mean(ratio for ratio, _ in results.values()):.2f}x DuckDB")
    bench.finish()


if __name__ == "__main__":
    main()
