#!/usr/bin/env python3
"""usage: allocations.py SIO

Fails each allocation in turn, in each node of a plan with --state and a spool. The node must carry on or stop with an
error, and once it is started again the output must be that of an undisturbed run. Then the same is done with TLS, whose
handshakes make thousands of allocations, so there ever more are skipped.
"""

import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

import faults
import three_nodes

ROWS = 3000
LIMIT_S = 60


def run(folder, victim, environment):
    """Returns the output, and the victim's log."""
    for name in three_nodes.NODES:
        shutil.rmtree(Path(folder, f"state-{name}"), ignore_errors=True)
        Path(folder, f"{name}.log").write_text("")
    with three_nodes.Trio(Path(folder, "bin"), folder, relayed=False) as nodes:
        for name in three_nodes.NODES:
            nodes.start(name, f"--state=state-{name}", environment=environment if name == victim else None)
        limit = time.monotonic() + LIMIT_S
        while nodes.processes["edge"].poll() != 0 or nodes.processes["hub"].poll() != 0:
            assert time.monotonic() < limit, [nodes.log(name) for name in three_nodes.NODES]
            if status := nodes.processes[victim].poll():
                assert status == 1 and "error: " in nodes.log(victim), f"{victim}: {status}: {nodes.log(victim)}"
                nodes.start(victim, f"--state=state-{victim}")
            time.sleep(0.002)
        nodes.processes["cloud"].terminate()  # It has everything, but may not have heard the goodbye.
        status, log = nodes.processes["cloud"].wait(LIMIT_S), nodes.log("cloud")
        assert status in (0, -signal.SIGTERM) or "error: " in log, f"cloud: {status}: {log}; {victim} had {environment}"
        return nodes.output(), nodes.log(victim)


def sweep(sio, folder, links, growth, environment=None):
    """Returns how many allocations were failed in each node."""
    three_nodes.build(sio, folder, *links, environment)
    Path(folder, "readings.csv").write_text(three_nodes.readings(ROWS))
    mishap = {"LD_PRELOAD": str(three_nodes.build_mishaps(folder)), "MISHAP": "allocation"}
    expected, counts = run(folder, "edge", {})[0], dict.fromkeys(three_nodes.NODES, 0)
    assert expected.count(b"\n") > ROWS / 10
    for victim in three_nodes.NODES:
        turn, log = 1, "mishap"
        while "mishap" in log:
            output, log = run(folder, victim, {**mishap, "MISHAP_AT": str(turn)})
            assert output == expected, f"wrong output when allocation {turn} of {victim} failed: {log}"
            counts[victim] += "mishap" in log
            turn = int(turn * growth) + 1
    return counts


def main(sio):
    for kind, links, growth in (("plain", (faults.LINKS[0], "batch: 5ms"), 1), ("TLS", faults.LINKS, 1.05)):
        with tempfile.TemporaryDirectory() as folder:
            counts = sweep(Path(sio).resolve(), folder, links, growth)
        print(f"{kind}: the same output after failing allocations:",
              ", ".join(f"{count} in {name}" for name, count in counts.items()), flush=True)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
