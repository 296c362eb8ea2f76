"""Libraries on emulated Cortex-M boards: the wearable's watch, and what the build says that a node takes."""

import os
import re
import socket
import subprocess
import sys

from hosts import HostTest, needs_boards
from live import SerialPort
from slow_pipes import Line
from support import ROOT, SIO

WEARABLE = ROOT / "examples/wearable"
CORES = {"cortex-m0": ("microbit", []),
         "cortex-m3": ("mps2-an385", []),
         "cortex-m4": ("mps2-an386", ["-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"]),
         "cortex-m7": ("mps2-an500", ["-mfpu=fpv5-d16", "-mfloat-abi=hard"])}
NUMBERS = 'numbers :: Stream Int\nnumbers = streamSource "numbers"\n'
BOUNDED = [
    "streamMap (\\n -> sin (toFloat n * 1e300) + toFloat n ** 0.3) |> streamWindow (tumbling 1s) |> streamMap mean",
    "streamMap (\\n -> sqrt (toFloat n)) |> streamWindow (sliding 40) |> streamMap (\\xs -> mean xs + sum xs)",
    "streamMap (\\n -> div (n * n) 7) |> streamThrottle 1s |> streamTimeout 2s |> streamMap toFloat",
]
# It paints the stack below its own frame, calls every function, and looks how much of the paint has gone.
GAUGE = r"""
#include <semihost.h>
#include "main.h"
static char memory[P_MEMORY], saved[P_SAVED_SIZE];
static volatile int results;
static void count(void *context, double value) { results++; }
int main(void)
{
    static POptions options = {.on_main = count};
    static PNode *node;
    static size_t size;
    char *top;
    __asm__ volatile("mov %0, sp" : "=r"(top) : : "memory");
    for (volatile char *byte = top - 4096; byte < top; byte++)
        *byte = 0x5A;
    int failures = p_create(&node, memory, sizeof memory, &options);
    for (int n = 0; n < 2000; n++)
        failures |= p_advance(node, (int64_t)n * n * 1000000) | p_push_numbers(node, n);
    failures |= p_set_clock(node, 5) | p_save(node, saved, sizeof saved, &size);
    failures |= p_report(node).allocations != 0;
    failures |= p_restore(node, saved, size) | p_end_numbers(node);
    volatile char *lowest = top - 4096;
    while (*lowest == 0x5A)
        lowest++;
    PReport report = p_report(node);
    printf("%d %d %d %d\n", failures | (int)report.allocations, results, (int)(top - lowest), (int)report.heap_peak);
    sys_semihost_exit_extended(0);
}
"""


def reported(what, said):
    return int(re.search(rf"{what} +(\d+) bytes", said)[1])


@needs_boards
class BoardTest(HostTest):
    def firmware(self, core, *sources):
        self.call("arm-none-eabi-gcc", "-mthumb", f"-mcpu={core}", *CORES[core][1], "-Os", "-fno-math-errno",
                  "-ffunction-sections", "--specs=picolibc.specs", "--oslib=semihost",
                  "-Wl,--defsym=__flash=0,--defsym=__flash_size=256k,--defsym=__ram_size=16k",
                  "-Ilib", *sources, "-lm", "-o", "node.elf")
        return ["qemu-system-arm", "-M", CORES[core][0], "-display", "none", "-monitor", "none", "-semihosting",
                "-kernel", "node.elf"]

    def walk(self):
        self.write("walk.csv", self.call("awk", "-f", WEARABLE / "walk.awk").stdout)
        return self.sio("run", WEARABLE / "steps.sio", "--in", "walk.csv", "--backend", "interp").stdout

    def test_the_watch_fits_a_micro_bit_and_outlasts_a_bad_line_and_a_restart_of_the_phone(self):
        answer = self.walk()
        self.sio("build", WEARABLE / "steps.sio", "--catalog", WEARABLE / "microbit.yaml", "-o", "lib")
        emulator = self.firmware("cortex-m0", WEARABLE / "microbit.c", "lib/watch.c")
        text, data = map(int, self.call("arm-none-eabi-size", "node.elf").stdout.splitlines()[1].split()[:2])
        self.assertLess(text + data, 16000)
        port = SerialPort(self.folder / "tty")
        port.plug()
        self.addCleanup(port.unplug)
        near, far = (self.enterContext(end) for end in socket.socketpair())
        line = Line(self, far.fileno(), port.ends[0], 0.01)
        phone = ["lib/phone", "--via", "watch=tty?baud=115200", "--state", "state", "--out", "out.jsonl"]
        first = self.start(*phone)
        watch = self.enterContext(subprocess.Popen(
            [*emulator, "-chardev", f"socket,id=line,fd={near.fileno()}", "-serial", "chardev:line"],
            cwd=self.folder, pass_fds=[near.fileno()], stdin=subprocess.DEVNULL, stderr=subprocess.PIPE))
        self.addCleanup(watch.kill)
        self.eventually(self.lines)
        first.kill()
        first.wait()
        self.assertLess(len(self.lines()), answer.count("\n"))
        self.finish(self.start(*phone))
        self.finish(watch, stdin=None)
        self.assertEqual(self.lines(), answer.splitlines())
        self.assertGreater(line.faults, 100)

    def test_sio_run_tries_a_whole_plan_on_each_core(self):
        answer = self.walk()
        for core in CORES:
            done = self.sio("run", WEARABLE / "steps.sio", "--catalog", WEARABLE / "microbit.yaml",
                            "--in", "walk.csv", "--target", core)
            self.assertEqual(done.stdout, answer)
            self.assertRegex(done.stderr, f"emulated {core}: .* 0 allocations")

    def test_a_bounded_node_stays_within_what_the_build_reports(self):
        self.write("gauge.c", GAUGE)
        for core, pipeline in [(core, pipeline) for core in ("cortex-m0", "cortex-m4") for pipeline in BOUNDED]:
            with self.subTest(core=core, pipeline=pipeline):
                said = self.library(f"{NUMBERS}main = numbers |> {pipeline} |> streamSink\n", "--target", core)
                self.assertIn("; bounded by construction", said)
                done = self.call(*self.firmware(core, "gauge.c", "lib/main.c"))
                failures, results, stack, heap = map(int, (done.stdout + done.stderr).split())
                self.assertEqual((failures, results > 100, reported("static RAM", said) <= 8), (0, True, True))
                self.assertTrue(reported("stack", said) / 2 < stack <= reported("stack", said), (stack, said))
                self.assertLessEqual(heap, reported("heap", said))

    def test_a_board_that_runs_out_says_of_what(self):
        self.write("p.yaml", "nodes: { main: { target: cortex-m0, memory: 16 KiB } }")
        for definition, said in [("f n = String.length (show [0 .. n])", "ran out of memory; `f` at p.sio"),
                                 ("f n = if n == 0 then 0 else mod (f (n - 1) * 3) 1000 + n", "ran out of stack")]:
            self.write("p.sio", f"{NUMBERS}main = numbers |> streamMap f |> streamSink\n{definition}\n")
            done = self.sio("run", "p.sio", stdin="0\n100000\n", status=1)
            self.assertIn(said, done.stderr)
            self.assertEqual(len(done.stdout.split()), 1)
        self.assertIn("calls itself", self.sio("build", "p.sio", "-o", "lib").stderr)

    def test_live_input_gives_the_board_its_clock(self):
        self.write("p.sio", f"{NUMBERS}main = numbers |> streamTimeout 100ms |> streamSink\n")
        node = self.start(SIO, "run", "p.sio", "--target", "cortex-m4", "--out", "out.jsonl")
        os.write(node.stdin.fileno(), b"7\n")
        self.expect(["7"])
        self.stop(node)

    def test_generated_programs_agree_with_the_interpreter(self):
        self.environment["CFLAGS"] = "-Os"
        self.call(sys.executable, "-B", ROOT / "tests/property/compare.py", SIO, "--seed", 3, "--programs", 18,
                  "--batch", 6, "--modes", "cortex-m0,cortex-m4")
