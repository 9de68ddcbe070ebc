"""Copies the operands of a contraction to where it is one large matrix product.

The loops of a contraction are its *rows*, *columns* and *depth*, and the rest are a batch.
`lower-to-core` merges the loops of one kind where every operand's strides allow, and runs the
others around the product. A factor that stands in the way is copied first, which is cheap beside
the product. For the windows of a convolution, this copy is known as im2col.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile, takewhile

from xdsl.context import Context
from xdsl.dialects import memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, ModuleOp, NoneAttr, UnitAttr
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ...dialects import core
from ..analysis.structured import Contraction, Operand, loops_of
from ..pipeline import FIRST_ORDER
from ..support.emitter import constant_of
from ..support.structure import definition
from .rewriting import ContractionWriter, contractions_in


@dataclass(frozen=True)
class PackContractions(ModulePass):
    """Copies each factor of a `linalg` matrix product whose axes could not otherwise be merged."""

    name = "pack-contractions"
    needs = FIRST_ORDER

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for each, contraction in contractions_in(op):
            is_indexed = loops_of(contraction.factors) >= set(contraction.target.loops)
            if contraction.multiplies_matrices and not contraction.is_widened and is_indexed:
                _pack(each, contraction)


def _pack(op: Operation, contraction: Contraction) -> None:
    (lhs, rhs), result = contraction.factors, contraction.target.loops
    rows, columns, summed = contraction.rows, contraction.columns, contraction.depth
    if result[-1] not in rows | columns:  # The kernels write along rows or columns.
        result = sorted(result, key=lambda loop: (loop in columns, loop in rows))
    depths = [(each, [loop for loop in each.loops if loop in summed]) for each in (lhs, rhs)]
    depth = next((order for each, order in depths if _can_merge(each, order)), depths[0][1])
    writer = ContractionWriter(op, contraction)

    def packed(factor: Operand, free: list[int]) -> Operand:
        if _can_merge(factor, free) and _can_merge(factor, depth):
            return factor
        inner = [*depth, *free] if free[-1] in _unit_stride_loops(factor) else [*free, *depth]
        copy = writer.copy(factor, [*(k for k in factor.loops if k not in inner), *inner])
        writer.emit.last_op.attributes[core.PACKED] = UnitAttr()
        return copy

    factors = [packed(lhs, _last_run(result, rows)), packed(rhs, _last_run(result, columns))]
    if factors != [lhs, rhs] or result != contraction.target.loops:
        writer.finish(writer.contract(factors, result))


def _last_run(loops: Sequence[int], among: set[int]) -> list[int]:
    """The last stretch of `loops` that are all `among` some."""
    backward = dropwhile(lambda loop: loop not in among, reversed(loops))
    return list(takewhile(among.__contains__, backward))[::-1]


def _is_dense(operand: Operand) -> bool:
    type = operand.value.type
    return not isinstance(type, MemRefType) or isinstance(type.layout, NoneAttr)


def _can_merge(operand: Operand, loops: list[int]) -> bool:
    """Whether one stride is sure to step through all of `loops`."""
    if len(loops) == 1:
        return True
    own, start = operand.loops, operand.loops.index(loops[0])
    return _is_dense(operand) and operand.is_plain and own[start : start + len(loops)] == loops


def _unit_stride_loops(operand: Operand) -> list[int]:
    axes = operand.axes[-1:]
    if view := definition(operand.value, memref.ReinterpretCastOp):
        dynamic = map(constant_of, view.strides)
        stated = view.static_strides.get_values()
        strides = [next(dynamic) if each == DYNAMIC_INDEX else each for each in stated]
        axes = tuple(axis for axis, step in zip(operand.axes, strides, strict=True) if step == 1)
    return operand._replace(axes=axes).loops
