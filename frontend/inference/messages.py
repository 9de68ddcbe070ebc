"""Compiles an exception's message to a template and numbers, which Python formats afterwards."""

import ast
import operator
from collections.abc import Sequence

from ...diagnostics import CompileError
from ...dialects.core import literal_message
from ..holes import HOLE
from ..markers import FINAL, QUIET
from ..tagged import widest
from ..templates import as_f_string
from ..tree import Proxy, Value
from ..types import Array, Tuple, is_kind
from .builder import Builder, constant
from .expressions import Expressions

_MOST_NUMBERS = 26


def guesses_quiet(b: Builder) -> bool:
    """Whether the code is compiled on the guess that no rare message is ever shown."""
    program = b.program
    return not (program.is_strict or program.is_explaining or {QUIET, FINAL} & program.disproved)


def may_call_back_for_message(b: Builder) -> bool:
    """Printed IR, which must run on its own, makes do with a message's source text."""
    return not (b.program.is_strict or b.program.is_explaining or FINAL in b.program.disproved)


def guess_unreached(b: Builder) -> None:
    """Spare the program the call backs that follow, until a run turns out to need them."""
    if guesses_quiet(b):
        b.program.guessed.add(QUIET)
        b.require(constant(False), QUIET, "")


class Message:
    """`text` has a `{}` for each of `numbers`. It `is_whole` unless it needs more than numbers."""

    def __init__(self, scope: Expressions, node: ast.expr) -> None:
        self.text = ""
        self.numbers: list[Value] = []
        self.is_whole = True
        self._scope = scope
        self._add(node)

    def _add(self, node: ast.expr) -> None:
        match node := as_f_string(node):
            case ast.JoinedStr(pieces):
                for piece in pieces:
                    self._add(piece)
            case ast.BinOp(ast.Constant(str()) | ast.JoinedStr(), ast.Add()):
                self._add(node.left)
                self._add(node.right)
            case ast.FormattedValue(value, conversion, spec):
                self._add_evaluated(value, conversion == ord("r"), spec)
            case _:
                self._add_evaluated(node, False, None)

    def _add_evaluated(self, node: ast.expr, is_quoted: bool, spec: ast.expr | None) -> None:
        b, evaluate = self._scope.b, self._scope.evaluate
        undo, before = b.savepoint(), (self.text, list(self.numbers))
        try:
            with b.program.strictly():
                value = evaluate(node)
                self._show(value, is_quoted, b.static(evaluate(spec), "it") if spec else "")
        except CompileError:
            undo()
            self.text, self.numbers = before
            self.text += literal_message(f"<{ast.unparse(node)}>")
            self.is_whole = False

    def _show(self, value: Value, is_quoted: bool, spec: str) -> None:
        b = self._scope.b
        if isinstance(value.type, Array) and value.type.rank == 0:
            value = b.call(operator.getitem, value, b.tuple([]))
        if value.is_constant and not isinstance(value.constant, Proxy):
            shown = repr(value.constant) if is_quoted else value.constant
            try:
                self.text += literal_message(format(shown, spec))
            except (TypeError, ValueError) as error:
                raise b.error(str(error)) from None
        elif len(self.numbers) > _MOST_NUMBERS:
            raise b.error("the message is too long")
        elif is_kind(value.type, "iuf") and not spec:
            self.text += "{}"
            self.numbers.append(value)
        elif is_kind(value.type, "biuf"):
            cls = bool if is_kind(value.type, "b") else float if is_kind(value.type, "f") else int
            self._hole(cls.__name__, [b.call(cls if cls is float else int, value)], spec)
        elif all(is_kind(each, "biuf") for each in value.members):
            self._show_any_class(value, spec)
        elif isinstance(value.type, Tuple):
            self.text += "("
            for position, item in enumerate(b.parts(value)):
                self.text += ", " * bool(position)
                self._show(item, True, "")
            self.text += ",)" if len(value.type.items) == 1 else ")"
        else:
            raise b.error("only CPython can show this")

    def _show_any_class(self, number: Value, spec: str) -> None:
        b = self._scope.b
        kind = b.dispatch(number, lambda member: constant(ord(widest(member.type).kind)))
        has_floats = any(is_kind(each, "f") for each in number.members)
        self._hole("number", [kind, b.call(float if has_floats else int, number)], spec)

    def _hole(self, cls: str, numbers: Sequence[Value], spec: str) -> None:
        self.text += HOLE % (cls, " ".join(["{}"] * len(numbers)), literal_message(spec))
        self.numbers += numbers


def with_message_inlined(body: Sequence[ast.stmt]) -> Sequence[ast.stmt]:
    """`text = f"..."` and then `raise Error(text)`, as one statement."""
    match body[-2:]:
        case [
            ast.Assign([ast.Name(name)], ast.JoinedStr() as text),
            ast.Raise(ast.Call(cls, [ast.Name(used)])) as last,
        ] if name == used:
            return [*body[:-2], ast.copy_location(ast.Raise(ast.Call(cls, [text], []), None), last)]
    return body
