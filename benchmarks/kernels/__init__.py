"""The vjp of a loop nest that writes its arrays, against the time of the nest itself."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import tanoak
from results import Row
from timing import Options, interleaved

from . import loops

_SIZE = 200
_STEP = 1e-6


def _cases() -> dict[str, tuple[Any, ...]]:
    random = partial(np.random.default_rng(0).uniform, 0.5, 1.5)

    def matrix(size: int = _SIZE) -> np.ndarray:
        return random((size, size)) / size

    return {
        "product": (1.5, matrix(), matrix(), matrix()),
        "normal_equations": (matrix(400), random(400), random(400), random(400)),
        "cholesky": (matrix() + 2 * np.eye(_SIZE),),
        "triangular_product": (matrix(), matrix()),
        "diffusion": (50, matrix(), matrix()),
        "burgers": (200, 0.2, random(2000), random(2000)),
    }


def _on_copies(kernel: Callable[..., None], arguments: tuple[Any, ...]) -> list[Any]:
    copies = [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]
    kernel(*copies)
    return copies


def _checked_vjp(kernel: Callable[..., None], arguments: tuple[Any, ...]) -> Callable[[], Any]:
    """The vjp as a call, once its slope along the arguments agrees with a finite difference."""
    after = _on_copies(kernel, arguments)
    written = [k for k, each in enumerate(after) if not np.array_equal(each, arguments[k])]
    seeds = [np.cos(np.arange(after[k].size)).reshape(after[k].shape) for k in written]

    def loss(scale: float) -> float:
        scaled = (each if isinstance(each, int) else each * scale for each in arguments)
        moved = _on_copies(kernel, tuple(scaled))
        return sum(np.vdot(moved[k], seed) for k, seed in zip(written, seeds, strict=True))

    vjp = partial(tanoak.vjp, kernel, arguments, tuple(seeds) if seeds[1:] else seeds[0])
    pairs = zip(vjp()[1], arguments, strict=True)
    slope = sum(np.vdot(cotangent, each) for cotangent, each in pairs if cotangent is not None)
    np.testing.assert_allclose(slope, (loss(1 + _STEP) - loss(1 - _STEP)) / (2 * _STEP), 1e-5)
    return vjp


def measure(options: Options) -> Iterator[Row]:
    cases = _cases()
    for name in options.sizes(list(cases)):
        kernel, arguments = tanoak.jit(getattr(loops, name)), cases[name]
        rivals = {
            "vjp": _checked_vjp(kernel, arguments),
            "function": partial(_on_copies, kernel, arguments),
            "copies": partial(_on_copies, lambda *_: None, arguments),
        }
        times = interleaved(rivals, options.rounds, options.clock)
        function = {"function": 1e6 * (times["function"] - times["copies"])}
        yield Row("kernels", name, "µs", 1e6 * times["vjp"], function)
