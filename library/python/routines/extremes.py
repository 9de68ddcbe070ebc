"""The builtins `min` and `max`. Their values are CPython's, and floats that tie share the slope."""

import operator

from ....frontend.callables import Starred
from ....frontend.registry import Trait, declare_trait, replaces
from .containers import unordered
from .numbers import cast_like, choose

declare_trait(__name__, Trait.KEEPS_NUMBER_CLASSES)


class _Missing:
    """As a default, it stands for an argument that was not given."""


def choose_extreme(kind, takes_item, item, best, is_reduction=False):
    """As `choose(takes_item, item, best)`, but if the two are equal floats each has half the slope.

    `kind` is "min" or "max". With `is_reduction`, all the items of this call that tie get as much.
    """


def tallied(new, old, item, count):
    """`new` is the better of `item` and `old`, the mean of `count` tied terms. Tally them."""
    is_tie = (old == item) & (old - item == 0)
    mean = cast_like(old - (old - item) / (count + 1), new)
    return choose(is_tie, mean, new), choose(is_tie, count + 1, choose(new == old, count, 1))


def _order(kind):
    return operator.lt if kind == "min" else operator.gt


def displaces(order, item, best):
    """`order(item, best)`, for a caller that only picks one of the two."""


def _better(kind, best, item, is_reduction):
    """One step: the best so far, unless the next item beats it."""
    return choose_extreme(kind, displaces(_order(kind), item, best), item, best, is_reduction)


def _best(kind, arguments, key, default):
    """The first item that no later one beats."""
    if len(arguments) > 1 and default is not _Missing:
        raise TypeError("a default cannot go with several positional arguments")
    if len(arguments) > 1 and key is None:
        best = arguments[0]
        for item in arguments[1:]:
            best = _better(kind, best, item, len(arguments) > 2)
        return best
    items = arguments[0] if len(arguments) == 1 else arguments
    best = _Missing
    if key is None:
        for item in unordered(items):
            best = item if best is _Missing else _better(kind, best, item, True)
    else:
        for item in items:
            pair = (item, key(item))
            if best is _Missing or _order(kind)(pair[1], best[1]):
                best = pair
    if best is not _Missing:
        return best if key is None else best[0]
    if default is _Missing:
        raise ValueError("an empty sequence has no least or greatest item")
    return default


@replaces(min, Starred(min))
def _min(*arguments, key=None, default=_Missing):
    return _best("min", arguments, key, default)


@replaces(max, Starred(max))
def _max(*arguments, key=None, default=_Missing):
    return _best("max", arguments, key, default)
