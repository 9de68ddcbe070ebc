"""The `llvm` ops on pointers. A pointer is a view from its address to the end of its allocation."""

from collections.abc import Callable
from functools import reduce
from typing import Any

from xdsl.dialects import arith, llvm, memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IntegerAttr,
    IntegerType,
    MemRefType,
    StringAttr,
    TensorType,
    TupleType,
    UnitAttr,
    i8,
)
from xdsl.ir import Attribute, Operation, SSAValue

from .....diagnostics import Fault
from .....dialects import agg, core
from .....dialects.numbers import is_number, width_of
from .....dialects.types import parts_of
from .....dialects.upstream.memref import CastOp, CopyOp, GlobalOp
from .....dialects.upstream.vector import integers
from ....support.emitter import Values, constant_of
from ...expand_requests import arrays
from ..conversion import Unsupported
from .builder import RULES, Builder
from .layout import members_of, offsets_of, scalar_types, size_of
from .pointers import Memory, plain

_EMPTY, _CONTINUED = 0, -1
"""The tags of a cell that holds zeros, and of one that holds the rest of a wider value."""

_ZEROS = {"llvm.mlir.zero", "llvm.mlir.undef", "llvm.mlir.poison"}


def _cells(b: Builder, pointer: SSAValue, size: SSAValue) -> SSAValue:
    """A number of bytes, as a number of cells."""
    cell_size = b.memory(pointer).cell_size
    if (known := constant_of(size)) is not None and known % cell_size == 0:
        return b.index(int(known) // cell_size)
    unit = b.index(cell_size)
    is_whole = b.compare("eq", b.apply(arith.RemSIOp, size, unit), b.index(0))
    b.check(
        is_whole, Fault.VALUE, f"{{}} bytes are no whole number of {cell_size}-byte values", size
    )
    return b.apply(arith.DivSIOp, size, unit)


def _view(
    b: Builder, pointer: SSAValue, skipped: SSAValue, count: SSAValue | None = None
) -> SSAValue:
    """`count` cells after the first `skipped`, or all the rest."""
    _, offset, size, _ = b.insert(memref.ExtractStridedMetaDataOp(pointer)).results
    start, length = b.add(offset, skipped), count or b.sub(size, skipped)
    return b.value(
        memref.ReinterpretCastOp.from_dynamic(pointer, [start], [length], [1], pointer.type)
    )


def _allocate(b: Builder, op: Operation, size: SSAValue) -> Values:
    """The new memory holds zeros."""
    memory, type = b.memory(op.results[0]), b.memory(op.results[0]).type
    if (known := constant_of(size)) is not None and known >= 0:
        shape, sizes = [int(known) // memory.cell_size], []
    else:
        shape, sizes = [DYNAMIC_INDEX], [b.apply(arith.DivSIOp, size, b.index(memory.cell_size))]
    buffer = b.value(memref.AllocOp(sizes, [], MemRefType(type.element_type, shape)))
    return [b.convert(CastOp, buffer, type)]


def _times(b: Builder, count: SSAValue, size: int) -> SSAValue:
    known = constant_of(count)
    return b.mul(b.as_index(count), b.index(size)) if known is None else b.index(int(known) * size)


@RULES.of("llvm.alloca")
def _alloca(b: Builder, op: llvm.AllocaOp) -> Values:
    return _allocate(b, op, _times(b, op.size, size_of(op.elem_type)))


@RULES.of("llvm.getelementptr")
def _element_pointer(b: Builder, op: llvm.GEPOp) -> Values:
    dynamic, cell_size = iter(op.ssa_indices), b.memory(op.ptr).cell_size
    type: Any = llvm.LLVMArrayType(0, op.elem_type)
    constant, in_cells, in_bytes = 0, list[SSAValue](), list[SSAValue]()
    for index in integers(op.rawConstantIndices):
        if isinstance(type, llvm.LLVMStructType):
            constant, type = constant + offsets_of(type)[index], type.types.data[index]
            continue
        stride = size_of(type := type.type)
        if index != llvm.GEP_USE_SSA_VAL:
            constant += index * stride
        elif stride % cell_size:
            in_bytes.append(_times(b, next(dynamic), stride))
        else:
            in_cells.append(_times(b, next(dynamic), stride // cell_size))
    cells = _cells(b, op.ptr, reduce(b.add, in_bytes, b.index(constant)))
    return [_view(b, op.ptr, reduce(b.add, in_cells, cells))]


class _Scalar:
    """A number or a pointer, some bytes after a pointer."""

    def __init__(self, b: Builder, pointer: SSAValue, offset: int, type: Attribute) -> None:
        memory: Memory = b.memory(pointer)
        if plain(type) not in memory.scalars:
            size_of(type)
            raise Unsupported("cannot keep a pointer in memory that it may point at")
        if offset % memory.cell_size:
            raise Unsupported(f"cannot reach the {type} at byte {offset}")
        self._b, self._pointer, self._type = b, pointer, type
        first, count = offset // memory.cell_size, size_of(type) // memory.cell_size
        self._places = [b.index(first + step) for step in range(count)]
        self._cell = memory.type.element_type
        self._tag = memory.scalars.index(plain(type)) + 1

    def load(self) -> SSAValue:
        b = self._b
        first, *rest = (arrays.read(b, self._pointer, [place]) for place in self._places)
        if not isinstance(self._cell, TupleType):
            return first

        def has_tags(*tags: int) -> SSAValue:
            found = (b.get(b.symbols, cell, 0) for cell in (first, *rest))
            tests = (
                b.compare("eq", x, b.constant(n, i8)) for x, n in zip(found, tags, strict=True)
            )
            return reduce(lambda p, q: b.apply(arith.AndIOp, p, q), tests)

        is_stored = has_tags(self._tag, *[_CONTINUED] * len(rest))
        is_empty = has_tags(*[_EMPTY] * len(self._places))
        message = f"this reads memory as {self._type}, but another type was stored there"
        b.check(b.apply(arith.OrIOp, is_stored, is_empty), Fault.VALUE, message)
        return b.get(b.symbols, first, self._tag)

    def store(self, value: SSAValue) -> None:
        b, cells = self._b, [value]
        if isinstance(self._cell, TupleType):
            tags = [self._tag, *[_CONTINUED] * (len(self._places) - 1)]
            cells = [b.value(agg.WithOp(b.zero(self._cell), 0, b.constant(n, i8))) for n in tags]
            cells[0] = b.value(agg.WithOp(cells[0], self._tag, value))
        for place, cell in zip(self._places, cells, strict=True):
            arrays.write(b, self._pointer, [place], cell)


@RULES.of("llvm.load")
def _load(b: Builder, op: llvm.LoadOp) -> Values:
    def load(type: Attribute, raised: Attribute, offset: int) -> SSAValue:
        if (members := members_of(type)) is None:
            return _Scalar(b, op.ptr, offset, type).load()
        parts = zip(members, parts_of(raised), offsets_of(type), strict=False)
        return b.make(raised, [load(each, new, offset + at) for each, new, at in parts])

    return [load(b.pointers.accessed_types[op], op.results[0].type, 0)]


@RULES.of("llvm.store")
def _store(b: Builder, op: llvm.StoreOp) -> Values:
    def store(type: Attribute, value: SSAValue, offset: int) -> None:
        if (members := members_of(type)) is None:
            _Scalar(b, op.ptr, offset, type).store(value)
            return
        for position, (member, at) in enumerate(zip(members, offsets_of(type), strict=False)):
            store(member, b.get(b.symbols, value, position), offset + at)

    store(b.pointers.accessed_types[op], op.value, 0)
    return ()


@RULES.of("llvm.intr.memcpy", "llvm.intr.memmove")
def _copy(b: Builder, op: Operation) -> Values:
    target, source, size = op.operands
    count = _cells(b, target, b.as_index(size))
    views = [_view(b, each, b.index(0), count) for each in (source, target)]
    b.insert(CopyOp.create(operands=views))
    return [target][: len(op.results)]


def _repeated(b: Builder, byte: SSAValue, cell: Attribute) -> SSAValue:
    """The cell whose every byte is the low byte of `byte`."""
    is_plain = is_number(cell) and width_of(cell) == 8 * size_of(cell) and cell != core.index
    if constant_of(byte) == 0 or not is_plain:
        is_zero = b.compare("eq", byte, b.constant(0, byte.type))
        message = "memory of pointers or of several types can be set only to zero, found {}"
        b.check(is_zero, Fault.VALUE, message, byte)
        return b.zero(cell)
    bits = IntegerType(width_of(cell))
    pattern = byte if byte.type == i8 else b.convert(arith.TruncIOp, byte, i8)
    if bits != i8:
        ones = b.constant(int.from_bytes(b"\1" * size_of(cell)), bits)
        pattern = b.apply(arith.MuliOp, b.convert(arith.ExtUIOp, pattern, bits), ones)
    return pattern if bits == cell else b.convert(arith.BitcastOp, pattern, cell)


@RULES.of("llvm.intr.memset")
def _fill(b: Builder, op: Operation) -> Values:
    target, byte, size = op.operands
    cell = _repeated(b, byte, b.memory(target).type.element_type)

    def write(index: SSAValue) -> Values:
        arrays.write(b, target, [index], cell)
        return ()

    b.for_(_cells(b, target, b.as_index(size)), (), write)
    return [target][: len(op.results)]


C_FUNCTIONS: dict[str, Callable[[Builder, Operation], Values]] = {
    "malloc": lambda b, op: _allocate(b, op, b.as_index(op.operands[0])),
    "calloc": lambda b, op: _allocate(b, op, b.mul(*map(b.as_index, op.operands))),
    "free": lambda b, op: (),
    "memcpy": _copy,
    "memmove": _copy,
    "memset": _fill,
}


@RULES.of("llvm.mlir.addressof")
def _address_of(b: Builder, op: llvm.AddressOfOp) -> Values:
    source, memory = b.symbols.lookup(op.global_name), b.memory(op.result)
    if not isinstance(source, llvm.GlobalOp):
        raise Unsupported(f"cannot take the address of {op.global_name}, which is no variable")
    name = f"{source.sym_name.data}.memory"
    if (raised := b.symbols.lookup(name)) is None:
        raised = b.symbols.add(_raise_global(name, source, memory), after=source)
    assert isinstance(raised, GlobalOp)
    return [b.convert(CastOp, b.value(memref.GetGlobalOp(name, raised.type)), memory.type)]


def _raise_global(name: str, source: llvm.GlobalOp, memory: Memory) -> GlobalOp:
    cell: Any = memory.type.element_type
    count = size_of(source.global_type) // memory.cell_size
    table: Any = TensorType(cell, [count])
    value: Any = source.value
    initializer = [op.name for op in source.body.ops] if source.body.blocks else []
    is_external = source.linkage.linkage.data == "external" and not initializer
    has_own_type = {*scalar_types(source.global_type)} == {cell}
    if value is None and not is_external and {*initializer[:-1]} <= _ZEROS:
        contents = UnitAttr()
    elif has_own_type and isinstance(value, DenseIntOrFPElementsAttr) and len(value) == count:
        contents = DenseIntOrFPElementsAttr.from_list(table, list[Any](value.iter_values()))
    elif has_own_type and isinstance(value, FloatAttr | IntegerAttr):
        contents = DenseIntOrFPElementsAttr.from_list(table, list[Any]([value.value.data]) * count)
    else:
        wanted = "zeros, or numbers of the one type that is read and written there"
        raise Unsupported(f"needs the initial value of @{source.sym_name.data} to be {wanted}")
    properties: dict[str, Attribute] = {
        "sym_name": StringAttr(name),
        "sym_visibility": StringAttr("private"),
        "type": MemRefType(cell, [count]),
        "initial_value": contents,
    }
    if source.constant and not isinstance(contents, UnitAttr):
        properties["constant"] = UnitAttr()
    return GlobalOp.create(properties=properties, location=source.location)
