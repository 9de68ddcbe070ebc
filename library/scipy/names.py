"""SciPy's functions are known by name, so that a program that does not use it never imports it."""

import sys
from types import FunctionType

from .. import load_tables_of

METHOD_OF_DISTRIBUTIONS = "scipy.stats.distribution"
"""Comes before the name of a method of any distribution, whichever class defines it."""

_MODULES = (
    *("special", "linalg", "integrate", "signal", "fft", "spatial.distance", "stats"),
    *("optimize", "interpolate", "sparse", "sparse.linalg", "ndimage", "optimize.elementwise"),
    *("fftpack", "spatial"),
)


def scipy_name(function: object) -> str | None:
    """Such as `scipy.special.erf`."""
    if not load_tables_of("scipy"):
        return None
    if name := distribution_name(function):
        return f"scipy.stats.{name}"
    path = getattr(function, "__qualname__", None) or getattr(function, "__name__", "")
    if isinstance(function, FunctionType) and _is_of_stats(function):
        owner, _, method = path.partition(".")
        if owner in ("rv_generic", "rv_continuous", "rv_discrete") or owner.endswith("_gen"):
            return f"{METHOD_OF_DISTRIBUTIONS}.{method}"
    for module in _MODULES:
        found = sys.modules.get(f"scipy.{module}")
        for name in path.split("."):
            found = getattr(found, name, None)
        if found is function and found is not None:
            return f"scipy.{module}.{path}"
    return None


def distribution_name(family: object) -> str | None:
    """The name of one of SciPy's own distributions, such as `norm`, or else None."""
    if not _is_of_stats(type(family)):
        return None
    name = str(getattr(family, "name", type(family).__name__.removesuffix("_gen")))
    return name if getattr(sys.modules["scipy.stats"], name, None) is family else None


def _is_of_stats(definition: object) -> bool:
    return str(getattr(definition, "__module__", "")).startswith("scipy.stats.")
