#!/usr/bin/env python3
"""Stops random programs part way through their input, edits them at random, and starts them again on the same state.

After harmless edits there must be no need for a flag, and the output must be that of an undisturbed run. After any
others, each operator must have the state that it had, or be named as starting afresh and have the state that it starts
with. Each operator is written on a line of its own, by which the checkpoints show which it is.
"""

import argparse
import copy
import itertools
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROWS, PATIENCE_S = 120, 60

# All take and give Ints, so that states of one type abound. {c} is a constant of a function, and {n} a size.
STATEFUL = ["streamScan (\\{a} {b} -> mod ({a} * 3 + {b} + {c}) 1009) 0",
            "streamScan (\\{a} {b} -> mod ({a} + {b} * {c}) 1013) 0",
            "streamMapAcc (\\{a} {b} -> (mod ({a} + {c}) 997, {a} + {b})) 1",
            "streamFilterAcc (\\{a} {b} -> mod ({a} + {b} + {c}) 991) 0 (\\_ {a} -> mod {a} 5 > 0)",
            "streamWindowAggregate (chop {n}) (\\{a} -> sum {a})",
            "streamWindowAggregate (sliding {n}) (\\{a} -> maximum {a} ?? 0)",
            "streamWindowAggregate (chop {n}) (\\{a} -> head (reverse {a}) ?? 0)"]
STATELESS = ["streamFilter (\\{a} -> mod ({a} + {c}) 7 > 0)", "streamMap (\\{a} -> {a} + {c})"]
IDLE = ["streamFilter (\\{a} -> {a} > -{c})", "streamMap (\\{a} -> {a} + {c} - {c})",
        "streamMapMaybe (\\{a} -> if {a} == -{c} then Nothing else Just {a})"]
KEYED = "streamByKey (\\{a} -> mod {a} {n})"


@dataclass(eq=False)
class Step:
    identity: int
    template: str
    constant: int
    size: int
    inner: list = None


@dataclass
class Branch:
    file: int
    name: str
    steps: list


@dataclass
class Program:
    branches: list = field(default_factory=list)
    shared: list = field(default_factory=list)
    variables: tuple = ("a", "b")
    comments: int = 0

    def chains(self):
        def within(steps):
            return [steps] + [chain for step in steps if step.inner for chain in within(step.inner)]
        return [chain for steps in (self.shared, *(each.steps for each in self.branches)) for chain in within(steps)]

    def places(self, templates):
        return [(chain, step) for chain in self.chains() for step in chain if step.template in templates]

    def lines(self):
        """Each with the step that it is, or None."""
        def write(steps, indent):
            for step in steps:
                text = step.template.format(a=self.variables[0], b=self.variables[1], c=step.constant, n=step.size)
                yield f"{indent}|> {text}" + (" (\\s -> s" if step.inner else ""), step
                if step.inner:
                    yield from write(step.inner, indent + "  ")
                    yield f"{indent}  ) |> streamMap snd", None
        yield from [("-- A comment.", None)] * self.comments
        yield 'source = streamSource "in" :: Stream Int', None
        yield "echo = streamSink source", None
        yield "shared = source", None
        yield from write(self.shared, "  ")
        for branch in self.branches:
            yield f"{branch.name} = shared", None
            yield from write(branch.steps, "  ")
            yield "  |> streamSink", None


class Editor:
    def __init__(self, seed):
        self.rng, self.numbers, self.sizes = random.Random(seed), itertools.count(1), range(2, 6)

    def step(self, templates, depth=2):
        template = self.rng.choice(templates + [KEYED] * 2 if depth < 2 else templates)
        inner = [self.step(STATEFUL)] + self.chain(depth + 1) if template == KEYED else None
        return Step(next(self.numbers), template, next(self.numbers), self.rng.choice(self.sizes), inner)

    def chain(self, depth, least=0):
        return [self.step(STATEFUL + STATELESS, depth) for _ in range(self.rng.randint(least, 3 - depth))]

    def branch(self, steps):
        return Branch(number := next(self.numbers), f"sink{number}", steps)

    def program(self):
        return Program([self.branch(self.chain(0, 1)) for _ in range(self.rng.randint(2, 4))], self.chain(2))

    def insert(self, program, step):
        chain = self.rng.choice(program.chains())
        chain.insert(self.rng.randint(0, len(chain)), step)

    def edit_harmlessly(self, program):
        choice = self.rng.randrange(6)
        if choice == 0:
            program.comments += 1
        elif choice == 1:
            self.rng.shuffle(program.branches)
        elif choice == 2:
            program.variables = "total", "value"
        elif choice == 3:
            self.rng.choice(program.branches).name = f"renamed{next(self.numbers)}"
        elif choice == 4:
            program.branches.append(self.branch([self.step(STATELESS)]))
        else:
            self.insert(program, self.step(IDLE))

    def edit_structure(self, program):
        """A new step is like no old one: if it were put just before its twin, nothing could say which was which."""
        choice, places, self.sizes = self.rng.randrange(5), program.places(STATEFUL), range(6, 10)
        if choice == 0 or not places:
            self.insert(program, self.step(STATEFUL))
        elif choice == 1:
            chain, step = self.rng.choice(places)
            chain[chain.index(step)] = self.step(STATELESS)
        elif choice == 2:
            self.rng.shuffle(self.rng.choice(program.chains()))
        else:
            if choice == 3:
                program.branches.pop(self.rng.randrange(len(program.branches)))
            program.branches.append(self.branch(self.chain(0, 1)))

    def edit_argument(self, program):
        """Gives the step whose state no longer means the same, or None."""
        _, step = self.rng.choice(program.places([*STATEFUL, *STATELESS, KEYED]))
        step.constant, step.size = next(self.numbers), step.size + 10
        return step if "{n}" in step.template else None


class Trial:
    def __init__(self, options, seed, folder):
        self.options, self.editor, self.folder = options, Editor(seed), folder
        self.rows = [f"{self.editor.rng.randrange(1000)}\n" for _ in range(ROWS)]
        self.cut = self.editor.rng.randrange(ROWS // 3, ROWS)

    def sio(self, *arguments, check=True):
        done = subprocess.run([self.options.sio.resolve(), *arguments], cwd=self.folder, capture_output=True, text=True,
                              env={"CFLAGS": "-O0", **os.environ}, check=False)
        assert done.returncode == 0 or not check, done.stderr
        return done

    def build(self, program, name):
        (self.folder / f"{name}.sio").write_text("".join(f"{text}\n" for text, _ in program.lines()))
        self.sio("build", f"{name}.sio", f"--backend={self.options.backend}", "-o", name)

    def start(self, program, name, state, prefix):
        outputs = [f"--out={branch.name}={prefix}{branch.file}.jsonl" for branch in program.branches]
        return subprocess.Popen([f"{name}/main", f"--state={state}", *outputs], cwd=self.folder, text=True,
                                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def run_part(self, program, name, state, rows, prefix="out"):
        """Stops the node once it has dealt with the rows and has a checkpoint of its own. Gives its standard error."""
        checkpoint = self.folder / state.partition("?")[0] / "checkpoint"
        before = checkpoint.exists() and checkpoint.stat().st_ino
        with self.start(program, name, state, prefix) as node:
            node.stdin.write("".join(rows))
            node.stdin.flush()
            echoes, give_up = [node.stdout.readline() for _ in rows], time.monotonic() + PATIENCE_S
            while node.poll() is None and time.monotonic() < give_up and not (
                    checkpoint.exists() and checkpoint.stat().st_ino != before):
                time.sleep(0.002)
            node.terminate()
            errors = node.stderr.read()
            assert node.wait() == 0 and echoes == rows, errors
        return errors

    def run_rest(self, program, name, state, rows, prefix="out"):
        with self.start(program, name, state, prefix) as node:
            _, errors = node.communicate("".join(rows), PATIENCE_S)
        assert (node.returncode, errors) == (0, ""), errors

    def states(self, program, state, table=""):
        """From each step's identity to its state under each list of keys; and the identities that the table says start
        afresh. `sio state check` gives the lines of the operators inside keys."""
        steps = [step for _, step in program.lines()]
        listing = self.sio("state", "check", state, "old.sio" if state == "before" else "new.sio").stdout
        identities = {name: steps[int(line) - 1].identity
                      for name, line in re.findall(r"^  kept +`(.+?)` at \w+\.sio:(\d+)", listing, re.M)}
        found = {identity: {} for identity in identities.values()}

        def walk(name, value, keys):
            if name.startswith("byKey"):
                for entry in value:
                    for inner, part in entry["state"].items():
                        walk(inner, part, (*keys, entry["key"]))
            else:
                # Time passes.
                found[identities[name]][keys] = {**value, "mark": None} if isinstance(value, dict) else value
        for part in json.loads(self.sio("state", "show", state).stdout)["parts"]:
            if part["role"] == "operator":
                walk(part["name"], part["state"], ())
        return found, {identities[name] for name in re.findall(r"^  starts afresh +`(.+?)`", table, re.M)}

    def check_harmless(self, old, new):
        self.run_rest(new, "new", "state", self.rows[self.cut:])
        self.run_rest(old, "old", "undisturbed", self.rows, "whole")
        for branch in old.branches:
            got, wanted = ((self.folder / f"{prefix}{branch.file}.jsonl").read_text() for prefix in ("out", "whole"))
            assert got == wanted, f"the output of {branch.name} is not that of an undisturbed run"

    def check_other(self, old, new, changed):
        shutil.copytree(self.folder / "state", self.folder / "before")
        foretold = self.sio("state", "check", "state", "new.sio", check=False)
        table = self.run_part(new, "new", "state?adopt=true" if foretold.returncode else "state", [])
        rows = [re.findall(r"^  [a-z ]+  `.*", text, re.M) for text in (foretold.stdout, table)]
        assert not foretold.returncode or rows[0] == rows[1], f"{foretold.stdout}is not\n{table}"
        (before, _), (after, afresh) = self.states(old, "before"), self.states(new, "state", table)
        assert not changed or changed.identity in afresh or changed.identity not in after, f"a size is new:\n{table}"
        for identity, states in after.items():
            if identity in afresh:
                assert all(map(is_first_state, states.values())), f"step {identity} has a state: {states}\n{table}"
            else:
                assert states == before.get(identity), f"step {identity} lacks its own state:\n{table}"
        self.run_rest(new, "new", "state", self.rows[self.cut:])

    def run(self, is_harmless):
        rng, old = self.editor.rng, self.editor.program()
        new, changed = copy.deepcopy(old), None
        kinds = [] if is_harmless else rng.choice([["structure"], ["argument"], ["structure", "argument"]])
        if "structure" in kinds:
            self.editor.edit_structure(new)
        if "argument" in kinds:
            changed = self.editor.edit_argument(new)
        for _ in range(rng.randint(1, 4)):
            self.editor.edit_harmlessly(new)
        self.build(old, "old")
        self.build(new, "new")
        self.run_part(old, "old", "state", self.rows[:self.cut])
        if is_harmless:
            self.check_harmless(old, new)
        else:
            self.check_other(old, new, changed)


def is_first_state(state):
    if isinstance(state, dict):
        return all(map(is_first_state, state.values()))
    return state in (0, 1, None, [])


def try_seed(options, seed):
    with tempfile.TemporaryDirectory() as scratch:
        try:
            Trial(options, seed, Path(scratch)).run(seed % 3 == 0)
        except AssertionError as error:
            kept = shutil.copytree(scratch, options.save / f"edit-{seed}", dirs_exist_ok=True)
            print(f"FAIL seed {seed}, in {kept}: {error}", file=sys.stderr)
            return 1
    return 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sio", type=Path)
    parser.add_argument("--seed", type=int, default=1, help="the first")
    parser.add_argument("--programs", type=int, default=100)
    parser.add_argument("--backend", default="jit")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--save", type=Path, default=Path(tempfile.gettempdir()) / "sio-faults")
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        faults = sum(pool.map(lambda seed: try_seed(options, seed),
                              range(options.seed, options.seed + options.programs)))
    print(f"edits: {options.programs} programs from seed {options.seed}, {faults} faults")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
