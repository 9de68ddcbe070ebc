"""Greedy colouring: columns of one colour have no row in common, so they can share a seed."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from .natively import for_steps

Indices = NDArray[np.integer]


def colours_of(rows: Indices, columns: Indices, shape: tuple[int, int]) -> NDArray[np.int32]:
    """A colour for each column, given the entries. One with none gets -1."""
    by_column = csc_array((np.ones(len(rows), bool), (rows, columns)), shape=shape)
    lengths = np.bincount(rows, minlength=shape[0])
    given = by_column.indptr, by_column.indices, np.cumsum(lengths) - lengths
    return for_steps(_first_fit, len(rows))(*(each.astype(np.int64) for each in given))


def _first_fit(column_starts, rows, row_starts):
    """Give each column in turn the least colour that none of its rows has.

    A row lists the colours that it has so far. While they are 0, 1, 2 and so on, it only counts
    them, so that a dense row takes linear time.
    """
    colours = np.full(len(column_starts) - 1, -1, np.int32)
    listed, ends = np.zeros(len(rows), np.int32), row_starts.copy()
    counted = np.zeros(len(row_starts), np.int64)
    last_barred = np.full(len(colours) + 1, -1)
    for column in range(len(colours)):
        colour = 0
        for entry in range(column_starts[column], column_starts[column + 1]):
            row = rows[entry]
            colour = max(colour, int(counted[row]))
            for k in range(row_starts[row], ends[row]):
                last_barred[listed[k]] = column
        while last_barred[colour] == column:
            colour += 1
        for entry in range(column_starts[column], column_starts[column + 1]):
            row, colours[column] = rows[entry], colour
            if colour == counted[row]:
                counted[row] += 1
            else:
                listed[ends[row]] = colour
                ends[row] += 1
    return colours
