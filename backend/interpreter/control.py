"""Interprets `scf` and `cf`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

from xdsl.dialects import cf, scf
from xdsl.ir import Block, Operation

from ...diagnostics import Fault
from .arrays import integers
from .faults import Trap
from .machine import Body, Frame, Meaning, Running, Scope, Values, interprets
from .numbers import converter, signed


def steps(lower: int, upper: int, step: int) -> range:
    if step <= 0:
        raise Trap(Fault.VALUE, f"the step of a loop must be positive, found {step}")
    return range(lower, upper, step)


def points(ranges: Sequence[range]) -> Iterator[tuple[int, ...]]:
    """The product of `ranges`, without first listing each as `itertools.product` does."""
    if not ranges:
        return iter([()])
    return ((*start, last) for start in points(ranges[:-1]) for last in ranges[-1])


def loop(frame: Frame, body: Body, counters: Iterable[int], carried: Values) -> Running:
    for counter in counters:
        carried = yield from body(frame, (counter, *carried))
    return carried


@interprets("scf.if")
def _if(op: Operation, scope: Scope) -> Meaning:
    then, otherwise = map(scope.region, op.regions)

    def run(frame: Frame, condition: bool) -> Running:
        return (yield from (then if condition else otherwise)(frame, ()))

    return run


@interprets("scf.index_switch")
def _index_switch(op: Operation, scope: Scope) -> Meaning:
    default, *bodies = map(scope.region, op.regions)
    cases = dict(zip(integers(op, "cases"), bodies, strict=True))

    def run(frame: Frame, selector: int) -> Running:
        return (yield from cases.get(selector, default)(frame, ()))

    return run


@interprets("scf.execute_region", "memref.alloca_scope")
def _execute_region(op: Operation, scope: Scope) -> Meaning:
    body = scope.region(op.regions[0])

    def run(frame: Frame) -> Running:
        return (yield from body(frame, ()))

    return run


@interprets("scf.for")
def _for(op: Operation, scope: Scope) -> Meaning:
    body, type = scope.region(op.regions[0]), op.operands[0].type
    read, wrap = signed(type), converter(type)

    def run(frame: Frame, lower: int, upper: int, step: int, *carried: Any) -> Running:
        counters = map(wrap, steps(read(lower), read(upper), read(step)))
        return (yield from loop(frame, body, counters, carried))

    return run


@interprets("scf.while")
def _while(op: Operation, scope: Scope) -> Meaning:
    before, after = map(scope.region, op.regions)

    def run(frame: Frame, *initial: Any) -> Running:
        carried: Values = initial
        while True:
            goes_on, *passed = yield from before(frame, carried)
            if not goes_on:
                return passed
            carried = yield from after(frame, passed)

    return run


@interprets("scf.parallel")
def _parallel(op: scf.ParallelOp, scope: Scope) -> Meaning:
    body, rank = scope.region(op.body), len(op.body.block.args)
    assert op.body.block.last_op is not None
    reductions = [scope.region(region) for region in op.body.block.last_op.regions]

    def run(frame: Frame, *operands: Any) -> Running:
        ranges = [steps(*operands[axis : 3 * rank : rank]) for axis in range(rank)]
        totals = list(operands[3 * rank :])
        for point in points(ranges):
            for position, term in enumerate((yield from body(frame, point))):
                (totals[position],) = yield from reductions[position](
                    frame, (totals[position], term)
                )
        return totals

    return run


@interprets("cf.assert")
def _assert(op: cf.AssertOp, scope: Scope) -> Meaning:
    def run(condition: bool) -> None:
        if not condition:
            raise Trap(Fault.ASSERTION, op.msg.data)

    return run


def _edges(op: Operation) -> list[tuple[Block, slice]]:
    """Each successor, with the operands after the first that it takes."""
    ends = accumulate((len(block.args) for block in op.successors), initial=0)
    return [
        (block, slice(*span)) for block, span in zip(op.successors, pairwise(ends), strict=True)
    ]


@interprets("cf.br")
def _branch(op: Operation, scope: Scope) -> Meaning:
    return lambda *operands: (op.successors[0], operands)


@interprets("cf.cond_br")
def _conditional_branch(op: Operation, scope: Scope) -> Meaning:
    then, otherwise = _edges(op)

    def run(condition: bool, *operands: Any) -> tuple[Block, Values]:
        block, span = then if condition else otherwise
        return block, operands[span]

    return run


@interprets("cf.switch")
def _switch(op: cf.SwitchOp, scope: Scope) -> Meaning:
    default, *edges = _edges(op)
    labels = () if op.case_values is None else op.case_values.iter_values()
    cases = dict(zip(map(converter(op.flag.type), labels), edges, strict=True))

    def run(flag: int, *operands: Any) -> tuple[Block, Values]:
        block, span = cases.get(flag, default)
        return block, operands[span]

    return run
