"""Makes the steps that `skimming.py` follows, each with all that it needs in one record."""

from collections.abc import Callable, Iterable, Mapping
from types import NoneType
from typing import Any

from . import layouts
from .layouts import Layout
from .marshallers import (
    Box,
    Constant,
    Float,
    Integer,
    Marshaller,
    Parameters,
    Record,
    Sequence,
    Union,
)
from .records import ABSENT, Access, Action, Step
from .state import SLOTS
from .words import WORD

_MOST_SCANNED = 64
"""A union finds the tags of further classes and members in its dict."""

Tags = list[tuple[Any, int]]
_Fields = dict[str, int]
_BLANK = dict.fromkeys(Step.FIELDS, 0) | {"tag_at": ABSENT}


class Steps:
    """`address` gives that of a marshaller's record, and `row` that of a copy of some words."""

    def __init__(
        self,
        layouts: Mapping[Marshaller, Layout],
        address: Callable[[Marshaller], int],
        row: Callable[[Iterable[int]], int],
    ) -> None:
        self._layouts, self._address, self._row = layouts, address, row
        self._general = row(_BLANK.values())
        self._chains: dict[Marshaller, _Fields] = {}

    def of(self, holder: Marshaller) -> list[int]:
        """The words of a step for each child, and of one that ends them."""
        if _is_dict(holder):
            places = range(len(holder.children))
        elif self._layouts[holder].storage or isinstance(holder, Box):
            places = self._layouts[holder].places if isinstance(holder, Record) else [0]
        else:
            return []
        words: list[int] = []
        for at, (child, place) in enumerate(zip(holder.children, places, strict=True)):
            own = {"part_at": WORD * place, "parts_begun": at + 1, "general": self._address(child)}
            words += (self._chain(child) | own).values()
        action = Action.END if isinstance(holder, Record) else Action.NEXT
        return [*words, *(_BLANK | {"action": action, "size": holder.width}).values()]

    def _chain(self, part: Marshaller) -> _Fields:
        """The first of the steps for a part's classes."""
        if part not in self._chains:
            cases = (
                self._cases(part) if isinstance(part, Union) else filter(None, [self._case(part)])
            )
            first = _BLANK
            for case in reversed([*cases]):
                rest = self._general if first is _BLANK else self._row(first.values())
                first = _BLANK | case | {"otherwise": rest}
            self._chains[part] = first
        return self._chains[part]

    def _cases(self, union: Union) -> Iterable[_Fields]:
        tag_at = ABSENT if union.boxed else union.at
        for cls, tag in tags_of(union)[0]:
            variant = union.children[tag]
            if _is_none(variant) and cls is NoneType and tag_at != ABSENT:
                yield {"action": Action.WORD, "part_class": id(cls), "leaf_at": tag_at, "word": tag}
            elif (case := self._case(variant)) and case["part_class"] == id(cls):
                yield case | {"tag_at": tag_at, "tag_word": tag}

    def _case(self, part: Marshaller) -> _Fields | None:
        def case(action: Action, cls: type, **fields: int) -> _Fields:
            return {"action": action, "part_class": id(cls), "leaf_at": part.at, **fields}

        has_row = self._layouts[part].storage
        match part:
            case Float() if part.width == WORD and layouts.floats_are_known():
                return case(Action.FLOAT, part.cls)
            case Integer() if _takes_small_ints(part) and layouts.ints_are_known():
                return case(Action.INTEGER, int)
            case Record() if has_row:
                return case(Action.RECORD, class_of(part), part_marshaller=self._address(part))
            case Record() if _is_dict(part):
                return case(Action.KEYS, dict, part_marshaller=self._address(part))
            case Sequence(mutable=False) if has_row and part.axes[0].fixed_size == ABSENT:
                return case(Action.ITEMS, part.cls, part_marshaller=self._address(part))
            case Box(mutable=False, boxed=False, linked=False, children=[inside]):
                word, descriptor = part.tag << 32, self._row(part.descriptor)
                if _is_none(inside) and not part.width:  # One object serves every call.
                    return case(Action.WORD, NoneType, word=self._row([word, descriptor]))
                if isinstance(inside, Record) and self._layouts[inside].storage:
                    box = {"word": word, "size": SLOTS + part.width, "box_descriptor": descriptor}
                    entered = self._address(inside)
                    return case(Action.NODE, inside.cls, part_marshaller=entered, **box)
        return None


def _is_none(marshaller: Marshaller) -> bool:
    return isinstance(marshaller, Constant) and marshaller.cls is None


def _is_dict(marshaller: Marshaller) -> bool:
    """Whether it is a record of string keys, which can be compared with no Python code."""
    is_keyed = isinstance(marshaller, Record) and marshaller.access == Access.KEY
    return is_keyed and marshaller.cls is dict and all(type(n) is str for n in marshaller.names)


def _takes_small_ints(integer: Integer) -> bool:
    return integer.cls is int and integer.width == WORD and integer.smallest < -(1 << 32)


def class_of(marshaller: Marshaller) -> Any:
    return tuple if isinstance(marshaller, Parameters) else marshaller.cls


def tags_of(marshaller: Marshaller) -> tuple[Tags, Tags]:
    """A union's tags by class, and by identity for the classes whose own tag is None."""
    tags = marshaller.cls if isinstance(marshaller, Union) else {}
    known = [(key, tag) for key, tag in tags.items() if tag is not None]
    classes = [(key, tag) for key, tag in known if isinstance(key, type)]
    members = [(key, tag) for key, tag in known if tags.get(type(key), ABSENT) is None]
    return classes[:_MOST_SCANNED], members[:_MOST_SCANNED]
