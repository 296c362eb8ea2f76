"""A node with nothing to do sleeps, and still acts at once on a deadline or on input."""

import json
import time
from datetime import datetime
from pathlib import Path

from live import LiveTest

PROGRAM = """
rows = (streamSource "rows" :: Stream Int)
main = rows |> streamByKey even (streamWindowAggregate (session 1h) sum) |> streamSink
echo = rows |> streamWithTime |> streamSink
ends = rows |> streamTimeout 300ms |> streamWithTime |> streamSink
"""


def wake_ups(process):
    statuses = [(task / "status").read_text() for task in Path(f"/proc/{process.pid}/task").iterdir()]
    return sum(int(status.partition("\nvoluntary_ctxt_switches:")[2].split()[0]) for status in statuses)


class Idle(LiveTest):
    def stored(self):
        return {path: path.stat().st_mtime_ns for path in (self.folder / "state").rglob("*")}

    def rests(self, node):
        """Whether three seconds pass with a wake-up for each, and nothing written."""
        before, files, start = wake_ups(node), self.stored(), time.monotonic()
        time.sleep(3)
        return wake_ups(node) - before <= time.monotonic() - start + 1 and self.stored() == files

    def arrives_promptly(self):
        """One lucky row could meet a wake-up that was due anyway, but three at these distances could not."""
        delays = []
        for pause in 0.35, 0.5, 0.7:
            time.sleep(pause)
            count, written = len(self.lines("echo.jsonl")), time.time()
            self.append("rows.jsonl", "2\n")
            line = self.eventually(lambda: self.lines("echo.jsonl")[count:])[0]
            delays.append(datetime.fromisoformat(json.loads(line)[0]).timestamp() - written)
        return max(delays) < 0.15

    def times_out_promptly(self):
        delays = []
        for _ in range(3):
            count = len(self.lines("ends.jsonl"))
            self.append("rows.jsonl", "2\n")
            line = self.eventually(lambda: self.lines("ends.jsonl")[count:])[0]
            delays.append(time.time() - datetime.fromisoformat(json.loads(line)[0]).timestamp())
        return max(delays) < 0.15

    def test_it_wakes_once_a_second_and_for_what_is_due(self):
        self.write("p.sio", PROGRAM)
        self.write("rows.jsonl", "1\n")
        self.sio("build", "p.sio", "-o", "out")
        node = self.start("out/main", "--in=rows.jsonl?follow=true", "--state=state",
                          *(f"--out={name}={name}.jsonl" for name in ("main", "echo", "ends")))
        self.eventually(lambda: self.lines("ends.jsonl"))
        self.eventually(lambda: self.rests(node), "the node to rest")
        self.eventually(self.arrives_promptly, "rows to be read as they are written")
        self.eventually(lambda: self.rests(node), "the node to rest again")
        self.eventually(self.times_out_promptly, "timeouts to come on time")
        self.stop(node)
