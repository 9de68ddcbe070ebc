"""Chooses at run time the dtype of an array that is made from unions of numbers.

`np.array([max(0, x) for x in xs])` holds floats, unless every item happens to be the int 0.
See `usual_lists`.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import combinations

import numpy as np

from ...frontend import steps
from ...frontend.inference import integers, lists
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import as_scalar, fill_list
from ...frontend.inference.streams import fold
from ...frontend.tagged import is_number, numbers_in
from ...frontend.tree import Value
from ...frontend.types import INT, List, Scalar, Tuple, Type, Union, members_of, with_parts
from . import usual_lists

_MOST_DTYPES = 5
_DTYPE_VARIES = "the dtype of this list depends on which of its items are floats; pass dtype="


def has_mixed_items(b: Builder, value: Value) -> bool:
    """Whether it is nested sequences of numbers, of which some are unions."""
    if not isinstance(value.type, List | Tuple):
        return False
    leaves = [type for type, _ in _leaves(b, value)]
    return all(map(is_number, leaves)) and any(isinstance(each, Union) for each in leaves)


def with_one_class(b: Builder, value: Value, dtype: np.dtype | None) -> Value:
    """`value` with each number in `dtype` or, if that is None, the widest that NumPy may choose."""
    if dtype is None:
        (dtype, is_chosen), *others = _choices(b, value)
        if others:
            usual_lists.require(b, is_chosen(), _DTYPE_VARIES)
    return _converted(b, value, Scalar(dtype))


def for_each_dtype(b: Builder, value: Value, action: Callable[[Value], Value]) -> Value:
    """`action` of `value` with each number in the dtype that NumPy chooses at run time."""

    def attempt(choices: Sequence[tuple[np.dtype, Callable[[], Value]]]) -> Value:
        (dtype, is_chosen), *others = choices
        return b.choose(
            is_chosen() if others else constant(True),
            lambda: action(_converted(b, value, Scalar(dtype))),
            lambda: attempt(others),
        )

    return attempt(_choices(b, value))


def _leaves(b: Builder, value: Value) -> Iterator[tuple[Type, bool]]:
    """The type of each innermost item, and whether there is sure to be such an item."""
    if (items := b.known_items(value)) is not None:
        for item in items:
            yield from _leaves(b, item)
    else:
        yield from _leaves_of(value.type, True)


def _leaves_of(type: Type, is_there: bool) -> Iterator[tuple[Type, bool]]:
    if not isinstance(type, List | Tuple):
        yield type, is_there
        return
    for part in type.parts:
        yield from _leaves_of(part, is_there and isinstance(type, Tuple))


def _choices(b: Builder, value: Value) -> list[tuple[np.dtype, Callable[[], Value]]]:
    """Each dtype that NumPy may choose, the widest first, with a test for it."""
    leaves = [({m.dtype for m in numbers_in(members_of(t))}, sure) for t, sure in _leaves(b, value)]
    dtypes = sorted(set().union(*(found for found, _ in leaves)), key=str)
    if len(dtypes) > _MOST_DTYPES:
        raise b.error("this list mixes too many classes of number; convert them to one")
    # A set of dtypes is a mask with a bit for each, and a set of masks has a bit for each mask.
    tables: dict[np.dtype, int] = {}
    for present in (set(c) for n in range(len(dtypes), -1, -1) for c in combinations(dtypes, n)):
        if all(found & present for found, is_sure in leaves if is_sure):
            chosen = np.result_type(*present) if present else np.result_type(*dtypes)
            mask = sum(1 << dtypes.index(each) for each in present)
            tables[chosen] = tables.get(chosen, 0) | 1 << mask

    def is_in(table: int) -> Value:
        shifted = b.emit(steps.Op("arith.shrsi", [constant(table), _mask(b, value, dtypes)]), INT)
        return integers.compare(
            b, "!=", b.emit(steps.Op("arith.andi", [shifted, constant(1)]), INT), 0
        )

    return [(dtype, partial(is_in, table)) for dtype, table in tables.items()]


def _mask(b: Builder, value: Value, dtypes: Sequence[np.dtype]) -> Value:
    def include(mask: Value, item: Value) -> Value:
        return b.emit(steps.Op("arith.ori", [mask, _mask(b, item, dtypes)]), INT)

    if (items := b.known_items(value)) is not None:
        return reduce(include, items, constant(0))
    if isinstance(value.type, List):
        return fold(b, lists.items_of(b, value), constant(0), include)
    bits = {each: 1 << dtypes.index(each.dtype) for each in numbers_in(value.members)}
    by_type: dict[Type, int] = {**bits}
    return b.dispatch(value, lambda number: constant(by_type[number.type]))


def _converted(b: Builder, value: Value, number: Scalar) -> Value:
    if (items := b.known_items(value)) is not None:
        return b.tuple(_converted(b, item, number) for item in items)
    if not isinstance(value.type, List):
        return as_scalar(b, value, number)

    def retyped(type: Type) -> Type:
        if isinstance(type, List):
            return List(retyped(type.element), frozen=True)
        return with_parts(type, retyped) if isinstance(type, Tuple) else number

    return fill_list(
        b,
        List(retyped(value.type.element), frozen=True),
        lists.length_of(b, value),
        lambda i: _converted(b, lists.item_at(b, value, i), number),
    )
