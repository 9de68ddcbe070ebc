"""What `ravel` and `unravel` do at one leaf. `cursor[0]` is its place in the vector."""

import numpy as np


def count(leaf, cursor):
    cursor[0] += np.size(leaf) * (2 if np.iscomplexobj(leaf) else 1)


def put(leaf, cursor, vector):
    start = int(cursor[0])
    count(leaf, cursor)
    end = int(cursor[0])
    numbers = np.ravel(leaf) if isinstance(leaf, np.ndarray) else leaf
    if np.iscomplexobj(leaf):
        vector[start:end:2] = numbers.real
        vector[start + 1 : end : 2] = numbers.imag
    elif isinstance(leaf, np.ndarray):
        vector[start:end] = numbers
    else:
        vector[start] = numbers


def take(leaf, cursor, vector):
    start = int(cursor[0])
    count(leaf, cursor)
    if not isinstance(leaf, np.ndarray):
        return complex(vector[start], vector[start + 1]) if np.iscomplexobj(leaf) else vector[start]
    if np.iscomplexobj(leaf):
        pairs = [complex(vector[k], vector[k + 1]) for k in range(start, int(cursor[0]), 2)]
        return np.array(pairs, leaf.dtype).reshape(leaf.shape)
    return vector[start : int(cursor[0])].astype(leaf.dtype).reshape(leaf.shape)


def plus_next(leaf, cursor, vector):
    return leaf + take(leaf, cursor, vector)


def next_rows(leaf, cursor, matrix, first_column):
    start = int(cursor[0])
    count(leaf, cursor)
    return matrix[start : int(cursor[0]), first_column:]


def block(outer, inner, cursor, rows):
    """The derivatives of the leaf `outer`, which has `rows` of a Jacobian, by the leaf `inner`."""
    start = int(cursor[0])
    count(inner, cursor)
    numbers = rows[:, start : int(cursor[0])]
    shape = np.shape(outer) + np.shape(inner)
    if np.iscomplexobj(inner):
        return (numbers[:, ::2] + 1j * numbers[:, 1::2]).reshape(shape)
    return numbers.copy().reshape(shape)


def checked(vector, size):
    numbers = np.asarray(vector)
    if numbers.ndim != 1:
        raise ValueError(f"expected a vector of {size} numbers, found {numbers.ndim} dimensions")
    if len(numbers) != size:
        raise ValueError(f"expected a vector of {size} numbers, found shape ({len(numbers)},)")
    return numbers
