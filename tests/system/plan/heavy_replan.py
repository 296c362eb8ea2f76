"""More changes of plan than CI has time to compile. The first needs the ARM cross compiler and qemu-user."""

import shutil
import signal
import subprocess
import unittest

from support import SIO, needs_jit
from slow_replan import CATALOG, PROGRAM, ChangeTest, Feeder
from test_scaling import KEYED, ROWS

SETTLED = "the sources were held for"

NARROW = """
nodes: { edge: { cost: 0, speed: 0.1 }, cloud: {} }
links: [{ from: edge, to: cloud, bandwidth: 30 kB/s, overhead: 60 B }]
sources: { rows: { node: edge, rate: 100/s } }
sinks: { main: { node: cloud, uri: out.jsonl } }
operators: { mix: { service: 300us } }
"""


@unittest.skipUnless(shutil.which("arm-linux-gnueabihf-gcc") and shutil.which("qemu-arm"), "there are no ARM tools")
class ProcessorTest(ChangeTest):
    def runner(self, folder, name):
        return ["qemu-arm"] * (name == "edge") + [f"{folder}/{name}"]

    def test_state_goes_from_32_bit_arm_to_this_machine(self):
        self.check_move_by_hand(CATALOG.replace("speed: 0.1", "speed: 0.1, target: armv7"))


class AdaptTest(ChangeTest):
    def adapt(self, *options):
        return self.start(SIO, "run", "p.sio", "--adapt", "--interval=200ms", *options)

    def check_rates(self, steps, *options):
        """Each rate brings a change, of which it says those words."""
        run = self.adapt("--in=pipe", *options)
        feeder = Feeder(self, self.folder / "pipe", 100)
        self.eventually(self.lines)
        for feeder.rate, words in steps:
            said = self.hear(run, SETTLED)
            self.assertRegex(said, words)
            self.assertNotIn("`main` moves", said)
        count = len(self.lines())
        self.eventually(lambda: len(self.lines()) > count + 100)
        wanted = self.undisturbed(feeder.finish())
        self.assertEqual(self.finish(run), "")
        self.assertEqual(self.lines(), wanted)

    def test_an_operator_comes_back_once_the_rate_has_long_been_low(self):
        self.prepare()
        self.check_rates([(1000, "`byKey` moves from edge to cloud1"),
                          (100, "(?s)saves .*% of the bandwidth.*`byKey` moves from cloud1 to edge, with its state")])

    def test_keys_are_shared_out_again_as_replicas_come_and_go(self):
        self.prepare(KEYED, CATALOG.replace(", selectivity: 0.1", "").replace("300us", "1ms").replace("t: 4", "t: 8"))
        self.check_rates([(1000, r"from cloud1 to cloud\d, cloud\d, with"),
                          (2500, r"(?s)utilisation of cloud\d is (8|9|1\d)\d(\.\d)?%.*to (cloud\d, ){3,}with"),
                          (100, r"(?s)of the cost.* to cloud1, with its state")])

    def test_windows_are_shared_out_but_not_again(self):
        self.prepare(catalog=CATALOG.replace("300us", "1ms").replace("t: 4", "t: 8"))
        run = self.adapt("--in=pipe")
        feeder = Feeder(self, self.folder / "pipe", 100)
        self.eventually(self.lines)
        feeder.rate = 1000
        self.assertRegex(self.hear(run, SETTLED), r"to cloud\d, cloud\d, with its state")
        feeder.rate = 2500
        self.assertIn("no viable plan can take over", self.hear(run, "may hold results that wait for time to pass"))
        wanted = self.undisturbed(feeder.finish())
        self.assertEqual(self.finish(run), "")
        self.assertEqual(self.lines(), wanted)

    @needs_jit
    def test_one_node_becomes_three_by_the_jit(self):
        self.prepare(ROWS + "main = streamSink (streamScan (+) 0 (streamMap (mix 1) rows))",
                     CATALOG.replace("  byKey: { keys: 100, selectivity: 0.1 }\n", "")
                     .replace("node: cloud", "node: edge"))
        self.check_rates([(3000, r"`map` moves from edge to cloud\d, cloud\d\n")], "--backend=jit")

    def test_standard_input_and_output_go_on_without_a_seam(self):
        self.prepare(catalog=CATALOG.replace("uri: out.jsonl", 'uri: "-?format=csv&header=true"'))
        run = self.start("sh", "-c", 'exec "$0" run p.sio --adapt --interval=200ms < pipe > out.csv', SIO)
        feeder = Feeder(self, self.folder / "pipe", 1000)
        self.hear(run, SETTLED)
        self.write("all.jsonl", feeder.finish())
        self.finish(run)
        self.assertEqual(self.lines("out.csv"),
                         self.sio("run", "p.sio", "--backend=interp", "--in=all.jsonl").stdout.splitlines())

    def test_a_crash_resumes_in_the_changed_plan(self):
        self.prepare()
        options = ["--in=in.jsonl?follow=true", "--state=kept?every=50ms"]
        feeder = Feeder(self, self.write("in.jsonl", ""), 1000)
        run = self.adapt(*options)
        self.hear(run, SETTLED)
        run.kill()
        run.communicate()
        self.assertIn("has changed plan", self.sio("run", "p.sio", *options, status=2).stderr)
        run, count = self.adapt(*options), len(self.lines())
        self.eventually(lambda: len(self.lines()) > count + 200)
        wanted = self.undisturbed(feeder.finish())[:-100]
        self.eventually(lambda: len(self.lines()) >= len(wanted))
        self.assertNotIn("warning", self.stop(run))
        self.assertEqual(self.lines()[:len(wanted)], wanted)

    def test_without_state_an_interrupt_still_flushes_the_windows(self):
        self.prepare(PROGRAM.replace("2s", "1d"))
        feeder = Feeder(self, self.write("in.jsonl", ""), 1000)
        run = self.adapt("--in=in.jsonl?follow=true")
        self.hear(run, SETTLED)
        wanted = self.undisturbed(feeder.finish())
        self.assertRaises(subprocess.TimeoutExpired, run.wait, 1)
        run.send_signal(signal.SIGINT)
        self.finish(run)
        self.assertEqual(self.lines(), wanted)

    def test_a_rewrite_that_would_change_the_state_is_named_and_not_taken(self):
        self.prepare(ROWS + "main = streamSink (streamWindow (chop 20) (streamMap (mix 1) rows))", NARROW)
        run = self.adapt("--in=pipe")
        feeder = Feeder(self, self.folder / "pipe", 1000)
        self.assertRegex(self.hear(run, "cannot be carried over"),
                         "(?s)no viable plan can take over.*a fresh start could have .*mapChop.*rules change `window`")
        wanted = self.undisturbed(feeder.finish())
        self.finish(run)
        self.assertEqual(self.lines(), wanted)

    def test_fields_that_nothing_reads_may_be_dropped_on_the_way(self):
        pipeline = "streamWindow (sliding 9) rows |> streamMap (foldl mix 0) |> streamFilter (< 99)"
        self.prepare(ROWS + f"main = streamSink ({pipeline})",
                     NARROW.replace("30 kB/s, overhead: 60 B", "8 kB/s, overhead: 0 B").replace("300us", "30us"))
        self.check_rates([(1000, "moves from edge to cloud")])

    def test_no_link_is_made_for_a_stream_that_has_ended(self):
        self.prepare(ROWS + """
limits = streamSource "limits" :: Stream Int
main = streamSink (streamMap (\\(r, limit) -> mix (limit ?? 0) r) (streamLatest rows limits |> streamNamed "both"))
""", """
nodes: { edge: { cost: 0, speed: 0.1 }, cloud: {} }
sources: { rows: { node: edge, rate: 100/s }, limits: { node: edge, uri: limits.jsonl } }
sinks: { main: { node: cloud, uri: out.jsonl } }
operators: { both: { service: 300us } }
""")
        self.write("limits.jsonl", "7\n")
        run = self.adapt("--in=rows=pipe")
        feeder = Feeder(self, self.folder / "pipe", 1000)
        self.hear(run, "the old plan goes on, since `limits` has ended")
        self.write("all.jsonl", feeder.finish())
        self.finish(run)
        self.assertEqual(self.lines(), self.sio("run", "p.sio", "--backend=interp", "--in=rows=all.jsonl",
                                                "--out=-").stdout.splitlines())


class ReplanTest(ChangeTest):
    def test_what_it_says_when_there_is_no_better_plan(self):
        self.prepare(ROWS + "churn n x = if n == 0 then x else churn (n - 1) (mod (x * x + n) 1000003)\n"
                     "main = streamSink (streamScan (\\x r -> churn 30000 (x + r.v)) 0 rows)",
                     CATALOG.replace("  byKey: { keys: 100, selectivity: 0.1 }\n", "")
                     .replace("mix: { service: 300us }", "scan: { service: 1us, node: edge }"))
        self.sio("build", "p.sio", "-o", "old")
        (self.folder / "kept").mkdir()
        feeder = Feeder(self, self.write("in.jsonl", ""), 20)
        self.start_nodes("old", "kept", "--in=in.jsonl?follow=true")
        self.eventually(lambda: self.metric("edge", "sio") is not None and self.metric("cloud1", "sio") is not None)
        self.assertIn("Keep it: the running plan is within its limits", self.replan("-o", "new").stdout)
        self.assertFalse((self.folder / "new").exists())

        feeder.rate = 20000  # The estimates would allow this, but the processor does not.
        self.write("slow.yaml", "require: { max_utilisation: 20% }")
        self.assertRegex(self.replan("--catalog=p.yaml", "--catalog=slow.yaml", "--interval=3s", status=3).stdout,
                         r"(?s)the utilisation of edge is .*, not .*No viable plan can take its state.*would do")
