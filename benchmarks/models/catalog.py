"""The table of models, and their twins in JAX.

A model is a NumPy function that is differentiated by its first argument. Its twin is the same
source run with `jax.numpy` as `np`, or the function `<name>_jax` where JAX's users would write
something else, such as a `scan`.
"""

from collections.abc import Callable
from functools import cache
from importlib.util import find_spec, module_from_spec
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from foreign import configured_jax

_JAX_NAMES = {
    "np": "numpy",
    "expit": "scipy.special.expit",
    "gammaln": "scipy.special.gammaln",
    "logsumexp": "scipy.special.logsumexp",
    "solve_triangular": "scipy.linalg.solve_triangular",
}


class Model(NamedTuple):
    function: Callable[..., Any]
    make_arguments: Callable[[np.random.Generator], tuple[Any, ...]]
    derivative: str
    """`grad`, `jacobian` or `hessian`."""

    def arguments(self) -> tuple[Any, ...]:
        return self.make_arguments(np.random.default_rng(0))

    def twin(self) -> Callable[..., Any]:
        names, name = _with_jax(self.function.__module__), self.function.__name__
        return names.get(f"{name}_jax", names[name])


MODELS: dict[str, Model] = {}


def model(make_arguments: Callable[..., Any], derivative: str = "grad") -> Callable[..., Any]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        MODELS.setdefault(function.__name__, Model(function, make_arguments, derivative))
        return function

    return register


def normal(rng: np.random.Generator, *shapes: Any, scale: float = 1.0, dtype: Any = float) -> Any:
    """An array of each shape, in a tuple if there are several."""
    arrays = tuple(rng.normal(0, scale, shape).astype(dtype) for shape in shapes)
    return arrays if len(arrays) > 1 else arrays[0]


def scan(step: Callable[..., Any], state: Any, items: Any = None, length: int | None = None) -> Any:
    return configured_jax().lax.scan(step, state, items, length)


@cache
def _with_jax(module: str) -> dict[str, Any]:
    """The globals of a second copy of `module`, in which NumPy's and SciPy's names are JAX's."""
    spec = find_spec(module)
    spec.loader.exec_module(copy := module_from_spec(spec))
    names = vars(copy)
    names.update((name, attrgetter(path)(configured_jax())) for name, path in _JAX_NAMES.items())
    return names
