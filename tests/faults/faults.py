#!/usr/bin/env python3
"""usage: faults.py SIO [FAULTS [SEED]]

Runs a plan of three nodes again and again while killing them, cutting their power, failing their writes, filling their
disks, and cutting and stalling their links. Each run's output must be that of an undisturbed one.
"""

import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import three_nodes

MISHAPS = ("kill", "torn", "power", "failed", "full")
ROWS = 300000
LINKS = ("batch: 5ms, spool: 1 MB", "batch: 5ms, transport: tls")
LIMIT_S = 300
AFTERMATH_S = 5


class Run:
    """One run to the end. Each life of a node is dealt a mishap at one of its first few hundred file operations."""

    def __init__(self, nodes, dice, library, faults, wanted):
        self.nodes, self.dice, self.library, self.faults, self.wanted = nodes, dice, library, faults, wanted
        self.dealt, self.stalled, self.edge_seen_at = {}, {}, time.monotonic()

    def is_calm(self):
        """A hub that has missed the edge's goodbye stays 20 s in each life, so it must at last be left alone."""
        return sum(self.faults.values()) >= self.wanted or time.monotonic() > self.edge_seen_at + AFTERMATH_S

    def start(self, name):
        (self.nodes.folder / f"{name}.log").write_text("")
        self.dealt[name] = None if self.is_calm() else self.dice.choice(MISHAPS)
        environment = {"LD_PRELOAD": str(self.library)}
        if self.dealt[name]:
            environment.update(MISHAP=self.dealt[name], MISHAP_AT=str(self.dice.randint(1, 120)), MISHAP_PACE="20000")
        self.nodes.start(name, "--state", f"state-{name}?every=30ms", environment=environment)

    def restart(self, name, status):
        log = self.nodes.log(name)
        if "mishap" in log:
            self.faults[self.dealt[name]] += 1
        is_clean = "mishap" in log and ("No space left" in log or "Input/output error" in log)
        assert status == -9 or (status == 1 and is_clean), f"{name} ended with {status}: {log}"
        self.start(name)

    def disturb(self):
        kind, name = self.dice.choice(("kill -9", "cut", "stall")), self.dice.choice(three_nodes.NODES[1:])
        if kind == "kill -9":
            process = self.nodes.processes[self.dice.choice(three_nodes.NODES)]
            self.faults[kind] += process.poll() is None
            process.kill()
        elif kind == "cut":
            self.faults[kind] += self.nodes.relays[name].cut()
        elif self.nodes.relays[name].ends:
            self.faults[kind] += 1
            self.nodes.relays[name].flowing.clear()
            self.stalled[name] = time.monotonic() + self.dice.uniform(0, 0.3)

    def finish(self):
        """Once the hub is done the cloud has everything, and need not stay for a goodbye that may have been lost."""
        for name in three_nodes.NODES:
            self.start(name)
        limit = time.monotonic() + LIMIT_S
        while self.nodes.processes["hub"].poll() != 0 or self.nodes.processes["edge"].poll() != 0:
            assert time.monotonic() < limit, [self.nodes.log(name) for name in three_nodes.NODES]
            time.sleep(self.dice.uniform(0, 0.12))
            if self.nodes.processes["edge"].poll() != 0:
                self.edge_seen_at = time.monotonic()
            for name, process in list(self.nodes.processes.items()):
                if process.poll():
                    self.restart(name, process.returncode)
            for name, until in self.stalled.items():
                if time.monotonic() > until:
                    self.nodes.relays[name].flowing.set()
            if not self.is_calm() and self.dice.random() < 0.6:
                self.disturb()
        return self.nodes.output()


def survive(sio, folder, wanted, seed, environment=None):
    """Returns how many faults there were of each kind."""
    three_nodes.build(sio, folder, *LINKS, environment)
    library, dice, faults = three_nodes.build_mishaps(folder), random.Random(seed), Counter()
    Path(folder, "readings.csv").write_text(three_nodes.readings(ROWS))
    with three_nodes.Trio(Path(folder, "bin"), folder, relayed=False) as nodes:
        for name in three_nodes.NODES:
            nodes.start(name)
        assert nodes.wait() == [0, 0, 0]
        expected = nodes.output()
    assert expected.count(b"\n") > ROWS / 10
    while sum(faults.values()) < wanted:
        with three_nodes.Trio(Path(folder, "bin"), folder) as nodes:
            assert Run(nodes, dice, library, faults, wanted).finish() == expected, f"wrong output after {faults}"
        for name in three_nodes.NODES:
            shutil.rmtree(Path(folder, f"state-{name}"))
    return faults


def main(sio, wanted=1000, seed=1):
    with tempfile.TemporaryDirectory() as folder:
        faults = survive(Path(sio).resolve(), folder, int(wanted), int(seed))
    print(f"the same output through {sum(faults.values())} faults:", ", ".join(f"{n} {k}" for k, n in faults.items()))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
