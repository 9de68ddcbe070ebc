"""Removes the declarations that nothing uses."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ....diagnostics import with_deep_stack
from ....dialects.reachability import reachable
from ....dialects.scopes import Scopes, mentioned_symbols
from ....dialects.symbols import TypeDeclaration, is_private
from ...support.pruning import ruled_function


@dataclass(frozen=True)
class SymbolDce(ModulePass):
    """Removes the private symbols and the types that nothing public leads to, with their rules.

    A type stays if it is marked `sym_visibility = "public"`. Imports and nested modules stay.
    """

    name = "symbol-dce"

    @with_deep_stack
    def apply(self, ctx: Context, op: ModuleOp) -> None:
        remove_unused(op, lambda each: is_private(each) or _is_unmarked_type(each))


def _is_unmarked_type(op: Operation) -> bool:
    return isinstance(op, TypeDeclaration) and "sym_visibility" not in op.attributes


def remove_unused(module: ModuleOp, is_removable: Callable[[Operation], bool]) -> None:
    """A function uses its rule. A rule for a function of another file is always used."""
    scopes = Scopes(module)

    def declaration(user: Operation, symbol: SymbolRefAttr) -> Operation | None:
        return scopes.declared.get(scopes.resolve(scopes.of[user], symbol))

    roots: list[Operation] = []
    rules: defaultdict[Operation, list[Operation]] = defaultdict(list)
    for op in scopes.of:
        if (symbol := ruled_function(op)) and (function := declaration(op, symbol)):
            rules[function].append(op)
        elif not is_removable(op):
            roots.append(op)

    def used_by(op: Operation) -> list[Operation]:
        return [
            *rules[op],
            *filter(None, (declaration(op, each) for each in mentioned_symbols(op))),
        ]

    for op in scopes.of.keys() - reachable(roots, used_by):
        Rewriter.erase_op(op)
