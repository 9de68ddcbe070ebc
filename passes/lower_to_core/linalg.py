"""Lowers `linalg`: every structured op by one rule, and softmax.

The loops that index the outputs go outermost. Each operand becomes an array over the loops, and
the body becomes a function of their elements; any other loops carry its results in registers.
Matrix products are `core.matmul` instead. Sums down the columns of a matrix, and outputs with odd
maps, are updated in place.
"""

from collections.abc import Sequence
from itertools import islice

from xdsl.dialects import arith, math
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir import Block, Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap

from ...diagnostics import CompileError
from ...dialects import core
from ...dialects.numbers import held_as
from ...dialects.upstream import linalg
from ..analysis.structured import Contraction, axes_of, operands_of
from ..support.emitter import Values, terminator_of
from ..support.structure import walk
from . import packing  # noqa: F401  (It holds rules of this dialect.)
from .arrays import (
    Array,
    Computed,
    Indexed,
    Reduced,
    Sizes,
    Splat,
    View,
    allocate,
    coalesced,
    freeze,
    fresh_copy,
    read_all,
    stored,
    strides_of_all,
    write_all,
)
from .contractions import add_product
from .expressions import evaluate_map, linear_form
from .indices import Index
from .lowering import Lowering
from .memref import copy_into
from .shapes import Shaped
from .spaces import Space, listed_loops
from .table import Lowered, to_core

_SHORTEST_VECTOR = 8

_REGROUPABLE = (
    *(arith.AddfOp, arith.MulfOp, arith.MaximumfOp, arith.MinimumfOp, arith.MaxnumfOp),
    *(arith.MinnumfOp, arith.AddiOp, arith.MuliOp, arith.AndIOp, arith.OrIOp, arith.XOrIOp),
    *(arith.MaxSIOp, arith.MinSIOp, arith.MaxUIOp, arith.MinUIOp),
)


@to_core(*linalg.STRUCTURED, reads_arrays=True)
def lower_structured(lowering: Lowering, op: LinalgStructuredOperation) -> Lowered:
    if not isinstance(op, LinalgStructuredOperation):
        raise CompileError(op, f"'{op.name}' must be built from tanoak.dialects.upstream.linalg")
    return _Structured(lowering, op).lower()


@to_core(linalg.IndexOp)
def lower_index(lowering: Lowering, op: linalg.IndexOp) -> Values:
    return lowering.lowered(op.result)  # The op around it has defined it.


class _Structured:
    def __init__(self, lowering: Lowering, op: LinalgStructuredOperation) -> None:
        self.lowering, self.op = lowering, op
        self.arrays = {
            value: lowering.array(value)
            if isinstance(value.type, Shaped)
            else Splat((), lowering.lowered(value))
            for value in op.operands
        }
        shapes = [self.arrays[value].sizes for value in op.operands]
        self.maps = [each.data for each in op.get_indexing_maps()]
        if len(op.outputs) == 1:
            self.maps = _with_unit_loops(self.maps, shapes[-1])
        self.inputs = list(zip(op.inputs, self.maps, strict=False))
        self.outputs = list(zip(op.outputs, self.maps[len(op.inputs) :], strict=True))
        self.space = Space.of(lowering, self.maps, shapes, core.IN_BOUNDS in op.attributes)
        self.counters = [
            each for each in walk(op) if isinstance(each, linalg.IndexOp) and each.loops is op
        ]
        self.reads_memory = any(map(lowering.effects.may_read, op.body.ops))
        self.writes_memory = self.reads_memory and any(map(lowering.effects.may_write, op.body.ops))

    def lower(self) -> Lowered:
        kept, *others = (listed_loops(map) for _, map in self.outputs)
        if kept is None or any(each is None or set(each) != set(kept) for each in others):
            return self._update_in_place()
        contraction = Contraction.of(self.op)
        if contraction and contraction.suits_matmul and self._has_two_strided_inputs():
            return self._multiply(contraction)
        outer = self.space.select(kept)
        reduced = [loop for loop in self.space.loops if loop not in kept]
        if reduced and self._sums_columns(kept, reduced):
            return self._sum_by_rows(kept[-1])
        if reduced:
            elements = self._reduction(outer, self.space.select([*kept, *reduced]))
        else:
            elements = self._elementwise(outer)
        if len(self.op.results) == 1 and not self.writes_memory:
            return elements
        if reduced and not self.op.results and len(self.outputs) == 1 and len(self.inputs) == 2:
            # It is a product, whose target may overlap a factor.
            layout = self.lowering.layout(self.op.outputs[0].type)
            elements = stored(self.lowering, elements, layout)
        return self._write(outer, elements)

    def _has_two_strided_inputs(self) -> bool:
        results = ((result, map.num_dims) for _, map in self.inputs for result in map.results)
        return len(self.inputs) == 2 and all(linear_form(*each) for each in results)

    def _sums_columns(self, kept: Sequence[int], reduced: Sequence[int]) -> bool:
        """Whether it is a sum whose terms lie apart in memory, and its totals side by side."""
        body = self.op.body.block
        if not kept or len(self.op.results) != 1 or self.writes_memory:
            return False
        length, total = self.space.sizes[kept[-1]], terminator_of(body).operands[0].owner
        if isinstance(length, int) and length < _SHORTEST_VECTOR:
            return False
        if not (
            isinstance(total, arith.AddfOp | arith.AddiOp) and _may_regroup(body, body.args[-1:])
        ):
            return False
        accesses = strides_of_all(self._over(self.space, self.inputs)) or ()
        steps = [(strides[kept[-1]], strides[reduced[-1]]) for strides in accesses]
        steps = [pair for pair in steps if 0 not in pair]
        return any(across == 1 for across, _ in steps) and all(down != 1 for _, down in steps)

    # Operands

    def _over(self, space: Space, operands: Sequence[tuple[SSAValue, AffineMap]]) -> list[Array]:
        for value, map in operands:
            if self.arrays[value].depth and space.plain_axes(self.arrays[value], map) is None:
                self.arrays[value] = self.lowering.indexable(value)
        arrays = {(v, map): space.array(self.lowering, self.arrays[v], map) for v, map in operands}
        return [arrays[operand] for operand in operands]

    def _counters_over(self, space: Space) -> list[Array]:
        def counter(loop: int) -> Array:
            position = space.loops.index(loop)
            return Indexed(space.sizes, lambda indices: [self.lowering.word(indices[position])])

        return [counter(each.dim.value.data) for each in self.counters]

    def _apply(self, values: Sequence[SSAValue], elements: Sequence[Values]) -> Values:
        """Lower the body, given the elements for some of its arguments and then the counters."""
        defined = [*values, *(counter.results[0] for counter in self.counters)]
        for value, element in zip(defined, elements, strict=True):
            self.lowering.define(value, element)
        return self.lowering.lower_block(self.op.body.block)

    # Forms

    def _elementwise(self, space: Space) -> Array:
        body = self.op.body.block
        used = {
            argument: operand
            for argument, operand in zip(body.args, [*self.inputs, *self.outputs], strict=True)
            if argument.first_use is not None
        }
        arrays = self._over(space, list(used.values()))
        copies = body.first_op is body.last_op and tuple(used) == tuple(
            terminator_of(body).operands
        )
        if copies and len(arrays) == 1:
            return arrays[0]
        return Computed(
            space.sizes,
            [*arrays, *self._counters_over(space)],
            lambda elements: self._apply(list(used), elements),
            self.reads_memory,
        )

    def _reduction(self, outer: Space, whole: Space) -> Array:
        body, rank = self.op.body.block, len(outer.loops)
        terms = [*self._over(whole, self.inputs), *self._counters_over(whole)]
        terms, sizes = coalesced(self.lowering, terms, whole.sizes, start=rank)
        initial = self._over(outer, self.outputs)
        independent = not self.writes_memory and _may_regroup(body, body.args[len(self.inputs) :])
        return Reduced(
            outer.sizes, sizes[rank:], terms, initial, self._step, independent, self.reads_memory
        )

    def _step(self, terms: Sequence[Values], totals: Values) -> Values:
        arguments = self.op.body.block.args
        self.lowering.define_all(arguments[len(self.inputs) :], totals)
        return self._apply(arguments[: len(self.inputs)], terms)

    def _sum_by_rows(self, innermost: int) -> View:
        """Add each row of terms onto a row of totals, so that memory is read in order."""
        lowering, ((output, map),) = self.lowering, self.outputs
        space = self.space.select(sorted(self.space.loops, key=innermost.__eq__))
        target = fresh_copy(lowering, self.arrays[output], lowering.layout(output.type))
        terms = [*self._over(space, self.inputs), *self._counters_over(space)]
        arrays = [self._view(space, target, map), *terms]
        (totals, *terms), (*outer, length) = coalesced(lowering, arrays, space.sizes)
        assert isinstance(totals, View)

        def add_row(row: Sequence[Index], _: Values) -> Values:
            def add(column: SSAValue) -> Values:
                elements = read_all(lowering, terms, at := [*row, column])
                totals.write(lowering, at, self._step(elements, totals.read(lowering, at)))
                return ()

            return lowering.loop(length, (), add, independent=True)

        lowering.nest(outer, (), add_row, independent=False)
        return freeze(lowering, target)

    def _write(self, space: Space, elements: Array) -> Values:
        lowering, fresh = self.lowering, bool(self.op.results)
        targets = [
            allocate(lowering, lowering.layout(value.type), self.arrays[value].sizes, True)
            if fresh
            else lowering.view(value)
            for value in self.op.outputs
        ]
        views = [
            self._view(space, each, map)
            for each, (_, map) in zip(targets, self.outputs, strict=True)
        ]
        write_all(lowering, elements, views, fresh, independent=fresh and not self.writes_memory)
        return self._results(targets)

    def _multiply(self, contraction: Contraction) -> Lowered:
        lowering, (output,) = self.lowering, self.op.outputs
        initial, layout = self.arrays[output], lowering.layout(output.type)
        target = fresh_copy(lowering, initial, layout)  # Even a memref: it may overlap a factor.
        views = {
            operand: self._view(self.space, self._stored(value), map)
            for operand, (value, map) in zip(operands_of(self.op), self.inputs, strict=False)
        }
        totals = self._view(self.space, target, self.maps[-1])
        roles = contraction.rows, contraction.columns, contraction.depth
        add_product(lowering, roles, totals, *(views[each] for each in contraction.factors))
        if self.op.results:
            return freeze(lowering, target)
        copy_into(lowering, freeze(lowering, target), lowering.view(output))
        return ()

    def _update_in_place(self) -> Values:
        lowering = self.lowering
        terms = [*self._over(self.space, self.inputs), *self._counters_over(self.space)]
        targets = [
            fresh_copy(lowering, self.arrays[value], lowering.layout(value.type))
            if self.op.results
            else lowering.view(value)
            for value in self.op.outputs
        ]
        arguments = self.op.body.block.args

        def step(indices: Sequence[Index], _: Values) -> Values:
            places = [evaluate_map(lowering, map, indices) for _, map in self.outputs]
            for target, place, old in zip(
                targets, places, arguments[len(self.inputs) :], strict=True
            ):
                lowering.check_indices(place, target.sizes)
                lowering.define(old, target.read(lowering, place))
            new = iter(
                self._apply(arguments[: len(self.inputs)], read_all(lowering, terms, indices))
            )
            for target, place in zip(targets, places, strict=True):
                target.write(lowering, place, list(islice(new, len(target.layout.data))))
            return ()

        lowering.nest(self.space.sizes, (), step, independent=False)
        return self._results(targets)

    def _stored(self, value: SSAValue) -> View:
        if not isinstance(array := self.arrays[value], View):
            layout = core.Layout.scalar(held_as(self.op.body.block.args[0].type))
            array = self.arrays[value] = stored(self.lowering, array, layout)
        return array

    def _view(self, space: Space, source: View, map: AffineMap) -> View:
        view = space.view(self.lowering, source, map)
        assert view is not None, "the map was found to be linear"
        return view

    def _results(self, targets: Sequence[View]) -> Values:
        return self.lowering.frozen_leaves(targets, self.op.result_types) if self.op.results else ()


def _with_unit_loops(maps: list[AffineMap], output: Sizes) -> list[AffineMap]:
    """Give a loop of its own to each axis of the output that `keepdims` has left."""
    *inputs, last = maps
    results, count = list(last.results), last.num_dims
    for position, axis in enumerate(axes_of(last)):
        if axis is None and output[position] == 1:
            results[position], count = AffineDimExpr(count), count + 1
    if count == last.num_dims:
        return maps
    return [AffineMap(count, 0, (*each,)) for each in (*(map.results for map in inputs), results)]


def _may_regroup(body: Block, totals: Sequence[SSAValue]) -> bool:
    """Whether each total only meets a term, in an op that is associative and commutative."""
    return all(
        isinstance(new, OpResult)
        and isinstance(new.op, _REGROUPABLE)
        and new.has_one_use()
        and total.get_user_of_unique_use() is new.op
        for total, new in zip(totals, terminator_of(body).operands, strict=True)
    )


@to_core(linalg.SoftmaxOp, reads_arrays=True)
def lower_softmax(lowering: Lowering, op: linalg.SoftmaxOp) -> Lowered:
    source = lowering.indexable(op.input)
    lowering.check_same_sizes(source.sizes, lowering.array(op.output).sizes)
    result = softmax(lowering, source, op.dimension.value.data, lowering.layout(op.input.type))
    if op.result:
        return result
    copy_into(lowering, result, lowering.view(op.output))
    return ()


def softmax(lowering: Lowering, source: View | Splat, axis: int, layout: core.Layout) -> Array:
    sizes = source.sizes

    def along_axis(array: Array, start: float, kind: type[Operation]) -> Array:
        """The reduction of each row, repeated along it."""

        def total(row: Sequence[Index]) -> Values:
            def step(index: Sequence[Index], so_far: Values) -> Values:
                term = array.read(lowering, [*row[:axis], *index, *row[axis:]])
                return [lowering.apply(kind, *so_far, *term)]

            return lowering.nest(
                [sizes[axis]], [lowering.constant(start, layout.data[0].type)], step, True
            )

        if len(sizes) == 1:
            return Splat(sizes, total([]))
        totals = stored(lowering, Indexed((*sizes[:axis], *sizes[axis + 1 :]), total), layout)
        return totals.part(0, sizes, (*totals.strides[:axis], 0, *totals.strides[axis:]))

    def mapped(kind: type[Operation], *operands: Array) -> Array:
        return Computed(sizes, operands, lambda xs: [lowering.apply(kind, *(x for (x,) in xs))])

    shifted = mapped(arith.SubfOp, source, along_axis(source, float("-inf"), arith.MaximumfOp))
    powers = stored(lowering, mapped(math.ExpOp, shifted), layout)
    return mapped(arith.DivfOp, powers, along_axis(powers, 0.0, arith.AddfOp))
