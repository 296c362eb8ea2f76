#!/usr/bin/env python3
"""What each device of a fleet costs the node that gathers it, with checkpoints, beside the plan's estimate.

Over TLS the devices are real nodes. The large fleets are sockets of this process, which speak the wire format."""

import collections
import contextlib
import json
import os
import re
import resource
import socket
import struct
import subprocess
import time
import urllib.request
from pathlib import Path

from measure import Bench, print_bar

RATE, SECONDS, PATIENCE_S = 1, 6, 60
HELLO_SIZE, DEVICE_SIZE, VALUE_RECORD, SPARE_FILES = 104, 128, 3, 100
CATALOG = f"""
nodes: {{ meter: {{ fleet: %d }}, hub: {{}} }}
links: [ {{ from: meter, to: hub, transport: %s }} ]
sources: {{ readings: {{ node: meter, rate: {RATE}/s }} }}
"""


class Trial(contextlib.ExitStack):
    """A running hub. All that it starts or opens ends with it."""

    def begin(self, bench, size, transport):
        (bench.folder / "fleet.yaml").write_text(CATALOG % (size, transport))
        self.nodes = bench.build("jobs/fleet.sio", "--catalog=fleet.yaml", name=f"{transport}{size}")
        with socket.create_server(("127.0.0.1", 0)) as spare:
            self.metrics = spare.getsockname()[1]
        with socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN) as port:
            self.address = port.getsockname()
            self.hub = self.start("hub", f"--listen=fd:{port.fileno()}", "--out=out.jsonl", "--state=kept",
                                  f"--metrics=:{self.metrics}", pass_fds=[port.fileno()])
        self.await_lines(0)

    def start(self, node, *flags, **options):
        process = self.enter_context(subprocess.Popen([self.nodes / node, *flags], cwd=self.nodes, **options))
        self.callback(process.kill)
        return process

    def await_lines(self, count):
        give_up, path = time.monotonic() + PATIENCE_S, self.nodes / "out.jsonl"
        while not path.exists() or path.read_text().count("\n") < count:
            if time.monotonic() > give_up:
                raise TimeoutError(f"the hub never wrote {count} lines")
            time.sleep(0.1)

    def usage(self):
        """The hub's CPU seconds, and its bytes of memory."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://127.0.0.1:{self.metrics}/metrics") as page:
            seconds = re.search(r"^sio_cpu_seconds_total\S* (\S+)", page.read().decode(), re.M)[1]
        status = Path(f"/proc/{self.hub.pid}/status").read_text()
        return float(seconds), 1024 * int(re.search(r"RssAnon:\s*(\d+)", status)[1])

    # Each of these gives, for each device, a function that sends its n-th reading, which is n.

    def real_devices(self, size):
        for number in range(1, size + 1):
            device = self.start("meter", f"--instance=meter{number}", f"--peer=:{self.address[1]}",
                                stdin=subprocess.PIPE)
            yield lambda n, pipe=device.stdin: os.write(pipe.fileno(), b"%d\n" % n)

    def played_devices(self, size):
        with socket.create_server(("127.0.0.1", 0)) as decoy:
            model = self.start("meter", "--instance=x", f"--peer=:{decoy.getsockname()[1]}", stdin=subprocess.PIPE)
            caller = self.enter_context(decoy.accept()[0])
            hello = caller.recv(HELLO_SIZE + DEVICE_SIZE, socket.MSG_WAITALL)[:HELLO_SIZE]
            description = caller.recv(int.from_bytes(hello[8:16], "little"), socket.MSG_WAITALL)
            model.kill()
        for number in range(1, size + 1):
            link = self.enter_context(socket.create_connection(self.address, PATIENCE_S))
            link.sendall(hello + (b"meter%d.meter" % number).ljust(DEVICE_SIZE, b"\0") + description)
            yield lambda n, link=link: link.sendall(struct.pack("<IIQBB", 2, 1, n, VALUE_RECORD, 2 * n))


def feed(devices):
    """The readings are spread evenly over each second."""
    start = time.monotonic()
    for turn in range(RATE * SECONDS * len(devices)):
        if (wait := start + turn / RATE / len(devices) - time.monotonic()) > 0:
            time.sleep(wait)
        devices[turn % len(devices)](turn // len(devices) + 1)


def measure(bench, size, transport):
    """Prints a row, and gives the hub's seconds for each reading."""
    with Trial() as trial:
        trial.begin(bench, size, transport)
        idle = trial.usage()
        devices = list(trial.real_devices(size) if transport == "tls" else trial.played_devices(size))
        for send in devices:
            send(0)
        trial.await_lines(size)
        joined = trial.usage()
        feed(devices)
        trial.await_lines(size * (1 + RATE * SECONDS))
        done = trial.usage()
    values = collections.defaultdict(list)
    for device, value in map(json.loads, (trial.nodes / "out.jsonl").read_text().splitlines()):
        values[device].append(value)
    bench.require(list(values.values()) == size * [list(range(1 + RATE * SECONDS))], "a device's values are wrong")
    planned = json.loads((trial.nodes / "plan.json").read_text())["plans"][0]["nodes"][1]
    reading = (done[0] - joined[0]) / (size * RATE * SECONDS)
    print(f"  {size:8} {transport}{(joined[0] - idle[0]) / size * 1e3:12.2f}{reading * 1e6:14.1f}"
          f"{planned['utilisation'] / size / RATE * 1e6:9.1f}{(done[1] - idle[1]) / size / 1e3:13.1f}"
          f"{planned['memory'] / size / 1e3:9.1f}", flush=True)
    return reading


def main():
    bench = Bench()
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (files, files))
    large = min(10_000, files - SPARE_FILES)
    print(f"  {'devices':>12}{'ms to join':>12}{'us a reading':>14}{'planned':>9}{'kB a device':>13}{'planned':>9}")
    measure(bench, 50, "tls")
    small = measure(bench, large // 10, "tcp")
    ratio = measure(bench, large, "tcp") / small
    print_bar("a reading costs at most 1.2 times as much with ten times the devices", f"{ratio:.2f}x", ratio <= 1.2)
    bench.finish()


if __name__ == "__main__":
    main()
