#!/usr/bin/env python3
"""What checkpoints and TLS cost in CPU time.

A job that gets a fifth of a busy machine would meet five times the checkpoints. So their interval is stretched by as
much as the job without them has just been, which on a quiet machine is not at all.
"""

import os
import shutil
import statistics
import time

from links import both, free_port
from measure import Bench, print_bar

ROWS = 4_000_000
TURNS = 3
EVERY = "?every=${EVERY}"  # The node expands it.
PROGRAM = """\
type Sale = { shop :: Int, amount :: Int }
main = (streamSource "sales" :: Stream Sale) |> streamFilter (\\s -> s.amount >= 0)
  |> streamByKey .shop (streamMap .amount >>> streamWindow (chop 1000) >>> streamMap sum) |> streamSink
"""
CATALOG = """\
nodes: {{ edge: {{}}, cloud: {{}} }}
link_defaults: {{ transport: {transport} }}
sources: {{ sales: {{ node: edge }} }}
sinks: {{ main: {{ node: cloud }} }}
operators: {{ filter: {{ node: edge }}, byKey: {{ node: cloud }} }}
"""


def write_sales(bench, keys, repeats):
    rows = "".join(f"{row * 7919 % keys},{row % 997}\n" for row in range(ROWS))
    with open(bench.folder / "sales.csv", "w") as file:
        file.writelines(["shop,amount\n", *[rows] * repeats])


def compare(bench, commands):
    """What each costs beyond the first, as the median over the turns, since a shared machine's speed drifts.
    Every run starts with no state."""
    runs, digests = {name: [] for name in commands}, set()
    for name, command in [*commands.items()] * TURNS:
        for state in bench.folder.glob("state*"):
            shutil.rmtree(state)
        start = time.monotonic()
        result = bench.once(*command)
        runs[name].append((result.seconds, elapsed := time.monotonic() - start))
        if name == next(iter(commands)):
            os.environ["EVERY"] = f"{max(1, elapsed / result.seconds) * 1000:.0f}ms"
        digests.add(result.digest)
    bench.require(len(digests) == 1, "the outputs differ")
    for name, times in runs.items():
        cpu, elapsed = map(statistics.median, zip(*times))
        print(f"  {name:<22}{cpu:6.2f} s of CPU{elapsed:6.2f} s elapsed")
        bench.require(elapsed > 2, "the run is too short to meet its checkpoints; give it more rows")
    first = next(iter(runs.values()))
    return [statistics.median(own[0] / base[0] for own, base in zip(times, first)) - 1 for times in runs.values()]


def pair(bench, transport, *states):
    (bench.folder / "pair.yaml").write_text(CATALOG.format(transport=transport))
    nodes = bench.build(bench.folder / "sales.sio", "--catalog=pair.yaml", "--no-rewrite", name=transport)
    port = free_port()
    return both([nodes / "edge", "--in=sales.csv", f"--peer=:{port}", *states[:1]],
                [nodes / "cloud", f"--listen=:{port}", *states[1:]])


def main():
    bench = Bench()
    (bench.folder / "sales.sio").write_text(PROGRAM)
    node = [bench.build(bench.folder / "sales.sio") / "main", "--in=sales.csv"]
    for keys, repeats in ((1_000_000, 30), (10_000, 36)):
        print(f"{ROWS * repeats:,} rows with {keys:,} keys, on one node")
        write_sales(bench, keys, repeats)
        _, cost, strict = compare(bench, {"no state": node, "--state": [*node, "--state=state"],
                                          "every second": [*node, f"--state=state{EVERY}"]})
        print_bar("checkpoints cost under 10%", f"{cost:.1%}", cost < 0.1)
        print(f"  with every=1s they cost {strict:.1%}")
    print("The same, with every row sent over a link")
    costs = compare(bench, {"tcp": pair(bench, "tcp"), "tls": pair(bench, "tls"),
                            "tcp and --state": pair(bench, "tcp", *(f"--state=state{n}{EVERY}" for n in (1, 2)))})
    print_bar("checkpoints cost under 10%", f"{costs[2]:.1%}", costs[2] < 0.1)
    print(f"  TLS costs {costs[1]:.0%}")
    bench.finish()


if __name__ == "__main__":
    main()
