"""Lowers `arith`: constants, selects on any type, and checked integer division."""

from collections.abc import Sequence
from typing import Any

from xdsl.dialects import arith
from xdsl.dialects.builtin import (
    ComplexType,
    DenseIntOrFPElementsAttr,
    DenseResourceAttr,
    FloatAttr,
    IntegerAttr,
    TensorType,
)
from xdsl.ir import Attribute, Operation, SSAValue

from ...diagnostics import CompileError, Fault
from ...dialects import ad, core
from ...dialects.numbers import as_unsigned, held_as, is_half, width_of
from ...dialects.resources import describe_missing
from ...dialects.upstream import arith as more
from ..support.emitter import Values, constant_of, name_value
from .arrays import Array, Computed, Splat, View, row_major
from .elementwise import lower_elementwise
from .indices import Truth
from .lowering import Lowering
from .shapes import shaped
from .table import Lowered, to_core

_SIGNED_DIVISIONS = (arith.DivSIOp, arith.RemSIOp, arith.FloorDivSIOp, arith.CeilDivSIOp)
_UNSIGNED_DIVISIONS = (arith.DivUIOp, arith.RemUIOp, arith.CeilDivUIOp)

to_core(*arith.Arith.operations, *more.OPERATIONS, reads_arrays=True)(lower_elementwise)


@to_core(arith.ConstantOp)
def lower_constant(lowering: Lowering, op: arith.ConstantOp) -> Lowered:
    if isinstance(op.value, IntegerAttr | FloatAttr):
        number = lowering.constant(op.value.value.data, held_as(op.result.type))
        return [name_value(number, op.result.name_hint)]
    if isinstance(op.value, DenseResourceAttr):
        raise CompileError(op, describe_missing(op.value))
    if not isinstance(op.value, DenseIntOrFPElementsAttr) or op.result.type.name != "tensor":
        raise CompileError(op, f"this constant of type {op.result.type} cannot be compiled")
    return dense_array(lowering, op.value)


def dense_array(lowering: Lowering, table: DenseIntOrFPElementsAttr) -> Array:
    type, data = shaped(table.type), table.data.data
    layout, sizes = lowering.layout(type), type.get_shape()
    width = len(data) // max(len(table), 1)
    if data == data[:width] * len(table):
        first = next(table.iter_values(), (0,) * len(layout.data))
        parts = zip(first if isinstance(first, tuple) else [first], layout.data, strict=True)
        return Splat(sizes, [lowering.constant(number, slot.type) for number, slot in parts])
    if not isinstance(type.element_type, ComplexType):
        return View.of_all(lowering, constant_object(lowering, table), layout, sizes, frozen=True)
    part = type.element_type.element_type
    floats = constant_object(lowering, table.new([TensorType(part, [*sizes, 2]), table.data]))
    strides = row_major(lowering, [*sizes, 2])[:-1]
    views = [View(sizes, floats, core.Layout.scalar(part), at, strides, True) for at in (0, 1)]
    return Computed(sizes, views, lambda parts: [*parts[0], *parts[1]])


def constant_object(lowering: Lowering, table: DenseIntOrFPElementsAttr) -> SSAValue:
    """An array of real numbers that is never written."""
    if is_half(element := table.get_element_type()):
        held: Any = TensorType(held_as(element), table.get_shape())
        table = DenseIntOrFPElementsAttr.from_list(held, list[Any](table.iter_values()))
    return lowering.value(core.ConstantOp(table))


@to_core(arith.SelectOp, reads_arrays=True)
def lower_select(lowering: Lowering, op: arith.SelectOp) -> Lowered:
    if isinstance(op.cond.type, TensorType):
        return lower_elementwise(lowering, op, _select_leaves)
    return _select_leaves(lowering, op, lowering.all_lowered(op.operands), ())


def _select_leaves(
    lowering: Lowering, op: Operation, operands: Values, _: Sequence[Attribute]
) -> Values:
    if ad.EXTREMUM in op.attributes:
        return lowering.repeat(op, operands, [operands[1].type])
    condition, *leaves = operands
    chosen, other = leaves[: len(leaves) // 2], leaves[len(leaves) // 2 :]
    if any(core.is_pointer(leaf.type) for leaf in leaves):
        return lowering.branch(condition, lambda: chosen, lambda: other)
    return [lowering.select(condition, a, b) for a, b in zip(chosen, other, strict=True)]


@to_core(*_SIGNED_DIVISIONS, *_UNSIGNED_DIVISIONS, reads_arrays=True)
def lower_division(lowering: Lowering, op: Operation) -> Lowered:
    return lower_elementwise(lowering, op, _divide)


def _divide(
    lowering: Lowering, op: Operation, operands: Values, types: Sequence[Attribute]
) -> Values:
    def differs(value: SSAValue, number: int) -> Truth:
        if (known := constant_of(value)) is not None:
            return as_unsigned(known - number, value.type) != 0
        other = lowering.constant(number, value.type)
        return lowering.once(("ne", value, number), lambda: lowering.compare("ne", value, other))

    dividend, divisor = operands
    lowering.require(differs(divisor, 0), Fault.ZERO_DIVISION, "integer division by zero")
    if isinstance(op, _SIGNED_DIVISIONS):
        lowest = -(1 << width_of(dividend.type) - 1)
        fits = lowering.any_of([differs(divisor, -1), differs(dividend, lowest)])
        lowering.require(fits, Fault.OVERFLOW, "integer division overflows")
    return lowering.repeat(op, operands, types)
