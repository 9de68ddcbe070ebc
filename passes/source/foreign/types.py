"""Replaces the types of other packages by their representations."""

from contextlib import suppress
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation
from xdsl.passes import ModulePass

from ....diagnostics import with_deep_stack
from ....dialects.representations import is_foreign, represented
from ....dialects.symbols import Symbols, TypeDeclaration, declared_fields
from ....dialects.types import defined_values, walk_type
from ....dialects.walking import walk
from ...support.emitter import terminator_of
from ...support.plugins import LOWERINGS, represent_types, trial_lowering


@dataclass(frozen=True)
class LowerForeignTypes(ModulePass):
    """Replaces each type of another package by its representation. The ops on it stay.

    One that has none registered is held as what the lowering of an op that makes it returns,
    provided that no other type holds it.
    """

    name = "lower-foreign-types"
    needs = ("link-prelude", "type-check", "flatten-modules")

    @with_deep_stack
    def apply(self, ctx: Context, op: ModuleOp) -> None:
        symbols, ops = Symbols(op), list(walk(op))
        represent_types(symbols, ops, inferred=_infer(symbols, ops))


def _infer(symbols: Symbols, ops: list[Operation]) -> dict[Attribute, Attribute]:
    """`type-check` took such types to have no floats, so the types that hold one would change."""
    types = {value.type for op in ops for value in defined_values(op)}
    held = {part for type in types for part in walk_type(type) if part is not type}
    for op in (op for op in ops if isinstance(op, TypeDeclaration)):
        held.update(part for field in declared_fields(op) for part in walk_type(field.type))
    unknown = {type for type in types - held if is_foreign(represented(type))}
    makers = [op for op in ops if op.name in LOWERINGS and not unknown.isdisjoint(op.result_types)]
    inferred: dict[Attribute, Attribute] = {}

    def convert(type: Attribute) -> Attribute:
        return inferred.get(type) or represented(type)

    for op in makers * len(unknown):  # A maker may need what a later one reveals.
        if unknown.isdisjoint(op.operand_types) and not unknown.isdisjoint(op.result_types):
            with suppress(Exception):  # The lowering needs to know the result's type itself.
                returned = terminator_of(trial_lowering(symbols, op, convert)).operand_types
                for type, found in zip(op.result_types, returned, strict=True):
                    if type in unknown and not any(map(is_foreign, walk_type(found))):
                        inferred[type] = found
                        unknown.remove(type)
    return inferred
