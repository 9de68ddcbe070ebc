"""A determinant, by expansion by minors."""

import numpy as np
import tanoak

from . import Function


def minor(a: np.ndarray, row: int, columns: list[int]) -> float:
    """The determinant of `a[row:, columns[row:]]`."""
    if row == len(columns) - 1:
        return a[row, columns[row]]
    total = 0.0
    for j in range(row, len(columns)):
        # Exchanging two columns changes the sign.
        columns[row], columns[j] = columns[j], columns[row]
        term = a[row, columns[row]] * minor(a, row + 1, columns)
        total += term if j == row else -term
        columns[row], columns[j] = columns[j], columns[row]
    return total


def determinant(a: np.ndarray) -> float:
    return minor(a, 0, list(range(len(a))))


def read(given: dict) -> tuple:
    return (np.array(given["A"], float).reshape(given["ell"], given["ell"]),)


FUNCTIONS = {
    "primal": Function(tanoak.jit(determinant), read),
    "gradient": Function(tanoak.grad(determinant), read, lambda a: a.ravel().tolist()),
}
