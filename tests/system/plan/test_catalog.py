"""Catalogs: their errors, how files and options combine, and what `sio profile` writes."""

import json
import unittest

from support import SioTest

PROGRAM = """\
type Row = { at :: Time, n :: Int }
rows = (streamSource "in" :: Stream Row) |> streamTimed .at
main = rows |> streamMap .n |> streamFilter small |> streamMap (+ 1) |> streamMap (* 2) |> streamSink
small n = n < 10
"""

BOMB = "a: &a [1, 1, 1, 1, 1, 1, 1, 1]\n" + "".join(
    f"{name}: &{name} [{', '.join(['*' + previous] * 8)}]\n" for previous, name in zip("abcdefgh", "bcdefghi"))

# A catalog, where its error is, and words that the message must have.
MISTAKES = [
    ("nodes:\n\tedge: {}", "2:1", "this line has a tab"),
    ("links:\n  -\t{ from: a }", "2:4", "this line has a tab"),
    ("nodes:\n  a: {}\n\u00a0 b: {}: c", "3:8", "this line has a no-break space"),
    ("nodes: { a: { fpu: maybe } }", "1:20", "cannot be `maybe`"),
    ("requires: {}", "1:1", "did you mean `require`?"),
    ("require:\n  max_utilization: 90%", "2:3", "did you mean `max_utilisation`?"),
    ("require: { max_utilisation: 90 }", "1:29", "did you mean `90%`?"),
    ("require: { max_bandwidth: 30 kB }", "1:27", "kB/s"),
    ("require: { max_latency: 2 }", "1:25", "such as 20ms"),
    ("require: { minimise: costs }", "1:22", "did you mean `cost`?"),
    ("require: { allow: [reshap] }", "1:20", "did you mean `reshape`?"),
    ("operators: { small: { selectivity: 7 } }", "1:36", "from 0 to 1"),
    ("operators: { small: { service: -1ms } }", "1:32", "a time"),
    ("operators: { small: { service: nan } }", "1:32", "a time"),
    ("operators: { smal: {} }", "1:14", "did you mean `small`?"),
    ("operators: { map: {} }", "1:14", "`map#2` is this one"),
    ("operators: { map#1: { selectivity: 0.5 } }", "1:14", "has no `selectivity`"),
    ("sources: { inn: {} }", "1:12", "did you mean `in`?"),
    ("sources: { in: { heder: false } }", "1:18", "did you mean `header`?"),
    ("sinks: { main: { rate: 1/s } }", "1:18", "unknown key `rate`"),
    ("nodes: { edge: {} }\nsources: { in: { node: edgy } }", "2:24", "did you mean `edge`?"),
    ("nodes: { a: { count: 2 } }\nsources: { in: { node: a3 } }", "2:24", "no node named `a3`"),
    ("nodes: { a: { has: [gpu] } }\noperators: { small: { needs: [gpus] } }", "2:31", "did you mean `gpu`?"),
    ("nodes: { a: {}, b: {} }\nlinks: [{ from: b, to: a }]\nsources: { in: { node: a } }\nsinks: { main: { node: b } }",
     "4:24", "no route from `a`"),
    ("nodes: { a: {} }\nlinks: [{ from: a }]", "2:9", "no `to`"),
    ("nodes: { a: {}, b: {} }\nlinks: [{ from: a, to: b }, { from: a, to: b }]", "2:37", "a second link"),
    ("nodes: { ../a: {} }", "1:10", "cannot be the name of a node"),
    ("nodes: { a: { count: 2 }, a1: {} }", "1:27", "clashes"),
    ("nodes: { a: { speed: 0 } }", "1:22", "more than 0"),
    ("nodes: { a: { count: 1.5 } }", "1:22", "whole number"),
    ("nodes: { a: { target: arm7 } }", "1:23", "did you mean `armv7`?"),
    ("nodes: { a: { address: example } }", "1:24", "HOST:PORT"),
    ("nodes: { a: { fleet: 0.5 } }", "1:22", "`fleet` must be a whole number"),
    ("nodes: { a: { fleet: 2, count: 2 } }", "1:10", "both a fleet and a pool"),
    ("link_defaults: { transport: udp }", "1:29", "not supported by this version"),
    ('link_defaults: { transport: "mqt://h" }', "1:29", "did you mean `mqtt://`?"),
    ('link_defaults: { transport: "mqtt://h?qoss=1" }', "1:39", "did you mean `qos`?"),
    ('link_defaults: { transport: "kafka://h?format=csv" }', "1:40", "unknown option `format` for a link"),
    ('sinks: { main: { uri: "kafak://h/t?acks=1" } }', "1:24", "did you mean `kafka://`?"),
    ('sources: { in: { uri: "gopher://h/a.csv" } }', "1:24", "choose from `file://`, `tcp://`, `mqtt://`"),
    ('sources: { in: { uri: "a.csv?heder=false" } }', "1:30", "did you mean `header`?"),
    ('sources: { in: { uri: "${PLACE}?folow" } }', "1:33", "did you mean `follow`?"),
    ('sources: { in: { uri: "mqtt://${HOST}/t?linger.ms=1" } }', "1:41", "the choices are: format"),
    ('sources: { in: { uri: "tcp://me@h:1" } }', "1:23", "unknown option `username`"),
    ('sinks: { main: { uri: "a.csv?follow=true" } }', "1:30", "unknown option `follow` for `main`"),
    ("sinks: { main: { uri: a.csv, qos: 1 } }", "1:30", "unknown option `qos`"),
    ("sources: { in: { format: txt } }", "1:26", "did you mean `text`?"),
    ('sources: { in: { uri: "a.csv?header=ture" } }', "1:37", "did you mean `true`?"),
    ("nodes: [a, b]", "1:8", "must be a mapping"),
    ("nodes: { é: {}, é: {} }", "1:17", "duplicate key"),
    ("nodes: { a: {}", "2:1", "not YAML"),
    ("- a", "1:1", "must be a mapping"),
    ("nodes: &a { b: *a }", "1:16", "alias"),
    ("require: {}\n---\nnodes: {}", "2:1", "one YAML document"),
    ("a: " + "[" * 100 + "]" * 100, "1:36", "nested too deeply"),
    (BOMB, "6:16", "too large"),
]


class Catalog(SioTest):
    def setUp(self):
        super().setUp()
        self.write("p.sio", PROGRAM)

    def plan(self, *options):
        return json.loads(self.sio("plan", "p.sio", "--format", "json", "--no-rewrite", *options).stdout)["plans"][0]

    def test_mistakes_are_located(self):
        for catalog, place, words in MISTAKES:
            with self.subTest(catalog):
                self.write("p.yaml", catalog + "\n")
                errors = self.sio("plan", "p.sio", status=1).stderr
                self.assertTrue(errors.startswith(f"p.yaml:{place}: error:"), errors)
                self.assertIn(words, errors)

    def test_a_format_that_cannot_give_the_type_is_refused_before_building(self):
        self.write("p.sio", 'main = streamSink (streamSource "in" :: Stream Int)')
        self.assertIn("`text` needs a Stream String", self.sio("plan", "p.sio", "--in=a?format=text", status=1).stderr)

    def test_a_serial_ports_keys_are_left_out_for_a_trial(self):
        self.write("s.sio", 'main = streamSink (streamSource "n" :: Stream Int)')
        self.write("s.yaml", "sources: { n: { uri: /dev/ttyUSB0, baud: 9600 } }")
        self.write("n.jsonl", "1\n")
        for uri in "-", "n.jsonl":
            self.assertEqual(self.sio("run", "s.sio", "--in", uri, "--backend", "interp", stdin="1\n").stdout, "1\n")

    def test_a_no_break_space_is_named_whatever_it_leads_to(self):
        for catalog in ("require:\n  max_utilisation:~80%", "nodes:\n~~edge: {}", "nodes: { a: { memory: 8~MB } }",
                        "sources: { in~: {} }", "nodes: { a: {} }\nsources: { in: { node: ~a } }"):
            with self.subTest(catalog):
                self.write("p.yaml", catalog.replace("~", "\u00a0") + "\n")
                self.assertIn("no-break space", self.sio("plan", "p.sio", status=1).stderr)
        self.write("p.yaml", 'sources: { in: { thousands: "\u00a0" } }\n')
        self.assertNotIn("no-break space", self.sio("plan", "p.sio").stderr)

    def test_booleans_are_spelt_as_in_yaml_where_one_is_wanted(self):
        self.write("p.sio", """
site :: { country :: String, open :: [Bool], pair :: (String, Maybe Bool), doors :: Map String Bool }
site = parameter "site" { country = "", open = [], pair = ("", Nothing), doors = Map.fromList [] }
main = (streamSource "in" :: Stream { n :: Int })
  |> streamMap (\\row -> (row.n, parameter "loud" False, parameter "word" "", site)) |> streamSink
""")
        self.write("in.csv", "7\n")
        for yes, no in ("TRUE", "False"), ("yes", "NO"), ("On", "off"), ("Y", "n"):
            self.write("out.jsonl", "0\n")
            self.write("p.yaml", f"""
nodes: {{ one: {{ fpu: {yes} }} }}
sources: {{ in: {{ uri: in.csv, header: {no}, follow: {no} }} }}
sinks: {{ main: {{ uri: out.jsonl, append: {yes} }} }}
parameters:
  loud: {yes}
  word: {yes}
  site: {{ country: {no}, open: [{yes}, {no}], pair: [{yes}, {yes}], doors: {{ back: {no} }} }}
""")
            self.sio("run", "p.sio", "--backend=interp")
            site = {"country": no, "open": [True, False], "pair": [yes, True], "doors": {"back": False}}
            self.assertEqual([json.loads(line) for line in (self.folder / "out.jsonl").read_text().splitlines()],
                             [0, [7, True, yes, site]])

    def test_only_regroup_lets_floats_be_added_in_another_order(self):
        self.write("p.sio", """
timed name = (streamSource name :: Stream (Int, Float)) |> streamTimed (fst >>> Time.fromMillis) |> streamMap snd
main = streamMerge [timed "east", timed "west"] |> streamWindowAggregate (tumbling 1s) sum |> streamSink
""")
        self.write("east.jsonl", "[1,1e16]\n[3,1]\n")
        self.write("west.jsonl", "[2,-1e16]\n")
        catalog = """
require: { allow: [%s], minimise: bandwidth, max_bandwidth: %s }
nodes: { left: {}, right: {}, cloud: {} }
links: [ { from: left, to: cloud }, { from: right, to: cloud } ]
sources: { east: { node: left, rate: 1000/s, uri: east.jsonl }, west: { node: right, rate: 1000/s, uri: west.jsonl } }
sinks: { main: { node: cloud } }
"""
        for allowed, total in ("reorder, reshape", "1.0\n"), ("regroup", "0.0\n"):
            self.write("p.yaml", catalog % (allowed, "1 GB/s"))
            self.assertEqual(self.sio("run", "p.sio", "--backend=interp").stdout, total)
        self.write("p.yaml", catalog % ("", "200 B/s"))
        self.assertRegex(self.sio("plan", "p.sio", status=3).stdout, r"allow regroup(?! and)")

    def test_wrong_bindings_are_wrong_usage(self):
        self.assertIn("did you mean `in`?", self.sio("plan", "p.sio", "--in", "inn=a.csv", status=2).stderr)
        self.assertIn("twice", self.sio("plan", "p.sio", "--in", "a.csv", "--in", "in=b.csv", status=2).stderr)
        self.write("p.sio", PROGRAM + "other = streamSink rows\n")
        self.assertIn("NAME=URI", self.sio("plan", "p.sio", "--out", "a.csv?header=false", status=2).stderr)

    def test_an_unknown_scheme_or_option_stops_the_build(self):
        self.write("p.sio", PROGRAM.replace("n < 10", 'n < sum (table "limits")'))
        for flag, words in [("--in=in=mqt://h/t", "`mqt://` for `--in in`"), ("--out=-?heder", "did you mean `header`"),
                            ("--in=limits=a.csv?delimeter=;", "did you mean `delimiter`")]:
            self.assertIn(words, self.sio("build", "p.sio", "-o", "out", flag, status=2).stderr)
        self.assertFalse((self.folder / "out").exists())

    def test_what_a_node_would_take_is_taken(self):
        for uri in ("FILE://a.csv?Header=false&&follow", "${PLACE}?qos=1&baud=9600&a.b=1", "${KIND}://h/t?group=a",
                    "kafka://h/t?fetch.min.bytes=1", "/dev/${PORT}?baud=9600", "a/b://c", "driver://own?every=1s"):
            self.sio("check", "p.sio", f"--in=in={uri}")

    def test_later_files_override_key_by_key(self):
        self.write("a.yaml", "operators:\n  small: &usual { selectivity: 0.5, service: 1ms }\n"
                   "  map#2: { <<: *usual, selectivity: ~ }\nsources: { in: { rate: 6/min } }\n")
        self.write("b.yaml", "sources: { in: { rate: 40 Hz } }\noperators: { small: { selectivity: 25% } }\n")
        self.write("c.yaml", "operators:\n")
        stages = self.plan(*"--catalog a.yaml --catalog b.yaml --catalog c.yaml".split())["nodes"][0]["operators"]
        self.assertEqual([(stage["rate_out"], stage["utilisation"]) for stage in stages[2:4]], [(10, 0.04), (10, 0.01)])

    def test_paths_are_relative_to_the_catalog_and_keys_are_options(self):
        self.write("site/rows.csv", "3 01/02/2020\nx 01/02/2020\n")
        self.write("site/c.yaml", """
sources:
  in: { uri: rows.csv, header: false, delimiter: " ", columns: [n, at], time_format: "%d/%m/%Y", rejects: b&d.csv }
sinks:
  main: { uri: out.jsonl }
""")
        run = "run", "p.sio", "--backend", "interp", "--catalog", "site/c.yaml"
        self.sio(*run, status=4)
        self.assertEqual((self.folder / "site/out.jsonl").read_text(), "8\n")
        self.assertEqual((self.folder / "site/b&d.csv").read_text(), "x 01/02/2020\n")
        self.write("other.csv", "4;01/02/2020\n")
        self.assertEqual(self.sio(*run, "--in", "other.csv?delimiter=;", "--out", "-").stdout, "10\n")

    def test_profile_writes_a_catalog(self):
        self.write("p.sio", PROGRAM + """
spin n steps = if steps == 0 then n else spin (mod (n * 7 + 1) 1000003) (steps - 1)
slow n = spin n 2000
lists = rows |> streamMap .n |> streamMap slow |> streamWindow (tumbling 1s) |> streamNamed "a: \\"é\\"" |> streamSink
""")
        self.write("rows.csv", "at,n\n" + "".join(f"{1700000000000 + 20 * row},{row % 40}\n" for row in range(10000)))
        self.write("p.yaml", "sinks: { main: { uri: kept.jsonl } }\n")
        self.write("kept.jsonl", "1\n")
        self.assertEqual(self.sio("profile", "p.sio", "--in", "rows.csv", "-o", "measured.yaml").stdout, "")
        self.assertEqual((self.folder / "kept.jsonl").read_text(), "1\n")
        stages = {stage["name"]: stage for stage in self.plan("--catalog", "measured.yaml")["nodes"][0]["operators"]}
        self.assertEqual([stages[name]["rate_out"] for name in ("in", "small", 'a: "é"')], [50, 12.5, 1])
        self.assertAlmostEqual(stages["in"]["size"], 2 + 9 + 1, places=2)
        self.assertEqual([name for name, stage in stages.items() if stage["guessed"]], [])
        self.assertEqual(max(stages, key=lambda name: stages[name]["utilisation"]), "slow")

    def test_profile_writes_and_reports_once(self):
        self.write("p.sio", 'main = (streamSource "in" :: Stream Int) |> streamSink\n')
        self.write("in.jsonl", "1\nx\n2\n")
        done = self.sio("profile", "p.sio", "--in", "in.jsonl", "--out", "out.jsonl?append=true", "-o", "-", status=4)
        self.assertEqual((self.folder / "out.jsonl").read_text(), "1\n2\n")
        self.assertEqual(done.stderr.count("skipped the row"), 1)
        self.assertIn("link_defaults: { effort: ", done.stdout)

    def test_profile_says_what_it_could_not_measure(self):
        self.write("p.sio", 'main = (streamSource "in" :: Stream Int) |> streamFilter (< 0) |> streamSink\n')
        self.write("in.jsonl", "1\n2\n")
        done = self.sio("profile", "p.sio", "--in", "in.jsonl", "-o", "-")
        self.assertIn("selectivity: 0,", done.stdout)
        for words in "rate of `in` was not measured", "no events reached `main`", "too quickly":
            self.assertIn(words, done.stderr)


if __name__ == "__main__":
    unittest.main()
