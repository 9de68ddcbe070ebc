"""The typing rules of functions, closures and whatever else names a function."""

from collections.abc import Sequence
from typing import cast

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Operation

from ....diagnostics import CompileError, Note
from ....dialects import ad, fn
from ....dialects.mapping import Mismatch, pairings
from ....dialects.symbols import flat_name
from ....dialects.types import substitute
from ....dialects.walking import symbols_named_by
from ...support.type_arguments import infer
from ..derive_types import check_derivative_op
from ..monomorphize.uses import types_at
from .checker import AlreadyReported, Checker, declared_here
from .data_rules import data_type, expect_fields
from .kinds import written_types


def _instantiate(
    checker: Checker,
    op: Operation,
    function: func.FuncOp,
    inputs: Sequence[Attribute],
    outputs: Sequence[Attribute],
) -> FunctionType:
    """The signature of `function` at the type arguments that a use of it implies."""
    signature = function.function_type
    if not (variables := checker.kinds.variables_of(function)):
        return signature
    declared = [*signature.inputs, *signature.outputs]
    bindings = infer(signature.outputs.data, outputs, checker.normal)
    bindings |= infer(signature.inputs.data, inputs, checker.normal)
    # Otherwise a variable stays unbound only by a mismatch, which the caller will show.
    fixed = infer(declared if outputs else signature.inputs.data, declared, lambda type: type)
    for variable in variables:
        if variable not in fixed:
            message = f"cannot infer type argument '{variable}' of @{function.sym_name.data}"
            raise CompileError(op, message, declared_here(function))
    return cast(FunctionType, substitute(signature, bindings))


def _use_function(
    checker: Checker,
    op: Operation,
    symbol: SymbolRefAttr,
    inputs: Sequence[Attribute],
    outputs: Sequence[Attribute],
) -> None:
    function = checker.function(op, symbol)
    name, note = f"@{flat_name(symbol)}", declared_here(function)
    exact = isinstance(op, func.CallOp)
    generic = bool(checker.kinds.variables_of(function))
    if generic and exact and function.function_type != FunctionType.from_lists(inputs, outputs):
        raise CompileError(op, f"{name} is generic: use fn.call, which infers its types", note)
    signature = _instantiate(checker, op, function, inputs, outputs)
    errors = len(checker.errors)
    checker.expect_all(op, "argument", name, signature.inputs.data, inputs, note, exact=exact)
    # With wrong arguments, a generic function's result would only repeat the error.
    if not generic or len(checker.errors) == errors:
        checker.expect_all(op, "result", name, signature.outputs.data, outputs, note, exact=exact)


def _call(checker: Checker, op: func.CallOp | fn.CallOp) -> None:
    _use_function(checker, op, op.callee, op.operand_types, op.result_types)


def _refer(checker: Checker, op: fn.RefOp) -> None:
    closure = op.result.type
    if not isinstance(op.target, StringAttr):
        _use_function(checker, op, op.target, closure.inputs, closure.outputs)
        return
    if len(closure.outputs) != 1:
        raise CompileError(op, f"a constructor gives one result, found {len(closure.outputs)}")
    type = data_type(checker, op, closure.outputs[0])
    expect_fields(checker, op, type, op.target.data, closure.inputs)


def _apply(checker: Checker, op: fn.ApplyOp) -> None:
    closure = op.closure.type
    assert isinstance(closure, fn.ClosureType)
    checker.expect_all(op, "argument", str(closure), closure.inputs, op.arguments.types)
    checker.expect_all(op, "result", str(closure), closure.outputs, op.result_types)


def _define(checker: Checker, op: func.FuncOp) -> None:
    if op.sym_visibility and op.sym_visibility.data not in ("public", "private", "nested"):
        checker.report(op, f"expected public, private or nested, found {op.sym_visibility}")


def _return(checker: Checker, op: func.ReturnOp) -> None:
    function = op.parent_op()
    assert isinstance(function, func.FuncOp)
    expected, name = function.function_type.outputs.data, f"@{function.sym_name.data}"
    note = declared_here(function)
    checker.expect_all(op, "result", name, expected, op.operand_types, note, exact=True)


def _yield(checker: Checker, op: fn.YieldOp) -> None:
    parent = op.parent_op()
    if not isinstance(parent, fn.LambdaOp):
        return
    note = Note(parent, "the results are declared here")
    checker.expect_all(
        op, "result", "the lambda", parent.result.type.outputs, op.operand_types, note
    )


def _map(checker: Checker, op: fn.VmapOp) -> None:
    if checker.derived is None or op.body.block.last_op in checker.malformed:
        raise AlreadyReported  # The pairing reads declarations, and what is yielded.
    try:
        pairings(op, checker.symbols, checker.normal)
    except Mismatch as error:
        checker.report(op, str(error))


def _name_functions(checker: Checker, op: Operation) -> None:
    for symbol in symbols_named_by(op):
        checker.function(op, symbol)


def _derivative(checker: Checker, op: Operation) -> None:
    _name_functions(checker, op)
    if checker.derived is None:
        raise AlreadyReported
    for type in (*op.operand_types, *written_types(op)):
        checker.normal(type)
    signature = None
    if isinstance(op, ad.RequestOp) and op.callee is not None:
        function = checker.function(op, op.callee)
        signature = _instantiate(checker, op, function, *types_at(op, function))
    check_derivative_op(op, checker.derived, signature)


RULES = {
    "func.func": _define,
    "func.call": _call,
    "func.return": _return,
    "fn.call": _call,
    "fn.ref": _refer,
    "fn.apply": _apply,
    "fn.yield": _yield,
    "fn.vmap": _map,
    **{op.name: _derivative for op in ad.Ad.operations},
    **dict.fromkeys(("core.forward", "core.reverse", "core.rule", "core.writes"), _name_functions),
}
