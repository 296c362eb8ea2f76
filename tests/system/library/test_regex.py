"""Generated patterns against Python's `re`. SEED chooses other patterns, though `re` takes minutes over a few."""

import json
import os
import random
import re

from support import SioTest

SEED = int(os.environ.get("SEED", 1))
LETTERS = "aaaabbbcAB1_ -\néÉ€😀"
CHARACTERS = [*"aaaabbbcA1 é€😀", ".", ".", r"\d", r"\D", r"\w", r"\W", r"\s", r"\S", r"\n", r"\-", r"\x61", r"\u20ac",
              "[ab]", "[^a]", "[a-c]", "[^A-Z]", r"[\d_]", r"[^\W1]", "[à-€]", "[^é]", "[]a]", "[a-]", "[b-😀]", "{"]
ANCHORS = ["^", "$", r"\A", r"\Z", r"\b", r"\B"]
QUANTIFIERS = [*"***+++??", "{2}", "{0}", "{1,2}", "{0,3}", "{2,}", "{,2}"]
OPENINGS = ["(", "(", "(", "(?:", "(?:", "(?i:", "(?-i:", "(?s:"]
REFUSED = [("a(b", 2, "never closed"), ("é)", 2, "closes nothing"), ("[]", 1, "never closed"), ("a\\", 2, "backslash"),
           ("*", 1, "nothing to repeat"), ("a**", 3, "nothing to repeat"), ("^?", 2, "nothing to repeat"),
           ("a*+", 3, "possessive"), (r"(a)\1", 4, "back-references"), ("(?P=a)", 1, "back-references"),
           ("a(?=b)", 2, "look-ahead"), ("(?<!a)", 1, "look-behind"), ("(?>a)", 1, "atomic"),
           ("(?(1)a)", 1, "conditional"), ("a(?i)", 2, "flags go at the start"), ("(?x)", 1, "flags among"),
           ("(?P<>a)", 5, "name"), ("[z-a]", 2, "backwards"), (r"[\d-z]", 2, "one character"),
           ("[[:alpha:]]", 2, "[:alpha:]"), (r"\p", 1, "no escape"), (r"\x4", 1, "2 hexadecimal"), (r"\0", 1, "octal"),
           (r"\U00110000", 1, "code point"), ("a{3,2}", 2, "smaller count"), ("a{1001}", 2, "at most 1000"),
           ("a{1,99999999999999999999}", 2, "at most 1000"), ("()" * 65, 129, "at most 64"),
           ("(?:" * 101, 301, "at most 100")]


def random_piece(rng, depth):
    if rng.random() < 0.1:
        return rng.choice(ANCHORS)
    is_group = depth > 0 and rng.random() < 0.45
    atom = rng.choice(OPENINGS) + random_choice(rng, depth - 1) + ")" if is_group else rng.choice(CHARACTERS)
    return atom + rng.choice(QUANTIFIERS) + rng.choice(["", "", "?"]) if rng.random() < 0.5 else atom


def random_choice(rng, depth):
    return "|".join("".join(random_piece(rng, depth) for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 3])))
                    for _ in range(rng.choice([1, 1, 1, 2, 2, 3])))


def random_pattern(rng):
    flags = rng.choice(["", "", "", "(?i)", "(?m)", "(?is)"])
    return f"{flags}({random_choice(rng, 2)}){random_piece(rng, 1)}"


def literal(text):
    return json.dumps(text, ensure_ascii=False)


def program(patterns):
    calls = ", ".join(f"Regex.captures {literal(pattern)} text" for pattern in patterns)
    return f'main = streamSource "texts" |> streamMap (\\text -> [{calls}]) |> streamSink\n'


class RegexTest(SioTest):
    def captures(self, patterns, texts, backend):
        self.write("p.sio", program(patterns))
        self.write("texts.jsonl", "".join(literal(text) + "\n" for text in texts))
        output = self.sio("run", "p.sio", "--in", "texts.jsonl", "--backend", backend).stdout
        return [json.loads(line) for line in output.splitlines()]

    def compare(self, rng, count, backend):
        patterns = [random_pattern(rng) for _ in range(count)]
        # None is empty, since versions of Python differ on whether `\B` matches there.
        texts = ["".join(rng.choices(LETTERS, k=rng.randint(1, 8))) for _ in range(40)]
        columns = zip(*self.captures(patterns, texts, backend))
        for pattern, column in zip(patterns, columns, strict=True):
            for text, groups in zip(texts, column, strict=True):
                found = re.search(pattern, text, re.ASCII)
                self.assertEqual(groups, found and list(found.groups("")), (pattern, text))

    def test_the_interpreter_agrees_with_python(self):
        self.compare(random.Random(SEED), 1000, "interp")

    def test_a_node_agrees_with_python(self):
        self.compare(random.Random(-SEED), 60, "cc")

    def test_patterns_that_would_backtrack_for_ever_end(self):
        patterns = ["(a*)*b", "(a|aa)+b", "(?:a?){50}a{50}b", "(.*)(.*)(.*)b", "(.{0,40}?)c", "^(a+?)a*c$"]
        self.assertEqual(self.captures(patterns, ["a" * 100_000 + "c"], "interp"), [[None] * 4 + [["a" * 40], ["a"]]])

    def test_a_refusal_names_the_place_and_the_reason(self):
        for pattern, place, reason in REFUSED:
            self.write("p.sio", program([pattern]))
            self.assertRegex(self.sio("check", "p.sio", status=1).stderr,
                             f"^p.sio:1:.* at character {place} of .*{re.escape(reason)}")
