"""TLS links between nodes that were built with this machine's Mbed TLS, with 3.6 and with 4."""

import itertools
import os
import re
import select
import shutil
import tempfile
from pathlib import Path

import conda
from live import PATIENCE_S, LiveTest, free_port

PROGRAM = 'main = (streamSource "in" :: Stream Int) |> streamSink\n'
CATALOG = """
nodes: { near: {}, far: {} }
links: [{ from: near, to: far, transport: tls }]
sources: { in: { node: near } }
sinks: { main: { node: far } }
"""
AUTHORITY = """
[ca]
default_ca = own
[own]
database = issued
rand_serial = yes
unique_subject = no
new_certs_dir = .
default_md = sha256
policy = names
[names]
commonName = supplied
"""
VERSIONS = {"system": None, "3.6": "mbedtls=3.6", "4": "mbedtls=4"}
NUMBERS = "".join(f"{n}\n" for n in range(30000))  # Several records.
CURVE, RSA = "ec -pkeyopt ec_paramgen_curve:P-256", "rsa:2048"
PAST, PRESENT, FUTURE = (2001, 2002), (2001, 2098), (2097, 2098)


class Versions(LiveTest):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.nodes = Path(scratch.name)

    def setUp(self):
        super().setUp()
        self.write("p.sio", PROGRAM)
        self.write("p.yaml", CATALOG)
        self.write("in.jsonl", NUMBERS)
        self.write("near.keys", f"far {'5' * 64}\n")
        self.write("far.keys", f"near {'5' * 64}\n")
        for version, package in VERSIONS.items():
            if not (self.nodes / version).exists():
                self.build(version, conda.install(package) if package else None)

    def build(self, version, prefix):
        self.environment.update(CFLAGS="-O0 -Wall -Wextra -Werror" + (f" -isystem {prefix}/include" if prefix else ""),
                                LDFLAGS=conda.link_flags(prefix) if prefix else "")
        self.sio("build", "p.sio", "-o", self.nodes / version, "--no-cache")

    def link(self, near, far, near_keys, far_keys):
        address = f":{free_port()}"
        listening = self.start(self.nodes / far / "far", "--listen", address, "--out=out.jsonl", "--keys", far_keys)
        calling = self.start(self.nodes / near / "near", "--peer", address, "--in=in.jsonl", "--keys", near_keys)
        return calling, listening

    def check_every_pair(self, near_keys, far_keys):
        for near, far in itertools.product(VERSIONS, repeat=2):
            with self.subTest(near=near, far=far):
                self.assertEqual([self.finish(node) for node in self.link(near, far, near_keys, far_keys)], ["", ""])
                self.assertTrue((self.folder / "out.jsonl").read_text() == NUMBERS)

    def complaints(self, links):
        """The first line of each end of each link. A caller is silent at first, so they all wait together."""
        for nodes in links:
            for node in nodes:
                self.assertTrue(select.select([node.stderr], [], [], PATIENCE_S)[0], node.args)
            yield [node.stderr.readline() for node in nodes]
            for node in nodes:
                node.kill()

    def certify(self, file, name, years=PRESENT, key=CURVE):
        if not (self.folder / "ca.crt").exists():
            self.write("ca.conf", AUTHORITY)
            self.write("issued", "")
            self.call(*f"openssl req -x509 -newkey {CURVE} -nodes -subj /CN=ca -keyout ca.key -out ca.crt".split())
        self.call(*f"openssl req -newkey {key} -nodes -subj /CN={name} -keyout own.key -out own.request".split())
        self.call(*"openssl ca -batch -notext -config ca.conf -cert ca.crt -keyfile ca.key -in own.request".split(),
                  "-out", "own.crt", "-startdate", f"{years[0]}0101000000Z", "-enddate", f"{years[1]}0101000000Z")
        self.write(file, "".join((self.folder / part).read_text() for part in ("own.key", "own.crt", "ca.crt")))

    def test_each_node_has_the_version_that_it_should(self):
        wanted = {"system": "2.28" if os.environ.get("SIO_NEEDS_CONDA") else "", "3.6": "3.6", "4": "4."}
        for version, start in wanted.items():
            library = re.search(r"libmbedtls\S* => (\S+)", self.call("ldd", self.nodes / version / "near").stdout)[1]
            self.assertIn(f"libmbedtls.so.{start}", Path(library).resolve().name)

    def test_shared_keys_work_between_any_two(self):
        self.check_every_pair("near.keys", "far.keys")

    def test_certificates_work_between_any_two(self):
        for key in (CURVE, RSA):
            self.certify("near.pem", "near", key=key)
            self.certify("far.pem", "far", key=key)
            self.check_every_pair("near.pem", "far.pem")

    def test_each_says_why_it_refuses(self):
        self.write("wrong.keys", f"far {'6' * 64}\n")
        for arguments in (("near.pem", "near"), ("far.pem", "far"), ("other.pem", "other"), ("old.pem", "near", PAST),
                          ("early.pem", "far", FUTURE)):
            self.certify(*arguments)
        theirs, own = "other node's certificate.* ", "this node's certificate "
        cases = [("wrong.keys", "far.keys", "keys do not match", "keys do not match"),
                 ("near.pem", "other.pem", "keys do not match", "refused this node's certificate"),
                 ("old.pem", "far.pem", own + "has expired by this machine's clock, which says 20", theirs + "expired"),
                 ("near.pem", "early.pem", theirs + "is not yet valid", own + "is not yet valid")]
        runs = list(itertools.product(VERSIONS, cases))
        links = [self.link(version, version, *case[:2]) for version, case in runs]
        for (version, case), said in zip(runs, self.complaints(links)):
            for line, wanted in zip(said, case[2:]):
                self.assertRegex(line, wanted, version)

    def test_a_static_node_links_with_version_4(self):
        prefix = conda.install(VERSIONS["4"])
        self.environment.update(CFLAGS=f"-O0 -isystem {prefix}/include", LDFLAGS=f"-L{prefix}/lib")
        self.addCleanup(shutil.rmtree, self.nodes / "static", ignore_errors=True)
        self.sio("build", "p.sio", "-o", self.nodes / "static", "--linking=static", "--no-cache")
        self.assertEqual([self.finish(node) for node in self.link("static", "3.6", "near.keys", "far.keys")], ["", ""])
