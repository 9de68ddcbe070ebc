"""Lowers `memref` to strided views of mutable, reference-counted objects."""

from collections.abc import Sequence
from dataclasses import replace

from xdsl.dialects import memref
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, MemRefType
from xdsl.ir import Attribute, BlockArgument, Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineDimExpr

from ...diagnostics import CompileError, Fault
from ...dialects import agg, core
from ...dialects.leaves import stored_strides
from ...dialects.upstream import memref as more
from ..support.emitter import Values
from .agg import selected
from .arith import constant_object, dense_array
from .arrays import Array, View, allocate, fresh_copy, row_major, stored, write_all
from .defaults import new_memref
from .indices import Index, fold
from .lowering import Lowering
from .shapes import Slice, collapsed, groups_of, leaves_of, shaped, size_at
from .table import to_core
from .tensor import (
    check_same_elements,
    checked_indices,
    expanded_sizes,
    lower_rank,
    new_sizes,
)

_NEVER_READ = (memref.ReinterpretCastOp, memref.DeallocOp)

to_core(memref.RankOp)(lower_rank)


def result_leaves(lowering: Lowering, op: Operation, view: View) -> Values:
    if op.operands and isinstance(op.operand_types[0], MemRefType):
        check_same_elements(op)
    return leaves_of(lowering, view, shaped(op.result_types[0]))


def load(lowering: Lowering, op: Operation, indices: Sequence[Index]) -> Values:
    """Of a struct, only the fields that are used are read."""
    view = lowering.view(op.operands[0])
    indices = checked_indices(lowering, op, view, indices)
    if (slots := _slots_used(lowering, op.results[0])) is None:
        return view.read(lowering, indices)
    leaves = [lowering.index(0)] * len(view.layout.data)  # Nothing looks at these zeros.
    for slot, leaf in zip(slots, view.read(lowering, indices, slots), strict=True):
        leaves[slot] = leaf
    return leaves


def store(lowering: Lowering, op: Operation, indices: Sequence[Index]) -> Values:
    element, view = lowering.lowered(op.operands[0]), lowering.view(op.operands[1])
    indices = checked_indices(lowering, op, view, indices)
    if isinstance(update := op.operands[0].owner, agg.WithOp) and _updates_in_place(update):
        _, place = selected(lowering, update)
        view.write(lowering, indices, element[place], start=place.start)
    else:
        view.write(lowering, indices, element, first=core.UNINITIALIZED in op.attributes)
    return ()


def _slots_used(lowering: Lowering, loaded: SSAValue) -> list[int] | None:
    """The slots of a loaded value that are read, or None if it is used whole."""
    slots: set[int] = set()
    for use in loaded.uses:
        if isinstance(user := use.operation, agg.GetOp):
            _, place = selected(lowering, user)
            slots.update(range(place.start, place.stop))
        elif not (isinstance(user, agg.WithOp) and use.index == 0 and _updates_in_place(user)):
            return None
    return sorted(slots)


def _updates_in_place(update: agg.WithOp) -> bool:
    """Whether the op before loads a struct, and the op after stores it back with one new field."""
    before, after = update.prev_op, update.next_op
    return (
        isinstance(before, memref.LoadOp)
        and isinstance(after, memref.StoreOp)
        and update.aggregate is before.res
        and update.results[0].has_one_use()
        and [*after.operands] == [*update.results, *before.operands]
    )


def copy_into(lowering: Lowering, source: Array, target: View, is_new: bool = False) -> None:
    """As if all of `source` were read before anything is written.

    A target that `is_new` has never been written, and shares no memory with `source`.
    """
    lowering.check_same_sizes(target.sizes, source.sizes)
    if is_new:
        write_all(lowering, source, [target], first=True)
        return
    apart = isinstance(source, View) and _are_apart(lowering, source.object, target.object)
    if not (source.stable or apart):
        source = stored(lowering, source, target.layout)
    distinct = target.strides == row_major(lowering, target.sizes)
    write_all(lowering, source, [target], independent=distinct)


def _are_apart(lowering: Lowering, a: SSAValue, b: SSAValue) -> bool:
    """Whether two refs are sure to be to different objects."""

    def is_new(ref: SSAValue) -> bool:
        return isinstance(ref, OpResult) and isinstance(ref.op, core.AllocOp | core.ThawOp)

    def is_parameter(ref: SSAValue) -> bool:
        return isinstance(ref, BlockArgument) and ref.block is lowering.entry

    def has_no_alias_yet(ref: SSAValue) -> bool:
        return ref.owner.parent is lowering.point.block and ref.first_use is None

    return a is not b and any(
        is_new(new) and (is_new(other) or is_parameter(other) or has_no_alias_yet(new))
        for new, other in ((a, b), (b, a))
    )


# Allocation


@to_core(memref.AllocOp, memref.AllocaOp)
def lower_alloc(lowering: Lowering, op: memref.AllocOp | memref.AllocaOp) -> Values:
    sizes, type = new_sizes(lowering, op, op.dynamic_sizes), op.memref.type
    if lowering.product(sizes) == 1 and not type.get_offset() and _is_written_first(op.memref):
        return result_leaves(lowering, op, allocate(lowering, lowering.layout(type), sizes))
    if core.UNINITIALIZED in op.attributes:
        blank = allocate(lowering, lowering.layout(type), sizes, uninitialized=True)
        return result_leaves(lowering, op, blank)
    return result_leaves(lowering, op, new_memref(lowering, type, sizes))


def _is_written_first(cell: OpResult) -> bool:
    """Whether a store fills a cell at once, so that it needs no default value."""
    op = cell.op.next_op
    while op is not None and op.dialect_name() in ("arith", "agg") and cell not in op.operands:
        op = op.next_op
    return isinstance(op, memref.StoreOp) and op.memref is cell


@to_core(more.ReallocOp)
def lower_realloc(lowering: Lowering, op: more.ReallocOp) -> Values:
    source, sizes = lowering.view(op.source), new_sizes(lowering, op, op.operands[1:])
    result = new_memref(lowering, op.result.type, sizes)
    kept = (lowering.least(source.sizes[0], sizes[0]),)
    write_all(lowering, replace(source, sizes=kept), [replace(result, sizes=kept)])
    return result_leaves(lowering, op, result)


@to_core(memref.DeallocOp)
def lower_dealloc(lowering: Lowering, op: memref.DeallocOp) -> Values:
    return ()


@to_core(memref.AllocaScopeOp)
def lower_alloca_scope(lowering: Lowering, op: memref.AllocaScopeOp) -> Values:
    return lowering.inline(op.scope)


@to_core(memref.GetGlobalOp)
def lower_get_global(lowering: Lowering, op: memref.GetGlobalOp) -> Values:
    declaration = lowering.symbols.lookup(op.name_)
    if not isinstance(declaration, memref.GlobalOp) or declaration.type != op.memref.type:
        raise CompileError(op, f"{op.name_} is not a memref.global of type {op.memref.type}")
    only_loaded = all(use.operation.name.endswith(".load") for use in op.memref.uses)
    table = declaration.properties.get("initial_value")
    is_stored = any(use.operation.name.endswith(".store") and use.index for use in op.memref.uses)
    is_only_read = only_loaded or (declaration.constant and not is_stored)
    if not isinstance(table, DenseIntOrFPElementsAttr) or not is_only_read:
        raise CompileError(op, f"{op.name_} must have an initial value, and may only be read")
    layout = lowering.layout(op.memref.type)
    if only_loaded and len(layout.data) == 1:
        object = constant_object(lowering, table)
        view = View.of_all(lowering, object, layout, op.memref.type.get_shape(), frozen=False)
    else:
        view = fresh_copy(lowering, dense_array(lowering, table), layout)
    return result_leaves(lowering, op, view)


# Elements


@to_core(memref.LoadOp)
def lower_load(lowering: Lowering, op: memref.LoadOp) -> Values:
    return load(lowering, op, lowering.indices(op.indices))


@to_core(memref.StoreOp)
def lower_store(lowering: Lowering, op: memref.StoreOp) -> Values:
    return store(lowering, op, lowering.indices(op.indices))


@to_core(memref.CopyOp)
def lower_copy(lowering: Lowering, op: memref.CopyOp) -> Values:
    source, target = lowering.view(op.source), lowering.view(op.destination)
    copy_into(lowering, source, target, core.UNINITIALIZED in op.attributes)
    return ()


# Views


@to_core(memref.DimOp)
def lower_dim(lowering: Lowering, op: memref.DimOp) -> Values:
    return [size_at(lowering, lowering.view(op.source).sizes, fold(lowering.scalar(op.index)))]


@to_core(memref.CastOp, memref.AssumeAlignmentOp)
def lower_cast(lowering: Lowering, op: Operation) -> Values:
    return result_leaves(lowering, op, lowering.view(op.operands[0]))


@to_core(memref.SubviewOp)
def lower_subview(lowering: Lowering, op: memref.SubviewOp) -> Values:
    place = Slice.of(op, lowering.indices(op.operands[1:]))
    view = place.apply(lowering, lowering.view(op.source), op.result.type)
    return result_leaves(lowering, op, view)


def _base(lowering: Lowering, view: View, type: Attribute) -> Index:
    """Where the buffer starts that the offset in `type` counts from."""
    assert isinstance(type, MemRefType)
    stated = type.get_offset()
    return 0 if stated is None else lowering.minus(view.offset, stated)


@to_core(memref.ExtractStridedMetaDataOp)
def lower_metadata(lowering: Lowering, op: memref.ExtractStridedMetaDataOp) -> Values:
    view = lowering.view(op.source)
    start = _base(lowering, view, op.source.type)
    base = [view.object, lowering.word(start)]
    if not all(isinstance(use.operation, _NEVER_READ) for use in op.base_buffer.uses):
        base = _readable_base(lowering, view, start, op.base_buffer.type)
    numbers = [lowering.minus(view.offset, start), *view.sizes, *view.strides]
    return [*base, *map(lowering.word, numbers)]


def _readable_base(lowering: Lowering, view: View, start: Index, type: MemRefType) -> Values:
    """Nothing checks an access at rank 0, so a base with no element to point at gets a new one."""
    exists = lowering.test("ult", start, lowering.value(core.LengthOp(view.object)))
    empty = lowering.test("eq", lowering.product(view.sizes), 0)
    message = "the base buffer is out of bounds: it starts at element {}"
    lowering.require(lowering.any_of([exists, empty]), Fault.INDEX, message, start)
    return lowering.branch(
        exists,
        lambda: [view.object, lowering.word(start)],
        lambda: leaves_of(lowering, new_memref(lowering, type, ()), type),
    )


@to_core(memref.ReinterpretCastOp)
def lower_reinterpret_cast(lowering: Lowering, op: memref.ReinterpretCastOp) -> Values:
    source = lowering.view(op.source)
    offsets, sizes, strides, _ = Slice.of(op, lowering.indices(op.operands[1:]))
    if len(offsets) != 1 or len(sizes) != len(strides):
        raise CompileError(op, "expected one offset, and as many strides as sizes")
    offset = lowering.plus(_base(lowering, source, op.source.type), offsets[0])
    if core.IN_BOUNDS not in op.attributes:
        lowering.check_new_sizes(sizes)
        length = lowering.value(core.LengthOp(source.object))
        within = lowering.stays_within(offset, sizes, strides, length)
        lowering.require(within, Fault.INDEX, "the view is out of bounds for {} elements", length)
    elif not stored_strides(op.result.type):
        strides = row_major(lowering, sizes)
    return result_leaves(lowering, op, source.part(offset, sizes, strides))


@to_core(more.TransposeOp)
def lower_transpose(lowering: Lowering, op: more.TransposeOp) -> Values:
    view = lowering.view(op.source)
    order = [e.position for e in op.permutation.data.results if isinstance(e, AffineDimExpr)]
    sizes, strides = ([each[d] for d in order] for each in (view.sizes, view.strides))
    return result_leaves(lowering, op, view.part(view.offset, sizes, strides))


@to_core(memref.ExpandShapeOp)
def lower_expand_shape(lowering: Lowering, op: memref.ExpandShapeOp) -> Values:
    view = lowering.view(op.src)
    sizes, groups = expanded_sizes(lowering, op, view)
    strides = [
        lowering.times(stride, step)
        for group, stride in zip(groups, view.strides, strict=True)
        for step in row_major(lowering, [sizes[d] for d in group])
    ]
    return result_leaves(lowering, op, view.part(view.offset, sizes, strides or [1] * len(sizes)))


@to_core(memref.CollapseShapeOp)
def lower_collapse_shape(lowering: Lowering, op: memref.CollapseShapeOp) -> Values:
    view = lowering.view(op.src)
    groups = groups_of(op, len(view.sizes), op.result.type.get_num_dims())
    sizes = collapsed(lowering, view.sizes, groups)
    if view.strides == row_major(lowering, view.sizes):
        strides = row_major(lowering, sizes)
    else:
        strides = [_joint_stride(lowering, view, group) for group in groups]
    return result_leaves(lowering, op, view.part(view.offset, sizes, strides))


def _joint_stride(lowering: Lowering, view: View, group: Sequence[int]) -> Index:
    """The stride of dimensions that must be contiguous. One of size 1 has no say."""
    stride, count = view.strides[group[-1]], view.sizes[group[-1]]
    empty = lowering.test("eq", lowering.product(view.sizes), 0)
    for dimension in reversed(group[:-1]):
        size, outer = view.sizes[dimension], view.strides[dimension]
        if (single := lowering.test("eq", count, 1)) is True:
            stride = outer
        elif single is not False:
            stride = lowering.select(single, lowering.word(outer), lowering.word(stride))
        follows = lowering.test("eq", outer, lowering.times(stride, count))
        contiguous = lowering.any_of([empty, lowering.test("eq", size, 1), follows])
        lowering.require(contiguous, Fault.VALUE, "the dimensions to collapse are not contiguous")
        count = lowering.times(count, size)
    return stride
