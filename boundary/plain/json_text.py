"""Parses and formats JSON of any depth.

The standard library is tried first: it is quicker, but it recurses.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from ...diagnostics import UsageError, with_deep_stack

_SPACE = re.compile(r"[ \t\r\n]*")
_FLAT_ARRAY = re.compile(r'\[[^\[\]{}"]*\]')
_CLOSERS = {"[": "]", "{": "}"}


@with_deep_stack
def parse_json(text: str, what: str = "the text") -> Any:
    """`NaN` and `Infinity` are allowed, and a repeated key is not."""
    text = text.removeprefix("\ufeff")
    with suppress(RecursionError, ValueError):
        return json.loads(text, object_pairs_hook=_without_repeats)
    try:
        return _Reader(text).read()
    except json.JSONDecodeError as error:
        problem = _usual_slip(text, error.pos) or error.msg.removesuffix(" at")
        place = f"line {error.lineno}, column {error.colno}"
        raise UsageError(
            f"{what} is not JSON: {problem[0].lower()}{problem[1:]} at {place}"
        ) from None
    except ValueError:
        raise UsageError(f"{what} has a number with too many digits") from None


def _usual_slip(text: str, position: int) -> str | None:
    if text.startswith(("//", "/*", "#"), position):
        return "a comment is not allowed"
    if text.startswith(("]", "}"), position) and text[:position].rstrip().endswith(","):
        return "a trailing comma is not allowed"
    return None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(result := dict(pairs)) != len(pairs):
        raise ValueError  # `_Reader` says where.
    return result


class _Reader:
    """Walks the arrays and objects, and hands what does not nest to the standard decoder."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self._decode = json.JSONDecoder().raw_decode

    def read(self) -> Any:
        root: list[Any] = []
        opened: list[Any] = [root]
        while True:
            container: Any = opened[-1]
            key = None if isinstance(container, list) else self._key(container)
            opener = self._peek()
            nests = opener in _CLOSERS and not _FLAT_ARRAY.match(self._text, self._at)
            value = ([] if opener == "[" else {}) if nests else self._flat_value()
            if isinstance(container, list):
                container.append(value)
            else:
                container[key] = value
            if nests:
                self._at += 1
                if not self._accept(_CLOSERS[opener]):
                    opened.append(value)
                    continue
            while len(opened) > 1 and not self._accept(","):
                closer = "]" if isinstance(opened.pop(), list) else "}"
                self._require(self._accept(closer), f"expecting ',' or '{closer}'")
            if len(opened) == 1:
                self._require(not self._peek(), "extra data")
                return root[0]

    def _key(self, container: dict[str, Any]) -> str:
        self._require(self._peek() == '"', "expecting a key in double quotes")
        key = self._flat_value()
        self._require(key not in container, f"key '{key}' is repeated")
        self._require(self._accept(":"), "expecting ':'")
        return key

    def _flat_value(self) -> Any:
        value, self._at = self._decode(self._text, self._at)
        return value

    def _peek(self) -> str:
        space = _SPACE.match(self._text, self._at)
        assert space is not None
        self._at = space.end()
        return self._text[self._at : self._at + 1]

    def _accept(self, mark: str) -> bool:
        found = self._peek() == mark
        self._at += found
        return found

    def _require(self, holds: bool, message: str) -> None:
        if not holds:
            raise json.JSONDecodeError(message, self._text, self._at)


@with_deep_stack
def format_json(value: Any) -> str:
    """One line for a plain value."""
    try:
        return _encode(value)
    except RecursionError:
        return _format_deep(value)


def _format_deep(value: Any) -> str:
    pieces: list[str] = []
    opened: list[tuple[Iterator[tuple[str, Any]], str]] = [(iter([("", value)]), "")]
    while opened:
        for prefix, item in opened[-1][0]:
            pieces.append(prefix)
            if isinstance(item, dict | list | tuple):
                opener = "{" if isinstance(item, dict) else "["
                pieces.append(opener)
                opened.append((_items(item), _CLOSERS[opener]))
                break
            pieces.append(_encode(item))
        else:
            pieces.append(opened.pop()[1])
    return "".join(pieces)


def _items(container: Any) -> Iterator[tuple[str, Any]]:
    """Each item, with the text that goes before it."""
    for position, item in enumerate(container):
        comma = ", " if position else ""
        if isinstance(container, dict):
            yield f"{comma}{_encode(item)}: ", container[item]
        else:
            yield comma, item


def _from_numpy(value: Any) -> Any:
    if isinstance(value, complex | np.complexfloating):
        return [value.real, value.imag]
    return value.tolist() if isinstance(value, np.ndarray) else float(value)


_encode = json.JSONEncoder(ensure_ascii=False, default=_from_numpy).encode
