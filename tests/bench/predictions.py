#!/usr/bin/env python3
"""Holds the planner's predictions, after `sio profile`, against real runs of the examples on several nodes.

    tests/bench/predictions.py [SIO [CASE ...]]

The nodes run on this machine, and each link goes through a proxy on loopback that counts its bytes. Most cases replay
a file at full speed with frames left to fill; the last is fed in real time and sends a frame for each event.
Its CPU time is shown but not checked, since what it costs to wake varies from machine to machine.
A shared machine's speed changes from second to second, so each of several turns makes a profile and then takes the
least CPU time of three runs, as `sio profile` does. A node's row is that of the turn with the median error.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TURNS, RUNS = 5, 3
BYTES_TOLERANCE, CPU_TOLERANCE = 0.10, 0.25
TIME_LIMIT_S = 120

# The example, its generator, its sources' files, their rows, and the pace in rows a second if they are fed live.
CASES = {
    "pump": ("pump", "sensor.awk", ["sensor.csv"], 800_000, None),
    "meters": ("meters", "readings.awk", ["north.csv", "south.csv"], 1_200_000, None),
    "weblog": ("weblog", "log.awk", ["log.jsonl"], 600_000, None),
    "tracker": ("tracker", "drive.awk", ["gps.csv"], 1_000_000, None),
    "tracker, live": ("tracker", "drive.awk", ["gps.csv"], 500, 500),
}


def listener():
    server = socket.create_server(("127.0.0.1", 0))
    server.settimeout(TIME_LIMIT_S)
    return server


class Proxy:
    """Passes connections on to a port, and counts the bytes that go that way."""

    def __init__(self, port):
        self.server, self.port, self.counts = listener(), port, []
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        try:
            while True:
                near, far = self.server.accept()[0], socket.create_connection(("127.0.0.1", self.port))
                for source, target, counts in (near, far, self.counts), (far, near, []):
                    target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self.copy, args=(source, target, counts), daemon=True).start()
        except OSError:
            return

    @staticmethod
    def copy(source, target, counts):
        try:
            while data := source.recv(1 << 20):
                counts.append(len(data))
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)
        except OSError:
            return


def feed(path, pipe, pace):
    with open(pipe, "wb", buffering=0) as output:
        start = time.monotonic()
        for number, line in enumerate(path.read_bytes().splitlines(keepends=True)):
            time.sleep(max(0, start + number / pace - time.monotonic()))
            output.write(line)


class Case:
    def __init__(self, sio, folder, example, generator, files, rows, pace):
        self.sio, self.folder, self.rows, self.pace = sio, folder, rows, pace
        self.program = ROOT / "examples" / example / f"{example}.sio"
        self.inputs = {Path(name).stem: folder / name for name in files}
        for seed, path in enumerate(self.inputs.values()):
            with open(path, "wb") as output:
                subprocess.run(["awk", "-v", f"rows={rows}", "-v", f"seed={seed}", "-f",
                                self.program.with_name(generator)], stdout=output, check=True)
            if pace:
                os.mkfifo(self.pipe_for(path))
        # Loopback adds no bytes of its own that the proxy could see.
        setting = f"link_defaults: {{ overhead: ~, batch: {'0ms' if pace else '1d'} }}\n"
        if pace:
            setting += "sources:\n" + "".join(f"  {name}: {{ rate: {pace}/s }}\n" for name in self.inputs)
            setting += "nodes:\n  tracker: { speed: 1 }\noperators:\n  leg: { node: phone }\n"
        (folder / "setting.yaml").write_text(setting)

    def pipe_for(self, path):
        return path.with_name("live-" + path.name) if self.pace else path

    def start_feeding(self):
        for path in self.inputs.values() if self.pace else []:
            threading.Thread(target=feed, args=(path, self.pipe_for(path), self.pace), daemon=True).start()

    def command(self, verb, *options):
        bindings = [f"--in={name}={self.pipe_for(path).name}" for name, path in self.inputs.items()]
        return subprocess.run([self.sio, verb, self.program, *bindings, *options], capture_output=True, text=True,
                              cwd=self.folder, check=True, timeout=TIME_LIMIT_S).stdout

    def planning(self, measured):
        catalogs = self.program.with_suffix(".yaml"), measured, self.folder / "setting.yaml"
        return ["--out", os.devnull, *(word for catalog in catalogs for word in ("--catalog", catalog))]

    def profile(self, number):
        """Returns the options that plan by the measurements, and the plan."""
        self.start_feeding()
        self.command("profile", "-o", self.folder / f"measured{number}.yaml")
        options = self.planning(self.folder / f"measured{number}.yaml")
        return options, json.loads(self.command("plan", "--format", "json", *options))["plans"][0]

    def run(self, plan):
        """Returns each node's CPU time and each link's bytes."""
        servers = {link["to"]: listener() for link in plan["links"]}
        proxies = {(link["from"], link["to"]): Proxy(servers[link["to"]].getsockname()[1]) for link in plan["links"]}
        processes, seconds = {}, {}
        self.start_feeding()
        try:
            for name in (node["name"] for node in plan["nodes"]):
                inherited = [servers[name].fileno()] if name in servers else []
                flags = [f"--listen=fd:{descriptor}" for descriptor in inherited]
                flags += [f"--peer={to}=127.0.0.1:{proxy.server.getsockname()[1]}"
                          for (sender, to), proxy in proxies.items() if sender == name]
                processes[name] = subprocess.Popen(["timeout", str(TIME_LIMIT_S), self.folder / "nodes" / name, *flags],
                                                   pass_fds=inherited, cwd=self.folder)
            for name, process in processes.items():
                _, status, usage = os.wait4(process.pid, 0)
                process.returncode = os.waitstatus_to_exitcode(status)
                if status:
                    raise subprocess.CalledProcessError(process.returncode, name)
                seconds[name] = usage.ru_utime + usage.ru_stime
        finally:
            for process in processes.values():
                process.terminate()
            for server in *servers.values(), *(proxy.server for proxy in proxies.values()):
                server.close()
        return seconds, {link: sum(proxy.counts) for link, proxy in proxies.items()}

    def turns(self):
        """Each gives a plan, each node's least CPU time, and each link's bytes."""
        built = None
        for turn in range(1 if self.pace else TURNS):
            options, plan = self.profile(turn)
            layout = plan["rules"], [[stage["name"] for stage in node["operators"]] for node in plan["nodes"]]
            if layout != built:
                self.command("build", "-o", self.folder / "nodes", *options)
                built = layout
            times, sizes = zip(*(self.run(plan) for _ in range(RUNS)))
            yield plan, {name: min(seconds[name] for seconds in times) for name in times[0]}, sizes[0]

    def rows_of_table(self):
        times = {}
        for plan, seconds, sizes in self.turns():
            duration = self.rows / plan["nodes"][0]["operators"][0]["rate_in"]
            for node in plan["nodes"]:
                waking = 0 if self.pace else node["waking"]  # A replay never sleeps.
                predicted = (node["utilisation"] - waking) * node["speed"] * duration
                times.setdefault(node["name"], []).append((1e3 * predicted, 1e3 * seconds[node["name"]]))
        for name, pairs in times.items():
            median = sorted(pairs, key=lambda pair: pair[0] / pair[1])[len(pairs) // 2]
            yield f"CPU of {name}", *median, "ms", None if self.pace else CPU_TOLERANCE
        for link in plan["links"]:
            measured = sizes[link["from"], link["to"]]
            figure = f"bytes from {link['from']} to {link['to']}"
            yield figure, link["bandwidth"] * duration / 1e3, measured / 1e3, "kB", BYTES_TOLERANCE


def main(sio, names):
    misses = 0
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])  # Else the nodes slow each other, if cores share a CPU.
    print("| Example | Figure | Predicted | Measured | Error |\n|---|---|---|---|---|")
    for name in names or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            for figure, predicted, measured, unit, tolerance in Case(sio, Path(scratch), *CASES[name]).rows_of_table():
                error = predicted / measured - 1
                misses += bool(tolerance) and abs(error) > tolerance
                print(f"| {name} | {figure} | {predicted:,.0f} {unit} | {measured:,.0f} {unit} | {error:+.0%} |",
                      flush=True)
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else ROOT / "build/sio", sys.argv[2:]))
