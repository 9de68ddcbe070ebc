"""Gives one spelling to the memref layouts that MLIR treats alike."""

from typing import Any

from xdsl.dialects.builtin import AffineMapAttr, MemRefType, NoneAttr, StridedLayoutAttr
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
)

_Coefficients = dict[int | None, int | None]
"""By dimension, and by None for the constant term. One that depends on a symbol is None."""


def with_usual_layout(type: MemRefType[Any]) -> MemRefType[Any]:
    """An identity map becomes no layout, and a linear one `strided<...>`."""
    rank = type.get_num_dims()
    if not isinstance(type.layout, AffineMapAttr) or (map := type.layout.data).num_dims != rank:
        return type
    if map == AffineMap.identity(rank):
        layout = NoneAttr()
    elif len(map.results) == 1 and (found := _coefficients(map.results[0])) is not None:
        strides = [found.get(axis, 0) for axis in range(rank)]
        if any(each is not None and abs(each) >= 1 << 63 for each in found.values()):
            return type
        layout = StridedLayoutAttr(strides, found.get(None, 0))
    else:
        return type
    return MemRefType(type.element_type, type.shape, layout, type.memory_space)


def _coefficients(expression: AffineExpr) -> _Coefficients | None:
    """None if the expression is not linear in the dimensions."""
    if isinstance(expression, AffineDimExpr):
        return {expression.position: 1}
    if not isinstance(expression, AffineBinaryOpExpr):
        return {None: expression.value if isinstance(expression, AffineConstantExpr) else None}
    left, right = _coefficients(expression.lhs), _coefficients(expression.rhs)
    if left is None or right is None:
        return None
    if expression.kind == AffineBinaryOpKind.Add:
        pairs = {key: (left.get(key, 0), right.get(key, 0)) for key in left | right}
        return {key: None if a is None or b is None else a + b for key, (a, b) in pairs.items()}
    for terms, other in ((left, right), (right, left)):
        if expression.kind == AffineBinaryOpKind.Mul and list(other) == [None]:
            if (factor := other[None]) is None:
                return dict.fromkeys(terms)
            return {key: None if a is None else a * factor for key, a in terms.items()}
    return None
