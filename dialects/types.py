"""Traversal and substitution of types, with no knowledge of declarations."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import is_
from typing import TypeVar, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    ComplexType,
    FunctionType,
    MemRefType,
    NoneType,
    TensorType,
    TupleType,
    VectorType,
)
from xdsl.ir import Attribute, Operation, SSAValue, TypeAttribute

from . import ad, adt, agg, fn

_Answer = TypeVar("_Answer")


def per_type(ask: Callable[[Attribute], _Answer]) -> Callable[[Attribute], _Answer]:
    """Cache by identity, which is far cheaper than hashing a type."""
    answers: dict[int, tuple[Attribute, _Answer]] = {}

    def cached(type: Attribute) -> _Answer:
        if (known := answers.get(id(type))) is None:
            known = answers[id(type)] = type, ask(type)  # Kept alive, or its id could be reused.
        return known[1]

    return cached


def parts_of(type: Attribute) -> Sequence[Attribute]:
    """The types that are written directly inside `type`."""
    match type:
        case agg.NamedType():
            return type.arguments.data
        case TupleType():
            return type.types.data
        case TensorType() | MemRefType() | VectorType() | ComplexType():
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
        case VectorType():
            return VectorType(parts[0], type.shape, type.scalable_dims)
        case MemRefType():
            return MemRefType(parts[0], type.shape, type.layout, type.memory_space)
        case FunctionType():
            return FunctionType.from_lists(parts[: len(type.inputs)], parts[len(type.inputs) :])
        case fn.ClosureType():
            return type.new([with_parts(type.signature, parts)])
        case ad.TangentType() | ad.DerivativeType() | ComplexType():
            return type.new(parts)
        case _:
            return type


def with_scalar(type: Attribute, scalar: Attribute) -> Attribute:
    """`scalar`, in the shape of `type` if that is a tensor or a vector."""
    return with_parts(type, [scalar]) if isinstance(type, TensorType | VectorType) else scalar


def walk_type(type: Attribute) -> Iterator[Attribute]:
    """`type` and every type written inside it, outermost first."""
    pending = [type]
    while pending:
        yield (type := pending.pop())
        pending.extend(reversed(parts_of(type)))


def map_type(type: Attribute, convert: Callable[[Attribute], Attribute]) -> Attribute:
    """Rebuild `type` from the inside out, passing each rebuilt type through `convert`."""
    return convert(with_parts(type, [map_type(part, convert) for part in parts_of(type)]))


def vector_as_tensor(type: Attribute) -> Attribute:
    """The tensor that holds a vector of fixed size. Any other type stays as it is."""
    is_fixed = isinstance(type, VectorType) and not type.get_num_scalable_dims()
    return (
        TensorType(type.element_type, type.shape)
        if isinstance(type, VectorType) and is_fixed
        else type
    )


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


def is_derived(type: Attribute) -> bool:
    return isinstance(type, ad.TangentType | ad.DerivativeType)


def held_types(type: Attribute) -> Iterator[Attribute]:
    """As `walk_type`, but not into a closure's signature or what a type is derived from."""
    yield type
    if not (is_derived(type) or isinstance(type, fn.ClosureType)):
        for part in parts_of(type):
            yield from held_types(part)


def without_closures(type: Attribute, is_closure: Callable[[Attribute], bool]) -> Attribute:
    """`type` with `none` for each closure, be it a `!fn.closure` or data that stands for one.

    Types that differ only in their closures have the same derived types: those of this one.
    """
    return map_type(
        type, lambda t: NoneType() if isinstance(t, fn.ClosureType) or is_closure(t) else t
    )


def defined_values(op: Operation) -> Iterator[SSAValue]:
    """The results of `op`, and the arguments of its own blocks."""
    yield from op.results
    for region in op.regions:
        for block in region.blocks:
            yield from block.args


def convert_attributes(op: Operation, convert: Callable[[Attribute], Attribute]) -> None:
    """Pass each type among the attributes of `op`, those of declared fields too, to `convert`."""

    def converted(attribute: Attribute) -> Attribute:
        match attribute:
            case TypeAttribute():
                return convert(attribute)
            case agg.FieldAttr():
                return attribute.with_type(convert(attribute.type))
            case adt.ConstructorAttr():
                return attribute.new([attribute.label, converted(attribute.fields)])
            case ArrayAttr():
                return ArrayAttr(map(converted, cast(ArrayAttr[Attribute], attribute)))
            case _:
                return attribute

    for attributes in (op.properties, op.attributes):
        for key, attribute in attributes.items():
            attributes[key] = converted(attribute)
