"""Keeps code that was compiled for `[2.0]` from being given `[2]`.

An int is converted where an annotation asks for a float. Elsewhere a number's type came from the
value at hand, so its shape is `exact`: any other class of number needs other code.
"""

from collections.abc import Iterable
from contextlib import suppress

from ..frontend.classes import ANYTHING, Classes, Hints, is_record_class
from .converter.caller import Plan, hold
from .converter.shapes import SAMPLE, Cycle, Mismatch, Number, Record, Shape

_NUMBERS = {bool, int, float, complex}


def pin_guessed_numbers(plan: Plan, hints: Iterable[Hints], sample: tuple[object, ...]) -> None:
    """`sample` has the arguments that were translated. Where they mix classes, any may be mixed."""
    classes = Classes({})
    pending = [*zip(plan.parameters.children, map(_leaves_open, hints), strict=True)]
    seen: set[tuple[Shape, bool]] = set()
    while pending:
        shape, is_guess = place = pending.pop()
        if place in seen:
            continue
        seen.add(place)
        if isinstance(shape, Number):
            shape.exact |= is_guess
        elif isinstance(shape, Record) and is_record_class(shape.cls):
            fields = classes.hints(shape.cls)
            guesses = (_leaves_open(fields.get(name, ANYTHING)) for name in shape.names)
            pending += zip(shape.children, guesses, strict=True)
        else:
            pending += ((child, is_guess) for child in shape.children)
    with suppress(Mismatch, Cycle):  # The call itself will say what is wrong.
        hold(plan.parameters, sample, plan.frame_size, notes={SAMPLE: SAMPLE})


def _leaves_open(hints: Hints) -> bool:
    """Whether an annotation fails to name one class for all of its numbers."""
    classes = set(hints.classes())
    return None in classes or len(classes & _NUMBERS) != 1
