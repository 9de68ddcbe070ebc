"""Resolves the labels and joins of a trace into a pattern: the inputs that each row reaches.

The joins are a graph with no cycles. There are two ways to find what a row reaches, and either is
quadratic somewhere. To search from each row is, if many rows hang on one long chain with few
inputs, as in a simulation. To list the inputs of every join is, for a sum of many terms.

So the joins that have at most `limit` inputs get a list, and each row searches the rest. The limit
starts at 0, and grows whenever the search takes much longer than the lists did. The time is then
within a constant factor of that with the best limit.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .natively import for_steps

_PATIENCE = 8
"""The steps that a search may take for each that the lists may, and for each entry found."""


def pattern_of(labels: NDArray[np.int64], joins: NDArray[np.int64], width: int) -> Any:
    """A `csr_array` of bools, with a row for each label."""
    resolve, limit = for_steps(_resolve, len(labels) + len(joins)), 0
    while not len((found := resolve(labels, joins, width, limit))[0]):
        limit = max(4 * limit, 4)
    starts, columns = found
    fits = max(len(columns), width, len(labels)) < 2**31
    indices = (each.astype(np.int32 if fits else np.int64) for each in (columns, starts))
    pattern = csr_array((np.ones(len(columns), bool), *indices), shape=(len(labels), width))
    pattern.sort_indices()
    return pattern


def _resolve(labels, joins, width, limit):
    """Where each row starts, and the columns. Both are empty if the limit is too low."""
    listed, begins, ends = _short_lists(joins, width, limit)
    last_row_of_input, last_row_of_join = np.full(width, -1), np.full(len(begins), -1)
    starts, columns = np.zeros(len(labels) + 1, np.int64), []
    steps_left = _PATIENCE * (limit + 1) * (len(begins) + len(labels))
    pending = np.zeros(len(begins) + limit + 2, np.int64)
    for row in range(len(labels)):
        pending[0], count = labels[row], 1
        while count:
            count, steps_left = count - 1, steps_left - 1
            label = int(pending[count])
            at = (label - 1) >> 1
            if label & 1:
                if last_row_of_input[at] != row:
                    last_row_of_input[at] = row
                    columns.append(at)
                    steps_left += _PATIENCE
            elif label and last_row_of_join[at] != row:
                last_row_of_join[at] = row
                if begins[at] == ends[at]:
                    pending[count], pending[count + 1] = joins[2 * at + 1], joins[2 * at]
                    count += 2
                for k in range(begins[at], ends[at]):
                    pending[count] = 2 * listed[k] + 1
                    count += 1
        if steps_left < 0:
            return starts[:0].copy(), starts[:0].copy()
        starts[row + 1] = len(columns)
    return starts, np.array(columns, np.int64)


def _short_lists(joins, width, limit):
    """The inputs of join k are `listed[begins[k] : ends[k]]`, unless that is empty."""
    listed, last_join_of_input = [], np.full(width, -1)
    begins, ends = np.zeros(len(joins) // 2, np.int64), np.zeros(len(joins) // 2, np.int64)
    for join in range(len(begins) if limit else 0):
        begin, longest, is_short = len(listed), join, True
        for side in range(2):
            label = int(joins[2 * join + side])
            at = (label - 1) >> 1
            if label & 1:
                _add_once(listed, last_join_of_input, at, join)
                continue
            is_short = is_short and bool(begins[at] < ends[at])
            for k in range(begins[at], ends[at]):
                _add_once(listed, last_join_of_input, listed[k], join)
            if ends[at] - begins[at] > ends[longest] - begins[longest]:
                longest = at
        if is_short and len(listed) - begin == ends[longest] - begins[longest]:
            begins[join], ends[join] = begins[longest], ends[longest]  # It adds nothing to a part.
        elif is_short and len(listed) - begin <= limit:
            begins[join], ends[join] = begin, len(listed)
            continue
        del listed[begin:]
    return listed, begins, ends


def _add_once(listed, last_join_of_input, input, join):
    if last_join_of_input[input] != join:
        last_join_of_input[input] = join
        listed.append(input)
