"""Generic functions, functions as values, and mapping over a batch.

A `func.func` whose signature mentions type variables is generic. `monomorphize`,
`defunctionalize` and `expand-vmap` remove this whole dialect.
"""

from collections.abc import Sequence
from typing import Self, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    FloatAttr,
    FunctionType,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    i64,
)
from xdsl.dialects.utils import AbstractYieldOperation
from xdsl.ir import Attribute, Dialect, ParametrizedAttribute, Region, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, IsTerminator, Pure
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from . import ad, formats

PRELUDE = "prelude"

NAMES = "fn.names"
"""On a `fn.vmap`: what its faults call each operand, and then each result."""


@irdl_attr_definition
class VarType(ParametrizedAttribute, TypeAttribute):
    """A type variable, bound by the enclosing declaration or function signature.

    Example:
        !fn.var<a>
    """

    name = "fn.var"

    label: StringAttr

    def __init__(self, label: str) -> None:
        super().__init__(StringAttr(label))

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            return [StringAttr(parser.parse_identifier_or_str_literal(" as a type variable"))]

    def print_parameters(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_identifier_or_string_literal(self.label)


@irdl_attr_definition
class LiteralAttr(ParametrizedAttribute):
    """The value, in `f64`, of an `arith.constant` whose type is a variable or a tensor of one.

    Example:
        %half = arith.constant 0.5 : !fn.var<t>
    """

    name = "fn.literal"

    value: FloatAttr | DenseIntOrFPElementsAttr


@irdl_attr_definition
class ClosureType(ParametrizedAttribute, TypeAttribute):
    """A function together with the values that it captured.

    Example:
        !fn.closure<(f64, i64) -> f64>
    """

    name = "fn.closure"

    signature: FunctionType

    @classmethod
    def get(cls, inputs: Sequence[Attribute], outputs: Sequence[Attribute]) -> Self:
        return cls(FunctionType.from_lists(inputs, outputs))

    @property
    def inputs(self) -> tuple[Attribute, ...]:
        return self.signature.inputs.data

    @property
    def outputs(self) -> tuple[Attribute, ...]:
        return self.signature.outputs.data


@irdl_op_definition
class CallOp(IRDLOperation):
    """Calls a function that may be generic, inferring its type arguments from this signature.

    Example:
        %n = fn.call @length(%xs) : (!adt.data<@List, f64>) -> i64
    """

    name = "fn.call"

    callee = prop_def(SymbolRefAttr)
    arguments = var_operand_def()
    outputs = var_result_def()

    assembly_format = (
        "$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, $outputs)"
    )

    def __init__(
        self,
        callee: str | SymbolRefAttr,
        arguments: Sequence[SSAValue],
        result_types: Sequence[Attribute],
    ) -> None:
        super().__init__(
            operands=[arguments],
            properties={"callee": SymbolRefAttr.get(callee)},
            result_types=[result_types],
        )


@irdl_op_definition
class LambdaOp(IRDLOperation):
    """Makes a closure, which captures the outer values that its body uses.

    Example:
        %scale = fn.lambda (%x: f64) -> f64 {
          %y = arith.mulf %x, %w : f64
          fn.yield %y : f64
        }
    """

    name = "fn.lambda"

    body = region_def()
    result = result_def(ClosureType)

    traits = traits_def(Pure())

    def __init__(
        self, body: Region, outputs: Sequence[Attribute], names: Sequence[str] = ()
    ) -> None:
        assert body.first_block is not None
        type = ClosureType.get(body.first_block.arg_types, outputs)
        attributes = {ad.NAME: ArrayAttr(map(StringAttr, names))} if names else {}
        super().__init__(regions=[body], result_types=[type], attributes=attributes)

    @property
    def parameter_names(self) -> list[str | None]:
        """How the source spelt each parameter, where that is known."""
        assert self.body.first_block is not None
        if (names := self.attributes.get(ad.NAME)) is None:
            return [argument.name_hint for argument in self.body.first_block.args]
        return [name.data for name in cast(ArrayAttr[StringAttr], names)]

    def verify_(self) -> None:
        entry = self.body.first_block
        if entry is None or tuple(entry.arg_types) != self.result.type.inputs:
            raise VerifyException(f"the body must take the parameters of {self.result.type}")
        names = self.attributes.get(ad.NAME)
        if names is not None and not (
            isa(names, ArrayAttr[StringAttr]) and len(names) == len(entry.args)
        ):
            raise VerifyException(f"'{ad.NAME}' must list one string per parameter")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        arguments = formats.parse_arguments(parser)
        outputs = formats.parse_result_types(parser)
        attributes = formats.parse_keyword_attributes(parser)
        body = parser.parse_region(arguments)
        if body.first_block is None:
            parser.raise_error("expected a body that ends in fn.yield")
        op = cls(body, outputs, [argument.name.text[1:] for argument in arguments])
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        assert self.body.first_block is not None
        printer.print_string(" ")
        formats.print_arguments(printer, self.body.first_block)
        formats.print_result_types(printer, self.result.type.outputs)
        printed = [printer._ssa_values[argument] for argument in self.body.first_block.args]
        implied = [ad.NAME] if printed == self.parameter_names else []
        attributes = {key: each for key, each in self.attributes.items() if key not in implied}
        printer.print_op_attributes(attributes, print_keyword=True)
        formats.print_body(printer, self.body)


@irdl_op_definition
class VmapOp(IRDLOperation):
    """Runs its body on each example of a batch, in order, and stacks what that yields.

    A batch is a tensor or memref, whose examples are its slices `along` an axis (0 by default); a
    linked list; or a struct, tuple or tensor of batches. The body uses shared values directly.
    Batches of unequal length and results of unequal shape are faults. So is an empty batch, unless
    the sizes of each result are known without an example.

    Example:
        %norms = fn.vmap (%column: tensor<?xf64> in %m: tensor<?x?xf64> along 1) -> tensor<?xf64> {
          %norm = func.call @norm(%column) : (tensor<?xf64>) -> f64
          fn.yield %norm : f64
        }
    """

    name = "fn.vmap"

    batches = var_operand_def()
    in_axes = prop_def(DenseArrayBase.constr(i64))
    out_axes = prop_def(DenseArrayBase.constr(i64))
    stacks = var_result_def()
    body = region_def("single_block")

    def __init__(
        self,
        batches: Sequence[SSAValue],
        in_axes: Sequence[int],
        body: Region,
        result_types: Sequence[Attribute],
        out_axes: Sequence[int],
        names: Sequence[str] = (),
    ) -> None:
        super().__init__(
            operands=[batches],
            regions=[body],
            result_types=[result_types],
            properties={
                "in_axes": DenseArrayBase.from_list(i64, in_axes),
                "out_axes": DenseArrayBase.from_list(i64, out_axes),
            },
            attributes={NAMES: ArrayAttr(map(StringAttr, names))} if names else {},
        )

    @property
    def names(self) -> tuple[list[str], list[str]]:
        """What faults call the operands, and the results."""
        if (given := self.attributes.get(NAMES)) is None:
            operands = [f"operand {position}" for position in range(len(self.batches))]
            return operands, [f"result {position}" for position in range(len(self.stacks))]
        names = [name.data for name in cast(ArrayAttr[StringAttr], given)]
        return names[: len(self.batches)], names[len(self.batches) :]

    def verify_(self) -> None:
        block = self.body.block
        if not self.batches:
            raise VerifyException("expected at least one batch to map")
        if not isinstance(block.last_op, YieldOp):
            raise VerifyException("the body must end in fn.yield")
        for noun, wanted, found in [
            ("argument of the body per operand", self.batches, block.args),
            ("axis per operand", self.batches, self.in_axes),
            ("yielded value per result", self.stacks, block.last_op.operands),
            ("axis per result", self.stacks, self.out_axes),
        ]:
            if len(wanted) != len(found):
                raise VerifyException(f"expected one {noun}, found {len(found)} for {len(wanted)}")
        if (least := min(*self.in_axes.get_values(), *self.out_axes.get_values(), 0)) < 0:
            raise VerifyException(f"an axis must not be negative, found {least}")
        names, count = self.attributes.get(NAMES), len(self.batches) + len(self.stacks)
        if names is not None and not (isa(names, ArrayAttr[StringAttr]) and len(names) == count):
            raise VerifyException(f"'{NAMES}' must list one string per operand and result")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def type_and_axis() -> tuple[Attribute, int]:
            type, has_axis = parser.parse_type(), parser.parse_optional_keyword("along")
            return type, parser.parse_integer(False, False, " as an axis") if has_axis else 0

        def binding() -> tuple[Parser.Argument, SSAValue, int]:
            example = formats.parse_argument(parser)
            parser.parse_keyword("in", " before the batch")
            batch = parser.parse_unresolved_operand()
            parser.parse_punctuation(":")
            type, axis = type_and_axis()
            return example, parser.resolve_operand(batch, type), axis

        rows = parser.parse_comma_separated_list(parser.Delimiter.PAREN, binding)
        results: Sequence[tuple[Attribute, int]] = []
        if parser.parse_optional_punctuation("->"):
            listed = parser.parse_optional_comma_separated_list(
                parser.Delimiter.PAREN, type_and_axis
            )
            results = [type_and_axis()] if listed is None else listed
        attributes = formats.parse_keyword_attributes(parser)
        examples, batches, in_axes = ([row[at] for row in rows] for at in range(3))
        types, out_axes = ([row[at] for row in results] for at in range(2))
        op = cls(batches, in_axes, parser.parse_region(examples), types, out_axes)  # pyright: ignore[reportArgumentType]
        op.attributes |= attributes
        return op

    def print(self, printer: Printer) -> None:
        def type_and_axis(row: tuple[Attribute, int]) -> None:
            printer.print_attribute(row[0])
            printer.print_string(f" along {row[1]}" if row[1] else "")

        def binding(position: int) -> None:
            printer.print_block_argument(self.body.block.args[position])
            printer.print_string(" in ")
            printer.print_operand(self.batches[position])
            printer.print_string(": ")
            type_and_axis((self.batches[position].type, self.in_axes.get_values()[position]))

        printer.print_string(" ")
        with printer.in_parens():
            printer.print_list(range(len(self.batches)), binding)
        results = list(zip(self.result_types, self.out_axes.get_values(), strict=True))
        printer.print_string(" -> " if results else "")
        printer.print_string("(" if len(results) > 1 else "")
        printer.print_list(results, type_and_axis)
        printer.print_string(")" if len(results) > 1 else "")
        printer.print_op_attributes(self.attributes, print_keyword=True)
        formats.print_body(printer, self.body)


@irdl_op_definition
class YieldOp(AbstractYieldOperation[Attribute]):
    """Returns from a lambda, or gives the results of one example of a `fn.vmap`.

    Example:
        fn.yield %y : f64
    """

    name = "fn.yield"

    traits = traits_def(IsTerminator(), Pure(), HasParent(LambdaOp, VmapOp))


@irdl_op_definition
class RefOp(IRDLOperation):
    """Gives a function, or a constructor of the closure's result type, as a value.

    Example:
        %plus = fn.ref @add : !fn.closure<(f64, f64) -> f64>
        %some = fn.ref Some : !fn.closure<(f64) -> !adt.data<@Option, f64>>
    """

    name = "fn.ref"

    target = prop_def(SymbolRefAttr | StringAttr)
    result = result_def(ClosureType)

    traits = traits_def(Pure())

    def __init__(self, target: SymbolRefAttr | StringAttr, type: Attribute) -> None:
        super().__init__(properties={"target": target}, result_types=[type])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        constructor = parser.parse_optional_identifier_or_str_literal()
        target = (
            formats.parse_symbol_path(parser) if constructor is None else StringAttr(constructor)
        )
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        op = cls(target, parser.parse_type())
        op.attributes = attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        if isinstance(self.target, StringAttr):
            printer.print_identifier_or_string_literal(self.target)
        else:
            printer.print_attribute(self.target)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_attribute(self.result.type)


@irdl_op_definition
class ApplyOp(IRDLOperation):
    """Calls a closure.

    Example:
        %y = fn.apply %scale(%x) : (f64) -> f64
    """

    name = "fn.apply"

    closure = operand_def(ClosureType)
    arguments = var_operand_def()
    outputs = var_result_def()

    def __init__(
        self, closure: SSAValue, arguments: Sequence[SSAValue], result_types: Sequence[Attribute]
    ) -> None:
        super().__init__(operands=[closure, arguments], result_types=[result_types])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        callee = parser.parse_unresolved_operand()
        unresolved = parser.parse_op_args_list()
        attributes = parser.parse_optional_attr_dict()
        arguments, results = formats.parse_signature(parser, unresolved)
        # A closure that is defined keeps its own type, so `type-check` can explain a mismatch.
        known = parser.ssa_values.get(callee.operand_name, ())
        written = ClosureType.get([argument.type for argument in arguments], results)
        type = known[callee.index].type if callee.index < len(known) else written
        op = cls(parser.resolve_operand(callee, type), arguments, results)
        op.attributes = attributes
        return op

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_operand(self.closure)
        printer.print_operands(self.arguments)
        printer.print_op_attributes(self.attributes)
        printer.print_string(" : ")
        printer.print_function_type(self.arguments.types, self.result_types)


@irdl_op_definition
class ImportOp(IRDLOperation):
    """Makes the declarations of the prelude, or those of a file that are not private, available.

    The module's own names come first. A path starts from the folder of the importing file, and is
    made absolute as that is read. `link-prelude` replaces this op by the declarations.

    Example:
        fn.import "prelude"
        fn.import "../shapes.mlir"
    """

    name = "fn.import"

    library = prop_def(StringAttr)

    traits = traits_def(HasParent(ModuleOp))

    assembly_format = "$library attr-dict"

    def __init__(self, library: str = PRELUDE) -> None:
        super().__init__(properties={"library": StringAttr(library)})


Fn = Dialect(
    "fn",
    [CallOp, LambdaOp, YieldOp, RefOp, ApplyOp, VmapOp, ImportOp],
    [VarType, ClosureType, LiteralAttr],
)
