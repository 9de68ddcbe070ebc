"""The seeds of a sparse Jacobian's sweeps, and the entries that they give.

A *colour* is a set of columns, or of rows, that share one seed. A sweep takes those from `first` to
`first + width`.
"""

import numpy as np

from ...numpy.routines.arrays import tabulate, uninitialized


def from_bits(bits):
    """The float that has the bits of an `int32` or an `int64`."""


def input_labels(x):
    """A label for each number of a vector, as `ad.trace` takes them."""
    if x.itemsize == 8:
        return tabulate(len(x), lambda j: from_bits(np.int64(2 * j + 1)))
    if len(x) >= 2**29:
        raise MemoryError("there are too many float32 variables to find their pattern")
    return tabulate(len(x), lambda j: from_bits(np.int32(2 * j + 1)))


def shifted(x, colours, first, shifts):
    """`x`, with each colour's shift added to its numbers."""
    nothing = x.dtype.type(-0.0)

    def element(j):
        at = colours[j] - first
        return x[j] + (shifts[at] if 0 <= at < len(shifts) else nothing)

    return tabulate(len(x), element)


def sums_by_colour(y, colours, first, width):
    sums = np.zeros(width, y.dtype)
    for i in range(len(y)):
        at = colours[i] - first
        if 0 <= at < width:
            sums[at] += y[i]
    return sums


def one_by_one(column, x, colours, width, height, dtype):
    """A row for each colour, with its `column`, which takes a direction."""
    rows = uninitialized((width, height), dtype)
    for colour in range(width):
        rows[colour] = column((colours == colour).astype(x.dtype))
    return rows


def entries_at(matrix, places):
    numbers = np.ravel(matrix)
    return tabulate(len(places), lambda k: numbers[places[k]])
