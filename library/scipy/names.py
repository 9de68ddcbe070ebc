"""SciPy's functions are known by name, so that a program that does not use it never imports it."""

import sys

from ...frontend.inference.builder import Builder
from ...frontend.registry import FUNCTIONS, SEE_THE_TABLE, builtin
from ...frontend.tree import Value

_MODULES = (
    *("special", "linalg", "integrate", "signal", "fft", "spatial.distance"),
    *("stats", "stats._multivariate"),
)


def scipy_name(function: object) -> str | None:
    """Such as `scipy.special.erf`, or `scipy.stats.rv_continuous.pdf` for a method."""
    path = getattr(function, "__qualname__", None) or getattr(function, "__name__", "")
    path = path or type(function).__name__.removesuffix("_gen")  # A distribution has no name.
    for module in _MODULES if "scipy" in sys.modules else ():
        found = sys.modules.get(f"scipy.{module}")
        for name in path.split("."):
            found = getattr(found, name, None)
        if found is function and found is not None:
            return f"scipy.{module}.{path}"
    return None


def _method_of_distributions(path: str) -> None:
    @builtin(f"scipy.stats.{path}")
    def _(b: Builder, receiver: Value, /, *arguments: Value, **keywords: Value) -> Value:
        distribution = b.static(receiver, "a distribution")
        key = f"scipy.stats.{distribution.name}.{path.partition('.')[2]}"
        is_scipys = getattr(sys.modules["scipy.stats"], distribution.name, None) is distribution
        if key not in FUNCTIONS or not is_scipys:
            raise b.error(f"'{key}' cannot be compiled; {SEE_THE_TABLE}")
        return b.call(FUNCTIONS[key], *arguments, **keywords)


for _name in ("pdf", "logpdf", "cdf", "logcdf", "sf", "logsf", "ppf", "isf"):
    _method_of_distributions(f"rv_continuous.{_name}")
for _name in ("pmf", "logpmf", "cdf", "logcdf", "sf", "logsf"):
    _method_of_distributions(f"rv_discrete.{_name}")
