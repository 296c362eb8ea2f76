"""What `sio deploy` configures, left alone through all that happens to a node in the field.

MQTT, a followed log and a serial port feed a keyed window, a link and a file, with no option on any of them. Every good
reading must reach the file, and memory must stay flat. $EVENTS and $SEED choose the run; the default is a slice:

    EVENTS=1000 SEED=1 tests/run_system.py slow_soak
"""

import getpass
import json
import os
import random
import re
import select
import shlex
import shutil
import signal
import subprocess
import sys
import time
import unittest
from collections import Counter
from pathlib import Path

from clocks import YEAR_S, Clocks
from live import LiveTest, SerialPort, free_port

MOSQUITTO = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")
EVENTS, SEED = int(os.environ.get("EVENTS", 90)), int(os.environ.get("SEED", 1))
SPEED = 10
SOURCES = "broker", "log", "serial"
MOST_GROWTH_KB = 1024

PROGRAM = """
type Reading = { at :: Time, id :: String, n :: Int }
side name = (streamSource name :: Stream Reading) |> streamTimed .at
main = streamMerge (map side ["broker", "log", "serial"])
  |> streamByKey .id (streamMap .n >>> streamWindow (tumbling 10s))
  |> streamSink
"""
CATALOG = """
nodes: {{ edge: {{}}, hub: {{ address: "127.0.0.1:{link}" }} }}
sources:
  broker: {{ node: edge, uri: "mqtt://127.0.0.1:{broker}/site/#" }}
  log: {{ node: edge, uri: "{folder}/logs/app.log?follow=true" }}
  serial: {{ node: edge, uri: "{folder}/ttyUSB0" }}
sinks: {{ main: {{ node: hub, uri: out.jsonl }} }}
"""


@unittest.skipUnless(MOSQUITTO, "mosquitto is not installed")
class SoakTest(LiveTest):
    def setUp(self):
        super().setUp()
        self.chance, self.clocks = random.Random(SEED), Clocks(self.folder, SPEED)
        self.broker_port, self.metrics = free_port(), {"edge": free_port(), "hub": free_port()}
        self.write("p.sio", PROGRAM)
        self.write("p.yaml", CATALOG.format(link=free_port(), broker=self.broker_port, folder=self.folder))
        self.write("broker.conf", f"listener {self.broker_port} 127.0.0.1\nallow_anonymous true\nlog_type subscribe\n"
                                  f"user {getpass.getuser()}\npersistence true\npersistence_location {self.folder}/\n")
        self.write("logs/app.log", "")
        self.sensor = SerialPort(self.folder / "ttyUSB0")
        self.sensor.plug()
        self.addCleanup(self.sensor.unplug)
        self.sio("deploy", "p.sio", "--to=systemd", "--linking=dynamic", "-o", "out")
        self.processes, self.good, self.rotations = {}, {}, 0
        self.start_broker()
        self.start_node("hub")
        self.start_node("edge")
        self.eventually(lambda: self.subscriptions() > 0)

    # The machines

    def spawn(self, name, command, folder):
        with open(self.folder / f"{name}.errors", "a", encoding="utf-8") as errors:
            process = subprocess.Popen(command, cwd=folder, stderr=errors)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        self.processes[name] = process

    def start_broker(self):
        self.spawn("broker", [MOSQUITTO, "-c", "broker.conf"], self.folder)
        self.dial(self.broker_port).close()

    def subscriptions(self):
        return (self.folder / "broker.errors").read_text().count("site/#")

    def start_node(self, name):
        """With its unit's own arguments, in a folder that stands for the unit's."""
        unit = (self.folder / f"out/p-{name}.service").read_text()
        arguments = shlex.split(re.search("^ExecStart=(.*)", unit, re.MULTILINE)[1])[1:]
        (self.folder / name).mkdir(exist_ok=True)
        self.spawn(name, [*self.clocks.prefix, f"SIO_METRICS=:{self.metrics[name]}", self.folder / "out" / name,
                          *arguments], self.folder / name)
        self.checkpoints(name)

    def checkpoints(self, name):
        """The answer also shows that the node's loop has turned."""
        def ask():
            self.assertIsNone(self.processes[name].poll(), (self.folder / f"{name}.errors").read_text()[-2000:])
            with self.dial(self.metrics[name]) as peer:
                try:
                    peer.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
                    return re.search(r"^sio_checkpoints_total.* (\d+)$", peer.makefile().read(), re.MULTILINE)
                except ConnectionError:
                    return None
        return int(self.eventually(ask)[1])

    def stop_process(self, name, how):
        self.drain_serial()
        self.processes[name].send_signal(how)
        self.assertIn(self.processes[name].wait(), (0, 4) if how == signal.SIGTERM else (-how,))

    def drain_serial(self):
        """What a port has not yet handed over is gone with the power or the plug, and no program can help that."""
        if self.sensor.ends and self.processes["edge"].poll() is None:
            self.eventually(lambda: not select.select(self.sensor.ends[1:], [], [], 0)[0], "the port to be read")
            self.checkpoints("edge")

    # The feeds

    def send(self, source, lines):
        text = "".join(line + "\n" for line in lines)
        if source == "broker":
            self.call("mosquitto_pub", "-h", "127.0.0.1", "-p", self.broker_port, "-t", "site/a", "-q", "1", "-l",
                      stdin=text)
        elif source == "log":
            self.append("logs/app.log", text)
        else:
            self.sensor.send(text)

    def reading(self, source, n, ahead=0):
        """The devices know the time of day, whatever the nodes make of it."""
        at = self.clocks.now() - self.clocks.offset + ahead
        stamp = time.strftime("%FT%T", time.gmtime(at)) + f".{int(at % 1 * 1000):03}Z"
        return json.dumps({"at": stamp, "id": f"{source}{n % 7}", "n": n})

    def send_good(self, source, count):
        numbers = range(len(self.good), len(self.good) + count)
        self.good.update(dict.fromkeys(numbers, source))
        self.send(source, [self.reading(source, n) for n in numbers])

    def received(self):
        return Counter(n for path in (self.folder / "hub").glob("out.jsonl*")
                       for line in path.read_text().split("\n")[:-1] for n in json.loads(line)[1])

    # The events

    def rotate_log(self):
        logs = self.folder / "logs"
        for number in sorted((int(path.suffix[1:]) for path in logs.glob("app.log.*")), reverse=True):
            os.rename(logs / f"app.log.{number}", logs / f"app.log.{number + 1}")
        self.chance.choice([os.rename, shutil.copy])(logs / "app.log", logs / "app.log.1")
        self.write("logs/app.log", "")

    def rotate_sink(self):
        """The hub is held still for a copy, since what it wrote just before the truncation would be lost otherwise."""
        self.rotations += 1
        sink, hub = self.folder / "hub/out.jsonl", self.processes["hub"]
        if not sink.exists():
            return
        if self.chance.random() < 0.5:
            sink.rename(f"{sink}.{self.rotations}")
            hub.send_signal(signal.SIGHUP)
        else:
            hub.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, hub.pid, os.WSTOPPED)
            shutil.copy(sink, f"{sink}.{self.rotations}")
            os.truncate(sink, 0)
            hub.send_signal(signal.SIGCONT)
        before = self.checkpoints("hub")  # A crash before the next would write some rows to both files.
        self.eventually(lambda: self.send_good("log", 1) or self.checkpoints("hub") >= before + 2, "a checkpoint")

    def restart_node(self):
        name = self.chance.choice(["edge", "hub"])
        self.stop_process(name, self.chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM]))
        self.send_good("broker", 5)
        for _ in range(self.chance.randrange(3)):
            self.send_good("log", 5)
            self.rotate_log()
        self.start_node(name)

    def restart_broker(self):
        self.stop_process("broker", signal.SIGTERM)
        time.sleep(self.chance.random() * 5 / SPEED)
        before = self.subscriptions()
        self.start_broker()
        self.send_good("broker", 5)
        self.eventually(lambda: self.subscriptions() > before, "the subscription")

    def unplug(self):
        self.drain_serial()
        self.sensor.unplug()
        time.sleep(self.chance.random() * 3 / SPEED)
        self.sensor.plug()

    def step_clock(self):
        wrong = self.chance.choice([0, 0, 3, -3, 3600, -3600, 3 * YEAR_S, -5 * YEAR_S, 60 - time.time()])
        self.clocks.step(wrong - self.clocks.offset)

    def be_quiet(self):
        speaker = self.chance.choice([None, *SOURCES])
        for _ in range(self.chance.choice([2, 2, 5, 20])):
            if speaker:
                self.send_good(speaker, 1)
            time.sleep(1 / SPEED)

    def send_bad(self):
        source = self.chance.choice(SOURCES)
        self.send(source, [self.chance.choice(['{"at":0,"id":"bad","n":-1}', '{"at":"01/02/2024","id":"bad","n":-1}',
                                               '{"id":', "\x01 noise", '{"at":null}', "[" * 2000])])

    def send_misdated(self):
        source = self.chance.choice(SOURCES)
        self.send(source, [self.reading(source, -1, self.chance.choice([70 * YEAR_S, YEAR_S, -YEAR_S, -time.time()]))])

    def happen(self, count, events, burst):
        for _ in range(count):
            for source in SOURCES:
                self.send_good(source, self.chance.randrange(1, burst))
            self.chance.choice(events)()

    def settle(self):
        """Later readings close the windows of the earlier."""
        wanted = set(self.good)

        def is_all_there():
            for source in SOURCES:
                self.send_good(source, 1)
            time.sleep(1 / SPEED)
            return wanted <= self.received().keys()
        try:
            self.eventually(is_all_there)
        except AssertionError:
            missing = sorted(wanted - self.received().keys())
            self.fail(f"{len(missing)} readings are missing: {[(n, self.good[n]) for n in missing[:20]]}")
        return wanted

    def memory(self):
        pages = {name: Path(f"/proc/{self.processes[name].pid}/status").read_text() for name in self.metrics}
        return {name: int(re.search(r"RssAnon:\s*(\d+)", page)[1]) for name, page in pages.items()}

    def test_every_good_reading_is_accounted_for_in_flat_memory(self):
        gentle = [self.rotate_log, self.rotate_sink, self.restart_broker, self.unplug, self.step_clock, self.be_quiet,
                  self.send_bad, self.send_misdated]
        self.happen(EVENTS * 2 // 3, gentle + [self.restart_node] * 3, 10)
        self.happen(EVENTS // 9, gentle, 40)  # The nodes live on from here, so that a leak would show.
        self.settle()
        before = self.memory()
        self.happen(EVENTS - EVENTS * 2 // 3 - EVENTS // 9, gentle, 40)
        wanted = self.settle()
        after, received = self.memory(), self.received()
        repeats = Counter(self.good[n] for n in wanted if received[n] > 1)
        print(f"\n{len(wanted)} readings, repeated: {dict(repeats)}; kB of memory {before} -> {after}", file=sys.stderr)
        self.assertEqual(repeats.keys() - {"broker"}, set(), "only MQTT is at least once")
        for name, size in after.items():
            self.assertLess(size - before[name], MOST_GROWTH_KB, name)
