"""Compiling and differentiating functions, whether written in Python or loaded from IR."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, TypeVar, cast, overload

from ..boundary.converter.marshallers import Packed
from ..frontend.markers import intrinsic
from .dispatch import PythonFunction
from .wrappers import Compiled, IrFunction, P, refuse, wrap

_X = TypeVar("_X")

Wrt = int | str | Sequence[int | str]
"""A parameter's position, name or path, such as `"c.im"`; or several, which give a tuple."""


@overload
def jit(f: Callable[P, _X], fastmath: bool = False) -> Compiled[P, _X]: ...
@overload
def jit(*, fastmath: bool = False) -> Callable[[Callable[P, _X]], Compiled[P, _X]]: ...
@intrinsic
def jit(f: Callable[..., Any] | None = None, fastmath: bool = False) -> Any:
    """The compiled `f`, which leaves its arguments as CPython would. Also a decorator.

    `fastmath` allows reassociation, contraction and vector math routines.
    """
    if f is None:
        return partial(jit, fastmath=fastmath)
    return _compiled("jit", f, fastmath)


@intrinsic
def grad(
    f: Callable[P, Any], wrt: Wrt = 0, has_aux: bool = False, fastmath: bool = False
) -> Compiled[P, Any]:
    """A function that gives the gradient of `f`, in the classes of its argument.

    With `has_aux`, `f` returns `(value, aux)` and the new function `(gradient, aux)`.
    """
    return _compiled("grad", f, fastmath, wrt=_entries(wrt), has_aux=has_aux)


@intrinsic
def value_and_grad(
    f: Callable[P, _X], wrt: Wrt = 0, has_aux: bool = False, fastmath: bool = False
) -> Compiled[P, tuple[_X, Any]]:
    """A function that gives `(value, gradient)`, or `((value, aux), gradient)` with `has_aux`."""
    return _compiled("value_and_grad", f, fastmath, wrt=_entries(wrt), has_aux=has_aux)


@intrinsic
def jacobian(
    f: Callable[P, Any],
    wrt: Wrt = 0,
    mode: Literal["reverse", "forward"] = "reverse",
    fastmath: bool = False,
) -> Compiled[P, Any]:
    """A function that gives the result's shape, with the argument's shape at each of its floats.

    Reverse mode makes one sweep per float of the result, forward mode one per float of `wrt`.
    """
    if mode not in ("reverse", "forward"):
        refuse(f"mode must be 'reverse' or 'forward', found {mode!r}")
    return _compiled("jacobian", f, fastmath, wrt=_entries(wrt), mode=mode)


@intrinsic
def hessian(f: Callable[P, Any], wrt: Wrt = 0, fastmath: bool = False) -> Compiled[P, Any]:
    """A function that gives the Jacobian of the gradient. A tuple `wrt` gives rows of blocks."""
    return _compiled("hessian", f, fastmath, wrt=_entries(wrt))


@intrinsic
def jvp(
    f: Callable[..., _X], primals: Sequence[Any], tangents: Sequence[Any], fastmath: bool = False
) -> tuple[_X, Any]:
    """`f(*primals)` and its change along `tangents`, which has `None` for an integer or string."""
    primals, tangents = _one_each("primals", primals), _one_each("tangents", tangents)
    if len(primals) != len(tangents):
        refuse(f"expected a tangent for each of {len(primals)} primals, found {len(tangents)}")
    if not isinstance(f, IrFunction):
        return _compiled("product", partial(_forward, f), fastmath)(primals, tangents)
    wrt = tuple(at for at in f.differentiable() if at < len(primals) and tangents[at] is not None)
    return _compiled("jvp", f, fastmath, wrt=wrt)(*primals, *(tangents[at] for at in wrt))


@intrinsic
def vjp(
    f: Callable[..., _X], primals: Sequence[Any], seed: Any, fastmath: bool = False
) -> tuple[_X, tuple[Any, ...]]:
    """`f(*primals)` and one cotangent per primal. `seed` may be any function of the value."""
    primals = _one_each("primals", primals)
    if callable(seed):
        seed = seed(_compiled("preview", f, fastmath)(*primals))
    if not isinstance(f, IrFunction):
        return _compiled("product", partial(_reverse, f), fastmath)(primals, seed)
    wrt = tuple(f.differentiable())
    value, *cotangents = _compiled("vjp", f, fastmath, wrt=wrt)(*primals, seed)
    return value, tuple(map(dict(zip(wrt, cotangents, strict=True)).get, range(len(primals))))


def pack(x: _X) -> _X:
    """A snapshot of `x`, taken now, which each function that takes it converts only once."""
    return x if type(x) is Packed else cast(_X, Packed(x))


def _forward(f, primals, tangents):
    """To compiled code, `jvp` with no annotations that would turn its tuples into sequences."""


def _reverse(f, primals, seed):
    """The same for `vjp`."""


vars(_forward).update(vars(jvp))
vars(_reverse).update(vars(vjp))


def _compiled(kind: str, f: Callable[..., Any], fastmath: bool, **options: object) -> Any:
    """Besides the public kinds, there are `preview`, which is `jit` with no write left behind, and
    `product`, which is `jit` of a call of `jvp` or `vjp`."""
    inner = f.__tanoak__.options if isinstance(f, Compiled) else {}
    options["fastmath"] = bool(fastmath or inner.get("fastmath"))
    return wrap(kind, f, options, PythonFunction)


def _entries(wrt: Wrt) -> int | str | tuple[int | str, ...]:
    entries = tuple(wrt) if isinstance(wrt, list | tuple | range) else (wrt,)
    if not entries or not all(type(entry) in (int, str) for entry in entries):
        refuse(f"wrt must be a position, a name, a path or a tuple of them, found {wrt!r}")
    return wrt if isinstance(wrt, int | str) else cast(tuple[int | str, ...], entries)


def _one_each(name: str, values: Sequence[Any]) -> tuple[Any, ...]:
    if type(values) not in (list, tuple):
        refuse(f"{name} must be a tuple with a value per parameter, found {type(values).__name__}")
    return tuple(values)
