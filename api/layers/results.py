"""The numbers and arrays in a function's result, and ways to find their shapes before a call."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ...boundary.converter.marshallers import describe
from ...boundary.trees.flattening import assemble, is_branch
from ...diagnostics import UsageError
from ...frontend import types
from ...frontend.classes import fields_of
from ...frontend.replacements import load_installed


def map_numbers(change: Callable[[Any, Any], Any], model: Any, value: Any) -> Any:
    """`model` with `change(own, other)` at each number or array, where `value` has `other`."""
    if isinstance(model, bool | int | float | complex) or _is_shaped(model):
        return change(model, value)
    if not is_branch(type(model)):
        return model
    own, others = _parts(model), _parts(value) if is_branch(type(value)) else None
    if others is None or own.keys() != others.keys():
        raise UsageError(f"the result has {describe(value)} in place of {describe(model)}")
    return assemble(type(model), {k: map_numbers(change, own[k], others[k]) for k in own})


def numbers_in(model: Any, value: Any) -> list[Any]:
    """The numbers and arrays of `value`, in the order of those of `model`."""
    found: list[Any] = []
    map_numbers(lambda _, each: found.append(each), model, value)
    return found


def _is_shaped(value: Any) -> bool:
    return hasattr(value, "shape") and hasattr(value, "dtype")


def _parts(value: Any) -> dict[Any, Any]:
    if type(value) is dict:
        return value
    return dict(enumerate(value)) if type(value) in (list, tuple) else fields_of(value)


def typed_result(function: Any, arguments: Sequence[Any]) -> Any:
    """Zeros like the result, if its type tells every shape. Otherwise None."""
    from ...frontend.entry import Call  # These import the whole compiler.
    from ...frontend.translation import translate
    from ...library import load_tables

    def zero(type: types.Type) -> Any:
        match type:
            case types.Scalar():
                return type.python_class(0)
            case types.Array(rank=0):
                return np.zeros((), type.dtype)
            case types.Tuple():
                parts = (*map(zero, type.items),)
                return None if any(part is None for part in parts) else parts
        return None

    load_tables()
    load_installed()
    translation = translate(Call(function, arguments, {}, on_copies=True))
    return zero(translation.result) if all(c.is_certain for c in translation.callbacks) else None


def trial_arrays(shape: tuple[int, ...], dtype: Any) -> Iterator[np.ndarray]:
    """Arrays on which most functions succeed, the likeliest first."""
    if np.dtype(dtype).kind not in "fc":
        yield from (np.full(shape, number, dtype) for number in (0, 1, 1))
        return
    if len(shape) > 1 and shape[-1] == shape[-2]:  # It is symmetric and positive definite.
        yield np.broadcast_to(np.eye(shape[-1]) / 2 + 0.25, shape).astype(dtype, order="C")
    else:
        yield np.linspace(0.25, 0.75, int(np.prod(shape))).reshape(shape).astype(dtype)
    yield np.ones(shape, dtype)
    yield np.linspace(2, 3, int(np.prod(shape))).reshape(shape).astype(dtype)
