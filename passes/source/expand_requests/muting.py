"""Keeps a function that prints from doing so again in the extra runs that a derivative needs."""

from xdsl.dialects import func
from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Operation

from ....dialects import ad, core
from ....dialects.symbols import Symbols
from ....dialects.walking import walk
from ...support.pruning import functions_reaching
from ...support.structure import erase


def printing_functions(symbols: Symbols) -> set[Operation]:
    return functions_reaching(symbols, lambda op: isinstance(op, core.PrintOp))


def redirect_muted(symbols: Symbols) -> None:
    """Make each call or sweep marked `ad.muted` use copies of the functions that print nothing."""
    marked = [op for op in walk(symbols.module) if op.attributes.pop(ad.MUTED, None) is not None]
    printing = printing_functions(symbols) if marked else set[Operation]()
    rules = {
        symbols.lookup(op.function): op for op in symbols.module.ops if isinstance(op, ad.RuleOp)
    }
    copies: dict[Operation, func.FuncOp] = {}

    def copy_of(function: func.FuncOp) -> func.FuncOp:
        if function not in copies:
            copy = copies[function] = function.clone()
            copy.sym_name = StringAttr(symbols.fresh_name(f"{function.sym_name.data}.muted"))
            copy.sym_visibility = StringAttr("private")
            marked.extend(walk(symbols.add(copy, after=function)))
            if function in rules:
                marked.append(symbols.add(rules[function].clone(), after=copy))
        return copies[function]

    while marked:
        if isinstance(op := marked.pop(), core.PrintOp):
            erase(op)
        for key, name in op.properties.items():
            callee = symbols.lookup(name) if isinstance(name, SymbolRefAttr) else None
            if isinstance(callee, func.FuncOp) and callee in printing:
                op.properties[key] = SymbolRefAttr(copy_of(callee).sym_name)
