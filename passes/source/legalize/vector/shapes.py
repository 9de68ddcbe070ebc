"""The `vector` ops that make, take apart and rearrange vectors."""

from itertools import product
from typing import Any

from xdsl.dialects import tensor, vector
from xdsl.ir import SSAValue

from .....dialects.numbers import scalar_of
from .....dialects.upstream import vector as more
from .....dialects.upstream.vector import integers, shape_of
from ....support.emitter import Values
from ...expand_requests import arrays
from ..conversion import same_as
from .builder import RULES, Builder

_POISON = -1
"""As a position, it gives an element that may be anything. Here that is zero."""

RULES["vector.fma"] = same_as("math.fma")


def _from_elements(b: Builder, type: Any, elements: Values) -> Values:
    return [b.value(tensor.FromElementsOp.create(operands=elements, result_types=[type]))]


RULES["vector.from_elements"] = lambda b, op: _from_elements(b, op.result.type, op.elements)
RULES["vector.step"] = lambda b, op: [b.generate(op.result.type, lambda at: at[0])]


@RULES.of("vector.to_elements")
def _to_elements(b: Builder, op: more.ToElementsOp) -> Values:
    return [b.read(op.source, at) for at in product(*map(range, shape_of(op.source)))]


@RULES.of("vector.broadcast")
def _broadcast(b: Builder, op: vector.BroadcastOp) -> Values:
    shape = shape_of(op.source)

    def element(at: Values) -> SSAValue:
        trailing = zip(at[len(at) - len(shape) :], shape, strict=True)
        return b.read(op.source, [0 if size == 1 else index for index, size in trailing])

    return [b.generate(op.vector.type, element)]


@RULES.of("vector.extract")
def _extract(b: Builder, op: vector.ExtractOp) -> Values:
    position = op.get_mixed_position()
    if _POISON in position:
        return [b.generate(op.result.type, lambda at: b.constant(0, scalar_of(op.result.type)))]
    return [b.generate(op.result.type, lambda at: b.read(op.vector, [*position, *at]))]


def _insert_at(b: Builder, source: SSAValue, target: SSAValue, start: Values) -> Values:
    """`source` runs along the last dimensions of `target`."""

    def write(at: Values, result: SSAValue) -> Values:
        fixed = len(start) - len(at)
        place = [*start[:fixed], *map(b.add, start[fixed:], at)]
        return [arrays.write(b, result, place, b.read(source, at))]

    return b.each_element(source, [target], write)


@RULES.of("vector.insert")
def _insert(b: Builder, op: vector.InsertOp) -> Values:
    if _POISON in (position := op.get_mixed_position()):
        return [op.dest]
    return _insert_at(
        b, op.source, op.dest, b.indices([*position, *[0] * len(shape_of(op.source))])
    )


@RULES.of("vector.insert_strided_slice")
def _insert_slice(b: Builder, op: more.InsertStridedSliceOp) -> Values:
    return _insert_at(b, op.source, op.dest, b.indices(integers(op.offsets)))


@RULES.of("vector.extract_strided_slice")
def _extract_slice(b: Builder, op: more.ExtractStridedSliceOp) -> Values:
    start = b.indices(integers(op.offsets))

    def element(at: Values) -> SSAValue:
        return b.read(op.source, [*map(b.add, start, at), *at[len(start) :]])

    return [b.generate(op.result.type, element)]


@RULES.of("vector.shuffle")
def _shuffle(b: Builder, op: vector.ShuffleOp) -> Values:
    """It picks along the first dimension. A vector of rank 0 counts as having one row."""
    rows: list[tuple[SSAValue, list[int]]] = []
    for each in op.operands:
        rows += [(each, [n]) for n in range(shape_of(each)[0])] if shape_of(each) else [(each, [])]
    zero = b.constant(0, scalar_of(op.result.type))
    elements = [
        zero if pick == _POISON else b.read(rows[pick][0], [*rows[pick][1], *at])
        for pick in integers(op.mask)
        for at in product(*map(range, shape_of(op.result)[1:]))
    ]
    return _from_elements(b, op.result.type, elements)


@RULES.of("vector.shape_cast")
def _shape_cast(b: Builder, op: more.ShapeCastOp) -> Values:
    def element(at: Values) -> SSAValue:
        position = b.linearize(at, shape_of(op.result))
        return b.read(op.source, b.delinearize(position, shape_of(op.source)))

    return [b.generate(op.result.type, element)]


@RULES.of("vector.transpose")
def _transpose(b: Builder, op: more.TransposeOp) -> Values:
    order = integers(op.permutation)
    inverse = sorted(range(len(order)), key=order.__getitem__)
    return [b.generate(op.result.type, lambda at: b.read(op.source, [at[n] for n in inverse]))]


@RULES.of("vector.interleave")
def _interleave(b: Builder, op: more.InterleaveOp) -> Values:
    def element(at: Values) -> SSAValue:
        pair, side = b.delinearize(at[-1], [shape_of(op.result)[-1], 2])
        place = [*at[:-1], pair][: len(shape_of(op.lhs))]
        is_even = b.compare("eq", side, b.index(0))
        return b.select(is_even, b.read(op.lhs, place), b.read(op.rhs, place))

    return [b.generate(op.result.type, element)]


@RULES.of("vector.deinterleave")
def _deinterleave(b: Builder, op: more.DeinterleaveOp) -> Values:
    def half(side: int) -> SSAValue:
        def element(at: Values) -> SSAValue:
            last = b.add(b.mul(at[-1], b.index(2)), b.index(side))
            return b.read(op.source, [*at[:-1], last])

        return b.generate(op.even.type, element)

    return [half(0), half(1)]


@RULES.of("vector.create_mask", "vector.constant_mask")
def _mask(b: Builder, op: Any) -> Values:
    limits = b.indices(op.operands or integers(op.mask_dim_sizes))

    def element(at: Values) -> SSAValue:
        pairs = zip(at or [b.index(0)], limits, strict=True)
        return b.all_of(b.compare("slt", index, limit) for index, limit in pairs)

    return [b.generate(op.results[0].type, element)]
