"""The syntax and the errors of `wrt` entries, for IR, loaded and Python functions alike.

    entry = (position | name) step*
    step  = "." field | "[" Python literal "]"

What a step selects depends on the type that it meets, so `derive_types/paths.py` follows steps
through IR types and `library/derivatives/paths.py` through Python's. This module needs no xDSL.
"""

import ast
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ..diagnostics import CompileError, did_you_mean

Wrt = int | str | Sequence[int | str]
"""A parameter's position, name or path, such as `"c.im"`; or several of them."""

_NAME = r"[^\s.\[\],]+"
_STRING = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_STEP = re.compile(rf"""\.({_NAME})|\[((?:{_STRING}|[^\]'"])+)\]""")
_POSITION = re.compile(r"\s*[0-9]{1,18}\s*")


class Step(NamedTuple):
    """`.key` if it `is_field`, and otherwise `[key]`."""

    key: Any
    is_field: bool = False

    def __str__(self) -> str:
        return f".{self.key}" if self.is_field else f"[{self.key!r}]"


class Entry(NamedTuple):
    """A parameter's position, and the steps to a part of it. Its errors have no place yet."""

    written: int | str
    parameter: int
    steps: tuple[Step, ...] = ()

    @property
    def keys(self) -> list[Any]:
        """The key of each step, with `[i, j]` taken as `[i][j]`."""
        return [key for each, _ in self.steps for key in (each if type(each) is tuple else [each])]

    def may_overlap(self, other: "Entry") -> bool:
        """Whether the two could select a float in common, for some argument."""
        pairs = zip(self.keys, other.keys, strict=False)
        return self.parameter == other.parameter and not any(_differ(*pair) for pair in pairs)

    def error(self, reason: str) -> CompileError:
        return _error(self.written, reason)

    def no_field(self, owner: object, key: object, fields: Iterable[str]) -> CompileError:
        return self.error(f"{owner} has no field {key!r}{did_you_mean(str(key), fields)}")

    def nodiff_field(self, owner: object, key: object) -> CompileError:
        return self.error(f"field {key!r} of {owner} is 'nodiff'")


def wrt_entries(wrt: Wrt) -> list[int | str]:
    """The entries of a command's option, in which commas separate them."""
    if isinstance(wrt, str):
        return [entry.strip() for entry in re.split(r",(?![^\[]*\])", wrt)]
    return [wrt] if isinstance(wrt, int) else list(wrt)


def root_of(written: int | str) -> int | str:
    """The position or name at which an entry starts, if no parameter has a dot in its name."""
    root = re.match(f"(?:{_NAME})?", str(written).strip())
    assert root is not None
    return int(root[0]) if _POSITION.fullmatch(root[0]) else root[0].removeprefix("%")


def parse_entry(
    written: int | str, names: Sequence[str | None], keyword_only: Sequence[str] = ()
) -> Entry:
    """Parse an entry for a function with these parameters. The `keyword_only` ones count last."""
    text, root = str(written).strip().removeprefix("%"), root_of(written)
    if root == "":
        raise _error(written, "expected a parameter's position or name")
    if isinstance(root, int):
        if root >= len(names):
            raise _error(
                written, f"the function has {len(names)} parameter{'s' * (len(names) != 1)}"
            )
        return Entry(written, root, _parse_steps(written, text.lstrip("0123456789")))
    known = [*names, *keyword_only]
    # A name in IR may hold dots, so the longest one that fits wins.
    fitting = [
        (len(name), position)
        for position, name in enumerate(known)
        if name and text.startswith(name) and text[len(name) : len(name) + 1] in ("", ".", "[")
    ]
    if not fitting:
        hint = did_you_mean(root, (name for name in known if name and name != root))
        raise _error(written, f"there is no parameter '{root}'{hint}")
    length, position = max(fitting)
    return Entry(written, position, _parse_steps(written, text[length:]))


def nothing_to_differentiate(type: object) -> str:
    """The reason for refusing a type with no differentiable float."""
    where = "outside its closures and 'nodiff' fields"
    return f"{type} has nothing to differentiate: it has no float {where}"


def _parse_steps(written: int | str, text: str) -> tuple[Step, ...]:
    steps: list[Step] = []
    position = 0
    while position < len(text):
        found = _STEP.match(text, position)
        if found is None or (step := _step(*found.groups())) is None:
            raise _error(written, f"expected '.field' or '[index]', found '{text[position:]}'")
        steps.append(step)
        position = found.end()
    return tuple(steps)


def _step(field: str | None, literal: str) -> Step | None:
    if _POSITION.fullmatch(field or literal):
        return Step(int(field or literal))
    if field:
        return Step(field, is_field=True)
    try:
        hash(key := ast.literal_eval(literal.strip()))
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        return None
    return Step(key)


def _differ(first: Any, second: Any) -> bool:
    """Whether two keys surely select different parts. `[-1]` may be `[2]`; `.x` may be `[0]`."""
    if type(first) is not type(second) or first == second:
        return False
    return type(first) is not int or (first < 0) == (second < 0)


def _error(written: int | str, reason: str) -> CompileError:
    return CompileError(None, f"cannot differentiate by {written!r}: {reason}")
