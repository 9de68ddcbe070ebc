"""A chain of linear differential equations, solved by the classical Runge-Kutta method."""

import numpy as np
import tanoak

from . import Function

DURATION = 2.0


def slope(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.concatenate((x[:1], x[1:] * y[:-1]))


def solve(x: np.ndarray, steps: int) -> np.ndarray:
    h = DURATION / steps
    y = np.zeros_like(x)
    for _ in range(steps):
        k1 = slope(x, y)
        k2 = slope(x, y + h / 2 * k1)
        k3 = slope(x, y + h / 2 * k2)
        k4 = slope(x, y + h * k3)
        y = y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    return y


def last(x: np.ndarray, steps: int) -> float:
    return solve(x, steps)[-1]


def read(given: dict) -> tuple:
    return np.array(given["x"], float), given["s"]


FUNCTIONS = {
    "primal": Function(tanoak.jit(solve), read),
    "gradient": Function(tanoak.grad(last), read),
}
