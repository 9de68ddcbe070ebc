"""`functools.cache` and `lru_cache`. A memo is a dict, from a call's key to its entry."""

import functools

import numpy as np

from ....frontend.markers import Unsupported
from ....frontend.registry import Trait, declare_trait, replaces
from .compile_time import known
from .dicts import find, keys_and_values, move_at, pop_end

declare_trait(__name__, Trait.KEEPS_NUMBER_CLASSES)


class NotANumber:
    """It stands for a NaN in a key."""


def memoised(memo, function, maxsize, class_of, /, *arguments, **keywords):
    """Call `function` through `memo`. `class_of` is `type` for a typed cache, or else None."""


def without_nan(argument):
    is_nan = isinstance(argument, float | np.floating) and argument != argument
    return NotANumber if is_nan else argument


def recall(memo, maxsize, key):
    """The position of the key's entry, or a negative number."""
    position = find(memo, key)
    if maxsize is not None and position >= 0:
        move_at(memo, position, True)
    return position


def result_at(memo, position, origins):
    _, result, first_origins = keys_and_values(memo)[1][position]
    if origins != first_origins:
        raise Unsupported(
            "under a derivative, a cached function with side effects is given a float that equals "
            "an earlier one but may have another derivative; move the side effects out of it"
        )
    return result


def remember(memo, maxsize, key, entry):
    if maxsize is None or key not in memo:
        memo[key] = entry
    if maxsize is not None and len(memo) > max(maxsize, 0):
        pop_end(memo, False)


def _cached(function, maxsize, class_of):
    memo = {}

    def cached(*arguments, **keywords):
        return memoised(memo, function, maxsize, class_of, *arguments, **keywords)

    return cached


@replaces(functools.cache)
def _cache(function):
    return _cached(function, None, None)


@replaces(functools.lru_cache)
def _lru_cache(maxsize=128, typed=False):
    class_of = type if known(typed) else None
    if callable(maxsize):
        return _cached(maxsize, 128, class_of)
    return lambda function: _cached(function, maxsize, class_of)
