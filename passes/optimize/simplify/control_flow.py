"""Constant folding of branches and loops."""

from xdsl.dialects import scf
from xdsl.ir import Block, Operation, SSAValue

from ....dialects.core import is_arithmetic, is_float
from ....dialects.mapping import MAPPED
from ...support.emitter import Emitter, constant_of, terminator_of
from ...support.structure import (
    Loop,
    block_of,
    body_ops,
    copy_block,
    is_loop,
    must_branch,
    replace,
    splice,
)


def fold_on_entry(op: Operation, selector: float | None) -> bool:
    """Replace an op by the one path that its `selector`, if known, leaves. Say whether it went."""
    if not is_loop(op):
        if selector is not None:
            replace(op, splice(_chosen_block(op, int(selector)), [], op))
        return selector is not None
    loop = Loop(op)
    _forward_invariants(loop)
    if not loop.is_counted:
        runs_once = constant_of(terminator_of(loop.body).operands[0]) == 0
        if runs_once:
            replace(op, splice(loop.body, loop.initial, op)[1:])
        return runs_once
    count = constant_of(loop.count)
    if count is None or count > 1 or awaits_sizes(loop):
        return False
    first = [op.operands[0], *loop.initial]
    replace(op, splice(loop.body, first, op) if count == 1 else loop.initial)
    return True


def awaits_sizes(loop: Loop) -> bool:
    """Whether it maps an empty batch, whose results take their sizes from its body."""
    return MAPPED in loop.op.attributes and constant_of(loop.count) == 0 and bool(loop.carried)


def fold_on_exit(op: Operation) -> None:
    """Use in place of an op's results what its regions, now simplified, plainly give."""
    if is_loop(op):
        _forward_invariants(Loop(op))
        return
    blocks = [region.block for region in op.regions]
    if isinstance(op, scf.IfOp) and op.results and _compute_alike(*blocks):
        values = copy_block(Emitter.before(op), blocks[0], [], {})
        for result, value in zip(op.results, values, strict=True):
            result.replace_all_uses_with(value)
    columns = zip(*(terminator_of(block).operands for block in blocks), strict=True)
    seen: dict[tuple[SSAValue, ...], SSAValue] = {}
    for result, column in zip(op.results, columns, strict=True):
        if result.first_use is None:
            continue
        if column in seen:
            result.replace_all_uses_with(seen[column])
        elif not any(block_of(value) in blocks for value in column):
            if len(set(column)) == 1:
                result.replace_all_uses_with(column[0])
            elif isinstance(op, scf.IfOp) and not (is_float(result.type) and must_branch(op)):
                result.replace_all_uses_with(Emitter.before(op).select(op.cond, *column))
        elif result.first_use is not None:
            seen[column] = result


def _compute_alike(first: Block, second: Block) -> bool:
    """Whether both arms compute the same value, as after a test of a number's class."""
    ops = body_ops(first)
    if not (ops and all(map(is_arithmetic, ops)) and first.is_structurally_equivalent(second)):
        return False
    return all(a.result_types == b.result_types for a, b in zip(first.ops, second.ops, strict=True))


def _chosen_block(op: Operation, selector: int) -> Block:
    if isinstance(op, scf.IndexSwitchOp):
        cases = dict(zip(op.cases.iter_values(), op.case_regions, strict=True))
        return cases.get(selector, op.default_region).block
    return op.regions[0 if selector else 1].block


def _forward_invariants(loop: Loop) -> None:
    rows = zip(loop.initial, loop.carried, loop.following, loop.op.results, strict=True)
    for initial, carried, following, result in list(rows):
        if following is carried or following is initial:
            carried.replace_all_uses_with(initial)
            result.replace_all_uses_with(initial)
