"""Makes the shadow of `y` in `for ... { y = f(y) }` a carried value of the reverse loop.

Otherwise every iteration would make a shadow in the forward sweep, to lie idle on the tape. Since
no `y` is ever overwritten, it does no harm for one array to have two shadows: one as the result of
an iteration, and one as the input of the next. The reverse loop makes the second, and passes it on
to be the first.
"""

from typing import NamedTuple

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ...dialects import core
from ..optimize.simplify.folding import unfrozen
from ..support.emitter import Emitter
from ..support.structure import Loop, definition, is_loop, producer
from .residuals import Residuals
from .shadows import Shadows


class CarriedShadow(NamedTuple):
    """Values of the forward sweep, all shadows of what a loop carries at one position."""

    initial: SSAValue
    carried: SSAValue
    following: SSAValue
    result: SSAValue


def carry_shadows(
    sweep: Shadows, residuals: Residuals, loop: Loop, forward: Loop
) -> list[CarriedShadow]:
    """Cut the links between the shadows of `forward`'s iterations, where that is possible."""
    shadows: list[CarriedShadow] = []
    rows = zip(loop.initial, loop.carried, loop.following, loop.op.results, strict=True)
    for initial, carried, following, result in rows:
        if not sweep.has_twin(carried):
            continue
        if not (producer(unfrozen(initial), "core.alloc") or _is_input(sweep, loop, carried)):
            continue
        made = definition(sweep.twins[following], core.AllocOp)
        if made is None or made.parent is not forward.body or not made.result.has_one_use():
            continue
        is_flat = all(core.is_float(slot.type) for slot in made.layout.data)
        storage = sweep.round.storage
        if (
            not is_flat
            or sweep.twins[carried].first_use
            or not storage.is_only_read(carried, loop.op)
        ):
            continue
        old_result = sweep.twins[result]
        for value, point in (
            (carried, InsertPoint.at_start(forward.body)),
            (result, InsertPoint.after(forward.op)),
        ):
            emit = Emitter(point, loop.op.location)
            shadow = emit.insert(
                core.AllocOp(emit.value(core.LengthOp(sweep.primals[value])), made.layout)
            )
            sweep.blank.add(shadow)
            sweep.set_twins([value], shadow.results)
        residuals.rename({old_result: sweep.twins[result]})
        old_result.replace_all_uses_with(sweep.twins[result])
        shadows.append(CarriedShadow(*sweep.twins_of([initial, carried, following, result])))
    return shadows


def _is_input(sweep: Shadows, loop: Loop, carried: SSAValue) -> bool:
    """Whether a loop that runs once per sweep starts from an array that the sweep was given.

    It may be far larger than what the loop reads, so a second shadow is made only that once.
    """
    function, calls = sweep.variant.source, sweep.round.calls
    initial = loop.initial[loop.carried.index(carried)]
    if loop.op.parent_op() is not function or initial not in function.args:
        return False
    is_called = any(
        isinstance(op, func.CallOp) and calls.callee(op) is function
        for mentions in calls.mentions.values()
        for op in mentions
    )
    return not is_called and any(_always_reads(loop, use.operation) for use in carried.uses)


def _always_reads(loop: Loop, op: Operation) -> bool:
    """Such a read shows that the pointer is an array in every case, and so is not null."""
    around = op.parent_op()
    while around is not None and around is not loop.op and is_loop(around):
        around = around.parent_op()
    return around is loop.op and isinstance(op, core.LoadOp | core.MatmulOp)
