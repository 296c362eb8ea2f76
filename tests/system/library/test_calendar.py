"""Calendar windows on live input, in saved state, and in plans."""

import json

from upgrades import UpgradeTest, table

DAILY = """\
type Reading = { at :: Time, room :: Int }
daily = streamWindowAggregate (calendar Day (parameter "zone" "Europe/Paris")) length
main = (streamSource "r" :: Stream Reading) |> streamTimed .at |> streamByKey .room daily |> streamSink
"""
MERGED = """\
side name = (streamSource name :: Stream Time) |> streamTimed id
main = streamMerge [side "a", side "b"] |> streamWindowAggregate (calendar Week "Asia/Tokyo") length |> streamSink
"""
CATALOG = """\
nodes:
  left: {}
  right: {}
  hub: {}
sources:
  a: {node: left, uri: a.jsonl, rate: 100/s}
  b: {node: right, uri: b.jsonl, rate: 100/s}
sinks:
  main: {node: hub, uri: out.jsonl}
"""


def readings(*rows):
    return "".join(json.dumps({"at": f"2024-10-{time}:00Z", "room": room}) + "\n" for time, room in rows)


class CalendarTest(UpgradeTest):
    def test_an_open_day_outlives_a_restart_but_not_another_zone_or_period(self):
        self.build(DAILY)
        self.follow(readings(("26T21:59", 1), ("26T22:00", 1), ("26T22:01", 2)), 1)
        self.follow(readings(("27T22:59", 1), ("27T23:00", 2)), 3)
        self.assertEqual(self.lines(), ["[1,1]", "[1,2]", "[2,1]"])
        self.check("-- Only a comment is new.\n" + DAILY, status=0)
        for program, options in (DAILY.replace("Day", "Week"), []), (DAILY, ["--set", "zone=Asia/Tokyo"]):
            fate, reason = table(self.check(program, *options, status=1).stdout)["`window`"]
            self.assertEqual(fate, "starts afresh")
            self.assertIn('was `calendar Day "Europe/Paris"`', reason)

    def test_each_side_of_a_merge_is_aggregated_before_it_is_sent(self):
        self.write("p.sio", MERGED)
        self.write("p.yaml", CATALOG)
        self.write("a.jsonl", '"2024-01-07T14:59:59Z"\n"2024-01-07T15:00:00Z"\n')
        self.write("b.jsonl", '"2024-01-01T00:00:00Z"\n"2024-01-02T00:00:00Z"\n"2024-01-20T00:00:00Z"\n')
        self.assertEqual(self.sio("plan", "p.sio").stdout.count("100/s -> 0.143/d"), 2)
        self.sio("run", "p.sio", "--backend=interp")
        self.assertEqual(self.lines(), ["3", "1", "1"])
