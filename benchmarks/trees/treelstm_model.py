"""The model of examples/treelstm/model.mlir, in plain Python."""

from dataclasses import dataclass

import numpy as np
import tanoak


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
    node: Layer
    classifier: Layer


def sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


def encode(model: Model, tree: Tree) -> tuple[np.ndarray, np.ndarray, float]:
    """The root's hidden state and memory, and the loss of the whole tree."""
    match tree:
        case Leaf(_, word):
            i, o, u = np.split(model.leaf(model.embedding[word]), 3)
            c, loss = sigmoid(i) * np.tanh(u), 0.0
        case Node(_, left, right):
            left_h, left_c, left_loss = encode(model, left)
            right_h, right_c, right_loss = encode(model, right)
            i, o, u, f, g = np.split(model.node(np.concatenate((left_h, right_h))), 5)
            c = sigmoid(i) * np.tanh(u) + sigmoid(f) * left_c + sigmoid(g) * right_c
            loss = left_loss + right_loss
    h = sigmoid(o) * np.tanh(c)
    if tree.label >= 0:
        scores = model.classifier(h)
        loss += float(np.log(np.exp(scores - scores[tree.label]).sum()))
    return h, c, loss


def loss(model: Model, trees: list[Tree]) -> float:
    return sum(encode(model, tree)[2] for tree in trees)


def parallel_loss(model: Model, trees: list[Tree]) -> float:
    total = 0.0
    for i in tanoak.prange(len(trees)):
        total += encode(model, trees[i])[2]
    return total
