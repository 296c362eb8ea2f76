"""Json values and the states of filters cross links and outlive a restart; and Json is read and written as CBOR."""

import json
import unittest

from upgrades import BACKEND, UpgradeTest

ECHO = 'main = streamSink (streamSource "rows" :: Stream Json)'
FILTERS = """
smooth = Signal.streamFir [1, 10, 100] >>> Signal.streamBiquad (Signal.lowPass 100 10 1)
  >>> streamExponentialAverage 0.5
main = (streamSource "rows" :: Stream (Int, Float)) |> streamByKey fst (streamMap snd >>> smooth) |> streamSink
"""
PREVIOUS = """
main = (streamSource "rows" :: Stream Json)
  |> streamByKey (Json.field "key") (streamMapAcc (\\old new -> (new, old)) Json.Null)
  |> streamMap snd
  |> streamSink
"""
PAIR = """
nodes: { near: {}, far: {} }
links: [ { from: near, to: far } ]
sources: { rows: { node: near } }
sinks: { main: { node: far } }
"""
MIXED = '{"key":[1,{"a":null}],"list":[true,-9223372036854775808,2.5,"é",{}]}'
DEEPEST = '{"a":[' * 500 + "]}" * 500


class StateTest(UpgradeTest):
    def test_filters_go_on_where_they_stopped(self):
        rows = [f"[{n % 2},{n * n}]\n" for n in range(12)]
        self.build(FILTERS)
        self.follow("".join(rows[:7]), 7)
        self.follow("".join(rows[7:]), 12)
        unbroken = self.sio("run", "p.sio", "--backend=interp", "--in=in.jsonl").stdout
        self.assertEqual(self.lines("out.jsonl"), unbroken.splitlines())

    def test_json_is_kept_as_a_key_and_as_a_state(self):
        self.build(PREVIOUS)
        self.follow(f"{MIXED}\n{DEEPEST}\n", 2)
        self.sio("state", "show", "state")
        self.follow(f"0\n{MIXED}\n", 4)
        self.assertEqual(self.lines("out.jsonl"), ["null", "null", DEEPEST, MIXED])

    def test_json_crosses_a_link_unless_it_is_too_deep_to_read(self):
        self.write("p.sio", ECHO)
        self.write("p.yaml", PAIR)
        self.write("in.jsonl", f"{MIXED}\n[{DEEPEST}]\n{DEEPEST}\n")
        done = self.sio("run", "p.sio", BACKEND, "--in=in.jsonl", status=4)
        self.assertEqual(done.stdout.splitlines(), [MIXED, DEEPEST])
        self.assertIn("nested more than 1000 deep", done.stderr)

    def test_cbor(self):
        self.write("p.sio", ECHO)
        self.write("in.cbor", bytes.fromhex("83f6f520 a201f93e00616143010203 1bffffffffffffffff f0 c11a514b67b0 40"))
        for backend in "--backend=interp", BACKEND:
            done = self.sio("run", "p.sio", backend, "--in=in.cbor", status=4)
            self.assertEqual([json.loads(line) for line in done.stdout.splitlines()],
                             [[None, True, -1], {"1": 1.5, "a": "AQID"}, 1363896240, ""])
            self.assertIn("fits an Int", done.stderr)
            self.sio("run", "p.sio", backend, "--out=out.cbor?append=false", stdin='{"a":[1,1.5,null,false,"b"]}\n')
            self.assertEqual((self.folder / "out.cbor").read_bytes().hex(), "a161618501fa3fc00000f6f46162")


if __name__ == "__main__":
    unittest.main()
