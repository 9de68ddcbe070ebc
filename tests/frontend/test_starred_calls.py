"""Starred arguments whose number is known only at run time."""

import functools
import math
from dataclasses import dataclass

import numpy as np
import pytest
import tanoak
from both_ways import agree, check_gradient


def bounded(a, b, c=2.0, *, gain=1.0):
    return gain * a * b**2 * c**3


def open_ended(a, b=1.0, *rest):
    return a * b**2 + sum((k + 1) * each**3 for k, each in enumerate(rest))


class Operator:
    def __init__(self, function):
        self.function = function

    def __call__(self, *operands):
        return self.function(*operands)


@dataclass
class Pair:
    first: float
    second: float = 3.0


def everywhere(x, one, two):
    short, long = x[:one], x[:two]
    return (
        bounded(*short, x[2], gain=x[0])
        + bounded(x[1], *short, *short)
        + open_ended(*long, x[0], *x)
        + Operator(math.sin)(*short)
        + functools.partial(bounded, x[2])(*long)
        + Pair(*long).second
        + sum(x[i] for i in range(*[one + k for k in range(two)]))
    )


def test_lists_are_spread_in_every_position():
    x = np.array([0.3, 0.5, 0.9])
    agree(everywhere, (x, 1, 2), (x, 1, 1), (x, 0, 2), (x, 2, 2), (x, 1, 3))
    check_gradient(everywhere, x, 1, 2)


def test_a_list_is_spread_into_a_call_back(capsys):
    tanoak.jit(lambda xs: print("at", *xs, "!", sep=","))([1.5, 2.5])
    assert capsys.readouterr().out == "at,1.5,2.5,!\n"


def test_a_number_of_arguments_that_the_library_cannot_take_is_an_error():
    spaced = tanoak.jit(lambda ends: np.linspace(*ends)[1])
    assert spaced([0, 4, 5]) == 1.0
    with pytest.raises(ValueError, match="this number of arguments"):
        spaced([0, 4, 5, 0, 0, 0, 0, 0])
