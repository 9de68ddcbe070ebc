"""What every structured op shares: `ins(...) outs(...)`, and the rules for its maps."""

from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    ArrayAttr,
    MemRefType,
    TensorType,
)
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException


def shape_of(value: SSAValue) -> tuple[int, ...]:
    return value.type.get_shape() if isinstance(value.type, TensorType | MemRefType) else ()


def element_types(values: Iterable[SSAValue]) -> list[Attribute]:
    types = (value.type for value in values)
    return [
        each.element_type if isinstance(each, TensorType | MemRefType) else each for each in types
    ]


def tensor_types(outputs: Iterable[SSAValue]) -> list[Attribute]:
    return [each.type for each in outputs if isinstance(each.type, TensorType)]


def projection(loops: int, dimensions: Iterable[int]) -> AffineMap:
    return AffineMap(loops, 0, tuple(map(AffineDimExpr, dimensions)))


def map_attributes(maps: Iterable[AffineMap]) -> ArrayAttr[AffineMapAttr]:
    return ArrayAttr(map(AffineMapAttr, maps))


class StructuredOp(LinalgStructuredOperation):
    """An op whose loops are reductions exactly where they do not index its output."""

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        output = self.get_indexing_maps().data[-1].data
        kept = {dimension for result in output.results for dimension in result.used_dims()}
        parallel, reduction = IteratorTypeAttr.parallel(), IteratorTypeAttr.reduction()
        return ArrayAttr(parallel if d in kept else reduction for d in range(output.num_dims))

    def verify_(self) -> None:
        verify_structure(self)


def verify_structure(op: LinalgStructuredOperation) -> None:
    """Unlike MLIR's verifier, this lets an op on tensors read memrefs."""
    if not op.outputs or len(tensor_types(op.outputs)) not in (0, len(op.outputs)):
        raise VerifyException("expected outputs that are all tensors or all memrefs")
    if list(op.result_types) != tensor_types(op.outputs):
        raise VerifyException("expected a result of the same type for each tensor in 'outs'")
    maps = [each.data for each in op.get_indexing_maps()]
    if len(maps) != len(op.operands):
        raise VerifyException(f"expected {len(maps)} operands, found {len(op.operands)}")
    _verify_maps(op.operands, maps, len(op.get_iterator_types()))
    if list(op.body.block.arg_types) != element_types(op.operands):
        raise VerifyException("the body must take an element of each operand")
    end, expected = op.body.block.last_op, element_types(op.outputs)
    if end is None or end.name != "linalg.yield" or list(end.operand_types) != expected:
        raise VerifyException(f"the body must yield {', '.join(map(str, expected))}")


def _verify_maps(operands: Sequence[SSAValue], maps: Sequence[AffineMap], loops: int) -> None:
    counts: dict[int, int] = {}
    for position, (operand, map) in enumerate(zip(operands, maps, strict=True)):
        if (map.num_dims, map.num_symbols) != (loops, 0):
            raise VerifyException(f"map {position} must have {loops} dimensions and no symbols")
        if len(map.results) != len(shape_of(operand)):
            raise VerifyException(
                f"operand {position} must have rank {len(map.results)}, found {operand.type}"
            )
        for result, size in zip(map.results, shape_of(operand), strict=True):
            if not isinstance(result, AffineDimExpr):
                continue
            if (count := counts.get(result.position, DYNAMIC_INDEX)) == DYNAMIC_INDEX:
                counts[result.position] = size
            elif size not in (count, DYNAMIC_INDEX):
                raise VerifyException(
                    f"shapes do not match: expected size {count} in operand {position}, "
                    f"found {size}"
                )
    if len(counts) != loops:
        raise VerifyException("each loop must index some operand directly, which gives its count")


def parse_ins_and_outs(parser: Parser) -> tuple[Sequence[SSAValue], Sequence[SSAValue]]:
    def parse_group(keyword: str) -> Sequence[SSAValue]:
        start, bare = parser.pos, parser.Delimiter.NONE
        if not parser.parse_optional_keyword(keyword):
            return ()
        parser.parse_punctuation("(")
        if parser.parse_optional_punctuation(")"):
            return ()
        unresolved = parser.parse_comma_separated_list(bare, parser.parse_unresolved_operand)
        parser.parse_punctuation(":")
        types = parser.parse_comma_separated_list(bare, parser.parse_type)
        parser.parse_punctuation(")")
        return parser.resolve_operands(unresolved, types, start)

    inputs, outputs = parse_group("ins"), parse_group("outs")
    if not outputs:
        parser.raise_error("expected 'outs'")
    return inputs, outputs


def print_ins_and_outs(
    printer: Printer, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue]
) -> None:
    for keyword, values in (("ins", inputs), ("outs", outputs)):
        if values:
            with printer.delimited(f" {keyword}(", ")"):
                printer.print_list(values, printer.print_operand)
                printer.print_string(" : ")
                printer.print_list([value.type for value in values], printer.print_attribute)
