"""Every public name of the library is in its reference and in a test."""

import re
import runpy
import unittest

from support import ROOT

SIGNATURES = dict(runpy.run_path(str(ROOT / "tests/property/shapes.py"))["public_signatures"]())


class LibraryTest(unittest.TestCase):
    def test_each_doc_comment_belongs_to_a_signature_or_a_type(self):
        paths = [*(ROOT / "stdlib").glob("*.sio"), *(ROOT / "stdlib/prelude").glob("*.sio")]
        documented = re.compile(r"^-- \|.*\n(?:--.*\n)*(?!--|data |type )", re.M)
        self.assertEqual(sum(len(documented.findall(path.read_text())) for path in paths), len(SIGNATURES))

    def test_the_reference_has_exactly_the_public_signatures(self):
        pages = "".join(path.read_text() for path in [ROOT / "docs/library.md", *(ROOT / "docs/library").glob("*.md")])
        listed = re.findall(r"^\| `([\w.]+) :: (.*?)` \|", pages, re.M)
        self.assertEqual(dict(listed), SIGNATURES)

    def test_each_public_name_is_used_by_a_test_program(self):
        text = "\n".join(path.read_text(errors="replace") for area in ("library", "operators", "event_time", "outside")
                         for path in (ROOT / "tests/programs" / area).glob("*.sio"))
        self.assertEqual(set(SIGNATURES) - set(re.findall(r"(?:[A-Z]\w*\.)?\w+", text)), set())
