"""The derivatives of a `Layer`, which a framework calls in order to differentiate it.

They are layers too, whose functions are `jvp` and `vjp` in compiled code, so they nest.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...boundary.callbacks.session import Log
from ...diagnostics import UsageError
from .calls import Layer, LoadedCall, Tape, cotangents_of, filled, held_and_moved, tangent_of
from .slots import Arrays, Slots


class _Derivative(Layer):
    """It takes the `count` inputs of `inner`, then vectors. `wanted` lists the inputs that vary.

    `varying` lists the outputs of `inner` that have a derivative.
    """

    sweep: Callable[..., Any]

    def __init__(
        self, inner: Layer, count: int, wanted: Sequence[int], varying: Sequence[int]
    ) -> None:
        if isinstance(inner, _Derivative) and isinstance(inner.inner, LoadedCall):
            raise UsageError("as a layer, a loaded function has only first derivatives")
        self.inner, self.count, self.wanted, self.varying = inner, count, wanted, varying
        self.function, self.fastmath = partial(self.sweep, inner.function), inner.fastmath

    def _with(self, given: Slots, positions: Sequence[int], vector: Any, numbers: Any) -> Slots:
        return Slots((*held_and_moved(given, positions), vector), {**given.numbers, **numbers})

    def _inner_arguments(self, arguments: Slots) -> Slots:
        held, moved, _ = arguments.values
        return Slots((*filled(held, moved),), arguments.numbers)


def _renumbered(slots: Slots, values: tuple[Any, ...], kept: Sequence[int]) -> Slots:
    new = {number: at for at, number in enumerate(kept)}
    return Slots(values, {key: new[n] for key, n in slots.numbers.items() if n in new})


class Forward(_Derivative):
    """From a tangent per `wanted` input, it gives one per `varying` output."""

    sweep = staticmethod(tangent_of)

    def arguments(self, arrays: Arrays) -> Slots:
        given = self.inner.arguments(arrays[: self.count])
        positions = given.holding(self.wanted)
        vectors = dict(zip(self.wanted, arrays[self.count :], strict=True))
        return self._with(given, positions, *given.taken(positions).scatter(vectors, self.count))

    def result(self, arguments: Slots) -> Slots:
        result = self.inner.result(self._inner_arguments(arguments))
        return _renumbered(result, result.values, self.varying)

    def shapes(self, inputs: Sequence[Any]) -> list[Any]:
        outputs = self.inner.shapes(inputs[: self.count])
        return [outputs[number] for number in self.varying]

    def run(self, arrays: Arrays, log: Log) -> list[np.ndarray]:
        arguments = self.arguments(arrays)
        tangent = self.inner.tangent(log, *arguments.values) if arguments.values[1] else None
        return self.result(arguments).gather([tangent], dict(enumerate(self.shapes(arrays))))


class Reverse(_Derivative):
    """From a seed per `varying` output, it gives a cotangent per `wanted` input."""

    sweep = staticmethod(cotangents_of)

    def arguments(self, arrays: Arrays) -> Slots:
        given = self.inner.arguments(arrays[: self.count])
        seeds = dict(zip(self.varying, arrays[self.count :], strict=True))
        (seed,), numbers = self.inner.result(given).scatter(seeds, self.count)
        return self._with(given, given.holding(self.wanted), seed, numbers)

    def result(self, arguments: Slots) -> Slots:
        return _renumbered(arguments, (arguments.values[1],), self.wanted)

    def shapes(self, inputs: Sequence[Any]) -> list[Any]:
        return [inputs[number] for number in self.wanted]

    def run(self, arrays: Arrays, log: Log, tape: Tape | None = None) -> list[np.ndarray]:
        arguments = self.arguments(arrays)
        held, moved, seed = arguments.values
        if not moved:
            slopes = None
        else:
            slopes = tape(seed) if tape else self.inner.cotangents(log, held, moved, seed)
        return self.result(arguments).gather([slopes], dict(enumerate(self.shapes(arrays))))
