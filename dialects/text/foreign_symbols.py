"""Finds the end of an op or a region whose syntax is unknown, so that it can be skipped."""

import re
from typing import NamedTuple

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'

_PRIVATE_HEADER = re.compile(rf'[\w$.]+ +(?:\w+ +)*?"?private"? +(?:\w+ +)*@([\w$.]+|{_STRING})')
_PRIVATE_PROPERTY = re.compile(r'\bsym_visibility *= *"private"')
_NAME_PROPERTY = re.compile(rf"\bsym_name *= *({_STRING})")

_NEXT_ITEM = r'\n\s*+(?:\w+\.[\w$.]+|module\b|"\w+\.[\w$.]+"\s*\(|[#!%][\w$.-]+ *=|\{-#)'
_LANDMARK = re.compile(
    rf"(?P<next>{_NEXT_ITEM})|\n\s*+|{_STRING}|//.*|(?P<open>[(\[{{])|(?P<close>[)\]}}])"
)
_BRACE = re.compile(rf"{_STRING}|//.*|[{{}}]")


class PrivateSymbol(NamedTuple):
    name: str
    end: int


def private_symbol_at(text: str, start: int) -> PrivateSymbol | None:
    """The private symbol that the op at `start` declares, in custom or generic form."""
    end = _end_of_op(text, start)
    name = _PRIVATE_HEADER.match(text, start, end)
    if name is None and _PRIVATE_PROPERTY.search(text, start, end):
        names = _NAME_PROPERTY.findall(text, start, end)
        return PrivateSymbol(names[0].strip('"'), end) if len(names) == 1 else None
    return name and PrivateSymbol(name[1].strip('"'), end)


def end_of_region(text: str, start: int) -> int:
    """Just past the brace that closes the one at `start`."""
    depth = 0
    for found in _BRACE.finditer(text, start):
        depth += (found[0] == "{") - (found[0] == "}")
        if depth == 0:
            return found.end()
    return len(text)


def _end_of_op(text: str, start: int) -> int:
    """Where, outside the op's brackets, a line starts another op or the module closes."""
    depth, position = 0, start
    while landmark := _LANDMARK.search(text, position):
        if depth == 0 and landmark.lastgroup in ("next", "close"):
            return landmark.start()
        depth += (landmark.lastgroup == "open") - (landmark.lastgroup == "close")
        position = landmark.start() + 1 if landmark.lastgroup == "next" else landmark.end()
    return len(text)
