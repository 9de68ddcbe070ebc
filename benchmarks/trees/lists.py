"""The prelude's `map` and `reduce` over closures, against hand-written recursion."""

from collections.abc import Iterator
from functools import partial, reduce
from pathlib import Path

import numpy as np
import tanoak
from results import SUBJECT, Row
from timing import Options, race

LENGTHS = 1_000, 10_000, 100_000


def measure(options: Options) -> Iterator[Row]:
    program = tanoak.load(Path(__file__).with_suffix(".mlir"))
    functions = {SUBJECT: program.prelude, "by hand": program.by_hand}
    gradients = {name: tanoak.grad(function) for name, function in functions.items()}
    for length in options.sizes(LENGTHS):
        xs, w = np.random.default_rng(0).normal(size=length), 0.5
        cells = tanoak.pack(reduce(lambda rest, x: {"Cons": [x, rest]}, xs.tolist(), {"Nil": []}))
        for title, group, expected in (
            ("value", functions, w * xs @ xs),
            ("gradient", gradients, xs @ xs),
        ):
            rivals = {name: partial(function, w, cells) for name, function in group.items()}
            for rival in rivals.values():
                np.testing.assert_allclose(rival(), expected, rtol=1e-9)
            yield race("lists", f"{title}, {length} cells", rivals, options.rounds, length, "cell")
