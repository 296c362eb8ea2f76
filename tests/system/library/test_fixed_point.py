"""String.toFixed against Python's formatting, which rounds as printf does."""

import json
import random

from support import SioTest

PROGRAM = 'main = streamSource "rows" |> streamMap (uncurry String.toFixed) |> streamSink\n'


class FixedPointTest(SioTest):
    def test_it_agrees_with_python_on_ties_and_at_every_magnitude(self):
        rng = random.Random(1)
        rows = [(rng.randint(0, 8), rng.randint(-9999, 9999) / rng.choice([2, 8, 64, 1000])) for _ in range(2000)]
        rows += [(rng.choice([0, 3, 17, 330, 1074]), rng.uniform(-2, 2) * 2.0 ** power) for power in range(-1074, 1023)]
        self.write("p.sio", PROGRAM)
        self.write("rows.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        lines = self.sio("run", "p.sio", "--in=rows.jsonl", "--backend=interp").stdout.splitlines()
        for line, (decimals, value) in zip(lines, rows, strict=True):
            self.assertEqual(json.loads(line), f"{value:.{decimals}f}")
