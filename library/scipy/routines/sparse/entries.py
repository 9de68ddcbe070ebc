"""Loops over the *entries* of a sparse matrix: three vectors, of values, rows and columns."""

import numpy as np

from .....frontend.registry import shared
from ....numpy.routines.kernels import kernel


@kernel
def add_product(out, values, rows, columns, x):
    """`out += A @ x`, for a vector or a matrix `x`."""
    for k in range(len(values)):
        if x.ndim == 1:
            out[rows[k]] += values[k] * x[columns[k]]
        else:
            for j in range(x.shape[1]):
                out[rows[k], j] += values[k] * x[columns[k], j]


@kernel
def add_entries(out, values, rows, columns):
    for k in range(len(values)):
        out[rows[k], columns[k]] += values[k]


@kernel
def starts_of(rows, count):
    """Where the entries of each row start, and where the last ends, once they are in order."""
    starts = np.zeros(count + 1, np.int64)
    for row in rows:
        starts[row + 1] += 1
    for row in range(count):
        starts[row + 1] += starts[row]
    return starts


@kernel
def order_of(rows, count):
    """A stable counting sort."""
    starts, order = starts_of(rows, count), np.zeros(len(rows), np.int64)
    for k in range(len(rows)):
        order[starts[rows[k]]] = k
        starts[rows[k]] += 1
    return order


@kernel
def places_of(rows, columns, height, width):
    """The rank of each entry's position in row-major order, and the distinct positions."""
    by_column = order_of(columns, width)
    order = order_of(picked(rows, by_column), height)
    places, count = np.zeros(len(rows), np.int64), 0
    distinct = np.zeros((2, len(rows)), np.int64)
    for at in order:
        k = by_column[at]
        if count == 0 or distinct[0, count - 1] != rows[k] or distinct[1, count - 1] != columns[k]:
            distinct[0, count], distinct[1, count] = rows[k], columns[k]
            count += 1
        places[k] = count - 1
    return places, distinct[0, :count].copy(), distinct[1, :count].copy()


@kernel
def picked(values, places):
    result = np.zeros(len(places), values.dtype)
    for k in range(len(places)):
        result[k] = values[places[k]]
    return result


@kernel
def summed(values, places, count):
    result = np.zeros(count, values.dtype)
    for k in range(len(places)):
        result[places[k]] += values[k]
    return result


@shared
def merged(values, rows, columns, height, width):
    """The entries in row-major order, with those at one position added up."""
    places, rows, columns = places_of(rows, columns, height, width)
    return summed(values, places, len(rows)), rows, columns


@kernel
def matches(left, right, count):
    """Every pair of positions at which two vectors of indices below `count` are equal."""
    starts, order, total = starts_of(right, count), order_of(right, count), 0
    for index in left:
        total += starts[index + 1] - starts[index]
    pairs, at = np.zeros((2, total), np.int64), 0
    for k in range(len(left)):
        for place in range(starts[left[k]], starts[left[k] + 1]):
            pairs[0, at], pairs[1, at] = k, order[place]
            at += 1
    return pairs[0], pairs[1]


@kernel
def joined(first, second):
    return np.concatenate((first, second))


@kernel
def all_below(indices, count):
    return all(0 <= index < count for index in indices)


@kernel
def positions(height, width):
    """The row and the column of each element of a dense matrix."""
    pairs = np.zeros((2, height * width), np.int64)
    for i in range(height):
        for j in range(width):
            pairs[0, i * width + j], pairs[1, i * width + j] = i, j
    return pairs[0], pairs[1]


@kernel
def nonzero_part(values, rows, columns):
    kept = np.flatnonzero(values)
    return picked(values, kept), picked(rows, kept), picked(columns, kept)
