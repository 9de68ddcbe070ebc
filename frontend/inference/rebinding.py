"""Variables from outside that compiled code assigns: globals, cells, and attributes of classes.

Each is passed in as a mutable record with one field, so it is written back, or restored after a
derivative, like any argument.
"""

from types import CellType, CodeType

from .. import steps
from ..classes import ANYTHING
from ..references import MISSING, Reference
from ..tree import Value
from ..types import NEVER, Record
from ..variables import Cell, Holder, home_of, variable_key
from .builder import UNBOUND, Builder
from .records import if_set, read_field, write_field


def is_rebound(b: Builder, reference: Reference) -> bool:
    return bool(b.program.rebound) and home_of(reference) in b.program.rebound


def read_rebound(b: Builder, reference: Reference) -> Value:
    is_name = isinstance(reference.owner, dict | CellType)
    kind = "NameError" if is_name else "AttributeError"
    contents = read_field(b, _holder(b, home_of(reference)), "contents")
    contents.name = reference.name
    return if_set(
        b, contents, lambda v: v, lambda: b.fail(kind, f"'{reference.name}' is not defined")
    )


def rebind(b: Builder, reference: Reference, value: Value) -> None:
    if not is_rebound(b, reference):
        _adopt(
            b, home_of(reference), Record(Holder, {"contents": NEVER}, b.program.classes.changes)
        )
        b.program.start_afresh()
    write_field(b, _holder(b, home_of(reference)), "contents", value)


def share_cells(b: Builder, code: CodeType, names: frozenset[str]) -> None:
    """Pass these variables of an uncompiled function in their cells, to every closure of it."""
    cells, changes = b.program.arguments.cells, b.program.classes.changes
    if new := {variable_key(code, name) for name in names} - cells.keys():
        cells.update({key: Record(Cell, {"contents": NEVER}, changes) for key in new})
        b.program.inputs.clear()
        b.program.start_afresh()


def outer_cell(b: Builder, code: CodeType, cell: CellType, name: str) -> Reference:
    """The cell of a function that is known by its identity. Other closures may share it."""
    reference = Reference(cell, name)
    record = b.program.arguments.cells.get(variable_key(code, name))
    if record is not None and not is_rebound(b, reference):
        if reference.read() is MISSING:
            raise b.error(f"'{name}' has no value yet; assign it before this function is called")
        _adopt(b, reference, record)
    return reference


def _adopt(b: Builder, home: Reference, record: Record) -> None:
    program = b.program
    program.rebound[home] = Reference(Holder(home), "variable"), record
    program.guards = {
        each: value for each, value in program.guards.items() if home_of(each) != home
    }


def _holder(b: Builder, home: Reference) -> Value:
    program = b.program
    holder, record = program.rebound[home]
    if holder not in program.inputs:
        held = home.read()
        is_unset = held is MISSING
        type = UNBOUND.type if is_unset else program.arguments.of(held, ANYTHING, home.name)
        record.widen("contents", type)
        program.inputs[holder] = record
    return b.emit(steps.Input(holder), record, name=home.name)
