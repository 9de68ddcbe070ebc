"""Builds `linalg.generic` ops on tensors, and the tensors that they start from."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from xdsl.dialects import tensor
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    DenseArrayBase,
    TensorType,
    UnitAttr,
    i32,
)
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.dialects.linalg.ops import YieldOp
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineExpr, AffineMap

from ...dialects import core
from ...dialects.upstream.linalg import GenericOp
from ...dialects.upstream.linalg.base import element_types, map_attributes
from ..analysis.structured import Axis, Operand, loops_of
from .emitter import Emitter, Values


def generic(
    emit: Emitter,
    inputs: Sequence[Operand],
    output: Operand,
    body: Callable[..., Values],
    in_bounds: bool,
) -> SSAValue:
    """`body` takes an element of each operand. Loops may have any numbers, and run in their order.

    With `in_bounds`, the caller vouches that the sizes of the operands agree.
    """
    values, axes = zip(*inputs, output, strict=True)
    loops = tuple(sorted(loops_of([*inputs, output])))
    op = GenericOp.create(
        operands=values,
        result_types=[output.value.type],
        properties=_properties(axes, loops),
        attributes=_marks(in_bounds),
        regions=[emit.region(element_types(values), body, YieldOp)],
    )
    return emit.value(op)


def empty(emit: Emitter, element: Attribute, sizes: Values, in_bounds: bool = False) -> SSAValue:
    """With `in_bounds`, the caller vouches that an array of these sizes exists already."""
    types = [_tensor_type(element, len(sizes))]
    return emit.value(
        tensor.EmptyOp.create(operands=sizes, result_types=types, attributes=_marks(in_bounds))
    )


def splat(emit: Emitter, element: SSAValue, sizes: Values, in_bounds: bool = False) -> SSAValue:
    """As `empty`, with `element` at every index."""
    operands, types = [element, *sizes], [_tensor_type(element.type, len(sizes))]
    return emit.value(
        tensor.SplatOp.create(operands=operands, result_types=types, attributes=_marks(in_bounds))
    )


def _marks(in_bounds: bool) -> dict[str, Attribute]:
    return {core.IN_BOUNDS: UnitAttr()} if in_bounds else {}


@lru_cache(256)
def _tensor_type(element: Attribute, rank: int) -> TensorType:
    return TensorType(element, [DYNAMIC_INDEX] * rank)


@lru_cache(1024)
def _properties(
    operands: tuple[tuple[Axis, ...], ...], loops: tuple[int, ...]
) -> dict[str, Attribute]:
    """xDSL verifies each attribute that it makes, and most ops have one of a few sets of maps."""
    zero = AffineConstantExpr(0)
    dimensions = [
        AffineDimExpr(loops.index(loop)) if loop in loops else zero
        for loop in range(max(loops, default=0) + 1)
    ]

    def expression(axis: Axis) -> AffineExpr:
        if isinstance(axis, AffineExpr):
            return axis.replace_dims_and_symbols(dimensions, [])
        return zero if axis is None else dimensions[axis]

    maps = (AffineMap(len(loops), 0, tuple(map(expression, axes))) for axes in operands)
    parallel, reduction = IteratorTypeAttr.parallel(), IteratorTypeAttr.reduction()
    return {
        "indexing_maps": map_attributes(maps),
        "iterator_types": ArrayAttr(parallel if k in operands[-1] else reduction for k in loops),
        "operandSegmentSizes": DenseArrayBase.from_list(i32, [len(operands) - 1, 1]),
    }
