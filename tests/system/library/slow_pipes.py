"""Links from libraries over serial ports and sockets, on lines that lose bytes and between ends that restart.

The library runs in a small program on this machine, whose standard streams are the line.
"""

import os
import random
import select
import signal
import socket
import subprocess
import threading

from hosts import HostTest
from live import SerialPort, free_port

NUMBERS = 'numbers :: Stream Int\nnumbers = streamSource "numbers"\n'
CATALOG = ("nodes: {{ board: {{ library: true, {} }}, hub: {{}} }}\nlinks: [{{ from: board, to: hub, {} }}]\n"
           "sources: {{ numbers: {{ node: board }} }}\nsinks: {{ main: {{ node: hub }} }}\n{}")
# Its arguments are steps: push:FIRST:COUNT, which waits for room; flood:FIRST:COUNT, which never polls; and so on.
HOST = r"""
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

static BoardNode *node;

static void send_bytes(void *context, const uint8_t *bytes, size_t size)
{
    (void)context;
    assert(size <= 248 && (write(1, bytes, size) > 0 || errno == EPIPE));
}

static void serve(int most)
{
    struct timespec now;
    uint8_t bytes[100];
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint32_t wait = board_poll(node, (uint32_t)(now.tv_sec * 1000 + now.tv_nsec / 1000000));
    if (poll(&(struct pollfd){0, POLLIN, 0}, 1, wait < (uint32_t)most ? (int)wait : most) != 1)
        return;
    ssize_t size = read(0, bytes, sizeof bytes);
    assert(size <= 0 || board_receive_from_hub(node, bytes, (size_t)size) == BOARD_OK);
}

int main(int count, char **words)
{
    static char memory[BOARD_MEMORY + 100000 * !BOARD_IS_BOUNDED], saved[100000];
    size_t size = 0;
    signal(SIGPIPE, SIG_IGN);
    BoardOptions options = {.send_to_hub = send_bytes, .instance = getenv("DEVICE")};
    assert(board_create(&node, memory, sizeof memory, &options) == BOARD_OK);
    for (char **word = words + 1; word < words + count; word++) {
        long first = 0, many = 0;
        sscanf(*word, "%*[a-z]:%ld:%ld", &first, &many);
        for (long n = first; **word == 'p' && n < first + many; serve(0))
            if (board_push_numbers(node, n) == BOARD_OK)
                n++;
            else
                serve(100);
        for (long n = first; **word == 'f' && n < first + many; n++)
            assert(board_push_numbers(node, n) == BOARD_OK);
        if (strcmp(*word, "save") == 0)
            assert(board_save(node, saved, sizeof saved, &size) == BOARD_OK);
        if (strcmp(*word, "lose") == 0)
            assert(board_save(node, saved + 50000, 50000, &(size_t){0}) == BOARD_OK);
        if (strcmp(*word, "restore") == 0 || strcmp(*word, "reset") == 0)
            assert(((*word)[3] == 't' ? board_restore(node, saved, size) : board_reset(node)) == BOARD_OK);
        if (**word == 'a')
            assert(board_advance(node, first * SECOND) == BOARD_OK);
        while (**word == 'e' && board_end_numbers(node) == BOARD_FULL)
            serve(100);
        while (strchr("ed", **word) && !board_report(node).refusal &&
               (board_report(node).waiting > 0 || (**word == 'd' && !board_report(node).is_connected)))
            serve(100);
        while (**word == 'w')
            serve(100);
    }
    BoardReport report = board_report(node);
    assert(report.allocations == 0 || !BOARD_IS_BOUNDED);
    fprintf(stderr, "dropped %llu, refusal %d", (unsigned long long)report.dropped, report.refusal);
}
"""


class Line:
    """Passes bytes both ways between two descriptors, and drops or damages a share of them."""

    def __init__(self, test, near, far, share):
        self.ends, self.share, self.random = {near: far, far: near}, share, random.Random(1)
        self.stop, self.faults = threading.Event(), 0
        thread = threading.Thread(target=self.run)
        thread.start()
        test.addCleanup(thread.join)
        test.addCleanup(self.stop.set)

    def spoil(self, byte):
        if self.random.random() >= self.share:
            return bytes([byte])
        self.faults += 1
        return self.random.choice([b"", bytes([byte ^ self.random.randrange(1, 256)])])

    def run(self):
        while not self.stop.is_set():
            for end in select.select(list(self.ends), [], [], 0.05)[0]:
                try:
                    os.write(self.ends[end], b"".join(map(self.spoil, os.read(end, 4096))))
                except OSError:
                    self.stop.wait(0.01)


class PipeTest(HostTest):
    def build(self, pipeline="streamSink", node="", link="", more=""):
        self.write("p.sio", f"{NUMBERS}main = numbers |> {pipeline}\n")
        self.write("p.yaml", CATALOG.format(node, link, more))
        self.sio("build", "p.sio", "-o", "lib", "--fresh-plan")
        self.host(HOST, "board")

    def hub(self, *flags):
        return self.start("lib/hub", "--out", "out.jsonl", *flags)

    def port(self, name="tty0"):
        port = SerialPort(self.folder / name)
        port.plug()
        self.addCleanup(port.unplug)
        return port.ends[0]

    def board(self, line, *steps, device=""):
        board = subprocess.Popen(["./host", *steps], cwd=self.folder, stdin=line, stdout=line, stderr=subprocess.PIPE,
                                 text=True, env={**self.environment, "DEVICE": device})
        self.addCleanup(board.__exit__, None, None, None)
        self.addCleanup(board.kill)
        return board

    def noisy(self, line, share):
        near, far = (self.enterContext(end) for end in socket.socketpair())
        return near, Line(self, far.fileno(), line, share)

    def numbers(self):
        return [int(line) for line in self.lines()]

    def test_nothing_is_lost_or_doubled_on_a_bad_line_while_the_hub_is_killed(self):
        self.build()
        flags = "--via", "board=tty0?baud=115200", "--state", "state?every=100ms"
        near, line = self.noisy(self.port(), 0.01)
        hub, board = self.hub(*flags), self.board(near, "push:0:2500", "end")
        for mark in 500, 1200:
            self.eventually(lambda: len(self.lines()) > mark)
            hub.kill()
            hub.wait()
            hub = self.hub(*flags)
        self.finish(board)
        self.finish(hub)
        self.assertEqual(self.numbers(), list(range(2500)))
        self.assertGreater(line.faults, 100)

    def test_a_reset_or_restored_board_is_not_taken_to_repeat_itself(self):
        self.build()
        port = free_port()
        hub = self.hub("--listen", f":{port}")
        steps = ["push:0:5", "deliver", "reset", "push:10:5", "deliver", "flood:20:5", "save", "deliver", "push:30:5",
                 "deliver", "restore", "push:40:5", "deliver", "restore", "push:50:5", "end"]
        self.finish(self.board(self.dial(port).fileno(), *steps))
        self.assertIn("`board` has restarted", self.finish(hub))
        self.assertEqual(self.numbers(), [ten + n for ten in range(0, 60, 10) for n in range(5)])

    def test_events_that_were_saved_in_an_outage_arrive_after_the_restore(self):
        self.build()
        line, hub = self.port(), self.hub("--via", "board=tty0")
        self.finish(self.board(line, "push:0:5", "deliver", "flood:5:5", "save", "restore",
                               "flood:10:5", "save", "restore", "end"))
        self.assertEqual(self.finish(hub), "")
        self.assertEqual(self.numbers(), list(range(15)))

    def test_events_that_are_saved_before_a_restored_board_connects_arrive_once(self):
        """It has more eras than the hub remembers, and later starts again and again from one state."""
        self.build()
        port = free_port()
        hub = self.hub("--listen", f":{port}", "--state", "state?every=20ms")
        steps = ["push:0:1", "deliver", "save"]
        for number in range(1, 25, 2):
            steps += ["restore", f"flood:{number}:1", "save", f"flood:{number + 1}:1", "save"]
            steps += ["deliver"] * (number % 3 == 0)
        for number in range(25, 35):
            steps += ["restore", f"push:{number}:1", "deliver"]
        self.finish(self.board(self.dial(port).fileno(), *steps, "end"))
        self.finish(hub)
        self.assertEqual(self.numbers(), list(range(35)))

    def test_a_board_that_falls_back_to_an_older_state_loses_nothing(self):
        self.build(link="buffer: 256 B, when_full: drop_oldest")
        line, hub = self.port(), self.hub("--via", "board=tty0")
        steps = ["push:0:1", "deliver", "save", "restore", "flood:1:1", "lose", "push:2:1", "deliver",
                 "restore", "flood:3:1", "lose", "push:4:1", "deliver"]
        for number in range(5, 30):
            steps += ["save", "restore", f"flood:{number}:1"]
        self.finish(self.board(line, *steps, "end"))
        self.finish(hub)
        got = self.numbers()
        self.assertEqual(got, list(range(5)) + list(range(35 - len(got), 30)))
        self.assertGreater(len(got), 8)

    def test_a_full_buffer_may_drop_its_oldest_events(self):
        self.build(link="buffer: 256 B, when_full: drop_oldest")
        line, hub = self.port(), self.hub("--via", "board=tty0")
        said = self.finish(self.board(line, "push:0:5", "deliver", "flood:5:995", "end"))
        self.assertIn("are missing", self.finish(hub))
        got = self.numbers()
        self.assertEqual(got, list(range(5)) + list(range(1005 - len(got), 1000)))
        self.assertGreater(len(got), 40)
        self.assertIn(f"dropped {1000 - len(got)},", said)

    def test_a_fleet_comes_by_ports_that_are_plugged_in_later(self):
        self.build("streamGather |> streamSink", node="fleet: 3")
        hub = self.hub("--via", "board=tty*")
        boards = [self.board(self.noisy(self.port(f"tty{n}"), 0.01)[0], f"push:{n}000:200", "end", device=f"d{n}")
                  for n in range(3)]
        for process in *boards, hub:
            self.finish(process)
        for n in range(3):
            self.assertEqual([line for line in self.lines() if f"d{n}" in line],
                             [f'["d{n}",{1000 * n + k}]' for k in range(200)])

    def test_the_boards_clock_closes_the_hubs_windows(self):
        self.build("streamWindow (tumbling 1min) |> streamMap sum |> streamSink",
                   more="operators: { window: { node: hub } }")
        line, hub = self.port(), self.hub("--via", "board=tty0")
        self.board(line, "advance:6000", "push:1:4", "deliver", "advance:6060", "wait")
        self.expect(["10"])
        hub.send_signal(signal.SIGTERM)
        self.finish(hub)

    def test_a_clock_that_starts_again_with_the_board_is_a_step(self):
        self.build("streamWindow (tumbling 1min) |> streamMap sum |> streamSink",
                   more="operators: { window: { node: hub } }")
        line, hub = self.port(), self.hub("--via", "board=tty0")
        steps = ["advance:6000", "push:1:4", "deliver", "reset", "advance:1", "push:100:2", "advance:20", "push:200:1",
                 "advance:61", "push:7:1", "end"]
        self.finish(self.board(line, *steps))
        self.finish(hub)
        self.assertEqual(self.numbers(), [10, 401, 7])

    def test_an_event_may_be_larger_than_the_buffer(self):
        self.build("streamWindow (chop 1500) |> streamSink", link="buffer: 128 B",
                   more="operators: { window: { node: board } }")
        line, hub = self.port(), self.hub("--via", "board=tty0")
        self.finish(self.board(line, "push:0:3000", "end"))
        self.finish(hub)
        self.assertEqual(self.lines(), [str(list(range(start, start + 1500))).replace(" ", "") for start in (0, 1500)])

    def test_another_program_is_refused_and_both_ends_say_so(self):
        self.build("streamMap toFloat |> streamSink", more="operators: { toFloat: { node: board } }")
        os.rename(self.folder / "lib/hub", self.folder / "other")
        self.build()
        line, hub = self.port(), self.start("./other", "--via", "board=tty0")
        self.assertNotIn("refusal 0", self.finish(self.board(line, "push:0:5", "deliver")))
        self.assertIn("`hub` refused `board`", hub.stderr.readline())

    def test_the_hub_needs_a_port_and_stays_on_loopback(self):
        self.build()
        self.assertIn("--via 'board=/dev/ttyUSB0?baud=115200'", self.call("lib/hub", status=2).stderr)
        self.assertIn("beyond loopback", self.call("lib/hub", "--listen", f"0.0.0.0:{free_port()}", status=2).stderr)
