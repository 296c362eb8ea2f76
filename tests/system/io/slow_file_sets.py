"""Sinks whose paths have fields, and .gz files."""

import gzip
import os
import shutil

from brokers import Together, text
from live import ECHO, row, rows
from servers import ServerTest
from support import ROOT

DATED = 'main = streamSink (streamSource "rows" :: Stream { at :: Time, n :: Int })'


def load_tests(loader, tests, pattern):
    return Together(tests)


class FilesTest(ServerTest):
    connectors = "gzip"

    def run_with(self, *arguments, lines=(), **options):
        return self.node(*arguments, stdin=text(lines), **options)

    def contents(self, folder="out"):
        return {str(path.relative_to(self.folder / folder)): path.read_text()
                for path in (self.folder / folder).rglob("*") if path.is_file()}

    def unpacked(self, name):
        try:
            return gzip.decompress((self.folder / name).read_bytes()).decode()
        except (FileNotFoundError, EOFError, gzip.BadGzipFile):
            return None


class FileSetTest(FilesTest):
    def test_a_file_for_each_day_in_folders_for_each_year(self):
        self.run_with("--out", "out/{at:%Y/%m-%d}.csv", program=DATED,
                      lines=['{"at":"2023-12-31T23:59:59Z","n":1}', '{"at":"2024-01-01T00:00:00Z","n":2}'])
        self.assertEqual(self.contents(), {"2023/12-31.csv": "at,n\n2023-12-31T23:59:59.000Z,1\n",
                                           "2024/01-01.csv": "at,n\n2024-01-01T00:00:00.000Z,2\n"})

    def test_no_value_leaves_the_folder_or_stops_the_node(self):
        names = ["..", ".", "", "../../x", "/etc/x", "a\\u0000b", "%2E.", "x" * 300, "folder"]
        (self.folder / "out/folder/rows").mkdir(parents=True)
        errors = self.run_with("--out", "out/{id}/rows", lines=[row(1, name) for name in names], status=4).stderr
        self.assertCountEqual(self.contents(), [f"{name}/rows" for name in (
            "%2E.", "%2E", "_", "%2E.%2F..%2Fx", "%2Fetc%2Fx", "a%00b", "%252E.")])
        self.assertIn("2 rows were rejected", errors)
        self.assertCountEqual(os.listdir(self.folder), ["out"])

    def test_a_value_cannot_name_the_input(self):
        self.write("in.jsonl", text([row(1, "in")]))
        self.assertIn("uses it for something else", self.run_with("--in=in.jsonl", "--out={id}.jsonl", status=4).stderr)
        self.assertEqual(self.lines("in.jsonl"), [row(1, "in")])

    def test_a_misspelt_field_is_refused_at_the_start(self):
        self.assertIn("no field `di`", self.run_with("--out=out/{di}.csv", status=2).stderr)

    def test_a_batch_replaces_each_file_once_with_few_descriptors(self):
        self.write("in.jsonl", text(row(n, f"d{n % 500}") for n in range(150000)))
        for state in ("", "--state kept"):
            self.call("sh", "-c", f"ulimit -n 24; {self.built()} --in in.jsonl --out 'out/{{id}}.csv' {state}")
            self.assertTrue(self.contents()
                            == {f"d{d}.csv": text(["id,n"] + [f"d{d},{n}" for n in range(d, 150000, 500)])
                                for d in range(500)})

    def test_appending_mends_a_last_row_and_sets_other_columns_aside(self):
        self.write("out/a.csv", "id,n\na,0\na,")
        self.write("out/b.csv", "n,id\n0,b\n")
        self.run_with("--out=out/{id}.csv?append=true", lines=[row(1, "a"), row(1, "b")])
        self.assertEqual(self.contents(),
                         {"a.csv": "id,n\na,0\na,\na,1\n", "b.csv": "id,n\nb,1\n", "b.1.csv": "n,id\n0,b\n"})

    def test_a_file_that_is_taken_away_is_begun_again_and_never_made_twice(self):
        self.write("in.jsonl", text([row(1)]))
        flags = "--in=in.jsonl?follow=true", "--out=out/{id}.csv", "--state=kept?every=20ms"
        node = self.launch(*flags)
        self.expect(["id,n", "a,1"], "out/a.csv")
        shutil.rmtree(self.folder / "out")
        self.append("in.jsonl", text([row(2)]))
        self.expect(["id,n", "a,2"], "out/a.csv")
        self.stop(node)
        shutil.rmtree(self.folder / "out")
        self.append("in.jsonl", text([row(3)]))
        self.launch(*flags)
        self.expect(["id,n", "a,3"], "out/a.csv")

    def test_a_node_holds_these_only_if_it_is_asked_to(self):
        self.write("p.sio", ECHO)
        self.sio("build", "p.sio", "-o", "plain")
        for flag, name in (("--out={id}.csv", "file_set"), ("--in=x.csv.gz", "gzip"), ("--out=x.cbor", "cbor"),
                           ("--in=x.influx", "influx")):
            self.assertIn(f"built without `{name}`", self.call("plain/main", flag, status=2).stderr)

    def test_the_sample_of_rows_that_wait_for_files_and_a_table_opens(self):
        shutil.copytree(ROOT / "tests/samples/3/stores", self.folder, dirs_exist_ok=True)
        self.sio("run", "p.sio", "--state", "kept")
        self.assertEqual(self.unpacked("out/a.csv.gz"), "id,n\na,0\na,1\na,2\n")
        self.assertEqual(self.call("sqlite3", "plant.db", "SELECT * FROM t").stdout, "a|0\na|1\na|2\n")


class GzipTest(FilesTest):
    def test_it_reads_members_as_one_file_and_looks_through_them_for_the_order_of_dates(self):
        early = "at,n\n" + "01/02/2024,1\n" * 20000
        self.write("in.CSV.gz", gzip.compress(early.encode()) + gzip.compress(b"13/02/2024,2\n"))
        lines = self.run_with("--in=in.CSV.gz", program=DATED).stdout.splitlines()
        self.assertEqual((len(lines), lines[0]), (20001, '{"at":"2024-02-01T00:00:00.000Z","n":1}'))

    def test_damage_is_an_error(self):
        whole = gzip.compress(text(rows(range(1000))).encode())
        for data, problem in ((whole[:-20], "cut short"), (whole[:-6] + b"x" + whole[-5:], "damaged")):
            self.write("in.gz", data)
            self.assertIn(f"in.gz: the compressed data is {problem}", self.run_with("--in=in.gz", status=1).stderr)

    def test_a_row_past_the_limit_is_refused_however_well_it_is_compressed(self):
        self.write("in.gz", gzip.compress(b"x" * (50 << 20) + text(["", row(1)]).encode(), 1))
        done = self.run_with("--in=in.gz", status=4)
        self.assertEqual(done.stdout, text([row(1)]))
        self.assertIn("max_row=", done.stderr)

    def test_reading_resumes_from_a_checkpoint(self):
        self.write("in.jsonl.gz", gzip.compress(text(rows(range(400000))).encode(), 1))
        flags = "--in=in.jsonl.gz", "--out=out.jsonl", "--state=kept?every=1ms"
        node = self.launch(*flags)
        self.eventually(lambda: (self.folder / "out.jsonl").exists()
                        and (self.folder / "out.jsonl").stat().st_size > 500000)
        node.kill()
        node.wait()
        for _ in range(2):
            self.run_with(*flags)
            self.assertTrue(self.lines() == rows(range(400000)))

    def test_a_live_file_is_always_whole_and_yet_small(self):
        node, lines = self.launch("--out=out.jsonl.gz"), []
        for n in range(60):
            lines.append(row(n, "the thermometer by the north door of the boiler room"))
            node.stdin.write(text(lines[-1:]))
            node.stdin.flush()
            self.eventually(lambda: self.unpacked("out.jsonl.gz") == text(lines))
        self.assertLess((self.folder / "out.jsonl.gz").stat().st_size, len(text(lines)) / 3)

    def test_appending_adds_a_member_unless_the_file_was_cut_short(self):
        for n in range(2):
            self.run_with("--out=out.csv.gz?append=true", lines=[row(n)])
        self.assertEqual(self.unpacked("out.csv.gz"), "id,n\na,0\na,1\n")
        self.write("out.csv.gz", cut := (self.folder / "out.csv.gz").read_bytes()[:-3])
        self.assertIn("it is now out.1.csv.gz", self.run_with("--out=out.csv.gz?append=true", lines=[row(2)]).stderr)
        self.assertEqual((self.unpacked("out.csv.gz"), (self.folder / "out.1.csv.gz").read_bytes()),
                         ("id,n\na,2\n", cut))
        self.run_with("--out=out.csv.gz")
        self.assertEqual(self.unpacked("out.csv.gz"), "id,n\n")
