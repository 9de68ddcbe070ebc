"""Kind checking: types must be declared, fully applied, and of finite size."""

from collections.abc import Iterator
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, MemRefType, StridedLayoutAttr, TupleType
from xdsl.ir import Attribute, Operation, TypeAttribute

from ....diagnostics import Diagnostic, Note, did_you_mean
from ....dialects import ad, agg, fn
from ....dialects.symbols import Symbols, TypeDeclaration, declared_fields, flat_name, symbol_name
from ....dialects.types import defined_values, is_derived, parts_of, per_type
from ...analysis.components import components
from ...support.members import counted, declaration_notes


class Flaw(NamedTuple):
    message: str
    notes: tuple[Note, ...] = ()


class Summary(NamedTuple):
    """What a type holds, at any depth of its spelling."""

    flaws: tuple[Flaw, ...]
    variables: tuple[str, ...]
    is_derived: bool


ALREADY_REPORTED = Flaw("")
"""The flaw of a type whose declaration is malformed."""


class Kinds:
    def __init__(self, symbols: Symbols, malformed: set[Operation]) -> None:
        self._symbols = symbols
        self._malformed = malformed
        self.summary = per_type(self._summarise)

    def _summarise(self, type: Attribute) -> Summary:
        parts = [self.summary(part) for part in parts_of(type)]
        flaws = [*self._own_flaws(type), *(flaw for part in parts for flaw in part.flaws)]
        own = [type.label.data] if isinstance(type, fn.VarType) else []
        variables = [*own, *(name for part in parts for name in part.variables)]
        return Summary(
            tuple(dict.fromkeys(flaws)),
            tuple(dict.fromkeys(variables)),
            is_derived(type) or any(part.is_derived for part in parts),
        )

    def variables_of(self, declaration: Operation) -> tuple[str, ...]:
        """The type variables that may be used inside a declaration."""
        if declaration in self._malformed:
            written = declaration.properties.get("function_type")
            return () if written is None else self.summary(written).variables
        if isinstance(declaration, TypeDeclaration):
            return tuple(name.data for name in declaration.type_parameters)
        if isinstance(declaration, func.FuncOp):
            return self.summary(declaration.function_type).variables
        return ()

    def flaws(self, type: Attribute, bound: tuple[str, ...]) -> Iterator[Flaw]:
        summary = self.summary(type)
        yield from summary.flaws
        for name in summary.variables:
            if name not in bound:
                hint = did_you_mean(name, bound) or (
                    "; a function's signature or a declaration's parameters must introduce it"
                )
                yield Flaw(f"type variable '{name}' is not bound{hint}")

    def _own_flaws(self, type: Attribute) -> Iterator[Flaw]:
        for part in parts_of(type):
            if not isinstance(part, TypeAttribute):
                yield Flaw(f"expected a type in {type}, found {part}")
        if isinstance(type, MemRefType) and _has_stray_strides(type):
            yield Flaw(f"{type} must have one stride per dimension")
        if not isinstance(type, agg.NamedType):
            return
        name = flat_name(type.symbol)
        declaration = self._symbols.lookup(name)
        notes = tuple(declaration_notes(self._symbols, type))
        if declaration is None:
            types = (op for op in self._symbols.module.ops if isinstance(op, TypeDeclaration))
            yield Flaw(
                f"unknown type @{name}{did_you_mean(name, filter(None, map(symbol_name, types)))}"
            )
        elif not isinstance(declaration, TypeDeclaration):
            yield Flaw(
                f"expected a type, found @{name}, which is declared by {declaration.name}", notes
            )
        elif declaration in self._malformed:
            yield ALREADY_REPORTED
        elif declaration.name != type.name:
            yield Flaw(f"expected !{declaration.name}<@{name}>, found !{type.name}<@{name}>", notes)
        elif len(type.arguments) != len(declaration.type_parameters):
            expected = counted(len(declaration.type_parameters), "type argument")
            yield Flaw(f"@{name}: expected {expected}, found {len(type.arguments)}", notes)

    def infinite_structs(self) -> Iterator[Diagnostic]:
        """An error for each set of structs that hold one another with no data type between."""
        structs = [
            op
            for op in self._symbols.module.ops
            if isinstance(op, agg.StructOp) and op not in self._malformed
        ]
        held: dict[Operation, set[str]] = {op: set() for op in structs}
        """The type parameters whose values a struct holds directly."""

        def inline(type: Attribute) -> Iterator[Attribute]:
            yield type
            if isinstance(type, TupleType) or is_derived(type):
                for part in parts_of(type):
                    yield from inline(part)
            elif isinstance(type, agg.StructType):
                declaration = self._symbols.lookup(type.symbol)
                if isinstance(declaration, agg.StructOp) and declaration in held:
                    for name, part in zip(
                        declaration.type_parameters, type.arguments, strict=False
                    ):
                        if name.data in held[declaration]:
                            yield from inline(part)

        def contents(op: agg.StructOp) -> Iterator[Attribute]:
            return (part for field in op.fields for part in inline(field.type))

        generic = [op for op in structs if op.type_parameters]
        changed = True
        while changed:
            changed = False
            for op in generic:
                names = {part.label.data for part in contents(op) if isinstance(part, fn.VarType)}
                changed |= names != held[op]
                held[op] = names

        def inner_structs(op: agg.StructOp) -> list[agg.StructOp]:
            named = (part for part in contents(op) if isinstance(part, agg.StructType))
            found = (self._symbols.lookup(part.symbol) for part in named)
            return [each for each in found if isinstance(each, agg.StructOp) and each in held]

        order = {op: position for position, op in enumerate(structs)}
        for component in components(structs, inner_structs):
            first, *others = sorted(component, key=order.__getitem__)
            if others or first in inner_structs(first):
                yield Diagnostic.at(
                    first,
                    f"struct @{first.sym_name.data} contains itself, so it has no finite value; "
                    "recurse through an adt.data or a tensor",
                    *(Note(op, f"through @{op.sym_name.data}") for op in others),
                )


def written_types(op: Operation) -> Iterator[Attribute]:
    """The types that a well-formed op introduces. Those of its operands belong to other ops."""
    if isinstance(op, TypeDeclaration):
        yield from (field.type for field in declared_fields(op))
    elif isinstance(op, ad.DeclareOp):
        yield op.type
    elif isinstance(signature := op.properties.get("function_type"), FunctionType):
        yield from parts_of(signature)
    for value in defined_values(op):
        yield value.type


def _has_stray_strides(type: MemRefType) -> bool:
    layout = type.layout
    return isinstance(layout, StridedLayoutAttr) and len(layout.strides) != type.get_num_dims()
