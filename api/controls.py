"""Directives to the compiler: `stop_gradient`, `checkpoint`, `rule`, `prange` and annotations.

Under CPython, none of them changes what a program does.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypeVar

from ..diagnostics import UsageError
from ..frontend.markers import DERIVED, intrinsic
from ..frontend.transforms import Transform
from .wrappers import P, wrap

_X = TypeVar("_X")
_Y = TypeVar("_Y")

Tangent: TypeAlias = Annotated[_X, DERIVED]
"""`Tangent[X]`: X's classes and sizes, with `None` where X has nothing to differentiate."""

if TYPE_CHECKING:
    Derivative: TypeAlias = _Y | _X | Any
else:

    class Derivative:
        """`Derivative[Y, X]`: Y's shape, with a `Tangent[X]` at each of Y's floats."""

        def __class_getitem__(cls, types: tuple[Any, Any]) -> Any:
            of, by = types
            return Tangent[by if of is float else Any]


@intrinsic
def stop_gradient(x: _X) -> _X:
    """`x`, which every derivative treats as a constant."""
    return x


@intrinsic
def prange(*bounds: int) -> range:
    """A `range` whose iterations may run on several threads, in any order."""
    return range(*bounds)


@intrinsic
def checkpoint(f: Callable[P, _Y]) -> Callable[P, _Y]:
    """`f`, which reverse mode runs again in place of remembering its steps. Also a decorator."""
    return wrap(Transform("checkpoint"), f)


@intrinsic
def rule(
    jvp: Callable[..., Any] | None = None, vjp: Callable[..., Any] | None = None
) -> Callable[[Callable[P, _Y]], Callable[P, _Y]]:
    """A decorator that replaces a function's derivative. A missing rule follows from the other.

    `jvp` takes the arguments and one tangent per differentiable parameter, and returns the result
    and its tangent. `vjp` takes the arguments and a seed, and returns the cotangents.
    """
    if jvp is None and vjp is None:
        raise UsageError("a rule needs a jvp, a vjp or both")
    return lambda f: wrap(Transform("rule"), f, jvp, vjp)
