"""sio builds on systems other than this one: with other libraries, new warnings and 32-bit processors."""

import shutil
from pathlib import Path

import conda
from slow_tls import CATALOG, PROGRAM
from support import HAS_JIT, ROOT, SIO, SioTest

HEADERS = {"mbedtls/ssl.h": "Mbed TLS", "mosquitto.h": "the library for mqtt",
           "librdkafka/rdkafka.h": "the library for kafka"}


class Building(SioTest):
    def make(self):
        """As a user does, in a copy of the sources. Gives the warnings."""
        return self.call("make", "-C", "sio", "NEED=true").stderr

    def run_link(self, **expected):
        return self.call("sio/build/sio", "run", "p.sio", "--backend=jit", stdin="1\n2\n", **expected)

    def test_with_unsuitable_libraries_and_then_with_each_mbed_tls(self):
        shutil.copytree(ROOT, self.folder / "sio", ignore=shutil.ignore_patterns("build", "build-*", ".git"))
        self.write("p.sio", PROGRAM)
        self.write("p.yaml", CATALOG)
        for header in HEADERS:
            self.write(f"include/{header}", "/* Too old to declare anything. */\n")
        self.environment = {name: value for name, value in self.environment.items() if not name.startswith("MAKE")}
        self.environment.update(CMAKE_BUILD_TYPE="None", CFLAGS=f"-isystem {self.folder}/include -Wfloat-equal")
        said = self.make()
        self.assertIn("[-Wfloat-equal]", said)
        for library in HEADERS.values():
            self.assertIn(f"Building without {library}", said)
        if not HAS_JIT:
            return
        self.assertIn("built without Mbed TLS", self.run_link(status=1).stderr)
        for package in ("mbedtls=3.6", "mbedtls=4"):
            prefix = conda.install(package)
            shutil.rmtree(self.folder / "include")
            shutil.copytree(prefix / "include", self.folder / "include", copy_function=shutil.copy)
            self.assertNotIn("Building without", self.make())
            self.environment["LDFLAGS"] = conda.link_flags(prefix)
            self.assertEqual(self.run_link().stdout, "1\n2\n")
        self.environment["LDFLAGS"] = conda.link_flags(conda.install("mbedtls=3.6"))
        self.assertIn("built for Mbed TLS 4", self.run_link(status=1).stderr)

    def test_for_a_32_bit_processor(self):
        sources = [path for folder in ("grammar", "compiler", "codegen") for path in (ROOT / folder).rglob("*.c")
                   if path.parent.name != "jit"]
        self.call("arm-linux-gnueabihf-gcc", "-std=c11", "-fsyntax-only", "-Wall", "-Wextra", "-Werror",
                  "-D_GNU_SOURCE", '-DSIO_VERSION=""', f"-I{ROOT}", f"-I{Path(SIO).parent}/generated",
                  "-idirafter/usr/include", *sources)


class Packages(SioTest):
    """Stand-ins for apt, which lacks one package and cannot install another."""

    def setUp(self):
        super().setUp()
        self.write("installed", "")
        self.write("log", "")
        for name, script in {
                "id": "echo 0", "dpkg-query": 'grep -qx -- "$4" installed && echo installed',
                "apt-cache": '[ "$2" = librdkafka-dev ] || echo "  Candidate: 1"',
                "apt-get": 'echo "$1" >>log; case $* in indextargets) echo lists ;; *kafka* | *"$BROKEN"*) exit 100 ;;'
                           ' *) printf "%s\\n" "$@" >>installed ;; esac'}.items():
            self.write(f"mocks/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
        self.environment["PATH"] = f"{self.folder}/mocks:{self.environment['PATH']}"

    def install(self, broken):
        self.environment["BROKEN"] = broken
        self.write("log", "")
        return self.call("sh", ROOT / "cmake/packages.sh", "build").stderr

    def test_what_can_be_installed_is_and_the_build_goes_on(self):
        self.assertIn("without these packages: libmosquitto-dev librdkafka-dev\n", self.install("libmosquitto-dev"))
        self.assertIn("without these packages: librdkafka-dev\n", self.install("update"))
        self.install("nothing")
        self.assertEqual((self.folder / "log").read_text(), "indextargets\n")
