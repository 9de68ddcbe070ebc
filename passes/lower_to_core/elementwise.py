"""Lowers a scalar op on tensors to a delayed elementwise array."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute, Operation

from ..support.emitter import Values
from .arrays import Computed, Splat, allocate, write_all
from .half_floats import with_rounding
from .lowering import Lowering
from .shapes import shaped
from .table import Lowered

ScalarRule = Callable[[Lowering, Operation, Values, Sequence[Attribute]], Values]
"""Takes the op, its operands' leaves at one element, and the types of its results' leaves."""


def lower_elementwise(
    lowering: Lowering, op: Operation, scalar: ScalarRule = Lowering.repeat
) -> Lowered:
    scalar = with_rounding(op, scalar)
    if not any(isinstance(type, TensorType) for type in op.operand_types):
        types = lowering.leaf_types(op.result_types)
        return scalar(lowering, op, lowering.all_lowered(op.operands), types)
    types = lowering.leaf_types(shaped(type).element_type for type in op.result_types)

    def compute(elements: Sequence[Values]) -> Values:
        return scalar(lowering, op, [leaf for each in elements for leaf in each], types)

    arrays = {
        each: lowering.array(each) for each in op.operands if isinstance(each.type, TensorType)
    }
    sizes = next(iter(arrays.values())).sizes
    for array in arrays.values():
        lowering.check_same_sizes(sizes, array.sizes)
    operands = [arrays.get(each) or Splat(sizes, lowering.lowered(each)) for each in op.operands]
    computed = Computed(sizes, operands, lowering.here(compute))
    if len(op.results) == 1:
        return computed
    targets = [allocate(lowering, lowering.layout(t), sizes, True) for t in op.result_types]
    write_all(lowering, computed, targets, first=True)
    return lowering.frozen_leaves(targets, op.result_types)
