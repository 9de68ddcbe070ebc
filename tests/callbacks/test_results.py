"""Strings and arrays are copied out of CPython, and into it, whatever their layout."""

import ast
import pickle

import numpy as np
import tanoak

TEXTS = ["", "plain", "né", "\U0001f333 tree", "lone \ud800"]
BY_COLUMNS = pickle.dumps(np.arange(6.0).reshape(2, 3).T)


def fetch(texts, grid, bits):
    words = [ast.literal_eval(text) for text in texts]
    np.random.default_rng(0).shuffle(grid[:, 1])
    return words, np.packbits(bits), pickle.loads(BY_COLUMNS)


def test_results_and_writes_arrive_as_in_cpython():
    def arguments():
        return [*map(ascii, TEXTS)], np.arange(18.0).reshape(6, 3), np.ones(9, np.uint8)

    ours, theirs = arguments(), arguments()
    words, *arrays = tanoak.jit(fetch)(*ours)
    assert words == TEXTS
    for found, expected in zip([*arrays, ours[1]], [*fetch(*theirs)[1:], theirs[1]], strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)
