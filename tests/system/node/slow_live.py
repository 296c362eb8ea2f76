"""With no options set, a node on live input loses nothing: through restarts, rotations, outages and bad rows."""

import contextlib
import gzip
import itertools
import os
import random
import select
import shutil
import signal
import socket
import struct
import time
from pathlib import Path

from live import ECHO, PATIENCE_S, LiveTest, SerialPort, free_port, row, rows
from support import ROOT

TWO_NODES = "nodes: { near: {}, far: {} }\nsources: { rows: { node: near } }\nsinks: { main: { node: far } }\n"
FLEET = TWO_NODES.replace("near: {}", "near: { fleet: 2 }")
GATHERED = ECHO.replace("streamSink rows", "streamSink (streamMap snd (streamGather rows))")
DEEP = """
deep :: Int -> Int
deep n = if n == 0 then 0 else 1 + mod (deep (n - 1)) 1000003
main = streamSource "rows" |> streamMap deep |> streamSink
"""
FOLLOWED = "--in=in.jsonl?follow=true", "--out=out.jsonl"


def text(numbers):
    return "".join(line + "\n" for line in rows(numbers))


def has_read(node, path):
    """A node watches a log from the time that it has come to that log's end."""
    with contextlib.suppress(FileNotFoundError):
        details = "".join(file.read_text() for file in Path(f"/proc/{node.pid}/fdinfo").iterdir())
        return f" ino:{path.stat().st_ino:x} " in details
    return False


class NodeTest(LiveTest):
    def build(self, program=ECHO, catalog="nodes: { main: { connectors: [tcp] } }"):
        self.write("p.sio", program)
        self.write("p.yaml", catalog)
        self.sio("build", "p.sio", "-o", "bin")

    def serial_port(self, name):
        port = SerialPort(self.folder / name)
        self.addCleanup(port.unplug)
        return port

    def run_until(self, wanted, *flags, status=0):
        node = self.start("bin/main", *flags)
        self.expect(wanted)
        return self.stop(node, status)


class HeaderTest(NodeTest):
    def rename(self, log, old):
        log.rename(old)

    def copy(self, log, old):
        shutil.copy(log, old)

    def pack(self, log, old):
        old.with_name(f"{old.name}.gz").write_bytes(gzip.compress(log.read_bytes()))
        log.unlink()

    def test_a_log_that_had_only_its_header_is_not_taken_for_the_next(self):
        self.build()
        for rotate in self.rename, self.copy, self.pack:
            with self.subTest(rotate.__name__):
                name = rotate.__name__
                log = self.folder / f"{name}.csv"
                flags = f"--in={log.name}?follow=true", "--out=out.jsonl", f"--state={name}"
                self.write("out.jsonl", "")
                self.write(log.name, "id,n\na,1\n")
                node = self.start("bin/main", *flags)
                self.expect(rows([1]))
                log.rename(f"{log}.3")
                self.write("next", "id,n\n")
                (self.folder / "next").rename(log)
                self.eventually(lambda: has_read(node, log))
                self.stop(node)
                self.eventually(lambda: time.time_ns() > log.stat().st_mtime_ns + 20_000_000)
                for number, n in (2, 2), (1, 3):
                    self.append(log.name, f"a,{n}\n")
                    rotate(log, self.folder / f"{log.name}.{number}")
                    log.write_text("id,n\n")
                self.append(log.name, "a,4\n")
                self.run_until(rows([1, 2, 3, 4]), *flags)


class SinkTest(NodeTest):
    def setUp(self):
        super().setUp()
        self.build()

    def test_rows_from_a_socket_are_added_to_and_those_from_a_pipe_are_replaced(self):
        port = free_port()
        for n in (1, 2):
            node = self.start("bin/main", f"--in=tcp://:{port}", "--out=out.csv")
            self.dial(port).sendall(text([n]).encode())
            self.expect(["id,n", "a,1", "a,2"][:n + 1], "out.csv")
            self.stop(node)
        self.call("bin/main", "--out=out.csv", stdin=text([3]))
        self.assertEqual(self.lines("out.csv"), ["id,n", "a,3"])

    def test_rows_are_not_added_under_another_header(self):
        self.write("out.csv", "n,id\n1,a\n")
        refusal = self.call("bin/main", f"--in=tcp://:{free_port()}", "--out=out.csv", status=1).stderr
        self.assertIn("has another header", refusal)
        self.assertEqual(self.lines("out.csv"), ["n,id", "1,a"])

    def test_a_followed_file_makes_its_rows_again_until_it_is_rotated(self):
        self.write("in.jsonl", text([1]))
        self.run_until(rows([1]), *FOLLOWED)
        self.write("out.jsonl", "")
        self.append("in.jsonl", text([2]))
        self.run_until(rows([1, 2]), *FOLLOWED)
        self.append("in.jsonl", text([3]))
        self.run_until(rows([1, 2, 3]), *FOLLOWED)
        os.rename(self.folder / "in.jsonl", self.folder / "in.jsonl.1")
        self.write("in.jsonl", text([4]))
        self.run_until(rows([1, 2, 3, 4]), *FOLLOWED)

    def test_a_followed_file_may_be_padded_ahead_of_its_rows(self):
        self.write("in.jsonl", text([1]) + "\0" * 200000)
        node = self.start("bin/main", *FOLLOWED)
        self.expect(rows([1]))
        with open(self.folder / "in.jsonl", "r+") as log:
            log.write(text([1, 2]))
        self.expect(rows([1, 2]))
        os.rename(self.folder / "in.jsonl", self.folder / "in.jsonl.1")
        self.write("in.jsonl", text([3]) + "\0" * 100 + text([4]))
        self.expect(rows([1, 2, 3, 4]))
        self.stop(node)

    def test_appending_never_joins_two_rows(self):
        self.write("out.jsonl", '{"id":"cut')
        self.call("bin/main", "--out=out.jsonl?append=true", stdin=text([1]))
        self.assertEqual(self.lines(), ['{"id":"cut', row(1)])

    def test_rotation_by_renaming_and_by_truncating(self):
        self.write("in.jsonl", text([1]))
        flags = FOLLOWED[0], "--out=out.csv", "--state=state"
        node = self.start("bin/main", *flags)
        self.expect(["id,n", "a,1"], "out.csv")
        os.rename(self.folder / "out.csv", self.folder / "out.csv.1")
        node.send_signal(signal.SIGHUP)
        self.eventually((self.folder / "out.csv").exists)
        self.append("in.jsonl", text([2]))
        self.expect(["id,n", "a,2"], "out.csv")
        os.truncate(self.folder / "out.csv", 0)
        self.append("in.jsonl", text([3]))
        self.expect(["id,n", "a,3"], "out.csv")
        self.stop(node)
        os.remove(self.folder / "out.csv")
        self.append("in.jsonl", text([4]))
        node = self.start("bin/main", *flags)
        self.expect(["id,n", "a,4"], "out.csv")
        self.assertEqual(self.stop(node), "")
        self.assertEqual(self.lines("out.csv.1"), ["id,n", "a,1"])

    def test_a_finished_job_leaves_its_output_alone_and_refuses_new_input(self):
        self.write("monday.jsonl", text([1, 2]))
        self.write("tuesday.jsonl", text([3, 4]))
        flags = "--out=out.jsonl", "--state=state"
        self.call("bin/main", "--in=monday.jsonl", *flags)
        self.append("out.jsonl", text([9]))
        self.assertIn("has finished", self.call("bin/main", "--in=monday.jsonl", *flags).stderr)
        self.assertEqual(self.lines(), rows([1, 2, 9]))
        os.remove(self.folder / "out.jsonl")
        self.call("bin/main", "--in=monday.jsonl", *flags)
        self.assertFalse((self.folder / "out.jsonl").exists())
        self.assertIn("is not the file that was read",
                      self.call("bin/main", "--in=tuesday.jsonl", *flags, status=1).stderr)
        self.append("monday.jsonl", text([5]))
        self.call("bin/main", "--in=monday.jsonl", *flags, status=1)
        self.call("bin/main", "--state=piped", stdin=text([1]))
        self.assertIn("would not be read", self.call("bin/main", "--state=piped", stdin=text([2]), status=1).stderr)

    def test_a_job_that_shares_its_file_resumes_without_cutting_it(self):
        flags = "--out=out.jsonl?append=true", "--state=state?every=1h"
        node = self.start("bin/main", *flags)
        node.stdin.write(text([1, 2]))
        node.stdin.flush()
        self.expect(rows([1, 2]))
        node.kill()
        node.wait()
        self.append("out.jsonl", text([9]))
        self.call("bin/main", *flags, stdin=text([3]))
        self.assertEqual(self.lines(), rows([1, 2, 9, 3]))

    def test_an_older_checkpoint_that_is_put_back_doubles_no_row(self):
        self.write("in.jsonl", text([1]))
        self.run_until(rows([1]), *FOLLOWED, "--state=copy")
        shutil.copytree(self.folder / "copy", self.folder / "state")
        for state, last in ("state", 2), ("copy", 3):
            self.append("in.jsonl", text([last]))
            self.run_until(rows(range(1, last + 1)), *FOLLOWED, f"--state={state}")

    def test_a_sink_that_starts_afresh_is_not_emptied_while_its_source_carries_on(self):
        self.write("in.jsonl", text([1]))
        self.run_until(rows([1]), *FOLLOWED, "--state=state")
        self.append("in.jsonl", text([2]))
        self.run_until(rows([1, 2]), FOLLOWED[0], "--out=./out.jsonl", "--state=state?adopt=true")

    def test_an_idle_node_writes_no_checkpoints(self):
        self.write("in.jsonl", text([1]))
        port = free_port()
        node = self.start("bin/main", *FOLLOWED, "--state=state?every=10ms", f"--metrics=:{port}")
        self.expect(rows([1]))

        def count():
            with self.dial(port) as peer:
                peer.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
                return [line for line in peer.makefile() if line.startswith("sio_checkpoints_total")]

        def is_at_rest():
            before = count()
            time.sleep(0.2)  # Twenty intervals, in which nothing is to happen.
            return before and count() == before

        self.eventually(is_at_rest)
        self.stop(node)


class RotatedLogTest(NodeTest):
    def setUp(self):
        super().setUp()
        self.build()
        self.write("in.jsonl", text([1]))

    def rename(self, *steps):
        for old, new in steps:
            os.rename(self.folder / f"in.jsonl{old}", self.folder / f"in.jsonl{new}")

    def rotate_while_down(self, rotate, status=0, wanted=(1, 2, 3, 4)):
        os.utime(self.write("in.jsonl.9", text([0])), (0, 1))
        self.run_until(rows([1]), *FOLLOWED, "--state=state")
        self.append("in.jsonl", text([2]))
        for n in (3, 4):
            rotate(n)
            self.append("in.jsonl", text([n]))
        return self.run_until(rows(wanted), *FOLLOWED, "--state=state", status=status)

    def test_renamed_twice(self):
        self.rotate_while_down(lambda n: self.rename(*[(".1", ".2"), ("", ".1")][4 - n:]))

    def test_copied_and_truncated_under_dates(self):
        def rotate(n):
            shutil.copy(self.folder / "in.jsonl", self.folder / f"in.jsonl-2024010{n}")
            os.truncate(self.folder / "in.jsonl", 0)
        self.rotate_while_down(rotate)

    def test_compressed(self):
        def rotate(n):
            self.write(f"in.jsonl.{5 - n}.gz", gzip.compress((self.folder / "in.jsonl").read_bytes()))
            os.remove(self.folder / "in.jsonl")
        self.rotate_while_down(rotate)

    def test_deleted(self):
        errors = self.rotate_while_down(lambda n: os.remove(self.folder / "in.jsonl"), status=4, wanted=(1, 4))
        self.assertIn("rows may be missing", errors)

    def test_under_backpressure(self):
        many = 100000
        self.write("in.jsonl", text(range(many)))
        node = self.start("bin/main", FOLLOWED[0])
        self.assertEqual(node.stdout.readline(), text([0]))
        shutil.copy(self.folder / "in.jsonl", self.folder / "in.jsonl.2")
        self.write("in.jsonl", text([many]))
        self.rename(("", ".1"))
        self.write("in.jsonl", text([many + 1]))
        self.assertEqual([node.stdout.readline() for _ in range(many + 1)], text(range(1, many + 2)).splitlines(True))
        self.assertEqual(self.stop(node), "")

    def test_a_writer_that_is_slow_to_open_the_new_file(self):
        node = self.start("bin/main", *FOLLOWED)
        self.expect(rows([1]))
        self.rename(("", ".1"))
        self.append("in.jsonl", text([2]))
        self.expect(rows([1, 2]))
        self.append("in.jsonl.1", text([3]))
        self.expect(rows([1, 2, 3]))
        self.stop(node)

    def test_at_any_moment(self):
        """The rotations race with the node's looks at the folder, and the pauses vary where they meet."""
        chance, log, count = random.Random(1), self.folder / "busy.log", 400
        self.write("busy.log", text([0]))
        node = self.start("bin/main", "--in=busy.log?follow=true&format=jsonl", "--out=busy.jsonl")
        self.expect(rows([0]), "busy.jsonl")
        for number in range(1, count):
            for older in range(number - 1, 0, -1):
                os.rename(f"{log}.{older}", f"{log}.{older + 1}")
            chance.choice([os.rename, shutil.copy, shutil.copy])(log, f"{log}.1")
            time.sleep(chance.choice([0, 0.005]))
            self.write("busy.log", "")
            time.sleep(chance.choice([0, 0, 0.02]))
            self.append("busy.log", text([number]))
            time.sleep(chance.choice([0, 0, 0.01]))
        self.expect(rows(range(count)), "busy.jsonl")
        self.assertEqual(self.stop(node), "")

    def test_csv_keeps_its_columns_when_the_new_file_has_no_header(self):
        self.write("in.csv", "n;id\n1;a\n")
        node = self.start("bin/main", "--in=in.csv?follow=true", "--out=out.jsonl")
        self.expect(rows([1]))
        self.write("in.csv", "2;a\n")
        self.expect(rows([1, 2]))
        self.assertEqual(self.stop(node), "")


class OutageTest(NodeTest):
    def test_a_serial_port_that_comes_late_is_unplugged_and_comes_back(self):
        self.build()
        sensor = self.serial_port("ttyUSB0")
        node = self.start("bin/main", "--in=ttyUSB0?baud=9600&format=csv", "--out=out.jsonl", "--state=state")
        self.eventually((self.folder / "out.jsonl").exists)
        sensor.plug()
        sensor.send("Sensor 1.2 is ready\nn,id\n1,a\n2")
        self.expect(rows([1]))
        sensor.unplug()
        sensor.plug()
        sensor.send("3,a\n")
        self.expect(rows([1, 3]))
        self.assertIn("the input broke off in this row", self.stop(node, 4))

    def test_noise_on_a_serial_port_costs_only_its_own_line(self):
        self.build()
        sensor = self.serial_port("ttyUSB0")
        node = self.start("bin/main", "--in=ttyUSB0?baud=9600&format=csv&header=false", "--out=out.jsonl")
        for n, noise in enumerate([b"", b"\0x\n", b"\xff\xfe\n"]):
            sensor.plug(noise + b"a,%d\n" % n)
            self.expect(rows(range(n + 1)))
            sensor.unplug()
        sensor.plug(b'"x\n')
        sent = itertools.count(3)
        self.eventually(lambda: sensor.send(f"a,{next(sent)}\n") or len(self.lines()) > 3)
        self.expect(rows(range(last := next(sent))))
        sensor.send(f'"y\na,{last}\n')
        self.eventually(lambda: not select.select(sensor.ends[1:], [], [], 0)[0])
        self.assertIn("4 rows were rejected", self.stop(node, 4))
        self.assertEqual(self.lines(), rows(range(last + 1)))

    def test_the_end_of_a_row_is_not_taken_for_a_whole_one(self):
        self.build()
        sensor = self.serial_port("ttyUSB0")
        flags = "--in=ttyUSB0?baud=9600&format=csv&header=false", "--out=out.jsonl", "--state=state"
        self.call("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", ROOT / "tests/lib/usb_adapter.c", "-o", "adapter.so")
        sensor.plug(b"mp,0\na,1\npu")
        node = self.start("env", "LD_PRELOAD=./adapter.so", "bin/main", *flags)
        self.expect(rows([1]))
        self.assertIn("part way through a row", self.stop(node, 4))
        sensor.send("mp,0\na,2\n")
        self.run_until(rows([1, 2]), *flags, status=4)

    def test_a_serial_sink_waits_for_its_device(self):
        self.build()
        display = self.serial_port("ttyUSB0")
        node = self.start("bin/main", "--out=ttyUSB0?baud=9600")
        for n in (1, 2):
            node.stdin.write(text([n]))
            node.stdin.flush()
            display.plug()
            self.assertTrue(select.select(display.ends[:1], [], [], PATIENCE_S)[0])
            self.assertEqual(os.read(display.ends[0], 100).decode(), text([n]))
            display.unplug()
        self.finish(node)

    def test_sockets_dial_again_and_a_row_sent_to_a_closed_one_is_sent_again(self):
        self.build()
        with socket.create_server(("127.0.0.1", 0)) as feed, socket.create_server(("127.0.0.1", 0)) as store:
            feed.settimeout(PATIENCE_S)
            store.settimeout(PATIENCE_S)
            node = self.start("bin/main", f"--in=tcp://localhost:{feed.getsockname()[1]}",
                              f"--out=tcp://127.0.0.1:{store.getsockname()[1]}")
            for n in (1, 2):
                with feed.accept()[0] as peer:
                    peer.sendall(text([n]).encode())
                with store.accept()[0] as reader:
                    reader.settimeout(PATIENCE_S)
                    self.assertEqual(reader.recv(100).decode(), text([n]))
                    reader.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 0, 0))
            self.assertIsNone(node.poll())

    def test_either_end_of_a_link_restarts_without_state(self):
        self.build(catalog=TWO_NODES)
        sensor, port = self.serial_port("ttyUSB0"), free_port()
        sensor.plug()
        commands = {"far": ["bin/far", f"--listen=:{port}", "--out=out.jsonl"],
                    "near": ["bin/near", f"--peer=:{port}", "--in=ttyUSB0"]}
        nodes = {name: self.start(*command) for name, command in commands.items()}
        for n, (name, how) in enumerate([("near", signal.SIGTERM), ("far", signal.SIGTERM), ("near", signal.SIGKILL),
                                         (None, None)]):
            sensor.send(text([n]))
            self.expect(rows(range(n + 1)))
            if name:
                nodes[name].send_signal(how)
                self.finish(nodes[name], 0 if how == signal.SIGTERM else -how)
                nodes[name] = self.start(*commands[name])

    def test_a_sink_is_not_emptied_for_a_batch_that_resumes_part_way(self):
        self.build(catalog=TWO_NODES)
        port = free_port()
        near = self.start("bin/near", f"--peer=:{port}", "--state=state?every=10ms")
        far = self.start("bin/far", f"--listen=:{port}", "--out=out.jsonl")
        many = 200000  # Far more than a link holds without acknowledgement.
        near.stdin.write(text(range(many)))
        near.stdin.flush()
        self.eventually(lambda: len(self.lines()) == many)
        far.kill()
        far.wait()
        self.start("bin/far", f"--listen=:{port}", "--out=out.jsonl")
        self.assertEqual(near.wait(PATIENCE_S), 1)
        self.assertEqual(len(self.lines()), many)

    def test_a_stopped_fleet_does_not_end_its_hub(self):
        self.build(GATHERED, FLEET)
        port = free_port()
        hub = self.start("bin/far", f"--listen=:{port}", "--out=out.jsonl")
        for n in (1, 2):
            self.write("in.jsonl", text([n]))
            devices = [self.start("bin/near", f"--peer=:{port}", f"--instance={name}", FOLLOWED[0]) for name in "ab"]
            self.expect(rows([1, 1, 2, 2][:2 * n]))
            for device in devices:
                self.stop(device)
        self.assertEqual(self.stop(hub), "")


class BadRowTest(NodeTest):
    def test_what_would_stop_a_batch_is_rejected(self):
        self.build(ECHO.replace("id :: String", "at :: Time"))
        port = free_port()
        node = self.start("bin/main", f"--in=tcp://:{port}?format=csv", "--out=out.jsonl")
        for lines in ("at,count\n2024-05-01,1\n", "at,n\n0,1\n01/02/2024,2\n2024-05-01,3\n"):
            with self.dial(port) as peer:
                peer.sendall(lines.encode())
        self.expect(['{"at":"2024-05-01T00:00:00.000Z","n":3}'])
        self.assertIn("4 rows were rejected", self.stop(node, 4))

    def test_a_stray_bracket_does_not_hold_up_the_rows_after_it(self):
        self.build()
        self.write("in.jsonl", "[\n")
        node, sent = self.start("bin/main", *FOLLOWED), itertools.count()
        self.eventually(lambda: self.append("in.jsonl", text([next(sent)])) or self.lines())
        self.expect(rows(range(next(sent))))
        self.stop(node)

    def test_finished_rows_outlive_the_stack(self):
        self.write("in.jsonl", "1\n2\n-1\n3\n")
        self.build(DEEP)
        self.assertIn("in.jsonl:3: note", self.call("bin/main", "--in=in.jsonl", "--out=out.jsonl", status=1).stderr)
        self.assertEqual(self.lines(), ["1", "2"])
        self.build(DEEP, TWO_NODES + "operators: { deep: { node: near } }")
        port = free_port()
        self.start("bin/far", f"--listen=:{port}", "--out=linked.jsonl")
        self.call("bin/near", f"--peer=:{port}", "--in=in.jsonl", status=1)
        self.expect(["1", "2"], "linked.jsonl")

    def test_a_row_that_was_fatal_is_rejected_after_the_restart(self):
        self.write("in.jsonl", "1\n2\n-1\n3\n")
        self.build(DEEP)
        self.call("bin/main", *FOLLOWED, "--state=state", status=1)
        errors = self.run_until(["1", "2", "3"], *FOLLOWED, "--state=state", status=4)
        self.assertIn("in.jsonl:3: error: the program ran out of stack or memory on this row", errors)

    def test_a_value_from_a_link_that_was_fatal_is_rejected_after_the_restart(self):
        self.write("in.jsonl", "1\n2\n-1\n3\n")
        self.build(DEEP, TWO_NODES + "operators: { deep: { node: far } }")
        port = free_port()
        far = "bin/far", f"--listen=:{port}", "--out=out.jsonl", "--state=state"
        self.start("bin/near", f"--peer=:{port}", FOLLOWED[0])
        self.call(*far, status=1)
        node = self.start(*far)
        self.expect(["1", "2", "3"])
        self.assertIn("skipped a row from `near`", self.stop(node, 4))


class UnusedTimeTest(LiveTest):
    def test_a_window_by_arrival_warns_only_if_a_time_is_left_unused(self):
        window = "streamWindow (tumbling 1min) |> streamMap length"
        for steps, warns in [(window, True), (f"streamMap .n |> {window}", True),
                             (f"streamTimed .at |> {window}", False),
                             ("streamWindow (tumbling 1min)", False),
                             ("streamWindow (chop 3) |> streamMap length", False)]:
            with self.subTest(steps):
                self.write("p.sio",
                           f'main = (streamSource "a" :: Stream {{ at :: Time, n :: Int }}) |> {steps} |> streamSink')
                said = self.sio("check", "p.sio").stderr
                self.assertEqual("its field `at`" in said and "`streamTimed`" in said, warns, said)
