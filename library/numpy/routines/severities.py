"""How far numbers are from finite. A *severity* is 2 for a NaN, 1 for an infinity, or else 0."""

import numpy as np

from ....frontend.registry import shared


def severity(*values):
    """The greatest among all the floats that the values hold."""


def of_numbers(x):
    return np.where(np.isnan(x), 2, np.where(np.isinf(x), 1, 0))


def of_number(x):
    return int(of_numbers(x))


@shared
def of_array(a):
    return int(np.max(of_numbers(a), initial=0))


@shared
def of_items(items):
    worst = 0
    for item in items:
        worst = max(worst, severity(item))
    return worst


def new_in_elements(result, *operands):
    """The greatest severity of an element that is worse than those which it was made from."""
    given = 0
    for each in operands:
        given = np.maximum(given, of_numbers(each))
    found = of_numbers(result)
    return int(np.max(np.where(found > given, found, 0), initial=0))
