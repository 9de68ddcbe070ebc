"""Copies the declarations that a module uses from the prelude.

Parsing is slow, so the prelude is cut up as text: an *item* starts at the left margin with the
name that it defines, and needs the items whose names it mentions.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.resources import files
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import ArrayAttr, ModuleOp, SymbolRefAttr
from xdsl.ir import Attribute, ParametrizedAttribute
from xdsl.passes import ModulePass

from ...diagnostics import CompileError, remember_source
from ...dialects import fn
from ...dialects.symbols import flat_name, symbol_name
from ...dialects.text import parse_module
from ...dialects.types import defined_values
from ..flatten_modules import declarations

_LIBRARY = "prelude"
_FILE = "prelude.mlir"
_ITEM = re.compile(r"^(?:(!\w+) =|\w[\w. ]* (@\w+)).*\n(?:[ }].*\n)*", re.MULTILINE)
_NAME = re.compile(r"[!@]\w+")


@dataclass(frozen=True)
class LinkPrelude(ModulePass):
    """Replaces `fn.import "prelude"` by those of the prelude's declarations that are used.

    Where the module has its own `@name`, the prelude's goes by `@prelude::@name`.
    """

    name = "link-prelude"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        imports = [each for _, each in declarations(op) if isinstance(each, fn.ImportOp)]
        for each in imports:
            if (library := each.library.data) != _LIBRARY:
                raise CompileError(each, f'unknown library "{library}"; there is only "{_LIBRARY}"')
            each.detach()
        if imports:
            _link(ctx, op)


def _link(context: Context, module: ModuleOp) -> None:
    text = files(__name__).joinpath(_FILE).read_text(encoding="utf-8")
    items = {match[1] or match[2]: match[0] for match in _ITEM.finditer(text)}
    taken = {symbol_name(op) for op in module.ops}
    symbols = {name: name[1:] for name in items if name.startswith("@")}
    hidden = {name: f"{_LIBRARY}::{own}" for name, own in symbols.items() if own in taken}
    used = _mentioned_symbols(module) - taken
    needed = _with_needs(items, (name for name, own in (symbols | hidden).items() if own in used))

    def rename(match: re.Match[str]) -> str:
        return f'@"{hidden[match[0]]}"' if match[0] in hidden else match[0]

    def select(match: re.Match[str]) -> str:
        if (match[1] or match[2]) in needed:
            return _NAME.sub(rename, match[0])
        return "\n" * match[0].count("\n")  # Later items keep their line numbers.

    if needed:
        library = parse_module(_ITEM.sub(select, text), _FILE, context)
        remember_source(_FILE, text)
        for op in list(library.ops):
            op.detach()
            if symbol_name(op) not in taken:
                module.body.block.add_op(op)


def _with_needs(items: dict[str, str], roots: Iterable[str]) -> set[str]:
    needed: set[str] = set()
    pending = list(roots)
    while pending:
        if (name := pending.pop()) in items and name not in needed:
            needed.add(name)
            pending.extend(_NAME.findall(items[name]))
    return needed


def _mentioned_symbols(module: ModuleOp) -> set[str]:
    pending: list[Attribute] = []
    for op in module.walk():
        pending += [*op.properties.values(), *(value.type for value in defined_values(op))]
    symbols: set[str] = set()
    seen: set[int] = set()  # By identity, which is far cheaper than hashing a type.
    while pending:
        if id(attribute := pending.pop()) in seen:
            continue
        seen.add(id(attribute))
        match attribute:
            case SymbolRefAttr():
                symbols.add(flat_name(attribute))
            case ArrayAttr():
                pending += cast(ArrayAttr[Attribute], attribute)
            case ParametrizedAttribute():
                pending += attribute.parameters
    return symbols
