"""Orders the axes of a new array in memory as NumPy does, where `frontend/layouts` finds a need."""

from collections.abc import Callable, Sequence
from functools import cache, partial, reduce

from ...frontend.inference import integers
from ...frontend.inference.builder import LARGEST_SIZE, Builder, constant
from ...frontend.inference.frames import Closure
from ...frontend.layouts import Guide, LayoutRule, Order
from ...frontend.registry import Trait, has_trait
from ...frontend.tree import Value
from ..python.kernels import is_in_kernel
from . import shapes
from .shapes import Shape, rank_of, shape_of


def like(b: Builder, result: Value, *operands: Value, order: Order = Order.UFUNC) -> Value:
    """A new array, laid out like the `operands` that were broadcast to make it."""
    rank = rank_of(result)
    guides = [
        Guide(each, [*[None] * (rank - rank_of(each)), *range(rank_of(each))])
        for each in operands
        if rank_of(each) <= rank
    ]
    return guided(b, result, guides, order=order)


def guided(
    b: Builder,
    result: Value,
    guides: Sequence[Guide],
    outermost: Sequence[int] = (),
    order: Order = Order.UFUNC,
) -> Value:
    """Lay out the new row-major array `result` by `guides`, if the program could tell."""
    guides = [each for each in guides if rank_of(each.array) > 1]
    if rank_of(result) < 2 or not (guides or outermost) or _stores_by_rows(b):
        return result
    layout = LayoutRule(b.site().place, guides, outermost, order)
    if layout.site not in b.program.layouts.observed:
        b.program.layouts.postponed[result] = layout
        return result
    return may_be_permuted(b, _moved(b, result, layout))


def may_be_permuted(b: Builder, view: Value) -> Value:
    b.program.layouts.permuted.add(view)
    return view


def _stores_by_rows(b: Builder) -> bool:
    running = (each.function for each in b.inlined if isinstance(each, Closure))
    return is_in_kernel(b) or any(has_trait(each, Trait.STORES_BY_ROWS) for each in running)


def _moved(b: Builder, array: Value, layout: LayoutRule) -> Value:
    @cache
    def strides_of(guide: Value) -> Shape:
        sizes = shape_of(b, guide)
        if postponed := b.program.layouts.postponed.get(guide):
            return _strides(b, sizes, _depths(b, len(sizes), postponed, strides_of))
        if shapes.array_type(guide).contiguous:
            return shapes.row_major(b, sizes)
        return shapes.layout_of(b, guide).strides

    sizes, read = shape_of(b, array), partial(shapes.load, b, array)
    depths = _depths(b, len(sizes), layout, strides_of)
    levels = list(map(constant, range(len(sizes))))
    stored = shapes.generate(
        b,
        [_looked_up(b, level, depths, sizes) for level in levels],
        lambda indices: read([_looked_up(b, depth, levels, indices) for depth in depths]),
    )
    strides = _strides(b, sizes, depths)
    return shapes.view(b, shapes.layout_of(b, stored)._replace(sizes=sizes, strides=strides))


def _looked_up(b: Builder, key: Value, keys: Sequence[Value], values: Sequence[Value]) -> Value:
    found = values[0]
    for each, value in zip(keys[1:], values[1:], strict=True):
        found = integers.select(b, integers.compare(b, "==", key, each), value, found)
    return found


def _strides(b: Builder, sizes: Shape, depths: Sequence[Value]) -> list[Value]:
    def stride(depth: Value) -> Value:
        inner = (integers.compare(b, ">", each, depth) for each in depths)
        factors = [integers.select(b, *pair, 1) for pair in zip(inner, sizes, strict=True)]
        return integers.product(b, factors)

    return list(map(stride, depths))


def _depths(
    b: Builder, rank: int, layout: LayoutRule, strides_of: Callable[[Value], Shape]
) -> list[Value]:
    """For each axis, how many lie outside it in memory. This is NumPy's insertion sort.

    An axis moves past those that all guides with a say put on its other side, as far as the first
    that any guide does not. A ufunc inserts from the last axis, and a copy from the first.
    """
    if layout.order is Order.EITHER:
        by_columns = _is_by_columns(b, layout.guides[0].array, strides_of)
        return [integers.select(b, by_columns, rank - 1 - axis, axis) for axis in range(rank)]
    is_copy = layout.order is Order.COPY
    weights = [_weights(b, each, strides_of(each.array), is_copy) for each in layout.guides]
    count = len(weights[0]) if weights else rank
    any_of, count_of = partial(reduce, partial(integers.either, b)), partial(_count, b)

    def verdict(axis: int, earlier: int) -> tuple[Value, Value]:
        """Whether any guide has a say on the pair, and whether any keeps it in row order."""
        first, second = sorted((axis, earlier))
        if (first in layout.outermost) != (second in layout.outermost):
            return constant(True), constant(first in layout.outermost)
        says, keeps = [constant(False)], [constant(False)]
        for each in weights:
            says.append(integers.compare(b, ">", integers.minimum(b, each[first], each[second]), 0))
            is_ordered = integers.compare(b, ">=", each[first], each[second])
            keeps.append(integers.both(b, says[-1], is_ordered))
        return any_of(says), any_of(keeps)

    places: dict[int, Value] = {}
    for axis in range(count) if is_copy else reversed(range(count)):
        verdicts = [(place, *verdict(axis, earlier)) for earlier, place in places.items()]
        barrier, own = constant(-1), constant(len(places))
        for place, _, keeps in verdicts:
            barrier = integers.maximum(b, barrier, integers.select(b, keeps, place, -1))
        for place, says, _ in verdicts:
            passes = integers.both(b, says, integers.compare(b, ">", place, barrier))
            own = integers.minimum(b, own, integers.select(b, passes, place, own))
        for earlier, place in places.items():
            places[earlier] = integers.add(b, place, count_of([(">=", place, own)]))
        places[axis] = own
    kept, symbol = [places[axis] for axis in range(rank)], "<" if is_copy else ">"
    return [count_of([(symbol, other, place) for other in kept]) for place in kept]


def _is_by_columns(b: Builder, array: Value, strides_of: Callable[[Value], Shape]) -> Value:
    sizes, dense = shape_of(b, array), constant(True)
    wanted = shapes.row_major(b, sizes[::-1])[::-1]
    for size, stride, dense_stride in zip(sizes, strides_of(array), wanted, strict=True):
        is_unused = integers.compare(b, "==", size, 1)
        fits = integers.either(b, is_unused, integers.compare(b, "==", stride, dense_stride))
        dense = integers.both(b, dense, fits)
    return dense


def _count(b: Builder, comparisons: Sequence[tuple[str, Value, Value]]) -> Value:
    ones = (integers.select(b, integers.compare(b, *each), 1, 0) for each in comparisons)
    return reduce(partial(integers.add, b), ones)


def _weights(b: Builder, guide: Guide, strides: Shape, is_copy: bool) -> list[Value]:
    """The length of a guide's stride along each axis, or zero where it has no say."""
    sizes = shape_of(b, guide.array)

    def weight(axis: int) -> Value:
        length = integers.maximum(b, strides[axis], integers.subtract(b, 0, strides[axis]))
        length = integers.add(b, integers.with_bounds(b, length, 0, LARGEST_SIZE), int(is_copy))
        return integers.select(b, integers.compare(b, "==", sizes[axis], 1), 0, length)

    return [constant(0) if axis is None else weight(axis) for axis in guide.axes]
