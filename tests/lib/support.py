"""What the process-level tests share. They find the compiler in $SIO, or else in build/."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent
SIO = str(Path(os.environ.get("SIO", ROOT / "build/sio")).resolve())
SHARED = ROOT.parent / "shared"
TIME_LIMIT_S = int(os.environ.get("TIME_LIMIT_S", 300))

os.environ.setdefault("SIO_VERIFY", "1")  # For every compiler that a test starts, however it does so.

HAS_JIT = b"libgccjit.so" in Path(SIO).read_bytes()
needs_jit = unittest.skipUnless(HAS_JIT, "sio was built without libgccjit")
needs_shared = unittest.skipUnless(SHARED.is_dir(), "the shared recordings are not here")


class SioTest(unittest.TestCase):
    """Gives each test a scratch folder, in which its commands run."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        # Unoptimised nodes build several times faster.
        self.environment = {"CFLAGS": "-O0", "SIO_CACHE": str(Path(SIO).parent / "test-cache"), **os.environ}

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def call(self, *command, status=0, stdin=""):
        """Runs a command to its end, and checks its exit status unless `status` is None."""
        done = subprocess.run([str(word) for word in command], cwd=self.folder, env=self.environment, input=stdin,
                              capture_output=True, text=True, errors="replace", timeout=TIME_LIMIT_S, check=False)
        if status is not None:
            self.assertEqual(done.returncode, status, done.stderr)
        return done

    def sio(self, *arguments, **options):
        return self.call(SIO, *arguments, **options)

    def start(self, *command):
        """Starts a command with pipes on all three streams. It is killed when the test ends."""
        process = subprocess.Popen([str(word) for word in command], cwd=self.folder, env=self.environment, text=True,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process
