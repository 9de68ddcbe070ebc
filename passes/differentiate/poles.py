"""Pole analysis: where a zero may meet an infinite slope, and how to multiply there.

A *pole* is an operand by which an op's slope may be infinite. An op is *curved* if its slope may
vanish at one point alone. The two meet in either order, and a sweep reaches either of them first:

                    forward mode                  reverse mode
    cos(sqrt(x))    an infinity meets the zero    a zero meets the pole
    cbrt(x ** 3)    a zero meets the pole         an infinity meets the zero

Where the zero comes first, the derivatives on its way are *tracked*, as `zeros.py` describes.
Where the infinity comes first, the curved op is *strict*, and gives NaN. All other code uses
`core.scale`.

Note [Zeros that cancel a pole]. Some vanishing zeros are known to win, and so they give 0:

- One factor of a product, if the other is not zero. Should the product's slope matter, the path
  through that factor shows it.
- A factor that is smooth, beside one that has passed a finite pole, as in `x * sqrt(x)`.
- A smooth function's zero before a `Pole.ROOT`. The whole is then flat, or has a symmetric kink, as
  a norm has at 0. That holds for the first derivative only; the next one meets the root's partial,
  which is a `Pole.INFINITE`. A root of a kink is a `Pole.CUSP`, as in `sqrt(abs(x))`.
- The tail of an exponential, beside any infinity but a logarithm's.
- Any zero beside an overflow, which is no pole.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from xdsl.dialects import arith, func, math
from xdsl.ir import Operation, SSAValue

from ...dialects import core
from ..analysis.call_graph import CallGraph
from ..support.emitter import constant_of
from .dependences import Edge, Slice, varied_values
from .singularities import (
    BOUNDED,
    EXPONENTIALS,
    FINITE_POLES,
    FLAT_TAILS,
    PRODUCTS,
    Pole,
    is_impulse,
    is_never_negative,
    is_nonlinear,
    poles_of,
)


class Nesting(NamedTuple):
    """Whether derivatives are nested inside this round, and whether it is nested in others."""

    has_inner: bool
    has_outer: bool


class _Site(NamedTuple):
    operand: SSAValue
    result: SSAValue
    pole: Pole
    op: Operation


def is_on_floats(call: Operation, rule: core.RuleOp) -> bool:
    """Whether all that a rule differentiates are single floats."""
    values = *(call.operands[k] for k in rule.inputs), *(call.results[k] for k in rule.outputs)
    return all(core.is_float(value.type) for value in values)


class Poles:
    """The poles in what some requests reach, and the values on either side of them."""

    def __init__(self, calls: CallGraph, requests: Sequence[core.SweepOp], nesting: Nesting):
        self.nesting = nesting
        self._calls = calls
        self._graph, self._varied = varied_values(calls, requests)
        curves = [edge for op in self._graph.ops for edge in self._curves_of(op)]
        kinks, self._steep_roots = self._cusps(curves)
        curves += kinks
        self.before_curve = self._graph.upstream(operand for operand, _ in curves)
        self.after_curve = self._graph.downstream(result for _, result in curves)
        self._curved = {result for _, result in curves}
        sites = [site for op in self._graph.ops for site in self._sites_of(op)]
        self._impulses = [r for op in self._graph.ops for r in op.results if is_impulse(r)]
        self.logarithmic, self.infinite = self._infinite_values(sites)
        products = [site for op in self._graph.ops for site in self._infinite_products(op)]
        self.sites = [site for site in (*sites, *products) if site.operand in self._varied]
        self._by_edge = {(site.operand, site.result): site.pole for site in self.sites}

    def between(self, operand: SSAValue, result: SSAValue) -> Pole | None:
        return self._by_edge.get((operand, result))

    def is_curved(self, op: Operation) -> bool:
        return op.results[0] in self._curved

    def is_kink(self, op: Operation) -> bool:
        """Whether `op` is an `abs` whose infinite second derivative could meet a zero."""
        is_abs = op.name == math.AbsFOp.name
        is_bent = is_abs and any(self.nesting) and op.results[0] in self.before_curve
        return is_bent and not is_never_negative(op.operands[0])

    def _has_scalar_rule(self, op: Operation) -> bool:
        rule = self._calls.rules.get(self._calls.callee(op)) if op.name == "func.call" else None
        return rule is not None and is_on_floats(op, rule)

    def _curves_of(self, op: Operation) -> Iterator[Edge]:
        if isinstance(op, core.MatmulOp):
            factors, results = [op.lhs.object, op.rhs.object], [op.target.object]
        else:
            factors, results = op.operands[:2], op.results
        if op.name in PRODUCTS or isinstance(op, core.MatmulOp):
            operands = factors if all(each in self._varied for each in factors) else ()
        elif op.name == arith.DivfOp.name:
            operands = op.operands[1:]
        else:
            operands = op.operands if is_nonlinear(op) or self._has_scalar_rule(op) else ()
        return ((each, result) for each in operands if each in self._varied for result in results)

    def _cusps(self, curves: list[Edge]) -> tuple[list[Edge], set[Operation]]:
        """Where a kink reaches a pole with nothing between to flatten it.

        The result has each such `abs`, whose zero slope must not cancel the pole, and the roots
        that are therefore steeper than they look. One under another root is the kink of a norm.
        """
        graph = self._graph
        poles = {op: poles_of(op) for op in graph.ops}
        steep = [op for op in graph.ops if poles[op].get(0) in (Pole.ROOT, Pole.CUSP)]
        roots = [op for op in steep if poles[op][0] is Pole.ROOT]
        before = graph.upstream((op.operands[k] for op in graph.ops for k in poles[op]), curves)
        kinks = _edges_of(
            op
            for op in graph.ops
            if op.name == math.AbsFOp.name
            and op.results[0] in before
            and op.operands[0] in self._varied
            and not is_never_negative(op.operands[0])
        )
        after = graph.downstream((result for _, result in kinks), curves)
        # A sum may move a norm off the pole, and an unknown power may have none.
        sums = _edges_of(op for op in graph.ops if op.name in ("arith.addf", "arith.subf"))
        known = (op for op in steep if all(constant_of(x) is not None for x in op.operands[1:]))
        under = graph.upstream((op.operands[0] for op in known), curves + sums)
        return kinks, {op for op in roots if op.operands[0] in after or op.results[0] in under}

    def _sites_of(self, op: Operation) -> Iterator[_Site]:
        if self._has_scalar_rule(op):
            poles = dict.fromkeys(range(len(op.operands)), Pole.CUSP)
        elif op in self._steep_roots:
            poles = {0: Pole.CUSP}
        else:
            poles = {0: Pole.KINK} if self.is_kink(op) else poles_of(op)
        for position, pole in poles.items():
            yield from (_Site(op.operands[position], result, pole, op) for result in op.results)

    def _infinite_values(self, sites: list[_Site]) -> tuple[Slice, Slice]:
        """The values that a logarithm may make infinite, and those that any pole may."""
        ops = self._graph.ops
        bounded = _edges_of(op for op in ops if op.name in BOUNDED)
        bounded += [(op.operands[1], op.results[0]) for op in ops if op.name == "arith.divf"]
        logarithms = [site.result for site in sites if site.pole is Pole.LOGARITHM]
        logarithmic = self._graph.downstream(logarithms, bounded)
        growths = [(op.operands[0], op.results[0]) for op in ops if op.name in EXPONENTIALS]
        overflows = [(operand, result) for operand, result in growths if operand not in logarithmic]
        sources = (
            site.result
            for site in sites
            if site.op not in self._steep_roots
            and site.op.name != "math.cbrt"
            and (site.pole is Pole.CUSP or site.pole not in FINITE_POLES)
        )
        infinite = self._graph.downstream((*sources, *self._impulses), bounded + overflows)
        return logarithmic, infinite

    def _infinite_products(self, op: Operation) -> Iterator[_Site]:
        """An earlier round's product with an infinite partial is a pole of the other factor."""
        if op.name in core.SCALES:
            a, b = op.operands[:2]
            for operand, other in ((a, b), (b, a)):
                if other in self.infinite:
                    yield _Site(operand, op.results[0], Pole.INFINITE, op)

    def after(self, *poles: Pole) -> Slice:
        return self._graph.downstream(site.result for site in self.sites if site.pole in poles)

    def _just_before(self, *poles: Pole) -> Slice:
        """The values that reach such a pole with no other pole on the way."""
        return self._leading_to(site for site in self.sites if site.pole in poles)

    def _leading_to(self, sites: Iterable[_Site]) -> Slice:
        operands = (site.operand for site in sites)
        others = ((s.operand, s.result) for s in self.sites if s.pole is not Pole.KINK)
        return self._graph.upstream(operands, others)

    @cached_property
    def after_jump(self) -> Slice:
        return self.after(Pole.JUMP)

    @cached_property
    def singular(self) -> Slice:
        """The values that may be finite and yet have an infinite tangent."""
        finite = (site.result for site in self.sites if site.pole in FINITE_POLES)
        flat = (op for op in self._graph.ops if op.name in FLAT_TAILS)
        powers = (op.results[0] for op in flat if op.operands[0] in self.logarithmic)
        return self._graph.downstream((*finite, *powers, *self._impulses))

    @cached_property
    def before_root(self) -> Slice:
        return self._just_before(Pole.ROOT)

    @cached_property
    def before_absorbed_root(self) -> Slice:
        """The values before a zero by which an inner sweep has cancelled the pole of a root."""
        products = (site for site in self.sites if site.op.name in core.SCALES)
        return self._leading_to(site for site in products if site.operand in self.before_root)

    @cached_property
    def before_steep(self) -> Slice:
        return self._just_before(Pole.CUSP, Pole.LOGARITHM, Pole.INFINITE, Pole.JUMP)

    @cached_property
    def tracked_tangents(self) -> Slice:
        """A rule always sees tracked zeros, since it goes by their sign."""
        return self._graph.upstream(
            site.operand
            for site in self.sites
            if site.pole not in (Pole.ROOT, Pole.KINK)
            and (site.operand in self.after_curve or site.op.name == func.CallOp.name)
        )

    @cached_property
    def tracked_cotangents(self) -> Slice:
        return self._graph.downstream(
            site.result
            for site in self.sites
            if site.result in self.before_curve or site.op.name == func.CallOp.name
        )

    @cached_property
    def cancelling_cotangents(self) -> Slice:
        """The values whose cotangent has terms that may cancel, but only at a pole.

        That ends where an inner sweep has absorbed the pole of a root or a kink. What cancels
        beyond, as on the diagonal of a distance matrix, does so at every point.
        """
        products = [op for op in self._graph.ops if op.name in core.SCALES]
        onward = (op for op in products if not is_impulse(op.operands[1]))
        signs = self._graph.downstream(self._impulses, _edges_of(onward))
        absorbing = (
            op
            for op in products
            if op.operands[1] in self.before_root
            or (op.operands[1] in signs and op.operands[0] in self.singular)
        )
        poles = (site.result for site in self.sites if site.op.name not in core.SCALES)
        return self._graph.downstream((*poles, *self._impulses), _edges_of(absorbing))


def _edges_of(ops: Iterable[Operation]) -> list[Edge]:
    return [(operand, op.results[0]) for op in ops for operand in op.operands]
