"""The custom syntax of `scf.parallel`, and the forms of other ops that xDSL misreads."""

from typing import Self

from xdsl.dialects import scf
from xdsl.dialects.builtin import DenseArrayBase, IndexType, i1, i64
from xdsl.ir import Operation, Region
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from .. import formats
from . import syntax

_UNSIGNED = "an unsigned loop cannot be compiled; widen its bounds"


class IfOp(scf.IfOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        condition = parser.resolve_operand(parser.parse_unresolved_operand(), i1)
        types = formats.parse_result_types(parser)
        return cls.create(
            operands=[condition],
            result_types=types,
            regions=syntax.parse_branches(parser, scf.YieldOp),
            attributes=parser.parse_optional_attr_dict(),
        )


def _parse_assignments(parser: Parser) -> list[tuple[Parser.UnresolvedArgument, UnresolvedOperand]]:
    def parse_assignment() -> tuple[Parser.UnresolvedArgument, UnresolvedOperand]:
        argument = parser.parse_argument(expect_type=False)
        parser.parse_punctuation("=")
        return argument, parser.parse_unresolved_operand()

    return (
        parser.parse_optional_comma_separated_list(parser.Delimiter.PAREN, parse_assignment) or []
    )


class ForOp(scf.ForOp):
    """One result type needs no brackets."""

    def verify_(self) -> None:
        if self.get_attr_or_prop("unsignedCmp") is not None:
            raise VerifyException(_UNSIGNED)
        super().verify_()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        if parser.parse_optional_keyword("unsigned"):
            parser.raise_error(_UNSIGNED, start)
        counter, unresolved = parser.parse_argument(expect_type=False), list[UnresolvedOperand]()
        for word in ("=", "to", "step"):
            parser.parse_characters(word)
            unresolved.append(parser.parse_unresolved_operand())
        pairs = _parse_assignments(parser) if parser.parse_optional_keyword("iter_args") else []
        types = formats.parse_result_types(parser)
        type = parser.parse_type() if parser.parse_optional_punctuation(":") else IndexType()
        unresolved += [operand for _, operand in pairs]
        operands = parser.resolve_operands(unresolved, [type, type, type, *types], start)
        carried = (name.resolve(each) for (name, _), each in zip(pairs, types, strict=True))
        return cls.create(
            operands=operands,
            result_types=types,
            regions=[syntax.parse_body(parser, scf.YieldOp, [counter.resolve(type), *carried])],
            attributes=parser.parse_optional_attr_dict(),
        )


class WhileOp(scf.WhileOp):
    """Its list of arguments may be left out."""

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, paren = parser.pos, parser.Delimiter.PAREN
        pairs = _parse_assignments(parser)
        parser.parse_punctuation(":")
        inputs = parser.parse_comma_separated_list(paren, parser.parse_type)
        outputs = formats.parse_result_types(parser)
        initial = parser.resolve_operands([operand for _, operand in pairs], inputs, start)
        arguments = [name.resolve(type) for (name, _), type in zip(pairs, inputs, strict=True)]
        before = parser.parse_region(arguments)
        parser.parse_keyword("do")
        op = cls(initial, outputs, before, parser.parse_region())
        if (attributes := parser.parse_optional_attr_dict_with_keyword()) is not None:
            op.attributes |= attributes.data
        return op


class IndexSwitchOp(scf.IndexSwitchOp):
    """Without results, its regions may leave out their terminators."""

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        selector = parser.resolve_operand(parser.parse_unresolved_operand(), IndexType())
        attributes, types = parser.parse_optional_attr_dict(), []
        if parser.parse_optional_punctuation("->"):
            types = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)
        labels, cases = list[int](), list[Region]()
        while parser.parse_optional_keyword("case"):
            labels.append(parser.parse_integer())
            cases.append(syntax.parse_body(parser, scf.YieldOp))
        parser.parse_keyword("default")
        default = syntax.parse_body(parser, scf.YieldOp)
        return cls(
            selector, DenseArrayBase.from_list(i64, labels), default, cases, types, attributes
        )


class ExecuteRegionOp(scf.ExecuteRegionOp):
    def print(self, printer: Printer) -> None:
        # Without results, xDSL would leave out every terminator, branches included.
        formats.print_result_types(printer, self.result_types)
        printer.print_string(" ")
        printer.print_region(self.region, print_entry_block_args=False)
        printer.print_op_attributes(self.attributes)


class ParallelOp(scf.ParallelOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, counters = parser.pos, syntax.parse_counters(parser)
        lower = syntax.parse_indices(parser, parser.Delimiter.PAREN)
        parser.parse_keyword("to")
        upper = syntax.parse_indices(parser, parser.Delimiter.PAREN)
        parser.parse_keyword("step")
        steps = syntax.parse_indices(parser, parser.Delimiter.PAREN)
        unresolved = parser.parse_op_args_list() if parser.parse_optional_keyword("init") else []
        initial = parser.resolve_operands(unresolved, formats.parse_result_types(parser), start)
        op = cls(lower, upper, steps, syntax.parse_body(parser, scf.ReduceOp, counters), initial)
        op.attributes = parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        syntax.print_counters(printer, self.body)
        printer.print_operands(self.lowerBound)
        lists = {"to": self.upperBound, "step": self.step, "init": self.initVals}
        for keyword, operands in lists.items():
            if operands:
                printer.print_string(f" {keyword} ")
                printer.print_operands(operands)
        formats.print_result_types(printer, self.result_types)
        printer.print_string(" ")
        printer.print_region(self.body, print_entry_block_args=False)
        printer.print_op_attributes(self.attributes)


OPERATIONS: list[type[Operation]] = [
    IfOp,
    ForOp,
    WhileOp,
    IndexSwitchOp,
    ExecuteRegionOp,
    ParallelOp,
]
