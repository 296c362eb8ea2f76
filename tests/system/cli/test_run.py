"""`sio run` and `sio build` from end to end: nodes that start, link, stand alone and die."""

import json
import os
import shutil
import signal
import socket
import time
from pathlib import Path

from support import ROOT, SHARED, SIO, SioTest, needs_shared

WEARABLE = ROOT / "examples/wearable"
STEPS = "18\n18\n18\n28\n28\n"
ECHO = 'main = (streamSource "in" :: Stream Int) |> streamMap (+ 1) |> streamSink\n'
TWO_NODES = "nodes: { edge: {}, cloud: {} }\nsources: { %s: { node: edge } }\nsinks: { main: { node: cloud } }\n"


def child_ids(process):
    lists = Path(f"/proc/{process.pid}/task").glob("*/children")
    return [int(pid) for each in lists for pid in each.read_text().split()]


def children_of(process):
    return {Path(f"/proc/{pid}/comm").read_text().strip(): pid for pid in child_ids(process)}


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Run(SioTest):
    def start_echo(self):
        self.write("echo.sio", ECHO)
        self.write("echo.yaml", TWO_NODES % "in")
        run = self.start(SIO, "run", "echo.sio")
        run.stdin.write("1\n")
        run.stdin.flush()
        self.assertEqual(run.stdout.readline(), "2\n")
        return run, children_of(run)

    def test_a_node_that_dies_is_named_and_the_others_are_stopped(self):
        run, nodes = self.start_echo()
        os.kill(nodes["cloud"], signal.SIGKILL)
        self.assertEqual(run.wait(60), 1)
        self.assertIn("the node `cloud` was killed by signal 9", run.stderr.read())
        self.assertFalse(any(map(is_running, nodes.values())))

    def test_a_stop_while_the_jit_compiles_is_not_lost(self):
        if self.sio("run", self.write("echo.sio", ECHO), "--backend=jit", status=None).returncode:
            self.skipTest("sio was built without libgccjit")
        for _ in range(5):
            run = self.start(SIO, "run", "echo.sio", "--backend=jit", "--in=in.jsonl?follow=true")
            while not child_ids(run):
                self.assertIsNone(run.poll())
            run.terminate()
            self.assertIn(run.wait(60), (0, 1))

    def test_no_node_outlives_sio(self):
        run, nodes = self.start_echo()
        run.kill()
        self.assertEqual(run.stdout.read(), "")  # Which ends once every node has let go of the pipe.
        for _ in range(600):
            if any(map(is_running, nodes.values())):
                time.sleep(0.1)
        self.assertEqual(sorted(nodes), ["cloud", "edge"])
        self.assertFalse(any(map(is_running, nodes.values())))

    def test_a_bad_row_on_one_node_is_reported_and_skipped(self):
        self.write("echo.sio", ECHO)
        self.write("echo.yaml", TWO_NODES % "in")
        self.write("in.jsonl", "1\ntwo\n3\n")
        done = self.sio("run", "echo.sio", "--in", "in.jsonl", status=4)
        self.assertEqual(done.stdout, "2\n4\n")
        self.assertIn("in.jsonl:2", done.stderr)

    def test_each_c_file_builds_alone_and_the_sender_may_start_first(self):
        self.write("walk.csv", self.call("awk", "-f", WEARABLE / "walk.awk").stdout)
        self.sio("build", WEARABLE / "steps.sio", "-o", "out")
        for node in "watch", "phone":
            (self.folder / node).mkdir()
            shutil.copy(self.folder / f"out/{node}.c", self.folder / node)
            built = self.call("sh", "-c", f"cd {node} && cc -O2 -Wall {node}.c -lm -lpthread")
            self.assertEqual(built.stdout + built.stderr, "")
        generated = (self.folder / "out/watch.c").read_text().rpartition("The generated part")[2]
        for name in "struct Sample", "vibrationModuleActive", "s->vibe == 0":
            self.assertIn(name, generated)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        watch = self.start("watch/a.out", "--in", "walk.csv", "--peer", f"phone={address}")
        time.sleep(0.3)
        self.assertEqual(self.call("phone/a.out", "--listen", address).stdout, STEPS)
        self.assertEqual(watch.wait(60), 0)

    def test_the_demo(self):
        shown = self.call("sh", WEARABLE / "demo.sh", SIO, "demo").stdout
        self.assertIn("No viable plan", shown)
        self.assertIn("Plan 1: 2 nodes", shown)
        self.assertTrue(shown.endswith(STEPS), shown)

    def test_a_window_that_is_only_aggregated_is_not_stored(self):
        self.sio("build", ROOT / "tests/bench/jobs/steps.sio", "-o", "out")
        generated = (self.folder / "out/main.c").read_text().rpartition("The generated part")[2]
        self.assertIn("on_value_window", generated)
        self.assertNotIn("SioSlice", generated)

    def test_a_silent_source_closes_its_window_and_a_row_from_the_future_is_rejected(self):
        self.write("idle.sio", 'main = (streamSource "in" :: Stream (Time, Int)) |> streamTimed fst |> streamMap snd\n'
                               "  |> streamWindowAggregate (tumbling 1s) sum |> streamSink\n")
        for options in ["--backend", "interp"], ["--spread"]:
            run = self.start(SIO, "run", "idle.sio", "--in", "-?idle=50ms&max_ahead=1h", *options)
            run.stdin.write('["2024-01-01T00:00:00.8Z",1]\n["2200-01-01T00:00:00Z",4]\n["2024-01-01T00:00:00.9Z",2]\n')
            run.stdin.flush()
            self.assertEqual(run.stdout.readline(), "3\n")
            self.assertIn("further ahead than max_ahead=", run.communicate(timeout=60)[1])
            self.assertEqual(run.returncode, 4)

    def test_wrong_usage(self):
        self.assertIn("did you mean `check`?", self.sio("chekc", status=2).stderr)
        self.assertIn("did you mean `--catalog`?", self.sio("run", "p.sio", "--catalgo", "x", status=2).stderr)
        self.assertIn("whole number", self.sio("plan", "p.sio", "--depth", "-1", status=2).stderr)
        self.assertIn("cannot read p.sio", self.sio("check", "p.sio", status=1).stderr)


class Conformance(SioTest):
    """The cases that read recordings are run only where those are."""
    RECORDED = [SHARED / "conformance/programs" / name for name in ("air", "radio", "steps", "taxi", "wearable")]

    def conform(self, *arguments):
        self.assertIn(", 0 failed", self.call("python3", ROOT / "tests/conformance/run.py", SIO, *arguments).stdout)

    def test_compiled(self):
        self.conform()

    def test_interpreted(self):
        self.conform("--", "--backend", "interp")

    def test_cut_at_every_edge(self):
        self.conform(ROOT / "tests/conformance/programs/event-time", "--", "--spread")

    @needs_shared
    def test_recordings(self):
        self.conform(*self.RECORDED)
        self.conform(*self.RECORDED, "--", "--backend", "interp")
        self.conform(*self.RECORDED[1::2], "--", "--spread")

    @needs_shared
    def test_the_wearable_on_two_nodes(self):
        case, catalog = SHARED / "conformance/programs/wearable", self.write("two.yaml", TWO_NODES % "wrist")
        plan = json.loads(self.sio("plan", case / "program.sio", "--catalog", catalog, "--format", "json").stdout)
        self.assertEqual(len(plan["plans"][0]["nodes"]), 2)
        self.conform(case, "--", "--catalog", catalog)
