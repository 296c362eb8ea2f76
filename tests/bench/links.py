#!/usr/bin/env python3
"""What a link between two nodes costs: CPU, bytes, latency, and the time for a mark to close a window behind it."""

import json
import os
import socket
import statistics
import subprocess
import threading
import time
from contextlib import contextmanager
from datetime import datetime

from measure import HERE, Bench, print_bar, print_growth

ROWS = 10_000_000
PINGS = 3000
CATALOG = """\
nodes: {{ edge: {{}}, cloud: {{}} }}
link_defaults: {{ batch: {batch} }}
sources: {{ {source}: {{ node: edge }} }}
sinks: {{ main: {{ node: cloud }} }}
operators: {{ {last}: {{ node: edge }}{more} }}
"""
ECHO = 'main = (streamSource "in" :: Stream Int) |> streamFilter (>= 0) |> streamSink\n'
SILENT = """\
main = (streamSource "in" :: Stream Int) |> streamFilter (>= 0)
  |> streamWindowSpan (tumbling 300ms) |> streamNamed "span" |> streamMap .end |> streamSink
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def build(bench, name, program, batch, source, last, first=None):
    catalog = bench.folder / f"{name}.yaml"
    more = f", {first}: {{ node: cloud }}" if first else ""
    catalog.write_text(CATALOG.format(batch=batch, source=source, last=last, more=more))
    (bench.folder / f"{name}.sio").write_text(program)
    return bench.build(bench.folder / f"{name}.sio", "--no-rewrite")


def node_commands(nodes, port, *edge_options, through=None):
    return ([nodes / "edge", "--peer", f"cloud=127.0.0.1:{through or port}", *edge_options],
            [nodes / "cloud", "--listen", f"127.0.0.1:{port}"])


def both(edge, cloud):
    """A command that runs two. The shell waits for both, so their CPU time is its children's."""
    return ["sh", "-c", f"{' '.join(map(str, cloud))} & {' '.join(map(str, edge))}; wait"]


def forward(source, target, counts):
    while block := source.recv(65536):
        counts.append(len(block))
        target.sendall(block)
    target.shutdown(socket.SHUT_WR)


def count_bytes(bench, nodes, samples):
    """Both ways, through a proxy."""
    port, counts = free_port(), []
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        edge, cloud = node_commands(nodes, port, "--in", samples, through=proxy.getsockname()[1])
        with subprocess.Popen(cloud, stdout=subprocess.DEVNULL), subprocess.Popen(edge, cwd=bench.folder):
            near = proxy.accept()[0]
            time.sleep(0.2)
            far = socket.create_connection(("127.0.0.1", port))
            back = threading.Thread(target=forward, args=(far, near, counts))
            back.start()
            forward(near, far, counts)
            back.join()
    return sum(counts)


def throughput(bench):
    make = bench.compile("tools/make_samples.c")
    samples, tenth = bench.generate("samples.csv", make, ROWS), bench.generate("tenth.csv", make, ROWS // 10)
    nodes = build(bench, "steps", (HERE / "jobs/steps.sio").read_text(), "20ms", "wrist", "map", "filterAcc")
    results = bench.in_turns({"sio": both(*node_commands(nodes, free_port(), "--in", samples)),
                              "tenth": both(*node_commands(nodes, free_port(), "--in", tenth)),
                              "hand": [bench.compile("rivals/steps_by_hand.c"), samples]})
    bench.require(results["sio"].digest == results["hand"].digest, "two nodes disagree with the hand-written C")
    ratio = results["sio"].seconds / results["hand"].seconds
    print_bar("steps cut in two take no more CPU than the hand-written C alone", f"{ratio:.2f}x", ratio <= 1)
    print_growth(results["tenth"], results["sio"])
    with open(tenth) as rows:
        size = count_bytes(bench, nodes, tenth) / sum(row.endswith(",0\n") for row in rows)
    print_bar("at most 6 bytes for a timed Int", f"{size:.2f} bytes", size <= 6)


@contextmanager
def pipeline(first, second):
    """Gives the descriptors that write to one command and read from the other."""
    with subprocess.Popen(second, stdout=subprocess.PIPE) as out:
        with subprocess.Popen(first, stdin=subprocess.PIPE) as into:
            yield into.stdin.fileno(), out.stdout.fileno()


def ping(into, out, number):
    time.sleep(0.001)
    line, start = f"{number}\n".encode(), time.perf_counter()
    os.write(into, line)
    is_echoed = os.read(out, 100) == line
    return time.perf_counter() - start if is_echoed else None


def latency(bench):
    nodes = build(bench, "echo", ECHO, "0ms", "in", "filter")
    relay, port = bench.compile("tools/relay.c"), str(free_port())
    with pipeline(*node_commands(nodes, free_port())) as ours:
        with pipeline([relay, "dial", port], [relay, "listen", port]) as bare:
            times = [(ping(*ours, number), ping(*bare, number)) for number in range(PINGS)][100:]
    bench.require(all(None not in pair for pair in times), "an event came out changed")
    cuts = [statistics.quantiles(side, n=100) for side in zip(*times)]
    for name, index in ("median", 49), ("99th percentile", 98):
        ours, bare = cuts[0][index], cuts[1][index]
        print_bar(f"one event over an idle link within twice a bare socket, {name}",
                  f"{ours / bare:.2f}x ({ours * 1e6:.0f} us against {bare * 1e6:.0f} us)", ours <= 2 * bare)


def closing(bench):
    delays = []
    with pipeline(*node_commands(build(bench, "silent", SILENT, "20ms", "in", "filter", "span"), free_port())) as ends:
        for _ in range(20):
            os.write(ends[0], b"1\n-1\n")
            end = datetime.fromisoformat(json.loads(os.read(ends[1], 100)).replace("Z", "+00:00"))
            delays.append(time.time() - end.timestamp())
    print_bar("on silent input, a window behind a filter and a link closes within 100 ms of its end",
              f"{statistics.median(delays) * 1e3:.0f} ms, at worst {max(delays) * 1e3:.0f} ms", max(delays) <= 0.1)


def main():
    bench = Bench()
    throughput(bench)
    latency(bench)
    closing(bench)
    bench.finish()


if __name__ == "__main__":
    main()
