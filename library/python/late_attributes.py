"""Attributes that an instance may lack, because they are set late, on some paths, or deleted.

Such an attribute is a field of every record of its class, which holds `unbound` while it is unset.
"""

import inspect
from collections.abc import Callable
from typing import NoReturn

from ...frontend.classes import is_library
from ...frontend.inference.builder import UNBOUND, Builder
from ...frontend.tree import Label, Value


def may_be_unset(field: Value) -> bool:
    return UNBOUND.type in field.members


def if_set(
    b: Builder, field: Value, then: Callable[[Value], Value], otherwise: Callable[[], Value]
) -> Value:
    def arm(end: Label, narrowed: Value) -> NoReturn:
        b.jump(end, otherwise() if narrowed.type == UNBOUND.type else then(narrowed))

    groups = [[m for m in field.members if (m == UNBOUND.type) == unset] for unset in (True, False)]
    return b.scope(lambda end: b.split(field, groups, lambda narrowed: arm(end, narrowed)))


def can_gain(cls: type, name: str) -> bool:
    """Whether CPython lets an instance of a user's class take this attribute."""
    has_slot = inspect.ismemberdescriptor(inspect.getattr_static(cls, name, None))
    is_users = not (is_library(cls) or hasattr(cls, "__stands_for__"))
    return is_users and (has_slot or cls.__dictoffset__ != 0)
