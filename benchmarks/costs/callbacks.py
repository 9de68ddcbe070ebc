"""What a call back into CPython costs, against the same loop in CPython."""

import json
import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import tanoak
from results import SUBJECT, Row
from timing import Options, race

CALLS = 2000


def clock(count: int) -> None:
    for _ in range(count):
        time.perf_counter()


def draw(count: int, rng: np.random.Generator) -> float:
    return sum(rng.normal(1.0, 2.0) for _ in range(count))


def text(count: int) -> int:
    return sum(len(json.dumps(k)) for k in range(count))


def array(count: int, bits: np.ndarray) -> int:
    return sum(len(np.packbits(bits)) for _ in range(count))


CASES = {
    "no operands": (clock,),
    "a draw": (draw, np.random.default_rng(0)),
    "a string back": (text,),
    "an array each way": (array, np.ones(16, np.uint8)),
}


def measure(options: Options) -> Iterator[Row]:
    for case, (f, *rest) in CASES.items():
        rivals = {
            SUBJECT: partial(tanoak.jit(f), CALLS, *rest),
            "CPython": partial(f, CALLS, *rest),
        }
        yield race("call back", case, rivals, options.rounds, CALLS, "call")
