"""Random stream programs. A batch is many of them in one file, over the same few inputs."""

import csv
import io
import json
import random
from typing import NamedTuple

from shapes import BOOL, FLOAT, INT, STRING, TIME, Type, declarations, function, of, random_json, random_type
from terms import Terms, call, event_of

DEPTH = 2
EVENT_COUNT = 12

# The inputs that a program may name, and what each needs.
INPUTS = {
    "raw": 'raw :: String -> Stream { t :: Maybe Int, v :: Maybe Int }\nraw name = streamSource name\n'
           'loose name = raw name |> streamMap (\\r -> { time = Maybe.map Time.fromMillis r.t, value = r.v })'
           ' |> streamFromEvents',
    "a": 'a = loose "a"',
    "b": 'b = loose "b"',
    "rows": 'rows :: Stream ROW\nrows = streamSource "rows"',
    "sorted": 'sorted :: Stream ROW\n'
              'sorted = streamSource "sorted" |> streamTimedWithin 8ms (\\r -> Time.fromMillis r.t)',
    "timed": 'timed :: Stream ROW\ntimed = streamSource "timed" |> streamTimed (\\r -> Time.fromMillis r.t)',
}


class Stream(NamedTuple):
    text: str
    type: Type
    may_be_windowed: bool = True  # By time: none of its events take their times from a file.


class Program(NamedTuple):
    sink: str
    format: str
    text: str
    inputs: frozenset


class Streams(Terms):
    def __init__(self, rng, types, row, name):
        super().__init__(rng, types, name)
        self.row = row
        self.inputs = set()
        self.named = []
        self.key_input = None  # Inside a streamByKey, the only stream that may be used.

    def source(self):
        if self.key_input:
            return self.key_input
        if self.named and self.chance(0.6):
            return self.rng.choice(self.named)
        name = self.rng.choice(["a", "b", "rows", "timed", "timed", "sorted"])
        self.inputs.add(name)
        return Stream(name, INT if name in ("a", "b") else self.row, name != "rows")

    def stream(self, length):
        if length <= 0:
            return self.source()
        before = self.stream(length - 1)
        if not self.key_input and self.chance(0.2):
            name = self.fresh(self.prefix + "s")
            self.definitions.append(f"{name} :: Stream {before.type}\n{name} = {before.text}")
            before = before._replace(text=name)
            self.named.append(before)
        ways = [self.map, self.window, self.scan] * 3 + [self.filter, self.expand, self.merge, self.join, self.retime]
        ways += [self.by_key] * (1 if self.key_input else 3) + [self.by_time] * 2 * before.may_be_windowed
        return self.rng.choice(ways)(before)

    def duration(self):
        return f"{self.rng.choice([1, 4, 5, 7.5, 10, 25])}ms"

    def by_key(self, before):
        outer, name = self.key_input, self.fresh("each")
        self.key_input = before._replace(text=name)
        inner = self.stream(self.rng.choice([0, 1, 1, 1, 2, 2]))
        self.key_input = outer
        key = INT if self.chance(0.7) else self.data_type()
        chooser = self.function(before.type, key)
        head = f"streamByKeyFor {self.duration()}" if before.may_be_windowed and self.chance(0.3) else "streamByKey"
        keyed = self.then(before, of("Tuple", key, inner.type), head,
                          f"({chooser} >>> (`mod` 3))" if key == INT else chooser, f"(\\{name} -> {inner.text})")
        return keyed._replace(may_be_windowed=inner.may_be_windowed)

    def by_time(self, before):
        way, kept = self.rng.randrange(3), self.some_type()
        if way == 0:
            return self.then(before, before.type, "streamTimeout", self.duration())
        if way == 1:
            steps = [self.step(kept, before.type, [], 1) for _ in ("add", "remove")]
            return self.then(before, kept, "streamTrailingFold", self.duration(), *steps, self.term(kept, [], 1))
        span = Type("Record", (TIME, TIME, of("List", before.type)), ("start", "end", "values"))
        spans = self.then(before, span, "streamWindowSpan", self.time_maker())
        if self.chance(0.5):
            return spans
        return self.then(spans, of("Tuple", TIME, INT), "streamMap (\\w -> (w.start, length w.values))")

    def time_maker(self):
        name = self.rng.choice(["chopTime", "slidingTime", "tumbling", "hopping", "session", "trailing"])
        return call(name, *(self.duration() for _ in range(2 if name == "hopping" else 1)))

    def function(self, *types):
        return self.term(function(*types), [], DEPTH)

    def then(self, before, result, *words):
        text = f"{before.text}\n  |> {' '.join(words)}" if self.chance(0.7) else call(*words, f"({before.text})")
        return before._replace(text=text, type=result)

    def map(self, before, result=None):
        result = result or self.some_type(self.bind("", before.type))
        if self.chance(0.2):
            return self.then(before, result, "streamMapMaybe", self.function(before.type, of("Maybe", result)))
        return self.then(before, result, "streamMap", self.function(before.type, result))

    def filter(self, before):
        item, kept = before.type, self.some_type()
        ways = [lambda: ("streamFilter", self.function(item, BOOL)),
                lambda: ("streamChangesOn", self.function(item, self.data_type())),
                lambda: ("streamFilterAcc", self.step(kept, item, [], DEPTH), self.term(kept, [], 1),
                         self.function(item, kept, BOOL))]
        return self.then(before, item, *self.rng.choice(ways)())

    def scan(self, before):
        kept = of("List", before.type) if self.chance(0.2) else self.some_type()
        step, start = self.step(kept, before.type, [], DEPTH), self.term(kept, [], 1)
        if self.chance(0.6):
            return self.then(before, kept, "streamScan", step, start)
        result = kept if self.chance(0.3) else self.some_type()
        emitted = self.term(result, [("old", kept), ("new", kept)] + self.bind("item", before.type), DEPTH - 1)
        both = f"(\\old item -> let new = {step} old item in (new, {emitted}))"
        return self.then(before, result, "streamMapAcc", both, start)

    def maker(self, before):
        makers = [f"({name} {self.rng.randint(1, 4)})" for name in ("chop", "sliding", "trailingCount")] + ["complete"]
        makers += [self.time_maker() for _ in range(6 * before.may_be_windowed)]
        if self.chance(0.85):
            return self.rng.choice(makers)
        test = self.term(BOOL, [("open", of("List", event_of(before.type)))], 1)
        closed = self.rng.choice(["([e], [open])", "([], [open ++ [e], []])", "(tail open ++ [e], [open])"])
        return f"(windowMaker [] (\\open e -> if {test} then {closed} else (open ++ [e], [])) (\\open -> [open]))"

    def window(self, before):
        windows = self.then(before, of("List", before.type), "streamWindow", self.maker(before))
        if self.chance(0.6):
            return windows
        number, test = self.function(before.type, INT), self.function(before.type, BOOL)
        summary, result = self.rng.choice([
            ("length", INT), (f"(sum . map {number})", INT), (f"(\\w -> length (filter {test} w))", INT),
            (f"(\\w -> (maximum (map {number} w), any {test} w))", of("Tuple", of("Maybe", INT), BOOL)),
            (f"(\\w -> mean (map (\\x -> toFloat (mod ({number} x) 100)) w))", FLOAT)])
        return self.then(windows, result, "streamMap", summary)

    def expand(self, before):
        lists = before if before.type.name == "List" else self.map(before, of("List", self.some_type()))
        return self.then(self.then(lists, lists.type, "streamMap (take 3)"), lists.type.parts[0], "streamExpand")

    def merge(self, before):
        others = [self.stream(self.rng.randint(0, 1)) for _ in range(self.rng.choice([0, 1, 1, 1, 2]))]
        inputs = [before] + [each if each.type == before.type else self.map(each, before.type) for each in others]
        self.rng.shuffle(inputs)
        return Stream(f"streamMerge [{', '.join(each.text for each in inputs)}]", before.type,
                      all(each.may_be_windowed for each in inputs))

    def join(self, left):
        right, result = self.stream(self.rng.randint(0, 1)), self.some_type()
        sides = [f"({left.text})", f"({right.text})"]
        if self.chance(0.4):
            pair = of("Tuple", left.type, of("Maybe", right.type))
            return left._replace(text=call("streamLatest", *sides), type=pair)
        if self.chance(0.6):
            return left._replace(text=call("streamJoin", *sides), type=of("Tuple", left.type, right.type))
        if self.chance(0.5):
            words = ["streamJoinW", self.maker(left), self.maker(right),
                     self.function(of("List", left.type), of("List", right.type), result)]
        else:
            words = ["streamJoinE", "(chop 2)", "(sliding 2)", self.function(left.type, right.type, BOOL),
                     self.function(left.type, right.type, result)]
        return left._replace(text=call(*words, *sides), type=result)

    def retime(self, before):
        number = self.function(before.type, INT)
        way = self.rng.randrange(4)
        if way == 0:
            return self.then(before, of("Tuple", TIME, before.type), "streamWithTime")
        events = self.then(before, event_of(before.type), "streamEvents")
        if way == 1:
            return events
        if way == 2:
            head = self.rng.choice(["streamTimed", "streamTimedWithin 10ms", "streamLate 4ms"])
            retimed = self.then(before, before.type, head, f"(\\x -> Time.fromMillis (mod ({number} x) 40))")
            if "Late" in head:
                return retimed
        else:
            delay = f"toFloat (mod (maybe 0 {number} e.value) 9)"
            shift = f"(\\e -> {{ e | time = Maybe.map (Time.add ({delay})) e.time }})"
            retimed = self.then(self.then(events, events.type, "streamMap", shift), before.type, "streamFromEvents")
        return retimed._replace(may_be_windowed=True)

    def program(self):
        stream = self.stream(self.rng.randint(1, 3))
        if stream.type.has_function:
            stream = self.map(stream, self.data_type())
        if self.chance(0.7):
            stream = self.then(stream, event_of(stream.type), "streamEvents")
        text = "\n".join([*self.definitions, f"{self.prefix} = {stream.text}\n  |> streamSink"])
        return Program(self.prefix, "csv" if self.chance(0.2) else "jsonl", text, frozenset(self.inputs))


def times(rng, disorder):
    """Rising, with ties and gaps, and a step back now and then."""
    now = rng.randint(-20, 20)
    for _ in range(EVENT_COUNT):
        now += rng.choice([0, 0, 1, 2, 3, 5, 10, 31])
        yield now - rng.randint(1, 15) if rng.random() < disorder else now


def json_lines(values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


def cells(name, kind, value):
    if kind.name in ("Record", "Tuple") and kind.parts:
        names = kind.fields or range(1, len(kind.parts) + 1)
        for field, part, held in zip(names, kind.parts, value.values() if kind.fields else value):
            yield from cells(f"{name}.{field}" if name else field, part, held)
    else:
        yield name, "" if value is None else value if isinstance(value, str) else json.dumps(value)


def csv_text(row, values):
    rows = [dict(cells("", row, value)) for value in values]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


class Batch:
    """`files` maps each input to its URI and its text."""

    def __init__(self, seed, count):
        rng = random.Random(seed)
        types = [INT, INT, INT, FLOAT, STRING, BOOL, of("List", INT)] + [random_type(rng) for _ in range(8)]
        self.row = Type("Record", (INT, INT, *(random_type(rng, functions=False) for _ in "pq")), ("t", "n", "p", "q"))
        self.files = {name: (f"{name}.jsonl", json_lines(self.loose_events(rng))) for name in "ab"}
        for name, disorder in (("rows", 0.3), ("timed", 0.05), ("sorted", 0.3)):
            self.files[name] = self.row_file(rng, name, disorder)
        self.programs = [Streams(rng, types, self.row, f"p{index}").program() for index in range(count)]

    @staticmethod
    def loose_events(rng):
        return [{"t": time if rng.random() < 0.85 else None, "v": rng.randint(-3, 12) if rng.random() < 0.85 else None}
                for time in times(rng, 0.15)]

    def row_file(self, rng, name, disorder):
        rows = [{**random_json(rng, self.row), "t": time, "n": rng.randint(-3, 12)} for time in times(rng, disorder)]
        if rng.random() < 0.5:
            return f"{name}.jsonl", json_lines(rows)
        return f"{name}.csv?header=true&delimiter=,&decimal=.", csv_text(self.row, rows)

    def text(self, programs):
        used = inputs_of(programs)
        needed = used + ["raw"] if {"a", "b"} & set(used) else used
        shared = [INPUTS[name].replace("ROW", str(self.row)) for name in needed]
        return "\n\n".join(["\n".join([*declarations(), *shared]), *(program.text for program in programs)]) + "\n"


def inputs_of(programs):
    return sorted({name for program in programs for name in program.inputs})
