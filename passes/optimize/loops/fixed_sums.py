"""Scalar promotion for the reverse of a broadcast, which adds a whole row onto one derivative.

    for i in 0..n { d[k] += x[i]; e[i] += x[i] }
    d[k] += for i in 0..n, total = 0 { e[i] += x[i]; total + x[i] }

Where the forward loop's load of `a[k]` could be hoisted, differentiation writes the second form
itself. Otherwise it is only now that the loop's writes are known to be sums, which commute even if
`d` is `e`.
"""

from xdsl.dialects import arith
from xdsl.dialects.builtin import f32, f64
from xdsl.rewriter import InsertPoint

from ....dialects.symbols import Symbols
from ...analysis.sums import SUMMABLE
from ...manager import core_pass
from ...support.emitter import Emitter, Values
from ...support.structure import Loop, copy_op, is_fixed, like, walk
from .additions import Addition, additions_in, is_straight_line, may_wait


@core_pass
def promote_fixed_sums(symbols: Symbols) -> None:
    """Carries in a register what a loop adds to one derivative in memory, so that it vectorises."""
    loops = [Loop(op) for op in walk(symbols.module) if op.name == "scf.for"]
    for loop in filter(is_straight_line, loops):
        additions = additions_in(loop)
        fixed = [each for each in additions if is_fixed(each.place, loop)]
        for addition in [each for each in fixed if may_wait(each, additions, loop)]:
            loop = _promote(addition, loop)


def _promote(addition: Addition, loop: Loop) -> Loop:
    """A long sum of `f32` would lose digits, so it is carried in `f64`."""
    load, total, store, _, _ = addition
    type = f64 if (own := store.value.type) == f32 else own
    emit = Emitter.before(store)
    terms = [loop.add_argument(type), emit.resize_float(total.operands[1], type)]
    following = emit.value(like(total, terms, [type]))
    loop = loop.carry_more([Emitter.before(loop.op).constant(0, type)], [following])
    emit = Emitter(InsertPoint.after(loop.op), store.location)

    def add() -> Values:
        term = emit.resize_float(loop.op.results[-1], own)
        old = emit.value(copy_op(load, {}))
        new = emit.value(arith.AddfOp(old, term, SUMMABLE))
        return emit.insert(copy_op(store, {store.value: new})).results

    emit.if_(emit.compare("sgt", loop.count, emit.index(0)), add)
    addition.erase()
    return loop
