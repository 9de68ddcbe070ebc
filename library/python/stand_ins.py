"""The types of arguments that are collections, for which routines have stand-ins."""

from collections import Counter, deque
from typing import Any

from ...frontend.arguments import ArgumentTypes, Path
from ...frontend.classes import ANYTHING, Hints, declared_fields
from ...frontend.registry import ARGUMENT_TYPES
from ...frontend.types import BOOL, INT, Type, join
from .routines.collections import STAND_INS
from .routines.deques import Span


def _collection_type(types: ArgumentTypes, value: Any, hints: Hints, path: Path, site: str) -> Type:
    cls = STAND_INS[type(value)]
    held: list[Type]
    if isinstance(value, deque):
        ring = types.list_at(site, join(*types.item_types(enumerate(value), hints, path, site)))
        held = [ring, types.classes.record(Span, {"start": INT, "size": INT})]
    elif isinstance(value, dict):
        hints = ANYTHING if type(value) is Counter else hints  # Its annotation is that of its keys.
        values = types.item_types(value.items(), hints, path, site)
        held = [types.dict_type(value, join(*values), path, site)]
    else:
        held = [types.dict_type(value, BOOL, path, site, hints)]
    names = declared_fields(cls) or []
    settings = (
        types.type_of(getattr(value, name), ANYTHING, path, f"{site}.{name}")
        for name in names[len(held) :]
    )
    return types.classes.record(cls, dict(zip(names, [*held, *settings], strict=True)))


ARGUMENT_TYPES.update(dict.fromkeys(STAND_INS, _collection_type))
