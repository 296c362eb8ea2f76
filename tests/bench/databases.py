#!/usr/bin/env python3
"""Each database sink against that database's own bulk import of the same CSV file, by the time on the clock."""

import os
import subprocess
import sys
import time

from measure import ROOT, Bench, print_bar

sys.path.append(str(ROOT / "tests/lib"))
os.environ["SIO"] = sys.argv[1]

ROWS, TURNS = 2_000_000, 3
PROGRAM = 'main = streamSink (streamSource "rows" :: Stream { at :: Time, device :: String, temp :: Float, n :: Int })'
MAKE_ROWS = """BEGIN { print "at,device,temp,n"; for (n = 0; n < %d; n++)
    printf "2024-01-%%02dT%%02d:%%02d:%%02d.000Z,device%%d,%%.2f,%%d\\n", 1 + n / 86400, n / 3600 %% 24,
        n / 60 %% 60, n %% 60, n * 7919 %% 1000, 15 + n * 31 %% 1000 / 100, n }""" % ROWS
SUMMARY = "SELECT count(*), sum(n), count(DISTINCT device), max(temp), max(at) FROM t"


def compare(bench, name, clear, ask, commands):
    times, answers = {}, set()
    for _ in range(TURNS):
        for label, command in commands.items():
            clear()
            subprocess.run(["rm", "-rf", bench.folder / "kept"], check=True)
            start = time.monotonic()
            bench.call(*command)
            times[label] = min(times.get(label, float("inf")), time.monotonic() - start)
            answers.add(str(ask()))
    bench.require(len(answers) == 1 and str(ROWS) in answers.pop(), f"{name} does not hold the same rows each time")
    own, *ours = times.items()
    print(f"  {name}, {ROWS:,} rows: " + ", ".join(f"{label} {seconds:.2f} s" for label, seconds in times.items()))
    for label, seconds in ours:
        print_bar(f"{label} within 1.5 times {own[0]}", f"{seconds / own[1]:.2f}x", seconds <= 1.5 * own[1])


def main():
    from servers import Postgres
    bench = Bench()
    bench.generate("rows.csv", "awk", MAKE_ROWS)
    (bench.folder / "copy.sio").write_text(PROGRAM)
    (bench.folder / "copy.yaml").write_text("nodes: { main: { connectors: [sqlite, postgres] } }")
    node = bench.build(bench.folder / "copy.sio") / "main"

    def sinks(uri):
        command = [node, "--in=rows.csv", f"--out={uri}?table=t"]
        return {"sio": command, "sio with --state": [*command, "--state=kept"]}

    def sqlite(*statements):
        return bench.call("sqlite3", "plant.db", *statements, capture_output=True, text=True).stdout

    def clear_sqlite():
        (bench.folder / "plant.db").unlink(missing_ok=True)
        sqlite("CREATE TABLE t (at TEXT, device TEXT, temp REAL, n INTEGER)")

    compare(bench, "SQLite", clear_sqlite, lambda: sqlite(SUMMARY),
            {".import": ["sqlite3", "plant.db", ".import --csv --skip 1 rows.csv t"], **sinks("sqlite://plant.db")})
    server = Postgres()
    try:
        server.start()
        compare(bench, "PostgreSQL",
                lambda: server.ask("DROP TABLE IF EXISTS t; "
                                   "CREATE TABLE t (at timestamptz, device text, temp float8, n bigint)")
                + server.ask("CHECKPOINT"), lambda: server.ask(SUMMARY),
                {"COPY": server.command("\\copy t FROM rows.csv CSV HEADER"), **sinks(server.uri)})
    finally:
        server.close()
    bench.finish()


if __name__ == "__main__":
    main()
