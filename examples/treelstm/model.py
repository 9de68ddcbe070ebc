"""The binary TreeLSTM of model.mlir, in plain Python. Run it to train on the bundled trees."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tanoak
from treebank import UNLABELLED, Treebank, read_treebank


@dataclass(frozen=True)
class Leaf:
    label: int
    word: int


@dataclass(frozen=True)
class Node:
    label: int
    left: "Tree"
    right: "Tree"


Tree = Leaf | Node


@dataclass(frozen=True)
class Layer:
    weights: np.ndarray
    bias: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.weights @ x + self.bias


@dataclass(frozen=True)
class Model:
    embedding: np.ndarray
    leaf: Layer
    """Gives the input, output and update gates."""
    node: Layer
    """Gives the same, then a forget gate per child."""
    classifier: Layer


class State(NamedTuple):
    h: np.ndarray
    c: np.ndarray
    loss: float
    """Summed over the whole subtree."""


def sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


def encode(model: Model, tree: Tree) -> State:
    match tree:
        case Leaf(label, word):
            i, o, u = np.split(model.leaf(model.embedding[word]), 3)
            c = sigmoid(i) * np.tanh(u)
            below = 0.0
        case Node(label, left, right):
            a, b = encode(model, left), encode(model, right)
            i, o, u, f, g = np.split(model.node(np.concatenate([a.h, b.h])), 5)
            c = sigmoid(i) * np.tanh(u) + sigmoid(f) * a.c + sigmoid(g) * b.c
            below = a.loss + b.loss
    h = sigmoid(o) * np.tanh(c)
    if label == UNLABELLED:
        return State(h, c, below)
    # As h lies in (-1, 1), the scores stay too small to overflow.
    scores = model.classifier(h)
    return State(h, c, below + np.log(np.sum(np.exp(scores - scores[label]))))


def loss(model: Model, trees: list[Tree]) -> float:
    """The cross entropy at every labelled node, summed."""
    return sum(encode(model, tree).loss for tree in trees)


def to_tree(tree: dict) -> Tree:
    if "Leaf" in tree:
        return Leaf(*tree["Leaf"])
    label, left, right = tree["Node"]
    return Node(label, to_tree(left), to_tree(right))


def new_model(bank: Treebank, width: int, random: np.random.Generator) -> Model:
    def layer(inputs: int, outputs: int) -> Layer:
        return Layer(random.normal(0, inputs**-0.5, (outputs, inputs)), np.zeros(outputs))

    embedding = random.normal(0, 0.1, (len(bank.words), width))
    sizes = (width, 3 * width), (2 * width, 5 * width), (width, len(bank.labels))
    return Model(embedding, *(layer(*each) for each in sizes))


def main() -> None:
    bank = read_treebank(Path(__file__).with_name("trees.txt"))
    model = new_model(bank, 32, np.random.default_rng(0))
    trees = tanoak.pack([to_tree(tree) for tree in bank.trees])
    step = tanoak.value_and_grad(loss, fastmath=True)
    for epoch in range(201):
        value, slope = step(model, trees)
        model = tanoak.move(model, slope, -0.1 / len(bank.trees))
        if epoch % 50 == 0:
            print(f"epoch {epoch}: loss per tree {value / len(bank.trees):.3f}")


if __name__ == "__main__":
    main()
