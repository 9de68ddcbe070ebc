"""Writes the `llvm` ops that reach into objects. `runtime.mlir` gives their layout."""

from collections.abc import Collection, Sequence

from xdsl.dialects import arith, func, llvm
from xdsl.dialects.builtin import IndexType, IntegerType, LocationAttr, SymbolRefAttr, i64
from xdsl.ir import Attribute, Block, SSAValue
from xdsl.rewriter import InsertPoint

from ....dialects import core
from ....dialects.upstream.func import CallOp
from ...support.emitter import Emitter, Values, name_value

ptr = llvm.LLVMPointerType()

RUNTIME_PREFIX = "tanoak."


def upstream_type(word: Attribute) -> Attribute:
    """Pointers are LLVM's, and integers lose any sign, which `arith` and `llvm` refuse."""
    if isinstance(word, IntegerType):
        return IntegerType(word.bitwidth)
    if isinstance(word, core.LanesType):
        return llvm.LLVMArrayType(core.LANES, stored_type(word.element_type))
    return ptr if core.is_pointer(word) else word


def stored_type(word: Attribute) -> Attribute:
    return i64 if isinstance(word, IndexType) else upstream_type(word)


def row_type(words: Sequence[Attribute]) -> Attribute:
    """A struct, unless there is just one word."""
    stored = [stored_type(word) for word in words]
    return stored[0] if len(stored) == 1 else llvm.LLVMStructType.from_type_list(stored)


def words_of(layout: core.Layout) -> list[Attribute]:
    return [slot.type for slot in layout.data]


class HeapEmitter(Emitter):
    def __init__(
        self, point: Block, location: LocationAttr, borrowed: Collection[Sequence[Attribute]] = ()
    ) -> None:
        """`borrowed` has the words of an element of each kind of array that may be borrowed."""
        super().__init__(point, location)
        self._borrowed = borrowed
        self._elements: dict[SSAValue, SSAValue] = {}

    def elements(self, object: SSAValue, words: Sequence[Attribute]) -> SSAValue:
        """The address of the first element. It is found once, outside the loops that use it."""
        if tuple(words) not in self._borrowed:
            return object
        if object not in self._elements:
            owner = object.owner
            is_argument = isinstance(owner, Block)
            with self.at(InsertPoint.at_start(owner) if is_argument else InsertPoint.after(owner)):
                (self._elements[object],) = self.runtime("elements", [object], ptr)
        return self._elements[object]

    def runtime(self, name: str, arguments: Values, *results: Attribute) -> Values:
        """Call a function of the runtime, which is linked afterwards."""
        callee = {"callee": SymbolRefAttr(RUNTIME_PREFIX + name)}
        op: func.CallOp = CallOp.create(operands=arguments, result_types=results, properties=callee)
        return self.insert(op).results

    def null(self) -> SSAValue:
        return self.value(llvm.ZeroOp.create(result_types=[ptr]), "null")

    def address(self, pointer: SSAValue) -> SSAValue:
        return self.value(llvm.PtrToIntOp(pointer, i64))

    def size_of(self, type: Attribute) -> SSAValue:
        """In bytes, as LLVM will lay it out for the target."""
        end = self.value(llvm.GEPOp(self.null(), [1], type))
        return name_value(self.address(end), "size")

    def place(
        self, row: SSAValue, words: Sequence[Attribute], slot: int, index: SSAValue | None = None
    ) -> SSAValue:
        """The address of a slot: of the row at `row`, or of the one `index` rows further."""
        if index is None and slot == 0:
            return row
        path = [0 if index is None else llvm.GEP_USE_SSA_VAL, *([slot] if len(words) > 1 else [])]
        indices = [] if index is None else [self.convert(arith.IndexCastOp, index, i64)]
        op = llvm.GEPOp(row, path, row_type(words), indices, inbounds=True)
        return self.value(op)

    def load(self, place: SSAValue, word: Attribute, alignment: int | None = None) -> SSAValue:
        return self.from_stored(self.value(llvm.LoadOp(place, stored_type(word), alignment)), word)

    def store(self, value: SSAValue, place: SSAValue, alignment: int | None = None) -> None:
        self.insert(llvm.StoreOp(self.to_stored(value), place, alignment))

    def to_stored(self, value: SSAValue) -> SSAValue:
        """LLVM has no `index`."""
        return self.convert(arith.IndexCastOp, value, i64) if value.type == core.index else value

    def from_stored(self, value: SSAValue, word: Attribute) -> SSAValue:
        return self.convert(arith.IndexCastOp, value, word) if word == core.index else value
