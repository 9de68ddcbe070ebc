"""Looks up what a cache already holds, and compares it with a new result."""

import dataclasses

import numpy as np

from ....frontend.registry import Trait, declare_trait

declare_trait(__name__, Trait.KEEPS_NUMBER_CLASSES)


def looked_up(results, arguments):
    return (results[arguments],) if arguments in results else None


def searched(pairs, arguments):
    for key, result in pairs:
        if key == arguments:
            return (result,)
    return None


def agree(held, new):
    """Whether two values are equal up to rounding."""
    if isinstance(new, np.ndarray):
        return np.shape(held) == new.shape and _are_close(np.ravel(held), new.ravel())
    if isinstance(new, float | complex | np.inexact):
        return _are_close(np.array([held]), np.array([new]))
    if isinstance(new, list | tuple):
        return len(held) == len(new) and all(agree(a, b) for a, b in zip(held, new, strict=False))
    if isinstance(new, dict):
        return len(held) == len(new) and all(k in held and agree(held[k], new[k]) for k in new)
    if dataclasses.is_dataclass(new):
        fields = dataclasses.fields(new)
        return all(agree(getattr(held, each.name), getattr(new, each.name)) for each in fields)
    return held == new


def _are_close(held, new):
    if not np.issubdtype(new.dtype, np.inexact):
        return np.array_equal(held, new)
    largest = 0.0
    for x in new:
        if np.isfinite(x):
            largest = max(largest, float(abs(x)))
    error = (1e-4 if new.dtype == np.float32 else 1e-10) * largest
    for x, y in zip(held, new, strict=False):
        if not (x == y or abs(x - y) <= error or (x != x and y != y)):
            return False
    return True
