#!/usr/bin/env python3
"""Times `sio plan` on large programs, and on every plan of the StrIoT paper's program.

    tests/bench/planning.py [SIO]

Each figure is the least CPU time of a few runs of the whole command.
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

RUNS = 3

PAPER = """\
type Sample = { ts :: Time, x :: Int, y :: Int, z :: Int, vibe :: Int }
vibrationModuleActive s = s.vibe == 0
euclideanDistance s = s.x * s.x + s.y * s.y + s.z * s.z
intSqrt = round . sqrt . toFloat
thresholdCheck new old = old > 1250 && new <= 1250
main = (streamSource "wrist" :: Stream Sample) |> streamTimed .ts
  |> streamFilter vibrationModuleActive |> streamMap euclideanDistance |> streamMap intSqrt
  |> streamFilterAcc (\\_ new -> new) 0 thresholdCheck
  |> streamWindow (chopTime 120ms) |> streamMap length |> streamSink
""", """\
require: { max_utilisation: 90%, max_bandwidth: 30 kB/s, allow: [reshape] }
link_defaults: { overhead: 60 B }
sources:
  wrist: { rate: 2000/s }
operators:
  vibrationModuleActive: { selectivity: 0.5, service: 100us }
  euclideanDistance: { service: 200us }
  intSqrt: { service: 400us }
  thresholdCheck: { selectivity: 0.6, service: 200us }
  window: { service: 10us }
"""


def pipeline(length):
    """Maps and filters of uneven cost, on any number of equal nodes."""
    program = 'main = (streamSource "in" :: Stream Int)\n'
    catalog = "require: { max_utilisation: 90% }\nsources:\n  in: { rate: 1000/s }\noperators:\n"
    for index in range(length):
        is_filter = index % 4 == 3
        stage = f"streamFilter (/= {index})" if is_filter else f"streamMap (+ {index})"
        program += f'  |> {stage} |> streamNamed "s{index}"\n'
        selectivity = ", selectivity: 0.97" if is_filter else ""
        catalog += f"  s{index}: {{ service: {50 + index * 37 % 200}us{selectivity} }}\n"
    return program + "  |> streamSink\n", catalog


def tree(sensors):
    """Sensors behind four gateways, on thin links, and a pool in the cloud."""
    program = """\
type Reading = { ts :: Time, level :: Int, note :: String }
sensor name = (streamSource name :: Stream Reading) |> streamTimed .ts
  |> streamFilter loud |> streamNamed ("loud " ++ name) |> streamMap .level |> streamNamed ("level " ++ name)
loud r = r.level > 900
site names = streamMerge (map sensor names) |> streamMap (\\n -> refine n)
refine n = n * n
"""
    sites = [[f"s{index}" for index in range(site, sensors, 4)] for site in range(4)]
    program += f"main = streamMerge (map site {json.dumps(sites)})\n"
    program += "  |> streamWindow (tumbling 1s) |> streamMap sum |> streamSink\n"
    nodes, links, sources = "  cloud: { count: 4, cost: 10 }\n", "  - { from: cloud, to: cloud }\n", ""
    for site, names in enumerate(sites):
        nodes += f"  gateway{site}: {{ speed: 0.2 }}\n"
        links += f"  - {{ from: gateway{site}, to: cloud, bandwidth: 50 kB/s }}\n"
        for name in names:
            nodes += f"  {name}: {{ speed: 0.02 }}\n"
            links += f"  - {{ from: {name}, to: gateway{site}, bandwidth: 4 kB/s }}\n"
            sources += f"  {name}: {{ node: {name}, rate: {4000 // max(sensors, 20)}/s }}\n"
    return program, (f"require: {{ max_utilisation: 90% }}\nnodes:\n{nodes}links:\n{links}sources:\n{sources}"
                     "sinks:\n  main: { node: cloud }\n"
                     "operators:\n  loud: { selectivity: 0.3, service: 20us }\n  refine: { service: 1ms }\n")


def flat(sensors):
    """The same machines, but the program takes no notice of them."""
    names = [f"s{index}" for index in range(sensors)]
    return f"""\
type Reading = {{ ts :: Time, level :: Int, note :: String }}
sensor name = (streamSource name :: Stream Reading) |> streamTimed .ts
loud r = r.level > 900
refine r = r.level * r.level
main = streamMerge (map sensor {json.dumps(names)}) |> streamFilter loud
  |> streamByKey .note (streamMap refine >>> streamWindowAggregate (tumbling 1min) sum) |> streamSink
""", tree(sensors)[1]


def chain(length):
    """Pushdown copies each of these to four inputs."""
    program, catalog = flat(4)
    steps = "".join(f" |> streamFilter (\\r -> r.level /= {index})" if index % 4 == 3 else
                    f" |> streamMap (\\r -> {{ r | level = r.level + {index} }})" for index in range(length))
    return program.replace("|> streamFilter loud", "|> streamFilter loud" + steps), catalog


CASES = [
    ("the paper's program, --exhaustive", PAPER, ["--exhaustive"], 0.17),
    ("a pipeline of 100 operators", pipeline(100), [], 2),
    ("a tree of 20 sources", tree(20), [], 2),
    ("a tree of 200 sources", tree(200), [], 2),
    ("a flat merge of 200, by key", flat(200), [], 2),
    ("100 operators after a merge", chain(100), [], 2),
]


def timed(command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, json.loads(done.stdout)


def main(sio):
    is_slow = False
    print(f"{'':36}{'variants':>9}{'plans':>9}{'nodes':>7}{'proven':>8}{'seconds':>9}{'limit':>7}")
    with tempfile.TemporaryDirectory() as scratch:
        for name, (program, catalog), options, limit in CASES:
            Path(scratch, "p.sio").write_text(program)
            Path(scratch, "p.yaml").write_text(catalog)
            runs = [timed([sio, "plan", f"{scratch}/p.sio", "--format", "json", *options]) for _ in range(RUNS)]
            seconds, report = min(run[0] for run in runs), runs[0][1]
            search = report["search"]
            print(f"{name:36}{search['variants']:9}{search['plans']:9}"
                  f"{len((report['plans'] or report['nearest'])[0]['nodes']):7}"
                  f"{'yes' if search['proven'] else 'no':>8}{seconds:9.3f}{limit:7}")
            is_slow |= seconds >= limit
    return int(is_slow)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1] if len(sys.argv) > 1 else str(Path(__file__).resolve().parents[2] / "build/sio")))
