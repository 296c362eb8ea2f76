"""Modbus against a pymodbus server, over TCP and over a pair of pseudo-terminals."""

import json
import os
import pty
import select
import struct
import threading
import tty

from brokers import Together
from live import free_port
from servers import ServerTest
from support import ROOT

METER = """
type Meter = { unit :: Int, temp :: Float, power :: Float, total :: Int, debt :: Int, exact :: Float, hot :: Bool,
               running :: Bool, open :: Bool, serial :: Int }
main = streamSink (streamSource "meter" :: Stream Meter)
"""
REGISTERS = {"temp": {"address": 0, "type": "int16", "scale": 0.1, "offset": -40},
             "power": {"address": 1, "type": "float32"},
             "total": {"address": 3, "type": "uint32", "word_order": "little"},
             "debt": {"address": 5, "type": "int64"},
             "exact": {"address": "0x0A", "type": "float64"},
             "hot": {"address": 0, "table": "input", "bit": 3},
             "running": {"address": 1, "table": "coil"},
             "open": {"address": 0, "table": "discrete"},
             "serial": 199}
TWO_SOURCES = """
first = streamSink (streamSource "a" :: Stream { unit :: Int, x :: Int })
second = streamSink (streamSource "b" :: Stream { unit :: Int, y :: Float })
"""


def load_tests(loader, tests, pattern):
    return Together(tests)


def words(form, value):
    packed = struct.pack(">" + form, value)
    return list(struct.unpack(f">{len(packed) // 2}H", packed))


def unit_of(temp):
    holding = words("h", temp) + words("f", 21.3) + words("I", 4000000000)[::-1] + words("q", -5) + [0] + words("d",
                                                                                                                0.1)
    return {"hr": holding + [0] * (199 - len(holding)) + [65535], "ir": [8], "co": [False, True], "di": [False]}


def reading(unit, temp):
    return {"unit": unit, "temp": temp, "power": 21.3, "total": 4000000000, "debt": -5, "exact": 0.1, "hot": True,
            "running": True, "open": False, "serial": 65535}


class ModbusTest(ServerTest):
    def server(self, place, units):
        return self.start("/usr/bin/python3", ROOT / "tests/lib/modbus_server.py", place, json.dumps(units))

    def readings(self, name="out.jsonl"):
        return [json.loads(line) for line in self.lines(name)]

    def test_a_register_map_through_outages_and_a_unit_that_does_not_answer(self):
        port = free_port()
        self.write("p.sio", METER)
        self.write("p.yaml", json.dumps({"sources": {"meter": {
            "uri": f"modbus://127.0.0.1:{port}", "every": "50ms", "timeout": "1s", "units": [1, 9, 2],
            "registers": REGISTERS}}}))
        self.sio("build", "p.sio", "-o", "out")
        node = self.start("sh", "-c", "exec out/main --out out.jsonl 2>log")
        self.said("still trying")
        server = self.server(port, {1: unit_of(403), 2: unit_of(-3)})
        self.eventually(lambda: reading(1, 0.3) in self.readings() and reading(2, -40.3) in self.readings())
        self.crash(server)
        self.server(port, {1: unit_of(615), 2: unit_of(0), 9: unit_of(0)})
        self.eventually(lambda: reading(1, 21.5) in self.readings() and reading(9, -40) in self.readings())
        self.stop(node)

    def test_a_wrong_address_is_named(self):
        port = free_port()
        self.server(port, {1: {"hr": [1, 2]}})
        errors = self.node(f"--in=modbus://127.0.0.1:{port}?registers.id=0&registers.n=40001", status=1).stderr
        self.assertIn("unit 1 refuses the addresses 40001 to 40001, from `n` on: Illegal data address", errors)

    def test_bad_maps(self):
        for options, problem in [("", "give it `registers`"),
                                 ("registers.n=65535&registers.n.type=int32", "0 to 65535"),
                                 ("registers.n.type=int16", "give the address"),
                                 ("registers.n=1&units=300", "1 to 247"),
                                 ("registers.n=1&registers.n.bit=16", "from 0 to 15"),
                                 ("registers.n.size=1", "unknown")]:
            self.assertIn(problem, self.node(f"--in=modbus://127.0.0.1:1?{options}", status=2).stderr)
        self.assertIn("can only be read", self.node("--out=modbus://127.0.0.1:1", status=2).stderr)

    def cable(self):
        """Gives the paths of two terminals, each of which hears what is said to the other."""
        pairs = [pty.openpty(), pty.openpty()]
        ends, is_over = [pair[0] for pair in pairs], threading.Event()

        def relay():
            while not is_over.is_set():
                for end in select.select(ends, [], [], 0.05)[0]:
                    os.write(ends[end == ends[0]], os.read(end, 256))
        for pair in pairs:
            tty.setraw(pair[1])
            for descriptor in pair:
                self.addCleanup(os.close, descriptor)
        thread = threading.Thread(target=relay)
        thread.start()
        self.addCleanup(thread.join)
        self.addCleanup(is_over.set)
        return [os.ttyname(pair[1]) for pair in pairs]

    def test_two_sources_share_a_serial_line_that_appears_later(self):
        near, far = self.cable()
        self.server(far, {1: {"hr": [11]}, 2: {"hr": [22]}, 3: {"ir": words("f", 1.5)}})
        bus = f"modbus://{self.folder}/port?baud=9600&every=100ms"
        node = self.launch(f"--in=a={bus}&units=1,2&registers.x=0", "--out=first=a.jsonl", "--out=second=b.jsonl",
                           f"--in=b={bus}&units=3&registers.y=0&registers.y.table=input&registers.y.type=float32",
                           program=TWO_SOURCES)
        self.said("still trying")
        (self.folder / "port").symlink_to(near)
        self.eventually(lambda: len(self.lines("a.jsonl")) >= 6 and len(self.lines("b.jsonl")) >= 3)
        self.stop(node)
        self.assertEqual(set(self.lines("a.jsonl")), {'{"unit":1,"x":11}', '{"unit":2,"x":22}'})
        self.assertEqual(set(self.lines("b.jsonl")), {'{"unit":3,"y":1.5}'})
