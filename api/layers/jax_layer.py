"""`to_jax`: one primitive that applies any `Layer`, with a rule for each of JAX's transforms.

Its first operand and result is the number of a call's log. A derivative gets the number that the
call gave, and so replays its call backs.
"""

import functools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.core
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from ...diagnostics import CompileError, UsageError
from ...frontend.foreign_arrays import as_numpy
from ..wrappers import IrFunction
from .calls import Call, Layer, call_filled, whole_log
from .derivatives import Forward, Reverse
from .logs import keep, kept
from .results import trial_arrays, typed_result

_apply = Primitive("tanoak")
_apply.multiple_results = True


def _run(number: Any, *inputs: Any, layer: Layer) -> list[np.ndarray]:
    log = kept(int(number))
    outputs = layer.run([np.array(as_numpy(each)) for each in inputs], log)  # They may be written.
    return [np.asarray(keep(log) if isinstance(layer, Call) else number, np.int32), *outputs]


@_apply.def_impl
def _run_now(*operands: Any, layer: Layer) -> list[jax.Array]:
    return [jnp.asarray(each) for each in _run(*operands, layer=layer)]


@_apply.def_abstract_eval
def _shapes(number: Any, *inputs: Any, layer: Layer) -> list[Any]:
    models, canonical = [number, *layer.shapes(inputs)], jax.dtypes.canonicalize_dtype
    return [jax.core.ShapedArray(each.shape, canonical(each.dtype)) for each in models]


def _call_back(*operands: Any, layer: Layer) -> Any:
    shapes = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in _shapes(*operands, layer=layer)]

    def run(*arrays: Any) -> list[np.ndarray]:
        pairs = zip(_run(*arrays, layer=layer), shapes, strict=True)
        return [array.astype(shape.dtype, copy=False) for array, shape in pairs]

    return jax.pure_callback(run, shapes, *operands)


def _is_inexact(array: Any) -> bool:
    return jnp.issubdtype(array.dtype, jnp.inexact)


def _jvp(operands: Sequence[Any], given: Sequence[Any], *, layer: Layer) -> tuple[Any, Any]:
    number, *outputs = results = _apply.bind(*operands, layer=layer)
    inputs, tangents = operands[1:], given[1:]
    wanted = [at for at, each in enumerate(tangents) if type(each) is not ad.Zero]
    wanted = [at for at in wanted if _is_inexact(inputs[at])]
    varying = [at for at, each in enumerate(outputs) if wanted and _is_inexact(each)]
    slopes = [ad.Zero(jax.typeof(each).to_tangent_aval()) for each in results]
    if varying:
        forward = Forward(layer, len(inputs), wanted, varying)
        _, *found = _apply.bind(number, *inputs, *(tangents[at] for at in wanted), layer=forward)
        for at, slope in zip(varying, found, strict=True):
            slopes[1 + at] = slope
    return results, slopes


def _transpose(given: Sequence[Any], number: Any, *inputs: Any, layer: Layer) -> list[Any]:
    """The layer is linear in the inputs that are undefined, so this is its vjp anywhere."""
    seeds = {at: each for at, each in enumerate(given[1:]) if type(each) is not ad.Zero}
    linear = [at for at, each in enumerate(inputs) if ad.is_undefined_primal(each)]
    if not seeds:
        return [None] * (1 + len(inputs))
    if isinstance(layer, Forward) and linear[0] >= layer.count:
        wanted = [layer.wanted[at - layer.count] for at in linear]
        varying = [layer.varying[at] for at in seeds]
        reverse, point = Reverse(layer.inner, layer.count, wanted, varying), inputs[: layer.count]
    else:
        reverse = Reverse(layer, len(inputs), linear, [*seeds])
        point = [
            jnp.zeros(each.aval.shape, each.aval.dtype) if at in linear else each
            for at, each in enumerate(inputs)
        ]
    # JAX's complex cotangents are the conjugates of Tanoak's.
    _, *slopes = _apply.bind(number, *point, *map(jnp.conj, seeds.values()), layer=reverse)
    by_position = dict(zip(linear, map(jnp.conj, slopes), strict=True))
    return [None, *map(by_position.get, range(len(inputs)))]


def _batch(inputs: Sequence[Any], axes: Sequence[int | None], *, layer: Layer) -> tuple[Any, Any]:
    mapped = {at: jnp.moveaxis(inputs[at], k, 0) for at, k in enumerate(axes) if k is not None}

    def row(given: dict[int, Any]) -> Any:
        return _apply.bind(*(given.get(at, each) for at, each in enumerate(inputs)), layer=layer)

    outputs = jax.lax.map(row, mapped)
    return outputs, [0] * len(outputs)


mlir.register_lowering(_apply, mlir.lower_fun(_call_back, multiple_results=True))
ad.primitive_jvps[_apply] = _jvp
ad.primitive_transposes[_apply] = _transpose
batching.primitive_batchers[_apply] = _batch


def _find_result(call: Call, inputs: Sequence[Any]) -> Any:
    """A value like the result: from its type, or else from a call on made-up numbers."""
    known = [x.to_concrete_value() if isinstance(x, jax.core.Tracer) else x for x in inputs]
    trials = zip(*(trial_arrays(each.shape, each.dtype) for each in inputs), strict=True)
    failures: list[Exception] = []
    for made_up in trials if inputs else [()]:
        arrays = [m if k is None else np.array(k) for k, m in zip(known, made_up, strict=True)]
        arguments = call.arguments(arrays)
        if not (failures or isinstance(call.function, IrFunction)):
            typed = typed_result(partial(call_filled, call.function), arguments.values)
            if typed is not None:
                return typed
        try:
            return call.value(whole_log(), arguments)
        except (CompileError, UsageError):
            raise
        except Exception as error:
            failures.append(error)
    raise UsageError(
        "JAX needs the shapes of the result, and the function fails on made-up arguments; "
        "state them with to_jax(f, shapes=...)"
    ) from failures[0]


def layer(f: Callable[..., Any], shapes: Any) -> Callable[..., Any]:
    @functools.wraps(f, updated=())
    def in_jax(*args: Any, **kwargs: Any) -> Any:
        call, inputs = Call.of(f, args, kwargs, "jax")
        if shapes is not None:
            call.set_model(shapes(*args, **kwargs) if callable(shapes) else shapes, inputs)
        call.guess_result = partial(_find_result, call, inputs)
        _, *outputs = _apply.bind(np.int32(0), *inputs, layer=call)
        call.guess_result = None  # It holds tracers.
        return call.rebuilt(outputs)

    return in_jax
