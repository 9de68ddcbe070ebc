"""Loop unswitching for axes that only the run can tell are broadcast.

Such an axis is indexed by `is_unit ? 0 : i`, which no vector can load or store. A loop along it
gets a copy in which no operand is broadcast and, if it is small, one for each that may be:

    for i in 0..n { y[i] = x[p ? 0 : i] + b[q ? 0 : i] }

    if      !p && !q { for i in 0..n { y[i] = x[i] + b[i] } }
    else if  p && !q { for i in 0..n { y[i] = x[0] + b[i] } }
    else if !p &&  q { for i in 0..n { y[i] = x[i] + b[0] } }
    else             { the loop as it was }

LLVM unswitches too, but one test at a time, so it gives up on a loop that has more than a few.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import islice

from xdsl.dialects import arith
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation, SSAValue

from ....dialects import core
from ....dialects.symbols import Symbols
from ...analysis.call_graph import CallGraph
from ...analysis.effects import Effects
from ...manager import core_pass
from ...support.emitter import Emitter, Values, constant_of
from ...support.structure import Loop, copy_op, is_fixed, is_loop, replace, walk
from ..simplify import tidy
from .hoisting import hoist_invariants

_MOST_COPIED_OPS = 160
_LEFT_ALONE = core.COLD, core.PARALLEL, core.MAYBE_PARALLEL, core.SEEDS


@core_pass
def unswitch_broadcasts(symbols: Symbols) -> None:
    """Copies a loop whose operands may be broadcast along it, for the likely cases."""
    changed = [each for each in symbols.functions() if _unswitch_all(each)]
    if changed:
        tidy(symbols)
        effects = Effects(CallGraph(symbols))
        for function in changed:
            hoist_invariants(function, effects)


def _unswitch_all(function: Operation) -> bool:
    loops = [Loop(op) for op in walk(function) if _may_copy(op) and not _loops_in(op)]
    found = [(loop, tests) for loop in loops if (tests := _broadcast_tests(loop))]
    for loop, tests in found:
        _unswitch(_nest_around(loop.op, tests), tests, len(loop.body.ops))
    return bool(found)


def _may_copy(op: Operation) -> bool:
    return op.name == "scf.for" and op.attributes.keys().isdisjoint(_LEFT_ALONE)


def _loops_in(op: Operation) -> list[Operation]:
    return list(filter(is_loop, islice(walk(op), 1, None)))


def _broadcast_tests(loop: Loop) -> list[SSAValue]:
    tests: dict[SSAValue, None] = {}
    indices = {loop.counter}
    for op in loop.body.ops:
        if not isinstance(op, arith.SelectOp) or op.rhs not in indices:
            continue
        if constant_of(op.lhs) == 0 and is_fixed(op.cond, loop):
            tests[op.cond] = None
            indices.add(op.result)
    return list(tests)


def _nest_around(op: Operation, tests: Values) -> Operation:
    """The outermost loop of the array op that `op` ends, so that threads still see one nest."""
    while (parent := op.parent_op()) and _may_copy(parent):
        is_only_loop = len(_loops_in(parent)) == len(_loops_in(op)) + 1
        are_known = all(is_fixed(test, Loop(parent)) for test in tests)
        if not (core.INDEPENDENT in parent.attributes and is_only_loop and are_known):
            break
        op = parent
    return op


def _unswitch(nest: Operation, tests: Values, size: int) -> None:
    emit = Emitter.before(nest)
    is_small = len(tests) * size <= _MOST_COPIED_OPS

    def choose(cases: Sequence[SSAValue | None]) -> Values:
        """Each case is the one test that holds, if any does."""
        if not cases:
            general = emit.insert(copy_op(nest, {}))
            if is_small and len(tests) == 2:  # Both operands have one element, as a rule.
                for op in filter(is_loop, walk(general)):
                    op.attributes[core.COLD] = UnitAttr()
            return general.results
        known = {test: emit.boolean(test is cases[0]) for test in tests}
        if len(cases) == len(tests) == 1 and is_small:
            return emit.insert(copy_op(nest, known)).results
        matches = (emit.compare("eq", *pair) for pair in known.items())
        return emit.if_(
            reduce(lambda a, b: emit.apply(arith.AndIOp, a, b), matches),
            lambda: emit.insert(copy_op(nest, known)).results,
            lambda: choose(cases[1:]),
        )

    replace(nest, choose([None, *tests] if is_small else [None]))
