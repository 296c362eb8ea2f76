"""--state on one node: recovery, refusals, the stored format, and running out of memory."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time

import three_nodes
from live import free_port
from support import SioTest

# Every kind of operator that has a state.
EVERYTHING = """
type Reading = { at :: Time, meter :: String, watts :: Int }
data Tree = Leaf | Fork Tree Int Tree

readings :: Stream Reading
readings = streamSource "readings"

timed = streamTimedWithin 50ms (\\r -> r.at) readings
watts = streamMap (\\r -> r.watts) timed
sparse = streamFilter (\\w -> w > 990) watts

grow tree w = if mod w 5 == 0 then Leaf else Fork Leaf w tree
depth tree = case tree of
  Leaf -> 0
  Fork _ _ rest -> 1 + depth rest

trees = streamSink (streamMap depth (streamScan grow Leaf sparse))
sets = streamSink (streamScan (\\s w -> Set.insert w s) Set.empty sparse)
joined = streamSink (streamJoin sparse watts)
latest = streamSink (streamLatest sparse (streamWindowAggregate (hopping 9s 3s) maximum watts))
sessions = streamSink (streamWindowSpan (session 1s) sparse)
quiet = streamSink (streamByKey (\\r -> r.meter) (streamTimeout 8s) timed)
nested = timed
  |> streamByKeyFor 4s .meter (streamByKey (\\r -> mod r.watts 2) (streamWindow (chop 3) >>> streamMap length))
  |> streamSink
"""
SINKS = ("trees.jsonl", "sets.jsonl", "joined.csv", "latest.jsonl", "sessions.jsonl", "quiet.csv", "nested.jsonl")

TOTALS = """
type Sale = { shop :: String, amount :: Int }

sales :: Stream Sale
sales = streamSource "sales"

main = streamSink (streamByKey (\\s -> s.shop) (streamScan (\\total s -> total + s.amount) 0) sales)
"""

# What version 1 wrote for TOTALS, having read `shop,amount\\na,1\\nb,20\\na,` from a pipe.
VERSION_1 = bytes.fromhex("""
73696f2301000000255f5880f5c3821c096e6f6465206d61696e511d4483b963b9de03000000000000000000000973696e6b206d61696e9eeebfe80a
22792a0100000000000000000c736f757263652073616c657300000000000000002b00000000000000c6f0928ed2c6bef431000002c6f0928ed2c6be
f4310002612c080000000000000202000002585c000000020e6f70657261746f722062794b65797abcfbd6016b74e20f000000000000000202610000
00000202620000000028
""")


class StateTest(SioTest):
    def build(self, program):
        self.write("p.sio", program)
        self.sio("build", "p.sio", "-o", "bin", "--no-rewrite")

    def start_totals(self, state="state"):
        """Gives the node once it has answered for the first two sales."""
        node = self.start("bin/main", "--in=-?format=csv", "--state", state)
        node.stdin.write("shop,amount\na,1\nb,20\na,")
        node.stdin.flush()
        self.assertEqual([node.stdout.readline() for _ in range(2)], ['["a",1]\n', '["b",20]\n'])
        return node

    def finish_totals(self, state="state", **options):
        return self.call("bin/main", "--in=-?format=csv", "--state", state, stdin="2\nb,1\n", **options)

    def test_every_operator_resumes_after_any_mishap(self):
        self.build(EVERYTHING)
        self.write("in.csv", three_nodes.readings(30000) + "bad,row,here\n")
        command = ["bin/main", "--in=in.csv?rejects=bad.txt", *(f"--out={name.split('.')[0]}={name}" for name in SINKS)]
        self.call(*command, status=4)
        expected = {name: (self.folder / name).read_text() for name in (*SINKS, "bad.txt")}
        self.assertTrue(all(expected.values()))
        library, lives, status = three_nodes.build_mishaps(self.folder), 0, None
        while status != 4:
            lives += 1
            mishap = {"LD_PRELOAD": library, "MISHAP": ("torn", "power", "kill", "full")[lives % 4],
                      "MISHAP_AT": str(30 + 5 * lives), "MISHAP_PACE": "5000"}
            status = subprocess.run([*command, "--state=state?every=1ms"], cwd=self.folder, env=mishap, check=False,
                                    capture_output=True, timeout=60).returncode
            self.assertIn(status, (1, 4, -signal.SIGKILL))
        self.assertGreater(lives, 2)
        self.assertIn("has finished", self.call(*command, "--state=state", status=4).stderr)
        self.assertEqual({name: (self.folder / name).read_text() for name in expected}, expected)

    def test_a_signal_checkpoints_and_a_folder_has_one_user(self):
        self.build(TOTALS)
        node = self.start_totals()
        self.assertIn("another node is using that folder", self.finish_totals(status=1).stderr)
        node.terminate()
        self.assertEqual(node.wait(), 0)
        self.assertEqual(self.finish_totals().stdout, '["a",3]\n["b",21]\n')

    def test_the_journal_gives_back_what_came_after_the_checkpoint(self):
        self.build(TOTALS)
        node = self.start_totals("state?every=1h")
        node.kill()
        node.wait()
        shutil.copytree(self.folder / "state", self.folder / "torn")
        self.assertEqual(self.finish_totals().stdout, '["a",1]\n["b",20]\n["a",3]\n["b",21]\n')
        with open(max(self.folder.glob("torn/journal-*"), key=os.path.getsize), "ab") as journal:
            journal.write(b"half an entry")
        done = self.finish_totals("torn")
        self.assertEqual(done.stdout, '["a",1]\n["b",20]\n["a",3]\n["b",21]\n')
        self.assertIn("the journal of `sales` is cut short or damaged", done.stderr)

    def test_live_rows_that_were_answered_outlive_any_mishap(self):
        self.build('main = (streamSource "in" :: Stream Int) |> streamWithTime |> streamSink\n')
        library, out, seen, number = three_nodes.build_mishaps(self.folder), self.folder / "out.jsonl", "", 0
        for life in range(24):
            self.environment.update(LD_PRELOAD=str(library), MISHAP=("power", "kill", "torn")[life % 3],
                                    MISHAP_AT=str(7 + life))
            node = self.start("bin/main", "--out=out.jsonl", "--state=state?every=3ms&journal=sync")
            with contextlib.suppress(BrokenPipeError):
                while node.poll() is None:
                    os.write(node.stdin.fileno(), b"%d\n" % (number := number + 1))
                    time.sleep(0.002)
            self.assertEqual(node.wait(), -signal.SIGKILL)
            text = out.read_text().split("\0")[0]
            self.assertTrue(text.startswith(seen) or seen.startswith(text))
            seen = max(seen, text, key=len)
        del self.environment["MISHAP"]
        self.call("bin/main", "--out=out.jsonl", "--state=state")
        self.assertGreater(seen.count("\n"), 10)
        self.assertEqual(out.read_text()[:len(seen)], seen)

    def test_a_connection_breaks_off_with_the_node(self):
        self.write("p.sio", TOTALS)
        self.sio("build", "p.sio", "-o", "bin", "--in", f"tcp://:{(port := free_port())}?format=csv")
        for text, answers in ((b"shop,amount\na,1\nb,", 1), (b"amount,shop\n2,a\n", 2)):
            node = self.start("bin/main", "--state=state?every=1h")
            with socket.socket() as sender:
                while sender.connect_ex(("127.0.0.1", port)) and node.poll() is None:
                    time.sleep(0.01)
                sender.sendall(text)
                lines = [node.stdout.readline() for _ in range(answers)]
                node.kill()
                node.wait()
        self.assertEqual(lines, ['["a",1]\n', '["a",3]\n'])
        self.assertIn("broke off in this row; skipped the row `b,`", node.stderr.read())

    def test_the_first_format_is_read_and_damage_is_refused(self):
        self.build(TOTALS)
        flipped = [VERSION_1[:at] + bytes([VERSION_1[at] ^ 4]) + VERSION_1[at + 1:]
                   for at in range(0, len(VERSION_1), 4)]
        for damaged in (b"", VERSION_1[:-1], VERSION_1 + b"\0", *flipped):
            path = self.write("state/checkpoint", damaged)
            self.assertIn("is damaged", self.finish_totals(status=1).stderr)
            self.assertEqual(path.read_bytes(), damaged)
        self.write("state/checkpoint", VERSION_1)
        self.assertEqual(self.finish_totals().stdout, '["a",3]\n["b",21]\n')

    def test_a_changed_program_must_adopt_the_state(self):
        self.build(TOTALS.replace("total + s.amount", "total - s.amount"))
        self.write("state/checkpoint", VERSION_1)
        self.assertIn("adopt=true", self.finish_totals(status=1).stderr)
        self.assertEqual(self.finish_totals("state?adopt=true").stdout, '["a",-1]\n["b",19]\n')

    def test_changed_files_are_refused(self):
        self.build(TOTALS)
        sales = self.write("in.jsonl", "".join(json.dumps({"shop": "a", "amount": n}) + "\n" for n in range(90000)))
        command = ["bin/main", "--in=in.jsonl", "--out=out.jsonl", "--state=state?every=1ms"]
        self.environment.update(LD_PRELOAD=str(three_nodes.build_mishaps(self.folder)), MISHAP_PACE="200000")
        node, out = self.start(*command), self.folder / "out.jsonl"
        while not (out.exists() and out.stat().st_size):
            time.sleep(0.01)
        node.terminate()
        self.assertEqual(node.wait(), 0)
        self.assertRegex(self.call(*command, "--out=other.jsonl", status=1).stderr, "starts afresh +sink `main`")
        text = sales.read_text()
        sales.write_text(text.replace('"a"', '"b"'))
        self.assertIn("not what it was", self.call(*command, status=1).stderr)
        sales.write_text(text)
        os.truncate(out, 1)
        self.assertIn("not what it was at the checkpoint", self.call(*command, status=1).stderr)

    def test_each_allocation_can_fail(self):
        self.build(TOTALS)
        self.environment.update(LD_PRELOAD=str(three_nodes.build_mishaps(self.folder)), MISHAP="allocation")
        for turn in range(1, 1000):
            shutil.rmtree(self.folder / "state", ignore_errors=True)
            self.write("state/checkpoint", VERSION_1)
            self.environment["MISHAP_AT"] = str(turn)
            done = self.finish_totals(status=None)
            if "mishap" not in done.stderr:
                break
            said = re.sub(r".*note: the node was at the row.*\n", "", done.stderr)
            self.assertIn((done.returncode, said), [(1, "mishap\nerror: out of memory\n"), (0, "mishap\n")])
        self.assertGreater(turn, 10)
        self.assertEqual(done.stdout, '["a",3]\n["b",21]\n')

    def test_a_function_in_a_state_is_refused(self):
        self.build('main = (streamSource "in" :: Stream Int) |> streamScan (\\f n -> f >>> (+ n)) id\n'
                   "  |> streamMap (\\f -> f 0) |> streamSink\n")
        self.assertEqual(self.call("bin/main", stdin="1\n2\n").stdout, "1\n3\n")
        self.assertIn("cannot save the operator at p.sio:1:", self.call("bin/main", "--state=state", status=2).stderr)

    def test_run_gives_each_node_a_folder(self):
        self.write("p.sio", TOTALS)
        self.write("in.csv", "shop,amount\na,1\na,2\n")
        for _ in range(2):
            self.sio("run", "p.sio", "--spread", "--in", "in.csv", "--out", "out.jsonl", "--state", "kept/here")
            self.assertEqual((self.folder / "out.jsonl").read_text(), '["a",1]\n["a",3]\n')
        self.assertTrue((self.folder / "kept/here/node2/checkpoint").exists())
