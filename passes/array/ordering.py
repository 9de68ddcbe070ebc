"""Splits a contraction of several operands into contractions of two.

    einsum("ij,jk,kl->il", a, b, c)    becomes    (a @ b) @ c    or    a @ (b @ c)

An *order* is a list of steps, each of which contracts two operands into one. Orders are ranked
with a nominal value for each size that is dynamic. If two then cost alike, but not for all sizes,
both are written, and a test of their costs picks one at run time.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import combinations
from math import prod
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass

from ...dialects.upstream.linalg.base import shape_of
from ..analysis.structured import Contraction, Operand, loops_of
from ..pipeline import FIRST_ORDER
from ..support.emitter import Values
from ..support.structure import without
from .rewriting import ContractionWriter, contractions_in

_NOMINAL_SIZE = 32
_COST_OF_AN_ELEMENT = 8
"""What it costs to store an element of a step's result, in multiplications."""

_Loops = tuple[int, ...]


class _Step(NamedTuple):
    """Takes two operands off the list, and appends their contraction."""

    positions: tuple[int, int]
    loops: frozenset[int]
    kept: _Loops


_Order = tuple[_Step, ...]


@dataclass(frozen=True)
class OrderContractions(ModulePass):
    """Splits each `linalg` sum of products into products of two operands, in a cheap order."""

    name = "order-contractions"
    needs = FIRST_ORDER

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for each, contraction in contractions_in(op):
            if _needs_steps(contraction):
                _split(each, contraction)


def _needs_steps(contraction: Contraction) -> bool:
    factors, target, is_widened = contraction
    loops = loops_of(factors)
    if len(factors) < 2 or not loops > set(target.loops):
        return False
    if not all(axis is None or isinstance(axis, int) for each in factors for axis in each.axes):
        return False
    if len(factors) > 2 or loops != contraction.depth | set(target.loops):
        return True
    return is_widened and contraction._replace(is_widened=False).suits_matmul


def _split(op: Operation, contraction: Contraction) -> None:
    writer, wanted = ContractionWriter(op, contraction), (*contraction.target.loops,)
    factors = list(contraction.factors)
    for position, factor in enumerate(factors):
        needed = loops_of([*without(factors, [position]), contraction.target])
        if not needed.issuperset(factor.loops):
            factors[position] = writer.contract([factor], [k for k in factor.loops if k in needed])

    def run(order: _Order) -> Values:
        operands = factors
        for positions, _, kept in order:
            result = writer.contract([operands[each] for each in positions], kept)
            operands = [*without(operands, positions), result]
        return [operands[0].value]

    def cost_at_run_time(order: _Order) -> SSAValue:
        emit = writer.emit
        volumes = (reduce(emit.mul, map(writer.size, step.loops), emit.index(1)) for step in order)
        return reduce(emit.add, volumes)

    best, *rival = orders = _candidates(factors, wanted)
    if rival:
        is_best = writer.emit.compare("ule", *map(cost_at_run_time, orders))
        (total,) = writer.emit.if_(is_best, partial(run, best), partial(run, *rival))
    else:
        (total,) = run(best)
    writer.finish(Operand(total, wanted))


def _candidates(factors: Sequence[Operand], wanted: _Loops) -> list[_Order]:
    """The cheapest order, and the one least like it that other dynamic sizes may favour."""
    static = {
        loop: size
        for value, axes in factors
        for loop, size in zip(axes, shape_of(value), strict=True)
        if size >= 0
    }
    sizes = {loop: static.get(loop, _NOMINAL_SIZE) for loop in loops_of(factors)}

    def cost(order: _Order) -> int:
        return sum(_cost(step, sizes) for step in order)

    def heaviest(order: _Order) -> set[frozenset[int]]:
        most = max(len(step.loops) for step in order)
        return {step.loops for step in order if len(step.loops) == most}

    best, *others = sorted(_orders([(*each.loops,) for each in factors], wanted, sizes), key=cost)
    rivals = [
        order
        for order in others
        if cost(order) <= 2 * cost(best)
        and not heaviest(order) >= heaviest(best)
        and not static.keys() >= sizes.keys()
    ]
    return [best, *sorted(rivals, key=lambda order: len(heaviest(order) & heaviest(best)))[:1]]


def _cost(step: _Step, sizes: Mapping[int, int]) -> int:
    stored = _COST_OF_AN_ELEMENT * prod(sizes[loop] for loop in step.kept)
    return prod(sizes[loop] for loop in step.loops) + stored


def _orders(operands: list[_Loops], wanted: _Loops, sizes: Mapping[int, int]) -> Iterator[_Order]:
    """Every order of up to four operands. With more, the search is greedy."""
    if len(operands) == 2:
        yield (_Step((0, 1), frozenset(operands[0] + operands[1]), wanted),)
        return

    def step(positions: tuple[int, int]) -> _Step:
        lhs, rhs = (operands[each] for each in positions)
        needed = set(wanted).union(*without(operands, positions))
        # Shared loops go first, so that the rows of each factor stay together.
        loops = sorted(dict.fromkeys(lhs + rhs), key=lambda loop: not (loop in lhs and loop in rhs))
        return _Step(positions, frozenset(loops), tuple(k for k in loops if k in needed))

    steps = sorted(map(step, combinations(range(len(operands)), 2)), key=lambda s: _cost(s, sizes))
    for first in steps[: None if len(operands) <= 4 else 2 if len(operands) <= 6 else 1]:
        rest = [*without(operands, first.positions), first.kept]
        yield from ((first, *order) for order in _orders(rest, wanted, sizes))
