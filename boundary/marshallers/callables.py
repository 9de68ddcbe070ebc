"""Marshallers of what the front end knows at compile time: single objects, and callables."""

import functools
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...frontend.annotations import annotations_of
from ...frontend.callables import Code, Frozen, Partial, split_callable
from ...frontend.frozen import freeze
from ...frontend.types import Static
from ..converter.marshallers import Adapter, Constant, Notes

ApplyTransform = Callable[..., Any]
"""The API's function from a `Transform` and its captures to a callable. It must pickle by name."""


class Known(Constant):
    """A compile-time constant, which an equal value may replace."""

    def admits(self, value: Any) -> bool:
        return Static(value) == Static(self.cls)

    def coerce(self, value: Any, notes: Notes) -> object:
        if not self.admits(value):
            raise self.mismatch(value)
        return self.cls


class Closure(Adapter):
    """A callable whose target is `cls`, as the tuple of its captures.

    A variable is given as its cell, so the tuple is kept unless it has defaults or keywords, which
    can be changed in place.
    """

    is_closure = True

    _latest: tuple[object, object, bool] = (Adapter, (), False)
    """A callable, its captures, and whether it is of a kind that can be changed in place."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_latest"}

    def admits(self, value: Any) -> bool:
        split = split_callable(value)
        return split is not None and split[0] == self.cls

    def coerce(self, value: Any, notes: Notes) -> object:
        latest, captures, is_mutable = self._latest
        if value is not latest or (is_mutable and _has_changed(value, self.cls)):
            target, captures = split_callable(value) or (None, ())
            if target != self.cls:
                raise self.mismatch(value)
            cells = (value.__closure__ or ()) if isinstance(target, Code) else ()
            captures = (*cells, *captures[len(cells) :])
            self._latest = value, captures, isinstance(target, Code | Partial)
        return captures

    def restore(self, value: Any, notes: Notes) -> object:
        target = self.cls
        if isinstance(target, Code):
            return _function(target, value)
        if target == Partial() and len(value) == 2 and _is_method(*value):
            return types.MethodType(*value)
        count = len(value) - len(target.keywords)
        keywords = dict(zip(target.keywords, value[count:], strict=True))
        if isinstance(target, Frozen):
            return freeze(target.name, value[:count], keywords)
        return functools.partial(*value[:count], **keywords)


@dataclass(eq=False, repr=False, kw_only=True)
class Transformed(Closure):
    """A wrapper such as `grad(f)`, whose target `cls` is a `Transform`."""

    apply_transform: ApplyTransform

    def restore(self, value: Any, notes: Notes) -> object:
        return self.apply_transform(self.cls, *value)


class BuiltInMethod(Adapter):
    """The method named `cls` of a list, an array or the like, as a tuple of its receiver."""

    def admits(self, value: Any) -> bool:
        return isinstance(value, types.BuiltinMethodType) and value.__name__ == self.cls

    def coerce(self, value: Any, notes: Notes) -> object:
        if not self.admits(value):
            raise self.mismatch(value)
        return (value.__self__,)

    def restore(self, value: Any, notes: Notes) -> object:
        return getattr(value[0], self.cls)


def _is_method(function: object, receiver: object) -> bool:
    """Whether the receiver's class defines the function. A `partial` is held in the same way."""
    cls = receiver if isinstance(receiver, type) else type(receiver)
    name = getattr(function, "__name__", "")
    members = (vars(base).get(name) for base in cls.__mro__)
    return any(getattr(member, "__func__", member) is function for member in members)


def _has_changed(value: Any, target: object) -> bool:
    """Whether a callable's target or captures may differ from what they were at its last call."""
    if isinstance(target, Code):
        has_defaults = target.defaults or target.keyword_defaults
        return bool(has_defaults or value.__defaults__) or value.__code__ is not target.code
    return isinstance(value, functools.partial) or isinstance(target, Frozen)


def _function(target: Code, captures: tuple[Any, ...]) -> types.FunctionType:
    cells = len(target.code.co_freevars)
    defaults, keywords = captures[cells:][: target.defaults], captures[cells + target.defaults :]
    sample: Any = target.sample
    function = types.FunctionType(
        target.code, sample.__globals__, None, defaults or None, captures[:cells]
    )
    function.__kwdefaults__ = dict(zip(target.keyword_defaults, keywords, strict=True)) or None
    function.__annotations__ = annotations_of(sample)
    return function
