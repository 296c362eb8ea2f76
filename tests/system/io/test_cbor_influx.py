"""The formats cbor and influx. Most of the CBOR here is from the examples of RFC 8949."""

import json

from live import ECHO, LiveTest, row


def source_of(kind, more=""):
    return f'{more}\nmain = streamSink (streamSource "rows" :: Stream ({kind}))'


class FormatTest(LiveTest):
    def read(self, name, data, program=ECHO, options="", status=0):
        self.write("p.sio", program)
        self.write(name, data)
        done = self.sio("run", "p.sio", "--backend", "interp", "--in", name + options, status=status)
        self.errors = done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def written(self, name, lines, program, options="", status=0):
        self.write("p.sio", program)
        self.errors = self.sio("run", "p.sio", "--backend", "interp", "--out", name + options, status=status,
                               stdin="".join(line + "\n" for line in lines)).stderr
        return (self.folder / name).read_bytes()


class CborTest(FormatTest):
    def read_hex(self, digits, kind, **options):
        return self.read("in.cbor", bytes.fromhex(digits), source_of(kind), **options)

    def test_values(self):
        for kind, digits, values in [
                ("Int", "00 1818 1903e8 1b000000e8d4a51000 3903e7 f93c00 6137", [0, 24, 1000, 10**12, -1000, 1, 7]),
                ("Float", "f93e00 f90001 fa47c35000 fbc010666666666666 20",
                 [1.5, 5.960464477539063e-8, 100000, -4.1, -1]),
                ("Maybe Float", "f6 f7 f97e00 f93c00", [None, None, None, 1]),
                ("Bool", "f4 f5 01", [False, True, True]),
                ("String", "60 62c3bc 7f657374726561646d696e67ff d9d9f76161", ["", "ü", "streaming", "a"]),
                ("Bytes", "4401020304 5f42010243030405ff", ["AQIDBA==", "AQIDBAU="]),
                ("Time", "c11a514b67b0 c1fb41d452d9ec200000 c101 c074" + b"2013-03-21T20:04:00Z".hex(),
                 ["2013-03-21T20:04:00.000Z", "2013-03-21T20:04:00.500Z", "1970-01-01T00:00:01.000Z",
                  "2013-03-21T20:04:00.000Z"]),
                ("Int, [Int]", "8201820203 9f019f0203ffff", [[1, [2, 3]]] * 2),
                ("Map String Int", "a201020304", [{"1": 2, "3": 4}]),
                ("{ a :: Int, tempC :: Maybe Int }", "a26161016162820203 82 bf616102ff a261610366" + b"temp_c".hex()
                 + "04",
                 [{"a": 1, "tempC": None}, {"a": 2, "tempC": None}, {"a": 3, "tempC": 4}])]:
            self.assertEqual(self.read_hex(digits, kind), values, kind)

    def test_it_writes_the_shortest_heads_and_reads_them_back(self):
        program = source_of("Int, Float, Float, Time, Shape", "data Shape = Dot | Box Int")
        lines = ['[-1000,1.5,1.1,"2013-03-21T20:04:00.000Z","Dot"]',
                 '[24,0.0,0.0,"1970-01-01T00:00:00.001Z",{"Box":[1]}]']
        data = self.written("out.cbor", lines, program)
        self.assertEqual(data[:28].hex(), "853903e7fa3fc00000fb3ff199999999999ac11a514b67b063446f74")
        self.assertEqual(self.read("in.cbor", data, program), [json.loads(line) for line in lines])

    def test_a_row_of_the_wrong_type_costs_only_itself(self):
        self.assertEqual(self.read_hex("a161618161ff a0 a1616181 01 a16161", "{ a :: [Int] }", status=4), [{"a": [1]}])
        for problem in ("in.cbor:1: error: field `a[0]`: the string is not UTF-8",
                        ":2: error: field `a`: it is missing",
                        "broke off"):
            self.assertIn(problem, self.errors)

    def test_what_has_no_end_to_find_stops_a_file_at_once(self):
        for digits, problem in [("1c", "not CBOR"), ("5a7fffffff", "max_row="), ("9b" + "ff" * 8, "not CBOR"),
                                ("81" * 1001, "more than 1000 deep"), ("ff", "not CBOR")]:
            self.assertEqual(self.read_hex("01" + digits + "02", "Int", status=1), [1])
            self.assertIn(problem, self.errors)


class InfluxTest(FormatTest):
    POINT = source_of(
        "{ measurement :: String, room :: Maybe String, temp :: Float, note :: Maybe String, at :: Time }")

    def test_reading(self):
        lines = ['# a comment',
                 'air\\ q\\,x,room=a\\ b\\=c,other=1 temp=21.5,n=1i,note="a, \\"b\\"=\\\\" 1700000000123456789',
                 '', 'air  Temp=-3i,note="",on=T  -1\r']
        self.assertEqual(self.read("in.influx", "\n".join(lines), self.POINT), [
            {"measurement": "air q,x", "room": "a b=c", "temp": 21.5, "note": 'a, "b"=\\',
             "at": "2023-11-14T22:13:20.123456789Z"},
            {"measurement": "air", "room": None, "temp": -3, "note": "", "at": "1969-12-31T23:59:59.999999999Z"}])

    def test_options_choose_the_measurement_and_the_unit(self):
        data = "cpu load=1 1700000000\nair temp=2 1700000000\n"
        self.assertEqual([point["at"]
                          for point in self.read("in.influx", data, self.POINT, "?measurement=air&time_unit=s")],
                         ["2023-11-14T22:13:20.000Z"])
        self.read("in.influx", data, self.POINT, "?measurement=air")
        self.assertIn("time_unit=", self.errors)

    def test_bad_lines(self):
        for line, problem in [("air", "expected a field"), ("air temp=hot 1", "must be a number"),
                              ("air temp=1", "`at`: it is missing"),
                              ('air temp=1,note="x 1', "not closed"), ("air temp=1 1.5", "timestamp"),
                              ("air,room temp=1", "a tag")]:
            self.assertEqual(len(self.read("in.influx", f"{line}\nair temp=1 1\n", self.POINT, status=4)), 1)
            self.assertIn(problem, self.errors)

    def test_no_text_can_add_a_line_or_a_field(self):
        text = 'x y,n=2\nevil n=3 "'
        self.assertEqual(self.written("out.influx", [json.dumps({"id": text, "n": 1}), row(2, "a\\\\"), row(3, "")],
                                      ECHO, status=4),
                         b'main,id=x\\ y\\,n\\=2\\nevil\\ n\\=3\\ " n=1i\nmain n=3i\n')
        self.assertIn("a tag cannot end with a backslash; skipped the row `a\\,2`", self.errors)
        data = self.written("out.influx", [json.dumps({"id": text, "n": 1})], ECHO, "?tags=&measurement=m")
        self.assertEqual(data, b'm id="x y,n=2\\nevil n=3 \\"",n=1i\n')
        self.assertEqual(self.read("in.influx", data), [{"id": text, "n": 1}])

    def test_its_options_must_name_fields(self):
        self.write("p.sio", ECHO)
        for options, problem in [("tags=di", "no field `di`"), ("time=n", "not a Time"),
                                 ("tags=id,n", "needs a field")]:
            self.assertIn(problem, self.sio("run", "p.sio", "--backend=interp", f"--out=-?format=influx&{options}",
                                            status=2).stderr)
