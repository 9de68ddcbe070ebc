"""The `affine` ops that xDSL lacks, and the syntax of `if`, `parallel` and `symbol(%n)`."""

from collections.abc import Sequence
from itertools import islice
from typing import Any, Self

from xdsl.dialects import affine
from xdsl.dialects.builtin import (
    AffineMapAttr,
    AffineSetAttr,
    ArrayAttr,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    StringAttr,
    TensorType,
    VectorType,
    i32,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineDimExpr,
    AffineExpr,
    AffineMap,
    AffineSymExpr,
)
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    operand_def,
    prop_def,
    result_def,
    var_operand_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from .. import formats
from . import syntax


class _Expressions:
    """Parses affine expressions of SSA values, which become the operands of one map."""

    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._dimensions: list[SSAValue] = []
        self._symbols: list[SSAValue] = []

    @property
    def operands(self) -> list[SSAValue]:
        return [*self._dimensions, *self._symbols]

    def parse(self) -> AffineExpr:
        state = self._parser._parser_state
        return syntax.SemiAffineParser(state)._parse_affine_expr(self._parse_value)

    def map_of(self, results: Sequence[AffineExpr]) -> AffineMapAttr:
        return AffineMapAttr(AffineMap(len(self._dimensions), len(self._symbols), tuple(results)))

    def _parse_value(self) -> AffineExpr | None:
        parser = self._parser
        if parser.parse_optional_keyword("symbol"):
            with parser.in_parens():
                return AffineSymExpr(_position(self._symbols, parser.parse_operand(IndexType())))
        if (value := parser.parse_optional_operand(IndexType())) is None:
            return None
        return AffineDimExpr(_position(self._dimensions, value))


def _position(values: list[SSAValue], value: SSAValue) -> int:
    if value not in values:
        values.append(value)
    return values.index(value)


def _print_expression(
    printer: Printer, expression: AffineExpr, map: AffineMap, operands: Sequence[SSAValue]
) -> None:
    match expression:
        case AffineDimExpr():
            printer.print_operand(operands[expression.position])
        case AffineSymExpr():
            with printer.delimited("symbol(", ")"):
                printer.print_operand(operands[map.num_dims + expression.position])
        case AffineBinaryOpExpr(kind=kind):
            for side, gap in ((expression.lhs, f" {kind.get_token()} "), (expression.rhs, "")):
                bare = kind == AffineBinaryOpKind.Add or not isinstance(side, AffineBinaryOpExpr)
                with printer.delimited(*(("", gap) if bare else ("(", f"){gap}"))):
                    _print_expression(printer, side, map, operands)
        case _:
            printer.print_string(str(expression))


def _parse_access(parser: Parser) -> tuple[list[SSAValue], MemRefType, AffineMapAttr]:
    unresolved, expressions = parser.parse_unresolved_operand(), _Expressions(parser)
    indices = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, expressions.parse)
    parser.parse_optional_attr_dict()
    parser.parse_punctuation(":")
    if not isinstance(type := parser.parse_type(), MemRefType):
        parser.raise_error("expected a memref type")
    operands = [parser.resolve_operand(unresolved, type), *expressions.operands]
    return operands, type, expressions.map_of(indices)


def _print_access(printer: Printer, op: Any) -> None:
    printer.print_operand(op.memref)
    with printer.delimited("[", f"] : {op.memref.type}"):
        map = op.map.data
        printer.print_list(map.results, lambda e: _print_expression(printer, e, map, op.indices))


class LoadOp(affine.LoadOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands, type, map = _parse_access(parser)
        properties = {"map": map}
        return cls.create(
            operands=operands, result_types=[type.element_type], properties=properties
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        _print_access(printer, self)


class StoreOp(affine.StoreOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        unresolved = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
        operands, type, map = _parse_access(parser)
        value = parser.resolve_operand(unresolved, type.element_type)
        return cls.create(operands=[value, *operands], properties={"map": map})

    def print(self, printer: Printer) -> None:
        with printer.delimited(" ", ", "):
            printer.print_operand(self.value)
        _print_access(printer, self)


class _VectorAccess(IRDLOperation):
    """`vector.load` or `vector.store`, at the indices that a map gives."""

    map = prop_def(AffineMapAttr)

    def verify_(self) -> None:
        op: Any = self
        map, rank = self.map.data, op.memref.type.get_num_dims()
        if (len(map.results), len(op.indices)) != (rank, map.num_dims + map.num_symbols):
            raise VerifyException("expected a map from the operands to an index per dimension")


@irdl_op_definition
class VectorLoadOp(_VectorAccess):
    name = "affine.vector_load"

    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)
    result = result_def(VectorType)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        operands, _, map = _parse_access(parser)
        parser.parse_punctuation(",")
        type = parser.parse_type()
        return cls.create(operands=operands, result_types=[type], properties={"map": map})

    def print(self, printer: Printer) -> None:
        with printer.delimited(" ", f", {self.result.type}"):
            _print_access(printer, self)


@irdl_op_definition
class VectorStoreOp(_VectorAccess):
    name = "affine.vector_store"

    value = operand_def(VectorType)
    memref = operand_def(MemRefType)
    indices = var_operand_def(IndexType)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        unresolved = parser.parse_unresolved_operand()
        parser.parse_punctuation(",")
        operands, _, map = _parse_access(parser)
        parser.parse_punctuation(",")
        value = parser.resolve_operand(unresolved, parser.parse_type())
        return cls.create(operands=[value, *operands], properties={"map": map})

    def print(self, printer: Printer) -> None:
        with printer.delimited(" ", ", "):
            printer.print_operand(self.value)
        _print_access(printer, self)
        printer.print_string(f", {self.value.type}")


def _parse_dims_and_symbols(parser: Parser) -> list[SSAValue]:
    delimiters = (parser.Delimiter.PAREN, parser.Delimiter.SQUARE)
    return [value for each in delimiters for value in syntax.parse_indices(parser, each)]


class MaxOp(affine.MinOp):
    """The greatest of a map's results. It borrows the definition of `affine.min`."""

    name = "affine.max"

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        if not isinstance(map := parser.parse_attribute(), AffineMapAttr):
            parser.raise_error("expected an affine map")
        return cls(_parse_dims_and_symbols(parser), map)


class IfOp(affine.IfOp):
    def verify_(self) -> None:
        super().verify_()
        if len(self.args) != self.condition.data.num_dims + self.condition.data.num_symbols:
            raise VerifyException("expected an operand per dimension and symbol of the set")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        if not isinstance(condition := parser.parse_attribute(), AffineSetAttr):
            parser.raise_error("expected an affine set")
        return cls.create(
            properties={"condition": condition},
            operands=_parse_dims_and_symbols(parser),
            result_types=formats.parse_result_types(parser),
            regions=syntax.parse_branches(parser, affine.YieldOp),
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.condition}")
        printer.print_operands(self.args[: self.condition.data.num_dims])
        if symbols := self.args[self.condition.data.num_dims :]:
            with printer.in_square_brackets():
                printer.print_list(symbols, printer.print_operand)
        formats.print_result_types(printer, self.result_types)
        for keyword, region in zip((" ", " else "), self.regions, strict=True):
            if region.first_block is not None:
                printer.print_string(keyword)
                printer.print_region(region)
        printer.print_op_attributes(self.attributes)


class ParallelOp(affine.ParallelOp):
    """Each counter starts at the greatest of a group of bounds, and stops at the least of one."""

    def bounds(self, side: str) -> tuple[AffineMap, Sequence[SSAValue], list[list[AffineExpr]]]:
        """The map, the operands and each counter's group, for the "lower" or "upper" side."""
        lower = self.lowerBoundsMap.data
        split = lower.num_dims + lower.num_symbols
        map, groups, operands = {
            "lower": (lower, self.lowerBoundsGroups, self.operands[:split]),
            "upper": (self.upperBoundsMap.data, self.upperBoundsGroups, self.operands[split:]),
        }[side]
        results = iter(map.results)
        return map, operands, [list(islice(results, size)) for size in groups.get_values()]

    def verify_(self) -> None:
        # xDSL's verifier expects an operand per result, which MLIR does not have.
        self.get_irdl_definition().verify(self)
        if len(self.reductions) != len(self.results):
            raise VerifyException("expected a reduction per result")
        for map, operands, groups in (self.bounds("lower"), self.bounds("upper")):
            if len(operands) != map.num_dims + map.num_symbols or not all(groups):
                raise VerifyException("the bounds do not match their maps")
            if not len(groups) == len(self.steps) == len(self.body.block.args):
                raise VerifyException("expected two bounds and a step per counter")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties: dict[str, Attribute] = {}

        def parse_bounds(side: str, keyword: str) -> list[SSAValue]:
            def parse_group() -> list[AffineExpr]:
                if not parser.parse_optional_keyword(keyword):
                    return [expressions.parse()]
                return parser.parse_comma_separated_list(parser.Delimiter.PAREN, expressions.parse)

            expressions = _Expressions(parser)
            groups = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_group)
            properties[f"{side}BoundsMap"] = expressions.map_of([e for g in groups for e in g])
            properties[f"{side}BoundsGroups"] = DenseIntOrFPElementsAttr.from_list(
                TensorType(i32, [len(groups)]), list(map(len, groups))
            )
            return expressions.operands

        counters = syntax.parse_counters(parser)
        lower = parse_bounds("lower", "max")
        parser.parse_keyword("to")
        upper = parse_bounds("upper", "min")
        steps, kinds = [1] * len(counters), []
        if parser.parse_optional_keyword("step"):
            steps = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parser.parse_integer)
        if parser.parse_optional_keyword("reduce"):
            kinds = parser.parse_comma_separated_list(
                parser.Delimiter.PAREN, parser.parse_str_literal
            )
        properties["steps"] = ArrayAttr(IntegerAttr(step, 64) for step in steps)
        properties["reductions"] = ArrayAttr(map(StringAttr, kinds))
        return cls.create(
            operands=[*lower, *upper],
            properties=properties,
            result_types=formats.parse_result_types(parser),
            regions=[syntax.parse_body(parser, affine.YieldOp, counters)],
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        def print_bounds(side: str, keyword: str) -> None:
            def print_group(group: list[AffineExpr]) -> None:
                with printer.delimited(*((f"{keyword}(", ")") if len(group) > 1 else ("", ""))):
                    printer.print_list(
                        group, lambda e: _print_expression(printer, e, map, operands)
                    )

            map, operands, groups = self.bounds(side)
            with printer.in_parens():
                printer.print_list(groups, print_group)

        syntax.print_counters(printer, self.body)
        print_bounds("lower", "max")
        printer.print_string(" to ")
        print_bounds("upper", "min")
        printer.print_string(f" step ({', '.join(str(step.value.data) for step in self.steps)})")
        if self.reductions:
            printer.print_string(f" reduce ({', '.join(map(str, self.reductions))})")
        formats.print_result_types(printer, self.result_types)
        printer.print_string(" ")
        printer.print_region(self.body, print_entry_block_args=False)
        printer.print_op_attributes(self.attributes)


OPERATIONS: list[type[Operation]] = [
    *(LoadOp, StoreOp, VectorLoadOp, VectorStoreOp),
    *(MaxOp, IfOp, ParallelOp),
]
