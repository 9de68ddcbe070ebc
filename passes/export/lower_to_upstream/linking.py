"""Links in the runtime functions that a module calls."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ....diagnostics import CompileError
from ....dialects.reachability import reachable
from ....dialects.symbols import Symbols
from ....dialects.text import parse_module
from ....dialects.walking import walk
from .dispatch import Dispatchers, Layouts

_FILE = "runtime.mlir"


def callees(root: Operation) -> Iterator[str]:
    return (op.callee.root_reference.data for op in walk(root) if isinstance(op, func.CallOp))


def link_runtime(context: Context, module: ModuleOp, layouts: Layouts, used: Iterable[str]) -> None:
    text = Path(__file__).with_name(_FILE).read_text(encoding="utf-8")
    fixed, symbols = Symbols(parse_module(text, _FILE, context)), Symbols(module)
    writers = Dispatchers(layouts, module.location).writers

    @cache
    def function(name: str) -> func.FuncOp:
        return writers[name]() if name in writers else fixed.function(name)

    for name in reachable(used, lambda name: callees(function(name))):
        clash = symbols.lookup(name)
        if isinstance(clash, func.FuncOp) and _declare_the_same(clash, function(name)):
            continue
        if clash is not None:
            raise CompileError(clash, f"the runtime needs the name @{name}; choose another")
        if function(name).parent is not None:
            function(name).detach()
        symbols.add(function(name))


def _declare_the_same(a: func.FuncOp, b: func.FuncOp) -> bool:
    return a.is_declaration and b.is_declaration and a.function_type == b.function_type
