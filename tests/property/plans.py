#!/usr/bin/env python3
"""Plans random jobs with keys, fleets and tiers, and holds each plan to its claims.

    output   its nodes write what the interpreter does for the program as written, up to the order between devices
    limits   a plan that is proven best gets no dearer when the catalog gains a node or a limit is raised
    memory   no node's peak resident memory is above its prediction

The program and catalog of each job at fault are saved.
"""

import argparse
import copy
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "lib"))

from jobs import Job  # noqa: E402
from peaks import Peaks  # noqa: E402

TIME_LIMIT_S = 300


class Trial:
    def __init__(self, options, job, folder):
        self.sio, self.job, self.folder, self.tally = options.sio.resolve(), job, folder, Counter()
        self.environment = {"CFLAGS": "-O0", "SIO_CACHE": str(self.sio.parent / "test-cache"), **os.environ}
        (folder / "p.sio").write_text(job.text)
        (folder / "p.yaml").write_text(json.dumps(job.catalog, indent=1))

    def call(self, *arguments, statuses=(0,)):
        done = subprocess.run([self.sio, *arguments], cwd=self.folder, env=self.environment, text=True, check=False,
                              stdin=subprocess.DEVNULL, capture_output=True, timeout=TIME_LIMIT_S)
        assert done.returncode in statuses, f"sio {' '.join(arguments)} gave {done.returncode}\n{done.stderr}"
        return done.stdout

    def report(self, catalog):
        (self.folder / "other.yaml").write_text(json.dumps(catalog))
        return json.loads(self.call("plan", "p.sio", "--catalog=other.yaml", "--format=json", statuses=(0, 3)))

    def outputs(self):
        """On a fleet, each device's rows are put together and stay in order."""
        texts = [(self.folder / f"{sink}.jsonl").read_text().splitlines() for sink in self.job.sinks]
        for sink in self.job.sinks:
            (self.folder / f"{sink}.jsonl").unlink()
        return [sorted(rows, key=device_of) for rows in texts] if self.job.is_on_fleet else texts

    def check_run(self):
        for name, text in self.job.files():
            (self.folder / name).write_text(text)
        self.call("run", "p.sio", "--backend=interp", "--no-rewrite")
        expected = self.outputs()
        plan = self.report(self.job.catalog)["plans"][0]
        meter = Peaks(self.folder)
        self.environment.update(meter.environment)
        self.call("run", "p.sio")
        peaks = meter.read()
        assert self.outputs() == expected, f"the output differs, after {plan['rules']}"
        self.tally.update(plan["rules"])
        for node in plan["nodes"]:
            assert peaks[node["name"]] <= node["memory"], \
                f"{node['name']} took {peaks[node['name']]} of {node['memory']}"
            self.tally[f"memory {min(10 * (10 * peaks[node['name']] // node['memory']), 90)}%+"] += 1

    def check_limits(self):
        """The catalog is first made tight, so that its limits decide."""
        draw, tight = self.job.random, copy.deepcopy(self.job.catalog)
        objective = tight["require"]["minimise"]
        tight["require"].update(max_bandwidth=f"{draw.choice([300, 3000, 30000])} B/s", max_utilisation="80%")
        for node in tight["nodes"].values():
            node["memory"] = f"{draw.choice([8, 30, 200])} MB"
        before = self.report(tight)
        for roomier in loosened(tight, draw):
            after = self.report(roomier)
            if before["plans"] and (before["search"]["proven"] or after["search"]["proven"]):
                self.tally["proven"] += 1
                assert after["plans"] and after["plans"][0][objective] <= before["plans"][0][objective] * (1 + 1e-6), \
                    f"a proven plan got dearer with {roomier}"


def device_of(row):
    return row.partition('"device')[2].partition('"')[0]


def loosened(catalog, draw):
    def changed(change):
        other = copy.deepcopy(catalog)
        change(other)
        return other

    def add_node(other):
        senders = [name for name in other["nodes"] if name != "cloud" and draw.random() < 0.7]
        other["nodes"]["spare"] = {"cost": draw.choice([0, 1, 100]), "speed": 4, **draw.choice([{}, {"count": 3}])}
        if "links" in other:
            other["links"] += [{"from": name, "to": "spare"} for name in senders] + [{"from": "spare", "to": "cloud"}]

    yield changed(add_node)
    yield changed(lambda other: other["require"].update(max_bandwidth="1 MB/s"))
    yield changed(lambda other: [node.update(memory="1 GB") for node in other["nodes"].values()])


def check_job(options, index):
    name = f"{options.seed}-{index}"
    with tempfile.TemporaryDirectory() as scratch:
        trial = Trial(options, Job(name, options.rows), Path(scratch))
        try:
            trial.check_run()
            trial.check_limits()
        except (AssertionError, subprocess.TimeoutExpired) as problem:
            shutil.copytree(scratch, options.save / f"job-{name}", dirs_exist_ok=True)
            print(f"FAIL {options.save / f'job-{name}'}: {str(problem)[:1000]}", file=sys.stderr, flush=True)
            trial.tally["faults"] += 1
        return trial.tally


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sio", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=20, help="how many jobs")
    parser.add_argument("--rows", type=int, default=60_000, help="of input, for each job")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="how many to run at once")
    parser.add_argument("--save", type=Path, default=Path(tempfile.gettempdir()) / "sio-faults")
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        tally = sum(pool.map(lambda index: check_job(options, index), range(options.count)), Counter())
    print(", ".join(f"{name}: {count}" for name, count in sorted(tally.items())))
    print(f"plans: {options.count} jobs from seed {options.seed}, {tally['faults']} faults")
    return 1 if tally["faults"] else 0


if __name__ == "__main__":
    sys.exit(main())
