"""The clean-up that runs before and after each round of differentiation.

Every step keeps derivatives as well as values: a function with a rule or a checkpoint stays a
call, and `ad.stop_gradient` stays in place.
"""

from ....dialects.symbols import Symbols
from ...analysis.call_graph import CallGraph
from ...analysis.effects import Effects
from ...manager import core_pass
from .dead_code import remove_dead_code, remove_unused_functions
from .inlining import inline_calls
from .signatures import propagate_integers
from .value_numbering import number_values


@core_pass
def simplify(symbols: Symbols) -> None:
    """Inlines, folds constants and known constructors, shares equal values, deletes dead code."""
    remove_unused_functions(symbols)
    inline_calls(symbols)
    tidy(symbols)
    # A function whose other calls were dead now has only one.
    if inline_calls(symbols):
        tidy(symbols)


def tidy(symbols: Symbols) -> None:
    """Fold, share equal values and delete what is dead, but inline nothing."""
    graph = CallGraph(symbols)
    effects = Effects(graph)
    for function in graph.needed():
        number_values(function, effects)
    for function in propagate_integers(CallGraph(symbols)):
        number_values(function, effects)
    remove_dead_code(symbols)
