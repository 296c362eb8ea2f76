"""Time on live input, with default options: misdated rows, silences, quiet inputs, and steps of the system's clock.

The nodes' clocks run fast. Each case runs on the interpreter, on one compiled node, and with a link after each
operator.
"""

import json
import os
import select
import socket
import time
from collections import Counter

from clocks import YEAR_S, Clocks
from live import PATIENCE_S, LiveTest, free_port
from support import SIO

SPEED = 20
MAY = 1714550400  # A whole day, and well before any test runs.

READING = "type Reading = { at :: Time, id :: String }\n"
ROWS = READING + 'rows = (streamSource "a" :: Stream Reading)\n'
DECODED = READING + 'rows = streamSource "a" |> streamMapMaybe (\\line -> (Json.decode line :: Maybe Reading))\n'
MERGED = READING + """
side name = (streamSource name :: Stream Reading) |> streamTimed .at
rows = streamMerge [side "a", side "b"]
"""
COUNTS = "counts maker = streamWindowSpan maker >>> streamMap (\\w -> (Time.format \"%T\" w.start, length w.values))\n"


def reading(seconds, name="pump"):
    return json.dumps({"at": time.strftime("%FT%TZ", time.gmtime(MAY + seconds)), "id": name}) + "\n"


class WatermarkTest(LiveTest):
    flags, has_links = ["--backend=interp"], False

    def setUp(self):
        super().setUp()
        self.clocks = Clocks(self.folder, SPEED)

    def run_live(self, program, *flags, sources="a", options=""):
        self.write("p.sio", COUNTS + program)
        inputs = [f"--in={name}={name}.jsonl?follow=true{options}" for name in sources]
        return self.start(*self.clocks.prefix, SIO, "run", "p.sio", *self.flags, *inputs,
                          *(flags or ["--out=out.jsonl"]))

    def feed(self, *lines, name="a"):
        self.append(f"{name}.jsonl", "".join(lines))

    def values(self, name="out.jsonl"):
        return [json.loads(line) for line in self.lines(name)]

    def stop(self, process, status=0):
        """On a busy machine, linked nodes need their few seconds of grace."""
        if self.has_links:
            self.clocks.slow_down()
        return super().stop(process, status)

    def let_pass(self, seconds):
        """For what must not happen in that time."""
        time.sleep(seconds / SPEED)

    def test_a_misdated_row_moves_nothing(self):
        node = self.run_live(DECODED + "main = rows |> streamTimed .at |> counts (tumbling 1min) |> streamSink",
                             options="&format=lines")
        self.feed(reading(0), reading(70))
        self.expect(['["08:00:00",1]'])
        self.feed(reading(70 * YEAR_S))
        self.let_pass(30)
        self.feed(reading(80), reading(3600), reading(90), reading(130))
        self.expect(['["08:00:00",1]', '["08:01:00",3]'])
        self.assertIn("1 row was rejected", self.stop(node, 4))
        self.assertEqual(self.values()[2:], [["08:02:00", 1], ["09:00:00", 1]])

    def test_a_device_whose_clock_is_a_little_fast_makes_no_row_late(self):
        node = self.run_live(ROWS + "main = rows |> streamTimedWithin 5s .at |> streamMap .id |> streamSink\n")
        self.feed(reading(-30, "old"), reading(-20, "old"))
        self.expect(['"old"'])
        self.clocks.step(MAY - self.clocks.now())
        for _ in range(20):
            now = self.clocks.now() - MAY
            self.feed(reading(now, "right"), reading(now + 50, "fast"))
            self.let_pass(3)
        self.eventually(lambda: self.values().count("right") == self.values().count("fast") == 20)
        self.stop(node)

    def test_max_ahead_rejects_by_the_node_s_clock(self):
        self.clocks.step(MAY - self.clocks.now())
        node = self.run_live(ROWS + "main = rows |> streamTimed .at |> streamMap .id |> streamSink\n",
                             options="&max_ahead=1h")
        self.feed(reading(0, "now"), reading(7200, "ahead"), reading(7201, "ahead"), reading(1, "next"))
        self.expect(['"now"', '"next"'])
        self.assertIn("max_ahead", self.stop(node, 4))

    def test_a_board_whose_clock_is_years_wrong_takes_good_rows_and_leaps(self):
        for years in (-56, -8, 30):
            with self.subTest(years=years):
                self.clocks = Clocks(self.folder, SPEED)
                self.clocks.step(years * YEAR_S)
                self.write("a.jsonl", "".join(reading(seconds) for seconds in (0, 10, 7200, 7210, 90000)))
                node = self.run_live(ROWS + "main = rows |> streamTimed .at |> counts (tumbling 1h) |> streamSink",
                                     f"--out={years}.jsonl")
                self.expect(['["08:00:00",2]', '["10:00:00",2]'], f"{years}.jsonl")
                self.stop(node)

    def test_a_watermark_that_was_wrong_goes_back(self):
        node = self.run_live(ROWS + "main = rows |> streamTimed .at |> streamMap .id |> streamSink")
        self.feed(reading(70 * YEAR_S, "first"))
        self.expect(['"first"'])
        self.feed(reading(0, "second"))
        self.expect(['"first"', '"second"'])
        self.stop(node)

    def test_late_rows_are_exactly_those_left_out(self):
        node = self.run_live(ROWS + "kept = rows |> streamTimed .at |> streamMap .id |> streamSink\n"
                                    "late = rows |> streamLate 0s .at |> streamMap .id |> streamSink",
                             "--out=kept=kept.jsonl", "--out=late=late.jsonl")
        self.feed(reading(10, "a"), reading(70 * YEAR_S, "b"), reading(20, "c"), reading(5, "d"))
        self.expect(['"a"', '"c"'], "kept.jsonl")
        self.expect(['"b"', '"d"'], "late.jsonl")
        self.stop(node, 4)

    def test_a_silence_fires_timeouts_and_closes_no_window(self):
        node = self.run_live(ROWS + """
timed = streamTimedWithin 5s .at rows
silent = timed |> streamByKey .id (streamTimeout 20s) |> streamMap fst |> streamSink
own = rows |> streamByKey .id (streamTimed .at >>> streamTimeout 20s) |> streamMap fst |> streamSink
main = timed |> counts (tumbling 10s) |> streamSink
""", "--out=silent=silent.jsonl", "--out=own=own.jsonl", "--out=main=out.jsonl")
        started = self.clocks.steady()
        self.feed(reading(1))
        self.expect(['"pump"'], "silent.jsonl")
        self.expect(['"pump"'], "own.jsonl")
        self.assertGreater(self.clocks.steady() - started, 20)
        self.assertEqual(self.lines(), [])
        self.feed(reading(2), reading(16))
        self.expect(['["08:00:00",2]'])
        self.stop(node)

    def test_deadlines_pass_in_a_silence_and_joins_wait(self):
        names = "counted", "held", "absent", "own", "alone"
        node = self.run_live(ROWS + """
timed = streamTimed .at rows
keyed pipeline = timed |> streamByKey .id pipeline |> streamMap fst |> streamSink
wait _ now (Arrived _) = (Until (Time.add 20s now) (), [])
wait _ _ why = (Done, if why == Due then [()] else [])
counted = timed |> streamCountEvery 10s |> streamSink
held = keyed (streamHeldFor 20s (const True))
absent = keyed (streamMatch Disjoint (Pattern.event (const True) |> Pattern.notFollowedBy 20s (const True)))
own = keyed (streamMachine wait ())
alone = streamLeftJoinWithin 5s .id (const "") timed timed |> streamMap (\\(row, _) -> row.id) |> streamSink
""", *(f"--out={name}={name}.jsonl" for name in names))
        self.feed(reading(1))
        for name in ("held", "absent", "own"):
            self.expect(['"pump"'], f"{name}.jsonl")
        self.eventually(lambda: len(self.lines("counted.jsonl")) >= 3)
        self.assertEqual((self.values("counted.jsonl")[:3], self.lines("alone.jsonl")), ([1, 0, 0], []))
        self.feed(reading(7, "fan"))
        self.expect(['"pump"'], "alone.jsonl")
        self.stop(node)
        self.assertEqual(sum(self.values("counted.jsonl")), 2)

    def test_deadlines_move_with_the_system_clock(self):
        self.clocks.step(20 - self.clocks.now())
        node = self.run_live("""
rows = streamSource "a" :: Stream Int
wait _ now (Arrived _) = (Until (Time.add 1min now) (), [])
wait _ _ _ = (Done, [()])
counted = rows |> streamCountEvery 1h |> streamSink
own = rows |> streamByKey id (streamMachine wait ()) |> streamMap fst |> streamSink
pairs = streamJoinWithin 1min id (+ 1) rows rows |> streamSink
seen = streamSink rows
""", *(f"--out={name}={name}.jsonl" for name in ("counted", "own", "pairs", "seen")))
        self.feed("1\n")
        self.expect(["1"], "seen.jsonl")
        self.clocks.step(MAY + 1800 - self.clocks.now())
        self.feed("2\n")
        self.expect(["[2,1]"], "pairs.jsonl")
        self.assertEqual(self.lines("own.jsonl"), [])
        self.expect(["1", "2"], "own.jsonl")
        self.stop(node)
        self.assertEqual(self.values("counted.jsonl"), [2])

    def test_a_join_waits_for_a_side_that_is_cut_off(self):
        program = MERGED + """
main = streamLeftJoinWithin 5s .id .id (side "a") (side "b") |> streamMap (\\(x, y) -> (x.id, isJust y)) |> streamSink
seen = side "a" |> streamMap .id |> streamSink
"""
        port = free_port()
        node = self.run_live(program, f"--in=b=tcp://127.0.0.1:{port}", "--out=main=out.jsonl", "--out=seen=seen.jsonl")
        self.feed(reading(1), reading(60, "fan"))
        self.expect(['"pump"', '"fan"'], "seen.jsonl")
        self.let_pass(40)
        with socket.create_server(("127.0.0.1", port)) as server:
            server.settimeout(PATIENCE_S)
            with server.accept()[0] as peer:
                peer.sendall(reading(2).encode())
                self.expect(['["pump",true]'])
                self.stop(node)

    def test_a_long_outage_of_one_side_holds_the_other_back(self):
        program = MERGED + """
main = streamLeftJoinWithin 5s .id .id (side "a") (side "b") |> streamFilter (snd >>> isNothing)
  |> streamMap (fst >>> .id) |> streamSink
seen = side "a" |> streamFilter (\\x -> x.id == "lamp") |> streamSink -- With no other use, it would pause sooner.
"""
        port = free_port()
        node = self.run_live(program, f"--in=b=tcp://127.0.0.1:{port}", "--out=main=out.jsonl", "--out=seen=seen.jsonl")
        self.feed(reading(1) * 100_100, reading(20, "lamp"), reading(40, "fan"))
        errors = node.stderr.fileno()
        self.eventually(lambda: select.select([errors], [], [], 0)[0] and b"is held back" in os.read(errors, 65536))
        self.let_pass(40)
        with socket.create_server(("127.0.0.1", port)) as server:
            server.settimeout(PATIENCE_S)
            with server.accept()[0] as peer:
                peer.sendall((reading(2) + reading(41, "fan")).encode())
                self.expect(['"lamp"'])
                self.stop(node)

    def test_a_join_stops_cleanly_while_a_side_is_cut_off(self):
        program = MERGED + """
main = streamJoinWithin 5s .id .id (side "a") (side "b") |> streamSink
seen = side "a" |> streamMap .id |> streamSink
"""
        node = self.run_live(program, f"--in=b=tcp://127.0.0.1:{free_port()}", "--out=main=out.jsonl",
                             "--out=seen=seen.jsonl")
        self.feed(reading(1))
        self.expect(['"pump"'], "seen.jsonl")
        self.let_pass(40)
        self.stop(node)

    def test_silence_stands_still_in_an_outage(self):
        program = ROWS + """
timed = streamTimed .at rows
silent = timed |> streamTimeout 20s |> streamMap .id |> streamSink
main = timed |> counts (tumbling 1min) |> streamSink
seen = timed |> streamMap .id |> streamSink
"""
        with socket.create_server(("127.0.0.1", 0)) as server:
            server.settimeout(PATIENCE_S)
            port = server.getsockname()[1]
            node = self.run_live(program, f"--in=tcp://127.0.0.1:{port}?idle=30s", "--out=silent=silent.jsonl",
                                 "--out=main=out.jsonl", "--out=seen=seen.jsonl", sources="")
            with server.accept()[0] as peer:
                peer.sendall(reading(1).encode())
        self.expect(['"pump"'], "seen.jsonl")
        self.let_pass(80)
        self.assertEqual(self.lines() + self.lines("silent.jsonl"), [])
        with socket.create_server(("127.0.0.1", port)) as server:
            server.settimeout(PATIENCE_S)
            with server.accept()[0] as peer:
                peer.sendall(reading(2).encode())
                self.expect(['["08:00:00",2]'])
                peer.sendall(reading(3).encode())
                self.expect(['["08:00:00",2]', '["08:00:00",1]'])
        self.stop(node)

    def test_a_merge_does_not_wait_for_a_quiet_input_and_its_rows_still_count(self):
        makers = {"tumbling": "tumbling 10s", "hopping": "hopping 20s 10s", "chop": "chopTime 10s",
                  "session": "session 3s"}
        program = MERGED + "".join(f"{name}s = rows |> counts ({maker}) |> streamSink\n"
                                   for name, maker in makers.items())
        program += "keys = rows |> streamByKey .id (counts (tumbling 10s)) |> streamMap snd |> streamSink\n"
        program += "ids = rows |> streamMap .id |> streamSink\n"
        names = [*(f"{name}s" for name in makers), "keys", "ids"]
        node = self.run_live(program, *(f"--out={name}={name}.jsonl" for name in names), sources="ab")
        early, behind = [0, 12, 25, 33, 35], [3, 4, 21, 31, 34]
        self.write("b.jsonl", "")
        self.feed(*map(reading, early))
        self.eventually(lambda: len(self.lines("ids.jsonl")) == 5)
        self.feed(*(reading(seconds, "fan") for seconds in behind), name="b")
        self.eventually(lambda: len(self.lines("ids.jsonl")) == 10)
        self.stop(node)

        def totals(name):
            return sum((Counter({start: count}) for start, count in self.values(f"{name}.jsonl")), Counter())

        def expected(*starts):
            return Counter(time.strftime("%T", time.gmtime(MAY + seconds // 10 * 10 - back))
                           for seconds in early + behind for back in starts)

        for name in ("tumblings", "chops", "keys"):
            self.assertEqual(totals(name), expected(0), name)
        self.assertEqual(totals("hoppings"), expected(0, 10))
        self.assertEqual(self.values("tumblings.jsonl")[-1], ["08:00:30", 4])
        self.assertEqual(self.values("sessions.jsonl")[-1], ["08:00:31", 4])
        self.assertEqual(sum(totals("sessions").values()), 10)

    def test_latest_does_not_wait_for_a_quiet_right_side_but_does_for_the_left(self):
        program = MERGED.replace('rows = streamMerge [side "a", side "b"]', """
main = streamLatest (side "a") (side "b") |> streamMap (\\(a, b) -> (a.id, Maybe.map .id b)) |> streamSink""")
        node = self.run_live(program, sources="ab")
        self.feed(reading(0, "cheap"), reading(50, "dear"), name="b")
        self.feed(reading(10, "first"))
        self.expect(['["first","cheap"]'])
        self.let_pass(30)
        self.feed(reading(20, "second"), reading(60, "third"))
        self.expect(['["first","cheap"]', '["second","cheap"]', '["third","dear"]'])
        self.stop(node)

    def test_steps_of_the_system_clock(self):
        self.clocks.step(20 - self.clocks.now())
        node = self.run_live("""
rows = streamSource "a" :: Stream Int
chopped = rows |> streamWindowAggregate (chopTime 1h) sum |> streamSink
tumbled = rows |> streamByKey even (streamWindowAggregate (tumbling 1d) sum) |> streamMap snd |> streamSink
silent = rows |> streamByKey id (streamTimeout 2min) |> streamMap fst |> streamSink
years = rows |> streamWithTime |> streamMap (\\(t, _) -> Time.format "%Y" t) |> streamSink
""", *(f"--out={name}={name}.jsonl" for name in ("chopped", "tumbled", "silent", "years")))
        for n, year in enumerate([1970, 2031, 2030], 1):
            self.clocks.step(0 if n == 1 else (year - 1970) * YEAR_S + 100.5 * 86400 - self.clocks.now())
            self.feed(f"{n}\n")
            self.eventually(lambda count=n: len(self.lines("years.jsonl")) == count)
        self.assertEqual(self.values("years.jsonl"), ["1970", "2031", "2030"])
        self.assertEqual(self.lines("silent.jsonl"), [])
        self.expect(["1", "2", "3"], "silent.jsonl")
        self.stop(node)
        self.assertEqual((self.values("chopped.jsonl"), self.values("tumbled.jsonl")), ([1, 2, 3], [1, 2, 3]))


class CompiledTest(WatermarkTest):
    flags = []

    def test_a_checkpoint_keeps_a_doubt_and_no_wrong_clock(self):
        program = ROWS + """
main = rows |> streamTimed .at |> counts (tumbling 1min) |> streamSink
years = rows |> streamWithTime |> streamMap (\\(t, _) -> Time.format "%Y" t) |> streamSink
"""
        flags = "--out=main=out.jsonl", "--out=years=years.jsonl", "--state=state"
        self.clocks.step(61.5 * YEAR_S - self.clocks.now())
        node = self.run_live(program, *flags)
        self.feed(reading(0), reading(70 * YEAR_S))
        self.expect(['"2031"'] * 2, "years.jsonl")
        self.stop(node)
        self.clocks.step(-YEAR_S)
        node = self.run_live(program, *flags)
        self.feed(reading(10), reading(60))
        self.expect(['["08:00:00",2]'])
        self.expect(['"2031"'] * 2 + ['"2030"'] * 2, "years.jsonl")
        self.assertIn("far ahead of the rows around it", self.stop(node, 4))


class SpreadTest(WatermarkTest):
    flags, has_links = ["--spread"], True
