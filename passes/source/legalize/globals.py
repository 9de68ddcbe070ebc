"""Turns each `memref.global` that may be written into memory that functions pass to each other.

Derivatives then treat it as any other memory. A function that reaches such globals keeps its name
and signature for callers outside: it makes them afresh, and calls `@name.with_globals`.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, func, memref
from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FunctionType,
    MemRefType,
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
)
from xdsl.ir import Attribute, Operation, SSAValue

from ....diagnostics import CompileError
from ....dialects import ad, agg, fn
from ....dialects.symbols import Symbols
from ....dialects.upstream.func import parameter_names, set_parameter_names
from ....dialects.walking import symbols_named_by, walk
from ...support.emitter import Emitter, Values, name_value, new_function
from ...support.pruning import functions_reaching
from ...support.structure import replace_keeping_names
from ..derive_types import DerivedTypes
from ..expand_requests import arrays
from .conversion import Legalization


@dataclass(frozen=True)
class PassGlobals(Legalization):
    """Makes each `memref.global` that may be written a parameter of the functions that reach it.

    Each call from outside the module starts from the initial values.
    """

    name = "pass-globals"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        symbols = Symbols(op)
        uses = (each for each in walk(op) if isinstance(each, memref.GetGlobalOp))
        written = dict.fromkeys(filter(None, (_written_global(symbols, use) for use in uses)))
        if written:
            _Threading(symbols, [*written]).run()


def _written_global(symbols: Symbols, use: memref.GetGlobalOp) -> memref.GlobalOp | None:
    declaration = symbols.lookup(use.name_)
    if not isinstance(declaration, memref.GlobalOp) or declaration.constant:
        return None
    contents = declaration.properties.get("initial_value")
    is_only_loaded = all(each.operation.name.endswith(".load") for each in use.memref.uses)
    is_table = is_only_loaded and isinstance(contents, DenseIntOrFPElementsAttr)
    return None if contents is None or is_table else declaration


class _Threading:
    def __init__(self, symbols: Symbols, written: list[memref.GlobalOp]) -> None:
        self._symbols, self._written, derived = symbols, written, DerivedTypes(symbols)
        self._boxes = {each: derived.opaque(each.type) for each in written}
        """In its box a global is no variable of a derivative, but derivatives pass through it."""
        self._needs: defaultdict[Operation | None, list[memref.GlobalOp]] = defaultdict(list)
        for each in written:
            for function in functions_reaching(
                symbols, lambda op, g=each: self._global_of(op) is g
            ):
                self._needs[function].append(each)
        self._names = {
            function: symbols.fresh_name(f"{function.sym_name.data}.with_globals")
            for function in symbols.functions()
            if function in self._needs
        }

    def _global_of(self, op: Operation) -> Operation | None:
        return self._symbols.lookup(op.name_) if isinstance(op, memref.GetGlobalOp) else None

    def run(self) -> None:
        self._refuse_rules()
        signatures = {function: self._entry_like(function) for function in self._names}
        for function in self._names:
            self._add_parameters(function)
        for function, entry in signatures.items():
            function.sym_name = StringAttr(self._names[function])
            function.sym_visibility = StringAttr("private")
            emit = Emitter(entry.body.block, entry.location)
            fresh = [self._initial(emit, each) for each in self._needs[function]]
            emit.return_(emit.call(function, [*entry.args, *fresh]))
            self._symbols.add(entry, after=function)
        for each in self._written:
            self._symbols.remove(each)

    def _refuse_rules(self) -> None:
        for rule in (op for op in self._symbols.module.ops if isinstance(op, ad.RuleOp)):
            for name in symbols_named_by(rule):
                if needed := self._needs.get(self._symbols.lookup(name)):
                    used = f"{name} uses the written global @{needed[0].sym_name.data}"
                    raise CompileError(rule, f"{used}, which a rule cannot describe")

    def _entry_like(self, function: func.FuncOp) -> func.FuncOp:
        inputs, outputs = function.function_type.inputs.data, function.function_type.outputs.data
        entry = new_function(function.sym_name.data, inputs, outputs, function.location)
        entry.sym_visibility, entry.attributes = function.sym_visibility, function.attributes.copy()
        entry.attributes.pop(ad.CHECKPOINT, None)
        set_parameter_names(entry, names := parameter_names(function))
        for argument, name in zip(entry.args, names, strict=True):
            name_value(argument, name)
        return entry

    def _initial(self, emit: Emitter, declaration: memref.GlobalOp) -> SSAValue:
        type, contents = declaration.type, declaration.properties["initial_value"]
        assert isinstance(type, MemRefType)
        if isinstance(contents, DenseIntOrFPElementsAttr):
            memory = arrays.to_memref(emit, emit.value(arith.ConstantOp(contents)), type, False)
        else:
            memory = emit.value(memref.AllocOp([], [], type))
        return emit.make(self._boxes[declaration], [memory])

    def _add_parameters(self, function: func.FuncOp) -> None:
        names, block = parameter_names(function), function.body.blocks[0]
        boxes: dict[Operation | None, SSAValue] = {
            each: name_value(
                block.insert_arg(self._boxes[each], len(block.args)), each.sym_name.data
            )
            for each in self._needs[function]
        }
        function.function_type = FunctionType.from_lists(
            block.arg_types, function.function_type.outputs.data
        )
        function.arg_attrs = None
        set_parameter_names(function, [*names, *[None] * len(boxes)])
        for op in list(walk(function)):
            if (box := boxes.get(self._global_of(op))) is not None:
                replace_keeping_names(
                    op, [Emitter.before(op).value(agg.GetOp(box, 0, *op.result_types))]
                )
            for callee in map(self._symbols.lookup, symbols_named_by(op)):
                if isinstance(callee, func.FuncOp) and callee in self._names:
                    passed = [boxes[each] for each in self._needs[callee]]
                    replace_keeping_names(op, _passing(op, self._names[callee], passed))


def _passing(op: Operation, callee: str, boxes: Values) -> Values:
    """What takes the place of a call, a request or a reference, given more arguments."""
    emit = Emitter.before(op)

    def call(kind: type[Operation], arguments: Values, types: Sequence[Attribute]) -> Values:
        new = kind.create(
            operands=[*arguments, *boxes],
            result_types=types,
            properties={"callee": SymbolRefAttr(callee)},
            attributes=op.attributes,
        )
        return emit.insert(new).results

    if isinstance(op, fn.RefOp):
        closure = op.result.type
        return [emit.lambda_(closure.inputs, lambda *xs: call(fn.CallOp, xs, closure.outputs))]
    if isinstance(op, ad.RequestOp):
        request = type(op)(callee, [*op.arguments, *boxes], op.entries, op.result_types, op.vectors)
        request.attributes = op.attributes
        return emit.insert(request).results
    return call(type(op), op.operands, op.result_types)
