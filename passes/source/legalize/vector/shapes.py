"""The `vector` ops that make, take apart and rearrange vectors."""

from functools import partial, reduce
from itertools import product
from typing import Any

from xdsl.dialects import arith, tensor, vector
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute, SSAValue

from .....dialects.numbers import scalar_of, width_of
from .....dialects.upstream import vector as more
from .....dialects.upstream.vector import integers, shape_of
from ....support.emitter import Values
from ...expand_requests import arrays
from ..conversion import Unsupported, same_as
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


@RULES.of("vector.bitcast")
def _bitcast(b: Builder, op: vector.BitcastOp) -> Values:
    """Of the narrow elements that make up a wide one, the first holds its lowest bits."""
    source, target = scalar_of(op.source.type), scalar_of(op.result.type)
    narrow, wide = sorted(map(width_of, (source, target)))
    parts, part_type, whole_type = wide // narrow, IntegerType(narrow), IntegerType(wide)
    if wide % narrow:
        raise Unsupported("needs one element's width to be a multiple of the other's")

    def as_type(value: SSAValue, type: Attribute) -> SSAValue:
        return value if value.type == type else b.convert(arith.BitcastOp, value, type)

    def joined(at: Values) -> SSAValue:
        def part(n: int) -> SSAValue:
            last = b.add(b.mul(at[-1], b.index(parts)), b.index(n))
            bits = as_type(b.read(op.source, [*at[:-1], last]), part_type)
            shift = b.constant(n * narrow, whole_type)
            return b.apply(arith.ShLIOp, b.convert(arith.ExtUIOp, bits, whole_type), shift)

        return reduce(partial(b.apply, arith.OrIOp), map(part, range(parts)))

    def split(at: Values) -> SSAValue:
        last, n = b.delinearize(at[-1], [shape_of(op.source)[-1], parts])
        bits = as_type(b.read(op.source, [*at[:-1], last]), whole_type)
        shift = b.convert(arith.IndexCastOp, b.mul(n, b.index(narrow)), whole_type)
        return b.convert(arith.TruncIOp, b.apply(arith.ShRUIOp, bits, shift), part_type)

    resized = joined if width_of(source) == narrow else split
    element = partial(b.read, op.source) if parts == 1 else resized
    return [b.generate(op.result.type, lambda at: as_type(element(at), target))]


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
