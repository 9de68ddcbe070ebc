"""Loops over objects that stay in CPython."""

from ....frontend.registry import Trait, declare_trait
from ...python.routines.callbacks import in_python
from ..helpers import End, Items

declare_trait(__name__, Trait.KEEPS_NUMBER_CLASSES)


def items_of(iterable):
    items = in_python(Items, iterable)
    while (item := items.advance()) is not End:
        yield item
