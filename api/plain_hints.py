"""What loaded modules declare about plain values, which carry no types of their own.

`zero`, `move` and `ravel` must know which floats are `nodiff`. They tell a struct by its field
names and a constructor by its name and number of fields. The latest module loaded wins.
"""

from collections.abc import Hashable, Iterable

from xdsl.dialects.builtin import MemRefType, ModuleOp, TensorType, TupleType
from xdsl.ir import Attribute

from ..dialects import adt, agg, core
from ..dialects.types import type_variables
from ..frontend.classes import ANYTHING, Hint, Hints
from ..frontend.markers import nodiff
from ..passes.derive_types import DerivedTypes
from .tree_parts import PLAIN, PLAIN_FIELDS

_CONSTANT = Hints(marks=(nodiff,))


def learn_declarations(module: ModuleOp, derived: DerivedTypes) -> None:
    def hints(type: Attribute) -> Hints:
        if not type_variables(type) and not derived.is_differentiable(derived.normal(type)):
            return _CONSTANT
        if isinstance(type, TupleType):
            return _row(map(hints, type.types))
        if isinstance(type, TensorType | MemRefType):
            nested = hints(type.element_type)
            for _ in type.get_shape():
                nested = Hints((Hint(list, (nested,)),))
            return nested
        return Hints((Hint(float),)) if core.is_float(type) else ANYTHING

    def of_field(field: agg.FieldAttr) -> Hints:
        return _CONSTANT if field.nodiff else hints(field.type)

    known: dict[Hashable, dict[str, Hints]] = {}
    for op in module.ops:
        if isinstance(op, agg.StructOp):
            fields = {field.label.data: of_field(field) for field in op.fields}
            kept = {name: each for name, each in fields.items() if each is not _CONSTANT}
            known.setdefault(frozenset(kept), kept)
            known[frozenset(fields)] = fields
        elif isinstance(op, adt.DataOp):
            for each in op.constructors:
                row = [of_field(field) for field in each.fields]
                kept = [hints for hints in row if hints is not _CONSTANT]
                known.setdefault((each.label.data, len(kept)), {each.label.data: _row(kept)})
                known[each.label.data, len(row)] = {each.label.data: _row(row)}
    PLAIN_FIELDS.update(known)


def _row(items: Iterable[Hints]) -> Hints:
    return Hints((Hint(tuple, (*items,)),), marks=(PLAIN,))
