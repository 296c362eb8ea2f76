"""Upgrading systems of several nodes, one node at a time; and random edits."""

import collections
import json
import shutil
import signal
import subprocess
import sys
import threading
import time

import three_nodes
from live import free_port
from support import ROOT, SIO
from test_links import fetch
from upgrades import BACKEND, UpgradeTest, table

sys.path.append(str(ROOT / "tests/property"))
from streams import Batch, sources_of  # noqa: E402

FLEET_SIZE = 50
METERS = """\
readings = streamSource "r" :: Stream Int
main = readings |> streamFilter (> 0) |> streamScan (\\last n -> { n, count = last.count + 1 }) { n = 0, count = 0 }
  |> streamGather
  |> streamByKey fst (streamMapAcc (\\seen (_, r) -> (seen + 1, (seen + 1, r))) 0) |> streamSink
"""
NEW_METERS = METERS.replace("(> 0)", "(> -5)").replace("{ n, ", "{ n, build = Just 2, ").replace(
    "{ n = 0, ", "{ n = 0, build = Nothing, ")
FLEET = f"""
nodes: {{ meter: {{ fleet: {FLEET_SIZE} }}, hub: {{}} }}
sources: {{ r: {{ node: meter, uri: "${{SIO_INSTANCE}}.jsonl?follow=true" }} }}
sinks: {{ main: {{ node: hub, uri: out.jsonl }} }}
"""

COPY = 'main = (streamSource "r" :: Stream { a :: Int, b :: Int }) |> streamMap .a |> streamSink\n'
PAIR = """
nodes: { edge: {}, hub: {} }
links: [ { from: edge, to: hub, spool: 1 MB } ]
sources: { r: { node: edge, uri: "pipe?follow=true" } }
sinks: { main: { node: hub, uri: out.jsonl } }
operators: { map: { node: %s } }
"""

COUNTS = ('main = (streamSource "r" :: Stream Int) |> streamByKey id (streamScan (\\n _ -> n + 1) 0)\n'
          '  |> streamNamed "counts" |> streamSink\n')
POOL = """
require: { max_utilisation: 90%% }
nodes: { edge: { cost: 0, speed: 0.1 }, cloud: { count: 4 }, store: { speed: 0.1 } }
links: [ { from: edge, to: cloud }, { from: cloud, to: store } ]
sources: { r: { node: edge, rate: %d/s, uri: "in.jsonl?follow=true" } }
sinks: { main: { node: store, uri: out.jsonl } }
operators: { counts: { keys: 1000, service: 1500us } }
"""


class FleetTest(UpgradeTest):
    def feed(self, devices, done):
        while not done.wait(0.02):
            self.count += 1
            for device in devices:
                self.append(f"{device}.jsonl", f"{self.count}\n")

    def launch(self, build, name):
        flags = [f"--listen=:{self.port}"] if name == "hub" else [f"--peer=:{self.port}", f"--instance={name}"]
        return self.start(f"{build}/{'hub' if name == 'hub' else 'meter'}", f"--state=state-{name}?adopt=true", *flags)

    def replace(self, nodes, name, build, is_killed=False):
        checkpoint = self.folder / f"state-{name}/checkpoint"
        nodes[name].send_signal(signal.SIGKILL if is_killed else signal.SIGTERM)
        self.finish(nodes[name], -signal.SIGKILL if is_killed else 0)
        before = checkpoint.stat().st_ino
        nodes[name] = self.launch(build, name)
        self.eventually(lambda: checkpoint.stat().st_ino != before, f"{name} to start")

    def await_all(self, count):
        self.eventually(lambda: len(self.lines()) >= count * FLEET_SIZE, f"{count} readings of each device")

    def test_a_fleet_under_load_is_upgraded_and_then_goes_back(self):
        self.write("p.yaml", FLEET)
        self.build(METERS, "old")
        self.build(NEW_METERS, "new")
        self.port, self.count, done = free_port(), 0, threading.Event()
        devices = [f"meter{number}" for number in range(FLEET_SIZE)]
        for device in devices:
            self.write(f"{device}.jsonl", "")
        nodes = {name: self.launch("old", name) for name in ("hub", *devices)}
        feeder = threading.Thread(target=self.feed, args=(devices, done))
        feeder.start()
        self.addCleanup(done.set)
        for build in "new", "old":
            self.await_all(self.count + 5)
            for number, name in enumerate(nodes):
                self.replace(nodes, name, build, is_killed=number % 5 == 4)
        self.await_all(self.count + 5)
        done.set()
        feeder.join()
        self.await_all(self.count)
        for node in reversed(nodes.values()):
            self.assertNotRegex(self.stop(node), "refused|restarted|missing")
        rows = collections.defaultdict(list)
        for device, (seen, reading) in map(json.loads, self.lines()):
            rows[device].append((seen, reading["n"], reading["count"]))
        self.assertEqual(rows, {device: [(n, n, n) for n in range(1, self.count + 1)] for device in devices})
        builds = {json.loads(line)[1][1].get("build", "old hub") for line in self.lines()}
        self.assertEqual(builds, {"old hub", None, 2})


class PairTest(UpgradeTest):
    def setUp(self):
        super().setUp()
        self.port = free_port()
        self.call("mkfifo", "pipe")
        self.pipe = self.enterContext(open(self.folder / "pipe", "r+b", buffering=0))
        self.build_pair(COPY, "old")

    def build_pair(self, program, folder, mapper="edge"):
        self.write("p.yaml", PAIR % mapper)
        self.build(program, folder, "--no-rewrite")

    def hub(self, build):
        return self.start(f"{build}/hub", f"--listen=:{self.port}", "--state=hub?adopt=true&every=20ms")

    def edge(self, build, options=""):
        self.metrics = free_port()
        return self.start(f"{build}/edge", f"--peer=:{self.port}", f"--state=edge?every=20ms&{options}",
                          f"--metrics=:{self.metrics}")

    def send(self, numbers):
        self.pipe.write("".join(f'{{"a":{n},"b":{-n}}}\n' for n in numbers).encode())

    def await_queue(self, count):
        self.eventually(lambda: any(line.startswith('sio_queue_events{kind="sender"') and line.endswith(f" {count}")
                                    for line in fetch(self.metrics, "/metrics")[1].splitlines()), f"{count} to wait")

    def test_a_refused_sender_keeps_its_events_and_tries_again(self):
        self.build_pair(COPY.replace(".a ", ".b "), "other")
        self.build_pair(COPY.replace(".a ", "(\\r -> show r.a) "), "text")
        self.build_pair(COPY, "moved", "hub")
        edge = self.edge("old")
        self.send(range(3))
        for build, reason in ("other", "means something else"), ("text", "the type"), ("moved", "different sides"):
            hub = self.hub(build)
            self.eventually(lambda: reason in edge.stderr.readline())
            self.assertIn(reason, self.stop(hub))
        self.hub("old")
        self.expect(["0", "1", "2"])

    def test_an_old_sender_sends_the_fields_that_only_a_new_hub_reads(self):
        program = ('main = (streamSource "r" :: Stream { a :: Int, b :: String }) |> streamMap (\\r -> show r.a)\n'
                   "  |> streamSink\n")
        self.write("p.yaml", (PAIR % "hub").replace(", spool: 1 MB", ""))
        self.build(program, "old", "--no-rewrite")
        self.build(program.replace("show r.a", "show r.a ++ r.b"), "new", "--no-rewrite")
        self.hub("new")
        self.start("old/edge", f"--peer=:{self.port}")
        self.pipe.write(b'{"a":1,"b":"x"}\n')
        self.expect(['"1x"'])

    def test_a_stream_that_an_edit_splits_neither_starves_a_sink_nor_feeds_it_twice(self):
        shared = ('rows = streamSource "r" :: Stream { a :: Int, b :: Int }\n'
                  "low = rows |> streamMap .a |> streamNamed \"low\"\n"
                  "main = streamSink low\ntwo = streamSink low\n")
        split = shared.replace("two = streamSink low",
                               'two = rows |> streamMap (.a >>> (+ 0)) |> streamNamed "own" |> streamSink')
        catalog = PAIR.replace("out.jsonl }", "out.jsonl }, two: { node: hub, uri: two.jsonl }").replace("map:", "low:")
        self.write("p.yaml", catalog % "edge")
        self.build(shared, "shared", "--no-rewrite")
        self.write("p.yaml", catalog % "edge }, own: { node: edge")
        self.build(split, "split", "--no-rewrite")
        for sender, receiver in ("shared", "split"), ("split", "shared"):
            with self.subTest(sender):
                self.call("rm", "-rf", "edge", "hub", "out.jsonl", "two.jsonl")
                edge, hub = self.edge(sender), self.hub(receiver)
                self.send(range(3))
                self.eventually(lambda: "has split" in edge.stderr.readline())
                self.stop(hub)
                hub = self.hub(sender)
                self.eventually(lambda: self.lines() == self.lines("two.jsonl") == ["0", "1", "2"])
                self.stop(edge)
                self.stop(hub)

    def test_a_step_that_is_edited_as_it_changes_sides_is_noticed(self):
        self.build_pair(COPY.replace(".a ", "(\\r -> { a = r.a * 10, b = r.b }) "), "old")
        self.build_pair(COPY.replace(".a ", "(\\r -> { a = r.a * 10 + 1, b = r.b, big = r.a > 5 }) "), "new", "hub")
        edge = self.edge("old")
        self.send(range(3))
        hub = self.hub("new")
        self.eventually(lambda: "different sides" in edge.stderr.readline())
        self.stop(hub)
        self.assertEqual(self.lines(), [])

    def test_events_that_wait_go_to_the_old_hub_and_the_rest_to_the_new(self):
        self.build_pair(COPY.replace(".a ", "(\\r -> show r.a) "), "text")
        edge = self.edge("old")
        self.send(range(3000))
        self.await_queue(3000)
        self.stop(edge)
        edge, hub = self.edge("text"), self.hub("old")
        self.send([7])
        self.expect([str(n) for n in range(3000)])
        self.eventually(lambda: "refused" in edge.stderr.readline())
        self.stop(hub)
        self.hub("text")
        self.expect([*(str(n) for n in range(3000)), '"7"'])

    def test_undelivered_events_block_an_upgrade_that_has_no_link_for_them(self):
        edge = self.edge("old")
        self.send(range(3))
        self.await_queue(3)
        self.stop(edge)
        self.write("p.yaml", "nodes: { edge: {} }")
        self.build(COPY, "alone")
        self.assertEqual(table(self.check(COPY, folder="edge", status=1).stdout)["link to `hub`"][0], "blocks this")
        command = "alone/edge", "--in=pipe?follow=true"
        self.assertIn("would lose events", self.call(*command, "--state=edge?adopt=true", status=1).stderr)
        node = self.start(*command, "--state=edge?adopt=true&undelivered=drop")
        self.send([9])
        self.assertEqual(node.stdout.readline(), "9\n")

    def test_a_sender_that_is_restored_or_replaced_rejoins(self):
        edge = self.edge("old")
        self.send(range(10))
        self.await_queue(10)
        self.stop(edge)
        shutil.copytree(self.folder / "edge", self.folder / "copy")
        hub = self.hub("old")
        for life, numbers in enumerate((range(10, 500), range(500, 510), range(510, 1500), range(1500, 1505))):
            if life >= 2:
                shutil.rmtree(self.folder / "edge")
            if life == 2:
                shutil.copytree(self.folder / "copy", self.folder / "edge")
            edge = self.edge("old")
            self.send(numbers)
            self.expect([str(n) for n in range(numbers.stop)])
            self.await_queue(0)
            self.stop(edge)
        self.assertRegex(self.stop(hub), "restarted from an earlier state.*\n.*restarted without its state")

    def test_a_rollback_keeps_the_events_that_wait(self):
        self.build_pair(COPY.replace(".a ", "(\\r -> r.a + 100) "), "new")
        for build, numbers in ("old", range(2)), ("new", range(2, 4)):
            edge = self.edge(build)
            self.send(numbers)
            self.await_queue(numbers.stop)
            self.stop(edge)
        self.sio("state", "rollback", "edge")
        self.edge("old"), self.hub("old")
        self.send([4])
        self.expect(["0", "1", "102", "103", "4"])


class RewrittenTest(UpgradeTest):
    """Rules leave a state with less than the program as written would give it."""

    HEAD = ("type R = { at :: Time, dev :: String, n :: Int }\n"
            'side name = (streamSource name :: Stream R) |> streamTimed .at\n')
    CATALOG = """
    require: { minimise: bandwidth }
    nodes: { edge: {}, hub: {} }
    links: [ { from: edge, to: hub } ]
    sources: { r: { node: edge, rate: 10/s }, q: { node: hub, rate: 10/s, uri: "q.jsonl?follow=true" } }
    sinks: { main: { node: hub, uri: out.jsonl } }
    """
    MERGE = 'streamMerge [side "r", side "q"]'

    def remarks(self, pipeline, old, new, rule):
        """What the hub's table says of its operators after the edit, without their numbers."""
        program = f"{self.HEAD}main = {pipeline} |> streamSink\n"
        for name in "bin", "state":
            shutil.rmtree(self.folder / name, ignore_errors=True)
        self.write("p.yaml", self.CATALOG)
        self.write("q.jsonl", "")
        self.build(program)
        self.assertIn(rule, self.sio("plan", "p.sio").stdout)
        hub = self.start("bin/hub", f"--listen=:{free_port()}", "--state=state")
        self.eventually(lambda: self.sio("state", "show", "state", status=None).returncode == 0)
        self.stop(hub)
        self.check(f"-- a comment\n{program}", status=0)
        rows = table(self.check(program.replace(old, new), status=1).stdout)
        return sorted((subject.strip("`#0123456789"), *row) for subject, row in rows.items() if subject[0] == "`")

    def test_a_filter_that_ran_before_the_keys_is_not_changed_silently(self):
        keyed = f'{self.MERGE} |> streamByKey .dev (streamScan (\\t v -> t + v.n) 0) |> streamFilter (fst >>> (== "x"))'
        joined = 'streamJoinWithin 1min .dev .dev (side "r") (side "q") |> streamFilter (\\(a, _) -> a.n > 8)'
        reason = "it lacks what the old filter dropped, which the plan ran before it"
        for case in (keyed, '"x"', '"y"', "keyFilter"), (joined, "> 8", "> 0", "joinFilter"):
            with self.subTest(case[-1]):
                remarks = [row[1:] for row in self.remarks(*case) if row[2]]
                self.assertEqual(remarks, [("kept", reason)])

    def test_partial_aggregates_never_go_into_another_aggregate(self):
        window = "streamWindowAggregate (tumbling 1min) (\\w -> sum (map .n w))"
        for stage, rule in (window, "partialAggregates"), (f"streamByKey .dev ({window})", "keyedPartials"):
            with self.subTest(rule):
                rows = self.remarks(f"{self.MERGE} |> {stage}", "sum (map .n w)", "length w", rule)
                self.assertEqual([row[:2] for row in rows if row[0] in ("merge", "window")],
                                 [("merge", "starts afresh")] + [("window", "starts afresh")] * 2)


class ReplicaTest(UpgradeTest):
    def launch(self, build, name, options="?adopt=true"):
        count = sum(1 for _ in (self.folder / build).glob("cloud?"))
        peers = [f"cloud{n + 1}" for n in range(count)] if name == "edge" else ["store"] * (name != "store")
        return self.start(f"{build}/{name}", f"--state=kept/{name}{options}", f"--metrics=:{self.ports[name, 1]}",
                          *[f"--listen=:{self.ports[name]}"] * (name != "edge"),
                          *(f"--peer={peer}=:{self.ports[peer]}" for peer in peers))

    def is_drained(self, name):
        return all(line.endswith(" 0") for line in fetch(self.ports[name, 1], "/metrics")[1].splitlines()
                   if line.startswith("sio_queue_events"))

    def run_round(self, count):
        names = [*(f"cloud{n}" for n in range(count, 0, -1)), "edge", "store"]
        nodes = [self.launch(str(count), name) for name in names]
        self.rounds += 1
        self.append("in.jsonl", "".join(f"{n}\n" for n in range(100)))
        self.expect([f"[{n},{each + 1}]" for each in range(self.rounds) for n in range(100)])
        self.eventually(lambda: all(map(self.is_drained, names)))
        for node in nodes:
            self.stop(node)
        keys = [key["key"] for name in names[:count] for key in next(iter(self.shown(f"kept/{name}").values()))]
        self.assertEqual(sorted(keys), list(range(100)))

    def test_a_change_of_count_shares_the_keys_out_again(self):
        self.ports, self.rounds = collections.defaultdict(free_port), 0
        (self.folder / "kept").mkdir()
        self.write("in.jsonl", "")
        for count, rate in (1, 400), (2, 1000), (3, 1500):
            self.write("p.yaml", POOL % rate)
            self.build(COUNTS, str(count))
        for count in 1, 2, 3, 2:
            self.run_round(count)
        stale, edge = self.launch("3", "cloud3"), self.launch("3", "edge")
        self.eventually(lambda: "has not taken its keys" in edge.stderr.readline())
        self.stop(stale), self.stop(edge)
        shutil.rmtree(self.folder / "kept/cloud3")
        (self.folder / "kept/cloud2").rename(self.folder / "away")
        self.assertIn("copy that node's folder", self.finish(self.launch("3", "cloud1"), 1))
        (self.folder / "away").rename(self.folder / "kept/cloud2")
        for count in 3, 1:
            self.run_round(count)


class EditTest(UpgradeTest):
    def test_random_edits(self):
        self.call(sys.executable, "-B", ROOT / "tests/property/edits.py", SIO, BACKEND, "--programs",
                  90 if "jit" in BACKEND else 9)

    def test_the_state_of_any_program_is_as_its_schema_says(self):
        batch, shown = Batch("schemas", 60), 0
        for name, text in batch.files(batch.programs).items():
            self.write(name, text)
        for program in batch.programs:
            self.build(batch.text([program]))
            inputs = [(name, batch.uris[name]) for name in sources_of([program])]
            node = self.start("bin/main", "--state=state?every=5ms", f"--out={program.sink}=out.jsonl",
                              "--out=outsides=outsides.jsonl", "--in=offsets=offsets.jsonl",
                              *(f"--in={name}={uri}{'&' if '?' in uri else '?'}follow=true" for name, uri in inputs))
            self.eventually(lambda: node.poll() is not None or self.has_read_input())
            node.terminate()
            if "may hold a function" not in node.communicate()[1]:
                shown += len(self.shown())
                self.check("-- A comment.\n" + batch.text([program]), status=0)
                shutil.rmtree(self.folder / "state")
        self.assertGreater(shown, 60 + len(batch.programs))  # The sink of tables and parameters has one each time.

    def has_read_input(self):
        """The first checkpoint is followed by another once rows have come."""
        path = self.folder / "state/checkpoint"
        start = path.read_bytes()[:32] if path.exists() else bytes(32)
        return int.from_bytes(start[12:20], "little") > 36 + int.from_bytes(start[24:32], "little")

    def test_an_upgrade_outlives_any_mishap(self):
        program = 'main = (streamSource "r" :: Stream Int) |> streamByKey id (streamScan (+) 0) |> streamSink\n'
        self.build(program, "old")
        self.build(program.replace("(streamScan", "(streamScan const 0 >>> streamMap (const 7) >>> streamScan"))
        self.follow("1\n2\n", 2, node="old/main")
        library = three_nodes.build_mishaps(self.folder)
        for turn in range(1, 25):
            shutil.copytree(self.folder / "state", self.folder / f"state{turn}")
            command = ["bin/main", "--in=in.jsonl?follow=true", "--out=out.jsonl", f"--state=state{turn}?adopt=true"]
            self.write("in.jsonl", "1\n2\n")
            self.write("out.jsonl", "[1,1]\n[2,2]\n")
            mishap = {"LD_PRELOAD": library, "MISHAP": ("power", "torn")[turn % 2], "MISHAP_AT": str((turn + 1) // 2)}
            with subprocess.Popen(command, cwd=self.folder, env=mishap, stderr=subprocess.DEVNULL) as node:
                self.eventually(lambda: node.poll() is not None or node.send_signal(signal.SIGTERM) or time.sleep(0.02))
            self.follow("1\n", 3, state=f"state{turn}?adopt=true")
            self.assertEqual(self.lines(), ["[1,1]", "[2,2]", "[1,8]"])
            self.sio("state", "rollback", f"state{turn}")
            self.assertEqual(sorted(key["state"]["scan"] for key in self.shown(f"state{turn}")["id"]), [1, 2])

    def test_installing_again_replaces_a_running_node_and_keeps_its_keys(self):
        self.write("p.yaml", "{ nodes: { edge: {}, hub: {} }, link_defaults: { transport: tls },\n"
                             f'  sources: {{ r: {{ node: edge, uri: "{self.folder}/in.jsonl?follow=true" }} }},\n'
                             "  sinks: { main: { node: hub, uri: out.jsonl } } }\n")
        self.environment["DESTDIR"], installed = str(self.folder / "root"), []
        for program in COPY, COPY.replace(".a ", "(\\r -> r.a + 1) "):
            self.write("p.sio", program)
            self.sio("deploy", "p.sio", "--to=systemd", "-o", "out")
            self.call("out/install.sh")
            installed.append({path: path.read_bytes() for path in (self.folder / "root").rglob("*") if path.is_file()})
            self.append("in.jsonl", "")
            node = self.start("root/opt/sio/p/bin/edge", f"--peer=:{free_port()}", "--keys=root/etc/sio/p-edge.keys")
            self.assertIn("cannot reach", node.stderr.readline())
        self.assertEqual({path.name for path in installed[0] if installed[0][path] != installed[1][path]},
                         {"edge", "hub"})
