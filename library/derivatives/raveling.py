"""Emits `ravel` and `unravel`, which follow `boundary/trees/raveling.py`.

An `unravel` is a partial application to a *template*: a value with the structure and the shapes of
the one that was raveled, whose floats are never read.
"""

import operator
from importlib import import_module

import numpy as np

from ...dialects.reachability import explore
from ...frontend.inference.builder import Builder, constant
from ...frontend.registry import builtin
from ...frontend.tagged import is_tagged, widest
from ...frontend.tree import Value
from ...frontend.types import Dict, Scalar, Type, is_kind, varying_parts
from ..python.objects import bind
from ..python.parts import guess_acyclic
from .routines import raveling
from .ties import require_untied
from .trees import Walk, as_variables, cast


def _counted(b: Builder, target: Type, leaf: Value, cursor: Value) -> Value:
    b.call(raveling.count, leaf, cursor)
    return leaf


def _put(b: Builder, target: Type, leaf: Value, cursor: Value, vector: Value) -> Value:
    b.call(raveling.put, leaf, cursor, vector)
    return leaf


def _taken(b: Builder, target: Type, leaf: Value, cursor: Value, vector: Value) -> Value:
    return cast(b, target, b.call(raveling.take, leaf, cursor, vector))


_COUNT, _PUT = Walk("count", _counted, only_reads=True), Walk("ravel", _put)
_TAKE = Walk("unravel", _taken, changes_floats=True)


def _along(b: Builder, walk: Walk, x: Value, *extras: Value) -> tuple[Value, Value]:
    """The walk's result, and how many numbers it passed."""
    known = len(b.effects)
    cursor = b.call(np.zeros, constant(1), constant(np.int64))
    result = walk.run(b, x.type, x, (), [cursor, *extras])
    del b.effects[known:]  # Only the cursor and a new vector were written.
    return result, b.call(int, b.call(operator.getitem, cursor, constant(0)))


def precision_of(type: Type) -> type:
    def parts(whole: Type) -> list[Type]:
        if is_tagged(whole):
            return [widest(whole)]
        return [whole.values] if isinstance(whole, Dict) else [*varying_parts(whole)]

    leaves = [t for t in explore([type], parts) if isinstance(t, Scalar) and is_kind(t, "fc")]
    return np.result_type(*[leaf.real.dtype for leaf in leaves] or [float]).type


def count(b: Builder, x: Value) -> Value:
    """How many numbers `x` has, which holds no int that may be a float."""
    return _along(b, _COUNT, x)[1]


def ravel(b: Builder, x: Value) -> tuple[Value, Value]:
    """The vector of `x`, and a template that later changes to `x` do not reach."""
    x = as_variables(b, x)
    vector = b.call(np.empty, count(b, x), constant(precision_of(x.type)))
    return vector, _along(b, _PUT, x, vector)[0]


def unravel(b: Builder, template: Value, vector: Value) -> Value:
    return _along(b, _TAKE, template, vector)[0]


@builtin("ravel", splits_unions=False)
def _(b: Builder, x: Value) -> Value:
    guess_acyclic(b, x)
    vector, template = ravel(b, x)
    # It is the API's own function, so that the result also works if it is handed back to Python.
    function = import_module("tanoak.api.trees").unravel_like
    return b.tuple([vector, bind(b, constant(function), template)])


@builtin("unravel_like", splits_unions=False)
def _(b: Builder, template: Value, vector: Value) -> Value:
    template = as_variables(b, template)
    require_untied(b, "unravel", template)
    size = count(b, template)
    return unravel(b, template, b.call(raveling.checked, vector, size))
