"""Speculates that a list which becomes an array is not empty, and has its widest class of item.

Code is first compiled for the usual case. If a call proves that wrong, it is repeated with code for
each case. Where a program cannot be compiled for each, an unusual list is an error.
"""

from ...frontend.inference.builder import Builder
from ...frontend.markers import USUAL_LISTS
from ...frontend.tree import Value


def are_split(b: Builder) -> bool:
    """Whether the caller should write code for each case, which it then must."""
    is_split = USUAL_LISTS in b.program.disproved and b.program.allows_unusual_lists
    b.program.has_unusual_lists |= is_split
    return is_split


def require(b: Builder, is_usual: Value, message: str) -> None:
    if USUAL_LISTS in b.program.disproved:
        b.require(is_usual, "ValueError", message)
    else:
        b.program.guessed.add(USUAL_LISTS)
        b.require(is_usual, USUAL_LISTS, message)
