"""Scalar promotion: a loop that adds to one element of an array carries it in a register.

    for k in 0..n { a[c] += x(k) }
    a[c] = for k in 0..n, total = a[c] { total + x(k) }

Reverse mode then sees a sum, which it can reverse in any order, and one store in place of n.

Note [Promoting an element]. The array is local: every use of it is an access in sight. So no other
pointer, callee or fault can see that the store comes late. Where the loop touches other elements
of the array, a test before it must show that none is `a[c]`, and otherwise the old loop runs. Each
such index is affine in the counter and, if the loop ends, was in bounds in every iteration. So it
never wrapped, and lies between its first and last values.
"""

from functools import cache, reduce

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import i64
from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.rewriter import InsertPoint

from ....dialects import core
from ...analysis.effects import is_local
from ...support.emitter import Emitter, Values
from ...support.structure import Loop, erase, is_fixed, like, producer, replace, version, walk
from ..simplify.folding import predicate_of

_REORDERED = core.INDEPENDENT, core.MAYBE_PARALLEL, core.PARALLEL, core.COLD
"""A carried sum may be regrouped in the first three, which would change how it rounds."""
_MOST_OTHERS = 8
_LONGEST_INDEX = 32


def promote_sums(function: func.FuncOp) -> bool:
    changed, is_known_local = False, cache(is_local)
    for op in [op for op in walk(function) if op.name == "scf.for"]:
        loop = Loop(op)
        if any(mark in op.attributes for mark in _REORDERED):
            continue
        may_copy = not any(each.regions for each in loop.body.ops)
        for store in [each for each in loop.body.ops if isinstance(each, core.StoreOp)]:
            if store.parent is None or not _adds_to_one_element(store, loop):
                continue
            if not is_known_local(store.object):
                continue
            accesses = [each for each in walk(loop.op) if _may_meet(each, store)]
            own = [each for each in accesses if _is_same_element(each, store)]
            if others := [each for each in accesses if each not in own]:
                if not may_copy or (holds := _test_apart(loop, store, others)) is None:
                    continue
                version(loop.op, holds)
                may_copy = False
            loop, changed = _promote(loop, store, own), True
    return changed


def _adds_to_one_element(store: core.StoreOp, loop: Loop) -> bool:
    is_sum = producer(store.value, "arith.addf", "arith.subf", "math.fma") is not None
    is_still = store.index is not None and is_fixed(store.index, loop)
    return is_sum and is_still and is_fixed(store.object, loop) and not store.first


def _may_meet(op: Operation, store: core.StoreOp) -> bool:
    is_other_slot = isinstance(op, core.AccessOp) and op.position != store.position
    return store.object in op.operands and not is_other_slot


def _is_same_element(op: Operation, store: core.StoreOp) -> bool:
    is_beside = op.parent is store.parent
    return is_beside and isinstance(op, core.LoadOp | core.StoreOp) and op.index is store.index


def _promote(loop: Loop, store: core.StoreOp, accesses: list[Operation]) -> Loop:
    emit, array, index = Emitter.before(loop.op), store.object, store.index
    assert index is not None
    place = array, index, store.layout, store.position
    # The loop may check the index itself, or never run.
    is_reached = emit.apply(
        arith.AndIOp,
        emit.compare("sgt", loop.count, emit.index(0)),
        emit.compare("ult", index, emit.value(core.LengthOp(array))),
    )
    initial = emit.if_(
        is_reached,
        lambda: [emit.value(core.LoadOp(*place))],
        lambda: [emit.placeholder(store.value.type)],
    )
    element = loop.add_argument(store.value.type)
    for op in accesses:
        if isinstance(op, core.StoreOp):
            element = op.value
            erase(op)
        else:
            replace(op, [element])
    loop = loop.carry_more(initial, [element])
    with emit.at(InsertPoint.after(loop.op)):
        emit.if_(is_reached, lambda: emit.insert(core.StoreOp(loop.op.results[-1], *place)).results)
    return loop


def _test_apart(loop: Loop, store: core.StoreOp, others: list[Operation]) -> SSAValue | None:
    """Emit a test that `others` never touch the element of `store`, if their indices allow one."""
    indices = [op.index for op in others if isinstance(op, core.LoadOp | core.StoreOp) and op.index]
    steps = _affine_steps(indices, loop)
    if steps is None or not len(indices) == len(others) <= _MOST_OTHERS:
        return None
    emit, element = Emitter.before(loop.op), store.index
    assert element is not None

    def at(counter: SSAValue) -> dict[SSAValue, SSAValue]:
        values = {loop.counter: counter}
        for op in steps:
            operands = [values.get(each, each) for each in op.operands]
            values[op.results[0]] = emit.value(like(op, operands, op.result_types))
        return values

    def both(tests: Values) -> SSAValue:
        return reduce(lambda a, b: emit.apply(arith.AndIOp, a, b), tests)

    ends = at(emit.index(0)), at(emit.sub(loop.count, emit.index(1)))
    signs = (op.results[0] for op in steps if op.name == "arith.cmpi")
    tests = [emit.compare("eq", *(end[sign] for end in ends)) for sign in signs]
    for index in indices:
        sides = (
            both([emit.compare(side, end.get(index, index), element) for end in ends])
            for side in ("slt", "sgt")
        )
        tests.append(emit.apply(arith.OrIOp, *sides))
    return emit.apply(arith.OrIOp, emit.compare("sle", loop.count, emit.index(0)), both(tests))


def _affine_steps(indices: Values, loop: Loop) -> list[Operation] | None:
    """The ops that compute `indices`, if those are affine while no test of a sign flips."""
    found: set[Operation] = set()
    pending = list(indices)
    while pending:
        value = pending.pop()
        if value is loop.counter or not loop.op.is_ancestor(value.owner) or value.owner in found:
            continue
        if not isinstance(value, OpResult) or not _keeps_affine(value.op, loop):
            return None
        found.add(value.op)
        pending += value.op.operands
    return [op for op in loop.body.ops if op in found] if len(found) <= _LONGEST_INDEX else None


def _keeps_affine(op: Operation, loop: Loop) -> bool:
    if op.name == "arith.cmpi":
        return predicate_of(op) == "slt" and is_fixed(op.operands[1], loop)
    if op.results[0].type not in (core.index, i64):
        return False
    if op.name == "arith.muli":
        return any(is_fixed(each, loop) for each in op.operands)
    return op.name in ("arith.addi", "arith.subi", "arith.index_cast", "arith.select")
