"""Loop analyses for code generation: reductions, independence, aliasing and trip counts."""

from collections.abc import Iterator
from itertools import islice

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import f32, f64
from xdsl.ir import Operation, SSAValue

from ...dialects import core
from ...passes.analysis.aliases import Aliases
from ...passes.analysis.sums import is_derivative_sum, keeps_cotangent
from ...passes.support.emitter import constant_of
from ...passes.support.structure import Loop, body_ops, follows_counter, is_fixed, walk

_MOST_STEPS_UNPOLLED = 1 << 16
_MOST_SCOPES = 32
_ADDITIONS = ("arith.addf", "arith.subf", "math.fma")


def carried_sums(loop: scf.ForOp) -> Iterator[Operation]:
    """The ops that the carried floats of a loop flow through."""
    seen: set[Operation] = set()
    pending: list[SSAValue] = [each for each in loop.body.block.args if core.is_float(each.type)]
    while pending:
        for use in pending.pop().uses:
            if (user := use.operation) not in seen and not user.regions:
                seen.add(user)
                pending.extend(user.results)
                yield user


def is_parallel(loop: scf.ForOp) -> bool:
    """Whether no iteration of an innermost loop touches a slot that another writes.

    Being independent is not enough: iterations may add onto one slot in any order, but not at
    once. So all that is both read and written must be at one index, which moves with the counter.
    """
    if core.INDEPENDENT not in loop.attributes:
        return False
    indices: set[SSAValue | None] = set()
    overwrites = False
    for op in islice(walk(loop), 1, None):
        if isinstance(op, scf.ForOp | scf.WhileOp | core.MatmulOp):
            return False
        if isinstance(op, core.StoreOp) and not op.first:
            indices.add(op.index)
            overwrites = True
        elif isinstance(op, core.LoadOp) and not op.frozen:
            indices.add(op.index)
    return not overwrites or (len(indices) == 1 and follows_counter(indices.pop(), Loop(loop)))


def has_wide_sum(loop: scf.ForOp) -> bool:
    return any(each.type == f64 for each in loop.body.block.args)


def sweeps_f32(loop: scf.ForOp) -> bool:
    """Whether a loop only computes, and steps through arrays of `f32` element by element."""

    def is_dense(op: Operation) -> bool:
        if not isinstance(op, core.LoadOp | core.StoreOp):
            return core.is_arithmetic(op) or isinstance(op, core.WorkshareOp)
        is_single = [slot.type for slot in op.layout.data] == [f32]
        return is_single and follows_counter(op.index, Loop(loop))

    ops = body_ops(loop.body.block)
    return any(isinstance(op, core.AccessOp) for op in ops) and all(map(is_dense, ops))


def may_force_vectors(loop: scf.ForOp) -> bool:
    """LLVM takes a stated width as leave to regroup sums, and complains if it cannot obey."""
    sums = (keeps_cotangent(Loop(loop), k, lambda _: True) for k in range(len(loop.results)))
    additions = (op for op in carried_sums(loop) if op.name in _ADDITIONS)
    is_open = core.INDEPENDENT in loop.attributes or all(map(is_derivative_sum, additions))
    accesses = [op for op in loop.body.ops if isinstance(op, core.AccessOp)]
    stored = {op.object: op.index for op in accesses if isinstance(op, core.StoreOp)}
    is_in_place = all(stored.get(op.object, op.index) is op.index for op in accesses)
    return is_open and is_in_place and all(sums)


def separable_objects(loop: Operation, aliases: Aliases) -> list[SSAValue]:
    """The objects from outside that a loop's own ops may write, if some are known to differ."""
    accesses = (op for op in loop.regions[0].ops if isinstance(op, core.AccessOp))
    mutable = (op.object for op in accesses if not (isinstance(op, core.LoadOp) and op.frozen))
    objects = [each for each in dict.fromkeys(mutable) if is_fixed(each, Loop(loop))][:_MOST_SCOPES]
    return [] if all(aliases.may_alias(a, b) for a in objects for b in objects) else objects


def steady_tape_ops(loop: scf.ForOp) -> list[core.PushOp | core.PopOp]:
    """A loop's pushes, or its pops, if each runs once per iteration and no other op uses a tape."""
    found: list[core.PushOp | core.PopOp] = []
    for op in islice(walk(loop), 1, None):
        if isinstance(op, core.PushOp | core.PopOp):
            first = found[0] if found else op
            if op.parent_op() is not loop or (op.name, op.tape) != (first.name, first.tape):
                return []
            found.append(op)
        elif isinstance(op, func.CallOp) and any(map(core.is_pointer, op.operand_types)):
            return []
    return found if found and is_fixed(found[0].tape, Loop(loop)) else []


def is_brief(op: Operation, budget: int = _MOST_STEPS_UNPOLLED) -> bool:
    """Whether the loops in an op are all counted, and run few times in all."""
    if isinstance(op, scf.WhileOp | func.CallOp | core.MatmulOp | core.ExternalCallOp):
        return False
    if isinstance(op, scf.ForOp):
        count = constant_of(op.ub)
        if count is None or count > budget:
            return False
        budget //= max(int(count), 1)
    return all(is_brief(inner, budget) for region in op.regions for inner in region.ops)


def is_bounded_by_memory(loop: scf.ForOp) -> bool:
    """Whether a loop visits an element per iteration, so that it cannot run for long."""
    return any(
        isinstance(op, core.AccessOp) and follows_counter(op.index, Loop(loop), "arith.muli")
        for op in loop.body.ops
    )
