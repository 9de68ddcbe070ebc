"""Which parts of an IR type are differentiable: its floats outside closures and `nodiff` fields.

Derived types, core form's roles and every walk over a value's floats follow from these functions.
"""

from collections.abc import Sequence

from xdsl.dialects.builtin import ComplexType, MemRefType, TensorType, TupleType, VectorType
from xdsl.ir import Attribute

from . import ad, agg, core, fn
from .representations import representation_of
from .symbols import Symbols, declared_fields
from .types import parts_of, substitute


def is_varying_leaf(type: Attribute) -> bool:
    """Whether `type` is a float, or a type variable, which may stand for one."""
    return core.is_float(type) or isinstance(type, fn.VarType)


def varying_parts(symbols: Symbols, type: Attribute) -> Sequence[Attribute]:
    """The types directly inside `type` that a derivative may reach, in the order of its floats."""
    match type:
        case ad.DerivativeType():
            return (type.of,)
        case agg.NamedType() if not symbols.is_closure(type):
            declaration = symbols.declaration(type)
            bindings = declaration.bindings(type.arguments)
            fields = declared_fields(declaration)
            return [substitute(field.type, bindings) for field in fields if not field.nodiff]
        case (
            ad.TangentType()
            | TupleType()
            | TensorType()
            | MemRefType()
            | VectorType()
            | ComplexType()
        ):
            return parts_of(type)
        case _:
            return () if (held := representation_of(type)) is None else (held,)
