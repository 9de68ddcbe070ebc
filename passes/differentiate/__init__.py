"""Differentiation of core form, source to source.

It emits only ops that it can differentiate again, so nesting needs no rules of its own. Each
*round* answers the requests whose callees lead to no other request, and is followed by `simplify`.

    activity.py      which values need a derivative
    probes.py        the same for the values of a source module
    storage.py       which objects are overwritten
    tables.py        a row per op for each of these, and no default
    partials.py      the calculus of scalar ops; choices.py has select, minimum and maximum
    twins.py         what tangents.py (forward mode) and shadows.py (reverse mode) share
    reversal.py      the reverse sweep, with cotangents.py; residuals.py gives it forward values
    carried_shadows.py   arrays that a loop replaces in each iteration
    checkpoints.py   loops that trade time for memory
    winners.py       loops that pick a least or greatest value
    ties.py          reductions whose terms tie
    sides.py         kinks whose side a test or a sign has chosen
    wide_sums.py     long sums of f32, carried in f64
    parallel.py      sums that run on several threads
    zeros.py         structural and vanishing zeros; tracked_matmul.py has them for matrices
    poles.py         where a zero may meet an infinite slope, from singularities.py and
                     dependences.py; tracking.py chooses each product by that
    squares.py       powers of roots at zero; kinks.py has formulas in `abs`
    divisors.py      quotients whose cotangent would underflow
    speculation.py   products with no test for zero, checked afterwards
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ...dialects import ad, core
from ...dialects.symbols import Symbols
from ..pipeline import TO_CORE, run_passes
from ..support.structure import walk
from .rounds import answer_requests

_REQUESTS = (ad.RequestOp, ad.ZeroOp, ad.MoveOp, core.SweepOp, core.WritesOp)


def asks_for_derivatives(module: ModuleOp) -> bool:
    return any(isinstance(op, _REQUESTS) for op in walk(module))


@dataclass(frozen=True)
class Differentiate(ModulePass):
    """Replaces every `ad` op that asks for a derivative by calls to functions that compute it.

    It lowers its input to core form first. A module that asks for none is left as it is.
    """

    name = "differentiate"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if asks_for_derivatives(op):
            run_passes(op, TO_CORE, ctx)
            answer_requests(Symbols(op))
