"""Handles lists that may be empty, of which NumPy makes a `float64` vector whatever their type.

So an array made from a list has a rank and a dtype that only the run can tell. See `usual_lists`.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from ...frontend.inference import integers, lists
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.program import PythonError
from ...frontend.tagged import is_number, numbers_in
from ...frontend.tree import Value
from ...frontend.types import List, members_of, promote
from ..python.kernels import is_in_routine
from . import shapes, usual_lists
from .routine_calls import is_numerical

_TAKE_SEQUENCES = (
    np.concatenate, np.stack, np.vstack, np.hstack, np.dstack, np.column_stack, np.block,
    np.select, np.choose, np.piecewise, np.lexsort, np.linalg.multi_dot, np.ravel_multi_index,
)  # fmt: skip
_KEEP_THE_DTYPE = {
    **dict.fromkeys([np.array, np.asarray, np.ascontiguousarray], 1),
    **dict.fromkeys([np.sum, np.prod, np.cumsum, np.cumprod], 2),
    **dict.fromkeys([np.sort, np.unique, np.diff, np.copy, np.ravel, np.flip, np.atleast_1d], 1),
    **dict.fromkeys([np.append, np.union1d, np.dot], 2),
    **dict.fromkeys([np.zeros_like, np.ones_like], 1),
}
"""Each with the most positional arguments among which there is no dtype."""
_MOST_BY_ID = {id(each): most for each, most in _KEEP_THE_DTYPE.items()}
_NO_ITEMS = "NumPy makes float64 of an empty list, where its items give another dtype; pass dtype="


def guarded(
    b: Builder,
    function: object,
    arguments: Sequence[Value],
    keywords: Mapping[str, Value],
    call: Callable[[Sequence[Value]], Value],
    start: int = 0,
) -> Value:
    """Call a function. If it is NumPy's or SciPy's, give it a vector for an empty list of rows."""
    shows_dtype = "dtype" not in keywords and _keeps_dtype(function, len(arguments))
    may_be_empty = (
        at
        for at, each in enumerate(arguments)
        if at >= start and (shapes.is_list_of_rows(each) or (shows_dtype and _is_not_float64(each)))
        if not b.known_items(each)
    )
    at = next(may_be_empty, None)
    if at is None or is_in_routine(b) or not _makes_arrays(function):
        return call(arguments)
    axis = [*arguments[1:2], keywords.get("axis", constant(None))][0]
    is_flat = not shapes.is_list_of_rows(arguments[at])
    if function in (np.sum, np.prod) and axis.constant == 0 and not is_flat:
        return call(arguments)  # These have both ranks at once.
    rest = partial(guarded, b, function, keywords=keywords, call=call, start=at + 1)
    has_rows = integers.compare(b, ">", lists.length_of(b, arguments[at]), 0)
    if not usual_lists.are_split(b):
        usual_lists.require(b, has_rows, _NO_ITEMS if is_flat else shapes.NO_ROWS)
        return rest(arguments)

    def on_nothing() -> Value | None:
        undo = b.savepoint()
        try:
            return rest([*arguments[:at], b.tuple([]), *arguments[at + 1 :]])
        except PythonError as error:
            undo()
            b.fail(error.kind, error.args[0])

    return b.choose(has_rows, lambda: rest(arguments), on_nothing)


def _keeps_dtype(function: object, count: int) -> bool:
    """Whether, given `count` arguments, its result takes its dtype from them."""
    if isinstance(function, np.ufunc):
        return count == function.nin
    return count <= _MOST_BY_ID.get(id(function), -1)


def _is_not_float64(value: Value) -> bool:
    """Whether it is a flat list of numbers, which make an array of another dtype."""
    if not (isinstance(value.type, List) and is_number(value.type.element)):
        return False
    return promote(*numbers_in(members_of(value.type.element))).dtype != np.float64


def _makes_arrays(function: object) -> bool:
    """Whether it converts each of its list arguments to one array."""
    return is_numerical(function) and function not in _TAKE_SEQUENCES
