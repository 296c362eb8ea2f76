"""Other versions of libraries and tools, from conda-forge. They are kept beside sio, for the next run."""

import fcntl
import os
import shutil
import subprocess
import unittest
from pathlib import Path

from support import SIO, TIME_LIMIT_S


def install(package):
    """Gives its prefix. Without micromamba the test is skipped, unless SIO_NEEDS_CONDA is set, as it is in CI."""
    prefix = Path(SIO).parent / "conda" / package.replace("=", "-")
    prefix.parent.mkdir(exist_ok=True)
    with open(prefix.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "installed").exists():
            if not shutil.which("micromamba") and not os.environ.get("SIO_NEEDS_CONDA"):
                raise unittest.SkipTest("micromamba is not installed")
            shutil.rmtree(prefix, ignore_errors=True)
            subprocess.run(["micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", package],
                           timeout=TIME_LIMIT_S, check=True)
            (prefix / "installed").touch()
    return prefix


def link_flags(prefix):
    return f"-L{prefix}/lib -Wl,-rpath,{prefix}/lib"
