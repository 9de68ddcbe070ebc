"""Per-example gradients of a perceptron, beside `jax.jit(jax.vmap(jax.grad(loss)))`.

The gradients are far larger than the inputs, so this mostly measures how often each is written.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import tanoak
from foreign import configured_jax, jax_call
from results import SUBJECT, Row
from timing import Options, check_agreement, race

from .catalog import normal

SIZES = (256, (32, 32, 32, 10)), (128, (64, 128, 128, 10)), (64, (784, 256, 256, 10))
"""The number of examples, and the widths of the layers."""

IN_AXES = None, 0, 0


def loss_with(xp: Any) -> Callable[..., Any]:
    def loss(weights: Any, x: Any, target: Any) -> Any:
        w1, b1, w2, b2, w3, b3 = weights
        hidden = xp.tanh(w2 @ xp.tanh(w1 @ x + b1) + b2)
        return xp.sum((w3 @ hidden + b3 - target) ** 2)

    return loss


def with_tanoak(*arguments: Any) -> Callable[[], Any]:
    return partial(tanoak.vmap(tanoak.grad(loss_with(np)), IN_AXES), *arguments)


def with_jax(*arguments: Any) -> Callable[[], Any]:
    jax = configured_jax()
    return jax_call(jax.vmap(jax.grad(loss_with(jax.numpy)), IN_AXES), *arguments)


def measure(options: Options) -> Iterator[Row]:
    random = np.random.default_rng(0)
    for count, widths in options.sizes(SIZES):
        shapes = [shape for m, n in pairwise(widths) for shape in ((n, m), n)]
        weights = normal(random, *shapes, scale=0.1)
        batch = normal(random, (count, widths[0]), (count, widths[-1]))
        rivals = options.build({SUBJECT: with_tanoak, "JAX": with_jax}, weights, *batch)
        check_agreement(rivals)
        case = f"{count} examples, widths {'-'.join(map(str, widths))}"
        yield race("per-example", case, rivals, options.rounds, count, "example")
