"""Derivative requests and custom rules in core form: the input of `differentiate`."""

from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import (
    I64,
    ArrayAttr,
    DenseArrayBase,
    SymbolRefAttr,
    i1,
    i64,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    irdl_op_definition,
    opt_attr_def,
    prop_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import Pure

from .effects import Effect, Effects
from .layout import Layout


def _positions(values: Iterable[int]) -> DenseArrayBase:
    return DenseArrayBase.from_list(i64, list(values))


@irdl_op_definition
class WritesOp(IRDLOperation):
    """For each argument, whether a call might write memory that it leads to. Nothing is called.

    `differentiate` turns the answers into constants.

    Example:
        %m_written, %n_written = core.writes @prefix(%m, %n) : (memref<?xf64>, index) -> (i1, i1)
    """

    name = "core.writes"

    callee = prop_def(SymbolRefAttr)
    arguments = var_operand_def()
    answers = var_result_def(i1)

    traits = traits_def(Pure(), Effects(Effect.PINNED))

    assembly_format = (
        "$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, $answers)"
    )

    def __init__(self, callee: str | SymbolRefAttr, arguments: Sequence[SSAValue]) -> None:
        super().__init__(
            operands=[arguments],
            properties={"callee": SymbolRefAttr.get(callee)},
            result_types=[[i1] * len(arguments)],
        )


class _SelectsLeaves(IRDLOperation):
    callee = prop_def(SymbolRefAttr)
    wrt = prop_def(DenseArrayBase[I64])
    of = prop_def(DenseArrayBase[I64])

    @property
    def inputs(self) -> list[int]:
        """The positions of the parameters to differentiate by."""
        return [int(position) for position in self.wrt.iter_values()]

    @property
    def outputs(self) -> list[int]:
        """The positions of the results to differentiate."""
        return [int(position) for position in self.of.iter_values()]


class SweepOp(_SelectsLeaves):
    """Calls a function once, and gives its results followed by derivatives.

    The derivative of a float is a float, and that of a ref is its twin, frozen. The refs listed in
    `wrt` and `of` lead to no memory that is written.
    """

    arguments = var_operand_def()
    vectors = var_operand_def()
    values = var_result_def()

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    assembly_format = (
        "$callee `(` $arguments `)` `wrt` $wrt `of` $of `given` `(` $vectors `)` attr-dict "
        "`:` `(` type($arguments) `)` `(` type($vectors) `)` `->` `(` type($values) `)`"
    )

    def __init__(
        self,
        callee: str | SymbolRefAttr,
        arguments: Sequence[SSAValue],
        wrt: Iterable[int],
        of: Iterable[int],
        vectors: Sequence[SSAValue],
        result_types: Sequence[Attribute],
    ) -> None:
        super().__init__(
            operands=[arguments, vectors],
            properties={
                "callee": SymbolRefAttr.get(callee),
                "wrt": _positions(wrt),
                "of": _positions(of),
            },
            result_types=[result_types],
        )


@irdl_op_definition
class ForwardOp(SweepOp):
    """Given a tangent per `wrt` parameter, gives the results, then a tangent per `of` result.

    Example:
        %y, %d_y = core.forward @f(%x) wrt [0] of [0] given (%d_x) : (f64) (f64) -> (f64, f64)
    """

    name = "core.forward"


@irdl_op_definition
class ReverseOp(SweepOp):
    """Given a seed per `of` result, gives the results, then a cotangent per `wrt` parameter.

    Example:
        %y, %d_x = core.reverse @f(%x) wrt [0] of [0] given (%one) : (f64) (f64) -> (f64, f64)
    """

    name = "core.reverse"


@irdl_op_definition
class TraceOp(SweepOp):
    """An `ad.trace` in core form: as `core.forward`, with labels for tangents, and last the joins.

    Example:
        %y, %of_y, %joins = core.trace @f(%x) wrt [0] of [0] given (%of_x)
          : (f64) (f64) -> (f64, f64, !core.ref)
    """

    name = "core.trace"


@irdl_op_definition
class RuleOp(_SelectsLeaves):
    """An `ad.rule` in core form, with both functions present.

    `jvp` takes the arguments and a tangent per `wrt` parameter, and returns the results and a
    tangent per `of` result. `vjp` takes the arguments and a seed per `of` result, and returns a
    cotangent per `wrt` parameter.

    `layouts` may give one for each result that is sure to be an array of floats, and `unit` for the
    others. The shadow of such a result need not be made until the reverse sweep.

    Example:
        core.rule @f wrt [0] of [0] jvp @f_jvp vjp @f_vjp
    """

    name = "core.rule"

    jvp = prop_def(SymbolRefAttr)
    vjp = prop_def(SymbolRefAttr)
    layouts = opt_attr_def(ArrayAttr)

    assembly_format = "$callee `wrt` $wrt `of` $of `jvp` $jvp `vjp` $vjp attr-dict"

    def __init__(
        self, callee: str, wrt: Iterable[int], of: Iterable[int], jvp: str, vjp: str
    ) -> None:
        super().__init__(
            properties={
                "callee": SymbolRefAttr(callee),
                "wrt": _positions(wrt),
                "of": _positions(of),
                "jvp": SymbolRefAttr(jvp),
                "vjp": SymbolRefAttr(vjp),
            }
        )

    @property
    def flat_results(self) -> dict[int, Layout]:
        return {at: each for at, each in enumerate(self.layouts or ()) if isinstance(each, Layout)}
