"""Reads StableHLO, as JAX prints it, into the dialects that Tanoak compiles.

jaxlib parses the text and runs upstream's legalisation (`legalization.py`). Its output is parsed
here, and the ops that it leaves are rewritten (`leftovers.py`). Every op keeps its place in the
user's file.
"""

import re
from importlib.util import find_spec

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import FileLineColLoc, LocationAttr, ModuleOp, UnknownLoc

from ....diagnostics import CompileError, Position, file_location, position_of
from ...upstream.func import set_parameter_names
from ..parser import SourceParser
from .leftovers import rewrite_leftovers

_MENTION = re.compile(r"\b(?:stablehlo|chlo|sdy)[.<]\w")
_PARAMETER = re.compile(r"%([\w$.-]+)")
_TRAILING_LOCATION = re.compile(r"loc\((#loc\d*)\)$", re.MULTILINE)

_BUFFER_NAME = "-"
"""What MLIR calls text that it is given as a string."""


def is_stablehlo_at(position: Position) -> bool:
    """Whether the line at which parsing stopped is one for jaxlib."""
    return any(_MENTION.search(line.partition("//")[0]) for line in position.excerpt()[:1])


def read_stablehlo(
    text: str, context: Context, first_use: Position, defer_unknown: bool
) -> ModuleOp:
    """`text` starts at the first line of the file that `first_use` is in."""
    if find_spec("jaxlib") is None:
        message = "reading StableHLO needs jaxlib; run: pip install 'tanoak[stablehlo]'"
        raise CompileError(first_use, message)
    from .legalization import legalize  # It imports jaxlib.

    context = context.clone()
    context.allow_unregistered = True
    module = _LegalizedParser(
        context, legalize(text, _BUFFER_NAME, first_use), first_use
    ).parse_source()
    rewrite_leftovers(module, context, defer_unknown)
    _restore_parameter_names(module, first_use.file, text.split("\n"))
    return module


class _LegalizedParser(SourceParser):
    """Points into the user's file, never into the text that it parses."""

    def __init__(self, context: Context, text: str, fallback: Position) -> None:
        super().__init__(context, text, fallback.file, 1)
        self._fallback = fallback

    def _parse_location(self) -> LocationAttr:
        location = super()._parse_location()
        if isinstance(location, FileLineColLoc) and location.filename.data == _BUFFER_NAME:
            return file_location(self._fallback.file, location.line.data, location.column.data)
        return location

    def operation_location(self) -> LocationAttr:
        return UnknownLoc()

    def location_at(self, offset: int) -> LocationAttr:
        """That of the next op to end. It is asked for only once parsing has failed."""
        if found := _TRAILING_LOCATION.search(self._lexer.input.content, offset):
            self._resume_from(found.start(1))
            return self._parse_location()
        return file_location(*self._fallback)


def _restore_parameter_names(module: ModuleOp, file: str, lines: list[str]) -> None:
    """MLIR forgets the names of values, but not where they were written."""

    def name_at(position: Position | None) -> str | None:
        if position is None or position.file != file or position.line > len(lines):
            return None
        found = _PARAMETER.match(lines[position.line - 1], position.column - 1)
        return found[1] if found else None

    for function in module.ops:
        if isinstance(function, func.FuncOp) and not function.is_declaration:
            names = [name_at(position_of(x.location)) or f"arg{x.index}" for x in function.args]
            set_parameter_names(function, names)
            for argument, name in zip(function.args, names, strict=True):
                argument.name_hint = name if argument.is_valid_name(name) else None
