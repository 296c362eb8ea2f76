"""Holds matching and local definitions to a lazy model written here.

Every back end runs the same instantiated core, so comparing them with each other cannot find a fault in it.
"""

import functools
import itertools
import json
import os
import random
import unittest

from support import SioTest

INPUTS = [0, 1, 2, 3]
FUNCTIONS = 300
SEEDS = range(int(os.environ.get("SIO_SEEDS", 2)))
WRAP = 1000


class Endless(Exception):
    """The model came to a call of `forever`."""


def forever(_):
    raise Endless


def once(compute):
    return functools.lru_cache(maxsize=None)(compute)


class Generator:
    """Makes (text, meaning) pairs. A meaning takes an environment of thunks; `names` lists (name, is a function)."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.fresh = (f"v{number}" for number in itertools.count())

    def number(self, names, depth):
        if depth <= 0:
            name = self.random.choice([name for name, is_function in names if not is_function][-5:])
            value = self.random.randrange(4)
            return (name, lambda env: env[name]()) if self.random.random() < 0.8 else (str(value), lambda env: value)
        form = self.random.choice([self.total, self.choice, self.choice, self.let, self.let, self.case, self.case,
                                   self.mapped, self.call, self.call, self.number])
        return form(names, depth - 1)

    def total(self, names, depth):
        (a, first), (b, second) = self.number(names, depth), self.number(names, depth)
        return f"(mod ({a} + {b}) {WRAP})", lambda env: (first(env) + second(env)) % WRAP

    def condition(self, names, depth):
        (a, first), (b, second) = self.number(names, depth - 1), self.number(names, 0)
        if self.random.random() < 0.6:
            return f"{a} < {b}", lambda env: first(env) < second(env)
        if self.random.random() < 0.5:
            return f"{a} > 1 && {b} > 1", lambda env: first(env) > 1 and second(env) > 1
        return f"{a} < 2 || {b} > 1", lambda env: first(env) < 2 or second(env) > 1

    def choice(self, names, depth):
        c, test = self.condition(names, depth)
        (a, yes), (b, no) = self.number(names, depth), self.number(names, depth)
        return f"(if {c} then {a} else {b})", lambda env: yes(env) if test(env) else no(env)

    def mapped(self, names, depth):
        item = next(self.fresh)
        (a, body), (b, count) = self.number(names + [(item, False)], depth), self.number(names, 0)
        return (f"(sum (map (\\{item} -> {a}) (take {b} [1, 2])))",
                lambda env: sum(body({**env, item: lambda k=k: k}) for k in [1, 2][:count(env)]))

    def call(self, names, depth):
        functions = [name for name, is_function in names if is_function]
        a, argument = self.number(names, depth)
        if not functions:
            return a, argument
        name = self.random.choice(functions)
        return f"({name} {a})", lambda env: env[name](argument(env))

    def definition(self, names, depth):
        """Gives its text, its new names, and what it adds to an environment."""
        name, other, kind = next(self.fresh), next(self.fresh), self.random.random()
        if kind < 0.2:
            return f"{name} = forever 0", [(name, False)], lambda env: {name: lambda: forever(0)}
        if kind < 0.65:
            a, value = self.number(names, depth)
            return f"{name} = slow {a}" if kind < 0.45 else f"{name} = {a}", [(name, False)], lambda env: {
                name: once(lambda: value(env))}
        if kind < 0.8:
            (a, first), (b, second) = self.number(names, depth), self.number(names, depth)

            def parts(env):
                pair = once(lambda: (first(env), second(env)))
                return {name: lambda: pair()[0], other: lambda: pair()[1]}
            return f"({name}, {other}) = ({a}, {b})", [(name, False), (other, False)], parts
        a, body = self.number(names + [(other, False)], depth)
        if kind < 0.9:
            return f"{name} {other} = {a}", [(name, True)], lambda env: {
                name: lambda k: body({**env, other: lambda: k})}
        return (f"{name} {other} = if {other} > 2 then {name} (mod {other} 3) else {a}", [(name, True)],
                lambda env: {name: lambda k: body({**env, other: lambda: k % 3})})

    def block(self, names, depth):
        texts, steps = [], []
        for _ in range(self.random.randint(1, 4)):
            text, new_names, step = self.definition(names, depth - 1)
            names = names + new_names
            texts.append(text)
            steps.append(step)
        self.random.shuffle(texts)
        return "; ".join(texts), names, lambda env: functools.reduce(lambda e, step: {**e, **step(e)}, steps, env)

    def let(self, names, depth):
        text, names, extend = self.block(names, depth)
        a, body = self.number(names, depth)
        return f"(let {text} in {a})", lambda env: body(extend(env))

    def pattern(self, kind, bound):
        """Gives its text, and a function from a value to whether it matches, which fills in an environment."""
        roll = self.random.random()
        if roll < 0.25:
            return "_", lambda value, env: True
        if kind == "number" and roll < 0.6:
            name = next(self.fresh)
            bound.append((name, False))
            return name, lambda value, env: not env.update({name: lambda: value})
        if kind == "number":
            wanted = self.random.randrange(3)
            return str(wanted), lambda value, env: value == wanted
        if roll < 0.45:
            return "Nothing" if kind == "maybe" else "[]", lambda value, env: not value
        a, first = self.pattern("number", bound)
        if kind == "maybe" or roll < 0.6:
            return f"(Just {a})" if kind == "maybe" else f"[{a}]", lambda v, env: len(v) == 1 and first(v[0], env)
        b, rest = self.pattern("list", bound)
        return f"({a} : {b})", lambda value, env: bool(value) and first(value[0], env) and rest(value[1:], env)

    def alternative(self, names, depth):
        bound = []
        texts, matchers = zip(*(self.pattern(kind, bound) for kind in ("number", "maybe", "list")))
        guards = [(self.condition(names + bound, 0), self.number(names + bound, depth - 1))
                  for _ in range(self.random.randrange(3))]
        guards = guards or [(("otherwise", lambda env: True), self.number(names + bound, depth))]

        def attempt(values, env):
            env = dict(env)
            if all(matches(value, env) for matches, value in zip(matchers, values)):
                return next((result(env) for (_, test), (_, result) in guards if test(env)), None)
            return None
        return f"({', '.join(texts)})" + "".join(f" | {c} -> {a}" for (c, _), (a, _) in guards), attempt

    def case(self, names, depth):
        (a, first), (b, second), (c, last) = self.number(names, 0), self.number(names, 0), self.number(names, depth)
        texts, attempts = zip(*(self.alternative(names, depth) for _ in range(self.random.randint(1, 4))))

        def meaning(env):
            values = first(env), [1, 2][second(env):][:1], [0, 1, 2][:second(env)]
            results = (attempt(values, env) for attempt in attempts)
            result = next((result for result in results if result is not None), None)
            return last(env) if result is None else result
        return f"(case ({a}, at {b} [1, 2], take {b} [0, 1, 2]) of {'; '.join(texts)}; _ -> {c})", meaning


def functions_that_end(seed):
    generator = Generator(seed)
    while True:
        text, meaning = generator.let([("n", False)], 3)
        try:
            yield text, [meaning({"n": lambda n=n: n}) for n in INPUTS]
        except Endless:
            pass


class InstantiationTest(SioTest):
    def test_generated_functions_give_the_answers_of_a_lazy_model(self):
        self.write("n.jsonl", "".join(f"{n}\n" for n in INPUTS))
        for seed in SEEDS:
            texts, answers = zip(*itertools.islice(functions_that_end(seed), FUNCTIONS))
            # Not a tail call, so that a wrong evaluation runs out of stack and does not hang.
            self.write("program.sio", "forever :: Int -> Int\nforever n = 1 + forever n\n"
                       "slow :: Int -> Int\nslow n = if n < 0 then slow 0 else n\n"
                       + "".join(f"f{i} :: Int -> Int\nf{i} n = {text}\n" for i, text in enumerate(texts))
                       + f"main = streamSink (streamMap (\\n -> [{', '.join(f'f{i} n' for i in range(FUNCTIONS))}])"
                       + ' (streamSource "n"))\n')
            done = self.sio("run", "program.sio", "--backend", "interp", "--in", "n=n.jsonl")
            rows = [json.loads(line) for line in done.stdout.splitlines()]
            self.assertEqual(len(rows), len(INPUTS))
            for text, expected, got in zip(texts, answers, zip(*rows)):
                self.assertEqual(list(got), expected, f"seed {seed}: {text}")


if __name__ == "__main__":
    unittest.main()
