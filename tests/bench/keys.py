#!/usr/bin/env python3
"""The memory of streamByKey: for a million live keys, and while keys come and go."""

import json
import subprocess

from measure import Bench, print_bar


def run(bench, node, make, hours, keys, reports):
    with subprocess.Popen([make, str(hours), str(keys), str(reports)], stdout=subprocess.PIPE) as rows:
        result = bench.once(node, "--in", "-?format=csv", stdin=rows.stdout)
    answer = json.loads((bench.folder / "out").read_text())
    bench.require(answer == [hours * keys, hours * keys * 21.5], f"{answer} is not the count and total of the means")
    return result


def main():
    bench = Bench()
    node, make = bench.build("jobs/keys.sio") / "main", bench.compile("tools/make_keys.c")
    few, many = (run(bench, node, make, 1, keys, 2) for keys in (1000, 1_000_000))
    each = (many.megabytes - few.megabytes) * 2**20 / 999_000
    print_bar("a million live keys with a tumbling mean take under 150 bytes each", f"{each:.0f} bytes", each < 150)
    short, long = (run(bench, node, make, hours, 10_000, 10) for hours in (10, 1000))
    print_bar("100 million events over 10 million keys that come and go take the memory of 1 million",
              f"{long.megabytes:.1f} MB against {short.megabytes:.1f} MB, {long.seconds * 10:.0f} ns an event",
              long.megabytes <= short.megabytes * 1.1)
    bench.finish()


if __name__ == "__main__":
    main()
