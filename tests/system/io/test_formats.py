"""Files as people save them. One node reads them all, each through the source whose type suits it."""

import json
import random
import subprocess
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

from support import SHARED, SIO, SioTest, needs_shared

TYPES = {
    "readings": "{ ts :: Time, name :: String, count :: Int, temp :: Maybe Float }",
    "numbers": "(Int, Float)",
    "words": "{ a :: String, b :: String }",
    "names": "String",
    "ignoring": "{ id :: Int }",
}
CLEAN = "ts,name,count,temp\n2024-01-02 03:04:05,café,1200,21.5\n2024-01-13 00:00:00,\"a, \"\"b\"\"\",-7,\n"
ROWS = [{"ts": "2024-01-02T03:04:05.000Z", "name": "café", "count": 1200, "temp": 21.5},
        {"ts": "2024-01-13T00:00:00.000Z", "name": 'a, "b"', "count": -7, "temp": None}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
SEMICOLONS = "ts;name;count;temp\n02.01.2024 03:04:05;café;1.200;21,5\n13.01.2024;\"a, \"\"b\"\"\";-7;\n"
SPELLINGS = {
    "bom.csv": "\ufeff" + CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "unended.csv": CLEAN.rstrip(),
    "latin.csv?encoding=latin-1": CLEAN.encode("latin-1"),
    "wide.csv": CLEAN.encode("utf-16"),
    "unmarked.csv?encoding=utf-16": CLEAN.encode("utf-16-be"),
    "title.csv": "Readings, by name\n\n" + CLEAN,
    "blank.csv": CLEAN.replace("\n", "\n\n,,,\n"),
    "headless.csv": CLEAN.split("\n", 1)[1],
    "capitals.csv": CLEAN.replace("ts,name,count", "TS, Name ,COUNT"),
    "semicolons.csv": SEMICOLONS,
    "tabs.tsv": SEMICOLONS.replace(";", "\t"),
    "grouped.csv": CLEAN.replace("1200", '"1,200"'),
    "day_first.csv": CLEAN.replace("2024-01-02", "02/01/2024").replace("2024-01-13", "13/01/2024"),
    "month_first.csv": CLEAN.replace("2024-01-02", "1/2/2024").replace("2024-01-13", "1/13/2024"),
    "order.csv": "temp,x,name,ts,count\n21.5,,café,1704164645,1.2e3\nNA,\"\n\",\"a, \"\"b\"\"\",1705104000,-7.0\n",
    "renamed.csv?columns=ts,name,count,temp": CLEAN.replace("ts,name,count,temp", "when,who,n,C"),
    "marker.csv?null=-200": CLEAN.replace("-7,", "-7,-200.0"),
    "zone.csv?zone=-01:00": CLEAN.replace("03:04", "02:04").replace("13 00:", "12 23:"),
    "format.csv?time_format=%Y-%d-%m%20%T": CLEAN.replace("01-02", "02-01").replace("01-13", "13-01"),
    "bom.jsonl": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "wide.jsonl": LINES.encode("utf-16"),
    "quoted.jsonl": LINES.replace("1200", '"1200"').replace(', "temp": null', "").replace("é", "\\u00e9"),
    "array.json": json.dumps(ROWS, indent=2),
    "blocks.json": "\n".join(json.dumps(row, indent=2) for row in ROWS),
}


class FormatsTest(SioTest):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        program = Path(scratch.name, "copy.sio")
        program.write_text("".join(f'{name} = streamSink (streamSource "{name}" :: Stream ({written}))\n'
                                   for name, written in TYPES.items()))
        subprocess.run([SIO, "build", program, "-o", scratch.name], check=True, capture_output=True)
        cls.node = Path(scratch.name, "main")

    def read(self, source, uri, text=None, status=0):
        """Returns the values that were read, and the messages."""
        if text is not None:
            self.write(uri.split("?")[0], text)
        bindings = [f"--in={name}={uri if name == source else '/dev/null'}" for name in TYPES]
        done = self.call(self.node, *bindings, status=status)
        return [json.loads(line) for line in done.stdout.split("\n")[:-1]], done.stderr

    def test_every_spelling_gives_the_clean_result(self):
        for uri, text in SPELLINGS.items():
            with self.subTest(uri):
                self.assertEqual(self.read("readings", uri, text), (ROWS, ""))

    def test_what_is_ambiguous_names_the_option(self):
        for source, text, option in [("readings", CLEAN.replace("2024-01-", "01/02/20"), "time_format="),
                                     ("readings", "12,a,1,2\n", "time_unit="),
                                     ("readings", CLEAN.replace("count", "total"), "columns="),
                                     ("numbers", "1;1.234\n", "decimal="),
                                     ("words", "x,y\n", "header=false")]:
            with self.subTest(option):
                values, errors = self.read(source, "in.csv", text, status=1)
                self.assertEqual(values, [])
                self.assertIn(option, errors)

    def test_both_parsers_read_numbers_exactly(self):
        generator = random.Random(1)
        rows = [[generator.getrandbits(generator.randint(1, 63)) * generator.choice([1, -1]),
                 round(generator.uniform(-1e4, 1e4), generator.randint(0, 16))] for _ in range(20000)]
        rows += [[2**63 - 1, 1e300], [-2**63, 5e-324]]
        for shape in ["{},{}\n", '"{}","{}"\r\n', "{}  {}\n"]:
            self.assertEqual(self.read("numbers", "in.csv", "".join(shape.format(*row) for row in rows))[0], rows)

    def test_columns_of_short_decimals_read_as_single_cells_do(self):
        generator = random.Random(2)
        cells = [f"{generator.uniform(-1, 1) * 10 ** generator.randint(0, 7):.{generator.randint(0, 7)}f}"
                 for _ in range(40000)]
        odd = ["-0.0", ".5", "-.5", "5.", ".", "-.", ".-5", "1.-5", "1.2.3", "1..2", "--1.5", "1-.5", "1.5e1", "+1.5",
               "", "-", "1.5x", "9007199254740993", "123456789012345", "12345678.1234567", "-1234567", "-3.956528"]
        cells[1000:1000 + 1501 * len(odd):1501] = odd
        plain, quoted = (self.read("numbers", "in.csv", "".join(shape.format(cell) for cell in cells), status=4)[0]
                         for shape in ["1,{}\n", '1,"{}"\n'])
        self.assertEqual(repr(plain), repr(quoted))
        self.assertEqual([value for _, value in plain[:1000]], [float(cell) for cell in cells[:1000]])

    def test_columns_of_dates_and_names_are_checked(self):
        times = [datetime(2023, 12, 25) + timedelta(seconds=3001 * step, milliseconds=step) for step in range(5000)]
        rows = [f"{time},n\u00e9{time.day},1,\n".encode() for time in times]
        bad = [b"2023-02-29 00:00:00,a", b"2024-01-01 24:00:01,a", b"2024-01-01 00:60:00,a", b"2024-13-01 00:00:00,a",
               b"2024-01-01 00;00:00,a", b"2o24-01-01 00:00:00,a", b"2024-01-01 00:00:00,\xff"]
        for place, row in enumerate(bad):
            rows.insert(600 * place + 500, row + b",1,\n")
        values, _ = self.read("readings", "in.csv?encoding=utf-8", b"".join(rows), status=4)
        self.assertEqual([(row["ts"], row["name"]) for row in values],
                         [(time.isoformat(timespec="milliseconds") + "Z", f"n\u00e9{time.day}") for time in times])

    def test_bad_rows_are_reported_skipped_and_kept(self):
        bad = ["x,1", "1.5,1", "9223372036854775808,1", "-,1", "3", "4,", '"5"x,1', '"6,1']
        text = "1,1\n" + "".join(f"{row}\n2,2\n" for row in bad)
        values, errors = self.read("numbers", "in.csv?rejects=bad.csv", text, status=4)
        self.assertEqual(values, [[1, 1]] + [[2, 2]] * len(bad))
        self.assertEqual((self.folder / "bad.csv").read_text().splitlines(), bad)
        self.assertIn("in.csv:2: error: field `1`: expected a whole number (found `x`)", errors)
        self.assertIn("in.csv:16: error: a quote is not closed", errors)
        self.assertEqual(self.read("numbers", "in.csv?on_error=stop", status=1)[0], [[1, 1]])

    def test_many_bad_rows_do_not_flood(self):
        _, errors = self.read("ignoring", "in.jsonl", "{}\n" * 1000, status=4)
        self.assertLess(errors.count("\n"), 20)
        self.assertIn("1000 rows were rejected", errors)

    def test_rows_too_long_or_deep_cost_only_themselves(self):
        rows = ['{"id":1}', '{"id":2,"x":"' + "y" * 300000 + '"}', '{"id":3,"x":' + "[" * 50000, '{"id":4}']
        values, errors = self.read("ignoring", "in.jsonl?max_row=100000&rejects=bad", "\n".join(rows), status=4)
        self.assertEqual(values, [{"id": 1}, {"id": 4}])
        self.assertRegex(errors, r"(?s)in.jsonl:2: .*max_row=.*in.jsonl:3: .*nested")
        self.assertEqual((self.folder / "bad").read_text().splitlines(), rows[1:3])

    def test_an_item_that_is_too_long_costs_only_itself(self):
        long = '{"id":2,\n"x":["' + '\\"],\\\\' * 60000 + '",[]]}'
        text = f'[{{"id":1}},{long},\n{{"id":3}},{long}]'
        values, errors = self.read("ignoring", "in.json?max_row=100000&rejects=bad", text, status=4)
        self.assertEqual(values, [{"id": 1}, {"id": 3}])
        self.assertRegex(errors, r"(?s)in.json:1: .*max_row=.*in.json:3: .*2 rows were rejected")
        self.assertTrue((self.folder / "bad").read_text() == f"{long}\n" * 2)

    def test_json_is_checked_even_where_it_is_ignored(self):
        for text in ["01", "1.", "+1", "[1,]", "{,}", '{"a" 1}', '"\\x"', '"\t"', "nul", "1} {"]:
            with self.subTest(text):
                self.assertEqual(self.read("ignoring", "in.jsonl", '{"id":1,"x":%s}' % text, status=4)[0], [])

    def test_an_array_that_is_cut_short_is_reported(self):
        self.assertEqual(self.read("names", "in.json", '["a", "b",', status=4)[0], ["a", "b"])

    def test_a_whole_text_can_be_neither_followed_nor_skipped_into(self):
        self.assertIn("follow one with", self.read("names", "in.txt?format=text&follow=true", "a\n", status=2)[1])
        self.assertIn("no lines to skip", self.read("names", "in.txt?format=text&skip=1", "a\n", status=2)[1])

    def test_a_character_may_straddle_two_reads(self):
        lines = ["a" * 65535 + "é", "😀" * 40000, ""]
        for encoding in ["utf-8", "utf-16"]:
            text = "".join(line + "\n" for line in lines).encode(encoding)
            self.assertEqual(self.read("names", "in.txt?format=lines", text)[0], lines)

    @needs_shared
    def test_every_valid_json_text_is_accepted(self):
        texts = [path.read_bytes() for path in (SHARED / "data/formats/json-accept").glob("*.json")]
        items = b",".join(b'{"id":1,"x":' + text + b"}" for text in texts)
        self.assertEqual(self.read("ignoring", "in.json", b"[" + items + b"]")[0], [{"id": 1}] * 95)
