"""One node stores a live feed everywhere that promises exactly or at least once, while it and its servers die."""

import gzip
import random
import sqlite3
import threading
import time
from contextlib import closing

from brokers import text
from live import row
from servers import Influx, Postgres, ServerTest

KILLS = 200

# The merge goes by arrival, so a restart does not give the rows in the same order again.
PROGRAM = """
feed :: String -> Stream { id :: String, n :: Int }
feed name = streamSource name
rows = streamMerge [feed "a", feed "b"]
inSqlite = streamSink rows
inPostgres = streamSink rows
inInflux = rows |> streamMap (\\r -> { id = r.id, n = r.n, at = Time.fromMillis r.n }) |> streamSink
inFiles = streamSink rows
"""


class KillTest(ServerTest):
    def feed_files(self, is_over):
        while not is_over.wait(0.003):
            self.append(f"{'ab'[self.count // 5 % 2]}.jsonl",
                        text(row(n, f"k{n % 3}") for n in range(self.count, self.count + 5)))
            self.count += 5

    def in_sqlite(self):
        with closing(sqlite3.connect(self.folder / "plant.db", timeout=30)) as database:
            has_table = database.execute("SELECT 1 FROM sqlite_master WHERE name = 't'").fetchall()
            return [n for n, in database.execute("SELECT n FROM t ORDER BY n")] if has_table else []

    def progress(self):
        return sum(path.stat().st_size for path in self.folder.glob("files/*"))

    def test_each_row_is_stored_once(self):
        self.environment["CFLAGS"] = "-O0"
        servers = postgres, influx = self.serve(Postgres()), self.serve(Influx())
        for server in servers:
            server.start()
        flags = ["--in=a=a.jsonl?follow=true", "--in=b=b.jsonl?follow=true", "--state=kept?every=10ms",
                 "--out=inSqlite=sqlite://plant.db?table=t", f"--out=inPostgres={postgres.uri}?table=t",
                 f"--out=inInflux={influx.uri}#format=influx", "--out=inFiles=files/{id}.csv.gz"]
        node = self.launch(*flags, program=PROGRAM)
        self.count, is_over, chance = 0, threading.Event(), random.Random(1)
        feeder = threading.Thread(target=self.feed_files, args=(is_over,))
        feeder.start()
        self.addCleanup(feeder.join)
        self.addCleanup(is_over.set)
        for kill in range(KILLS):
            before = self.progress()
            self.eventually(lambda: self.progress() != before or node.poll() is not None, "more rows")
            time.sleep(chance.uniform(0, 0.06))  # Only to vary the moment.
            self.assertIsNone(node.poll(), self.log())
            if kill % 8 == 7:
                server = servers[kill // 8 % 2]
                server.kill()
                server.start()
            else:
                node.kill()
                node.communicate()
                node = self.launch(*flags, program=PROGRAM)
        is_over.set()
        feeder.join()
        wanted = list(range(self.count))
        self.eventually(lambda: len(self.in_sqlite()) >= self.count and
                        int(postgres.ask("SELECT count(*) FROM t")[0]) >= self.count and
                        influx.ask("SELECT count(n) FROM inInflux")[0]["count"] >= self.count, "all the rows")
        self.stop(node)
        self.assertTrue(self.in_sqlite() == wanted, "SQLite")
        self.assertTrue([int(n) for n in postgres.ask("SELECT n FROM t ORDER BY n")] == wanted, "PostgreSQL")
        self.assertTrue([point["n"] for point in influx.ask("SELECT n FROM inInflux")] == wanted, "InfluxDB")
        files = [gzip.decompress(path.read_bytes()).decode().splitlines() for path in self.folder.glob("files/*")]
        self.assertEqual([lines[0] for lines in files], ["id,n"] * 3)
        self.assertTrue(sorted(int(line[3:]) for lines in files for line in lines[1:]) == wanted, "the files")
