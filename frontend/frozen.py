"""What the front end knows of the frozen distributions of `scipy.stats`. See `callables.Frozen`.

Nothing here imports SciPy before the program has.
"""

import sys
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

OWN_GENERATOR = "random_state"
"""The last keyword of a distribution that does not draw from NumPy's global state."""

_PARAMETERS = {
    "multivariate_normal": ("mean", "cov", "allow_singular"),
    "multivariate_t": ("loc", "shape", "df", "allow_singular"),
    "dirichlet": ("alpha",),
    "multinomial": ("n", "p"),
    "wishart": ("df", "scale"),
    "invwishart": ("df", "scale"),
}
"""The attributes in which the multivariate ones keep their parameters."""

KINDS = {kind: type(kind, (), {}) for kind in ("rv_continuous", "rv_discrete", *_PARAMETERS)}
"""A base for the stand-in of each of SciPy's classes, on which the library registers attributes."""


@cache
def frozen_class(name: str) -> type:
    stats = sys.modules["scipy.stats"]
    kind, module = name, stats._multivariate
    if name not in _PARAMETERS:
        kind = "rv_discrete" if hasattr(getattr(stats, name), "pmf") else "rv_continuous"
        module = stats._distn_infrastructure
    cls = getattr(module, f"{kind}_frozen")
    return type(cls.__name__, (KINDS[kind],), {"__stands_for__": cls})


def thaw(value: Any) -> tuple[str, Sequence[object], dict[str, object]] | None:
    """The name, arguments and keywords of one of SciPy's own frozen distributions, or else None."""
    cls = type(value)
    if not (cls.__name__.endswith("_frozen") and cls.__module__.startswith("scipy.stats.")):
        return None
    if (name := cls.__name__.removesuffix("_frozen")) in _PARAMETERS:
        arguments = ()
        keywords = {key: getattr(value, key) for key in _PARAMETERS[name] if hasattr(value, key)}
    elif hasattr(value, "dist") and _is_scipys(value.dist):
        name, arguments, keywords = value.dist.name, value.args, {**value.kwds}
    else:
        return None
    if value.random_state is not vars(np.random.mtrand)["_rand"]:
        keywords[OWN_GENERATOR] = value.random_state
    return name, arguments, keywords


def _is_scipys(family: Any) -> bool:
    own: Any = getattr(sys.modules["scipy.stats"], str(family.name), None)
    return type(own) is type(family) and (own.a, own.b) == (family.a, family.b)


def freeze(name: str, arguments: Sequence[object], keywords: Mapping[str, object]) -> object:
    parameters = {key: value for key, value in keywords.items() if key != OWN_GENERATOR}
    frozen = getattr(sys.modules["scipy.stats"], name)(*arguments, **parameters)
    if OWN_GENERATOR in keywords:
        frozen.random_state = keywords[OWN_GENERATOR]
    return frozen
