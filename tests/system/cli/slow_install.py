"""An installed sio needs neither its sources nor its build folder."""

import sqlite3
from contextlib import closing
from pathlib import Path

from support import SIO, SioTest


class Installed(SioTest):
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


class Package(Installed):
    def test_the_debian_package(self):
        self.call("cpack", "--config", Path(SIO).parent / "CPackConfig.cmake", "-B", self.folder)
        [package] = self.folder.glob("sio_*.deb")
        self.assertIn("libyaml", self.call("dpkg-deb", "--field", package, "Depends").stdout)
        self.call("dpkg-deb", "--extract", package, "root")
        self.run_example(self.folder / "root/usr")
