"""The custom syntax of `scf.parallel`, and an `scf.if` whose one result type has no brackets."""

from typing import Self

from xdsl.dialects import scf
from xdsl.dialects.builtin import i1
from xdsl.ir import Operation
from xdsl.parser import Parser
from xdsl.printer import Printer

from . import syntax


class IfOp(scf.IfOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        condition = parser.resolve_operand(parser.parse_unresolved_operand(), i1)
        types = syntax.parse_arrow_types(parser)
        return cls.create(
            operands=[condition],
            result_types=types,
            regions=syntax.parse_branches(parser, scf.YieldOp),
            attributes=parser.parse_optional_attr_dict(),
        )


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
        initial = parser.resolve_operands(unresolved, syntax.parse_arrow_types(parser), start)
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
        syntax.print_arrow_types(printer, self.result_types)
        printer.print_string(" ")
        printer.print_region(self.body, print_entry_block_args=False)
        printer.print_op_attributes(self.attributes)


OPERATIONS: list[type[Operation]] = [IfOp, ParallelOp]
