"""Rewrites the ops that upstream's legalisation leaves, and refuses those that remain unknown."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from xdsl.context import Context
from xdsl.dialects import arith, func, scf, tensor
from xdsl.dialects.builtin import (
    BoolAttr,
    DenseArrayBase,
    DictionaryAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    ModuleOp,
    Signedness,
    StringAttr,
    TensorType,
    UnregisteredOp,
    f32,
    f64,
    i32,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ....diagnostics import CompileError, Diagnostic
from ... import agg
from ...upstream import scf as more_scf
from ...upstream import tm_tensor
from ...upstream.linalg.base import element_types, shape_of
from ...upstream.stablehlo import OPTIONS, CustomCallOp
from ...walking import walk
from ..foreign_attributes import known_attributes
from ..refusals import refuse_when_compiled
from .calls import ROUTINES, Routines, Unsupported, call_routine

_Values = Sequence[SSAValue]

SCAN = "tanoak.scan"
"""The custom call that holds the place of a `tm_tensor.scan` while upstream legalises its body."""

_ANNOTATIONS = ("Sharding", "LayoutConstraint", "annotate_device_placement")
"""The custom calls that give their operands back."""


class _Writer:
    """Inserts ops before one that they replace, and at its location."""

    def __init__(self, anchor: Operation) -> None:
        self._anchor = anchor

    def results(self, op: Operation) -> _Values:
        op.location = self._anchor.location
        Rewriter.insert_op(op, InsertPoint.before(self._anchor))
        return op.results

    def convert(self, kind: type[Operation], value: SSAValue, type: Attribute) -> SSAValue:
        return self.results(kind.create(operands=[value], result_types=[type]))[0]

    def unwrap(self, value: SSAValue) -> SSAValue:
        """A tensor of rank 0 as its element, which needs no allocation."""
        if (type := _unwrapped(value.type)) == value.type:
            return value
        return self.convert(tensor.ExtractOp, value, type)

    def wrap(self, value: SSAValue, type: Attribute) -> SSAValue:
        return value if value.type == type else self.convert(tensor.FromElementsOp, value, type)


def _unwrapped(type: Attribute) -> Attribute:
    return type.element_type if isinstance(type, TensorType) and not type.get_shape() else type


def _end_of(block: Block) -> Operation:
    return cast(Operation, block.last_op)


def _end_with(block: Block, kind: type[Operation], values: _Values, *more: SSAValue) -> None:
    write = _Writer(end := _end_of(block))
    write.results(kind.create(operands=[*map(write.unwrap, values), *more]))
    Rewriter.erase_op(end)


def _change_arguments(
    block: Block, types: Sequence[Attribute], rebuild: Callable[[_Writer, _Values], _Values]
) -> None:
    """`rebuild` takes the new arguments, and gives a value for each of the old ones."""
    old = block.args
    new = [block.insert_arg(type, len(block.args)) for type in types]
    values = rebuild(_Writer(cast(Operation, block.first_op)), new)
    for argument, value in zip(old, values, strict=True):
        argument.replace_all_uses_with(value)
        block.erase_arg(argument)


def _branches(op: Operation) -> list[Region]:
    for region in op.regions:
        _end_with(region.block, scf.YieldOp, _end_of(region.block).operands)
    return [op.detach_region(region) for region in op.regions]


def _if(write: _Writer, op: Operation) -> _Values:
    types = list(map(_unwrapped, op.result_types))
    then, otherwise = _branches(op)
    results = write.results(more_scf.IfOp(write.unwrap(op.operands[0]), types, then, otherwise))
    return list(map(write.wrap, results, op.result_types))


def _case(write: _Writer, op: Operation) -> _Values:
    """An index out of range takes the last branch."""
    selector = write.convert(arith.IndexCastOp, write.unwrap(op.operands[0]), IndexType())
    *cases, default = _branches(op)
    labels = DenseArrayBase.from_list(i64, range(len(cases)))
    types = list(map(_unwrapped, op.result_types))
    results = write.results(more_scf.IndexSwitchOp(selector, labels, default, cases, types))
    return list(map(write.wrap, results, op.result_types))


def _while(write: _Writer, op: Operation) -> _Values:
    """StableHLO carries all that a loop reads. The new loop carries only what changes."""
    condition, body = (region.block for region in op.regions)
    changing = [at for at, new in enumerate(_end_of(body).operands) if new is not body.args[at]]
    initial = [write.unwrap(op.operands[at]) for at in changing]
    types = [each.type for each in initial]

    def whole_state(write: _Writer, carried: _Values) -> _Values:
        state = list(op.operands)
        for at, value in zip(changing, carried, strict=True):
            state[at] = write.wrap(value, state[at].type)
        return state

    for block in (condition, body):
        _change_arguments(block, types, whole_state)
    _end_with(condition, scf.ConditionOp, _end_of(condition).operands, *condition.args)
    _end_with(body, scf.YieldOp, [_end_of(body).operands[at] for at in changing])
    regions = [op.detach_region(region) for region in op.regions]
    return whole_state(write, write.results(more_scf.WhileOp(initial, types, *regions)))


def _scan(write: _Writer, op: Operation) -> _Values:
    (source, totals), block = op.operands, op.regions[0].block
    type = block.args[0].type
    _change_arguments(
        block, [_unwrapped(type)] * 2, lambda write, pair: [write.wrap(x, type) for x in pair]
    )
    _end_with(block, tm_tensor.YieldOp, _end_of(block).operands)
    scan = tm_tensor.ScanOp.build(
        operands=[[source], [source, totals]],
        result_types=[op.operand_types],
        properties={"dimension": op.attributes["dimension"], "inclusive": BoolAttr.from_bool(True)},
        regions=[op.detach_region(0)],
    )
    return write.results(scan)[:1]


def _lapack(
    write: _Writer, op: Operation, routine: str, options: dict[str, str], *more: Attribute
) -> _Values:
    if (precision := {f32: "s", f64: "d"}.get(cast(Any, element_types(op.results)[0]))) is None:
        raise CompileError(op, f"'{_name_of(op)}' can be compiled only for f32 and f64")
    byte = IntegerType(8, Signedness.UNSIGNED)
    codes = {name: IntegerAttr(ord(letter), byte) for name, letter in options.items()}
    call = CustomCallOp.create(
        operands=op.operands,
        result_types=[*op.result_types, *more],
        properties={"call_target_name": StringAttr(f"lapack_{precision}{routine}_ffi")},
        attributes={OPTIONS: DictionaryAttr(codes)},
    )
    return write.results(call)[:1]


def _letter(op: Operation, flag: str, if_set: str, otherwise: str) -> str:
    value = op.properties.get(flag)
    return if_set if isinstance(value, IntegerAttr) and value.value.data else otherwise


def _cholesky(write: _Writer, op: Operation) -> _Values:
    info = TensorType(i32, shape_of(op.operands[0])[:-2])
    return _lapack(write, op, "potrf", {"uplo": _letter(op, "lower", "L", "U")}, info)


def _triangular_solve(write: _Writer, op: Operation) -> _Values:
    options = {
        "side": _letter(op, "left_side", "L", "R"),
        "uplo": _letter(op, "lower", "L", "U"),
        "diag": _letter(op, "unit_diagonal", "U", "N"),
        "trans_x": "N" if "NO_TRANSPOSE" in str(op.properties["transpose_a"]) else "T",
    }
    return _lapack(write, op, "trsm", options)


def _tuple(write: _Writer, op: Operation) -> _Values:
    return write.results(agg.MakeOp(op.operands, op.result_types[0]))


def _tuple_element(write: _Writer, op: Operation) -> _Values:
    position = cast(IntegerAttr, op.properties["index"]).value.data
    return write.results(agg.GetOp(op.operands[0], position, op.result_types[0]))


def _sign_cast(write: _Writer, op: Operation) -> _Values:
    """Upstream casts between an unsigned type and the signless one that `arith` works on."""
    return [write.convert(arith.BitcastOp, op.operands[0], op.result_types[0])]


def _identity(write: _Writer, op: Operation) -> _Values:
    return op.operands


_REWRITES: dict[str, Callable[[_Writer, Operation], _Values]] = {
    SCAN: _scan,
    "builtin.unrealized_conversion_cast": _sign_cast,
    "sdy.mesh": _identity,
    "sdy.reshard": _identity,
    "sdy.sharding_constraint": _identity,
    "stablehlo.case": _case,
    "stablehlo.cholesky": _cholesky,
    "stablehlo.get_tuple_element": _tuple_element,
    "stablehlo.if": _if,
    "stablehlo.optimization_barrier": _identity,
    "stablehlo.triangular_solve": _triangular_solve,
    "stablehlo.tuple": _tuple,
    "stablehlo.while": _while,
    **dict.fromkeys(_ANNOTATIONS, _identity),
}
"""By the name of the op, or by the target of a custom call."""


def rewrite_leftovers(module: ModuleOp, context: Context, defer_unknown: bool) -> None:
    unknown: dict[Operation, str] = {}
    known = Routines(module, context)
    for op in reversed(list(walk(module))):
        if (rewrite := _REWRITES.get(name := _name_of(op))) is not None:
            Rewriter.replace_op(op, [], rewrite(_Writer(op), op))
        elif name in ROUTINES:
            try:
                Rewriter.replace_op(op, [], call_routine(known, name, op))
            except Unsupported as reason:
                unknown[op] = f"'{name}' can be compiled {reason}"
        elif isinstance(op, CustomCallOp) and op.routine is None:
            unknown[op] = op.describe_unknown()
        elif name.startswith("shape."):
            unknown[op] = "StableHLO can be compiled only for static shapes"
        elif isinstance(op, UnregisteredOp):
            unknown[op] = f"'{name}' is not an operation that Tanoak can compile"
        else:
            op.properties = known_attributes(op.properties)
            op.attributes = known_attributes(op.attributes)
    if defer_unknown:
        _defer(module, unknown)
    if errors := {message: Diagnostic.at(op, message) for op, message in unknown.items()}:
        raise CompileError.of(sorted(errors.values(), key=lambda error: error.position or ()))


def _defer(module: ModuleOp, unknown: dict[Operation, str]) -> None:
    """Take out of `unknown` the ops that are in functions. Each function keeps its first error."""
    for function in [op for op in walk(module) if isinstance(op, func.FuncOp)]:
        if errors := [(unknown.pop(op), op.location) for op in walk(function) if op in unknown]:
            refuse_when_compiled(function, *errors[0])


def _name_of(op: Operation) -> str:
    if isinstance(op, CustomCallOp):
        return op.call_target_name.data
    return op.op_name.data if isinstance(op, UnregisteredOp) else op.name
