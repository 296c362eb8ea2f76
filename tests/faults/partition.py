#!/usr/bin/env python3
"""usage: partition.py SIO [SECONDS]

Runs two nodes under load in two network namespaces of its own, over TLS, with a spool and checkpoints. The network is
parted for SECONDS (120), and then loses a fifth of its packets. Needs root, and iproute2.
"""

import os
import random
import re
import select
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

sys.path += [str(Path(__file__).resolve().parents[1] / folder) for folder in ("lib", "system/node")]
import test_links  # noqa: E402

NEAR, FAR, BETWEEN = (f"sio-{os.getpid()}-{name}" for name in ("near", "far", "between"))
ALL_PROTOCOLS, SOL_PACKET, PACKET_VNET_HDR = 3, 263, 15
RATE = 5000
LOSSY_S = 30
CATALOG = (test_links.PAIR % "batch: 20ms, spool: 100 MB").replace("far: {}", 'far: { address: "10.77.0.2:7100" }')


def inside(namespace, command):
    return ["ip", "netns", "exec", namespace, *command.split()]


def carry():
    """The wire, in a namespace between the two. Each line of its input is the percentage of packets to lose."""
    ends = [socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ALL_PROTOCOLS)) for _ in range(2)]
    for end, name in zip(ends, ("wire1", "wire2")):
        end.setsockopt(SOL_PACKET, PACKET_VNET_HDR, 1)  # Checksums that are yet to be filled in stay so.
        end.bind((name, 0))
    dice, percent = random.Random(1), 0
    while True:
        for end in select.select([*ends, sys.stdin], [], [])[0]:
            if end is sys.stdin:
                percent = int(sys.stdin.readline())
            elif (packet := end.recv(1 << 17)) and dice.uniform(0, 100) >= percent:
                ends[end is ends[0]].send(packet)


def wire_up(stack):
    for namespace in (NEAR, FAR, BETWEEN):
        subprocess.run(["ip", "netns", "add", namespace], check=True)
        stack.callback(subprocess.run, ["ip", "netns", "delete", namespace], check=True)
    for number, namespace in enumerate((NEAR, FAR), 1):
        for where, command in ((namespace, f"link add wire gso_max_segs 1 type veth peer wire{number} netns {BETWEEN}"),
                               (namespace, f"address add 10.77.0.{number}/24 dev wire"),
                               (namespace, "link set wire up"), (BETWEEN, f"link set wire{number} up")):
            subprocess.run(inside(where, f"ip {command}"), check=True)
    wire = subprocess.Popen([*inside(BETWEEN, ""), sys.executable, "-B", "-c", "import partition; partition.carry()"],
                            cwd=Path(__file__).parent, stdin=subprocess.PIPE, text=True)
    stack.callback(wire.kill)
    return wire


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


def check_refusals(sio, folder):
    """A link that is plain without the catalog saying so stays on loopback."""
    (folder / "p.yaml").write_text(test_links.PAIR % "batch: 20ms")
    subprocess.run([Path(sio).resolve(), "build", "p.sio", "-o", "plain"], cwd=folder, check=True)
    for namespace, command in ((NEAR, "plain/near --peer 10.77.0.2:7101"), (FAR, "plain/far --listen 10.77.0.2:7101")):
        done = subprocess.run(inside(namespace, command), cwd=folder, input="", capture_output=True, text=True,
                              timeout=60, check=False)
        assert done.returncode == 2 and "beyond loopback" in done.stderr, done.stderr


def main(sio, parted_s=120):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "p.sio").write_text(test_links.COUNTER)
        (folder / "p.yaml").write_text(CATALOG)
        subprocess.run([Path(sio).resolve(), "build", "p.sio", "-o", "."], cwd=folder, check=True)
        wire = wire_up(stack)
        nodes = [subprocess.Popen(inside(namespace, command), cwd=folder, stdin=subprocess.PIPE) for namespace, command
                 in ((NEAR, "./near --state near-state"), (FAR, "./far --state far-state --out out.jsonl"))]
        for node in nodes:
            stack.callback(node.kill)
        check_refusals(sio, folder)
        count, first = feed(nodes, 0, 5)
        print(f"whole: at most {first} kB resident", flush=True)
        for percent, seconds in ((100, int(parted_s)), (20, LOSSY_S)):
            print(percent, file=wire.stdin, flush=True)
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
