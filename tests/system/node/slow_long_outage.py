"""A serial port cannot be made to wait, so it is read onto the disk while what it feeds can take no more."""

import contextlib
import json
import os
import select
import signal
import time
from datetime import datetime

from clocks import YEAR_S, Clocks
from live import ECHO, PATIENCE_S, LiveTest, SerialPort, free_port, row

CATALOG = "nodes: { near: {}, far: {} }\nsources: { rows: { node: near } }\nsinks: { main: { node: far } }\n"
WINDOWS = ECHO.replace("streamSink rows", "streamSink (streamWindow (chopTime 100ms) (streamWithTime rows))")


def wide(start, end):
    """A thousand of them are more than a link or a sink holds in memory."""
    return [row(n, "x" * 1200) for n in range(start, end)]


class LongOutageTest(LiveTest):
    def setUp(self):
        super().setUp()
        self.sensor, self.port, self.metrics = SerialPort(self.folder / "ttyUSB0"), free_port(), free_port()
        self.sensor.plug()
        self.addCleanup(self.sensor.unplug)
        os.set_blocking(self.sensor.ends[0], False)

    def build(self, program=ECHO, catalog=CATALOG):
        self.write("p.sio", program)
        self.write("p.yaml", catalog)
        self.sio("build", "p.sio", "-o", "bin")

    def near(self, *flags, prefix=()):
        return self.start(*prefix, "bin/near", f"--peer=:{self.port}", "--in=ttyUSB0",
                          f"--metrics=:{self.metrics}", *flags)

    def far(self):
        return self.start("bin/far", f"--listen=:{self.port}", "--out=out.jsonl")

    def spooled(self):
        with self.dial(self.metrics) as peer:
            peer.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
            return next(int(line.split()[-1]) for line in peer.makefile()
                        if line.startswith("sio_spool_bytes") and '"source"' in line)

    def send(self, lines):
        """A real port would lose what this one makes the sensor wait with."""
        data = "".join(line + "\n" for line in lines).encode()
        while data:
            self.assertTrue(select.select([], self.sensor.ends[:1], [], PATIENCE_S)[1], "the port is not read")
            data = data[os.write(self.sensor.ends[0], data):]
        self.eventually(lambda: self.spooled() >= 0 and not select.select(self.sensor.ends[1:], [], [], 0)[0])
        self.spooled()

    def test_a_link_that_is_down_through_restarts(self):
        self.build()
        for start, how in (0, signal.SIGKILL), (1000, signal.SIGTERM), (2000, signal.SIGKILL):
            near = self.near("--state=state")
            self.send(wide(start, start + 1000))
            self.assertGreater(self.spooled(), start * 1200)
            near.send_signal(how)
            near.wait()
        near = self.near("--state=state")
        self.far()
        self.send(wide(3000, 3100))
        self.expect(wide(0, 3100))
        self.eventually(lambda: not any(path.stat().st_size for path in self.folder.glob("state/journal-*")))
        self.assertNotIn("journal", self.stop(near))

    def test_a_sink_that_is_down_without_state_and_a_stop_that_waits_for_it(self):
        self.build(catalog="nodes: { main: { connectors: [tcp] } }")
        node = self.start("bin/main", "--in=ttyUSB0", f"--out=tcp://:{self.port}?listen=true",
                          f"--metrics=:{self.metrics}")
        self.send(wide(0, 3000))
        self.assertGreater(self.spooled(), 0)
        node.send_signal(signal.SIGTERM)
        self.assertEqual(self.dial(self.port).makefile().read().splitlines(), wide(0, 3000))
        self.finish(node)

    def test_rows_keep_their_arrival_times_on_both_sides_of_a_step_of_the_clock(self):
        self.build(WINDOWS, CATALOG)
        clocks = Clocks(self.folder)
        near = self.near("--state=state", prefix=clocks.prefix)
        self.send(wide(0, 1000))
        self.eventually(lambda: self.send(wide(-1, 0)) or self.spooled() > 0)
        self.send(wide(1000, 1001))
        stepped_at = time.time()
        clocks.step(YEAR_S)
        self.spooled()
        self.send(wide(1001, 1002))
        sent_at = clocks.now()
        near.kill()
        near.wait()
        self.near("--state=state", prefix=clocks.prefix)
        self.far()
        self.eventually(lambda: any('"n":1001' in line for line in self.lines()))
        times = {value["n"]: datetime.fromisoformat(at).timestamp()
                 for line in self.lines() for at, value in json.loads(line)}
        self.assertLess(times[1000], stepped_at)
        self.assertTrue(stepped_at + YEAR_S < times[1001] < sent_at)
        self.assertLess(len(self.lines()), 10 * (clocks.now() - YEAR_S - times[0]) + 3, "no windows for the step")

    def test_without_room_it_says_that_rows_may_be_lost(self):
        self.build()
        self.environment["TMPDIR"] = str(self.folder / "absent")
        near = self.near()
        self.assertIn("far", near.stderr.readline())
        while not select.select([near.stderr], [], [], 0.001)[0]:
            with contextlib.suppress(BlockingIOError):
                self.sensor.send(wide(0, 1)[0] + "\n")
        self.assertIn("no room on disk", near.stderr.readline())
        self.far()
        self.eventually(self.lines)
        self.stop(near, 4)
