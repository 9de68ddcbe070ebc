"""Recognises min and max reductions, and labels the ops of each.

A tie among n terms of one reduction gives each 1/n of the derivative, where a plain chain of ops
would give 1/2, 1/4 and so on. The names are given early, since unrolling makes the two look alike.
"""

from collections.abc import Iterator

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Operation, SSAValue, Use

from ...dialects import ad
from ..support.emitter import Values
from ..support.structure import Loop, is_branch, is_loop, walk
from .components import components

_KINDS = {f"arith.{kind}{nan}": kind for kind in ("min", "max") for nan in ("imumf", "numf")}


def extremum_kind(op: Operation) -> str | None:
    """If `op` gives the lesser or the greater of its last two operands, "min" or "max"."""
    mark = op.attributes.get(ad.EXTREMUM)
    return mark.data if isinstance(mark, StringAttr) else _KINDS.get(op.name)


def receivers(use: Use) -> Values:
    """The values that a select, a branch or a loop may set to this operand, unchanged."""
    op, position = use.operation, use.index
    if op.name == arith.SelectOp.name:
        return op.results if position and ad.EXTREMUM not in op.attributes else ()
    if is_loop(op):
        loop, position = Loop(op), position - len(Loop(op).controls)
    elif op.name in ("scf.yield", "scf.condition") and (parent := op.parent_op()) is not None:
        if is_branch(parent):
            return [parent.results[position]]
        loop, position = Loop(parent), position - (op.name == "scf.condition")
    else:
        return ()
    return [loop.carried[position], loop.op.results[position]] if position >= 0 else ()


def carried_extrema(extrema: list[Operation]) -> Iterator[tuple[list[Operation], set[SSAValue]]]:
    """The groups of `extrema` whose results a loop feeds back to them, each with its values."""
    among = set(extrema)

    def successors(value: SSAValue) -> Iterator[SSAValue]:
        for use in value.uses:
            yield from use.operation.results if use.operation in among else receivers(use)

    for cycle in components((op.results[0] for op in extrema), successors):
        ops = [op for value in cycle if isinstance(op := value.owner, Operation) and op in among]
        if ops and len(cycle) > 1:
            yield ops, set(cycle)


def name_reductions(function: func.FuncOp) -> None:
    extrema = [op for op in walk(function) if extremum_kind(op)]
    for number, (ops, _) in enumerate(carried_extrema(extrema)):
        if len(set(map(extremum_kind, ops))) == 1:
            names = (op.attributes[ad.REDUCTION] for op in ops if ad.REDUCTION in op.attributes)
            name = next(names, StringAttr(f"{function.sym_name.data}.{number}"))
            for op in ops:
                op.attributes[ad.REDUCTION] = name
