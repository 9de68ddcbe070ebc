"""A large packed tree of scalar sums and products, and its gradient by the variables."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
import tanoak
from foreign import c_library, configured_jax, enzyme_call, jax_call
from results import SUBJECT, Row
from timing import Options, check_agreement, race

from .levels import Levels

SIZES = 1_000, 10_000, 100_000
X = np.linspace(0.3, 1.5, 16)
_SOURCE = Path(__file__).with_suffix(".c")


@dataclass(frozen=True)
class Constant:
    value: float


@dataclass(frozen=True)
class Variable:
    index: int


@dataclass(frozen=True)
class Sum:
    left: "Expression"
    right: "Expression"


@dataclass(frozen=True)
class Product:
    left: "Expression"
    right: "Expression"


Expression = Constant | Variable | Sum | Product
_KINDS = [Constant, Variable, Sum, Product]


def evaluate(x: np.ndarray, expression: Expression) -> float:
    match expression:
        case Constant(value):
            return value
        case Variable(index):
            return x[index]
        case Sum(left, right):
            return evaluate(x, left) + evaluate(x, right)
        case Product(left, right):
            return evaluate(x, left) * evaluate(x, right)


def random_expression(nodes: int) -> Expression:
    """Each operation is the one whose value at `X` is nearer to 1, so that nothing overflows."""
    random = Random(0)

    def grow(leaves: int) -> tuple[Expression, float]:
        if leaves == 1:
            index, value = random.randrange(len(X)), random.uniform(X[0], X[-1])
            return random.choice([(Variable(index), X[index]), (Constant(float(value)), value)])
        on_left = random.randrange(1, leaves)
        (left, a), (right, b) = grow(on_left), grow(leaves - on_left)
        choices = (Sum(left, right), a + b), (Product(left, right), a * b)
        return min(choices, key=lambda choice: abs(math.log(choice[1])))

    return grow(nodes // 2)[0]


def _flat(root: Expression) -> tuple[np.ndarray, np.ndarray]:
    """Each node's kind, variable and children, which come first; and its constant."""
    nodes, constants = [], []

    def add(node: Expression) -> int:
        children = (add(node.left), add(node.right)) if hasattr(node, "left") else (-1, -1)
        nodes.append((_KINDS.index(type(node)), getattr(node, "index", -1), *children))
        constants.append(getattr(node, "value", 0.0))
        return len(nodes) - 1

    add(root)
    return np.array(nodes, np.intc), np.array(constants)


def _c(root: Expression) -> Callable[[], list]:
    (nodes, constants), outputs = _flat(root), [np.zeros(()), np.zeros_like(X)]
    library = c_library(_SOURCE, NODES=len(nodes), VARIABLES=len(X))
    pointers = [each.ctypes for each in (*outputs, nodes, constants, X)]

    def step() -> list:
        library.value_and_gradient(*pointers)
        return outputs

    return step


def _enzyme(root: Expression) -> Callable[[], list]:
    nodes, constants = _flat(root)
    outputs, macros = [np.zeros(()), X], {"NODES": len(nodes), "VARIABLES": len(X)}
    return enzyme_call(_SOURCE, "value_and_gradient", outputs, nodes, constants, X, **macros)


def _jax(root: Expression) -> Callable[[], list]:
    jax, (nodes, constants) = configured_jax(), _flat(root)
    levels, where = Levels(nodes[:, 2:]), jax.numpy.where
    is_sum, variables = jax.numpy.asarray(nodes[:, 0] == _KINDS.index(Sum)), nodes[levels.leaves, 1]

    def value(x):
        leaves = where(variables < 0, constants[levels.leaves], x[variables])
        return levels.fold(leaves, lambda a, b, level: where(is_sum[level], a + b, a * b))[-1]

    return jax_call(jax.value_and_grad(value), X)


def _pytorch(root: Expression) -> Callable[[], list]:
    import torch

    x = torch.tensor(X, requires_grad=True)

    def step() -> list:
        value = evaluate(x.unbind(), root)
        return [value.item(), torch.autograd.grad(value, x)[0].numpy()]

    return step


PEERS = {"C": _c, "Enzyme": _enzyme, "JAX": _jax, "PyTorch": _pytorch}


def measure(options: Options) -> Iterator[Row]:
    for nodes in options.sizes(SIZES):
        root = random_expression(nodes)
        ours = partial(tanoak.value_and_grad(evaluate, fastmath=True), X, tanoak.pack(root))
        rivals = {SUBJECT: ours} | options.build(PEERS, root)
        check_agreement(rivals)
        yield race("expression", f"{nodes} nodes", rivals, options.rounds, nodes, "node")
