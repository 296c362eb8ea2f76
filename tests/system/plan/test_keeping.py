"""A better plan does not strand a running system.

In samples/1/planned, the first release has planned a sum for each site on the cloud, and was stopped with 30 watts in
an open window. The planner now prefers partial sums on the gateways.
"""

import json
import shutil

from live import LiveTest
from support import ROOT, SIO

KEPT = "kept the plan that"
STEPS = 'main = (streamSource "a" :: Stream Int) |> streamByKey even (streamScan (+) 0) |> streamSink\n'
POOL = """
nodes: { edge: { cost: 0 }, cloud: { count: 8 } }
link_defaults: { batch: 5ms }
sources: { a: { node: edge, rate: 1000/s } }
sinks: { main: { node: edge } }
operators: { even: { service: 1500us, keys: 100 } }
"""


def reading(time, watts):
    return json.dumps({"at": f"2026-01-01T00:{time}Z", "site": "mill", "watts": watts}) + "\n"


def layout(report):
    return {node["name"]: [stage["name"] for stage in node["operators"]] for node in report["plans"][0]["nodes"]}


class Keeping(LiveTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "tests/samples/1/planned", self.folder, dirs_exist_ok=True)
        self.running = layout(json.loads((self.folder / "plan.json").read_text()))

    def planned(self, *options):
        return json.loads(self.sio("plan", "p.sio", "--format=json", *options).stdout)

    def build(self, *options):
        """Gives what it said, and the plan that it wrote.  The C compiler is one that does nothing."""
        self.environment["CC"] = str(self.write("quick", '#!/bin/sh\n: >"$3"\n'))
        (self.folder / "quick").chmod(0o755)
        said = self.sio("build", "p.sio", "-o", ".", "--no-cache", *options).stderr
        return said, layout(json.loads((self.folder / "plan.json").read_text()))

    def edit(self, name, old, new):
        self.write(name, (self.folder / name).read_text().replace(old, new))

    def test_a_rebuild_keeps_the_plan_until_it_is_told_otherwise(self):
        best = layout(self.planned())
        self.assertNotEqual(best, self.running)
        said, built = self.build()
        self.assertRegex(said, f"(?s){KEPT}.*--fresh-plan")
        self.assertEqual(built, self.running)
        self.edit("p.sio", "1min", "5min")
        self.edit("p.yaml", "out.jsonl", "other.jsonl")
        self.assertEqual(self.build()[1], self.running)
        self.assertEqual(self.build("--fresh-plan")[1], best)
        self.assertNotIn(KEPT, self.build()[0])

    def test_a_change_of_machines_or_estimates_is_planned_afresh(self):
        self.build()
        self.edit("p.yaml", "1000/s", "2000/s")
        said, built = self.build()
        self.assertEqual(built, layout(self.planned()))
        self.assertIn("this is not the plan that . had", said)

    def test_a_running_plan_is_kept_though_the_model_now_finds_it_too_large(self):
        self.edit("p.yaml", "cloud: {}", "cloud: { memory: 2 MB }")
        self.sio("plan", "p.sio", status=3)
        said, built = self.build()
        self.assertIn("the memory of cloud is", said)
        self.assertEqual(built, self.running)

    def test_keep_names_another_build_or_a_state(self):
        for folder in ".", "state", "state/cloud":
            with self.subTest(folder):
                self.assertEqual(layout(self.planned("--keep", folder))["cloud"][-3:], self.running["cloud"][-3:])
        self.sio("state", "check", "state", "p.sio", status=1)
        self.sio("state", "check", "state", "p.sio", "--keep=.")
        self.assertIn("neither a plan.json nor", self.sio("plan", "p.sio", "--keep=nowhere", status=1).stderr)
        self.edit("p.sio", "|> streamSink", "|> streamScan (\\n _ -> n + 1) 0 |> streamSink")
        self.assertIn("cannot be made again", self.sio("plan", "p.sio", "--keep=.", status=1).stderr)

    def test_a_run_carries_on_from_the_old_state(self):
        self.append("a.jsonl", reading("01:30", 100) + reading("02:10", 0))
        self.append("b.jsonl", reading("02:20", 0))
        run = self.start(SIO, "run", "p.sio", "--state=state")
        self.expect(['["mill",3]', '["mill",130]'])
        self.assertIn(KEPT, self.stop(run))

    def test_a_fleet_of_the_first_release_is_kept(self):
        shutil.copytree(ROOT / "tests/samples/1/planned_fleet", self.folder, dirs_exist_ok=True)
        running = layout(json.loads((self.folder / "plan.json").read_text()))
        self.assertNotEqual(layout(self.planned()), running)
        self.assertEqual(self.build()[1], running)

    def test_the_count_of_replicas_is_kept(self):
        self.write("p.sio", STEPS)
        self.write("p.yaml", POOL.replace("1500us", "2500us"))
        self.write("plan.json", json.dumps(self.planned()))
        self.write("p.yaml", POOL)
        self.assertEqual(self.planned()["plans"][0]["replicas"][0]["count"], 2)
        self.assertEqual(self.planned("--keep=.")["plans"][0]["replicas"][0]["count"], 3)
