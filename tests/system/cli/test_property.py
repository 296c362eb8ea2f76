"""A slice of the comparison between the interpreter and generated C. tests/property/compare.py runs any number."""

import sys

from support import HAS_JIT, ROOT, SIO, SioTest


class PropertyTest(SioTest):
    def test_generated_programs_agree(self):
        del self.environment["CFLAGS"]
        self.call(sys.executable, "-B", ROOT / "tests/property/compare.py", SIO, "--programs", 40, "--batch", 20,
                  "--modes", "cc,spread,jit" if HAS_JIT else "cc,spread")
