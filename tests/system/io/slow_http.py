"""HTTP as a sink and as a source, and the line protocol against a real InfluxDB."""

import gzip
import json
import threading

from brokers import Together, text
from live import ECHO, free_port, row, rows
from servers import EVERY_KIND, EVERY_KIND_ROWS, Influx, ServerTest, WebServer, make_certificate


def load_tests(loader, tests, pattern):
    return Together(tests)


class SinkTest(ServerTest):
    def post(self, server, lines, options="", **more):
        return self.node(f"--out={server.uri}/in?format=theirs#{options}", stdin=text(lines), **more)

    def test_each_row_is_a_request_with_the_servers_own_query(self):
        server = self.serve(WebServer())
        self.environment["TOKEN"] = "s3cret&x"
        self.post(server, rows(range(3)), "headers.Authorization=Bearer%20${TOKEN}&method=PUT")
        self.assertEqual(server.bodies(), rows(range(3)))
        request = server.taken[0]
        self.assertEqual((request.command, request.path), ("PUT", "/in?format=theirs"))
        self.assertEqual(request.headers["Authorization"], "Bearer s3cret&x")
        self.assertEqual(request.headers["Content-Type"], "application/json")

    def test_batches(self):
        for options, bodies, media_type in [
                ("batch=2", [text(rows([0, 1])), text(rows([2]))], "application/x-ndjson"),
                ("array=true", [f"[{','.join(rows(range(3)))}]"], "application/json"),
                ("format=csv&batch=2", ["id,n\na,0\na,1\n", "id,n\na,2\n"], "text/csv")]:
            server = self.serve(WebServer())
            self.post(server, rows(range(3)), options)
            self.assertEqual(server.bodies(), bodies)
            self.assertEqual(server.taken[0].headers["Content-Type"], media_type)

    def test_it_retries_in_order_and_no_sooner_than_it_is_asked_to(self):
        answers = [503, (429, {"Retry-After": 1}, b""), 204, 500]
        server = self.serve(WebServer(lambda request: answers.pop(0) if answers else 204))
        self.post(server, rows(range(3)))
        self.assertEqual(server.bodies(), rows(range(3)))
        self.assertGreaterEqual(server.requests[2].at - server.requests[1].at, 1)

    def test_only_the_rows_that_are_refused_are_rejected_and_no_secret_is_shown(self):
        def answer(request):
            is_bad = b'"n":7}' in request.body
            return (400, {},
                    f"no\n{request.headers['X-Key']}".encode()) if is_bad else 413 if len(request.body) > 99 else 200
        server = self.serve(WebServer(answer))
        self.environment["KEY"] = "s3cret"
        errors = self.post(server, rows(range(20)), "batch=100&headers.X-Key=${KEY}", status=4).stderr
        self.assertEqual("".join(server.bodies()), text(row(n) for n in range(20) if n != 7))
        self.assertIn(f"the server answered 400: no\\n******; skipped the row `{row(7)}`", errors)
        self.assertNotRegex(errors, "/in|theirs")

    def test_wrong_credentials_stop_a_batch_and_hold_the_rows_of_a_live_node(self):
        server = self.serve(WebServer(lambda request: 401))
        self.assertIn("answered 401", self.post(server, [row(1)], status=1).stderr)
        self.write("in.jsonl", text([row(1)]))
        node = self.launch("--in=in.jsonl?follow=true", f"--out={server.uri}")
        self.said("answered 401")
        server.answer = lambda request: 204
        self.eventually(lambda: server.bodies() == [row(1)])
        self.stop(node)

    def test_rows_wait_for_a_server_through_a_crash(self):
        port = free_port()
        flags = f"--out=http://127.0.0.1:{port}", "--state=kept"
        node = self.launch(*flags)
        self.feed(node, rows(range(3)))
        self.said("still trying")
        self.crash(node)
        server = self.serve(WebServer(port=port))
        self.finish(self.launch(*flags))
        self.assertEqual(server.bodies(), rows(range(3)))

    def test_a_request_that_is_not_answered_goes_again(self):
        is_over = threading.Event()
        self.addCleanup(is_over.set)
        server = self.serve(WebServer(lambda request: 204 if len(server.requests) > 1 else is_over.wait(60) and 500))
        self.post(server, [row(1)], "timeout=500ms")
        self.assertEqual(server.bodies(), [row(1)])

    def test_certificates_are_verified(self):
        server = self.serve(WebServer(certificate=make_certificate(self.folder)))
        self.assertIn("certificate", self.post(server, [row(1)], status=1).stderr)
        self.post(server, [row(2)], "ca_file=server.pem")
        server.uri = server.uri.replace("localhost", "127.0.0.1")
        self.assertIn("subject name", self.post(server, [row(3)], "ca_file=server.pem", status=1).stderr)
        self.assertEqual(server.bodies(), [row(2)])

    def test_a_variable_cannot_add_a_header(self):
        self.environment["KEY"] = "x\r\nOther: y"
        errors = self.node("--out=http://127.0.0.1:1/#headers.Key=${KEY}", status=2).stderr
        self.assertIn("its value has no line end", errors)

    def test_catalog_keys_are_its_options_and_a_token_is_not_built_in(self):
        server = self.serve(WebServer())
        self.write("p.sio", ECHO)
        self.write("p.yaml", json.dumps({"sinks": {"main": {
            "uri": f"{server.uri}/?token=a%26b&x=1", "array": True, "headers": {"Authorization": "Token abc def"}}}}))
        self.sio("run", "p.sio", "--backend", "interp", stdin=text([row(1)]))
        request = server.taken[0]
        self.assertEqual((request.path, request.headers["Authorization"]), ("/?token=a%26b&x=1", "Token abc def"))
        self.assertEqual(self.sio("build", "p.sio", "-o", "out", status=1).stderr.count("is spelt out"), 2)


class SourceTest(ServerTest):
    def test_it_polls_through_an_outage(self):
        answers = [(200, {}, row(1).encode()), 503, (200, {}, b"<html>"),
                   (200, {"Content-Encoding": "gzip"},
                    gzip.compress(json.dumps([{"id": "a", "n": 2}], indent=1).encode()))]
        port = free_port()
        node = self.launch(f"--in=http://127.0.0.1:{port}/now#every=20ms", "--out=out.jsonl")
        self.said("still trying")
        self.serve(WebServer(lambda request: answers.pop(0) if answers else 204, port=port))
        self.expect(rows([1, 2]))
        self.stop(node, status=4)

    def test_without_an_interval_it_reads_one_document(self):
        server = self.serve(WebServer(lambda request: (200, {}, b"Report\nn;id\n1;a\n2;a\n") if "new" in request.path
                                      else (302, {"Location": "/new"}, b"")))
        self.assertEqual(self.node(f"--in={server.uri}/old.csv?x=1").stdout, text(rows([1, 2])))
        self.assertIn("redirect", self.node(f"--in={server.uri}/old.csv#headers.X-Key=1", status=1).stderr)

    def test_an_option_in_the_query_draws_a_warning(self):
        self.write("p.sio", ECHO)
        self.assertIn("`every` is in the query", self.sio("check", "p.sio", "--in=http://127.0.0.1:1/?every=1s").stderr)

    def test_a_response_past_the_limit_is_refused_however_well_it_is_compressed(self):
        bomb = gzip.compress(b" " * (100 << 20), 1)
        server = self.serve(WebServer(lambda request: (200, {"Content-Encoding": "gzip"}, bomb)))
        self.assertIn("the response is too long; max_row=", self.node(f"--in={server.uri}", status=1).stderr)


class InfluxTest(ServerTest):
    def setUp(self):
        super().setUp()
        self.server = self.serve(Influx())
        self.server.start()

    def test_every_kind_of_field_arrives(self):
        lines = [EVERY_KIND_ROWS[0], EVERY_KIND_ROWS[1].replace("-9223372036854775808", "-2")]
        self.node(f"--out={self.server.uri}#format=influx&measurement=a,%20b&tags=room", stdin=text(lines),
                  program=EVERY_KIND)
        self.assertEqual(self.server.ask('SELECT * FROM "a, b"'), [
            {"time": -1000, "level": "High", "n": -2, "ok": False, "pos.lat": -1e300, "raw": "", "room": "#é\t\\N\\.",
             "temp": None, "xs": "[]"},
            {"time": 1706702400 * 10**9, "level": "Low", "n": 1, "ok": True, "pos.lat": 0.1, "raw": "AFwK/w==",
             "room": "a \"b\", c='d'); DROP TABLE t;--", "temp": 21.5, "xs": "[1,2]"}])

    def test_rows_without_a_time_do_not_replace_each_other(self):
        self.node(f"--out={self.server.uri}#format=influx", stdin=text(rows(range(12000))))
        self.assertEqual(self.server.ask("SELECT count(n) FROM main")[0]["count"], 12000)

    def test_a_field_that_changes_its_type_is_rejected(self):
        self.node(f"--out={self.server.uri}#format=influx", stdin=text([row(1)]))
        errors = self.node(f"--out={self.server.uri}#format=influx", stdin='{"n":1.5}\n', status=4,
                           program='main = streamSink (streamSource "rows" :: Stream { n :: Float })').stderr
        self.assertIn("field type conflict", errors)


class CborPeerTest(ServerTest):
    def test_another_implementation_agrees_in_both_directions(self):
        script = """if True:
            import cbor2, datetime, sys
            with open("ours.cbor", "rb") as file:
                first = cbor2.load(file)
            assert first["at"] == datetime.datetime(2024, 1, 31, 12, tzinfo=datetime.timezone.utc), first
            assert (first["raw"], first["pos"], first["temp"]) == (b"\\0\\\\\\n\\xff", {"lat": 0.1}, 21.5), first
            open("theirs.cbor", "wb").write(cbor2.dumps(first, canonical=True))"""
        self.node("--out=ours.cbor", stdin=text(EVERY_KIND_ROWS), program=EVERY_KIND)
        self.call("/usr/bin/python3", "-c", script)
        self.assertEqual(self.node("--in=theirs.cbor", program=EVERY_KIND).stdout, text(EVERY_KIND_ROWS[:1]))
