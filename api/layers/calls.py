"""A call of a compiled function, as a function from arrays to arrays."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...boundary.callbacks.session import Log
from ...boundary.trees.snapshots import parts_within, relinked
from ...diagnostics import UsageError
from ...frontend.callables import split_callable
from ...frontend.foreign_arrays import as_numpy, framework_of
from ...frontend.markers import intrinsic
from ...frontend.transforms import Transform
from ..dispatch import apply_transform
from ..transforms import PRODUCT, jvp, pullback, vjp
from ..wrappers import Compiled, IrFunction
from .results import map_numbers, numbers_in
from .slots import Arrays, Slots, as_part

Tape = Callable[[Any], Sequence[Any]]


def whole_log() -> Log:
    """An empty log that drops nothing, however large it grows."""
    log = Log()
    log.room = math.inf
    return log


@intrinsic
def call_filled(f, *values):
    """Call `f` on the first values, with one of the last in place of each `...`.

    In the result, an int that may also be a float is one. Only compiled code runs this.
    """


def _call(f, arguments):
    return f(*arguments)


def tangent_of(f, held, moved, tangents):
    return jvp(partial(call_filled, f, *held), moved, tangents)[1]


def cotangents_of(f, held, moved, seed):
    return vjp(partial(call_filled, f, *held), moved, seed)[1]


class Layer:
    """`function`, with its arguments made from arrays and its result read into arrays."""

    function: Callable[..., Any]
    fastmath: bool

    def arguments(self, arrays: Arrays) -> Slots:
        raise NotImplementedError

    def result(self, arguments: Slots) -> Slots:
        """One value that is shaped like the result, with the outputs numbered."""
        raise NotImplementedError

    def shapes(self, inputs: Sequence[Any]) -> list[Any]:
        """An object with the `shape` and `dtype` of each output, given such for the inputs."""
        raise NotImplementedError

    def run(self, arrays: Arrays, log: Log) -> list[np.ndarray]:
        """A call and its derivatives share a `log`, so that its call backs are made once."""
        raise NotImplementedError

    def tangent(self, log: Log, held: Any, moved: Any, tangents: Any) -> Any:
        return self._evaluate(log, partial(tangent_of, self.function), (held, moved, tangents))

    def cotangents(self, log: Log, held: Any, moved: Any, seed: Any) -> Sequence[Any]:
        return self._evaluate(log, partial(cotangents_of, self.function), (held, moved, seed))

    def _evaluate(self, log: Log, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        """It leaves the arguments as a derivative call does."""
        compiled = apply_transform(PRODUCT, partial(_call, function), fastmath=self.fastmath)
        return compiled.call_with_log(log, arguments)


def held_and_moved(
    arguments: Slots, positions: Sequence[int]
) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The arguments that are held, with `...` for the others, and those that are moved."""
    held = (... if at in positions else each for at, each in enumerate(arguments.values))
    return tuple(held), arguments.taken(positions).values


class Call(Layer):
    """One call of a user's function. Its inputs are the framework's arrays in the arguments."""

    def __init__(self, f: Callable[..., Any], args: Sequence[Any], inputs: Sequence[Any]) -> None:
        self.function = f
        self.fastmath = isinstance(f, Compiled) and f.__tanoak__.fastmath
        self._holes = [object() for _ in inputs]  # The arrays may be tracers, which must not leak.
        self._template = _replaced(args, inputs, self._holes)
        self.model: Any = None
        """Like the result, once that is known. Its Python floats have the inputs' precision."""
        self.guess_result: Callable[[], Any] | None = None
        """How to find that if it is needed before the call is made."""

    @classmethod
    def of(
        cls, f: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any], framework: str
    ) -> tuple["Call", list[Any]]:
        """The call and its inputs."""
        if kwargs:
            bound = inspect.signature(f).bind(*args, **kwargs)
            bound.apply_defaults()
            f, args = partial(f, **bound.kwargs) if bound.kwargs else f, bound.args
        parts = parts_within(args)
        for captured in parts_within([*filter(split_callable, parts)]):
            as_numpy(captured)  # A capture is a constant, so this refuses one that varies.
        inputs = [each for each in parts if framework_of(type(each)) == framework]
        return (LoadedCall if isinstance(f, IrFunction) else Call)(f, args, inputs), inputs

    def arguments(self, arrays: Arrays) -> Slots:
        parts = [as_part(each) for each in arrays]
        numbers = {id(part): number for number, part in enumerate(parts)}
        return Slots(_replaced(self._template, self._holes, parts), numbers)

    def set_model(self, result: Any, inputs: Sequence[Any]) -> None:
        """Take the structure, shapes and dtypes of `result`, and none of its memory."""
        floats = [each.dtype for each in inputs if np.dtype(each.dtype).kind in "fc"]
        precision = np.finfo(np.result_type(*floats or [float])).dtype

        def blank(number: Any, _: Any) -> np.ndarray:
            is_weak = not hasattr(number, "dtype")
            dtype = np.result_type(number) if is_weak else number.dtype
            if is_weak and dtype.kind in "fc":
                dtype = np.result_type(number, precision)
            return np.broadcast_to(np.zeros((), dtype), () if is_weak else number.shape)

        self.model = map_numbers(blank, result, result)

    def result(self, arguments: Slots) -> Slots:
        model = map_numbers(lambda each, _: as_part(each), self.model, self.model)
        parts = numbers_in(model, model)
        return Slots((model,), {id(part): number for number, part in enumerate(parts)})

    def shapes(self, inputs: Sequence[Any]) -> list[Any]:
        if self.model is None and self.guess_result is not None:
            self.set_model(self.guess_result(), inputs)
        return numbers_in(self.model, self.model)

    def rebuilt(self, outputs: Sequence[Any]) -> Any:
        """The result, with the framework's arrays in it."""
        remaining = iter(outputs)
        return map_numbers(lambda *_: next(remaining), self.model, self.model)

    def value(self, log: Log, arguments: Slots) -> Any:
        return self._evaluate(log, partial(call_filled, self.function), arguments.values)

    def run(self, arrays: Arrays, log: Log) -> list[np.ndarray]:
        return self._outputs(self.value(log, self.arguments(arrays)), arrays)

    def run_taped(self, arrays: Arrays, wanted: Sequence[int]) -> tuple[Arrays, Tape, Log]:
        arguments = self.arguments(arrays)
        positions = arguments.holding(wanted)
        value, pull = self._pullback(*held_and_moved(arguments, positions))
        return self._outputs(value, arrays), pull, getattr(pull, "log", None) or whole_log()

    def _pullback(self, held: Any, moved: Any) -> tuple[Any, Tape]:
        return pullback(partial(call_filled, self.function, *held), *moved, fastmath=self.fastmath)

    def _outputs(self, value: Any, inputs: Arrays) -> list[np.ndarray]:
        if self.model is None:
            self.set_model(value, inputs)
        outputs: list[np.ndarray] = []
        for model, found in zip(self.shapes(inputs), numbers_in(self.model, value), strict=True):
            array = np.asarray(found)
            if array.shape != model.shape or not np.can_cast(array.dtype, model.dtype, "same_kind"):
                raise UsageError(
                    f"the result has {array.dtype}{list(array.shape)} where JAX was told of "
                    f"{model.dtype}{list(model.shape)}; state it with to_jax(f, shapes=...)"
                )
            outputs.append(array.astype(model.dtype, order="C"))  # It may be part of an argument.
        return outputs


def _replaced(args: Sequence[Any], old: Sequence[Any], new: Sequence[Any]) -> tuple[Any, ...]:
    """The arguments that hold none of `old` stay the same objects, as they may be state."""
    table = {id(each): part for each, part in zip(old, new, strict=True)}
    changed = [at for at, each in enumerate(args) if relinked(each, table) is not each]
    copies = dict(zip(changed, relinked([args[at] for at in changed], table), strict=True))
    return tuple(copies.get(at, each) for at, each in enumerate(args))


class LoadedCall(Call):
    """Compiled Python cannot call a loaded function, so this asks for its own derivatives."""

    def value(self, log: Log, arguments: Slots) -> Any:
        value = apply_transform(Transform("preview"), self.function)(*arguments.values)
        return list(value) if isinstance(value, tuple) else value

    def _pullback(self, held: Any, moved: Any) -> tuple[Any, Tape]:
        value, pull = pullback(self.function, *filled(held, moved))
        return value, lambda seed: _at_gaps(held, pull(_plain(seed)))

    def tangent(self, log: Log, held: Any, moved: Any, tangents: Any) -> Any:
        directions = filled([each if each is ... else None for each in held], _plain(tangents))
        return jvp(self.function, filled(held, moved), directions)[1]

    def cotangents(self, log: Log, held: Any, moved: Any, seed: Any) -> Sequence[Any]:
        return _at_gaps(held, vjp(self.function, filled(held, moved), _plain(seed))[1])


def filled(held: Sequence[Any], fillers: Sequence[Any]) -> list[Any]:
    remaining = iter(fillers)
    return [next(remaining) if each is ... else each for each in held]


def _at_gaps(held: Sequence[Any], values: Sequence[Any]) -> list[Any]:
    return [value for each, value in zip(held, values, strict=True) if each is ...]


def _plain(derivative: Any) -> Any:
    """A loaded function's derivatives leave out what is not differentiable."""
    if type(derivative) is dict:
        return {key: _plain(part) for key, part in derivative.items() if part is not None}
    if type(derivative) in (list, tuple):
        return [_plain(part) for part in derivative if part is not None]
    return derivative
