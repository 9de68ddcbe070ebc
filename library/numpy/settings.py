"""NumPy's constants and error state.

Compiled arithmetic never raises or warns. Where NumPy is set to raise, CPython first makes each
operation on copies, only to see whether it does.
"""

import operator
from collections.abc import Mapping, Sequence

import numpy as np

from ...frontend.callbacks import Method
from ...frontend.facts import Fact
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.catches import FloatTraps
from ...frontend.registry import CONSTANT_MODULES, Hook, builtin, context, provides
from ...frontend.tree import Value
from ...frontend.types import Array, List, Scalar, Static, String, Tuple, Union, reachable
from ..callbacks.behaviour import Behaviour, behaviour_of
from ..callbacks.calls import call_as_written, call_back

CONSTANT_MODULES.add("numpy")

_NAMES = "add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"
_ARITHMETIC = {
    getattr(operator, prefix + name): getattr(operator, name)
    for name in _NAMES
    for prefix in ("", "i")
}
"""Each operator, with its form that writes nothing."""

_WRITERS = "copyto", "put", "putmask", "put_along_axis", "fill", "fill_diagonal", "sort", "at"
_DATA = Scalar | Array | Tuple | List | Union | Static | String


def _are_trapped(b: Builder) -> bool:
    return FloatTraps in b.catches.classes or b.program.facts.holds(Fact.TRAPS_FLOATS)


@context(np.errstate)
def _errstate(b: Builder, /, **settings: Value) -> Value:
    """Whether it needs no code."""
    modes = [value.pin() if value.pin else value.constant for value in settings.values()]
    is_quiet = all(mode in ("ignore", "warn", None) for mode in modes) and not _are_trapped(b)
    return constant(is_quiet and settings.keys() <= {"all", "divide", "over", "under", "invalid"})


@builtin(np.seterr, splits_unions=False)
def _(b: Builder, /, *modes: Value, **named: Value) -> Value:
    if any(each.constant == "raise" for each in (*modes, *named.values())):
        b.program.facts.note(Fact.TRAPS_FLOATS)
    return call_as_written(b, constant(np.seterr), modes, named)


@provides(Hook.TRAP_FLOATS)
def _trap(
    b: Builder, callee: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> None:
    if not (callee.is_constant and _are_trapped(b)):
        return
    keywords = {name: value for name, value in keywords.items() if name != "out"}
    parts = [*reachable(each.type for each in (*arguments, *keywords.values()))]
    numbers = [each for each in parts if isinstance(each, Scalar)]
    if not numbers or not all(isinstance(each, _DATA) for each in parts):
        return
    function = callee.constant
    if plain := next((new for old, new in _ARITHMETIC.items() if old is function), None):
        if all(each.weak for each in numbers):
            return
        callee = constant(plain)
    elif isinstance(function, np.ufunc):
        arguments = arguments[: function.nin]
    elif not _computes(callee, arguments):
        return
    call_back(b, callee, arguments, keywords, is_discarded=True)


def _computes(callee: Value, arguments: Sequence[Value]) -> bool:
    """Whether it is a function or a method of NumPy's or SciPy's that only gives a result."""
    function = callee.constant
    is_numerical = str(getattr(function, "__module__", "")).startswith(("numpy", "scipy"))
    if not (is_numerical or isinstance(function, Method)):
        return False
    is_pure = behaviour_of(callee, arguments) is Behaviour.PURE
    return is_pure and getattr(function, "__name__", "") not in _WRITERS
