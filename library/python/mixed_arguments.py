"""Calls of library functions on unions of numbers.

Each class gets a call of its own, unless the function would treat them all alike.
"""

import math
import operator
from collections.abc import Callable, Sequence

import numpy as np

from ...frontend.inference.builder import Builder
from ...frontend.inference.coercion import as_scalar
from ...frontend.tagged import FLOAT32, FLOAT64, INT64, is_number, is_tagged, numbers_in
from ...frontend.tree import Value
from ...frontend.types import FLOAT, INT, WEAK_SCALARS, Array, Scalar, Union, promote, reachable
from ..numpy import mixed_items, usual_lists

Call = Callable[[Sequence[Value]], Value]

_UINT64 = Scalar(np.dtype(np.uint64))


def call_numpy(b: Builder, function: object, values: Sequence[Value], call: Call) -> Value:
    """Apply `call` to `values`, once each union of numbers among them has one class."""
    for at, value in enumerate(values):

        def retry(instead: Value, at: int = at) -> Value:
            return call_numpy(b, function, [*values[:at], instead, *values[at + 1 :]], call)

        if isinstance(value.type, Union) and is_number(value.type):
            common = _stand_in(function, value, [*values[:at], *values[at + 1 :]])
            return retry(as_scalar(b, value, common)) if common else b.dispatch(value, retry)
        if mixed_items.has_mixed_items(b, value) and usual_lists.are_split(b):
            return mixed_items.for_each_dtype(b, value, retry)
    result = call(values)
    finds_root = str(getattr(function, "__module__", "")).startswith("scipy.optimize")
    is_numpys = result.type == FLOAT and not (b.is_numeric or finds_root)
    return as_scalar(b, result, FLOAT64) if is_numpys else result


def _stand_in(function: object, number: Value, others: Sequence[Value]) -> Scalar | None:
    """A class that `function` treats as it does each of those that `number` may have."""
    members = set(numbers_in(number.members))
    beside = set(numbers_in(reachable(each.type for each in others)))
    are_wide = all(each.dtype.itemsize >= 8 and each.kind != "u" for each in beside)
    if are_wide and len({each.dtype for each in members}) == 1:
        return promote(*members)
    if not isinstance(function, np.ufunc):
        return None
    if others and all(isinstance(each.type, Scalar | Array) for each in others):
        common = {promote(each, *beside).dtype for each in members}
        if common in ({FLOAT64.dtype}, {FLOAT32.dtype}):
            return Scalar(common.pop())
    takes_only_floats = not any(loop.startswith("l") for loop in function.types)
    is_float64 = are_wide and takes_only_floats and members <= {INT, FLOAT, FLOAT64}
    return FLOAT64 if is_float64 else None


def for_pythons_own(b: Builder, function: object, arguments: Sequence[Value]) -> Sequence[Value]:
    """Convert arguments that need no split: any number for `math`, any integer as an index."""
    if getattr(function, "__module__", None) in ("math", "cmath") and function is not math.prod:
        return [_as_pythons(b, each) for each in arguments]
    if function is range:
        return [_as_index(b, each) for each in arguments]
    if function not in (operator.getitem, operator.setitem) or len(arguments) < 2:
        return arguments
    owner, key, *stored = arguments
    if not isinstance(owner.type, Array):
        return arguments
    if stored and is_tagged(stored[0].type) and owner.type.dtype.kind in "fc":
        stored[0] = as_scalar(b, stored[0], FLOAT)
    return [owner, _as_index(b, key), *stored]


def _as_pythons(b: Builder, value: Value) -> Value:
    classes = {WEAK_SCALARS[type(m.dtype.type(0).item())] for m in numbers_in(value.members)}
    is_plain = is_number(value.type) and len(classes) == 1 and _UINT64 not in value.members
    return as_scalar(b, value, classes.pop()) if is_plain else value


def _as_index(b: Builder, value: Value) -> Value:
    return as_scalar(b, value, INT) if set(value.members) == {INT, INT64} else value
