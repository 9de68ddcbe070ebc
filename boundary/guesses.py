"""What compiled code may assume. If it is wrong, the call fails with that kind of fault, having
changed nothing, and is made again with code that does not assume it."""

from ..frontend.markers import GUESSES

STRAY_NAN = "StrayNaN"
"""No zero derivative meets an infinite or NaN partial."""

READ_ONLY = "ReadOnlyArgument"
"""In a loaded function: no memref that it may write is read-only."""

_GUESSES = *GUESSES, STRAY_NAN, READ_ONLY


def disproved_by(error: Exception) -> frozenset[str]:
    return frozenset(guess for guess in _GUESSES if guess == getattr(error, "kind", None))
