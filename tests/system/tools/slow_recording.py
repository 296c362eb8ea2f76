"""`sio record`, and the replay of recordings in virtual time."""

import json
import os
import shutil

from brokers import MockKafkaTest, MosquittoTest, Together, needs_mqtt
from live import ECHO, LiveTest, row
from support import HAS_JIT, ROOT, SIO

BACK_ENDS = [["--backend", "interp"], [], *[["--backend", "jit"]] * HAS_JIT,
             *[["--target", "aarch64"]] * bool(shutil.which("qemu-aarch64") and shutil.which("aarch64-linux-gnu-gcc"))]
QUIET = """
beats :: Stream { topic :: String, value :: { n :: Int } }
beats = streamMessages "beats"
main = beats |> streamByKey .topic (streamMap (.n . .value) >>> streamTimeout 2s) |> streamSink
bursts = beats |> streamMap (.n . .value) |> streamWindow (session 2s) |> streamSink
"""
TIMED = ('main = (streamSource "t" :: Stream Int) |> streamTimed Time.fromMillis |> streamTimeout 1min '
         "|> streamSink\n")


def load_tests(_loader, tests, _pattern):
    return Together(tests)


def recording(*entries, connector="mqtt"):
    """Each entry is its seconds, and a value or else the rest of its line."""
    lines = [{"at": 1700000000, "recording": 1, "connector": connector, "live": True}]
    lines += [{"at": 1700000000 + at, **(rest if isinstance(rest, dict) else {"value": rest})} for at, rest in entries]
    return "".join(json.dumps(line) + "\n" for line in lines)


@needs_mqtt
class BrokerTest(MosquittoTest):
    def test_a_live_run_with_quiet_spells_replays_alike_on_every_back_end(self):
        self.start_broker()
        self.write("p.sio", QUIET)
        uri = f"mqtt://me:hunter2@{self.host}/s/+?client_id=deployed"
        live = self.start(SIO, "run", "p.sio", "--in", uri, "--out", "main=out.jsonl", "--out", "bursts=bursts.jsonl")
        recorder = self.start(SIO, "record", uri, "-o", "day.recording")
        self.subscribed(2)
        for spell, topics in enumerate(["ab", "b", "ca"]):
            before = len(self.lines())
            for index, topic in enumerate(topics):
                self.publish(f"s/{topic}", f'{{"n": {10 * spell + index}}}')
            self.eventually(lambda: len(self.lines()) == before + len(topics))
        self.publish("s/a", "\x01 no JSON")
        self.publish("s/d", '{"n": 99}')
        self.eventually(lambda: "99" in self.lines("day.recording")[-1])
        self.assertIn("wrote 7 messages", self.stop(recorder))
        self.stop(live, status=4)
        self.assertNotIn("hunter2", (self.folder / "day.recording").read_text())
        self.assertEqual(self.lines(), ['["s/a",0]', '["s/b",1]', '["s/b",10]', '["s/c",20]', '["s/a",21]'])
        for options in BACK_ENDS:
            self.sio("run", "p.sio", "--in", "day.recording", "--out", "main=a.jsonl", "--out", "bursts=b.jsonl",
                     *options, status=4)
            self.assertEqual((self.lines("a.jsonl"), self.lines("b.jsonl")), (self.lines(), self.lines("bursts.jsonl")))


class KafkaTest(MockKafkaTest):
    def test_a_backlog_of_partitions_replays_in_order(self):
        for partition in range(3):
            self.produce("t", [1000 * (3 * n + partition) for n in range(50)], partition)
        self.sio("record", f"kafka://{self.host}/t?follow=false&auto.offset.reset=earliest", "-o", "k.recording")
        self.write("p.sio", TIMED.replace("streamTimeout 1min", "streamWindow (tumbling 30s) |> streamMap length"))
        done = self.sio("run", "p.sio", "--in", "k.recording", "--backend", "interp")
        self.assertEqual(done.stdout.split(), ["30"] * 5)


class ReplayTest(LiveTest):
    def replay(self, program, text, *options, status=0):
        self.write("p.sio", program)
        self.write("a.recording", text)
        return self.sio("run", "p.sio", *(options or ["--in", "a.recording"]), "--backend", "interp", status=status)

    def test_the_first_version_opens(self):
        program = ('rows :: Stream { topic :: String, value :: { n :: Maybe Int } }\nrows = streamMessages "rows"\n'
                   "main = rows |> streamByKey .topic (streamMap (.n . .value) >>> streamTimeout 20s) "
                   "|> streamWithTime |> streamSink\n")
        sample = (ROOT / "tests/samples/recording/all.recording").read_text()
        self.assertEqual(self.replay(program, sample).stdout.split(), [
            '["2024-03-01T09:00:12.000Z",["a",1]]', '["2024-03-01T09:00:21.000Z",["b",null]]',
            '["2024-03-01T09:05:20.000000001Z",["broker/t",3]]'])

    def test_silence_fires_a_timeout_on_the_rows_times_but_an_outage_does_not(self):
        stop = 3600, {"event": "stop"}
        self.assertEqual(self.replay(TIMED, recording((1, 5), stop)).stdout, "5\n")
        self.assertEqual(self.replay(TIMED, recording((1, 5), (60, {"event": "down"}), stop)).stdout, "")

    def test_recordings_are_interleaved_and_need_no_other_live_source(self):
        program = 'main = streamMerge [streamSource "a", streamSource "b" :: Stream Int] |> streamSink\n'
        self.write("b.recording", recording((2, 2), (400, 4)))
        first = recording((1, 1), (300, 3), (500, 5))
        self.assertEqual(self.replay(program, first, "--in", "a=a.recording", "--in", "b=b.recording").stdout.split(),
                         list("12345"))
        self.assertIn("`b` needs a recording", self.replay(program, first, "--in", "a=a.recording", status=2).stderr)

    def test_the_catalogs_options_win_over_those_of_the_recording(self):
        self.write("p.yaml", "sources: { s: { uri: 'mqtt://127.0.0.1:1/t?format=text&qos=2' } }")
        text = recording((1, {"text": "ON"})).replace('"live"', '"options": ["format", "jsonl"], "live"')
        self.assertEqual(self.replay('main = streamSink (streamSource "s" :: Stream String)', text).stdout, '"ON"\n')

    def test_a_followed_log_is_recorded_through_its_rotation(self):
        self.write("log.csv", "n;id\n1;a\n2")
        recorder = self.start(SIO, "record", "log.csv?follow=true", "-o", "log.recording")
        self.eventually(lambda: "1;a" in "".join(self.lines("log.recording")))
        self.append("log.csv", ";a\n")
        os.rename(self.folder / "log.csv", self.folder / "old.csv")
        self.write("log.csv", "id;n\na;3\na;4")
        self.eventually(lambda: "a;4" in "".join(self.lines("log.recording")))
        self.stop(recorder)
        self.assertEqual(self.replay(ECHO, (self.folder / "log.recording").read_text()).stdout.split(),
                         [row(n) for n in (1, 2, 3)])

    def test_it_stops_by_itself_and_overwrites_nothing(self):
        self.sio("record", "-", "-o", "r.recording", stdin=row(1))
        self.assertEqual(self.replay(ECHO, (self.folder / "r.recording").read_text()).stdout, row(1) + "\n")
        self.assertIn("File exists", self.sio("record", "-", "-o", "r.recording", status=1).stderr)
        self.assertIn("is a file already", self.sio("record", "p.sio", "-o", "s.recording", status=2).stderr)
        recorder = self.start(SIO, "record", "-", "-o", "s.recording", "--for", "50ms")
        self.assertEqual(recorder.wait(60), 0)
        self.assertIn('"stop"', self.lines("s.recording")[-1])

    def test_it_counts_the_lines_of_a_stream(self):
        rows = [row(n) for n in range(100)]
        done = self.sio("record", "-", "-o", "r.recording", "--count", 10, stdin="\n".join(rows))
        self.assertIn("wrote 10 lines", done.stderr)
        self.assertEqual(self.replay(ECHO, (self.folder / "r.recording").read_text()).stdout.split(), rows[:10])

    def test_a_file_as_an_editor_or_a_power_cut_leaves_it(self):
        program = 'main = streamSink (streamSource "n" :: Stream Int)\n'
        text = recording((1, 1), (2, 2))
        for saved in "\ufeff" + text.replace("\n", "\r\n\r\n"), text.rstrip(), text + '{"at":17', text + "\0\0\0":
            self.assertEqual(self.replay(program, saved).stdout, "1\n2\n")
        for bad, said in [(text + "{\n", ":4: this is no entry"), (text + text, ":4: a second recording"),
                          (recording((2, 1), (1, 1)), ":3: this entry is earlier"), ("1\n", ":1: this is no entry"),
                          (text.replace('"recording": 1', '"recording": 2'), "a later release"),
                          (recording((1, {"payload": 1})), "unknown key"), ("", "does not start with")]:
            self.assertIn(said, self.replay(program, bad, status=1).stderr)
