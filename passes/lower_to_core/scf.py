"""Lowers `scf` to the four forms of control flow that core form allows."""

from functools import partial

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IntegerType
from xdsl.ir import Attribute, SSAValue

from ...diagnostics import CompileError
from ...dialects import core
from ...dialects.numbers import as_signed
from ...dialects.upstream.scf import ForallOp
from ..support.emitter import Values, terminator_of
from .arrays import View, fresh_copy, writable
from .indices import Index
from .loops import Range, lower_parallel, lower_range, mark_last
from .lowering import Lowering
from .shapes import mixed
from .table import to_core
from .tensor import write_slice


@to_core(scf.IfOp)
def lower_if(lowering: Lowering, op: scf.IfOp) -> Values:
    then, otherwise = (partial(lowering.inline, region) for region in op.regions)
    return lowering.branch(lowering.scalar(op.cond), then, otherwise)


@to_core(scf.IndexSwitchOp)
def lower_index_switch(lowering: Lowering, op: scf.IndexSwitchOp) -> Values:
    default, *cases = (partial(lowering.inline, region) for region in op.regions)
    labels = map(int, op.cases.iter_values())
    return lowering.index_switch(
        lowering.scalar(op.arg), dict(zip(labels, cases, strict=True)), default
    )


@to_core(scf.ExecuteRegionOp)
def lower_execute_region(lowering: Lowering, op: scf.ExecuteRegionOp) -> Values:
    return lowering.inline(op.region)


@to_core(scf.ForOp)
def lower_for(lowering: Lowering, op: scf.ForOp) -> Values:
    type = op.lb.type
    if isinstance(type, IntegerType) and type.bitwidth > 64:
        raise CompileError(op, f"a loop's counter may have at most 64 bits, found {type}")

    def widen(bound: Index) -> Index:
        if isinstance(bound, int):
            return as_signed(bound, type)
        if type == core.index:
            return bound
        return lowering.convert(arith.IndexCastOp, bound, core.index)

    def body(counter: SSAValue, carried: Values) -> Values:
        if type != core.index:
            counter = lowering.convert(arith.IndexCastOp, counter, type)
        return lowering.inline(op.body, [counter, *carried])

    bounds = Range(*map(widen, lowering.indices([op.lb, op.ub, op.step])))
    return lower_range(lowering, bounds, lowering.all_lowered(op.iter_args), body, op.attributes)


@to_core(scf.ParallelOp)
def lower_parallel_loop(lowering: Lowering, op: scf.ParallelOp) -> Values:
    def body(indices: Values, carried: Values) -> Values:
        terms, totals = iter(lowering.inline(op.body, indices)), iter(carried)
        results: list[SSAValue] = []
        for reduction, type in zip(
            terminator_of(op.body.block).regions, op.result_types, strict=True
        ):
            leaves = lowering.leaves.of(type)
            pair = [next(each) for each in (totals, terms) for _ in leaves]
            results += lowering.inline(reduction, pair)
        return results

    ranges = list(map(Range, *map(lowering.indices, (op.lowerBound, op.upperBound, op.step))))
    return lower_parallel(lowering, ranges, lowering.all_lowered(op.initVals), body, op.attributes)


@to_core(ForallOp, reads_arrays=True)
def lower_forall(lowering: Lowering, op: ForallOp) -> Values:
    """The iterations read the outputs as they were, and write copies of them."""
    targets: dict[SSAValue, View] = {}
    for shared, output in zip(op.shared, op.outputs, strict=True):
        layout = lowering.layout(output.type)
        if all(use.operation in op.insertions and use.index == 1 for use in shared.uses):
            targets[shared] = writable(lowering, lowering.array(output), layout)
        else:
            lowering.define(shared, lowering.lowered(output))
            targets[shared] = fresh_copy(lowering, lowering.array(shared), layout)

    def body(indices: Values, _: Values) -> Values:
        lowering.define_all(op.counters, indices)
        lowering.lower_ops(op.body.block)
        for insertion in op.insertions:
            with lowering.at(lowering.point):
                lowering.location = insertion.location
                source = lowering.array(insertion.source)
                write_slice(lowering, insertion, source, targets[insertion.dest])
        return ()

    bounds = (mixed(static, lowering.indices(dynamic)) for static, dynamic in op.bounds)
    lower_parallel(lowering, list(map(Range, *bounds)), (), body, op.attributes)
    return lowering.frozen_leaves(targets.values(), op.result_types)


@to_core(scf.WhileOp)
def lower_while(lowering: Lowering, op: scf.WhileOp) -> Values:
    """`before; if (go) after`, repeated. One row of values carries the state or the results."""
    initial = lowering.all_lowered(op.arguments)
    types = [value.type for value in initial]
    places = _share_places(types, lowering.leaf_types(op.result_types))
    after = op.after_region.block
    passes_on = after.first_op is after.last_op and after.args == tuple(
        terminator_of(after).operands
    )

    def row(values: Values, positions: list[int] | range) -> Values:
        given = dict(zip(positions, values, strict=True))
        return [given[i] if i in given else lowering.placeholder(t) for i, t in enumerate(types)]

    def body(*carried: SSAValue) -> Values:
        go, *passed = lowering.inline(op.before_region, carried[: len(initial)])
        if passes_on:
            return [go, *passed]
        return [
            go,
            *lowering.branch(
                go,
                lambda: row(lowering.inline(op.after_region, passed), range(len(initial))),
                lambda: row(passed, places),
            ),
        ]

    results = lowering.do_while(row(initial, range(len(initial))), body)
    mark_last(lowering, op.attributes)
    return [results[place] for place in places]


def _share_places(types: list[Attribute], wanted: list[Attribute]) -> list[int]:
    """A different place in `types` for each wanted type. `types` grows if it has too few."""
    free: dict[Attribute, list[int]] = {}
    for place in reversed(range(len(types))):
        free.setdefault(types[place], []).append(place)
    places: list[int] = []
    for type in wanted:
        if free.get(type):
            places.append(free[type].pop())
        else:
            places.append(len(types))
            types.append(type)
    return places
