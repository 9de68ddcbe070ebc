"""Normalises counted loops to run from 0 by steps of 1."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Attribute, SSAValue

from ...diagnostics import Fault
from ...dialects import core
from ..support.emitter import Values
from .indices import FoldingEmitter, Index


class Range(NamedTuple):
    start: Index
    stop: Index
    step: Index


def lower_range(
    emit: FoldingEmitter,
    bounds: Range,
    initial: Values,
    body: Callable[[SSAValue, Values], Values],
    attributes: Mapping[str, Attribute],
) -> Values:
    start, stop, step = bounds
    message = "the step of a loop must be positive, found {}"
    emit.require(emit.test("sgt", step, 0), Fault.VALUE, message, step)
    if isinstance(step, int):
        step = max(step, 1)  # The check has failed otherwise.
    count = stop
    if (start, step) != (0, 1):
        span = emit.minus(emit.greatest(stop, start), start)
        is_narrow = isinstance(start, int) and start >= 0  # So the span is under 2⁶³.
        if is_narrow or step == 1:
            count = emit.quotient(emit.plus(span, emit.minus(step, 1)), step)
        else:  # That sum might wrap.
            first = emit.combine(arith.MinUIOp, lambda a, b: int(a != 0), span, 1)
            count = emit.plus(emit.quotient(emit.minus(span, first), step), first)
        if not (is_narrow or (isinstance(step, int) and step > 2)):
            message = "a loop from {} to {} has too many iterations to count in 63 bits"
            emit.require(emit.test("sge", count, 0), Fault.OVERFLOW, message, start, stop)

    def iterate(counter: SSAValue, *carried: SSAValue) -> Values:
        return body(emit.word(emit.dot(start, [counter], [step])), carried)

    results = emit.loop(count, initial, iterate)
    mark_last(emit, attributes)
    return results


def lower_parallel(
    emit: FoldingEmitter,
    ranges: Sequence[Range],
    initial: Values,
    body: Callable[[Values, Values], Values],
    attributes: Mapping[str, Attribute],
) -> Values:
    """A nest of independent loops, of which the outermost may run on several threads."""

    def level(indices: Values, carried: Values) -> Values:
        if len(indices) == len(ranges):
            return body(indices, carried)
        marks: dict[str, Attribute] = {core.INDEPENDENT: UnitAttr()}
        if not indices:
            marks |= {core.PARALLEL: UnitAttr(), **attributes}
        if core.IN_ORDER in attributes:
            marks = {}
        bounds = ranges[len(indices)]
        return lower_range(emit, bounds, carried, lambda i, rest: level([*indices, i], rest), marks)

    return level([], initial)


def mark_last(emit: FoldingEmitter, attributes: Mapping[str, Attribute]) -> None:
    """Put attributes, such as `ad.checkpoint`, on the loop that was just written."""
    loop = emit.point.block.last_op
    assert loop is not None
    loop.attributes.update(attributes)
