"""From any module to one in upstream dialects.

After `lower-to-native`, control flow and arithmetic are upstream already, a test of a tag is an
`scf.index_switch`, and references are counted. What remains is memory: each pointer becomes an
`!llvm.ptr`, each access a load or a store, and the rest calls `runtime.mlir`, which is linked in.
Public functions keep their memrefs and tensors, by the adapters of `signatures.py`.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import FunctionType, IntegerAttr, IntegerType, ModuleOp
from xdsl.ir import Attribute, Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ....diagnostics import CompileError, with_deep_stack
from ....dialects import core
from ....dialects.numbers import is_number
from ....dialects.symbols import Symbols, is_private
from ....dialects.types import defined_values
from ....dialects.walking import walk
from ...manager import When
from ...support.structure import replace_keeping_names
from .arithmetic import replace_if_unsupported, require_c_function
from .heap import RUNTIME_PREFIX, ptr, upstream_type
from .lanes import unroll_lanewise
from .linking import callees, link_runtime
from .rules import RULES, Converter
from .signatures import Signatures, is_adapter
from .switches import narrow_switch
from .totality import make_total

_DIALECTS = ("func", "arith", "math", "scf", "cf", "ub", "llvm", "vector")


@dataclass(frozen=True)
class LowerToUpstream(ModulePass):
    """Runs every pass, and leaves only upstream dialects. Public functions keep their arrays."""

    name = "lower-to-upstream"
    needs = (When(lambda module: not _is_lowered(module), ["lower-to-native"]),)

    @with_deep_stack
    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not _is_lowered(op):
            _convert(ctx, op)
        symbols = Symbols(op)
        for each in list(walk(op)):
            require_c_function(symbols, each)
            replace_if_unsupported(symbols, each)
        for each in walk(op):
            _remove_traces(each)


def _is_lowered(module: ModuleOp) -> bool:
    """Whether the module is flat, calls only itself, and has only upstream ops on single words."""
    symbols = Symbols(module)
    for op in (op for each in module.ops if not is_adapter(each) for op in walk(each)):
        if op.dialect_name() not in _DIALECTS or core.SIGNATURE in op.attributes:
            return False
        types = [value.type for value in defined_values(op)]
        if isinstance(op, func.FuncOp):
            types += (*op.function_type.inputs, *op.function_type.outputs)
        if not all(map(_is_word, types)):
            return False
    return all(symbols.lookup(name) is not None for name in callees(module))


def _is_word(type: Attribute) -> bool:
    return is_number(type) or type.name.startswith("llvm.")


def _convert(context: Context, module: ModuleOp) -> None:
    unroll_lanewise(module)
    symbols = Symbols(module)
    signatures = Signatures(symbols)
    for op in list(module.ops):
        if not isinstance(op, func.FuncOp):
            symbols.remove(op)
        elif op.sym_name.data.startswith(RUNTIME_PREFIX):
            raise CompileError(op, f"names that start with '{RUNTIME_PREFIX}' are the runtime's")
    converter, functions = Converter(symbols, signatures.borrowed), symbols.functions()
    ops = [op for function in functions for op in walk(function)]
    for op in ops:
        if isinstance(op, scf.IndexSwitchOp):
            narrow_switch(op)
    for op in ops:
        if op.name in RULES:
            converter.point, converter.location = InsertPoint.before(op), op.location
            replace_keeping_names(op, RULES[op.name](converter, op))
        elif op.dialect_name() not in _DIALECTS:
            raise CompileError(op, f"'{op.name}' has no form in upstream dialects")
    for op in list(walk(module)):
        make_total(op)
    for op in walk(module):
        _convert_types(op)
    signatures.add_adapters(converter.layouts)
    used = [name for name in callees(module) if symbols.lookup(name) is None]
    if any(
        ptr in op.function_type.outputs.data and not is_private(op) for op in symbols.functions()
    ):
        used.append(f"{RUNTIME_PREFIX}release")
    if used:
        link_runtime(context, module, converter.layouts, used)


def _convert_types(op: Operation) -> None:
    for value in list(defined_values(op)):
        if (type := upstream_type(value.type)) != value.type:
            Rewriter.replace_value_with_new_type(value, type)
    if isinstance(op, func.FuncOp):
        sides = op.function_type.inputs, op.function_type.outputs
        op.function_type = FunctionType.from_lists(*([*map(upstream_type, s)] for s in sides))
    elif isinstance(op, arith.ConstantOp) and isinstance(type := op.result.type, IntegerType):
        assert isinstance(op.value, IntegerAttr)
        op.value = IntegerAttr(op.value.value.data, type)


def _remove_traces(op: Operation) -> None:
    """Passes leave notes for each other in attributes. Only those meant for LLVM stay."""
    if not isinstance(op, ModuleOp):
        op.attributes = {
            key: each for key, each in op.attributes.items() if key.startswith("llvm.")
        }
    if isinstance(op, func.FuncOp):
        op.arg_attrs = op.res_attrs = None
