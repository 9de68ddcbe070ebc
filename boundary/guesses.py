"""The guesses on which compiled code may speculate.

If one is wrong, the call fails with that kind of fault, having changed nothing. It is then made
again, with code that is compiled without the guess.
"""

from ..frontend.markers import GUESSES, NEW_OUTCOME, REACHED

STRAY_NAN = "StrayNaN"
"""No zero derivative meets an infinite or NaN partial."""

READ_ONLY = "ReadOnlyArgument"
"""No memref that a loaded function may write is read-only, nor one that a derivative copies."""

TAPE_FITS = "TapeFits1", "TapeFits2", "TapeFits3"
"""The tape fits in memory, with no checkpoint of the loops that have this rank."""

SMALL_MATRICES = "MatrixIsLarge"
"""No matrix that independent calls share is large enough to repay batching them."""

RETRIED = *GUESSES, NEW_OUTCOME, STRAY_NAN, SMALL_MATRICES, READ_ONLY, *TAPE_FITS


def disproved_by(error: Exception) -> frozenset[str]:
    if getattr(error, "kind", None) == REACHED:
        return frozenset(error.args[:1])
    return frozenset(guess for guess in RETRIED if guess == getattr(error, "kind", None))
