"""Lets cached code outlive an edit that only moves it, and still report the right lines.

Machine code knows a place only by its number in `Library.sites`. So positions are left out of the
keys of the cache, and those in an entry are changed to the present ones when it is used.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from ..backend.library import Library, Site
from ..diagnostics import Position
from ..frontend.markers import REACHED, guess_at

_FILE = r'([^"\\{}\n]+)'
"""A name that is written the same in IR and in messages. Any other is left as it is."""
_GUESS = re.compile(rf"{REACHED} {_FILE}:(\d+):(\d+)")
_IN_IR = re.compile(rf'"{_GUESS.pattern}"|"{_FILE}":(\d+):(\d+)')


def place_of_guess(text: str) -> Position | None:
    """The position in what `guess_at` gave."""
    found = _GUESS.fullmatch(text)
    return _position(found) if found else None


def without_positions(ir: str, guesses: Iterable[str]) -> tuple[str, list[Position]]:
    """IR and disproved guesses as one text with a number for each position, and those positions."""
    numbers: dict[Position, int] = {}

    def numbered(found: re.Match[str]) -> str:
        return f"\0{found.lastindex}.{numbers.setdefault(_position(found), len(numbers))}"

    ir = _IN_IR.sub(numbered, ir)
    named = (_IN_IR.sub(numbered, f'"{guess}"') for guess in sorted(guesses))
    return ir + "".join(sorted(named)), [*numbers]


def relocated(library: Library, old: list[Position], new: list[Position]) -> Library:
    """The same code, for a source in which each of the `old` positions has moved to a `new` one."""
    if old == new:
        return library
    moves = dict(zip(old, new, strict=True))
    sites = (_moved(site, lambda each: moves.get(each, each)) for site in library.sites)
    return replace(library, sites=(*sites,))


def _moved(site: Site, move: Callable[[Position], Position]) -> Site:
    if place := place_of_guess(site.message):
        site = site._replace(message=guess_at(str(move(place))))
    return site._replace(positions=(*map(move, site.positions),))


def _position(found: re.Match[str]) -> Position:
    file, line, column = filter(None, found.groups())
    return Position(file, int(line), int(column))
