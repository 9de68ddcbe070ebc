"""Generates the runtime functions that depend on a module's layouts, as switches."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from xdsl.dialects import arith, func
from xdsl.dialects.builtin import LocationAttr, i1, i64
from xdsl.ir import Attribute, SSAValue

from ....dialects import core
from ...support.emitter import Values, name_value, new_function
from .heap import RUNTIME_PREFIX, HeapEmitter, ptr, row_type, words_of
from .totality import sum_keeping_minus_zero

_TAPE_SIZE = 24


class Layouts:
    """Numbers layouts and their twins from 1, because 0 stands for a tape."""

    def __init__(self) -> None:
        self.numbers: dict[core.Layout, int] = {}
        self.has_lanes = False
        """Whether some twins are made in lanes, so that each twin's layout has that form too."""

    def number(self, layout: core.Layout) -> int:
        for each in (layout, layout.twin):
            self.numbers.setdefault(each, len(self.numbers) + 1)
        return self.numbers[layout]


class _Slot(NamedTuple):
    """One slot of one element, in a loop over the elements of an object."""

    emit: HeapEmitter
    layout: core.Layout
    position: int
    element: SSAValue

    @property
    def kind(self) -> core.Slot:
        return self.layout.data[self.position]

    def place(self, object: SSAValue) -> SSAValue:
        return self.emit.place(object, words_of(self.layout), self.position, self.element)

    def read(self, object: SSAValue) -> SSAValue:
        return self.emit.load(self.place(object), self.kind.type)


def _retain(slot: _Slot, object: SSAValue) -> Values:
    return slot.emit.runtime("retain", [slot.read(object)])


def _drop(slot: _Slot, object: SSAValue, dead: SSAValue) -> Values:
    return slot.emit.runtime("drop", [slot.read(object), dead], ptr)


def _queue(slot: _Slot, object: SSAValue, work: SSAValue) -> Values:
    place = slot.place(object)
    return slot.emit.runtime("queue", [work, place, slot.emit.load(place, ptr)])


def _twin_of(layout: core.Layout, in_lanes: bool) -> core.Layout:
    return layout.twin.in_lanes if in_lanes else layout.twin


def _twin(in_lanes: bool, slot: _Slot, source: SSAValue, twin: SSAValue, work: SSAValue) -> Values:
    position = slot.layout.twin_slot(slot.position)
    in_twin = slot._replace(layout=_twin_of(slot.layout, in_lanes), position=position)
    if slot.kind.role == core.Role.SHAPE:
        slot.emit.store(slot.read(source), in_twin.place(twin))
        return ()
    return slot.emit.runtime("queue", [work, in_twin.place(twin), slot.read(source)])


def _add(
    slot: _Slot, target: SSAValue, source: SSAValue, work: SSAValue, agree: SSAValue
) -> Values:
    emit, place = slot.emit, slot.place(target)
    total, term = emit.load(place, slot.kind.type), slot.read(source)
    if slot.kind.role == core.Role.SHAPE:
        return [emit.apply(arith.AndIOp, agree, emit.compare("eq", total, term))]
    if slot.kind.type == core.ref:
        emit.runtime("queue", [work, total, term])
    elif isinstance(slot.kind.type, core.LanesType):
        words = [slot.kind.type.element_type]

        def add_lane(lane: SSAValue) -> Values:
            cells = [emit.place(each, words, 0, lane) for each in (place, slot.place(source))]
            numbers = (emit.load(cell, words[0]) for cell in cells)
            emit.store(sum_keeping_minus_zero(emit, *numbers), cells[0])
            return ()

        emit.for_(emit.index(core.LANES), (), add_lane)
    else:
        emit.store(sum_keeping_minus_zero(emit, total, term), place)
    return [agree]


def _is_pointer(slot: core.Slot) -> bool:
    return core.is_pointer(slot.type)


def _shapes_twin(slot: core.Slot) -> bool:
    return slot.role == core.Role.SHAPE or (slot.differentiable and slot.type == core.ref)


def _is_added(slot: core.Slot) -> bool:
    return _shapes_twin(slot) or (slot.differentiable and core.is_float(core.lane_type(slot.type)))


class _Visit(NamedTuple):
    """A function that visits some slots of its first parameter, and may carry its last one."""

    parameters: dict[str, Attribute]
    selects: Callable[[core.Slot], bool]
    write: Callable[..., Values]
    carries: bool = False


_TWIN_PARAMETERS: dict[str, Attribute] = {"source": ptr, "twin": ptr, "work": ptr}

_VISITS = {
    "retain_slots": _Visit({"object": ptr}, _is_pointer, _retain),
    "drop_slots": _Visit({"object": ptr, "dead": ptr}, _is_pointer, _drop, carries=True),
    "queue_slots": _Visit({"object": ptr, "work": ptr}, _is_pointer, _queue),
    "twin_slots": _Visit(_TWIN_PARAMETERS, _shapes_twin, partial(_twin, False)),
    "twin_slots_in_lanes": _Visit(_TWIN_PARAMETERS, _shapes_twin, partial(_twin, True)),
    "add_slots": _Visit(
        {"target": ptr, "source": ptr, "work": ptr, "agree": i1}, _is_added, _add, carries=True
    ),
}


class Dispatchers:
    def __init__(self, layouts: Layouts, location: LocationAttr) -> None:
        for layout in [*layouts.numbers] if layouts.has_lanes else ():
            layouts.number(layout.twin.in_lanes)
        self._layouts, self._location = layouts.numbers, location
        writers = {name: partial(self._visit, visit) for name, visit in _VISITS.items()}
        writers |= {"stride": self._stride, "twin_layout": self._twin_layout}
        self.writers: dict[str, Callable[[], func.FuncOp]] = {
            RUNTIME_PREFIX + name: partial(write, RUNTIME_PREFIX + name)
            for name, write in writers.items()
        }

    def _start(
        self, name: str, parameters: dict[str, Attribute], outputs: Sequence[Attribute]
    ) -> tuple[func.FuncOp, HeapEmitter]:
        function = new_function(name, [*parameters.values()], outputs, self._location)
        for argument, spelling in zip(function.args, parameters, strict=True):
            name_value(argument, spelling)
        return function, HeapEmitter(function.body.block, self._location)

    def _stride(self, name: str) -> func.FuncOp:
        function, emit = self._start(name, {"layout": core.index}, [i64])
        cases: dict[int, Callable[[], Values]] = {
            number: lambda layout=layout: [emit.size_of(row_type(words_of(layout)))]
            for layout, number in self._layouts.items()
        }
        emit.return_(
            emit.index_switch(function.args[0], cases, lambda: [emit.constant(_TAPE_SIZE, i64)])
        )
        return function

    def _twin_layout(self, name: str) -> func.FuncOp:
        function, emit = self._start(name, {"layout": core.index, "in_lanes": i1}, [core.index])
        given, wants_lanes = function.args

        def switch(in_lanes: bool) -> Values:
            twins = {
                n: self._layouts.get(_twin_of(k, in_lanes), n) for k, n in self._layouts.items()
            }
            cases: dict[int, Callable[[], Values]] = {
                number: lambda twin=twin: [emit.index(twin)]
                for number, twin in twins.items()
                if twin != number
            }
            return emit.index_switch(given, cases, lambda: [given])

        emit.return_(emit.if_(wants_lanes, lambda: switch(True), lambda: switch(False)))
        return function

    def _visit(self, visit: _Visit, name: str) -> func.FuncOp:
        split = len(visit.parameters) - visit.carries
        function, emit = self._start(name, visit.parameters, [*visit.parameters.values()][split:])
        fixed, initial = function.args[:split], function.args[split:]
        number, length = (
            name_value(emit.runtime(word, fixed[:1], core.index)[0], word)
            for word in ("layout", "length")
        )

        def element(layout: core.Layout, index: SSAValue, *given: SSAValue) -> Values:
            carried: Values = given
            for position, slot in enumerate(layout.data):
                if visit.selects(slot):
                    carried = visit.write(_Slot(emit, layout, position, index), *fixed, *carried)
            return carried

        cases: dict[int, Callable[[], Values]] = {
            case: partial(emit.for_, length, initial, partial(element, layout))
            for layout, case in self._layouts.items()
            if any(map(visit.selects, layout.data))
        }
        emit.return_(emit.index_switch(number, cases, lambda: initial))
        return function
