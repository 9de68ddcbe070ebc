"""What a small call from Python costs."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import tanoak
from results import SUBJECT, Row
from timing import Options, check_agreement, race
from trees.expression import X
from trees.structs import Body, Vector, cost


def square(x: float) -> float:
    return x * x


def norm(x: np.ndarray) -> float:
    return x @ x


CALLS = {
    "a float": (square, 1.5),
    "an array": (norm, X),
    "nested structs": (cost, Body(Vector(1.0, 2.0, 3.0), Vector(4.0, 5.0, 6.0), 7.0)),
}


def measure(options: Options) -> Iterator[Row]:
    for case, (f, argument) in CALLS.items():
        rivals = {SUBJECT: partial(tanoak.jit(f), argument), "CPython": partial(f, argument)}
        check_agreement({name: [rival()].copy for name, rival in rivals.items()})
        yield race("call", case, rivals, options.rounds, 1, "call")
