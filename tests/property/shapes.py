"""The types of generated programs, the library's signatures, and random values of a type as JSON."""

import base64
import re
from pathlib import Path
from typing import NamedTuple

STDLIB = Path(__file__).resolve().parent.parent.parent / "stdlib"


class Type(NamedTuple):
    """`name` is a type's own, a variable's, or one of List, Tuple, Record and Function."""

    name: str
    parts: tuple = ()
    fields: tuple = ()

    def __str__(self):
        parts = [str(part) for part in self.parts]
        if self.name == "List":
            return f"[{parts[0]}]"
        if self.name == "Record":
            return "{ " + ", ".join(f"{field} :: {part}" for field, part in zip(self.fields, parts)) + " }"
        if self.name in ("Tuple", "Function"):
            return "(" + (", " if self.name == "Tuple" else " -> ").join(parts) + ")"
        return f"({self.name} {' '.join(parts)})" if parts else self.name

    @property
    def is_variable(self):
        return self.name.islower()

    @property
    def has_function(self):
        return self.name in ("Function", "Action") or any(part.has_function for part in self.parts)

    @property
    def is_bounded(self):
        """Whether all its values have about the same size."""
        fixed = ("Int", "Float", "Bool", "Time", "Colour", "Shape", "Tuple", "Record", "Maybe", "Either")
        return self.name in fixed and all(part.is_bounded for part in self.parts)

    def substitute(self, bound):
        return bound[self.name] if self.is_variable else self._replace(
            parts=tuple(part.substitute(bound) for part in self.parts))

    def variables(self):
        return [self.name] if self.is_variable else [name for part in self.parts for name in part.variables()]

    def match(self, concrete, bound):
        """Binds variables so that this becomes `concrete`, if it can."""
        if self.is_variable:
            return bound.setdefault(self.name, concrete) == concrete
        return ((self.name, self.fields, len(self.parts)) == (concrete.name, concrete.fields, len(concrete.parts))
                and all(part.match(other, bound) for part, other in zip(self.parts, concrete.parts)))


def of(name, *parts):
    return Type(name, parts)


def function(*parts):
    return parts[0] if len(parts) == 1 else of("Function", parts[0], function(*parts[1:]))


INT, FLOAT, BOOL, STRING, BYTES, TIME = map(Type, ("Int", "Float", "Bool", "String", "Bytes", "Time"))
A, B = Type("a"), Type("b")

# Each data type's parameters and constructors. The first constructor does not recurse.
BUILT_IN = {
    "Bool": ((), {"False": (), "True": ()}),
    "Maybe": ((A,), {"Nothing": (), "Just": (A,)}),
    "Either": ((A, B), {"Left": (A,), "Right": (B,)}),
}
DECLARED = {
    "Colour": ((), {"Red": (), "Green": (), "Blue": ()}),
    "Shape": ((), {"Dot": (), "Circle": (FLOAT,), "Box": (INT, INT)}),
    "Tree": ((A,), {"Leaf": (), "Fork": (of("Tree", A), A, of("Tree", A))}),
    "Rose": ((), {"Bud": (STRING,), "Rose": (INT, of("List", Type("Rose")))}),
    "Action": ((), {"Rest": (INT,), "Act": (function(INT, INT), STRING)}),
}
DATA = {**BUILT_IN, **DECLARED}


def constructors(data):
    parameters, declared = DATA[data.name]
    bound = {parameter.name: part for parameter, part in zip(parameters, data.parts)}
    return [(name, [field.substitute(bound) for field in fields]) for name, fields in declared.items()]


def declarations():
    for name, (parameters, declared) in DECLARED.items():
        choices = " | ".join(" ".join([constructor, *map(str, fields)]) for constructor, fields in declared.items())
        yield f"data {' '.join([name, *map(str, parameters)])} = {choices}"


def random_type(rng, depth=2, functions=True):
    def part():
        return random_type(rng, depth - 1, functions)

    def key():
        return random_type(rng, rng.choice([0, 0, depth - 1]), functions=False)

    def record():
        fields = tuple(rng.sample(["x", "y", "id", "type", "Name"], rng.randint(1, 3)))
        return Type("Record", tuple(part() for _ in fields), fields)

    if depth <= 0 or rng.random() < 0.2:
        return rng.choice([INT] * 6 + [FLOAT, STRING] * 3 + [BOOL, TIME, BYTES, of("Tuple"), Type("Colour"),
                                                             Type("Shape"), Type("Rose")])
    makers = [lambda: of("List", part())] * 4 + [record] * 2 + [
        lambda: of("Tuple", *(part() for _ in range(rng.randint(2, 3)))), lambda: of("Maybe", part()),
        lambda: of("Either", part(), part()), lambda: of("Tree", part()), lambda: of("Map", key(), part()),
        lambda: of("Set", key())]
    if functions:
        makers += [lambda: function(key(), part()), lambda: Type("Action")]
    return rng.choice(makers)()


class Signature(NamedTuple):
    name: str
    constraints: dict
    parameters: list
    result: Type


def parse_type(tokens):
    """Takes a type, without records, from the front of a list of tokens."""
    def atom():
        token = tokens.pop(0)
        if token not in "([":
            return FLOAT if token == "Duration" else Type(token)
        parts = [parse_type(tokens)]
        while tokens.pop(0) == ",":
            parts.append(parse_type(tokens))
        return of("List", *parts) if token == "[" else parts[0] if len(parts) == 1 else of("Tuple", *parts)

    head = atom()
    while tokens and tokens[0] not in ("->", ",", ")", "]"):
        head = head._replace(parts=(*head.parts, atom()))
    return function(head, parse_type(tokens)) if tokens and tokens[0] == "->" and tokens.pop(0) else head


def public_signatures():
    """Each public name of the library as users write it, with the text of its type."""
    documented = re.compile(r'^-- \|.*\n(?:--.*\n)*(?:foreign "\w+" )?(\w+) ::(.*(?:\n .*)*)', re.M)
    for path in sorted([*STDLIB.glob("*.sio"), *STDLIB.glob("prelude/*.sio")]):
        prefix = "" if path.parent.name == "prelude" else f"{path.stem}."
        for name, text in documented.findall(path.read_text()):
            yield prefix + name, " ".join(text.split())


def library():
    """The public functions on values, but for those that read from outside the program or take types of their own."""
    for name, text in public_signatures():
        if re.search("Stream|WindowMaker|Pattern|Json", text) or name.startswith("Signal.") or name in ("parameter",
                                                                                                        "table"):
            continue
        context, _, body = text.rpartition("=>")
        result, parameters = parse_type(re.findall(r"\w+|->|\S", body)), []
        while result.name == "Function":
            parameters.append(result.parts[0])
            result = result.parts[1]
        constraints = {variable: kind for kind, variable in re.findall(r"(\w+) (\w+)", context)}
        yield Signature(name, constraints, parameters, result)


INTS = [0, 1, 1, 2, 2, 3, 4, 5, 7, 10, 64, 255, 1000, -1, -2, -7, 2**63 - 1, 1 - 2**63]
FLOATS = [0.0, 0.5, 1.0, 1.5, 2.5, 0.1, 3.75, 100.0, -1.0, -0.25, 1e16, 1e300, 5e-324]
STRINGS = ["", "a", "b", "ab", "a,b", " x y ", "12", "-3.5", "Zoë", '"\\', "1\n2", "ff00", "aGk=", "%d/%m/%Y", "[1]"]


def random_json(rng, wanted, depth=2):
    def several(part):
        return [random_json(rng, part, depth - 1) for _ in range(rng.randint(0, 3) if depth > 0 else 0)]

    scalars = {"Int": INTS, "Float": FLOATS, "String": STRINGS, "Bool": [False, True],
               "Time": ["2024-02-29T23:59:59.999Z", "1969-12-31T23:59:59.000000001Z", "2001-01-01 00:02:00"],
               "Bytes": [base64.b64encode(text.encode()).decode() for text in STRINGS]}
    if wanted.name in scalars:
        return rng.choice(scalars[wanted.name])
    if wanted.name in ("List", "Set"):
        return several(wanted.parts[0])
    if wanted.name == "Map":
        return (dict if wanted.parts[0] == STRING else list)(several(of("Tuple", *wanted.parts)))
    if wanted.name == "Maybe":
        return random_json(rng, wanted.parts[0], depth) if rng.random() < 0.7 else None
    if wanted.name in ("Tuple", "Record"):
        parts = [random_json(rng, part, depth) for part in wanted.parts]
        return dict(zip(wanted.fields, parts)) if wanted.fields else parts
    name, fields = rng.choice(constructors(wanted)[:None if depth > 0 else 1])
    return {name: [random_json(rng, field, depth - 1) for field in fields]} if fields else name
