"""Generated programs of every kind, fleets too, for which the slice in test_property.py has no time."""

import sys

from support import HAS_JIT, ROOT, SIO, SioTest


class PropertyTest(SioTest):
    def test_generated_programs_agree(self):
        del self.environment["CFLAGS"]
        self.call(sys.executable, "-B", ROOT / "tests/property/compare.py", SIO, "--seed", 2, "--programs", 15,
                  "--batch", 3, "--modes", "cc,replicas,planned,jit" if HAS_JIT else "cc,replicas,planned")

    def test_the_plans_of_generated_jobs_keep_their_claims(self):
        self.call(sys.executable, "-B", ROOT / "tests/property/plans.py", SIO, "--count", 6)
