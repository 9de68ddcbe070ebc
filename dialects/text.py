"""Reads and writes textual IR, keeping what xDSL drops: locations and parameters' names."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from io import StringIO
from pathlib import Path

from xdsl.context import Context
from xdsl.dialects import func, get_all_dialects
from xdsl.dialects.builtin import LocationAttr, ModuleOp, UnknownLoc
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Span

from ..diagnostics import CompileError, file_location, remember_source
from . import ad, adt, agg, core, fn, upstream
from .upstream.func import parameter_names, set_parameter_names

DIALECTS = (agg.Agg, adt.Adt, fn.Fn, ad.Ad, core.Core)


class _Context(Context):
    """Prefers Tanoak's versions of upstream ops."""

    _overrides = {op.name: op for op in upstream.OPERATIONS}  # noqa: RUF012

    def _get_known_op(self, name: str) -> type[Operation] | None:
        known = super()._get_known_op(name)  # Also loads the dialect's attributes.
        return self._overrides.get(name, known)


def new_context() -> Context:
    """A context with xDSL's dialects and Tanoak's."""
    context = _Context()
    for name, factory in get_all_dialects().items():
        context.register_dialect(name, factory)
    for dialect in DIALECTS:
        context.load_dialect(dialect)
    return context


class _Parser(Parser):
    def __init__(self, context: Context, text: str, name: str, first_line: int) -> None:
        self._name = name
        self._first_line = first_line
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._starts: list[int] = []
        self._spellings: dict[SSAValue, str] = {}
        super().__init__(context, text, name)

    def location_at(self, offset: int) -> LocationAttr:
        line = bisect_right(self._line_starts, offset) - 1
        column = offset - self._line_starts[line] + 1
        return file_location(self._name, line + self._first_line, column)

    def operation_location(self) -> LocationAttr:
        return self.location_at(self._starts[-1])

    def parse_operation(self) -> Operation:
        self._starts.append(self.pos)
        op = super().parse_operation()
        if isinstance(op.location, UnknownLoc):
            op.location = self.operation_location()
        if isinstance(op, func.FuncOp) and not op.is_declaration:
            self._name_parameters(op)
        self._starts.pop()
        return op

    def _register_ssa_definition(self, name: str, values: Sequence[SSAValue], span: Span) -> None:
        super()._register_ssa_definition(name, values, span)
        if values and isinstance(values[0], BlockArgument) and not name.isdigit():
            self._spellings[values[0]] = name

    def _name_parameters(self, function: func.FuncOp) -> None:
        if len(function.args) != len(function.function_type.inputs):
            return  # The verifier will say so.
        names = [
            self._spellings.get(argument) if name == argument.name_hint else name
            for argument, name in zip(function.args, parameter_names(function), strict=True)
        ]
        set_parameter_names(function, names)


def parse_module(
    text: str, name: str = "<text>", context: Context | None = None, first_line: int = 1
) -> ModuleOp:
    """Parse without verifying. `first_line` is where `text` starts, if it is part of a file."""
    remember_source(name, "\n" * (first_line - 1) + text)
    parser = _Parser(context or new_context(), text, name, first_line)
    try:
        return parser.parse_module()
    except ParseError as error:
        raise CompileError(parser.location_at(error.span.start), error.msg) from None


def read_module(path: str | Path, context: Context | None = None) -> ModuleOp:
    return parse_module(Path(path).read_text(encoding="utf-8-sig"), str(path), context)


def print_module(module: Operation, generic: bool = False, locations: bool = False) -> str:
    stream = StringIO()
    Printer(stream, print_generic_format=generic, print_debuginfo=locations).print_op(module)
    return stream.getvalue() + "\n"
