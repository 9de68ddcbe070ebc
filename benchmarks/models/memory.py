"""How far one derivative of each model raises a new process's peak memory, beside JAX."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import tanoak
from foreign import configured_jax
from results import SUBJECT, Row
from timing import Options, peak_growth, run_afresh

from . import MODELS, twin_derivative, with_tanoak
from .catalog import Model


def _cached_tanoak(model: Model) -> Callable[[], Any]:
    """The call still has to load its code from the cache, but not the runtime."""
    tanoak.grad(lambda x: np.sum(x * x))(np.ones(2))
    return with_tanoak(model)


def _compiled_jax(model: Model) -> Callable[[], Any]:
    jax = configured_jax()
    arguments = jax.device_put(model.arguments())
    return partial(jax.jit(twin_derivative(model)).lower(*arguments).compile(), *arguments)


_RIVALS = {SUBJECT: _cached_tanoak, "JAX": _compiled_jax}


def _growth(tool: str, name: str) -> float:
    return peak_growth(_RIVALS[tool](MODELS[name]))


def measure(options: Options) -> Iterator[Row]:
    for name in options.chosen(list(MODELS)):
        _cached_tanoak(MODELS[name])()
        peaks = {tool: run_afresh(_growth, tool, name) for tool in options.wanted(_RIVALS)}
        yield Row("model-memory", name, "MiB", peaks.pop(SUBJECT), peaks)
