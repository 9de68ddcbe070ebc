"""Learns from a run a value that must be known at compile time, such as a name or an axis.

The code compares it with each value seen so far, and has an arm in which that one is a constant.
Any other value reaches a call back whose outcome is new, so the call is compiled again for it.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from ...frontend import steps
from ...frontend.inference import lists
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.program import PythonError
from ...frontend.registry import Hook, provides
from ...frontend.tree import Label, Value
from ...frontend.types import STR, List, Static
from . import helpers
from .calls import call_back
from .naming import LEARNING

_MOST_VALUES = 32

Action = Callable[[Value], Value | None]


@provides(Hook.LEARN)
def with_known(b: Builder, value: Value, action: Action, role: object = None) -> Value:
    """`action` of `value` as a constant. `role` tells apart the values learnt at one place."""
    if value.is_constant:
        return action(value) or constant(None)
    compared = b.call(tuple, value) if isinstance(value.type, List) else value
    seen = _seen(b, role)
    if len(seen) > _MOST_VALUES:
        raise b.error(f"this needs code for each of over {_MOST_VALUES} values; pass fewer")

    def arm(end: Label, known: object) -> None:
        given, undo = b.literal(known), b.savepoint()
        if isinstance(value.type, List) and not value.type.frozen:
            given = lists.list_of(b, b.parts(given))
        try:
            b.jump(end, action(given))
        except PythonError as error:  # This value may be meant for other types.
            undo()
            b.defer(error)
            b.unreachable()

    def search(end: Label) -> None:
        for known in seen:
            is_it = b.call(bool, b.call(operator.eq, compared, b.literal(known)))
            b.choose(is_it, partial(arm, end, known))
        operands = [constant(repr(role)), compared, _neighbours(b, value)]
        with b.catches.set_to(()):
            call_back(b, constant(helpers.values_of), operands, {})
        b.require(constant(False), "ValueError", "this value does not equal itself")

    return b.scope(search)


@provides(Hook.LEARN_LENGTH)
def with_known_length(b: Builder, items: Value, action: Action, role: object = None) -> Value:
    """`action` of a list's items, as a tuple."""

    def as_tuple(count: Value) -> Value | None:
        return action(b.tuple(lists.item_at(b, items, constant(k)) for k in range(count.constant)))

    return with_known(b, lists.length_of(b, items), as_tuple, role)


def _seen(b: Builder, role: object) -> list[Any]:
    start = b.position, LEARNING
    results = (outcome.result for key, outcome in b.program.observed if key[:2] == start)
    rows: list[Any] = [each.value for each in results if isinstance(each, Static)]
    return sorted({known for row in rows if row[0] == repr(role) for known in row[1:]}, key=repr)


def _neighbours(b: Builder, value: Value) -> Value:
    """The list that a name was read from, since a loop will soon come to the others."""
    is_listed = value.type == STR and isinstance(value.step, steps.ListGet)
    return value.step.operands[0] if is_listed and value.step else b.tuple([])
