"""Canonicalises accumulators to `total = total + term`, which needs no tape and vectorises."""

from xdsl.dialects import arith, func
from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ...support.emitter import Emitter, terminator_of
from ...support.structure import (
    Loop,
    body_ops,
    is_speculatable,
    like,
    move_before,
    must_branch,
    producer,
    replace,
    walk,
)

_MOST_SPECULATED = 8
_COSTLY = ("math.", "arith.div", "arith.rem")


def simplify_accumulators(function: func.FuncOp) -> bool:
    changed = False
    for op in reversed([op for op in walk(function) if op.name == "scf.for"]):
        for branch in [each for each in Loop(op).body.ops if each.name == "scf.if"]:
            changed |= _convert_branch(branch)
        loop = Loop(op)
        for position in range(len(loop.carried)):
            if (narrowed := _narrow(loop, position)) is not None:
                loop, changed = narrowed, True
    return changed


def _convert_branch(branch: Operation) -> bool:
    """If-conversion: `if c: total += x` becomes `total += select(c, x, -0.0)`, which is exact."""
    blocks = [region.block for region in branch.regions]
    ops = [op for block in blocks for op in body_ops(block)]
    is_cheap = all(is_speculatable(op) and not op.name.startswith(_COSTLY) for op in ops)
    pairs = list(zip(*(terminator_of(block).operands for block in blocks), strict=True))
    sums = [_addition(a, b, blocks[0]) or _addition(b, a, blocks[1]) for a, b in pairs]
    if not (any(sums) and is_cheap and len(ops) <= _MOST_SPECULATED) or must_branch(branch):
        return False
    move_before(ops, branch)
    emit, condition = Emitter.before(branch), branch.operands[0]

    def merged(pair: tuple[SSAValue, ...], addition: Operation | None) -> SSAValue:
        if addition is None:
            return emit.select(condition, *pair)
        total, term = addition.operands
        nothing = emit.constant(-0.0 if addition.name == "arith.addf" else 0.0, term.type)
        terms = (term, nothing) if total is pair[1] else (nothing, term)
        return emit.value(like(addition, [total, emit.select(condition, *terms)], [total.type]))

    replace(branch, list(map(merged, pairs, sums)))
    return True


def _addition(new: SSAValue, old: SSAValue, arm: Block) -> Operation | None:
    """The op in `arm` that makes `new` by adding to `old`."""
    op = producer(new, "arith.addf", "arith.subf")
    return op if op is not None and op.parent is arm and op.operands[0] is old else None


def _narrow(loop: Loop, position: int) -> Loop | None:
    """Carry an `f32` that the loop would widen at the end of each turn and narrow at the start.

    Python's `total = 0.0` is carried so when `float32` terms are added to it.
    """
    wide, initial = loop.carried[position], loop.initial[position]
    widening = producer(loop.following[position], "arith.extf")
    users = {use.operation for use in wide.uses}
    if widening is None or not users:
        return None
    (following,) = widening.operands
    if any(op.name != "arith.truncf" or op.results[0].type != following.type for op in users):
        return None
    narrow = loop.add_argument(following.type)
    for op in users:
        replace(op, [narrow])
    start = Emitter.before(loop.op).convert(arith.TruncFOp, initial, following.type)
    loop = loop.carry_more([start], [narrow if following.owner in users else following])
    emit = Emitter(InsertPoint.after(loop.op), loop.op.location)
    end = emit.convert(arith.ExtFOp, loop.op.results[-1], wide.type)
    has_run = emit.compare("sgt", loop.count, emit.index(0))
    loop.op.results[position].replace_all_uses_with(emit.select(has_run, end, initial))
    return loop
