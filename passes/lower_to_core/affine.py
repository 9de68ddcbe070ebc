"""Lowers `affine`: evaluates the maps, then lowers as for `scf` and `memref`."""

from collections.abc import Sequence
from functools import partial, reduce

from xdsl.dialects import affine, arith
from xdsl.ir import Operation, SSAValue
from xdsl.ir.affine import AffineConstraintKind

from ...diagnostics import CompileError
from ...dialects import core
from ...dialects.numbers import held_as
from ...dialects.upstream import affine as more
from ..support.emitter import Values
from .expressions import evaluate, evaluate_map
from .indices import Index
from .loops import Range, lower_parallel, lower_range
from .lowering import Lowering
from .memref import load, store
from .table import to_core

_PREDICATES = {
    AffineConstraintKind.eq: "eq",
    AffineConstraintKind.ge: "sge",
    AffineConstraintKind.le: "sle",
}

_REDUCTIONS: dict[str, tuple[type[Operation], float]] = {
    "addf": (arith.AddfOp, 0.0),
    "mulf": (arith.MulfOp, 1.0),
    "maximumf": (arith.MaximumfOp, float("-inf")),
    "minimumf": (arith.MinimumfOp, float("inf")),
    "addi": (arith.AddiOp, 0),
    "muli": (arith.MuliOp, 1),
    "andi": (arith.AndIOp, -1),
    "ori": (arith.OrIOp, 0),
}
"""The op and the neutral element of each reduction of `affine.parallel`."""


def _results(lowering: Lowering, op: Operation, name: str, operands: Values) -> list[Index]:
    """The results of the affine map in the property `name`."""
    results = evaluate_map(lowering, getattr(op, name).data, lowering.indices(operands))
    if not results and not isinstance(op, affine.LoadOp | affine.StoreOp):
        raise CompileError(op, "the map must have a result")
    return results


@to_core(affine.ApplyOp, affine.MinOp)
def lower_min(lowering: Lowering, op: Operation) -> Values:
    return [lowering.word(reduce(lowering.least, _results(lowering, op, "map", op.operands)))]


@to_core(more.MaxOp)
def lower_max(lowering: Lowering, op: Operation) -> Values:
    return [lowering.word(reduce(lowering.greatest, _results(lowering, op, "map", op.operands)))]


@to_core(affine.LoadOp)
def lower_load(lowering: Lowering, op: affine.LoadOp) -> Values:
    return load(lowering, op, _results(lowering, op, "map", op.indices))


@to_core(affine.StoreOp)
def lower_store(lowering: Lowering, op: affine.StoreOp) -> Values:
    return store(lowering, op, _results(lowering, op, "map", op.indices))


@to_core(affine.IfOp)
def lower_if(lowering: Lowering, op: affine.IfOp) -> Values:
    region, operands = op.condition.data, lowering.indices(op.args)
    inside = lowering.all_of(
        lowering.test(
            _PREDICATES[constraint.kind],
            evaluate(lowering, constraint.lhs, operands, region.num_dims),
            evaluate(lowering, constraint.rhs, operands, region.num_dims),
        )
        for constraint in region.constraints
    )
    then, otherwise = (partial(lowering.inline, each) for each in op.regions)
    return lowering.branch(inside, then, otherwise)


@to_core(affine.ForOp)
def lower_for(lowering: Lowering, op: affine.ForOp) -> Values:
    def body(counter: SSAValue, carried: Values) -> Values:
        return lowering.inline(op.body, [counter, *carried])

    start = reduce(
        lowering.greatest, _results(lowering, op, "lowerBoundMap", op.lowerBoundOperands)
    )
    stop = reduce(lowering.least, _results(lowering, op, "upperBoundMap", op.upperBoundOperands))
    bounds = Range(start, stop, op.step.value.data)
    return lower_range(lowering, bounds, lowering.all_lowered(op.inits), body, op.attributes)


@to_core(more.ParallelOp)
def lower_parallel_loop(lowering: Lowering, op: more.ParallelOp) -> Values:
    def bounds(side: str) -> Sequence[Index]:
        map, operands, groups = op.bounds(side)
        values = lowering.indices(operands)
        tightest = lowering.greatest if side == "lower" else lowering.least
        return [
            reduce(tightest, (evaluate(lowering, each, values, map.num_dims) for each in group))
            for group in groups
        ]

    def body(indices: Values, totals: Values) -> Values:
        terms = lowering.inline(op.body, indices)
        return list(map(lowering.apply, kinds, totals, terms))

    kinds: list[type[Operation]] = []
    initial: list[SSAValue] = []
    for name, type_ in zip((each.data for each in op.reductions), op.result_types, strict=True):
        if name not in _REDUCTIONS or name.endswith("f") != core.is_float(type_):
            raise CompileError(op, f"the reduction '{name}' of {type_} cannot be compiled")
        kind, neutral = _REDUCTIONS[name]
        kinds.append(kind)
        initial.append(lowering.constant(neutral, held_as(type_)))
    steps = (step.value.data for step in op.steps)
    ranges = list(map(Range, bounds("lower"), bounds("upper"), steps))
    return lower_parallel(lowering, ranges, initial, body, op.attributes)
