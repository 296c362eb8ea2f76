"""Random expressions of a given type. They always end, and their values stay small: whatever repeats changes its
accumulator only through `update`, which lets it grow by a bounded amount."""

import json

from shapes import (BOOL, BYTES, DATA, FLOAT, FLOATS, INT, INTS, STRING, STRINGS, TIME, Type, constructors, function,
                    library, of)

# The last digits of the first group may differ between back ends. The second could grow without bound, or needs a
# type stated, so `Terms` writes those itself.
LEFT_OUT = {"exp", "log", "sin", "cos", "tan", "asin", "acos", "atan", "atan2", "log10",
            "foldl", "foldr", "scanl", "replicate", "Map.fromListWith", "Json.decode", "String.padLeft",
            "String.padRight", "Time.partsIn"}
ZONES = ['"Europe/Paris"', '"America/Sao_Paulo"', '"+05:30"']
PATTERNS = ['"(a|b)+"', '"^(.)(.*?)$"', '"(?i)(z)o|([0-9]{1,2})"']
# The first arguments of these must be known while compiling.
KNOWN_FIRST = {"Time.parseIn": ZONES, "Time.formatIn": ZONES, "Regex.matches": PATTERNS, "Regex.captures": PATTERNS}
LIBRARY = [signature for signature in library() if signature.name not in LEFT_OUT]


def call(*words):
    return f"({' '.join(words)})" if len(words) > 1 else words[0]


def compound(wanted, parts):
    if wanted.fields:
        return "{ " + ", ".join(f"{field} = {part}" for field, part in zip(wanted.fields, parts)) + " }"
    return f"({', '.join(parts)})"


class Terms:
    """A scope is a list of pairs of an expression, such as `v1` or `v1.x`, and its type."""

    def __init__(self, rng, types, prefix, outsides=()):
        self.rng = rng
        self.outsides = outsides  # The scope of the tables and parameters.
        self.types = types  # Few, so that the programs of a file share the library's instances.
        self.prefix = prefix
        self.count = 0
        self.definitions = []

    def fresh(self, stem="v"):
        self.count += 1
        return f"{stem}{self.count}"

    def chance(self, probability):
        return self.rng.random() < probability

    def some_type(self, scope=(), test=lambda _: True):
        near = [known for _, known in scope if test(known)]
        return self.rng.choice(near if near and self.chance(0.7) else [each for each in self.types if test(each)])

    def data_type(self, scope=()):
        return self.some_type(scope, lambda each: not each.has_function)

    def bind(self, name, bound):
        fields = zip(bound.fields, bound.parts)
        return [(name, bound)] + [entry for field, part in fields for entry in self.bind(f"{name}.{field}", part)]

    def pattern(self, matched, may_fail=False):
        """Gives its text, and the scope that it binds."""
        name = self.fresh()
        if matched.name == "Tuple" and self.chance(0.8):
            text, scope = self.patterns(matched.parts, may_fail, ", ")
            text = f"({text})"
        elif may_fail and matched.name in DATA and self.chance(0.7):
            constructor, fields = self.rng.choice(constructors(matched))
            text, scope = self.patterns(fields, True)
            text = f"({constructor} {text})"
        elif may_fail and matched.name == "List" and self.chance(0.7):
            items = [matched.parts[0]] * self.rng.randint(0, 2)
            is_open = items and self.chance(0.6)
            text, scope = self.patterns(items + [matched], True, " : ") if is_open else self.patterns(items, True, ", ")
            text = f"({text})" if is_open else f"[{text}]"
        elif may_fail and matched in (INT, STRING) and self.chance(0.4):
            text, scope = self.literal(matched), []
        else:
            return name, self.bind(name, matched)
        return (f"{name}@{text}", scope + [(name, matched)]) if self.chance(0.2) else (text, scope)

    def patterns(self, types, may_fail=False, separator=" "):
        made = [self.pattern(each, may_fail) for each in types]
        return separator.join(text for text, _ in made), [entry for _, scope in made for entry in scope]

    def literal(self, wanted):
        value = self.rng.choice({INT: INTS, FLOAT: FLOATS, STRING: STRINGS}[wanted])
        text = json.dumps(value, ensure_ascii=False)
        return f"({text})" if text.startswith("-") else text

    def term(self, wanted, scope, depth):
        known = [text for text, each in scope if each == wanted]
        if known and self.chance(0.9 if depth <= 0 else 0.2):
            return self.rng.choice(known)
        if depth <= 0 or wanted.name == "Function" and self.chance(0.7):
            return self.build(wanted, scope, depth)
        ways = ([self.library_call] * 6 + [self.operator, self.take_apart] * 4 + [self.build, self.let] * 2
                + [self.conditional, self.apply, self.fold, self.loop, self.recursion, self.definition])
        return self.rng.choice(ways)(wanted, scope, depth) or self.term(wanted, scope, depth)

    def terms(self, types, scope, depth):
        return [self.term(each, scope, depth - 1) for each in types]

    def lambda_of(self, parameters, result, scope, depth):
        text, bound = self.patterns(parameters)
        return f"(\\{text} -> {self.term(result, scope + bound, depth)})"

    def scalar(self, wanted, scope):
        """Made of something in scope if it can be, so that little is known while compiling."""
        measures = {"Int": "{}", "List": "(length {})", "String": "(String.length {})", "Float": "(round {})",
                    "Map": "(Map.size {})", "Set": "(Set.size {})", "Time": "(Time.hour {})"}
        scope = self.outsides if self.outsides and self.chance(0.15) else scope
        numbers = [measures.get(each.name, "(String.length (show {}))").format(text) for text, each in scope
                   if each.name in measures or not each.has_function]
        if wanted in (INT, FLOAT, STRING) and (not numbers or self.chance(0.4)):
            return self.literal(wanted)
        forms = {INT: "{}", FLOAT: "(toFloat {} / 4)", STRING: "(show {})", BOOL: "(even {})",
                 TIME: "(Time.fromMillis {})", BYTES: "(Bytes.fromList [{}, 200, 7])"}
        return forms[wanted].format(self.rng.choice(numbers) if numbers else self.literal(INT))

    def build(self, wanted, scope, depth):
        if wanted in (INT, FLOAT, STRING, BOOL, TIME, BYTES):
            return self.scalar(wanted, scope)
        if wanted.name == "Function":
            parameters, result = [wanted.parts[0]], wanted.parts[1]
            while result.name == "Function" and self.chance(0.8):
                parameters, result = parameters + [result.parts[0]], result.parts[1]
            return self.lambda_of(parameters, result, scope, depth)
        if wanted.name in ("Tuple", "Record"):
            return compound(wanted, self.terms(wanted.parts, scope, depth))
        if wanted.name in DATA:
            name, fields = self.rng.choice(constructors(wanted)[:None if depth >= 0 else 1])
            return call(name, *self.terms(fields, scope, depth))
        item = of("Tuple", *wanted.parts) if wanted.name == "Map" else wanted.parts[0]
        items = f"[{', '.join(self.terms([item] * self.rng.randint(0, 3 if depth >= 0 else 1), scope, depth))}]"
        return items if wanted.name == "List" else f"({wanted.name}.fromList {items})"

    def library_call(self, wanted, scope, depth):
        signature = self.rng.choice([each for each in LIBRARY if each.result.match(wanted, {})])
        bound = {}
        signature.result.match(wanted, bound)
        for parameter in signature.parameters:
            for _, known in self.rng.sample(scope, len(scope)):
                trial = dict(bound)
                bound = trial if parameter.match(known, trial) else bound
            for variable in parameter.variables():
                bound.setdefault(variable, self.some_type(scope))
        parameters = [parameter.substitute(bound) for parameter in signature.parameters]
        allowed = {"Num": lambda each: each in (INT, FLOAT), "Ord": lambda each: not each.has_function}
        keys = [each.parts[0] for each in parameters if each.name in ("Map", "Set")]
        if (not all(allowed[kind](bound[variable]) for variable, kind in signature.constraints.items())
                or any(key.has_function for key in keys)):
            return None
        known = [self.rng.choice(KNOWN_FIRST[signature.name])] if signature.name in KNOWN_FIRST else []
        return call(signature.name, *known, *self.terms(parameters[len(known):], scope, depth))

    def operator(self, wanted, scope, depth):
        compared, middle = self.data_type(scope), self.some_type(scope)
        forms = [("({} ?? {})", of("Maybe", wanted), wanted)]
        if wanted in (INT, FLOAT):
            forms += [(f"({{}} {sign} {{}})", wanted, wanted) for sign in ("+-*/" if wanted == FLOAT else "+-*")]
            forms += [("({} ^ mod {} 5)", wanted, INT), ("(- {})", wanted)]
        if wanted == BOOL:
            forms += [(f"({{}} {sign} {{}})", compared, compared) for sign in ("==", "/=", "<", "<=", ">", ">=")]
            forms += [("({} && {})", BOOL, BOOL), ("({} || {})", BOOL, BOOL)]
        if wanted.name in ("List", "String", "Bytes"):
            forms += [("({} ++ {})", wanted, wanted)] * 2
        if wanted.name == "List":
            forms += [("({} : {})", wanted.parts[0], wanted), ("(replicate (mod {} 4) {})", INT, wanted.parts[0])]
        if wanted == of("List", INT):
            forms += [("[mod {} 3 .. mod {} 7]", INT, INT)]
        if wanted.name == "Record":
            field, part = self.rng.choice(list(zip(wanted.fields, wanted.parts)))
            forms += [(f"(let r = {{}} in {{{{ r | {field} = {{}} }}}})", wanted, part)] * 2
        if wanted.name == "Function":
            forms += [("({} >>> {})", function(wanted.parts[0], middle), function(middle, wanted.parts[1]))]
        if wanted.name == "Maybe" and not wanted.has_function:
            stated = str(wanted).replace("{", "{{").replace("}", "}}")
            forms += [(f"(Json.decode (show {{}}) :: {stated})", self.rng.choice([wanted, compared]))]
        form, *operands = self.rng.choice(forms)
        return form.format(*self.terms(operands, scope, depth))

    def conditional(self, wanted, scope, depth):
        return "(if {} then {} else {})".format(*self.terms([BOOL, wanted, wanted], scope, depth))

    def take_apart(self, wanted, scope, depth):
        matched = self.some_type(scope, lambda each: each.name in (*DATA, "List", "Tuple", "Int"))
        arms = []
        for _ in range(self.rng.randint(1, 2)):
            text, bound = self.pattern(matched, may_fail=True)
            # A guard keeps the arms after it from being redundant.
            test, body = self.terms([BOOL, wanted], scope + bound, depth)
            arms.append(f"{text} | {test} -> {body}")
        if matched.name in DATA:
            for name, fields in constructors(matched):
                text, bound = self.patterns(fields)
                arms.append(f"{name} {text} -> {self.term(wanted, scope + bound, depth - 1)}")
        else:
            text, bound = self.pattern(matched)
            arms.append(f"{text} -> {self.term(wanted, scope + bound, depth - 1)}")
        return f"(case {self.term(matched, scope, depth - 2)} of {'; '.join(arms[self.rng.randint(0, 1):])})"

    def let(self, wanted, scope, depth):
        defined = wanted if self.chance(0.4) else self.some_type(scope)
        text, bound = self.pattern(defined)
        value = self.term(defined, scope, depth - 1)
        return f"(let {text} = {value} in {self.term(wanted, scope + bound * 3, depth - 1)})"

    def apply(self, wanted, scope, depth):
        known = [each.parts[0] for _, each in scope if each.name == "Function" and each.parts[1] == wanted]
        argument = self.rng.choice(known) if known else self.some_type(scope)
        form = self.rng.choice(["({0} {1})", "({1} |> {0})", "({0} $ {1})"])
        return form.format(*self.terms([function(argument, wanted), argument], scope, depth))

    def definition(self, wanted, scope, depth):
        """A call of a new top-level function or constant."""
        name = self.fresh(self.prefix + "f")
        parameters = [self.some_type(scope) for _ in range(self.rng.randint(0, 2))]
        text, bound = self.patterns(parameters)
        signature = f"{name} :: {function(*parameters, wanted)}\n" if self.chance(0.5) else ""
        self.definitions.append(f"{signature}{name} {text} = {self.term(wanted, bound, depth - 1)}")
        return call(name, *self.terms(parameters, scope, depth))

    def update(self, kept, acc, scope, depth):
        """The next value of the accumulator `acc`, which is an expression that is cheap to repeat."""
        if kept.is_bounded:
            return self.term(kept, scope + [(acc, kept)] * 3, depth)
        if depth > 0 and self.chance(0.2):
            test = self.term(BOOL, scope + [(acc, kept)], depth - 1)
            then, otherwise = self.update(kept, acc, scope, depth - 1), self.update(kept, acc, scope, 0)
            return f"(if {test} then {then} else {otherwise})"
        if kept.name == "Record":
            field, part = self.rng.choice(list(zip(kept.fields, kept.parts)))
            return f"{{ {acc} | {field} = {self.update(part, f'{acc}.{field}', scope, depth)} }}"
        if kept.name == "Tuple":
            names = [self.fresh() for _ in kept.parts]
            parts = [self.update(part, name, scope, depth) for name, part in zip(names, kept.parts)]
            return f"(case {acc} of {compound(kept, names)} -> {compound(kept, parts)})"
        return self.grow(kept, acc, scope, depth)

    def grow(self, kept, acc, scope, depth):
        def new(wanted):
            return self.term(wanted, scope, depth - 1)

        def changer(part, ignored=""):
            name = self.fresh()
            return f"(\\{ignored}{name} -> {self.update(part, name, scope, depth - 1)})"

        first, last = (kept.parts or [kept])[0], (kept.parts or [kept])[-1]
        ways = {
            "List": [lambda: f"({new(first)} : {acc})", lambda: f"({acc} ++ [{new(first)}])",
                     lambda: f"(take 3 ({new(first)} : {acc}))", lambda: f"(tail {acc} ++ {new(kept)})",
                     lambda: f"(drop 2 {acc} ++ {new(first)} : take 2 {acc})",
                     lambda: f"({new(first)} : map {changer(first)} (reverse {acc}))"],
            "String": [lambda: f"({acc} ++ {new(kept)})", lambda: f"({new(kept)} ++ String.drop 1 {acc})"],
            "Bytes": [lambda: f"({acc} ++ {new(kept)})"],
            "Map": [lambda: f"(Map.insertWith {changer(last, '_ ')} {new(first)} {new(last)} {acc})",
                    lambda: f"(Map.alter (Maybe.map {changer(last)}) {new(first)} {acc})",
                    lambda: f"(Map.unionWith const {acc} {new(kept)})",
                    lambda: f"(Map.insert {new(first)} {new(last)} (Map.delete {new(first)} {acc}))"],
            "Set": [lambda: f"(Set.insert {new(first)} {acc})", lambda: f"(Set.union {new(kept)} {acc})"],
            "Maybe": [lambda: f"(Just (maybe {new(first)} {changer(first)} {acc}))"],
            "Tree": [lambda: f"(Fork {acc} {new(first)} {new(kept)})",
                     lambda: f"(case {acc} of Leaf -> {new(kept)}; Fork l x r -> Fork r x (Fork l {new(first)} Leaf))"],
            "Rose": [lambda: f"(case {acc} of Bud _ -> Rose 1 [{acc}]; Rose n kids -> Rose n (kids ++ [{new(kept)}]))",
                     lambda: f"(case {acc} of Bud _ -> Rose 2 []; Rose n ks -> Rose n (Rose n (take 1 ks) : ks))"],
            "Function": [lambda: f"({changer(last)} . {acc})"],
            "Action": [lambda: f"(case {acc} of Rest n -> Act (+ n) \"\"; Act f s -> Act ((+ {new(INT)}) . f) s)"],
        }
        return self.rng.choice(ways.get(kept.name, [lambda: new(kept)]))()

    def step(self, kept, item, scope, depth, result="{}"):
        """A function of an accumulator and an item."""
        acc, (text, bound) = self.fresh(), self.pattern(item)
        return f"(\\{acc} {text} -> {result.format(self.update(kept, acc, scope + bound, depth))})"

    def short_list(self, scope, depth):
        items = self.some_type(scope, lambda each: each.name == "List")
        return f"(take 6 {self.term(items, scope, depth - 1)})", items.parts[0]

    def fold(self, wanted, scope, depth):
        is_scan = wanted.name == "List" and self.chance(0.3)
        kept = wanted.parts[0] if is_scan else wanted
        items, item = self.short_list(scope, depth)
        form = "(scanl {} {} {})" if is_scan else self.rng.choice(["(foldl {} {} {})", "(foldr (flip {}) {} {})"])
        return form.format(self.step(kept, item, scope, depth - 1), self.term(kept, scope, depth - 2), items)

    def loop(self, wanted, scope, depth):
        """Tail calls, within one local function or between two."""
        names, count, acc = [self.fresh("go") for _ in range(self.rng.randint(1, 2))], self.fresh(), self.fresh()
        inner = scope + [(count, INT)]
        clauses = [f"{name} {count} {acc} = if {count} <= 0 then {acc} else "
                   f"{after} ({count} - 1) {self.update(wanted, acc, inner, depth - 1)}"
                   for name, after in zip(names, reversed(names))]
        start = self.term(wanted, scope, depth - 2)
        return f"(let {'; '.join(clauses)} in {names[0]} (mod {self.scalar(INT, scope)} 5) {start})"

    def recursion(self, wanted, scope, depth):
        """A walk down a list that is no tail call."""
        name, rest, acc = self.fresh("walk"), self.fresh(), self.fresh()
        items, item = self.short_list(scope, depth)
        text, bound = self.pattern(item)
        start, step = self.term(wanted, scope, depth - 2), self.update(wanted, acc, scope + bound, depth - 1)
        return (f"(let {name} [] = {start}; {name} ({text} : {rest}) = (let {acc} = {name} {rest} in {step}) "
                f"in {name} {items})")


def event_of(value):
    return Type("Record", (of("Maybe", TIME), of("Maybe", value)), ("time", "value"))
