"""The squared error of a polynomial fitted to the sign function."""

import numpy as np
import tanoak

from . import Function


def squared_error(coefficients: np.ndarray, n: int) -> float:
    t = -1 + np.arange(n) * 2 / (n - 1)
    fit = np.zeros(n)
    for coefficient in coefficients[::-1]:
        fit = fit * t + coefficient
    return 0.5 * np.sum((np.sign(t) - fit) ** 2)


def read(given: dict) -> tuple:
    return np.array(given["x"], float), given["n"]


FUNCTIONS = {
    "primal": Function(tanoak.jit(squared_error), read),
    "gradient": Function(tanoak.grad(squared_error), read),
}
