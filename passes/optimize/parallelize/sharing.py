"""A points-to analysis that tells the memory which a loop's iterations share from their own.

The *origins* of a pointer are the pointers from outside the loop through which its object may have
been reached. A pointer with none is *private*: the iteration made its object. No other iteration
can see that, since the loop may store no pointer in shared memory, and carries none.

A function is analysed once for each set of origins that it is called with. All private objects
count as one, with a slot per field.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import islice

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from ....dialects import core
from ....dialects.core import is_arithmetic
from ...analysis.call_graph import CallGraph
from ...analysis.effects import Field, fields_accessed, written_objects
from ...support.emitter import terminator_of
from ...support.structure import Loop, free_values, is_branch, is_loop, walk

Origins = frozenset[SSAValue]


class Context:
    """The loop's body, or a function as it is called with pointers of certain origins."""

    def __init__(self, root: Operation, given: Iterable[tuple[SSAValue, Origins]]) -> None:
        self.root = root
        self.ops = list(islice(walk(root), 1, None))
        self.origins: defaultdict[Hashable, Origins] = defaultdict(frozenset, given)


class Sharing:
    def __init__(self, loop: Loop, graph: CallGraph) -> None:
        self.graph = graph
        self.leaks_pointers = False
        """Whether the loop may store a pointer in a shared object, or use a shared tape."""
        self._has_other_effects = False
        self.writes: set[Field] = set()
        """The fields that it may write in shared objects."""
        outside = (each for each in free_values(loop.op) if core.is_pointer(each.type))
        self.body = Context(loop.op, ((each, frozenset([each])) for each in outside))
        self._callees: dict[tuple[func.FuncOp, tuple[Origins, ...]], Context] = {}
        self._held: defaultdict[Hashable, Origins] = defaultdict(frozenset)
        """The origins of what private objects hold, by field, and private tapes, by site."""
        self._changed = True
        while self._changed:
            self._changed = False
            for context in [*reversed(self._callees.values()), self.body]:
                for op in context.ops:
                    self._visit(op, context)

    @property
    def is_complete(self) -> bool:
        """Whether the loop has no effect on what it shares but to write numbers in single slots."""
        return not (self.leaks_pointers or self._has_other_effects)

    def callee(self, call: Operation, caller: Context) -> Context:
        function = self.graph.callee(call)
        given = tuple(caller.origins[each] for each in call.operands)
        if (function, given) not in self._callees:
            context = Context(function, zip(function.args, given, strict=True))
            self._callees[function, given], self._changed = context, True
        return self._callees[function, given]

    def below(self, pointer: SSAValue, context: Context) -> Origins:
        """The origins of all that a pointer leads to."""
        held = (origins for key, origins in self._held.items() if isinstance(key, Field))
        return context.origins[pointer].union(*held)

    def _grow(self, table: defaultdict[Hashable, Origins], key: Hashable, more: Origins) -> None:
        if not more <= table[key]:
            table[key] |= more
            self._changed = True

    def _visit(self, op: Operation, context: Context) -> None:
        origins = context.origins

        def flow(targets: Iterable[SSAValue], sources: Iterable[SSAValue], within: Context) -> None:
            for target, source in zip(targets, sources, strict=True):
                if core.is_pointer(target.type):
                    self._grow(origins, target, within.origins[source])

        if is_branch(op):
            for region in op.regions:
                flow(op.results, terminator_of(region.block).operands, context)
        elif is_loop(op):
            flow(Loop(op).carried, Loop(op).initial, context)
            flow(Loop(op).carried, Loop(op).following, context)
            flow(op.results, Loop(op).carried, context)
        elif is_arithmetic(op) or isinstance(op, core.FreezeOp):
            for operand in op.operands:
                flow(op.results[:1], [operand], context)
        elif op.name == func.CallOp.name:
            callee = self.callee(op, context)
            flow(op.results, terminator_of(callee.root.regions[0].block).operands, callee)
        else:
            self._visit_memory(op, context)

    def _visit_memory(self, op: Operation, context: Context) -> None:
        origins, held = context.origins, self._held
        if any(origins[target] for target in written_objects(op)):
            writes = fields_accessed(op, core.Effect.WRITE)
            self.writes.update(field for target, field in writes if origins[target])
            self.leaks_pointers |= isinstance(op, core.StoreOp) and core.is_pointer(op.value.type)
            self._has_other_effects |= core.DEFERRED in op.attributes
        match op:
            case core.LoadOp():
                if core.is_pointer(op.result.type):
                    self._grow(origins, op.result, origins[op.object] | held[Field.reached_by(op)])
            case core.StoreOp():
                self._grow(held, Field.reached_by(op), origins[op.value])
            case core.RecordOp():
                for position, value in enumerate(op.values):
                    self._grow(held, Field.of(op.layout, position), origins[value])
            case core.ThawOp():
                for position, slot in enumerate(op.layout.data):
                    if core.is_pointer(slot.type):
                        self._grow(held, Field.of(op.layout, position), origins[op.object])
            case core.PushOp() | core.PopOp():
                self.leaks_pointers |= bool(origins[op.tape])
                for position, value in enumerate(op.values):
                    self._grow(held, (op.site.data, position), origins[value])
                    self._grow(origins, value, held[op.site.data, position])
            case _:
                targets = core.affected(op, core.Effect.WRITE_ALL)
                self._has_other_effects |= any(self.below(each, context) for each in targets)
                self._has_other_effects |= core.Effect.EXTERNAL in core.effects_of(op)
                tapes = core.affected(op, core.Effect.TAPE)
                self._has_other_effects |= any(origins[tape] for tape in tapes)
