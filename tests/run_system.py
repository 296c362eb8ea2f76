#!/usr/bin/env python3
"""Runs process-level tests against the compiler in $SIO, or else in build/.

    tests/run_system.py [OPTION OF unittest ...] NAME ...

A name is that of a file in any folder of tests/system, such as test_links; it may go on with a class and a method.
"""

import sys
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent

if __name__ == "__main__":
    sys.dont_write_bytecode = True
    sys.path += [str(folder) for folder in (HERE / "lib", HERE / "faults", *sorted(HERE.glob("system/*")))]
    unittest.main(module=None)
