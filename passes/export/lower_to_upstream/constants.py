"""Objects that are never freed, as globals: constant arrays, and constructors with no fields."""

from xdsl.dialects import llvm
from xdsl.dialects.builtin import DenseArrayBase, DenseIntOrFPElementsAttr, TensorType, i64
from xdsl.ir import Block, Region, SSAValue

from ....dialects.symbols import Symbols
from .heap import RUNTIME_PREFIX, HeapEmitter, ptr, stored_type

_Key = tuple[int, int, DenseIntOrFPElementsAttr | None]


class Constants:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._names: dict[_Key, str] = {}

    def address(
        self, emit: HeapEmitter, layout: int, tag: int, elements: DenseIntOrFPElementsAttr | None
    ) -> SSAValue:
        """A pointer to the array `elements`, or without them to an empty record."""
        if (key := (layout, tag, elements)) not in self._names:
            self._names[key] = self._symbols.fresh_name(f"{RUNTIME_PREFIX}constant")
            self._define(emit, self._names[key], *key)
        header = emit.value(llvm.AddressOfOp(self._names[key], ptr))
        return emit.value(llvm.GEPOp(header, [4], i64))

    def _define(
        self,
        emit: HeapEmitter,
        name: str,
        layout: int,
        tag: int,
        elements: DenseIntOrFPElementsAttr | None,
    ) -> None:
        header = [0, layout, tag, 1 if elements is None else len(elements)]
        parts: list[DenseIntOrFPElementsAttr] = [
            DenseIntOrFPElementsAttr.from_list(TensorType(i64, [len(header)]), header)
        ]
        if elements is not None and len(elements):
            flat = TensorType(stored_type(elements.get_element_type()), [len(elements)])
            parts.append(DenseIntOrFPElementsAttr.new([flat, elements.data]))
        arrays = [llvm.LLVMArrayType(len(part), part.get_element_type()) for part in parts]
        type = llvm.LLVMStructType.from_type_list(arrays)
        with emit.at(body := Block()):
            whole = emit.value(llvm.UndefOp(type))
            for position, (part, array) in enumerate(zip(parts, arrays, strict=True)):
                value = emit.value(llvm.ConstantOp(part, array))
                path = DenseArrayBase.from_list(i64, [position])
                whole = emit.value(llvm.InsertValueOp(path, whole, value))
            emit.insert(llvm.ReturnOp(whole))
        op = llvm.GlobalOp(type, name, "private", constant=True, body=Region(body))
        op.location = emit.location
        self._symbols.add(op)
