"""Recognises reductions: loop-carried values whose updates may be reassociated.

A *partial* is the carried value, or what an iteration has made of it so far. A reduction does
nothing with a partial but combine it with a term, pass it on, or choose between it and another.
"""

from typing import NamedTuple

from xdsl.dialects import arith, scf
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects import core
from ..support.emitter import terminator_of
from ..support.structure import Loop, is_branch, is_fixed, is_loop

IDENTITIES: dict[str, float | None] = {
    **dict.fromkeys(("arith.addf", "arith.addi"), -0.0),
    **dict.fromkeys(("arith.mulf", "arith.muli"), 1),
    **{
        f"arith.{extreme}{kind}": None
        for extreme in ("max", "min")
        for kind in ("imumf", "numf", "si", "ui")
    },
    **dict.fromkeys(("arith.andi", "arith.ori"), None),
}
"""What a part of a reduction starts from. With None, the initial value may be used again."""
_SUBTRACTIONS = {"arith.subf": arith.AddfOp, "arith.subi": arith.AddiOp}


class Reduction(NamedTuple):
    combiner: type[Operation] | None
    """None for a value that iterations either keep or set, all to the same loop invariant."""
    overflow_check: core.CheckOp | None = None
    """For a sum of integers that must not wrap, one of its checks."""
    precision: Attribute | None = None
    """For a sum that is carried in a wider float than it is computed in, the narrower type."""
    steps: tuple[Operation, ...] = ()
    """The ops that combine a partial with a term."""


def reductions(loop: Loop) -> list[Reduction] | None:
    """One for each carried value, or None if any of them is something else."""
    found = [reduction_of(loop, position) for position in range(len(loop.carried))]
    return None if None in found else [each for each in found if each is not None]


def reduction_of(loop: Loop, position: int) -> Reduction | None:
    if core.is_pointer(loop.carried[position].type):
        return None
    combiners: set[type[Operation]] = set()
    partials, required = [loop.carried[position]], {loop.following[position]}
    terms: set[SSAValue] = set()
    steps: list[Operation] = []
    check = precision = None
    for partial in partials:
        for use in partial.uses:
            user, parent = use.operation, use.operation.parent_op()
            found: list[SSAValue] = []
            kind = user.kind if isinstance(user, core.LanewiseOp) else type(user)
            if kind.name in IDENTITIES or (kind.name in _SUBTRACTIONS and use.index == 0):
                combiners.add(_SUBTRACTIONS.get(kind.name, kind))
                steps.append(user)
                terms.add(user.operands[1 - use.index])
                found += user.results
            elif user.name == arith.SelectOp.name and use.index > 0:
                required.update(user.operands[1:])
                found += user.results
            elif isinstance(user, arith.TruncFOp | arith.ExtFOp):
                if isinstance(user, arith.TruncFOp):
                    precision = user.result.type
                found += user.results
            elif is_loop(user) and (place := use.index - len(Loop(user).controls)) >= 0:
                required.add(Loop(user).following[place])
                found += Loop(user).carried[place], user.results[place]
            elif isinstance(user, core.FitsOp):
                if (check := _overflow_check(user)) is None:
                    return None
            elif not isinstance(user, scf.YieldOp | scf.ConditionOp) or parent is None:
                return None
            elif is_branch(parent):
                required.update(terminator_of(r.block).operands[use.index] for r in parent.regions)
                found.append(parent.results[use.index])
            else:
                place = use.index - (not Loop(parent).is_counted)
                if place < 0 or Loop(parent).carried[place] not in partials:
                    return None
            partials += (each for each in found if each not in partials)
    assigned = required.difference(partials)
    if not (combiners or check or precision):
        is_one_invariant = len(assigned) <= 1 and all(is_fixed(each, loop) for each in assigned)
        return Reduction(None) if is_one_invariant else None
    if assigned or len(combiners) != 1 or not terms.isdisjoint(partials):
        return None
    (combiner,) = combiners
    if (check and combiner is not arith.AddiOp) or (precision and combiner is not arith.AddfOp):
        return None
    return Reduction(combiner, check, precision, tuple(steps))


def _overflow_check(fits: core.FitsOp) -> core.CheckOp | None:
    """The check that a sum or a difference fits, if nothing else asks."""
    check = fits.result.get_user_of_unique_use()
    is_sum = fits.operation.data != "mul"
    return check if is_sum and isinstance(check, core.CheckOp) and not check.values else None
