"""Interprets `agg` and `adt`. A struct or tuple is a sequence, and a string is a `str`."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from xdsl.dialects.builtin import IntegerType, i32
from xdsl.ir import Attribute

from ...diagnostics import Fault
from ...dialects import adt, agg, patterns
from ...dialects.patterns import Pattern
from ...dialects.symbols import Symbols
from . import arrays
from .faults import Trap, Violation, format_message
from .machine import Frame, Meaning, Running, Scope, define, interprets
from .numbers import converter

_Matcher = Callable[[Any, list[Any]], bool]
"""Says whether a value matches, and leaves what it binds in the list."""


class Data(NamedTuple):
    """A value of an algebraic data type."""

    constructor: str
    fields: Sequence[Any]


def text_of(code_points: Sequence[int]) -> str:
    """A number that is no code point gives the replacement character."""
    return "".join(chr(code) if 0 <= code < 0x110000 else "\ufffd" for code in code_points)


define({"agg.make": lambda *fields: fields, "agg.concat": lambda head, tail: head + tail})


@interprets("agg.get")
def _get(op: agg.GetOp, scope: Scope) -> Meaning:
    position = scope.symbols.known_position(op.aggregate.type, op.key)
    return lambda fields: fields[position]


@interprets("agg.with")
def _with(op: agg.WithOp, scope: Scope) -> Meaning:
    position = scope.symbols.known_position(op.aggregate.type, op.key)
    return lambda fields, value: (*fields[:position], value, *fields[position + 1 :])


@interprets("agg.string")
def _string(op: agg.StringOp, scope: Scope) -> Meaning:
    return lambda: op.value.data


@interprets("agg.code_points")
def _code_points(op: agg.CodePointsOp, scope: Scope) -> Meaning:
    if op.source.type == agg.string:
        return lambda text: arrays.from_elements(map(ord, text), [len(text)], i32)
    return lambda codes: text_of(codes.tolist())


@interprets("adt.make")
def _make(op: adt.MakeOp, scope: Scope) -> Meaning:
    constructor = op.constructor.data
    return lambda *fields: Data(constructor, fields)


@interprets("adt.switch")
def _switch(op: adt.SwitchOp, scope: Scope) -> Meaning:
    cases = {name: scope.region(body) for name, body in op.cases}
    default = None if op.default is None else scope.region(op.default)

    def run(frame: Frame, value: Data) -> Running:
        if value.constructor in cases:
            return (yield from cases[value.constructor](frame, value.fields))
        if default is None:
            raise Violation(f"there is no case for {value.constructor}")
        return (yield from default(frame, ()))

    return run


@interprets("adt.match")
def _match(op: adt.MatchOp, scope: Scope) -> Meaning:
    arms = [
        (
            _all_fields(scope.symbols, dict(enumerate(arm.patterns)), op.operand_types),
            len(arm.body.block.args),
            arm.guard and scope.region(arm.guard),
            scope.region(arm.body),
        )
        for arm in op.arms
    ]

    def run(frame: Frame, *scrutinees: Any) -> Running:
        for matches, binder_count, guard, body in arms:
            bound: list[Any] = [None] * binder_count
            if matches(scrutinees, bound) and (not guard or (yield from guard(frame, bound))[0]):
                return (yield from body(frame, bound))
        raise Trap(Fault.VALUE, _explain_miss(op, scope.symbols, scrutinees))

    return run


def _explain_miss(op: adt.MatchOp, symbols: Symbols, scrutinees: Sequence[Any]) -> str:
    """Only the words come from `lower-match`, so that both back ends give the same."""
    from ...passes.source.lower_match.clauses import ClauseReader, Head, Occurrence, integer_head
    from ...passes.source.lower_match.misses import trace_miss

    def value_at(at: Occurrence) -> Any:
        whole = scrutinees if at.parent is None else value_at(at.parent)
        return (whole.fields if isinstance(whole, Data) else whole)[at.position]

    def head_of(at: Occurrence) -> Head:
        value = value_at(at)
        if isinstance(at.type, IntegerType):
            return integer_head(value, at.type) or 0
        return value.constructor if isinstance(value, Data) else value

    message, numbers = trace_miss(ClauseReader(op, symbols, lambda type: type), head_of)
    return format_message(message, map(value_at, numbers))


def _field_patterns(symbols: Symbols, pattern: Pattern, type: Attribute) -> dict[int, Pattern]:
    if isinstance(pattern, patterns.Struct):
        return {symbols.known_position(type, name): part for name, part in pattern.fields}
    return dict(enumerate(patterns.children(pattern)))


def _all_fields(
    symbols: Symbols, fields: dict[int, Pattern], types: Sequence[Attribute]
) -> _Matcher:
    matchers = [(at, _matcher(symbols, pattern, types[at])) for at, pattern in fields.items()]
    return lambda values, bound: all(matches(values[at], bound) for at, matches in matchers)


def _matcher(symbols: Symbols, pattern: Pattern, type: Attribute) -> _Matcher:
    match pattern:
        case patterns.Wildcard():
            return lambda value, bound: True
        case patterns.Binder(position, inner):
            matches = _matcher(symbols, inner, type)

            def bind(value: Any, bound: list[Any]) -> bool:
                bound[position] = value
                return matches(value, bound)

            return bind
        case patterns.Literal(literal):
            wanted = literal if isinstance(literal, str) else converter(type)(literal)
            return lambda value, bound: value == wanted
        case patterns.Alternatives(options):
            matchers = [_matcher(symbols, option, type) for option in options]
            return lambda value, bound: any(matches(value, bound) for matches in matchers)
        case patterns.Constructor(name, parts):
            types = symbols.constructor(type, name).types
            matches = _all_fields(symbols, dict(enumerate(parts)), types)
            return lambda value, bound: value.constructor == name and matches(value.fields, bound)
        case _:
            types = [field.type for field in symbols.fields(type)]
            return _all_fields(symbols, _field_patterns(symbols, pattern, type), types)
