"""Times the prelude's `map` and `reduce` over closures against hand-written recursion."""

import argparse
import sys
from functools import partial, reduce
from pathlib import Path

import numpy as np
import tanoak

sys.path.append(str(Path(__file__).parents[1]))

from timing import interleaved, report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--length", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    program = tanoak.load(Path(__file__).with_suffix(".mlir"))
    xs, w = np.random.default_rng(0).normal(size=options.length), 0.5
    cells = tanoak.pack(reduce(lambda rest, x: {"Cons": [x, rest]}, xs.tolist(), {"Nil": []}))
    functions = {"by hand": program.by_hand, "prelude": program.prelude}
    gradients = {name: tanoak.grad(function) for name, function in functions.items()}
    for title, group, expected in (
        ("value", functions, w * xs @ xs),
        ("gradient", gradients, xs @ xs),
    ):
        rivals = {name: partial(function, w, cells) for name, function in group.items()}
        for rival in rivals.values():
            np.testing.assert_allclose(rival(), expected, rtol=1e-9)
        report(title, interleaved(rivals, options.rounds), options.length, "cell")


if __name__ == "__main__":
    main()
