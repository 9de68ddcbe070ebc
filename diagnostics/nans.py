"""The switch under which a call stops where a NaN or an infinity arises, and its messages."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

FINDS_NANS = "FindsNaNs"
"""It travels with the guesses that code may not make, and asks for the checks."""

KIND = "FloatingPointError"
VALUE_MESSAGES = "a value became infinite", "a value became NaN"
DERIVATIVE_MESSAGES = "a derivative became infinite", "a derivative became NaN"


class _Search:
    """It belongs to the process, so that it covers calls which a block hands to other threads."""

    def __init__(self) -> None:
        self.options: frozenset[str] = frozenset()
        """What a call adds to its disproved guesses, which is nothing while the switch is off."""
        self._blocks, self._lock = 0, Lock()
        self.count(os.environ.get("TANOAK_FIND_NANS", "") not in ("", "0"))

    def count(self, blocks: int) -> None:
        with self._lock:
            self._blocks += blocks
            self.options = frozenset([FINDS_NANS] if self._blocks else [])


nan_search = _Search()


@contextmanager
def find_nans() -> Iterator[None]:
    """A `with` block in which a call raises `FloatingPointError` where a NaN or an infinity arises.

    The error has the line, and says whether it was a value or a derivative. Each function is
    compiled once more, with checks, and goes back to its usual code after the block.
    """
    nan_search.count(1)
    try:
        yield
    finally:
        nan_search.count(-1)
