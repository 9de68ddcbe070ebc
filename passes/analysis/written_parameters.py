"""Finds the parameters through which a function in core form may write.

This is Andersen's points-to analysis, with fields, and with a function analysed once for each way
in which its arguments point. The answer becomes part of a kernel's type, so it must follow from the
text: a helper that is called on an input and on an output does not make the input count as written.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Set

from xdsl.dialects import func
from xdsl.ir import Block, Operation, SSAValue

from ...dialects import core
from ...dialects.core import Effect
from ..support.emitter import terminator_of
from ..support.structure import Loop, is_branch, is_loop
from .call_graph import CallGraph

_Sets = defaultdict[Hashable, set[SSAValue]]
"""What each value or slot may point to. Objects are named by the value that first leads to them."""


def written_parameters(calls: CallGraph, function: func.FuncOp) -> set[int]:
    """Their positions. A write counts whether or not it is ever run."""
    analysis = _PointsTo(calls, function)
    return {each.index for each in function.args if each in analysis.written}


class _PointsTo:
    def __init__(self, calls: CallGraph, root: func.FuncOp) -> None:
        self.written: set[SSAValue] = set()
        self._calls = calls
        self._slots: _Sets = defaultdict(set)
        self._frames: dict[Hashable, _Sets] = {}
        self._graphs: set[SSAValue] = set(root.args)
        """Each of these stands for an object and for all that it led to at first."""
        self._has_grown = True
        while self._has_grown:
            self._has_grown, self._visited = False, set[Hashable]()
            self._call(root, [{each} if core.is_pointer(each.type) else () for each in root.args])

    def _call(self, function: func.FuncOp, arguments: Iterable[Iterable[SSAValue]]) -> _Sets:
        """The callee's frame, in which a position stands for that result."""
        context = function, *map(frozenset, arguments)
        frame = self._frames.setdefault(context, defaultdict(set))
        if context not in self._visited:
            self._visited.add(context)
            for parameter, objects in zip(function.args, context[1:], strict=False):
                self._add(frame[parameter], objects)
            results = self._run(frame, function.body.block)
            self._flow(frame, results, range(len(function.function_type.outputs)))
        return frame

    def _run(self, frame: _Sets, block: Block) -> Iterable[SSAValue]:
        for op in block.ops:
            if is_branch(op):
                for region in op.regions:
                    self._flow(frame, self._run(frame, region.block), op.results)
            elif is_loop(op):
                loop = Loop(op)
                self._flow(frame, loop.initial, loop.carried)
                self._run(frame, loop.body)
                self._flow(frame, loop.following, loop.carried)
                self._flow(frame, loop.carried, op.results)
            elif any(map(core.is_pointer, (*op.operand_types, *op.result_types))):
                self._apply(frame, op)
        return terminator_of(block).operands

    def _apply(self, frame: _Sets, op: Operation) -> None:
        for object in core.affected(op, Effect.WRITE | Effect.WRITE_ALL):
            self.written |= frame[object]
        match op:
            case func.CallOp() | core.SweepOp() if not self._calls.callee(op).is_declaration:
                callee = self._calls.callee(op)
                inner = self._call(callee, (frame[each] for each in op.arguments))
                for position, result in enumerate(op.results):
                    self._add(frame[result], inner[position])
            case core.LoadOp() | core.PeekOp():
                self._add(frame[op.result], self._load(frame[op.object], op.position))
            case core.StoreOp():
                for object in frame[op.object]:
                    self._add(self._slots[object, op.position], frame[op.value])
            case core.AllocOp() | core.RecordOp() | core.ThawOp():
                self._allocate(frame, op)
            case core.PushOp() | core.PopOp():
                for position, value in enumerate(op.values):
                    sets = self._slots[op.site, position], frame[value]
                    self._add(*sets if isinstance(op, core.PushOp) else reversed(sets))
            case _:
                copies = set(core.affected(op, Effect.ALLOCATE | Effect.COPY))
                self._graphs |= copies
                operands = {object for each in op.operands for object in frame[each]}
                for result in (each for each in op.results if core.is_pointer(each.type)):
                    self._add(frame[result], {result} if result in copies else operands)

    def _allocate(self, frame: _Sets, op: core.AllocOp | core.RecordOp | core.ThawOp) -> None:
        """An object with no pointers in it leads to no parameter, and so needs no name."""
        for position, slot in enumerate(op.layout.data):
            if core.is_pointer(slot.type):
                self._add(frame[op.result], {op.result})
                held = self._slots[op.result, position]
                if isinstance(op, core.RecordOp):
                    self._add(held, frame[op.values[position]])
                elif isinstance(op, core.ThawOp):
                    self._add(held, self._load(frame[op.object], position))

    def _load(self, objects: Set[SSAValue], position: int) -> set[SSAValue]:
        stored = (self._slots[object, position] for object in objects)
        return (self._graphs & objects).union(*stored)

    def _flow(self, frame: _Sets, sources: Iterable[SSAValue], targets: Iterable[Hashable]) -> None:
        for source, target in zip(sources, targets, strict=True):
            self._add(frame[target], frame[source])

    def _add(self, target: set[SSAValue], objects: Iterable[SSAValue]) -> None:
        size = len(target)
        target.update(objects)
        self._has_grown |= len(target) > size
