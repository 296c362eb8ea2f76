"""Editing the program of one node that has saved state, and `sio state`."""

import json
import shutil

from upgrades import UpgradeTest, table

METERS = """\
type Reading = { at :: Time, room :: Int, device :: Int, kwh :: Int, volts :: Int }
readings = (streamSource "r" :: Stream Reading) |> streamTimed .at
total = readings |> streamMap .kwh |> streamScan (\\sum x -> sum + x) 0 |> streamSink
hot = readings |> streamFilter (\\r -> r.kwh > 30) |> streamScan (\\n _ -> n + 1) 0 |> streamSink
hotter = readings |> streamFilter (\\r -> r.kwh > 40) |> streamScan (\\n _ -> n + 1) 0 |> streamSink
minutes = readings |> streamMap .kwh |> streamWindowAggregate (tumbling 1min) minimum |> streamSink
rooms = readings |> streamByKey .room (streamMap .volts >>> streamScan max 0 >>> streamWindow (chop 5)) |> streamSink
"""
SINKS = "total", "hot", "hotter", "minutes", "rooms"
HOT, HOTTER = METERS.splitlines(keepends=True)[3:5]
COUNT = "streamScan (\\n _ -> n + 1) 0"

HARMLESS = {
    "a comment": [("total =", "-- in kWh\ntotal\n  =")],
    "definitions moved": [(HOT + HOTTER, HOTTER + HOT)],
    "names": [("\\sum x -> sum + x", "\\a b -> a + b"), ("Reading", "Row"), ("readings", "rows"), ("total", "all")],
    "two sinks' names exchanged": [("hot =", "hotter  ="), ("hotter =", "hot =")],
    "a function given a name": [("(\\sum x -> sum + x)", "add"), ("hot =", "add a b = let c = a + b in c\nhot =")],
    "an operator given a name": [("x) 0", 'x) 0 |> streamNamed "energy"')],
    "a step for all": [(".at\n", ".at |> streamMapMaybe (\\r -> if r.volts > 0 then Just r else Nothing)\n")],
    "a map": [(".kwh |> streamScan", ".kwh |> streamMap (* 2) |> streamScan")],
    "a step inside a key": [("streamScan max", "streamFilter (> 0) >>> streamScan max")],
    "a sink": [("hot =", "copy = streamSink readings\nhot =")],
    "thresholds that take each other's place": [("> 40", "> 50"), ("> 30", "> 40")],
}

# Each has the subjects of the table that must be remarked on, with the start of their fates and part of the reasons.
OTHERS = {
    "a function": ([("sum + x", "sum - x")], {"`scan#1`": ("kept", "function has changed")}),
    "another field": ([(".kwh |> streamScan", ".volts |> streamScan")], {"`scan#1`": ("kept", "other values")}),
    "a window's size": ([("1min", "1h")], {"`window#1`": ("starts", "was `tumbling 1min`, and is now `tumbling 1h`")}),
    "an aggregate": ([("minimum", "maximum")], {"`window#1`": ("starts", "means something else")}),
    "a size inside a key": ([("chop 5", "chop 6")], {"`window#2`": ("starts", "chop 6")}),
    "a key": ([(".room (", ".device (")],
              {"`byKey`": ("starts", "byKey .device"), "`max`": ("starts", "keys"), "`window#2`": ("starts", "keys")}),
    "a key by way of a map": ([("streamByKey", "streamMap (\\r -> { r | room = r.device }) |> streamByKey")],
                              {"`byKey`": ("starts", "key has"), "`max`": ("starts", ""),
                               "`window#2`": ("starts", "")}),
    "a type": ([("sum + x) 0", "sum + toFloat x) 0.0")], {"`scan#1`": ("starts", "type of its state")}),
    "a branch removed": ([(HOTTER, "")], {"`scan#3`": ("dropped", "")}),
    "a branch in place of another": ([("hotter = readings |> streamFilter (\\r -> r.kwh > 40)",
                                       "low = readings |> streamFilter (\\r -> r.volts < 9)"), ("total", "--")],
                                     {"`scan#2`": ("starts", "streamNamed"), "`scan#1`": ("dropped", ""),
                                      "`scan#3`": ("dropped", "")}),
    "the same, with the name that was asked for": (
        [(HOTTER, f'low = readings |> streamFilter (\\r -> r.volts < 9) |> {COUNT} |> streamNamed "scan#3"\n'
                  "  |> streamScan min 0 |> streamSink\n")], {"`min`": ("starts", "it is new")}),
    "a copy beside an edit": ([(HOT, HOT.replace("> 30", "> 35") + HOT.replace("hot", "old"))],
                              {"`scan#3`": ("starts", "it is new")}),
}

TOTALS = """\
type Sale = { shop :: String, amount :: Int }
sales = streamSource "sales" :: Stream Sale
main = sales |> streamByKey .shop (streamScan (\\t s -> { sum = t.sum + s.amount, n = t.n + 1 }) { sum = 0, n = 0 })
  |> streamSink
"""
SUM = 'main = (streamSource "r" :: Stream Int) |> streamScan (+) 0 |> streamSink\n'


def edit(program, changes):
    for old, new in changes:
        assert old in program, old
        program = program.replace(old, new)
    return program


def sale(shop, amount):
    return json.dumps({"shop": shop, "amount": amount}) + "\n"


class TableTest(UpgradeTest):
    def test_each_edit_has_its_table(self):
        self.build(METERS)
        row = {"at": "2024-05-01T09:00:10Z", "room": 1, "device": 7, "kwh": 35, "volts": 230}
        self.follow(json.dumps(row) + "\n", 1, *(f"--out={name}={name}.jsonl" for name in SINKS), out="total.jsonl")
        state = self.shown()
        self.assertEqual([state[f"scan#{n}"] for n in (1, 2, 3)], [35, 1, 0])
        self.assertEqual(state["byKey"], [{"key": 1, "state": {"max": 230, "window#2": {
            "count": 1, "first": "2024-05-01T09:00:10.000Z", "values": [230]}}}])
        before = {path.name: path.read_bytes() for path in (self.folder / "state").iterdir()}
        for name, (changes, expected) in {**{name: (each, {}) for name, each in HARMLESS.items()}, **OTHERS}.items():
            with self.subTest(name):
                text = self.check(edit(METERS, changes), status=int(bool(expected))).stdout
                remarks = {subject: row for subject, row in table(text).items() if row[1] and subject[0] == "`"}
                self.assertEqual(remarks.keys(), expected.keys(), text)
                for subject, (fate, reason) in expected.items():
                    self.assertTrue(remarks[subject][0].startswith(fate) and reason in remarks[subject][1], text)
        self.assertEqual({path.name: path.read_bytes() for path in (self.folder / "state").iterdir()}, before)


class AdoptionTest(UpgradeTest):
    def test_a_record_gains_and_loses_fields_and_a_key_gains_an_operator(self):
        self.build(TOTALS)
        self.follow(sale("a", 1) + sale("b", 20), 2)
        program = edit(TOTALS, [("n = t.n + 1", "last = Just s.amount, before = t.last"),
                                ("n = 0 }", 'last = Nothing, before = Nothing } >>> streamNamed "scan"'),
                                ("(streamScan", "(streamFilterAcc (\\n _ -> n + 1) 0 (\\_ n -> n > 0) >>> streamScan")])
        self.build(program)
        refusal = self.call("bin/main", "--in=in.jsonl?follow=true", "--out=out.jsonl", "--state=state", status=1)
        self.assertEqual(table(refusal.stderr), table(self.check(program, status=1).stdout))
        adoption = self.follow(sale("a", 300) + sale("a", 4), 3, state="state?adopt=true")
        self.assertEqual(table(adoption), table(refusal.stderr))
        self.assertEqual(json.loads(self.lines()[2]), ["a", {"sum": 5, "last": 4, "before": None}])
        self.assertEqual(self.follow(sale("b", 0) + sale("b", 2), 4), "")
        self.assertEqual(json.loads(self.lines()[3])[1]["sum"], 22)

    def test_rows_that_wait_for_the_watermark_are_converted(self):
        program = ('main = (streamSource "r" :: Stream { at :: Time, n :: Int })\n'
                   "  |> streamTimedWithin 10s .at |> streamSink\n")
        self.build(program)
        row = '{"at":"2024-01-01T00:00:%02dZ","n":%d}\n'
        self.follow(row % (0, 1) + row % (5, 2) + row % (11, 3), 1)
        self.build(program.replace("n :: Int", "m :: Maybe Int, n :: Int"))
        self.follow(row % (16, 4), 2, state="state?adopt=true")
        self.assertEqual(self.lines()[1], '{"at":"2024-01-01T00:00:05.000Z","m":null,"n":2}')

    def test_saved_rows_have_the_fields_that_only_the_edit_reads(self):
        program = ('main = (streamSource "r" :: Stream { a :: Int, b :: Maybe Float, c :: String })\n'
                   "  |> streamWindow (chop 300) |> streamMap (map .a >>> take 1) |> streamSink\n")
        rows = {"csv": ("a,b,c\n", "{0},{0}.5,x{0}\n"), "jsonl": ("", '{{"a":{0},"b":{0}.5,"c":"x{0}"}}\n'),
                "nested.jsonl": ("", '{{"a":{0},"b":{0}.5,"c":"x{0}","d":[{0}]}}\n')}
        self.build(program, "old")
        self.build(program.replace("map .a >>> take 1", "map (\\r -> (r.b, r.c))"), "new")
        for name, (header, row) in rows.items():
            with self.subTest(name):
                places = {"source": f"in.{name}", "out": f"{name}.out.jsonl", "state": f"{name}.state"}
                self.follow(header + "".join(map(row.format, range(599))), 1, node="old/main", **places)
                self.follow(row.format(599), 2, node="new/main", **{**places, "state": f"{name}.state?adopt=true"})
                window = json.loads(self.lines(places["out"])[1])
                self.assertEqual(window, [[n + 0.5, f"x{n}"] for n in range(300, 600)])

    def test_a_sliding_window_outlives_an_edit_that_disorders_its_input(self):
        program = ('main = (streamSource "r" :: Stream Int)\n'
                   '  |> streamWindow (sliding 3) |> streamNamed "last" |> streamSink\n')
        self.build(program)
        self.follow("1\n2\n3\n", 1)
        pairs = "Int) |> streamByKey even (streamWindowAggregate (chop 2) sum) |> streamMap snd"
        self.build(program.replace("Int)", pairs))
        self.follow("".join(f"{n}\n" for n in range(10, 18)), 5, state="state?adopt=true")
        self.assertEqual(self.lines(), ["[1,2,3]", "[2,3,22]", "[3,22,24]", "[22,24,30]", "[24,30,32]"])

    def test_a_top_of_another_count_starts_afresh(self):
        program = ('main = (streamSource "r" :: Stream Int)\n'
                   "  |> streamWindowAggregate (chop 6) (topOn 1 id) |> streamSink\n")
        self.build(program)
        self.follow("".join(f"{n}\n" for n in (0, 0, 0, 0, 0, 0, 9, 8, 7)), 1)
        self.build(program.replace("topOn 1", "topOn 3"))
        adoption = self.follow("".join(f"{n}\n" for n in range(6)), 2, state="state?adopt=true")
        self.assertEqual((table(adoption)["`window`"][0], self.lines()[1]), ("starts afresh", "[5,4,3]"))

    def test_csv_columns_go_by_their_names(self):
        program = 'main = (streamSource "r" :: Stream { id :: Int, temp :: Int }) |> streamSink\n'
        self.build(program)
        self.follow("humidity,id,temp\n61,1,20\n", 2, source="in.csv", out="out.csv")
        self.build(program.replace("id :: Int, temp :: Int", "temp :: Int, id :: Int, humidity :: Int"))
        self.append("in.csv", "62,2,21\n")
        node = self.start("bin/main", "--in=in.csv?follow=true", "--out=./out.csv", "--state=state?adopt=true")
        self.eventually(lambda: self.lines("out.csv") == ["temp,id,humidity", "21,2,62"])
        self.assertIn("it is now out.1.csv", self.stop(node))
        self.assertEqual(self.lines("out.1.csv"), ["id,temp", "1,20"])

    def test_a_csv_file_never_gets_rows_of_another_layout(self):
        program = ('main = (streamSource "r" :: Stream { a :: Int, b :: Int })\n'
                   "  |> streamMap (\\r -> (r.a, r.b)) |> streamSink")
        self.build(program)
        self.follow('{"a":1,"b":2}\n', 1, out="out.csv")
        for text, out, status in [(program, "out.csv", 0), (program, "out.csv?delimiter=;", 1),
                                  (program.replace("r.a, r.b", "r.b, r.a"), "out.csv", 1)]:
            done = self.check(text, f"--out={out}", status=status)
            self.assertEqual("its file gets a number" in done.stdout, bool(status), done.stdout)

    def test_a_join_whose_inputs_change_places_starts_afresh(self):
        program = ('side n = (streamSource "r" :: Stream Int) |> streamFilter (\\x -> mod x 2 == n)\n'
                   "main = streamJoin (side 0) (side 1) |> streamSink\n")
        self.build(program)
        self.follow("0\n1\n2\n", 1)
        done = self.check(program.replace("(side 0) (side 1)", "(side 1) (side 0)"), status=1)
        self.assertEqual(table(done.stdout)["`join`"], ("starts afresh", "its inputs have changed places"))

    def test_another_duration_counts_from_the_last_value(self):
        def rows(*pairs):
            return "".join(json.dumps({"at": 1714554000 + second, "id": key}) + "\n" for second, key in pairs)
        program = """\
r = (streamSource "r" :: Stream { at :: Time, id :: String }) |> streamTimed .at
main = r |> streamByKey .id (streamTimeout 1h) |> streamMap fst |> streamSink
counts = r |> streamByKeyFor 1h .id (streamScan (\\n _ -> n + 1) 0) |> streamSink
"""
        outs = "--out=main=out.jsonl", "--out=counts=counts.jsonl"
        self.build(program)
        self.follow(rows((0, "a"), (0, "b"), (1, "b")), 3, *outs, out="counts.jsonl")
        self.build(program.replace("1h", "1min"))
        self.follow(rows((30, "b"), (70, "b"), (80, "a")), 6, *outs, out="counts.jsonl", state="state?adopt=true")
        self.assertEqual(self.lines(), ['"a"'])
        self.assertEqual(self.lines("counts.jsonl")[3:], ['["b",3]', '["b",4]', '["a",1]'])

    def test_no_upgrade_empties_a_file(self):
        self.build(SUM)
        self.follow("1\n2\n", 2)
        self.write("other.jsonl", "7\n")
        self.build(SUM.replace("main", "totals") + 'copy = (streamSource "s" :: Stream Int) |> streamSink\n')
        self.write("s.jsonl", "8\n")
        self.append("in.jsonl", "3\n")
        node = self.start("bin/main", "--in=r=in.jsonl?follow=true", "--in=s=s.jsonl", "--state=state?adopt=true",
                          f"--out=totals={self.folder}/out.jsonl", "--out=copy=other.jsonl")
        self.expect(["1", "3", "6"])
        self.expect(["7", "8"], "other.jsonl")
        self.stop(node)

    def test_a_source_keeps_its_journal_under_another_name(self):
        self.build(SUM)
        node = self.start("bin/main", "--state=state?every=1h")
        print(5, file=node.stdin, flush=True)
        self.assertEqual(node.stdout.readline(), "5\n")
        node.kill()
        node.wait()
        self.build(SUM.replace('"r"', '"numbers"'))
        self.assertEqual(self.call("bin/main", "--state=state?adopt=true", stdin="2\n").stdout, "5\n7\n")

    def test_a_rollback_never_shortens_a_sink(self):
        self.build(SUM, "old")
        self.follow("1\n2\n", 2, node="old/main")
        self.assertIn("has had no upgrade", self.sio("state", "rollback", "state", status=1).stderr)
        self.build(SUM.replace("(+)", "(*)"))
        node = self.start("bin/main", "--in=in.jsonl?follow=true", "--out=out.jsonl", "--state=state?adopt=true")
        self.append("in.jsonl", "10\n")
        self.expect(["1", "3", "30"])
        self.assertIn("a node is using it", self.sio("state", "rollback", "state", status=1).stderr)
        self.stop(node)
        forgotten = self.sio("state", "rollback", "state").stdout
        self.assertRegex(forgotten, "what `.*` has taken in since")
        self.assertIn("how far `r` has been read", forgotten)
        self.assertEqual(self.follow("100\n", 5, node="old/main"), "")
        self.assertEqual(self.lines(), ["1", "3", "30", "13", "113"])


class IncrementTest(UpgradeTest):
    def test_a_checkpoint_holds_only_the_keys_that_have_changed_or_gone(self):
        self.build('main = (streamSource "r" :: Stream Int) |> streamByKey id (streamWindow (chop 2)) |> streamSink\n')
        self.follow("".join(f"{n}\n" for n in (*range(20000), 0)), 1)
        self.follow("1\n", 2)
        checkpoint = self.folder / "state/checkpoint"
        size, inode = checkpoint.stat().st_size, checkpoint.stat().st_ino
        self.follow("2\n2\n3\n-5\n4\n", 5)
        self.assertEqual(checkpoint.stat().st_ino, inode)
        self.assertLess(checkpoint.stat().st_size - size, 400)
        self.assertEqual({key["key"] for key in self.shown()["id"]}, {-5, 2, *range(5, 20000)})
        shutil.copytree(self.folder / "state", self.folder / "copy")
        self.follow("3\n2\n", 6, state="copy")
        self.assertEqual(self.lines()[-1], "[2,[2,2]]")
