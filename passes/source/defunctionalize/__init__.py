"""Removes closures, by lambda set specialisation.

1. `lifting` gives every closure a named function.
2. `slots` numbers the places in each type where a closure may be.
3. `flow` finds the functions that can reach each slot, in terms of the enclosing signature.
4. `plan` copies each higher-order function per choice of those sets.
5. `rewriting` turns each set into a data type, with a constructor per function that holds its
   captures. A set of one function needs no tag, so applying it is a direct call.

One data type per set, rather than per closure type, also keeps a helper that serves two levels of
differentiation from looking recursive. Where sets alone do not, `separation` helps.
"""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ....diagnostics import with_deep_stack
from ....dialects import fn
from ....dialects.symbols import Symbols
from ....dialects.types import convert_attributes, defined_values, walk_type
from ....dialects.walking import walk
from ...manager import When
from .lifting import Lifter
from .plan import plan
from .rewriting import Rewriter
from .separation import differentiates_itself, inline_combinators, separate_uses
from .slots import Slots


def _mentions_closure(module: ModuleOp) -> bool:
    types = {id(value.type): value.type for op in walk(module) for value in defined_values(op)}
    for op in module.ops:
        convert_attributes(op, lambda type: types.setdefault(id(type), type))
    parts = (part for type in types.values() for part in walk_type(type))
    return any(isinstance(part, fn.ClosureType) for part in parts)


@dataclass(frozen=True)
class Defunctionalize(ModulePass):
    """Replaces closures by data, and higher-order functions by a copy per closure that they get.

    A function whose signature mentions closures survives only as such copies. An `ad` op on a
    closure becomes one on a function that takes the closure as its last parameter.
    """

    name = "defunctionalize"
    needs = ("monomorphize", When(_mentions_closure, ["lower-match"]))
    specializes = True

    @with_deep_stack
    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not _mentions_closure(op):
            return
        symbols = Symbols(op)
        lifter = Lifter(symbols)
        for function in symbols.functions():
            lifter.lift_within(function)
        slots = Slots(symbols)
        versions = plan(symbols, slots, lifter.captures)
        if differentiates_itself(versions):
            inline_combinators(symbols)
            for function in symbols.functions():
                separate_uses(function)
                lifter.lift_within(function)
            versions = plan(symbols, slots, lifter.captures)
        Rewriter(symbols, slots, lifter.captures).run(versions)
