"""Joins, timers and patterns on seeded random events, against their plain definitions by brute force."""

import json
import random

from support import SioTest

SPAN = 7
PROGRAM = f"""
rows :: String -> Stream {{ t :: Int, k :: Int, n :: Int }}
rows name = streamSource name |> streamTimed (\\r -> Time.fromMillis r.t)
a = rows "a"
b = rows "b"
d = {SPAN}ms
kind n = Pattern.event (\\r -> mod r.n 3 == n)
numbers stream = stream |> streamMap (\\(x, y) -> (x.n, Maybe.map .n y)) |> streamSink
keyed pipeline = a |> streamByKey .k pipeline |> streamMap snd |> streamWithTime
  |> streamMap (\\(time, x) -> (Time.toMillis time, x)) |> streamSink
pair = kind 0 |> Pattern.followedBy d (kind 1) |> Pattern.map (\\(x, y) -> [x.n, y.n])

inner = streamJoinWithin d .k .k a b |> streamMap (\\(x, y) -> (x, Just y)) |> numbers
left = streamLeftJoinWithin d .k .k a b |> numbers
looked = streamLookup .k .k a b |> numbers
distinct = a |> streamDistinctWithin d .k |> streamMap .n |> streamSink
held = keyed (streamHeldFor d (\\r -> mod r.n 3 > 0) >>> streamMap .n)
counted = keyed (streamCountEvery d)
resampled = keyed (streamMap (.n >>> toFloat) >>> streamResample d interpolate)
pairs = keyed (streamMatch Overlapping pair)
disjoint = keyed (streamMatch Disjoint pair)
triples = keyed (streamMatch Overlapping (kind 0 |> Pattern.repeated 3 (4 * d) |> Pattern.map (map .n)))
absent = keyed (streamMatch Overlapping (kind 0 |> Pattern.notFollowedBy d (\\r -> mod r.n 3 == 1) |> Pattern.map .n))
"""


def events(rng, count):
    time, rows = 0, []
    for number in rng.sample(range(count), count):
        time += rng.choice([0, 0, 1, 1, 1, 2, 3, 20])
        rows.append({"t": time, "k": rng.randrange(4), "n": number})
    return rows


def partners(row, others):
    return [other["n"] for other in others if other["k"] == row["k"] and abs(other["t"] - row["t"]) <= SPAN]


def after(rows, index, kind, span):
    """The later rows of that kind that come less than `span` after the one at `index`."""
    return [row for row in rows[index + 1:] if row["n"] % 3 == kind and row["t"] < rows[index]["t"] + span]


def starts(rows):
    return [(index, row) for index, row in enumerate(rows) if row["n"] % 3 == 0]


def pairs(rows, _):
    return [[found[0]["t"], [row["n"], found[0]["n"]]] for index, row in starts(rows)
            if (found := after(rows, index, 1, SPAN))]


def disjoint(rows, clock):
    first_with_each_end = {match[1][1]: match for match in reversed(pairs(rows, clock))}
    return list(first_with_each_end.values())


def triples(rows, _):
    return [[found[1]["t"], [row["n"], found[0]["n"], found[1]["n"]]] for index, row in starts(rows)
            if len(found := after(rows, index, 0, 4 * SPAN)) > 1]


def absent(rows, clock):
    return [[row["t"] + SPAN, row["n"]] for index, row in starts(rows)
            if row["t"] + SPAN <= clock and not after(rows, index, 1, SPAN)]


def held(rows, clock):
    for index, row in enumerate(rows):
        since = [each for each in rows[index:] if each["t"] < row["t"] + SPAN]
        is_first = index == 0 or rows[index - 1]["n"] % 3 == 0
        if is_first and all(each["n"] % 3 for each in since) and row["t"] + SPAN <= clock:
            yield [row["t"] + SPAN, since[-1]["n"]]


def counted(rows, clock):
    periods = [row["t"] // SPAN for row in rows]
    return [[(period + 1) * SPAN, periods.count(period)] for period in range(periods[0], clock // SPAN + 1)
            if period < clock // SPAN or period in periods]


def resampled(rows, _):
    for time in range(-(-rows[0]["t"] // SPAN) * SPAN, rows[-1]["t"] + 1, SPAN):
        new = next(row for row in rows if row["t"] >= time)
        old = [row for row in rows if row["t"] < time][-1] if new["t"] > time else None
        yield [time, old["n"] + (time - old["t"]) / (new["t"] - old["t"]) * (new["n"] - old["n"]) if old else new["n"]]


def distinct(rows):
    passed = []
    for row in rows:
        if not any(other["k"] == row["k"] and row["t"] - other["t"] < SPAN for other in passed):
            passed.append(row)
    return [row["n"] for row in passed]


def answers(a, b):
    expected = {
        "inner": [[row["n"], other] for row in a for other in partners(row, b)],
        "left": [[row["n"], other] for row in a for other in partners(row, b) or [None]],
        "looked": [[row["n"], [None, *(y["n"] for y in b if y["k"] == row["k"] and y["t"] <= row["t"])][-1]]
                   for row in a],
        "distinct": distinct(a)}
    for define in (held, counted, resampled, pairs, disjoint, triples, absent):
        expected[define.__name__] = [result for key in range(4)
                                     for result in define([row for row in a if row["k"] == key], a[-1]["t"])]
    return expected


class OperatorsTest(SioTest):
    def check(self, seed, *options):
        rng = random.Random(seed)
        a, b = events(rng, 600), events(rng, 600)
        for name, rows in (("a", a), ("b", b)):
            self.write(f"{name}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        expected = answers(a, b)
        self.sio("run", self.write("p.sio", PROGRAM), "--in=a=a.jsonl", "--in=b=b.jsonl", *options,
                 *(f"--out={name}={name}.out.jsonl" for name in expected))
        for name, rows in expected.items():
            with self.subTest(name, seed=seed):
                written = (self.folder / f"{name}.out.jsonl").read_text()
                self.assertGreater(len(rows), 10)
                self.assertCountEqual(map(json.loads, written.splitlines()), rows)

    def test_the_interpreter(self):
        for seed in range(5):
            self.check(seed, "--backend=interp")

    def test_a_compiled_node(self):
        self.check(5)
