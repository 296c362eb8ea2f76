#!/usr/bin/env python3
"""Shows that `sio check` takes time in proportion to a program's length, whatever its shape.

    tests/bench/check_scaling.py [SIO]

For each shape, 10,000 lines may take at most twelve times as long as 1,000.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

SHORT, LONG = 1_000, 10_000
MOST_RATIO = 12
RUNS = 7

HEAD = 'numbers :: Stream Int\nnumbers = streamSource "numbers"\nmain = streamSink (streamMap f numbers)\n'

FEATURE = """\
type Row{i} = {{ id :: Int, load :: Float }}
data State{i} = Idle{i} | Busy{i} Int Row{i}
weigh{i} Idle{i} = 0
weigh{i} (Busy{i} n {{ id }})
  | n > limit = id
  | otherwise = sum (map (\\k -> k * n) [1, 2, id])
  where limit = {i}
step{i} n =
  let row = {{ id = n, load = toFloat n / 2 }}
  in step{next} (weigh{i} (Busy{i} n {{ row | id = n + 1 }}))
"""


def mixed(lines):
    count = lines // FEATURE.count("\n")
    return "".join(FEATURE.format(i=i, next=i + 1) for i in range(count)) + f"step{count} n = n\nf = step0\n"


def definitions(lines):
    return "".join(f"f{i} x = f{i + 1} (x + {i})\n" for i in range(lines)) + f"f{lines} x = x\nf = f0\n"


def recursive_group(lines):
    return "".join(f"f{i} x = if x < 0 then x else f{(i + 1) % lines} (x - 1)\n" for i in range(lines)) + "f = f0\n"


def clauses(lines):
    return "".join(f'f {i} = "{i}"\n' for i in range(lines)) + 'f _ = ""\n'


def guards(lines):
    return "f n\n" + "".join(f"  | n < {i} = {i}\n" for i in range(lines)) + "  | otherwise = 0\n"


def local_chain(lines):
    return f"f a0 = a{lines} where\n" + "".join(f"  a{i + 1} = a{i} * 3 + 1\n" for i in range(lines))


def local_branches(lines):
    count = lines // 2
    return ("f n\n" + "".join(f"  | n < {i} = a{i}\n" for i in range(count)) + "  | otherwise = 0\n  where\n"
            + "".join(f"    a{i} = sum [n, {i}]\n" for i in range(count)))


def local_list(lines):
    return ("f n = [" + ", ".join(f"a{i}" for i in range(lines)) + "] where\n"
            + "".join(f"  a{i} = n + {i}\n" for i in range(lines)))


def local_functions(lines):
    return f"f = g{lines} where\n  g0 x = x\n" + "".join(f"  g{i + 1} x = g{i} (x + 1)\n" for i in range(lines))


def constructors(lines):
    count = lines // 2
    return ("data T = C0\n" + "".join(f"  | C{i} Int\n" for i in range(1, count)) + "f = g . C1\ng C0 = 0\n"
            + "".join(f"g (C{i} n) = n\n" for i in range(1, count)))


def fields(lines):
    return "f n = { id = n\n" + "".join(f"  , a{i} = n + {i}\n" for i in range(lines)) + "  }\n"


def table(lines):
    return "f n = at n rows\nrows = [\n" + ",\n".join(f'  {{ id = {i}, name = "{i}" }}' for i in range(lines)) + "]\n"


def pipelines(lines):
    stage = "s{next} = s{i}\n  |> streamMap (\\x -> x + {i})\n  |> streamFilter (> {i})\n"
    count = lines // 3
    return ("f = id\ns0 = numbers\n" + "".join(stage.format(i=i, next=i + 1) for i in range(count))
            + f"last = streamSink s{count}\n")


def sinks(lines):
    return "f = id\n" + "".join(f"out{i} = streamSink (streamMap (+ {i}) numbers)\n" for i in range(lines))


SHAPES = [mixed, definitions, recursive_group, clauses, guards, local_chain, local_branches, local_list,
          local_functions, constructors, fields, table, pipelines, sinks]


def processor_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds_to_check(sio, text):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "program.sio"
        path.write_text(HEAD + text)
        times = []
        for _ in range(RUNS):
            before = processor_seconds()
            subprocess.run([sio, "check", path], check=True, stdout=subprocess.DEVNULL)
            times.append(processor_seconds() - before)
    return min(times)


def main():
    sio = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).resolve().parents[2] / "build/sio"
    print(f"{'shape':<16} {SHORT:>6,} lines {LONG:>6,} lines  ratio")
    worst = 0
    for shape in SHAPES:
        short, long = (seconds_to_check(sio, shape(lines)) for lines in (SHORT, LONG))
        print(f"{shape.__name__:<16} {short * 1000:>9.1f} ms {long * 1000:>9.1f} ms {long / short:>6.1f}", flush=True)
        worst = max(worst, long / short)
    return 0 if worst <= MOST_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
