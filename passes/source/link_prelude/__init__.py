"""Copies the declarations that a module uses from the prelude.

Parsing is slow, so the prelude is cut up as text: an *item* starts at the left margin with the
name that it defines, and needs the items whose names it mentions.
"""

import re
from dataclasses import dataclass
from importlib.resources import files
from typing import cast

from xdsl.context import Context
from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, ParametrizedAttribute
from xdsl.passes import ModulePass

from ....diagnostics import CompileError, remember_source
from ....dialects import fn
from ....dialects.reachability import reachable
from ....dialects.symbols import flat_name, symbol_name
from ....dialects.text import parse_module
from ....dialects.types import defined_values
from ....dialects.walking import walk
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
    paths = {name: f"@{_LIBRARY}::{name}" for name in items if name[0] == "@" and name[1:] in taken}
    used = _mentioned_symbols(module) - taken
    symbols = (name for name in items if name[0] == "@")
    roots = (name for name in symbols if flat_name(paths.get(name, name)) in used)
    needed = reachable(roots, lambda name: _NAME.findall(items.get(name, "")))

    def select(match: re.Match[str]) -> str:
        if (name := match[1] or match[2]) not in needed:
            return "\n" * match[0].count("\n")  # Later items keep their line numbers.
        head, _, rest = match[0].partition(name)
        return head + name + _NAME.sub(lambda each: paths.get(each[0], each[0]), rest)

    ops = list(parse_module(_ITEM.sub(select, text), _FILE, context).ops) if needed else []
    remember_source(_FILE, text)
    for op in ops:
        op.detach()
    if hidden := [op for op in ops if symbol_name(op) in taken]:
        module.body.block.add_op(ModuleOp(hidden, sym_name=StringAttr(_LIBRARY)))
    module.body.block.add_ops(op for op in ops if op.parent is None)


def _mentioned_symbols(module: ModuleOp) -> set[str]:
    pending: list[Attribute] = []
    for op in walk(module):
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
