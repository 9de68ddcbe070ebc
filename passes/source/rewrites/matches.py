"""Folds a switch or a match whose outcome is known."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import NamedTuple

from xdsl.dialects import scf
from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ....dialects import adt, agg, patterns
from ...support.emitter import Emitter, Values, constant_of
from ..lower_match.clauses import float_head, integer_head
from .edits import as_scf_region, origin, read_back, replace_by_body, splice
from .fields import Fields


@dataclass
class SwitchOfMake(RewritePattern):
    """switch(make Some(a)) is the case for Some, on a"""

    fields: Fields

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: adt.SwitchOp, rewriter: PatternRewriter) -> None:
        if not isinstance(make := origin(op.scrutinee), adt.MakeOp):
            return
        body = dict(op.cases).get(make.constructor.data, op.default)
        parts = [_field_of(self.fields, _Part(make.result), at) for at in range(len(make.fields))]
        if body is not None and None not in (parts := parts[: len(body.block.args)]):
            replace_by_body(rewriter, op, body, _values(op, filter(None, parts), body.block.args))


@dataclass
class MatchOfKnown(RewritePattern):
    """A match is its first arm that matches, if those before it are known not to.

    With a guard it is `if guard then body else` the match without that arm.
    """

    fields: Fields

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: adt.MatchOp, rewriter: PatternRewriter) -> None:
        for position, arm in enumerate(op.arms):
            found = _all(map(partial(_match, self.fields), arm.patterns, map(_Part, op.scrutinees)))
            if found is _Outcome.FAILS:
                continue
            if found is _Outcome.UNKNOWN or (arm.guard and len(op.patterns) == 1):
                return
            values = _values(op, map(found.__getitem__, sorted(found)), arm.body.block.args)
            if arm.guard is None:
                replace_by_body(rewriter, op, arm.body, values)
            else:
                _branch_on_guard(rewriter, op, position, values)
            return


def _branch_on_guard(rewriter: PatternRewriter, op: adt.MatchOp, at: int, values: Values) -> None:
    arms = op.arms
    guard, body, moved = arms[at].guard, arms[at].body, rewriter.move_region_contents_to_new_regions
    assert guard is not None
    kept = [position for position in range(len(arms)) if position != at]
    others = [
        adt.Arm(arm.patterns, moved(arm.body), arm.guard and moved(arm.guard))
        for arm in map(arms.__getitem__, kept)
    ]
    rest = adt.MatchOp(op.scrutinees, others, op.result_types, op.partial is not None)
    rest.locate(op.own_location, [*map(op.arm_location, kept)])
    (holds,) = splice(rewriter, guard.block, values, op)
    then = as_scf_region(rewriter, body, values, op, op.result_types)
    rewriter.replace(op, scf.IfOp(holds, op.result_types, then, [rest, scf.YieldOp(*rest.results)]))


class _Outcome(Enum):
    FAILS = auto()
    UNKNOWN = auto()


class _Part(NamedTuple):
    """A part of a scrutinee: `value`, or else its field `key`, which must be read at run time."""

    value: SSAValue
    is_stopped: bool = False
    key: agg.Key | None = None


_Found = dict[int, _Part] | _Outcome
"""What each binder takes, if the pattern is known to match."""


def _match(fields: Fields, pattern: patterns.Pattern, part: _Part | None) -> _Found:
    def members(pairs: Iterable[tuple[agg.Key, patterns.Pattern]], whole: _Part) -> _Found:
        return _all(_match(fields, inner, _field_of(fields, whole, key)) for key, inner in pairs)

    if isinstance(pattern, patterns.Wildcard):
        return {}
    if part is None:
        return _Outcome.UNKNOWN
    match pattern, origin(part.value):
        case patterns.Binder(position, inner), _:
            return _all([{position: part}, _match(fields, inner, part)])
        case patterns.Alternatives(options), _:
            outcomes = (_match(fields, option, part) for option in options)
            return next((each for each in outcomes if each is not _Outcome.FAILS), _Outcome.FAILS)
        case _ if part.key is not None:
            return _Outcome.UNKNOWN
        case patterns.Constructor(name, inner), adt.MakeOp() as make:
            return (
                members(enumerate(inner), part) if make.constructor.data == name else _Outcome.FAILS
            )
        case patterns.Tuple(inner), _:
            return members(enumerate(inner), part)
        case patterns.Struct(named), _:
            return members(named, part)
        case patterns.Literal(str(text)), agg.StringOp() as string:
            return {} if string.value.data == text else _Outcome.FAILS
        case patterns.Literal(int() | float() as literal), _:
            return _match_number(literal, part.value)
        case _:
            return _Outcome.UNKNOWN


def _match_number(literal: float, value: SSAValue) -> _Found:
    number, type = constant_of(value), value.type
    if number is not None and isinstance(type, IntegerType | IndexType):
        is_equal = integer_head(int(literal), type) == integer_head(int(number), type)
    elif number is not None and isinstance(type, AnyFloat):
        is_equal = float_head(literal, type) == number
    else:
        return _Outcome.UNKNOWN
    return {} if is_equal else _Outcome.FAILS


def _all(outcomes: Iterable[_Found]) -> _Found:
    found = list(outcomes)
    bound = [each for each in found if isinstance(each, dict)]
    if len(bound) == len(found):
        return {position: part for each in bound for position, part in each.items()}
    return _Outcome.FAILS if _Outcome.FAILS in found else _Outcome.UNKNOWN


def _field_of(fields: Fields, whole: _Part, key: agg.Key) -> _Part | None:
    if not isinstance(make := origin(whole.value), agg.MakeOp | adt.MakeOp):
        return whole._replace(key=key)
    constructor = make.constructor.data if isinstance(make, adt.MakeOp) else None
    field = fields.find(whole.value, key, constructor)
    return field and _Part(make.fields[field.position], whole.is_stopped or field.stops)


def _values(op: Operation, parts: Iterable[_Part], binders: Sequence[SSAValue]) -> Values:
    def read(part: _Part, type: Attribute) -> SSAValue:
        value = part.value
        if part.key is not None:
            value = Emitter.before(op).value(agg.GetOp(value, part.key, type))
        return read_back(op, value, part.is_stopped, type)

    return [read(part, binder.type) for part, binder in zip(parts, binders, strict=True)]
