#!/usr/bin/env python3
"""Runs the plan of each job in `plans` on live input that matches its catalog, and holds it to its predictions.

    tests/bench/expert_plans.py [SIO]

The nodes run on this machine with fast clocks, each source is fed through a pipe
at its `rate`, and each link goes through a proxy that counts its bytes. The count starts once the first window has
closed. The output must be the interpreter's, up to the order between devices, and the bytes must be within a tenth
of the plan's.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/lib"))

from clocks import Clocks  # noqa: E402
from predictions import BYTES_TOLERANCE, TIME_LIMIT_S, Proxy, listener  # noqa: E402

START_MS = 1_800_000_000_000  # A whole hour.
DEVICES = "meter1", "meter2", "meter3"
SAMPLES = json.dumps([index / 4 for index in range(255)])


def row_of(program, draw, index, at):
    """With the sizes that the planner guesses: 3 bytes for an Int and 12 for a text, of which there are 100."""
    if "samples" in program:
        return f'{{"at":{at},"device":{10_000 + draw.randrange(1000)},"samples":{SAMPLES}}}\n'
    if "Reading" not in program:
        return f"{10_000 + draw.randrange(100_000)}\n"
    watts = -20_000 if "tooHigh" in program and index % 100 != 50 else 20_000
    return (f'{{"at":{at},"meter":10000,"site":"site-{draw.randrange(100):07}","watts":{watts + draw.randrange(99)},'
            '"note":"twelve bytes"}\n')


class Job:
    def __init__(self, sio, source, folder):
        self.sio, self.folder, self.program = sio, folder, source.read_text()
        self.options = [source]
        self.plan = json.loads(self.command("plan", "--format=json"))["plans"][0]
        stages = [stage for node in self.plan["nodes"] for stage in node["operators"]]
        self.rates = {stage["name"]: stage["rate_in"] for stage in stages if stage["kind"] == "source"}
        self.sinks = [stage["name"] for stage in stages if stage["kind"] == "sink"]
        self.devices = DEVICES if any("fleet" in node for node in self.plan["nodes"]) else ("",)
        # A link with a frame for each event must be slow enough that this machine does not bunch them.
        busiest = max([link["frames"] for link in self.plan["links"]], default=0)
        self.period = 60 if "1min" in self.program else 10
        self.seconds = 600 if max(self.rates.values()) < 100 and busiest < 1 else 3 * self.period
        self.speed = 4 if "samples" in self.program else 10 if busiest >= 1 else 30 if self.seconds < 600 else 60

    def command(self, verb, *options):
        return subprocess.run([self.sio, verb, *self.options, *options], cwd=self.folder, check=True, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, timeout=TIME_LIMIT_S).stdout

    def bindings(self, kind):
        instance = "${SIO_INSTANCE}" * (self.devices == DEVICES)
        return [*(f"--in={name}={name}{instance}.{kind}?format=jsonl" for name in self.rates),
                *(f"--out={name}={name}.{kind}.out?format=jsonl" for name in self.sinks),
                *(f"--instance={device}" for device in self.devices if device)]

    def outputs(self, kind):
        rows = [(self.folder / f"{sink}.{kind}.out").read_text().splitlines() for sink in self.sinks]
        return [sorted(each, key=lambda row: row.partition(",")[0]) for each in rows] if self.devices[0] else rows

    def make_rows(self):
        """For each feed, its rows in steps of a twentieth of a second."""
        draw, steps = random.Random(1), 20 * (self.period + self.seconds + 1)
        feeds = {name + device: ["".join(row_of(self.program, draw, index, START_MS + int(index * 1000 / rate))
                                         for index in range(int(step * rate / 20), int((step + 1) * rate / 20))
                                         ).encode()
                                 for step in range(steps)]
                 for name, rate in self.rates.items() for device in self.devices}
        for name, pieces in feeds.items():
            (self.folder / f"{name}.file").write_bytes(b"".join(pieces))
            os.mkfifo(self.folder / f"{name}.pipe")
        return feeds

    def start_nodes(self, clocks):
        servers = {link["to"]: listener() for link in self.plan["links"]}
        proxies = {(link["from"], link["to"]): Proxy(servers[link["to"]].getsockname()[1])
                   for link in self.plan["links"]}
        nodes = []
        for node in self.plan["nodes"]:
            inherited = [servers[node["name"]].fileno()] if node["name"] in servers else []
            flags = [f"--listen=fd:{descriptor}" for descriptor in inherited]
            flags += [f"--peer={to}=127.0.0.1:{proxy.server.getsockname()[1]}"
                      for (sender, to), proxy in proxies.items() if sender == node["name"]]
            for device in self.devices if "fleet" in node else ("",):
                nodes.append(subprocess.Popen(
                    ["timeout", str(TIME_LIMIT_S), *clocks.prefix, f"nodes/{node['name']}", *flags,
                     *[f"--instance={device}"] * bool(device)], pass_fds=inherited, cwd=self.folder))
        return nodes, proxies

    def feed(self, feeds, proxies):
        """Gives each link's bytes a second."""
        pipes = {name: open(self.folder / f"{name}.pipe", "wb", buffering=0) for name in feeds}
        start, counts = time.monotonic(), []
        for step in range(len(next(iter(feeds.values())))):
            time.sleep(max(0, start + step / 20 / self.speed - time.monotonic()))
            for name, pipe in pipes.items():
                pipe.write(feeds[name][step])
            if step in (20 * self.period - 10, 20 * (self.period + self.seconds) - 10):
                counts.append({link: sum(proxy.counts) for link, proxy in proxies.items()})
        for pipe in pipes.values():
            pipe.close()
        return {link: (counts[1][link] - counts[0][link]) / self.seconds / len(self.devices) for link in proxies}

    def run(self):
        feeds = self.make_rows()
        (self.folder / "few.yaml").write_text("nodes: { meter: { fleet: 3 } }" if self.devices[0] else "{}")
        catalogs = "--catalog", self.options[0].with_suffix(".yaml"), "--catalog=few.yaml"
        self.command("run", "--backend=interp", "--no-rewrite", *catalogs[0 if self.devices[0] else 2:],
                     *self.bindings("file"))
        self.command("build", "-o", "nodes", *catalogs, *self.bindings("pipe"))
        nodes, proxies = self.start_nodes(Clocks(self.folder, self.speed))
        measured = self.feed(feeds, proxies)
        statuses = [node.wait() for node in nodes]
        return not any(statuses) and self.outputs("pipe") == self.outputs("file"), measured


def main(sio):
    misses = 0
    print("| Job | Output | Link that is furthest off | Predicted | Measured | Error |\n|---|---|---|---|---|---|")
    for source in sorted((ROOT / "tests/bench/plans").glob("*.sio")):
        with tempfile.TemporaryDirectory() as scratch:
            job = Job(sio, source, Path(scratch))
            agrees, measured = job.run()
        rows = [(link["bandwidth"] / measured[link["from"], link["to"]] - 1, link) for link in job.plan["links"]]
        error, link = max(rows, key=lambda row: abs(row[0]), default=(0, None))
        figures = (f"{link['from']} to {link['to']} | {link['bandwidth']:,.2f} B/s | "
                   f"{measured[link['from'], link['to']]:,.2f} B/s | {error:+.0%}" if link else "none | | |")
        print(f"| {source.stem} | {'same' if agrees else 'DIFFERS'} | {figures} |", flush=True)
        misses += not agrees or abs(error) > BYTES_TOLERANCE
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else ROOT / "build/sio"))
