#!/usr/bin/env python3
"""MQTT to MQTT at QoS 1 with --state, through a Mosquitto on loopback, beside the first release and Node-RED."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

from links import free_port
from measure import FIRST_RELEASE, Bench, print_bar, rival, running

MESSAGES = 100_000
TURNS = 3
SOURCE = '(streamSource "in" :: Stream { n :: Int, celsius :: Float })'
PROGRAM = f"""\
main = {SOURCE} |> streamMap convert |> streamSink
convert r = {{ n = r.n, fahrenheit = r.celsius * 1.8 + 32 }}
"""
CATALOG = "nodes: { main: { connectors: [mqtt] } }\n"
BROKER = "listener {port} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0\nlog_dest stderr\nlog_type subscribe\n"


def wait_for(condition, what):
    deadline = time.monotonic() + 30
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"gave up waiting for {what}")
        time.sleep(0.02)


def cpu_seconds(process):
    """Of all its threads so far."""
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{process.pid}/task").glob("*/schedstat")) / 1e9


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def messages_a_second(bench, feeder, command_for, count):
    """Of CPU, from when the relay has subscribed until its last message has arrived."""
    port, log = free_port(), bench.folder / "broker.log"
    (bench.folder / "broker.conf").write_text(BROKER.format(port=port))
    (bench.folder / "rows.csv").write_text("n,celsius\n" + "".join(f"{n},{n % 40}.5\n" for n in range(count)))
    shutil.rmtree(bench.folder / "state", ignore_errors=True)
    broker = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
    with open(log, "w") as said, open(bench.folder / "got", "w") as got, \
            running(bench, broker, "-c", "broker.conf", stderr=said):
        wait_for(lambda: is_listening(port), "the broker")
        with running(bench, "mosquitto_sub", "-h", "127.0.0.1", "-p", port, "-t", "out", "-C", count, stdout=got) \
                as reader, running(bench, *command_for(port), stdout=subprocess.DEVNULL) as relay:
            wait_for(lambda: len(log.read_text().splitlines()) >= 2, "both subscriptions")
            before = cpu_seconds(relay)
            bench.call(feeder, "--in=rows.csv", f"--out=mqtt://127.0.0.1:{port}/in")
            reader.wait(300)
            seconds = cpu_seconds(relay) - before
    rows = [json.loads(line) for line in (bench.folder / "got").read_text().splitlines()]
    bench.require(rows == [{"n": n, "fahrenheit": (n % 40 + 0.5) * 1.8 + 32} for n in range(count)], "the rows differ")
    return count / seconds


def sio_relay(node):
    return lambda port: [node, f"--in=mqtt://127.0.0.1:{port}/in", f"--out=mqtt://127.0.0.1:{port}/out",
                         "--state=state"]


def node_red_relay(bench, node_red):
    """It keeps nothing on disk, so it has less to do."""
    convert = "const r = msg.payload; msg.payload = { n: r.n, fahrenheit: r.celsius * 1.8 + 32 }; return msg;"

    def command(port):
        drawn = {"z": "flow", "x": 0, "y": 0}
        ends = {"broker": "broker", "qos": "1", **drawn}
        (bench.folder / "flow.json").write_text(json.dumps([
            {"id": "flow", "type": "tab"},
            {"id": "broker", "type": "mqtt-broker", "broker": "127.0.0.1", "port": port},
            {"id": "in", "type": "mqtt in", "topic": "in", "datatype": "json", "wires": [["convert"]], **ends},
            {"id": "convert", "type": "function", "func": convert, "outputs": 1, "wires": [["out"]], **drawn},
            {"id": "out", "type": "mqtt out", "topic": "out", "wires": [], **ends}]))
        return [node_red, "--no-telemetry", "--userDir", bench.folder, "-D", "httpAdminRoot=false", "-D",
                "httpNodeRoot=false", "-D", "uiHost=127.0.0.1", bench.folder / "flow.json"]
    return command


def main():
    bench = Bench()
    (bench.folder / "relay.sio").write_text(PROGRAM)
    (bench.folder / "relay.yaml").write_text(CATALOG)
    node = bench.build(bench.folder / "relay.sio", "--catalog=relay.yaml") / "main"
    (bench.folder / "feed.sio").write_text(f"main = streamSink {SOURCE}\n")
    feeder = bench.build(bench.folder / "feed.sio", "--catalog=relay.yaml") / "main"
    relays = {"sio": (sio_relay(node), MESSAGES)}
    if first := rival(FIRST_RELEASE):
        bench.call(first, "build", "relay.sio", "--catalog=relay.yaml", "-o", "first", capture_output=True)
        relays["the first release"] = sio_relay("first/main"), MESSAGES
    if node_red := rival("node-red"):
        relays["Node-RED"] = node_red_relay(bench, node_red), MESSAGES // 4
    turns = [{name: messages_a_second(bench, feeder, *relay) for name, relay in relays.items()} for _ in range(TURNS)]
    rates = {name: max(turn[name] for turn in turns) for name in relays}
    for name, rate in rates.items():
        print(f"  {name:<20}{rate:10,.0f} messages a CPU-second; sio is {rates['sio'] / rate:.2f}x")
    if first:
        ratio = rates["sio"] / rates["the first release"]
        print_bar("2.5 times the first release", f"{ratio:.2f}x", ratio >= 2.5)
    bench.finish()


if __name__ == "__main__":
    main()
