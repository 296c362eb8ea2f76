"""`sio infer`: the programs that it writes pass `check` and `fmt --check`, and read their samples."""

import functools
import gzip
import http.server
import json
import re
import shlex
import signal
import socket
import sqlite3
import threading

from brokers import MockKafkaTest, MosquittoTest
from live import PATIENCE_S, LiveTest, SerialPort
from support import SIO


def squeezed(program):
    return " ".join(program.split()).replace(" ,", ",")


def command_of(program):
    return shlex.split(re.search(r"^--   sio (run .*)$", program, re.M)[1])


def prose_of(program):
    return " ".join(line[3:] for line in program.splitlines() if line.startswith("-- "))


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


class InferTest(LiveTest):
    def accept(self, program, wanted):
        """Saves and checks the program, and gives the URI that it names."""
        command = command_of(program)
        self.write(command[1], program)
        self.assertEqual(self.sio("check", command[1]).stderr, "")
        self.sio("fmt", "--check", command[1])
        self.assertIn(wanted, squeezed(program))
        return command[3]

    def begin(self, *arguments):
        """Starts to sample a live source."""
        process = self.start(SIO, "infer", *arguments)
        self.assertIn("sampling", process.stderr.readline())
        return process

    def result(self, process):
        process.wait(PATIENCE_S)
        self.assertEqual(process.returncode, 0, process.stderr.read())
        return process.stdout.read()


class FilesTest(InferTest):
    def copies(self, name, text, wanted, options="", given=""):
        """Gives the program, and the rows that its own command prints."""
        self.write(name, text)
        program = self.sio("infer", name + given).stdout
        self.assertEqual(self.accept(program, wanted), name + (options or given))
        output = self.sio(*command_of(program), "--backend", "interp").stdout
        return program, [json.loads(line) for line in output.splitlines()]

    def test_a_spreadsheet_export(self):
        text = "Exported from the logger\n\nAt;Room Name;Temp (C);Door\n;;°C;\n" \
               "31.01.2024 12:00;hall;21,5;yes\n31.01.2024 12:01;attic;;no\n"
        wanted = 'type Reading = { at :: Time, roomName :: String, "Temp (C)" :: Maybe Float, door :: Bool }'
        _, rows = self.copies("readings.csv", text.encode("latin-1"), wanted, "?encoding=latin-1&delimiter=;&decimal=,")
        self.assertEqual(list(rows[0].values()), ["2024-01-31T12:00:00.000Z", "hall", 21.5, True])

    def test_a_number_in_quotes_stays_text_unless_it_is_a_measurement(self):
        _, rows = self.copies("a.jsonl", '{"fw":"1.10","temp":"2.50"}\n', "fw :: String, temp :: Float")
        self.assertEqual(rows, [{"fw": "1.10", "temp": 2.5}])

    def test_a_word_among_json_numbers_is_a_missing_value(self):
        self.copies("a.jsonl", '{"state":21.5}\n{"state":"unavailable"}\n', "state :: Maybe Float", "?null=unavailable")

    def test_layouts_of_csv(self):
        for text, wanted, options, count in [
            ("1700000000 a 1,5 3,5\n1700000060 b 2,5 3,5\n", "column1 :: Time, column2 :: String, column3 :: Float",
             "?delimiter=%20&header=false&decimal=,", 2),
            (",x,x\n0,1.5,a\n1,2.5,b\n", "column1 :: Float, x :: Float, x3 :: String",
             "?header=true&columns=column1,x,x3", 2),
            ("#,name,temp\n1,hall,21.5\n2,shed,9.5\n", "column1 :: Float, name :: String, temp :: Float",
             "?header=true&columns=column1,name,temp", 2),
            ("phone,firmware,change\n+44207940000,1.10,+2\n", "phone :: String, firmware :: String, change :: Float",
             "", 1),
            ("id,2023\n1,1.5\n2,2.5\n", "id :: Int, column2 :: Float",
             "?header=true&columns=id,column2", 2),
            ("id,temp\n1,2.5\ntemp,id\n3.5,2\n", "id :: Int, temp :: Float", "", 2),
            ('"TOA5","Plot","1","Hour"\nid,soil\n1,2.5\n2,3.5\n', "id :: Int, soil :: Float", "", 2),
            ("#1001,2.5\n#1002,3.5\n", "column1 :: String, column2 :: Float", "?header=false", 2),
            ("door,state\nfront,open\n", "door :: String, state :: String", "", 1),
            ("temp\n21,5\n22,5\n", "{ temp :: Float }", "?decimal=,", 2),
            ("type,in,zip,state\n1.5,2.5,01234,unknown\n1.5,2.5,12345,3.5\n",
             "type :: Float, in :: Float, zip :: String, state :: Maybe Float", "?null=unknown", 2),
        ]:
            with self.subTest(text):
                self.assertEqual(len(self.copies("a.csv", text, wanted, options)[1]), count)

    def test_whole_numbers_are_ints_only_with_evidence(self):
        text = "sensor_id,temp,x,y,uptime\n" + "".join(f"7,{n},{n},3,{1700000000 + n}\n" for n in range(200))
        self.copies("a.csv", text, "sensor_id :: Int, temp :: Float, x :: Int, y :: Float, uptime :: Int")

    def test_doubts_are_noted_and_not_guessed(self):
        program, _ = self.copies("a.csv", "day;n;co\n01/02/2024;1,234;-200\n", "day :: String, n :: String",
                                 "?delimiter=;")
        self.assertIn("time_format=%d/%m/%Y or time_format=%m/%d/%Y", prose_of(program))
        self.assertIn("`decimal=.` or `decimal=,`", prose_of(program))
        self.copies("a.csv", "day,co\n01/02/2024,-200\n02/02/2024,1\n", "day :: Time, co :: Maybe Float",
                    given="?time_format=%d/%m/%Y&null=-200")

    def test_an_unusual_time_gets_its_format(self):
        _, rows = self.copies("a.csv", "at,n\n2024:01:31 12:00:00,1\n", "at :: Time", "?time_format=%Y:%m:%d%20%T")
        self.assertEqual(rows[0]["at"], "2024-01-31T12:00:00.000Z")

    def test_nested_json(self):
        rows = [{"ts": 1700000000000, "ENERGY": {"Power": 3}, "tags": [], "a-b\n": 1, "any": 1, "time": {"on": True}},
                {"ts": 1700000001000, "ENERGY": None, "tags": [{"name": "x"}], "any": [2], "time": {"on": False}}]
        program, copied = self.copies(
            "plugs.json.gz", gzip.compress(json.dumps(rows, indent=2).encode()),
            'type Plug = { ts :: Time, ENERGY :: Maybe Energy, tags :: [Tag], "a-b\\n" :: Maybe Float, any :: Json, '
            'time :: PlugTime }')
        self.assertIn("type Energy = { Power :: Float }", squeezed(program))
        self.assertEqual([row["ENERGY"] for row in copied], [{"Power": 3}, None])

    def test_other_formats(self):
        self.copies("a.log", "started\nstopped at once\n", "Stream String", "?format=lines")
        self.copies("a.json", "[[1.5,2],[3,4]]", "Stream [[Float]]")
        self.copies("a.txt", "air,room=hall temp=21,n=2i 1700000000000000000\n",
                    "time :: Time, measurement :: String, room :: String, temp :: Float, n :: Int", "?format=influx")
        self.copies("a.cbor", b"\xa2\x62id\x07\x61v\xf9\x3e\x00", "{ id :: Int, v :: Float }")

    def test_a_malformed_row_is_reported_and_leaves_no_trace(self):
        self.write("a.jsonl", '{"id":1}\n{"other":2,\n{"id":3}\n')
        done = self.sio("infer", "a.jsonl")
        self.accept(done.stdout, "{ id :: Int }")
        self.assertIn("a.jsonl:2: error", done.stderr)

    def test_only_the_start_of_a_large_file_is_read(self):
        self.write("a.csv", "id,name\n" + f"1,{'x' * 99}\n" * 50000 + "late,x\n")
        self.accept(self.sio("infer", "a.csv").stdout, "id :: Int")
        self.assertIn("from the first 2 rows", self.sio("infer", "a.csv", "--count", 2).stdout)
        self.accept(self.sio("infer", "a.csv", "--count", 99999).stdout, "id :: String")

    def test_the_catalog_line_works(self):
        self.write("it's.csv", "a;b\n1,5;x\n")
        self.sio("infer", "it's.csv", "-o", "p.sio")
        self.write("p.yaml", re.search(r"^--   (sources: .*)$", (self.folder / "p.sio").read_text(), re.M)[1])
        self.assertEqual(self.sio("run", "p.sio", "--backend", "interp").stdout, '{"a":1.5,"b":"x"}\n')
        self.assertIn("exists already", self.sio("infer", "it's.csv", "-o", "p.sio", status=2).stderr)

    def test_mistakes(self):
        self.assertIn("cannot open", self.sio("infer", "absent.csv", status=1).stderr)
        self.assertIn("no rows", self.sio("infer", self.write("a.csv", "a,b\n"), status=1).stderr)
        self.assertIn("--for", self.sio("infer", "a.csv", "--for", "soon", status=2).stderr)
        self.assertIn("delimiter", self.sio("infer", "a.csv?delimiter=ab", status=2).stderr)

    def test_a_database(self):
        database = sqlite3.connect(self.folder / "plant.db")
        database.executescript("CREATE TABLE limits (machine, highest); "
                               "INSERT INTO limits VALUES ('a', 1.5), ('b', NULL)")
        database.close()
        program = self.sio("infer", "sqlite://plant.db?table=limits").stdout
        self.accept(program, "type Limit = { machine :: String, highest :: Maybe Float }")
        self.assertEqual(len(self.sio(*command_of(program), "--backend", "interp").stdout.splitlines()), 2)


class StreamsTest(InferTest):
    def test_a_feed_gets_the_order_of_its_dates_spelt_out(self):
        program = self.sio("infer", stdin="at,n\n01/13/2024 10:00,1\n").stdout
        self.assertEqual(self.accept(program, "at :: Time"), "-?format=csv&time_format=%m/%d/%Y%20%H:%M")

    def test_time_ends_a_sample_and_half_a_row_is_left_out(self):
        process = self.start(SIO, "infer", "--for", "300ms")
        process.stdin.write('{"id":1}\n{"id":2,"ot')
        process.stdin.flush()
        self.accept(self.result(process), "{ id :: Int }")

    def test_tcp(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            server.settimeout(PATIENCE_S)
            process = self.begin(f"tcp://127.0.0.1:{server.getsockname()[1]}", "--count", 2)
            with server.accept()[0] as peer:
                peer.sendall(b'{"id":1}\n{"id":2}\n{"late":3}\n')
                self.accept(self.result(process), "type Row = { id :: Int }")

    def test_a_serial_device(self):
        port = SerialPort(self.folder / "tty")
        port.plug()
        self.addCleanup(port.unplug)
        process = self.begin("tty?baud=9600", "--count", 3)
        self.eventually(lambda: port.send("21.5,40.5\r\n") or process.poll() is not None)
        self.assertEqual(self.accept(self.result(process), "column2 :: Float"), "tty?baud=9600&format=csv&header=false")

    def test_http_and_its_token(self):
        self.write("stations", "name,temp\nnorth,1.5\n")
        handler = functools.partial(QuietHandler, directory=self.folder)
        with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.handle_request, daemon=True).start()
            url = f"http://127.0.0.1:{server.server_port}/stations"
            done = self.sio("infer", url + "?token=hunter2")
        self.assertEqual(self.accept(done.stdout, "type Station = { name :: String, temp :: Float }"),
                         url + "?token=${PASSWORD}#format=csv")
        self.assertNotIn("hunter2", done.stdout + done.stderr)


class MqttTest(InferTest, MosquittoTest):
    def sample(self, messages, topic="home/plugs/+"):
        self.start_broker()
        process = self.begin(f"mqtt://{self.host}/{topic}", "--count", len(messages))
        self.subscribed()
        for name, payload in messages:
            self.client("mosquitto_pub", "-t", f"home/plugs/{name}", "-f", self.write("payload", payload))
        return self.result(process)

    def test_several_topics(self):
        program = self.sample([("a", '{"power":3,\n"on":true}'), ("b", '{"power":4}')])
        self.accept(program, "type Plug = { power :: Float, on :: Maybe Bool }")
        self.assertIn('streamMessages "plugs"', program)

    def test_text(self):
        program = self.sample([("a", "ON"), ("a", '{"power":4}')])
        self.assertTrue(self.accept(program, "rows :: Stream String").endswith("?format=text"))
        self.assertIn("such as home/plugs/a alone", prose_of(program))

    def test_csv(self):
        self.assertTrue(self.accept(self.sample([("a", "1.5,x")]), "column2 :: String").endswith("?format=csv"))

    def test_cbor(self):
        self.assertTrue(self.accept(self.sample([("a", b"\xa1\x62id\x00")]), "id :: Int").endswith("?format=cbor"))

    def test_it_leaves_a_deployed_node_alone(self):
        self.start_broker(log="all")
        self.publish("t", "1.5", "-r")
        uri = f"mqtt://me:hunter2@{self.host}/$share/team/t?client_id=deployed&will_topic=gone"
        done = self.sio("infer", uri, "--count", 1)
        self.assertEqual(self.accept(done.stdout, "Stream Float"), uri.replace("hunter2", "${PASSWORD}"))
        self.assertNotIn("hunter2", done.stdout + done.stderr)
        log = "\n".join(self.lines("broker.log"))
        self.assertEqual(len(re.findall(r"as sio-onlooker-\S+ \(p\d, c1", log)), 1, log)
        self.assertNotRegex(log, "deployed|gone|share")

    def test_an_interrupt_ends_the_sample(self):
        self.start_broker(log="all")
        process = self.begin(f"mqtt://{self.host}/t", "--for", "1h")
        self.eventually(lambda: any("SUBACK" in line for line in self.lines("broker.log")))
        self.publish("t", "[1.5, 2]")
        self.eventually(lambda: any("PUBACK from sio-onlooker" in line for line in self.lines("broker.log")))
        process.send_signal(signal.SIGINT)
        self.accept(self.result(process), "Stream [Float]")


class KafkaTest(InferTest, MockKafkaTest):
    def test_it_commits_nothing(self):
        self.produce("orders", ['{"id":1}', '{"id":2}'])
        self.inject(self.COMMIT, *[30] * 10)  # A commit would be refused, and draw a warning.
        done = self.sio("infer", f"kafka://{self.host}/orders?group=deployed", "--count", 2)
        self.assertIn("group=deployed", self.accept(done.stdout, "type Order = { id :: Int }"))
        self.assertEqual(len(done.stderr.splitlines()), 1, done.stderr)
