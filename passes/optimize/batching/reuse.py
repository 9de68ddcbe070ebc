"""Finds the uniform work that only the first batch needs to do, such as a matrix factorisation.

What is uniform is the same in every batch. So an op of the loop's body in which nothing varies can
be skipped after the first, if its results are carried along and the objects that it makes or writes
stay as it left them. Unlike hoisting, this asks nothing of the ops that compute its operands.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ....dialects import core
from ....dialects.core import Effect
from ....dialects.reachability import reachable
from ...support.structure import body_ops, free_values, is_loop, walk
from .variation import Frame, Node, Variation

_CHANGES = Effect.WRITE | Effect.TAPE | Effect.ALLOCATE


class Reuse(NamedTuple):
    ops: set[Operation]
    """Those of the body that run only in the first batch."""
    carried: list[SSAValue]
    """Their results that the other ops use."""


class _Footprint:
    """The pools that an op of the body touches, with all inside it and all that it calls."""

    def __init__(self, variation: Variation, root: Operation) -> None:
        self.read, self.changed = set[Node](), set[Node]()
        self.given = variation.pools(variation.root, root.results, deep=True)
        self.is_reusable, self.is_costly = not core.is_arithmetic(root), False
        for frame, op in _ops_run_by(variation.root, root):
            for pools, shallow, deep in (
                (self.read, Effect.READ, Effect.READ_ALL),
                (self.changed, _CHANGES, Effect.WRITE_ALL | Effect.COPY),
            ):
                pools |= variation.pools(frame, core.affected(op, shallow), deep=False)
                pools |= variation.pools(frame, core.affected(op, deep), deep=True)
            if isinstance(op, core.ZerosOp):
                self.changed |= variation.pools(frame, op.copies, deep=True)
            varies = any(variation.varies(frame, each) for each in (*op.operands, *op.results))
            # The objects of a later batch have other addresses.
            self.is_reusable &= not (varies or isinstance(op, core.AddressOp))
            self.is_costly |= is_loop(op) or isinstance(op, core.MatmulOp | core.ExternalCallOp)
            self.is_costly |= op in frame.callees
        self.held = variation.below(self.changed) | self.given
        """What must last if the op is to be skipped."""


def _ops_run_by(frame: Frame, root: Operation) -> Iterator[tuple[Frame, Operation]]:
    ops = list(walk(root))
    yield from ((frame, op) for op in ops)
    called = (frame.callees[op] for op in ops if op in frame.callees)
    for callee in reachable(called, lambda each: each.callees.values()):
        yield from ((callee, op) for outer in callee.block.ops for op in walk(outer))


def find_reuse(variation: Variation) -> Reuse:
    footprints = {op: _Footprint(variation, op) for op in body_ops(variation.root.block)}
    once = {op for op, footprint in footprints.items() if footprint.is_reusable}
    while True:
        renewed = _renewed_pools((each, op in once) for op, each in footprints.items())
        if not (spoilt := {op for op in once if not renewed.isdisjoint(footprints[op].held)}):
            break
        once -= spoilt
    if not any(footprints[op].is_costly for op in once):
        return Reuse(set(), [])
    used = dict.fromkeys(value for op in footprints if op not in once for value in free_values(op))
    return Reuse(once, [value for value in used if value.owner in once])


def _renewed_pools(steps: Iterable[tuple[_Footprint, bool]]) -> set[Node]:
    """Those that every batch changes, or reads before the first has finished writing them."""
    renewed, seen = set[Node](), set[Node]()
    for footprint, runs_once in steps:
        if runs_once:
            renewed |= footprint.changed & seen
        else:
            renewed |= footprint.changed
            seen |= footprint.read
    return renewed
