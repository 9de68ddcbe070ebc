"""Passes that put the types and derivative rules of other packages in Tanoak's own terms."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, TypeAttribute

from ....dialects.representations import is_foreign
from ....dialects.symbols import TypeDeclaration, declared_fields
from ....dialects.types import defined_values, parts_of, per_type
from ....dialects.walking import walk


def has_foreign_types(module: ModuleOp) -> bool:
    @per_type
    def mentions(type: Attribute) -> bool:
        return is_foreign(type) or any(map(mentions, parts_of(type)))

    for op in walk(module):
        types = [*(value.type for value in defined_values(op)), *op.properties.values()]
        types += (f.type for f in declared_fields(op)) if isinstance(op, TypeDeclaration) else ()
        if any(isinstance(type, TypeAttribute) and mentions(type) for type in types):
            return True
    return False
