"""Programs with keys, fleets and tiers get the plan that an expert would write by hand, and the same answer."""

import json

from reports import PlanTest, kinds

HEAD = """\
type Reading = { at :: Time, meter :: Int, site :: String, watts :: Int, note :: String }
raw name = streamSource name :: Stream Reading
timed name = raw name |> streamTimed .at
total = streamWindowAggregate (tumbling 1min) (map .watts >>> sum)
again = streamWindowAggregate (tumbling 1min) sum
each f names = streamMerge (map (timed >>> f) names)
"""
GATEWAYS = """
require: { minimise: bandwidth }
nodes: { g1: {}, g2: {}, cloud: {} }
link_defaults: { batch: 1s }
sources: { a: { node: g1, rate: 1000/s }, b: { node: g2, rate: 1000/s } }
sinks: { main: { node: cloud } }
"""
FLEET = """
require: { minimise: bandwidth }
nodes: { meter: { fleet: 1000 }, hub: {} }
sources: { a: { node: meter, rate: 10/s } }
sinks: { main: { node: hub } }
"""
SENSORS = [f"s{index}" for index in range(6)]
TIERS = json.dumps({
    "require": {"minimise": "bandwidth"},
    "nodes": {name: {} for name in [*SENSORS, "g0", "g1", "cloud"]},
    "links": [*({"from": name, "to": f"g{index % 2}"} for index, name in enumerate(SENSORS)),
              *({"from": name, "to": "cloud"} for name in ("g0", "g1"))],
    "sources": {name: {"node": name, "rate": "10/s"} for name in SENSORS},
    "sinks": {"main": {"node": "cloud"}}})
LONG_CHAIN = " >>> ".join(f"streamMapMaybe (\\r -> if r.meter /= {n} then Just r else Nothing)" for n in range(8))

# The catalog, the program as a user writes it, and as an expert does.
CASES = {
    "a chain longer than --depth": (
        GATEWAYS, f'each id ["a", "b"] |> ({LONG_CHAIN}) |> total',
        f'each ({LONG_CHAIN} >>> total) ["a", "b"] |> again'),
    "a sum for each key": (
        GATEWAYS, 'each id ["a", "b"] |> streamByKey .site total',
        'each (streamByKey .site total) ["a", "b"] |> streamByKey fst (streamMap snd >>> again)'),
    "the same, summed after the streamByKey": (
        GATEWAYS, 'each id ["a", "b"] |> streamByKey .site (streamWindowSpan (tumbling 1min))'
                  " |> streamMap (\\(site, w) -> (site, w.start, sum (map .watts w.values)))",
        'each (streamByKey .site total) ["a", "b"] |> streamByKey fst (streamMap snd >>> again)'),
    "the head of a keyed pipeline": (
        GATEWAYS,
        'each id ["a", "b"] |> streamByKey .meter (streamMap (\\r -> r.note == r.site) >>> streamScan (/=) True)',
        'each (streamMap (\\r -> (r.meter, r.note == r.site))) ["a", "b"]'
        " |> streamByKey fst (streamMap snd >>> streamScan (/=) True)"),
    "sensors behind two gateways, listed in turn": (
        TIERS, f"each id {json.dumps(SENSORS)} |> total",
        f"streamMerge (map (each total >>> again) {json.dumps([SENSORS[::2], SENSORS[1::2]])}) |> again"),
    "a filter and a map after a gather": (
        FLEET, 'raw "a" |> streamGather |> streamFilter (\\(_, r) -> r.watts > 9)'
               " |> streamMap (\\(device, r) -> (device, String.length r.note + r.watts))",
        'raw "a" |> streamFilter (\\r -> r.watts > 9) |> streamMap (\\r -> String.length r.note + r.watts)'
        " |> streamGather"),
    "a window for each device": (
        FLEET, 'raw "a" |> streamGather |> streamByKey fst (streamMap snd >>> streamTimed .at >>> total)',
        'timed "a" |> total |> streamGather'),
    "a total of the whole fleet": (
        FLEET, 'raw "a" |> streamGather |> streamWindowAggregate complete length',
        'raw "a" |> streamWindowAggregate complete length |> streamGather'
        " |> streamWindowAggregate complete (map snd >>> sum)"),
}


class Pushdown(PlanTest):
    def plan_of(self, catalog, stream, *options):
        return self.plan(f"{HEAD}main = {stream} |> streamSink\n", catalog, *options)

    def test_each_plan_is_as_good_as_the_experts(self):
        for name, (catalog, plain, expert) in CASES.items():
            with self.subTest(name):
                wanted = self.plan_of(catalog, expert, "--no-rewrite")["bandwidth"]
                self.assertGreater(self.plan_of(catalog, plain, "--no-rewrite")["bandwidth"], 3 * wanted)
                self.assertLessEqual(self.plan_of(catalog, plain, "--depth=1")["bandwidth"], 1.05 * wanted)

    def test_a_merge_with_two_readers_is_pushed_through_for_both(self):
        program = HEAD + ('all = each id ["a", "b"]\nmain = streamSink (total all)\n'
                          "count = streamSink (streamWindowAggregate (tumbling 1h) length all)\n")
        plan = self.plan(program, GATEWAYS.replace("{ main:", "{ count: { node: cloud }, main:"))
        self.assertAlmostEqual(plan["links"][0]["rate"], 1 / 60 + 1 / 3600)

    def test_identical_streams_are_computed_once(self):
        program = HEAD + ('decoded () = timed "a" |> streamMap (\\r -> r.watts * 3)\n'
                          "main = streamSink (streamMerge [streamFilter even (decoded ()), "
                          "streamFilter odd (decoded ())])\n")
        plan = self.plan(program, "require: { minimise: energy }\nnodes: { one: { power: 1 W } }\n")
        self.assertEqual(sum(kinds(plan), []).count("source"), 1)
        self.assertIn("shareStream", plan["rules"])

    def test_what_goes_by_arrival_or_silence_stays_off_the_devices(self):
        for stream in ("streamByKey fst (streamMap snd >>> total)", "streamMap snd |> total",
                       "streamByKey fst (streamMap snd >>> streamTimed .at >>> streamTimeout 1min)",
                       "streamByKey (snd >>> .site) (streamScan (\\n _ -> n + 1) 0)",
                       'streamFilter (\\(device, r) -> device == r.site)'):
            with self.subTest(stream):
                self.assertEqual(self.plan_of(FLEET, f'raw "a" |> streamGather |> {stream}')["links"][0]["rate"], 10)

    def test_a_device_is_given_only_what_it_has_time_for(self):
        stream = ('raw "a" |> streamGather |> streamMap snd |> streamFilter (\\r -> r.watts > 9) |> streamMap .note'
                  ' |> streamMap String.length |> streamNamed "dear"')
        catalog = FLEET.replace("fleet: 1000", "fleet: 2, speed: 0.01") + "operators: { dear: { service: 10ms } }\n"
        device, hub = self.plan_of(catalog, stream)["nodes"]
        self.assertIn("filter", [stage["kind"] for stage in device["operators"]])
        self.assertIn("dear", [stage["name"] for stage in hub["operators"]])


class Claims(PlanTest):
    def test_only_a_search_that_no_limit_ended_is_a_proof(self):
        self.given('main = (streamSource "a" :: Stream Int) |> streamMap abs |> streamMap negate |> streamMap (+ 1)'
                   " |> streamSink\n", "require: {}\n")
        self.assertIn("is proven best.", self.sio("plan", "p.sio").stdout)
        self.assertTrue(self.report()["search"]["proven"])
        self.assertIn("is the best of these.\nRewriting stopped at --depth 1",
                      self.sio("plan", "p.sio", "--depth=1").stdout)
        self.assertFalse(self.report("--depth=1")["search"]["proven"])

    def test_replicas_compete_on_cost(self):
        plan = self.plan('main = (streamSource "a" :: Stream Int) |> streamMap abs |> streamSink\n', """
nodes: { edge: { cost: 0 }, small: { count: 8 }, big: { speed: 4, cost: 100 } }
link_defaults: { batch: 5ms }
sources: { a: { node: edge, rate: 1000/s } }
sinks: { main: { node: edge } }
operators: { abs: { service: 1500us } }
""")
        self.assertEqual((plan["cost"], plan["replicas"][0]["count"]), (2, 2))

    def memory(self, stream):
        self.given(f"{HEAD}main = {stream} |> streamSink\n", "sources: { a: { rate: 1000/s } }\n")
        return self.report()["plans"][0]["nodes"][0]["memory"]

    def test_memory_counts_what_waits_behind_a_window_but_not_what_is_folded(self):
        folded = self.memory('timed "a" |> streamWindowAggregate (chopTime 10min) length')
        self.assertLess(folded, 4e6)
        self.assertGreater(self.memory('timed "a" |> streamWindowAggregate (chopTime 10min) (map .watts >>> sort)'),
                           600_000 * 8)
        self.assertGreater(self.memory('timed "a" |> (\\s -> streamLatest s '
                                       '(streamWindowAggregate (chopTime 10min) length s))'),
                           600_000 * 64)

    def test_an_idle_node_pays_to_wake_for_each_frame(self):
        plan = self.plan('main = streamSink (streamSource "a" :: Stream Int)\n',
                         "require: {}\nsources: { a: { rate: 500/s } }\n")
        self.assertAlmostEqual(plan["nodes"][1]["utilisation"], 500 * 25e-6, delta=0.001)

    def test_watermarks_that_travel_alone_are_counted(self):
        rare = ('timed "a" |> streamFilter (\\r -> r.watts > 9) |> streamNamed "rare"'
                ' |> streamWindow (%s) |> streamNamed "w"')
        catalog = ("nodes: { edge: {}, cloud: {} }\nsources: { a: { node: edge, rate: 100/s } }\n"
                   "sinks: { main: { node: cloud } }\n"
                   "operators: { rare: { selectivity: 0.0001 }, w: { node: cloud } }\n")
        for window, frames in ("session 1s", 20), ("tumbling 1s", 1), ("tumbling 1h", 0.01):
            with self.subTest(window):
                plan = self.plan(f"{HEAD}main = {rare % window} |> streamSink\n", catalog, "--no-rewrite")
                self.assertAlmostEqual(plan["links"][0]["frames"], frames)

    def test_a_profile_counts_the_keys(self):
        self.write("p.sio", 'main = (streamSource "a" :: Stream Int) |> streamByKey (\\n -> mod n 37)'
                            ' (streamScan (+) 1)'
                            " |> streamSink\n")
        self.write("in.jsonl", "".join(f"{n}\n" for n in range(1000)))
        self.sio("profile", "p.sio", "--in=in.jsonl", "-o", "measured.yaml")
        self.assertRegex((self.folder / "measured.yaml").read_text(), r"byKey: \{.*keys: 37\b")
