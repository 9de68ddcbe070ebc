"""Evaluates affine expressions."""

import operator
from collections.abc import Sequence

from xdsl.dialects import arith
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)

from ...diagnostics import CompileError, Fault
from .indices import FoldingEmitter, Index


def evaluate_map(emit: FoldingEmitter, map: AffineMap, operands: Sequence[Index]) -> list[Index]:
    if len(operands) != (count := map.num_dims + map.num_symbols):
        raise CompileError(emit.location, f"the map takes {count} operands, found {len(operands)}")
    return [evaluate(emit, result, operands, map.num_dims) for result in map.results]


def evaluate(
    emit: FoldingEmitter, expression: AffineExpr, operands: Sequence[Index], dimensions: int
) -> Index:
    """`operands` are so many `dimensions`, then the symbols."""
    match expression:
        case AffineConstantExpr():
            if not -(1 << 63) <= expression.value < 1 << 63:
                raise CompileError(emit.location, f"{expression} does not fit in an index")
            return expression.value
        case AffineDimExpr():
            return operands[expression.position]
        case AffineSymExpr():
            return operands[dimensions + expression.position]
    assert isinstance(expression, AffineBinaryOpExpr)
    a, b = (evaluate(emit, each, operands, dimensions) for each in (expression.lhs, expression.rhs))
    if expression.kind == AffineBinaryOpKind.Add:
        return emit.plus(a, b)
    if expression.kind == AffineBinaryOpKind.Mul:
        return emit.times(a, b)
    if isinstance(b, int) and b <= 0:
        raise CompileError(emit.location, f"'{expression}' must divide by a positive number")
    message = "an affine map must divide by a positive number, found {}"
    emit.require(emit.test("sgt", b, 0), Fault.ZERO_DIVISION, message, b)
    if expression.kind == AffineBinaryOpKind.CeilDiv:
        return emit.combine(arith.CeilDivSIOp, lambda a, b: -(-a // b), a, b)
    floor = emit.combine(arith.FloorDivSIOp, operator.floordiv, a, b)
    is_remainder = expression.kind == AffineBinaryOpKind.Mod
    return emit.minus(a, emit.times(floor, b)) if is_remainder else floor


def linear_form(expression: AffineExpr, dimensions: int) -> tuple[int, list[int]] | None:
    """The constant term and each dimension's coefficient, unless the expression divides."""
    linear = (AffineBinaryOpKind.Add, AffineBinaryOpKind.Mul)
    if any(isinstance(e, AffineBinaryOpExpr) and e.kind not in linear for e in expression.dfs()):
        return None
    constant = expression.eval([0] * dimensions, [])
    units = ([int(d == unit) for d in range(dimensions)] for unit in range(dimensions))
    return constant, [expression.eval(unit, []) - constant for unit in units]
