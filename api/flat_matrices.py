"""Lays out the nested Jacobians of a loaded function as one matrix, for `flat=True`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .trees import ravel

_BASE = 2048
"""The whole numbers up to this fit in an `f16`."""


def positions(tangents: Sequence[Any], reorder: Callable[[Any], None]) -> NDArray[np.intp]:
    """Where each number of `tangents` was before `reorder` changed the order of their keys."""
    vector, unravel = ravel(tangents)
    # The positions travel in two halves, since a leaf may have too few digits for a whole one.
    digits: list[NDArray[np.intp]] = []
    for numbers in np.divmod(np.arange(len(vector)), _BASE):
        reorder(labelled := unravel(numbers))
        digits.append(ravel(labelled)[0].astype(np.intp))
    return digits[0] * _BASE + digits[1]


def matrix_of(jacobians: Sequence[Any], tangents: Sequence[Any]) -> NDArray[Any]:
    """The Jacobians side by side. Each holds values like its tangent, one for each row."""
    blocks = [ravel(each)[0] for each in jacobians]
    widths = [len(ravel(each)[0]) for each in tangents]
    rows = sum(map(len, blocks)) // max(sum(widths), 1)
    return np.hstack([each.reshape(rows, n) for each, n in zip(blocks, widths, strict=True)])
