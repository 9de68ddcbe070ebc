"""Infers what LLVM's opaque pointers point at, by Steensgaard's unification.

Pointers that may meet share a `Memory`, which lists the types that are loaded from it or stored to
it. If there is one such type, a pointer is a memref of it. Otherwise memory is cut into *cells* the
size of the smallest, each a tuple of a tag and a place for every type. The tag says which was last
stored, so reading bits as another type is a fault and never a wrong number.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    FunctionType,
    MemRefType,
    StridedLayoutAttr,
    SymbolRefAttr,
    i8,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import IsTerminator

from .....dialects import agg
from .....dialects.numbers import is_number
from .....dialects.reachability import explore
from .....dialects.symbols import Symbols
from .....dialects.types import parts_of, per_type, with_parts
from .....dialects.walking import walk
from .layout import members_of, scalar_types, size_of

POINTER = llvm.LLVMPointerType()


def _parts(type: Attribute) -> Sequence[Attribute]:
    return [*scalar_types(type)] if members_of(type) is not None else parts_of(type)


def has_llvm_type(type: Attribute) -> bool:
    return any(each.name.startswith("llvm.") for each in explore([type], _parts))


def is_pointer(type: Attribute) -> bool:
    return isinstance(type, llvm.LLVMPointerType)


def plain(scalar: Attribute) -> Attribute:
    """Address spaces make no difference here."""
    return POINTER if is_pointer(scalar) else scalar


@dataclass(eq=False)
class Memory:
    """What some pointers may point at."""

    accessed: dict[Attribute, None] = field(default_factory=dict)
    pointee: "Memory | None" = None
    """That of the pointers that are stored in it."""
    merged_into: "Memory | None" = None

    @property
    def root(self) -> "Memory":
        root = self
        while root.merged_into is not None:
            root = root.merged_into
        if root is not self:
            self.merged_into = root
        return root

    def merge(self, other: "Memory") -> None:
        kept, gone = self.root, other.root
        if kept is not gone:
            gone.merged_into = kept
            kept.accessed |= gone.accessed
            if kept.pointee and gone.pointee:
                kept.pointee.merge(gone.pointee)
            kept.pointee = kept.pointee or gone.pointee

    # What follows is for a root, once nothing more is merged.

    @cached_property
    def scalars(self) -> list[Attribute]:
        """The types that a cell holds. No memref can hold pointers that lead back to it."""
        onward = explore([self.root], lambda each: [each.pointee.root] if each.pointee else [])
        is_recursive = any(each.pointee and each.pointee.root is self for each in onward)
        held = [each for each in self.accessed if is_number(each)]
        return held + [POINTER] * (POINTER in self.accessed and not is_recursive) or [i8]

    @cached_property
    def cell_size(self) -> int:
        return min(map(size_of, self.scalars))

    @cached_property
    def type(self) -> MemRefType:
        """That of a pointer to it."""
        held = [
            self.pointee.root.type if self.pointee and each == POINTER else each
            for each in self.scalars
        ]
        cell = held[0] if len(held) == 1 else agg.tuple_of([i8, *held])
        return MemRefType(cell, [DYNAMIC_INDEX], StridedLayoutAttr([1], None))


class Pointers:
    """The `Memory` of each value that holds pointers. All those in one value share it."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.by_type: dict[Attribute, Memory] = {}
        """For the type that a pointer is given, a memory whose cells are laid out so."""
        self.accessed_types: dict[Operation, Attribute] = {}
        """What each load and store moves, as LLVM spells it."""
        self._memories: dict[Hashable, Memory] = {}
        self._holds_pointer = per_type(lambda type: any(map(is_pointer, explore([type], _parts))))
        for function in symbols.functions():
            for op in walk(function):
                self._visit(op, function)

    def memory(self, key: Hashable) -> Memory:
        """`key` is a value, a global, or a function and the position of a result."""
        return self._memories.setdefault(key, Memory()).root

    def raised(self, type: Attribute, key: Hashable = None) -> Attribute:
        if is_pointer(type):
            self.by_type[self.memory(key).type] = self.memory(key)
            return self.memory(key).type
        if (members := members_of(type)) is not None:
            return agg.tuple_of(self.raised(member, key) for member in members)
        return with_parts(type, [self.raised(part, key) for part in parts_of(type)])

    def signature(self, function: func.FuncOp) -> FunctionType:
        """Call this once the function's values have their new types."""
        if function.is_declaration:
            return function.function_type
        outputs = enumerate(function.function_type.outputs)
        results = [self.raised(type, (function, position)) for position, type in outputs]
        return FunctionType.from_lists(function.body.blocks[0].arg_types, results)

    def _visit(self, op: Operation, function: func.FuncOp) -> None:
        callee = op.properties.get("callee")
        if op.name == "llvm.load":
            self._access(op, op.operands[0], op.results[0])
        elif op.name == "llvm.store":
            self._access(op, op.operands[1], op.operands[0])
        elif isinstance(op, llvm.AddressOfOp):
            self._unify([op.result], [self.symbols.lookup(op.global_name)])
        elif op.name in ("func.return", "llvm.return"):
            self._unify(op.operands, ((function, n) for n in range(len(op.operands))))
        elif isinstance(callee, SymbolRefAttr):
            called = self.symbols.lookup(callee)
            if isinstance(called, func.FuncOp) and not called.is_declaration:
                self._unify(op.operands, called.args)
                self._unify(op.results, ((called, n) for n in range(len(op.results))))
            elif callee.root_reference.data in ("memcpy", "memmove", "memset"):
                self._unify_by_position(op)
        elif op is not function and not (op.has_trait(IsTerminator) and not op.successors):
            self._unify_by_position(op)

    def _access(self, op: Operation, pointer: SSAValue, value: SSAValue) -> None:
        self.accessed_types[op] = value.type
        memory = self.memory(pointer)
        memory.accessed |= dict.fromkeys(map(plain, scalar_types(value.type)))
        if self._holds_pointer(value.type):
            memory.pointee = memory.pointee or Memory()
            memory.pointee.merge(self.memory(value))

    def _unify(self, values: Iterable[SSAValue], keys: Iterable[Hashable]) -> None:
        for value, key in zip(values, keys, strict=False):
            if self._holds_pointer(value.type):
                self.memory(value).merge(self.memory(key))

    def _unify_by_position(self, op: Operation) -> None:
        """Control flow passes values on in order. If the counts differ, any pointer may be any."""
        rows = ([v for v in row if self._holds_pointer(v.type)] for row in _rows_of_values(op))
        first, *others = [row for row in rows if row] or [[]]
        if others and all(len(row) == len(first) for row in others):
            for row in others:
                self._unify(first, row)
        else:
            values = [*first, *(value for row in others for value in row)]
            self._unify(values, values[1:])


def _rows_of_values(op: Operation) -> Iterator[Sequence[SSAValue]]:
    yield from (op.operands, op.results, [each for block in op.successors for each in block.args])
    for region in op.regions:
        yield region.blocks[0].args if region.blocks else ()
        ends = (block.last_op for block in region.blocks)
        yield from (end.operands for end in ends if end is not None and not end.successors)
