"""Compiles the units of the runtime that a program calls, each once per process."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from . import prebuilt
from .assembler import ROUTINES_BY_HOME, Unit
from .background import in_background
from .library import RuntimeUnit
from .target import Target, object_code, simplified_object_code

Cache = Callable[[tuple[object, ...], Callable[[], Any]], Any]
"""Takes a key and a function, and gives what the function does, perhaps from an earlier process."""

_compiled: dict[Unit, RuntimeUnit] = {}


def start_runtime(program: Unit, cached: Cache | None) -> Callable[[], tuple[RuntimeUnit, ...]]:
    """Gives a function that waits for the units that a program needs, unless they are prebuilt."""
    ready = [prebuilt.entries(program.target).get(("units", name)) for name in program.needs]
    if all(ready):
        return lambda: (*dict.fromkeys(unit for units in ready for unit in units or ()),)
    units = units_called_by(program)
    return in_background(lambda: compile_units(units, cached))


def units_called_by(unit: Unit) -> list[Unit]:
    """The runtime units that a unit calls, callees first."""
    callees = (_written(name, unit.target) for name in unit.needs)
    ordered = (each for callee in callees for each in (*units_called_by(callee), callee))
    return list(dict.fromkeys(ordered))


def compile_units(units: list[Unit], cached: Cache | None = None) -> tuple[RuntimeUnit, ...]:
    for unit in units:
        if unit not in _compiled:
            ready = prebuilt.entries(unit.target).get(("units", unit.name))
            _compiled[unit] = ready[-1] if ready else compile_unit(unit, cached)
    return tuple(_compiled[unit] for unit in units)


def compile_unit(unit: Unit, cached: Cache | None = None) -> RuntimeUnit:
    make = partial(_object_code, unit)
    code = cached(("runtime", unit.name, unit.target), make) if cached else make()
    exports = tuple(routine.name for routine in ROUTINES_BY_HOME[unit.name])
    return RuntimeUnit(unit.name, code, exports)


def _object_code(unit: Unit) -> bytes:
    """Most of the runtime is written as it should run, with its vectors and unrolling by hand."""
    if unit.has_open_loops:
        return object_code(unit.text(), 1, unit.target)
    return simplified_object_code(unit.text(), unit.target)


@cache
def _written(name: str, target: Target) -> Unit:
    unit = Unit(name, target)
    for routine in ROUTINES_BY_HOME[name]:
        unit.require(routine)
    return unit
