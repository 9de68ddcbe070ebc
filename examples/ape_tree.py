"""Fits the branch lengths of the tree of the apes, with error bars, and saves a plot of it.

python examples/ape_tree.py apes.png

The nodes point to their parents and their children, and the gradient is by the tree itself. The
branching order is the accepted one. The sequences are simulated, from lengths that are made up.
"""

import math
import sys

import numpy as np
import tanoak
from matplotlib.figure import Figure
from scipy.optimize import minimize


class Node:
    """`length` is that of the branch above, in substitutions per site. The root has none."""

    def __init__(self, name, length=None, parent=None):
        self.name, self.length, self.parent, self.children = name, length, parent, []
        if parent is not None:
            parent.children.append(self)

    def preorder(self):
        return [self, *(node for child in self.children for node in child.preorder())]


def apes():
    """The root has three branches, since the data cannot tell where on a branch a root lies."""
    root = Node("")
    african = Node("", 0.05, root)
    hominini = Node("", 0.02, african)
    Node("Human", 0.04, hominini)
    pan = Node("", 0.03, hominini)
    Node("Chimpanzee", 0.02, pan)
    Node("Bonobo", 0.02, pan)
    Node("Gorilla", 0.06, african)
    Node("Orangutan", 0.09, root)
    Node("Gibbon", 0.12, root)
    return root


def simulate(root, sites, seed=0):
    """A sequence for each tip, under the Jukes-Cantor model. A base is 0, 1, 2 or 3."""
    rng = np.random.default_rng(seed)
    bases = {root: rng.integers(4, size=sites)}
    for node in root.preorder()[1:]:
        is_kept = rng.random(sites) < math.exp(-4 / 3 * node.length)
        bases[node] = np.where(is_kept, bases[node.parent], rng.integers(4, size=sites))
    return {node.name: sequence for node, sequence in bases.items() if not node.children}


def chances(node, sequences):
    """By site, the chance of the bases at the tips below, for each base at this node."""
    if not node.children:
        return np.eye(4)[sequences[node.name]]
    product = 1.0
    for child in node.children:
        below, kept = chances(child, sequences), math.exp(-4 / 3 * child.length)
        product = product * (kept * below + (1 - kept) * below.mean(axis=1, keepdims=True))
    return np.asarray(product)


def surprise(root, sequences):
    return -np.log(chances(root, sequences).mean(axis=1)).sum()


def depths(root):
    """How far each node is from the root, found by climbing from it."""
    found = []
    for node in root.preorder():
        depth = 0.0
        while node is not root:
            depth, node = depth + node.length, node.parent
        found.append(depth)
    return np.array(found)


def fit(root, sequences):
    """The most likely tree, and the covariance of its lengths in the order of `ravel`."""
    start, unravel = tanoak.ravel(root)

    def objective(lengths):
        value, slope = tanoak.value_and_grad(surprise)(unravel(lengths), sequences)
        return value, tanoak.ravel(slope)[0]

    best = unravel(minimize(objective, start, jac=True, bounds=[(1e-6, None)] * len(start)).x)
    return best, np.linalg.inv(tanoak.hessian(surprise, flat=True)(best, sequences))


def plot(root, covariance, path):
    """Each bar reaches two standard errors of that node's depth to either side."""
    slopes = tanoak.jacobian(depths, mode="forward", flat=True)(root)
    errors = np.sqrt(np.diag(slopes @ covariance @ slopes.T))
    nodes = root.preorder()
    x = dict(zip(nodes, depths(root), strict=True))
    y = {tip: -row for row, tip in enumerate(node for node in nodes if not node.children)}
    for node in reversed(nodes):
        if node.children:
            y[node] = np.mean([y[child] for child in node.children])
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="Substitutions per site from the root", yticks=[])
    for node, error in zip(nodes[1:], errors[1:], strict=True):
        up = node.parent
        axes.plot([x[up], x[up], x[node]], [y[up], y[node], y[node]], "k")
        axes.errorbar(x[node], y[node], xerr=2 * error, fmt="C0o", elinewidth=5, alpha=0.5)
        axes.text(x[node] + 2 * error + 0.002, y[node], node.name, va="center")
    axes.spines[["left", "top", "right"]].set_visible(False)
    figure.savefig(path)


if __name__ == "__main__":
    truth = apes()
    guess = tanoak.tree_map(lambda _: 0.1, truth)
    tree, covariance = fit(guess, simulate(truth, sites=2000))
    errors = tanoak.ravel(tree)[1](np.sqrt(np.diag(covariance)))
    trees = (each.preorder()[1:] for each in (tree, errors, truth))
    for node, error, true in zip(*trees, strict=True):
        name = node.name or "(inner)"
        print(f"{name:12}{node.length:.4f} ± {error.length:.4f}   simulated with {true.length}")
    plot(tree, covariance, sys.argv[1] if len(sys.argv) > 1 else "apes.png")
