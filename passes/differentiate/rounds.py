"""The passes that answer requests for derivatives, in rounds from the innermost outward."""

from collections import defaultdict
from itertools import compress

from xdsl.dialects import func
from xdsl.dialects.builtin import DenseArrayBase, SymbolRefAttr, UnitAttr, i64

from ...diagnostics import CompileError, Note
from ...dialects import ad, core
from ...dialects.symbols import Symbols
from ..analysis.call_graph import CallGraph, reachable
from ..analysis.components import components
from ..analysis.effects import Effects
from ..lower_to_core.foreign import apply_lowerings
from ..manager import core_pass
from ..optimize.simplify.dead_code import remove_dead_code
from ..support.emitter import Emitter, new_function
from ..support.flushes import remove_idle_flushes
from ..support.plugins import OP_RULES
from ..support.structure import pair_up, replace, walk
from .kinks import even_out_kinks
from .partials import RULES
from .poles import Nesting
from .reverse_mode import answer_reverse, write_sweeps
from .squares import smooth_squares
from .storage import Storage
from .tangents import answer_forward, write_jvp
from .ties import remove_tallies, tally_ties
from .variants import Mode, Round, Variant
from .wide_sums import widen_sums
from .winners import isolate_winners

_MOST_GROWTH = 30
_OPS_ALWAYS_ALLOWED = 10_000


@core_pass
def lower_ops_without_rules(symbols: Symbols) -> bool:
    """As `lower-foreign-ops`, but keeps the ops that have a derivative rule."""
    return apply_lowerings(symbols, keep={*RULES, *OP_RULES})


@core_pass
def differentiate_round(symbols: Symbols) -> None:
    """Answers the innermost requests: those whose callees lead to no other request.

    The module's attributes carry what the next round must know, until `finish-derivatives`.
    """
    if not (requests := _innermost_requests(calls := CallGraph(symbols))):
        return
    state, size = symbols.module.attributes, sum(1 for _ in walk(symbols.module))
    earlier = state.get(core.ROUNDS)
    sizes = [*map(int, earlier.iter_values())] if isinstance(earlier, DenseArrayBase) else []
    if sizes and size > _OPS_ALWAYS_ALLOWED + _MOST_GROWTH * sizes[0]:
        raise CompileError(
            requests[0],
            f"derivatives nest too deeply: each order multiplies the code, and order "
            f"{len(sizes)} already takes {size} ops",
        )
    state[core.ROUNDS] = DenseArrayBase.from_list(i64, [*sizes, size])
    nesting = Nesting(core.NESTED in state, _are_differentiated(calls, requests))
    if nesting.has_outer:
        state[core.NESTED] = UnitAttr()
    _answer(calls, requests, nesting, tracks=core.SPECULATIVE not in state)


@core_pass
def finish_derivatives(symbols: Symbols) -> None:
    """Removes what only a further round would read, and carries long `f32` sums in `f64`."""
    if remove_tallies(symbols):
        remove_dead_code(symbols)
    symbols.module.attributes.pop(core.NESTED, None)
    if symbols.module.attributes.pop(core.ROUNDS, None) is not None:
        widen_sums(symbols)


def _are_differentiated(calls: CallGraph, requests: list[core.SweepOp]) -> bool:
    """Whether some other request leads to one of these."""
    functions = reachable(map(calls.callee, calls.requests()), calls.callees)
    return not set(requests).isdisjoint(op for each in functions for op in calls.mentions[each])


@core_pass
def smooth_zeros(symbols: Symbols) -> bool:
    """Rewrites formulas that are smooth at zero although their ops are not, as `norm(x) ** 2` is.

    It does nothing after `guard-derivatives`, whose checks catch the NaN that such a point gives.
    """
    if core.SPECULATIVE in symbols.module.attributes:
        return False
    if not (requests := (calls := CallGraph(symbols)).requests()):
        return False
    is_nested = _are_differentiated(calls, requests)
    changed = smooth_squares(calls, is_nested)
    return (is_nested and even_out_kinks(CallGraph(calls.symbols))) or changed


@core_pass
def answer_writes(symbols: Symbols) -> bool:
    """Replaces each `core.writes` by constants that say which arguments its callee may write."""
    calls = CallGraph(symbols)
    questions = [
        op for ops in calls.mentions.values() for op in ops if isinstance(op, core.WritesOp)
    ]
    storages = {
        each: Storage(calls, [each]) for each in dict.fromkeys(map(calls.callee, questions))
    }
    for question in questions:
        callee, emit = calls.callee(question), Emitter.before(question)
        answers = list(map(storages[callee].is_written, callee.args))
        for argument in compress(question.arguments, answers):
            emit.insert(core.KeepOp(argument)).attributes[core.COPIED] = UnitAttr()
        replace(question, list(map(emit.boolean, answers)))
    return bool(questions)


def _innermost_requests(calls: CallGraph) -> list[core.SweepOp]:
    owners: dict[core.SweepOp, func.FuncOp] = {
        op: function
        for function, ops in calls.mentions.items()
        for op in ops
        if isinstance(op, core.ForwardOp | core.ReverseOp)
    }

    def differentiated_callees(function: func.FuncOp) -> list[func.FuncOp]:
        return [] if function in calls.rules else calls.callees(function)

    callers: defaultdict[func.FuncOp, list[func.FuncOp]] = defaultdict(list)
    for function in calls.mentions:
        for callee in differentiated_callees(function):
            callers[callee].append(function)
    waiting = set(
        reachable((f for f in owners.values() if f not in calls.rules), callers.__getitem__)
    )
    ready = [request for request in owners if calls.callee(request) not in waiting]
    if owners and not ready:
        groups = components(calls.mentions, differentiated_callees)
        group_of = {function: group for group in groups for function in group}
        request = next(op for op in owners if group_of[calls.callee(op)] is group_of[owners[op]])
        name = owners[request].sym_name.data
        raise CompileError(
            request,
            f"'@{name}' reaches itself through this derivative, so the order has no bound",
            Note(owners[request], "it is defined here"),
        )
    return ready


def _answer(calls: CallGraph, requests: list[core.SweepOp], nesting: Nesting, tracks: bool) -> None:
    symbols = calls.symbols
    roots = [calls.callee(request) for request in requests]
    for request in requests:
        through_forwarder(calls, request)
    effects = Effects(calls)
    for function in reachable(roots, calls.callees):
        isolate_winners(function, calls, effects)
        tally_ties(function)
    calls = CallGraph(symbols)
    round = Round(calls, requests, nesting, tracks)
    answers = []
    for request in requests:
        mode = Mode.FORWARD if isinstance(request, core.ForwardOp) else Mode.REVERSE
        answer = answer_forward if mode is Mode.FORWARD else answer_reverse
        answers.append(answer(round, variant_of(round, request, mode), request))
    while round.unwritten:
        variant, functions = round.unwritten.popleft()
        (write_jvp if variant.mode is Mode.FORWARD else write_sweeps)(round, variant, *functions)
    round.raise_refusals()
    remove_idle_flushes(symbols.module)
    for request, values in zip(requests, answers, strict=True):
        replace(request, values)


def through_forwarder(calls: CallGraph, request: core.SweepOp) -> None:
    """Make a request name a plain function, if its own has a rule, a checkpoint or recursion."""
    callee = calls.callee(request)
    special = callee in calls.rules or ad.CHECKPOINT in callee.attributes
    if special or calls.is_recursive(callee):
        request.callee = SymbolRefAttr(_forwarder(calls.symbols, callee, request).sym_name)


def variant_of(round: Round, request: core.SweepOp, mode: Mode) -> Variant:
    context = round.analysis.context_of_request(request, _shared_memory(round, request))
    return Variant(round.calls.callee(request), mode, context, request)


def _forwarder(symbols: Symbols, callee: func.FuncOp, request: core.SweepOp) -> func.FuncOp:
    """A function that only calls `callee`, since calls know how to treat every kind of function."""
    signature = callee.function_type
    name = symbols.fresh_name(f"call_{callee.sym_name.data}")
    function = new_function(name, signature.inputs.data, signature.outputs.data, request.location)
    pair_up(request.arguments, function.args, {})
    emit = Emitter(function.body.block, request.location)
    emit.return_(emit.call(callee, function.args))
    return symbols.add(function, after=callee)


def _shared_memory(round: Round, request: core.SweepOp) -> list[int]:
    """The parameters of which one might be used to read what another has written."""
    parameters = round.calls.callee(request).args
    memory = [p for p in parameters if core.is_pointer(p.type) and round.storage.is_memory(p)]
    # A write of an integer, such as a counter, cannot carry a derivative.
    targets = filter(round.storage.is_written, memory)
    written = any(field.has_twin for each in targets for field in round.storage.overwritten(each))
    return [parameter.index for parameter in memory] if written else []
