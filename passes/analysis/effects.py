"""Mod analysis of core form, with type-based and allocation-based alias analysis."""

from collections.abc import Iterator
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.ir import Attribute, Block, BlockArgument, Operation, OpResult, SSAValue

from ...dialects import ad, core
from ...dialects.core import Effect
from ...dialects.reachability import reachable
from ..support.emitter import terminator_of
from ..support.structure import Loop, is_loop, producer, walk
from .call_graph import CallGraph
from .components import components

READING = Effect.INSPECT | Effect.READ
_ACCESS = READING | Effect.WRITE
_WRITES_NO_FLOATS = ~Effect.WRITE_ALL
_OTHER_THAN_ACCESS = ~_ACCESS


class Field(NamedTuple):
    """A kind of slot. Accesses to different fields never meet."""

    position: int
    width: int
    type: Attribute | None
    has_twin: bool

    @classmethod
    def of(cls, layout: core.Layout, position: int = 0) -> "Field":
        slot = layout.data[position]
        field = cls(position, len(layout.data), slot.type, slot.role != core.Role.CONSTANT)
        return _fields.setdefault(field, field)

    @classmethod
    def reached_by(cls, op: core.AccessOp | core.MatmulOp) -> "Field":
        if isinstance(op, core.MatmulOp):
            return cls.of(core.Layout.scalar(op.element_type))
        return cls.of(op.layout, op.position)

    @property
    def is_float(self) -> bool:
        return self.type is None or core.is_float(core.lane_type(self.type))


_fields: dict[Field, Field] = {}
"""One object for each, since its type is slow to compare and to hash."""

EVERY_FLOAT = Field(0, 0, None, True)
"""What an op with `Effect.WRITE_ALL` may write."""


class Write(NamedTuple):
    object: SSAValue | None
    """None if it is not known."""
    field: Field

    def may_change(self, object: SSAValue, field: Field) -> bool:
        meets = self.field == field or (self.field is EVERY_FLOAT and field.is_float)
        return meets and may_alias(self.object, object)


def is_fresh(object: SSAValue | None) -> bool:
    """Whether the op that defines `object` made it."""
    return type(object) is OpResult and object in core.affected(object.op, Effect.ALLOCATE)


def is_made_after(new: SSAValue | None, old: SSAValue | None) -> bool:
    """Whether an op makes `new` when `old` is already defined, so that the two objects differ."""
    if old is None or not isinstance(new, OpResult) or Effect.REUSE in core.effects_of(new.op):
        return False
    if new not in core.affected(new.op, Effect.ALLOCATE | Effect.COPY):
        return False
    block = old.op.parent if isinstance(old, OpResult) else old.owner
    place = block.find_ancestor_op_in_block(new.op) if isinstance(block, Block) else None
    return place is not None and (not isinstance(old, OpResult) or old.op.is_before_in_block(place))


def cannot_stop(op: Operation) -> bool:
    """Whether the program is sure to go on after `op`, apart from the ops in its regions."""
    allowed = _ACCESS | Effect.CAPTURE | Effect.TAPE
    return isinstance(op, core.PureCallOutOp) or core.has_only(op, allowed)


def written_objects(op: Operation) -> list[SSAValue]:
    return list(core.affected(op, Effect.WRITE))


def fields_accessed(op: Operation, effect: Effect) -> list[tuple[SSAValue, Field]]:
    """The objects on which `op` has `effect`, a read or a write, each with a field it reaches."""
    if isinstance(op, core.ExternalCallOp):
        arrays = op.arrays(core.Passing.WRITE)
        arrays += op.arrays(core.Passing.READ) if effect is Effect.READ else ()
        return [(each, Field.of(row, k)) for each, row in arrays for k in range(len(row.data))]
    if isinstance(op, core.MatmulOp):
        layout = core.Layout.scalar(op.element_type)
        fields = Field.of(layout), Field.of(layout.in_lanes)
        return [(each, field) for each in core.affected(op, effect) for field in fields]
    assert isinstance(op, core.AccessOp), f"'{op.name}' names no field"
    return [(each, Field.reached_by(op)) for each in core.affected(op, effect)]


def is_alias(op: Operation) -> bool:
    """Whether its result is its operand's object, under another name."""
    return bool(core.affected(op, Effect.ALIAS))


def may_alias(a: SSAValue | None, b: SSAValue) -> bool:
    if a is b:
        return True
    for one, other in ((a, b), (b, a)):
        if one is not None and is_fresh(one):
            return not _has_other_origin(other, one) and _escapes(one)
    return True


def _has_other_origin(value: SSAValue | None, fresh: SSAValue, depth: int = 2) -> bool:
    """Whether `value` is sure to be a parameter, or an object that some other op has made."""
    if is_fresh(value) or _is_parameter(value):
        return value is not fresh
    if not (depth and isinstance(value, OpResult) and value.op.name == "scf.if"):
        return False
    ends = (terminator_of(region.block).operands[value.index] for region in value.op.regions)
    sources = (op.operands[0] if (op := producer(end, "core.freeze")) else end for end in ends)
    return all(_has_other_origin(source, fresh, depth - 1) for source in sources)


def is_local(object: SSAValue) -> bool:
    """Whether `object` is made here and then only accessed, so that nothing else leads to it."""
    return is_fresh(object) and all(is_access(use.operation, object) for use in object.uses)


def _is_parameter(value: SSAValue | None) -> bool:
    return isinstance(value, BlockArgument) and isinstance(value.block.parent_op(), func.FuncOp)


def is_access(op: Operation, object: SSAValue) -> bool:
    """Whether `op` only looks at, or writes into, an object that is its operand."""
    return object in core.affected(op, _ACCESS) and object not in core.affected(
        op, _OTHER_THAN_ACCESS
    )


def _escapes(object: SSAValue) -> bool:
    # The bound keeps a function with very many accesses to one array linear.
    for seen, use in enumerate(object.uses):
        op = use.operation
        if seen > 64 or not (is_access(op, object) or isinstance(op, core.ReleaseOp)):
            return True
    return False


_PASS_ON = ("core.load", "arith.select", "ad.stop_gradient")


def first_write_through(pointer: SSAValue, graph: CallGraph) -> Operation | None:
    """An op that writes through `pointer` or through a pointer got from it, if one is in sight."""

    def derived(value: SSAValue) -> Iterator[SSAValue]:
        for use in value.uses:
            op, parent = use.operation, use.operation.parent_op()
            if op.name == func.CallOp.name:
                yield graph.callee(op).args[use.index]
            elif op.name in _PASS_ON and core.is_pointer(op.results[0].type):
                yield from () if ad.REFILLED in op.attributes else op.results
            elif is_loop(op):
                yield Loop(op).carried[use.index - len(Loop(op).controls)]
            elif op.name == "scf.yield" and parent is not None:
                yield parent.results[use.index]

    uses = ((value, use.operation) for value in reachable([pointer], derived) for use in value.uses)
    return next((op for value, op in uses if value in written_objects(op)), None)


class Effects:
    """The fields that each function of a module writes, in objects that it did not make."""

    def __init__(self, graph: CallGraph) -> None:
        self._graph = graph
        self._fields: dict[func.FuncOp, frozenset[Field]] = {}

    def of_function(self, function: func.FuncOp) -> frozenset[Field]:
        def unknown_callees(caller: func.FuncOp) -> list[func.FuncOp]:
            return [each for each in self._graph.callees(caller) if each not in self._fields]

        if function not in self._fields:
            for group in components([function], unknown_callees):
                self._fields.update(dict.fromkeys(group, frozenset()))
                writes = [write for member in group for write in self.writes(member)]
                fields = frozenset(field for object, field in writes if not is_fresh(object))
                self._fields.update(dict.fromkeys(group, fields))
        return self._fields[function]

    def writes(self, root: Operation) -> Iterator[Write]:
        """The writes of `root` and of all inside it."""
        for op in walk(root):
            if written_objects(op):
                yield from (Write(*each) for each in fields_accessed(op, Effect.WRITE))
            elif "callee" in op.properties:
                for field in self.of_function(self._graph.callee(op)):
                    yield Write(None, field)
            elif not core.has_only(op, _WRITES_NO_FLOATS):
                yield Write(None, EVERY_FLOAT)
