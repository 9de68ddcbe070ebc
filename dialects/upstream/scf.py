"""`scf.forall`, the syntax of `scf.parallel`, and the forms of other ops that xDSL misreads."""

from collections.abc import Sequence
from typing import Self, cast

from xdsl.dialects import scf
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    DenseArrayBase,
    IndexType,
    TensorType,
    UnitAttr,
    i1,
    i64,
)
from xdsl.dialects.utils import print_dynamic_index_list, verify_dynamic_index_list
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, NoTerminator, RecursiveMemoryEffect
from xdsl.utils.exceptions import VerifyException

from .. import formats
from . import syntax
from .tensor import ParallelInsertSliceOp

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
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        types = formats.parse_result_types(parser)
        hints = {"no_inline": UnitAttr()} if parser.parse_optional_keyword("no_inline") else {}
        op = cls.create(result_types=types, properties=hints, regions=[parser.parse_region()])
        op.attributes = parser.parse_optional_attr_dict()
        return op

    def print(self, printer: Printer) -> None:
        # Without results, xDSL would leave out every terminator, branches included.
        formats.print_result_types(printer, self.result_types)
        printer.print_string(" no_inline " if "no_inline" in self.properties else " ")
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


@irdl_op_definition
class InParallelOp(IRDLOperation):
    """Ends an iteration of `scf.forall` with the slices that it writes."""

    name = "scf.forall.in_parallel"

    body = region_def("single_block")

    traits = traits_def(IsTerminator(), NoTerminator())

    @property
    def insertions(self) -> list[ParallelInsertSliceOp]:
        return cast(list[ParallelInsertSliceOp], list(self.body.ops))

    def verify_(self) -> None:
        if not isinstance(loop := self.parent_op(), ForallOp):
            raise VerifyException("expected to end an scf.forall")
        for op in self.body.ops:
            if not isinstance(op, ParallelInsertSliceOp) or op.dest not in loop.shared:
                raise VerifyException("expected only insertions into the loop's shared outputs")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        body = parser.parse_region()
        if body.first_block is None:
            body.add_block(Block())
        return cls.create(regions=[body], attributes=parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        formats.print_body(printer, self.body)
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class ForallOp(IRDLOperation):
    """A nest of independent loops, whose iterations write disjoint slices of the results.

    The body reads each shared output as it was before the loop.

    Example:
        %copy = scf.forall (%i) in (%n) shared_outs(%out = %empty) -> (!Row) {
          %item = tensor.extract_slice %row[%i] [1] [1] : !Row to tensor<1xf64>
          scf.forall.in_parallel {
            tensor.parallel_insert_slice %item into %out[%i] [1] [1] : tensor<1xf64> into !Row
          }
        }
    """

    name = "scf.forall"

    lower_bounds = var_operand_def(IndexType)
    upper_bounds = var_operand_def(IndexType)
    steps = var_operand_def(IndexType)
    outputs = var_operand_def(TensorType)
    static_lower_bounds = prop_def(DenseArrayBase.constr(i64), prop_name="staticLowerBound")
    static_upper_bounds = prop_def(DenseArrayBase.constr(i64), prop_name="staticUpperBound")
    static_steps = prop_def(DenseArrayBase.constr(i64), prop_name="staticStep")
    mapping = opt_prop_def(ArrayAttr)
    res = var_result_def(TensorType)
    body = region_def("single_block")

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    traits = traits_def(RecursiveMemoryEffect())

    @property
    def bounds(self) -> list[tuple[Sequence[int], Sequence[SSAValue]]]:
        """The lower bounds, upper bounds and steps, each as numbers and the operands among them."""
        return [
            (self.static_lower_bounds.get_values(), self.lower_bounds),
            (self.static_upper_bounds.get_values(), self.upper_bounds),
            (self.static_steps.get_values(), self.steps),
        ]

    @property
    def counters(self) -> Sequence[SSAValue]:
        return self.body.block.args[: len(self.static_steps)]

    @property
    def shared(self) -> Sequence[SSAValue]:
        return self.body.block.args[len(self.static_steps) :]

    @property
    def insertions(self) -> list[ParallelInsertSliceOp]:
        return cast(InParallelOp, self.body.block.last_op).insertions

    def verify_(self) -> None:
        rank, types = len(self.static_steps), tuple(self.outputs.types)
        for static, dynamic in self.bounds:
            if len(static) != rank:
                raise VerifyException("expected as many lower bounds, upper bounds and steps")
            verify_dynamic_index_list(static, dynamic, DYNAMIC_INDEX)
        if tuple(self.result_types) != types:
            raise VerifyException("expected a result of the same type for each shared output")
        if self.body.block.arg_types != (*[IndexType()] * rank, *types):
            raise VerifyException("the body must take each counter and each shared output")
        if not isinstance(self.body.block.last_op, InParallelOp):
            raise VerifyException("the body must end in an scf.forall.in_parallel")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start, paren = parser.pos, parser.Delimiter.PAREN
        names = parser.parse_comma_separated_list(
            paren, lambda: parser.parse_argument(expect_type=False)
        )
        if parser.parse_optional_keyword("in"):
            zeros, ones = (DenseArrayBase.from_list(i64, [n] * len(names)) for n in (0, 1))
            bounds = [([], zeros), syntax.parse_mixed_indices(parser, paren), ([], ones)]
        else:
            bounds = []
            for word in ("=", "to", "step"):
                parser.parse_characters(word)
                bounds.append(syntax.parse_mixed_indices(parser, paren))
        pairs = _parse_assignments(parser) if parser.parse_optional_keyword("shared_outs") else []
        types = formats.parse_result_types(parser)
        outputs = parser.resolve_operands([operand for _, operand in pairs], types, start)
        arguments = [name.resolve(IndexType()) for name in names]
        arguments += [name.resolve(type) for (name, _), type in zip(pairs, types, strict=True)]
        body = parser.parse_region(arguments)
        if not isinstance(body.block.last_op, InParallelOp):
            body.block.add_op(InParallelOp.create(regions=[Region(Block())]))
        attributes = parser.parse_optional_attr_dict()
        dynamic, static = zip(*bounds, strict=True)
        keys = ("staticLowerBound", "staticUpperBound", "staticStep", "mapping")
        return cls.build(
            operands=[*dynamic, outputs],
            result_types=[types],
            properties=dict(zip(keys, (*static, attributes.pop("mapping", None)), strict=True)),
            attributes=attributes,
            regions=[body],
        )

    def print(self, printer: Printer) -> None:
        def print_shared(pair: tuple[SSAValue, SSAValue]) -> None:
            printer.print_list(pair, printer.print_ssa_value, " = ")

        with printer.delimited(" (", ")"):
            printer.print_list(self.counters, printer.print_ssa_value)
        lower, upper, steps = self.bounds
        is_normal = set(lower[0]) <= {0} and set(steps[0]) <= {1}
        lists = {"in": upper} if is_normal else {"=": lower, "to": upper, "step": steps}
        for word, (static, dynamic) in lists.items():
            printer.print_string(f" {word} ")
            paren = Parser.Delimiter.PAREN
            print_dynamic_index_list(printer, DYNAMIC_INDEX, dynamic, static, delimiter=paren)
        if self.outputs:
            with printer.delimited(" shared_outs(", ")"):
                printer.print_list(zip(self.shared, self.outputs, strict=True), print_shared)
            with printer.delimited(" -> (", ")"):
                printer.print_list(self.result_types, printer.print_attribute)
        formats.print_body(printer, self.body)
        mapping = {} if self.mapping is None else {"mapping": self.mapping}
        printer.print_op_attributes(mapping | self.attributes)


OPERATIONS: list[type[Operation]] = [
    IfOp,
    ForOp,
    WhileOp,
    IndexSwitchOp,
    syntax.with_hints(ExecuteRegionOp),
    ParallelOp,
    InParallelOp,
    ForallOp,
]
