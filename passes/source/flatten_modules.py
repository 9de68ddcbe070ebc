"""Hoists the declarations of nested modules to the top, under names that spell their paths."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Operation, ParametrizedAttribute
from xdsl.passes import ModulePass

from ...diagnostics import with_deep_stack
from ...dialects.fn import ImportOp
from ...dialects.symbols import flat_name, symbol_name
from ...dialects.types import defined_values, per_type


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


def declarations(
    module: ModuleOp, path: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Operation]]:
    """Every op that stands directly in a module, with that module's path."""
    for position, op in enumerate(module.ops):
        yield path, op
        if isinstance(op, ModuleOp):
            yield from declarations(op, (*path, symbol_name(op) or f"module.{position}"))


@with_deep_stack
def _flatten(module: ModuleOp) -> None:
    found = list(declarations(module))
    members = [(path, op) for path, op in found if not isinstance(op, ModuleOp)]
    names = {op: "::".join((*path, name)) for path, op in members if (name := symbol_name(op))}
    declared = set(names.values())
    scopes = {path: _Scope(path, declared, symbol_name(module)) for path, _ in members}
    for path, op in members:
        scopes[path].resolve_within(op)
        if path and op in names:
            holder = op.properties if "sym_name" in op.properties else op.attributes
            holder["sym_name"] = StringAttr(names[op])
        op.detach()
    for op in list(module.ops):
        module.body.block.erase_op(op)
    module.body.block.add_ops(op for _, op in members)


class _Scope:
    """Resolves the symbols that are written in one module."""

    def __init__(self, path: tuple[str, ...], declared: set[str], top: str | None) -> None:
        self.path, self.declared, self.top = path, declared, top
        self._resolve = per_type(self._rebuild)

    def resolve_within(self, declaration: Operation) -> None:
        for op in declaration.walk():
            for attributes in (op.properties, op.attributes):
                for key, attribute in attributes.items():
                    attributes[key] = self._resolve(attribute)
            for value in defined_values(op):
                value._type = self._resolve(value.type)

    def _rebuild(self, attribute: Attribute) -> Attribute:
        match attribute:
            case SymbolRefAttr():
                return SymbolRefAttr(self._look_up(flat_name(attribute)))
            case ArrayAttr():
                return ArrayAttr(map(self._resolve, cast(ArrayAttr[Attribute], attribute)))
            case DictionaryAttr():
                return DictionaryAttr({k: self._resolve(v) for k, v in attribute.data.items()})
            case ParametrizedAttribute():
                parameters = tuple(map(self._resolve, attribute.parameters))
                unchanged = parameters == attribute.parameters
                return attribute if unchanged else attribute.new(parameters)
            case _:
                return attribute

    def _look_up(self, name: str) -> str:
        for depth in range(len(self.path), -1, -1):
            if (candidate := "::".join((*self.path[:depth], name))) in self.declared:
                return candidate
        return name if self.top is None else name.removeprefix(f"{self.top}::")
