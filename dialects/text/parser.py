"""xDSL's parser, extended to locate ops and errors, limit sizes and pass over unknown ops."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, NoReturn, Self, cast

from xdsl.context import Context
from xdsl.dialects import func, get_all_dialects
from xdsl.dialects.builtin import (
    ArrayAttr,
    DictionaryAttr,
    IntegerType,
    LocationAttr,
    MemRefType,
    ModuleOp,
    StringAttr,
    UnknownLoc,
    UnregisteredAttr,
    UnregisteredOp,
)
from xdsl.ir import (
    Attribute,
    Block,
    BlockArgument,
    Operation,
    ParametrizedAttribute,
    Region,
    SSAValue,
    TypeAttribute,
)
from xdsl.parser import ForwardDeclaredValue, Parser, ParserState, UnresolvedOperand
from xdsl.utils.exceptions import MultipleSpansParseError, ParseError, VerifyException
from xdsl.utils.lexer import Input, Span
from xdsl.utils.mlir_lexer import MLIRToken, MLIRTokenKind

from ...diagnostics import CompileError, did_you_mean, file_location
from .. import ad, fn, upstream
from ..formats import MAX_NESTING
from ..stand_ins import StandIns
from ..types import defined_values
from ..upstream.func import parameter_names, set_parameter_names
from .blobs import BlobParser
from .foreign_attributes import known_attributes
from .foreign_symbols import end_of_region, private_symbol_at
from .layouts import with_usual_layout
from .lexer import SourceLexer
from .literals import LiteralParser
from .refusals import refuse_when_compiled

MAX_ALIAS_SIZE = 100_000
"""Parts in an alias once it is written out. Aliases of aliases can double this at each line."""

MAX_INTEGER_WIDTH = 1 << 16

_RENAMED = {
    "arith.maxf": "arith.maximumf",
    "arith.minf": "arith.minimumf",
    "tensor.pack": "linalg.pack",
    "tensor.unpack": "linalg.unpack",
}
"""The names that producers built on an older MLIR use."""

_NEVER_SKIPPED = ("ad", "adt", "agg", "builtin", "core", "fn", "func", "memref")
"""The dialects all of whose declarations are known, so that any other is a misspelling."""

_NEVER_DEFERRED = ("ad", "adt", "agg", "chlo", "core", "fn", "func", "sdy", "stablehlo")
"""An unknown op of these dialects is a misspelling, or one for jaxlib to read."""

_PREFETCHES = ("affine.prefetch", "memref.prefetch")

_ENTRY_LABEL = re.compile(r"\{(?:\s|//.*)*+\^[\w$.-]+\s*\(")
_LOCATION_ALIAS = re.compile(r"^(#[\w$.-]+) *= *loc\(", re.MULTILINE)


class _Values(dict[str, tuple[SSAValue, ...]]):
    """The values in scope. xDSL copies them at every region, which takes quadratic time."""

    def copy(self) -> Self:
        return self


class _ForeignOp(ParseError):
    """An unknown op that another tool may know."""


class SourceParser(BlobParser, LiteralParser):
    def __init__(
        self, context: Context, text: str, name: str, first_line: int, defer_unknown: bool = False
    ) -> None:
        super().__init__(context, "", name)
        self._defers_unknown = defer_unknown
        self._deferred: _ForeignOp | None = None
        """Why the body of the function that is being read was skipped."""
        self._reads_hints = False
        """Whether an attribute of an unknown dialect may come here, to be dropped."""
        self.ssa_values = _Values()
        self._lexer = SourceLexer(Input(text, name))
        self._first_line = first_line
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._location_aliases: dict[str, int | LocationAttr] = {
            match[1]: match.end() for match in _LOCATION_ALIAS.finditer(text)
        }
        """Each one's location, or where that is written."""
        self._starts: list[int] = []
        self._spellings: dict[SSAValue, str] = {}
        self._first_uses: dict[str, tuple[int, list[str]]] = {}
        self._out_of_scope: set[str] = set()
        self._depth = 0
        self._stand_ins: StandIns | None = None
        self._measures: dict[int, tuple[int, int]] = {}
        self._symbol_names: set[str] = set()
        self._skipped: dict[str, ParseError] = {}
        """The private symbols of unknown ops, each with the error to give if it is used."""

    def parse_source(self) -> ModuleOp:
        try:
            self._resume_from(ParserState(self._lexer))
            return self._parse_top_level()
        except MultipleSpansParseError as error:
            span = error.refs[0][0] if error.refs else error.span
            offset, message = span.start, error.msg
        except ParseError as error:
            offset, message = error.span.start, error.msg
        except RecursionError:
            offset, message = self._lexer.pos, "this is nested too deeply"
        except Exception as error:  # xDSL's ops and attributes refuse bad text in many ways.
            offset = self._starts[-1] if self._starts else max(self._lexer.pos - 1, 0)
            message = str(error.args[0]) if error.args else "this is malformed or not supported"
        raise CompileError(self.location_at(offset), " ".join(message.split()))

    def _parse_top_level(self) -> ModuleOp:
        ops: list[Operation] = []
        while (kind := self._current_token.kind) != MLIRTokenKind.EOF:
            if kind in (MLIRTokenKind.HASH_IDENT, MLIRTokenKind.EXCLAMATION_IDENT):
                self._parse_alias_def()
            elif kind == MLIRTokenKind.FILE_METADATA_BEGIN:
                self._parse_blobs()
            elif not self._skip_unknown_private_symbol():
                ops.append(self.expect(self.parse_optional_operation, "expected an operation"))
        self._refuse_undefined_values(since=0)
        for name, error in self._skipped.items():
            if name in self._symbol_names:
                raise error
        return ops[0] if len(ops) == 1 and isinstance(ops[0], ModuleOp) else ModuleOp(ops)

    # Locations and names

    def location_at(self, offset: int) -> LocationAttr:
        line = bisect_right(self._line_starts, offset) - 1
        column = offset - self._line_starts[line] + 1
        return file_location(self._lexer.input.name, line + self._first_line, column)

    def operation_location(self) -> LocationAttr:
        return self.location_at(self._starts[-1])

    def _parse_location(self) -> LocationAttr:
        token = self._current_token
        if token.kind == MLIRTokenKind.HASH_IDENT and token.text in self._location_aliases:
            return self._parse_location_alias(token)
        location = super()._parse_location()
        if self.parse_optional_keyword("to"):  # Only the start of a range is kept.
            self.parse_optional_integer()
            self.parse_punctuation(":")
            self.parse_integer()
        return location

    def _parse_location_alias(self, name: MLIRToken) -> LocationAttr:
        """MLIR prints these aliases after the ops that use them."""
        known = self._location_aliases[name.text]
        if isinstance(known, int):
            self._resume_from(known)
            with self._nested():
                known = self._location_aliases[name.text] = self._parse_location()
        self._resume_from(name.span.end)
        return known

    def parse_operation(self) -> Operation:
        self._starts.append(start := self.pos)
        try:
            op = super().parse_operation()
        except VerifyException as error:
            op = self._parse_generic_arithmetic(start, error)
        if isinstance(op.location, UnknownLoc):
            op.location = self.operation_location()
        if op.regions:
            self._refuse_operands_from_inside(op)
        if isinstance(op, func.FuncOp):
            self._refuse_undefined_values(since=self._starts[-1])
            self._name_parameters(op)
            self._read_declared_parameters(op)
            if (error := self._deferred) is not None:
                refuse_when_compiled(op, error.msg, self.location_at(error.span.start))
                self._deferred = None
        elif isinstance(op, fn.ImportOp):
            self._anchor_import(op)
        self._starts.pop()
        return op

    def _parse_generic_arithmetic(self, start: int, error: VerifyException) -> Operation:
        """xDSL checks an op's types as it reads them. Try again, with floats for any variables."""
        if self._starts[-1] != start or self._stand_ins is not None:
            raise error
        self._parser_state.dialect_stack.pop()
        self._resume_from(start)
        stand_ins = self._stand_ins = StandIns()
        try:
            op = super().parse_operation()
        except VerifyException:
            raise error from None
        self._stand_ins = None
        for value in (value for each in op.walk() for value in defined_values(each)):
            value._type = stand_ins.with_variables(value.type)
        return op

    def _anchor_import(self, op: fn.ImportOp) -> None:
        """Make the path absolute, so that it holds wherever the module is printed."""
        library = op.properties.get("library")
        if isinstance(library, StringAttr) and library.data != fn.PRELUDE:
            folder = os.path.dirname(os.path.realpath(self._lexer.input.name))
            op.library = StringAttr(os.path.realpath(os.path.join(folder, library.data)))

    def parse_optional_attr_dict_with_keyword(
        self, reserved_attr_names: Iterable[str] = ()
    ) -> DictionaryAttr | None:
        """Before these, an `llvm.func` may name its comdat, which only a linker needs."""
        if self.parse_optional_keyword("comdat"):
            with self.in_parens():
                self.parse_attribute()
        return super().parse_optional_attr_dict_with_keyword(reserved_attr_names)

    def _refuse_operands_from_inside(self, op: Operation) -> None:
        """xDSL leaves such an operand as a placeholder, which it no longer waits to replace."""
        for operand in op.operands:
            if isinstance(operand, ForwardDeclaredValue) and not any(
                operand in awaited.values() for awaited in self.forward_ssa_references.values()
            ):
                message = "an operand is used outside the region that defines it"
                self.raise_error(message, self._starts[-1])

    def _get_op_by_name(self, name: str) -> type[Operation]:
        name = _RENAMED.get(name, name)
        op = self.ctx.get_optional_op(name, dialect_stack=self._parser_state.dialect_stack)
        if op is None:
            dialect = name.partition(".")[0]
            known = (each.name for each in self.ctx.loaded_ops if each.dialect_name() == dialect)
            message = f"unknown operation '{name}'{did_you_mean(name, known)}"
            self._refuse_op(name, message)
        if self._defers_unknown and op.parse.__func__ is Operation.parse.__func__:
            up_to_name = self._lexer.input.content[self._starts[-1] : self.pos]
            if '"' not in up_to_name:
                self._refuse_op(name, f"'{name}' can be read only in generic form")
        return op

    def _refuse_op(self, name: str, message: str) -> NoReturn:
        dialect, dot, _ = name.partition(".")
        span = Span(self._starts[-1], self._starts[-1], self._lexer.input)
        raise (_ForeignOp if dot and dialect not in _NEVER_DEFERRED else ParseError)(span, message)

    def _name_parameters(self, function: func.FuncOp) -> None:
        """Record the spellings, from which xDSL's name hints drop any number at the end."""
        entry, written = function.body.first_block, function.properties.get("arg_attrs")
        inputs = getattr(function.properties.get("function_type"), "inputs", None)
        if entry is None or inputs is None or len(entry.args) != len(inputs):
            return  # It has no body, or the verifier will refuse it.
        named = [ad.NAME in each.data for each in cast(Sequence[DictionaryAttr], written or ())]
        names = [
            name if named and named[argument.index] else self._spellings.get(argument)
            for argument, name in zip(entry.args, parameter_names(function), strict=True)
        ]
        set_parameter_names(function, names)

    def _read_declared_parameters(self, function: func.FuncOp) -> None:
        """xDSL drops the attributes of parameters that have no names."""
        start, end = self._starts[-1], self.pos
        if function.body.blocks or self._lexer.input.content[start] == '"':
            return

        def attributes() -> DictionaryAttr:
            _ = self.parse_optional_argument() or self.parse_type()
            found = DictionaryAttr(self.parse_optional_dictionary_attr_dict())
            self.parse_optional_location()
            return found

        self._resume_from(start)
        while self._current_token.kind != MLIRTokenKind.L_PAREN:
            self._consume_token()
        found = self.parse_comma_separated_list(self.Delimiter.PAREN, attributes)
        function.arg_attrs = ArrayAttr(found) if any(each.data for each in found) else None
        self._resume_from(end)

    # Private symbols of unknown ops

    def parse_optional_operation(self) -> Operation | None:
        while self._parser_state.dialect_stack[-1] == "builtin":  # This is a module's body.
            if not self._skip_unknown_private_symbol():
                break
        while self._current_token.text in _PREFETCHES:
            self._skip_prefetch()
        return super().parse_optional_operation()

    def _skip_unknown_private_symbol(self) -> bool:
        token = self._current_token
        if token.kind not in (MLIRTokenKind.BARE_IDENT, MLIRTokenKind.STRING_LIT):
            return False
        name, is_generic = token.text.strip('"'), token.kind == MLIRTokenKind.STRING_LIT
        dialect, dot, _ = name.partition(".")
        if not dot or dialect in _NEVER_SKIPPED:
            return False
        op = self.ctx.get_optional_op(name)
        if op is not None and (is_generic or not issubclass(op, UnregisteredOp)):
            return False
        if (symbol := private_symbol_at(self._lexer.input.content, token.span.start)) is None:
            return False
        message = f"unknown operation '{name}', which declares @{symbol.name}"
        self._skipped[symbol.name] = ParseError(token.span, message)
        self._resume_from(symbol.end)
        return True

    def parse_optional_symbol_name(self) -> StringAttr | None:
        if (name := super().parse_optional_symbol_name()) is not None:
            self._symbol_names.add(name.data)
        return name

    # Hints, which change no result and are dropped

    def _skip_prefetch(self) -> None:
        start = self.pos
        while self._consume_token().text not in ("data", "instr"):
            if self._current_token.kind in (MLIRTokenKind.COLON, MLIRTokenKind.EOF):
                self.raise_error("expected a prefetch to end in 'data' or 'instr'", start)
        self.parse_optional_attr_dict()
        self.parse_punctuation(":")
        self.parse_type()
        self.parse_optional_location()

    @contextmanager
    def _reading_hints(self, allowed: bool) -> Iterator[None]:
        before, self._reads_hints = self._reads_hints, allowed and self._defers_unknown
        try:
            yield
        finally:
            self._reads_hints = before

    def parse_optional_dictionary_attr_dict(self) -> dict[str, Attribute]:
        with self._reading_hints(True):
            entries = super().parse_optional_dictionary_attr_dict()
        return known_attributes(entries) if self._defers_unknown else entries

    def _is_foreign(self, name: str, is_type: bool) -> bool:
        """Whether it is unknown, and cannot be a misspelling in a dialect that compiles."""
        dialect = name.partition(".")[0]
        if dialect in (*_NEVER_DEFERRED, *_NEVER_SKIPPED, *upstream.DIALECTS):
            return False
        if dialect not in self.ctx.registered_dialect_names:
            return True
        find = self.ctx.get_optional_type if is_type else self.ctx.get_optional_attr
        return "." in name and dialect in get_all_dialects() and find(name) is None

    def _parse_extended_type_or_attribute(self, attr_or_dialect_name: str, is_type: bool) -> Any:
        name, start = attr_or_dialect_name, self.pos
        has_body = self._current_token.kind == MLIRTokenKind.LESS
        if not self._defers_unknown:
            return super()._parse_extended_type_or_attribute(name, is_type)
        if ("." in name or has_body) and self._is_foreign(name, is_type):
            body = self._parse_dialect_symbol_body() if has_body else ""
            found = UnregisteredAttr.with_name_and_type(name, is_type)(name, is_type, False, body)
        else:
            found = super()._parse_extended_type_or_attribute(name, is_type)
        if isinstance(found, UnregisteredAttr) and not self._reads_hints:
            span = Span(start, start, self._lexer.input)
            raise _ForeignOp(span, f"'{found.attr_name.data}' is not registered")
        return found

    # Values and their scopes

    def _register_ssa_definition(self, name: str, values: Sequence[SSAValue], span: Span) -> None:
        super()._register_ssa_definition(name, values, span)
        self._first_uses.pop(name, None)
        if values and isinstance(values[0], BlockArgument) and not name.isdigit():
            self._spellings[values[0]] = name

    def resolve_operand(self, operand: UnresolvedOperand, type: Attribute) -> Any:
        name = operand.operand_name
        if self._stand_ins is not None:
            type = self._stand_ins.with_variables(type)
        values = self.ssa_values.get(name)
        if values is None and name not in self._first_uses:
            nearby = list(islice(reversed(self.ssa_values), 50))
            self._first_uses[name] = operand.span.start, nearby
        elif values and operand.index < len(values) and values[operand.index].type != type:
            found = values[operand.index].type
            self.raise_error(f"%{name}: expected {type}, found {found}", operand.span)
        return super().resolve_operand(operand, type)

    def _refuse_undefined_values(self, since: int) -> None:
        for name, (offset, nearby) in self._first_uses.items():
            if offset >= since and name in self._out_of_scope:
                self.raise_error(f"%{name} is used outside the region that defines it", offset)
            if offset >= since:
                hint = did_you_mean(f"%{name}", (f"%{each}" for each in nearby))
                self.raise_error(f"%{name} is not defined{hint}", offset)
        self._out_of_scope.clear()

    def parse_optional_region(
        self, arguments: Sequence[Parser.Argument] | None = None
    ) -> Region | None:
        outer = len(self.ssa_values)
        is_function = self._lexer.input.content.startswith("func.func", self._starts[-1])
        with self._nested():
            if self._defers_unknown and is_function:
                region = self._parse_or_skip_body(arguments)
            else:
                region = super().parse_optional_region(arguments)
        while len(self.ssa_values) > outer:
            self._out_of_scope.add(self.ssa_values.popitem()[0])
        return region

    def _parse_or_skip_body(self, arguments: Sequence[Parser.Argument] | None) -> Region | None:
        """A body that holds an unknown op is left with only its arguments."""
        start, dialects = self.pos, self._parser_state.dialect_stack
        ops_depth, dialects_depth = len(self._starts), len(dialects)
        blocks = self.blocks, self.forward_block_references
        if arguments is None and _ENTRY_LABEL.match(self._lexer.input.content, start):
            return super().parse_optional_region(arguments)
        try:
            return super().parse_optional_region(arguments)
        except _ForeignOp as error:
            self._deferred, arguments = error, arguments or ()
        del self._starts[ops_depth:], dialects[dialects_depth:]
        self.blocks, self.forward_block_references = blocks
        self.forward_ssa_references.clear()
        self._first_uses.clear()
        self._resume_from(end_of_region(self._lexer.input.content, start))
        entry = Block(arg_types=[each.type for each in arguments])
        for value, argument in zip(entry.args, arguments, strict=True):
            if not (name := argument.name.text[1:]).isdigit():
                self._spellings[value] = name
        return Region(entry)

    # Limits

    @contextmanager
    def _nested(self) -> Iterator[None]:
        if self._depth >= MAX_NESTING:
            self.raise_error(f"this is nested more than {MAX_NESTING} deep")
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def parse_optional_type(self) -> TypeAttribute | None:
        token = self._current_token
        if token.kind == MLIRTokenKind.EXCLAMATION_IDENT and "." not in token.text:
            self._require_alias(token.span)
        with self._nested(), self._reading_hints(False):
            type = super().parse_optional_type()
        if isinstance(type, IntegerType) and type.width.data > MAX_INTEGER_WIDTH:
            self.raise_error(f"an integer may have at most {MAX_INTEGER_WIDTH} bits", token.span)
        if isinstance(type, MemRefType):
            type = with_usual_layout(type)
        if type is not None and self._stand_ins is not None:
            return cast(TypeAttribute, self._stand_ins.with_floats(type))
        return type

    def parse_shape_dimension(self, allow_dynamic: bool = True) -> int:
        token = self._current_token
        size = super().parse_shape_dimension(allow_dynamic)
        if size >= 1 << 63:
            self.raise_error("a dimension must be less than 2^63", token.span)
        return size

    def _parse_int_or_question(self, context_msg: str = "") -> Any:
        start = self.pos
        number = super()._parse_int_or_question(context_msg)
        if number != "?" and abs(number) >= 1 << 63:
            self.raise_error("a stride or an offset must be less than 2^63", start)
        return number

    def _require_alias(self, name: Span) -> None:
        """`!name<…>`, with no dot, is a dialect's type."""
        if name.text not in self.attribute_aliases and self._lexer.input.at(name.end) != "<":
            hint = did_you_mean(name.text, self.attribute_aliases)
            self.raise_error(f"unknown type alias {name.text}{hint}", name)

    def parse_optional_attribute(self) -> Attribute | None:
        with self._nested():
            return super().parse_optional_attribute()

    def _parse_alias_def(self) -> None:
        name = self._current_token.span
        with self._reading_hints(True):
            super()._parse_alias_def()
        size, depth = self._measure(self.attribute_aliases[name.text])
        if size > MAX_ALIAS_SIZE:
            self.raise_error(f"{name.text} expands to more than {MAX_ALIAS_SIZE} parts", name)
        if depth > MAX_NESTING:
            self.raise_error(f"{name.text} is nested more than {MAX_NESTING} deep", name)

    def _measure(self, attribute: Attribute) -> tuple[int, int]:
        """The size and depth of an alias or a part of one. The aliases keep these keys alive."""
        if id(attribute) not in self._measures:
            parts: Sequence[Attribute] = ()
            if isinstance(attribute, ParametrizedAttribute):
                parts = attribute.parameters
            elif isinstance(attribute, ArrayAttr):
                parts = cast(ArrayAttr[Attribute], attribute).data
            elif isinstance(attribute, DictionaryAttr):
                parts = list(attribute.data.values())
            sizes, depths = zip((0, 0), *map(self._measure, parts), strict=True)
            is_type = isinstance(attribute, TypeAttribute)
            self._measures[id(attribute)] = sum(sizes) + 1, max(depths) + is_type
        return self._measures[id(attribute)]
