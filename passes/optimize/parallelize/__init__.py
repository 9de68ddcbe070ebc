"""Proves that the iterations of a `core.maybe_parallel` loop are independent, or keeps their order.

    sharing.py     which pointers may lead to memory that the iterations share
    invariants.py  what no iteration changes, computed again before the loop
    affine.py      indices as affine functions of the iteration's number
    footprints.py  the shared slots that an iteration may touch
    dependence.py  the condition under which no iteration touches a slot that another writes

Where that condition depends on sizes, offsets or aliases, the loop is compiled twice:

    if the condition holds { the loop, `core.parallel` } else { the loop, in order }

The pass runs after differentiation, so that it also answers for derivatives.
"""

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Operation

from ....dialects import core
from ....dialects.symbols import Symbols
from ...analysis.call_graph import CallGraph
from ...analysis.reductions import reductions
from ...manager import CorePass
from ...support.emitter import Emitter
from ...support.structure import Loop, copy_op, replace, walk
from ..simplify import tidy
from .dependence import independence
from .footprints import footprint_of
from .invariants import Invariants
from .sharing import Sharing


class Parallelize(CorePass):
    """Lets a `core.maybe_parallel` loop run on threads if its iterations are proven independent.

    Where the proof depends on sizes, offsets or aliases, a test before the loop completes it.
    """

    name = "parallelize"
    needs = ("simplify",)

    def run(self, symbols: Symbols) -> None:
        loops = [Loop(op) for op in walk(symbols.module) if core.MAYBE_PARALLEL in op.attributes]
        if not loops:
            return
        graph = CallGraph(symbols)
        for loop in reversed(loops):
            del loop.op.attributes[core.MAYBE_PARALLEL]
            if loop.is_counted and reductions(loop) is not None:
                _prove(loop, graph)
        tidy(symbols)


def is_pure_reduction(loop: Loop, graph: CallGraph) -> bool:
    """Whether a loop carries only reductions, and its iterations only read what they share."""
    if reductions(loop) is None:
        return False
    sharing = Sharing(loop, graph)
    return sharing.is_complete and not sharing.writes


def _prove(loop: Loop, graph: CallGraph) -> None:
    sharing = Sharing(loop, graph)
    if not sharing.is_complete:
        return
    if not sharing.writes:
        _mark_parallel(loop.op)
        return
    known = Invariants(loop.op.location)
    holds = independence(footprint_of(loop, sharing, known), known)
    known.insert_before(loop.op)
    if holds is True:
        _mark_parallel(loop.op)
    elif holds is not False:
        emit = Emitter.before(loop.op)
        results = emit.if_(
            holds,
            lambda: emit.insert(_mark_parallel(copy_op(loop.op, {}))).results,
            lambda: emit.insert(copy_op(loop.op, {})).results,
        )
        replace(loop.op, results)


def _mark_parallel(loop: Operation) -> Operation:
    loop.attributes.update(dict.fromkeys((core.INDEPENDENT, core.PARALLEL), UnitAttr()))
    return loop
