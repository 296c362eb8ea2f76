#!/usr/bin/env python3
"""usage: partition.py SIO [SECONDS]

Runs two nodes under load in two network namespaces of its own, over TLS, with a spool and checkpoints. The network is
parted for SECONDS (120), and then loses a fifth of its packets. Needs root, and iproute2.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import test_links

NEAR, FAR = (f"sio-{os.getpid()}-{name}" for name in ("near", "far"))
RATE = 20000
LOSSY_S = 30
CATALOG = (test_links.PAIR % "batch: 20ms, spool: 100 MB").replace("far: {}", 'far: { address: "10.77.0.2:7100" }')


def inside(namespace, command):
    return ["ip", "netns", "exec", namespace, *command.split()]


def wire_up(stack):
    for namespace in (NEAR, FAR):
        subprocess.run(["ip", "netns", "add", namespace], check=True)
        stack.callback(subprocess.run, ["ip", "netns", "delete", namespace], check=True)
    subprocess.run(inside(NEAR, f"ip link add wire type veth peer name wire netns {FAR}"), check=True)
    for number, namespace in enumerate((NEAR, FAR), 1):
        subprocess.run(inside(namespace, f"ip address add 10.77.0.{number}/24 dev wire"), check=True)
        subprocess.run(inside(namespace, "ip link set wire up"), check=True)


def lose(percent):
    for namespace in (NEAR, FAR):
        subprocess.run(inside(namespace, f"tc qdisc replace dev wire root netem loss {percent}%"), check=True)


def resident_kb(process):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1])


def feed(nodes, first, seconds):
    """Gives the next number, and the most memory that each node held."""
    start, count, most = time.monotonic(), first, [0, 0]
    while count < first + seconds * RATE:
        nodes[0].stdin.write("".join(f"{n}\n" for n in range(count, count + RATE // 20)).encode())
        nodes[0].stdin.flush()
        count += RATE // 20
        most = [max(size, resident_kb(node)) for size, node in zip(most, nodes)]
        time.sleep(max(0, start + (count - first) / RATE - time.monotonic()))
    return count, most


def main(sio, parted_s=120):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "p.sio").write_text(test_links.COUNTER)
        (folder / "p.yaml").write_text(CATALOG)
        subprocess.run([Path(sio).resolve(), "build", "p.sio", "-o", "."], cwd=folder, check=True)
        wire_up(stack)
        nodes = [subprocess.Popen(inside(namespace, command), cwd=folder, stdin=subprocess.PIPE) for namespace, command
                 in ((NEAR, "./near --state near-state"), (FAR, "./far --state far-state --out out.jsonl"))]
        for node in nodes:
            stack.callback(node.kill)
        count, first = feed(nodes, 0, 5)
        print(f"whole: at most {first} kB resident", flush=True)
        for percent, seconds in ((100, int(parted_s)), (20, LOSSY_S)):
            lose(percent)
            count, most = feed(nodes, count, seconds)
            print(f"{percent}% lost for {seconds} s: at most {most} kB resident", flush=True)
            assert most[0] < first[0] + 20000 and most[1] < first[1] + 2000, "memory grew"
        start = time.monotonic()
        nodes[0].stdin.close()
        assert [node.wait(900) for node in nodes] == [0, 0]
        assert (folder / "out.jsonl").read_text() == "".join(f"{n}\n" for n in range(count)), "wrong output"
        print(f"all {count} events came once and in order, the last {time.monotonic() - start:.0f} s after the end")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
