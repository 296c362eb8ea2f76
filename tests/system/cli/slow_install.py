"""An installed sio needs neither its sources nor its build folder."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from support import ROOT, SIO, SioTest


class Install(SioTest):
    def run_example(self, prefix):
        """The two-node example, as it was installed."""
        example, sio = prefix / "share/doc/sio/examples/wearable", prefix / "bin/sio"
        self.write("walk.csv", self.call("awk", "-f", example / "walk.awk").stdout)
        arguments = ["run", example / "steps.sio", "--in", "walk.csv"]
        self.assertEqual(self.call(sio, *arguments).stdout, self.sio(*arguments, "--backend", "interp").stdout)
        self.assertIn('"watch"', self.call(sio, "plan", example / "steps.sio", "--format", "json").stdout)
        self.run_factory(sio, example.parent / "factory")
        self.assertRegex(self.call(sio, "--version").stdout, r"^sio \d")
        self.assertIn(".TH SIO 1", (prefix / "share/man/man1/sio.1").read_text())
        self.assertTrue((prefix / "share/bash-completion/completions/sio").exists())
        return sio

    def run_factory(self, sio, example):
        self.write("readings.jsonl", self.call("awk", "-f", example / "readings.awk").stdout)
        arguments = ["run", example / "factory.sio", "--backend", "interp", "--in", "readings.jsonl",
                     "--out", "alarms=-", "--out", "minutes=sqlite://plant.db?table=minutes"]
        self.assertIn('"press"', self.call(sio, *arguments).stdout)
        with closing(sqlite3.connect(self.folder / "plant.db")) as database:
            self.assertIn(("press",), database.execute("select machine from minutes").fetchall())
        self.assertIn(" 0 failed", self.call(sio, "test", example).stdout)

    def test_the_debian_package(self):
        self.call("cpack", "--config", Path(SIO).parent / "CPackConfig.cmake", "-B", self.folder)
        [package] = self.folder.glob("sio_*.deb")
        self.assertIn("libyaml", self.call("dpkg-deb", "--field", package, "Depends").stdout)
        self.call("dpkg-deb", "--extract", package, "root")
        self.run_example(self.folder / "root/usr")

    def test_a_clone_that_is_then_deleted_and_had_neither_tests_nor_libgccjit(self):
        if not (ROOT / ".git").exists():
            self.skipTest("these sources are not a git repository")
        self.call("git", "clone", "--quiet", "--depth", "1", ROOT.as_uri(), "clone")
        self.call("cmake", "-S", "clone", "-B", "clone/build", "-DBUILD_TESTING=OFF", "-DSIO_JIT=OFF",
                  "-DCMAKE_BUILD_TYPE=None", "-DCMAKE_DISABLE_FIND_PACKAGE_Python3=ON")
        self.call("cmake", "--build", "clone/build", "-j", os.cpu_count())
        self.call("cmake", "--install", "clone/build", "--prefix", self.folder / "prefix")
        shutil.rmtree(self.folder / "clone")
        sio = self.run_example(self.folder / "prefix")
        said = self.call(sio, "run", ROOT / "examples/wearable/steps.sio", "--backend", "jit", status=1).stderr
        self.assertIn("built without libgccjit", said)
