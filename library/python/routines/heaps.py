"""`heapq`. Items move exactly as in CPython, since a program can see the list."""

import heapq

from ....frontend.registry import Trait, declare_trait, replaces
from .containers import are_unordered, unordered

declare_trait(__name__, Trait.KEEPS_NUMBER_CLASSES)


def _rise(heap, top, position):
    item = heap[position]
    while position > top and item < heap[(position - 1) // 2]:
        heap[position] = heap[(position - 1) // 2]
        position = (position - 1) // 2
    heap[position] = item


def _sink(heap, top):
    """Take the item at `top` all the way down, then let it rise to its place."""
    item, position = heap[top], top
    while (child := 2 * position + 1) < len(heap):
        if child + 1 < len(heap) and not heap[child] < heap[child + 1]:
            child += 1
        heap[position] = heap[child]
        position = child
    heap[position] = item
    _rise(heap, top, position)


@replaces(heapq.heappush)
def _heappush(heap, item):
    heap.append(item)
    _rise(heap, 0, len(heap) - 1)


@replaces(heapq.heappop)
def _heappop(heap):
    last = heap.pop()
    return heapq.heapreplace(heap, last) if heap else last


@replaces(heapq.heapreplace)
def _heapreplace(heap, item):
    least, heap[0] = heap[0], item
    _sink(heap, 0)
    return least


@replaces(heapq.heapify)
def _heapify(heap):
    for top in reversed(range(len(heap) // 2)):
        _sink(heap, top)


def _first_in_order(n, iterable, key, reverse):
    """`sorted(...)[:n]`, in time that grows with the logarithm of `n` only."""
    items = list(unordered(iterable) if key is None else iterable)
    keys = items if key is None else [key(item) for item in items]
    count, best, at = max(min(n, len(items)), 0), [], 0
    while count and at < len(items):
        bound = keys[best[-1]] if best else keys[0]
        has_bound = len(best) > 0
        while at < len(items) and len(best) < 2 * count + 16:
            # One that is unordered stays, for `sort` to refuse.
            precedes = bound < keys[at] if reverse else keys[at] < bound
            if not has_bound or precedes or are_unordered(keys[at], bound):
                best.append(at)
            at += 1
        best = sorted(best, key=lambda i: keys[i], reverse=reverse)[:count]
    return [items[i] for i in best]


@replaces(heapq.nsmallest)
def _nsmallest(n, iterable, key=None):
    return _first_in_order(n, iterable, key, False)


@replaces(heapq.nlargest)
def _nlargest(n, iterable, key=None):
    return _first_in_order(n, iterable, key, True)
