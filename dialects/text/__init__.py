"""Reads and writes textual IR, keeping what xDSL drops: locations and parameters' names."""

from io import StringIO
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ...diagnostics import CompileError, Position, remember_source, with_deep_stack
from .. import ad, adt, agg, core, fn, upstream
from ..plugins import plugin_dialects
from .parser import SourceParser
from .printer import SourcePrinter
from .refusals import require_usable_function

DIALECTS = (agg.Agg, adt.Adt, fn.Fn, ad.Ad, core.Core)


def new_context() -> Context:
    """A context with xDSL's dialects and Tanoak's."""
    context = Context()
    for name, factory in (get_all_dialects() | upstream.DIALECTS).items():
        context.register_dialect(name, factory)
    for dialect in DIALECTS:
        context.load_dialect(dialect)
    return context


def reading_context() -> Context:
    """A context with the dialects of other packages too, which take a moment to find."""
    context = new_context()
    known = set(context.registered_dialect_names)
    for name, factory in plugin_dialects().items():
        if name not in known:
            context.register_dialect(name, factory)
    return context


def decode_source(data: bytes, name: str) -> str:
    """The text of a UTF-8 file, without its byte-order mark and carriage returns."""
    try:
        return _tidy(data.decode("utf-8"))
    except UnicodeDecodeError as error:
        remember_source(name, _tidy(data.decode("utf-8", "replace")))
        lines = _tidy(data[: error.start].decode("utf-8")).split("\n")
        position = Position(name, len(lines), len(lines[-1]) + 1)
        message = f"the file is not UTF-8 text: found the byte 0x{data[error.start]:02X}"
        raise CompileError(position, message) from None


def _tidy(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


@with_deep_stack
def parse_module(
    text: str,
    name: str = "<text>",
    context: Context | None = None,
    first_line: int = 1,
    *,
    defer_unknown: bool = False,
) -> ModuleOp:
    """Parse without verifying. `first_line` is where `text` starts, if it is part of a file.

    With `defer_unknown`, an unknown op in a function is an error only if that function is compiled.
    """
    text = _tidy(text)
    remember_source(name, whole := "\n" * (first_line - 1) + text)
    context = context or reading_context()
    try:
        module = SourceParser(context, text, name, first_line, defer_unknown).parse_source()
    except CompileError as error:
        from .stablehlo import is_stablehlo_at, read_stablehlo  # Its dialects are slow to import.

        position = error.diagnostics[0].position
        if position is None or not is_stablehlo_at(position):
            raise
        module = read_stablehlo(whole, context, position, defer_unknown)
    if defer_unknown:
        require_usable_function(module)
    return module


def read_module(path: str | Path, context: Context | None = None) -> ModuleOp:
    return parse_module(decode_source(Path(path).read_bytes(), str(path)), str(path), context)


@with_deep_stack
def print_module(module: Operation, generic: bool = False, locations: bool = False) -> str:
    """Text that parses back to the same module."""
    stream = StringIO()
    printer = SourcePrinter(stream, print_generic_format=generic, print_debuginfo=locations)
    printer.print_op(module)
    printer.print_resources()
    return stream.getvalue() + "\n"
