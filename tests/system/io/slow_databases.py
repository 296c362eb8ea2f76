"""SQLite and a real PostgreSQL server, as sinks and as tables."""

import json
import signal
import sqlite3
from contextlib import closing

from brokers import Together, text
from live import free_port, row, rows
from servers import EVERY_KIND, EVERY_KIND_ROWS, Postgres, ServerTest, make_certificate
from support import SIO, needs_jit

LOOKUP = """
limits :: [{ id :: String, most :: Int }]
limits = table "limits"
main = (streamSource "rows" :: Stream { id :: String, n :: Int })
  |> streamFilter (\\r -> any (\\l -> l.id == r.id && r.n > l.most) limits)
  |> streamSink
"""


def load_tests(loader, tests, pattern):
    return Together(tests)


class DatabaseCases:
    def store(self, lines, options="table=t", **more):
        return self.node(f"--out={self.uri}?{options}", stdin=text(lines), **more)

    def test_every_kind_of_field_comes_back_whatever_the_table_is_called(self):
        for options in ("table=a%22%3B b", "table=keyed&key=n,at"):
            self.store(EVERY_KIND_ROWS, options, program=EVERY_KIND)
            read = self.node(f"--in={self.uri}?{options.split('&')[0]}", program=EVERY_KIND).stdout
            self.assertCountEqual(read.splitlines(), EVERY_KIND_ROWS)

    def test_a_key_makes_it_an_upsert(self):
        self.store([row(1, "a"), row(2, "b"), row(3, "a")], "table=t&key=id")
        self.store([row(4, "b")], "table=t&key=id")
        self.assertEqual(self.ask("SELECT id, n FROM t ORDER BY id"), ["a|3", "b|4"])
        self.assertIn("no field `di`", self.store([], "table=t&key=di", status=2).stderr)

    def test_a_key_needs_an_index(self):
        self.store([row(1)])
        self.assertIn("CREATE UNIQUE INDEX", self.store([row(2)], "table=t&key=id", status=1).stderr)

    def test_a_table_that_does_not_fit_is_refused_by_column(self):
        self.ask("CREATE TABLE t (id INTEGER, owner TEXT NOT NULL, note TEXT)")
        errors = self.store([row(1)], status=1).stderr
        self.assertRegex(errors, "(?i)the column `id` is integer, which cannot hold a String")
        self.assertIn("it has no column `n` (add it by ALTER TABLE", errors)
        self.assertIn("the column `owner` needs a value", errors)
        self.assertNotIn("note", errors)
        self.assertEqual(self.ask("SELECT count(*) FROM t"), ["0"])

    def test_only_the_rows_that_break_a_constraint_are_rejected(self):
        self.ask('CREATE TABLE t ("N" INTEGER CHECK ("N" % 400 <> 7), "I_D" TEXT, note TEXT NOT NULL DEFAULT \'x\')')
        errors = self.store(rows(range(1000)), status=4).stderr
        self.assertIn("skipped the row `a,407`", errors)
        self.assertIn("3 rows were rejected", errors)
        self.assertEqual(self.ask('SELECT "N" FROM t'), [str(n) for n in range(1000) if n % 400 != 7])

    def test_a_query_is_a_table_on_each_back_end(self):
        self.ask("CREATE TABLE settings (name TEXT, most INTEGER); INSERT INTO settings VALUES ('a', 2), ('b', 0)")
        self.write("p.sio", LOOKUP)
        self.write("p.yaml", json.dumps({"sources": {"limits": {
            "uri": self.uri, "query": "SELECT name AS id, most\nFROM settings WHERE name LIKE '%a' -- & more"}}}))
        for backend in ("interp", "cc"):
            done = self.sio("run", "p.sio", "--backend", backend, stdin=text([row(2), row(3), row(9, "b")]))
            self.assertEqual(done.stdout, text([row(3)]))

    def test_a_percent_sign_in_typed_sql_is_no_escape(self):
        self.store([row(1, "in 2024"), row(2, "a 24")])
        for query in ("SELECT * FROM t WHERE id LIKE '%2024%'", "SELECT%20*%20FROM%20t%20WHERE%20id%20LIKE'%252024'"):
            self.assertEqual(self.node(f"--in={self.uri}?query={query}").stdout, text([row(1, "in 2024")]))

    def test_a_query_cannot_write(self):
        self.store([row(1)])
        self.assertRegex(self.node(f"--in={self.uri}?query=DELETE FROM t", status=1).stderr, "read.?only")

    def test_a_finished_batch_with_state_is_stored_once(self):
        self.write("in.jsonl", text(rows(range(100000))))
        for _ in range(2):
            self.node("--in=in.jsonl", f"--out={self.uri}?table=t", "--state=kept")
        self.assertEqual(self.ask("SELECT count(*), count(DISTINCT n) FROM t"), ["100000|100000"])

    def test_a_stopped_node_leaves_no_rows_to_block_an_edit(self):
        self.write("in.jsonl", text(rows(range(3))))
        port = free_port()
        node = self.launch("--in=in.jsonl?follow=true", f"--out={self.uri}?table=t", "--state=kept?every=1h",
                           f"--metrics=:{port}")
        self.dial(port).close()
        self.eventually(lambda: self.metric(port, 'sio_queue_events{kind="sink"') == 3)
        self.stop(node)
        self.assertEqual(self.ask("SELECT n FROM t"), ["0", "1", "2"])
        self.assertNotIn('"undelivered": true', json.dumps(json.loads(self.sio("state", "show", "kept").stdout)))


class SqliteTest(DatabaseCases, ServerTest):
    uri = "sqlite://plant.db"

    def ask(self, sql):
        with closing(sqlite3.connect(self.folder / "plant.db", timeout=30)) as database:
            found = database.executescript(sql) if ";" in sql else database.execute(sql)
            return ["|".join(map(str, values)) for values in found]

    def count(self):
        tables = self.ask("SELECT name FROM sqlite_master WHERE name = 't'")
        return tables and int(self.ask("SELECT count(*) FROM t")[0])

    def test_it_waits_for_a_lock_and_makes_a_deleted_file_again(self):
        self.store([row(0)])
        with closing(sqlite3.connect(self.folder / "plant.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            port = free_port()
            node = self.launch(f"--out={self.uri}?table=t", f"--metrics=:{port}")
            self.feed(node, [row(1)])
            self.dial(port).close()
            self.eventually(lambda: self.metric(port, 'sio_queue_events{kind="sink"') == 1)
        self.eventually(lambda: self.count() == 2)
        for path in self.folder.glob("plant.db*"):
            path.unlink()
        self.finish(node, stdin=text([row(2)]))
        self.assertEqual(self.ask("SELECT n FROM t"), ["2"])

    def test_a_database_is_not_replaced_for_want_of_its_scheme(self):
        self.store([row(1)])
        self.assertIn("sqlite://plant.db?table=", self.node("--out=plant.db", stdin=text([row(2)]), status=2).stderr)
        self.assertEqual(self.count(), 1)

    def test_a_relative_path_is_beside_its_catalog(self):
        self.write("job/p.sio", EVERY_KIND)
        self.write("job/p.yaml", "sinks: { main: { uri: 'sqlite://plant.db', table: t, key: [n, room] } }")
        self.sio("run", "job/p.sio", "--backend", "interp", stdin=text(EVERY_KIND_ROWS))
        self.assertTrue((self.folder / "job/plant.db").exists())

    @needs_jit
    def test_the_jit_has_it_too(self):
        self.write("p.sio", EVERY_KIND)
        self.environment["CFLAGS"] = "-O0"
        self.call(SIO, "run", "p.sio", "--backend", "jit", "--out", f"{self.uri}?table=t", stdin=text(EVERY_KIND_ROWS))
        self.assertEqual(self.ask("SELECT level, xs, hex(raw) FROM t"), ["Low|[1,2]|005C0AFF", "High|[]|"])


class PostgresTest(DatabaseCases, ServerTest):
    def setUp(self):
        super().setUp()
        self.certificate = make_certificate(self.folder)
        self.server = self.serve(Postgres(self.certificate))
        self.server.start()
        self.uri, self.ask = self.server.uri, self.server.ask

    def test_the_last_instant_of_a_day_stays_in_it(self):
        self.store([EVERY_KIND_ROWS[0].replace("12:00:00.000", "23:59:59.999999999")], program=EVERY_KIND)
        self.assertEqual(self.ask("SELECT at, pg_typeof(xs) FROM t"), ["2024-01-31 23:59:59.999999+00|jsonb"])

    def test_it_starts_with_the_server_down_and_holds_its_source_back(self):
        self.server.kill()
        self.write("in.jsonl", text(rows(range(400000))))
        port = free_port()
        node = self.launch("--in=in.jsonl", f"--out={self.uri}?table=t", f"--metrics=:{port}")
        self.said("still trying")
        self.assertEqual(self.metric(port, 'sio_connection_up{kind="sink"'), 0)
        self.assertLess(self.metric(port, 'sio_queue_events{kind="sink"'), 200000)
        self.server.start()
        self.finish(node)
        self.assertEqual(self.ask("SELECT count(*), count(DISTINCT n) FROM t"), ["400000|400000"])

    def test_a_server_that_hangs_blocks_neither_the_loop_nor_the_exit(self):
        self.server.process.send_signal(signal.SIGSTOP)
        self.addCleanup(self.server.process.send_signal, signal.SIGCONT)
        port = free_port()
        node = self.launch(f"--out={self.uri}?table=t", f"--metrics=:{port}", "--state=kept")
        self.feed(node, rows(range(5)))
        self.dial(port).close()
        self.eventually(lambda: self.metric(port, 'sio_queue_events{kind="sink"') == 5)
        node.terminate()
        self.assertEqual(node.wait(60), 0, self.log())

    def test_credentials_and_certificates(self):
        self.ask("CREATE ROLE gateway LOGIN PASSWORD 'open sesame'; CREATE TABLE t (id text, n bigint);"
                 "GRANT INSERT ON t TO gateway")
        make_certificate(self.folder, "other")
        self.uri = f"postgres://gateway:${{PASSWORD}}@localhost:{self.server.port}/postgres"
        self.environment["PASSWORD"] = "wrong word"
        errors = self.store([row(1)], "table=t&ca_file=server.pem", status=1).stderr
        self.assertIn("password authentication failed", errors)
        self.assertNotIn("wrong word", errors)
        self.environment["PASSWORD"] = "open sesame"
        self.assertIn("certificate verify failed", self.store([row(2)], "table=t&ca_file=other.pem", status=1).stderr)
        self.store([row(3)], "table=t&ca_file=server.pem")
        self.uri = self.uri.replace("@", f"@localhost:{self.server.port},")  # A list never counts as this machine.
        self.assertIn("certificate verify failed", self.store([row(4)], status=1).stderr)
        self.assertEqual(self.ask("SELECT n FROM t"), ["3"])

    def test_a_table_waits_for_its_server(self):
        self.ask("CREATE TABLE limits AS SELECT 'a' AS id, 2 AS most")
        self.server.kill()
        node = self.launch(f"--in=limits={self.uri}?table=limits", "--out=out.jsonl", program=LOOKUP)
        self.said("still trying")
        self.server.start()
        self.finish(node, stdin=text(rows(range(4))))
        self.assertEqual(self.lines(), [row(3)])
