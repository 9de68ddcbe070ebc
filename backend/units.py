"""Compiles the units of the runtime that a program calls, each once per process."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from .assembler import ROUTINES_BY_HOME, Unit
from .library import RuntimeUnit
from .target import Target, object_code, simplified_object_code

Cache = Callable[[tuple[object, ...], Callable[[], Any]], Any]
"""Takes a key and a function, and gives what the function does, perhaps from an earlier process."""

_compiled: dict[Unit, RuntimeUnit] = {}


def units_called_by(unit: Unit) -> list[Unit]:
    """The runtime units that a unit calls, callees first."""
    callees = (_written(name, unit.target) for name in unit.needs)
    ordered = (each for callee in callees for each in (*units_called_by(callee), callee))
    return list(dict.fromkeys(ordered))


def compile_units(units: list[Unit], cached: Cache | None = None) -> tuple[RuntimeUnit, ...]:
    for unit in units:
        if unit not in _compiled:
            make = partial(_object_code, unit)
            code = cached(("runtime", unit.name, unit.target), make) if cached else make()
            exports = tuple(routine.name for routine in ROUTINES_BY_HOME[unit.name])
            _compiled[unit] = RuntimeUnit(unit.name, code, exports)
    return tuple(_compiled[unit] for unit in units)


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
