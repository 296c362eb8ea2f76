"""What an MQTT source or sink does when things go wrong, with no options set."""

import itertools
import random
import re
import signal
import threading
import time

from brokers import RUNAWAY, TIMED, MosquittoTest, Together, text
from live import ECHO, PATIENCE_S, free_port, row, rows
from mqtt_proxy import CONNECT, PING, PUBACK, PUBLISH, PUBREL, SUBSCRIBE, Proxy, old_broker, publication

OPEN = "allow_anonymous true\n"
UNANSWERED = b"\x30\x04\x00\x01u\x00"  # An empty message to the topic `u`, at QoS 0.
NUMBERS = 'main = (streamSource "n" :: Stream Int) |> streamSink'


def load_tests(loader, tests, pattern):
    return Together(tests)


class SourceTest(MosquittoTest):
    def source(self, query="", state="state", host=None, topic="t", **options):
        return self.launch("--in", f"mqtt://{host or self.host}/{topic}?{query}", "--out", "out.jsonl",
                           *(["--state", state] if state else []), **options)

    def trickle(self, lines, rate, *options):
        """Publishes in the background."""
        publisher = self.start("mosquitto_pub", "-h", "127.0.0.1", "-p", self.port, "-t", "t", "-l", "-q", 1, *options)

        def run():
            for start in range(0, len(lines), rate // 100):
                self.feed(publisher, lines[start:start + rate // 100])
                time.sleep(0.01)
        thread = threading.Thread(target=run)
        thread.start()
        self.addCleanup(thread.join)
        return thread

    def test_a_change_of_topic_keeps_the_messages_that_wait(self):
        self.start_broker()
        for flags in [], ["--instance", "one"]:
            def start(topic):
                return self.launch("--in", f"mqtt://{self.host}/{topic}", "--out", f"out{len(flags)}.jsonl",
                                   "--state", f"state{len(flags)}", *flags)
            node = start(f"a{len(flags)}/1")
            self.subscribed(len(flags) + 1)
            self.stop(node)
            self.publish(f"a{len(flags)}/1", row(0))
            node = start(f"a{len(flags)}/+")
            self.subscribed(len(flags) + 2)
            self.publish(f"a{len(flags)}/2", row(1))
            self.publish(f"a{len(flags)}/1", row(2))
            self.expect([row(n) for n in range(3)], f"out{len(flags)}.jsonl")
            self.stop(node)

    def test_a_whole_message_is_one_text_even_if_it_is_empty(self):
        self.start_broker()
        node = self.launch("--in", f"mqtt://{self.host}/t?format=text", "--out", "out.jsonl",
                           program='main = streamSink (streamSource "s" :: Stream String)')
        self.subscribed()
        self.publish("t", "ON\rand\nON")
        self.client("mosquitto_pub", "-t", "t", "-n")
        self.publish("t", "OFF")
        self.expect(['"ON\\rand\\nON"', '""', '"OFF"'])
        self.stop(node)

    def test_a_value_of_another_type_is_sent_as_text_without_a_line_end(self):
        self.start_broker()
        self.write("in.jsonl", "12\n")
        self.finish(self.launch("--in", "in.jsonl", "--out", f"mqtt://{self.host}/t?format=text&retain=true",
                                program='main = streamSink (streamSource "s" :: Stream Int)'))
        self.assertEqual(self.client("mosquitto_sub", "-t", "t", "-C", 1, "-F", "%x"), "3132\n")

    def show_numbering(self, proxy, lines):
        """Publishes each once the last is acknowledged, which shows a node that the broker's ids advance."""
        self.subscribed()
        for count, line in enumerate(lines, 1):
            self.publish("t", line)
            self.eventually(lambda: proxy.seen[PUBACK] == count and proxy.last == PING)

    def check_crashes(self, query, state, mishap):
        self.start_broker()
        proxy = Proxy(self)
        node = self.source(query, state, proxy.host)
        self.show_numbering(proxy, rows(range(3)))
        self.stop(node)
        dice, publisher = random.Random(1), self.trickle(rows(range(3, 4000)), 1000, "-q", 2)
        while publisher.is_alive():
            node = self.source(query, state, LD_PRELOAD=self.preloadable("inject"), MISHAP=mishap,
                               MISHAP_AT=dice.randint(10, 900))
            self.eventually(lambda: node.poll() is not None or not publisher.is_alive())
            self.crash(node)
        self.assertIn("mishap", self.log())
        node = self.source(query, state)
        self.publish("t", row(4000))
        self.eventually(lambda: {row(3999), row(4000)} <= set(self.lines()))
        self.stop(node)
        return sorted(self.lines()), sorted(rows(range(4001)))

    def test_qos_2_is_exactly_once_through_kills(self):
        self.assertEqual(*self.check_crashes("qos=2", "state?every=200ms", "kill"))

    def test_power_cuts_lose_and_double_nothing(self):
        self.assertEqual(*self.check_crashes("", "state?every=200ms", "power"))

    def test_power_cuts_lose_nothing_without_a_journal(self):
        self.assertEqual(*self.check_crashes("", "state?every=50ms&journal=off", "power"))

    def test_a_young_session_doubles_nothing_that_was_saved_but_not_acknowledged(self):
        self.start_broker()
        node = self.source(state="state?every=500ms", LD_PRELOAD=self.preloadable("slow_disk"))
        self.subscribed()
        stall, checkpoint = self.write("stall", ""), self.folder / "state/checkpoint"
        syncs = len(self.lines("syncs"))
        self.trickle(rows(range(1500)), 1000)
        self.eventually(lambda: len(self.lines("syncs")) > syncs)
        time.sleep(0.05)  # For messages that the checkpoint lacks. Without them the test is only weaker.
        stall.unlink()
        self.eventually(lambda: checkpoint.stat().st_size > 500 or row(1499) in self.lines())  # It has receipts.
        self.crash(node)
        self.source()
        self.eventually(lambda: row(1499) in self.lines())
        self.assertEqual(self.lines(), rows(range(1500)))

    def test_equal_messages_whose_acknowledgements_were_lost_are_counted_once(self):
        self.start_broker()
        proxy = Proxy(self)
        node = self.source(host=proxy.host, program=NUMBERS)
        self.show_numbering(proxy, ["7"] * 2)
        proxy.intercept = lambda kind, body: kind in (PUBACK, PING)
        self.publish_each("t", ["7"] * 5)
        self.eventually(lambda: proxy.seen[PUBACK] == 7)
        proxy.cut()
        self.eventually(lambda: proxy.seen[PUBACK] == 12)
        self.crash(node)
        proxy.intercept = lambda kind, body: False
        self.source(host=proxy.host, program=NUMBERS)
        self.publish_each("t", ["7", "8"])
        self.expect(["7"] * 8 + ["8"])

    def test_a_new_message_under_an_old_id_is_never_taken_for_a_repeat(self):
        self.start_broker()
        proxy = Proxy(self, lambda kind, body: kind in (PUBACK, PING))
        self.source(host=proxy.host, program=NUMBERS)
        for count in range(1, 4):
            self.subscribed(count)
            self.eventually(lambda: proxy.seen[PING] >= count)
            proxy.tell(publication("t", "7", 1, is_resent=count > 1))
            self.eventually(lambda: proxy.seen[PUBACK] == count)
            proxy.cut()
        self.expect(["7"] * 3)

    def test_a_stalled_disk_holds_acknowledgements_but_not_pings(self):
        self.start_broker()
        proxy = Proxy(self)
        node = self.source("keepalive=5s", host=proxy.host, LD_PRELOAD=self.preloadable("slow_disk"))
        self.subscribed()
        stall = self.write("stall", "")
        self.publish("t", row(1))
        self.expect(rows([1]))
        pings = proxy.seen[PING]
        self.eventually(lambda: proxy.seen[PING] >= pings + 3)
        self.assertEqual(proxy.seen[PUBACK], 0)
        stall.unlink()
        self.eventually(lambda: proxy.seen[PUBACK] == 1)
        self.stop(node)
        self.assertEqual((proxy.seen[CONNECT], self.lines(), self.log()), (1, rows([1]), ""))

    def test_a_steady_flow_is_synced_in_groups(self):
        self.start_broker()
        self.source(state="state?every=1h", LD_PRELOAD=self.preloadable("slow_disk"))
        self.subscribed()
        self.trickle(rows(range(400)), 100)
        self.expect(rows(range(400)))
        self.assertLess(len(self.lines("syncs")), 40)

    def test_a_burst_arrives_whole(self):
        self.start_broker(OPEN + "max_inflight_messages 5", queue=1000)
        node = self.source()
        self.subscribed()
        self.publish_each("t", rows(range(20000)))
        self.expect(rows(range(20000)))
        self.stop(node)

    def test_a_narrow_window_of_an_old_broker_does_not_make_it_crawl(self):
        self.start_broker(OPEN + "max_inflight_messages 5")
        self.source(host=old_broker(self).host)
        self.subscribed()
        self.publish_each("t", rows(range(8000)))
        self.expect(rows(range(8000)))

    def check_stays_connected(self, node, proxy, uri):
        self.subscribed()
        self.publish_each("t", sent := [row(n, "x" * 1000) for n in range(3000)])
        pings = proxy.seen[PING]
        self.eventually(lambda: proxy.seen[PING] >= pings + 3)
        reader = self.dial(uri).makefile() if uri else node.stdout
        self.assertEqual([reader.readline() for _ in sent], text(sent).splitlines(True))
        self.assertEqual(proxy.seen[CONNECT], 1)

    def test_it_stays_connected_while_a_sink_is_full(self):
        self.start_broker()
        proxy, port = Proxy(self), free_port()
        node = self.launch("--in", f"mqtt://{proxy.host}/t?keepalive=5s", "--out", f"tcp://:{port}?listen=true")
        self.check_stays_connected(node, proxy, port)

    def test_a_long_outage_of_a_sink_does_not_overflow_the_broker(self):
        self.start_broker(queue=250)  # A crash may leave one batch unacknowledged, and the next joins it.
        port, sent = free_port(), [row(n, "x" * 1000) for n in range(4000)]
        flags = "--in", f"mqtt://{self.host}/t", "--out", f"tcp://:{port}?listen=true", "--state", "state"
        node = self.launch(*flags)
        self.subscribed()
        for start in range(0, len(sent), 100):
            self.publish_each("t", sent[start:start + 100])
            self.eventually(lambda: any(sent[start + 99].encode() in path.read_bytes()
                                        for path in self.folder.glob("state/journal-*")) or
                            sent[start + 99].encode() in (self.folder / "state/checkpoint").read_bytes())
            if start % 1500 == 0:
                self.crash(node)
                node = self.launch(*flags)
        reader = self.dial(port).makefile()
        self.assertEqual([reader.readline() for _ in sent], text(sent).splitlines(True))
        self.stop(node)

    def test_it_subscribes_again_while_a_sink_is_full(self):
        self.start_broker()
        proxy, port = Proxy(self), free_port()
        self.launch("--in", f"mqtt://{proxy.host}/t?keepalive=5s", "--out", f"tcp://:{port}?listen=true")
        self.subscribed()
        self.publish_each("t", sent := [row(n, "x" * 1000) for n in range(1100)])
        pings = proxy.seen[PING]
        self.eventually(lambda: proxy.seen[PING] > pings)
        self.stop(self.broker)
        self.start_broker(OPEN)
        self.subscribed(2)
        self.publish("t", row(1100))
        reader = self.dial(port).makefile()
        self.assertEqual([reader.readline().strip() for _ in range(1101)], [*sent, row(1100)])

    def test_it_stays_connected_while_a_pipe_blocks_the_loop(self):
        self.start_broker()
        proxy = Proxy(self)
        self.check_stays_connected(self.launch("--in", f"mqtt://{proxy.host}/t?keepalive=5s"), proxy, None)

    def test_a_blocked_loop_is_not_taken_for_a_silent_broker(self):
        self.start_broker()
        proxy = Proxy(self)
        node = self.launch("--in", f"mqtt://{proxy.host}/t?keepalive=5s")
        self.subscribed()
        # The broker hears from the node but has nothing to answer, so nothing is waiting when the loop goes on.
        proxy.intercept = lambda kind, body: kind == PING and proxy.say(UNANSWERED)
        self.publish("t", large := row(0, "x" * 200_000))
        pings = proxy.seen[PING]
        self.eventually(lambda: proxy.seen[PING] >= pings + 3)
        proxy.intercept = lambda kind, body: False
        self.assertEqual(node.stdout.readline(), large + "\n")
        self.eventually(lambda: proxy.seen[PING] >= pings + 5)
        self.assertEqual(proxy.seen[CONNECT], 1)

    def test_a_dead_connection_is_replaced_and_silence_waits_for_it(self):
        self.start_broker()
        proxy = Proxy(self)
        self.source("keepalive=5s&idle=2s", None, proxy.host, program=TIMED)
        self.subscribed()
        proxy.intercept = lambda kind, body: kind == PING and proxy.seen[CONNECT] == 1
        self.publish("t", '{"at":1700000000,"n":1}')
        self.expect(["1"])
        self.assertEqual(proxy.seen[CONNECT], 2)

    def test_without_state_it_acknowledges_only_what_a_sink_has_delivered(self):
        self.start_broker()
        port, proxy = free_port(), Proxy(self)
        both = ECHO + "stuck = streamSink rows\n"
        options = ["--in", f"mqtt://{proxy.host}/t", "--out=main=out.jsonl", f"--out=stuck=tcp://:{port}?listen=true"]
        node = self.launch(*options, program=both)
        self.subscribed()
        self.publish_each("t", rows(range(50)))
        self.expect(rows(range(50)))
        self.crash(node)
        self.assertEqual(proxy.seen[PUBACK], 0)
        self.launch(*options, program=both)
        reader = self.dial(port).makefile()
        self.assertEqual([reader.readline().strip() for _ in range(50)], rows(range(50)))
        self.eventually(lambda: proxy.seen[PUBACK] == 50)

    def test_without_state_a_sink_that_stays_down_does_not_starve_another(self):
        self.start_broker(OPEN + "max_inflight_messages 20")
        self.launch("--in", f"mqtt://{old_broker(self).host}/t", "--out=main=out.jsonl",
                    f"--out=stuck=tcp://:{free_port()}?listen=true", program=ECHO + "stuck = streamSink rows\n")
        self.subscribed()
        self.publish_each("t", rows(range(500)))
        self.expect(rows(range(500)))
        self.said("now wait in memory")

    def check_runaway(self, state):
        self.start_broker()
        node = self.source(state=state, program=RUNAWAY)
        self.subscribed()
        self.publish_each("t", [1, -1, 2])
        self.finish(node, 1)
        node = self.source(state=state, program=RUNAWAY)
        self.publish("t", "3")
        self.expect(["1", "2", "3"])
        return node

    def test_a_message_that_ends_the_program_does_so_once(self):
        self.stop(self.check_runaway(None))

    def test_with_state_it_is_then_rejected(self):
        self.stop(self.check_runaway("state"), 4)
        self.said("`-1` of the topic `t`")

    def check_retained(self, host):
        def live(*numbers):
            node = self.source(host=host, topic="t/#")
            self.subscribed(next(subscriptions))
            for number in numbers:
                self.publish("t/a", row(number), *["-r"] * (number % 2))
            self.eventually(lambda: row(numbers[-1]) in self.lines())
            return node
        subscriptions = itertools.count(1)
        self.publish("t/b", row(0), "-r")
        self.stop(live(1, 2))
        self.crash(live(4))
        self.stop(live(6))
        self.publish("t/c", row(7), "-r")
        self.publish("t/b", row(9), "-r", "-q", 0)
        self.stop(live(10))
        self.assertCountEqual(self.lines(), rows([0, 1, 2, 4, 6, 7, 9, 10]))

    def test_with_state_a_retained_message_counts_once(self):
        self.start_broker()
        self.check_retained(self.host)

    def test_so_it_does_with_an_old_broker(self):
        self.start_broker()
        self.check_retained(old_broker(self).host)

    def test_without_state_each_run_has_the_retained_messages_unless_it_declines(self):
        self.start_broker()
        self.publish("t", row(0), "-r")
        old = old_broker(self).host
        runs = [("", None), ("", None), ("retained=false", None), ("retained=false", old)]
        for run, (query, host) in enumerate(runs):
            node = self.source(query, None, host)
            self.subscribed(run + 1)
            self.publish("t", row(run + 1))
            self.eventually(lambda: row(run + 1) in self.lines())
            self.stop(node)
        self.assertEqual(self.lines(), rows([0, 1, 0, 2, 3, 4]))

    def test_a_lost_session_is_counted_after_a_restart_and_its_retained_messages_are_not(self):
        self.start_broker()
        self.publish("t", row(0), "-r")
        node = self.source("client_id=c")
        self.expect(rows([0]))
        self.stop(node)
        self.client("mosquitto_pub", "-i", "c", "-t", "elsewhere", "-n")  # Which discards the session.
        node = self.source("client_id=c")
        self.subscribed(2)
        self.publish("t", row(1))
        self.expect(rows([0, 1]))
        self.stop(node, 4)
        self.assertEqual(self.log().count("kept no session"), 1)

    def test_what_the_broker_dropped_is_counted(self):
        self.start_broker(queue=100)
        node = self.source()
        self.subscribed()
        self.stop(node)
        self.publish_each("t", rows(range(130)))
        node = self.source()
        self.expect(rows(range(100)))
        self.publish("t", row(130))
        self.said("the broker dropped 30 messages")
        self.stop(node, 4)
        self.assertEqual(self.lines(), rows([*range(100), 130]))

    def test_what_mosquitto_forgot_to_send_is_fetched(self):
        self.start_broker(queue=1000)
        node = self.source()
        self.subscribed()
        node.send_signal(signal.SIGSTOP)
        self.publish_each("t", sent := [row(n, "x" * 2000) for n in range(8000)])
        node.send_signal(signal.SIGCONT)
        self.eventually(lambda: len(self.lines()) > 1000)
        self.publish("t", row(8000))
        self.eventually(lambda: len(self.lines()) >= 8001)
        self.stop(node)
        self.assertEqual(sorted(self.lines()), sorted([*sent, row(8000)]))

    def test_a_refusal_stops_a_new_node_and_is_an_outage_for_an_old_one(self):
        refusals = {CONNECT: lambda body: b"\x20\x03\x00\x86\x00",
                    SUBSCRIBE: lambda body: b"\x90\x04" + body[:2] + b"\0\x87"}
        self.start_broker()
        for refused, refusal in refusals.items():
            def refuse(kind, body):
                return kind == refused and proxy.tell(refusal(body))
            proxy = Proxy(self, refuse)
            self.finish(self.source(host=proxy.host, state=None), 1)
            proxy.intercept = lambda kind, body: False
            node = self.source(host=proxy.host, state=None)
            self.publish("t", row(refused), "-r")
            self.eventually(lambda: row(refused) in self.lines() and proxy.seen[PING])
            proxy.intercept, attempts = refuse, proxy.seen[CONNECT]
            proxy.cut()
            self.eventually(lambda: proxy.seen[CONNECT] >= attempts + 3)
            self.publish("t", row(refused + 1))
            proxy.intercept = lambda kind, body: False
            self.eventually(lambda: row(refused + 1) in self.lines())
            self.stop(node)
        for words in ("refused the connection: bad user", "refused the subscription", "(not authorised); still trying"):
            self.assertIn(words, self.log())

    def test_two_nodes_with_one_id_say_so_and_back_off(self):
        self.start_broker()
        proxy = Proxy(self)
        for _ in range(2):
            self.source("client_id=twin", None, proxy.host)
        self.eventually(lambda: self.log().count("client id `twin`") == 2)
        self.assertLess(proxy.seen[CONNECT], 16)

    def test_a_takeover_that_the_broker_names_is_reported_at_once(self):
        self.start_broker()
        proxy = Proxy(self)
        self.source("client_id=twin", None, proxy.host)
        self.eventually(lambda: proxy.seen[PING])
        proxy.tell(b"\xe0\x02\x8e\x00")
        self.said("another client has taken over the session of the client id `twin`")

    def client_id(self, host_name, machine, state):
        """That of a node on a machine with these names."""
        count = len(self.lines("broker.log")) + 1
        node = self.source(state=state, within=self.machine(host_name, machine))
        self.subscribed(count)
        self.stop(node)
        return self.lines("broker.log")[-1].split()[1]

    def test_the_client_id_outlasts_the_host_name_and_tells_devices_apart(self):
        self.start_broker()
        self.assertEqual(self.client_id("pod-a", "1", None), self.client_id("pod-b", "1", None))
        self.assertNotEqual(self.client_id("pi", "1", None), self.client_id("pi", "2", None))
        self.assertEqual(self.client_id("pod-a", "1", "first"), self.client_id("pod-b", "2", "first"))
        (self.folder / "moved").mkdir()
        (self.folder / "first/checkpoint").rename(self.folder / "moved/checkpoint")
        self.assertEqual(self.lines("broker.log")[-1].split()[1], self.client_id("pod-c", "3", "moved"))
        self.assertNotEqual(self.client_id("clone-a", "1", "second"), self.client_id("clone-b", "1", "third"))

    def check_sample(self, version, client_id):
        self.start_broker()
        self.publish("t", "1", "-r")
        self.client("mosquitto_sub", "-t", "t", "-i", client_id, "-c", "-C", 1)
        self.publish("t", "4")
        self.start("sh", "-c", f"exec mosquitto_sub -h 127.0.0.1 -p {self.port} -t u >sums")
        self.subscribed(2)
        for host_name, total in [("pi", "15"), ("renamed", "20")]:
            count = len(self.lines("broker.log")) + 1
            node = self.resume_sample(version, "mqtt", within=self.machine(host_name, "1"))
            self.subscribed(count)
            self.publish("t", "5")
            self.eventually(lambda: total in self.lines("sums"))
            self.stop(node)
        self.assertEqual(list(dict.fromkeys(self.lines("sums"))), ["1", "3", "6", "10", "15", "20"])

    def test_a_checkpoint_of_version_1_finds_its_session(self):
        self.check_sample(1, "sio-main-61a54ea43e19486e")

    def test_so_does_one_of_version_2(self):
        self.check_sample(2, "sio-main-10c197dc73ba8fbd")

    def test_a_broker_that_closes_on_version_5_is_spoken_to_in_3_1_1(self):
        self.start_broker()
        proxy = old_broker(self, answers=False)
        self.source(host=proxy.host)
        self.subscribed()
        self.finish(self.launch("--out", f"mqtt://{proxy.host}/t?qos=2"), stdin=text(rows(range(100))))
        self.expect(rows(range(100)))


class SinkTest(MosquittoTest):
    def send(self, lines, uri, status, delivered, program=ECHO):
        """Checks what a subscriber gets of them."""
        count = len(self.lines("broker.log")) + 1
        reader = self.start("mosquitto_sub", "-h", "127.0.0.1", "-p", self.port, "-q", 2, "-t", "t/#",
                            "-C", len(delivered))
        self.subscribed(count)
        self.finish(self.launch("--out", uri, program=program), status, stdin=text(lines))
        self.assertEqual(reader.communicate(timeout=PATIENCE_S)[0], text(delivered))

    def test_rows_that_the_broker_denies_are_rejected(self):
        self.write("acl", "topic read #\ntopic write t/a\n")
        self.start_broker(OPEN + "acl_file acl", queue=1000)
        sent = [row(n, "ab"[n % 2]) for n in range(100)]
        for qos in (1, 2):
            self.send(sent, f"mqtt://{self.host}/t/{{id}}?qos={qos}", 4, sent[::2])
        self.assertEqual(self.log().count("50 rows were rejected"), 2)
        self.said('(not authorised); skipped the row `{"id":"b","n":1}` for the topic `t/b`')

    def test_a_row_that_is_too_large_is_rejected(self):
        self.start_broker(OPEN + "max_packet_size 1000")
        old = old_broker(self).host
        for uri in (f"mqtt://{self.host}/t", f"mqtt://{old}/t", f"mqtt://{old}/t?qos=2"):
            self.send([row(0, "x" * 2000), *rows(range(30))], uri, 4, rows(range(30)))
        self.assertEqual(self.log().count("1 row was rejected"), 3)
        self.assertNotIn("client id", self.log())

    def test_rows_without_a_fit_topic_are_rejected(self):
        self.start_broker()
        program = 'main = (streamSource "r" :: Stream (Maybe { id :: String })) |> streamSink'
        sent = ["null", '{"id":"%s"}' % ("/" * 300), '{"id":"\\u0080"}', '{"id":"a"}']
        self.send(sent, f"mqtt://{self.host}/t/{{id}}", 4, sent[-1:], program)
        self.said("there is no field {id}; skipped the row `null`")
        self.said("3 rows were rejected")

    def test_a_row_over_a_quota_is_sent_again(self):
        self.start_broker()
        proxy = Proxy(self, lambda kind, body: kind == PUBLISH and proxy.seen[PUBLISH] < 4
                      and proxy.tell(b"\x40\x03" + body[3:5] + b"\x97"))
        self.send(rows([1]), f"mqtt://{proxy.host}/t", 0, rows([1]))

    def test_it_keeps_to_the_qos_that_the_broker_has(self):
        self.start_broker(OPEN + "max_qos 1")
        self.send(rows(range(3)), f"mqtt://{self.host}/t?qos=2", 0, rows(range(3)))

    def test_qos_2_doubles_nothing_through_breaks(self):
        self.start_broker()
        packets = itertools.count(1)
        proxy = Proxy(self, lambda kind, body: next(packets) % 301 == 0 and proxy.cut())
        self.send(rows(range(600)), f"mqtt://{proxy.host}/t?qos=2", 0, rows(range(600)))
        self.assertGreater(proxy.seen[CONNECT], 4)

    def test_qos_2_is_not_misled_by_what_an_earlier_run_left_half_sent(self):
        self.start_broker()
        proxy = Proxy(self, lambda kind, body: kind == PUBREL)
        node = self.launch("--out", f"mqtt://{proxy.host}/t?qos=2")
        self.feed(node, rows([1]))
        self.eventually(lambda: proxy.seen[PUBREL])
        self.crash(node)
        self.send(rows([2]), f"mqtt://{self.host}/t?qos=2", 0, rows([2]))

    def test_a_name_server_that_is_silent_blocks_nothing(self):
        """Nothing in the new network answers but a socket that the test binds there."""
        self.needs_namespaces()
        self.write("resolv.conf", "nameserver 127.0.0.1\n")
        self.write("check.py", """if True:
            import socket, subprocess, sys
            server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
            server.bind(("127.0.0.1", 53))
            node = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            try:
                server.recv(512)
                node.stdin.write(b'{"id":"a","n":1}\\n')
                node.stdin.flush()
                sys.stdout.buffer.write(node.stdout.readline())
            finally:
                node.kill()
            """)
        script = 'ip link set lo up && mount --bind resolv.conf /etc/resolv.conf && timeout 20 python3 check.py "$@"'
        self.environment["RES_OPTIONS"] = "timeout:30"
        for scheme in ("mqtt", "mqtts"):
            node = self.built(ECHO + "stuck = streamSink rows\n")
            done = self.call("unshare", "-rnm", "sh", "-c", script, "sh", node,
                             f"--out=stuck={scheme}://broker.example/t")
            self.assertEqual(done.stdout, text(rows([1])))

    def test_tls_checks_the_name_and_is_kept_alive(self):
        self.call("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes",
                  "-subj", "/CN=test", "-addext", "subjectAltName=DNS:localhost", "-keyout", "key", "-out", "cert")
        self.start_broker(OPEN + "certfile cert\nkeyfile key", log="debug")
        self.launch("--out", f"mqtts://{self.host}/t?ca_file=cert")
        self.said("host name verification failed")
        uri = f"mqtts://localhost:{self.port}/t?ca_file=cert&keepalive=5s"
        reader = self.launch("--in", uri, "--out=out.jsonl", "--state=state")
        self.eventually(lambda: text(self.lines("broker.log")).count("Received PINGREQ") >= 2)
        self.finish(self.launch("--out", uri + "&qos=2"), stdin=text(rows(range(5000))))
        self.expect(rows(range(5000)))
        self.stop(reader)

    def test_a_link_finds_the_size_that_the_broker_allows(self):
        self.start_broker(OPEN + "max_packet_size 5000")
        self.write("p.sio", ECHO)
        self.write("in.jsonl", text(sent := [row(n, "x" * 100) for n in range(2000)]))
        self.write("p.yaml", "nodes: { near: {}, far: {} }\nsources: { rows: { node: near, uri: in.jsonl } }\n"
                             "sinks: { main: { node: far } }\n"
                             f"links: [ {{ from: near, to: far, transport: 'mqtt://{self.host}/x' }} ]")
        self.assertEqual(self.sio("run", "p.sio").stdout, text(sent))


def catches_sigterm(process):
    with open(f"/proc/{process.pid}/status") as status:
        return int(re.search(r"SigCgt:\s*(\w+)", status.read())[1], 16) >> (signal.SIGTERM - 1) & 1


class PresenceTest(MosquittoTest):
    def test_a_program_sees_which_messages_were_retained(self):
        program = 'main = streamSink (streamMqtt "rows" :: Stream { topic :: String, retained :: Bool, value :: Int })'
        self.write("p.sio", program)
        self.start_broker()
        self.publish("t", "1", "-r")
        flags = f"--in=mqtt://{self.host}/t?client_id=", "--out=compiled.jsonl", "--out=interpreted.jsonl"
        self.launch(flags[0] + "a", flags[1], program=program)
        self.interpret(flags[0] + "b", flags[2], program=program)
        self.subscribed(2)
        self.publish("t", "2", "-r")
        for name in ("compiled.jsonl", "interpreted.jsonl"):
            self.expect(['{"topic":"t","retained":true,"value":1}', '{"topic":"t","retained":false,"value":2}'], name)

    def test_the_will_follows_a_crash_or_a_stop_and_a_birth_each_connection(self):
        def status():
            return self.client("mosquitto_sub", "-t", "status", "-C", 1, "-W", 1, status=None).strip()

        def stop(node):  # Its input stays open, or the end of that would race with the signal.
            node.terminate()
            self.assertEqual(node.wait(PATIENCE_S), 0)
        self.start_broker()
        for flag, end in ((f"--in=mqtt://{self.host}/t", self.crash), (f"--out=mqtt://{self.host}/u", stop)):
            node = self.launch(f"{flag}?will_topic=status&will=gone")
            self.eventually(lambda: status() == "online")
            self.eventually(lambda process=node: catches_sigterm(process), "the end of its start")
            end(node)
            self.eventually(lambda: status() == "gone")

    def test_a_topic_takes_fields_whatever_the_format(self):
        self.start_broker()
        self.write("p.sio", ECHO)
        self.sio("run", "p.sio", "--backend", "interp", "--out", f"mqtt://{self.host}/to/{{id}}?format=csv&retain=true",
                 stdin=text([row(1, "x")]))
        self.assertEqual(self.client("mosquitto_sub", "-t", "to/#", "-v", "-C", 1), "to/x x,1\n")
