"""Calls out of the program, as calls of declarations that take only words."""

from collections.abc import Sequence

from xdsl.dialects import arith, func, llvm
from xdsl.dialects.builtin import FunctionType, StringAttr, SymbolRefAttr, i64
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ....diagnostics import CompileError
from ....dialects import core
from ....dialects.symbols import Symbols, is_private
from ....dialects.walking import walk
from ...analysis.call_graph import callee_name
from ...support.emitter import Values, new_function
from .heap import HeapEmitter, row_type, upstream_type, words_of


def call_out(emit: HeapEmitter, symbols: Symbols, op: core.ExternalCallOp) -> Values:
    def address_of(array: SSAValue, start: SSAValue, layout: core.Layout) -> SSAValue:
        words = words_of(layout)
        return emit.place(emit.elements(array, words), words, 0, start)

    def spill(values: Values) -> SSAValue:
        types = [each.type for each in values]
        row = _stack_row(emit, op, types)
        for slot, value in enumerate(values):
            emit.store(value, emit.place(row, types, slot))
        return row

    def call(arguments: Values, results: Sequence[Attribute]) -> Values:
        sides = ([upstream_type(each.type) for each in arguments], [*map(upstream_type, results)])
        return emit.call(declared(symbols, op.external.c_name, *sides, op), arguments)

    words = [
        _as_pointer(emit, word) if parameter.passing.data == core.Passing.ADDRESS else word
        for parameter, group in op.external.grouped(op.words)
        for word in group
    ]
    arguments, types = op.external.c_arguments(words, address_of, spill), op.result_types
    if not op.external.returns_by_pointer(types):
        return call(arguments, types)
    call([row := _stack_row(emit, op, types), *arguments], [])
    return [emit.load(emit.place(row, types, slot), type) for slot, type in enumerate(types)]


def _as_pointer(emit: HeapEmitter, address: SSAValue) -> SSAValue:
    return emit.value(llvm.IntToPtrOp(emit.convert(arith.IndexCastOp, address, i64)))


def _stack_row(emit: HeapEmitter, user: Operation, words: Sequence[Attribute]) -> SSAValue:
    """At the top of the function, so that a loop does not grow the stack."""
    function = user
    while not isinstance(function, func.FuncOp):
        function = function.parent_op()
        assert function is not None
    with emit.at(InsertPoint.at_start(function.body.block)):
        return emit.value(llvm.AllocaOp(emit.constant(1, i64), row_type(words), alignment=16))


def declared(
    symbols: Symbols,
    name: str,
    inputs: Sequence[Attribute],
    outputs: Sequence[Attribute],
    user: Operation,
) -> func.FuncOp:
    """The declaration of a C function. A private function that has its name gets another."""
    function = symbols.lookup(name)
    if isinstance(function, func.FuncOp) and is_private(function) and not function.is_declaration:
        _rename(symbols, function)
        function = None
    if function is None:
        function = new_function(name, inputs, outputs, user.location)
        function.body.erase_block(0)
        symbols.add(function)
    if (
        not isinstance(function, func.FuncOp)
        or not function.is_declaration
        or function.function_type != FunctionType.from_lists(inputs, outputs)
    ):
        raise CompileError(function, f"'{user.name}' needs the name @{name}; choose another")
    return function


def _rename(symbols: Symbols, function: func.FuncOp) -> None:
    old, new = function.sym_name.data, symbols.fresh_name(function.sym_name.data)
    for op in walk(symbols.module):
        if callee_name(op) == old:
            op.properties["callee"] = SymbolRefAttr(new)
    function.sym_name = StringAttr(new)
    function.detach()
    symbols.add(function)
