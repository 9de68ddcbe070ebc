"""Trains a character RNN until it can recite a sentence from its first letter."""

from pathlib import Path

import numpy as np
import tanoak

TEXT = "the tanoak is no oak, though it bears acorns."
LETTERS = sorted(set(TEXT))


def encode(text: str) -> dict:
    cells = {"Nil": []}
    for letter in reversed(text):
        cells = {"Cons": [LETTERS.index(letter), cells]}
    return cells


def decode(cells: dict) -> str:
    text = ""
    while "Cons" in cells:
        letter, cells = cells["Cons"]
        text += LETTERS[letter]
    return text


def train(steps: int = 400, width: int = 32) -> tuple[str, list[float]]:
    """What the trained model recites, and the loss at each step."""
    program = tanoak.load(Path(__file__).with_suffix(".mlir"))
    random = np.random.default_rng(0)
    model = {
        "start": np.zeros(width),
        "embedding": random.normal(0, 0.5, (len(LETTERS), width)),
        "recurrent": random.normal(0, 0.1, (width, width)),
        "output": random.normal(0, 0.1, (len(LETTERS), width)),
        "output_bias": np.zeros(len(LETTERS)),
    }
    inputs, targets = tanoak.pack(encode(TEXT)), tanoak.pack(encode(TEXT[1:]))
    losses = []
    for _ in range(steps):
        loss, slope = tanoak.value_and_grad(program.loss)(model, inputs, targets)
        model = tanoak.move(model, slope, -0.02)
        losses.append(loss)
    rest = program.generate(model, LETTERS.index(TEXT[0]), len(TEXT) - 1)
    return TEXT[0] + decode(rest), losses


if __name__ == "__main__":
    recited, losses = train()
    print(f"loss {losses[0]:.3g} -> {losses[-1]:.3g}\n{recited}")
