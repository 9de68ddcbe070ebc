"""Lowers `linalg`: every structured op by one rule, and softmax.

The loops that index the outputs go outermost. Each operand becomes an array over the loops, and
the body becomes a function of their elements; any other loops carry its results in registers.
Matrix products are `core.matmul` instead, and outputs with odd maps are updated in place.
"""

from collections.abc import Sequence
from itertools import islice

from xdsl.dialects import arith, math
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir import Block, Operation, OpResult, SSAValue
from xdsl.ir.affine import AffineMap

from ...diagnostics import CompileError
from ...dialects import core
from ...dialects.numbers import held_as
from ...dialects.upstream import linalg
from ..support.emitter import Values, terminator_of
from . import effects, packing  # noqa: F401  (It holds rules of this dialect.)
from .arrays import (
    Array,
    Computed,
    Indexed,
    Splat,
    View,
    allocate,
    flatten_all,
    freeze,
    fresh_copy,
    read_all,
    stored,
    write_all,
)
from .contractions import Contraction
from .expressions import evaluate_map
from .indices import Index
from .lowering import Lowering
from .memref import copy_into
from .shapes import Shaped
from .spaces import Space, listed_loops
from .table import Lowered, to_core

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
        self.maps = [each.data for each in op.get_indexing_maps()]
        self.inputs = list(zip(op.inputs, self.maps, strict=False))
        self.outputs = list(zip(op.outputs, self.maps[len(op.inputs) :], strict=True))
        self.arrays = {
            value: lowering.array(value)
            if isinstance(value.type, Shaped)
            else Splat((), lowering.lowered(value))
            for value in op.operands
        }
        self.space = Space.of(lowering, self.maps, [self.arrays[v].sizes for v in op.operands])
        self.counters = [
            each for each in op.body.walk() if isinstance(each, linalg.IndexOp) and each.loops is op
        ]
        self.reads_memory = any(effects.may_read(lowering.leaves, each) for each in op.body.ops)
        self.writes_memory = any(effects.may_write(lowering.leaves, each) for each in op.body.ops)

    def lower(self) -> Lowered:
        if contraction := Contraction.find(self.op.body.block, self.maps):
            return self._multiply(contraction)
        kept, *others = (listed_loops(map) for _, map in self.outputs)
        if kept is None or any(each is None or set(each) != set(kept) for each in others):
            return self._update_in_place()
        outer = self.space.select(kept)
        reduced = [loop for loop in self.space.loops if loop not in kept]
        if reduced:
            elements = self._reduction(outer, self.space.select([*kept, *reduced]))
        else:
            elements = self._elementwise(outer)
        if len(self.op.results) == 1 and not self.writes_memory:
            layout = self.lowering.layout(self.op.result_types[0])
            return stored(self.lowering, elements, layout) if reduced and kept else elements
        if reduced and not self.op.results and len(self.outputs) == 1 and len(self.inputs) == 2:
            # It is a product, whose target may overlap a factor.
            layout = self.lowering.layout(self.op.outputs[0].type)
            elements = stored(self.lowering, elements, layout)
        return self._write(outer, elements)

    # Operands

    def _over(self, space: Space, operands: Sequence[tuple[SSAValue, AffineMap]]) -> list[Array]:
        for value, map in operands:
            if self.arrays[value].depth and not space.is_identity(map):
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
        lowering, body = self.lowering, self.op.body.block
        terms = [*self._over(whole, self.inputs), *self._counters_over(whole)]
        initial = self._over(outer, self.outputs)
        inner = whole.sizes[len(outer.loops) :]
        if not outer.loops and len(inner) > 1 and (flat := flatten_all(lowering, terms)):
            terms, inner = flat, (lowering.product(inner),)
        totals = body.args[len(self.inputs) :]
        independent = not self.writes_memory and _may_regroup(body, totals)

        def element(indices: Sequence[Index]) -> Values:
            def step(rest: Sequence[Index], carried: Values) -> Values:
                lowering.define_all(totals, carried)
                elements = read_all(lowering, terms, [*indices, *rest])
                return self._apply(body.args[: len(self.inputs)], elements)

            start = [leaf for each in read_all(lowering, initial, indices) for leaf in each]
            return lowering.nest(inner, start, step, independent)

        stable = all(each.stable for each in (*terms, *initial))
        return Indexed(outer.sizes, element, self.reads_memory or not stable)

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
        lhs, rhs = (self._view(self.space, self._stored(value), map) for value, map in self.inputs)
        contraction.add_onto(
            lowering, self.space, self._view(self.space, target, self.maps[-1]), lhs, rhs
        )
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
