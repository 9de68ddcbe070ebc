"""`affine`. A map's operands are its dimensions, then its symbols."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects import affine
from xdsl.dialects.builtin import AffineMapAttr, AffineSetAttr
from xdsl.ir import Operation
from xdsl.ir.affine import AffineConstraintKind, AffineMap

from ...diagnostics import Fault
from . import arrays
from .control import loop, steps
from .machine import Frame, Meaning, Running, Scope, Trap, interprets
from .views import Memref

_CONSTRAINTS = {
    AffineConstraintKind.ge: operator.ge,
    AffineConstraintKind.le: operator.le,
    AffineConstraintKind.eq: operator.eq,
}


def _evaluate(map: AffineMap, operands: Sequence[int]) -> Sequence[int]:
    try:
        return map.eval(operands[: map.num_dims], operands[map.num_dims :])
    except ZeroDivisionError:
        raise Trap(Fault.ZERO_DIVISION, "integer division by zero") from None


def _map_of(op: Operation) -> Callable[[Sequence[int]], Sequence[int]]:
    map = op.get_attr_or_prop("map")
    if not isinstance(map, AffineMapAttr):
        return lambda operands: operands
    return lambda operands: _evaluate(map.data, operands)


@interprets("affine.apply", "affine.min", "affine.max")
def _apply(op: Operation, scope: Scope) -> Meaning:
    results, choose = _map_of(op), max if op.name == "affine.max" else min
    return lambda *operands: choose(results(operands))


@interprets("affine.load")
def _load(op: Operation, scope: Scope) -> Meaning:
    indices = _map_of(op)
    return lambda source, *operands: arrays.load(source.array, *indices(operands))


@interprets("affine.store")
def _store(op: Operation, scope: Scope) -> Meaning:
    indices = _map_of(op)

    def run(value: Any, target: Memref, *operands: int) -> None:
        arrays.store(value, target.array, *indices(operands))

    return run


@interprets("affine.for")
def _for(op: affine.ForOp, scope: Scope) -> Meaning:
    body, step = scope.region(op.body), op.step.value.data
    middle = len(op.lowerBoundOperands)
    end = middle + len(op.upperBoundOperands)

    def run(frame: Frame, *operands: Any) -> Running:
        lower = max(_evaluate(op.lowerBoundMap.data, operands[:middle]))
        upper = min(_evaluate(op.upperBoundMap.data, operands[middle:end]))
        return (yield from loop(frame, body, steps(lower, upper, step), operands[end:]))

    return run


@interprets("affine.if")
def _if(op: Operation, scope: Scope) -> Meaning:
    then, otherwise = map(scope.region, op.regions)
    condition = op.get_attr_or_prop("condition")
    assert isinstance(condition, AffineSetAttr)
    constraints = condition.data.constraints
    differences = tuple(each.lhs - each.rhs for each in constraints)
    sides = AffineMap(condition.data.num_dims, condition.data.num_symbols, differences)

    def run(frame: Frame, *operands: int) -> Running:
        values = zip(constraints, _evaluate(sides, operands), strict=True)
        holds = all(_CONSTRAINTS[each.kind](value, 0) for each, value in values)
        return (yield from (then if holds else otherwise)(frame, ()))

    return run
