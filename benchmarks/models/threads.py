"""Gradients of ordinary models on two threads against one, on inputs that take milliseconds."""

import os
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import tanoak
from results import SUBJECT, Row
from timing import Options, fresh_process, interleaved

from .catalog import MODELS, normal

LARGER = {
    "logistic": lambda rng: (normal(rng, 50), normal(rng, (200_000, 50)), normal(rng, 200_000)),
    "classifier": lambda rng: (
        normal(rng, (256, 512), 512, (512, 512), 512, (512, 10), 10, scale=0.05),
        normal(rng, (1024, 256)),
        rng.integers(10, size=1024),
    ),
    "autoencoder32": lambda rng: (
        normal(rng, (100, 256), 256, (256, 100), 100, scale=0.1, dtype=np.float32),
        normal(rng, (8192, 100), dtype=np.float32),
    ),
    "attention": lambda rng: (
        normal(rng, *[(64, 4, 16)] * 3, scale=0.1),
        normal(rng, (16, 128, 64)),
    ),
    "mixture": lambda rng: (normal(rng, 10, (10, 8), (10, 8), scale=0.5), normal(rng, (40_000, 8))),
    "lennard_jones": lambda rng: (rng.uniform(0, 100, (1000, 3)),),
    "denoising": lambda rng: normal(rng, (1024, 1024), (1024, 1024)),
    "asian_option": lambda rng: (np.array([100.0, 0.03, 0.2]), normal(rng, (20_000, 64))),
}


@cache
def _gradient(name: str) -> Callable[[], Any]:
    return partial(tanoak.grad(MODELS[name].function), *LARGER[name](np.random.default_rng(0)))


def _run(name: str) -> tuple[float, Any]:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, range(os.cpu_count() or 1))
    return interleaved({SUBJECT: _gradient(name)}, rounds=2)[SUBJECT], _gradient(name)()


def measure(options: Options) -> Iterator[Row]:
    with fresh_process(TANOAK_THREADS="1") as one, fresh_process(TANOAK_THREADS="2") as two:
        for name in options.chosen(list(LARGER)):
            turns = [each.submit(_run, name).result() for each in [one, two] * options.rounds]
            np.testing.assert_equal(turns[1][1], turns[0][1])
            serial, parallel = (1e3 * min(time for time, _ in turns[i::2]) for i in (0, 1))
            yield Row("threads", name, "ms", parallel, {"1 thread": serial})
