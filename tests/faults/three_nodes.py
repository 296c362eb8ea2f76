"""A plan of three nodes with keyed windows, and the means to disturb it. Everything stays on loopback."""

import os
import random
import select
import socket
import subprocess
import threading
from pathlib import Path

NODES = ("edge", "hub", "cloud")

# The readings are split, cut at each link and joined again, and each node has state.
PROGRAM = """
type Reading = { at :: Time, meter :: String, watts :: Int }

readings :: Stream Reading
readings = streamSource "readings"

numbered = readings
  |> streamTimed (\\r -> r.at)
  |> streamMapAcc (\\n r -> (n + 1, { meter = r.meter, watts = r.watts + mod n 7 })) 0
  |> streamNamed "numbered"

totals = numbered
  |> streamByKey (\\r -> r.meter) (streamWindow (tumbling 10s) >>> streamMap (\\rs -> sum (map (\\r -> r.watts) rs)))
  |> streamNamed "totals"

large = numbered |> streamFilter (\\r -> r.watts > 900) |> streamNamed "large"
pairs = large |> streamMap (\\r -> (r.meter, r.watts)) |> streamNamed "pairs"
merged = streamMerge [totals, pairs] |> streamNamed "merged"

main = merged
  |> streamByKeyFor 30s fst (streamMap snd >>> streamWindow (sliding 3))
  |> streamNamed "recent"
  |> streamSink
"""

CATALOG = """
nodes: { edge: {}, hub: {}, cloud: {} }
links:
  - { from: edge, to: hub, %s }
  - { from: hub, to: cloud, %s }
sources: { readings: { node: edge, uri: "readings.csv" } }
sinks: { main: { node: cloud, uri: "out.jsonl" } }
operators:
  numbered: { node: edge }
  totals: { node: hub }
  large: { node: hub }
  pairs: { node: hub }
  merged: { node: cloud }
  recent: { node: cloud }
"""


def readings(rows, meters=200):
    dice = random.Random(1)
    return "at,meter,watts\n" + "".join(
        f"{1700000000000 + row * 10},m{dice.randrange(meters)},{dice.randrange(1000)}\n" for row in range(rows))


def build(sio, folder, first="batch: 5ms", second="batch: 5ms", environment=None):
    """Leaves the nodes in folder/bin, with those keys on the two links."""
    Path(folder, "p.sio").write_text(PROGRAM)
    Path(folder, "p.yaml").write_text(CATALOG % (first, second))
    subprocess.run([sio, "build", "p.sio", "-o", "bin", "--no-rewrite"], cwd=folder, env=environment, check=True,
                   stderr=subprocess.PIPE)


def build_mishaps(folder):
    library = Path(folder, "mishaps.so")
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", Path(__file__).with_name("inject.c"), "-o", library],
                   check=True)
    return library


class Relay:
    """Passes connections on to a port. It can cut them, or hold their bytes back, and keeps the first that it sees."""

    def __init__(self, target):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.target, self.ends, self.seen = target, set(), bytearray()
        self.flowing = threading.Event()
        self.flowing.set()
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        while True:
            try:
                caller, _ = self.listener.accept()
            except OSError:
                return
            threading.Thread(target=self.carry, args=(caller,), daemon=True).start()

    def carry(self, caller):
        self.ends.add(caller)
        try:
            with caller, socket.create_connection(("127.0.0.1", self.target)) as callee:
                while self.move(caller, callee):
                    continue
        except OSError:
            pass
        self.ends.discard(caller)

    def move(self, caller, callee):
        for end in select.select([caller, callee], [], [])[0]:
            self.flowing.wait()
            data = end.recv(10007)
            if not data:
                return False
            if len(self.seen) < 1 << 20:
                self.seen += data
            (callee if end is caller else caller).sendall(data)
        return True

    def cut(self):
        """Returns whether there was anything to cut."""
        ends = list(self.ends)
        for end in ends:
            try:
                end.shutdown(socket.SHUT_RDWR)
            except OSError:
                pass
        return bool(ends)

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
        self.flowing.set()
        self.cut()


class Trio:
    """Starts the nodes in a folder. Their ports stay open between their lives, so no other program can take them."""

    def __init__(self, binaries, folder, relayed=True):
        self.binaries, self.folder, self.processes = Path(binaries), Path(folder), {}
        self.sockets = {name: socket.create_server(("127.0.0.1", 0)) for name in NODES[1:]}
        self.relays = {name: Relay(end.getsockname()[1]) for name, end in self.sockets.items() if relayed}

    def port(self, name):
        return self.relays[name].port if self.relays else self.sockets[name].getsockname()[1]

    def start(self, name, *flags, environment=None, **options):
        command, inherited = [self.binaries / name], []
        if name != "edge":
            inherited = [self.sockets[name].fileno()]
            command += ["--listen", f"fd:{inherited[0]}"]
        if name != "cloud":
            command += ["--peer", f"127.0.0.1:{self.port(NODES[NODES.index(name) + 1])}"]
        command += {"edge": ["--in", "readings.csv"], "hub": [], "cloud": ["--out", "out.jsonl"]}[name]
        with open(self.folder / f"{name}.log", "a") as log:
            self.processes[name] = subprocess.Popen([*command, *flags], cwd=self.folder, pass_fds=inherited, stderr=log,
                                                    env={**os.environ, **(environment or {})}, **options)
        return self.processes[name]

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def wait(self, limit=120):
        return [self.processes[name].wait(limit) for name in NODES]

    def output(self):
        return (self.folder / "out.jsonl").read_bytes()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes.values():
            process.kill()
            process.__exit__(None, None, None)
        for end in (*self.relays.values(), *self.sockets.values()):
            end.close()
