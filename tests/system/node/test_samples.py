"""What each version of the stored formats wrote must still open. samples/N/ holds version N, and is never changed.

In samples/1/state, `near` has summed the numbers to 1,100 during an outage. Most sums are in its spool and the others
in its checkpoint, and two more numbers are in its journal.

In samples/N/timed, a node was killed with windows open, timeouts running, and rows waiting in a streamTimedWithin and
a merge. In version 2, one more row is in its journal. In samples/2/fatal, the row -1 has run a node out of stack.
In samples/1/collections, a node has put the numbers below 120 in a Map, a Set and a long trailing window.

In samples/3, `edge` has been restarted during an outage and then killed, so it has events of two eras to deliver, and
`hub` has a window open. Their checkpoints have several records, and pin how states and streams are described.
In samples/3/timers, a node was stopped with one row in each kind of join, timer and pattern.
"""

import json
import os
import shutil

from live import LiveTest, free_port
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
        shutil.copytree(ROOT / "tests/samples/1", self.folder, dirs_exist_ok=True)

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


class LiveSampleTest(LiveTest):
    def open_sample(self, name):
        shutil.copytree(ROOT / "tests/samples" / name, self.folder, dirs_exist_ok=True)
        self.sio("build", "p.sio", "-o", "bin")

    def check_timed(self, version, *unjournalled):
        def readings(*values):
            return "".join(json.dumps({"at": f"2024-01-01T00:00:{second}Z", "id": name, "n": n}) + "\n"
                           for second, name, n in values)
        self.open_sample(f"{version}/timed")
        os.mkfifo(self.folder / "pipe")
        self.append("in.jsonl", readings((17, "a", 512), (30, "a", 1024), (50, "e", 0)))
        node = self.start("bin/main", "--state=state")
        self.append("pipe", readings(*unjournalled, (40, "c", 2048), (41, "d", 4096)))
        self.expect(['["a",1]', '["b",2]', '["a",540]', '["a",1024]'], "outer.jsonl")
        self.expect(['["c",32]', '["c",384]', '["d",64]'], "inner.jsonl")
        self.expect("1 2 32 64 128 4 256 16 512 8 1024 2048 4096".split(), "merged.csv")
        self.expect(['"b"'], "silent.jsonl")
        self.assertEqual(self.stop(node), "")

    def test_event_time_and_a_followed_file_of_version_1(self):
        self.check_timed(1, (14, "c", 256))

    def test_event_time_a_followed_file_and_a_journal_of_version_2(self):
        self.check_timed(2)

    def test_maps_and_long_windows_carry_on_through_two_restarts(self):
        self.open_sample("1/collections")
        for first, end in (120, 200), (200, 300):
            self.append("in.jsonl", "".join(f"{n}\n" for n in range(first, end)))
            node = self.start("bin/main", "--state=state")
            self.eventually(lambda: len(self.lines("totals.jsonl")) == len(self.lines("spread.jsonl")) == end)
            self.assertEqual(self.stop(node), "")
        self.sio("run", "p.sio", "--backend=interp", "--in=in.jsonl", "--out=totals=a.jsonl", "--out=spread=b.jsonl")
        self.assertEqual(self.lines("totals.jsonl"), self.lines("a.jsonl"))
        self.assertEqual(self.lines("spread.jsonl"), self.lines("b.jsonl"))

    def test_fatal_rows(self):
        self.open_sample("2/fatal")
        node = self.start("bin/main", "--in=in.jsonl?follow=true", "--out=out.jsonl", "--state=state")
        self.expect(["1", "2"])
        self.assertIn("`-1`", self.stop(node, 4))

    def test_joins_timers_and_patterns(self):
        shutil.copytree(ROOT / "tests/samples/3/timers", self.folder, dirs_exist_ok=True)
        self.append("p.sio", "-- So that the text of the program does not vouch for it.\n")
        self.sio("build", "p.sio", "-o", "bin")
        node = self.start("bin/main", "--state=state")
        self.append("in.jsonl", '{"at":"2024-01-01T14:59:20Z","id":"a","n":2}\n'
                                '{"at":"2024-01-01T15:00:05Z","id":"z","n":-2}\n')
        self.expect([json.dumps(line) for line in (
            "distinct 1", "left [1,null]", "joined [1,2]", "looked [2,1]", 'matched ["a",[1,2]]', 'held ["a",2]',
            'own ["a",3]', 'daily ["a",[[2],2]]', 'every ["a",2]', 'counted ["a",2]', "sampled 2")])
        self.assertEqual(self.stop(node), "")

    def test_edits_that_would_give_joins_or_patterns_wrong_state_start_them_afresh(self):
        shutil.copytree(ROOT / "tests/samples/3/timers", self.folder, dirs_exist_ok=True)
        program = (self.folder / "p.sio").read_text()
        for old, new, says in (("20s .id .id odds evens", "20s .id .id evens odds", "`byKey#.*changed places"),
                               ("20s .id .id", "20s .n .n", "`byKey#.*joinKey .n .n"),
                               ("event odd", "event even", "`match`")):
            self.write("p.sio", program.replace(old, new))
            done = self.sio("state", "check", "state", "p.sio", status=None)
            self.assertRegex(done.stdout + done.stderr, "starts afresh +" + says)

    def test_version_3_is_recognised_by_what_it_means(self):
        shutil.copytree(ROOT / "tests/samples/3", self.folder, dirs_exist_ok=True)
        self.append("p.sio", "-- So that the text of the program does not vouch for it.\n")
        self.sio("build", "p.sio", "-o", "bin")
        port = free_port()
        hub = self.start("bin/hub", f"--listen=:{port}", "--state=hub")
        edge = self.start("bin/edge", f"--peer=:{port}", "--state=edge")
        self.append("in.jsonl", "".join(json.dumps({"at": f"2024-01-01T00:{time}Z", "room": "a", "level": 0}) + "\n"
                                        for time in ("02:40", "03:06")))
        self.assertCountEqual([json.loads(hub.stdout.readline()) for _ in range(7)],
                              [["a", "Flat"], ["b", {"Rising": [27]}], ["a", {"Rising": [96]}], ["b", {"Rising": [1]}],
                               ["a", "Flat"], [[2, 37]], [[2, 37], [3, 131]]])
        self.assertEqual((self.stop(edge), self.stop(hub)), ("", ""))
