"""`sio new`, and `sio fmt` as a command. tests/unit/compiler/format_test.c tests the style itself."""

import json
import stat

from support import SioTest

UNTIDY, TIDY = "x=1 -- one\n", "x = 1 -- one\n"


class Format(SioTest):
    def test_standard_input_goes_to_standard_output(self):
        for arguments in [], ["-"]:
            self.assertEqual(self.sio("fmt", *arguments, stdin=UNTIDY).stdout, TIDY)

    def test_a_folder_is_searched_but_not_its_hidden_parts_or_links(self):
        found = [self.write(name, UNTIDY) for name in ("p/a.sio", "p/deep/b.sio")]
        left = [self.write(name, UNTIDY) for name in ("p/.git/c.sio", "p/d.txt", "outside/e.sio")]
        (self.folder / "p/link").symlink_to("../outside")
        self.sio("fmt", "p")
        self.assertEqual([path.read_text() for path in found + left], [TIDY] * 2 + [UNTIDY] * 3)

    def test_check_names_the_place_and_writes_nothing(self):
        path = self.write("a.sio", TIDY + "y =  2\n")
        self.assertIn("a.sio:2:5: error: this file is not formatted", self.sio("fmt", "--check", ".", status=1).stderr)
        self.assertEqual(path.read_text(), TIDY + "y =  2\n")
        self.sio("fmt", "a.sio")
        self.assertEqual(self.sio("fmt", "--check", "a.sio").stderr, "")

    def test_a_wrong_file_is_left_and_the_rest_are_done(self):
        wrong, right = self.write("a.sio", "x=(1\n"), self.write("b.sio", UNTIDY)
        errors = self.sio("fmt", "a.sio", "missing.sio", "b.sio", status=1).stderr
        self.assertIn("a.sio:1:3: error: this `(` is never closed", errors)
        self.assertIn("cannot read missing.sio", errors)
        self.assertEqual((wrong.read_text(), right.read_text()), ("x=(1\n", TIDY))

    def test_links_and_permissions_stay(self):
        path = self.write("a.sio", UNTIDY)
        path.chmod(0o660)
        (self.folder / "link.sio").symlink_to("a.sio")
        self.sio("fmt", "link.sio")
        self.assertTrue((self.folder / "link.sio").is_symlink())
        self.assertEqual((path.read_text(), stat.S_IMODE(path.stat().st_mode)), (TIDY, 0o660))

    def test_the_deepest_nesting_is_formatted(self):
        text = "x = " + "(" * 9000 + "1" + ")" * 9000 + "\n"
        self.assertEqual(self.sio("fmt", stdin=text).stdout.replace("\n ", ""), text)


class New(SioTest):
    def test_it_runs_at_once(self):
        self.assertIn("sio run 'jobs/cold room/cold room.sio'", self.sio("new", "jobs/cold room/").stderr)
        program = "jobs/cold room/cold room.sio"
        rows = [json.loads(line) for line in self.sio("run", program).stdout.splitlines()]
        self.assertEqual([(row["minute"][11:16], row["freezer"], row["readings"], row["warmest"]) for row in rows],
                         [("09:01", "kitchen", 3, -11.5), ("09:02", "cellar", 1, -14.9),
                          ("09:02", "kitchen", 1, -13.8)])
        plan = json.loads(self.sio("plan", program, "--format", "json").stdout)["plans"][0]
        self.assertEqual([node["name"] for node in plan["nodes"]], ["gateway", "server"])

    def test_it_overwrites_nothing(self):
        kept = self.write("job/readings.csv", "mine")
        self.assertIn("job/readings.csv exists already", self.sio("new", "job", status=1).stderr)
        self.assertEqual((list(kept.parent.iterdir()), kept.read_text()), ([kept], "mine"))

    def test_it_needs_a_name(self):
        for arguments in [], ["."], ["job.sio"], ["/"]:
            self.assertIn("needs a name", self.sio("new", *arguments, status=2).stderr)
        self.assertEqual(list(self.folder.iterdir()), [])


class FirstSteps(SioTest):
    """What newcomers type."""

    def setUp(self):
        super().setUp()
        self.sio("new", "job")

    def test_a_near_miss_gets_a_hint(self):
        for arguments, hint in [("run job/job.sio rows.csv", "--in rows.csv"),
                                ("plan job/job.sio site.yaml", "--catalog site.yaml"),
                                ("job/job.sio", "sio run job/job.sio"), ("run job/", "job/job.sio"),
                                ("check job/job", "job/job.sio"), ("run job/job.sio --target arm64", "aarch64")]:
            self.assertIn(f"did you mean `{hint}`?", self.sio(*arguments.split(), status=None).stderr)

    def test_help_takes_a_command(self):
        self.assertEqual(self.sio("help", "run").stdout, self.sio("run", "--help").stdout)
        self.assertEqual(self.sio("version").stdout, self.sio("--version").stdout)

    def test_a_plan_goes_to_a_file_in_the_format_of_its_extension(self):
        self.assertEqual(self.sio("plan", "job/job.sio", "-o", "plan.json").stdout, "")
        self.assertEqual(json.loads((self.folder / "plan.json").read_text())["plans"][0]["cost"], 1)
        self.assertIn("no format `png`", self.sio("plan", "job/job.sio", "-o", "plan.png", status=2).stderr)
        self.assertIn("cannot write no/plan", self.sio("plan", "job/job.sio", "-o", "no/plan", status=1).stderr)

    def test_slow_rates_are_read_and_shown_in_slow_units(self):
        self.write("slow.yaml", "sources: { readings: { rate: 1/5min } }")
        report = self.sio("plan", "job/job.sio", "--catalog", "job/job.yaml", "--catalog", "slow.yaml").stdout
        self.assertRegex(report, r"tooWarm +filter +12/h -> 14.4/d")

    def test_columns_that_are_read_as_json_get_a_hint(self):
        self.write("rows.txt", (self.folder / "job/readings.csv").read_text())
        errors = self.sio("run", "job/job.sio", "--in", "rows.txt", "--backend", "interp", status=4).stderr
        self.assertEqual(errors.count("add ?format=csv"), 1)

    def test_plain_text_that_is_read_as_json_gets_a_hint(self):
        self.write("switch.sio", 'main = streamSink (streamSource "switch" :: Stream String)')
        self.write("switch.txt", "ON\nOFF\n")
        errors = self.sio("run", "switch.sio", "--in", "switch.txt", "--backend", "interp", status=4).stderr
        self.assertEqual(errors.count("add ?format=lines and read a `Stream String`"), 1)
        self.assertNotIn("csv", errors)
        self.sio("run", "switch.sio", "--in", "switch.txt?format=lines", "--backend", "interp")
