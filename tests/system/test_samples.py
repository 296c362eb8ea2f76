"""What each version of the stored formats wrote must still open. samples/N/ holds version N, and is never changed.

In samples/1/state, `near` has summed the numbers to 1,100 during an outage. Most sums are in its spool and the others
in its checkpoint, and two more numbers are in its journal.
"""

import json
import shutil

from live import free_port
from support import ROOT, SioTest

CATALOGS = "--catalog=p.yaml", "--catalog=measured.yaml"


def outline(value):
    """Every path in some JSON, with the kind of what is there."""
    if isinstance(value, dict):
        return {(key, *path) for key, part in value.items() for path in outline(part)}
    if isinstance(value, list):
        return {path for item in value for path in outline(item)}
    return {("number" if type(value) in (int, float) else type(value).__name__,)}


class SampleTest(SioTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(ROOT / "tests/system/samples/1", self.folder, dirs_exist_ok=True)

    def test_checkpoint_spool_journal_and_keys(self):
        self.sio("build", "p.sio", *CATALOGS, "-o", "bin")
        port = free_port()
        far = self.start("bin/far", f"--listen=:{port}", "--keys=far.keys")
        self.call("bin/near", f"--peer=:{port}", "--keys=near.keys", "--state=state", stdin="1103\n")
        self.assertEqual(far.communicate(), ("".join(f"{n * (n + 1) // 2}\n" for n in range(1, 1104)), ""))
        self.write("newer.keys", "#sio-keys 2\n")
        refusal = self.call("bin/near", f"--peer=:{port}", "--keys=newer.keys", status=1).stderr
        self.assertIn("a newer sio wrote it", refusal)

    def test_profile_and_plan(self):
        then = json.loads((self.folder / "plan.json").read_text())
        now = json.loads(self.sio("plan", "p.sio", *CATALOGS, "--format=json").stdout)
        self.assertEqual(now["version"], then["version"])
        self.assertLessEqual(outline(then), outline(now))
        self.assertEqual(now["plans"][0]["nodes"][0]["operators"][0]["utilisation"], 24e-9)
        self.write("newer.yaml", "version: 2\n")
        self.assertIn("newer.yaml:1:10: error: this sio reads catalogs of version 1",
                      self.sio("plan", "p.sio", "--catalog=newer.yaml", status=1).stderr)
