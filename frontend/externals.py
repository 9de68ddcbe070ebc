"""A function outside the program, which a routine of the library calls."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class External:
    """It has no derivative, so a routine that calls it on varying floats needs a rule."""

    symbol: str
    """What an exported object calls."""
    capsule: str = ""
    """The Cython function that stands for it in Python. It takes each array as a bare pointer."""
    python: str = ""
    """Or the Python function that does, as `module:name`. It takes NumPy arrays."""
    writes: tuple[int, ...] = ()
    """The positions of the arrays that it writes."""
    results: tuple[np.dtype[Any], ...] = ()
    is_fortran: bool = False
    """Whether it takes numbers by reference, with 32 bits for an int."""
    continues_call_back: bool = False
    """Whether it is a step of a call back. Those are made in order, and a rerun gets the same."""
    refusal: str = ""
    """The message for a program that needs its derivative."""
