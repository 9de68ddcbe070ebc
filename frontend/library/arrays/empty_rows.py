"""NumPy makes a vector of an empty list, whatever axes the list's rows would have had.

So the rank of an array made from a list of rows is known only at run time. Compiled code first
assumes that the list is not empty. If it is, the call is repeated as for `STRETCH`, with code that
has both ranks. Where a program cannot be compiled for both, an empty list raises `ValueError`.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from ...inference import integers, lists
from ...inference.builder import Builder, constant
from ...inference.program import PythonError
from ...markers import STRETCH
from ...tree import Value
from ..kernels import is_in_runtime
from . import shapes

_TAKE_SEQUENCES = (
    np.concatenate, np.stack, np.vstack, np.hstack, np.dstack, np.column_stack, np.block,
    np.select, np.choose, np.piecewise, np.lexsort, np.linalg.multi_dot, np.ravel_multi_index,
)  # fmt: skip


def guarded(
    b: Builder,
    function: object,
    arguments: Sequence[Value],
    keywords: Mapping[str, Value],
    call: Callable[[Sequence[Value]], Value],
    start: int = 0,
) -> Value:
    """Call a function. If it is NumPy's or SciPy's, give it a vector for an empty list of rows."""
    may_be_empty = (
        at
        for at, each in enumerate(arguments)
        if at >= start and shapes.is_list_of_rows(each) and not b.known_items(each)
    )
    at = next(may_be_empty, None)
    if at is None or is_in_runtime(b) or not _makes_arrays(function):
        return call(arguments)
    axis = [*arguments[1:2], keywords.get("axis", constant(None))][0]
    if function in (np.sum, np.prod) and axis.constant == 0:  # These have both ranks at once.
        return call(arguments)
    rest = partial(guarded, b, function, keywords=keywords, call=call, start=at + 1)
    has_rows = integers.compare(b, ">", lists.length_of(b, arguments[at]), 0)
    if not b.program.allows_empty_rows:
        b.require(has_rows, "ValueError", shapes.NO_ROWS)
        return rest(arguments)
    if not b.program.stretch:
        b.program.assumed_unstretched = True
        b.require(has_rows, STRETCH, shapes.NO_ROWS)
        return rest(arguments)
    b.program.has_empty_rows = True

    def on_nothing() -> Value | None:
        undo = b.checkpoint()
        try:
            return rest([*arguments[:at], b.tuple([]), *arguments[at + 1 :]])
        except PythonError as error:
            undo()
            b.fail(error.kind, error.args[0])

    return b.choose(has_rows, lambda: rest(arguments), on_nothing)


def _makes_arrays(function: object) -> bool:
    """Whether it converts each of its list arguments to one array."""
    package = (getattr(function, "__module__", None) or "").partition(".")[0]
    is_numeric = isinstance(function, np.ufunc) or package in ("numpy", "scipy")
    return is_numeric and function not in _TAKE_SEQUENCES
