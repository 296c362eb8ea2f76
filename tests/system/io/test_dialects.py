"""A slice of the property that every spelling of a table reads alike. tests/property/dialects.py runs any number."""

import sys

from support import ROOT, SIO, SioTest


class DialectsTest(SioTest):
    def test_random_spellings_give_the_clean_table(self):
        self.call(sys.executable, "-B", ROOT / "tests/property/dialects.py", SIO, "--files", 60)
