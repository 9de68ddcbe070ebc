"""Fits the constants of the tree a * sin(b * x) + c to points, by gradient descent."""

from pathlib import Path

import numpy as np
import tanoak


def train(steps: int = 200) -> tuple[dict, list[float]]:
    """The fitted tree, and the loss at each step."""
    program = tanoak.load(Path(__file__).with_suffix(".mlir"))
    xs = np.linspace(-2, 2, 50)
    ys = 3 * np.sin(1.5 * xs) - 1
    wave = {"Sin": [{"Mul": [{"Const": [1.0]}, {"Var": []}]}]}
    tree = {"Add": [{"Mul": [{"Const": [1.0]}, wave]}, {"Const": [0.0]}]}
    losses = []
    for _ in range(steps):
        loss, slope = tanoak.value_and_grad(program.loss)(tree, xs, ys)
        tree = tanoak.move(tree, slope, -0.05)
        losses.append(loss)
    return tree, losses


if __name__ == "__main__":
    tree, losses = train()
    print(f"loss {losses[0]:.3g} -> {losses[-1]:.3g}\n{tree}")
