"""Interprets `affine`. A map's operands are its dimensions, then its symbols."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import inf
from typing import TYPE_CHECKING, Any

from xdsl.dialects import affine
from xdsl.dialects.builtin import AffineMapAttr, AffineSetAttr
from xdsl.ir import Operation
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstraintKind,
    AffineExpr,
    AffineMap,
)

from ...diagnostics import CompileError, Fault
from ...dialects import core
from ...dialects.numbers import as_signed
from . import arrays
from .arith import FLOAT_OPS
from .control import loop, points, steps
from .faults import Trap
from .machine import Frame, Meaning, Running, Scope, interprets
from .numbers import converter
from .views import Memref

if TYPE_CHECKING:
    from ...dialects.upstream.affine import ParallelOp

_OPERATORS: dict[AffineBinaryOpKind, Callable[[int, int], int]] = {
    AffineBinaryOpKind.Add: operator.add,
    AffineBinaryOpKind.Mul: operator.mul,
    AffineBinaryOpKind.Mod: operator.mod,
    AffineBinaryOpKind.FloorDiv: operator.floordiv,
    AffineBinaryOpKind.CeilDiv: lambda a, b: -(-a // b),
}

_CONSTRAINTS = {
    AffineConstraintKind.ge: operator.ge,
    AffineConstraintKind.le: operator.le,
    AffineConstraintKind.eq: operator.eq,
}


def _evaluate(map: AffineMap, operands: Sequence[int]) -> Sequence[int]:
    def value_of(expression: AffineExpr) -> int:
        if not isinstance(expression, AffineBinaryOpExpr):
            return expression.eval(operands[: map.num_dims], operands[map.num_dims :])
        a, b = value_of(expression.lhs), value_of(expression.rhs)
        if b <= 0 and expression.kind not in (AffineBinaryOpKind.Add, AffineBinaryOpKind.Mul):
            message = f"an affine map must divide by a positive number, found {b}"
            raise Trap(Fault.ZERO_DIVISION, message)
        return as_signed(_OPERATORS[expression.kind](a, b), core.index)

    return [value_of(result) for result in map.results]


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


_REDUCTIONS: dict[str, tuple[Meaning, float]] = {
    "addf": (operator.add, 0),
    "addi": (operator.add, 0),
    "mulf": (operator.mul, 1),
    "muli": (operator.mul, 1),
    "ori": (operator.or_, 0),
    "andi": (operator.and_, -1),
    "maximumf": (FLOAT_OPS["maximumf"], -inf),
    "minimumf": (FLOAT_OPS["minimumf"], inf),
}


@interprets("affine.parallel")
def _parallel(op: "ParallelOp", scope: Scope) -> Meaning:
    body, strides = scope.region(op.body), [step.value.data for step in op.steps]
    for kind in (each.data for each in op.reductions if each.data not in _REDUCTIONS):
        raise CompileError(op, f"the reduction '{kind}' is not supported by the interpreter")
    reductions = [_REDUCTIONS[each.data] for each in op.reductions]
    converters, split = list(map(converter, op.result_types)), len(op.bounds("lower")[1])

    def bounds(side: str, tightest: Meaning, operands: Sequence[int]) -> Iterator[int]:
        map, _, groups = op.bounds(side)
        for group in groups:
            yield tightest(_evaluate(replace(map, results=tuple(group)), operands))

    def run(frame: Frame, *operands: int) -> Running:
        lower, upper = (
            bounds("lower", max, operands[:split]),
            bounds("upper", min, operands[split:]),
        )
        totals = [to(neutral) for to, (_, neutral) in zip(converters, reductions, strict=True)]
        for point in points(list(map(steps, lower, upper, strides))):
            for at, term in enumerate((yield from body(frame, point))):
                totals[at] = converters[at](reductions[at][0](totals[at], term))
        return totals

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
