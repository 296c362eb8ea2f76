"""Fleets: planning for them, running them here, and devices that come and go."""

import collections
import itertools
import json
import random
import re
import shutil
import subprocess

from live import LiveTest, free_port
from support import ROOT, needs_jit
from test_links import fetch

TOTALS = """
readings :: Stream Int
readings = streamSource "readings"

double n = 2 * n
main = readings |> streamScan (+) 0 |> streamMap double |> streamGather |> streamSink
"""
CATALOG = """
nodes: { meter: { fleet: %d }, hub: {} }
links: [ { from: meter, to: hub, transport: tls } ]
sources: { readings: { node: meter, uri: "${SIO_INSTANCE}.jsonl", rate: 10/s } }
sinks: { main: { node: hub } }
"""


def totals(readings):
    return [2 * total for total in itertools.accumulate(readings)]


def by_device(lines):
    values = collections.defaultdict(list)
    for device, value in map(json.loads, lines):
        values[device].append(value)
    return dict(values)


class FleetTest(LiveTest):
    def describe(self, size, more="", program=TOTALS):
        self.write("p.sio", program)
        self.write("p.yaml", CATALOG % size)
        self.write("more.yaml", more or "{}")
        return "p.sio", "--catalog=p.yaml", "--catalog=more.yaml"

    def append(self, device, readings):
        with (self.folder / f"{device}.jsonl").open("a") as file:
            file.write("".join(f"{reading}\n" for reading in readings))


class PlanTest(FleetTest):
    def plan(self, *arguments, status=0):
        return json.loads(self.sio("plan", *self.describe(*arguments), "--format=json", status=status).stdout)

    def test_the_gathering_node_bears_the_load_of_all_devices(self):
        small, large = (self.plan(size)["plans"][0] for size in (100, 1000))
        meter, hub = large["nodes"]
        self.assertEqual((meter["fleet"], large["cost"], large["links"][0]["rate"]), (1000, 1001, 10))
        self.assertEqual([(op["kind"], op["rate_in"]) for op in hub["operators"]][0], ("gather", 10000))
        self.assertEqual(meter["utilisation"], small["nodes"][0]["utilisation"])
        work = [sum(op["utilisation"] for op in plan["nodes"][1]["operators"]) for plan in (small, large)]
        self.assertAlmostEqual(work[1] / work[0], 10)
        self.assertGreater(hub["utilisation"], 5 * small["nodes"][1]["utilisation"])
        self.assertAlmostEqual(large["bandwidth"], 1000 * large["links"][0]["bandwidth"], places=3)
        self.assertEqual(self.plan(100000, status=3)["nearest"][0]["breaks"][0]["node"], "hub")

    def test_work_that_is_too_much_for_a_device_moves_past_the_gather(self):
        slow = "{ nodes: { meter: { speed: 0.01 } }, operators: { double: { service: 2ms } } }"
        plan = self.plan(5, slow)["plans"][0]
        self.assertEqual(plan["rules"], ["mapGather"])
        self.assertEqual([[op["kind"] for op in node["operators"]] for node in plan["nodes"]],
                         [["source", "scan"], ["gather", "map", "sink"]])

    def test_a_pool_cannot_take_work_that_is_each_devices_own(self):
        program = TOTALS.replace("streamScan (+) 0 |> streamMap double", "streamMap double |> streamScan (+) 0")
        pool = "{ nodes: { pool: { count: 9 } }, links: ~, operators: { double: { service: 300ms } } }"
        self.assertEqual(self.plan(5, pool, program, status=3)["nearest"][0]["breaks"][0]["node"], "meter")

    def test_what_cannot_be_is_explained(self):
        mixed = TOTALS + "both = streamSink (streamMerge [readings, streamMap snd (streamGather readings)])"
        keyed = TOTALS + "keyed = streamSink (streamByKey id streamGather readings)"
        for more, program, message in [
                ("", TOTALS.replace("|> streamGather", ""), "`main` runs on each device of `meter`, so it cannot be"),
                ("operators: { gather: { node: meter } }", TOTALS, "`gather` runs once for all devices"),
                ("links: [ { from: hub, to: meter } ]", TOTALS, "more.yaml:1:27: error: `meter` is a fleet"),
                ("links: [ { from: meter, to: hub, transport: 'kafka://localhost/x' } ]", TOTALS, "only by MQTT"),
                ("{ nodes: { gate: {} }, links: [ { from: meter, to: gate }, { from: gate, to: hub } ],"
                 " operators: { gather: { node: hub } } }", TOTALS, "there is no route from `meter`"),
                ("", mixed, "joins a stream of each device of `meter` to one that has been gathered"),
                ("", keyed, "cannot hold a streamGather")]:
            with self.subTest(message):
                self.assertIn(message, self.sio("plan", *self.describe(3, more, program), status=1).stderr)

    def test_wrong_usage(self):
        for flag, message in [("--in=-", "cannot share standard input"), ("--instance=../x", "cannot be `../x`"),
                              ("--instance=hub=x", "is for no fleet")]:
            self.assertIn(message, self.sio("run", *self.describe(3), flag, status=2).stderr)


class RunTest(FleetTest):
    def check_run(self, devices, *flags):
        readings = {device: range(number, 5000 * number + 1) for number, device in enumerate(devices, 1)}
        for device in devices:
            self.append(device, readings[device])
        output = self.sio("run", *self.describe(3), *flags).stdout
        self.assertEqual(by_device(output.splitlines()), {device: totals(readings[device]) for device in devices})

    def test_the_interpreter_runs_every_device(self):
        self.check_run(["meter1", "meter2", "meter3"], "--backend=interp")

    def test_compiled_nodes_run_the_devices_that_are_named(self):
        self.check_run(["attic", "b8:27:eb"], "--instance=attic", "--instance=meter=b8:27:eb", "--state=kept")

    def test_without_the_machines_the_first_device_stands_for_all(self):
        self.append("meter1", [4, 5])
        output = self.sio("run", *self.describe(3), "--spread", "--backend=interp").stdout
        self.assertEqual(by_device(output.splitlines()), {"main": [8, 18]})

    @needs_jit
    def test_so_does_the_jit(self):
        self.check_run(["meter1", "meter2", "meter3"], "--backend=jit")


OWN = """
offset = sum (table "offsets" :: [Int])
gain = parameter "gain" 1
readings = streamSource "readings" :: Stream Int
calibrate n = n + offset
isLoud n = n * gain > 20
half n = if even (n + offset) then Just (div n 2) else Nothing
main = readings |> %s |> streamSink
"""
WEAK = """
nodes: { meter: { speed: 0.01, power: 1 W } }
require: { minimise: energy }
sources: { readings: { uri: readings.jsonl }, offsets: { uri: "offsets${SIO_INSTANCE}.jsonl" } }
parameters: { gain: "${SIO_INSTANCE}" }
"""


class OwnOutsidesTest(FleetTest):
    """Each device has a table and a parameter of its own, and the planner would rather do its work elsewhere."""

    def setUp(self):
        super().setUp()
        for name, values in ("readings", [2, 7]), ("offsets3", [100]), ("offsets14", [200, 1]):
            self.append(name, values)

    def run_on_devices(self, program, *flags, more=WEAK):
        output = self.sio("run", *self.describe(2, more, program), "--instance=3", "--instance=14", *flags).stdout
        return by_device(output.splitlines())

    def test_every_back_end_reads_each_devices_own(self):
        program = OWN % "streamFilter isLoud |> streamMap calibrate |> streamGather"
        for flags in ["--backend=interp"], ["--backend=cc"]:
            self.assertEqual(self.run_on_devices(program, *flags), {"3": [107], "14": [203, 208]})
        self.assertEqual(self.run_on_devices(program, "--backend=interp", "--spread"), {"main": [107]})

    def test_no_rule_takes_a_reader_off_the_devices(self):
        for stage, expected in [("streamFilter isLoud |> streamMapMaybe half", {"14": [3]}),
                                ("streamMap calibrate |> streamFilter isLoud", {"3": [102, 107], "14": [203, 208]}),
                                ("streamByKey isLoud (streamMap calibrate) |> streamMap snd",
                                 {"3": [102, 107], "14": [203, 208]})]:
            with self.subTest(stage):
                self.assertEqual(self.run_on_devices(OWN % f"{stage} |> streamGather", "--backend=interp"), expected)

    def test_what_reads_neither_still_moves(self):
        program = OWN % "streamFilter isLoud |> streamMap calibrate |> streamMap negate |> streamGather"
        plan = json.loads(self.sio("plan", *self.describe(2, WEAK, program), "--format=json").stdout)["plans"][0]
        self.assertEqual([[op["kind"] for op in node["operators"]] for node in plan["nodes"]],
                         [["source", "filter", "map"], ["gather", "map", "sink"]])

    def test_no_rule_of_the_program_puts_a_reader_on_the_devices(self):
        program = """
tested p (_, n) = p n
rule early p s:
  streamFilter (tested p) (streamGather s) ==> streamGather (streamFilter p s)
main = (streamSource "readings" :: Stream Int) |> streamGather |> streamFilter (tested (> %s)) |> streamSink
"""
        for limit, rules in ("5", ["early"]), ('parameter "limit" 5', []):
            arguments = self.describe(2, "require: { minimise: bandwidth }", program % limit)
            plan = json.loads(self.sio("plan", *arguments, "--format=json").stdout)["plans"][0]
            self.assertEqual(plan["rules"], rules)

    def test_a_table_with_a_node_is_read_there(self):
        self.write("p.sio", OWN % "streamMap calibrate")
        for home in "edge", "cloud":
            self.write("p.yaml", f"""
nodes: {{ edge: {{}}, cloud: {{}} }}
sources: {{ readings: {{ node: edge }}, offsets: {{ node: {home} }} }}
sinks: {{ main: {{ node: cloud }} }}
""")
            plan = json.loads(self.sio("plan", "p.sio", "--format=json").stdout)["plans"][0]
            places = {op["kind"]: node["name"] for node in plan["nodes"] for op in node["operators"]}
            self.assertEqual(places["map"], home)

    def test_devices_cannot_share_a_table_on_standard_input(self):
        arguments = self.describe(2, "", OWN % "streamMap calibrate |> streamGather")
        self.assertIn("cannot share standard input for `offsets`", self.sio("run", *arguments, status=2).stderr)

    def test_the_interpreter_keeps_the_devices_of_a_plan_with_replicas(self):
        program = OWN % "streamFilter isLoud |> streamMap calibrate |> streamGather |> streamMap hard" + "hard x = x\n"
        pool = WEAK.replace("1 W }", "1 W }, pool: { count: 4 }") + "links: ~\noperators: { hard: { service: 150ms } }"
        self.assertIn("replica", self.sio("plan", *self.describe(2, pool, program)).stdout)
        self.assertEqual(self.run_on_devices(program, "--backend=interp", more=pool), {"3": [107], "14": [203, 208]})


class DevicesTest(FleetTest):
    """The nodes as `sio build` leaves them."""

    def setUp(self):
        super().setUp()
        self.port, self.metrics = free_port(), free_port()
        self.environment.update(SIO_LISTEN=f":{self.port}", SIO_PEER=f":{self.port}")

    def build(self, size, *flags):
        self.sio("build", *self.describe(size), "-o", "bin", *flags)

    def hub(self, *flags):
        return self.start("bin/hub", f"--metrics=:{self.metrics}", "--out=out.jsonl", *flags)

    def device(self, name, *flags):
        return self.start("bin/meter", f"--instance={name}", *flags)

    def follower(self, name):
        """There may be hundreds, which together take a core. So it has no pipes, and gives way to the hub."""
        process = subprocess.Popen(["nice", "-n", "5", "bin/meter", f"--in={name}.jsonl?follow=true",
                                    f"--state={name}.state?every=500ms"], cwd=self.folder, stderr=subprocess.DEVNULL,
                                   env={**self.environment, "SIO_INSTANCE": name})
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def connected(self):
        found = re.search(r'^sio_link_up{kind="fleet".*} (\d+)$', fetch(self.metrics, "/metrics")[1], re.MULTILINE)
        return found and int(found[1])

    def churn(self, size, rounds, *flags, batch=50):
        """In each round a tenth of the devices are killed as they work, and are down while the others go on."""
        self.build(size, *flags)
        chance = random.Random(size)
        sent = {f"meter{number}": [] for number in range(1, size + 1)}

        def feed():
            for name, readings in sent.items():
                readings += [chance.randrange(1000) for _ in range(batch)]
                self.append(name, readings[-batch:])

        def has_all_of(names):
            text = "\n".join(self.lines())
            counts = collections.Counter(re.findall(r'"(\w+)"', text))
            return all(counts[name] >= len(sent[name]) for name in names)

        hub = self.hub("--state=hub.state")
        devices = {}
        for name in sent:
            devices[name] = self.follower(name)
            self.eventually(lambda: (self.connected() or 0) > len(devices) - 20, "the devices so far")
        self.eventually(lambda: self.connected() == size, "all devices")
        for turn in range(rounds):
            victims = chance.sample(sorted(sent), size // 10)
            feed()
            self.eventually(lambda: has_all_of([chance.choice(victims)]), "a victim's values")
            feed()
            for name in victims:
                devices[name].kill()
                devices[name].wait()
            if turn == rounds - 1:
                hub.kill()
                hub.wait()
                hub = self.hub("--state=hub.state")
            feed()
            self.eventually(lambda: self.connected() == size - len(victims), "the survivors")
            self.eventually(lambda: has_all_of(set(sent) - set(victims)), "the survivors' values")
            devices.update({name: self.follower(name) for name in victims})
        self.eventually(lambda: has_all_of(sent), "all values")
        self.assertEqual(self.stop(hub), "")
        self.assertEqual(by_device(self.lines()), {name: totals(readings) for name, readings in sent.items()})


class ChurnTest(DevicesTest):
    def test_each_device_is_complete_and_in_order_through_kills(self):
        self.churn(10, 2)

    def test_checkpoints_of_version_1_still_open(self):
        """In the sample, meter1 has read 1 and 2, and meter2 has read 9 and ended."""
        self.build(10, "--no-rewrite")
        shutil.copytree(ROOT / "tests/samples/1/fleet", self.folder, dirs_exist_ok=True)
        hub = self.hub("--state=hub")
        self.finish(self.device("meter1", "--in=-", "--state=meter1"), stdin="3\n")
        self.assertEqual(self.stop(hub), "")
        self.assertEqual(by_device(self.lines()), {"meter1": [2, 6, 12], "meter2": [18]})

    def test_each_node_gives_its_processor_time_once_whatever_its_features(self):
        for hub_features, meter_features in [("none", "jsonl, metrics, state"), ("metrics", "jsonl, metrics")]:
            more = f"nodes: {{ hub: {{ features: [{hub_features}] }}, meter: {{ features: [{meter_features}] }} }}"
            self.sio("build", *self.describe(2, more), "-o", "bin")
            hub = self.start("bin/hub", "--out=out.jsonl")
            meter = self.device("meter1", "--in=-", f"--metrics=:{self.metrics}")
            page = self.eventually(lambda: fetch(self.metrics, "/metrics")[1])
            self.assertEqual(re.findall(r"^sio_cpu_seconds_total(\S*)", page, re.M), ['{kind="node",name="meter"}'])
            self.finish(meter, stdin="1\n2\n")
            self.assertEqual(self.stop(hub), "")
            self.assertEqual(by_device(self.lines()), {"meter1": [2, 6]})

    def test_devices_prove_who_they_are_and_may_join_or_start_again(self):
        self.build(10)
        hub = self.hub()
        self.assertIn("name this device with --instance", self.call("bin/meter", status=2).stderr)
        self.append("meter1", [1, 2])
        self.append("new", [5])
        stolen = self.device("new", "--keys=bin/meter.devices/meter1.keys")
        self.assertIn("the keys do not match", hub.stderr.readline())
        stolen.kill()
        self.build(10, "--instance=new")
        self.finish(self.device("new"))
        self.finish(self.device("meter1", "--state=kept"))
        self.assertRegex(self.finish(self.device("new", "--state=kept"), status=1), "instance `new` .* was `meter1`")

        first = self.device("meter2", "--in=-")
        print(7, file=first.stdin, flush=True)
        self.eventually(lambda: len(self.lines()) == 4)
        second = self.device("meter2", "--in=-")
        first.wait(60)
        self.assertIn("another device has taken its --instance", self.finish(first, status=1))
        self.finish(second, stdin="8\n")
        self.assertIn("the device `meter2` has restarted without its state", self.stop(hub))
        self.assertEqual(by_device(self.lines()), {"new": [10], "meter1": [2, 6], "meter2": [14, 16]})
