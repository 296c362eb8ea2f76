"""Changing plan: `sio replan` and `sio move` on built nodes, and `sio run --adapt`."""

import json
import os
import signal
import threading
import time
import urllib.request

from live import LiveTest, free_port
from support import SIO
from test_scaling import ROWS, readings

PROGRAM = ROWS + """
perKey = streamScan mix 0 >>> streamWindow (tumbling 2s) >>> streamMap sum
main = streamSink (streamByKey .id perKey rows)
"""

# At 100 rows a second the edge is 30% busy, and at 1,000 it cannot keep up.
CATALOG = """
require: { max_utilisation: 80% }
nodes:
  edge: { cost: 0, speed: 0.1 }
  cloud: { count: 4 }
link_defaults: { transport: tcp }
sources: { rows: { node: edge, rate: 100/s } }
sinks: { main: { node: cloud, uri: out.jsonl } }
operators:
  mix: { service: 300us }
  byKey: { keys: 100, selectivity: 0.1 }
"""


class Feeder(threading.Thread):
    """Writes rows at a rate that can be changed, and remembers them."""

    def __init__(self, test, path, rate):
        super().__init__(daemon=True)
        self.path, self.rate, self.rows, self.count = path, rate, readings(100000, 100), 0
        test.addCleanup(self.finish)
        self.start()

    def run(self):
        with open(self.path, "a") as file:
            due, before = 0, time.monotonic()
            while self.rate:
                time.sleep(0.005)
                now = time.monotonic()
                due, before = min(due + self.rate * (now - before), len(self.rows)), now
                file.write("".join(self.rows[self.count:int(due)]))
                file.flush()
                self.count = int(due)

    def finish(self):
        self.rate = 0
        self.join(5)
        return "".join(self.rows[:self.count])


class ChangeTest(LiveTest):
    def prepare(self, program=PROGRAM, catalog=CATALOG):
        self.write("p.sio", program)
        self.write("p.yaml", catalog)
        os.mkfifo(self.folder / "pipe")

    def undisturbed(self, rows):
        self.write("all.jsonl", rows)
        return self.sio("run", "p.sio", "--backend=interp", "--in=all.jsonl", "--out=-").stdout.splitlines()

    def hear(self, process, wanted):
        """Gives what it says, up to the line with that in it."""
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        said = ""
        while wanted not in said and (line := process.stderr.readline()):
            said += line
        watchdog.cancel()
        self.assertIn(wanted, said)
        return said

    def start_nodes(self, folder, state, *edge_options):
        link, self.ports = free_port(), {"edge": free_port(), "cloud1": free_port()}
        ways = {"edge": [f"--peer=127.0.0.1:{link}", *edge_options], "cloud1": [f"--listen=:{link}"]}
        return [self.start(*self.runner(folder, name), f"--state={state}/{name}", f"--metrics=:{port}", *ways[name])
                for name, port in self.ports.items()]

    def runner(self, folder, name):
        return [f"{folder}/{name}"]

    def metric(self, node, start):
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                    f"http://127.0.0.1:{self.ports[node]}/metrics", timeout=10) as reply:
                return next(float(line.split()[-1]) for line in reply.read().decode().splitlines()
                            if line.startswith(start))
        except OSError:
            return None

    def replan(self, *options, status=0):
        addresses = [f"--metrics={name}=:{port}" for name, port in self.ports.items()]
        return self.sio("replan", "p.sio", "--interval=400ms", *addresses, *options, status=status)

    def check_move_by_hand(self, catalog):
        self.prepare(catalog=catalog)
        self.sio("build", "p.sio", "-o", "old")
        (self.folder / "kept").mkdir()
        feeder = Feeder(self, self.write("in.jsonl", ""), 1000)
        nodes = self.start_nodes("old", "kept", "--in=in.jsonl?follow=true")
        self.eventually(lambda: self.metric("edge", 'sio_events_total{kind="sender"') and self.metric("cloud1", "sio"))
        self.assertRegex(self.replan("-o", "new").stdout, r"(?s)the rate of rows is \d+/s, not 100/s.*"
                         r"Why change: the utilisation of edge is \d+%, over the limit of 80%.*"
                         r"`byKey` moves from edge to cloud1, with its state")
        self.assertIn("is not `edge` of this plan",
                      self.replan(f"--metrics=edge=:{self.ports['cloud1']}", status=1).stderr)

        for node in nodes:
            node.send_signal(signal.SIGUSR1)
        self.eventually(lambda: self.metric("edge", 'sio_queue_events{kind="sender"') == 0)
        for node in nodes:
            self.stop(node)
        drained = self.folder / "kept/edge/drained"
        drained.rename(self.folder / "aside")
        self.assertIn("`edge` was not held", self.sio("move", "p.sio", "--state=kept", "-o", "new", status=1).stderr)
        drained.write_text((self.folder / "aside").read_text().replace('stream="byKey"} ', 'stream="byKey"} 1'))
        self.assertIn("events were still on their way from `edge` to `cloud1`",
                      self.sio("move", "p.sio", "--state=kept", "-o", "new", status=1).stderr)
        (self.folder / "aside").rename(drained)
        self.sio("move", "p.sio", "--state=kept", "-o", "new")

        before = len(self.lines())
        nodes = self.start_nodes("new", "new/state.d", "--in=in.jsonl?follow=true")
        self.eventually(lambda: len(self.lines()) > before + 200)
        wanted = self.undisturbed(feeder.finish())
        self.eventually(lambda: len(self.lines()) >= len(wanted) - 100)  # The last windows are still open.
        self.assertEqual(self.lines()[:len(wanted) - 100], wanted[:-100])
        self.assertEqual([self.stop(node) for node in nodes], ["", ""])


class ReplanTest(ChangeTest):
    def test_an_operator_is_moved_by_hand_with_its_state(self):
        self.check_move_by_hand(CATALOG)
        again = json.loads(self.sio("plan", "p.sio", "--catalog=p.yaml", "--catalog=new/plan.yaml",
                                    "--format=json").stdout)
        self.assertEqual(again, json.loads((self.folder / "new/plan.json").read_text()))
        self.write("p.sio", PROGRAM.replace("2s", "3s"))
        self.assertIn("no variant of the program has the form",
                      self.sio("plan", "p.sio", "--catalog=p.yaml", "--catalog=new/plan.yaml", status=1).stderr)

    def test_wrong_usage(self):
        self.prepare()
        for arguments, status, message in [
                (["replan", "--metrics=edge=:1"], 2, "where does `cloud1` serve its metrics?"),
                (["replan", "--metrics=egde=:1"], 2, "did you mean `edge`?"),
                (["replan", "--metrics=edge=here"], 2, "takes NODE=HOST:PORT"),
                (["replan", "--interval=5"], 2, "`--interval` takes a time"),
                (["replan", f"--metrics=edge=:{free_port()}", f"--metrics=cloud1=:{free_port()}"], 1,
                 "cannot read the metrics of `edge`"),
                (["move", "-o", "new"], 2, "needs the old nodes' folders"),
                (["move", "-o", "new", "--state=kept"], 1, "cannot read new/plan.yaml"),
                (["run", "--interval=1s"], 2, "goes with `--adapt`"),
                (["run", "--adapt", "--backend=interp"], 2, "cannot go with")]:
            self.assertIn(message, self.sio(*arguments, "p.sio", status=status).stderr)


class AdaptTest(ChangeTest):
    def test_a_tenfold_rate_moves_an_operator_off_the_edge_once(self):
        self.prepare()
        run = self.start(SIO, "run", "p.sio", "--adapt", "--interval=200ms", "--in=pipe")
        feeder = Feeder(self, self.folder / "pipe", 100)
        self.eventually(self.lines)
        feeder.rate = 1000
        self.assertIn("`byKey` moves from edge to cloud1, with its state", self.hear(run, "the sources were held for"))
        for feeder.rate in (100, 1000, 100, 1000):
            time.sleep(0.7)
        wanted = self.undisturbed(feeder.finish())
        self.assertEqual(self.finish(run), "")
        self.assertEqual(self.lines(), wanted)
