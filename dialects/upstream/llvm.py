"""The `llvm` ops and attributes of numerical code that xDSL lacks."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

from xdsl.dialects import cf, llvm
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    IntegerAttr,
    IntegerType,
    StringAttr,
    SymbolNameConstraint,
    SymbolRefAttr,
    UnitAttr,
    VectorType,
)
from xdsl.ir import Attribute, Block, Data, Operation, SSAValue
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    VarConstraint,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.traits import NoTerminator, Pure

from .syntax import named_op, with_hints

_SAME_NAME = (
    "acos asin atan atan2 ceil copysign cos cosh exp exp2 floor fma log log10 log2 round "
    "roundeven sin sinh sqrt tan tanh trunc ctpop"
)
INTRINSICS = {name: f"math.{name}" for name in _SAME_NAME.split()} | {
    "fabs": "math.absf",
    "fmuladd": "math.fma",
    "pow": "math.powf",
    "powi": "math.fpowi",
    "rint": "math.roundeven",
    "nearbyint": "math.roundeven",
    **{name: f"arith.{name}f" for name in ("maxnum", "minnum", "maximum", "minimum")},
    **{f"{sign}{name}": f"arith.{name}{sign}i" for sign in "su" for name in ("max", "min")},
}
"""The elementwise ops under `llvm.intr`, and the op that does the same as each."""

_METADATA = (
    "access_group alias_scope alias_scope_domain comdat constant_range loop_annotation "
    "memory_effects tbaa_root tbaa_tag tbaa_type_desc uwtableKind vscale_range di_basic_type "
    "di_compile_unit di_composite_type di_derived_type di_expression di_file di_label "
    "di_global_variable di_global_variable_expression di_lexical_block di_local_variable "
    "di_namespace di_subprogram di_subrange di_subroutine_type"
)


class _Metadata(Data[str]):
    """An attribute that only optimisers and debuggers read. It is kept as text."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        has_body = parser.lexer.input.at(parser.pos) == "<"
        return parser._parse_dialect_symbol_body() if has_body else ""

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


class _Intrinsic(IRDLOperation):
    arguments = var_operand_def()
    result = result_def()

    traits = traits_def(Pure())

    assembly_format = "`(` $arguments `)` attr-dict `:` functional-type($arguments, $result)"


class _Cast(IRDLOperation):
    input = operand_def()
    result = result_def()

    traits = traits_def(Pure())

    assembly_format = "$input attr-dict `:` type($input) `to` type($result)"


class _MemoryIntrinsic(IRDLOperation):
    target = operand_def(llvm.LLVMPointerType)
    source = operand_def()
    length = operand_def(IntegerType)


class _Annotation(IRDLOperation):
    """It tells an optimiser about a value, and does nothing."""

    value = operand_def()

    assembly_format = "$value attr-dict `:` type($value)"


class _DebugAnnotation(IRDLOperation):
    value = operand_def()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties = {"varInfo": parser.parse_attribute()}
        if not parser.parse_optional_punctuation("="):
            properties["locationExpr"] = parser.parse_attribute()
            parser.parse_punctuation("=")
        value = parser.parse_unresolved_operand()
        parser.parse_punctuation(":")
        operand = parser.resolve_operand(value, parser.parse_type())
        return cls.create(operands=[operand], properties=properties)


class _ScopeAnnotation(IRDLOperation):
    scope = prop_def()

    assembly_format = "$scope attr-dict"


class _Trap(IRDLOperation):
    assembly_format = "attr-dict"


@irdl_op_definition
class ComdatOp(IRDLOperation):
    """It tells a linker which copies of some symbols to keep."""

    name = "llvm.comdat"

    sym_name = prop_def(SymbolNameConstraint())
    body = region_def()

    traits = traits_def(NoTerminator())

    assembly_format = "$sym_name $body attr-dict"


@irdl_op_definition
class ComdatSelectorOp(IRDLOperation):
    name = "llvm.comdat_selector"

    KINDS: ClassVar = ("any", "exactmatch", "largest", "nodeduplicate", "samesize")

    sym_name = prop_def(StringAttr)
    comdat = prop_def(IntegerAttr)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_symbol_name()
        kind = IntegerAttr(cls.KINDS.index(parser.parse_keyword_in(cls.KINDS)), 64)
        return cls.create(properties={"sym_name": name, "comdat": kind})

    def print(self, printer: Printer) -> None:
        printer.print_string(
            f" {SymbolRefAttr(self.sym_name)} {self.KINDS[self.comdat.value.data]}"
        )


class _Filler(IRDLOperation):
    result = result_def()

    traits = traits_def(Pure())

    assembly_format = "attr-dict `:` type($result)"


@irdl_op_definition
class FreezeOp(IRDLOperation):
    name = "llvm.freeze"

    T: ClassVar = VarConstraint("T", AnyAttr())

    value = operand_def(T)
    result = result_def(T)

    traits = traits_def(Pure())

    assembly_format = "$value attr-dict `:` type($value)"


class GEPOp(llvm.GEPOp):
    @classmethod
    def parse(cls, parser: Parser) -> Any:
        """Of the promises that the address stays in range, xDSL can keep only `inbounds`."""
        flags: list[str] = []
        while flag := parser.parse_optional_keyword_in(("inbounds", "nusw", "nuw")):
            flags.append(flag)
            parser.parse_optional_punctuation("|")
        op = super().parse(parser)
        op.inbounds = UnitAttr() if "inbounds" in flags else None
        return op


class SwitchOp(cf.SwitchOp):
    """The same as `cf.switch`, but for its syntax."""

    name = "llvm.switch"

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_target() -> tuple[Block, list[SSAValue]]:
            block, start = parser.parse_successor(), parser.pos
            if not parser.parse_optional_punctuation("("):
                return block, []
            listed = parser.Delimiter.NONE
            values = parser.parse_comma_separated_list(listed, parser.parse_unresolved_operand)
            parser.parse_punctuation(":")
            types = parser.parse_comma_separated_list(listed, parser.parse_type)
            parser.parse_punctuation(")")
            return block, [*parser.resolve_operands(values, types, start)]

        def parse_case() -> tuple[int, Block, list[SSAValue]]:
            label = parser.parse_integer()
            parser.parse_punctuation(":")
            return label, *parse_target()

        flag = parser.parse_unresolved_operand()
        parser.parse_punctuation(":")
        type: Any = parser.parse_type()
        parser.parse_punctuation(",")
        default = parse_target()
        cases = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parse_case)
        labels, blocks, operands = (list[Any](case[part] for case in cases) for part in range(3))
        table = DenseIntOrFPElementsAttr.from_list(VectorType(type, [len(cases)]), labels)
        return cls(
            parser.resolve_operand(flag, type),
            *default,
            table if cases else None,
            blocks,
            operands,
            parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        def print_target(block: Block, values: Sequence[SSAValue]) -> None:
            printer.print_block_name(block)
            if values:
                with printer.in_parens():
                    printer.print_list(values, printer.print_operand)
                    printer.print_string(f" : {', '.join(str(each.type) for each in values)}")

        def print_case(case: tuple[object, Block, Sequence[SSAValue]]) -> None:
            printer.print_string(f"{case[0]}: ")
            print_target(*case[1:])

        with printer.delimited(" ", f" : {self.flag.type}, "):
            printer.print_operand(self.flag)
        print_target(self.default_block, self.default_operands)
        labels = self.case_values.iter_values() if self.case_values else ()
        with printer.delimited(" [", "]"):
            printer.print_list(
                zip(labels, self.case_blocks, self.case_operand, strict=True), print_case
            )
        printer.print_op_attributes(self.attributes)


ANNOTATIONS = [
    *(named_op(f"llvm.intr.{name}", _Annotation) for name in ("lifetime.start", "lifetime.end")),
    named_op("llvm.intr.assume", _Annotation),
    named_op("llvm.intr.experimental.noalias.scope.decl", _ScopeAnnotation),
    *(named_op(f"llvm.intr.dbg.{name}", _DebugAnnotation) for name in ("value", "declare")),
]

_OPERATIONS = [
    *llvm.LLVM.operations,
    *(named_op(f"llvm.intr.{n}", _Intrinsic) for n in INTRINSICS),
    *(named_op(f"llvm.{name}", _Cast) for name in ("fptosi", "fptoui", "uitofp", "addrspacecast")),
    *(named_op(f"llvm.intr.mem{name}", _MemoryIntrinsic) for name in ("cpy", "move", "set")),
    *(named_op(f"llvm.mlir.{name}", _Filler) for name in ("poison", "zero")),
    named_op("llvm.intr.trap", _Trap),
    *(*ANNOTATIONS, ComdatOp, ComdatSelectorOp, FreezeOp, GEPOp, SwitchOp),
]

OPERATIONS: list[type[Operation]] = list(map(with_hints, _OPERATIONS))
ATTRIBUTES: list[type[Attribute]] = [
    irdl_attr_definition(type("Metadata", (_Metadata,), {"name": f"llvm.{name}"}))
    for name in _METADATA.split()
]
