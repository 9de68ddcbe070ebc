"""SciPy's functions are known by name, so that a program that does not use it never imports it."""

import sys

_MODULES = ("special", "linalg", "integrate", "signal", "fft", "stats", "spatial.distance")


def scipy_name(function: object) -> str | None:
    """Such as `scipy.special.erf`, or `scipy.stats.rv_continuous.pdf` for a method."""
    path = getattr(function, "__qualname__", None) or getattr(function, "__name__", "")
    for module in _MODULES if "scipy" in sys.modules else ():
        found = sys.modules.get(f"scipy.{module}")
        for name in path.split("."):
            found = getattr(found, name, None)
        if found is function and found is not None:
            return f"scipy.{module}.{path}"
    return None
