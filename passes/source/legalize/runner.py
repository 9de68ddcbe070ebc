"""The printers and the clock of MLIR's runner libraries, which its tests and tutorials declare."""

import re
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, func, memref
from xdsl.dialects.builtin import (
    FunctionType,
    MemRefType,
    ModuleOp,
    NoneAttr,
    StringAttr,
    UnitAttr,
    f64,
    i32,
    i64,
)
from xdsl.ir import Operation, SSAValue

from ....dialects import core
from ....dialects.numbers import is_number
from ....dialects.symbols import Symbols
from ....dialects.walking import walk
from ...support.emitter import Emitter, Values
from ...support.structure import erase, replace_keeping_names
from ..expand_requests import arrays
from .conversion import Legalization

_CASTS = ("memref.cast", "tensor.cast")

_ELEMENT = "(?:F16|BF16|F32|F64|I16|I32|I64)"
_OF_ARRAY = re.compile(f"printMemref(?:{_ELEMENT}|Ind)")
_OF_NUMBER = re.compile(f"print{_ELEMENT}")
_OF_TEXT = {"printNewline": "\n", "printComma": ", ", "printOpen": "( ", "printClose": " )"}

_CLOCK_TYPE = FunctionType.from_lists([], [f64])
_CLOCK_REALTIME = 0
_GET_TIME = "runner.clock_gettime"


@dataclass(frozen=True)
class LinkRunner(Legalization):
    """Inlines `printMemrefF32`, `rtclock` and the like, of MLIR's runner."""

    name = "link-runner"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        symbols = Symbols(op)
        for call in [each for each in walk(op) if isinstance(each, func.CallOp)]:
            callee = symbols.lookup(call.callee)
            if isinstance(callee, func.FuncOp) and callee.is_declaration:
                name = callee.sym_name.data.rpartition("::")[2]
                if not call.results:
                    _inline_printer(call, name)
                elif name == "rtclock" and callee.function_type == _CLOCK_TYPE:
                    replace_keeping_names(call, [_read_clock(Emitter.before(call), symbols)])
        for cast in [each for each in walk(op) if each.name in _CASTS]:
            (result,) = cast.results
            if result.first_use is None and not isinstance(result.type, arrays.ArrayType):
                erase(cast)


def _read_clock(emit: Emitter, symbols: Symbols) -> SSAValue:
    """The seconds since the epoch, from the two fields of a `struct timespec`."""
    timespec = MemRefType(i64, [2])
    if symbols.lookup(_GET_TIME) is None:
        declaration = func.FuncOp.external(_GET_TIME, [i32, timespec], [i32])
        declaration.attributes["llvm.bareptr"] = UnitAttr()
        declaration.attributes["fn.symbol"] = StringAttr("clock_gettime")
        declaration.location = emit.location
        symbols.add(declaration)
    now = emit.value(memref.AllocOp([], [], timespec))
    emit.insert(func.CallOp(_GET_TIME, [emit.constant(_CLOCK_REALTIME, i32), now], [i32]))
    seconds, nanoseconds = (
        emit.convert(arith.SIToFPOp, arrays.read(emit, now, [emit.index(at)]), f64) for at in (0, 1)
    )
    return emit.add(seconds, emit.mul(nanoseconds, emit.constant(1e-9, f64)))


def _inline_printer(call: func.CallOp, name: str) -> None:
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
