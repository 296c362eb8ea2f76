"""`sio build --dump STAGE`, and the verifiers that run between the stages."""

from support import SioTest

PROGRAM = """\
twice :: String -> (String, String)
twice word = (word, word)

main = streamSource "in" |> streamMap twice |> streamSink
"""

TWO_NODES = """\
nodes:
  edge: {}
  cloud: {}
links:
  - {from: edge, to: cloud}
sources:
  in: {node: edge}
sinks:
  main: {node: cloud}
"""


class Dump(SioTest):
    def setUp(self):
        super().setUp()
        self.write("p.sio", PROGRAM)

    def dump(self, stage, *options):
        return self.sio("build", "p.sio", "--dump", stage, *options).stdout

    def test_the_ast_has_the_users_files_alone(self):
        text = self.dump("ast")
        self.assertIn("      tuple @2:14\n        variable word @2:15\n        variable word @2:21\n", text)
        self.assertEqual([line for line in text.splitlines() if line.startswith("module")], ["module p.sio"])

    def test_core_has_what_the_sinks_reach_with_its_types(self):
        self.write("p.sio", PROGRAM + "\nunused = 1\n")
        text = self.dump("core")
        self.assertIn("twice :: String -> (String, String)\ntwice = \\word -> (word, word)\n", text)
        self.assertIn("streamMap twice", text)
        self.assertNotIn("unused", text)

    def test_the_graph_is_as_wired(self):
        self.assertEqual(self.dump("graph"),
                         'main = (streamSource "in" :: Stream String)\n  |> streamMap twice\n  |> streamSink\n')

    def test_flat_code_shows_the_counts(self):
        self.assertRegex(self.dump("flat"), r"retain (word#\d+)\n.* = construct \1 \1\n")

    def test_each_node_has_its_own_ir(self):
        self.write("p.yaml", TWO_NODES)
        text = self.dump("ir")
        self.assertEqual(sorted(line for line in text.splitlines() if line.startswith("node ")),
                         ["node cloud", "node edge"])
        self.assertEqual(text.count("\nfunction main(argc: tag, argv: **char): tag\n"), 2)

    def test_nothing_is_built(self):
        self.dump("ir", "-o", "out")
        self.assertEqual([path.name for path in self.folder.iterdir()], ["p.sio"])

    def test_later_stages_do_not_run(self):
        self.write("p.sio", PROGRAM.replace("streamMap twice", "streamWindow (chop 0)"))
        self.assertIn("chop 0", self.dump("core"))
        done = self.sio("build", "p.sio", "--dump", "graph", status=1)
        self.assertIn("count must be positive", done.stderr)
        self.assertEqual(done.stdout, "")

    def test_an_unknown_stage_is_wrong_usage(self):
        self.assertIn("`graph`", self.sio("build", "p.sio", "--dump", "grahp", status=2).stderr)

    def test_verifying_does_not_change_what_is_built(self):
        self.write("p.yaml", TWO_NODES)
        self.environment["CC"] = "true"
        texts = []
        for setting in "01":
            self.environment["SIO_VERIFY"] = setting
            self.sio("build", "p.sio", "-o", "out", "--no-cache", status=None)
            texts.append([(self.folder / f"out/{node}.c").read_text() for node in ("edge", "cloud")])
            for node in ("edge", "cloud"):
                (self.folder / f"out/{node}.c").unlink()
        self.assertEqual(texts[0], texts[1])
