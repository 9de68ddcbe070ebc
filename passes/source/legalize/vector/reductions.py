"""Reductions and products of vectors. Each is a `linalg.generic`, so some become `core.matmul`."""

from collections.abc import Sequence
from functools import reduce
from math import inf, nan

from xdsl.dialects import arith, vector
from xdsl.dialects.builtin import AffineMapAttr, TensorType
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.dialects.linalg.ops import YieldOp
from xdsl.dialects.vector import CombiningKindAttr
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap

from .....dialects import core
from .....dialects.numbers import scalar_of, width_of
from .....dialects.upstream import vector as more
from .....dialects.upstream.linalg.structured import GenericOp
from .....dialects.upstream.vector import integers, shape_of
from ....support.emitter import Values
from ...expand_requests import arrays
from ..conversion import Unsupported, op_named
from .builder import RULES, Builder

_ON_FLOATS = {
    "add": ("addf", -0.0),
    "mul": ("mulf", 1),
    "minnumf": ("minnumf", nan),
    "maxnumf": ("maxnumf", nan),
    "minimumf": ("minimumf", inf),
    "maximumf": ("maximumf", -inf),
}
"""The `arith` op of each combining kind, and its neutral element."""


def _combiner(kind: CombiningKindAttr, type: Attribute) -> tuple[type[Operation], float]:
    lowest = -(1 << width_of(type) - 1)
    on_integers = {
        "add": ("addi", 0),
        "mul": ("muli", 1),
        "and": ("andi", -1),
        "or": ("ori", 0),
        "xor": ("xori", 0),
        "minui": ("minui", -1),
        "maxui": ("maxui", 0),
        "minsi": ("minsi", ~lowest),
        "maxsi": ("maxsi", lowest),
    }
    if (found := (_ON_FLOATS if core.is_float(type) else on_integers).get(kind.data)) is None:
        raise Unsupported(f"cannot combine values of {type} by '{kind.data}'")
    return op_named(f"arith.{found[0]}"), found[1]


def _projection(rank: int, loops: Sequence[int]) -> AffineMap:
    return AffineMap(rank, 0, tuple(map(AffineDimExpr, loops)))


def _accumulate(
    b: Builder,
    kind: CombiningKindAttr,
    factors: Values,
    start: SSAValue,
    maps: Sequence[AffineMap],
    mask: SSAValue | None,
) -> Values:
    """Combine products of the factors' elements onto `start`. The last map is that of `start`."""
    type, rank = scalar_of(start.type), maps[0].num_dims
    combine, _ = _combiner(kind, type)
    masks = [] if mask is None else [mask]

    def widen(x: SSAValue) -> SSAValue:
        if core.is_float(type) or x.type == type:
            return b.resize_float(x, type)
        return b.convert(arith.ExtSIOp, x, type)

    def step(*elements: SSAValue) -> Values:
        term, total = reduce(b.mul, map(widen, elements[: len(factors)])), elements[-1]
        combined = b.apply(combine, total, term)
        return [b.select(elements[-2], combined, total) if masks else combined]

    is_scalar = not isinstance(start.type, TensorType)
    output = b.generate(TensorType(type, []), lambda at: start) if is_scalar else start
    inputs, kept = [*factors, *masks], maps[-1].used_dims()
    generic = GenericOp(
        inputs,
        [output],
        b.region([scalar_of(each.type) for each in (*inputs, output)], step, YieldOp),
        [*map(AffineMapAttr, (*maps[:-1], *[AffineMap.identity(rank)] * len(masks), maps[-1]))],
        [
            IteratorTypeAttr.parallel() if n in kept else IteratorTypeAttr.reduction()
            for n in range(rank)
        ],
        [output.type],
    )
    result = b.value(generic)
    return [b.read(result, []) if is_scalar else result]


@RULES.of("vector.reduction")
def _reduction(b: Builder, op: vector.ReductionOp, mask: SSAValue | None = None) -> Values:
    start = op.acc or b.constant(_combiner(op.kind, op.dest.type)[1], op.dest.type)
    rank = len(shape_of(op.vector))
    maps = [AffineMap.identity(rank), _projection(rank, [])]
    return _accumulate(b, op.kind, [op.vector], start, maps, mask)


@RULES.of("vector.multi_reduction")
def _multi_reduction(b: Builder, op: more.MultiReductionOp, mask: SSAValue | None = None) -> Values:
    rank, reduced = len(shape_of(op.source)), integers(op.reduction_dims)
    kept = _projection(rank, [axis for axis in range(rank) if axis not in reduced])
    return _accumulate(b, op.kind, [op.source], op.acc, [AffineMap.identity(rank), kept], mask)


@RULES.of("vector.scan")
def _scan(b: Builder, op: more.ScanOp) -> Values:
    combine, _ = _combiner(op.kind, scalar_of(op.source.type))
    axis, is_inclusive = op.reduction_dim.value.data, bool(op.inclusive.value.data)

    def step(at: Values, totals: SSAValue) -> Values:
        def first() -> Values:
            others = [*at[:axis], *at[axis + 1 :]]
            return [b.read(op.source, at) if is_inclusive else b.read(op.initial, others)]

        def later() -> Values:
            before = [*at[:axis], b.sub(at[axis], b.index(1)), *at[axis + 1 :]]
            term = b.read(op.source, at if is_inclusive else before)
            return [b.apply(combine, b.read(totals, before), term)]

        (total,) = b.if_(b.compare("eq", at[axis], b.index(0)), first, later)
        return [arrays.write(b, totals, at, total)]

    (totals,), end = b.each_element(op.source, [op.source], step), shape_of(op.source)[axis] - 1
    last = b.generate(op.last.type, lambda at: b.read(totals, [*at[:axis], end, *at[axis:]]))
    return [totals, last]


@RULES.of("vector.contract")
def _contract(b: Builder, op: more.ContractOp, mask: SSAValue | None = None) -> Values:
    maps = [each.data for each in op.indexing_maps]
    return _accumulate(b, op.kind, [op.lhs, op.rhs], op.acc, maps, mask)


@RULES.of("vector.outerproduct")
def _outer_product(b: Builder, op: more.OuterProductOp, mask: SSAValue | None = None) -> Values:
    combine, _ = _combiner(op.kind, scalar_of(op.result.type))

    def element(at: Values) -> SSAValue:
        product = b.mul(b.read(op.lhs, at[:1]), b.read(op.rhs, at[1:]))
        if op.acc is None:
            return product
        combined = b.apply(combine, old := b.read(op.acc, at), product)
        return combined if mask is None else b.select(b.read(mask, at), combined, old)

    return [b.generate(op.result.type, element)]
