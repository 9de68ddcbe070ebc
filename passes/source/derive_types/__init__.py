"""Synthesises derived types, and normalises the spelling of every type."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation
from xdsl.passes import ModulePass

from ....diagnostics import with_deep_stack
from ....dialects import ad
from ....dialects.symbols import Symbols
from ....dialects.types import (
    convert_attributes,
    defined_values,
    parts_of,
    per_type,
    type_variables,
    with_parts,
)
from ....dialects.walking import walk
from ...pipeline import CHECKED
from .canonical import DERIVES
from .checks import check_derivative_op
from .derived import DerivedTypes, located

__all__ = ["DeriveTypes", "DerivedTypes", "check_derivative_op", "located"]


@dataclass(frozen=True)
class DeriveTypes(ModulePass):
    """Replaces `!ad.tangent` and `!ad.derivative` by ordinary types, declaring each one once.

    It removes `ad.declare` and `ad.cast`. A type that mentions a type variable stays as it is
    written, since what it drops is not yet known.
    """

    name = "derive-types"
    needs = CHECKED

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        _Respeller(DerivedTypes(Symbols(op))).run(op)


class _Respeller:
    def __init__(self, derived: DerivedTypes) -> None:
        self.derived = derived
        self._respelt = per_type(self._spelling)

    @with_deep_stack
    def run(self, module: ModuleOp) -> None:
        ops = list(walk(module))
        for op in ops:
            if op.name.startswith("ad.") and not self._is_generic(op):
                check_derivative_op(op, self.derived)
        for op in ops:
            with located(op):
                self._respell_op(op)
        for op in ops:
            if isinstance(op, ad.CastOp) and op.source.type == op.result.type:
                op.result.replace_all_uses_with(op.source)
            elif not isinstance(op, ad.DeclareOp):
                continue
            op.detach()
            op.erase()

    def _is_generic(self, op: Operation) -> bool:
        """Only `type-check` knows which of the variables in such an op are floats."""
        function = self.derived.symbols.function(op.function) if isinstance(op, ad.RuleOp) else None
        types = [function.function_type] if function else [*op.operand_types, *op.result_types]
        return any(map(type_variables, types))

    def _respell_op(self, op: Operation) -> None:
        origin = op.attributes.get(DERIVES)
        convert_attributes(op, self._respelt)
        if origin is not None:
            op.attributes[DERIVES] = origin
        for value in defined_values(op):
            value._type = self._respelt(value.type)

    def _spelling(self, type: Attribute) -> Attribute:
        if type_variables(type):
            return with_parts(type, [self._spelling(part) for part in parts_of(type)])
        return self.derived.normal(type)
