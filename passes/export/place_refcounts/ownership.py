"""Ownership inference: which pointers are owned and which are borrowed.

A pointer is *lasting* if it stays valid for the whole call without one: a borrowed parameter, a
static object, what is loaded from a lasting object's unchanging slot, or a merge of such pointers.
Every other pointer is *counted*. A counted pointer that is loaded from an unchanging slot *leans*
on its object, which is kept alive in its stead. The rest are *owned*.

A pointer is *wanted* if it may reach a `core.thaw`, which gains from holding the only reference.
Private functions own their wanted parameters and borrow the others, and nothing leans on what is
wanted. Both properties are reachability in a graph, so the analysis is linear.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from xdsl.dialects import arith, func, scf
from xdsl.ir import Attribute, Operation, SSAValue

from ....dialects import core
from ....dialects.symbols import is_private
from ...analysis.call_graph import reachable
from ...analysis.effects import is_alias
from ...support.emitter import terminator_of


def is_self_tail_call(call: func.CallOp) -> bool:
    """Whether a function returns what this call of itself gives, with nothing left to do."""
    op: Operation = call
    while op.next_op is not None and op.next_op.next_op is None:
        parent = op.parent_op()
        if tuple(op.next_op.operands) != tuple(op.results):
            return False
        if isinstance(parent, func.FuncOp):
            return parent.sym_name == call.callee.root_reference
        if not isinstance(parent, scf.IfOp | scf.IndexSwitchOp):
            return False
        op = parent
    return False


def is_static(value: SSAValue) -> bool:
    op = value.owner
    return isinstance(op, core.NullOp | core.ConstantOp) or (
        isinstance(op, core.RecordOp) and not op.values
    )


def _pointers(values: Iterable[SSAValue]) -> list[SSAValue]:
    return [value for value in values if core.is_pointer(value.type)]


def _destinations(op: Operation) -> Iterator[tuple[Sequence[SSAValue], Sequence[SSAValue]]]:
    """The operands that an op only passes on, and the values that they become."""
    parent = op.parent_op()
    if isinstance(op, scf.ForOp):
        yield op.iter_args, op.body.block.args[1:]
        yield op.iter_args, op.results
    elif isinstance(op, scf.WhileOp):
        yield op.operands, op.before_region.block.args
    elif isinstance(op, scf.ConditionOp) and isinstance(parent, scf.WhileOp):
        yield op.args, parent.after_region.block.args
        yield op.args, parent.results
    elif isinstance(op, scf.YieldOp) and isinstance(parent, scf.WhileOp):
        yield op.operands, parent.before_region.block.args
    elif isinstance(op, scf.YieldOp) and parent is not None:
        yield op.operands, parent.results
        if isinstance(parent, scf.ForOp):
            yield op.operands, parent.body.block.args[1:]
    elif is_alias(op):
        yield op.operands, op.results


def _slot_of(op: core.AccessOp) -> tuple[tuple[Attribute, ...], int]:
    return tuple(slot.type for slot in op.layout.data), op.position


_Graph = defaultdict[SSAValue, list[SSAValue]]


def _reached(roots: Iterable[SSAValue], graph: _Graph) -> set[SSAValue]:
    return set(reachable(roots, lambda value: graph.get(value, ())))


class Ownership:
    def __init__(self, functions: Sequence[func.FuncOp], ops: Sequence[Operation]) -> None:
        """`ops` are those of the functions that take or give a pointer, in program order."""
        self._functions = {function.sym_name: function for function in functions}
        self._overwritten = {
            _slot_of(op) for op in ops if isinstance(op, core.StoreOp) and not op.first
        }
        self._counts: _Graph = defaultdict(list)
        """If a pointer is counted, so are these."""
        self._wants: _Graph = defaultdict(list)
        """If a pointer is wanted, so are these."""
        self._fresh: list[SSAValue] = []
        for op in ops:
            self._add_edges(op)
        wanted = _reached((op.object for op in ops if isinstance(op, core.ThawOp)), self._wants)
        private = (each for each in functions if is_private(each))
        parameters = (each for function in private for each in function.args if each in wanted)
        self._counted = _reached([*self._fresh, *parameters], self._counts)
        self._supports: dict[SSAValue, SSAValue] = {}
        for op in ops:
            if self._is_unchanging_load(op) and op.results[0] in self._counted:
                object = op.operands[0]
                if object not in wanted:
                    self._supports[op.results[0]] = self._supports.get(object, object)

    def is_owned(self, value: SSAValue) -> bool:
        return value in self._counted and value not in self._supports

    def owner(self, value: SSAValue) -> SSAValue | None:
        """The owned pointer that keeps this one valid, unless it is lasting."""
        return self._supports.get(value, value) if value in self._counted else None

    def split_operands(self, op: Operation) -> tuple[list[SSAValue], list[SSAValue]]:
        """The pointers whose reference an op takes over, and those that it only looks at."""
        if isinstance(op, core.StoreOp):
            return _pointers([op.value]), [op.object]
        if isinstance(op, core.PushOp):
            return _pointers(op.values), [op.tape]
        if isinstance(op, core.RecordOp | core.ThawOp | func.ReturnOp):
            return _pointers(op.operands), []
        if callee := self._callee(op):
            sources, targets = op.operands, callee.args
        else:
            sources, targets = next(_destinations(op), (op.operands, None))
        if targets is None:
            return [], _pointers(sources)
        pairs = list(zip(sources, map(self.is_owned, targets), strict=True))
        taken = [source for source, is_taken in pairs if is_taken]
        return taken, _pointers(source for source, is_taken in pairs if not is_taken)

    def _callee(self, op: Operation) -> func.FuncOp | None:
        return (
            self._functions.get(op.callee.root_reference) if isinstance(op, func.CallOp) else None
        )

    def _is_unchanging_load(self, op: Operation) -> bool:
        return (
            isinstance(op, core.LoadOp)
            and core.is_pointer(op.result.type)
            and (op.frozen is not None or _slot_of(op) not in self._overwritten)
        )

    def _flow(
        self, sources: Iterable[SSAValue], targets: Iterable[SSAValue], counts: bool = True
    ) -> None:
        for source, target in zip(sources, targets, strict=True):
            if core.is_pointer(source.type) and core.is_pointer(target.type):
                self._wants[target].append(source)
                if counts:
                    self._counts[source].append(target)

    def _add_edges(self, op: Operation) -> None:
        destinations = list(_destinations(op))
        for sources, targets in destinations:
            self._flow(sources, targets)
        if isinstance(op, arith.SelectOp):
            self._flow(op.operands[1:], 2 * [op.results[0]])
        elif self._is_unchanging_load(op):
            self._flow(op.operands[:1], op.results)
        elif not destinations and not op.regions:
            self._fresh += (each for each in _pointers(op.results) if not is_static(each))
        if isinstance(op, core.RecordOp):
            self._flow(op.values, len(op.values) * [op.result], counts=False)
        elif isinstance(op, func.CallOp) and (callee := self._callee(op)):
            # A tail call can release nothing afterwards, so it must hand over what is counted.
            hands_over = is_private(callee) and is_self_tail_call(op)
            self._flow(op.operands, callee.args, counts=hands_over)
            self._flow(terminator_of(callee.body.block).operands, op.results, counts=False)
