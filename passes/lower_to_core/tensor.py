"""Lowers `tensor`. Most rules give a delayed `Array`, which is stored only if it must be."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from xdsl.dialects import arith, tensor
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, TensorType, f32, f64, i64
from xdsl.ir import Operation, SSAValue

from ...diagnostics import CompileError, Fault
from ...dialects import core
from ...dialects.upstream import tensor as more
from ..support.emitter import Values, constant_of
from .arrays import (
    Array,
    Indexed,
    Sizes,
    Splat,
    View,
    allocate,
    freeze,
    fresh_copy,
    row_major,
    stored,
    writable,
    write_all,
)
from .defaults import default_array
from .indices import Index, fold
from .lowering import Lowering
from .shapes import Slice, collapsed, groups_of, mixed, shaped, size_at
from .table import to_core

_SHORTEST_TABLE = 64

_MOST_ELEMENTS = 1 << 44


def new_sizes(lowering: Lowering, op: Operation, dynamic: Sequence[SSAValue]) -> Sizes:
    """The checked sizes of the array that `op` makes."""
    type = shaped(op.result_types[0])
    if (count := sum(size < 0 for size in type.get_shape())) != len(dynamic):
        raise CompileError(op, f"{type} needs {count} dynamic sizes, found {len(dynamic)}")
    sizes = mixed(type.get_shape(), lowering.indices(dynamic))
    if core.IN_BOUNDS in op.attributes:
        return sizes
    lowering.check_new_sizes(sizes)
    if isinstance(type, TensorType):  # Fusion may remove the allocation that would fail.
        count, message = lowering.product(sizes), "{} elements are too many for memory"
        lowering.require(lowering.test("ule", count, _MOST_ELEMENTS), Fault.MEMORY, message, count)
    return sizes


def checked_indices(
    lowering: Lowering, op: Operation, array: Array, indices: Sequence[Index]
) -> Sequence[Index]:
    if len(indices) != len(array.sizes):
        raise CompileError(op, f"expected {len(array.sizes)} indices, found {len(indices)}")
    if core.IN_BOUNDS not in op.attributes:
        lowering.check_indices(indices, array.sizes)
    return indices


def check_same_elements(op: Operation) -> None:
    if shaped(op.operand_types[0]).element_type != shaped(op.result_types[0]).element_type:
        raise CompileError(op, f"'{op.name}' cannot change the type of the elements")


def _writable(lowering: Lowering, value: SSAValue) -> View:
    return writable(lowering, lowering.array(value), lowering.layout(value.type))


# Making tensors


@to_core(tensor.EmptyOp)
def lower_empty(lowering: Lowering, op: tensor.EmptyOp) -> Array:
    sizes = new_sizes(lowering, op, op.dynamic_sizes)
    return default_array(lowering, shaped(op.tensor.type), sizes)


@to_core(tensor.SplatOp)
def lower_splat(lowering: Lowering, op: tensor.SplatOp) -> Array:
    return Splat(new_sizes(lowering, op, op.dynamicSizes), lowering.lowered(op.input))


@to_core(tensor.FromElementsOp)
def lower_from_elements(lowering: Lowering, op: tensor.FromElementsOp) -> Array:
    sizes = new_sizes(lowering, op, ())
    if (count := lowering.product(sizes)) != len(op.elements):
        raise CompileError(op, f"expected {count} elements, found {len(op.elements)}")
    if count == 1:
        return Splat(sizes, lowering.lowered(op.elements[0]))
    if (table := _constant_table(lowering, op)) is not None:
        layout = lowering.layout(op.result.type)
        return View.of_all(lowering, lowering.value(table), layout, sizes, frozen=True)
    flat = allocate(lowering, lowering.layout(op.result.type), (count,), uninitialized=True)
    for position, element in enumerate(op.elements):
        flat.write(lowering, [position], lowering.lowered(element), first=True)
    return _reshaped(lowering, freeze(lowering, flat), sizes)


def _constant_table(lowering: Lowering, op: tensor.FromElementsOp) -> core.ConstantOp | None:
    """A long list of constants is data, not code. A short one may yet be kept in registers."""
    type = shaped(op.result.type).element_type
    if len(op.elements) < _SHORTEST_TABLE or type not in (f32, f64, i64, core.index):
        return None
    numbers: list[Any] = [constant_of(lowering.scalar(each)) for each in op.elements]
    if None in numbers:
        return None
    table_type: Any = TensorType(type, [len(numbers)])
    return core.ConstantOp(DenseIntOrFPElementsAttr.from_list(table_type, numbers))


@to_core(more.GenerateOp)
def lower_generate(lowering: Lowering, op: more.GenerateOp) -> Array:
    def element(indices: Sequence[Index]) -> Values:
        return lowering.inline(op.body, list(map(lowering.word, indices)))

    sizes = new_sizes(lowering, op, op.dynamic_sizes)
    return _in_order_if_it_writes(lowering, op, Indexed(sizes, element))


def _in_order_if_it_writes(lowering: Lowering, op: Operation, array: Indexed) -> Array:
    if lowering.effects.may_write(op):
        layout = lowering.layout(op.result_types[0])
        return freeze(lowering, fresh_copy(lowering, array, layout, independent=False))
    return replace(array, reads_memory=lowering.effects.may_read(op))


@to_core(tensor.ConcatOp, reads_arrays=True)
def lower_concat(lowering: Lowering, op: tensor.ConcatOp) -> Array:
    axis, layout = op.dim.value.data, lowering.layout(op.result.type)
    if axis < 0:
        raise CompileError(op, f"the dimension must not be negative, found {axis}")
    arrays = {each: lowering.array(each) for each in op.inputs}
    parts = [arrays[each] for each in op.inputs]
    sizes = list(parts[0].sizes)
    sizes[axis] = lowering.total_size(part.sizes[axis] for part in parts)
    lowering.check_count(sizes)
    for part in parts:
        expected = [*sizes[:axis], part.sizes[axis], *sizes[axis + 1 :]]
        lowering.check_same_sizes(expected, part.sizes)
    result, start = allocate(lowering, layout, tuple(sizes), uninitialized=True), 0
    for part in parts:
        target = result.part(
            lowering.times(start, result.strides[axis]), part.sizes, result.strides
        )
        write_all(lowering, part, [target], first=True)
        start = lowering.plus(start, part.sizes[axis])
    return freeze(lowering, result)


@to_core(tensor.PadOp, reads_arrays=True)
def lower_pad(lowering: Lowering, op: tensor.PadOp) -> Array:
    source = lowering.indexable(op.source)
    low = mixed(op.static_low.get_values(), lowering.indices(op.low))
    high = mixed(op.static_high.get_values(), lowering.indices(op.high))
    for amount in chain(low, high):
        lowering.require(
            lowering.test("sge", amount, 0), Fault.VALUE, "padding {} is negative", amount
        )
    sizes = tuple(map(lowering.total_size, zip(source.sizes, low, high, strict=True)))
    lowering.check_count(sizes)

    def element(indices: Sequence[Index]) -> Values:
        inner = list(map(lowering.minus, indices, low))
        pairs = zip(inner, source.sizes, strict=True)
        return lowering.branch(
            lowering.all_of([lowering.test("ult", index, size) for index, size in pairs]),
            lambda: source.read(lowering, inner),
            lambda: lowering.inline(op.region, list(map(lowering.word, indices))),
        )

    padded = _in_order_if_it_writes(lowering, op, Indexed(sizes, element))
    return stored(lowering, padded, lowering.layout(op.result.type))


# Elements and slices


@to_core(tensor.DimOp, reads_arrays=True)
def lower_dim(lowering: Lowering, op: tensor.DimOp) -> Values:
    return [size_at(lowering, lowering.array(op.source).sizes, fold(lowering.scalar(op.index)))]


@to_core(more.RankOp, reads_arrays=True)
def lower_rank(lowering: Lowering, op: Operation) -> Values:
    return [lowering.index(shaped(op.operand_types[0]).get_num_dims())]


@to_core(tensor.ExtractOp, reads_arrays=True)
def lower_extract(lowering: Lowering, op: tensor.ExtractOp) -> Values:
    array = lowering.array(op.tensor)
    return array.read(lowering, checked_indices(lowering, op, array, lowering.indices(op.indices)))


@to_core(tensor.InsertOp, reads_arrays=True)
def lower_insert(lowering: Lowering, op: tensor.InsertOp) -> Array:
    element, result = lowering.lowered(op.scalar), _writable(lowering, op.dest)
    result.write(
        lowering, checked_indices(lowering, op, result, lowering.indices(op.indices)), element
    )
    return freeze(lowering, result)


@to_core(tensor.ExtractSliceOp, reads_arrays=True)
def lower_extract_slice(lowering: Lowering, op: tensor.ExtractSliceOp) -> Array:
    check_same_elements(op)
    place = Slice.of(op, lowering.indices(op.operands[1:]))
    part = place.apply(lowering, lowering.indexable(op.source), shaped(op.result.type))
    if any(isinstance(use.operation, _INSERTS) and use.index == 1 for use in op.source.uses):
        # A view would keep the source alive, and an insert would then copy all of it.
        return stored(lowering, part, lowering.layout(op.result.type))
    return part


@to_core(tensor.InsertSliceOp, reads_arrays=True)
def lower_insert_slice(lowering: Lowering, op: tensor.InsertSliceOp) -> Array:
    check_same_elements(op)
    source = lowering.array(op.source)
    if source.depth:  # It may read the destination, which must have no reader left when it thaws.
        source = stored(lowering, source, lowering.layout(op.source.type))
    write_slice(lowering, op, source, result := _writable(lowering, op.dest))
    return freeze(lowering, result)


def write_slice(lowering: Lowering, insertion: Operation, source: Array, whole: View) -> None:
    """Store `source` in the slice of `whole` that an `insert_slice` names."""
    place = Slice.of(insertion, lowering.indices(insertion.operands[2:]))
    target = place.apply(lowering, whole, shaped(insertion.operand_types[0]))
    lowering.check_same_sizes(target.sizes, source.sizes)
    write_all(lowering, source, [target], independent=not place.may_repeat)


_INSERTS = (tensor.InsertOp, tensor.InsertSliceOp)


# Shapes


def _reshaped(lowering: Lowering, whole: View, sizes: Sizes) -> View:
    return replace(whole, sizes=sizes, strides=row_major(lowering, sizes))


@to_core(tensor.CastOp, reads_arrays=True)
def lower_cast(lowering: Lowering, op: tensor.CastOp) -> Array:
    check_same_elements(op)
    return lowering.array(op.source)


@to_core(tensor.CollapseShapeOp)
def lower_collapse_shape(lowering: Lowering, op: tensor.CollapseShapeOp) -> Array:
    source = _whole(lowering, op)
    groups = groups_of(op, len(source.sizes), op.result.type.get_num_dims())
    return _reshaped(lowering, source, collapsed(lowering, source.sizes, groups))


@to_core(tensor.ExpandShapeOp)
def lower_expand_shape(lowering: Lowering, op: tensor.ExpandShapeOp) -> Array:
    source = _whole(lowering, op)
    return _reshaped(lowering, source, expanded_sizes(lowering, op, source)[0])


def expanded_sizes(
    lowering: Lowering, op: Operation, source: View
) -> tuple[Sizes, list[list[int]]]:
    """The checked sizes that an `expand_shape` asks for, and their groups."""
    static = op.properties["static_output_shape"].get_values()  # pyright: ignore
    sizes = mixed(static, lowering.indices(op.operands[1:]))
    groups = groups_of(op, len(sizes), len(source.sizes))
    lowering.check_new_sizes(sizes)
    lowering.check_same_sizes(collapsed(lowering, sizes, groups), source.sizes)
    return sizes, groups


@to_core(tensor.ReshapeOp)
def lower_reshape(lowering: Lowering, op: tensor.ReshapeOp) -> Array:
    source, shape = _whole(lowering, op), lowering.indexable(op.shape)
    rank = op.result.type.get_num_dims()
    lowering.check_same_sizes([rank], shape.sizes)
    words = [shape.read(lowering, [position])[0] for position in range(rank)]
    sizes = tuple(
        word if word.type == core.index else lowering.convert(arith.IndexCastOp, word, core.index)
        for word in words
    )
    lowering.check_new_sizes(sizes)
    lowering.check_same_sizes([lowering.product(sizes)], [lowering.product(source.sizes)])
    return _reshaped(lowering, source, sizes)


def _whole(lowering: Lowering, reshape: Operation) -> View:
    check_same_elements(reshape)
    source = reshape.operands[0]
    return stored(lowering, lowering.array(source), lowering.layout(source.type))
