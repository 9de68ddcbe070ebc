"""Merges two branches on one condition, if the second repeats costly work of the first.

    x = if c { A } else { B };  y = f(x);  z = if c { C } else { D }
    x, y, z = if c { A; f(x); C } else { B; f(x); D }

A branch and its reverse are such a pair, and so are the sweeps of a Jacobian, with the guard
of the first between them.
"""

from itertools import islice

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from ....dialects.core import CheckOp, is_arithmetic
from ...support.emitter import Emitter, terminator_of
from ...support.structure import (
    add_results,
    copy_block,
    copy_op,
    erase,
    is_speculatable,
    move_before,
    walk,
)

_MOST_COPIED = 80
"""Ops between the two branches."""
_LARGEST = 1000


def merge_branches(function: func.FuncOp) -> bool:
    merged = False
    for branch in reversed([op for op in walk(function) if op.name == "scf.if"]):
        if (following := _up_to_twin(branch)) is not None:
            _absorb(branch, following)
            merged = True
    return merged


def _up_to_twin(branch: Operation) -> list[Operation] | None:
    """The ops after `branch`, the last of which is worth merging with it."""
    ops = [branch]
    while (op := ops[-1].next_op) is not None and len(ops) <= _MOST_COPIED:
        ops.append(op)
        if not (is_arithmetic(op) or isinstance(op, CheckOp)):
            break
    twin = ops[-1]
    if twin is branch or twin.name != branch.name or twin.operands[0] is not branch.operands[0]:
        return None
    repeats = not _costly_work(branch).isdisjoint(_costly_work(twin))
    return ops[1:] if repeats and not any(islice(walk(twin), _LARGEST, None)) else None


def _costly_work(branch: Operation) -> set[tuple[object, ...]]:
    return {
        (arm, op.name, *op.operands)
        for arm, region in enumerate(branch.regions)
        for op in region.block.ops
        if op.name.startswith(("math.", "arith.divf"))
    }


def _absorb(branch: Operation, following: list[Operation]) -> None:
    """Move ops into the arms, except those that do not depend on the branch."""
    *between, twin = following
    inside = {branch}
    for op in between:
        if is_speculatable(op) and inside.isdisjoint(each.owner for each in op.operands):
            move_before([op], branch)
        else:
            inside.add(op)
    following = [*(between := [op for op in between if op in inside]), twin]
    results = [result for op in following for result in op.results]
    yields: list[list[SSAValue]] = []
    for region, twin_region in zip(branch.regions, twin.regions, strict=True):
        end = terminator_of(region.block)
        emit = Emitter.before(end)
        copies: dict[SSAValue, SSAValue] = dict(zip(branch.results, end.operands, strict=True))
        for op in between:
            emit.insert(copy_op(op, copies))
        copies.update(
            zip(twin.results, copy_block(emit, twin_region.block, [], copies), strict=True)
        )
        yields.append([copies[result] for result in results])
    first = len(branch.results)
    for old, new in zip(results, add_results(branch, yields).results[first:], strict=True):
        old.replace_all_uses_with(new)
    for op in following:
        erase(op)
