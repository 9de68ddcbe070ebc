"""The primitives on arrays: sizes, making, loading and views."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...dialects.reachability import explore
from ...frontend import steps
from ...frontend.inference import integers, lists
from ...frontend.inference.builder import LARGEST_SIZE, Builder, constant
from ...frontend.inference.coercion import coerce, fitted
from ...frontend.inference.streams import mapped
from ...frontend.markers import FOLDED
from ...frontend.tree import Block, Label, Value
from ...frontend.types import (
    DTYPES,
    INT,
    NEVER,
    NONE,
    Array,
    List,
    Opaque,
    Recursive,
    Scalar,
    Tuple,
    Type,
    Unfoldable,
    Union,
    members_of,
    promote,
    reachable,
)
from ..python import enums
from ..python.kernels import is_in_kernel, is_in_routine
from ..python.slices import as_integer
from . import mixed_items

Shape = Sequence[Value]
Element = Callable[[Sequence[Value]], Value]
Axes = Sequence[int | None]
"""The loop that indexes each axis of an array, or None where the index is always 0."""

_RAGGED = "the items of an array must all have the same shape"
NO_ROWS = "an empty list makes a vector, but this code needs its rows' axes; test for it first"


def array_type(value: Value) -> Array:
    assert isinstance(value.type, Array)
    return value.type


def rank_of(value: Value) -> int:
    return value.type.rank if isinstance(value.type, Array) else 0


def element_of(value: Value) -> Scalar:
    type = value.type.element if isinstance(value.type, Array) else value.type
    assert isinstance(type, Scalar)
    return type


def shape_of(b: Builder, array: Value) -> list[Value]:
    if not isinstance(array.type, Array):
        return []
    sizes = (
        b.emit(steps.ArrayDim(array, axis), INT, bounds=(0, LARGEST_SIZE))
        for axis in range(array.type.rank)
    )
    return list(array.parts or sizes)


def are_equal(b: Builder, size: Value, other: Value) -> Value:
    """Whether two sizes are equal. It folds if both were read from the same axis of one array."""
    match size.step, other.step:
        case steps.ArrayDim() as x, steps.ArrayDim() as y if (x.array, x.axis) == (y.array, y.axis):
            return constant(True)
    return integers.compare(b, "==", size, other)


def dtype_of(b: Builder, value: Value | None, default: np.dtype | None = None) -> Any:
    """What a `dtype=` argument names."""
    if not (value := unless_none(value)):
        return default
    given = b.static(value, "a dtype")
    try:
        dtype = np.dtype(given)
    except (TypeError, ValueError):
        raise b.python_error(f"{given!r} is not a dtype") from None
    if dtype not in DTYPES:
        raise b.error(f"arrays of {dtype} cannot be compiled; use float64, float32, int64 or bool")
    return dtype


def axes_of(b: Builder, value: Value | None, rank: int, may_repeat: bool = False) -> list[int]:
    """What an `axis=` argument names. None means every axis."""
    given = None if value is None else b.static(value, "an axis")
    axes = range(rank) if given is None else given if isinstance(given, tuple | list) else [given]
    if not all(isinstance(axis, int | np.integer) for axis in axes):
        raise b.python_error(f"an axis must be an integer, not {given!r}")
    if not all(-rank <= axis < rank for axis in axes):
        raise b.python_error(
            f"axis {given} is out of bounds for {rank} dimensions", kind="ValueError"
        )
    found = [axis % rank for axis in axes]
    if len(set(found)) < len(found) and not may_repeat:
        raise b.python_error(f"the axes {given} name one twice", kind="ValueError")
    return found


def axis_of(b: Builder, value: Value, rank: int) -> int:
    """What an `axis=` argument names, where it must be a single axis."""
    if isinstance(given := b.static(value, "an axis"), tuple | list | None):
        raise b.python_error(f"an axis must be an integer here, not {given}")
    return axes_of(b, value, rank)[0]


def unless_none(option: Value | None) -> Value | None:
    return None if option is None or option.type == NONE else option


def sizes_of(b: Builder, value: Value) -> list[Value]:
    """What a `shape` argument names."""
    items = b.known_items(value)
    if items is None and isinstance(value.type, List):
        message = "a shape's length must be known at compile time; write it as a tuple"
        raise b.unknown(value, message, is_length=True)
    return [as_integer(b, each) for each in ([value] if items is None else items)]


def generate(b: Builder, shape: Shape, element: Element, dtype: np.dtype | None = None) -> Value:
    """A new array from a function of its indices or, if `shape` is empty, a NumPy scalar."""
    if not shape:
        return _as_element(b, element([]), dtype)
    indices = [Value(INT, bounds=(0, LARGEST_SIZE)) for _ in shape]
    label, block, type = _loop_body(b, indices, partial(element, indices), dtype)
    step = steps.ArrayGenerate(shape, label, block)
    return b.emit(step, Array(type.dtype, len(shape)), parts=shape, fresh=True)


def compute(
    b: Builder,
    operands: Sequence[tuple[Value, Axes]],
    shape: Shape,
    function: Callable[..., Value],
    dtype: np.dtype | None = None,
    axes: Axes | None = None,
    initial: Value | None = None,
) -> Value:
    """A new array, or a NumPy scalar, from `function` of an element of each operand.

    The result's `axes` are the first loops by default. Given `initial`, any other loops are
    reduced, and `function` takes the total so far too. The sizes must be known to agree.
    """
    items = [Value(element_of(each)) if own else as_number(b, each) for each, own in operands]
    arrays = [(*operand, item) for operand, item in zip(operands, items, strict=True) if operand[1]]
    if not arrays:
        totals = [] if initial is None else [initial]
        return generate(b, shape, lambda _: function(*items, *totals), dtype)
    inputs, maps, elements = zip(*arrays, strict=True)
    totals = [] if initial is None else [Value(initial.type)]
    body = partial(function, *items, *totals)
    label, block, type = _loop_body(b, [*elements, *totals], body, dtype)
    maps = [tuple(each) for each in (*maps, range(len(shape)) if axes is None else axes)]
    step = steps.ArrayCompute(inputs, maps, shape, label, block, initial)
    return as_number(b, b.emit(step, Array(type.dtype, len(shape)), parts=shape, fresh=True))


def _as_element(b: Builder, value: Value, dtype: np.dtype | None) -> Value:
    if not isinstance(value.type, Scalar):
        raise b.python_error(f"an element of an array must be a number, not {value.type}")
    return fitted(b, value, Scalar(value.type.dtype if dtype is None else dtype))


def _loop_body(
    b: Builder, parameters: Sequence[Value], element: Callable[[], Value], dtype: np.dtype | None
) -> tuple[Label, Block, Scalar]:
    """The block that gives an element of a new array, with its exit and the element's type."""
    block, label, outer, type = Block(parameters), Label(), b.innermost_loop, NEVER
    b.innermost_loop = label
    try:
        with b.inside(block):
            type = b.returning(label, lambda: _as_element(b, element(), dtype), lambda type: type)
    finally:
        b.innermost_loop = outer
    if not isinstance(type, Scalar):  # Every element fails, so only an empty array gets here.
        label.types = [type := Scalar(np.dtype(float) if dtype is None else dtype)]
    return label, block, type


def load(b: Builder, array: Value, indices: Sequence[Value]) -> Value:
    """An element of an array. A number is its own only element."""
    if not isinstance(array.type, Array):
        return array
    return b.emit(steps.ArrayLoad(array, indices), element_of(array))


def mapped_elements(
    b: Builder, array: Value, function: Callable[[Value], Value], dtype: np.dtype | None = None
) -> Value:
    return compute(b, [(array, range(rank_of(array)))], shape_of(b, array), function, dtype)


def copy(b: Builder, array: Value, dtype: np.dtype | None = None) -> Value:
    return mapped_elements(b, array, lambda item: item, dtype)


def for_each_index(
    b: Builder, shape: Shape, body: Callable[[list[Value]], object], **options: Any
) -> None:
    def nest(indices: list[Value]) -> None:
        if len(indices) == len(shape):
            body(indices)
        else:
            b.loop(shape[len(indices)], lambda i: nest([*indices, i]), **options)

    nest([])


class Layout(NamedTuple):
    base: Value
    offset: Value
    sizes: list[Value]
    strides: list[Value]


def layout_of(b: Builder, array: Value) -> Layout:
    type, sizes = array_type(array), shape_of(b, array)
    step = b.perform(steps.ArrayLayout(array))
    base = Value(replace(type, rank=0), step=step, fresh=array.fresh)
    step.results = [base, *(Value(INT) for _ in range(type.rank + 1))]
    return Layout(
        base,
        step.results[1],
        sizes,
        row_major(b, sizes) if type.contiguous else list(step.results[2:]),
    )


def row_major(b: Builder, sizes: Shape) -> list[Value]:
    strides = [constant(1)]
    for size in reversed(sizes[1:]):
        strides.insert(0, integers.multiply(b, strides[0], size))
    return strides[: len(sizes)]


def layout_in_allocation(b: Builder, array: Value) -> Layout:
    """As `layout_of`, where a contiguous array's offset would count from its own first element."""
    return layout_of(b, coerce(b, array, replace(array_type(array), contiguous=False)))


def view(b: Builder, layout: Layout, contiguous: bool = False, read_only: bool = False) -> Value:
    base, offset, sizes, strides = layout
    type = replace(array_type(base), rank=len(sizes), contiguous=contiguous)
    type = replace(type, read_only=type.read_only or read_only)
    return b.emit(
        steps.ArrayView(base, offset, sizes, strides), type, parts=sizes, fresh=base.fresh
    )


def zero_dimensional(b: Builder, item: Value) -> Value:
    vector = generate(b, [constant(1)], lambda _: item)
    return view(b, layout_of(b, vector)._replace(sizes=[], strides=[]), contiguous=True)


def as_number(b: Builder, value: Value) -> Value:
    """The element of a 0-d array. Any other value stays as it is."""
    return load(b, value, []) if _is_zero_dimensional(value.type) else value


def _is_zero_dimensional(type: Type) -> bool:
    return isinstance(type, Array) and type.rank == 0


def is_temporary(b: Builder, array: Value) -> bool:
    """Whether it was made here, and no variable leads to its memory."""
    root, held = array.root, list(b.env.values())
    for value in held:
        held += value.parts or ()
    return _is_new(root) and all(value.root is not root for value in held)


def _is_new(root: Value) -> bool:
    return isinstance(root.step, steps.NewArray)


def may_overlap(x: Value, y: Value) -> bool:
    roots = [x.root, y.root]
    new = list(map(_is_new, roots))
    is_unnamed = any(
        is_new and root is value and root.name is None
        for is_new, root, value in zip(new, roots, (x, y), strict=True)
    )
    are_traced = all(is_new or root.is_parameter for is_new, root in zip(new, roots, strict=True))
    return roots[0] is roots[1] or not (is_unnamed or (any(new) and are_traced))


def as_array(b: Builder, value: Value, dtype: np.dtype | None = None) -> Value:
    """An array or a scalar as it is, or a new array of the numbers in nested sequences."""
    if isinstance(value.type, Union):
        return b.dispatch(value, lambda member: as_array(b, member, dtype))
    value = enums.plain(b, value)
    if isinstance(value.type, Array | Scalar):
        return value if dtype is None or element_of(value).dtype == dtype else copy(b, value, dtype)
    _guess_no_subtree(b, value.type)
    value = _with_numbers(b, value)
    if mixed_items.has_mixed_items(b, value):
        value = mixed_items.with_one_class(b, value, dtype)
    if (flat := _flattened(b, value)) is not None and flat[1]:
        shape, items = flat
        type = Scalar(
            promote(*(Scalar(element_of(each).dtype) for each in items)).dtype
            if dtype is None
            else dtype
        )
        items = [packed(b, item, type) for item in items]
        vector = b.emit(
            steps.ArrayOfItems(items),
            Array(type.dtype, 1),
            parts=[constant(len(items))],
            fresh=True,
        )
        sizes = list(map(constant, shape))
        return (
            vector
            if len(shape) == 1
            else view(
                b, layout_of(b, vector)._replace(sizes=sizes, strides=row_major(b, sizes)), True
            )
        )
    items = _nested(b, value)
    shape = _nested_shape(b, items)
    _check_nested(b, items, shape)
    return generate(b, shape, lambda indices: _nested_item(b, items, indices, dtype), dtype)


def _guess_no_subtree(b: Builder, type: Type) -> None:
    """A folded tree has no rank. Most code that would make an array of one sees only its leaves."""
    inside = explore([type], lambda t: t.parts if isinstance(t, List | Tuple | Union) else ())
    if any(isinstance(each, Recursive) for each in inside):
        if FOLDED in b.program.disproved:
            raise Unfoldable
        b.program.guessed.add(FOLDED)
        b.require(constant(False), FOLDED, "an array is made of a part of a tree")


def _with_numbers(b: Builder, value: Value) -> Value:
    """Nested sequences, with a number in place of each 0-d array."""
    if not any(map(_is_zero_dimensional, reachable([value.type]))):
        return value
    if isinstance(value.type, Union):
        return b.dispatch(value, partial(_with_numbers, b))
    if (items := b.known_items(value)) is not None:
        return b.tuple(_with_numbers(b, item) for item in items)
    if isinstance(value.type, List):
        stream = mapped(lists.items_of(b, value), partial(_with_numbers, b))
        return lists.collect(b, stream, True, role=("numbers", _depth(value.type)))
    return as_number(b, value)


def packed(b: Builder, number: Value, type: Scalar) -> Value:
    """One number as an element. Unlike a cast, it must fit a signed type even if it is NumPy's."""
    source = element_of(number).dtype
    is_checked = type.kind == "i" and source.kind != "c" and not np.can_cast(source, type.dtype)
    return fitted(b, b.call(int, number) if is_checked and not is_in_kernel(b) else number, type)


def with_rows(b: Builder, rows: Value, action: Callable[[Value], Value]) -> Value:
    """`action` of a list as NumPy's array of it, whose rank the run may have to tell."""

    def as_deep_as(first: Value) -> Value:
        def alike(item: Value) -> Value:
            if _depth(item.type) != _depth(first.type):
                b.fail("ValueError", _RAGGED)
            return item

        if len(members_of(rows.type.parts[0])) == 1:
            return action(as_array(b, rows))
        stream = mapped(lists.items_of(b, rows), lambda item: b.dispatch(item, alike))
        return action(as_array(b, lists.collect(b, stream, True, role=_depth(first.type))))

    return b.choose(
        integers.compare(b, ">", lists.length_of(b, rows), 0),
        lambda: b.dispatch(lists.item_at(b, rows, constant(0)), as_deep_as),
        lambda: action(b.call(np.zeros, constant(0))),
    )


def is_list_of_rows(value: Value) -> bool:
    """Whether it is a list of sequences. NumPy makes a vector of an empty one."""
    items = members_of(value.type.element) if isinstance(value.type, List) else ()
    return any(isinstance(each, List | Tuple) or _depth(each) for each in items)


def _flattened(b: Builder, value: Value) -> tuple[list[int], list[Value]] | None:
    if isinstance((value := enums.plain(b, value)).type, Scalar):
        return [], [value]
    rows = [row for item in b.known_items(value) or () if (row := _flattened(b, item))]
    if (
        not rows
        or len(rows) != len(b.known_items(value) or ())
        or any(row[0] != rows[0][0] for row in rows)
    ):
        return None
    return [len(rows), *rows[0][0]], [item for row in rows for item in row[1]]


def _nested(b: Builder, value: Value) -> Value:
    if isinstance(value.type, Union):
        return as_array(b, _deepest(b, value))
    value = enums.plain(b, value)
    if isinstance(value.type, Opaque):
        raise b.error(f"compiled code cannot make an array of {value.type}; use a plain array")
    if not isinstance(value.type, Scalar | Array | List | Tuple):
        if getattr(value.type, "cls", None) is not range and not hasattr(
            getattr(value.type, "cls", None), "_fields"
        ):
            raise b.python_error(
                f"cannot make an array of {value.type}; pass a list of numbers", value
            )
        value = b.call(list, value)
    if isinstance(value.type, List | Tuple) and set(value.type.parts) == {NONE}:
        raise b.error("an array of None holds objects, which compiled code cannot")
    return lists.as_list(b, value)


def _deepest(b: Builder, item: Value) -> Value:
    """An item that may be a row or a number, such as a sum of no rows, is taken to be a row."""
    depth = _depth(item.type)
    if all(_depth(each) == depth for each in item.members):
        return item

    def require(member: Value) -> Value:
        b.require(constant(_depth(member.type) == depth), "ValueError", _SHALLOW)
        return member

    return b.dispatch(item, require)


_SHALLOW = "this list may hold rows, so each of its items must be a row, with as many axes"


def _depth(type: Type) -> int:
    if isinstance(type, Recursive):
        raise Unfoldable  # An array needs a rank.
    if isinstance(type, List | Tuple):
        return 1 + max(map(_depth, type.parts), default=0)
    if isinstance(type, Union):
        return max(map(_depth, type.members), default=0)
    return type.rank if isinstance(type, Array) else 0


def _nested_shape(b: Builder, value: Value) -> list[Value]:
    if not isinstance(value.type, List):
        return shape_of(b, value)
    length, depth = lists.length_of(b, value), _depth(value.type.element)
    if depth and not is_in_routine(b):
        b.require(integers.compare(b, ">", length, 0), "ValueError", NO_ROWS)
    inner = b.choose(
        integers.compare(b, ">", length, 0) if depth else constant(False),
        lambda: b.tuple(_nested_shape(b, _nested(b, lists.item_at(b, value, constant(0))))),
        lambda: b.tuple([constant(0)] * depth),
    )
    return [length, *(integers.with_bounds(b, size, 0, LARGEST_SIZE) for size in b.parts(inner))]


def _check_nested(b: Builder, value: Value, shape: Shape) -> None:
    sizes = [lists.length_of(b, value)] if isinstance(value.type, List) else shape_of(b, value)
    for found, wanted in zip(sizes, shape, strict=False):
        b.check(
            integers.compare(b, "==", found, wanted),
            "ValueError",
            "rows of lengths {} and {} cannot make an array",
            wanted,
            found,
        )
    if isinstance(value.type, List) and len(shape) > 1:
        b.loop(
            shape[0], lambda i: _check_nested(b, _nested(b, lists.item_at(b, value, i)), shape[1:])
        )


def _nested_item(
    b: Builder, value: Value, indices: Sequence[Value], dtype: np.dtype | None
) -> Value:
    if isinstance(value.type, List):
        return _nested_item(b, _nested(b, lists.item_at(b, value, indices[0])), indices[1:], dtype)
    if len({each.dtype for each in value.members if isinstance(each, Array)}) > 1:
        raise b.error("these arrays differ in dtype; convert them to one with astype")
    if isinstance(value.type, Union) or rank_of(value) != len(indices):
        raise b.python_error(_RAGGED, kind="ValueError")
    if isinstance(value.type, Array):
        return load(b, value, indices)
    return value if dtype is None else packed(b, value, Scalar(dtype))
