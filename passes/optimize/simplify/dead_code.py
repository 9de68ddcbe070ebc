"""Interprocedural, aggressive dead code elimination.

Everything is dead until shown live, so a cycle that only feeds itself goes too: a value carried
round a loop, a parameter passed down a recursion, a slot of a tape that no pop reads, an array
that is only written. Reverse mode leans on this: it saves all that it might need.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, FunctionType
from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue

from ....dialects import core
from ....dialects.core import Effect
from ....dialects.symbols import Symbols
from ...analysis.call_graph import CallGraph
from ...analysis.components import components
from ...analysis.effects import written_objects
from ...support.emitter import terminator_of
from ...support.structure import (
    Loop,
    drop_arguments,
    drop_results,
    erase,
    is_branch,
    is_loop,
    producer,
    reshape,
    walk,
    without,
)

_OBSERVABLE = (
    Effect.WRITE
    | Effect.WRITE_ALL
    | Effect.TAPE
    | Effect.COUNT
    | Effect.TRAP
    | Effect.DIVERGE
    | Effect.EXTERNAL
)
_UNOBSERVABLE = ~_OBSERVABLE


def remove_unused_functions(symbols: Symbols) -> CallGraph:
    graph = CallGraph(symbols)
    needed = set(graph.needed())
    for function in [each for each in graph.mentions if each not in needed]:
        if (rule := graph.rules.pop(function, None)) is not None:
            symbols.remove(rule)
        del graph.mentions[function]
        symbols.remove(function)
    return graph


def remove_dead_code(symbols: Symbols) -> None:
    graph = remove_unused_functions(symbols)
    liveness = _Liveness(graph)
    for function in graph.mentions:
        _sweep(function, liveness)
    remove_unused_functions(symbols)


def _endless(graph: CallGraph) -> Iterator[func.FuncOp]:
    """The functions that always call themselves. Skipping one would hide a mistake."""

    def certain_callees(function: func.FuncOp) -> list[func.FuncOp]:
        return [graph.callee(op) for op in graph.mentions[function] if op.parent_op() is function]

    for group in components(graph.mentions, certain_callees):
        if len(group) > 1 or group[0] in certain_callees(group[0]):
            yield from group


def _only_fills(op: Operation) -> bool:
    """Whether the only effect of `op` is to write objects that its own function made."""
    made = (producer(each, "core.alloc", "core.record") for each in written_objects(op))
    return core.has_only(op, _UNOBSERVABLE | Effect.WRITE) and all(made)


class _Liveness:
    """Marks values and ops. An op is *effective* if it must run even when its results are dead."""

    def __init__(self, graph: CallGraph) -> None:
        self.graph = graph
        self.values: set[SSAValue] = set()
        self.ops: set[Operation] = set()
        self.results: set[tuple[func.FuncOp, int]] = set()
        self.slots: set[tuple[str, int]] = set()
        self._effective: set[Operation] = set()
        self._live_sites: set[str] = set()
        self._calls: defaultdict[Operation, list[Operation]] = defaultdict(list)
        self._sites: defaultdict[str, list[Operation]] = defaultdict(list)
        self._fills: defaultdict[SSAValue, list[Operation]] = defaultdict(list)
        self._pending: list[tuple[Callable[..., None], object]] = []
        for function in graph.mentions:
            for op in walk(function):
                self._classify(op)
        for function in graph.pinned():
            self._pin(function)
        self._pending += [(self._make_effective, function) for function in _endless(graph)]
        while self._pending:
            step, subject = self._pending.pop()
            step(subject)
        self.unused = {function: self._unused_signature(function) for function in graph.mentions}
        """The positions of each function's dead parameters and dead results."""

    def _unused_signature(self, function: func.FuncOp) -> tuple[set[int], set[int]]:
        results = range(len(function.function_type.outputs))
        return (
            {parameter.index for parameter in function.args if parameter not in self.values},
            {position for position in results if (function, position) not in self.results},
        )

    def _classify(self, op: Operation) -> None:
        if core.has_only(op, _UNOBSERVABLE):
            return
        if op.name == func.CallOp.name:
            self._calls[self.graph.callee(op)].append(op)
        elif isinstance(op, core.PushOp | core.PopOp):
            self._sites[op.site.data].append(op)
        elif _only_fills(op):
            for object in written_objects(op):
                self._fills[object].append(op)
        else:
            self._pending.append((self._make_effective, op))

    def _pin(self, function: func.FuncOp) -> None:
        self._need(function.args)
        for position in range(len(function.function_type.outputs)):
            self._need_result(function, position)

    def _need(self, values: Iterable[SSAValue]) -> None:
        for value in values:
            if value not in self.values:
                self.values.add(value)
                self._pending.append((self._follow, value))

    def _need_result(self, function: func.FuncOp, position: int) -> None:
        self.results.add((function, position))
        self._need([terminator_of(function.body.block).operands[position]])

    def _make_effective(self, op: Operation) -> None:
        if op in self._effective:
            return
        self._effective.add(op)
        if op.name == func.FuncOp.name:
            self._pending.extend((self._make_effective, call) for call in self._calls[op])
        else:
            self._keep(op)
            self._pending.append((self._make_effective, op.parent_op()))

    def _keep(self, op: Operation) -> None:
        if op in self.ops or op.name == func.FuncOp.name:
            return
        self.ops.add(op)
        self._pending.append((self._keep, op.parent_op()))
        if op.name == func.CallOp.name:
            pairs = zip(op.operands, self.graph.callee(op).args, strict=True)
            self._need(argument for argument, parameter in pairs if parameter in self.values)
        elif is_loop(op):
            loop = Loop(op)
            self._need(loop.controls or terminator_of(loop.body).operands[:1])
        else:
            self._need(op.operands[:1] if op.name == core.PushOp.name else op.operands)

    def _follow(self, value: SSAValue) -> None:
        """Mark what a live value is made from."""
        if isinstance(value, BlockArgument):
            owner = value.block.parent_op()
            assert owner is not None
            if owner.name == func.FuncOp.name:
                live_calls = (call for call in self._calls[owner] if call in self.ops)
                self._need(call.operands[value.index] for call in live_calls)
            elif (position := value.index - Loop(owner).is_counted) >= 0:
                self._need([owner.results[position]])
            return
        assert isinstance(value, OpResult)
        op, position = value.op, value.index
        self._keep(op)
        for fill in self._fills.get(value, ()):
            self._keep(fill)
        if op.name == func.CallOp.name:
            self._need_result(self.graph.callee(op), position)
        elif is_branch(op):
            self._need(terminator_of(region.block).operands[position] for region in op.regions)
        elif is_loop(op):
            self._need([Loop(op).initial[position], Loop(op).following[position]])
        elif op.name == core.PopOp.name:
            assert isinstance(op, core.PopOp)
            self._need_slot(op.site.data, position)

    def _need_slot(self, site: str, position: int) -> None:
        if (site, position) in self.slots:
            return
        self.slots.add((site, position))
        for op in self._sites[site]:
            if op.name == core.PushOp.name:
                self._need([op.operands[1 + position]])
            if site not in self._live_sites:
                self._pending.append((self._make_effective, op))
        self._live_sites.add(site)


def _sweep(function: func.FuncOp, live: _Liveness) -> None:
    # Narrowing an op replaces its results, so all is decided before anything changes.
    dead: list[Operation] = []
    narrowed: list[tuple[Operation, set[int], set[int]]] = []
    pending = list(function.body.block.ops)
    while pending:
        op = pending.pop()
        if op.next_op is None:  # The terminator.
            continue
        if op not in live.ops:
            dead.append(op)
            continue
        if any(unused := _unused_parts(op, live)):
            narrowed.append((op, *unused))
        for region in op.regions:
            pending.extend(region.block.ops)
    for op in dead:
        erase(op)
    for op, operands, results in narrowed:
        if is_loop(op):
            Loop(op).carry_less(results)
        elif is_branch(op):
            drop_results(op, results)
        else:
            reshape(op, without(op.operands, operands), results)
    _narrow_signature(function, live)


def _unused_parts(op: Operation, live: _Liveness) -> tuple[set[int], set[int]]:
    """The positions of the operands and results that a live op can lose."""
    if op.regions:
        return set(), {result.index for result in op.results if result not in live.values}
    if op.name == func.CallOp.name:
        return live.unused[live.graph.callee(op)]
    if op.name in (core.PushOp.name, core.PopOp.name):
        assert isinstance(op, core.PushOp | core.PopOp)
        slots = {k for k in range(len(op.values)) if (op.site.data, k) not in live.slots}
        return ({1 + k for k in slots}, set()) if isinstance(op, core.PushOp) else (set(), slots)
    return set(), set()


def _narrow_signature(function: func.FuncOp, live: _Liveness) -> None:
    parameters, results = live.unused[function]
    if not parameters and not results:
        return
    end = terminator_of(function.body.block)
    end.operands = without(end.operands, results)
    drop_arguments(function.body.block, parameters)
    function.function_type = FunctionType.from_lists(
        function.body.block.arg_types, end.operand_types
    )
    if function.arg_attrs is not None:
        function.arg_attrs = ArrayAttr(without(function.arg_attrs, parameters))
    if function.res_attrs is not None:
        function.res_attrs = ArrayAttr(without(function.res_attrs, results))
