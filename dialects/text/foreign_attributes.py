"""Drops the attributes of unknown dialects. They are hints to other tools, such as shardings."""

from collections.abc import Iterable, Mapping
from typing import cast

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr, UnregisteredAttr
from xdsl.ir import Attribute


def known_attributes(attributes: Mapping[str, Attribute]) -> dict[str, Attribute]:
    pruned = {name: _pruned(attribute) for name, attribute in attributes.items()}
    return {name: attribute for name, attribute in pruned.items() if attribute is not None}


def _pruned(attribute: Attribute) -> Attribute | None:
    if isinstance(attribute, DictionaryAttr):
        return DictionaryAttr(known_attributes(attribute.data))
    if isinstance(attribute, ArrayAttr):
        items = map(_pruned, cast(Iterable[Attribute], attribute))
        return ArrayAttr(item for item in items if item is not None)
    return None if isinstance(attribute, UnregisteredAttr) else attribute
