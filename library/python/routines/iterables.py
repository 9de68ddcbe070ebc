"""The builtins that consume iterables, and `itertools`, `functools` and `operator`."""

import bisect
import functools
import itertools
import operator

import numpy as np

from ....frontend.callables import Starred
from ....frontend.markers import Unsupported
from ....frontend.registry import Trait, declare_trait, replaces
from .compile_time import are_fixed_tuples, has_floats, is_known, known
from .containers import are_unordered, generated, read_ahead, unordered

declare_trait(__name__, Trait.KEEPS_NUMBER_CLASSES)


class _Missing:
    """As a default, it stands for an argument that was not given."""


@replaces(any)
def _any(iterable):
    for item in iterable:  # noqa: SIM110
        if item:
            return True
    return False


@replaces(all)
def _all(iterable):
    for item in iterable:  # noqa: SIM110
        if not item:
            return False
    return True


@replaces(next)
def _next(iterator, default=_Missing):
    for item in iterator:
        return item
    if default is _Missing:
        raise StopIteration
    return default


def sorting_order(keys, precedes):
    """The positions of `keys` in order, by a stable merge sort."""
    count = len(keys)
    order, merged, width = np.arange(count), np.arange(count), 1
    while width < count:
        for start in range(0, count, 2 * width):
            middle, end = min(start + width, count), min(start + 2 * width, count)
            i, j = start, middle
            for k in range(start, end):
                if i >= middle or (j < end and precedes(keys[order[j]], keys[order[i]])):
                    merged[k] = order[j]
                    j += 1
                else:
                    merged[k] = order[i]
                    i += 1
        order[:] = merged
        width *= 2
    return order


@replaces(sorted)
def _sorted(iterable, /, *, key=None, reverse=False):
    items = list(unordered(iterable) if key is None else iterable)
    keys = items if key is None else [key(item) for item in items]
    order = sorting_order(keys, lambda x, y: y < x if reverse else x < y)
    if has_floats(keys):
        for i in range(1, len(order)):
            if are_unordered(keys[order[i - 1]], keys[order[i]]):
                raise Unsupported("a NaN has no place in sorted order; filter it out first")
    return [items[i] for i in order]


@replaces(Starred(zip))
def _transposed(iterables):
    rows = tuple(iterables)
    if are_fixed_tuples(rows):  # Each column may have a type of its own.
        if not rows:
            raise Unsupported("zip(*rows) of no rows cannot be compiled; test for that first")
        return tuple(tuple(row[i] for row in rows) for i in range(len(rows[0])))
    width = min((len(row) for row in rows), default=0)
    return generated(width, lambda i: tuple(row[i] for row in rows))


@replaces(filter)
def _filter(function, iterable):
    return (item for item in iterable if (item if function is None else function(item)))


@replaces(functools.reduce)
def _reduce(function, iterable, initial=_Missing):
    total = initial
    for item in iterable:
        total = item if total is _Missing else function(total, item)
    if total is _Missing:
        raise TypeError("reduce() of empty iterable with no initial value")
    return total


@replaces(operator.itemgetter)
def _itemgetter(first, *more):
    return lambda x: (x[first], *(x[key] for key in more)) if more else x[first]


@replaces(bisect.bisect_left)
def _bisect_left(a, x, lo=0, hi=None, *, key=None):
    return _bisect(lambda i: not _keyed(key, a[i]) < x, a, lo, hi)


@replaces(bisect.bisect_right)
def _bisect_right(a, x, lo=0, hi=None, *, key=None):
    return _bisect(lambda i: x < _keyed(key, a[i]), a, lo, hi)


def _bisect(holds, a, lo, hi):
    if lo < 0:
        raise ValueError("lo must be non-negative")
    return first_where(holds, lo, len(a) if hi is None else hi)


@replaces(bisect.insort_left)
def _insort_left(a, x, lo=0, hi=None, *, key=None):
    a.insert(_bisect_left(a, _keyed(key, x), lo, hi, key=key), x)


@replaces(bisect.insort_right)
def _insort_right(a, x, lo=0, hi=None, *, key=None):
    a.insert(_bisect_right(a, _keyed(key, x), lo, hi, key=key), x)


def _keyed(key, item):
    return item if key is None else key(item)


def first_where(holds, low, high):
    while low < high:
        middle = (low + high) // 2
        if holds(middle):
            high = middle
        else:
            low = middle + 1
    return low


# itertools


@replaces(itertools.chain)
def _chain(*iterables):
    for iterable in iterables:
        yield from iterable


@replaces(itertools.chain.from_iterable, Starred(itertools.chain))
def _chain_from(iterables):
    for iterable in iterables:
        yield from iterable


@replaces(itertools.accumulate)
def _accumulate(iterable, func=None, *, initial=None):
    combine = operator.add if func is None else func
    total = _Missing if initial is None else initial
    if initial is not None:
        yield initial
    for item in iterable:
        total = item if total is _Missing else combine(total, item)
        yield total


@replaces(itertools.pairwise)
def _pairwise(iterable):
    previous = _Missing
    for item in iterable:
        if previous is not _Missing:
            yield previous, item
        previous = item


@replaces(itertools.islice)
def _islice(iterable, *ends):
    wanted = slice(*ends)
    start, step = wanted.start or 0, 1 if wanted.step is None else wanted.step
    if start < 0 or step < 1 or (wanted.stop or 0) < 0:
        raise ValueError("islice() needs ends that are not negative, and a positive step")
    if wanted.stop is None or wanted.stop > 0:
        for position, item in enumerate(iterable):
            if position >= start and (position - start) % step == 0:
                yield item
            if wanted.stop is not None and position + 1 >= wanted.stop:
                break


@replaces(itertools.groupby)
def _groupby(iterable, key=None):
    for pairs in read_ahead((_keyed(key, item), item) for item in iterable):
        start = 0
        for end in range(1, len(pairs) + 1):
            if end == len(pairs) or pairs[end][0] != pairs[start][0]:
                yield pairs[start][0], map(operator.itemgetter(1), pairs[start:end])
                start = end


@replaces(itertools.starmap)
def _starmap(function, iterable):
    return (function(*arguments) for arguments in iterable)


@replaces(itertools.compress)
def _compress(data, selectors):
    return (item for item, is_kept in zip(data, selectors, strict=False) if is_kept)


@replaces(itertools.filterfalse)
def _filterfalse(function, iterable):
    return (item for item in iterable if not (item if function is None else function(item)))


@replaces(itertools.takewhile)
def _takewhile(predicate, iterable):
    for item in iterable:
        if not predicate(item):
            break
        yield item


@replaces(itertools.dropwhile)
def _dropwhile(predicate, iterable):
    has_begun = False
    for item in iterable:
        has_begun = has_begun or not predicate(item)
        if has_begun:
            yield item


@replaces(itertools.cycle)
def _cycle(iterable):
    if isinstance(iterable, tuple | str | range):
        return generated(2**48 * (len(iterable) > 0), lambda i: iterable[i % len(iterable)])
    saved = []
    if not isinstance(iterable, list | np.ndarray):
        return _saving_cycle(iterable, saved)

    def item(i):
        if len(saved) == i < len(iterable):
            saved.append(iterable[i])
        return saved[i % len(saved)]

    return generated(2**48 * (len(iterable) > 0), item)


def _saving_cycle(iterable, saved):
    for item in iterable:
        saved.append(item)
        yield item
    while saved:
        yield from saved


@replaces(Starred(itertools.product))
def product_of_any(iterables):
    pools = tuple(tuple(each) for each in iterables)
    at, k = [0] * len(pools), 0 if all(pools) else -1
    while k >= 0:
        yield tuple(pool[i] for pool, i in zip(pools, at, strict=False))
        k = len(pools) - 1
        while k >= 0 and at[k] == len(pools[k]) - 1:
            at[k], k = 0, k - 1
        if k >= 0:
            at[k] += 1


def _positions(count, size, gap, chosen=()):
    """Tuples of `size` positions below `count`, each at least `gap` past the one before it."""
    if len(chosen) == known(size):
        yield chosen
    else:
        for i in range(chosen[-1] + gap if chosen else 0, count):
            yield from _positions(count, size, gap, (*chosen, i))


def _positions_of_any_size(count, size, gap):
    if size < 0:
        raise ValueError("r must be non-negative")
    chosen = [k * gap for k in range(size)]
    i = 0 if size == 0 or chosen[-1] < count else -1
    while i >= 0:
        yield chosen
        i = size - 1
        while i >= 0 and chosen[i] == count - 1 - (size - 1 - i) * gap:
            i -= 1
        for k in range(i, size if i >= 0 else i):
            chosen[k] = chosen[k] + 1 if k == i else chosen[k - 1] + gap


def _picked(iterable, size, gap):
    pool, positions = list(iterable), _positions if is_known(size) else _positions_of_any_size
    return (tuple(pool[i] for i in chosen) for chosen in positions(len(pool), size, gap))


@replaces(itertools.combinations)
def _combinations(iterable, r):
    return _picked(iterable, r, 1)


@replaces(itertools.combinations_with_replacement)
def _combinations_with_replacement(iterable, r):
    return _picked(iterable, r, 0)


@replaces(itertools.permutations)
def _permutations(iterable, r=None):
    pool = list(iterable)
    size = len(pool) if r is None else r
    if size < 0:
        raise ValueError("r must be non-negative")
    order, cycles = list(range(len(pool))), list(range(len(pool), len(pool) - size, -1))
    i = 0 if size <= len(pool) else -1
    while i >= 0:
        yield tuple(pool[order[k]] for k in range(size))
        i = size - 1
        while i >= 0 and cycles[i] == 1:
            cycles[i] = len(pool) - i
            order.append(order.pop(i))
            i -= 1
        if i >= 0:
            cycles[i] -= 1
            order[i], order[-cycles[i]] = order[-cycles[i]], order[i]
