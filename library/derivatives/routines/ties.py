"""Finds two arrays of one value that share an element. See `derivatives/ties.py`.

A *place* is a part of the value: its parent's position among the places, and the step from there
as a text, a key and an index, of which the key and the index may be absent. An *extent* is an
array: the addresses between which it lies, and its position among the places.
"""

import numpy as np

from ....frontend.registry import shared

NO_INDEX = -(2**63)
_SHIFT = 2
"""Two floats lie at least 2**2 bytes apart."""


def place(places, parent, text, key, index):
    places.append((parent, text, key, index))
    return len(places) - 1


@shared
def note_array(extents, layouts, at, start, sizes, strides):
    """`strides` are in bytes."""
    low = high = start
    for axis in range(len(sizes)):
        if sizes[axis] == 0:
            return
        reach = (sizes[axis] - 1) * strides[axis]
        low, high = low + min(reach, 0), high + max(reach, 0)
    extents.append((low, high, len(layouts)))
    layouts.append((at, start, sizes, strides))


@shared
def first_tie(extents, layouts):
    """Only a run of arrays whose extents meet is compared element by element."""
    extents.sort()
    first = end = 0
    while end < len(extents):
        low, high, _ = extents[first]
        while end < len(extents) and extents[end][0] <= high:
            high = max(high, extents[end][1])
            end += 1
        if end - first > 1:
            owners = np.zeros(((high - low) >> _SHIFT) + 1, np.int64)
            for k in range(first, end):
                at, start, sizes, strides = layouts[extents[k][2]]
                other = _claim(owners, at, start - low, sizes, strides, 0)
                if other:
                    return min(at, other), max(at, other)
        first = end
    return 0, 0


@shared
def _claim(owners, at, offset, sizes, strides, axis):
    """Mark an array's elements as those of the place `at`. Give another that has one, or 0."""
    if axis == len(sizes):
        other = int(owners[offset >> _SHIFT])
        owners[offset >> _SHIFT] = at
        return 0 if other == at else other
    for i in range(sizes[axis]):
        other = _claim(owners, at, offset + i * strides[axis], sizes, strides, axis + 1)
        if other:
            return other
    return 0


@shared
def _path(places, at):
    path = ""
    while at >= 0:
        at, text, key, index = places[at]
        step = text + key + "']" if text == "['" else text
        path = step + (path if index == NO_INDEX else "[" + str(index) + "]" + path)
    return path


def both_paths(places, first, second):
    return _path(places, first) + " and " + _path(places, second)
