"""The handlers of the primitives in `routines/undefined`, and the check of each derivative call."""

import operator

import numpy as np

from ...dialects import core
from ...frontend import steps
from ...frontend.facts import Fact
from ...frontend.inference import integers
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import convert
from ...frontend.markers import INACTIVE, UNVARIED
from ...frontend.registry import builtin
from ...frontend.tagged import INT64
from ...frontend.tree import Value
from ...frontend.types import FLOAT, Type, is_kind
from .routines import undefined
from .trees import Walk

_MARKED = 0x7FFD_A5A4_0000_0000
"""A quiet NaN. Arithmetic passes its payload on, and a `float32` has room for all of it."""


@builtin(undefined.marked_nan)
def _(b: Builder) -> Value:
    b.program.facts.note(Fact.MARKS_DERIVATIVES)
    return b.emit(steps.Op("arith.bitcast", [convert(b, constant(_MARKED), INT64)]), FLOAT)


@builtin(undefined.is_marked)
def _(b: Builder, x: Value) -> Value:
    x = b.emit(steps.Op("ad.stop_gradient", [convert(b, x, FLOAT)]), FLOAT)
    bits = b.emit(steps.Op("arith.bitcast", [x]), INT64)
    return b.call(operator.eq, b.call(operator.and_, bits, constant(2**63 - 1)), constant(_MARKED))


@builtin(undefined.is_structural_zero)
def _(b: Builder, x: Value) -> Value:
    step = steps.Op("math.copysign", [constant(1.0), x], ((core.SIGNED_ZEROS, ""),))
    is_positive = integers.compare(b, ">", b.emit(step, FLOAT), constant(0.0))
    return integers.both(b, is_positive, integers.compare(b, "==", x, constant(0.0)))


def _checked(b: Builder, target: Type, leaf: Value) -> Value:
    if is_kind(getattr(leaf.type, "element", leaf.type), "fc"):
        if {INACTIVE, UNVARIED} & b.program.disproved == {INACTIVE}:
            # Any NaN may be the mark of a call back that has lost its payload.
            has_nan = b.call(bool, b.call(np.any, b.call(np.isnan, leaf)))
            b.require(integers.negate(b, has_nan), UNVARIED, "a derivative met a call back")
        b.call(undefined.require_defined, leaf)
    return leaf


def defined(b: Builder, derivative: Value) -> Value:
    """The result of a derivative call, once it is known to hold no marked NaN."""
    if b.program.facts.holds(Fact.MARKS_DERIVATIVES):
        Walk("require_defined", _checked).run(b, derivative.type, derivative)
    return derivative
