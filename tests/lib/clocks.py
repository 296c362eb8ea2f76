"""Gives nodes clocks that run fast and can be stepped, through clocks.c. The nodes must be linked dynamically."""

import struct
import subprocess
import time
from pathlib import Path

YEAR_S = 365 * 86400
NEVER = 2**63 - 1


class Clocks:
    def __init__(self, folder, speed=1):
        self.speed, self.origin, self.offset = speed, time.monotonic_ns(), 0
        self.path = Path(folder) / "clocks"
        self.path.write_bytes(struct.pack("qqqq", self.origin, speed, 0, NEVER))
        library = Path(folder) / "clocks.so"
        subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", Path(__file__).with_suffix(".c"), "-o", library],
                       check=True)
        self.prefix = ["env", f"LD_PRELOAD={library}", f"CLOCKS={self.path}"]

    def steady(self):
        """In seconds, as the nodes have it."""
        return (self.origin + (time.monotonic_ns() - self.origin) * self.speed) / 1e9

    def now(self):
        return time.time() + self.steady() - time.monotonic() + self.offset

    def step(self, seconds):
        self.offset += seconds
        with self.path.open("r+b", buffering=0) as file:
            file.seek(16)
            file.write(struct.pack("q", int(self.offset * 1e9)))

    def slow_down(self):
        """For the last thing that a test does, if the nodes need real time for it."""
        with self.path.open("r+b", buffering=0) as file:
            file.seek(24)
            file.write(struct.pack("q", time.monotonic_ns()))
