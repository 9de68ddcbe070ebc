"""Walks over the structure of types, with no knowledge of declarations."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import is_

from xdsl.dialects.builtin import FunctionType, MemRefType, TensorType, TupleType
from xdsl.ir import Attribute

from . import ad, agg, fn


def parts_of(type: Attribute) -> Sequence[Attribute]:
    """The types that are written directly inside `type`."""
    match type:
        case agg.NamedType():
            return type.arguments.data
        case TupleType():
            return type.types.data
        case TensorType() | MemRefType():
            return (type.element_type,)
        case FunctionType():
            return (*type.inputs, *type.outputs)
        case fn.ClosureType():
            return parts_of(type.signature)
        case ad.TangentType() | ad.DerivativeType():
            return type.parameters
        case _:
            return ()


def with_parts(type: Attribute, parts: Sequence[Attribute]) -> Attribute:
    """`type` with `parts` in place of its own; the same object if they are the same."""
    if all(map(is_, parts, parts_of(type))):
        return type
    match type:
        case agg.NamedType():
            return type.get(type.symbol, parts)
        case TupleType():
            return agg.tuple_of(parts)
        case TensorType():
            return TensorType(parts[0], type.shape, type.encoding)
        case MemRefType():
            return MemRefType(parts[0], type.shape, type.layout, type.memory_space)
        case FunctionType():
            return FunctionType.from_lists(parts[: len(type.inputs)], parts[len(type.inputs) :])
        case fn.ClosureType():
            return type.new([with_parts(type.signature, parts)])
        case ad.TangentType() | ad.DerivativeType():
            return type.new(parts)
        case _:
            return type


def walk_type(type: Attribute) -> Iterator[Attribute]:
    """`type` and every type written inside it, outermost first."""
    pending = [type]
    while pending:
        yield (type := pending.pop())
        pending.extend(reversed(parts_of(type)))


def map_type(type: Attribute, convert: Callable[[Attribute], Attribute]) -> Attribute:
    """Rebuild `type` from the inside out, passing each rebuilt type through `convert`."""
    return convert(with_parts(type, [map_type(part, convert) for part in parts_of(type)]))


def substitute(type: Attribute, bindings: Mapping[str, Attribute]) -> Attribute:
    """`type` with each bound type variable replaced."""
    if not bindings:
        return type
    return map_type(
        type, lambda t: bindings.get(t.label.data, t) if isinstance(t, fn.VarType) else t
    )


def type_variables(type: Attribute) -> list[str]:
    """The variables in `type`, each once, in order of appearance."""
    return list(dict.fromkeys(t.label.data for t in walk_type(type) if isinstance(t, fn.VarType)))
