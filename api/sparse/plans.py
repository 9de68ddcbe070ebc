"""Decides which sweeps give the entries of a pattern.

Forward sweeps need as many colours as the longest row has entries, and reverse sweeps as many as
the longest column. So a pattern with both kinds of long line is *split*: either its long rows go
to reverse mode, or its long columns to forward mode, and the rest to the other mode. In a Hessian,
the long rows are instead read from the columns that mirror them.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...frontend.transforms import Sweep
from .colouring import Indices, colours_of

_Mask = NDArray[np.bool_]

_BATCH = 8
"""How many seeds share a run of the function."""

_SECOND_MODE = 2
"""What it costs, in colours, to use both modes."""

_MOST_ONE_BY_ONE, _FEWEST_UNCACHED = 5, 1 << 16
"""A batch moves eight derivatives through memory, however few it needs. So with up to so many
colours, and vectors of at least so many numbers, each colour is given a sweep of its own."""

_ROOM_PER_ENTRY, _LEAST_ROOM = 4, 1 << 22
"""These bound the numbers that one product may give, so that memory stays linear."""


class Product(NamedTuple):
    """One compiled call: the Jacobian times the seeds of some colours."""

    sweep: Sweep
    arguments: tuple[Any, ...]
    """As `Sweep` lists them."""
    entries: Indices | None
    """Which entries of the pattern it gives. None stands for all."""


class _Entries(NamedTuple):
    rows: Indices
    columns: Indices
    shape: tuple[int, int]

    def transposed(self) -> "_Entries":
        return _Entries(self.columns, self.rows, (self.shape[1], self.shape[0]))

    def where(self, mask: _Mask) -> "_Entries":
        return self if mask.all() else _Entries(self.rows[mask], self.columns[mask], self.shape)

    def longest_row(self) -> int:
        return int(np.bincount(self.rows).max(initial=0))

    def in_long_rows(self) -> Iterator[_Mask]:
        """The entries of the long rows, for each way to tell those from the rest."""
        lengths = np.bincount(self.rows)
        classes = np.ceil(np.log2(np.maximum(lengths, 1))).astype(np.int8)
        own = classes[self.rows]
        return (own > each for each in np.unique(classes[lengths > 0])[:-1])


def products_for(pattern: Any, mode: str, is_symmetric: bool) -> list[Product]:
    """There is always at least one, so that the function's effects happen."""
    rows = np.repeat(
        np.arange(pattern.shape[0], dtype=pattern.indices.dtype), np.diff(pattern.indptr)
    )
    entries = _Entries(rows, pattern.indices, pattern.shape)
    if is_symmetric:
        return _products(Sweep.FORWARD, *_mirrored(entries), np.ones(len(rows), bool))
    in_reverse, by_columns, by_rows = _split(entries, mode)
    forward = _products(Sweep.FORWARD, entries, by_columns, ~in_reverse)
    reverse = _products(Sweep.REVERSE, entries.transposed(), by_rows, in_reverse)
    if not len(rows):
        return reverse if mode == "reverse" else forward
    return forward * bool(_count(by_columns)) + reverse * bool(_count(by_rows))


def _count(colours: Indices) -> int:
    return int(colours.max(initial=-1)) + 1


def _split(entries: _Entries, mode: str) -> tuple[_Mask, Indices, Indices]:
    """Which entries come from reverse sweeps, the colours of the columns and those of the rows."""

    def sides(in_reverse: _Mask) -> tuple[_Entries, _Entries]:
        return entries.where(~in_reverse), entries.where(in_reverse).transposed()

    def coloured(in_reverse: _Mask) -> tuple[_Mask, Indices, Indices]:
        forward, reverse = sides(in_reverse)
        return in_reverse, colours_of(*forward), colours_of(*reverse)

    def cost(forward: int, reverse: int) -> int:
        return forward + reverse + _SECOND_MODE * bool(forward and reverse)

    nothing = np.zeros(len(entries.rows), bool)
    if mode != "auto":
        return coloured(nothing if mode == "forward" else ~nothing)
    best = coloured(nothing) if entries.longest_row() <= _BATCH else None
    if best and _count(best[1]) <= _BATCH:
        return best
    long_columns = entries.transposed().in_long_rows()
    masks = [nothing, ~nothing, *entries.in_long_rows(), *(~each for each in long_columns)]
    bounds = [cost(*(side.longest_row() for side in sides(mask))) for mask in masks]
    least = np.inf
    for at in np.argsort(bounds, kind="stable"):
        if bounds[at] < least:
            found = coloured(masks[at])
            if (own := cost(*map(_count, found[1:]))) < least:
                best, least = found, own
    assert best is not None
    return best


def _mirrored(entries: _Entries) -> tuple[_Entries, Indices]:
    """Where each entry of a symmetric pattern is read, and the colours of the columns."""
    rows, columns, shape = entries

    def parts(is_long: _Mask) -> tuple[_Entries, _Entries]:
        return entries.where(is_long[columns]), entries.where(~(is_long[columns] | is_long[rows]))

    def marking(mask: _Mask) -> _Mask:
        return np.bincount(rows[mask], minlength=shape[0]) > 0

    choices = [np.zeros(shape[0], bool)]
    if entries.longest_row() > _BATCH:
        choices += map(marking, entries.in_long_rows())
    is_long = min(choices, key=lambda each: sum(part.longest_row() for part in parts(each)))
    long, short = (colours_of(*part) for part in parts(is_long))
    colours = np.where(short < 0, long, short + _count(long))
    flips = is_long[rows] & ~is_long[columns]
    return _Entries(np.where(flips, columns, rows), np.where(flips, rows, columns), shape), colours


def _products(sweep: Sweep, entries: _Entries, colours: Indices, chosen: _Mask) -> list[Product]:
    """The `chosen` entries are read in their rows, from the sweeps for their columns' colours."""
    (height, width), count = entries.shape, max(_count(colours), 1)
    at = np.flatnonzero(chosen)
    rows, own = entries.rows[at].astype(np.int64), colours[entries.columns[at]].astype(np.int64)

    def product(sweep: Sweep, given: tuple[Any, ...], places: Indices, at: Indices) -> Product:
        places = places.astype(np.uint32) if places.max(initial=0) < 2**32 else places
        return Product(sweep, (*given, places), None if len(at) == len(chosen) else at)

    is_large = max(height, width) >= _FEWEST_UNCACHED
    if sweep is Sweep.FORWARD and is_large and count <= _MOST_ONE_BY_ONE:
        given = colours.astype(np.int8), height, count
        return [product(Sweep.ONE_BY_ONE, given, own * height + rows, at)]
    room = _ROOM_PER_ENTRY * len(chosen) + _LEAST_ROOM
    most = max(room // max(height, 1) // _BATCH, 1) * _BATCH
    groups = own // most
    order, ends = np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))
    products: list[Product] = []
    for first, group in zip(range(0, count, most), np.split(order, ends[:-1]), strict=True):
        size, seeds = min(most, count - first), own[group] - first
        is_forward = sweep is Sweep.FORWARD
        places = rows[group] * size + seeds if is_forward else seeds * height + rows[group]
        products.append(product(sweep, (colours, first, size), places, at[group]))
    return products
