"""Installs sio from a git URL, which takes a whole build."""

import os
import shutil

from slow_install import Installed
from support import ROOT


class Clone(Installed):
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
