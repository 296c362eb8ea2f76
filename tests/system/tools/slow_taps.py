"""`sio run --tap`, `sio tap` and `sio top`."""

import json
import os
import re
import signal
import socket
import stat
import subprocess

from live import LiveTest
from support import HAS_JIT, SIO

PROGRAM = """
type Row = { key :: Bool, n :: Int, unread :: String }
isLarge row = row.n > 1
total = sum
main = (streamSource "rows" :: Stream Row) |> streamFilter isLarge
  |> streamByKey .key (streamMap .n >>> streamWindow (chop 2) >>> streamMap total) |> streamSink
"""


def row(n):
    return {"key": True, "n": n, "unread": f"r{n}"}


def lines(numbers):
    return "".join(json.dumps(row(n)) + "\n" for n in numbers)


class PrintingTest(LiveTest):
    def test_every_back_end_prints_the_values_as_they_are_written(self):
        self.write("p.sio", PROGRAM)
        self.write("rows.jsonl", lines([1, 2, 3]))
        for backend in ["interp", "cc", *["jit"] * HAS_JIT]:
            done = self.sio("run", "p.sio", "--in", "rows.jsonl", "--backend", backend,
                            "--tap=isLarge", "--tap=window", "--tap=main")
            self.assertEqual([list(json.loads(line).values()) for line in done.stderr.splitlines()],
                             [["isLarge", row(2)], ["isLarge", row(3)], ["window", [2, 3]], ["main", [True, 5]]])
            self.assertEqual(done.stdout, "[true,5]\n")
        self.assertIn("`isLarge`", self.sio("run", "p.sio", "--tap", "large", status=2).stderr)

    def test_the_fast_readers_fill_in_the_fields_that_only_a_tap_shows(self):
        numbers = range(1, 3001)
        self.write("p.sio", PROGRAM)
        self.write("rows.jsonl", lines(numbers))
        self.write("rows.csv", "key,n,unread\n" + "".join(f"true,{n},r{n}\n" for n in numbers))
        for path in "rows.jsonl", "rows.csv":
            with self.subTest(path):
                done = self.sio("run", "p.sio", "--in", path, "--tap=isLarge")
                shown = [json.loads(line)["value"] for line in done.stderr.splitlines()]
                self.assertEqual((len(shown), [value for value in shown if value != row(value["n"])][:3]), (2999, []))

    def test_unused_taps_leave_the_same_operators_fused(self):
        steps = "".join(f"  |> streamScan (\\total n -> total * {factor} + n) 0\n" for factor in range(2, 42))
        self.write("p.sio", f'main = (streamSource "numbers" :: Stream Int)\n{steps}  |> streamSink\n')
        self.write("untapped.yaml", "nodes: { main: { features: [csv] } }\n")
        tapped, untapped = (self.sio("build", "p.sio", "--no-rewrite", "--dump", "ir", *options).stdout
                            for options in ([], ["--catalog", "untapped.yaml"]))
        self.assertEqual(("is_tapped" in tapped, "is_tapped" in untapped), (True, False))
        fused = [set(re.findall(r"inline function (on_value_[^(]+)", dump)) for dump in (tapped, untapped)]
        self.assertTrue(fused[0])
        self.assertEqual(*fused)


class SocketTest(LiveTest):
    def setUp(self):
        super().setUp()
        self.write("p.sio", PROGRAM)
        self.sio("build", "p.sio", "-o", "out")
        self.path = self.folder / "run/main.tap"
        self.node = self.launch()

    def launch(self):
        node = self.start("out/main", "--socket", "run", "--out", "out.jsonl")
        self.eventually(lambda: self.sio("tap", "--socket", "run", status=None).returncode == 0)
        return node

    def feed(self, numbers):
        self.node.stdin.write(lines(numbers))
        self.node.stdin.flush()

    def test_sio_and_the_nodes_own_program_tap_it(self):
        self.assertEqual(stat.S_IMODE(self.path.stat().st_mode), 0o600)
        self.assertIn("  total\n", self.sio("tap", "window", "--socket", "run", status=2).stderr)
        for command, value in ([SIO, "tap", "isLarge"], row(2)), (["out/main", "--tap", "total"], 4):
            with open(self.folder / command[-1], "w") as out:
                tap = self.enterContext(subprocess.Popen([*command, "--socket", "run"], cwd=self.folder, stdout=out))
            self.addCleanup(tap.kill)
            seen = json.loads(self.eventually(lambda: self.feed([1, 2]) or self.lines(command[-1]))[0])
            self.assertEqual((seen["node"], seen["value"], "time" in seen), ("main", value, True))
        self.finish(self.node)
        self.assertEqual(tap.wait(60), 0)
        self.assertFalse(self.path.exists())

    def test_a_caller_that_reads_nothing_does_not_hold_the_node_up(self):
        caller = self.enterContext(socket.socket(socket.AF_UNIX))
        caller.connect(str(self.path))
        caller.sendall(b"tap rows\n")
        self.assertEqual(caller.recv(3), b"ok\n")
        self.feed([2] * 200000)
        self.finish(self.node)
        self.assertEqual(len(self.lines()), 100000)
        seen = caller.makefile().read()
        self.assertIn('"paused":true', seen)
        self.assertLess(len(seen), 1000000)

    def test_another_user_is_refused_even_if_the_socket_is_opened_up(self):
        if os.geteuid() != 0:
            self.skipTest("only root can be another user")
        for path in self.folder, self.path.parent, self.path:
            path.chmod(0o777)
        done = subprocess.run(["out/main", "--tap", "rows", "--socket", "run"], cwd=self.folder, user=65534,
                              capture_output=True, text=True, timeout=60, check=False)
        self.assertIn("no node has answered", done.stderr)

    def test_a_socket_is_taken_over_only_from_a_node_that_has_died(self):
        self.assertIn("cannot listen on run/main.tap", self.call("out/main", "--socket", "run", status=1).stderr)
        self.node.send_signal(signal.SIGKILL)
        self.node.wait()
        self.finish(self.launch())

    def test_top_shows_rates_and_rejects(self):
        self.feed([2, "bad"])

        def table():
            top = self.start(SIO, "top", "--socket", "run", "--interval", "200ms")
            self.eventually(lambda: self.feed([1]) or top.poll() is not None)
            rows = {tuple(line.split()[:2]): line.split()[2:] for line in top.stdout}
            return rows if float(rows["operator", "rows"][0]) > 0 else None
        rows = self.eventually(table)
        self.assertEqual((rows["source", "rows"][5], rows["operator", "isLarge"][0]), ("1", "0"))
