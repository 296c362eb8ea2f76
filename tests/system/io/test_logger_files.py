"""Files as loggers and exporters write them. The interpreter and a built node must each give the right values."""

import gzip
import json
import subprocess
import tempfile
from pathlib import Path

from support import SIO, SioTest

TYPES = {
    "air": "{ temp :: Float, hum :: Float }",
    "timed": "{ at :: Time, n :: Maybe Int }",
    "doors": "{ door :: String, state :: String }",
    "tagged": "{ id :: String, level :: Maybe Float }",
    "relays": "{ relay :: Bool }",
}
AIR = [[18.5, 62], [19.25, 61]]


def times(*texts):
    return [[text + ":00.000Z", None] for text in texts]


class LoggerFilesTest(SioTest):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        program = Path(scratch.name, "copy.sio")
        program.write_text("".join(f'{name} = streamSink (streamSource "{name}" :: Stream {written})\n'
                                   for name, written in TYPES.items()))
        subprocess.run([SIO, "build", program, "-o", scratch.name], check=True, capture_output=True)
        cls.commands = [[Path(scratch.name, "main")], [SIO, "run", program, "--backend", "interp"]]

    def check(self, source, text, rows, options="", status=0, says="", name="in.csv"):
        """With nothing to say, it must be silent."""
        self.write(name, text)
        bindings = [f"--in={own}={name + '?' + options if own == source else '/dev/null'}" for own in TYPES]
        for command in self.commands:
            done = self.call(*command, *bindings, status=status)
            self.assertEqual([list(json.loads(line).values()) for line in done.stdout.splitlines()], rows)
            self.assertRegex(done.stderr, says or "^$")

    def check_times(self, cells, wanted, *rest, **options):
        self.check("timed", "at,n\n" + "".join(f"{cell},\n" for cell in cells), times(*wanted), *rest, **options)

    def check_json(self, source, text, rows, **options):
        self.check(source, text, rows, name="in.jsonl", **options)

    def test_a_row_wider_than_its_header_is_rejected(self):
        rows = "18.5,62,,\n" * 300
        self.check("air", f"temp,hum\n{rows}18,5,62\n{rows}", [AIR[0]] * 600, status=4, says="302: .*more cells")
        self.check("air", "temp hum\n18.5 62\n1 018.5 62\n", AIR[:1], status=4, says="more cells")
        self.check("air", "temp,hum\n18.5,62,x\n", AIR[:1], "columns=temp,hum,_")
        self.check("air", ",temp,hum\n0,18.5,62\n", AIR[:1])

    def test_a_preamble_may_have_any_length(self):
        for line in ["# remark\n", "A remark, and more\n"]:
            for count in [60, 40000]:
                self.check("air", line * count + "hum,temp\n62,18.5\n61,19.25\n", AIR)

    def test_a_title_that_names_a_field_is_no_header(self):
        self.check("air", "Hourly temp and hum readings\nSensor,temp\nSerial,1234\nhum,temp\n62,18.5\n", AIR[:1])

    def test_a_title_that_reads_as_rows_stops_the_node(self):
        text = "1.5,2\nhum,temp\n62,18.5\n"
        self.check("air", text, [], status=1, says="2: .*header=true")
        self.check("tagged", "Serial,1234\nid,level\na,1\n", [], status=1, says="2: .*header=true")
        self.check("air", text, AIR[:1], "header=true")
        self.check("air", text, AIR[:1], "skip=1")

    def test_names_that_do_not_match_are_found_under_a_title(self):
        text = '"Shed"\n"#","Feuchte (S/N: 77)","Temp, °C"\n1,62,18.5\n2,61,19.25\n'
        self.check("air", text, [], status=1, says="columns=")
        for options in ["", "&header=true"]:
            self.check("air", text, AIR, "columns=_,hum,temp" + options)
        self.check("air", text * 2, AIR * 2, "columns=_,hum,temp")

    def test_a_header_that_looks_like_a_comment_costs_no_row(self):
        for header in "#,h,t", "# n, h, t", "# made today\n#n,2023,2024\n# once more", "//n,h,t", "#Fields: n,h,t":
            self.check("air", header + "\n1,62,18.5\n2,61,19.25\n", AIR, "columns=_,hum,temp&header=true")
        self.check("air", "#,h,t\n1,6x,1\n1,62,18.5\n", AIR[:1], "columns=_,hum,temp&header=true",
                   status=4, says="2: error")
        self.check("air", "# made today\n0,2023,2024\n1,62,18.5\n", AIR[:1], "columns=_,hum,temp&header=true")

    def test_comments(self):
        self.check("air", '# temp hum\n18.5 62\n# restarted "\n// once more\n19.25 61\n', AIR)
        self.check("air", "temp,hum\n18.5,62\n#20,60\n19.25,61\n", AIR, says="3: note: .*comment")
        self.check("air", "temp,hum\n18.5,62\n#20,60\n", AIR[:1], "comment=", status=4, says="3: error")
        self.check("tagged", "id,level\n#1,2\n", [["#1", 2]])
        self.check("tagged", "id,level\n#1,2\n#2,2x\n", [["#1", 2]], status=4, says="3: error")
        self.check("tagged", "id,level\n" + "a,1\n#b,2\n" * 400, [["a", 1]] * 400, "comment=#")

    def test_units_are_passed_over_only_before_the_first_row(self):
        head = '"TOA5","Plot","CR300"\r\n"hum","n","temp"\r\n"%","RN","Deg C"\r\n"","","Avg"\r\n'
        self.check("air", head + "62,0,18.5\r\n" + head + "61,1,19.25\r\n", AIR, "on_error=stop",
                   says="(?s)3: note: .*units.*4: note: .*units")
        self.check("air", "temp,hum\n18.5,62\nC,%\n19.25,61\n", AIR, status=4, says="3: error")
        self.check("relays", "relay\nopen\nshut\n", [], status=4, says="2 rows were rejected")

    def test_a_header_may_come_again(self):
        self.check("air", "temp,hum\n18.5,62\n\ufefftemp,hum\n19.25,61\n", AIR)
        self.check("air", "temp,hum\n18.5,62\nhum;x;temp\n61;0;19,25\n", AIR, says="3: note: .*header")
        self.check("air", "temp,hum\n18.5,62\ntemp,rh\n19.25,61\n", AIR, status=4, says="3: error")
        self.check("air", "a,b\n18.5,62\nb,a\n61,19.25\n", AIR[:1], "columns=temp,hum", status=1, says="another order")
        rows = "front,open\n" * 500
        self.check("doors", f"door,state\n{rows}door,state\n{rows}state,door\nshut,back\n",
                   [["front", "open"]] * 1000 + [["back", "shut"]], says="502: note: .*header again")
        table = "#group,false,false,true\n#default,_result,,\n,result,_temp,_hum\n,,{},{}\n\n"
        self.check("air", "".join(table.format(*row) for row in AIR), AIR, says="comment")

    def test_a_label_before_the_names_is_no_column(self):
        for header in ["#Fields: n temp hum", "# Columns: n temp hum", "# n temp hum", "#fields n temp hum\n#types i"]:
            for gap in " \t"[:1 + (header[1] != " ")]:
                self.check("air", f"{header}\n7 18.5 62\n".replace(" ", gap), AIR[:1])

    def test_a_bad_row_is_not_taken_for_a_comment_or_units(self):
        self.check("air", "temp,hum\n18.5,62\n#DIV/0!,1\n#####,2\n#N/A,3\n", AIR[:1], status=4, says="3 rows were")
        for text in ["at,id,level\n2024-01-31,x,ERR\n2024-02-01,a,1\n", "id,level\na,ERR\na,1\n"]:
            self.check("tagged", text, [["a", 1]], status=4, says="2: error")
        self.check("air", "temp,hum\n18.5,62\ntemp,hum\nERR,ERR\n19.25,61\n", AIR, status=4, says="4: error")

    def test_a_title_or_a_remark_is_not_a_row_with_missing_values(self):
        self.check("tagged", "Logger export\nid,level\na,1\n# replaced\n" * 2, [["a", 1]] * 2)

    def test_a_short_row_is_rejected_where_its_values_are_in_doubt(self):
        self.check("air", "temp,hum,x\n18.5,62,1\n19.25,6", AIR[:1], status=4, says="3: .*broke off")
        self.check("air", "temp  hum  x\n18.5  62   1\n19.25      1\n", AIR[:1], status=4, says="3: .*fewer cells")

    def test_nul_padding_is_passed_over(self):
        self.check("doors", "door,state\n" + "\0" * 5000 + "front,open\n", [["front", "open"]])
        self.check_json("relays", '{"relay":true}\0\n{"relay":false}\0', [[True], [False]])

    def test_a_compressed_file_is_named(self):
        self.check("air", gzip.compress(b"temp,hum\n1,2\n"), [], status=1, says="compressed")

    def test_an_encoding_is_never_guessed(self):
        text = b"door,state\nb\xffd,x\n" + b"a,x\n" * 40000 + "café,x\n".encode()
        self.check("doors", text, [["a", "x"]] * 40000 + [["café", "x"]], status=4, says="2: .*encoding=")
        self.check("doors", "door,state\nдверь,x\n".encode("cp1251"), [], status=4, says="encoding=")
        self.check("doors", "door,state\nдверь,x\n".encode("cp1251"), [["дверь", "x"]], "encoding=cp1251")

    def test_each_epoch_number_has_its_own_unit(self):
        self.check_times([1714636800000, 1714636860, 1714636920000000],
                         ["2024-05-02T08:00", "2024-05-02T08:01", "2024-05-02T08:02"])

    def test_dates_of_digits_are_not_epoch_numbers(self):
        self.check_times([20210630, 20210701], ["2021-06-30T00:00", "2021-07-01T00:00"])
        self.check_times([2022081406, 2022081407], [], status=1, says="time_format=%Y%m%d%H or time_unit=s")
        self.check_times([2022081406], ["2022-08-14T06:00"], "time_format=%Y%m%d%H")
        self.check_times([45400.25], [], status=1, says="time_unit=spreadsheet")
        self.check_times([45400.25], ["2024-04-18T06:00"], "time_unit=spreadsheet")

    def test_a_stray_number_among_dates_is_a_bad_row(self):
        for first, last in ("2024-05-02T12:00:00Z", "2024-05-03T12:00:00Z"), ("2 May 2024 12:00", "3 May 2024 12:00"):
            self.check_times([first, 20, 0, last], ["2024-05-02T12:00", "2024-05-03T12:00"], status=4,
                             says="3: error: .*expected a date")

    def test_spellings_of_times(self):
        self.check_times(["2024-05-02 24:00:00"], ["2024-05-03T00:00"])
        self.check_times(["04/18/22 12:30:00 PM"], ["2022-04-18T12:30"])
        self.check_times(["2024-05-02 12:00:00 CEST+0200", "2024-05-02 12:00:00 +0200 CEST",
                          "Thu May 02 2024 12:00:00 GMT+0200 (Central European Summer Time)",
                          "2024-05-02T12:00:00+02:00[Europe/Oslo]"], ["2024-05-02T10:00"] * 4)

    def test_the_hour_that_happens_twice(self):
        self.check_times([f"2023-10-29 0{hour}:00" for hour in (1, 2, 2, 3)],
                         ["2023-10-28T23:00", *[f"2023-10-29T0{hour}:00" for hour in range(3)]], "zone=Europe/Madrid")
        self.check_times([f"2024-10-27 0{time}" for time in "3:00 2:30 2:00 2:30 2:00".split()],
                         [f"2024-10-27T0{time}" for time in "2:00 1:30 1:00 0:30 0:00".split()], "zone=Europe/Vienna")

    def test_times_with_offsets_show_which_hour_the_others_are_in(self):
        for later in "2024-10-27T02:10:00+01:00", 1729991400:
            self.check_times(["2024-10-27 01:50:00", later, "2024-10-27 02:20:00", "2024-10-27 02:30:00"],
                             ["2024-10-26T23:50", *[f"2024-10-27T01:{n}0" for n in (1, 2, 3)]], "zone=Europe/Berlin")

    def test_a_whole_file_settles_day_against_month(self):
        self.check_times(["01/05/2024"] * 30000 + ["13/05/2024"], ["2024-05-01T00:00"] * 30000 + ["2024-05-13T00:00"])

    def test_a_decimal_mark_that_nothing_shows_is_asked_for(self):
        self.check("air", 'temp,hum\n"8,765",62\n', [], status=1, says="decimal=")

    def test_csv_and_json_agree_on_values(self):
        self.check("relays", "relay\nON\noff\n1\n", [[True], [False], [True]])
        self.check_json("relays", '{"relay":"ON"}\n{"relay":0}\n{"relay":1}\n', [[True], [False], [True]])
        self.check_json("tagged", '{"id":47,"level":NaN}\n{"id":"0c","level":"nan","x":nan}\n{"id":1.50,"level":2}\n',
                        [["47", None], ["0c", None], ["1.50", 2]])

    def test_names_in_json(self):
        self.check_json("tagged", '{"id":"a","Le_vel":1}\n', [["a", 1]], says="Le_vel")
        self.check_json("tagged", '{"id":"a","LEVEL":1,"level":2,"Level":3}\n', [["a", 2]])
        self.check_json("tagged", '{"id":"a"}\n', [["a", None]], says="warning: .*level")

    def test_only_null_may_be_repeated(self):
        self.check("tagged", "id,level\na,-7999\nb,unknown\nc,1\n", [["a", None], ["b", None], ["c", 1]],
                   "null=-7999&null=unknown")
        self.check("air", "", [], "delimiter=,&delimiter=;", status=2, says="delimiter.* twice")
        self.write("p.sio", 'main = streamSink (streamSource "in" :: Stream (Maybe Int))')
        self.write("p.yaml", "sources:\n  in: { uri: in.csv, skip: 1, comment: '%', 'null': [-1, none] }\n")
        self.write("in.csv", "7\n-1\n%2\nnone\n3\n")
        self.assertEqual(self.sio("run", "p.sio", "--backend", "interp").stdout.split(), ["null", "null", "3"])

    def test_a_sink_guards_only_formulas(self):
        cells = ["=SUM(A1)", "-", "+44 20 7946", "@kitchen", "@SUM(A1)", "-2+3*cmd|x!A0"]
        self.write("p.sio", 'main = streamSink (streamSource "in" :: Stream { s :: String })\n')
        self.write("in.jsonl", "".join(json.dumps({"s": cell}) + "\n" for cell in cells))
        for options, guarded in [("", {0, 4, 5}), ("&guard_formulas=false", set())]:
            done = self.sio("run", "p.sio", "--backend", "interp", "--in", "in.jsonl", "--out=-?format=csv" + options)
            self.assertEqual(done.stdout.splitlines()[1:],
                             ["'" * (index in guarded) + cell for index, cell in enumerate(cells)])

    def test_advice_about_late_rows_works(self):
        def run(operator, days, status):
            self.write("p.sio", f'main = streamSink ({operator} .at (streamSource "in" :: Stream {{at :: Time}}))')
            self.write("in.csv", "at\n" + "".join(f"{day}\n" for day in days))
            return self.sio("run", "p.sio", "--backend", "interp", "--in", "in.csv", status=status)
        backwards = [f"2023-03-{day:02}" for day in range(20, 0, -1)]
        self.assertRegex(run("streamTimed", backwards, 4).stderr, "newest row .* `streamTimedWithin 19d` would keep")
        self.assertEqual(len(run("streamTimedWithin 19d", backwards, 0).stdout.splitlines()), 20)
        self.assertIn("streamFilter", run("streamTimed", ["2021-05-02", "2022-05-02", "2021-05-03"], 4).stderr)
        self.assertIn("max_ahead=", run("streamTimed", ["2021-05-02", "2200-05-02", "2021-05-03"], 4).stderr)
