"""The logarithm of a sum of exponentials."""

import numpy as np
import tanoak

from . import Function


def log_sum_exp(x: np.ndarray) -> float:
    peak = x.max()
    return peak + np.log(np.exp(x - peak).sum())


def read(given: dict) -> tuple:
    return (np.array(given["x"], float),)


FUNCTIONS = {
    "primal": Function(tanoak.jit(log_sum_exp), read),
    "gradient": Function(tanoak.grad(log_sum_exp), read),
}
