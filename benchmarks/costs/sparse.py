"""Sparse Jacobians after their first call, against one gradient of the same function's sum.

A banded one with 10⁶ rows should take at most 10 gradients, in memory that grows as its entries do.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import tanoak
from results import SUBJECT, Row
from timing import Options, peak_growth, race

ROWS = 10**4, 10**6


def tridiagonal(x: Any) -> Any:
    """Broyden's function."""
    residuals = (3 - 2 * x) * x + 1
    residuals[1:] -= x[:-1]
    residuals[:-1] -= 2 * x[1:]
    return residuals


def bratu(u: Any) -> Any:
    """A nonlinear boundary value problem, as a loop."""
    residuals = np.empty(len(u) - 2)
    for i in range(len(residuals)):
        residuals[i] = u[i] - 2 * u[i + 1] + u[i + 2] + 1e-3 * np.exp(u[i + 1])
    return residuals


def pentadiagonal(u: Any) -> Any:
    """A beam on a nonlinear foundation."""
    return u[:-4] - 4 * u[1:-3] + 6 * u[2:-2] - 4 * u[3:-1] + u[4:] + np.tanh(u[2:-2])


def total(function: Callable[[Any], Any], x: Any) -> Any:
    return np.sum(function(x))


def measure(options: Options) -> Iterator[Row]:
    for function in (tridiagonal, bratu, pentadiagonal):
        jacobian = tanoak.jacobian(function, sparse=True)
        gradient = partial(tanoak.grad(total, wrt=1), function)
        for rows in options.sizes(ROWS):
            x = np.random.default_rng(0).normal(size=rows)
            np.testing.assert_allclose((matrix := jacobian(x)).sum(axis=0), gradient(x), atol=1e-9)
            case = f"{function.__name__}, {rows:,} rows"
            rivals = {SUBJECT: partial(jacobian, x), "gradient": partial(gradient, x)}
            yield race("sparse", case, rivals, options.rounds, rows, "row")
            first_call = partial(tanoak.jacobian(function, sparse=True), x)
            memory = 2**20 * peak_growth(first_call) / matrix.nnz
            yield Row("sparse", f"{case}, first call", "bytes/entry", memory, {})
