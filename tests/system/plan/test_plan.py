"""`sio plan`: the model's numbers, the choice of plan, and the reports."""

import json
import shutil
import unittest
import xml.etree.ElementTree as ElementTree

from reports import PlanTest, kinds, operators
from support import ROOT

NUMBERS = 'numbers = streamSource "in" :: Stream Int\n'
TIMED = 'numbers = (streamSource "in" :: Stream Int) |> streamTimed Time.fromMillis\n'
HEAVY = NUMBERS + "heavy n = n * n\nmain = numbers |> streamMap heavy |> streamSink\n"
ENDS = "sources: { in: { node: edge, rate: 100/s } }\nsinks: { main: { node: cloud } }\n"


class Model(PlanTest):
    def stages(self, body, estimates="", head=TIMED):
        catalog = f"sources: {{ in: {{ rate: 100/s }} }}\noperators: {{ {estimates} }}\n"
        return operators(self.plan(head + f"main = numbers |> {body} |> streamSink\n", catalog, "--no-rewrite"))

    def test_rates(self):
        for body, estimates, rate in [
            ("streamWindow (chop 10)", "", 10),
            ("streamWindow (chopTime 1s)", "", 1),
            ("streamWindow (chopTime 1ms)", "", 1000),
            ("streamWindow (chopTime 1ms) |> streamExpand", "", 100),
            ("streamWindow (tumbling 1ms)", "", 100),
            ("streamWindow (tumbling 2s) |> streamMap (take 3) |> streamExpand", "", 1.5),
            ("streamWindow (sliding 4) |> streamExpand", "", 400),
            ("streamWindow (slidingTime 50ms) |> streamExpand", "", 500),
            ("streamWindow (chop 10) |> streamMap (filter odd) |> streamExpand", "odd: { selectivity: 0.2 }", 20),
            ("streamMap (\\n -> [1..7]) |> streamExpand", "", 700),
            ("streamMap (\\n -> [1..n]) |> streamExpand", "map: { items: 3 }", 300),
            ("streamFilter (\\n -> odd n || even n)", "odd: { selectivity: 0.2 }, even: { selectivity: 50% }", 60),
            ("streamMapMaybe (\\n -> Just n)", "mapMaybe: { selectivity: 0.25 }", 25),
            ("(\\s -> streamJoin s (streamWindow (chop 5) s))", "", 20),
            ("(\\s -> streamMerge [s, s, s])", "", 300),
            ("(\\s -> streamLatest s (streamWindow (chop 5) s))", "", 100),
            ("streamWindow (hopping 3s 1s)", "", 1),
            ("streamWindowSpan (hopping 3s 1s) |> streamMap .values |> streamExpand", "", 300),
            ("streamWindow (trailingCount 3) |> streamExpand", "", 300),
            ("streamWindow (session 1s)", "window: { items: 25 }", 4),
            ("streamTimeout 1s", "timeout: { selectivity: 0.02 }", 2),
            ('streamByKey abs (streamWindow (tumbling 1s)) |> streamNamed "k"', "k: { keys: 20 }", 20),
            ('streamByKey abs (streamWindow (tumbling 1s)) |> streamNamed "k"', "k: { keys: 500 }", 100),
            ("streamFilter odd |> streamByKey abs (streamWindow (tumbling 1min))", "odd: { selectivity: 0.03 }", 0.05),
            ("streamByKey abs (streamFilter odd)", "odd: { selectivity: 0.3 }", 30),
        ]:
            with self.subTest(body):
                self.assertAlmostEqual(self.stages(body, estimates)["main"]["rate_in"], rate)

    def test_a_function_costs_its_service_each_time_that_it_is_called(self):
        head = TIMED + "cheap n = n > 0\ncostly n = n < 9\n"
        estimates = "cheap: { selectivity: 0.1, service: 1ms }, costly: { service: 5ms }"
        test = self.stages("streamFilter (\\n -> cheap n && costly n)", estimates, head)["filter"]
        self.assertAlmostEqual(test["utilisation"], 100 * (0.001 + 0.1 * 0.005))
        each = self.stages("streamWindow (chop 20) |> streamMap (\\ns -> map costly ns)", "costly: { service: 5ms }",
                           head)["map"]
        self.assertAlmostEqual(each["utilisation"], 0.5, places=4)

    def test_the_library_costs_little_more_for_each_item_of_a_longer_window(self):
        for function in "median", "percentile 90", "sort", "Signal.powerSpectrum", "Signal.fir [1, 2, 3]":
            with self.subTest(function):
                self.write("p.yaml", "nodes: { a: { speed: 100 } }\nsources: { x: { rate: 1000/s } }")
                loads = []
                for size in 256, 65536:
                    self.write("p.sio", f'main = streamSource "x" |> streamWindow (chop {size})\n'
                                        f"  |> streamMap (map toFloat >>> {function}) |> streamSink\n")
                    plan = json.loads(self.sio("plan", "p.sio", "--no-rewrite", "--format=json").stdout)["plans"][0]
                    loads.append(plan["nodes"][0]["utilisation"])
                self.assertLess(loads[1], 2 * loads[0])

    def test_sizes_are_those_on_the_wire(self):
        stages = self.stages("streamMap toFloat |> streamWindow (chop 100) |> streamMap (\\xs -> (length xs, xs))")
        self.assertEqual(stages["toFloat"]["size"], 1 + 8)
        self.assertEqual(stages["window"]["size"], 2 + 1 + 800)
        self.assertEqual(stages["map"]["size"], 2 + 2 + 1 + 800)
        self.assertEqual(self.stages("streamMap show", "show: { size: 42 B }")["show"]["size"], 42)

    def test_keys_multiply_the_inner_pipeline(self):
        keyed = self.stages('streamByKey abs (streamMap negate >>> streamWindow (chop 1000)) |> streamNamed "k"',
                            "k: { keys: 500 }, negate: { service: 2ms }")["k"]
        self.assertAlmostEqual(keyed["utilisation"], 0.2, places=4)
        self.assertAlmostEqual(keyed["memory"] / (500 * 1000 * 8), 2, places=0)  # With room to grow.

    def test_fields_say_what_dropping_some_saves(self):
        head = 'numbers = streamSource "in" :: Stream { a :: String, b :: Int }\n'
        stages = self.stages("streamMap .b", "in: { fields: { a: 40 B, b: 1 B } }", head)
        self.assertEqual(stages["in"]["size"] - stages["main"]["size"], 40)

    def test_guesses_are_marked(self):
        stages = self.stages("streamFilter odd |> streamFilter even", "odd: { selectivity: 0.5, service: 1us }")
        self.assertEqual(stages["odd"]["guessed"], [])
        self.assertEqual(stages["even"]["guessed"], ["selectivity", "service"])

    def test_state_that_grows_draws_a_warning(self):
        for body, estimates, warns in [
            ("streamScan (\\ns n -> n : ns) []", "", True),
            ("streamScan (\\ns n -> n : ns) []", "scan: { items: 50 }", False),
            ("streamScan (\\ns n -> take 5 (n : ns)) []", "", False),
            ("streamScan (\\m n -> Map.insert n 1 m) Map.empty", "", True),
            ("streamScan (\\m n -> Map.insert n 1 m) Map.empty", "scan: { keys: 50 }", False),
            ("streamFilterAcc (flip Set.insert) Set.empty (\\n seen -> not (Set.member n seen))", "", True),
            ("streamScan (+) 0", "", False),
            ("streamWindow complete", "", True),
            ("streamByKey abs (streamScan (+) 0)", "", True),
            ("streamByKeyFor 1h abs (streamScan (+) 0)", "", False),
            ("(\\s -> streamJoin s (streamFilter odd s))", "", True),
            ("(\\s -> streamJoin s (streamMap abs s))", "", False),
        ]:
            with self.subTest(body=body, estimates=estimates):
                self.stages(body, estimates)
                self.assertEqual(any("without bound" in line for line in self.report()["warnings"]), warns)

    def test_the_pieces_of_a_measured_function_keep_their_proportions(self):
        program = NUMBERS + "slow n = exp (sin (toFloat n)) > cos (log (toFloat n))\n" \
            "main = numbers |> streamFilter (\\n -> n > 0 && slow n) |> streamSink\n"
        plan = self.plan(program, "nodes: { edge: { speed: 0.1 }, cloud: {} }\n" + ENDS +
                         "links: [{ from: edge, to: cloud, bandwidth: 2 kB/s }]\n"
                         "operators: { filter: { selectivity: 0.09, service: 5ms } }\n")
        edge, cloud = (node["operators"] for node in plan["nodes"])
        self.assertAlmostEqual(plan["links"][0]["rate"], 30)
        self.assertAlmostEqual(cloud[0]["rate_out"], 9)
        self.assertAlmostEqual(0.1 * edge[1]["utilisation"] + cloud[0]["utilisation"], 0.5)


class Machines(PlanTest):
    def where(self, catalog, program=HEAVY):
        return operators(self.plan(program, catalog + ENDS, "--no-rewrite"))["heavy"]["node"]

    def test_without_a_catalog_the_program_runs_as_written(self):
        self.write("p.sio", TIMED + "main = numbers |> streamMap abs |> streamMap negate\n"
                   "  |> streamWindow (chopTime 1ns) |> streamSink\n")
        plan, = self.report()["plans"]
        self.assertEqual(([node["name"] for node in plan["nodes"]], plan["rules"]), (["main"], []))
        self.assertEqual(self.report("--all")["plans"][0], plan)

    def test_work_goes_where_it_fits(self):
        self.assertEqual(self.where("nodes: { edge: { speed: 0.1 }, cloud: {} }\n"
                                    "operators: { heavy: { service: 2ms, size: 2 B } }\n"), "cloud")
        self.assertEqual(self.where("nodes: { edge: {}, cloud: {} }\n"
                                    "operators: { heavy: { service: 2ms, size: 2 B } }\n"), "edge")

    def test_needs_pins_and_memory(self):
        nodes = "nodes: { edge: {}, box: { has: [gpu], cost: 9 }, cloud: {} }\n"
        self.assertEqual(self.where(nodes + "operators: { heavy: { needs: [gpu] } }\n"), "box")
        self.assertEqual(self.where(nodes + "operators: { heavy: { node: box } }\n"), "box")
        window = NUMBERS + 'main = numbers |> streamWindow (chop 1000000) |> streamNamed "heavy" |> streamSink\n'
        self.assertEqual(self.where("nodes: { edge: {}, cloud: {} }\n", window), "edge")
        self.assertEqual(self.where("nodes: { edge: { memory: 8 MB }, cloud: {} }\n", window), "cloud")

    def test_floats_are_dear_without_an_fpu(self):
        program = HEAVY.replace("n * n", "round (sqrt (toFloat n))")
        estimates = "operators: { heavy: { service: 1ms, size: 2 B } }\n"
        self.assertEqual(self.where("nodes: { edge: {}, cloud: {} }\n" + estimates, program), "edge")
        self.assertEqual(self.where("nodes: { edge: { fpu: false }, cloud: {} }\n" + estimates, program), "cloud")

    def test_each_objective(self):
        catalog = "nodes: { edge: { speed: 0.5, power: 9 W }, box: { speed: 50, power: 9 W },\n" \
            "  cloud: { power: 1 W } }\noperators: { heavy: { service: 1ms, size: 2 B } }\n"
        for objective, node in [("cost", "edge"), ("bandwidth", "edge"), ("latency", "box"), ("energy", "box")]:
            with self.subTest(objective):
                self.assertEqual(self.where(f"require: {{ minimise: {objective} }}\n" + catalog), node)

    def test_a_pool_gives_as_many_as_are_needed(self):
        program = NUMBERS + "main = numbers |> streamMap abs |> streamMap negate |> streamMap (+ 1) |> streamSink\n"
        estimates = "operators: { abs: { service: 6ms }, negate: { service: 6ms }, map: { service: 6ms } }\n" + ENDS
        plan = self.plan(program, "nodes: { edge: { speed: 0.1, cost: 0 }, cloud: { count: 4 } }\n" + estimates)
        self.assertEqual([node["name"] for node in plan["nodes"]], ["edge", "cloud1", "cloud2", "cloud3"])
        self.assertEqual(plan["cost"], 3)
        self.given(program, "nodes: { edge: { speed: 0.1 }, cloud: { count: 2 } }\n" + estimates)
        self.assertEqual(self.report(status=3)["plans"], [])

    def test_a_gateway_relays_when_the_direct_link_is_thin(self):
        plan = self.plan(NUMBERS + "main = streamSink numbers\n", ENDS + """
nodes: { edge: {}, gateway: {}, cloud: {} }
links:
  - { from: edge, to: cloud, bandwidth: 10 B/s }
  - { from: edge, to: gateway, latency: 5ms }
  - { from: gateway, to: cloud, latency: 20ms, batch: 100ms, overhead: 60 B }
""")
        self.assertEqual(kinds(plan), [["source"], ["relay"], ["sink"]])
        self.assertAlmostEqual(plan["latency"], 0.125, places=3)
        self.assertEqual(plan["links"][1]["bandwidth"], 100 * operators(plan)["in"]["size"] + 10 * 60)
        self.assertEqual(self.sio("run", "p.sio", stdin="1\n2\n").stdout, "1\n2\n")

    def test_a_shared_stream_crosses_a_link_once(self):
        program = NUMBERS + "main = streamSink numbers\nother = streamSink numbers\n"
        plan = self.plan(program, "require: {}\nsources: { in: { rate: 100/s } }\n")
        self.assertEqual([link["rate"] for link in plan["links"]], [100])

    def test_functions_never_cross_a_link(self):
        self.given(NUMBERS + "main = numbers |> streamMap (+) |> streamMap (\\f -> f 1) |> streamSink\n", "require: {}")
        self.assertEqual(self.report("--no-rewrite", "--exhaustive")["search"]["plans"], 3)


class Reports(PlanTest):
    def setUp(self):
        super().setUp()
        wearable = ROOT / "examples/wearable"
        self.given((wearable / "steps.sio").read_text(), (wearable / "steps.yaml").read_text())

    def test_all_lists_the_plans_in_order_and_each_can_be_chosen(self):
        listed = self.report("--all", "--exhaustive", "--depth", "2")
        plans = listed["plans"]
        self.assertEqual(len(plans), listed["search"]["viable"])
        scores = [(plan["cost"], round(plan["bandwidth"], 3), plan["latency"], len(plan["rules"])) for plan in plans]
        self.assertEqual(scores, sorted(scores))
        self.assertEqual(self.report("--all", "--depth", "2")["plans"], plans)
        self.assertEqual(self.report("--depth", "2")["plans"], plans[:1])
        self.assertEqual(self.report("--plan", len(plans), "--depth", "2")["plans"], plans[-1:])
        self.sio("plan", "p.sio", "--plan", len(plans) + 1, "--depth", "2", status=2)

    def test_the_text_explains_the_choice(self):
        text = self.sio("plan", "p.sio").stdout
        for part in "fits nowhere", "link watch -> phone", "Rules used", "tumbling 10s", "Runners-up", "Search:":
            self.assertIn(part, text)

    def test_each_remedy_works(self):
        report = self.report("--no-rewrite", status=3)
        self.assertTrue(all(plan["breaks"] for plan in report["nearest"]))
        speed, bandwidth, rewrite = report["remedies"]
        self.assertEqual(rewrite, "let the program be rewritten")
        for remedy, start, catalog in [
            (speed, "raise the speed of watch to ", "nodes: { watch: { speed: %s } }"),
            (bandwidth, "raise the bandwidth of the link watch -> phone to ",
             "links: [{ from: watch, to: phone, overhead: 60 B, bandwidth: %s }]"),
        ]:
            self.assertTrue(remedy.startswith(start), remedy)
            self.write("more.yaml", catalog % remedy[len(start):])
            self.report("--no-rewrite", "--catalog", "p.yaml", "--catalog", "more.yaml")

    @unittest.skipUnless(shutil.which("dot"), "Graphviz is not installed")
    def test_names_stay_text_and_secrets_stay_out(self):
        name = '<b>"a" & \\N &amp;</b>'
        self.given(NUMBERS + f"main = numbers |> streamMap abs |> streamNamed {json.dumps(name)} |> streamSink\n",
                   'require: {}\nsources: { in: { uri: "mqtt://me:hunter2@${HOST}/t" } }\n')
        self.environment["HOST"] = "hunter3"
        shown = {form: self.sio("plan", "p.sio", "--format", form).stdout for form in "text json dot svg html".split()}
        self.assertFalse([form for form, text in shown.items() if "hunter" in text])
        self.assertIn(name, operators(json.loads(shown["json"])["plans"][0]))
        self.assertIn(name, ElementTree.fromstring(shown["svg"]).itertext())
        self.assertNotIn("<b>", shown["html"])
        self.assertEqual(shown["html"].count("<svg"), 2)

    def test_a_missing_graphviz_is_named(self):
        self.environment["PATH"] = str(self.folder)
        self.assertIn("graphviz", self.sio("plan", "p.sio", "--format", "svg", status=1).stderr)


class Conformance(PlanTest):
    def case(self, name, change=lambda text: text):
        folder = ROOT / "tests/conformance/plans" / name
        self.given(change((folder / "program.sio").read_text()), change((folder / "program.yaml").read_text()))

    def test_paper(self):
        self.case("paper")
        search = self.report("--no-rewrite", "--exhaustive", status=3)["search"]
        self.assertEqual((search["plans"], search["viable"]), (127, 0))
        plan, = self.report()["plans"]
        self.assertEqual((len(plan["nodes"]), kinds(plan)[0][-1]), (2, "window"))
        self.assertEqual(operators(plan)["thresholdCheck"]["node"], "node2")
        self.assertLess(max(node["utilisation"] for node in plan["nodes"]), 0.9)
        self.assertLess(plan["links"][0]["bandwidth"], 30000)
        self.assertGreaterEqual(self.report("--exhaustive")["search"]["variants"], 57)
        self.case("paper", lambda text: text.replace("[reshape]", "[]"))
        self.assertIn("allow reshape", self.sio("plan", "p.sio", status=3).stdout)
        self.case("paper", lambda text: text.replace("[reshape]", "[]").replace("chopTime", "tumbling"))
        self.assertEqual([nodes[-1] for nodes in kinds(self.report()["plans"][0])], ["window", "sink"])

    def test_rates(self):
        self.case("rates")
        stages = operators(self.report("--no-rewrite")["plans"][0])
        rates = {"tens": 10, "seconds": 1, "again": 100, "pairs": 2, "rare": 25, "all": 37}
        self.assertEqual({name: stages[name]["rate_out"] for name in rates}, rates)
        self.assertEqual(stages["rare"]["utilisation"], 0.2)

    def test_separation(self):
        self.case("separation")
        self.report("--no-rewrite", status=3)
        plan, = self.report()["plans"]
        self.assertEqual(kinds(plan), [["source", "filter"], ["filter", "sink"]])
        self.assertEqual(plan["links"][0]["rate"], 100)


if __name__ == "__main__":
    unittest.main()
