"""`sio rules`: the list, the check and the search for new laws."""

import re
import unittest

from support import ROOT, SioTest

# Each is wrong in its own way; the number is the most events that a counterexample should need.
WRONG = {
    # Two of StrIoT's: the accumulator misses the map, and the filter changes what the windows hold.
    "mapThenFilterAcc": (3, "f g a p s: streamFilterAcc g a p (streamMap f s)"
                         " ==> streamMap f (streamFilterAcc g a (\\x acc -> p (f x) acc) s)"),
    "filterThenWindow": (3, "p w s: streamWindow w (streamFilter p s) ==> streamMap (filter p) (streamWindow w s)"),
    "filterThenChop": (3, "p n s: streamWindow (chop n) (streamFilter p s)"
                       " ==> streamMap (filter p) (streamWindow (chop n) s)"),
    "(reshape) filterThenSliding": (3, "p n s: streamWindow (sliding n) (streamFilter p s)"
                                    " ==> streamMap (filter p) (streamWindow (sliding n) s)"),
    "makerReadsValues": (3, "f w s: streamWindow w (streamMap f s) ==> streamMap (map f) (streamWindow w s)"),
    "needsOrder": (3, "p ss: streamFilter p (streamMerge ss) ==> streamMerge (map (streamFilter p) ss)"),
    "needsTimes": (2, "f a d s: streamExpand (streamWindow (chopTime d) (streamScan f a s))"
                   " ==> streamScan f a (streamExpand (streamWindow (chopTime d) s))"),
    "losesTicks": (1, "s: streamExpand (streamWindow (chop 1) s) ==> s"),
    "breaksTies": (2, "s t when ordered s t: streamMerge [s, t] ==> streamMerge [t, s]"),
    "(reorder) losesEvents": (1, "s: streamMerge [s, s] ==> s"),
    "offByOne": (1, "s: streamFilter (\\r -> r.level > 900) s ==> streamFilter (\\r -> r.level >= 900) s"),
    "wrongSize": (2, "s: streamWindow (tumbling 1h) s ==> streamWindow (tumbling 2h) s"),
    "regroupsFloats": (3, "s: streamMap (\\(a, b, c) -> (a + b) + c) s ==> streamMap (\\(a, b, c) -> a + (b + c)) s"),
    "dropsTheGuard": (9, "s: streamFilter reachesZero (streamFilter (\\n -> n >= 0 && n < 9) s)"
                      " ==> streamFilter (\\n -> n >= 0 && n < 9) (streamFilter reachesZero s)"),
}

RIGHT = """
data Tree a = Leaf | Node (Tree a) a (Tree a)
mirror Leaf = Leaf
mirror (Node left x right) = Node (mirror right) x (mirror left)

-- | Two reflections make none.
rule mirrorTwice s: streamMap mirror (streamMap mirror s) ==> s
rule keysOnce s: streamMap (length . Map.keys) s ==> streamMap Map.size s
rule ofFunctions f s: streamMap (\\g -> g . id) (streamMap f s) ==> streamMap f s
rule (reorder) eitherWay s t: streamMerge [s, t] ==> streamMerge [t, s]
rule (reshape) twoSizes m n s: streamWindow (chop m) (streamExpand (streamWindow (chop n) s))
  ==> streamWindow (chop n) s
rule noTicks s when ordered s: streamExpand (streamWindow (chop 1) s) ==> s
"""


class RulesTest(SioTest):
    def names_listed(self, *arguments):
        return re.findall(r"^rule (?:\(\w+\) )?(\w+)", self.sio("rules", *arguments).stdout, re.M)

    def test_every_rule_is_listed_with_its_reason_and_is_in_the_manual(self):
        entries = self.sio("rules").stdout.split("\n\n")
        self.assertEqual([entry for entry in entries if not entry.startswith("-- ")], [])
        names = self.names_listed()
        self.assertEqual(len(names), len(entries))
        manual = (ROOT / "docs/rules.md").read_text()
        self.assertEqual([name for name in names if f"`{name}`" not in manual], [])

    def test_the_librarys_rules_and_right_ones_hold(self):
        self.write("right.sio", RIGHT)
        report = self.sio("rules", "right.sio", "--check").stdout
        held = re.findall(r"^(\w+) +\w+ +holds in \d{3,} cases$", report, re.M)
        self.assertEqual(held, self.names_listed("right.sio"))
        self.assertEqual(held[-1], "noTicks")

    def test_wrong_rules_get_small_counterexamples(self):
        self.write("wrong.sio", "reachesZero n = n == 0 || reachesZero (n - 1 :: Int)\n"
                   + "".join(f"rule {name} {text}\n" for name, (_, text) in WRONG.items())
                   + "rule noSize s: streamWindow (chop 0) s ==> streamWindow complete s\n")
        done = self.sio("rules", "wrong.sio", "--check", status=1)
        sizes = dict(re.findall(r"^(\w+) +\w+ +FAILS, with a counterexample of (\d+) event", done.stdout, re.M))
        self.assertEqual(list(sizes), [name.split()[-1] for name in WRONG])
        for name, (most, _) in WRONG.items():
            self.assertLessEqual(int(sizes[name.split()[-1]]), most, done.stdout)
        self.assertIn("wrong.sio:2:6: error: the rule `mapThenFilterAcc` does not hold", done.stderr)
        self.assertIn("  s = tick at 0ms\n  the left side gives:  no events\n  the right side gives: tick at 0ms\n",
                      done.stdout)
        self.assertIn("and may never end", done.stdout)
        self.assertIn("the rule `noSize` cannot be tested", done.stderr)

    def test_discovered_laws_hold_and_are_then_implied(self):
        laws = self.sio("rules", "--discover").stdout
        self.assertIn("streamExpand (streamMap (\\x -> [x]) s)\n    ==> s\n", laws)
        self.assertNotIn("streamMap g (streamMap f s)\n", laws)
        self.write("laws.sio", laws)
        self.assertIn("but not these 0.", self.sio("rules", "laws.sio", "--check", "--discover").stdout)


if __name__ == "__main__":
    unittest.main()
