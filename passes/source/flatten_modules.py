"""Hoists the declarations of nested modules to the top, under names that spell their paths."""

from dataclasses import dataclass
from functools import cache

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.passes import ModulePass

from ...diagnostics import with_deep_stack
from ...dialects.fn import ImportOp
from ...dialects.scopes import Renamer, Scope, Scopes, set_symbol_name
from ...dialects.walking import walk


@dataclass(frozen=True)
class FlattenModules(ModulePass):
    """Replaces nested modules by their declarations, with names such as `@"geometry::Point"`.

    A symbol is looked up in the enclosing module, then outward. One that is not found is left for
    `type-check` to report.
    """

    name = "flatten-modules"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not is_flat(op):
            _flatten(op)


def is_flat(module: ModuleOp) -> bool:
    """Whether no symbol can be reached by a path. A path may start at a named top module."""
    return module.sym_name is None and not any(isinstance(op, ModuleOp) for op in module.ops)


def is_linked_and_flat(module: ModuleOp) -> bool:
    """Whether `Symbols` can find every declaration."""
    return is_flat(module) and not any(isinstance(op, ImportOp) for op in module.ops)


@with_deep_stack
def _flatten(module: ModuleOp) -> None:
    scopes = Scopes(module)

    @cache
    def renamer(scope: Scope) -> Renamer:
        return Renamer(lambda symbol: SymbolRefAttr(scopes.resolve(scope, symbol)))

    for declaration, scope in scopes.of.items():
        for op in walk(declaration):
            renamer(scope).apply(op)
        if scope and declaration in scopes.names:
            set_symbol_name(declaration, scopes.names[declaration])
        declaration.detach()
    for op in list(module.ops):
        module.body.block.erase_op(op)
    module.body.block.add_ops(scopes.of)
