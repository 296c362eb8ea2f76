"""sio builds with libraries that are too old for it, and with other versions of Mbed TLS. That takes three builds."""

import shutil

import conda
from slow_tls import CATALOG, PROGRAM
from support import HAS_JIT, ROOT, SioTest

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
