"""The context of the typing rules: declarations, type equality and error reporting."""

from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Attribute, Operation

from ....diagnostics import CompileError, Diagnostic, Note, Place, did_you_mean
from ....dialects.symbols import Symbols, flat_name, symbol_name
from ...support.members import counted
from ...support.type_arguments import infinite_equation
from ..derive_types import DerivedTypes
from .kinds import Kinds


class AlreadyReported(Exception):
    """A rule met something whose error is reported elsewhere, and can say no more."""


class Checker:
    """Collects type errors. A rule that cannot go on raises `CompileError` instead."""

    def __init__(self, symbols: Symbols, malformed: set[Operation]) -> None:
        self.symbols = symbols
        self.malformed = malformed
        self.kinds = Kinds(symbols, malformed)
        self.errors: list[Diagnostic] = []
        self.derived: DerivedTypes | None = None
        """Present if all declarations are sound, since deriving a type may read any of them."""

    def report(self, place: Place, message: str, *notes: Note) -> None:
        self.errors.append(Diagnostic.at(place, message, *notes))

    def normal(self, type: Attribute) -> Attribute:
        """The one spelling of a type that is safe to look into."""
        summary = self.kinds.summary(type)
        if summary.flaws or (summary.is_derived and self.derived is None):
            raise AlreadyReported
        return type if self.derived is None else self.derived.normal(type)

    def expect(
        self,
        place: Place,
        what: str,
        expected: Attribute,
        found: Attribute,
        *notes: Note,
        exact: bool = False,
    ) -> None:
        """Two types must be equal. Upstream ops are `exact`: they also compare spellings."""
        if expected == found:
            return
        hint = ""
        if self.normal(expected) == self.normal(found):
            if not exact:
                return
            hint = "; the two are equal, so ad.cast converts between them"
        elif equation := infinite_equation(expected, found):
            hint = f"; {equation} would be an infinite type"
        self.report(place, f"{what}: expected {expected}, found {found}{hint}", *notes)

    def expect_all(
        self,
        place: Place,
        noun: str,
        owner: str,
        expected: Sequence[Attribute],
        found: Sequence[Attribute],
        *notes: Note,
        exact: bool = False,
    ) -> None:
        """Each `noun` of `owner`, such as each argument of a function, must have its type."""
        if len(expected) != len(found):
            wanted = counted(len(expected), noun)
            self.report(place, f"{owner}: expected {wanted}, found {len(found)}", *notes)
            return
        for position, (one, other) in enumerate(zip(expected, found, strict=True)):
            if one is not other:
                self.expect(place, f"{noun} {position} of {owner}", one, other, *notes, exact=exact)

    def function(self, place: Place, symbol: SymbolRefAttr) -> func.FuncOp:
        name = flat_name(symbol)
        op = self.symbols.lookup(name)
        if op is None:
            hint = did_you_mean(name, filter(None, map(symbol_name, self.symbols.functions())))
            raise CompileError(place, f"unknown function @{name}{hint}")
        if not isinstance(op, func.FuncOp):
            message = f"expected a function, found @{name}, which is declared by {op.name}"
            raise CompileError(place, message, declared_here(op))
        if op in self.malformed or self.kinds.summary(op.function_type).flaws:
            raise AlreadyReported
        return op


def declared_here(op: Operation) -> Note:
    return Note(op, f"@{symbol_name(op)} is declared here")
