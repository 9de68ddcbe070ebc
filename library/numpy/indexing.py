"""Subscripts of arrays: elements, views, masks and arrays of indices."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from types import NoneType
from typing import NamedTuple

import numpy as np

from ...dialects import core
from ...frontend import steps
from ...frontend.facts import Fact
from ...frontend.inference import integers, lists
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import convert, fitted
from ...frontend.inference.narrowing import is_instance
from ...frontend.inference.streams import Accumulator
from ...frontend.layouts import Guide
from ...frontend.registry import builtin, method
from ...frontend.tree import Value
from ...frontend.types import INT, NEVER, NONE, WEAK_SCALARS, Array, List, Scalar, Tuple, is_kind
from ..python import scalars
from ..python.kernels import is_in_kernel, is_in_routine
from ..python.read_only import require_writeable
from ..python.routines import extremes, numbers
from ..python.slices import as_integer, is_slice, span_of
from . import layouts, masks, overlaps, shapes
from .elementwise import broadcast, guess, require_stretchable, stretched
from .routines import arrays, grids
from .shapes import Layout, Shape, array_type, element_of, rank_of, shape_of

_OUT_OF_BOUNDS = "index {} is out of bounds for an axis of size {}"
_WHOLE = constant(slice(None))

_Combine = Callable[[Sequence[Value], Value], Value]
"""Gives what to store at some indices, from the item that is meant for them."""


class _Selection(NamedTuple):
    """The elements of `array` that a subscript names."""

    array: Value
    shape: Shape
    locate: Callable[[Sequence[Value]], Sequence[Value]] | None = None
    """Gives indices into `array`. None if the selection is all of `array`, which is then a view."""
    guides: Sequence[Guide] = ()
    picked: Sequence[int] = ()
    """The axes of the selection that come from arrays of indices."""


def get(b: Builder, array: Value, key: Value) -> Value:
    if (whole := array.flat_of) and array_type(array).read_only and is_kind(key.type, "iu"):
        return get(b, whole, b.call(grids.flat_index, whole, key))
    source, shape, locate, guides, picked = _select(b, array, key)
    if locate is None:
        return shapes.copy(b, source) if array.flat_of else source
    result = shapes.generate(b, shape, lambda indices: shapes.load(b, source, locate(indices)))
    return layouts.guided(b, result, guides, picked)


def row(b: Builder, array: Value, position: Value) -> Value:
    """`array[position]`, which is known to be in bounds."""
    return (
        shapes.load(b, array, [position])
        if rank_of(array) == 1
        else _view(b, array, [position], checked=False)
    )


def put(b: Builder, array: Value, key: Value, value: Value) -> None:
    if (whole := array.flat_of) and not _is_plain(array, key, value):
        b.call(grids.put_flat, whole, key, value)
        return
    if masks.is_mask(key) and rank_of(key) == rank_of(array) and isinstance(value.type, Scalar):
        _fill_where(b, array, key, value)
        return
    selection, type = _select(b, array, key, is_written=True), element_of(array)
    if isinstance(value.type, Scalar) and not selection.picked:
        value = shapes.packed(b, value, type)
    is_sequence = not isinstance(value.type, Array | Scalar)
    value = shapes.as_array(b, value, type.dtype if is_sequence else None)
    _assign(b, selection, value)


def _fill_where(b: Builder, array: Value, mask: Value, number: Value) -> None:
    """`array[mask] = number`, as one vector loop that needs no list of positions."""
    masks.require_fit(b, mask, shape := shape_of(b, array))
    number = fitted(b, number, element_of(array))

    def choose(place: Sequence[Value], is_chosen: Value) -> Value:
        return b.call(numbers.choose, is_chosen, number, shapes.load(b, array, place))

    _assign(b, _Selection(array, shape), mask, choose)


def _is_plain(flat: Value, key: Value, value: Value) -> bool:
    """Whether a store to `.flat` is one to the vector that stands for it."""
    are_numbers = isinstance(key.type, Scalar) and isinstance(value.type, Scalar)
    return are_numbers and not array_type(flat).read_only


def overwrite(b: Builder, array: Value, value: Value) -> None:
    """Store the result of an operator such as `+=`."""
    if not np.can_cast(element_of(value).dtype, array_type(array).dtype, "same_kind"):
        raise b.python_error(
            f"cannot store {element_of(value)} in place in a {array.type}; make it a float array"
        )
    assign(b, array, value)


def assign(b: Builder, array: Value, value: Value) -> None:
    _assign(b, _Selection(array, shape_of(b, array)), value)


def _at(ufunc: np.ufunc, b: Builder, a: Value, indices: Value, values: Value) -> None:
    """`ufunc.at`, which unlike `a[indices] += values` acts each time that an element is named."""
    selection, values = _select(b, a, indices, is_written=True), shapes.as_array(b, values)
    target = selection.array
    counts = None
    may_tie = ufunc in (np.minimum, np.maximum) and element_of(target).kind == "f"
    if may_tie and selection.locate and b.program.facts.holds(Fact.DIFFERENTIATES):
        # Only the elements that are named need a count of ties.
        counts = b.call(np.empty, b.tuple(shape_of(b, target)), constant(int))
        _assign(b, selection._replace(array=counts), constant(1))

    def combine(place: Sequence[Value], item: Value) -> Value:
        old = shapes.load(b, target, place)
        new = b.call(ufunc, old, item)
        if counts is None:
            return new
        new, count = b.parts(
            b.call(extremes.tallied, new, old, item, shapes.load(b, counts, place))
        )
        b.perform(steps.ArrayStore(counts, fitted(b, count, element_of(counts)), place))
        return new

    _assign(b, selection, values, combine)


for _ufunc in (np.add, np.subtract, np.multiply, np.minimum, np.maximum):
    builtin(_ufunc.at)(partial(_at, _ufunc))


def _assign(
    b: Builder, selection: _Selection, value: Value, combine: _Combine | None = None
) -> None:
    target, shape, locate, *_ = selection
    if array_type(target).is_part:
        raise b.error(
            "'.real' and '.imag' cannot be written; assign whole complex numbers, or take a .copy()"
        )
    if array_type(target).read_only:
        raise b.error("this may be a read-only view, such as broadcast_to gives; take a .copy()")
    require_writeable(b, target)
    while rank_of(value) > len(shape):
        b.check(
            integers.compare(b, "==", shape_of(b, value)[0], 1),
            "ValueError",
            "cannot store an array in fewer dimensions",
        )
        value = row(b, value, constant(0))
    store_all = partial(_store_all, b, selection, value, combine)
    if locate is None and combine is None and overlaps.is_moved_in_place(target, value):
        overlaps.move(b, target, value, store_all)
    else:
        store_all()
    if target.fresh:
        b.writes += 1
    else:
        b.record_write(target)


def _store_all(b: Builder, selection: _Selection, value: Value, combine: _Combine | None) -> None:
    target, shape, locate, *_ = selection
    if isinstance(value.type, Array) and shapes.may_overlap(target, value):
        value = shapes.copy(b, value)
    for size, wanted in zip(reversed(shape_of(b, value)), reversed(shape), strict=False):
        require_stretchable(b, size, wanted)
    read = stretched(b, value, shape)

    def store(indices: Sequence[Value]) -> None:
        item, place = read(indices), locate(indices) if locate else indices
        if combine is not None:
            item = combine(place, item)
        b.perform(steps.ArrayStore(target, fitted(b, item, element_of(target)), place))

    # Only an array of indices can name one element twice.
    shapes.for_each_index(b, shape, store, attributes=() if locate else (core.INDEPENDENT,))


@method(np.ndarray, "item")
def _(b: Builder, array: Value) -> Value:
    item = only_item(b, array, "only an array of one element is a number")
    if is_kind(item.type, "u"):
        return as_integer(b, item)
    return convert(b, item, WEAK_SCALARS[type(element_of(item).dtype.type(0).item())])


def only_item(b: Builder, array: Value, message: str) -> Value:
    shape = shape_of(b, array)
    b.check(integers.compare(b, "==", integers.product(b, shape), 1), "ValueError", message)
    return (
        shapes.load(b, array, [constant(0)] * len(shape))
        if isinstance(array.type, Array)
        else array
    )


def _select(b: Builder, array: Value, key: Value, is_written: bool = False) -> _Selection:
    if rank_of(array) == 0 and isinstance(key.type, Scalar) and key.type.kind == "b":
        return _Selection(array, [as_integer(b, key)], lambda _: [])
    if masks.can_merge_axes(array, key):
        array, key = masks.merge_axes(b, array, key)
        keys, from_masks = [key, *[_WHOLE] * (rank_of(array) - 1)], [key]
    else:
        keys, from_masks = _expanded(b, array, key)
    shape = shape_of(b, array)
    is_element = all(isinstance(each.type, Scalar) for each in keys)
    if is_element and (is_written or is_in_routine(b) or not _has_ellipsis(b, key)):
        indices = [_position(b, k, n) for k, n in zip(keys, shape, strict=True)]
        return _Selection(array, [], lambda _: indices)
    if not any(isinstance(each.type, Array) for each in keys):
        view = _view(b, array, keys)
        return _Selection(view, shape_of(b, view))
    # Beside an array of indices, a plain integer counts as one too.
    chosen = {axis: k for axis, k in enumerate(keys) if isinstance(k.type, Array | Scalar)}
    if is_written:
        chosen = {
            axis: shapes.copy(b, k)
            if shapes.may_overlap(array, k) and element_of(k) == element_of(array)
            else k
            for axis, k in chosen.items()
        }
    view = _view(b, array, [_WHOLE if axis in chosen else each for axis, each in enumerate(keys)])
    sizes = shape_of(b, view)
    common = broadcast(b, [shape_of(b, each) for each in chosen.values()])
    readers = {axis: stretched(b, each, common) for axis, each in chosen.items()}
    for axis, each in chosen.items():
        if keys[axis] not in from_masks:
            _require_within(b, each, sizes[axis])
    place = min(chosen) if _are_adjacent(b, key) else 0
    kept = [size for axis, size in enumerate(sizes) if axis not in chosen]

    def pick(axis: int, indices: Sequence[Value]) -> Value:
        index = convert(b, readers[axis](indices), INT)
        return index if keys[axis] in from_masks else integers.wrap_index(b, index, sizes[axis])

    def locate(indices: Sequence[Value]) -> Sequence[Value]:
        inner, rest = (
            indices[place : place + len(common)],
            iter([*indices[:place], *indices[place + len(common) :]]),
        )
        return [pick(axis, inner) if axis in chosen else next(rest) for axis in range(len(sizes))]

    own = [axis for axis in range(len(sizes)) if axis not in chosen]
    guides = [Guide(view, [*own[:place], *[None] * len(common), *own[place:]])]
    for each in chosen.values():
        before, after = place + len(common) - rank_of(each), len(kept) - place
        guides.append(Guide(each, [*[None] * before, *range(rank_of(each)), *[None] * after]))
    picked = range(place, place + len(common))
    return _Selection(view, [*kept[:place], *common, *kept[place:]], locate, guides, picked)


def _has_ellipsis(b: Builder, key: Value) -> bool:
    """Whether a key has a `...`, with which NumPy gives a 0-d view in place of a number."""
    keys = b.parts(key) if isinstance(key.type, Tuple) else [key]
    return any(each.constant is ... for each in keys)


def _are_adjacent(b: Builder, key: Value) -> bool:
    """Whether the advanced indices are adjacent. Even a `...` for no axes parts them."""
    keys = b.parts(key) if isinstance(key.type, Tuple) else ()
    parts = (k.type == NONE or k.constant is ... or is_slice(k) for k in keys)
    return sum(not is_part for is_part, _ in groupby(parts)) <= 1


def _position(b: Builder, index: Value, size: Value) -> Value:
    return index if is_in_kernel(b) else integers.checked_index(b, index, size, _OUT_OF_BOUNDS)


def _require_within(b: Builder, indices: Value, size: Value) -> None:
    """Check all the indices first, so that a bad one raises even if it is never loaded."""
    if element_of(indices).kind not in "iu":
        raise b.python_error(
            f"a {indices.type} cannot be an index; use astype(int)", kind="IndexError"
        )

    if not isinstance(indices.type, Array):
        integers.checked_index(b, as_integer(b, indices), size, _OUT_OF_BOUNDS)
        return
    # A loop that cannot stop early vectorises. Another finds the first bad index, if there is one.
    shape, highest = shape_of(b, indices), Accumulator(b, constant(-1))

    def note(at: Sequence[Value]) -> None:
        index = as_integer(b, shapes.load(b, indices, at))
        from_either_end = integers.maximum(b, index, scalars.unary(b, "invert", index))
        highest.set(integers.maximum(b, highest.get(), from_either_end))

    def check(at: Sequence[Value]) -> None:
        integers.checked_index(b, as_integer(b, shapes.load(b, indices, at)), size, _OUT_OF_BOUNDS)

    shapes.for_each_index(b, shape, note, carried=[highest.variable])
    b.choose(
        integers.compare(b, "<", highest.take(), size),
        lambda: None,
        lambda: shapes.for_each_index(b, shape, check, attributes=(core.COLD,)),
    )


def _keys(b: Builder, key: Value, rank: int) -> Sequence[Value]:
    """The key for each axis: the items of a tuple. Anything else, even a list, is one key."""
    if not is_instance(key.type, tuple):
        return [key]
    if not isinstance(key.type, List):
        return b.parts(key)
    length = lists.length_of(b, key)
    b.check(integers.compare(b, "<=", length, rank), "IndexError", "too many indices for the array")
    message = "a subscript of {} indices, a number that only the run can tell, needs one per axis"
    b.require(integers.compare(b, "==", length, rank), "ValueError", message, length)
    return [lists.item_at(b, key, constant(axis)) for axis in range(rank)]


def _expanded(b: Builder, array: Value, key: Value) -> tuple[list[Value], list[Value]]:
    """One key per axis, and None for each new axis; then the indices that masks became."""
    keys = [
        shapes.as_array(b, each, INT.dtype if each.type.parts == (NEVER,) else None)
        if isinstance(each.type, List | Tuple) or getattr(each.type, "cls", None) is range
        else each
        for each in _keys(b, key, rank_of(array))
    ]
    named = sum(
        rank_of(k) if masks.is_mask(k) else k.type != NONE and k.constant is not ... for k in keys
    )
    if named > rank_of(array):
        raise b.python_error(f"too many indices for a {array.type}", kind="IndexError")
    if (ellipses := sum(each.constant is ... for each in keys)) > 1:
        raise b.python_error("a subscript can have only one '...'", kind="IndexError")
    if not ellipses:
        keys.append(constant(...))
    expanded: list[Value] = []
    from_masks: list[Value] = []
    for each in keys:
        if each.constant is ...:
            expanded += [_WHOLE] * (rank_of(array) - named)
        elif masks.is_mask(each):
            axis = sum(k.type != NONE for k in expanded)
            from_masks += masks.indices_of(b, each, shape_of(b, array)[axis:])
            expanded += from_masks[-rank_of(each) :]
        elif isinstance(each.type, Array | Scalar) and element_of(each).kind == "b":
            raise b.error("a single bool cannot index an array; convert it with int(...)")
        else:
            is_other = each.type == NONE or is_slice(each) or isinstance(each.type, Array)
            expanded.append(each if is_other else as_integer(b, each))
    return expanded, from_masks


def _spans_one(b: Builder, key: Value) -> bool:
    """Whether a user's slice is such as `2:3` or `-1:`, which keep an axis for broadcasting."""
    start, stop, step = (part.constant for part in b.parts(key))
    if is_in_routine(b) or step is not None or not {type(start), type(stop)} <= {int, NoneType}:
        return False
    return len(range(sys.maxsize)[start:stop]) == 1


def _view(b: Builder, array: Value, keys: Sequence[Value], checked: bool = True) -> Value:
    """Apply integers, slices and new axes to the first axes."""

    def is_whole(key: Value) -> bool:
        return key is _WHOLE or (is_slice(key) and all(t == NONE for t in key.type.parts))

    if all(map(is_whole, keys)):
        return array
    base, offset, old_sizes, old_strides = shapes.layout_of(b, array)
    axes = iter(zip(old_sizes, old_strides, strict=True))
    result: list[tuple[Value, Value]] = []
    contiguous, has_axis = array_type(array).contiguous, False
    for key in keys:
        if key.type == NONE:
            result.append((constant(1), constant(0)))
            continue
        size, stride = next(axes)
        contiguous &= is_whole(key) or not has_axis
        if is_whole(key):
            start = constant(0)
            result.append((size, stride))
        elif is_slice(key):
            start, step, count = span_of(b, key, size)
            if _spans_one(b, key) and guess(b, integers.compare(b, "==", count, 1)):
                count = constant(1)
            contiguous &= integers.is_exactly(step, 1)
            result.append((count, integers.multiply(b, stride, step)))
        else:
            start = _position(b, key, size) if checked else key
        has_axis |= not isinstance(key.type, Scalar)
        offset = integers.add(b, offset, integers.multiply(b, start, stride))
    result += axes
    sizes, strides = [size for size, _ in result], [stride for _, stride in result]
    contiguous |= not sizes
    return shapes.view(
        b,
        Layout(base, offset, sizes, shapes.row_major(b, sizes) if contiguous else strides),
        contiguous,
    )


@builtin(arrays.along)
def _(b: Builder, array: Value, axis: Value, key: Value) -> Value:
    position = shapes.axis_of(b, axis, rank_of(array))
    return get(b, array, b.tuple([*[b.call(slice, constant(None))] * position, key]))


@builtin(arrays.run_along)
def _(b: Builder, array: Value, axis: Value, start: Value, count: Value) -> Value:
    position = shapes.axis_of(b, axis, rank_of(array))
    base, offset, sizes, strides = shapes.layout_of(b, array)
    offset = integers.add(b, offset, integers.multiply(b, as_integer(b, start), strides[position]))
    sizes[position] = as_integer(b, count)
    contiguous = array_type(array).contiguous and position == 0
    return shapes.view(b, Layout(base, offset, sizes, strides), contiguous)
