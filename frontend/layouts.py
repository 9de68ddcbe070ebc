"""A data-flow analysis that finds the new arrays whose order in memory a program could observe.

NumPy orders the axes of a new array as those of its operands are ordered, so `a.T * 2` is stored
by columns. Compiled code stores by rows, which keeps strides known and loops fused. The difference
shows in two ways: `ravel` and `reshape` give a view or a copy, which a write tells apart, and the
caller can read a result's strides. Wherever an array that may be out of row order reaches either,
the program is inferred again, and `library/numpy/layouts` lays that array out as NumPy does.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from ..dialects.reachability import explore
from . import steps
from .tree import Buffer, Instance, Invocation, Label, Step, Value, View
from .types import Array, Dict, List, Record, Type, reachable


class Guide(NamedTuple):
    """An operand whose strides have a say in the layout of a new array."""

    array: Value
    axes: Sequence[int | None]
    """Its own axis for each of the new array's, and then for each that was summed away."""


class Order(Enum):
    UFUNC = auto()
    """By the guides' strides. One that is broadcast along an axis has no say on it."""
    COPY = auto()
    """By the guides' strides. An axis that is broadcast becomes the innermost."""
    EITHER = auto()
    """By columns if the guide is stored so with no gaps, and otherwise by rows."""


class LayoutRule(NamedTuple):
    """How NumPy would order the axes of a new array."""

    site: Hashable
    guides: Sequence[Guide]
    outermost: Sequence[int]
    """The axes that arrays of indices make, which come first in memory wherever they stand."""
    order: Order


@dataclass
class Layouts:
    """What inference notes about the order of arrays in memory."""

    postponed: dict[Value, LayoutRule] = field(default_factory=dict)
    """The new arrays that are stored by rows, whatever NumPy would do."""
    permuted: set[Value] = field(default_factory=set)
    """The views whose strides may not fall from the first axis to the last."""
    reshaped: set[Value] = field(default_factory=set)
    """The arrays of which a view is taken if their strides allow it, and otherwise a copy."""
    observed: set[Hashable] = field(default_factory=set)
    """The sites whose arrays must be laid out as in NumPy."""

    def observe_more(self, entry: Instance, written: Set[Type], is_returned: bool) -> bool:
        """Add to `observed`, and say whether that calls for inferring the program again."""
        if not self.postponed:
            return False
        flow, count = _Flow(entry, self), len(self.observed)
        shown = flow.changed(self.reshaped)
        if is_returned:
            outer = set(reachable(each.type for each in flow.inputs)) & written
            shown += [(entry.exit, 0), *outer, *reachable([entry.result])]
        unordered = flow.unordered()
        self.observed |= {
            self.postponed[array].site
            for array in flow.deciders(shown)
            if isinstance(array, Value) and array in self.postponed and array in unordered
        }
        return len(self.observed) > count


def _place(value: Value) -> Hashable:
    """What may be changed through an alias is traced by its type, and all else by itself."""
    return value.type if isinstance(value.type, List | Dict | Record | Buffer) else value


def _slots(label: Label) -> list[Hashable]:
    """The places of the values that a jump to `label` passes."""
    return [(label, position) for position in range(len(label.types))]


class _Flow:
    """Where arrays and their views may go, through variables, calls and containers."""

    def __init__(self, entry: Instance, layouts: Layouts) -> None:
        self._layouts = layouts
        self._arrays_in = cache(lambda t: [a for a in reachable([t]) if isinstance(a, Array)])
        self._later: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
        self._earlier: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
        self._stored: list[Hashable] = []
        self.inputs = list(entry.body.parameters)
        for step in (step for each in entry.with_callees() for step in each.body.all_steps()):
            self._connect(step)

    def changed(self, arrays: Set[Value]) -> list[Hashable]:
        """The members of `arrays` whose memory, or that of a reshaped copy, may be written."""
        aliases = explore(self._stored, lambda place: self._later[place] + self._earlier[place])
        return [place for place in aliases if place in arrays]

    def unordered(self) -> set[Hashable]:
        """The places that in NumPy may hold an array whose axes are not in row order."""
        sources: list[Hashable] = [*self._layouts.permuted]
        for value in self.inputs:
            holders = [t for t in reachable([value.type]) if self._has_strided_matrix(t)]
            sources += [_place(value), *holders] if holders else []
        guided: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
        for array, layout in self._layouts.postponed.items():
            sources += [array] if layout.outermost and min(layout.outermost) > 0 else []
            for guide in layout.guides:
                guided[guide.array].append(array)
        return set(explore(sources, lambda place: self._later[place] + guided[place]))

    def deciders(self, shown: Iterable[Hashable]) -> Iterator[Hashable]:
        """The places whose strides decide those of the `shown` ones."""

        def deciding(place: Hashable) -> Iterable[Hashable]:
            if not isinstance(place, Value):
                return self._earlier[place]
            if place in self._layouts.postponed:
                return self._stored_guides(place)
            is_vector = isinstance(place.type, Array) and place.type.rank == 1
            is_view = isinstance(place.step, steps.ArrayView)
            skipped = self._layouts.reshaped if is_vector and is_view else ()
            return [each for each in self._earlier[place] if each not in skipped]

        return explore(shown, deciding)

    def _stored_guides(self, array: Value) -> list[Value]:
        """A guide that is itself postponed can stay so, since its own guides say the same."""
        postponed = self._layouts.postponed
        found = explore(
            [array], lambda a: [g.array for g in postponed[a].guides] if a in postponed else []
        )
        return [each for each in found if each not in postponed]

    def _has_strided_matrix(self, type: Type) -> bool:
        return any(each.rank > 1 and not each.contiguous for each in self._arrays_in(type))

    def _places(self, values: Iterable[Value]) -> list[Hashable | None]:
        return [_place(each) if self._arrays_in(each.type) else None for each in values]

    def _link(self, source: Hashable | None, target: Hashable | None) -> None:
        if source is not None and target is not None:
            self._later[source].append(target)
            self._earlier[target].append(source)

    def _link_all(self, sources: Sequence[Hashable], targets: Sequence[Hashable]) -> None:
        for source in filter(None, sources):
            for target in targets:
                self._link(source, target)

    def _link_each(self, sources: Iterable[Hashable], targets: Iterable[Hashable]) -> None:
        for source, target in zip(sources, targets, strict=False):
            self._link(source, target)

    def _connect(self, step: Step) -> None:
        operands, results = self._places(step.operands), self._places(step.results)
        inner = self._places(each for block in step.blocks for each in block.parameters)
        match step:
            case steps.ArrayStore():
                self._stored.append(step.target)
            case steps.ArrayView():
                layout = step.array.step
                self._link(layout.array if isinstance(layout, View) else None, results[0])
            case steps.Input():
                self.inputs += step.results
            case steps.Jump():
                self._link_each(operands, _slots(step.label))
            case steps.Scope():
                self._link_each(_slots(step.label), results)
            case steps.Loop():
                self._link_each(self._places(step.initial), _slots(step.label))
                self._link_each(_slots(step.label), results)
                self._link_each(_slots(step.label), inner[1:])
            case steps.Call():
                self._link_each(operands, self._places(step.callee.body.parameters))
                self._link_all([(step.callee.exit, 0)], results)
            case Invocation():
                for callee in (step.callee, *step.callee.rules.values()):
                    self._link_all(operands, self._places(callee.body.parameters))
            case steps.Store():
                self._link_all(operands[1:], operands[:1])
            case steps.NewArray() | steps.ArrayLayout():
                pass
            case _:
                self._link_all(operands, [*results, *inner])
