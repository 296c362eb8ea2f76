"""sio builds on systems other than this one: on 32-bit processors, and where packages are missing."""

from pathlib import Path

from support import ROOT, SIO, SioTest


class Building(SioTest):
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
