"""For tests of nodes that wait for their input: everything is on loopback, and every wait is bounded."""

import atexit
import os
import pty
import random
import signal
import socket
import time
import tty
from pathlib import Path

from support import SIO, SioTest

PATIENCE_S = int(os.environ.get("PATIENCE_S", 60))

ECHO = """
rows :: Stream { id :: String, n :: Int }
rows = streamSource "rows"
main = streamSink rows
"""


def row(n, name="a"):
    return f'{{"id":"{name}","n":{n}}}'


def rows(numbers):
    return [row(n) for n in numbers]


def free_port():
    """One that stays free until its test uses it: the kernel picks only higher ones, and an abstract socket, which
    lasts as long as this process, keeps other tests off it."""
    while True:
        port, claim = random.SystemRandom().randrange(20000, 32768), socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0sio-test-port-{port}")
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            claim.close()
            continue
        atexit.register(claim.close)
        return port


class SerialPort:
    """A pseudo-terminal under a name that comes and goes, as a USB adapter's does."""

    def __init__(self, path):
        self.path, self.ends = Path(path), ()

    def plug(self, waiting=b""):
        self.ends = pty.openpty()
        tty.setraw(self.ends[1])
        os.write(self.ends[0], waiting)
        self.path.symlink_to(os.ttyname(self.ends[1]))

    def unplug(self):
        self.path.unlink(missing_ok=True)
        for end in self.ends:
            os.close(end)
        self.ends = ()

    def send(self, text):
        os.write(self.ends[0], text.encode())


class LiveTest(SioTest):
    def eventually(self, probe, what="the condition"):
        give_up = time.monotonic() + PATIENCE_S
        while not (result := probe()):
            self.assertLess(time.monotonic(), give_up, f"waited in vain for {what}")
            time.sleep(0.01)
        return result

    def lines(self, name="out.jsonl"):
        path = self.folder / name
        return path.read_text().split("\n")[:-1] if path.exists() else []

    def append(self, name, text):
        with open(self.folder / name, "a", encoding="utf-8") as file:
            file.write(text)

    def expect(self, wanted, name="out.jsonl"):
        self.eventually(lambda: len(self.lines(name)) >= len(wanted), wanted[-1])
        self.assertEqual(self.lines(name), wanted)

    def interpret(self, *arguments, program=ECHO):
        self.write("p.sio", program)
        return self.start(SIO, "run", "p.sio", "--backend", "interp", *arguments)

    def finish(self, process, status=0, stdin=""):
        """Waits for its end, and gives its standard error."""
        _, errors = process.communicate(stdin, timeout=PATIENCE_S)
        self.assertEqual(process.returncode, status, errors)
        return errors

    def stop(self, process, status=0):
        process.send_signal(signal.SIGTERM)
        return self.finish(process, status)

    def dial(self, port):
        def attempt():
            try:
                return socket.create_connection(("127.0.0.1", port), PATIENCE_S)
            except ConnectionRefusedError:
                return None
        peer = self.eventually(attempt, f"port {port}")
        self.addCleanup(peer.close)
        return peer
