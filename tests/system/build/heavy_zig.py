"""The manual's `zig cc` example. It needs micromamba and qemu-user, 600 MB, and two minutes the first time."""

import re

import conda
from support import ROOT, SioTest


class Zig(SioTest):
    def test_the_example_builds_a_node_that_runs(self):
        prefix = conda.install("zig")
        self.environment.update(PATH=f"{prefix}/bin:{self.environment['PATH']}", CFLAGS="",
                                ZIG_GLOBAL_CACHE_DIR=str(prefix / "cache"))
        example = re.search(r"^ +(sensor: .*zig cc.*)", (ROOT / "docs/targets.md").read_text(), re.M)[1]
        self.write("p.yaml", f"nodes:\n  {example}\n")
        self.write("p.sio", 'main = (streamSource "in" :: Stream Float) |> streamMap sqrt |> streamSink\n')
        self.assertEqual(self.sio("build", "p.sio", "-o", ".").stderr, "built ./sensor\n")
        self.assertEqual(self.call("qemu-aarch64", "sensor", stdin="2.25\n").stdout, "1.5\n")
