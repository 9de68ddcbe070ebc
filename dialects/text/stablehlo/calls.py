"""Replaces Fourier transforms and LAPACK's factorisations by calls of `routines.py`."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from xdsl.context import Context
from xdsl.dialects import func, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...upstream.func import CallOp
from ...upstream.linalg.base import shape_of
from ...upstream.stablehlo import CustomCallOp
from ...walking import walk
from ..parser import SourceParser
from . import routines

_Values = Sequence[SSAValue]


def _insert(anchor: Operation, op: Operation) -> _Values:
    op.location = anchor.location
    Rewriter.insert_op(op, InsertPoint.before(anchor))
    return op.results


class Unsupported(Exception):
    """Why an op that has a routine cannot use it."""


class Routines:
    """Calls the routines that NumPy computes, and adds each to the module once."""

    def __init__(self, module: ModuleOp, context: Context) -> None:
        self._module, self._context = module, context
        self._added: dict[str, func.FuncOp] = {}

    def call(self, op: Operation, routine: routines.Routine, operand: SSAValue) -> _Values:
        name, text = routine
        if name not in self._added:
            declarations = SourceParser(self._context, text, name, 1).parse_source()
            for each in walk(declarations):
                each.location = op.location
            functions = (each for each in declarations.ops if isinstance(each, func.FuncOp))
            self._added[name] = next(each for each in functions if each.sym_name.data == name)
            end = InsertPoint.at_end(self._module.body.block)
            Rewriter.inline_block(declarations.body.block, end)
        types = self._added[name].function_type.outputs.data
        return _insert(op, CallOp(name, [operand], types))


def _zeros(op: Operation, *types: Attribute) -> _Values:
    """For LAPACK's `info`, and for outputs that it leaves unspecified."""
    return [_insert(op, tensor.EmptyOp([], type))[0] for type in types]


def _fourier(known: Routines, op: Any) -> _Values:
    kind = str(op.properties["fft_type"]).removesuffix(">").split()[-1].lower()
    count = len(op.properties["fft_length"])
    routine = routines.fourier(kind, count, *op.operand_types, *op.result_types)
    return known.call(op, routine, op.operands[0])


def _eigh(known: Routines, op: Any) -> _Values:
    routine = routines.eigh(op.option("uplo"), op.operand_types[0])
    return [*known.call(op, routine, op.operands[0]), *_zeros(op, op.result_types[-1])]


_ONLY_THIN = "only for the thin factors of a matrix that is not square"


def _svd(known: Routines, op: Any) -> _Values:
    (matrices,), mode = op.operands, op.option("mode")
    rows, columns = shape_of(matrices)[-2:]
    if mode == "A" and rows != columns:
        raise Unsupported(f"{_ONLY_THIN}; pass full_matrices=False")
    values, *vectors = known.call(op, routines.svd(matrices.type), matrices)
    vectors = _zeros(op, *op.result_types[2:4]) if mode == "N" else vectors
    return [matrices, values, *vectors, *_zeros(op, op.result_types[-1])]


def _reflectors(known: Routines, op: Any) -> _Values:
    return known.call(op, routines.qr(op.operand_types[0]), op.operands[0])[:2]


def _orthogonal_factor(known: Routines, op: Any) -> _Values:
    """Q comes from the matrix that was factorised, since its reflectors have no derivative."""
    packed, scales = op.operands
    source = scales.owner
    if not (
        isinstance(source, CustomCallOp)
        and ROUTINES.get(source.call_target_name.data) is _reflectors
    ):
        raise Unsupported("only as part of a QR factorisation")
    if shape_of(packed)[-1] != shape_of(scales)[-1]:
        raise Unsupported(f"{_ONLY_THIN}; pass mode='reduced'")
    if isinstance(part := packed.owner, tensor.ExtractSliceOp):  # Those of a wide matrix.
        offsets, strides = part.static_offsets.get_values(), part.static_strides.get_values()
        packed = part.source if (set(offsets), set(strides)) == ({0}, {1}) else packed
    if packed is not source.results[0]:
        raise Unsupported("only as part of a QR factorisation")
    (matrices,) = source.operands
    return known.call(op, routines.qr(cast(Any, matrices.type)), matrices)[2:]


_DRIVERS = {"syevd": _eigh, "gesdd": _svd, "geqrf": _reflectors, "orgqr": _orthogonal_factor}

ROUTINES: dict[str, Callable[[Routines, Any], _Values]] = {
    "stablehlo.fft": _fourier,
    **{f"lapack_{letter}{name}_ffi": call for name, call in _DRIVERS.items() for letter in "sd"},
}


def call_routine(known: Routines, name: str, op: Operation) -> _Values:
    if any(DYNAMIC_INDEX in shape_of(each) for each in (*op.operands, *op.results)):
        raise Unsupported("only for static shapes")
    return ROUTINES[name](known, op)
