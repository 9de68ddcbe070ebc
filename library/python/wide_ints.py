"""Ints that outgrow 64 bits on their way to a float, as in `6.022 * 10**23` or `x / factorial(n)`.

A power or a count is first compiled on the guess that it is an int which fits. Once a
run disproves that, the result at that place is an int that is held in a float: see `tagged.py`.
"""

import operator

from ...dialects.core import literal_message
from ...frontend import steps
from ...frontend.inference import integers, tags
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import convert
from ...frontend.markers import FINAL, REACHED, guess_at
from ...frontend.registry import builtin
from ...frontend.tree import Value
from ...frontend.types import BOOL, FLOAT, INT
from . import scalars
from .routines import wide_ints


def _guess(b: Builder) -> str:
    return guess_at(str(b.position))


def _is_wide(b: Builder) -> bool:
    return _guess(b) in b.program.disproved


def _may_guess(b: Builder) -> bool:
    return not (b.is_numeric or {REACHED, FINAL} & b.program.disproved)


def _expect(b: Builder, condition: Value) -> None:
    if not (condition.is_constant and condition.constant):
        b.program.guessed.add(REACHED)
        b.require(condition, REACHED, literal_message(_guess(b)))


def operate(b: Builder, name: str, x: Value, y: Value) -> Value | None:
    """The operator on two ints, if its result may not be an int that fits."""
    if name not in ("pow", "mul") or x.type != INT or y.type != INT or b.is_numeric:
        return None
    if (name == "pow" and _is_wide(b)) or _is_known_to_outgrow(name, x, y):
        return b.call(getattr(operator, name), tags.rounded_int(b, convert(b, x, FLOAT)), y)
    # A product keeps its plain check for overflow, which passes can take out of loops.
    if name == "mul" or not _may_guess(b) or (x.is_constant and y.is_constant):
        return None
    if y.is_constant and y.constant < 3:
        return None
    _expect(b, integers.compare(b, ">=", y, 0))
    return b.call(wide_ints.power, x, y)


def _is_known_to_outgrow(name: str, x: Value, y: Value) -> bool:
    if not (x.is_constant and y.is_constant) or (name == "pow" and not 0 < y.constant <= 1023):
        return False
    result = getattr(operator, name)(x.constant, y.constant)
    return not integers.SMALLEST <= result <= integers.LARGEST


@builtin(wide_ints.product)
def _product(b: Builder, x: Value, y: Value) -> Value:
    if x.type != INT or y.type != INT or _is_wide(b) or not _may_guess(b):
        return scalars.binary(b, "mul", x, y)
    corners = [p * q for p in integers.bounds_of(x) for q in integers.bounds_of(y)]
    if min(corners) < integers.SMALLEST or max(corners) > integers.LARGEST:
        _expect(b, b.emit(steps.Fits("mul", x, y), BOOL))
    return integers.multiply(b, x, y)


builtin(wide_ints.is_wide)(lambda b: constant(_is_wide(b)))
builtin(wide_ints.rounded_int)(tags.rounded_int)
