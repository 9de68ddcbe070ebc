"""Records the construction of instances, and reads and writes of their fields."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NoReturn

from .. import steps
from ..classes import is_frozen
from ..facts import Assigns
from ..tree import Label, Value, is_transient, note_escape
from ..types import Record, Union, is_keyed
from .builder import UNBOUND, Builder, constant
from .coercion import as_derivative, coerce
from .control import FORGOTTEN, Entry, Reading


def new_record(
    b: Builder, cls: type, fields: Mapping[str, Value], is_derivative: bool = False
) -> Value:
    """An instance of `cls`, made without running any of its code."""
    unset = {name: UNBOUND for name in b.program.classes.late.get(cls, ()) if name not in fields}
    fields = b.program.classes.properties.padded(cls, {**fields, **unset}, constant(None))
    types = {name: value.type for name, value in fields.items()}
    if is_derivative or not is_keyed(cls):
        record = b.program.classes.record(cls, types, is_derivative)
        return make_record(b, record, [*fields.values()])
    record = b.program.classes.record(cls, types, place=(b.position, b.expression))
    values = {name: fields.get(name, UNBOUND) for name in record.fields}
    result = make_record(b, record, [*values.values()])
    b.env.update({Entry(result, name): value for name, value in values.items()})
    b.env[Entry(result, None)] = constant((*values,))
    return result


def instance_dict(owner: object) -> None:
    """Gives a view of `owner.__dict__`, through which its fields are read and assigned."""


def make_record(b: Builder, type: Record, values: Sequence[Value]) -> Value:
    fields = [
        _stored(b, type, name, value) for name, value in zip(type.fields, values, strict=True)
    ]
    # A `nodiff` field must be read back from the record, which is what stops its derivative.
    is_known = (is_frozen(type.cls) and not type.nodiff) or type.cls in (range, slice)
    return b.emit(steps.Make(fields), type, parts=fields if is_known else None, fresh=True)


def read_field(b: Builder, record: Value, name: str) -> Value:
    """Read a field. Until a write, each read gives the same value, so that tests can narrow it."""
    assert isinstance(record.type, Record)
    if is_keyed(record.type.cls):
        if b.env.get(entry := Entry(record, name), FORGOTTEN) is FORGOTTEN:
            b.env[entry] = b.part(record, list(record.type.fields).index(name))
        return b.env[entry]
    reading = Reading(record, name, None if is_frozen(record.type.cls) else b.epoch)
    value = b.env.get(reading) or b.part(record, list(record.type.fields).index(name))
    if isinstance(value.type, Union | Record):
        b.env[reading] = value
    if value.name is None and not value.is_constant:
        value.name = name
    return value


def if_set(
    b: Builder, field: Value, then: Callable[[Value], Value], otherwise: Callable[[], Value]
) -> Value:
    """Branch on whether a field or variable holds `unbound`."""
    if UNBOUND.type not in field.members:
        return then(field)

    def arm(end: Label, narrowed: Value) -> NoReturn:
        b.jump(end, otherwise() if narrowed.type == UNBOUND.type else then(narrowed))

    groups = [[m for m in field.members if (m == UNBOUND.type) == unset] for unset in (True, False)]
    return b.scope(lambda end: b.split(field, groups, lambda narrowed: arm(end, narrowed)))


def write_field(b: Builder, record: Value, name: str, value: Value) -> None:
    assert isinstance(record.type, Record)
    b.perform(steps.SetField(record, name, _stored(b, record.type, name, value)))
    epoch = b.epoch
    b.record_write(record)
    b.program.facts.note(Assigns(record.type.cls, name))
    if is_keyed(record.type.cls):
        # The fields of instances are unchanged, so `self.options` is still the same dict.
        readings = [each for each in b.env if isinstance(each, Reading) and each.epoch == epoch]
        b.env.update({replace(each, epoch=b.epoch): b.env[each] for each in readings})
        b.forget_entries(lambda e: e.key in (name, None) and _may_alias(e.record, record))
        b.env[Entry(record, name)] = FORGOTTEN if record.type.is_derivative else value


def _may_alias(a: Value, b: Value) -> bool:
    """Whether two different values may be one object."""
    are_new = all(isinstance(each.step, steps.Make) for each in (a, b))
    return a is not b and a.type == b.type and not are_new


def _stored(b: Builder, type: Record, name: str, value: Value) -> Value:
    if is_transient(value.type):
        note_escape(value.type)
        raise b.error("an iterator or unfinished object cannot be stored; make it a list first")
    b.program.require_current(value.type)
    if type.is_derivative:
        value = as_derivative(b, value, type.fields[name])
    type.widen(name, value.type)
    return coerce(b, value, type.fields[name])
