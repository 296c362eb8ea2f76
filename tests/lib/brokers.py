"""For tests of MQTT, against a real Mosquitto, and of Kafka, against librdkafka's mock cluster. Both are on loopback.

To try other versions, put their `mosquitto` first on $PATH, and name the folders of their client libraries in
$SIO_TEST_LIBRARIES, which only the nodes that `launch` starts will load.
"""

import atexit
import ctypes
import ctypes.util
import getpass
import os
import shutil
import subprocess
import tempfile
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from live import ECHO, LiveTest, free_port
from support import ROOT, SIO

MOSQUITTO = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")
RDKAFKA = ctypes.util.find_library("rdkafka")
needs_mqtt = unittest.skipUnless(MOSQUITTO and shutil.which("mosquitto_pub"), "mosquitto is not installed")
needs_kafka = unittest.skipUnless(RDKAFKA and shutil.which("kcat"), "librdkafka or kcat is not installed")

# A negative number makes it run out of stack.
RUNAWAY = """
deep :: Int -> Int
deep n = if n == 0 then 0 else 1 + mod (deep (n - 1)) 1000003
main = streamSource "n" |> streamMap deep |> streamSink
"""

# It counts the rows of each second.
TIMED = """
rows :: Stream { at :: Time, n :: Int }
rows = streamSource "rows"
main = rows |> streamTimed .at |> streamWindowAggregate (tumbling 1s) length |> streamSink
"""

BUILT = Path(tempfile.mkdtemp())
atexit.register(shutil.rmtree, BUILT)
building = threading.Lock()


def text(lines):
    return "".join(f"{line}\n" for line in lines)


class Together(unittest.TestSuite):
    """Runs its tests several at a time, since they mostly wait. A module's `load_tests` returns one."""

    def run(self, result, debug=False):
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(lambda test: test(result), [test for suite in self for test in suite]))
        return result


class BrokerTest(LiveTest):
    connectors = "mqtt, kafka, tcp"

    def built(self, program=ECHO):
        """A node with those connectors, which is built once for all tests."""
        folder = BUILT / str(abs(hash((program, self.connectors))))
        with building:
            if not (folder / "main").exists():
                folder.mkdir(exist_ok=True)
                (folder / "p.sio").write_text(program)
                (folder / "p.yaml").write_text(f"nodes: {{ main: {{ connectors: [{self.connectors}] }} }}")
                self.call(SIO, "build", folder / "p.sio", "-o", folder)
        return folder / "main"

    def preloadable(self, name):
        library = BUILT / f"{name}.so"
        with building:
            if not library.exists():
                self.call("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", *ROOT.glob(f"tests/*/{name}.c"), "-o", library)
        return library

    def launch(self, *arguments, program=ECHO, within=(), **variables):
        """Starts a node. What it says is added to the file `log`."""
        if libraries := os.environ.get("SIO_TEST_LIBRARIES"):
            variables["LD_LIBRARY_PATH"] = libraries
        return self.start(*within, "sh", "-c", 'exec env "$@" 2>>log', "sh",
                          *(f"{name}={value}" for name, value in variables.items()), self.built(program), *arguments)

    def log(self):
        return text(self.lines("log"))

    def said(self, words):
        self.eventually(lambda: words in self.log(), f"`{words}`")

    def feed(self, node, lines):
        node.stdin.write(text(lines))
        node.stdin.flush()

    def crash(self, node):
        node.kill()
        node.wait()

    def machine(self, host_name, machine_id):
        """For `within`: a machine with these names."""
        self.needs_namespaces()
        self.write("machine-id", machine_id + "\n")
        script = f'hostname {host_name} && mount --bind machine-id /etc/machine-id && exec "$@"'
        return ["unshare", "-rmu", "sh", "-c", script, "sh"]

    def resume_sample(self, version, scheme, **options):
        """In samples/N/brokers, a node has summed the numbers to 3 from the topic t, and has sent none of the sums."""
        if not (self.folder / scheme).exists():
            shutil.copytree(ROOT / f"tests/samples/{version}/brokers", self.folder, dirs_exist_ok=True)
        return self.launch(f"--in={scheme}://${{IN}}/t", f"--out={scheme}://${{OUT}}/u", f"--state={scheme}",
                           program=(self.folder / "p.sio").read_text(), IN=self.host, OUT=self.host, **options)

    def needs_namespaces(self):
        if subprocess.run(["unshare", "-rnmu", "true"], capture_output=True, check=False).returncode != 0:
            self.skipTest("namespaces cannot be made here")


@needs_mqtt
class MosquittoTest(BrokerTest):
    def setUp(self):
        super().setUp()
        self.port = free_port()
        self.host = f"127.0.0.1:{self.port}"
        self.broker = None

    def start_broker(self, settings="persistence true\nallow_anonymous true", queue=0, log="subscribe"):
        self.write("broker.conf", f"user {getpass.getuser()}\nlog_dest file broker.log\nlog_type {log}\n"
                                  f"max_queued_messages {queue}\nlistener {self.port} 127.0.0.1\n{settings}\n")
        self.broker = self.start(MOSQUITTO, "-c", "broker.conf")
        self.dial(self.port).close()

    def subscribed(self, count=1):
        self.eventually(lambda: len(self.lines("broker.log")) >= count, "a subscription")

    def client(self, name, *arguments, **options):
        return self.call(name, "-h", "127.0.0.1", "-p", self.port, "-q", 1, *arguments, **options).stdout

    def publish(self, topic, message, *options):
        self.client("mosquitto_pub", "-t", topic, "-s", *options, stdin=message)

    def publish_each(self, topic, lines, *options):
        self.client("mosquitto_pub", "-t", topic, "-l", *options, stdin=text(lines))


@needs_kafka
class MockKafkaTest(BrokerTest):
    PRODUCE, FETCH, COMMIT, JOIN = 0, 1, 8, 11

    def setUp(self):
        super().setUp()
        self.start_cluster()

    def start_cluster(self):
        self.library = library = ctypes.CDLL(RDKAFKA)
        for name in ("rd_kafka_conf_new", "rd_kafka_new", "rd_kafka_mock_cluster_new"):
            getattr(library, name).restype = ctypes.c_void_p
        library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        settings = ctypes.c_void_p(library.rd_kafka_conf_new())
        library.rd_kafka_conf_set(settings, b"log_level", b"0", None, ctypes.c_size_t(0))
        client = ctypes.c_void_p(library.rd_kafka_new(0, settings, None, ctypes.c_size_t(0)))
        self.addCleanup(library.rd_kafka_destroy, client)
        self.cluster = ctypes.c_void_p(library.rd_kafka_mock_cluster_new(client, 1))
        self.addCleanup(library.rd_kafka_mock_cluster_destroy, self.cluster)
        self.host = self.mock("cluster_bootstraps").decode()

    def mock(self, name, *arguments):
        return getattr(self.library, "rd_kafka_mock_" + name)(self.cluster, *arguments)

    def inject(self, request, *errors):
        self.mock("push_request_errors_array", request, ctypes.c_size_t(len(errors)),
                  (ctypes.c_int * len(errors))(*errors))

    def bounce(self):
        self.mock("broker_set_down", 1)
        self.mock("broker_set_up", 1)

    def produce(self, topic, lines, partition=0):
        self.call("kcat", "-P", "-b", self.host, "-t", topic, "-p", partition, stdin=text(lines))

    def consume(self, topic):
        return self.call("kcat", "-Cqe", "-b", self.host, "-t", topic).stdout.splitlines()
