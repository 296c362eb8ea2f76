"""Links between nodes: faults, flow control, spools, strangers, TLS and metrics."""

import re
import shutil
import socket
import unittest
import urllib.error
import urllib.request

import faults
import three_nodes
from live import LiveTest, free_port
from support import SIO, needs_jit
from upgrades import BACKEND

COUNTER = """
numbers :: Stream Int
numbers = streamSource "numbers"

main = streamSink (streamNamed "kept \\"all\\"" (streamFilter (\\n -> n >= 0) numbers))
"""
PAIR = """
nodes: { near: {}, far: {} }
links: [ { from: near, to: far, %s } ]
sources: { numbers: { node: near } }
sinks: { main: { node: far } }
operators: { "kept \\"all\\"": { node: near } }
"""
COUNT = 600000
NUMBERS = "".join(f"{n}\n" for n in range(COUNT))


def fetch(port, path):
    """The status and the text; 0 if nothing listens yet."""
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(f"http://127.0.0.1:{port}{path}") as page:
            return page.status, page.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, ""
    except OSError:
        return 0, ""


class PairTest(LiveTest):
    def build(self, keys, program=COUNTER, folder="bin"):
        self.write("p.sio", program)
        self.write("p.yaml", PAIR % keys)
        self.write("in.jsonl", NUMBERS)
        self.sio("build", "p.sio", "-o", folder)
        self.port, self.metrics = free_port(), free_port()

    def near(self, *flags, folder="bin"):
        ports = f"--peer=:{self.port}", f"--metrics=:{self.metrics}"
        return self.start(f"{folder}/near", "--in=in.jsonl", *ports, *flags)

    def far(self, *flags):
        return self.start("bin/far", f"--listen=:{self.port}", "--out=out.jsonl", *flags)

    def measure(self, name, kind):
        found = re.search(rf'^sio_{name}{{kind="{kind}".*}} (\S+)$', fetch(self.metrics, "/metrics")[1], re.MULTILINE)
        return float(found[1]) if found else -1

    def until_held_back(self):
        """Gives how many bytes the source has read by then."""
        seen = [-1]
        self.eventually(lambda: seen.append(self.measure("bytes_total", "source")) or 0 < seen[-1] == seen[-25:][0])
        return seen[-1]

    def assert_delivered(self, *nodes):
        self.assertEqual([node.wait(60) for node in nodes], [0] * len(nodes))
        self.assertTrue((self.folder / "out.jsonl").read_text() == NUMBERS)


class LinkTest(PairTest):
    def test_three_nodes_survive_faults(self):
        self.assertGreater(len(faults.survive(SIO, self.folder, 30, 1, self.environment)), 3)

    def test_a_slow_consumer_holds_the_source_back(self):
        self.build("batch: 0ms")
        far, near = self.far("--out=-"), self.near(f"--peer=localhost:{self.port}")
        self.assertLess(self.until_held_back(), len(NUMBERS) / 2)
        self.assertEqual([fetch(self.metrics, path)[0] for path in ("/health", "/ready", "/other")], [200, 200, 404])
        self.assertGreater(self.measure("queue_events", "sender"), 0)
        self.assertEqual(self.measure("events_total", "operator"), self.measure("events_total", "sender"))
        if shutil.which("promtool"):
            self.call("promtool", "check", "metrics", stdin=fetch(self.metrics, "/metrics")[1])
        self.write("out.jsonl", far.stdout.read())
        self.assert_delivered(near, far)

    def test_live_input_leaves_only_once_it_is_saved(self):
        self.build("batch: 0ms")
        far, near = self.far("--out=-"), self.near("--in=-", "--state=state?every=100ms")
        for number in ("1\n", "2\n"):
            near.stdin.write(number)
            near.stdin.flush()
            self.assertEqual(far.stdout.readline(), number)
            near.kill()
            near.wait()
            near = self.near("--in=-", "--state=state?every=100ms")
        near.stdin.close()
        self.assertEqual((far.stdout.read(), near.wait(), far.wait()), ("", 0, 0))

    def test_strangers_cost_only_a_connection(self):
        self.build("batch: 0ms", COUNTER.replace("0) numbers", "0) (streamScan (+) 0 numbers)"), "other")
        self.build("batch: 0ms")
        with socket.create_server(("127.0.0.1", 0)) as decoy:
            near = self.near(f"--peer=:{decoy.getsockname()[1]}")
            with decoy.accept()[0] as caller:
                hello = caller.recv(104, socket.MSG_WAITALL)
                hello += caller.recv(int.from_bytes(hello[8:16], "little"), socket.MSG_WAITALL)
            near.kill()
            near.wait()
        far = self.far()
        other = self.near(folder="other")
        self.assertRegex(other.communicate()[1], "`far` at .* refused `near`: the stream means something else")
        for frame in (b"\xff" * 16, b"\1" + bytes(15) + b"\xff", b"\1\0\0\0\1\0\0\0\7" + bytes(7) + b"\7"):
            with socket.create_connection(("127.0.0.1", self.port)) as stranger:
                stranger.sendall(hello + frame)
                self.assertEqual(len(stranger.makefile("rb").read()), 16)
        self.assert_delivered(self.near(), far)
        self.assertEqual(far.stderr.read().count("sent a bad frame"), 3)


class SpoolTest(PairTest):
    def spooled(self):
        return sum(path.stat().st_size for path in self.folder.glob("state/spool-*"))

    def test_it_outlives_the_node_and_keeps_to_its_size(self):
        self.build("spool: 1 MB")
        near = self.near("--state=state")
        self.assertLess(self.until_held_back(), len(NUMBERS))
        self.assertEqual(fetch(self.metrics, "/ready")[0], 503)
        self.assertTrue(900000 < self.measure("spool_bytes", "sender") <= self.spooled() <= 1000000)
        near.terminate()
        self.assertEqual(near.wait(), 0)
        [spool] = self.folder.glob("state/spool-*")
        pages = spool.read_bytes()
        spool.write_bytes(pages[:5000] + b"?" + pages[5000:-1])
        far, near = self.far(), self.near("--state=state")
        self.assertIn("spool for `far`: it is damaged", near.communicate()[1])
        spool.write_bytes(pages)
        self.assert_delivered(self.near("--state=state"), far)
        self.assertEqual(self.spooled(), 0)

    def test_what_is_dropped_is_counted(self):
        self.build("spool: 500 kB, when_full: drop_oldest")
        for flags in ([], ["--state=state"]):
            near = self.near(*flags)
            self.eventually(lambda: self.measure("events_total", "sender") == COUNT + 1)
            dropped = int(self.measure("dropped_total", "sender"))
            self.assertLessEqual(self.spooled(), 500000)
            far = self.far()
            self.assertEqual((near.wait(60), far.wait(60)), (4, 0))
            self.assertIn(f"{dropped} of the events were dropped before delivery", near.stderr.read())
            self.assertIn(f"{dropped} events from `near` are missing", far.stderr.read())
            self.assertTrue((self.folder / "out.jsonl").read_text() == NUMBERS[NUMBERS.index(f"\n{dropped}\n") + 1:])


class SecurityTest(PairTest):
    def assert_shut_out(self, *flags, folder="bin"):
        """The far node says so. Nothing has gone to it."""
        near = self.near(*flags, folder=folder)
        self.assertIn("refused", self.listening.stderr.readline())
        self.assertLessEqual(self.measure("bytes_total", "sender"), 0)
        near.kill()
        near.wait()
        self.assertEqual((self.folder / "out.jsonl").read_text(), "")

    def test_only_the_right_key_gets_in(self):
        self.build("transport: tcp", folder="plain")
        self.build("transport: tls")
        keys = (self.folder / "bin/near.keys").read_text()
        self.build("transport: tls")
        self.assertEqual((self.folder / "bin/near.keys").read_text(), keys)
        self.assertEqual((self.folder / "bin/near.keys").stat().st_mode & 0o777, 0o600)
        for name in ("near", "near.c", "plan.json"):
            self.assertNotIn(keys.split()[-1].encode(), (self.folder / "bin" / name).read_bytes())
        self.write("wrong.keys", f"far {'0' * 64}\n")
        for flags, folder in ((["--keys=wrong.keys"], "bin"), ([], "plain")):
            self.listening = self.far()
            self.assert_shut_out(*flags, folder=folder)
            self.listening.kill()
            self.listening.wait()
        self.assertIn("cannot use the keys in none", self.near("--keys=none").communicate()[1])
        relay = three_nodes.Relay(self.port)
        self.addCleanup(relay.close)
        self.assert_delivered(self.far(), self.near(f"--peer=:{relay.port}"))
        self.assertNotIn(b"sio?", relay.seen)

    def certify(self, file, name, authority):
        """With no authority, it makes one."""
        signing = ["-CA", f"{authority}.crt", "-CAkey", f"{authority}.key"] if authority else []
        self.call("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
                  f"/CN={name}", "-keyout", f"{file}.key", "-out", f"{file}.crt", *signing)
        self.write(f"{file}.pem", "".join((self.folder / part).read_text()
                                          for part in (f"{file}.key", f"{file}.crt", "ca.crt")))

    @unittest.skipUnless(shutil.which("openssl"), "openssl is not installed")
    def test_certificates_must_name_the_node(self):
        self.build("transport: tls")
        for arguments in (("ca", "ca", None), ("rogue", "ca", None), ("near", "near", "ca"), ("far", "far", "ca"),
                          ("misnamed", "other", "ca"), ("forged", "near", "rogue")):
            self.certify(*arguments)
        self.listening = self.far("--keys=far.pem")
        self.assert_shut_out("--keys=misnamed.pem")
        self.assert_shut_out("--keys=forged.pem")
        self.assert_delivered(self.near("--keys=near.pem"), self.listening)

    def test_run_makes_its_own_keys(self):
        self.build("transport: tls")
        self.assertEqual(self.sio("run", "p.sio", stdin="1\n2\n").stdout, "1\n2\n")

    @needs_jit
    def test_the_jit_loads_the_library(self):
        self.build("transport: tls")
        self.assertEqual(self.sio("run", "p.sio", "--backend", "jit", stdin="1\n2\n").stdout, "1\n2\n")


class EmptyStreamTest(LiveTest):
    def test_a_stream_that_ends_before_its_origin_is_known_still_resets_its_sink(self):
        self.write("p.sio", 'side name = streamSource name :: Stream Int\n'
                            'main = streamJoin (side "a") (side "b") |> streamMap (\\(a, b) -> { a, b }) |> streamSink')
        self.write("p.yaml", "nodes: { far: {}, middle: {}, hub: {} }\n"
                             "links: [ { from: far, to: middle }, { from: middle, to: hub } ]\n"
                             "sources: { a: { node: middle, uri: a.jsonl }, b: { node: far, uri: b.jsonl } }\n"
                             "sinks: { main: { node: hub, uri: out.csv } }\noperators: { join: { node: middle } }\n")
        for name, content in ("a.jsonl", ""), ("b.jsonl", "1\n"), ("out.csv", "old\n"):
            self.write(name, content)
        self.sio("build", "p.sio", BACKEND, "-o", "bin")
        ports = free_port(), free_port()
        hub = self.start("bin/hub", f"--listen=:{ports[0]}")
        self.dial(ports[0]).close()
        middle = self.start("bin/middle", f"--listen=:{ports[1]}", f"--peer=:{ports[0]}")
        self.dial(ports[1]).close()
        self.call("bin/far", f"--peer=:{ports[1]}")
        self.finish(middle)
        self.finish(hub)
        self.assertEqual(self.lines("out.csv"), ["a,b"])
