"""For random types and patterns, the checker and the lowering must agree with enumeration."""

import itertools
import random
import re
import warnings
from dataclasses import dataclass

import pytest
from running import module_of
from tanoak.backend.interpreter import Interpreter
from tanoak.diagnostics import CompileError, CompileWarning, RunError
from tanoak.dialects import adt
from tanoak.dialects import patterns as p
from tanoak.dialects.text import parse_module, print_module
from tanoak.passes.pipeline import run_passes

# Patterns name all but the last value of each scalar, which stands for the rest.
SCALARS = {"i64": [-1, 7, 5], "f64": [0.5, -2.0, 9.0], "!agg.string": ["", "zoë", "zoe"]}
SCALARS["i1"] = [False, True, True]
MAX_VALUES = 150


@dataclass(frozen=True)
class Type:
    text: str
    kind: str = "scalar"
    members: tuple = ()
    """Pairs of a name and a field's type, or of a constructor and its fields' types."""


I64 = Type("i64")


def values_of(type):
    if type.kind == "scalar":
        return list(dict.fromkeys(SCALARS[type.text]))
    if type.kind == "data":
        return [{name: fields} for name, types in type.members for fields in rows_of(types)]
    rows = rows_of([field for _, field in type.members])
    names = [name for name, _ in type.members]
    return rows if type.kind == "tuple" else [dict(zip(names, row, strict=True)) for row in rows]


def rows_of(types):
    return [list(row) for row in itertools.product(*map(values_of, types))]


def bind(pattern, value):
    """The naive matcher: the bindings, or None."""
    match pattern:
        case p.Wildcard():
            return {}
        case p.Binder(position, inner):
            return None if (found := bind(inner, value)) is None else {**found, position: value}
        case p.Literal(literal):
            *named, rest = next(each for each in SCALARS.values() if type(each[0]) is type(value))
            return {} if value == (literal if literal in named else rest) else None
        case p.Alternatives(options):
            return next((found for o in options if (found := bind(o, value)) is not None), None)
        case p.Constructor(name, fields):
            return bind(p.Tuple(fields), value[name]) if name in value else None
        case p.Struct(fields):
            return bind(
                p.Tuple([inner for _, inner in fields]), [value[name] for name, _ in fields]
            )
    parts = list(map(bind, pattern.fields, value))
    return None if None in parts else {key: part[key] for part in parts for key in part}


def spell(pattern):
    match pattern:
        case p.Wildcard():
            return "_"
        case p.Binder(_, inner):
            return f"({spell(inner)} as %x: i64)"
        case p.Literal(value):
            return f'"{value}"' if isinstance(value, str) else str(value).lower()
        case p.Alternatives(options):
            return f"({' | '.join(map(spell, options))})"
        case p.Constructor(name, fields):
            return f"{name}({', '.join(map(spell, fields))})"
        case p.Struct(fields):
            return "{" + ", ".join(f"{name}: {spell(inner)}" for name, inner in fields) + "}"
    return f"({''.join(spell(inner) + ', ' for inner in pattern.fields)})"


def holds_integer(type):
    if type.kind == "data":
        return any(holds_integer(field) for _, fields in type.members for field in fields)
    return type == I64 or any(holds_integer(field) for _, field in type.members)


class Program:
    """One match. Arm n gives 100 n plus its binder; a guard holds if `%limit` exceeds that."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        while True:
            self.declarations = ["adt.data @Option<a> { None, Some(!fn.var<a>) }"]
            self.types = [self.type(2) for _ in range(self.random.randint(1, 3))]
            sizes = [len(values_of(type)) for type in self.types]
            if (
                max(sizes) ** len(sizes) <= 4 * MAX_VALUES
                and len(rows_of(self.types)) <= MAX_VALUES
            ):
                break
        self.arms = [self.arm() for _ in range(self.random.randint(1, 7))]

    def type(self, depth):
        kind = self.random.choice(["scalar", "data", "data", "option", "tuple", "struct"])
        if kind == "scalar" or depth == 0:
            return Type(self.random.choice(["i64", *SCALARS]))
        if kind == "option":
            inner = self.type(depth - 1)
            members = (("None", ()), ("Some", (inner,)))
            return Type(f"!adt.data<@Option, {inner.text}>", "data", members)
        if kind == "data":
            names = "ABCD"[: self.random.randint(1, 4)]
            counts = self.random.choices([0, 0, 1, 1, 2], k=len(names))
            members = tuple(
                (name, tuple(self.type(depth - 1) for _ in range(count)))
                for name, count in zip(names, counts, strict=True)
            )
            listed = (f"{name}({', '.join(t.text for t in types)})" for name, types in members)
            return Type(self.declare("adt.data", listed), kind, members)
        members = tuple((name, self.type(depth - 1)) for name in "uv"[: self.random.randint(1, 2)])
        if kind == "tuple":
            return Type(f"tuple<{', '.join(t.text for _, t in members)}>", kind, members)
        listed = (f"{name}: {type.text}" for name, type in members)
        return Type(self.declare("agg.struct", listed), kind, members)

    def declare(self, op, members):
        name = f"@T{len(self.declarations)}"
        self.declarations.append(f"{op} {name} {{ {', '.join(members)} }}")
        return f"!{op}<{name}>"

    def arm(self):
        binds = any(map(holds_integer, self.types)) and self.random.random() < 0.6
        return self.row(self.types, binds), self.random.random() < 0.3

    def row(self, types, binds):
        holder = binds and self.random.choice([i for i, t in enumerate(types) if holds_integer(t)])
        return tuple(self.pattern(type, binds and i == holder) for i, type in enumerate(types))

    def pattern(self, type, binds):
        """If `binds`, one that binds one integer however it matches."""
        chance = self.random.random()
        if chance < 0.2:
            return p.Alternatives((self.pattern(type, binds), self.pattern(type, binds)))
        if binds and type == I64:
            return p.Binder(0, self.pattern(type, False) if chance < 0.5 else p.Wildcard())
        if not binds and chance < 0.5:
            return p.Wildcard()
        if type.kind == "scalar":
            return p.Literal(self.random.choice(SCALARS[type.text][:-1]))
        if type.kind == "data":
            fit = [each for each in type.members if not binds or any(map(holds_integer, each[1]))]
            name, fields = self.random.choice(fit)
            return p.Constructor(name, self.row(fields, binds))
        row = self.row([field for _, field in type.members], binds)
        if type.kind == "tuple":
            return p.Tuple(row)
        named = zip((name for name, _ in type.members), row, strict=True)
        return p.Struct(tuple(pair for pair in named if pair[1] != p.Wildcard())[::-1])

    def text(self, partial):
        parameters = "".join(f"%s{i}: {type.text}, " for i, type in enumerate(self.types))
        lines = [
            "func.func private @mark(%arm: i64, %x: i64) -> i64 {",
            "%sum = arith.addi %arm, %x : i64 func.return %sum : i64 }",
            f"func.func @f({parameters}%limit: i64) -> i64 {{",
            "%zero = arith.constant 0 : i64",
            f"%r = adt.match {'partial' * partial} "
            + ", ".join(f"%s{i}" for i in range(len(self.types)))
            + f" : {', '.join(type.text for type in self.types)} -> i64 {{",
        ]
        for number, (row, guarded) in enumerate(self.arms):
            x = "%x" if any(map(list, map(p.binders, row))) else "%zero"
            guard = f"if {{ %ok = arith.cmpi sgt, %limit, {x} : i64 adt.yield %ok : i1 }}"
            lines.append(
                f"case {', '.join(map(spell, row))} {guard * guarded} {{"
                f" %arm = arith.constant {100 * number} : i64"
                f" %y = func.call @mark(%arm, {x}) : (i64, i64) -> i64 adt.yield %y : i64 }}"
            )
        return "\n".join([*lines, "} func.return %r : i64 }", *self.declarations])

    def candidates(self, values):
        """The arms that match, with their binders, up to the first that has no guard."""
        for number, (row, guarded) in enumerate(self.arms):
            if (found := bind(p.Tuple(row), values)) is not None:
                yield number, found.get(0, 0), guarded
                if not guarded:
                    return

    def evaluate(self, values, limit):
        chosen = (
            100 * n + x for n, x, guarded in self.candidates(values) if not guarded or limit > x
        )
        return next(chosen, None)


FIRST_ARM_LINE = 6


def verdict(text):
    """The unreachable arms, and the missed value as a row of patterns."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", CompileWarning)
        try:
            run_passes(parse_module(text), ["type-check"])
            missed = None
        except CompileError as error:
            (diagnostic,) = error.diagnostics
            shown = re.fullmatch(r".* misses (.*?)( \(an arm .*)?", diagnostic.message)[1]
            holder = parse_module(
                f"builtin.module attributes {{t.row = #adt.patterns<{shown}>}} {{}}"
            )
            missed = holder.attributes["t.row"].data
    return {each.message.diagnostic.position.line - FIRST_ARM_LINE for each in caught}, missed


def assert_each_tag_is_tested_once(module):
    for op in module.walk():
        if isinstance(op, adt.SwitchOp):
            inner = (
                each for each in op.walk() if isinstance(each, adt.SwitchOp) and each is not op
            )
            assert all(each.scrutinee is not op.scrutinee for each in inner)


def check_program(seed):
    program = Program(seed)
    inputs = rows_of(program.types)
    unreachable, missed = verdict(program.text(partial=False))
    reached = {number for values in inputs for number, _, _ in program.candidates(values)}
    assert unreachable == set(range(len(program.arms))) - reached
    misses = [values for values in inputs if program.evaluate(values, limit=-9) is None]
    assert (missed is not None) == bool(misses)
    if missed is not None:
        shown = [values for values in inputs if bind(p.Tuple(missed), values) is not None]
        assert shown and all(values in misses for values in shown)

    lowered = module_of(program.text(partial=True), ["lower-match"])
    run_passes(lowered, ["type-check"])
    printed = print_module(lowered)
    assert "adt.match" not in printed
    assert printed.count("func.call @mark") == len(reached)
    assert printed.count("sgt") == sum(program.arms[number][1] for number in reached)
    assert_each_tag_is_tested_once(lowered)
    interpreter = Interpreter(lowered)
    missing = []
    for values, limit in itertools.product(inputs, [-9, 6, 9]):
        try:
            (found,) = interpreter.call("f", [*values, limit])
        except RunError as error:
            missing.append(([*values, limit], error.args[0]))
            found = None
        assert found == program.evaluate(values, limit), (values, limit)
    source = Interpreter(module_of(program.text(partial=True)))
    for arguments, message in missing[:: len(missing) // 2 + 1]:
        with pytest.raises(RunError, match="no arm matches") as caught:
            source.call("f", arguments)
        assert caught.value.args[0] == message


@pytest.mark.filterwarnings("ignore::tanoak.diagnostics.CompileWarning")
@pytest.mark.parametrize("first", range(0, 150, 50))
def test_checker_and_lowering_agree_with_enumeration(first):
    for seed in range(first, first + 50):
        try:
            check_program(seed)
        except Exception as error:
            error.add_note(f"seed {seed}:\n{Program(seed).text(partial=False)}")
            raise
