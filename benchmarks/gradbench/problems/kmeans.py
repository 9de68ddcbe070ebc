"""The cost of a k-means clustering, and a step of Newton's method on it."""

import numpy as np
import tanoak

from . import Function


def cost(centroids: np.ndarray, points: np.ndarray) -> float:
    squares = np.sum(points**2, axis=1)[:, None] + np.sum(centroids**2, axis=1)
    distances = squares - 2 * (points @ centroids.T)
    return distances.min(axis=1).sum()


def newton_step(centroids: np.ndarray, points: np.ndarray) -> np.ndarray:
    # The Hessian is diagonal, so its product with ones is its diagonal.
    gradient, diagonal = tanoak.jvp(
        lambda at: tanoak.grad(cost)(at, points), (centroids,), (np.ones_like(centroids),)
    )
    return gradient / diagonal


def read(given: dict) -> tuple:
    return np.array(given["centroids"], float), np.array(given["points"], float)


FUNCTIONS = {
    "cost": Function(tanoak.jit(cost), read),
    "dir": Function(tanoak.jit(newton_step), read),
}
