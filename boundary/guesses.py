"""The guesses on which compiled code may speculate.

If one is wrong, the call fails with that kind of fault, having changed nothing. It is then made
again, with code that is compiled without the guess.
"""

from ..frontend.markers import GUESSES

STRAY_NAN = "StrayNaN"
"""No zero derivative meets an infinite or NaN partial."""

READ_ONLY = "ReadOnlyArgument"
"""In a loaded function: no memref that it may write is read-only."""

_GUESSES = *GUESSES, STRAY_NAN, READ_ONLY


def disproved_by(error: Exception) -> frozenset[str]:
    return frozenset(guess for guess in _GUESSES if guess == getattr(error, "kind", None))
