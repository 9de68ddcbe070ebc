"""Works out, before a batch starts, how large the matrices are that its lanes will share."""

from collections.abc import Callable, Iterator
from functools import cache, partial, reduce

from xdsl.dialects import arith
from xdsl.ir import Operation, OpResult, SSAValue

from ....dialects import ad, core
from ...analysis.work import BATCHED_MATRIX
from ...support.emitter import Emitter, constant_of
from ...support.structure import Loop, copy_op, is_loop, is_speculatable
from .columns import copy_literal, is_literal
from .plans import Plan, Request, requests_of
from .products import MOST_VECTORS, Product

_Guess = Callable[[SSAValue], SSAValue | None]
"""Gives a value ahead of its time, if it can."""

_UNKNOWN_SIDE = 128

FEWEST_ITERATIONS = 4


def pays(emit: Emitter, plan: Plan, count: SSAValue, elements: SSAValue) -> SSAValue:
    """Whether to batch `count` iterations whose largest matrix has so many `elements`."""
    is_long = emit.compare("sge", count, emit.index(1 if plan.widens else FEWEST_ITERATIONS))
    is_large = emit.compare("sge", elements, emit.index(BATCHED_MATRIX))
    return emit.apply(arith.AndIOp, is_long, is_large)


def largest_matrix(emit: Emitter, root: Operation, plan: Plan) -> SSAValue:
    """Its number of elements. Only speed depends on it, so it may be wrong."""
    outer = _inside(emit, root, lambda value: value)
    sizes = _sizes(emit, Request(plan, plan.unit.inputs), outer, set())
    return reduce(partial(emit.apply, arith.MaxSIOp), sizes)


def _sizes(emit: Emitter, request: Request, outer: _Guess, seen: set[Plan]) -> Iterator[SSAValue]:
    plan, guess = request.plan, _guesser(emit, request, outer)
    seen.add(plan)
    for op, meeting in plan.meetings.items():
        if isinstance(meeting, Product):
            yield _size(emit, meeting, guess)
        for inner in requests_of(meeting):
            if inner.plan not in seen:
                yield from _sizes(emit, inner, _inside(emit, op, guess), seen)


def _size(emit: Emitter, product: Product, guess: _Guess) -> SSAValue:
    """A matrix does not count if each lane has many vectors for it."""
    sides = (guess(side) or emit.index(_UNKNOWN_SIDE) for side in (product.width, product.depth))
    is_thin = emit.compare("sle", guess(product.rows) or emit.index(1), emit.index(MOST_VECTORS))
    return emit.select(is_thin, emit.mul(*sides), emit.index(0))


def _guesser(emit: Emitter, request: Request, outer: _Guess) -> _Guess:
    plan = request.plan
    arguments = dict(zip(plan.unit.inputs, request.arguments, strict=True))

    @cache
    def guess(value: SSAValue) -> SSAValue | None:
        if is_literal(value):
            return copy_literal(emit, value)
        if value in arguments:
            return outer(arguments[value])
        if not isinstance(value, OpResult) or not _can_run_early(op := value.op):
            return None
        copies = {each: known for each in op.operands if (known := guess(plan.seen_by(op, each)))}
        if len(copies) < len(set(op.operands)):
            return None
        if not isinstance(op, core.LoadOp):
            return emit.insert(copy_op(op, copies)).results[value.index]
        object, index = (
            emit.value(ad.StopGradientOp(copies[op.object])),
            op.index and copies[op.index],
        )
        return emit.value(core.PeekOp(object, index, op.layout, op.position))

    return guess


def _can_run_early(op: Operation) -> bool:
    divides_safely = core.is_arithmetic(op) and (constant_of(op.operands[-1]) or 0) > 0
    return is_speculatable(op) or divides_safely or isinstance(op, core.LoadOp)


def _inside(emit: Emitter, op: Operation, guess: _Guess) -> _Guess:
    """A loop, as over the layers of a network, is judged by its middle iteration."""
    if not is_loop(op):
        return guess
    loop = Loop(op)
    initial = dict(zip(loop.carried, loop.initial, strict=True))

    def inner(value: SSAValue) -> SSAValue | None:
        if not loop.is_counted or value is not loop.counter:
            return guess(initial.get(value, value))
        last = emit.sub(guess(loop.count) or emit.index(1), emit.index(1))
        return emit.apply(arith.DivSIOp, last, emit.index(2))

    return inner
