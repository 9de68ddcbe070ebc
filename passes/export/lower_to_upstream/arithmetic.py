"""Replaces the `math` and `arith` ops that MLIR 22 cannot lower to LLVM, or lowers inexactly."""

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import f32, i64
from xdsl.ir import Operation

from ....diagnostics import CompileError
from ....dialects import core
from ....dialects.numbers import width_of
from ....dialects.symbols import Symbols
from ...lower_to_core.math import clamp, classify
from ...support.emitter import Emitter, Values
from ...support.structure import like, replace_keeping_names
from .externals import declared
from .totality import sum_keeping_minus_zero

_INEXACT = ("math.expm1", "math.log1p")
"""MLIR writes these as `exp(x) - 1` and `log(1 + x)`, which lose every digit near 0."""

_UP_TO_F64 = ("math.acosh", "math.asinh", "math.atanh", "math.cbrt", "math.erf", "math.erfc")
_NOT_ON_INDICES = ("math.ipowi", "arith.addui_extended")
_C_SUFFIXES = {32: "f", 64: "", 80: "l", 128: "f128"}
_C_NAMES = {"math.absf": "fabs", "math.fpowi": "pow", "math.powf": "pow", "arith.remf": "fmod"}


def require_c_function(symbols: Symbols, op: Operation) -> None:
    """MLIR or LLVM may turn an op into a call of C, which a function of that name would capture."""
    if op.dialect_name() != "math" and op.name not in _C_NAMES:
        return
    stem = _C_NAMES.get(op.name, op.name.removeprefix("math."))
    for type in filter(core.is_float, op.operand_types[:1]):
        function = symbols.lookup(name := stem + _C_SUFFIXES.get(width_of(type), "f"))
        if isinstance(function, func.FuncOp) and not function.is_declaration:
            raise CompileError(function, f"'{op.name}' needs the name @{name}; choose another")


def replace_if_unsupported(symbols: Symbols, op: Operation) -> None:
    if op.name == "math.clampf":
        results = clamp(Emitter.before(op), op)
    elif core.TRACKED_SUM in op.attributes:
        results = _tracked_sum(op)
    elif op.name == "math.isinf":
        results = classify(Emitter.before(op), op)
    elif op.name in _INEXACT or (op.name in _UP_TO_F64 and width_of(op.result_types[0]) > 64):
        results = _call_c(symbols, op)
    elif op.name in _NOT_ON_INDICES and op.result_types[0] == core.index:
        results = _through_i64(op)
    else:
        return
    replace_keeping_names(op, results)


def _tracked_sum(op: Operation) -> Values:
    emit, (a, b) = Emitter.before(op), op.operands
    total = sum_keeping_minus_zero(emit, a, b)
    if op.attributes[core.TRACKED_SUM] == core.VANISHING:
        return [total]
    return [emit.select(emit.compare("oeq", a, emit.constant(0, a.type)), total, emit.add(a, b))]


def _call_c(symbols: Symbols, op: Operation) -> Values:
    emit, (x,) = Emitter.before(op), op.operands
    type = x.type if width_of(x.type) in _C_SUFFIXES else f32
    name = op.name.removeprefix("math.") + _C_SUFFIXES[width_of(type)]
    (result,) = emit.call(declared(symbols, name, [type], [type], op), [emit.resize_float(x, type)])
    return [emit.resize_float(result, x.type)]


def _through_i64(op: Operation) -> Values:
    emit = Emitter.before(op)
    operands = [emit.convert(arith.IndexCastOp, each, i64) for each in op.operands]
    first, *others = emit.insert(like(op, operands, [i64, *op.result_types[1:]])).results
    return [emit.convert(arith.IndexCastOp, first, core.index), *others]
