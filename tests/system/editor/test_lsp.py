"""`sio lsp`, through its protocol. In a text, ‸ marks the cursor."""

import json
import os
import re
import signal
import unittest
from pathlib import Path
from urllib.parse import unquote, urlparse

from editor import Editor, Refusal, edited, excerpt, offset, position
from support import ROOT, SIO, SioTest

SAMPLE = """\
-- What a wrist sends.
type Sample = { ts :: Time, pos :: { lat :: Float, lon :: Float }, "Temp (C)" :: Float }
samples :: Stream Sample
samples = streamSource "wrist"
"""
SAMPLE_FIELDS = ["ts", "pos", '"Temp (C)"']


def read_if_there(path):
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


class ServerTest(SioTest):
    def setUp(self):
        super().setUp()
        self.folder = self.folder / "a földer #1"
        self.folder.mkdir()
        self.environment["SIO_CACHE"] = str(self.folder / "cache")
        self.editor = self.connect()

    def start_server(self, *options):
        editor = Editor(SIO, self.folder, *options, environment=self.environment)
        self.addCleanup(editor.process.__exit__, None, None, None)
        self.addCleanup(editor.process.kill)
        return editor

    def connect(self, *options, **capabilities):
        """The server must end cleanly, which under the sanitizers means with no leak."""
        editor = self.start_server(*options)
        editor.initialise(**capabilities)
        self.addCleanup(lambda: self.assertEqual((editor.request("shutdown"), editor.leave()), (None, (0, ""))))
        return editor

    def ask(self, method, marked, name="p.sio", **more):
        self.editor.open(name, marked.replace("‸", ""))
        place = position(marked, marked.index("‸"))
        return self.editor.request(f"textDocument/{method}", self.editor.about(name, position=place, **more))

    def problems(self, name="p.sio"):
        return [(excerpt(self.editor.texts[name], each["range"]), each["message"].split("\n")[0])
                for each in self.editor.diagnostics(name)]

    def marked(self, location):
        """The file's name, and the line with the range in brackets."""
        path = Path(unquote(urlparse(location["uri"]).path))
        text = self.editor.texts.get(path.name) or path.read_text()
        bracketed = edited(text, [{**location, "newText": f"«{excerpt(text, location['range'])}»"}])
        return path.name, bracketed.split("\n")[location["range"]["start"]["line"]]


class Protocol(ServerTest):
    def assert_refused(self, code, call, *arguments):
        with self.assertRaises(Refusal) as caught:
            call(*arguments)
        self.assertEqual(caught.exception.code, code)

    def test_requests_out_of_turn_are_refused(self):
        editor = self.start_server("--stdio")
        self.assert_refused(-32002, editor.request, "shutdown")
        self.assertEqual(editor.initialise()["capabilities"]["positionEncoding"], "utf-16")
        self.assert_refused(-32600, editor.initialise)
        self.assert_refused(-32601, editor.request, "textDocument/moniker")
        self.assert_refused(-32602, editor.request, "textDocument/hover", editor.about("closed.sio"))
        self.assertEqual(editor.leave(), (1, "sio: error: the editor left without a `shutdown` request\n"))

    def test_nonsense_is_refused_and_serving_goes_on(self):
        for body, code in [(b"{", -32700), (b"", -32700), (b"[1]", -32600)]:
            self.editor.send_bytes(body)
            self.assert_refused(code, self.editor.response, None)
        for method in ["didOpen", "didChange", "didClose"]:
            self.editor.notify(f"textDocument/{method}", {"textDocument": 7, "contentChanges": [3, {"range": []}]})
        self.editor.open("p.sio", "x = 1")
        for place in [None, {"line": -1, "character": -5}, {"line": 0, "character": 99}, {"line": 99}]:
            self.assertIn(":: ", self.editor.request("textDocument/hover",
                                                     self.editor.about("p.sio", position=place))["contents"]["value"])

    def test_a_message_without_a_length_ends_it(self):
        self.assertIn("Content-Length", self.sio("lsp", stdin="Content-Length: many\r\n\r\n{}", status=1).stderr)
        self.assertIn("sio check", self.sio("lsp", "p.sio", status=2).stderr)

    def test_an_edit_that_is_not_unicode_still_counts(self):
        self.editor.open("p.sio", 'x = ("", y)')
        self.editor.replace("p.sio", '""', '"\ud83d"')
        self.assertEqual(self.editor.diagnostics("p.sio")[0]["range"]["start"], {"line": 0, "character": 10})
        self.editor.versions["p.sio"] += 1
        change = {"textDocument": {"uri": self.editor.uri("p.sio"), "version": self.editor.versions["p.sio"]},
                  "contentChanges": [{"text": 'x = ("~~", y)'}]}
        body = json.dumps({"method": "textDocument/didChange", "params": change}).encode()
        self.editor.send_bytes(body.replace(b"~~", b"\xff\xfe"))
        self.assertEqual(self.editor.diagnostics("p.sio")[0]["range"]["start"], {"line": 0, "character": 11})

    def test_a_slow_plan_holds_nothing_up(self):
        os.mkfifo(self.folder / "p.yaml")  # Reading it never ends.
        self.editor.open("p.sio", SAMPLE + "main = streamSink samples")
        self.assertEqual(self.editor.first_diagnostics("p.sio"), [])
        cancelled = self.editor.begin("textDocument/inlayHint", self.editor.whole("p.sio"))
        outdated = self.editor.begin("textDocument/inlayHint", self.editor.whole("p.sio"))
        self.editor.notify("$/cancelRequest", {"id": cancelled})
        self.editor.replace("p.sio", "main", "out")
        self.assert_refused(-32800, self.editor.response, cancelled)
        self.assert_refused(-32801, self.editor.response, outdated)
        self.assertEqual(len(self.editor.request("textDocument/documentSymbol", self.editor.about("p.sio"))), 3)
        os.unlink(self.folder / "p.yaml")
        self.editor.notify("textDocument/didSave", self.editor.about("p.sio"))
        self.assertEqual(len(self.editor.hints("p.sio")), 2)

    def test_planning_that_dies_is_reported(self):
        os.mkfifo(self.folder / "p.yaml")
        self.editor.open("p.sio", SAMPLE + "main = streamSink samples")
        with open(self.folder / "p.yaml", "w"):  # This waits for the server's child to open it.
            child, = [path.parent.name for path in Path("/proc").glob("[0-9]*/status")
                      if f"\nPPid:\t{self.editor.process.pid}\n" in read_if_there(path)]
            os.kill(int(child), signal.SIGKILL)
        self.assertEqual(self.problems(), [("main", "planning was killed by signal 9 (Killed)")])

    @unittest.skipIf(b"__asan_init" in Path(SIO).read_bytes(), "ASan holds on to freed memory, and finds leaks itself")
    def test_memory_stays_flat(self):
        sizes = []
        for turn in range(100):
            self.ask("completion", SAMPLE + f"main = samples |> streamMap (\\name{turn} -> ‸")
            self.editor.replace("p.sio", "-> ", f"-> {turn}) |> streamSink")
            self.editor.first_diagnostics("p.sio")
            sizes.append(self.editor.peak_megabytes())
        self.assertLess(sizes[-1] - sizes[20], 0.5)


class Diagnostics(ServerTest):
    def test_they_follow_edits_in_utf16(self):
        for start, end in [("", "\n"), ("\ufeff", "\r\n")]:
            self.editor.open("p.sio", f'{start}a = ("😀é€", lenght []){end}b = "𝄞" ++ 1{end}')
            self.assertEqual([place for place, _ in self.problems()], ["lenght", "1"])
            self.assertIn("hint: did you mean `length`?", self.editor.diagnostics("p.sio")[0]["message"])
            self.editor.replace("p.sio", "é€", "🙂")
            self.editor.replace("p.sio", "++ 1", '++ ""')
            self.assertEqual(self.problems(), [("lenght", "unknown name `lenght`")])
            self.editor.replace("p.sio", "ht", "th")
            self.assertEqual(self.problems(), [])

    def test_notes_point_to_their_places(self):
        self.editor.open("p.sio", "a = 1\na = 2")
        note, = self.editor.diagnostics("p.sio")[0]["relatedInformation"]
        self.assertEqual((self.marked(note["location"]), note["message"]),
                         (("p.sio", "«a» = 1"), "it is first defined here"))

    def test_they_are_those_of_sio_check_whatever_was_checked_before(self):
        for path in sorted((ROOT / "tests/programs/errors").glob("*.sio")):
            text = path.read_text()
            if "{- file" in text:
                continue
            self.editor.open("p.sio", text)
            found = {(each["range"]["start"]["line"] + 1, each["message"].split("\n")[0])
                     for each in self.editor.diagnostics("p.sio")}
            stated = {(int(line), message)
                      for line, message in re.findall(r"^program.sio:(\d+):\d+: (?:error|warning): (.*)", text, re.M)}
            self.assertEqual(stated, found if len(stated) < 20 else stated & found, path.name)

    def test_an_open_import_stands_in_for_its_file(self):
        self.editor.open("p.sio", "import Units\nx = double 2")
        self.assertIn("cannot import `Units`", self.problems()[0][1])
        self.editor.open("Units.sio", "double n = n * 2")
        self.assertEqual(self.problems(), [])
        self.editor.replace("Units.sio", "* 2", "* two")
        self.assertEqual(self.problems(), [("Units", "Units.sio:1: unknown name `two`")])
        self.write("Units.sio", "triple n = n * 3")
        self.editor.notify("textDocument/didClose", self.editor.about("Units.sio"))
        self.assertEqual(self.problems(), [("double", "unknown name `double`")])
        self.assertEqual(self.editor.published[self.editor.uri("Units.sio")]["diagnostics"], [])

    def test_wiring_errors_stay_on_show_until_they_are_mended(self):
        self.editor.open("p.sio", SAMPLE + "main = streamSink (streamWindow (chop 0) samples)")
        self.assertEqual(self.problems(), [("chop", "this count must be positive, but it is 0")])
        self.editor.replace("p.sio", "main", "out")
        self.assertEqual(len(self.editor.first_diagnostics("p.sio")), 1)
        self.editor.replace("p.sio", "chop 0", "chop 2")
        self.assertEqual(self.problems(), [])

    def test_the_catalog_is_checked_again_when_it_changes(self):
        self.editor = self.connect(workspace={"didChangeWatchedFiles": {"dynamicRegistration": True},
                                              "inlayHint": {"refreshSupport": True}})
        self.write("p.yaml", "sources:\n  ankle: { rate: 5/s }\n")
        self.editor.open("p.sio", SAMPLE + "main = streamSink samples")
        self.assertEqual(self.problems(), [("main", "p.yaml:2: the program has no source named `ankle`")])
        self.write("p.yaml", "nodes:\n  slow: { speed: 0.0001 }\nsources:\n  wrist: { rate: 1000000/s }\n")
        self.editor.notify("workspace/didChangeWatchedFiles", {"changes": []})
        self.assertRegex(self.problems()[0][1], "there is no viable plan: at best, the utilisation of slow is")
        self.assertEqual({message["method"] for message in self.editor.asked},
                         {"client/registerCapability", "workspace/inlayHint/refresh"})


class Hover(ServerTest):
    def hover(self, marked):
        answer = self.ask("hover", marked)
        return answer and re.sub(r"```+(sio)?\n?", "", answer["contents"]["value"]).split("\n")

    def test_it_gives_types_and_comments(self):
        for marked, lines in [
            ("x = stream‸Map .ts samples", ["streamMap :: (a -> b) -> Stream a -> Stream b",
                                            "Applies a function to each value.", "Here:",
                                            "streamMap :: (Sample -> Time) -> Stream Sample -> Stream Time"]),
            ("-- Twice as much.\ntwice :: Int -> Int\ntwice n = 2 * n\nx = twice‸ 1",
             ["twice :: Int -> Int", "Twice as much."]),
            ("x = streamMap (\\‸s -> s.ts) samples", ["s :: Sample"]),
            ("x = streamMap (\\s -> s.t‸s) samples", ["ts :: Time", "A field of `Sample`."]),
            ("x = streamMap .pos.l‸on samples", ["lon :: Float"]),
            ('hot s = s."Temp‸ (C)" > 30\nx = streamFilter hot samples',
             ['"Temp (C)" :: Float', "A field of `Sample`."]),
            ('x = ("😀😀", 1.5 + ‸2)', ["2 :: Float"]),
            ("x = [1.5] +‸+ []", ["++ :: [Float] -> [Float] -> [Float]"]),
            ("x :: [Sam‸ple]\nx = []", [SAMPLE.split("\n")[1], "What a wrist sends."]),
            ("x :: Ti‸me -> ()\nx _ = ()", ["Time", "A moment in UTC, to the nanosecond."]),
            ("data T = ‸A Int", ["A :: Int -> T"]),
            ("x = streamMap (\\s -> if ‸s.ts ==\ny = (", ["s :: { r | ts :: _ }"]),
            ("x = samples |> streamMap (\\s -> f (‸s, ", ["s :: Sample"]),
        ]:
            with self.subTest(marked):
                self.assertEqual([line for line in self.hover(SAMPLE + marked) if line], lines)

    def test_it_keeps_the_constructors_of_maps_hidden(self):
        self.assertEqual(self.hover("x :: ‸Map Int Int\nx = Map.empty")[0], "data Map k v")

    def test_code_cannot_end_its_fence(self):
        self.assertEqual(self.ask("hover", 'x = "`‸``"')["contents"]["value"], '````sio\n"```" :: String\n````')

    def test_there_is_none_on_nothing(self):
        for marked in ["‸", "x = 1 -- x‸", "x = unk‸nown", "x =  ‸  1"]:
            self.assertIsNone(self.hover(marked))


class Completion(ServerTest):
    def labels(self, marked):
        return [item["label"] for item in sorted(self.ask("completion", marked), key=lambda item: item["sortText"])]

    def test_a_record_offers_just_its_fields(self):
        for marked in [
            "x = streamMap (\\s -> s.‸) samples",
            "x = streamMap (\\s -> s.p‸o) samples",
            "x = samples |> streamMap .‸",
            "x = samples |> streamMap (\\s -> s.‸",
            "x = samples\n  |> streamMap (\\s -> (1, [s.‸\n  |> streamSink",
            "x = streamSink\n  $ streamMap (\\s -> s.‸\n  $ samples",
            "x = samples |> streamFilter (\\s -> if s.‸",
            "x = samples |> streamMap (\\s -> let y = case s.‸",
            "x = samples |> streamMap (\\s -> { s | ‸",
            "x = samples |> streamMap (\\{ ‸ } -> 1)",
            "x = samples |> streamMap (\\s -> s.‸ + ) ] junk",
            "f :: Sample -> Int\nf s\n  | s.‸",
            "f :: Sample -> Int\nf s = t.‸\n  where t = s",
            "hot s = s.‸\nwarm s = hot s\nx = streamFilter warm samples",
        ]:
            with self.subTest(marked):
                self.assertEqual(self.labels(f"{SAMPLE}{marked}\nlater = {{ other = 1 }}\n"), SAMPLE_FIELDS)
        self.assertEqual(self.labels(SAMPLE + "x = streamMap .pos.‸ samples"), ["lat", "lon"])
        self.assertEqual(self.labels('x = { "5\\"" = 1, "1st" = 2 }.‸'), ['"5\\""', '"1st"'])
        self.assertEqual(self.labels("f :: Int -> Int\nf n = n.‸\ny = { a = 1 }"), [])

    def test_an_unknown_record_offers_every_field(self):
        self.assertEqual(self.labels(SAMPLE + "f r = r.mine + r.‸"), ["mine", *SAMPLE_FIELDS, "lat", "lon"])

    def test_the_nearest_names_come_first(self):
        self.write("Units.sio", "metres = 1.0")
        labels = self.labels("import Units\nother hidden = 1\nf a (b, _) = map (\\c -> ‸\n  where d = 1")
        self.assertEqual(labels[:8], ["c", "d", "b", "a", "other", "f", "metres", "Units"])
        self.assertLessEqual({"streamMap", "Just", "Map", "case"}, set(labels))
        self.assertFalse({"hidden", "listSize", "Int"} & set(labels))

    def test_an_item_has_a_type_a_comment_and_what_it_replaces(self):
        marked = 'x = ("😀", streamM‸p)'
        item, = [item for item in self.ask("completion", marked) if item["label"] == "streamMap"]
        self.assertEqual(item["detail"], "(a -> b) -> Stream a -> Stream b")
        self.assertEqual(item["documentation"]["value"], "Applies a function to each value.")
        self.assertEqual(edited(marked.replace("‸", ""), [item["textEdit"]]), 'x = ("😀", streamMap)')

    def test_the_place_decides_the_kind(self):
        self.write("Units.sio", "metres = 1.0\ntype Length = Float")
        self.assertEqual(self.labels("import ‸"), ["Units"])
        self.assertEqual(self.labels("import Units\nx = Units.‸"), ["metres", "Length"])
        self.assertEqual(self.labels("x = (Maybe.‸"), ["map", "andThen"])
        self.assertEqual(self.labels("x = 1\nty‸")[:2], ["import", "type"])
        for marked in ["f :: Stream (Sa‸", "type T = { a :: ‸", "data D = D ‸"]:
            self.assertEqual({"Sample", "Int", "Maybe", "map"} & set(self.labels(SAMPLE + marked)),
                             {"Sample", "Int", "Maybe"})
        self.assertEqual(self.labels("data D = A | B\nf d = case d of\n  ‸")[:4], ["A", "B", "False", "True"])

    def test_nothing_is_offered_in_prose_or_numbers(self):
        for marked in ['x = "a.‸"', 'x = "a‸', "-- see a.‸", "{- a‸ -}", "{- a\nb ‸", "x = 1.‸", "x = 12‸"]:
            self.assertEqual(self.labels(marked), [], marked)


class Signatures(ServerTest):
    def test_the_parameter_at_the_cursor_is_marked(self):
        for marked, name, parameter in [
            ("x = streamScan ‸", "streamScan", "(b -> a -> b)"),
            ("x = streamScan (+) ‸\ny = 1", "streamScan", "b"),
            ("x = streamScan (+) 0 (‸", "streamScan", "Stream a"),
            ("x = streamScan (+) 1‸0 samples", "streamScan", "b"),
            ("x = samples |> streamWindow (hopping 1s ‸", "hopping", "Duration"),
            ("x = streamWindow (hopping 1s 1s) ‸", "streamWindow", "Stream a"),
            ("x = Map.insert ‸", "Map.insert", "k"),
            ('f :: { "😀\\") -> " :: Int } -> [Int] -> ()\nf _ _ = ()\nx = f r ‸', "f", "[Int]"),
        ]:
            with self.subTest(marked):
                answer = self.ask("signatureHelp", SAMPLE + marked)
                signature, = answer["signatures"]
                start, end = signature["parameters"][answer["activeParameter"]]["label"]
                shown = signature["label"].encode("utf-16-le")[2 * start:2 * end].decode("utf-16-le")
                self.assertEqual((signature["label"].split()[0], shown), (name, parameter))
        self.assertIsNone(self.ask("signatureHelp", "x = max 1 2 + ‸"))


class Navigation(ServerTest):
    def test_definitions(self):
        self.write("Units.sio", "metres = 1.0\n")
        for marked, place in [
            ("f x = \\x -> ‸x", ("p.sio", "f x = \\«x» -> x")),
            ("f x = ‸y where (y, _) = x", ("p.sio", "f x = y where («y», _) = x")),
            ("data D = A | B\nf ‸B = 1", ("p.sio", "data D = A | «B»")),
            ("x = 1 `‸f` 2\nf a b = a", ("p.sio", "«f» a b = a")),
            ("type T = Int\nx = (1 :: ‸T)", ("p.sio", "type «T» = Int")),
            ("type R = { a :: Int }\nf :: R -> Int\nf { ‸a } = a", ("p.sio", "type R = { «a» :: Int }")),
            ("f r = r.‸a\nx = f { a = 1 }", ("p.sio", "x = f { «a» = 1 }")),
            ("import Units\nx = Units.me‸tres", ("Units.sio", "«metres» = 1.0")),
            ("import Un‸its", ("Units.sio", "«»metres = 1.0")),
            ("y = 1\nx = (‸y +", ("p.sio", "«y» = 1")),
        ]:
            with self.subTest(marked):
                self.assertEqual(self.marked(self.ask("definition", marked)), place)

    def test_the_library_can_be_read_and_followed(self):
        location = self.ask("definition", "x = stream‸Changes")
        path = Path(unquote(urlparse(location["uri"]).path))
        text = path.read_text()
        self.assertEqual(text, (ROOT / "stdlib/prelude/Streams.sio").read_text())
        self.assertEqual(excerpt(text, location["range"]), "streamChanges")
        marked = text.replace("= streamChangesOn", "= ‸streamChangesOn")
        self.assertEqual(excerpt(text, self.ask("definition", marked, name=str(path))["range"]), "streamChangesOn")
        self.assertEqual(self.editor.diagnostics(str(path)), [])

    def test_references_reach_the_files_that_import(self):
        self.write("user.sio", "import Units\nx = Units.scale 1\ny scale = scale")
        self.write("stranger.sio", "scale = 1\nz = scale")
        marked = "scale :: Int -> Int\n‸scale 0 = 0\nscale n = scale (n - 1)"
        uses = [("Units.sio", "scale n = «scale» (n - 1)"), ("user.sio", "x = Units.«scale» 1")]
        found = self.ask("references", marked, name="Units.sio", context={"includeDeclaration": False})
        self.assertEqual([self.marked(location) for location in found], uses)
        self.assertEqual(len(self.ask("references", marked, name="Units.sio", context={"includeDeclaration": True})), 5)
        self.assertEqual(len(self.ask("documentHighlight", marked, name="Units.sio")), 4)

    def test_the_outline(self):
        self.assertEqual([(each["name"], each["detail"]) for each in self.ask("documentSymbol", SAMPLE + "‸")],
                         [("Sample", ""), ("samples", "Stream Sample")])


class Renaming(ServerTest):
    def rename(self, marked, new, name="p.sio"):
        changes = self.ask("rename", marked, name=name, newName=new)["changes"]
        paths = {uri: Path(unquote(urlparse(uri).path)) for uri in changes}
        return {path.name: edited(self.editor.texts.get(path.name) or path.read_text(), changes[uri])
                for uri, path in paths.items()}

    def test_within_a_file(self):
        for marked, new, result in [
            ('f ‸x = ("😀", x, \\x -> x)', "y", 'f y = ("😀", y, \\x -> x)'),
            ("f :: Int -> Int -> Int\nf 0 _ = 0\nf a b = 0 `‸f` b", "g",
             "g :: Int -> Int -> Int\ng 0 _ = 0\ng a b = 0 `g` b"),
            ("f { ‸a } = { a, b = a }", "c", "f { a = c } = { a = c, b = c }"),
            ("type R = { a :: Int }\nf { a } r = ({ a }, .a r, { r | a = r.‸a })", "b",
             "type R = { b :: Int }\nf { b = a } r = ({ b = a }, .b r, { r | b = r.b })"),
            ("f r = r.‸a", "Temp (C)", 'f r = r."Temp (C)"'),
            ("data ‸T = T [T]\nf :: T -> T\nf (T _) = T []", "U", "data U = T [U]\nf :: U -> U\nf (T _) = T []"),
            ("data T = ‸T [T]\nf (T _) = T []", "U", "data T = U [T]\nf (U _) = U []"),
            ("rule r ‸s when ordered s: streamMap id s ==> s", "t", "rule r t when ordered t: streamMap id t ==> t"),
        ]:
            with self.subTest(marked):
                self.assertEqual(self.rename(marked, new), {"p.sio": result})

    def test_across_files(self):
        self.write("Units.sio", "origin = { x = 0 }")
        self.write("user.sio", "import Units\na = Units.origin.x\nb = { own = 1 }")
        self.write("stranger.sio", "origin = { x = 0 }")
        self.assertEqual(self.rename("import Units\nc = ‸origin", "zero"),
                         {"p.sio": "import Units\nc = zero", "Units.sio": "zero = { x = 0 }",
                          "user.sio": "import Units\na = Units.zero.x\nb = { own = 1 }"})
        self.assertEqual(set(self.rename("import Units\nc = origin.‸x", "y")), {"p.sio", "Units.sio", "user.sio"})
        self.assertEqual(set(self.rename("import Units\nc = { ‸own = 2 }", "y")), {"p.sio"})

    def test_what_would_change_the_meaning_is_refused(self):
        self.write("broken.sio", "import Units\na = metres\nb = (metres")
        self.write("Units.sio", "metres = 1\nsame xs = xs")
        self.write("bystander.sio", "import Units\nb = reverse [1]")
        for marked, new, reason in [
            ("f ‸x = \\y -> x + y", "y", "confused"),
            ("f x = \\‸y -> x + y", "x", "confused"),
            ("‸f xs = xs\ng = reverse [1]", "reverse", "confused"),
            ("import Units\nx = ‸same", "reverse", "another `reverse` in bystander.sio"),
            ("f r = r.‸a + r.b", "b", "confused"),
            ("‸f = 1\ng = 2", "g", "`g` is defined twice"),
            ("f ‸x = x", "then", "would cause an error"),
            ("f ‸x = x", "X", "a small letter"),
            ("f ‸x = x", "a b", "letters, digits"),
            ("x = ‸map", "each", "belongs to the library"),
            ("f :: Event a -> Maybe a\nf e = e.‸value", "v", "belongs to the library"),
            ("‸f = 1\ng = (f", "h", "syntax errors"),
            ("import Units\nx = ‸metres", "m", "syntax errors in broken.sio"),
        ]:
            with self.subTest(marked), self.assertRaisesRegex(Refusal, re.escape(reason)):
                self.rename(marked, new)

    def test_it_is_prepared_on_the_name_alone(self):
        self.write("Units.sio", "metres = 1")
        span = self.ask("prepareRename", "import Units\nx = Un‸its.metres")
        self.assertEqual(excerpt(self.editor.texts["p.sio"], span), "metres")


class Hints(ServerTest):
    def hinted(self, name="p.sio"):
        text = self.editor.texts[name]
        return [(text[:offset(text, hint["position"])].split("\n")[-1].strip(), hint["label"])
                for hint in self.editor.hints(name)]

    def test_each_operator_has_its_node_and_rate(self):
        self.write("machines.yaml", "nodes: { watch: {}, phone: {} }\nsources:\n  wrist: { node: watch, rate: 50/s }\n"
                   "sinks:\n  main: { node: phone }\noperators:\n  hot: { selectivity: 0.2, node: watch }\n"
                   "  byKey: { keys: 4, node: phone }\n")
        self.editor = self.connect("--catalog", "machines.yaml")
        self.editor.open("Samples.sio", SAMPLE)
        self.editor.open("p.sio", 'import Samples\nhot s = s."Temp (C)" > 30\nmain = samples\n  |> streamFilter hot\n'
                         "  |> streamByKey .pos\n    (streamWindow (chop 5))\n  |> streamSink\n")
        self.assertCountEqual(self.hinted(), [("|> streamFilter hot", "watch 10/s"),
                                              ("(streamWindow (chop 5)", "phone 2/s"),
                                              ("(streamWindow (chop 5))", "phone 2/s"), ("|> streamSink", "phone 2/s")])
        self.assertEqual(self.hinted("Samples.sio"), [('samples = streamSource "wrist"', "watch 50/s")])
        line = {"start": {"line": 3, "character": 0}, "end": {"line": 4, "character": 0}}
        hint, = self.editor.request("textDocument/inlayHint", self.editor.about("p.sio", range=line))
        self.assertRegex(hint["tooltip"], "^hot on watch: 50/s in, 10/s out")

    def test_they_follow_operators_through_rewriting(self):
        path = ROOT / "examples/wearable/steps.sio"
        plan, = json.loads(self.sio("plan", path, "--format", "json").stdout)["plans"]
        self.assertTrue(plan["rules"])
        self.editor.open(str(path), path.read_text())
        labels = dict(self.hinted(str(path)))
        for name in ["euclideanDistance", "intSqrt", "length"]:
            node, rate = labels[f"|> streamMap {name}"].split()
            (planned_node, planned), = [(each["name"], operator) for each in plan["nodes"]
                                        for operator in each["operators"] if name in operator["name"].split("+")]
            self.assertEqual(node, planned_node)
            count, unit = rate.split("/")
            self.assertAlmostEqual(float(count) / {"s": 1, "min": 60}[unit], planned["rate_out"], 2)


class Formatting(ServerTest):
    def test_it_is_that_of_sio_fmt(self):
        text = 'x   =  ( "😀" ,1 )   -- Kept.\n'
        path = self.write("p.sio", text)
        self.sio("fmt", path)
        self.assertNotEqual(path.read_text(), text)
        self.assertEqual(edited(text, self.ask("formatting", text + "‸")), path.read_text())
        self.assertEqual(self.ask("formatting", path.read_text() + "‸"), [])
        self.assertIsNone(self.ask("formatting", "x = (‸"))
