"""Dicts with constant keys, held as records, and what is known of their entries at each point.

A key that may be missing is a field that may hold `unbound`. Each place that makes such dicts has
a record of its own, which gains a field when the program stores a new key. `records` keeps the
latest value of each field in an `Entry` variable, so that most tests for a key are decided at
compile time. The order of the keys is known in the same way. If the program sees it where it is
not known, the record *keeps order*: a store that would leave the order of its fields is refused.

A `SimpleNamespace` is held likewise.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from ..tree import Value
from ..types import BOOL, STR, UNSET, Record, Tuple, Type, is_keyed, join, members_of
from .builder import UNBOUND, Builder, constant
from .coercion import coerce
from .control import FORGOTTEN, Entry
from .records import if_set, new_record, read_field, write_field

_MOST_UNCERTAIN = 5
"""How many keys of a dict that is spread may be missing or not. Each doubles the calls."""

_REORDERED = (
    "compiled code cannot follow the order of this dict's keys, which the program sees; "
    "add them in one order on every path, and assign a key without first removing it"
)


def dict_display(*pieces: object) -> None:
    """Gives `{**a, key: value}` from its pieces: dicts, and tuples of pairs."""


def has_constant_keys(value: Value) -> bool:
    return isinstance(value.type, Record) and value.type.cls is dict


def record_of(mapping: Value) -> Record:
    assert isinstance(mapping.type, Record)
    return mapping.type


def entry(b: Builder, mapping: Value, key: object) -> Value:
    """The value of a key, which may be `unbound`."""
    if isinstance(key, str) and key in record_of(mapping).fields:
        return read_field(b, mapping, str.__str__(key))
    return UNBOUND


def presence(value: Value) -> bool | None:
    """Whether an entry is there, or None if only the run can tell."""
    if UNSET not in value.members:
        return True
    return None if len(value.members) > 1 else False


def _may_have(b: Builder, mapping: Value, key: str) -> bool:
    return presence(entry(b, mapping, key)) is not False


def if_present(
    b: Builder,
    mapping: Value,
    key: object,
    then: Callable[[Value], Value | None],
    otherwise: Callable[[], Value | None] = lambda: None,
) -> Value:
    def given(value: Value) -> Value:
        if UNSET in members_of(value.type):
            value = coerce(b, value, join(*value.members))
        return then(value) or constant(None)

    if presence(found := entry(b, mapping, key)) is False:
        return otherwise() or constant(None)
    return if_set(b, found, given, lambda: otherwise() or constant(None))


def store_entry(b: Builder, mapping: Value, key: str, value: Value) -> None:
    record = record_of(mapping)
    if key not in record.fields:
        record.gain(key, UNSET)
    is_there, order = presence(entry(b, mapping, key)), _known_order(b, mapping)
    others = [each for each in order or record.fields if each != key]
    later = [k for k in others[order.index(key) if order else 0 :] if _may_have(b, mapping, k)]
    if later and not is_there:
        if record.keeps_order:
            if_present(b, mapping, key, lambda _: None, partial(_require_none, b, mapping, later))
        else:
            record.note_reordering()
            is_known = order is not None and is_there is False
            b.env[Entry(mapping, None)] = constant((*others, key)) if is_known else FORGOTTEN
    write_field(b, mapping, key, value)


def _require_none(b: Builder, mapping: Value, keys: Sequence[str]) -> None:
    for key in keys:
        if_present(b, mapping, key, lambda _: b.require(constant(False), "ValueError", _REORDERED))


def discard_entry(b: Builder, mapping: Value, key: str) -> None:
    if _may_have(b, mapping, key):
        write_field(b, mapping, key, UNBOUND)


def _known_order(b: Builder, mapping: Value) -> list[str] | None:
    record, known = record_of(mapping), b.env.get(Entry(mapping, None), FORGOTTEN)
    if known is FORGOTTEN:
        return None if record.is_reordered and not record.keeps_order else [*record.fields]
    return [*dict.fromkeys([*known.constant, *record.fields])]


def possible_keys(b: Builder, mapping: Value, is_ordered: bool = True) -> list[str]:
    """The keys that a dict may have now."""
    record, order = record_of(mapping), _known_order(b, mapping)
    keys = [key for key in order or record.fields if _may_have(b, mapping, key)]
    if is_ordered and order is None and len(keys) > 1:
        record.keep_order()
    return keys


def copy_entries(
    b: Builder, mapping: Value, cls: type = dict, more: Mapping[str, Value] = {}
) -> Value:
    keys = possible_keys(b, mapping, is_ordered=False)
    fields = {key: entry(b, mapping, key) for key in keys}
    is_ordered = _known_order(b, mapping) is not None
    is_direct = is_ordered and all(presence(fields[key]) for key in more if key in fields)
    is_derivative = record_of(mapping).is_derivative and not more
    result = new_record(b, cls, {**fields, **more} if is_direct else fields, is_derivative)
    if not is_ordered and record_of(result).keeps_order:
        record_of(mapping).keep_order()
    elif not is_ordered:
        record_of(result).note_reordering()
        b.env[Entry(result, None)] = FORGOTTEN
    for key in () if is_direct else more:
        store_entry(b, result, key, more[key])
    return result


def with_entries(
    b: Builder, mapping: Value, action: Callable[[dict[str, Value]], Value], is_ordered: bool
) -> Value:
    """`action` of the entries, with code for each set of keys that the dict may have."""
    keys = possible_keys(b, mapping, is_ordered)
    if sum(presence(entry(b, mapping, key)) is None for key in keys) > _MOST_UNCERTAIN:
        raise b.error(
            f"over {_MOST_UNCERTAIN} keys of this dict may be missing or not; give them defaults"
        )

    def gather() -> Value:
        found = {key: entry(b, mapping, key) for key in keys}
        for value in found.values():
            if presence(value) is None:
                # Each arm narrows the entry. One with the wrong keywords fails only if reached.
                return b.dispatch(value, lambda _: gather(), defers_errors=True)
        there = (key for key, value in found.items() if presence(value))
        return action({key: if_present(b, mapping, key, lambda value: value) for key in there})

    return gather()


def is_followed(b: Builder, value: Value) -> bool:
    """Whether a function that takes or gives it is inlined, to keep what is known of its keys."""
    if may_change_keys(value.type):
        return True
    if not (isinstance(value.type, Record) and is_keyed(value.type.cls)):
        return False
    known = (b.env.get(Entry(value, key), FORGOTTEN) for key in value.type.fields)
    return any(each.is_constant and each.type in (BOOL, STR) for each in known)


def may_change_keys(type: Type) -> bool:
    """Whether it is a dict or a namespace that may gain or lose a key, or a tuple with one."""
    if isinstance(type, Tuple):
        return any(map(may_change_keys, type.items))
    is_held = isinstance(type, Record) and is_keyed(type.cls)
    return is_held and any(UNSET in members_of(each) for each in type.parts)
