"""A dependence graph that follows integers, masks and control as well as floats."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue, Use

from ...dialects import core
from ...dialects.core import Effect
from ..analysis.call_graph import CallGraph, reachable
from ..analysis.extrema import receivers
from .dependences import passed_values
from .numbering import Numbering


class Influence:
    """Its nodes are values and ops. A test that only raises an error influences no value."""

    def __init__(self, calls: CallGraph, ops: Sequence[Operation], numbering: Numbering) -> None:
        def node(each: Hashable) -> Hashable:
            if isinstance(each, SSAValue) and core.is_pointer(each.type):
                return numbering.of(each)
            return each

        self._causes: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
        self._effects: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
        for op in ops:
            for cause, effect in _edges(calls, op):
                self._causes[node(effect)].append(node(cause))
                self._effects[node(cause)].append(node(effect))

    def causes(self, of: Iterable[Hashable]) -> set[Hashable]:
        return set(reachable(of, self._causes.__getitem__))

    def effects(self, of: Iterable[Hashable]) -> set[Hashable]:
        return set(reachable(of, self._effects.__getitem__))


def _edges(calls: CallGraph, op: Operation) -> Iterator[tuple[Hashable, Hashable]]:
    yield op.parent_op(), op
    if op.name == func.CallOp.name and (pairs := passed_values(calls, op)):
        yield from (*pairs, (op, calls.callee(op)))
        return
    for position, operand in enumerate(op.operands):
        user = op.parent_op() if op.name == "scf.condition" else op
        yield from ((operand, each) for each in receivers(Use(op, position)) or [user])
    arguments = (each for region in op.regions for each in region.block.args)
    written = core.affected(op, Effect.WRITE | Effect.WRITE_ALL)
    yield from ((op, each) for each in (*op.results, *arguments, *written))
