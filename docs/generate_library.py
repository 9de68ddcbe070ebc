"""Writes library.md, the list of what compiled Python may call, from the library's tables."""

import inspect
import sys
from collections.abc import Iterable, Iterator
from enum import Enum
from logging import Logger
from pathlib import Path
from pkgutil import resolve_name
from random import Random
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import scipy
import tanoak
from tanoak.frontend.registry import ATTRIBUTES, FUNCTIONS, METHODS, look_up
from tanoak.library import load_tables
from tanoak.library.numpy.routines.series import _Polynomial
from tanoak.library.pandas import names as pandas_names
from tanoak.library.python import text
from tanoak.library.python.routines.collections import STAND_INS
from tanoak.library.python.routines.sets import _Set
from tanoak.library.scipy import stats
from tanoak.library.scipy.names import METHOD_OF_DISTRIBUTIONS
from tanoak.library.scipy.routines.distributions import FAMILIES
from tanoak.library.scipy.routines.multivariate import MULTIVARIATE

PAGE = Path(__file__).with_name("library.md")

VERSIONS = "Python {}.{}, NumPy {}.{} and SciPy {}.{}".format(
    *sys.version_info[:2], *np.__version__.split(".")[:2], *scipy.__version__.split(".")[:2]
)
"""They decide which names exist."""

INTRODUCTION = f"""# The functions that compile

Search this page for a name, such as `numpy.einsum`. [Python](python.md) describes the language.
What is not here [runs in CPython](callbacks.md), where no derivative flows through it. To add a
function, give it [a rule](python-api.md#steering-derivatives) or
[a body](authoring.md#a-python-function-of-your-own).

Where a line has parentheses, they hold the optional parameters that compile. A call that gives
another runs in CPython.

`python docs/generate_library.py` writes this page from the library's tables, with the names of
{VERSIONS}."""

PYTHON = (
    *("builtins", "bisect", "cmath", "collections", "contextlib", "copy", "dataclasses"),
    *("functools", "heapq", "itertools", "logging", "math", "operator", "statistics", "types"),
    "typing",
)
NUMPY = (
    *("", ".emath", ".fft", ".lib.stride_tricks", ".linalg", ".polynomial"),
    *(f".polynomial.{each}" for each in ("chebyshev", "hermite", "hermite_e", "laguerre")),
    *(".polynomial.legendre", ".polynomial.polynomial"),
)

REMARKS = {
    "logging": "Calls at a level that is off are compiled away. The others run in CPython.",
    "str": "Other methods run in CPython, unless their operands are known at compile time.",
    "set": "See [Python](python.md#containers) for the order of items. `frozenset` is alike.",
    "numpy": "A ufunc also takes `out` and `where`.",
    "numpy.linalg": "They call [LAPACK](derivatives.md#linear-algebra), also on stacks and complex "
    "numbers.",
    "scipy.integrate": "See [Solvers](solvers.md).",
    "scipy.interpolate": "See [Splines](solvers.md#splines) for their methods.",
    "scipy.ndimage": "See [Filters](solvers.md#filters).",
    "scipy.optimize": "See [Roots](solvers.md#roots) and [Minima](solvers.md#minima-and-fits).",
    "scipy.signal": "For all but `lfilter`, see [Filters](solvers.md#filters).",
    "scipy.sparse": "See [Sparse matrices](solvers.md#sparse-matrices) for their methods.",
    "scipy.special": "See [Special functions](python.md#special-functions).",
}
"""What is said above a list."""

_KNOWN_DEGREE = "for a degree that is known at compile time"
_GIVES_NUMBER = "of a function that gives a number"
_PANDAS_LIMITS = {
    **dict.fromkeys(["agg", "transform"], "of groups or windows, by the name of a reduction"),
    "clip": "between numbers",
    "quantile": "one at a time",
}
LIMITS = {
    "vars": "if nothing assigns a field",
    **dict.fromkeys(["str", "repr", "format"], "of constants, enums, integers and bools"),
    "dataclasses.asdict": "if no field is a list, dict or array",
    "dataclasses.astuple": "if no field is a list, dict or array",
    "functools.cached_property": "if the program changes nothing that it could read",
    "functools.singledispatch": "as a global",
    "numpy.insert": "at one place",
    "numpy.roots": "of real coefficients",
    "numpy.trim_zeros": "of a vector",
    "numpy.polynomial.Polynomial": "on its default domain",
    "numpy.polynomial.chebyshev.chebgauss": _KNOWN_DEGREE,
    "numpy.polynomial.hermite.hermgauss": _KNOWN_DEGREE,
    "numpy.polynomial.hermite_e.hermegauss": _KNOWN_DEGREE,
    "numpy.polynomial.laguerre.laggauss": _KNOWN_DEGREE,
    "numpy.polynomial.legendre.leggauss": _KNOWN_DEGREE,
    "scipy.interpolate.interp1d": "of the kinds `linear` and `cubic`",
    "scipy.linalg.eig": "of one matrix or a stack, not of a pair",
    "scipy.linalg.eigvals": "of one matrix or a stack, not of a pair",
    "pandas.DataFrame.apply": _GIVES_NUMBER,
    "pandas.Series.apply": _GIVES_NUMBER,
    "pandas.Series.map": _GIVES_NUMBER,
    **{
        f"pandas.{cls}.{name}": limit
        for cls in ("DataFrame", "Series")
        for name, limit in _PANDAS_LIMITS.items()
    },
    "tanoak.tree_map": "each leaf keeps its type",
}

WITHOUT_ENTRIES = {
    "functools": ("cached_property", "singledispatch", "total_ordering"),
    "numpy": ("c_", "mgrid", "ogrid", "r_", "s_", "errstate"),
    "pandas": ("DataFrame", "Series", "concat", "merge"),
    "pandas.Series": ("T", "agg", "apply", "assign", "clip", "dot", "pipe", "transform", "values"),
}
"""What compiles with no entry in a table."""

UNLISTED = "numpy.seterr", "typing.Text", "numpy.polynomial.polynomial.Polynomial"
"""What has an entry that only watches a call into CPython, or is listed elsewhere."""

_METHODS_OF_FUNCTIONS = (
    "accumulate",
    "at",
    "outer",
    "reduce",
    "reduceat",
    "from_iterable",
    "fromkeys",
)


class Entry(NamedTuple):
    name: str
    original: object = None
    replacement: object = None
    aliases: tuple[str, ...] = ()

    def line(self) -> str:
        names = " or ".join(f"`{name}`" for name in (self.name, *self.aliases))
        options, limit = ", ".join(self.options()), LIMITS.get(self.name)
        return f"- {names}" + (f" ({options})" if options else "") + (f": {limit}" if limit else "")

    def options(self) -> list[str]:
        """The optional parameters that both functions have, unless ours passes any on."""
        ours = _parameters(getattr(self.replacement, "handler", self.replacement))
        theirs = _parameters(self.original)
        if not theirs or _takes_any(ours):
            return []
        optional = {each.name for each in theirs if each.default is not each.empty}
        named = (each.name for each in ours if each.default is not each.empty)
        return [name for name in named if name in optional or _takes_any(theirs)]


def _parameters(function: Any) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return []


def _takes_any(parameters: list[inspect.Parameter]) -> bool:
    return any(each.kind is each.VAR_KEYWORD for each in parameters)


def _functions(module: str) -> Iterator[Entry]:
    """The tables know SciPy's functions by name, and the others by identity."""
    owner, prefix = resolve_name(module), "" if module == "builtins" else f"{module}."
    yield from (Entry(prefix + name) for name in WITHOUT_ENTRIES.get(module, ()))
    spellings: dict[int, list[str]] = {}
    for name in sorted({*getattr(owner, "__all__", vars(owner))}):
        if name in vars(owner) and not name.startswith("_") and prefix + name not in UNLISTED:
            spellings.setdefault(id(vars(owner)[name]), []).append(name)
    for names in spellings.values():
        value = vars(owner)[names[0]]
        own_name = getattr(value, "__name__", None)
        name, *aliases = (prefix + each for each in sorted(names, key=lambda n: n != own_name))
        if found := look_up(FUNCTIONS, value) or FUNCTIONS.get(f"{prefix}{own_name}"):
            yield Entry(name, value, None if isinstance(value, np.ufunc) else found, (*aliases,))
        for method in _METHODS_OF_FUNCTIONS if isinstance(value, np.ufunc | type) else ():
            if look_up(FUNCTIONS, getattr(value, method, None)):
                yield Entry(f"{name}.{method}")


def _members(title: str, cls: object) -> Iterator[Entry]:
    for (owner, name), found in (*METHODS.items(), *dict.fromkeys(ATTRIBUTES).items()):
        is_call_back = cls is str and name not in text._COMPILED
        if owner is cls and not (is_call_back or name.startswith("__")):
            yield Entry(f"{title}.{name}", getattr(cls, name, None), found)


def _methods_of_stand_in(title: str, real: type, stand_in: type) -> Iterator[Entry]:
    for name, found in inspect.getmembers(stand_in, inspect.isfunction):
        if not name.startswith("_") and hasattr(real, name):
            yield Entry(f"{title}.{name}", getattr(real, name), found)


def _section(title: str, entries: Iterable[Entry]) -> Iterator[str]:
    yield f"\n### `{title}`\n"
    if title in REMARKS:
        yield f"{REMARKS[title]}\n"
    lines = {entry.name: entry.line() for entry in entries}
    yield from (lines[name] for name in sorted(lines, key=lambda name: (name.lower(), name)))


def _python() -> Iterator[str]:
    yield "\n## Python"
    for module in PYTHON:
        yield from _section(module, _functions(module))
    yield "\n## Methods of Python's classes"
    for cls in (int, str, tuple, list, dict):
        yield from _section(cls.__name__, _members(cls.__name__, cls))
    for title, cls in ("NamedTuple", NamedTuple), ("Enum", Enum), ("Logger", Logger):
        yield from _section(title, _members(title, cls))
    for cls, stand_in in (STAND_INS | {set: _Set}).items():
        if cls is not frozenset:
            yield from _section(cls.__name__, _methods_of_stand_in(cls.__name__, cls, stand_in))
    methods = (name for name, f in vars(NormalDist).items() if look_up(FUNCTIONS, f))
    yield from _section("NormalDist", (Entry(f"NormalDist.{name}") for name in methods))


def _numpy() -> Iterator[str]:
    yield "\n## NumPy"
    for module in NUMPY:
        yield from _section(f"numpy{module}", _functions(f"numpy{module}"))
    yield from _section("numpy.ndarray", _members("numpy.ndarray", np.ndarray))
    methods = _methods_of_stand_in("Polynomial", np.polynomial.Polynomial, _Polynomial)
    yield from _section("Polynomial", [Entry("Polynomial.coef"), *methods])


def _scipy() -> Iterator[str]:
    yield "\n## SciPy"
    names = (key for key in FUNCTIONS if isinstance(key, str) and key.startswith("scipy."))
    for module in sorted({name.rpartition(".")[0] for name in names} - {METHOD_OF_DISTRIBUTIONS}):
        yield from _section(module, _functions(module))
    yield "\n### Distributions\n\n[Python](python.md#distributions) says how they may be used.\n"
    yield "| Family | Methods |\n|---|---|"
    for name in sorted((*FAMILIES, *MULTIVARIATE)):
        lacks = "" if name in MULTIVARIATE else "pdf" if FAMILIES[name].is_discrete else "pmf"
        methods = (each for each in stats._METHODS_OF_FROZEN if stats._compiles(name, each))
        listed = sorted(each for each in methods if not (lacks and each.endswith(lacks)))
        yield f"| `scipy.stats.{name}` | {', '.join(listed)} |"


def _draws() -> Iterator[str]:
    yield "\n## Random numbers\n"
    yield "Every draw runs in CPython. These [have derivatives](callbacks.md#derivatives), also as"
    yield "functions of `random` and `numpy.random`."
    for title, cls in {
        "random.Random": Random,
        "numpy.random.Generator": np.random.Generator,
        "numpy.random.RandomState": np.random.RandomState,
    }.items():
        yield from _section(title, (Entry(each.name) for each in _members(title, cls)))


def _pandas() -> Iterator[str]:
    pandas, names = resolve_name("pandas"), pandas_names
    yield "\n## pandas\n\nIt runs in CPython. These [have derivatives](pandas.md)."
    yield from _section("pandas", (Entry(f"pandas.{name}") for name in WITHOUT_ENTRIES["pandas"]))
    methods = (
        *(*names.ARITHMETIC_METHODS, *(f"r{name}" for name in names.ARITHMETIC_METHODS)),
        *(*names.MOVES, *names.ORDERED_MOVES, *names.REDUCTIONS, *names.SCANS, *names.VIEWS),
        *(*names.INDEXERS, *WITHOUT_ENTRIES["pandas.Series"]),
    )
    for rank, cls in enumerate((pandas.Series, pandas.DataFrame), 1):
        own = (name for each, name in names.WRITTEN_OUT if each == rank)
        title = f"pandas.{cls.__name__}"
        found = (name for name in (*methods, *own, *["map"] * (rank == 1)) if hasattr(cls, name))
        yield from _section(title, (Entry(f"{title}.{name}") for name in found))


def _others() -> Iterator[str]:
    yield "\n## Other packages"
    names = (key for key in FUNCTIONS if isinstance(key, str) and key.startswith("bottleneck."))
    yield from _section("bottleneck", map(Entry, names))
    calls = (name for name in tanoak.__all__ if name in FUNCTIONS)
    yield from _section("tanoak", (Entry(f"tanoak.{name}") for name in calls))


def library() -> str:
    load_tables()
    parts = _python(), _numpy(), _scipy(), _draws(), _pandas(), _others()
    return "\n".join([INTRODUCTION, *(line for part in parts for line in part)]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(library(), encoding="utf-8")
