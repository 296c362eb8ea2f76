#!/usr/bin/env python3
"""A CPU-bound keyed job on one node and on two replicas; what replicas cost for each event; and how long
`sio run --adapt` pauses to move an operator. It needs two free cores.

    tests/bench/scaling.py SIO [throughput] [overhead] [pause]
"""

import json
import os
import re
import socket
import subprocess
import sys
import threading
import time

from measure import HERE, Bench, print_bar

ROWS, LIGHT_ROWS, TURNS = 300_000, 2_000_000, 5
JOB = "jobs/digests.sio"

POOL = """
require: { max_utilisation: 90% }
nodes: { edge: { cost: 0 }, cloud: { count: 2 } }
link_defaults: { batch: 5ms }
sources: { readings: { node: edge, rate: 200000/s } }
sinks: { main: { node: edge } }
operators: { digest: { service: 7us }, byKey: { keys: 10000 } }
"""

WIDE_POOL = """
require: { max_utilisation: 70% }
nodes: { edge: {}, cloud: { count: 10 }, store: {} }
links: [{ from: edge, to: cloud, batch: 5ms }, { from: cloud, to: store, batch: 5ms }]
sources: { readings: { node: edge, rate: 1000000/s } }
sinks: { main: { node: store } }
operators: { digest: { service: 6.5us }, byKey: { keys: 10000 } }
"""

# At 2,000 readings a second the edge is 20% busy.
EDGE = """
require: { max_utilisation: 80% }
nodes: { edge: { cost: 0, speed: 0.1 }, cloud: {} }
link_defaults: { batch: 1ms }
sources: { readings: { node: edge, rate: 2000/s } }
sinks: { main: { node: edge } }
operators: { digest: { service: 10us }, byKey: { keys: 10000 } }
"""


def run_plan(bench, folder, *options):
    """Gives the seconds until all nodes have ended, each one's CPU seconds, and the output."""
    plan = json.loads((folder / "plan.json").read_text())["plans"][0]
    listeners = {link["to"]: socket.create_server(("127.0.0.1", 0)) for link in plan["links"]}
    ports = {name: listener.getsockname()[1] for name, listener in listeners.items()}
    start, nodes, cpu = time.monotonic(), {}, {}
    for node in reversed(plan["nodes"]):
        name, kinds = node["name"], {each["kind"] for each in node["operators"]}
        inherited = [listeners[name].fileno()] if name in listeners else []
        command = [folder / name, *(f"--listen=fd:{descriptor}" for descriptor in inherited)]
        command += [f"--peer={link['to']}=127.0.0.1:{ports[link['to']]}" for link in plan["links"]
                    if link["from"] == name]
        command += ["--out=out.jsonl"] * ("sink" in kinds) + [*options] * ("source" in kinds)
        nodes[name] = subprocess.Popen(command, cwd=bench.folder, pass_fds=inherited)
    for listener in listeners.values():
        listener.close()
    for name, process in nodes.items():
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        bench.require(process.returncode == 0, f"{name} exited with status {process.returncode}")
        cpu[name] = usage.ru_utime + usage.ru_stime
    return time.monotonic() - start, cpu, (bench.folder / "out.jsonl").read_bytes()


def compare(bench, rows, rounds, catalog):
    """Each run of one node, and each of the plan that the catalog gives, taken in turns."""
    (bench.folder / "pool.yaml").write_text(catalog)
    setting = f"--set=rounds={rounds}"
    plans = [bench.build(JOB, setting, name=f"one{rounds}"),
             bench.build(JOB, setting, "--catalog=pool.yaml", name=f"many{rounds}")]
    runs = [[run_plan(bench, plan, f"--in={rows}") for plan in plans] for _ in range(TURNS)]
    bench.require(len({output for turn in runs for _, _, output in turn}) == 1, "the replicas' output differs")
    return zip(*runs)


def measure_throughput(bench, make):
    readings = bench.generate("readings.jsonl", make, ROWS)
    one, two = (min(runs, key=lambda run: run[0]) for runs in compare(bench, readings, 4000, POOL))
    print(f"  one node: {ROWS / one[0]:,.0f} rows/s; two replicas: {ROWS / two[0]:,.0f} rows/s")
    print(f"  the job takes {one[1]['main'] / ROWS * 1e6:.1f} us of CPU a row")
    print(f"  they got {one[1]['main'] / one[0]:.2f} of 1 core, and {sum(two[1].values()) / two[0]:.2f} of 2")
    print_bar("two replicas give 1.7 times the throughput", f"{one[0] / two[0]:.2f}x", one[0] / two[0] >= 1.7)


def measure_overhead(bench, make):
    def least(runs, prefix):
        seconds = min(sum(cpu[name] for name in cpu if name.startswith(prefix)) for _, cpu, _ in runs)
        return f"{seconds / LIGHT_ROWS * 1e9:.0f} ns"
    one, ten = compare(bench, bench.generate("light.jsonl", make, LIGHT_ROWS), 0, WIDE_POOL)
    print(f"  CPU a row with no digest to compute: one node {least(one, 'main')}; reading and splitting "
          f"{least(ten, 'edge')}, ten replicas {least(ten, 'cloud')}, collecting and writing {least(ten, 'store')}")


def feed(pipe, rows, is_moved, counts):
    """2,000 rows a second, and after two seconds ten times that, until a second after the move."""
    with open(pipe, "wb", buffering=0) as file:
        start, count, end = time.monotonic(), 0, None
        while count < len(rows) and (not end or time.monotonic() < end):
            time.sleep(0.002)
            elapsed = time.monotonic() - start
            due = min(int(2000 * elapsed + 18000 * max(elapsed - 2, 0)), len(rows))
            file.write(b"".join(rows[count:due]))
            count, end = due, end or (time.monotonic() + 1 if is_moved.is_set() else None)
    counts.append(count)


def measure_pause(bench, make):
    """Every row gives a result here, so the longest gap between results is the pause as a user sees it."""
    program = bench.folder / "each.sio"
    program.write_text((HERE / JOB).read_text().replace(" >>> streamWindow (tumbling 1min) >>> streamMap sum", ""))
    (bench.folder / "edge.yaml").write_text(EDGE)
    rows = bench.generate("many.jsonl", make, 2_000_000).read_bytes().splitlines(keepends=True)
    os.mkfifo(bench.folder / "pipe")
    run = subprocess.Popen([bench.sio, "run", program, "--catalog=edge.yaml", "--set=rounds=100", "--adapt",
                            "--in=pipe"], cwd=bench.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    is_moved, said, fed, output, arrivals = threading.Event(), [], [], [], []

    def listen():
        for line in run.stderr:
            said.append(line.decode())
            if b"held for" in line:
                is_moved.set()
    threads = [threading.Thread(target=listen),
               threading.Thread(target=feed, args=(bench.folder / "pipe", rows, is_moved, fed))]
    for thread in threads:
        thread.start()
    while chunk := os.read(run.stdout.fileno(), 1 << 20):
        output.append(chunk)
        arrivals.append(time.monotonic())
    for thread in threads:
        thread.join()
    bench.require(run.wait() == 0, "sio run --adapt failed")
    print("".join("  " + line for line in said), end="")

    (bench.folder / "fed.jsonl").write_bytes(b"".join(rows[:fed[0]]))
    undisturbed = bench.call(bench.sio, "run", program, "--set=rounds=100", "--in=fed.jsonl", capture_output=True)
    bench.require(b"".join(output) == undisturbed.stdout, "the output differs from an undisturbed run's")
    bench.require(len(re.findall("moves from edge to cloud, with its state", "".join(said))) == 1, "it did not move")
    gap = max(later - earlier for earlier, later in zip(arrivals, arrivals[1:]))
    print(f"  {fed[0]:,} rows and 10,000 keys: the longest gap in the output was {gap * 1000:.0f} ms")


def main():
    bench = Bench()
    make = bench.compile("tools/make_readings.c")
    parts = {"throughput": measure_throughput, "overhead": measure_overhead, "pause": measure_pause}
    for name in sys.argv[2:] or parts:
        parts[name](bench, make)
    bench.finish()


if __name__ == "__main__":
    main()
