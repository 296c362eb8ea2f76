"""`sio test`: its verdicts, its differences, --update, and that it touches nothing real."""

from support import ROOT, SioTest

COPY = 'rows :: Stream { id :: String, n :: Float }\nrows = streamSource "rows"\nmain = streamSink rows\n'
ONE = "- name: one\n  events:\n    - value: { id: 007, n: 1 }\n"


class TestingTest(SioTest):
    def check(self, tests, *options, program=COPY, status=0):
        self.write("p.sio", program)
        self.write("p.test.yaml", tests)
        done = self.sio("test", *options, status=status)
        return done.stdout + done.stderr

    def test_every_example_has_a_test_that_passes(self):
        said = self.sio("test", ROOT / "examples").stdout
        for program in ROOT.glob("examples/*/[a-z]*.sio"):
            self.assertIn(f"ok      {program}: ", said)

    def test_a_new_program_passes_its_tests_on_each_back_end(self):
        self.sio("new", "a b")
        for backend in "interp", "cc":
            self.assertIn("2 passed, 0 failed", self.sio("test", "a b/a b.sio", "--backend", backend).stdout)

    def test_a_failure_shows_the_rows_that_differ(self):
        tests = ONE + "    - value: { id: b, n: 2 }\n  expect:\n    main: [{ n: 1, id: 007 }, { id: b, n: 2.001 }]\n"
        self.assertEqual(self.check(tests, status=1), """FAILED  p.sio: one
    `main` differs at row 2, in `n` (- expected, + got):
      {"id":"007","n":1.0}
    - {"id":"b","n":2.001}
    + {"id":"b","n":2.0}

0 passed, 1 failed
""")
        self.check(tests + "  tolerance: 0.002\n")
        self.assertIn("it has 1 of them, not 0", self.check(ONE + "  expect: { main: [] }\n", status=1))
        self.assertIn("in `extra`", self.check(ONE + "  expect: { main: [{ id: 007, n: 1, extra: 1 }] }\n", status=1))
        self.assertIn("it has no `expect`", self.check(ONE, status=1))

    def test_update_changes_only_the_expectations(self):
        new = '  expect:\n    main:\n      - {"id":"007","n":1.0}\n'
        old = "  expect:\n    # Wrong.\n    main:\n    - 5\n"
        layout = "# Top.\n" + ONE + "{}\n# Two.\n- name: two\n{}  events: [{{ value: {{ id: 007, n: 1 }} }}] # End.\n"
        layout = layout.replace("{ id: 007, n: 1 }\n", "{{ id: 007, n: 1 }}\n")
        for end in "\n", "\r\n":
            self.assertIn("2 updated", self.check(layout.format("", old).replace("\n", end), "--update"))
            self.assertEqual((self.folder / "p.test.yaml").read_text(), layout.format(new, new))
            self.assertIn("2 passed", self.sio("test").stdout)

    def test_an_update_passes_whatever_characters_it_holds(self):
        self.check('- name: t\n  events: [value: { id: "a\\x7f\\x85\\x92\\u2028 \\uffff\\ufeff\\té", n: 1 }]\n',
                   "--update")
        self.assertIn("1 passed", self.sio("test").stdout)

    def test_an_update_that_cannot_be_written_counts_as_a_failure(self):
        for tests, said in [
            (ONE + "  expect: &x\n    main: []\n- name: two\n  events: []\n  expect: *x\n",
             "(?s)1 passed, 1 failed\n.*anchor"),
            (ONE + "- { name: two, events: [] }\n", "(?s)0 passed, 2 failed\n.*a line of its own"),
        ]:
            self.assertRegex(self.check(tests, "--update", status=1), said)
            self.assertEqual((self.folder / "p.test.yaml").read_text(), tests)

    def test_time_is_virtual_and_a_timeout_is_exact(self):
        program = 'main = (streamSource "n" :: Stream Int) |> streamTimeout 30d |> streamEvents |> streamSink\n'
        test = ("- name: t\n  events: [{{ at: 2024-01-01T00:00:00Z, value: 1 }}, wait: {}]\n"
                "  expect: {{ main: [{}] }}\n")
        self.check(test.format("719h", "") + test.format("3000d", "{ time: 2024-01-31T01:00:00+01:00, value: 1 }"),
                   program=program)

    def test_it_touches_none_of_the_catalogs_endpoints(self):
        self.write("p.yaml", "sources: { rows: { uri: 'mqtt://me:${UNSET}@127.0.0.1:1/t?format=csv', qos: 2, "
                             "delimiter: ';', rejects: bad.txt } }\n"
                             "sinks: { main: { uri: 'sqlite://real.db', table: t } }")
        self.environment.update(SIO_OUT="real.jsonl", SIO_STATE="state")
        test = "- name: t\n  events: [text: a;1, text: a;b]\n  expect: { main: [{ id: a, n: 1 }] }\n"
        self.assertRegex(self.check(test, status=1), "(?s)the events of rows:2: .*`may_reject: true`")
        self.check(test + "  may_reject: true\n")
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()), ["p.sio", "p.test.yaml", "p.yaml"])

    def test_sources_tables_files_and_parameters(self):
        self.write("t.csv", "10\n20\n")
        self.check("- name: t\n  set: { k: [1, 2] }\n  files: { t: t.csv }\n  events:\n"
                   "    - { source: b, value: 100 }\n    - wait: 1s\n    - { source: a, value: 200 }\n"
                   "  expect: { main: [133, 233] }\n",
                   program='add n = n + sum (table "t") + sum (parameter "k" [0])\nmain = streamMerge '
                           '[streamSource "a", streamSource "b" :: Stream Int] |> streamMap add |> streamSink\n')

    def test_mistakes_are_reported_with_their_place(self):
        for tests, said in [
            ("name: t\n", "1:1: error: a file of tests is a list"),
            ("- name: t\n  events: [{ id: a, n: 1 }]\n", "an event is `- value: { ... }`"),
            ("- name: t\n  events: [{ source: row, value: 1 }]\n", "did you mean `rows`?"),
            ("- name: t\n  events: [{ topic: a }]\n", "2:12: error: an event has one of"),
            ("- name: t\n  events: [{ at: 10s, value: 1 }]\n", "for a duration, use `wait`"),
            ("- name: t\n  events: [value: 1, at: 2024-01-01T00:00:00Z]\n", "the first event needs an `at`"),
            ("- name: t\n  expect: { mian: [] }\n", "did you mean `main`?"),
            ("- name: t\n  files: { rows: 'tcp://127.0.0.1:1' }\n", "only plain files and recordings"),
        ]:
            with self.subTest(said):
                self.assertIn(said, self.check(tests, "--update", status=1))
                self.assertEqual((self.folder / "p.test.yaml").read_text(), tests)


class ReferenceTest(SioTest):
    def test_the_manuals_tables_are_those_of_the_code(self):
        for page in "commands", "options":
            self.assertEqual((ROOT / f"docs/{page}.md").read_text(), self.sio("--generate", page).stdout,
                             f"run: build/sio --generate {page} > docs/{page}.md")
