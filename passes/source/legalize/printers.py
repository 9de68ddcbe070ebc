"""The printing functions of MLIR's runner libraries, which its tests and tutorials declare."""

import re
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, memref
from xdsl.dialects.builtin import MemRefType, ModuleOp, NoneAttr, f64
from xdsl.ir import Operation, SSAValue

from ....dialects import core
from ....dialects.numbers import is_number
from ....dialects.symbols import Symbols
from ....dialects.walking import walk
from ...support.emitter import Emitter, Values
from ...support.structure import erase
from ..expand_requests import arrays
from .conversion import Legalization

_CASTS = ("memref.cast", "tensor.cast")

_ELEMENT = "(?:F16|BF16|F32|F64|I16|I32|I64)"
_OF_ARRAY = re.compile(f"printMemref(?:{_ELEMENT}|Ind)")
_OF_NUMBER = re.compile(f"print{_ELEMENT}")
_OF_TEXT = {"printNewline": "\n", "printComma": ", ", "printOpen": "( ", "printClose": " )"}


@dataclass(frozen=True)
class InlinePrinters(Legalization):
    """Replaces calls to `printMemrefF32` and the like, of MLIR's runner, by `core.print`."""

    name = "inline-printers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        symbols = Symbols(op)
        for call in [each for each in walk(op) if isinstance(each, func.CallOp)]:
            callee = symbols.lookup(call.callee)
            if isinstance(callee, func.FuncOp) and callee.is_declaration and not call.results:
                _inline(call, callee.sym_name.data.rpartition("::")[2])
        for cast in [each for each in walk(op) if each.name in _CASTS]:
            (result,) = cast.results
            if result.first_use is None and not isinstance(result.type, arrays.ArrayType):
                erase(cast)


def _inline(call: func.CallOp, name: str) -> None:
    emit = Emitter.before(call)
    match call.arguments[:]:
        case [] if name in _OF_TEXT:
            _print(emit, _OF_TEXT[name])
            erase(call)
        case [number] if _OF_NUMBER.fullmatch(name) and is_number(number.type):
            _print(emit, number)
            erase(call)
        case [unranked] if _OF_ARRAY.fullmatch(name) and (cast := _cast_from_ranked(unranked)):
            _print_array(emit, cast.operands[0])
            erase(call)
        case _:
            pass


def _cast_from_ranked(value: SSAValue) -> Operation | None:
    cast = value.owner
    if not (isinstance(cast, Operation) and cast.name in _CASTS):
        return None
    type = cast.operands[0].type
    return cast if isinstance(type, arrays.ArrayType) and is_number(type.element_type) else None


def _print(emit: Emitter, *items: SSAValue | str) -> Values:
    for item in items:
        if isinstance(item, str):
            emit.insert(core.PrintOp(item))
        else:
            shown = emit.resize_float(item, f64) if core.is_float(item.type) else item
            emit.insert(core.PrintOp("", shown))
    return ()


def _print_array(emit: Emitter, array: SSAValue) -> None:
    """In the runner's format, with an address of 0."""
    sizes = arrays.sizes_of(emit, array)
    offset, strides = _layout(emit, array, sizes)
    _print(emit, f"Unranked Memref base@ = 0x0 rank = {len(sizes)} offset = ", offset)
    for label, numbers in (("sizes", sizes), ("strides", strides)):
        separated = [item for number in numbers for item in (", ", number)]
        _print(emit, f" {label} = [", *separated[1:], "]")

    def print_part(at: Values) -> Values:
        def row(index: SSAValue) -> Values:
            gap = ", " + "\n" * (len(at) + 1 < len(sizes)) + " " * (len(at) + 1)
            emit.if_(emit.compare("ne", index, emit.index(0)), lambda: _print(emit, gap))
            return print_part([*at, index])

        if len(at) == len(sizes):
            return _print(emit, arrays.read(emit, array, at))
        _print(emit, "[")
        emit.for_(sizes[len(at)], (), row)
        return _print(emit, "]")

    _print(emit, " data = \n" if sizes else " data = \n[")
    print_part([])
    _print(emit, "\n" if sizes else "]\n")


def _layout(emit: Emitter, array: SSAValue, sizes: Values) -> tuple[SSAValue, Values]:
    """The offset and the strides."""
    if isinstance(array.type, MemRefType) and not isinstance(array.type.layout, NoneAttr):
        metadata = emit.insert(memref.ExtractStridedMetaDataOp(array))
        return metadata.offset, metadata.strides
    strides = [emit.index(1)]
    for size in reversed(sizes):
        strides.insert(0, emit.mul(size, strides[0]))
    return emit.index(0), strides[1:]
