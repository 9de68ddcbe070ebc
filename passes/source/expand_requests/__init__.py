"""Rewrites every `ad` op in terms of the simplest `ad.jvp` and `ad.vjp`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from ....diagnostics import CompileError, with_deep_stack
from ....dialects import ad, core
from ....dialects.leaves import UnsupportedType
from ....dialects.symbols import Symbols
from ....dialects.walking import walk
from ...manager import When
from ...pipeline import FIRST_ORDER
from ...support.emitter import Values
from ...support.structure import replace_keeping_names
from ..derive_types import DerivedTypes, check_derivative_op, located
from ..derive_types.checks import result_groups, stack_height
from ..kernels import redirect_kernel_requests
from . import tangents
from .builder import Builder
from .jacobians import Jacobian
from .muting import redirect_muted
from .overlap import check_untied
from .rules import Rule
from .stacks import expand_stacked
from .sweeps import Sweeps


@dataclass(frozen=True)
class ExpandRequests(ModulePass):
    """Leaves only `ad.jvp`, `ad.vjp` and `ad.trace`, by whole plain parameters with no memory.

    Paths, whole derivatives, memory, `ad.zero` and `ad.move` become ordinary code, generated per
    type. Each `ad.rule` gets both its functions.
    """

    name = "expand-requests"
    needs = (When(lambda op: any(map(_is_pending, walk(op))), [*FIRST_ORDER, "derive-types"]),)

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        _expand_module(op)


@with_deep_stack
def _expand_module(module: ModuleOp) -> None:
    if not any(map(_is_pending, walk(module))):
        return
    b = Builder(DerivedTypes(Symbols(module)))
    for op in filter(_is_pending, walk(module)):
        check_derivative_op(op, b.derived)
    redirect_kernel_requests(b.derived)
    for op in list(filter(_is_pending, walk(module))):
        b.point, b.location = InsertPoint.before(op), op.location
        with located(op):
            try:
                values = _EXPANSIONS[type(op)](b, op)
                b.write_functions()
            except UnsupportedType as error:
                raise CompileError(op, str(error)) from None
        if values is not None:
            replace_keeping_names(op, values)
    redirect_muted(b.symbols)


def _is_pending(op: Operation) -> bool:
    return type(op) in _EXPANSIONS and ad.EXPANDED not in op.attributes


def _expand_sweep(b: Builder, op: ad.JvpOp | ad.VjpOp) -> Values:
    assert op.callee is not None
    values, slopes = result_groups(
        b.symbols.function(op.callee).function_type.outputs.data, b.derived
    )
    if (height := stack_height(op, slopes, b.derived)) is not None:
        return expand_stacked(b, op, height)
    sweeps = Sweeps(b, op, several=False)
    if isinstance(op, ad.JvpOp):
        for point, direction in zip(sweeps.points, op.vectors, strict=True):
            tangents.check_shape(b, point, direction, "direction")
        seen, derivatives = sweeps.forward(range(len(op.vectors)), op.vectors)
        return b.gather([sweeps.results(seen), derivatives], [values, slopes], op.result_types)
    (seeds,) = b.spread(op.vectors, [slopes])
    seen, derivatives = sweeps.reverse(seeds)
    for result, seed in zip(b.differentiable(seen), seeds, strict=True):
        tangents.check_shape(b, result, seed, "seed")
    return [*b.gather([sweeps.results(seen)], [values], op.result_types), *derivatives]


def _expand_trace(b: Builder, op: ad.TraceOp) -> Values:
    b.symbols.module.attributes[core.TRACED] = UnitAttr()
    sweeps = Sweeps(b, op, several=False)
    for point, labels in zip(sweeps.points, op.vectors, strict=True):
        tangents.check_shape(b, point, labels, "direction")
    seen, labels, joins = sweeps.trace(op.vectors, ad.HASHED in op.attributes)
    groups = result_groups(sweeps.function.function_type.outputs.data, b.derived)
    return [*b.gather([sweeps.results(seen), labels], groups, op.result_types[:-1]), joins]


def _expand_move(b: Builder, op: ad.MoveOp) -> Values:
    check_untied(b, op.primal)
    return [tangents.move(b, op.primal, op.direction, op.scale)]


_EXPANSIONS: dict[type[Operation], Callable[[Builder, Any], Values | None]] = {
    ad.JvpOp: _expand_sweep,
    ad.VjpOp: _expand_sweep,
    ad.TraceOp: _expand_trace,
    ad.GradientOp: lambda b, op: Jacobian(b, op).expand(),
    ad.DifferentiateOp: lambda b, op: Jacobian(b, op).expand(),
    ad.JacobianOp: lambda b, op: Jacobian(b, op).expand(),
    ad.ZeroOp: lambda b, op: [tangents.zero(b, op.primal)],
    ad.MoveOp: _expand_move,
    ad.RuleOp: lambda b, op: Rule(b, op).expand(),
}
"""Each gives the values that replace its op, or None to keep the op."""
