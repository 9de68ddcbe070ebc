"""Compiles the sweeps of which `api/sparse` makes a sparse Jacobian.

Each starts from the request of a flat Jacobian, whose wrapper `f` takes a vector and gives one. The
columns of some colours are then a small dense Jacobian, which `batch-seeds` treats as any other:

    forward   of  s -> f(x + s[colours])  at zero
    reverse   of  x -> the sum of f(x) over each colour
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...frontend import steps
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.instances import call_instance, instantiate
from ...frontend.registry import Builtin, builtin
from ...frontend.transforms import Sweep
from ...frontend.tree import Derived, Label, Value
from ...frontend.types import Array, Scalar, Type
from .conversions import to_tangent
from .requests import Request
from .routines import sparse
from .undefined import defined

_NONE = constant(None)
_JOINS = Array(np.dtype(np.int64), 1)


@builtin(sparse.from_bits)
def _(b: Builder, bits: Value) -> Value:
    assert isinstance(bits.type, Scalar)
    type = Scalar(np.dtype(f"f{bits.type.dtype.itemsize}"))
    return b.emit(steps.Op("arith.bitcast", [bits]), type)


def sparse_sweep(b: Builder, sweep: Sweep, request: Request, given: Sequence[Value]) -> Value:
    """What `Sweep` says that each gives. `given` is what the transform holds after the function."""
    if sweep in (Sweep.HASHES, Sweep.JOINS):
        return _trace(b, request, sweep)
    colours, first, width, places = given
    if sweep is Sweep.REVERSE:
        matrix = _rows(b, request, colours, first, width)
    elif sweep is Sweep.FORWARD:
        matrix = _columns(b, request, colours, first, width)
    elif request.instance.effects:  # Only a single request leaves them as one call would.
        matrix = b.call(np.transpose, _columns(b, request, colours, constant(0), width))
    else:
        matrix = _columns_one_by_one(b, request, colours, first, width)
    return b.call(sparse.entries_at, defined(b, matrix), places)


def _vector_of(request: Request) -> Array:
    assert isinstance(request.instance.result, Array)
    return request.instance.result


def _wrapped(
    b: Builder, request: Request, name: str, extras: Sequence[Value], around: Callable[..., Value]
) -> Request:
    """A request for `around(b, f, *extras)`, by the last of those."""
    held = request.operands[:-1]

    def body(inner: Builder, values: Sequence[Value], _: Label) -> Value:
        def f(x: Value) -> Value:
            return call_instance(inner, request.instance, [*values[: len(held)], x])

        return around(inner, f, *values[len(held) :])

    operands, key = [*held, *extras], (name, request.instance.key)
    types = [each.type for each in operands]
    instance = instantiate(b, key, f"{request.instance.name}_{name}", types, body)
    return replace(request, b=b, instance=instance, operands=operands, varied=operands[-1:])


def _along(b: Builder, request: Request, kind: str, direction: Value, *more: Type) -> list[Value]:
    """The tangent from one forward sweep, and any further results. The tangent is not copied."""
    result = _vector_of(request)

    def lent(inner: Builder, f: Callable[[Value], Value], x: Value) -> Value:
        return inner.emit(steps.ToTangent(f(x), borrows=True), Derived(result))

    vectors = [to_tangent(b, request.varied[0].type, _NONE, direction)]
    outer = _wrapped(b, request, "lent", request.varied, lent)
    _, tangent, *rest = outer.emit(kind, vectors, [Derived(result), Derived(result), *more])
    return [b.emit(steps.FromTangent(tangent, borrows=True), Array(result.dtype, 1)), *rest]


def _trace(b: Builder, request: Request, sweep: Sweep) -> Value:
    (x,) = request.varied
    found = _along(b, request, sweep.value, b.call(sparse.input_labels, x), _JOINS)
    needs_reverse = any([*each.rules] == ["vjp"] for each in request.instance.with_callees())
    return b.tuple([*found, b.call(len, x), constant(needs_reverse)])


def _dense(
    b: Builder, request: Request, mode: str, extras: Sequence[Value], around: Callable[..., Value]
) -> Value:
    outer = _wrapped(b, request, mode, extras, around)
    (raw,) = outer.emit(mode, [], [Derived(outer.instance.result, extras[-1].type)])
    return b.emit(steps.FromTangent(raw, extras[-1]), Array(_vector_of(request).dtype, 2))


def _columns(b: Builder, request: Request, colours: Value, first: Value, width: Value) -> Value:
    def around(inner: Builder, f: Callable[[Value], Value], *values: Value) -> Value:
        return f(inner.call(sparse.shifted, *values))

    (x,) = request.varied
    zeros = b.call(np.full, width, constant(-0.0), b.call(getattr, x, constant("dtype")))
    return _dense(b, request, "forward", [x, colours, first, zeros], around)


def _rows(b: Builder, request: Request, colours: Value, first: Value, width: Value) -> Value:
    def around(inner: Builder, f: Callable[[Value], Value], *values: Value) -> Value:
        return inner.call(sparse.sums_by_colour, f(values[-1]), *values[:-1])

    return _dense(b, request, "reverse", [colours, first, width, *request.varied], around)


def _columns_one_by_one(
    b: Builder, request: Request, colours: Value, height: Value, width: Value
) -> Value:
    column = Builtin(lambda inner, direction: _along(inner, request, "jvp", direction)[0])
    given = *request.varied, colours, width, height, constant(_vector_of(request).dtype.type)
    return b.call(sparse.one_by_one, constant(column), *given)
