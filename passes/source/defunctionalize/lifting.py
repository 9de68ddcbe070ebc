"""Lambda lifting: each closure gets a named function that takes its captures last."""

from collections.abc import Sequence

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.irdl import IRDLOperation, irdl_op_definition, prop_def, result_def, var_operand_def
from xdsl.rewriter import InsertPoint

from ....dialects import ad, agg, fn
from ....dialects.symbols import Symbols
from ....dialects.types import defined_values
from ....dialects.upstream.func import set_parameter_names
from ....dialects.walking import walk
from ...support.emitter import Emitter, new_function
from ...support.structure import replace_keeping_names


@irdl_op_definition
class BindOp(IRDLOperation):
    """A closure of a function and values for its last parameters. It never outlives the pass."""

    name = "fn.bind"

    callee = prop_def(SymbolRefAttr)
    captures = var_operand_def()
    result = result_def(fn.ClosureType)


class Lifter:
    """Replaces each `fn.lambda` and `fn.ref` by a `BindOp`."""

    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._constructors: dict[tuple[str, Attribute], func.FuncOp] = {}
        self.captures: dict[func.FuncOp, list[Attribute]] = {}
        """For each function made here, the types of its captures."""

    def lift_within(self, function: func.FuncOp) -> None:
        # Inner lambdas come first, so that no body is walked twice.
        for op in list(function.walk(region_first=True)):
            if isinstance(op, fn.LambdaOp):
                self._bind(op, *self._lift(op, function))
            elif isinstance(op, fn.RefOp):
                self._bind(op, self._target(op, function), ())

    def _bind(self, op: Operation, callee: func.FuncOp, captures: Sequence[SSAValue]) -> None:
        bind = BindOp.create(
            operands=captures,
            result_types=op.result_types,
            properties={"callee": SymbolRefAttr(callee.sym_name)},
        )
        replace_keeping_names(op, Emitter.before(op).insert(bind).results)

    def _target(self, op: fn.RefOp, owner: func.FuncOp) -> func.FuncOp:
        if not isinstance(op.target, StringAttr):
            return self._symbols.function(op.target)
        constructor, type = op.target.data, op.result.type
        if (function := self._constructors.get((constructor, type))) is None:
            name = self._symbols.fresh_name(constructor)
            function = new_function(name, type.inputs, type.outputs, op.location)
            emit = Emitter(function.body.block, op.location)
            emit.return_([emit.construct(type.outputs[0], constructor, function.args)])
            self._constructors[constructor, type] = self._symbols.add(function, after=owner)
            self.captures[function] = []
        return function

    def _lift(self, op: fn.LambdaOp, owner: func.FuncOp) -> tuple[func.FuncOp, list[SSAValue]]:
        names = op.parameter_names
        captures = _close(op)
        entry = op.body.first_block
        assert entry is not None
        for block in op.body.blocks:
            if isinstance(end := block.last_op, fn.YieldOp):
                Emitter.before(end).return_(end.operands)
                block.erase_op(end)
        name = self._symbols.fresh_name(f"{owner.sym_name.data}.{op.result.name_hint or 'lambda'}")
        signature = (entry.arg_types, op.result.type.outputs)
        function = func.FuncOp(name, signature, op.detach_region(0), "private")
        function.location = op.location
        function.attributes |= {key: each for key, each in op.attributes.items() if key != ad.NAME}
        set_parameter_names(function, [*names, *(None for _ in captures)])
        self.captures[function] = [value.type for value in captures]
        return self._symbols.add(function, after=owner), captures


def _close(op: fn.LambdaOp) -> list[SSAValue]:
    """Make a lambda's body use no outer value. Gives those that became its last parameters."""
    entry = op.body.first_block
    assert entry is not None
    inner = {value: value for each in walk(op) for value in defined_values(each)}
    captures: list[SSAValue] = []
    for user in list(op.body.walk()):
        for position, value in enumerate(user.operands):
            if value not in inner:
                if isinstance(value, OpResult) and _is_constant(value.op):
                    inner[value] = Emitter(InsertPoint.at_start(entry)).value(value.op.clone())
                else:
                    inner[value] = entry.insert_arg(value.type, len(entry.args))
                    inner[value].name_hint = value.name_hint
                    captures.append(value)
            if inner[value] is not value:
                user.operands[position] = inner[value]
    return captures


def _is_constant(op: Operation) -> bool:
    return isinstance(op, arith.ConstantOp | agg.StringOp | BindOp) and not op.operands
