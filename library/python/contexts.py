"""`contextlib.contextmanager`, and the test of a class that an `__exit__` makes."""

import contextlib
from functools import partial

from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.cleanups import GeneratorManager
from ...frontend.inference.records import new_record
from ...frontend.registry import Builtin, builtin
from ...frontend.tree import Value


def _manager(b: Builder, function: Value, /, *arguments: Value, **keywords: Value) -> Value:
    start = b.call(partial, function, *arguments, **keywords)
    return new_record(b, GeneratorManager, {"start": start})


_MANAGER = constant(Builtin(_manager, splits_unions=False))


@builtin(contextlib.contextmanager)
def _(b: Builder, function: Value) -> Value:
    return b.call(partial, _MANAGER, function)


@builtin(type(contextlib.contextmanager(iter)(())))
def _(b: Builder, function: Value, arguments: Value, keywords: Value) -> Value:
    """What a function that was decorated outside compiled code calls."""
    named = dict(zip(getattr(keywords.type, "fields", ()), b.parts(keywords), strict=True))
    return _manager(b, function, *b.parts(arguments), **named)


@builtin(issubclass)
def _(b: Builder, cls: Value, classes: Value) -> Value:
    known = b.static(cls, "the class"), b.static(classes, "the class")
    return b.folded(lambda: issubclass(*known))
