"""The base classes of transformed functions: their metadata, binding and pickling."""

import functools
import sys
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any, Generic, ParamSpec, TypeVar

from ..diagnostics import UsageError
from ..frontend.source import receive
from ..frontend.transforms import Transform, Wrapped
from .shipping import sources_of

P = ParamSpec("P")
R = TypeVar("R", covariant=True)


def named(module: str, qualified_name: str) -> object:
    """What a dotted name stands for in a module that is already imported, or None."""
    steps = qualified_name.split(".")
    return functools.reduce(lambda o, s: getattr(o, s, None), steps, sys.modules.get(module))


class Wrapper(Generic[P, R]):
    """Stands for a function, with its name, signature and docstring. Compiled code sees through it.

    The marker is a slot, so that `functools.wraps` does not pass it to a decorator's own wrapper.
    """

    __slots__ = ("__dict__", "__tanoak__", "__weakref__")

    __qualname__: str

    def __init__(self, wrapped: Wrapped) -> None:
        self.__tanoak__ = wrapped
        self.__wrapped__: Callable[..., Any] = wrapped.function
        functools.update_wrapper(self, wrapped.function, updated=())

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.__wrapped__(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    def __repr__(self) -> str:
        inner = self.__wrapped__
        name = getattr(inner, "__qualname__", inner) if not isinstance(inner, Wrapper) else inner
        return f"{self.__tanoak__.transform}({name})"

    def __reduce__(self) -> str | tuple[Any, ...]:
        name = getattr(self, "__qualname__", "")
        if named(self.__module__, name) is self:
            if self.__module__ != "__main__":
                return name
            # Other processes may lack this script, so `cloudpickle` must be free to send the code.
            inner: object = self
            while isinstance(inner, Wrapper):
                inner, name = inner.__wrapped__, f"{name}.__wrapped__"
            if isinstance(inner, FunctionType):
                inner.__qualname__ = name
        return _unpickle, (type(self), self.__tanoak__, sources_of(self))


def _unpickle(cls: type[Wrapper], wrapped: Wrapped, sources: dict[str, str]) -> Wrapper:
    for file, text in sources.items():
        receive(file, text)
    return cls(wrapped)


class Compiled(Wrapper[P, R]):
    """A function that runs as native code. It is compiled at its first call with new types."""

    def ir(self, /, *args: P.args, **kwargs: P.kwargs) -> str:
        """The IR that a call with these arguments compiles, which `tanoak-opt` accepts."""
        raise NotImplementedError

    def explain(self, /, *args: P.args, **kwargs: P.kwargs) -> str:
        """Each line that would run in CPython in a call with these arguments. None is run."""
        return ""


class IrFunction(Compiled[..., Any]):
    """A function of a loaded module. It makes its own derivatives, which need no front end."""

    def differentiable(self) -> list[int]:
        """The positions of the parameters that have a derivative."""
        raise NotImplementedError

    @functools.cached_property
    def _products(self) -> dict[tuple[object, ...], Any]:
        return {}

    def product(self, kind: str, wrt: tuple[int, ...], fastmath: bool) -> Any:
        """Its `jvp`, `vjp` or `pullback`. It is kept, since wrapping outlasts a small call."""
        key = kind, wrt, bool(fastmath)
        if key not in self._products:
            self._products[key] = wrap(Transform(kind, wrt), self, fastmath=fastmath)
        return self._products[key]


def wrap(
    transform: Transform,
    function: Callable[..., Any],
    *rules: Callable[..., Any] | None,
    fastmath: bool = False,
    cls: type[Wrapper] = Wrapper,
) -> Any:
    """A `cls` that stands for the transformed function. A loaded function keeps its own class."""
    if not callable(function):
        raise UsageError(f"{transform} takes a function, found {type(function).__name__}")
    fastmath = bool(fastmath) or (isinstance(function, Compiled) and function.__tanoak__.fastmath)
    wrapped = Wrapped(transform, function, rules, fastmath)
    return type(function)(wrapped) if isinstance(function, IrFunction) else cls(wrapped)
