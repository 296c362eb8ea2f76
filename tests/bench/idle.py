#!/usr/bin/env python3
"""What a node does while nothing arrives, with an open window, `follow=true` and `--state`."""

import re
import time
from pathlib import Path

from measure import Bench, print_bar, running

SETTLING_SECONDS, SECONDS = 5, 20
PROGRAM = 'main = (streamSource "rows" :: Stream Int) |> streamWindowAggregate (session 1h) sum |> streamSink\n'


def total(process, file, field):
    """Of a counter that the kernel keeps for each thread."""
    return sum(int(re.search(rf"^{field}:\s*(\d+)", path.read_text(), re.M)[1])
               for path in Path(f"/proc/{process.pid}/task").glob(f"*/{file}"))


def main():
    bench = Bench()
    (bench.folder / "idle.sio").write_text(PROGRAM)
    (bench.folder / "rows.jsonl").write_text("1\n")
    node = bench.build(bench.folder / "idle.sio") / "main"
    with running(bench, node, "--in=rows.jsonl?follow=true", "--out=sums.jsonl", "--state=state") as process:
        def counts():
            # The process's own file counts the writes of threads that have ended too.
            writes = re.search(r"syscw: (\d+)", Path(f"/proc/{process.pid}/io").read_text())[1]
            return total(process, "status", "voluntary_ctxt_switches"), int(writes)
        time.sleep(SETTLING_SECONDS)
        before = counts()
        time.sleep(SECONDS)
        wake_ups, writes = (now - then for now, then in zip(counts(), before))
        bench.require(process.poll() is None and before[1] > 0, "the node has ended, or has saved nothing")
    print_bar("at most one wake-up a second", f"{wake_ups} in {SECONDS} s", wake_ups <= SECONDS)
    print_bar("no writes", writes, writes == 0)
    bench.finish()


if __name__ == "__main__":
    main()
