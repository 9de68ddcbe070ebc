"""FFTs against SciPy's, at lengths that are powers of two, smooth or prime.

Each should take at most 1.2 times SciPy's time. A call from Python has a fixed cost of its own,
which the cases in a loop leave out.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.fft
import tanoak
from results import SUBJECT, Row
from timing import Options, check_agreement, race

LENGTHS = (4096,), (16,), (257,), (1000,), (20_011,), (2**20,), (1_000_003,)
GRIDS = (64, 64), (509, 512)
REPEATS = 100


def fft(x: Any) -> Any:
    return scipy.fft.fft(x)


def rfft(x: Any) -> Any:
    return scipy.fft.rfft(x)


def dct(x: Any) -> Any:
    return scipy.fft.dct(x)


def fft2(x: Any) -> Any:
    return scipy.fft.fft2(x)


def in_a_loop(x: Any) -> Any:
    return sum(fft(x + k)[1] for k in range(REPEATS))


def measure(options: Options) -> Iterator[Row]:
    random = np.random.default_rng(0)
    jobs = {fft: LENGTHS, rfft: LENGTHS, dct: LENGTHS, fft2: GRIDS, in_a_loop: LENGTHS[:4]}
    for job, shapes in jobs.items():
        compiled = tanoak.jit(job)
        for shape in options.sizes(shapes):
            x = random.normal(size=shape) * (1 if job in (rfft, dct) else 1 + 1j)
            rivals = {SUBJECT: partial(compiled, x), "SciPy": partial(job, x)}
            check_agreement({name: lambda rival=rival: [rival()] for name, rival in rivals.items()})
            case = f"{job.__name__}, {' by '.join(map(str, shape))}"
            points = x.size * (REPEATS if job is in_a_loop else 1)
            yield race("fft", case, rivals, options.rounds, points, "point")
