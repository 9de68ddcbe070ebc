"""Transfers between vectors and arrays, one checked element at a time."""

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.dialects import affine, arith, vector
from xdsl.dialects.builtin import AffineMapAttr, TensorType
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap

from .....dialects import core
from .....dialects.numbers import scalar_of
from .....dialects.upstream import vector as more
from .....dialects.upstream.affine import VectorLoadOp, VectorStoreOp
from ....support.emitter import Values
from ...expand_requests import arrays
from ..conversion import Unsupported
from .builder import RULES, Builder

_Locate = Callable[[Values], tuple[Values, Values]]
"""From a vector's indices to the array's, and the conditions under which that element is used."""


def _load(
    b: Builder, op: Any, array: SSAValue, locate: _Locate, fallback: SSAValue | None = None
) -> Values:
    """`fallback` is a vector or a scalar."""
    _require_same_elements(array, op.result)

    def element(at: Values) -> SSAValue:
        place, conditions = locate(at)
        if (other := fallback) is None or not conditions:
            return b.read(array, place)
        return b.if_(
            b.all_of(conditions), lambda: [b.read(array, place)], lambda: [b.read(other, at)]
        )[0]

    return [b.generate(op.result.type, element)]


def _store(b: Builder, source: SSAValue, array: SSAValue, locate: _Locate) -> Values:
    """Gives the new tensor, or nothing for a memref."""
    _require_same_elements(array, source)

    def step(at: Values, *tensor: SSAValue) -> Values:
        place, conditions = locate(at)

        def write() -> Values:
            written = arrays.write(b, tensor[0] if tensor else array, place, b.read(source, at))
            return [written] if tensor else []

        return b.if_(b.all_of(conditions), write, lambda: tensor) if conditions else write()

    return b.each_element(source, [array] if isinstance(array.type, TensorType) else [], step)


def _require_same_elements(array: SSAValue, vector: SSAValue) -> None:
    if arrays.array_type(array.type).element_type != scalar_of(vector.type):
        raise Unsupported("needs an array whose elements are those of the vector")


def _contiguous(b: Builder, start: Values, mask: SSAValue | None = None) -> _Locate:
    """The vector runs along the array's last dimensions."""

    def locate(at: Values) -> tuple[Values, Values]:
        fixed = max(len(start) - len(at), 0)
        place = [*start[:fixed], *map(b.add, start[fixed:], at)]
        return place, [] if mask is None else [b.read(mask, at)]

    return locate


def _holds_whole(array: SSAValue, vector: SSAValue) -> bool:
    return arrays.array_type(array.type).element_type == vector.type


@RULES.of("vector.load")
def _plain_load(b: Builder, op: vector.LoadOp) -> Values:
    if _holds_whole(op.base, op.result):
        return [b.read(op.base, op.indices)]
    return _load(b, op, op.base, _contiguous(b, op.indices))


@RULES.of("vector.store")
def _plain_store(b: Builder, op: vector.StoreOp) -> Values:
    if _holds_whole(op.base, op.vector):
        arrays.write(b, op.base, op.indices, op.vector)
        return ()
    return _store(b, op.vector, op.base, _contiguous(b, op.indices))


@RULES.of("vector.maskedload")
def _masked_load(b: Builder, op: vector.MaskedLoadOp) -> Values:
    return _load(b, op, op.base, _contiguous(b, op.indices, op.mask), op.pass_thru)


@RULES.of("vector.maskedstore")
def _masked_store(b: Builder, op: vector.MaskedStoreOp) -> Values:
    return _store(b, op.value_to_store, op.base, _contiguous(b, op.indices, op.mask))


def _mapped(b: Builder, op: VectorLoadOp | VectorStoreOp) -> _Locate:
    whole = op.map.data
    maps = (AffineMap(whole.num_dims, whole.num_symbols, (each,)) for each in whole.results)
    return _contiguous(b, [b.value(affine.ApplyOp(op.indices, AffineMapAttr(m))) for m in maps])


@RULES.of("affine.vector_load")
def _affine_load(b: Builder, op: VectorLoadOp) -> Values:
    return _load(b, op, op.memref, _mapped(b, op))


@RULES.of("affine.vector_store")
def _affine_store(b: Builder, op: VectorStoreOp) -> Values:
    return _store(b, op.value, op.memref, _mapped(b, op))


def _packed(b: Builder, op: more.ExpandLoadOp | more.CompressStoreOp) -> _Locate:
    """A lane's place is the number of lanes before it in which the mask holds."""
    if len(shape := more.shape_of(op.mask)) != 1:
        raise Unsupported("can be compiled only for a vector of rank 1")

    def count(at: Values, places: SSAValue, place: SSAValue) -> Values:
        after = b.select(b.read(op.mask, at), b.add(place, b.index(1)), place)
        return [arrays.write(b, places, at, place), after]

    unset = arrays.empty(b, TensorType(core.index, shape), b.indices(shape))
    places, _ = b.each_element(op.mask, [unset, op.indices[-1]], count)
    return lambda at: ([*op.indices[:-1], b.read(places, at)], [b.read(op.mask, at)])


@RULES.of("vector.expandload")
def _expand_load(b: Builder, op: more.ExpandLoadOp) -> Values:
    return _load(b, op, op.base, _packed(b, op), op.values)


@RULES.of("vector.compressstore")
def _compress_store(b: Builder, op: more.CompressStoreOp) -> Values:
    return _store(b, op.values, op.base, _packed(b, op))


def _scattered(b: Builder, op: more.GatherOp | more.ScatterOp, mask: SSAValue | None) -> _Locate:
    """An offset counts elements in row-major order, so it may reach into later rows."""
    sizes = arrays.sizes_of(b, op.base)

    def locate(at: Values) -> tuple[Values, Values]:
        carry, place = b.read(op.offsets, at), list[SSAValue]()
        if carry.type != core.index:
            carry = b.convert(arith.IndexCastOp, carry, core.index)
        for index, size in zip(op.indices[:0:-1], sizes[:0:-1], strict=True):
            total = b.add(index, carry)
            carry = b.apply(arith.FloorDivSIOp, total, b.apply(arith.MaxSIOp, size, b.index(1)))
            place.insert(0, b.sub(total, b.mul(carry, size)))
        masks = [op.mask] if mask is None else [op.mask, mask]
        return [b.add(op.indices[0], carry), *place], [b.read(each, at) for each in masks]

    return locate


@RULES.of("vector.gather")
def _gather(b: Builder, op: more.GatherOp, mask: SSAValue | None = None) -> Values:
    return _load(b, op, op.base, _scattered(b, op, mask), op.values)


@RULES.of("vector.scatter")
def _scatter(b: Builder, op: more.ScatterOp) -> Values:
    return _store(b, op.values, op.base, _scattered(b, op, None))


def _permuted(
    b: Builder, op: vector.TransferReadOp | vector.TransferWriteOp, mask: SSAValue | None
) -> _Locate:
    """A mask has the vector's dimensions in the array's order, less those that are broadcast."""
    results = enumerate(op.permutation_map.data.results)
    along = {each.position: axis for axis, each in results if isinstance(each, AffineDimExpr)}
    sizes, is_in_bounds = arrays.sizes_of(b, op.source), [each.value.data for each in op.in_bounds]

    def locate(at: Values) -> tuple[Values, Values]:
        place, conditions = list(op.indices), list[SSAValue]()
        for dimension, axis in along.items():
            place[dimension] = b.add(place[dimension], at[axis])
            if not is_in_bounds[axis]:
                conditions.append(b.compare("slt", place[dimension], sizes[dimension]))
        in_mask: Sequence[SSAValue | int] = [at[along[dimension]] for dimension in sorted(along)]
        for each in filter(None, (op.mask, mask)):
            conditions.append(b.read(each, in_mask or [0] * len(more.shape_of(each))))
        return place, conditions

    return locate


@RULES.of("vector.transfer_read")
def _transfer_read(b: Builder, op: vector.TransferReadOp, mask: SSAValue | None = None) -> Values:
    return _load(b, op, op.source, _permuted(b, op, mask), op.padding)


@RULES.of("vector.transfer_write")
def _transfer_write(b: Builder, op: vector.TransferWriteOp, mask: SSAValue | None = None) -> Values:
    return _store(b, op.vector, op.source, _permuted(b, op, mask))
