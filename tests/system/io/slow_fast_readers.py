"""The vector CSV parser and the quick JSON paths give what is worked out here, and what the portable code gives."""

import collections
import json
import random

from support import SioTest

PROGRAM = """\
rows :: Stream { ts :: Time, a :: Int, b :: Maybe Int, x :: Float, name :: String }
rows = streamSource "rows"
main = streamSink (streamMap (\\r -> (Time.toMillis r.ts, r.a, r.b, r.x, r.name)) rows)
"""
KEYED = """\
rows :: Stream { ts :: Time, name :: String, x :: Int }
rows = streamSource "rows" |> streamTimed .ts
main = rows |> streamByKey .name (streamMap .x >>> streamWindow (tumbling 10s) >>> streamMap sum) |> streamSink
"""
NESTED = """\
main = streamSink (streamSource "rows" :: Stream { id :: Int, inner :: { x :: Maybe Float, name :: String } })
"""
LARGE_MAPS = """\
add (ids, names) r =
  ( if mod r.n 1000 < 700 then Set.insert r.id ids else ids
  , if mod r.n 1000 >= 300 then Set.insert r.name names else names )
main = (streamSource "rows" :: Stream { n :: Int, id :: Int, name :: String })
  |> streamWindowAggregate (chop 40100) (foldl add (Set.empty, Set.empty))
  |> streamMap (\\(ids, names) -> (Set.size ids, Set.size names))
  |> streamSink
"""
ROWS = 20_000
NOT_INTS = ["-", "1-", "--1", "1:2", "1/", "x", "9223372036854775808", "1.5", "12345678-", "123456789x1"]


def draw_row(chance, digits):
    def number():
        if digits == 14:  # One length and sign, but now and then another.
            return -chance.randrange(10**11, 10**12) * chance.choice([1] * 300 + [-1, -10, 10])
        return chance.choice([1, -1]) * chance.randrange(10 ** chance.randint(1, digits))
    x = chance.choice([f"{chance.uniform(-999, 999):.{chance.randrange(10)}f}", repr(chance.random()), "1e3"])
    b = None if digits == 3 and chance.random() < 0.2 else number()
    return [1700000000000 + chance.randrange(10**9), number(), b, x, chance.choice(["a", "caf\u00e9", "x y", "-"])]


def draw_rows(seed):
    """Runs of rows with numbers of one width, so that each width meets the vector code. A few rows are bad."""
    chance = random.Random(seed)
    for index in range(ROWS):
        row = draw_row(chance, [3, 6, 7, 14, 15, 18][index // 1000 % 6])
        is_good = index < 100 or chance.random() > 0.003
        yield is_good, row if is_good else [row[0], chance.choice(NOT_INTS), *row[2:]]


def as_csv(index, row):
    cells = ["" if cell is None else str(cell) for cell in row]
    if index % 1777 == 1776:
        cells[-1] = f'"{cells[-1]}"'
    return ",".join(cells + ["surplus"] * (index % 2311 == 2310))


def as_json(index, row):
    pairs = list(zip(["ts", "a", "b", "x", "name"], [*row[:2], json.dumps(row[2]), row[3], json.dumps(row[4])]))
    pairs = pairs[::-1] + [("other", "[1]")] if index % 97 == 0 else pairs
    return "{" + ",".join(f'"{key}"{" : " if index % 89 == 0 else ":"}{value}' for key, value in pairs) + "}"


def draw_json(chance, depth):
    kind = chance.randrange(4 if depth else 2)
    if kind < 2:
        return chance.choice([None, True, False, 0, -12, 1.5e-7, "", "x" * 40, 'a"]}\\', "caf\u00e9\n"])
    items = [draw_json(chance, depth - 1) for _ in range(chance.randrange(4))]
    return items if kind == 2 else {f"key{index}": item for index, item in enumerate(items)}


def shuffled(chance, fields):
    """With some fields that nothing reads."""
    others = {f"other{chance.randrange(200)}": draw_json(chance, 3) for _ in range(chance.randrange(3))}
    return dict(chance.sample([*fields.items(), *others.items()], len(fields) + len(others)))


class FastReaders(SioTest):
    def check(self, node, name, lines, rows, ending="\n"):
        self.write(name, "".join(line + ending for line in lines))
        done = self.call(node, "--in", f"{name}?rejects=rejects", status=4)
        expected = [[*row[:3], float(row[3]), row[4]] for is_good, row in rows if is_good]
        self.assertEqual([json.loads(line) for line in done.stdout.splitlines()], expected)
        return done.stderr

    def test_each_way_of_reading_gives_the_same(self):
        self.write("program.sio", PROGRAM)
        rows = list(draw_rows(1))
        table = ["ts,a,b,x,name,more"] + [as_csv(index, row) for index, (_, row) in enumerate(rows)]
        reports = []
        for name, flags in ("vectors", ""), ("narrow", "-DSIO_NO_AVX512"), ("portable", "-DSIO_NO_SIMD"):
            self.environment["CFLAGS"] = f"-O0 -fsanitize=address,undefined -fno-sanitize-recover=all {flags}"
            self.sio("build", "program.sio", "-o", name)
            reports += [self.check(f"{name}/main", "rows.csv", table, rows, ending) for ending in ("\n", "\r\n")]
        self.assertEqual(len(set(reports)), 1, reports)
        self.assertIn(f"rows.csv:{[is_good for is_good, _ in rows].index(False) + 2}", reports[0])
        self.check_quotes(["vectors/main", "narrow/main", "portable/main"])
        objects = [as_json(index, row) for index, (_, row) in enumerate(rows)]
        reports = {self.check(f"{name}/main", "rows.jsonl", objects, rows, ending)
                   for name, ending in (("vectors", "\n"), ("vectors", "\r\n"), ("portable", "\n"))}
        self.assertEqual(len(reports), 1, reports)
        self.check_json_grammar("vectors/main")

    def test_neon_gives_the_same(self):
        self.write("program.sio", PROGRAM)
        self.sio("build", "program.sio", "-o", "neon", "--target=aarch64")
        self.write("neon/run", '#!/bin/sh\nexec qemu-aarch64 neon/main "$@"\n').chmod(0o755)
        rows = list(draw_rows(1))
        table = ["ts,a,b,x,name,more"] + [as_csv(index, row) for index, (_, row) in enumerate(rows)]
        self.check("neon/run", "rows.csv", table, rows)
        self.check("neon/run", "rows.jsonl", [as_json(index, row) for index, (_, row) in enumerate(rows)], rows)
        self.check_quotes(["neon/run"])
        self.check_json_grammar("neon/run")
        # Among zeros, the only sign of a bad cell is the top bit of its own byte.
        flags = [(n != 500, [1700000000000, "p" if n == 500 else 0, 0, "0.5", "n"]) for n in range(1000)]
        self.check("neon/run", "flags.csv", ["ts,a,b,x,name"] + [as_csv(0, row) for _, row in flags], flags)

    def check_quotes(self, nodes):
        """Runs of rows in which some columns are quoted, among which a few have quotes of other kinds."""
        chance = random.Random(2)
        rare = [('"a""b"', 'a"b'), ('5"', '5"'), ('"a\nb"', "a\nb"), (' "a"', "a"), ('"a"b', None), ('"a,b","c"', None)]
        lines, rows = ["ts,a,b,x,name"], []
        for index in range(ROWS // 2):
            row = draw_row(chance, 3)
            row[4] = chance.choice(["", "caf\u00e9", "a,b", ",", "x," * chance.randrange(40)])
            cells = ["" if cell is None else str(cell) for cell in row]
            quoted = index // 300 | 16
            cells = [f'"{cell}"' if quoted >> place & 1 else cell for place, cell in enumerate(cells)]
            if index > 100 and chance.random() < 0.005:
                cells[4], row[4] = chance.choice(rare)
            lines += [",".join(cells)] + ['"","","","",""'] * (index % 701 == 700)
            rows.append((row[4] is not None, row))
        reports = {self.check(node, "quoted.csv", lines, rows, ending) for node in nodes for ending in ("\n", "\r\n")}
        self.assertEqual(len(reports), 1, reports)

    def check_json_grammar(self, node):
        """One faulty value in each run of rows that are written alike."""
        good = {"ts": "1700000000000", "a": "1", "b": "2", "x": "0.5", "name": '"n"', "other": "7"}
        numbers = ["01", "-01", "1.", ".5", "-.5", "+1", "", "1.e3", "1 2", "1:2", "tru", "1.2.3", "-"]
        faults = [(key, value) for key in ("a", "x", "other") for value in numbers]
        faults += [("a", "null"), ("a", "true"), ("name", "null"), ("name", '"\t"'), ("name", '"a"b"'), ("name", "01")]
        faults += [("ts", "0700000000000"), ("ts", "17000000:0000"), ("ts", "-070000000000"), ("a", "x")]
        lines, rows = [], []
        for fault in faults:
            for change in [[]] * 21 + [[fault]]:
                pairs = dict(good, **dict(change)).items()
                lines.append("{" + ",".join(f'"{key}":{value}' for key, value in pairs) + "}")
                rows.append((not change, [1700000000000, 1, 2, 0.5, "n"]))
        self.check(node, "faults.jsonl", lines, rows)

    def test_keys_come_in_any_order_and_what_is_unread_is_still_checked(self):
        self.write("program.sio", NESTED)
        chance = random.Random(3)
        faults = ["[1,]", '{"a":1,}', '{"a" 1}', "[1}", '{"a":[}', "01", "1.", "-", "nul",
                  '"\\x"', '"\t"', "{1:2}", "[1 2]"]
        lines, expected = [], []
        for number in range(ROWS // 4):
            inner = {"name": f"n{number}", **chance.choice([{}, {"x": None}, {"x": number / 8}])}
            row = shuffled(chance, {"id": number, "inner": shuffled(chance, inner)})
            text = json.dumps(row, ensure_ascii=number % 2, separators=chance.choice([(",", ":"), (", ", " : ")]))
            if number > 100 and number % 50 == 0:
                text = f'{text[:-1]},"other":{{"deep":[{faults[number // 50 % len(faults)]}]}}}}'
            else:
                expected.append({"id": number, "inner": {"x": None, **inner}})
            lines.append(text + "\n")
        self.write("rows.jsonl", "".join(lines))
        self.environment["CFLAGS"] = "-O0 -fsanitize=address,undefined -fno-sanitize-recover=all"
        done = self.sio("run", "program.sio", "--in", "rows.jsonl", status=4)
        self.assertEqual([json.loads(line) for line in done.stdout.splitlines()], expected)

    def test_a_file_of_one_column_may_have_blank_lines_and_bad_cells(self):
        self.write("program.sio", 'main = streamSink (streamMap .x (streamSource "rows" :: Stream { x :: Float }))')
        cells = ["" if n % 997 == 996 else "1.2.3" if n % 1201 == 1200 else f"{n / 7 - 99:.3f}" for n in range(ROWS)]
        self.environment["CFLAGS"] = "-O0 -fsanitize=address,undefined -fno-sanitize-recover=all"
        for ending in "\n", "\r\n":
            self.write("rows.csv", ending.join(["x", *cells]))
            done = self.sio("run", "program.sio", "--in", "rows.csv", status=4)
            self.assertEqual([float(line) for line in done.stdout.splitlines()],
                             [float(cell) for cell in cells if cell.count(".") == 1])

    def test_many_keys_that_are_fetched_ahead_get_their_own_totals_in_order(self):
        self.write("program.sio", KEYED)
        chance = random.Random(2)
        names = [chance.choice(["", "d", "device-", "a-long-name-for-a-device-", "\1"]) + str(n) for n in range(4000)]
        rows = [{"ts": 1700000000000 + n, "name": chance.choice(names), "x": n} for n in range(30_000)]
        self.write("rows.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        totals = collections.Counter()
        for row in rows:
            totals[row["ts"] // 10_000, row["name"]] += row["x"]
        self.environment["CFLAGS"] = "-O0 -fsanitize=address,undefined -fno-sanitize-recover=all"
        done = self.sio("run", "program.sio", "--in", "rows.jsonl")
        self.assertEqual([json.loads(line) for line in done.stdout.splitlines()],
                         [[name, total] for (_, name), total in sorted(totals.items())])

    def test_large_maps_that_are_fetched_ahead_may_come_and_go_within_a_batch(self):
        self.write("program.sio", LARGE_MAPS)
        rows = [(n, n * 7919 % 30_011, f"{'a-long-name-for-a-' * (n % 5 == 0)}user-{n * 7919 % 30_011}")
                for n in range(100_000)]
        self.write("rows.csv", "n,id,name\n" + "".join(f"{n},{key},{name}\n" for n, key, name in rows))
        self.environment["CFLAGS"] = "-O0 -fsanitize=address,undefined -fno-sanitize-recover=all"
        done = self.sio("run", "program.sio", "--in", "rows.csv")
        parts = [rows[:40_100], rows[40_100:80_200], rows[80_200:]]
        self.assertEqual([json.loads(line) for line in done.stdout.splitlines()],
                         [[len({row[1] for row in part if row[0] % 1000 < 700}),
                           len({row[2] for row in part if row[0] % 1000 >= 300})] for part in parts])
