"""Copies and restores the memory that a differentiated call might write.

Whether a call writes is not known until `differentiate` has answered `core.writes`, so all of this
stands under conditions that fold away for a function that only reads.
"""

from functools import reduce

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import SSAValue

from ....dialects import core
from ...support.emitter import Values
from .builder import Builder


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

    def scratch(self, source: Values | None = None) -> Values:
        """The arguments, with memory that may be written without the caller seeing it.

        `source` is an earlier scratch copy, to be copied in their place.
        """
        arguments = self.arguments if source is None else source
        if not self.written:
            return arguments
        originals = [arguments[position] for position in self.written]
        copies = self.b.if_(
            self.any_written(),
            lambda: self.b.insert(core.CloneOp(originals)).results,
            lambda: originals,
        )
        replaced = dict(zip(self.written, copies, strict=True))
        return [replaced.get(position, each) for position, each in enumerate(arguments)]

    def call_for_effects(self) -> None:
        """Leave memory as one plain call would."""

        def call() -> Values:
            self.b.call(self.function, self.arguments)
            return ()

        if self.written:
            self.b.if_(self.any_written(), call)

    def any_written(self) -> SSAValue:
        return reduce(lambda p, q: self.b.apply(arith.OrIOp, p, q), self.written.values())

    def clone(self) -> Values:
        return self.b.insert(core.CloneOp([self.arguments[i] for i in self.written])).results
