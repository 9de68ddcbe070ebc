"""A vector is a tensor of the same shape, and each `vector` op says what its elements are."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, ModuleOp, VectorType
from xdsl.ir import Operation, SSAValue

from .....dialects.types import map_type, vector_as_tensor
from .....dialects.upstream.vector import MaskOp
from .....dialects.walking import walk
from ....support.emitter import Values
from ..conversion import Legalization, Unsupported, convert_ops, convert_types, ops_of
from . import memory, printing, reductions, shapes  # noqa: F401
from .builder import MASKABLE, RULES, Builder


@dataclass(frozen=True)
class ConvertVectorToTensor(Legalization):
    """Replaces vectors by tensors, and `vector` ops by `tensor`, `linalg` and `memref` ops."""

    name = "convert-vector-to-tensor"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        # As tensors, these would be operands to loop over.
        structured = (each for each in ops_of(op, "linalg") if each.name != "linalg.yield")
        misread = list(filter(_has_vector, structured))
        convert_ops(misread, {each.name: _refuse_vector_operand for each in misread})
        convert_types(op, lambda type: map_type(type, vector_as_tensor))
        for each in walk(op):
            if isinstance(each, arith.ConstantOp) and isinstance(
                each.value, DenseIntOrFPElementsAttr
            ):
                each.value = each.value.new([each.result.type, each.value.data])
        found = (each for each in walk(op) if each.name.startswith(("vector.", "affine.vector_")))
        ops = [each for each in found if not isinstance(each.parent_op(), MaskOp)]
        scalable = [each for each in ops if _has_vector(each)]  # Others are tensors now.
        convert_ops(scalable, dict.fromkeys(RULES, _refuse_scalable))
        convert_ops((each for each in ops if each.parent is not None), RULES, Builder.before)


def _has_vector(op: Operation) -> bool:
    return any(isinstance(type, VectorType) for type in (*op.operand_types, *op.result_types))


def _refuse_vector_operand(b: Builder, op: Operation) -> Values:
    raise Unsupported("cannot be compiled with an operand that is a vector")


def _refuse_scalable(b: Builder, op: Operation) -> Values:
    raise Unsupported("cannot be compiled on a scalable vector")


@RULES.of("vector.mask")
def _mask(b: Builder, op: MaskOp) -> Values:
    *masked, end = op.body.block.ops
    results: Values = end.operands
    for inner in masked:
        if inner.name not in MASKABLE:
            raise Unsupported(f"cannot mask '{inner.name}'")
        results = RULES[inner.name](b, inner, op.mask)
    if (other := op.passthru) is None:
        return results

    def element(at: Values) -> SSAValue:
        return b.select(*(b.read(each, at) for each in (op.mask, results[0], other)))

    return [b.generate(other.type, element), *results[1:]]
