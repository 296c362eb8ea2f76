"""Scaling out: the plans that replicate a stage, and that their output is one node's."""

import json
import random

from live import LiveTest
from support import SIO

ROWS = """
rows :: Stream { ts :: Time, id :: Int, v :: Int }
rows = streamSource "rows" |> streamTimed .ts
mix total r = mod (total * 31 + r.v) 1000
"""
KEYED = ROWS + "main = streamSink (streamByKey .id (streamScan mix 0) rows)\n"

POOL = """
require: { max_utilisation: 90% }
nodes:
  edge: { cost: 0 }
  cloud: { count: 16 }
link_defaults: { batch: 1ms }
sources: { rows: { node: edge, rate: 1000/s } }
sinks: { main: { node: edge } }
operators:
  mix: { service: 1.5ms }
  byKey: { keys: 500 }
"""


def readings(count, keys=23):
    """Many share a time, and keys fall silent."""
    chance = random.Random(1)
    times = sorted(chance.randrange(count * 10) // 50 * 50 for _ in range(count))
    return [json.dumps({"ts": 1700000000000 + time, "id": chance.randrange(keys), "v": chance.randrange(100)}) + "\n"
            for time in times]


class PlanTest(LiveTest):
    def plan(self, more="", program=KEYED, catalog=POOL, status=0):
        self.write("p.sio", program)
        self.write("p.yaml", catalog)
        self.write("more.yaml", more)
        return json.loads(self.sio("plan", "p.sio", "--catalog=p.yaml", "--catalog=more.yaml", "--format=json",
                                   status=status).stdout)

    def test_the_replicas_are_as_few_as_will_do(self):
        for service, count in ("1.5ms", 2), ("10ms", 12):
            plan = self.plan(f"operators: {{ mix: {{ service: {service} }} }}")["plans"][0]
            self.assertEqual(plan["replicas"], [{"name": "byKey", "count": count, "pool": "cloud", "split": "key"}])
            self.assertEqual(plan["cost"], count)
            self.assertLessEqual(max(node["utilisation"] for node in plan["nodes"]), 0.9)
            rates = [op["rate_in"] for node in plan["nodes"] for op in node["operators"] if op["kind"] == "byKey"]
            self.assertEqual([round(rate * count) for rate in rates], [1000] * count)

    def test_what_fits_one_node_is_not_replicated(self):
        self.assertNotIn("replicas", self.plan("operators: { mix: { service: 0.5ms } }")["plans"][0])

    def test_memory_calls_for_replicas_too(self):
        more = """{ nodes: { edge: { memory: 20 MB }, cloud: { memory: 50 MB } },
                    operators: { mix: { service: 1us }, byKey: { keys: 2000000 } } }"""
        plan = self.plan(more)["plans"][0]
        self.assertEqual(plan["replicas"][0]["count"], 4)
        self.assertLessEqual(max(node["memory"] for node in plan["nodes"]), 50e6)

    def test_a_stateless_stage_takes_turns_and_other_state_is_not_split(self):
        catalog = POOL.replace("  byKey: { keys: 500 }\n", "")
        plan = self.plan(program=ROWS + "main = streamSink (streamMap (mix 1) rows)", catalog=catalog)["plans"][0]
        self.assertEqual([(each["count"], each["split"]) for each in plan["replicas"]], [(2, "turn")])
        self.plan(program=ROWS + "main = streamSink (streamScan mix 1 rows)", catalog=catalog, status=3)

    def test_a_pool_or_keys_that_are_too_few(self):
        self.assertIn("raise the count of cloud to 23",
                      self.plan("operators: { mix: { service: 20ms } }", status=3)["remedies"])
        self.plan("operators: { byKey: { keys: 1 } }", status=3)
        self.plan("operators: { byKey: { node: cloud1 } }", status=3)
        self.assertEqual(self.plan("operators: { byKey: { keys: 5 } }")["warnings"],
                         ["`byKey` has 5 keys for 2 replicas, so their loads will be uneven"])


class RunTest(LiveTest):
    def test_results_leave_at_once_and_outlive_a_crash(self):
        self.write("p.sio", KEYED)
        self.write("p.yaml", POOL)
        lines = readings(2000)
        wanted = self.sio("run", "p.sio", "--backend=interp", stdin="".join(lines)).stdout.splitlines()
        self.write("in.jsonl", "".join(lines[:1000]))
        command = [SIO, "run", "p.sio", "--in=in.jsonl?follow=true", "--out=out.jsonl", "--state=kept?every=20ms"]
        first = self.start(*command)
        self.expect(wanted[:1000])
        first.kill()
        first.communicate()
        self.write("in.jsonl", "".join(lines))
        second = self.start(*command)
        self.expect(wanted)
        self.stop(second)

    def test_deadlines_ties_and_the_end_keep_their_order(self):
        self.write("p.sio", ROWS + """
inner s = streamMerge [streamMap .v (streamTimeout 300ms s), streamScan mix 0 s,
                       streamMap length (streamWindow (chop 4) s)]
main = streamSink (streamWindow (tumbling 1s) (streamByKeyFor 500ms (\\r -> show r.id) inner rows))
""")
        self.write("in.jsonl", "".join(readings(3000)))
        wanted = self.sio("run", "p.sio", "--in=in.jsonl", "--backend=interp").stdout
        self.assertEqual(len(wanted.splitlines()), 30)
        self.assertEqual(self.sio("run", "p.sio", "--in=in.jsonl", "--replicas=3").stdout, wanted)
