"""Makes the shadow of `y` in `for ... { y = f(y) }` a carried value of the reverse loop.

Otherwise every iteration would make a shadow in the forward sweep, to lie idle on the tape. Since
no `y` is ever overwritten, it does no harm for one array to have two shadows: one as the result of
an iteration, and one as the input of the next. The reverse loop makes the second, and passes it on
to be the first.
"""

from typing import NamedTuple

from xdsl.ir import SSAValue
from xdsl.rewriter import InsertPoint

from ...dialects import core
from ..optimize.simplify.folding import unfrozen
from ..support.emitter import Emitter
from ..support.structure import Loop, definition, producer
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
        if not (sweep.has_twin(carried) and producer(unfrozen(initial), "core.alloc")):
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
