"""Allocates the results of a mapped loop before it, once their sizes are seen not to vary.

    for i in 0..n (out, k = -1) { out = if i == 0 { alloc n * m } else { out }; k = i == 0 ? m : k }
    out = alloc n * m; for i in 0..n { ... }

The loop then carries nothing, its stores alias nothing, and an empty batch has its shape.
"""

from xdsl.dialects import func
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation, SSAValue

from ....dialects import core
from ....dialects.mapping import MAPPED, UNKNOWN_SIZE
from ....dialects.reachability import explore
from ...analysis.effects import READING
from ...support.emitter import Emitter, constant_of, terminator_of
from ...support.structure import (
    Loop,
    body_ops,
    is_branch,
    is_loop,
    is_speculatable,
    move_before,
    producer,
    walk,
)
from ..simplify.folding import predicate_of


def hoist_stacks(function: func.FuncOp) -> bool:
    loops = [Loop(op) for op in walk(function) if MAPPED in op.attributes]
    return sum(map(_hoist, reversed(loops))) > 0


def _hoist(loop: Loop) -> bool:
    if not loop.carried:
        _unmark(loop)
        return False
    changed = False
    for op in body_ops(loop.body):
        if op.name == "scf.if" and _is_first(op.operands[0], loop):
            for each in body_ops(op.regions[0].block):
                if _may_run_early(each) and all(_is_outside(v, loop) for v in each.operands):
                    move_before([each], loop.op)
                    changed = True
    for position, carried in enumerate(loop.carried):
        following, result = loop.following[position], loop.op.results[position]
        is_size = carried.type == core.index and constant_of(loop.initial[position]) == UNKNOWN_SIZE
        # Once a check has compared them, the first example's size may go by a later one's name.
        first = _first_value(following, carried, loop) or (following if is_size else None)
        is_used = carried.first_use is not None or result.first_use is not None
        if first is None or not (is_used and _is_outside(first, loop)):
            continue
        final = first
        if first.type == core.index and _may_be_placeholder(first):
            emit = Emitter.before(loop.op)
            runs = emit.compare("sgt", loop.count, emit.index(0))
            final = emit.select(runs, first, loop.initial[position])
        carried.replace_all_uses_with(first)
        if following is not first:
            following.replace_all_uses_with(first)
        result.replace_all_uses_with(final)
        changed = True
    return changed


def _unmark(loop: Loop) -> None:
    """A map of arithmetic over numbers is an array operation like any other."""
    del loop.op.attributes[MAPPED]
    ops = (op for root in body_ops(loop.body) for op in walk(root))
    if not any(map(_keeps_order, ops)):
        loop.op.attributes[core.INDEPENDENT] = UnitAttr()


def _keeps_order(op: Operation) -> bool:
    if isinstance(op, core.StoreOp):
        return not op.first
    return is_loop(op) or not core.has_only(op, READING)


def _may_run_early(op: Operation) -> bool:
    if isinstance(op, core.AllocOp):  # Only one that the branch leaves for later to fill.
        return all(use.operation.name == "scf.yield" for use in op.result.uses)
    return is_speculatable(op) or isinstance(op, core.CheckOp)


def _is_outside(value: SSAValue, loop: Loop) -> bool:
    return not loop.op.is_ancestor(value.owner)


def _is_first(condition: SSAValue, loop: Loop) -> bool:
    test = producer(condition, "arith.cmpi")
    if test is None or predicate_of(test) != "eq":
        return False
    return test.operands[0] is loop.counter and constant_of(test.operands[1]) == 0


def _first_value(following: SSAValue, carried: SSAValue, loop: Loop) -> SSAValue | None:
    """What the first iteration gives a carried value that the others only pass on."""
    choice = producer(following, "scf.if", "arith.select")
    if choice is None or not _is_first(choice.operands[0], loop):
        return None
    arms = choice.operands[1:]
    if choice.regions:
        position = choice.results.index(following)
        arms = [terminator_of(region.block).operands[position] for region in choice.regions]
    return arms[0] if arms[1] is carried else None


def _may_be_placeholder(size: SSAValue) -> bool:
    """Whether it may come of a read that was hoisted, and gives zero if the loop does not run."""

    def sources(value: SSAValue) -> list[SSAValue]:
        op = value.owner
        return list(op.operands) if isinstance(op, Operation) and core.is_arithmetic(op) else []

    def is_guarded(op: object) -> bool:
        if isinstance(op, Operation) and op.name == "arith.select":
            return constant_of(op.operands[2]) == 0
        return isinstance(op, Operation) and is_branch(op)

    return any(is_guarded(value.owner) for value in explore([size], sources))
