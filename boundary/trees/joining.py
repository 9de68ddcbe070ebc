"""Finds the unannotated ints that have a derivative because they share a list with floats.

Type inference joins the types of a list's items, and so those of their parts (`frontend/types.py`).
This does the same to values, one level at a time, so that a value flattens as its gradient does.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from ...frontend.classes import (
    ANYTHING,
    LONGEST_TUPLE,
    Classes,
    Hint,
    Hints,
    declared_fields,
    fields_of,
    is_record_class,
)

_WIDEST_FIRST = {complex: (complex, np.complexfloating), float: (float, np.floating)}
_MOST_CLASSES = 1024


@dataclass(frozen=True)
class Joined(Hints):
    """The hints of several values to which inference gives one type."""

    families: Mapping[Hashable, list[Any]] = field(default_factory=dict)
    """The containers and records among them, in the groups whose types are joined."""
    parts: dict[Hashable, dict[Any, Hints]] = field(default_factory=dict)
    """For each family that has been entered, the hints of its parts by key."""


def join_parts(
    whole: Any, hints: Hints, parts: Mapping[Any, Any], annotations: Sequence[Hints]
) -> Sequence[Hints]:
    """The `annotations` of the parts of `whole`, with what the values beside each part imply."""
    is_sequence = _is_sequence(whole)
    if not parts:
        return annotations
    if not isinstance(hints, Joined) or (family := _family(whole)) not in hints.families:
        return [join_values(whole, annotations[0])] * len(parts) if is_sequence else annotations
    if family not in hints.parts:
        declared = dict(zip(parts, annotations, strict=True))
        hints.parts[family] = {
            key: join_values(column, declared.get(key, annotations[0]))
            for key, column in _columns(hints.families[family]).items()
        }
    known = hints.parts[family]
    return [known[0]] * len(parts) if is_sequence else [known[key] for key in parts]


def join_values(values: Sequence[Any], annotation: Hints) -> Hints:
    """The hints of each of `values`, which have one type."""
    if type(annotation) is not Hints or any(option.arguments for option in annotation.options):
        return annotation
    classes, options = {*map(type, values)}, annotation.options
    if len(classes) > 1 and annotation == ANYTHING:
        found = [
            cls for cls, kin in _WIDEST_FIRST.items() if any(issubclass(c, kin) for c in classes)
        ]
        options = (Hint(found[0]),) if found else options
    groups: defaultdict[Hashable, list[Any]] = defaultdict(list)
    if joinable := {*filter(_has_unannotated_parts, classes)}:
        for value in {id(each): each for each in values if type(each) in joinable}.values():
            groups[_family(value)].append(value)
    families = {family: group for family, group in groups.items() if len(group) > 1}
    if options is annotation.options and not families:
        return annotation
    return Joined(options, annotation.marks, annotation.generic, families)


@lru_cache(_MOST_CLASSES)
def _has_unannotated_parts(cls: type) -> bool:
    if not is_record_class(cls) or hasattr(cls, "__tanoak__") or hasattr(cls, "__tanoak_packed__"):
        return cls in (list, tuple, dict)
    names, hints = declared_fields(cls), Classes({}).hints(cls)
    return names is None or any(hints.get(name, ANYTHING) == ANYTHING for name in names)


def _is_sequence(value: Any) -> bool:
    return type(value) is list or (type(value) is tuple and len(value) > LONGEST_TUPLE)


def _family(value: Any) -> Hashable:
    if _is_sequence(value):
        return type(value)
    if type(value) is tuple:
        return tuple, len(value)
    if type(value) is dict:  # One whose values differ in type has fixed keys.
        return dict, len({*map(type, value.values())}) > 1 and (*value,)
    return type(value), *fields_of(value)


def _columns(family: Sequence[Any]) -> Mapping[Any, Sequence[Any]]:
    """The parts of all members by key. The items of sequences are all under 0."""
    if _is_sequence(first := family[0]):
        return {0: [item for member in family for item in member]}
    if type(first) is tuple:
        return dict(enumerate(zip(*family, strict=True)))
    columns: defaultdict[Any, list[Any]] = defaultdict(list)
    for member in family:
        for key, part in (member if type(member) is dict else fields_of(member)).items():
            columns[key].append(part)
    return columns
