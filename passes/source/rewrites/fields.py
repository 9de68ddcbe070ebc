"""What a fold must know of the field that it looks through."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import MemRefType, ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue

from ....diagnostics import CompileError
from ....dialects import agg, fn
from ....dialects.reachability import explore
from ....dialects.symbols import Symbols, TypeDeclaration, declared_fields
from ....dialects.types import parts_of, substitute
from ..derive_types import DerivedTypes
from ..flatten_modules import FlattenModules, is_linked_and_flat
from ..link_prelude import link_imports


class Field(NamedTuple):
    position: int
    stops: bool
    """Whether a value loses its derivative there."""


class Fields:
    """Finds fields in a module that may have imports and nested modules, which stay as they are."""

    def __init__(self, context: Context, module: ModuleOp) -> None:
        copies: dict[SSAValue, SSAValue] = {}
        if not is_linked_and_flat(module):
            link_imports(context, module := module.clone(copies))
            FlattenModules().apply(context, module)
        self._resolved = {_spelling(value): copy.type for value, copy in copies.items()}
        types = [op.clone() for op in module.ops if isinstance(op, TypeDeclaration)]
        self.derived = DerivedTypes(Symbols(ModuleOp(types)))

    def find(self, whole: SSAValue, key: agg.Key, constructor: str | None = None) -> Field | None:
        """None if the type is not known, or if only the field itself can do what it does."""
        symbols = self.derived.symbols
        try:
            type = self.derived.normal(self._type_of(whole))
            if constructor is None:
                fields, position = symbols.fields(type), symbols.known_position(type, key)
            else:
                fields, position = symbols.constructor(type, constructor).fields.data, int(key)
            field = fields[position]
            if field.nodiff and self._may_hold_memory(field.type):
                return None  # Memory that moves between two such fields keeps its identity.
            return Field(position, field.nodiff and self.derived.is_differentiable(field.type))
        except CompileError:
            return None  # A nested pipeline hides the declarations of other modules.

    def _type_of(self, value: SSAValue) -> Attribute:
        return self._resolved.get(_spelling(value), value.type) if self._resolved else value.type

    def _may_hold_memory(self, type: Attribute) -> bool:
        symbols = self.derived.symbols

        def parts(outer: Attribute) -> Sequence[Attribute]:
            if not isinstance(outer, agg.NamedType):
                return parts_of(outer)
            declaration = symbols.declaration(outer)
            bindings = declaration.bindings(outer.arguments)
            return [substitute(field.type, bindings) for field in declared_fields(declaration)]

        kinds = MemRefType | fn.VarType | fn.ClosureType
        return any(isinstance(t, kinds) or symbols.is_closure(t) for t in explore([type], parts))


def _spelling(value: SSAValue) -> tuple[Operation | None, Attribute]:
    """A value's type, with the module in which its symbols are looked up."""
    op = value.owner.parent_op()
    while op is not None and not isinstance(op, ModuleOp):
        op = op.parent_op()
    return op, value.type
