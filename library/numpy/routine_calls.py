"""Calls of the NumPy and SciPy functions that are routines."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from ...frontend import steps
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.instances import instantiate
from ...frontend.inference.outer import read_outer
from ...frontend.references import Reference
from ...frontend.registry import builtin
from ...frontend.tagged import numbers_in
from ...frontend.tree import Value
from ...frontend.types import Array, Scalar, Tuple, Union
from . import shapes
from .routines import arrays, vectorize
from .routines.real_if_close import real_if_close


def is_numerical(function: object) -> bool:
    """Whether it is one of NumPy's or SciPy's functions."""
    package = (getattr(function, "__module__", None) or "").partition(".")[0]
    return isinstance(function, np.ufunc) or package in ("numpy", "scipy")


def with_known_ranks(
    b: Builder, arguments: Sequence[Value], call: Callable[[Sequence[Value]], Value]
) -> Value:
    """`call` the arguments with each union of arrays split, and each 0-d array as a number."""
    for at, value in enumerate(arguments):

        def retry(instead: Value, at: int = at) -> Value:
            return with_known_ranks(b, [*arguments[:at], instead, *arguments[at + 1 :]], call)

        if isinstance(value.type, Union) and any(isinstance(t, Array) for t in value.members):
            return b.dispatch(value, lambda member: _strictly(b, partial(retry, member)))
        if isinstance(value.type, Array) and value.type.rank == 0:
            return retry(shapes.load(b, value, []))
    return call(arguments)


def with_numbers(b: Builder, keywords: Mapping[str, Value]) -> Mapping[str, Value]:
    """The keyword arguments, with a number for each 0-d array that is only read."""
    return {k: v if k == "out" else shapes.as_number(b, v) for k, v in keywords.items()}


def _strictly(b: Builder, action: Callable[[], Value]) -> Value:
    """Raise the errors that `action` only records, so that they fail just one member's arm."""
    block = b.block
    try:
        return action()
    finally:
        for step in block.all_steps():
            if isinstance(step, steps.Check) and step.refusal:
                raise step.refusal


@builtin(np.real_if_close)
def _(b: Builder, a: Value, tol: Value | None = None) -> Value:
    def as_array(x: Value) -> Value:
        return shapes.zero_dimensional(b, x) if isinstance(x.type, Scalar) else x

    result = b.call(real_if_close, shapes.as_number(b, a), constant(100) if tol is None else tol)
    return b.dispatch(result, as_array)


@builtin(arrays.has_widest_dtype, splits_unions=False)
def _(b: Builder, value: Value) -> Value:
    dtypes = {each: each.dtype for each in value.members if isinstance(each, Scalar | Array)}
    if len(dtypes) < len(value.members):
        return constant(True)
    widest = np.result_type(*dtypes.values())
    return b.dispatch(value, lambda each: constant(shapes.element_of(each).dtype == widest))


@builtin(arrays.require_one_class, splits_unions=False)
def _(b: Builder, number: Value) -> None:
    if len({each.dtype for each in numbers_in(number.members)}) > 1:
        raise b.error(
            f"NumPy would take the dtype from the first result, which may be {number.type}; "
            "keep to one class, as in 0.0, or pass otypes"
        )


def vectorized(b: Builder, wrapper: np.vectorize) -> Value:
    """The compiled form of an `np.vectorize` that was made outside compiled code."""
    if wrapper.excluded:
        raise b.error("np.vectorize cannot be compiled with 'excluded'; use a loop")
    function = read_outer(b, Reference(wrapper, "pyfunc"))
    assert function is not None
    otypes = wrapper.otypes and tuple(map(np.dtype, wrapper.otypes))
    signature = constant(wrapper.signature)
    return b.call(vectorize.vectorize, function, b.literal(otypes or None), signature=signature)


@builtin(vectorize.gives_tuple)
def _(b: Builder, function: Value) -> Value:
    trial = instantiate(b, "trial", "call", [function.type], lambda inner, f, _: inner.call(*f))
    return constant(isinstance(trial.result, Tuple))


_CORES = r"\((?:\w+(?:,\w+)*)?\)(?:,\((?:\w+(?:,\w+)*)?\))*"


@builtin(vectorize.core_dimensions)
def _(b: Builder, signature: Value) -> Value:
    text = "".join(b.static(signature, "a signature").split())
    if not re.fullmatch(f"{_CORES}->{_CORES}", text):
        raise b.error(f"'{text}' is not a signature such as '(m,n),(n)->(m)'")
    names = list(dict.fromkeys(re.findall(r"\w+", text)))
    inputs, outputs = (
        tuple(tuple(map(names.index, re.findall(r"\w+", core))) for core in side.split("),("))
        for side in text.split("->")
    )
    return b.literal((inputs, outputs, len(names)))
