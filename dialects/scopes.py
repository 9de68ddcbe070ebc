"""Resolves and renames the symbols of a module that may have nested modules."""

from collections.abc import Callable, Iterator
from typing import cast

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Operation, ParametrizedAttribute

from .symbols import flat_name, symbol_name
from .types import defined_values, per_type
from .walking import walk

Scope = tuple[str, ...]
"""The names of the modules around a declaration, less the top one."""


def declarations(module: ModuleOp, scope: Scope = ()) -> Iterator[tuple[Scope, Operation]]:
    """Every op that stands directly in a module, with that module's path."""
    for position, op in enumerate(module.ops):
        yield scope, op
        if isinstance(op, ModuleOp):
            yield from declarations(op, (*scope, symbol_name(op) or f"module.{position}"))


class Scopes:
    """A snapshot of a module's declarations, under flat names such as `geometry::Point`."""

    def __init__(self, module: ModuleOp) -> None:
        self._top = symbol_name(module)
        self.of = {op: scope for scope, op in declarations(module) if not isinstance(op, ModuleOp)}
        self.names = {
            op: "::".join((*scope, name))
            for op, scope in self.of.items()
            if (name := symbol_name(op))
        }
        self.declared = {name: op for op, name in self.names.items()}

    def resolve(self, scope: Scope, symbol: SymbolRefAttr) -> str:
        """Look in `scope`, then outward. The name that this gives may not be declared."""
        name = flat_name(symbol)
        for depth in range(len(scope), -1, -1):
            if (candidate := "::".join((*scope[:depth], name))) in self.declared:
                return candidate
        return name if self._top is None else name.removeprefix(f"{self._top}::")


class Renamer:
    """Passes each reference to a symbol, in attributes and in types, through `rename`."""

    def __init__(self, rename: Callable[[SymbolRefAttr], SymbolRefAttr]) -> None:
        self._rename = rename
        self._renamed = per_type(self._rebuild)

    def apply(self, op: Operation) -> None:
        """Change `op` itself, but not the ops inside it."""
        for attributes in (op.properties, op.attributes):
            for key, attribute in attributes.items():
                attributes[key] = self._renamed(attribute)
        for value in defined_values(op):
            value._type = self._renamed(value.type)

    def _rebuild(self, attribute: Attribute) -> Attribute:
        match attribute:
            case SymbolRefAttr():
                return self._rename(attribute)
            case ArrayAttr():
                return ArrayAttr(map(self._renamed, cast(ArrayAttr[Attribute], attribute)))
            case DictionaryAttr():
                return DictionaryAttr({k: self._renamed(v) for k, v in attribute.data.items()})
            case ParametrizedAttribute():
                parameters = tuple(map(self._renamed, attribute.parameters))
                unchanged = parameters == attribute.parameters
                return attribute if unchanged else attribute.new(parameters)
            case _:
                return attribute


def mentioned_symbols(declaration: Operation) -> list[SymbolRefAttr]:
    """All that a declaration refers to, in its ops and in their types."""
    found: dict[SymbolRefAttr, SymbolRefAttr] = {}
    recorder = Renamer(lambda symbol: found.setdefault(symbol, symbol))
    for op in walk(declaration):
        recorder.apply(op)
    return list(found)


def set_symbol_name(op: Operation, name: str) -> None:
    holder = op.properties if "sym_name" in op.properties else op.attributes
    holder["sym_name"] = StringAttr(name)
