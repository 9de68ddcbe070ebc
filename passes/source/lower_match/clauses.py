"""Checks an arm's patterns against the scrutinees' types, and states them as a clause.

An *occurrence* is a part of a scrutinee. A *head* is what one look at an occurrence finds: a
constructor's name or a literal. A *clause* lists what must hold of the occurrences and which of
them the binders take. Structs, tuples and wildcards ask nothing, so they leave no trace in it:

    (Cons(%x, Nil), _, 3)    is    0 is Cons and then (0.Cons.1 is Nil; %x = 0.Cons.0); 2 is 3
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn

from xdsl.dialects.builtin import (
    AnyFloat,
    Float80Type,
    FloatAttr,
    IndexType,
    IntegerType,
    TupleType,
    f64,
    i1,
)
from xdsl.ir import Attribute

from ....diagnostics import CompileError, Note, Place
from ....dialects import adt, agg, patterns
from ....dialects.numbers import as_signed, width_of
from ....dialects.symbols import Symbols
from ...support.members import counted, declaration_notes, find_constructor, find_field

Head = str | int | float


@dataclass(eq=False)
class Occurrence:
    """A scrutinee, or a field of another occurrence. There is one object for each."""

    type: Attribute
    """In its normal spelling."""
    position: int
    parent: "Occurrence | None" = None
    constructor: str | None = None
    """What `parent` must be for this to exist; nothing if that is a struct or tuple."""
    fields: dict[str | None, list["Occurrence"]] = field(default_factory=dict)
    """By constructor, for those that some pattern opens."""


class Clause(NamedTuple):
    conditions: tuple["Test | Choice", ...] = ()
    bindings: tuple[tuple[int, Occurrence], ...] = ()


@dataclass(frozen=True, eq=False)
class Test:
    """`occurrence` has `head`, and its fields satisfy `then`."""

    occurrence: Occurrence
    head: Head
    then: Clause


class Choice(NamedTuple):
    """Some option holds. The first that does gives the bindings."""

    options: tuple[Clause, ...]


def all_of(clauses: Sequence[Clause]) -> Clause:
    return Clause(
        tuple(condition for clause in clauses for condition in clause.conditions),
        tuple(binding for clause in clauses for binding in clause.bindings),
    )


def any_of(options: Sequence[Clause]) -> Clause:
    """`options`, of which there is at least one, less those that can never be the first to hold."""
    live: list[Clause] = []
    for option in dict.fromkeys(options):
        live.append(option)
        if not option.conditions:
            break
    if len(live) == 1 or (not live[-1].conditions and not any(map(_binds, live))):
        return live[-1]
    return Clause((Choice(tuple(live)),))


def _binds(clause: Clause) -> bool:
    return bool(clause.bindings) or any(
        _binds(each.then) if isinstance(each, Test) else any(map(_binds, each.options))
        for each in clause.conditions
    )


class ClauseReader:
    """Reads the arms of one match. `normal` gives a type's one spelling."""

    def __init__(
        self, op: adt.MatchOp, symbols: Symbols, normal: Callable[[Attribute], Attribute]
    ) -> None:
        self.op = op
        self.symbols = symbols
        self.normal = normal
        self.arms = op.arms
        self.roots = [Occurrence(normal(type), i) for i, type in enumerate(op.operand_types)]
        self._arm = 0
        self._wanted: frozenset[int] = frozenset()

    def read(self, arm: int, wanted: Iterable[int] = ()) -> Clause:
        """The clause of an arm, with the `wanted` binders only."""
        self._arm, self._wanted = arm, frozenset(wanted)
        self._bound_by(patterns.Tuple(self.arms[arm].patterns))
        return self._read_all(self.arms[arm].patterns, self.roots)

    def fields_of(self, at: Occurrence, constructor: str) -> list[Occurrence]:
        return self._open(at, constructor, self.symbols.constructor(at.type, constructor).types)

    def _read_all(self, row: Sequence[patterns.Pattern], at: Sequence[Occurrence]) -> Clause:
        return all_of([self._read(*pair) for pair in zip(row, at, strict=True)])

    def _read(self, pattern: patterns.Pattern, at: Occurrence) -> Clause:
        match pattern:
            case patterns.Wildcard():
                return Clause()
            case patterns.Binder(position, inner):
                return all_of([self._read_binder(position, at), self._read(inner, at)])
            case patterns.Alternatives(options):
                return any_of([self._read(option, at) for option in options])
            case patterns.Literal(value):
                return Clause((Test(at, self._literal(value, at.type), Clause()),))
            case patterns.Constructor():
                return self._read_constructor(pattern, at)
            case patterns.Tuple():
                return self._read_tuple(pattern, at)
            case patterns.Struct():
                return self._read_struct(pattern, at)

    def _read_binder(self, position: int, at: Occurrence) -> Clause:
        written = self.arms[self._arm].body.block.args[position].type
        if self.normal(written) != at.type:
            self._fail(
                f"{self._binder_name(position)}: expected {at.type}, found {written}",
                *(declaration_notes(self.symbols, at.parent.type) if at.parent else ()),
            )
        return Clause((), ((position, at),) if position in self._wanted else ())

    def _read_constructor(self, pattern: patterns.Constructor, at: Occurrence) -> Clause:
        name = pattern.name
        if not isinstance(at.type, adt.DataType):
            self._mismatch(at.type, f"the constructor '{name}'")
        types = find_constructor(self.symbols, at.type, name, self._place).types
        if len(pattern.fields) != len(types):
            expected, found = counted(len(types), "field"), len(pattern.fields)
            self._fail_in(at.type, f"constructor '{name}': expected {expected}, found {found}")
        return Clause((Test(at, name, self._read_all(pattern.fields, self.fields_of(at, name))),))

    def _read_tuple(self, pattern: patterns.Tuple, at: Occurrence) -> Clause:
        if not isinstance(at.type, TupleType) or len(at.type.types) != len(pattern.fields):
            self._mismatch(at.type, f"a tuple of {len(pattern.fields)}")
        return self._read_all(pattern.fields, self._open(at, None, at.type.types))

    def _read_struct(self, pattern: patterns.Struct, at: Occurrence) -> Clause:
        if not isinstance(at.type, agg.StructType):
            self._mismatch(at.type, "a struct")
        fields = self._open(at, None, (each.type for each in self.symbols.fields(at.type)))
        clauses: dict[str, Clause] = {}
        for name, inner in pattern.fields:
            position = find_field(self.symbols, at.type, name, self._place)
            if name in clauses:
                self._fail(f"field '{name}' is matched twice")
            clauses[name] = self._read(inner, fields[position])
        return all_of(list(clauses.values()))

    def _open(
        self, at: Occurrence, constructor: str | None, types: Iterable[Attribute]
    ) -> list[Occurrence]:
        if constructor not in at.fields:
            at.fields[constructor] = [
                Occurrence(self.normal(type), position, at, constructor)
                for position, type in enumerate(types)
            ]
        return at.fields[constructor]

    def _literal(self, value: bool | int | float | str, type: Attribute) -> Head:
        """Literals that denote the same value of `type` give equal heads."""
        shown = (
            f'the literal "{value}"' if isinstance(value, str) else f"the literal {value}".lower()
        )
        match value:
            case str() if type == agg.string:
                head = value
            case bool() if type != i1:
                self._mismatch(type, shown)
            case int() if isinstance(type, IntegerType | IndexType):
                head = integer_head(value, type)
            case int() | float() if isinstance(type, AnyFloat):
                head = float_head(value, type)
            case _:
                self._mismatch(type, shown)
        if head is None:
            self._fail(f"{shown} does not fit in {type}")
        return head

    def _bound_by(self, pattern: patterns.Pattern) -> set[int]:
        """The binders of `pattern`, each of which must be bound exactly once however it matches."""
        parts = [self._bound_by(child) for child in patterns.children(pattern)]
        if isinstance(pattern, patterns.Alternatives):
            bound = set[int]().union(*parts)
            if missing := bound - bound.intersection(*parts):
                self._fail(f"{self._binder_name(min(missing))} must be bound in every alternative")
            return bound
        bound = {pattern.position} if isinstance(pattern, patterns.Binder) else set()
        for part in parts:
            if twice := bound & part:
                self._fail(f"{self._binder_name(min(twice))} is bound twice")
            bound |= part
        return bound

    def _binder_name(self, position: int) -> str:
        name = self.arms[self._arm].body.block.args[position].name_hint
        return f"binder %{name}" if name else f"binder {position}"

    def _mismatch(self, type: Attribute, found: str) -> NoReturn:
        self._fail_in(type, f"expected a pattern for {type}, found {found}")

    def _fail_in(self, type: Attribute, message: str) -> NoReturn:
        self._fail(message, *declaration_notes(self.symbols, type))

    def _fail(self, message: str, *notes: Note) -> NoReturn:
        raise CompileError(self._place, message, *notes)

    @property
    def _place(self) -> Place:
        return self.op.arm_location(self._arm)


def integer_head(value: int, type: IntegerType | IndexType) -> int | None:
    """The signed reading of `value`'s bits, or 0 or 1 for an `i1`; nothing if it does not fit."""
    span = 1 << width_of(type)
    if not -span // 2 <= value < span:
        return None
    return value & 1 if span == 2 else as_signed(value, type)


def float_head(value: float, type: AnyFloat) -> float | None:
    """`value` rounded to `type`; nothing if it does not fit."""
    try:
        rounded = FloatAttr(float(value), f64 if isinstance(type, Float80Type) else type).value.data
    except OverflowError:
        return None
    return rounded if math.isinf(rounded) == math.isinf(value) else None
