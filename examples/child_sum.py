"""Trains a child-sum TreeLSTM to evaluate formulas of `all` and `any`, with any number of terms."""

from functools import reduce
from pathlib import Path

import numpy as np
import tanoak

FALSE, TRUE, ALL, ANY = SYMBOLS = range(4)


def linked(items: list) -> dict:
    return reduce(lambda rest, item: {"Cons": [item, rest]}, reversed(items), {"Nil": []})


def formula(random: np.random.Generator, depth: int) -> tuple[dict, float]:
    """A random rose tree, and its value: 0 or 1."""
    symbol = int(random.integers(len(SYMBOLS) if depth else ALL))
    if symbol in (FALSE, TRUE):
        return {"MakeRoseTree": [symbol, linked([])]}, float(symbol)
    terms = [formula(random, depth - 1) for _ in range(random.integers(1, 4))]
    value = (min if symbol == ALL else max)(value for _, value in terms)
    return {"MakeRoseTree": [symbol, linked([tree for tree, _ in terms])]}, value


def train(steps: int = 600, width: int = 12) -> tuple[float, list[float]]:
    """The accuracy on new formulas, and the loss at each step."""
    program = tanoak.load(Path(__file__).with_suffix(".mlir"))
    random = np.random.default_rng(0)
    model = {"readout": random.normal(0, 0.3, width)} | {
        gate: {
            "by_symbol": random.normal(0, 1, (len(SYMBOLS), width)),
            "by_hidden": random.normal(0, 0.3, (width, width)),
        }
        for gate in ("input", "forget", "output", "update")
    }
    examples = tanoak.pack(linked([list(formula(random, 3)) for _ in range(200)]))
    losses = []
    for _ in range(steps):
        loss, slope = tanoak.value_and_grad(program.loss)(model, examples)
        model = tanoak.move(model, slope, -0.3)
        losses.append(loss)
    unseen = [formula(random, 3) for _ in range(200)]
    hits = [round(program.predict(model, tree)) == value for tree, value in unseen]
    return float(np.mean(hits)), losses


if __name__ == "__main__":
    accuracy, losses = train()
    print(f"loss {losses[0]:.3g} -> {losses[-1]:.3g}; accuracy on new formulas {accuracy:.0%}")
