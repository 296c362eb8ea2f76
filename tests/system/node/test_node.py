"""A node as a process: its flags, its files and pipes, and signals."""

import os
import signal
import subprocess
import tempfile
from pathlib import Path

import three_nodes
from live import LiveTest
from support import SIO, SioTest

PROGRAM = """
numbers :: Stream Int
numbers = streamSource "numbers"

copy = streamSink numbers
total = numbers |> streamWindow complete |> streamMap sum |> streamSink
"""


class NodeTest(LiveTest):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        Path(scratch.name, "sum.sio").write_text(PROGRAM)
        subprocess.run([SIO, "build", "sum.sio", "-o", "."], cwd=scratch.name, check=True, capture_output=True)
        cls.node = Path(scratch.name, "main")

    def test_flags_override_variables(self):
        self.write("a.jsonl", "1\n")
        self.write("b.jsonl", "2\n")
        self.environment.update(SIO_IN_NUMBERS="${NAME}.jsonl", NAME="a", SIO_OUT="copy=/dev/null")
        self.assertEqual(self.call(self.node).stdout, "1\n")
        self.assertEqual(self.call(self.node, "--in", "b.jsonl").stdout, "2\n")

    def test_a_variable_sets_a_parameter_that_only_a_folded_window_reads(self):
        self.write("p.sio", 'main = streamSource "n" |> streamWindow (chop 2) |> streamMap (any (> parameter "most" 9))'
                            " |> streamSink\n")
        self.environment.update(MOST="1", CFLAGS="-O0")
        self.sio("build", "p.sio", "--set", "most=${MOST}", "-o", "out")
        self.assertEqual(self.call("out/main", stdin="5\n6\n").stdout, "true\n")

    def test_wrong_usage_is_explained(self):
        for arguments, message in [(["--inn", "x"], "did you mean `in`"), (["--in"], "needs a value"),
                                   (["--in", "number=x"], "did you mean `numbers`"), (["--out", "x"], "copy total"),
                                   (["--in", "x?heder=true"], "did you mean `header`"),
                                   (["--in", "x?time_unit=h"], "time_unit="), (["--in", "${UNSET}"], "UNSET"),
                                   (["--listen", ":1"], "no use for --listen")]:
            with self.subTest(arguments):
                self.assertIn(message, self.call(self.node, *arguments, status=2).stderr)
        self.assertIn("--in numbers=-", self.call(self.node, "--help").stdout)

    def test_messages_keep_variables_secret(self):
        self.environment["TOKEN"] = "hunter2"
        self.assertNotIn("hunter2", self.call(self.node, "--in", "${TOKEN}.csv", status=1).stderr)

    def test_a_password_stays_secret_in_a_node_without_connectors(self):
        self.assertNotIn("hunter2", self.call(self.node, "--in", "file://me:hunter2@host/a.csv", status=2).stderr)

    def test_files_are_not_emptied_by_mistake(self):
        kept = self.write("kept.jsonl", "1\n")
        self.assertIn("absent", self.call(self.node, "--in", "absent", "--out", "copy=kept.jsonl", status=1).stderr)
        self.call(self.node, "--in", "kept.jsonl", "--out", "copy=./kept.jsonl", status=2)
        self.call(self.node, "--out", "total=kept.jsonl", "--out", "copy=kept.jsonl", status=2)
        self.assertEqual(kept.read_text(), "1\n")

    def test_a_file_starts_afresh_unless_it_is_appended_to(self):
        for number in "12":
            self.call(self.node, "--out", "copy=all.csv?append=true&header=true", "--out", "total=last", stdin=number)
        self.assertEqual((self.folder / "all.csv").read_text(), "value\n1\n2\n")
        self.assertEqual((self.folder / "last").read_text(), "2\n")

    def test_a_full_disk_is_an_error(self):
        self.assertIn("No space left", self.call(self.node, "--out", "copy=/dev/full", stdin="1\n", status=1).stderr)

    def test_a_closed_pipe_is_an_error(self):
        node = self.start(self.node)
        node.stdout.close()
        print(1, file=node.stdin, flush=True)
        self.assertIn("cannot write to standard output", node.stderr.read())
        self.assertEqual(node.wait(), 1)

    def test_rows_leave_at_once_and_a_signal_ends_the_input(self):
        for sent in [signal.SIGINT, signal.SIGTERM]:
            node = self.start(self.node, "--in", "-?format=csv")
            for number in "34":
                print(number, file=node.stdin, flush=True)
                self.assertEqual(node.stdout.readline(), number + "\n")
            node.send_signal(sent)
            self.assertEqual((node.stdout.read(), node.wait()), ("7\n", 0))

    def test_a_signal_that_comes_as_the_input_ends_is_no_error(self):
        self.environment.update(LD_PRELOAD=str(three_nodes.build_mishaps(self.folder)), MISHAP="drowsy")
        node = self.start(self.node, "--out", "copy=copy.jsonl", "--out", "total=total.jsonl")
        print(3, file=node.stdin, flush=True)
        self.expect(["3"], "copy.jsonl")
        node.terminate()
        self.assertEqual(node.stderr.readline(), "mishap\n")
        self.assertEqual((self.finish(node), self.lines("total.jsonl")), ("", ["3"]))

    def test_a_fifo_waits_for_its_writer(self):
        os.mkfifo(self.folder / "fifo")
        node = self.start(self.node, "--in", "fifo")
        self.write("fifo", "5\n6\n")
        self.assertEqual((node.stdout.read(), node.wait()), ("5\n6\n11\n", 0))


class SmallNodeTest(SioTest):
    def test_it_works_and_names_each_feature_that_it_lacks(self):
        self.write("p.sio", 'rows :: Stream { x :: Float }\nrows = streamSource "rows"\nmain = streamSink rows\n')
        self.write("p.yaml", "nodes: {main: {features: [csv]}}")
        self.environment["CFLAGS"] = "-Wall -Werror"
        self.sio("build", "p.sio", "-o", ".")
        self.write("a.csv", "x\n1.5\n-2\n")
        self.write("wide.csv", "x\n1\n".encode("utf-16"))
        self.assertEqual(self.call("./main", "--in", "a.csv").stdout, '{"x":1.5}\n{"x":-2.0}\n')
        for feature, flags in [("jsonl", "a.csv?format=jsonl"), ("state", "a.csv --state kept"),
                               ("metrics", "a.csv --metrics :0"), ("devices", "a.csv?follow=true"),
                               ("spellings", "a.csv?zone=UTC"), ("spellings", "wide.csv")]:
            done = self.call("./main", "--in", *flags.split(), status=2)
            self.assertIn(f"built without `{feature}`", done.stderr)
            self.assertEqual(done.stdout, "")
