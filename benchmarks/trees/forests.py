"""The gradient of a gated recursive network on a forest, against BLAS's time for its products.

BLAS does the same multiplications as three large products, and none of the other work.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import tanoak
from results import SUBJECT, Row
from scipy.linalg.blas import dgemm
from timing import Options, race

WIDTHS = 256, 64
TREES, WORDS = 128, 1000


@dataclass(frozen=True)
class Node:
    left: "Node | int"
    right: "Node | int"


def encode(weights: np.ndarray, words: np.ndarray, tree: Node | int) -> np.ndarray:
    if isinstance(tree, int):
        return words[tree]
    left, right = encode(weights, words, tree.left), encode(weights, words, tree.right)
    gate, update = np.split(weights @ np.concatenate([left, right]), 2)
    kept = 1 / (1 + np.exp(-gate))
    return kept * (left + right) / 2 + (1 - kept) * np.tanh(update)


def loss(model: tuple[np.ndarray, np.ndarray], trees: list[Node | int]) -> float:
    return sum(np.sum(encode(*model, tree) ** 2) for tree in trees)


def random_tree(random: np.random.Generator, leaves: int) -> Node | int:
    if leaves == 1:
        return int(random.integers(WORDS))
    left = int(random.integers(1, leaves))
    return Node(random_tree(random, left), random_tree(random, leaves - left))


def workload(width: int) -> tuple[tuple[np.ndarray, np.ndarray], list[Node | int], int]:
    """A model, the trees, and their number of inner nodes."""
    random = np.random.default_rng(0)
    sizes = random.integers(10, 31, TREES).tolist()
    weights = random.normal(0, (2 * width) ** -0.5, (2 * width, 2 * width))
    model = weights, random.normal(size=(WORDS, width))
    return model, [random_tree(random, size) for size in sizes], sum(sizes) - TREES


def measure(options: Options) -> Iterator[Row]:
    compiled = tanoak.value_and_grad(loss)
    for width in options.sizes(WIDTHS):
        model, trees, nodes = workload(width)
        np.testing.assert_allclose(compiled(model, trees)[0], loss(model, trees))
        rivals = {SUBJECT: partial(compiled, model, trees), "BLAS": _products(model[0], nodes)}
        yield race("forests", f"width {width}", rivals, options.rounds, nodes, "node")


def _products(weights: np.ndarray, nodes: int) -> Callable[[], None]:
    """With SciPy's BLAS, which Tanoak calls too. NumPy's started its threads on every core."""
    x, y = (np.asfortranarray(np.ones((len(weights), nodes))) for _ in range(2))
    w = np.asfortranarray(weights)
    outputs = np.empty_like(y), np.empty_like(x), np.empty_like(w)

    def run() -> None:
        dgemm(1, w, x, c=outputs[0], overwrite_c=True)
        dgemm(1, w, y, c=outputs[1], overwrite_c=True, trans_a=True)
        dgemm(1, y, x, c=outputs[2], overwrite_c=True, trans_b=True)

    return run
