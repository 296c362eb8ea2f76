"""The vector CSV parser and the quick JSON paths give what is worked out here, and what the portable code gives."""

import json
import random

from support import SioTest

PROGRAM = """\
rows :: Stream { ts :: Time, a :: Int, b :: Maybe Int, x :: Float, name :: String }
rows = streamSource "rows"
main = streamSink (streamMap (\\r -> (Time.toMillis r.ts, r.a, r.b, r.x, r.name)) rows)
"""
ROWS = 20_000
NOT_INTS = ["-", "1-", "--1", "1:2", "1/", "x", "9223372036854775808", "1.5", "12345678-", "123456789x1"]


def draw_row(chance, digits):
    def number():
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
        table = ["ts,a,b,x,name"] + [as_csv(index, row) for index, (_, row) in enumerate(rows)]
        reports = []
        for name, flags in ("vectors", ""), ("portable", "-DSIO_NO_VECTORS"):
            self.environment["CFLAGS"] = f"-O0 -fsanitize=address,undefined -fno-sanitize-recover=all {flags}"
            self.sio("build", "program.sio", "-o", name)
            reports += [self.check(f"{name}/main", "rows.csv", table, rows, ending) for ending in ("\n", "\r\n")]
        self.assertEqual(len(set(reports)), 1, reports)
        self.assertIn(f"rows.csv:{[is_good for is_good, _ in rows].index(False) + 2}", reports[0])
        self.check("vectors/main", "rows.jsonl", [as_json(index, row) for index, (_, row) in enumerate(rows)], rows)
