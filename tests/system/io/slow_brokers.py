"""MQTT and Kafka in ordinary use. slow_mqtt.py and slow_kafka.py have what goes wrong."""

import json
import os
import shutil
import signal
import subprocess

import test_fleet
from brokers import BrokerTest, MockKafkaTest, MosquittoTest, Together, text
from live import ECHO, PATIENCE_S, free_port, row, rows
from support import ROOT, SIO
from test_scaling import KEYED, POOL, readings

MESSAGES = ECHO.replace("Stream { id :: String, n :: Int }", "Stream { topic :: String, value :: Row }").replace(
    "streamSource", "streamMessages") + "type Row = { id :: String, n :: Int }\n"


def load_tests(loader, tests, pattern):
    return Together(tests)


class OldLibraryTest(BrokerTest):
    def test_a_header_that_is_too_old_counts_as_missing(self):
        self.write("old/mosquitto.h", "#define LIBMOSQUITTO_MAJOR 1\n")
        self.write("old/librdkafka/rdkafka.h", "#define RD_KAFKA_VERSION 0x010600ff\n")
        sources = [*ROOT.glob("runtime/connectors/mqtt/*.c"), *ROOT.glob("runtime/connectors/kafka/*.c")]
        self.call("cc", "-std=c11", "-D_GNU_SOURCE", "-DSIO_LOADS_LIBRARIES", "-Wall", "-Wextra", "-Werror", "-Iold",
                  f"-I{ROOT}", "-c", *sources)
        for name in ("mqtt.o", "kafka.o"):
            self.assertIn(b"sio_connection_refuse", (self.folder / name).read_bytes())


class EitherBrokerTest(BrokerTest):
    def check_state(self, uri, publish):
        """A window outlives kill -9."""
        def seen():
            return [number for line in self.lines() if line.endswith("]") for number in json.loads(line)]

        self.write("p.sio", ECHO.replace("streamSink rows", "streamSink (streamWindow (chop 70) (streamMap .n rows))"))
        self.sio("build", "p.sio", "--in", uri, "--out=out.jsonl", "-o", "out")
        for life in range(3):
            node = self.start("out/main", "--state=state?every=50ms")
            if uri.startswith("mqtt"):
                self.subscribed()
            publish(rows(range(100 * life, 100 * life + 100)))
            self.eventually(lambda count=life + 1: len(self.lines()) >= count)
            node.kill()
            node.wait()
        node = self.start("out/main", "--state=state")
        publish(rows(range(300, 420)))
        self.eventually(lambda: len(seen()) >= 420)
        self.assertEqual(sorted(seen()), list(range(420)))
        self.stop(node)

    def check_wearable(self, transport, disturb):
        """Its nodes give over this transport what they give over TCP, though `disturb` strikes half way."""
        example = ROOT / "examples/wearable"
        walk = self.call("awk", "-f", example / "walk.awk").stdout
        options = [example / "steps.sio", "--catalog", example / "steps.yaml", "--in=-?format=csv", "--out=out.jsonl"]
        self.sio("run", *options, stdin=walk)
        wanted = self.lines()
        self.assertEqual(len(wanted), 5)
        self.write("broker.yaml", f'link_defaults: {{ transport: "{transport}" }}')
        self.sio("run", *options, "--catalog", "broker.yaml", stdin=walk)
        self.assertEqual(self.lines(), wanted)

        self.sio("build", *options, "--catalog", "broker.yaml", "-o", "out")
        os.remove(self.folder / "out.jsonl")
        watch = self.start("out/watch")
        watch.stdin.write(walk[:len(walk) // 2])
        watch.stdin.flush()
        phone = self.start("out/phone")
        self.eventually(self.lines)
        disturb()
        self.finish(watch, stdin=walk[len(walk) // 2:])
        self.finish(phone)
        self.assertEqual(self.lines(), wanted)


class MqttTest(MosquittoTest, EitherBrokerTest):
    def test_each_device_of_a_fleet_has_its_own_topics(self):
        self.start_broker()
        self.write("p.sio", test_fleet.TOTALS)
        self.write("p.yaml", (test_fleet.CATALOG % 20).replace("tls", f"'mqtt://{self.host}/plant'"))
        readings = {f"meter{number}": range(number, 200 * number) for number in range(1, 21)}
        for device, values in readings.items():
            self.write(f"{device}.jsonl", "".join(f"{value}\n" for value in values))
        self.assertEqual(test_fleet.by_device(self.sio("run", "p.sio").stdout.splitlines()),
                         {device: test_fleet.totals(values) for device, values in readings.items()})
        self.assertLessEqual({"plant/meter/hub/+/events", "plant/meter/hub/meter7/replies"},
                             {line.split()[-1] for line in self.lines("broker.log")})

    def test_nothing_is_lost_when_the_broker_starts_late_and_is_restarted(self):
        self.write("p.sio", ECHO)
        self.write("p.yaml", "nodes: { main: { connectors: [mqtt] } }")
        self.sio("build", "p.sio", "-o", "out")
        self.assertIn("-lmosquitto", (self.folder / "out/main.c").read_text()[:200])
        reader = self.start("out/main", "--in", f"mqtt://{self.host}/a/+", "--out", "out.jsonl")
        writer = self.start("out/main", "--out", f"mqtt://{self.host}/a/{{id}}")
        for node in (reader, writer):
            self.assertIn("still trying", node.stderr.readline())
        self.start_broker()
        self.subscribed()
        for start in range(0, 6000, 2000):
            writer.stdin.write(text(rows(range(start, start + 2000))))
            writer.stdin.flush()
            self.eventually(lambda: row(start) in self.lines())
            self.stop(self.broker)
            self.start_broker()
        self.finish(writer)
        self.eventually(lambda: len(set(self.lines())) == 6000)
        self.stop(reader)
        self.assertEqual(list(dict.fromkeys(self.lines())), rows(range(6000)))

    def test_state_keeps_what_was_acknowledged(self):
        self.start_broker()
        self.check_state(f"mqtt://{self.host}/in", lambda lines: self.publish_each("in", lines))

    def test_state_keeps_what_a_sink_could_not_deliver(self):
        self.write("p.sio", ECHO)
        self.write("in.jsonl", text(rows(range(50))))
        self.sio("build", "p.sio", "--in=in.jsonl", f"--out=mqtt://{self.host}/out", "-o", "out")
        node = self.start("out/main", "--state=state")
        self.assertIn("still trying", node.stderr.readline())
        self.stop(node)
        self.start_broker()
        reader = self.start("mosquitto_sub", "-h", "127.0.0.1", "-p", self.port, "-q", 1, "-t", "out", "-C", 50)
        self.subscribed()
        self.call("out/main", "--state=state")
        self.assertEqual(reader.communicate(timeout=PATIENCE_S)[0], text(rows(range(50))))

    def test_it_subscribes_again_to_a_broker_that_forgot_it(self):
        node = self.interpret("--in", f"mqtt://localhost:{self.port}/a", "--out", "out.jsonl")
        for count in (1, 2):
            self.start_broker("allow_anonymous true")
            self.subscribed(count)
            self.publish("a", row(count))
            self.expect(rows(range(1, count + 1)))
            self.stop(self.broker)
        self.assertIn("kept no session", self.stop(node, 4))

    def test_a_message_is_acknowledged_only_once_it_has_been_written(self):
        self.start_broker()
        node = self.interpret("--in", f"mqtt://{self.host}/a", "--out", "/dev/full")
        self.subscribed()
        self.publish("a", row(1))
        self.assertIn("No space left", self.finish(node, 1))
        self.publish("a", row(2))
        node = self.interpret("--in", f"mqtt://{self.host}/a", "--out", "out.jsonl")
        self.expect(rows([1, 2]))
        self.stop(node)
        self.publish("a", row(3))
        node = self.interpret("--in", f"mqtt://{self.host}/a", "--out", "again.jsonl")
        self.expect(rows([3]), "again.jsonl")
        self.stop(node)

    def test_topics_and_messages_of_every_shape(self):
        self.start_broker()
        node = self.interpret("--in", f"mqtt://{self.host}/in/#?max_row=65536", "--out",
                              f"mqtt://{self.host}/out/{{topic}}/{{value.id}}?payload={{value.n}}", program=MESSAGES)
        heard = self.start("mosquitto_sub", "-h", "127.0.0.1", "-p", self.port, "-v", "-C", 5, "-t", "out/#")
        self.subscribed(2)
        for message in ['{"id":"+#",\n"n":1}', '{"id":', f"[{row(2)},{row(3)}]", row(0, "x" * 70000), "[" * 5000,
                        text(rows([4, 5]))]:
            self.publish("in/b", message)
        self.assertEqual(heard.communicate(timeout=PATIENCE_S)[0],
                         "out/in/b/%2B%23 1\n" + "".join(f"out/in/b/a {n}\n" for n in range(2, 6)))
        self.assertIn("3 rows were rejected", self.stop(node, 4))

    def make_certificate(self, prefix=""):
        self.call("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes",
                  "-subj", f"/CN={prefix}test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", f"{prefix}key",
                  "-out", f"{prefix}cert")

    def test_a_node_proves_who_it_is_by_its_own_certificate(self):
        self.make_certificate()
        self.make_certificate("node.")
        self.start_broker("certfile cert\nkeyfile key\ncafile node.cert\nrequire_certificate true\n"
                          "use_identity_as_username true")
        uri = f"mqtts://{self.host}/a?ca_file=cert"
        reader = self.interpret("--in", uri + "&cert_file=node.cert&key_file=node.key", "--out", "out.jsonl")
        self.subscribed()
        self.finish(self.interpret("--out", uri + "&cert_file=node.cert&key_file=node.key"), stdin=text(rows([1, 2])))
        self.expect(rows([1, 2]))
        self.stop(reader)
        self.assertIn("the last two go together", self.finish(self.interpret("--in", uri + "&cert_file=node.cert"), 1))
        self.assertIn("cannot reach", self.interpret("--in", uri).stderr.readline())
        self.assertEqual(len(self.lines("broker.log")), 1)

    def test_tls_and_a_password_from_the_environment(self):
        self.make_certificate()
        self.environment["SECRET"] = secret = "p@ss/w?rd&"
        self.call("mosquitto_passwd", "-b", "-c", "passwords", "me", secret)
        uri = f"mqtts://me:${{SECRET}}@{self.host}/a?ca_file=cert"
        reader = self.interpret("--in", uri, "--out", "out.jsonl")
        self.assertIn(f"cannot reach mqtts://{self.host}/a", reader.stderr.readline())
        self.start_broker("certfile cert\nkeyfile key\npassword_file passwords")
        self.subscribed()
        self.finish(self.interpret("--out", uri), stdin=text(rows(range(1000))))
        self.expect(rows(range(1000)))
        self.assertNotIn(secret, self.stop(reader))
        self.environment.update(SIO_MQTT_USERNAME="me", SIO_MQTT_PASSWORD="wrong")
        self.assertIn("not authorised", self.finish(self.interpret("--in", f"mqtts://{self.host}/a?ca_file=cert"), 1))
        untrusting = self.interpret("--in", f"mqtts://{self.host}/a")
        self.assertIn("certificate verify failed", untrusting.stderr.readline())

    def test_a_link_outlives_a_broker_that_loses_everything(self):
        def crash():
            self.broker.kill()
            self.broker.wait()
            self.start_broker("allow_anonymous true")
        self.start_broker("allow_anonymous true")
        self.check_wearable(f"mqtt://{self.host}/steps", crash)

    def test_an_aarch64_node_reads_it_or_its_build_says_what_is_missing(self):
        """SIO_TEST_ARM64 may name a folder in which Debian's arm64 packages have been unpacked."""
        if not (shutil.which("aarch64-linux-gnu-gcc") and shutil.which("qemu-aarch64")):
            self.skipTest("the tools for aarch64 are not installed")
        self.write("p.sio", ECHO)
        options = ["p.sio", "--target", "aarch64", "--in", f"mqtt://{self.host}/a", "--out", "out.jsonl"]
        if root := os.environ.get("SIO_TEST_ARM64"):
            self.write("p.yaml", f"nodes: {{ main: {{ sysroot: {root} }} }}")
        elif not os.path.exists("/usr/lib/aarch64-linux-gnu/libmosquitto.so"):
            self.assertIn("sio target add aarch64", self.sio("build", *options, "-o", "out", status=1).stderr)
            return
        self.start_broker()
        node = self.start(SIO, "run", *options)
        self.subscribed()
        self.publish("a", row(1))
        self.expect(rows([1]))
        self.stop(node)


class KafkaTest(MockKafkaTest, EitherBrokerTest):
    NOT_LEADER, TIMED_OUT, NOT_ENOUGH_REPLICAS, COORDINATOR_LOADING, DISCONNECT = 6, 7, 20, 14, -195
    QUICK = "session.timeout.ms=4000&heartbeat.interval.ms=300"

    def test_nothing_is_lost_or_doubled_through_faults(self):
        self.write("p.sio", ECHO)
        self.sio("build", "p.sio", "-o", "out", "--out", f"kafka://{self.host}/t")
        self.mock("broker_set_down", 1)
        reader = self.start("out/main", "--in", f"kafka://{self.host}/t", "--out", "out.jsonl")
        writer = self.start("out/main")
        writer.stdin.write(text(rows(range(1000))))
        writer.stdin.flush()
        for node in (reader, writer):
            self.assertIn("still trying", node.stderr.readline())
        self.mock("broker_set_up", 1)
        for start in range(1000, 4000, 1000):
            self.inject(self.PRODUCE, self.NOT_LEADER, self.TIMED_OUT, self.DISCONNECT, self.NOT_ENOUGH_REPLICAS)
            self.inject(self.FETCH, self.NOT_LEADER, self.DISCONNECT)
            self.inject(self.COMMIT, self.COORDINATOR_LOADING)
            writer.stdin.write(text(rows(range(start, start + 1000))))
            writer.stdin.flush()
            self.eventually(lambda: row(start) in self.lines())
            self.bounce()
        self.finish(writer)
        self.expect(rows(range(4000)))
        self.stop(reader)

    def test_a_group_takes_up_after_what_was_delivered_and_no_further(self):
        source = f"kafka://{self.host}/t?group=g&{self.QUICK}"
        sent = [row(n, f"k{n % 7}") for n in range(50)]
        self.finish(self.interpret("--out", f"kafka://{self.host}/t?key={{id}}"), stdin=text(sent))
        kept = self.call("kcat", "-Cqe", "-b", self.host, "-t", "t", "-f", "%k %p\n").stdout.splitlines()
        self.assertEqual((len(kept), len(set(kept))), (50, 7))
        self.assertGreater(len({line.split()[1] for line in kept}), 1)

        both = ECHO + "stuck = streamSink rows\n"
        node = self.interpret("--in", source, "--out", "main=first.jsonl", "--out",
                              f"stuck=tcp://127.0.0.1:{free_port()}?listen=true", program=both)
        self.eventually(lambda: len(self.lines("first.jsonl")) == 50)
        self.assertRaises(subprocess.TimeoutExpired, node.wait, 0.5)
        node.send_signal(signal.SIGKILL)
        self.finish(self.interpret("--in", source + "&follow=false", "--out", "out.jsonl"))
        self.assertCountEqual(self.lines(), sent)

        self.call("kcat", "-P", "-b", self.host, "-t", "t", stdin=row(50) + "\n")
        self.finish(self.interpret("--in", source + "&follow=false", "--out", "last.jsonl", program=MESSAGES))
        self.assertEqual(self.lines("last.jsonl"), [f'{{"topic":"t","value":{row(50)}}}'])

    def test_state_keeps_the_offsets(self):
        self.call("kcat", "-b", self.host, "-L", "-t", "in")
        self.check_state(f"kafka://{self.host}/in?{self.QUICK}",
                         lambda lines: self.call("kcat", "-b", self.host, "-P", "-t", "in", stdin=text(lines)))

    def test_what_cannot_be_sent_is_reported(self):
        self.assertIn('No such configuration property: "linger.msec"',
                      self.finish(self.interpret("--out", f"kafka://{self.host}/t?linger.msec=1"), 2))
        node = self.interpret("--out", f"kafka://{self.host}/{{id}}?message.max.bytes=1000")
        errors = self.finish(node, 4, stdin=text([row(1, "no topic"), row(2), row(3, "x" * 2000)]))
        self.assertIn("2 rows were rejected", errors)
        self.assertEqual(self.call("kcat", "-Cqe", "-b", self.host, "-t", "a").stdout, text(rows([2])))

    def test_a_link_outlives_a_break(self):
        self.check_wearable(f"kafka://{self.host}/steps", self.bounce)

    def test_replicas_have_a_partition_each(self):
        self.write("p.sio", KEYED)
        self.write("p.yaml", POOL.replace("batch: 1ms", f'batch: 1ms, transport: "kafka://{self.host}/t"'))
        self.write("in.jsonl", "".join(readings(2000)))
        wanted = self.sio("run", "p.sio", "--in=in.jsonl", "--backend=interp").stdout
        self.assertEqual(self.sio("run", "p.sio", "--in=in.jsonl").stdout, wanted)
        used = self.call("kcat", "-Cqe", "-b", self.host, "-t", "t.edge.cloud.events", "-f", "%p\n").stdout
        self.assertEqual(set(used.split()), {"0", "1"})

        self.mock("topic_create", b"few.edge.cloud.events", 1, 1)
        self.environment["SIO_VIA_CLOUD1"] = self.environment["SIO_VIA_CLOUD2"] = f"kafka://{self.host}/few"
        self.assertIn("the topic few.edge.cloud.events has no partition 1",
                      self.sio("run", "p.sio", "--in=in.jsonl", status=1).stderr)
