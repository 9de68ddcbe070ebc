"""Closure conversion: a callable is a *target*, known at compile time, and captured values."""

import functools
import types
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from .events import EVENT_ATTRIBUTES
from .frozen import thaw
from .references import MISSING, Reference
from .transforms import Wrapped

_Function = TypeVar("_Function", bound=Callable[..., object])


@dataclass(frozen=True)
class Code:
    """A lambda or local function. It captures its cells, then its defaults."""

    code: types.CodeType
    namespace_id: int
    defaults: int
    keyword_defaults: tuple[str, ...]
    sample: Any = field(compare=False)
    """One function with this code, for its source, globals and annotations."""

    def __str__(self) -> str:
        return self.code.co_name


@dataclass(frozen=True)
class Partial:
    """A bound method or `functools.partial`. It captures the function, then the arguments."""

    keywords: tuple[str, ...] = ()
    """The names of the last arguments."""

    def __str__(self) -> str:
        return "partial"


@dataclass(frozen=True)
class Frozen(Partial):
    """A frozen distribution of `scipy.stats`. It captures only the arguments, and is never called.

    As a closure, a prior is left alone by a derivative by the model that holds it, while a
    derivative still passes through a distribution that is made from varying parameters.
    """

    name: str = ""
    outlines: tuple[Hashable, ...] = ()
    """What tells the captures' types apart, since a union's marshaller goes by the target alone."""

    def __str__(self) -> str:
        return f"frozen {self.name}"


@dataclass(frozen=True)
class Starred:
    """`function`, taking all its arguments as one sequence, whose length need not be known."""

    function: Any

    def __call__(self, arguments: Iterable[object]) -> object:
        return self.function(*arguments)


class _StandIn:
    def __init__(self, make: Callable[[], object]) -> None:
        self._make = make

    @functools.cached_property
    def value(self) -> object:
        return self._make()


def compiled_as(function: _Function, make: Callable[[], object]) -> _Function:
    """Let compiled code see another callable in place of `function`, made when first needed."""
    function.__dict__["__tanoak_stand_in__"] = _StandIn(make)
    return function


def has_stand_in(value: object) -> bool:
    """`functools.wraps` copies the attribute to a wrapper, which has code of its own."""
    own = vars(value) if isinstance(value, types.FunctionType) else {}
    return "__tanoak_stand_in__" in own and "__wrapped__" not in own


def _outline(value: Any) -> Hashable:
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous, value.flags.writeable
    if isinstance(value, list | tuple):
        return type(value), len(value), frozenset(map(_outline, value))
    return value if type(value) is bool else type(value)


def split_callable(value: object) -> tuple[Hashable, tuple[object, ...]] | None:
    """The target and captures of `value`, or None if it is known by its identity alone."""
    if not callable(value):
        if (thawed := thaw(value)) is None:
            return None
        name, arguments, named = thawed
        captures = *arguments, *named.values()
        return Frozen((*named,), name, (*map(_outline, captures),)), captures
    if isinstance(value, types.MethodType):
        return Partial(), (value.__func__, value.__self__)
    wrapped = getattr(value, "__tanoak__", None)
    if isinstance(wrapped, Wrapped):
        return wrapped.transform, (wrapped.function, *wrapped.rules)
    if isinstance(value, functools.partial) and type(value).__call__ is functools.partial.__call__:
        return Partial(tuple(value.keywords)), (value.func, *value.args, *value.keywords.values())
    if isinstance(value, types.FunctionType) and "<" in value.__code__.co_qualname:
        if has_stand_in(value):
            return split_callable(vars(value)["__tanoak_stand_in__"].value)
        if (value.__module__ or "").startswith("scipy.") and "<" not in value.__qualname__:
            return None  # SciPy has decorated it, and the library knows it by its name.
        if not EVENT_ATTRIBUTES.isdisjoint(vars(value)):
            return None  # A copy would lack them.
        defaults, keywords = value.__defaults__ or (), value.__kwdefaults__ or {}
        cells = [Reference(cell, "").read() for cell in value.__closure__ or ()]
        if not any(cell is MISSING for cell in cells):
            code = Code(value.__code__, id(value.__globals__), len(defaults), (*keywords,), value)
            return code, (*cells, *defaults, *keywords.values())
    return None
