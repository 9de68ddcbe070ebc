"""Rewrites every `ad` op in terms of the simplest `ad.jvp` and `ad.vjp`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from ...diagnostics import CompileError, Note, with_deep_stack
from ...dialects import ad, adt, agg, fn
from ...dialects.leaves import UnsupportedType
from ...dialects.symbols import Symbols, declared_fields
from ...dialects.types import is_derived, type_variables, walk_type
from ...dialects.verification import walk
from ..derive_types import DerivedTypes, check_derivative_op, located
from ..derive_types.checks import result_groups
from ..emitter import Values, name_value
from ..pipeline import FIRST_ORDER, TO_CORE
from . import tangents
from .builder import Builder
from .jacobians import Jacobian
from .rules import Rule
from .sweeps import Sweeps


@dataclass(frozen=True)
class ExpandRequests(ModulePass):
    """Leaves only `ad.jvp` and `ad.vjp`, by whole parameters of plain types that hold no memory.

    Paths, whole derivatives, memory, `ad.zero` and `ad.move` become ordinary code, generated per
    type. Each `ad.rule` gets both its functions.
    """

    name = "expand-requests"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        _expand_module(op)


@with_deep_stack
def _expand_module(module: ModuleOp) -> None:
    ops = list(walk(module))
    pending = [op for op in ops if type(op) in _EXPANSIONS and ad.EXPANDED not in op.attributes]
    if not pending:
        return
    _require_earlier_passes(ops[1:], pending)
    b = Builder(DerivedTypes(Symbols(module)))
    for op in pending:
        check_derivative_op(op, b.derived)
    _require_one_rule_each(ops)
    for op in pending:
        b.point, b.location = InsertPoint.before(op), op.location
        with located(op):
            try:
                values = _EXPANSIONS[type(op)](b, op)
                b.write_functions()
            except UnsupportedType as error:
                raise CompileError(op, str(error)) from None
        if values is not None:
            for result, value in zip(op.results, values, strict=True):
                result.replace_all_uses_with(name_value(value, result.name_hint))
            op.detach()
            op.erase()


def _expand_sweep(b: Builder, op: ad.JvpOp | ad.VjpOp) -> Values:
    sweeps = Sweeps(b, op, several=False)
    values, slopes = result_groups(sweeps.function.function_type.outputs.data, b.derived)
    if isinstance(op, ad.JvpOp):
        for point, direction in zip(sweeps.points, op.vectors, strict=True):
            tangents.check_shape(b, point, direction, "direction")
        seen, derivatives = sweeps.forward(range(len(op.vectors)), op.vectors)
        return b.gather([sweeps.finish(seen), derivatives], [values, slopes], op.result_types)
    (seeds,) = b.spread(op.vectors, [slopes])
    seen, derivatives = sweeps.reverse(seeds)
    for result, seed in zip(b.differentiable(seen), seeds, strict=True):
        tangents.check_shape(b, result, seed, "seed")
    return [*b.gather([sweeps.finish(seen)], [values], op.result_types), *derivatives]


_EXPANSIONS: dict[type[Operation], Callable[[Builder, Any], Values | None]] = {
    ad.JvpOp: _expand_sweep,
    ad.VjpOp: _expand_sweep,
    ad.GradientOp: lambda b, op: Jacobian(b, op).expand(),
    ad.DifferentiateOp: lambda b, op: Jacobian(b, op).expand(),
    ad.ZeroOp: lambda b, op: [tangents.zero(b, op.primal)],
    ad.MoveOp: lambda b, op: [tangents.move(b, op.primal, op.direction, op.scale)],
    ad.RuleOp: lambda b, op: Rule(b, op).expand(),
}
"""Each gives the values that replace its op, or None to keep the op."""


def _require_earlier_passes(ops: Sequence[Operation], pending: Sequence[Operation]) -> None:
    requests = set(pending)
    needs = [(needed, op) for op in ops if (needed := _earlier_pass(op, op in requests))]
    if needs:
        needed, op = min(needs, key=lambda need: (*FIRST_ORDER, *TO_CORE).index(need[0]))
        raise CompileError(op, f"'{needed}' must run before 'expand-requests'")


def _earlier_pass(op: Operation, is_request: bool) -> str | None:
    """The pass that removes `op`, or something in its types, if that must come first."""
    types = [*op.operand_types, *op.result_types] if is_request else []
    match op:
        case fn.ImportOp():
            return "link-prelude"
        case adt.MatchOp():
            return "lower-match"
        case ModuleOp() | fn.CallOp():
            return "monomorphize"
        case fn.LambdaOp() | fn.RefOp() | fn.ApplyOp():
            return "defunctionalize"
        case ad.CastOp() | ad.DeclareOp():
            return "derive-types"
        case func.FuncOp():
            types = [op.function_type]
        case agg.StructOp() | adt.DataOp() if not op.type_parameters:
            types = [field.type for field in declared_fields(op)]
        case _:
            pass
    if any(map(type_variables, types)):
        return "monomorphize"
    parts = [part for type in types for part in walk_type(type)]
    if any(isinstance(part, fn.ClosureType) for part in parts):
        return "defunctionalize"
    return "derive-types" if any(map(is_derived, parts)) else None


def _require_one_rule_each(ops: Sequence[Operation]) -> None:
    first: dict[object, Operation] = {}
    for op in ops:
        if isinstance(op, ad.RuleOp) and first.setdefault(op.function, op) is not op:
            note = Note(first[op.function], "the first is here")
            raise CompileError(op, f"{op.function} has a rule already", note)
