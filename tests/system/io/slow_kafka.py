"""What a Kafka source or sink does when things go wrong, with no options set."""

import ctypes
import shutil
import time

from brokers import RUNAWAY, TIMED, MockKafkaTest, Together, text
from live import row, rows

UNKNOWN_TOPIC, TOO_LARGE, LOADING, BAD_SESSION_TIMEOUT, TOPIC_DENIED, BAD_RECORD = 3, 10, 14, 26, 29, 87
QUICK = "session.timeout.ms=4000&heartbeat.interval.ms=300"


def load_tests(loader, tests, pattern):
    return Together(tests)


def readings(seconds):
    return [f'{{"at":{1700000000 + n},"n":{n}}}' for n in seconds]


class SourceTest(MockKafkaTest):
    def source(self, query=QUICK, state="state", topic="t", out="out.jsonl", **options):
        return self.launch("--in", f"kafka://{self.host}/{topic}?{query}", "--out", out,
                           *(["--state", state] if state else []), **options)

    def has_checkpoint_of(self, count):
        """Whether it has offsets for so many partitions of the topic t."""
        return (self.folder / "state/checkpoint").read_bytes().count(b"\x01t") >= count

    def read_to(self, line, status=0, **options):
        node = self.source(**options)
        self.eventually(lambda: line in self.lines(options.get("out", "out.jsonl")))
        self.stop(node, status)

    def test_the_checkpoint_decides_even_for_a_partition_that_was_empty(self):
        self.produce("t", rows([1]))
        self.read_to(row(1))
        self.produce("t", rows([2]))
        self.produce("t", rows([3]), partition=1)
        self.finish(self.source(QUICK + "&follow=false", None, out="other.jsonl"))
        self.assertCountEqual(self.lines("other.jsonl"), rows([2, 3]))
        self.source()
        self.eventually(lambda: len(self.lines()) >= 3)
        self.assertCountEqual(self.lines(), rows([1, 2, 3]))

    def test_an_older_copy_of_the_checkpoint_reads_again(self):
        self.produce("t", rows([1]))
        self.read_to(row(1))
        shutil.copytree(self.folder / "state", self.folder / "copy")
        self.produce("t", rows([2]))
        self.read_to(row(2))
        self.write("out.jsonl", text(rows([1])))
        self.read_to(row(2), state="copy")
        self.assertEqual(self.lines(), rows([1, 2]))

    def test_a_member_that_comes_back_does_not_repeat_what_another_read_for_it(self):
        self.mock("topic_create", b"t", 4, 1)
        self.built()
        other, node = self.source(state="other", out="other.jsonl"), self.source()
        self.eventually(lambda: (self.folder / "state/checkpoint").exists() and self.has_checkpoint_of(2))
        self.stop(node)
        for partition in range(4):
            self.produce("t", rows([partition]), partition)
        self.eventually(lambda: len(self.lines("other.jsonl")) == 4)
        self.stop(other)
        self.source()
        for partition in range(4):
            self.produce("t", rows([4 + partition]), partition)
        self.eventually(lambda: set(rows(range(4, 8))) <= set(self.lines()))
        self.assertEqual(len(self.lines()), 4)

    def check_sample(self, version):
        self.produce("t", [1, 2, 3, 4])
        self.mock("topic_create", b"u", 1, 1)
        self.resume_sample(version, "kafka")
        self.eventually(lambda: len(self.consume("u")) >= 4)
        self.assertEqual(self.consume("u"), ["1", "3", "6", "10"])

    def test_a_checkpoint_of_version_1_has_its_offsets_and_its_rows(self):
        self.check_sample(1)

    def test_so_has_one_of_version_2(self):
        self.check_sample(2)

    def check_retention(self, state):
        """The mock keeps 5 MB of a partition."""
        self.produce("t", rows([0]))
        self.read_to(row(0), state=state)
        self.produce("t", sent := [row(n, "x" * 1000) for n in range(1, 9000)])
        self.read_to(sent[-1], 4, state=state)
        self.said(f"{9000 - len(self.lines())} messages of partition 0 of `t`, from the offset 1, were deleted")

    def test_what_retention_deleted_is_counted(self):
        self.check_retention("state")

    def test_so_it_is_from_the_offset_of_the_group(self):
        self.check_retention(None)

    def test_a_topic_that_was_made_anew_is_read_from_its_start(self):
        self.produce("t", rows(range(5)))
        self.read_to(row(4))
        self.start_cluster()
        self.produce("t", rows([5]))
        self.read_to(row(5), 4)
        self.said("no longer reaches the offset 5")

    def check_restart(self, state, is_safe):
        self.produce("t", rows([1]))
        node = self.source("", state)
        self.expect(rows([1]))
        self.eventually(is_safe)
        self.crash(node)
        self.produce("t", rows([2]))
        start = time.monotonic()
        self.source("", state)
        self.expect(rows([1, 2]))
        self.assertLess(time.monotonic() - start, 10)

    def test_it_reads_again_within_ten_seconds_of_a_kill(self):
        self.check_restart("state", lambda: self.has_checkpoint_of(4))

    def test_so_it_does_without_state(self):
        def is_committed():
            done = self.call("kcat", "-Cqe", "-b", self.host, "-t", "t", "-p", 0, "-o", "stored", "-X",
                             "group.id=sio.p.rows", "-X", "auto.offset.reset=earliest", "-X",
                             "enable.auto.commit=false", "-X", "topic.auto.commit.enable=false", status=None)
            return done.returncode == 0 and not done.stdout
        self.check_restart(None, is_committed)

    def test_a_group_that_never_answers_is_asked_again(self):
        self.produce("t", rows([1]))
        self.mock("broker_push_request_error_rtts", 1, self.JOIN, ctypes.c_size_t(1), LOADING, 3600_000)
        self.read_to(row(1))

    def test_a_broker_that_wants_a_longer_session_gets_one(self):
        self.produce("t", rows([1]))
        self.inject(self.JOIN, BAD_SESSION_TIMEOUT, *[LOADING] * 3)  # Which keep the first client out of the group.
        self.read_to(row(1), query="")
        self.assertNotIn("session timeout", self.log())

    def test_reading_creates_no_topic_and_waits_for_one(self):
        self.finish(self.source("follow=false", None, "raedings"), 1)
        self.said("error: kafka://" + self.host + "/raedings: there is no topic `raedings`")
        self.produce("a", rows([1]))
        self.source(QUICK, None, "a,b")
        self.expect(rows([1]))
        self.said("there is no topic `b` that this node may see; waiting for it")
        self.assertIn("1 topics", self.call("kcat", "-L", "-b", self.host).stdout)
        self.produce("b", rows([2]))
        self.eventually(lambda: row(2) in self.lines())

    def test_a_member_without_partitions_ends(self):
        self.mock("topic_create", b"t", 1, 1)
        self.produce("t", rows(range(5)))
        self.source(QUICK, None)
        self.expect(rows(range(5)))

        def join():
            """The group may give the partition to a newcomer, which also ends."""
            for node in [self.source(QUICK + "&follow=false", None) for _ in range(2)]:
                self.finish(node)
            return "other members of the group have all the partitions" in self.log()
        self.eventually(join)

    def test_partitions_that_are_each_in_order_lose_nothing_as_late(self):
        for partition in range(4):
            self.produce("t", readings(range(partition, 4000, 4)), partition)
        self.finish(self.source(QUICK + "&follow=false", None, program=TIMED))
        self.assertEqual(self.lines(), ["1"] * 4000)

    def test_so_it_is_across_a_link(self):
        for partition in range(4):
            self.produce("t", readings(range(partition, 4000, 4)), partition)
        self.write("p.sio", TIMED)
        self.sio("run", "p.sio", "--spread", f"--in=kafka://{self.host}/t?{QUICK}&follow=false", "--out=out.jsonl")
        self.assertEqual(self.lines(), ["1"] * 4000)

    def test_a_quiet_partition_holds_nothing_back_and_silence_waits_out_an_outage(self):
        self.produce("t", readings(range(2)))
        self.source("idle=5s", None, program=TIMED)
        self.expect(["1"])
        self.mock("broker_set_down", 1)
        self.said("still trying")
        time.sleep(6)  # Longer than idle=, in which nothing may happen.
        self.assertEqual(self.lines(), ["1"])
        self.mock("broker_set_up", 1)
        self.eventually(lambda: len(self.lines()) > 1)

    def test_a_refusal_is_an_outage_once_it_has_read(self):
        self.produce("t", rows([1]))
        node = self.source()
        self.expect(rows([1]))
        self.inject(self.FETCH, TOPIC_DENIED)
        self.said("still trying")
        self.produce("t", rows([2]))
        self.expect(rows([1, 2]))
        self.stop(node)

    def test_a_message_that_ends_the_program_does_so_once(self):
        self.produce("t", [1, -1, 2])
        self.finish(self.source(state=None, program=RUNAWAY), 1)
        self.read_to("2", state=None, program=RUNAWAY)
        self.assertEqual(self.lines(), ["1", "2"])


class SinkTest(MockKafkaTest):
    def test_weaker_settings_work(self):
        queries = ["acks=1", "acks=0", "retries=0", "max.in.flight=9", "enable.idempotence=false"]
        for number, query in enumerate(queries):
            self.finish(self.launch("--out", f"kafka://{self.host}/t?{query}"), stdin=text(rows([number])))
        self.assertEqual(self.consume("t"), rows(range(5)))

    def test_a_refused_batch_is_sent_again_in_parts_and_in_order(self):
        self.write("in.jsonl", text(sent := [row(n, "x" * 100) for n in range(20000)]))
        self.inject(self.PRODUCE, TOO_LARGE, TOO_LARGE, 0, BAD_RECORD)
        self.finish(self.launch("--in=in.jsonl", "--out", f"kafka://{self.host}/t"))
        self.assertEqual(self.consume("t"), sent)

    def test_a_row_that_is_refused_alone_is_rejected(self):
        node = self.launch("--out", f"kafka://{self.host}/t")
        for number, error in enumerate([TOO_LARGE, BAD_RECORD]):
            self.inject(self.PRODUCE, error)
            self.feed(node, rows([number]))
            self.said(f"skipped the row `{row(number)}` for the topic `t`")
        self.finish(node, 4, stdin=text(rows([2, 3])))
        self.assertEqual(self.consume("t"), rows([2, 3]))

    def test_a_row_whose_topic_is_unknown_or_denied_is_rejected(self):
        self.mock("topic_set_error", b"unknown", UNKNOWN_TOPIC)
        self.mock("topic_set_error", b"denied", TOPIC_DENIED)
        self.finish(self.launch("--out", f"kafka://{self.host}/{{id}}"), 4,
                    stdin=text([row(1), row(2, "unknown"), row(3, "denied"), row(4)]))
        self.said("2 rows were rejected")
        self.assertEqual(self.consume("a"), rows([1, 4]))

    def test_a_refusal_stops_a_new_node_and_is_an_outage_for_an_old_one(self):
        self.inject(self.PRODUCE, TOPIC_DENIED)
        self.finish(self.launch("--out", f"kafka://{self.host}/t"), 1, stdin=text(rows([0])))
        node = self.launch("--out", f"kafka://{self.host}/t")
        self.feed(node, rows([1]))
        self.eventually(lambda: self.consume("t"))
        self.inject(self.PRODUCE, TOPIC_DENIED)
        self.finish(node, stdin=text(rows([2, 3])))
        self.assertEqual(self.consume("t"), rows([1, 2, 3]))
