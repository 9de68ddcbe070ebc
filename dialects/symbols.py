"""The symbol table of a flat module, and the members of its named types."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from xdsl.dialects import func
from xdsl.dialects.builtin import ComplexType, ModuleOp, StringAttr, SymbolRefAttr, TupleType
from xdsl.ir import Attribute, Operation

from ..diagnostics import CompileError
from . import adt, agg, fn
from .representations import STRUCTS
from .types import substitute

_Op = TypeVar("_Op", bound=Operation)

TypeDeclaration = agg.StructOp | adt.DataOp

RecordType = agg.StructType | TupleType | ComplexType
"""The types that have `fields`."""


def symbol_name(op: Operation) -> str | None:
    name = op.get_attr_or_prop("sym_name")
    return name.data if isinstance(name, StringAttr) else None


def is_private(op: Operation) -> bool:
    visibility = op.get_attr_or_prop("sym_visibility")
    return isinstance(visibility, StringAttr) and visibility.data == "private"


def flat_name(path: str | SymbolRefAttr) -> str:
    """The name that `flatten-modules` gives to `@geometry::@flat::@f`: `geometry::flat::f`."""
    if isinstance(path, str):
        return "::".join(part.removeprefix("@").strip('"') for part in path.split("::"))
    if not path.nested_references.data:
        return path.root_reference.data
    return "::".join(part.data for part in (path.root_reference, *path.nested_references))


def declared_type(declaration: TypeDeclaration) -> agg.NamedType:
    """The type at its own parameters."""
    kind = agg.StructType if isinstance(declaration, agg.StructOp) else adt.DataType
    variables = [fn.VarType(name.data) for name in declaration.type_parameters]
    return kind.get(declaration.sym_name.data, variables)


def declared_fields(declaration: TypeDeclaration) -> Sequence[agg.FieldAttr]:
    """The fields of a struct, or of all constructors in turn."""
    if isinstance(declaration, agg.StructOp):
        return declaration.fields.data
    return [field for each in declaration.constructors for field in each.fields]


class Symbols:
    """Looks symbols up in constant time. It stays right while changes go through `add`."""

    def __init__(self, module: ModuleOp) -> None:
        self.module = module
        self._ops = {name: op for op in module.ops if (name := symbol_name(op)) is not None}
        self._reserved: dict[str, int] = {}
        self._fields: dict[Attribute, tuple[agg.FieldAttr, ...]] = {}
        self._constructors: dict[Attribute, tuple[adt.ConstructorAttr, ...]] = {}
        self._tags: dict[Attribute, dict[str, int]] = {}

    def lookup(self, symbol: str | SymbolRefAttr) -> Operation | None:
        return self._ops.get(symbol if isinstance(symbol, str) else flat_name(symbol))

    def function(self, symbol: str | SymbolRefAttr) -> func.FuncOp:
        op = self.lookup(symbol)
        assert isinstance(op, func.FuncOp), f"{symbol} is not a function"
        return op

    def functions(self) -> list[func.FuncOp]:
        return [op for op in self.module.ops if isinstance(op, func.FuncOp)]

    def fresh_name(self, wanted: str) -> str:
        """`wanted`, or `wanted` with a number, which no symbol has and no later call will give."""
        name = wanted
        while name in self._ops or name in self._reserved:
            self._reserved[wanted] = self._reserved.get(wanted, 0) + 1
            name = f"{wanted}_{self._reserved[wanted]}"
        self._reserved[name] = 0
        return name

    def add(self, op: _Op, after: Operation | None = None) -> _Op:
        """Put a declaration in the module: next to `after`, or at the end."""
        if after is not None and after.parent is self.module.body.block:
            self.module.body.block.insert_op_after(op, after)
        else:
            self.module.body.block.add_op(op)
        if (name := symbol_name(op)) is not None:
            self._ops[name] = op
        return op

    def remove(self, op: Operation) -> None:
        self._ops.pop(symbol_name(op) or "", None)
        self.module.body.block.erase_op(op)

    @contextmanager
    def shadowed_by(self, ops: Iterable[Operation]) -> Iterator[None]:
        """Meanwhile, looking up the name of one of `ops` gives that op."""
        outer, self._ops = self._ops, self._ops | {symbol_name(op) or "": op for op in ops}
        try:
            yield
        finally:
            self._ops |= outer

    def declaration(self, type: agg.NamedType) -> TypeDeclaration:
        op = self.lookup(type.symbol) or STRUCTS.get(flat_name(type.symbol))
        if not isinstance(op, TypeDeclaration):
            raise CompileError(None, f"{type.symbol} is not a declared type")
        return op

    def fields(self, type: Attribute) -> tuple[agg.FieldAttr, ...]:
        """The fields of a struct, with its type arguments filled in, or a tuple's, unnamed.

        Those of a complex number are `real` and `imag`.
        """
        if (known := self._fields.get(type)) is None:
            if isinstance(type, TupleType):
                known = tuple(agg.FieldAttr("", each) for each in type.types)
            elif isinstance(type, ComplexType):
                known = tuple(agg.FieldAttr(part, type.element_type) for part in ("real", "imag"))
            else:
                assert isinstance(type, agg.StructType), f"{type} has no fields"
                declaration = self.declaration(type)
                assert isinstance(declaration, agg.StructOp)
                known = self._instantiate(type, declaration.fields.data)
            self._fields[type] = known
        return known

    def field_position(self, type: Attribute, key: agg.Key) -> int | None:
        """Which field of a struct or tuple `key` selects, if any."""
        fields = self.fields(type)
        if isinstance(key, int):
            return key if 0 <= key < len(fields) else None
        return next((i for i, field in enumerate(fields) if key and field.label.data == key), None)

    def known_position(self, type: Attribute, key: agg.Key) -> int:
        """As `field_position`, in a module that passes `type-check`."""
        position = self.field_position(type, key)
        assert position is not None, f"{type} has no field {key!r}"
        return position

    def constructors(self, type: Attribute) -> tuple[adt.ConstructorAttr, ...]:
        """The constructors of a data type, with its type arguments filled in."""
        if (known := self._constructors.get(type)) is None:
            assert isinstance(type, adt.DataType), f"{type} has no constructors"
            declaration = self.declaration(type)
            assert isinstance(declaration, adt.DataOp)
            known = self._constructors[type] = tuple(
                adt.ConstructorAttr(each.label.data, self._instantiate(type, each.fields.data))
                for each in declaration.constructors
            )
        return known

    def tag(self, type: Attribute, constructor: str) -> int | None:
        """The position of a constructor in its type, if the type has it."""
        if (tags := self._tags.get(type)) is None:
            labels = (each.label.data for each in self.constructors(type))
            tags = self._tags[type] = {label: tag for tag, label in enumerate(labels)}
        return tags.get(constructor)

    def constructor(self, type: Attribute, name: str) -> adt.ConstructorAttr:
        tag = self.tag(type, name)
        assert tag is not None, f"{type} has no constructor {name!r}"
        return self.constructors(type)[tag]

    def is_closure(self, type: Attribute) -> bool:
        """Whether `type` is a data type that `defunctionalize` made."""
        return isinstance(type, adt.DataType) and adt.CLOSURE in self.declaration(type).attributes

    def _instantiate(
        self, type: agg.NamedType, fields: Sequence[agg.FieldAttr]
    ) -> tuple[agg.FieldAttr, ...]:
        bindings = self.declaration(type).bindings(type.arguments)
        return tuple(field.with_type(substitute(field.type, bindings)) for field in fields)
