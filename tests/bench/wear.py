#!/usr/bin/env python3
"""What a node writes for each message, with few keys and with many; and how soon it has many keys back after a crash.

A thousand messages come between two checkpoints, as at a thousand a second, but the clock is run faster, so that the
run is long enough for the larger state to be rewritten whole more than once.
"""

import os
import random
import shutil
import subprocess
import time
from pathlib import Path

from measure import Bench, print_bar

PER_CHECKPOINT, CHECKPOINTS, PATIENCE_S = 1000, 4300, 60
PROGRAM = """\
type Reading = { meter :: Int, watts :: Int }
main = (streamSource "readings" :: Stream Reading) |> streamByKey .meter (streamScan (\\sum r -> sum + r.watts) 0)
  |> streamSink
"""


def wait_for(condition):
    give_up = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > give_up:
            raise TimeoutError("the node is stuck")
        time.sleep(0.0005)


class Node:
    def __init__(self, bench, executable):
        self.checkpoint = bench.folder / "state/checkpoint"
        self.process = subprocess.Popen([executable, "--state=state?every=1ms"], cwd=bench.folder,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.read = self.written = 0

    def stamp(self):
        status = self.checkpoint.stat()
        return status.st_ino, status.st_size

    def send(self, meters, chance):
        """Returns once they have been answered."""
        text = b"".join(b'{"meter":%d,"watts":%d}\n' % (meter, chance.randrange(3000)) for meter in meters)
        os.write(self.process.stdin.fileno(), text)
        self.read += len(text)
        self.written += sum(len(self.process.stdout.readline()) for _ in meters)

    def counts(self):
        total = int(Path(f"/proc/{self.process.pid}/io").read_text().split("wchar:")[1].split()[0])
        return total, total - self.read - self.written

    def kill(self):
        self.process.kill()
        self.process.communicate()


def measure(bench, executable, keys):
    """Gives the bytes for each message: in all, and without the journal's copy of the input and the output."""
    shutil.rmtree(bench.folder / "state", ignore_errors=True)
    node, chance, rewrites, longest = Node(bench, executable), random.Random(keys), 0, 0
    for first in range(0, keys, PER_CHECKPOINT):
        node.send(range(first, first + PER_CHECKPOINT), chance)
    before = node.counts()
    for _ in range(CHECKPOINTS):
        stamp = node.stamp()
        node.send([chance.randrange(keys) for _ in range(PER_CHECKPOINT)], chance)
        wait_for(lambda: node.stamp() != stamp)
        rewrites += node.stamp()[0] != stamp[0]
        if node.stamp()[1] > max(longest * 1.02, longest + 1):
            longest = shutil.copyfile(node.checkpoint, bench.folder / "longest").stat().st_size
    costs = [(end - start) / CHECKPOINTS / PER_CHECKPOINT for start, end in zip(before, node.counts())]
    node.kill()
    bench.require(rewrites >= 2, "the state was not rewritten twice")
    print(f"  {keys:>9,} keys: {costs[0]:5.1f} B for each message, of which checkpoints {costs[1]:4.1f} B;"
          f" {rewrites} rewrites")
    return costs


def time_recovery(bench, executable):
    """From the start to the first answer, with the longest file that the last run had."""
    times = []
    for _ in range(3):
        shutil.rmtree(bench.folder / "state")
        (bench.folder / "state").mkdir()
        shutil.copyfile(bench.folder / "longest", bench.folder / "state/checkpoint")
        os.sync()
        start, node = time.monotonic(), Node(bench, executable)
        node.send([0], random.Random(1))
        times.append(time.monotonic() - start)
        node.kill()
    size = (bench.folder / "longest").stat().st_size
    print_bar(f"recovery of a million keys from {size / 1e6:.0f} MB takes under a second",
              f"{sorted(times)[1]:.2f} s", sorted(times)[1] < 1)


def main():
    bench = Bench()
    (bench.folder / "totals.sio").write_text(PROGRAM)
    executable = bench.build(bench.folder / "totals.sio") / "main"
    print(f"{CHECKPOINTS * PER_CHECKPOINT:,} messages for keys chosen at random, from a pipe")
    few, many = (measure(bench, executable, keys) for keys in (1000, 1_000_000))
    print_bar("a million keys cost under twice what a thousand do", f"{many[0] / few[0]:.2f}x", many[0] < 2 * few[0])
    print(f"  by checkpoints alone, {many[1] / few[1]:.2f}x")
    time_recovery(bench, executable)
    bench.finish()


if __name__ == "__main__":
    main()
