"""A stable merge sort along one axis of several tensors, for each dialect that has a sort.

The positions are sorted, and then the elements are gathered. So no float moves until the last
loop, and the derivative is one scatter.
"""

from collections.abc import Callable, Sequence

from xdsl.ir import SSAValue

from ...dialects import core
from ..support.emitter import Values
from .arrays import Indexed, View, allocate, read_all, write_all
from .indices import Index
from .lowering import Lowering

StaysFirst = Callable[[Sequence[Values], Sequence[Values]], SSAValue]
"""Takes an earlier and a later element of each tensor, and tests that they keep that order."""


def lower_sort(lowering: Lowering, tensors: Values, axis: int, stays_first: StaysFirst) -> Values:
    sources = [lowering.view(each) for each in tensors]
    sizes = sources[0].sizes
    for source in sources:
        lowering.check_same_sizes(sizes, source.sizes)
    targets = [allocate(lowering, each.layout, sizes, uninitialized=True) for each in sources]

    def sort_line(place: Sequence[Index], _: Values) -> Values:
        lines = [each.line(lowering, axis, place) for each in sources]
        order = _sorted_positions(
            lowering,
            sizes[axis],
            lambda *pair: stays_first(*(read_all(lowering, lines, [at]) for at in pair)),
        )

        def element(index: Sequence[Index]) -> Values:
            elements = read_all(lowering, lines, order.read(lowering, index))
            return [leaf for each in elements for leaf in each]

        outputs = [each.line(lowering, axis, place) for each in targets]
        write_all(lowering, Indexed(order.sizes, element), outputs, first=True)
        return ()

    lowering.nest([*sizes[:axis], *sizes[axis + 1 :]], (), sort_line, independent=False)
    return lowering.frozen_leaves(targets, [each.type for each in tensors])


def _sorted_positions(
    emit: Lowering, count: Index, stays_first: Callable[[SSAValue, SSAValue], SSAValue]
) -> View:
    """Each pass merges pairs of runs from one half of a buffer into the other."""
    buffer = allocate(emit, core.Layout.scalar(core.index), (emit.times(count, 2),))

    def half(start: Index) -> View:
        return buffer.part(start, [count], [1])

    def merge(source: View, target: View, start: Index, width: Index) -> Values:
        middle = emit.least(emit.plus(start, width), count)
        end = emit.least(emit.plus(middle, width), count)

        def take(step: SSAValue, left: SSAValue, right: SSAValue) -> Values:
            has_left = emit.test("slt", left, middle)
            (takes_left,) = emit.branch(
                emit.all_of([has_left, emit.test("slt", right, end)]),
                lambda: [stays_first(*source.read(emit, [left]), *source.read(emit, [right]))],
                lambda: [emit.word(has_left)],
            )
            taken = emit.select(takes_left, left, right)
            target.write(emit, [emit.plus(start, step)], source.read(emit, [taken]))
            after = emit.word(emit.plus(taken, 1))
            return [emit.select(takes_left, after, left), emit.select(takes_left, right, after)]

        emit.loop(emit.minus(end, start), [emit.word(start), emit.word(middle)], take)
        return ()

    def merge_all(width: SSAValue, here: SSAValue) -> Values:
        there, double = emit.minus(count, here), emit.times(width, 2)
        pairs = emit.quotient(emit.plus(count, emit.minus(double, 1)), double)
        emit.loop(
            pairs, (), lambda at: merge(half(here), half(there), emit.times(at, double), width)
        )
        return list(map(emit.word, (emit.test("slt", double, count), double, there)))

    write_all(emit, Indexed((count,), lambda index: [emit.word(index[0])]), [half(0)])
    _, start = emit.do_while([emit.index(1), emit.index(0)], merge_all)
    return half(start)
