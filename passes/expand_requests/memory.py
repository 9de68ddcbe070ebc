"""Protects the memory that a call might write, and finds operands that overlap.

Whether a call writes is not known until `differentiate` has answered `core.writes`, so all of this
stands under conditions that fold away for a function that only reads.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import reduce

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import SymbolRefAttr, f64
from xdsl.ir import SSAValue

from ...diagnostics import Fault
from ...dialects import agg, core
from ..emitter import Values
from .builder import Builder
from .walker import Outcome, Visit, Walk

_READ, _WRITTEN = 1, 2


class CallMemory:
    """The memory that the arguments of one call lead to."""

    def __init__(self, b: Builder, function: func.FuncOp, arguments: Values) -> None:
        self.b, self.function, self.arguments = b, function, tuple(arguments)
        holders = [i for i, each in enumerate(arguments) if b.leaves.has_memory(each.type)]
        self.written: dict[int, SSAValue] = {}
        """For each argument that leads to memory, whether the call might write some of it."""
        if holders:
            answers = b.insert(core.WritesOp(SymbolRefAttr(function.sym_name), arguments)).answers
            self.written = {position: answers[position] for position in holders}

    def scratch(self) -> Values:
        """The arguments, with memory that may be written without the caller seeing it."""
        if not self.written:
            return self.arguments
        originals = [self.arguments[position] for position in self.written]
        copies = self.b.if_(self._any_written(), self._clone, lambda: originals)
        replaced = dict(zip(self.written, copies, strict=True))
        return [replaced.get(position, each) for position, each in enumerate(self.arguments)]

    def replay(self) -> None:
        """Leave memory as one plain call would."""

        def call() -> Values:
            self.b.call(self.function, self.arguments)
            return ()

        if self.written:
            self.b.if_(self._any_written(), call)

    def check_read_only(self, positions: Collection[int], message: str) -> None:
        for position, written in self.written.items():
            if position in positions:
                unwritten = self.b.compare("eq", written, self.b.boolean(False))
                self.b.check(unwritten, Fault.VALUE, core.literal_message(message))

    def check_apart(self, chosen: Mapping[int, str]) -> None:
        """Stop the program if a chosen argument shares a float that is written with any argument.

        No op compares addresses, and views may interleave. So, in a clone, the chosen arguments
        stamp their floats in turn, and every argument looks for the stamps that are already there.
        """
        b = self.b

        def stamp(value: SSAValue, mark: SSAValue, clears: bool = False) -> Outcome:
            return _Stamp().run(
                b, Visit(value, None, b.constant(0, f64), [mark, b.boolean(clears)])
            )

        def probe() -> Values:
            nothing = b.constant(0, f64)
            cleared = [stamp(copy, nothing, clears=True).values[0] for copy in self._clone()]
            copies = dict(zip(self.written, cleared, strict=True))
            for position in [*chosen, *(each for each in copies if each not in chosen)]:
                marks = b.constant(_WRITTEN, f64), b.constant(_READ, f64)
                own = b.select(self.written[position], *marks)
                _, seen = stamp(copies[position], own if position in chosen else nothing).values
                apart = b.compare("olt", b.add(seen, own), b.constant(_READ + _WRITTEN, f64))
                b.check(apart, Fault.VALUE, core.literal_message(_overlap(chosen, position)))
            return ()

        types = [self.arguments[position].type for position in self.written]
        alone = len(types) == 1 and core.is_float(getattr(types[0], "element_type", types[0]))
        if chosen and not alone:
            b.if_(self._any_written(), probe)

    def _any_written(self) -> SSAValue:
        return reduce(lambda p, q: self.b.apply(arith.OrIOp, p, q), self.written.values())

    def _clone(self) -> Values:
        return self.b.insert(core.CloneOp([self.arguments[i] for i in self.written])).results


def _overlap(chosen: Mapping[int, str], position: int) -> str:
    names = " or ".join(f"'{name}'" for name in chosen.values())
    return (
        f"cannot differentiate by {names}: its memory overlaps memory in argument {position}, "
        "and the function writes to one of them"
    )


@dataclass(frozen=True)
class _Stamp(Walk):
    """Raises each float to a mark, or clears it. It carries the highest that it has found."""

    name = "stamp"
    rebuilds = True
    in_place = True

    def enters(self, b: Builder, field: agg.FieldAttr) -> bool:
        return b.derived.keeps(field) or b.leaves.has_memory(field.type)

    def shortcut(self, b: Builder, visit: Visit) -> Outcome | None:
        enters = self.enters(b, agg.FieldAttr("", visit.value.type))
        return None if enters else Outcome(visit.value, visit.carried)

    def at_float(self, b: Builder, visit: Visit) -> Outcome:
        assert visit.carried is not None
        mark, clears = visit.context
        found = b.resize_float(visit.value, f64)
        left = b.select(clears, mark, b.apply(arith.MaximumfOp, found, mark))
        highest = b.apply(arith.MaximumfOp, visit.carried, found)
        return Outcome(b.resize_float(left, visit.value.type), highest)
