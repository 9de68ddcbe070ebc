"""Compares the parts of two examples' results that are not stacked."""

import numpy as np

from ...python.routines.dicts import keys_and_values


def are_same(x, y):
    """As `==`, but arrays are compared whole, NaN is the same as NaN, and a dict is its keys."""
    if isinstance(x, np.ndarray):
        return x.shape == y.shape and bool(np.all((x == y) | ((x != x) & (y != y))))
    if isinstance(x, dict):
        return keys_and_values(x)[0] == keys_and_values(y)[0]
    if isinstance(x, tuple):
        if len(x) != len(y):
            return False
        for own, other in zip(x, y):  # noqa: B905, SIM110
            if not are_same(own, other):
                return False
        return True
    if isinstance(x, float | complex | np.inexact):
        return bool(x == y or (x != x and y != y))
    return bool(x == y)
