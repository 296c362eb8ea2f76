"""A password is never built into a node, or shown by one, or by sio."""

import socket
from pathlib import Path

from live import PATIENCE_S, LiveTest
from support import HAS_JIT, SIO

PROGRAM = """\
offsets :: [Int]
offsets = table "offsets"
main = (streamSource "in" :: Stream Int) |> streamMap (+ sum offsets) |> streamSink
"""
COPY = 'main = (streamSource "in" :: Stream Int) |> streamSink\n'
PAIR = "nodes: { a: {}, b: {} }\nsources: { in: { node: a } }\nsinks: { main: { node: b } }\n"
SPELT_OUT = [
    "mqtt://me:hunter2@127.0.0.1:1/t", "MQTTS://me:a@hunter2@127.0.0.1:1/t", "mqtt://me:a/hunter2?b@127.0.0.1:1/t",
    "mqtt://127.0.0.1:1/t?username=me&PassWord=hunter2", "mqtt://127.0.0.1:1/t?password=$hunter2",
    "mqtt://me:${HALF}hunter2@127.0.0.1:1/t", "mqtt://127.0.0.1:1/t?password=%24%7Bhunter2%7D",
    "mqtt://127.0.0.1:1/t?username=${A}&password=hunter2", "${BROKER}/t?password=hunter2",
    "${SCHEME}://me:hunter2@127.0.0.1:1/t",
    *(f"kafka://127.0.0.1:1/t?{name}=hunter2" for name in (
        "sasl.password", "SSL.Key.Password", "sasl.oauthbearer.client.secret", "ssl.key.pem", "sasl.pass%77ord",
        "sasl.oauthbearer.config"))]


class Building(LiveTest):
    def setUp(self):
        super().setUp()
        self.write("p.sio", PROGRAM)

    def refused(self, *arguments):
        said = self.sio(*arguments, "p.sio", "-o", "out", status=1).stderr
        self.assertIn("${PASSWORD}", said)
        self.assertNotIn("hunter2", said)
        self.assertFalse((self.folder / "out").exists())
        return said

    def test_it_is_refused_however_it_is_spelt(self):
        for uri in SPELT_OUT:
            with self.subTest(uri):
                self.assertIn("`--out main`", self.refused("build", "--out", uri))
                self.write("c.yaml", f'sinks:\n  main: {{ uri: "{uri}" }}\n')
                self.assertRegex(self.refused("build", "--catalog=c.yaml"), "^c.yaml:2:16: error")

    def test_it_is_refused_wherever_it_stands(self):
        self.assertIn("`--in offsets`", self.refused("build", "--in", f"offsets={SPELT_OUT[0]}"))
        for catalog in ('sources: { in: { uri: "mqtt://127.0.0.1:1/t", password: hunter2 } }',
                        'sources:\n  in:\n    uri: kafka://127.0.0.1:1/t\n    "sasl.Password":\n      hunter2',
                        f'{PAIR}link_defaults: {{ transport: "{SPELT_OUT[0]}" }}',
                        f'{PAIR}links: [{{ from: a, to: b, transport: "{SPELT_OUT[-1]}" }}]'):
            with self.subTest(catalog):
                self.write("p.yaml", catalog)
                self.refused("build")
                self.refused("deploy", "--to=systemd")
                self.assertIn("warning: the password", self.sio("check", "p.sio").stderr)

    def test_variables_and_what_only_looks_like_a_password_are_fine(self):
        for uri in ("mqtt://me:${A}${B}@${HOST}:${PORT}/t", "mqtt://127.0.0.1:1/a:b@c?username=me@home&password=${A}",
                    "mqtt://[::1]/a@b", "kafka://127.0.0.1:1,localhost/a?sasl.username=a@b&ssl.key.location=secret",
                    "secret/password=1.csv"):
            self.assertEqual(self.sio("check", "p.sio", "--out", f"main={uri}").stderr, "", uri)

    def test_no_other_message_quotes_it(self):
        uri = SPELT_OUT[0]
        for catalog in (f'sinks: {{ main: {{ uri: "{uri}", rat: 1 }} }}', "sinks: { main: { password: hunter2, [ }",
                        f'link_defaults: {{ transport: "x{uri}" }}', f'sinks: {{ main: "{uri}" }}',
                        f'nodes: {{ a: {{ target: "{uri}" }} }}'):
            self.write("c.yaml", catalog)
            self.assertNotIn("hunter2", self.sio("plan", "p.sio", "--catalog=c.yaml", status=1).stderr)
        self.assertNotIn("hunter2", self.sio("run", "p.sio", uri, status=2).stderr)

    def test_a_node_does_not_show_one_that_it_is_given(self):
        self.write("p.sio", COPY)
        self.sio("build", "p.sio", "-o", ".", "--out", "mqtt://me:${WORD}@127.0.0.1:1/t")
        self.environment["WORD"] = "hunter2"
        self.assertIn("--out main=mqtt://me:${WORD}@127.0.0.1:1/t\n", self.call("./main", "--help").stdout)
        for uri in SPELT_OUT:
            self.environment["SIO_IN"] = uri
            misspelt = uri + ("&" if "/t?" in uri else "?") + "nonsense"
            for flags, status in (["--help"], 0), ([uri], 2), (["--in", misspelt], 2):
                done = self.call("./main", *flags, status=status)
                self.assertNotIn("hunter2", done.stdout + done.stderr, flags)


class Running(LiveTest):
    """A socket stands in for the broker, and reads the password from the node's first packet."""

    def setUp(self):
        super().setUp()
        self.write("p.sio", COPY)
        self.environment.update(SIO_CACHE=str(self.folder / "cache"), TAIL="!")
        self.broker = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(self.broker.close)
        self.broker.settimeout(PATIENCE_S)
        self.uri = f"mqtt://me:hunter2%26/x${{TAIL}}@127.0.0.1:{self.broker.getsockname()[1]}/t"

    def check(self, *arguments):
        run = self.start(SIO, *arguments, "p.sio")
        with self.broker.accept()[0] as peer:
            peer.settimeout(PATIENCE_S)
            self.assertTrue(peer.recv(1000).endswith(b"\0\x02me\0\x0bhunter2&/x!"))
            children = [child for path in Path(f"/proc/{run.pid}/task").glob("*/children")
                        for child in path.read_text().split()]
            files = [Path(f"/proc/{process}/{name}") for process in (run.pid, *children) for name in ("cmdline", "exe")]
            for path in [*files, *self.folder.glob("cache/*")]:
                self.assertFalse(b"hunter2" in path.read_bytes(), path)
            run.kill()
            self.assertNotIn("hunter2", run.communicate(timeout=PATIENCE_S)[1])

    def test_each_back_end_gets_it_at_run_time(self):
        for backend in ("interp", "cc", *(["jit"] if HAS_JIT else [])):
            with self.subTest(backend):
                self.check("run", f"--backend={backend}", f"--in={self.uri}")

    def test_so_does_a_run_that_may_change_plan(self):
        self.write("p.yaml", f'nodes: {{ a: {{}} }}\nsources: {{ in: {{ uri: "{self.uri}" }} }}')
        self.check("run", "--adapt")

    def test_so_does_a_link(self):
        self.write("p.yaml", f'{PAIR}link_defaults: {{ transport: "{self.uri}" }}')
        self.check("run")

    def test_so_does_a_profile(self):
        self.check("profile", "-o", "-", "--in", self.uri)
