"""Followed files, serial devices, sockets, drivers, and what a node takes from outside."""

import os
import pty
import select
import shutil
import socket
import struct
import subprocess
import termios
import time

from live import ECHO, PATIENCE_S, LiveTest, free_port, row, rows
from support import ROOT, SIO


class FollowTest(LiveTest):
    def test_a_file_that_appears_grows_is_rotated_and_is_cut_short(self):
        node = self.interpret("--in", "log.csv?follow=true", "--out", "out.jsonl")
        self.eventually((self.folder / "out.jsonl").exists)
        self.append("log.csv", "id,n\na,1\na,")
        self.expect(rows([1]))
        self.append("log.csv", "2\n")
        self.expect(rows([1, 2]))
        os.rename(self.folder / "log.csv", self.folder / "log.1")
        self.append("log.csv", "")
        self.append("log.1", "a,3")
        self.append("log.csv", "n;id\n4;a\n")
        self.expect(rows([1, 2, 3, 4]))
        self.write("log.csv", "id,n\na,5\na,6\n")
        self.expect(rows(range(1, 7)))
        self.assertEqual(self.stop(node), "")

    def test_a_pipe_outlives_its_writers(self):
        os.mkfifo(self.folder / "pipe")
        node = self.interpret("--in", "pipe?follow=true", "--out", "out.jsonl")
        for n in (1, 2):
            self.append("pipe", row(n) + "\n")
            self.expect(rows(range(1, n + 1)))
        self.stop(node)


class TerminalTest(LiveTest):
    def terminal(self):
        ends = pty.openpty()
        for end in ends:
            self.addCleanup(os.close, end)
        return ends

    def test_a_serial_device_is_set_up_and_carries_bytes_as_they_are(self):
        (sensor, port), (display, screen) = self.terminal(), self.terminal()
        node = self.interpret("--in", os.ttyname(port) + "?baud=9600&stop_bits=2&format=csv&header=false",
                              "--out", os.ttyname(screen) + "?baud=115200&format=csv&header=false")
        self.eventually(lambda: termios.tcgetattr(screen)[5] == termios.B115200)
        self.assertEqual(termios.tcgetattr(port)[4], termios.B9600)
        self.assertTrue(termios.tcgetattr(port)[2] & termios.CSTOPB)
        os.write(sensor, b"a\x03\x7f,1\r\n")
        self.assertTrue(select.select([display], [], [], PATIENCE_S)[0])
        self.assertEqual(os.read(display, 100), b"a\x03\x7f,1\n")
        self.assertEqual(select.select([sensor], [], [], 0)[0], [], "the input was echoed")
        self.stop(node)

    def test_serial_options_need_a_serial_device(self):
        self.write("a.jsonl", "")
        self.assertIn("a.jsonl is not a serial device", self.finish(self.interpret("--in", "a.jsonl?baud=9600"), 2))

    def test_a_long_read_shows_its_progress_on_a_terminal(self):
        self.write("p.sio", ECHO)
        self.write("long.jsonl", (row(1) + "\n") * 100000)
        screen, terminal = self.terminal()
        with subprocess.Popen([SIO, "run", "p.sio", "--backend", "interp", "--in", "long.jsonl"], cwd=self.folder,
                              stdout=subprocess.PIPE, stderr=terminal) as node:
            node.stdout.read(300000)
            time.sleep(1.1)  # A reader that dawdles makes the file a long one.
            node.stdout.read()
        self.assertRegex(os.read(screen, 10000).decode(), r"rows: \d+% of 2 MB\r\x1b\[K$")


class SocketTest(LiveTest):
    def serve(self, port):
        server = socket.create_server(("127.0.0.1", port))
        server.settimeout(PATIENCE_S)
        self.addCleanup(server.close)
        return server

    def test_a_source_dials_until_it_is_answered_and_a_break_is_not_the_end(self):
        port = free_port()
        node = self.interpret("--in", f"tcp://127.0.0.1:{port}?format=csv&follow=false", "--out", "out.jsonl")
        self.eventually((self.folder / "out.jsonl").exists)
        server = self.serve(port)
        with server.accept()[0] as peer:
            peer.sendall(b"id,n\na,1\na,2")
            self.expect(rows([1]))
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        with server.accept()[0] as peer:
            peer.sendall(b"n,id\n3,a")
        self.assertIn("the input broke off in this row; skipped the row `a,2`", self.finish(node, 4))
        self.expect(rows([1, 3]))

    def test_a_listener_keeps_the_lines_of_its_callers_apart_and_passes_over_one_that_is_too_long(self):
        port = free_port()
        node = self.interpret("--in", f"tcp://127.0.0.1:{port}?listen=true&max_row=65536", "--out", "out.jsonl")
        first, second = self.dial(port), self.dial(port)
        first.sendall(b'{"id":"a",')
        second.sendall(b"x" * 1000000 + f"\n{row(1)}\n".encode())
        self.expect(rows([1]))
        first.sendall(b'"n":2}')
        first.close()
        self.expect(rows([1, 2]))
        self.assertIn("1 row was rejected", self.stop(node, 4))

    def test_a_built_sink_delivers_everything_to_a_reader_that_comes_late(self):
        port, count = free_port(), 300000
        self.write("p.sio", ECHO)
        text = "id,n\n" + "".join(f"abcdefgh,{n}\n" for n in range(count))
        self.write("in.csv", text)
        self.sio("build", "p.sio", "-o", "out", "--in", "in.csv", "--out", f"tcp://127.0.0.1:{port}?format=csv")
        node = self.start("out/main")
        self.assertIn("still trying", node.stderr.readline())
        with self.serve(port).accept()[0] as peer, peer.makefile() as received:
            self.assertTrue(received.read() == text)
        self.finish(node)
        self.assertNotIn("mosquitto_", (self.folder / "out/main.c").read_text())
        self.assertIn("no connector for mqtt:// in this node; give `sio build` such a URI",
                      self.call("out/main", "--in", "mqtt://127.0.0.1/a", status=2).stderr)

    def test_profiling_leaves_a_sink_s_connector_out(self):
        self.write("p.sio", ECHO)
        self.write("in.jsonl", row(1))
        self.write("p.yaml", f'sinks: {{ main: {{ uri: "tcp://127.0.0.1:{free_port()}?follow=true&format=csv" }} }}')
        self.assertIn("rows:", self.sio("profile", "p.sio", "--in", "in.jsonl", "-o", "-").stdout)

    def test_a_reader_that_goes_away_is_an_error(self):
        server = self.serve(0)
        self.write("in.jsonl", (row(1, "x" * 1000) + "\n") * 20000)
        node = self.interpret("--in", "in.jsonl", "--out", f"tcp://127.0.0.1:{server.getsockname()[1]}")
        server.accept()[0].close()
        self.assertIn("cannot write to tcp://127.0.0.1:", self.finish(node, 1))


class OwnCodeTest(LiveTest):
    def test_the_example_drivers_on_each_back_end(self):
        shutil.copytree(ROOT / "examples/driver", self.folder / "example")
        ends = ["--in", "driver://thermometer/temp?every=5ms", "--out", "driver://lamp/lamp", "--set", "too_hot=40"]
        for backend in ("interp", "cc"):
            self.write("temp", "39000\n")
            node = self.start(SIO, "run", "example/thermal.sio", "--backend", backend, *ends)
            self.eventually(lambda: self.lines("lamp") == ["0"])
            self.write("temp", "41000\n")
            self.eventually(lambda: self.lines("lamp") == ["1"])
            self.stop(node)
        os.remove(self.folder / "temp")
        self.assertIn("cannot open driver://thermometer/temp: No such file",
                      self.sio("run", "example/thermal.sio", *ends, status=1).stderr)

    def test_a_driver_with_a_descriptor_and_an_end(self):
        self.write("p.yaml", "foreign: { files: [piped.c] }")
        self.write("piped.c", """#include <unistd.h>
            void *piped_open(const char *argument, int *descriptor) { *descriptor = 0; return (void *)argument; }
            int piped_read(void *state, char *message, size_t room) { (void)state, (void)room;
                int size = read(0, message, 3); return size ? size : -1; }
            void piped_close(void *state) { (void)state; }""")
        self.write("p.sio", 'main = streamSink (streamMap Bytes.toList (streamSource "s"))')
        done = self.sio("run", "p.sio", "--in", "driver://piped?format=raw", stdin="abcd")
        self.assertEqual(done.stdout, "[97,98,99]\n[100]\n")

    def test_a_missing_function_points_to_the_catalog(self):
        self.write("p.sio", 'foreign "absent" f :: Int -> Int\nmain = streamSink (streamMap f (streamSource "s"))')
        for backend in ("interp", "cc"):
            errors = self.sio("run", "p.sio", "--backend", backend, status=1).stderr
            self.assertRegex(errors, "(?s)absent.*the catalog's `foreign` names the C files")


class SettingTest(LiveTest):
    PROGRAM = """
step name = streamMap (+ parameter name 1)
main = let least = parameter "least" 0 in
  streamSource "s" |> step "add" |> streamFilter (> least) |> streamWindow (chop (parameter "size" 2)) |> streamSink
"""

    def test_a_node_reads_parameters_when_it_starts_unless_they_are_fixed(self):
        self.write("p.sio", self.PROGRAM)
        self.sio("build", "p.sio", "-o", "out", "--set", "add=10", "--set", "size=3")
        self.assertEqual(self.call("out/main", stdin="1\n2\n3\n4\n").stdout, "[11,12,13]\n[14]\n")
        self.environment["SIO_SET_LEAST"] = "21"
        self.assertEqual(self.call("out/main", "--set", "add=20", "--set=size=3", stdin="1\n2\n").stdout, "[22]\n")
        for setting, words in [("size=4", "fixed when this node was built"), ("ad=1", "did you mean `add`"),
                               ("add=1.5", "bad value for the parameter `add`")]:
            self.assertIn(words, self.call("out/main", "--set", setting, status=2).stderr)

    def test_bad_settings_are_refused_while_compiling(self):
        self.write("p.sio", self.PROGRAM)
        for setting, status, words in [("lest=1", 2, "did you mean `least`"), ("least=x", 2, "has the type `Int`"),
                                       ("least", 2, "NAME=VALUE"), ("size=0", 1, "must be positive")]:
            self.assertIn(words, self.sio("check", "p.sio", "--set", setting, status=status).stderr)
        self.write("p.yaml", "parameters:\n  ad: 1\n")
        self.assertIn("p.yaml:2:3: error", self.sio("check", "p.sio", status=1).stderr)

    def test_what_wiring_cannot_know_is_refused(self):
        numbers = '(streamSource "s" :: Stream Int)'
        for stream, words in [
                (f'streamWindow (chop (sum (table "t"))) {numbers}', "a table is read when the node starts"),
                (f"streamWindow (chop (f 1)) {numbers}", "a C function runs only on a node"),
                (f"streamMap (\\n -> parameter (show n) 1) {numbers}", "this name must be known while compiling"),
                (f'streamMap (\\n -> (parameter "a" 1, parameter "a" "x")) {numbers}', "it has one type"),
                (f'streamMap (parameter "a" negate) {numbers}', "cannot be read"),
                (f'streamMap (\\_ -> length (table "t")) {numbers}', "nothing decides the type of the table `t`"),
                (f'streamMap (+ sum (table "s")) {numbers}', "both a table and a source")]:
            self.write("p.sio", f'foreign "labs" f :: Int -> Int\nmain = streamSink ({stream})')
            self.assertRegex(self.sio("check", "p.sio", status=1).stderr, r"p\.sio:\d+:\d+: error: .*" + words)
