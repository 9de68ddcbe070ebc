"""Derivatives: the types that hold them, the ops that ask for them and the ops that steer them."""

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    IntegerAttr,
    StringAttr,
    SymbolRefAttr,
    i64,
)
from xdsl.ir import Attribute, Dialect, Operation, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from . import formats
from .core import Arithmetic, Effect, Effects

NAME = "ad.name"
"""The argument attribute that keeps a parameter's spelling in the source."""

CHECKPOINT = "ad.checkpoint"
"""Marks a function, call or loop that reverse mode runs again in place of taping it."""

EXTREMUM = "ad.extremum"
"""Is "min" or "max" on an `arith.select` that picks such a float, and so splits a tie evenly."""

REDUCTION = "ad.reduction"
"""On a minimum or maximum, names the reduction that it is a step of. All its terms tie alike."""

EXPANDED = "ad.expanded"
"""Marks an `ad.jvp`, `ad.vjp` or `ad.rule` that is ready for `lower-to-core`."""

STOPPED = "ad.stopped"
"""On a rule: the positions of the parameters by which the first derivative is always zero."""

REFILLED = "ad.refilled"
"""On an `ad.stop_gradient` of memory that is then given its own floats again, with derivatives."""

MUTED = "ad.muted"
"""On a call or a sweep that repeats a plain call or a checkpoint, and so must print nothing."""

DISCARDS_WRITES = "ad.discards_writes"
"""On a request: nothing reads its `wrt` memory afterwards, nor minds what its results alias.

A string names the fault with which to stop if that memory is read-only and may be written.
"""

HASHED = "ad.hashed"
"""On an `ad.trace`: a union is a hash of its two labels, and no join is listed."""

MATRIX = "ad.matrix"
"""On a `bufferization.to_tensor` of a whole allocation that is not used again, such as a Jacobian's
entries: the tensor takes the memref over."""

OWN_TANGENT = "ad.own_tangent"
"""On the declaration of a struct that has only floats, and serves as its own tangent."""

BORROWED = "ad.borrowed"
"""On a conversion between a memref and a tensor: the result may share its source's storage.

Nothing writes that storage while the result is in use, and a borrowed tensor's elements are read
only through a borrowed memref.
"""


@irdl_attr_definition
class TangentType(ParametrizedAttribute, TypeAttribute):
    """A direction in which a value can move: its shape, less what is not differentiable.

    Example:
        !ad.tangent<!agg.struct<@Body>>
    """

    name = "ad.tangent"

    primal: Attribute


@irdl_attr_definition
class DerivativeType(ParametrizedAttribute, TypeAttribute):
    """The derivative of Y by X: Y's shape, with X's shape at each of Y's floats.

    Example:
        !ad.derivative<f64, !agg.struct<@Complex>>
    """

    name = "ad.derivative"

    of: Attribute
    by: Attribute


class RequestOp(IRDLOperation):
    """Differentiates a function, named by `callee` or passed as `closure`, at `arguments`.

    Each `wrt` entry is a parameter's position, its name, or a path into it.
    """

    callee = opt_prop_def(SymbolRefAttr)
    closure = opt_operand_def()
    arguments = var_operand_def()
    vectors = var_operand_def()
    """The directions of a `jvp` or the seed of a `vjp`."""
    wrt = prop_def(ArrayAttr[IntegerAttr | StringAttr])
    outputs = var_result_def()

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    VECTORS: ClassVar[str] = ""
    """The keyword before `vectors`, for an op that has them."""

    def __init__(
        self,
        function: str | SymbolRefAttr | SSAValue,
        arguments: Sequence[SSAValue],
        wrt: Sequence[int | str],
        result_types: Sequence[Attribute],
        vectors: Sequence[SSAValue] = (),
    ) -> None:
        entries = [StringAttr(e) if isinstance(e, str) else IntegerAttr(e, 64) for e in wrt]
        closure = function if isinstance(function, SSAValue) else None
        callee = None if isinstance(function, SSAValue) else SymbolRefAttr.get(function)
        super().__init__(
            operands=[closure, arguments, vectors],
            properties={"callee": callee, "wrt": ArrayAttr(entries)},
            result_types=[result_types],
        )

    @property
    def entries(self) -> list[int | str]:
        return [e.data if isinstance(e, StringAttr) else e.value.data for e in self.wrt]

    def verify_(self) -> None:
        if (self.callee is None) == (self.closure is None):
            raise VerifyException("expected either a function's symbol or a closure")
        if not self.wrt:
            raise VerifyException("'wrt' must list at least one parameter")
        if self.vectors and not self.VECTORS:
            raise VerifyException("expected no direction or seed")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_entry() -> int | str:
            path = parser.parse_optional_str_literal()
            if path is not None:
                return path
            return parser.parse_integer(False, False, " or a parameter's name in quotes")

        function = parser.parse_optional_unresolved_operand() or formats.parse_symbol_path(parser)
        closure = [] if isinstance(function, SymbolRefAttr) else [function]
        arguments = parser.parse_op_args_list()
        parser.parse_keyword("wrt")
        wrt = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parse_entry)
        vectors = []
        if cls.VECTORS:
            parser.parse_keyword(cls.VECTORS)
            vectors = parser.parse_op_args_list()
        attributes = parser.parse_optional_attr_dict()
        operands, results = formats.parse_signature(parser, [*closure, *arguments, *vectors])
        end = len(closure) + len(arguments)
        callee = function if isinstance(function, SymbolRefAttr) else operands[0]
        op = cls(callee, operands[len(closure) : end], wrt, results, operands[end:])
        op.attributes = attributes
        return op

    def print(self, printer: Printer) -> None:
        def print_entry(entry: int | str) -> None:
            if isinstance(entry, str):
                printer.print_string_literal(entry)
            else:
                printer.print_int(entry)

        printer.print_string(" ")
        if self.callee is not None:
            printer.print_attribute(self.callee)
        elif self.closure is not None:
            printer.print_operand(self.closure)
        printer.print_operands(self.arguments)
        with printer.delimited(" wrt [", "]"):
            printer.print_list(self.entries, print_entry)
        if self.VECTORS:
            printer.print_string(f" {self.VECTORS}")
            printer.print_operands(self.vectors)
        formats.print_signature(printer, self)


@irdl_op_definition
class DifferentiateOp(RequestOp):
    """The whole derivative by each `wrt` entry, in forward mode: one sweep per input float.

    Example:
        %d = ad.differentiate @area(%c) wrt ["c.im"] : (!Complex) -> f64
    """

    name = "ad.differentiate"


@irdl_op_definition
class GradientOp(RequestOp):
    """The whole derivative by each `wrt` entry, in reverse mode: one sweep per output float.

    Example:
        %d = ad.gradient @norm(%c, %k) wrt ["c"] : (!Complex, f64) -> !ad.derivative<f64, !Complex>
    """

    name = "ad.gradient"


@irdl_op_definition
class JacobianOp(RequestOp):
    """The whole derivative by each `wrt` entry, in the mode that needs fewer sweeps.

    Example:
        %d = ad.jacobian @residuals(%p) wrt ["p"] : (tensor<?xf64>) -> tensor<?x?xf64>
    """

    name = "ad.jacobian"


@irdl_op_definition
class JvpOp(RequestOp):
    """The function's result and its tangent, given one direction per `wrt` entry.

    Directions with one more, leading dimension give as many tangents along it.

    Example:
        %y, %dy = ad.jvp @f(%c) wrt [0] along(%dc) : (!Complex, !DComplex) -> (f64, f64)
    """

    name = "ad.jvp"

    VECTORS: ClassVar[str] = "along"


@irdl_op_definition
class VjpOp(RequestOp):
    """The function's result and one cotangent per `wrt` entry, given the result's cotangent.

    A seed with one more, leading dimension gives as many cotangents along it.

    Example:
        %y, %dc = ad.vjp @f(%c) wrt [0] seed(%one) : (!Complex, f64) -> (f64, !DComplex)
    """

    name = "ad.vjp"

    VECTORS: ClassVar[str] = "seed"


@irdl_op_definition
class TraceOp(RequestOp):
    """As `ad.jvp`, where the bits of each tangent are a *label* for a set of inputs.

    The label 0 is the empty set, and an odd one is an input. The label `2 * k + 2` is the union of
    the two at `2 * k` and `2 * k + 1` in the last result, the *joins*. Each float of the result
    gets the label of all the inputs on which it depends in this run, whatever their slopes are.

    Example:
        %y, %of_y, %joins = ad.trace @f(%x) wrt [0] along(%of_x)
          : (tensor<?xf64>, tensor<?xf64>) -> (f64, f64, tensor<?xi64>)
    """

    name = "ad.trace"

    VECTORS: ClassVar[str] = "along"


@irdl_op_definition
class DeclareOp(IRDLOperation):
    """Asks for a derived type that no op mentions.

    Example:
        ad.declare !ad.derivative<!Complex, !Pair>
    """

    name = "ad.declare"

    type = prop_def(Attribute)

    assembly_format = "$type attr-dict"

    def __init__(self, type: Attribute) -> None:
        super().__init__(properties={"type": type})


@irdl_op_definition
class CastOp(IRDLOperation):
    """Changes how a value's type is spelt. The two types must be equal.

    Example:
        %t = ad.cast %d : !ad.derivative<f64, !Spring> to !ad.tangent<!Spring>
    """

    name = "ad.cast"

    source = operand_def()
    result = result_def()

    traits = traits_def(Pure())

    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"

    def __init__(self, source: SSAValue, type: Attribute) -> None:
        super().__init__(operands=[source], result_types=[type])


@irdl_op_definition
class ZeroOp(formats.CallLikeSyntax):
    """The tangent with a value's constructors and sizes, and zero at every float.

    Example:
        %z = ad.zero(%s) : (!Spring) -> !ad.tangent<!Spring>
    """

    name = "ad.zero"

    primal = operand_def()
    result = result_def()

    traits = traits_def(Pure())

    def __init__(self, primal: SSAValue, type: Attribute) -> None:
        super().__init__(operands=[primal], result_types=[type])


@irdl_op_definition
class MoveOp(formats.CallLikeSyntax):
    """A value plus `scale` times a direction. What is not differentiable stays as it is.

    A direction with other constructors or sizes is an error at run time.

    Example:
        %next = ad.move(%s, %slope, %rate) : (!Spring, !ad.tangent<!Spring>, f64) -> !Spring
    """

    name = "ad.move"

    primal = operand_def()
    direction = operand_def()
    scale = operand_def()
    result = result_def()

    def __init__(self, primal: SSAValue, direction: SSAValue, scale: SSAValue) -> None:
        super().__init__(operands=[primal, direction, scale], result_types=[primal.type])


@irdl_op_definition
class StopGradientOp(formats.CallLikeSyntax):
    """Gives its operand, which every derivative then treats as a constant.

    Example:
        %frozen = ad.stop_gradient(%x) : (f64) -> f64
    """

    name = "ad.stop_gradient"

    source = operand_def()
    result = result_def()

    traits = traits_def(Pure(), Arithmetic(), Effects(source=Effect.CAPTURE, result=Effect.ALIAS))

    def __init__(self, source: SSAValue) -> None:
        super().__init__(operands=[source], result_types=[source.type])


@irdl_op_definition
class RuleOp(IRDLOperation):
    """Replaces a function's derivative. A missing rule follows from the other, never from the body.

    `jvp` takes the arguments and one tangent per differentiable parameter, and returns the result
    and its tangent. `vjp` takes the arguments and a seed, and returns the cotangents.

    Example:
        ad.rule @rounded { jvp = @rounded_jvp }
    """

    name = "ad.rule"

    function = prop_def(SymbolRefAttr)
    jvp = opt_prop_def(SymbolRefAttr)
    vjp = opt_prop_def(SymbolRefAttr)

    def __init__(
        self, function: SymbolRefAttr, jvp: SymbolRefAttr | None, vjp: SymbolRefAttr | None
    ) -> None:
        super().__init__(properties={"function": function, "jvp": jvp, "vjp": vjp})

    def verify_(self) -> None:
        if self.jvp is None and self.vjp is None:
            raise VerifyException("expected a 'jvp', a 'vjp' or both")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        rules: dict[str, SymbolRefAttr] = {}

        def parse_rule() -> None:
            start = parser.pos
            mode = parser.parse_keyword_in(("jvp", "vjp"))
            if mode in rules:
                parser.raise_error(f"'{mode}' is given twice", start)
            parser.parse_punctuation("=")
            rules[mode] = formats.parse_symbol_path(parser)

        function = formats.parse_symbol_path(parser)
        parser.parse_comma_separated_list(parser.Delimiter.BRACES, parse_rule)
        op = cls(function, rules.get("jvp"), rules.get("vjp"))
        op.attributes = formats.parse_keyword_attributes(parser)
        return op

    def print(self, printer: Printer) -> None:
        rules = {"jvp": self.jvp, "vjp": self.vjp}
        listed = ", ".join(f"{mode} = {rule}" for mode, rule in rules.items() if rule is not None)
        printer.print_string(f" {self.function} {{ {listed} }}")
        printer.print_op_attributes(self.attributes, print_keyword=True)


Ad = Dialect(
    "ad",
    [
        DifferentiateOp,
        GradientOp,
        JacobianOp,
        JvpOp,
        VjpOp,
        TraceOp,
        DeclareOp,
        CastOp,
        ZeroOp,
        MoveOp,
        StopGradientOp,
        RuleOp,
    ],
    [TangentType, DerivativeType],
)


def mark_stopped(rule: Operation, positions: Sequence[int]) -> None:
    if positions:
        rule.attributes[STOPPED] = DenseArrayBase.from_list(i64, positions)


def stopped_parameters(rule: Operation) -> Sequence[int]:
    marked = rule.attributes.get(STOPPED)
    return [*map(int, marked.iter_values())] if isinstance(marked, DenseArrayBase) else []
