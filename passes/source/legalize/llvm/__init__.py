"""Raises the `llvm` dialect to the dialects that it is usually lowered from.

A struct or an array is a tuple, and a pointer is a memref: `pointers.py` infers of what, and
`memory.py` converts the ops on it. Functions, branches and arithmetic only change their names.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import ModuleOp

from .....dialects.symbols import Symbols, TypeDeclaration
from .....dialects.types import convert_attributes, defined_values
from .....dialects.upstream.llvm import ComdatOp
from .....dialects.walking import walk
from ....support.structure import erase, move_before
from ..conversion import Legalization, convert_ops, ops_of
from . import memory, values  # noqa: F401
from .builder import RULES, Builder
from .pointers import Pointers, has_llvm_type


@dataclass(frozen=True)
class RaiseLlvm(Legalization):
    """Replaces `llvm` functions, arithmetic, aggregates and pointers by their upstream forms.

    A pointer becomes a memref from its address to the end of its allocation.
    """

    name = "raise-llvm"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for each in list(op.ops):
            each.properties.pop("comdat", None)
            if isinstance(each, llvm.FuncOp):
                _raise_function(each)
            elif isinstance(each, ComdatOp):
                erase(each)
        symbols = Symbols(op)
        pointers = Pointers(symbols)
        for value in (
            v for f in symbols.functions() for each in walk(f) for v in defined_values(each)
        ):
            value._type = pointers.raised(value.type, value)
        for function in symbols.functions():
            function.function_type = pointers.signature(function)
        for declaration in (each for each in op.ops if isinstance(each, TypeDeclaration)):
            convert_attributes(declaration, pointers.raised)
        inside = (each for function in symbols.functions() for each in ops_of(function, "llvm"))
        convert_ops(inside, RULES, lambda each: Builder(each, pointers))


def _raise_function(source: llvm.FuncOp) -> None:
    """Only a declaration that C alone could call, with pointers or `...`, stays as it is."""
    signature = source.function_type
    outputs = [] if isinstance(signature.output, llvm.LLVMVoidType) else [signature.output]
    is_declaration = not source.body.blocks
    if is_declaration and (
        signature.is_variadic or any(map(has_llvm_type, (*signature.inputs, *outputs)))
    ):
        return
    is_local = source.linkage.linkage.data in ("internal", "private")
    function = func.FuncOp(
        source.sym_name.data,
        (signature.inputs.data, outputs),
        source.detach_region(0),
        "private" if is_local or is_declaration else source.sym_visibility,
    )
    function.location, function.attributes = source.location, source.attributes
    move_before([function], source)
    erase(source)
