"""The positions that a boolean mask selects."""

from collections.abc import Sequence
from itertools import dropwhile
from typing import NamedTuple

import numpy as np

from ...frontend import steps
from ...frontend.inference import integers
from ...frontend.inference.builder import Builder
from ...frontend.tree import Block, Invocation, Step, Then, Value
from ...frontend.types import Array
from . import shapes
from .routines import scans
from .shapes import Layout, Shape, array_type, element_of, rank_of, shape_of


class _Listing(NamedTuple):
    """A mask's flat positions, and the step of a block after which they were known."""

    positions: Value
    block: Block
    step: Step | None


def is_mask(key: Value) -> bool:
    return rank_of(key) > 0 and element_of(key).kind == "b"


def require_fit(b: Builder, mask: Value, shape: Shape) -> None:
    message = "a mask of size {} does not fit an axis of size {}"
    for size, wanted in zip(shape_of(b, mask), shape, strict=False):
        b.check(integers.compare(b, "==", size, wanted), "IndexError", message, size, wanted)


def indices_of(b: Builder, mask: Value, shape: Shape) -> Sequence[Value]:
    """A vector of indices for each axis of a mask, which must fit the first axes of `shape`."""
    positions = _positions(b, mask, shape)
    if rank_of(mask) == 1:
        return [positions]
    return b.parts(b.call(scans.unravelled, positions, b.tuple(shape_of(b, mask))))


def can_merge_axes(array: Value, key: Value) -> bool:
    """With two axes or more beside the mask's, the result's order in memory follows the array's."""
    is_wide = is_mask(key) and rank_of(key) > 1
    return is_wide and rank_of(array) - rank_of(key) in (0, 1) and array_type(array).contiguous


def merge_axes(b: Builder, array: Value, mask: Value) -> tuple[Value, Value]:
    """A view with one axis for all the masked ones, and indices that need no division for it."""
    base, offset, sizes, _ = shapes.layout_of(b, array)
    positions = _positions(b, mask, sizes)
    sizes = [integers.product(b, sizes[: rank_of(mask)]), *sizes[rank_of(mask) :]]
    layout = Layout(base, offset, sizes, shapes.row_major(b, sizes))
    return shapes.view(b, layout, contiguous=True), positions


def _positions(b: Builder, mask: Value, shape: Shape) -> Value:
    """They are found once for all the subscripts of `x[m] = y[m] + z[m]`."""
    require_fit(b, mask, shape)
    if isinstance(last := mask.listing, _Listing) and _still_holds(last, b.block):
        positions = last.positions
    else:
        positions = b.call(np.flatnonzero, mask)
    mask.listing = _Listing(positions, b.block, b.tuple([positions]).step)
    return positions


def _still_holds(listing: _Listing, present: Block) -> bool:
    """Whether straight-line code that writes no mask leads from it to the `present` block's end."""
    block = listing.block
    while block is not present and block.steps and isinstance(then := block.steps[-1], Then):
        block = then.rest
    since = list(dropwhile(lambda step: step is not listing.step, listing.block.flattened()))
    writes = map(_may_write_mask, Block(steps=since).all_steps())
    return block is present and bool(since) and not any(writes)


def _may_write_mask(step: Step) -> bool:
    if isinstance(step, steps.Store):
        return isinstance(step.target.type, Array) and element_of(step.target).kind == "b"
    return isinstance(step, Invocation | steps.CallExternal)
