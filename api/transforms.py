"""The public function transforms: `jit`, `grad` and the other derivatives."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, TypeVar, cast, overload

import numpy as np

from ..boundary.packing import Packed
from ..boundary.trees.flattening import Tree
from ..diagnostics import UsageError
from ..dialects.wrt import Wrt
from ..frontend.markers import intrinsic
from ..frontend.transforms import MOVES_INTEGER, Transform
from .dispatch import apply_transform
from .pullbacks import PausingFunction
from .wrappers import Compiled, IrFunction, P, wrap

_X = TypeVar("_X")

PRODUCT = Transform("product")
"""`jit` of a call of `jvp` or `vjp`, whose primals are left as a derivative call leaves them."""


@overload
def jit(f: Callable[P, _X], fastmath: bool = False, strict: bool = False) -> Compiled[P, _X]: ...
@overload
def jit(
    *, fastmath: bool = False, strict: bool = False
) -> Callable[[Callable[P, _X]], Compiled[P, _X]]: ...
@intrinsic
def jit(f: Callable[..., Any] | None = None, fastmath: bool = False, strict: bool = False) -> Any:
    """The compiled `f`, which leaves its arguments as CPython would. Also a decorator.

    `fastmath` allows reassociation, contraction, and vector forms of the functions of `math`.
    `strict` refuses each line that would run in CPython.
    """
    if f is None:
        return partial(jit, fastmath=fastmath, strict=strict)
    if isinstance(f, Compiled) and (own := f.__tanoak__).transform.sparse:  # It has no one program.
        transform = replace(own.transform, strict=bool(strict) or own.transform.strict)
        return _matrix_function(transform, own.function, fastmath or own.fastmath)
    return apply_transform(Transform("jit", strict=bool(strict)), f, fastmath=fastmath)


@intrinsic
def grad(
    f: Callable[P, Any],
    wrt: Wrt = 0,
    has_aux: bool = False,
    fastmath: bool = False,
    strict: bool = False,
) -> Compiled[P, Any]:
    """A function that gives the gradient of `f`, in the classes of its argument.

    With `has_aux`, `f` returns `(value, aux)` and the new function `(gradient, aux)`.
    """
    return apply_transform(
        Transform.checked("grad", wrt, has_aux, strict=strict), f, fastmath=fastmath
    )


@intrinsic
def value_and_grad(
    f: Callable[P, _X],
    wrt: Wrt = 0,
    has_aux: bool = False,
    fastmath: bool = False,
    strict: bool = False,
) -> Compiled[P, tuple[_X, Any]]:
    """A function that gives `(value, gradient)`, or `((value, aux), gradient)` with `has_aux`."""
    return apply_transform(
        Transform.checked("value_and_grad", wrt, has_aux, strict=strict), f, fastmath=fastmath
    )


@intrinsic
def jacobian(
    f: Callable[P, Any],
    wrt: Wrt = 0,
    mode: Literal["auto", "reverse", "forward"] = "auto",
    fastmath: bool = False,
    flat: bool = False,
    strict: bool = False,
    sparse: bool = False,
) -> Compiled[P, Any]:
    """A function that gives the result's shape, with the argument's shape at each of its floats.

    Reverse mode takes a seed per float of the result, and forward mode one per float of `wrt`.
    "auto" takes the fewer. With `flat` it gives one matrix, with a row for each number of the
    raveled result and a column for each of the raveled `wrt`. With `sparse`, that matrix is a
    `scipy.sparse.csr_array`, whose pattern is found from the program.
    """
    options = {"mode": mode, "flat": flat, "strict": strict, "sparse": sparse}
    return _matrix_function(Transform.checked("jacobian", wrt, **options), f, fastmath)


@intrinsic
def hessian(
    f: Callable[P, Any],
    wrt: Wrt = 0,
    fastmath: bool = False,
    flat: bool = False,
    strict: bool = False,
    sparse: bool = False,
) -> Compiled[P, Any]:
    """A function that gives the Jacobian of the gradient. A tuple `wrt` gives rows of blocks.

    With `flat` it gives one matrix, whose rows and columns are in the order of `ravel`. With
    `sparse`, that matrix is a `scipy.sparse.csr_array`.
    """
    transform = Transform.checked("hessian", wrt, flat=flat, strict=strict, sparse=sparse)
    return _matrix_function(transform, f, fastmath)


def _matrix_function(transform: Transform, f: Callable[..., Any], fastmath: bool) -> Any:
    if not transform.sparse:
        return apply_transform(transform, f, fastmath=fastmath)
    if isinstance(f, IrFunction):
        from .sparse.loaded import LoadedSparseFunction

        return LoadedSparseFunction(wrap(transform, f, fastmath=fastmath).__tanoak__)
    from .sparse.python import PythonSparseFunction  # It imports SciPy.

    return wrap(transform, f, fastmath=fastmath, cls=PythonSparseFunction)


@intrinsic
def jvp(
    f: Callable[..., _X], primals: Sequence[Any], tangents: Sequence[Any], fastmath: bool = False
) -> tuple[_X, Any]:
    """`f(*primals)` and its change along `tangents`, which has `None` for an integer or string."""
    primals, tangents = _one_each("primals", primals), _one_each("tangents", tangents)
    if len(primals) != len(tangents):
        raise UsageError(
            f"expected a tangent for each of {len(primals)} primals, found {len(tangents)}"
        )
    if not isinstance(f, IrFunction):
        return apply_transform(PRODUCT, partial(_forward, f), fastmath=fastmath)(primals, tangents)
    wrt = tuple(at for at in f.differentiable() if at < len(primals) and tangents[at] is not None)
    unused = [t for at, t in enumerate(tangents) if at not in wrt and t is not None]
    if unused and any(np.any(leaf) for (leaf,) in Tree(tuple(unused)).leaves):
        raise ValueError(MOVES_INTEGER)
    return f.product("jvp", wrt, fastmath)(*primals, *(tangents[at] for at in wrt))


@intrinsic
def vjp(
    f: Callable[..., _X], primals: Sequence[Any], seed: Any, fastmath: bool = False
) -> tuple[_X, tuple[Any, ...]]:
    """`f(*primals)` and one cotangent per primal. `seed` may be any function of the value."""
    primals = _one_each("primals", primals)
    if callable(seed):
        value, back = _pausing_form(f, fastmath).pull_back(primals, may_change=False)
        return value, back(seed(value))
    if not isinstance(f, IrFunction):
        return apply_transform(PRODUCT, partial(_reverse, f), fastmath=fastmath)(primals, seed)
    wrt = tuple(f.differentiable())
    value, *cotangents = f.product("vjp", wrt, fastmath)(*primals, seed)
    return value, tuple(map(dict(zip(wrt, cotangents, strict=True)).get, range(len(primals))))


@intrinsic
def pullback(
    f: Callable[..., _X], /, *args: Any, fastmath: bool = False
) -> tuple[_X, Callable[[Any], tuple[Any, ...]]]:
    """`f(*args)`, and a function from a seed to one cotangent per argument.

    The function keeps the tape, so its first call runs only the reverse sweep.
    """
    return _pausing_form(f, fastmath).pull_back(args, may_change=True)


def _pausing_form(f: Callable[..., Any], fastmath: bool) -> Any:
    if isinstance(f, IrFunction):
        return f.product("pullback", tuple(f.differentiable()), fastmath)
    return wrap(PRODUCT, partial(_pausing, f), fastmath=fastmath, cls=PausingFunction)


def pack(x: _X) -> _X:
    """A snapshot of `x`, taken now, which each function that takes it converts only once."""
    return x if type(x) is Packed else cast(_X, Packed(x))


def _forward(f, primals, tangents):
    """`jvp` as compiled code sees it, with no annotations to turn its tuples into sequences."""


def _reverse(f, primals, seed):
    """`vjp` as compiled code sees it, with no annotations to turn its tuples into sequences."""


def _pausing(f, primals):
    """`pullback` as Python calls it. It pauses to show the value, and returns the cotangents."""


vars(_pausing).update(__tanoak_intrinsic__="paused_pullback")
vars(_forward).update(vars(jvp))
vars(_reverse).update(vars(vjp))


def _one_each(name: str, values: Sequence[Any]) -> tuple[Any, ...]:
    if type(values) not in (list, tuple):
        raise UsageError(
            f"{name} must be a tuple with a value per parameter, found {type(values).__name__}"
        )
    return tuple(values)
