"""Random stream programs. A batch is many of them in one file, over the same few inputs."""

import csv
import io
import json
import random
from typing import NamedTuple

from shapes import BOOL, FLOAT, INT, STRING, TIME, Type, declarations, function, of, random_json, random_type
from terms import ZONES, Terms, call, event_of

DEPTH = 2
EVENT_COUNT = 12
LAST_MILLISECOND = 2**63 // 10**6
DEVICES = ("3", "14")  # Numbers, so that an Int parameter can be set to its device's name.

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

# Any term may read these. One more sink reads them all, so that they can be bound whichever programs are run.
OUTSIDES = {"offsets": of("List", INT), "gain": INT, "label": STRING, "width": INT}
OUTSIDE_DEFINITIONS = """offsets :: [Int]
offsets = table "offsets"
gain = parameter "gain" 1
label = parameter "label" "none"
width = parameter "width" 1
outsides = rows |> streamWindow (chop width) |> streamMap (const (offsets, gain, label)) |> streamGather
  |> streamSink"""
# A microcontroller has neither tables nor streamGather.
BOARD_DEFINITIONS = OUTSIDE_DEFINITIONS.replace('table "offsets"', 'parameter "offsets" []').replace(
    " |> streamGather", "")


class Stream(NamedTuple):
    text: str
    type: Type
    may_be_windowed: bool = True  # By time: none of its events take their times from a file.
    is_in_order: bool = False  # And the compiler is sure to know that.


class Program(NamedTuple):
    sink: str
    format: str
    text: str
    inputs: frozenset


class Streams(Terms):
    def __init__(self, rng, types, row, name, is_extreme):
        super().__init__(rng, types, name, list(OUTSIDES.items()))
        self.is_extreme = is_extreme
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
        return Stream(name, INT if name in ("a", "b") else self.row, name != "rows", name in ("timed", "sorted"))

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
        ways += [self.by_key] * (1 if self.key_input else 3) + [self.join_by_key]
        ways += [self.by_time, self.by_time, self.timer, self.timer, self.machine, self.match] * before.may_be_windowed
        return self.rng.choice(ways)(before)

    def duration(self, may_be_tiny=True, may_be_huge=True):
        """The last time is a multiple of both tiny ones, and the longest is more than a time can count."""
        extremes = ["0.000001", "0.000007"] * may_be_tiny + ["3.0e12", "9.0e12", "1.0e300"] * may_be_huge
        if self.is_extreme and extremes and self.chance(0.25):
            return self.rng.choice(extremes)
        return f"{self.rng.choice([1, 4, 5, 7.5, 10, 25])}ms"

    def time_from(self, number):
        """A function to a time among 40 ms, which may run past either end of the range."""
        if not self.is_extreme or self.chance(0.2):
            return f"(\\x -> Time.fromMillis (mod ({number} x) 40))"
        end, before = self.rng.choice([(LAST_MILLISECOND + 1, 30), (-LAST_MILLISECOND - 1, 10)])
        return f"(\\x -> Time.add (toFloat (mod ({number} x) 40 - {before})) (Time.fromMillis ({end})))"

    def in_order(self, before):
        words = "(streamWithTime >>> streamTimedWithin 10ms fst >>> streamMap snd)"
        return before if before.is_in_order else self.then(before, before.type, words)._replace(is_in_order=True)

    def by_key(self, before):
        outer, name = self.key_input, self.fresh("each")
        forgets = before.may_be_windowed and self.chance(0.3)
        before = self.in_order(before) if forgets else before
        self.key_input = before._replace(text=name)
        inner = self.stream(self.rng.choice([0, 1, 1, 1, 2, 2]))
        self.key_input = outer
        key = INT if self.chance(0.7) else self.data_type()
        chooser = self.function(before.type, key)
        head = f"streamByKeyFor {self.duration()}" if forgets else "streamByKey"
        keyed = self.then(before, of("Tuple", key, inner.type), head,
                          f"({chooser} >>> (`mod` 3))" if key == INT else chooser, f"(\\{name} -> {inner.text})")
        return keyed._replace(may_be_windowed=inner.may_be_windowed, is_in_order=False)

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

    def period(self):
        """Extreme times may lie too far apart for a short one."""
        return self.rng.choice(["3.0e12", "1.0e300"]) if self.is_extreme else self.duration()

    def timer(self, before):
        item, kept = before.type, self.some_type()
        fill = self.rng.choice(["hold", "(\\share old new -> if share < 0.5 then old else new)"])
        ways = [lambda: (item, "streamThrottle", self.duration()),
                lambda: (item, "streamDistinctWithin", self.duration(), self.small_key(item)),
                lambda: (item, "streamHeldFor", self.duration(), self.function(item, BOOL)),
                lambda: (item, "streamEvery", self.period()),
                lambda: (item, "streamResample", self.period(), fill),
                lambda: (INT, "streamCountEvery", self.period()),
                lambda: (kept, "streamFoldEvery", self.period(), self.step(kept, item, [], 1), self.term(kept, [], 1))]
        return self.then(before, *self.rng.choice(ways)())

    def machine(self, before):
        """It counts its calls, and the count bounds how often one deadline sets another."""
        def following():
            until = f"Until (Time.add ({self.rng.choice(['0ms', '-4ms', self.duration()])}) now)"
            return self.rng.choice(["Done", "Keep (n + 1)", "Cancel (n + 1)"] + [f"{until} (n + 1)"] * 3)
        test = self.function(before.type, BOOL)
        step = (f"(\\n now why -> case why of Arrived x -> (if {test} x then {following()} else {following()}, "
                f"take (mod n 2) [n]); Due -> (if mod n 4 == 0 then Done else {following()}, [n, -1]); "
                f"Ended -> ({following()}, [n, -2]))")
        return self.then(before, INT, "streamMachine", step, "0")

    def event_pattern(self, item, depth):
        """Its text, and the type of its matches."""
        way = self.rng.randrange(4) if depth > 0 else 0
        if way == 0:
            return call("Pattern.event", self.function(item, BOOL) if self.chance(0.6) else "(const True)"), item
        text, result = self.event_pattern(item, depth - 1)
        if way == 1:
            more, second = self.event_pattern(item, depth - 1)
            return call("Pattern.followedBy", self.duration(), more, text), of("Tuple", result, second)
        if way == 2:
            return call("Pattern.notFollowedBy", self.duration(), self.function(item, BOOL), text), result
        return call("Pattern.repeated", str(self.rng.randint(1, 3)), self.duration(), text), of("List", result)

    def match(self, before):
        text, result = self.event_pattern(before.type, 2)
        return self.then(before, result, "streamMatch", self.rng.choice(["Overlapping", "Disjoint"]), text)

    def small_key(self, item):
        return f"({self.function(item, INT)} >>> (`mod` 3))"

    def join_by_key(self, left):
        right = self.stream(self.rng.randint(0, 1))
        are_timed = left.may_be_windowed and right.may_be_windowed
        if not left.may_be_windowed:  # A lookup refuses a left side without times if the right has them.
            left = self.then(left, left.type, "(streamEvents >>> streamFromEvents)")
        name = self.rng.choice(["streamLookup"] + ["streamJoinWithin", "streamLeftJoinWithin"] * 2 * are_timed)
        span = [] if name == "streamLookup" else [self.rng.choice(["0ms", self.duration(), self.duration()])]
        text = call(name, *span, self.small_key(left.type), self.small_key(right.type), f"({left.text})",
                    f"({right.text})")
        partner = right.type if name == "streamJoinWithin" else of("Maybe", right.type)
        pairs = Stream(text, of("Tuple", left.type, partner), are_timed)
        if self.chance(0.7):
            return pairs
        part, tested = self.rng.choice([("fst", left.type), ("snd", partner)])
        return self.then(pairs, pairs.type, "streamFilter", f"({part} >>> {self.function(tested, BOOL)})")

    def time_maker(self):
        name = self.rng.choice(["chopTime", "slidingTime", "tumbling", "hopping", "session", "trailing", "calendar"])
        if name == "calendar":
            return call(name, self.rng.choice(["Day", "Week", "Month", "Year"]), self.rng.choice([*ZONES, '"UTC"']))
        if name != "hopping":
            return call(name, self.duration(may_be_tiny=name != "chopTime"))
        step = self.duration(may_be_tiny=False)  # Either of these could make a great many windows.
        return call(name, self.duration(may_be_huge=not step.endswith("ms")), step)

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
        makers = [f"({name} {self.rng.choice([1, 2, 3, 4, 'width'])})" for name in ("chop", "sliding", "trailingCount")]
        makers += ["complete"]
        makers += [self.time_maker() for _ in range(6 * before.may_be_windowed)]
        if self.chance(0.85):
            return self.rng.choice(makers)
        test = self.term(BOOL, [("open", of("List", event_of(before.type)))], 1)
        closed = self.rng.choice(["([e], [open])", "([], [open ++ [e], []])", "(tail open ++ [e], [open])"])
        return f"(windowMaker [] (\\open e -> if {test} then {closed} else (open ++ [e], [])) (\\open -> [open]))"

    def window(self, before):
        windows = self.then(before, of("List", before.type), "streamWindow", self.maker(before))
        windows = windows._replace(is_in_order=False)
        if self.chance(0.6):
            return windows
        number, test = self.function(before.type, INT), self.function(before.type, BOOL)
        summary, result = self.rng.choice([
            (f"(countDistinct . map {number})", INT), (f"(topOn 2 {number})", windows.type),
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
        left, right, result = left._replace(is_in_order=False), self.stream(self.rng.randint(0, 1)), self.some_type()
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
            retimed = self.then(before, before.type, head, self.time_from(number))
            if "Late" in head:
                return retimed
        else:
            delay = f"toFloat (mod (maybe 0 {number} e.value) 9)"
            shift = f"(\\e -> {{ e | time = Maybe.map (Time.add ({delay})) e.time }})"
            retimed = self.then(self.then(events, events.type, "streamMap", shift), before.type, "streamFromEvents")
        return retimed._replace(may_be_windowed=True, is_in_order=way == 2)

    def gather(self, before):
        """It follows what rules might move off the devices. Arrival times differ by run, so nothing reads them."""
        for _ in range(self.rng.randint(0, 2)):
            before = self.map(before, self.data_type()) if self.chance(0.6) else self.then(
                before, before.type, "streamFilter", self.function(before.type, BOOL))
        return self.then(before, of("Tuple", STRING, before.type), "streamGather")

    def program(self, is_on_fleet):
        stream = self.stream(self.rng.randint(1, 3))
        if stream.type.has_function:
            stream = self.map(stream, self.data_type())
        if self.chance(0.7):
            stream = self.then(stream, event_of(stream.type), "streamEvents")
        stream = self.gather(stream) if is_on_fleet else stream
        is_csv = not is_on_fleet and self.chance(0.2)
        text = "\n".join([*self.definitions, f"{self.prefix} = {stream.text}\n  |> streamSink"])
        return Program(self.prefix, "csv" if is_csv else "jsonl", text, frozenset(self.inputs))


def times(rng, disorder, is_extreme):
    """Rising, with ties and gaps, and a step back now and then. Extreme ones run past one end of the range, or both."""
    first, last = -LAST_MILLISECOND - 20, LAST_MILLISECOND - 30
    start, leap = rng.choice([(first, 0), (last - 20, 0), (first, last)]) if is_extreme else (0, 0)
    now = start + rng.randint(-20, 20)
    for index in range(EVENT_COUNT):
        now = leap if leap and index == EVENT_COUNT // 2 else now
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
    """`uris` maps each input to its URI, and `texts` to its text on each device; without a fleet there is one, None."""

    def __init__(self, seed, count, is_extreme=False, is_on_fleet=False, is_on_board=False):
        rng = self.rng = random.Random(seed)
        self.is_extreme, self.is_on_fleet, self.is_on_board = is_extreme, is_on_fleet, is_on_board
        self.devices = DEVICES if is_on_fleet else (None,)
        types = [INT, INT, INT, FLOAT, STRING, BOOL, of("List", INT)] + [random_type(rng) for _ in range(8)]
        self.row = Type("Record", (INT, INT, *(random_type(rng, functions=False) for _ in "pq")), ("t", "n", "p", "q"))
        self.uris, self.texts = {}, {}
        for name in "ab":
            self.add_input(name, "jsonl", lambda: json_lines(self.loose_events()))
        for name, disorder in (("rows", 0.3), ("timed", 0.05), ("sorted", 0.3)):
            self.add_rows(name, disorder)
        self.add_input("offsets", "jsonl", lambda: json_lines(rng.randint(-3, 12) for _ in range(rng.randint(0, 4))))
        own = "${SIO_INSTANCE}" if is_on_fleet else rng.randint(-3, 12)
        self.settings = {"gain": own, "label": f"at {own}", "width": rng.randint(1, 4)}
        self.tables = [] if is_on_board else ["offsets"]
        if is_on_board:
            self.settings["offsets"] = f"[{','.join(self.texts['offsets'][None].split())}]"
        self.programs = [self.program(types, f"p{index}") for index in range(count)]

    def program(self, types, name):
        while True:
            program = Streams(self.rng, types, self.row, name, self.is_extreme).program(self.is_on_fleet)
            if not (self.is_on_board and "Json.decode" in program.text):
                return program

    def add_input(self, name, ending, make_text):
        self.uris[name] = f"{name}{'${SIO_INSTANCE}' * self.is_on_fleet}.{ending}"
        self.texts[name] = {device: make_text() for device in self.devices}

    def loose_events(self):
        rng = self.rng
        return [{"t": time if rng.random() < 0.85 else None, "v": rng.randint(-3, 12) if rng.random() < 0.85 else None}
                for time in times(rng, 0.15, self.is_extreme)]

    def add_rows(self, name, disorder):
        def rows():
            return [{**random_json(self.rng, self.row), "t": time, "n": self.rng.randint(-3, 12)}
                    for time in times(self.rng, disorder, self.is_extreme)]

        if self.rng.random() < 0.5:
            self.add_input(name, "jsonl", lambda: json_lines(rows()))
        else:
            self.add_input(name, "csv?header=true&delimiter=,&decimal=.", lambda: csv_text(self.row, rows()))

    def text(self, programs):
        used = sources_of(programs)
        needed = used + ["raw"] if {"a", "b"} & set(used) else used
        shared = [INPUTS[name].replace("ROW", str(self.row)) for name in needed]
        shared.append(BOARD_DEFINITIONS if self.is_on_board else OUTSIDE_DEFINITIONS)
        return "\n\n".join(["\n".join([*declarations(), *shared]), *(program.text for program in programs)]) + "\n"

    def files(self, programs):
        """The text of each that these programs need, by its name."""
        files = {self.uris[name].partition("?")[0].replace("${SIO_INSTANCE}", device or ""): text
                 for name in sources_of(programs) + self.tables for device, text in self.texts[name].items()}
        return {**files, "fleet.yaml": fleet_catalog(programs)} if self.is_on_fleet else files

    def options(self, programs):
        options = [f"--in={name}={self.uris[name]}" for name in sources_of(programs) + self.tables]
        options += [f"--set={name}={value}" for name, value in self.settings.items()]
        options += ["--out=outsides=outsides.jsonl"]
        if self.is_on_fleet:
            options += ["--catalog=fleet.yaml", *(f"--instance={device}" for device in self.devices)]
        return options


def fleet_catalog(programs):
    """Only the devices use energy, so the planner takes what work it can off them. The machines are fast
    enough for any timer."""
    return json.dumps({"require": {"minimise": "energy"},
                       "nodes": {"meter": {"fleet": len(DEVICES), "power": "1 W", "speed": 10000},
                                 "hub": {"speed": 10000}},
                       "sources": {name: {"node": "meter", "rate": "1/h"} for name in sources_of(programs)}}) + "\n"


def sources_of(programs):
    return sorted({"rows", *(name for program in programs for name in program.inputs)})
