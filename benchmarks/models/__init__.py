"""Derivatives of ordinary NumPy models with default settings, beside JAX."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import tanoak
from foreign import configured_jax, jax_call
from results import SUBJECT, Row
from timing import Options, check_agreement, interleaved

from . import inference, networks, physics  # noqa: F401  (They fill the table.)
from .catalog import MODELS, Model

_JAX_TRANSFORMS = {"grad": "grad", "jacobian": "jacfwd", "hessian": "hessian"}


def with_tanoak(model: Model) -> Callable[[], Any]:
    return partial(getattr(tanoak, model.derivative)(model.function), *model.arguments())


def twin_derivative(model: Model) -> Callable[..., Any]:
    return getattr(configured_jax(), _JAX_TRANSFORMS[model.derivative])(model.twin())


def with_jax(model: Model) -> Callable[[], Any]:
    return jax_call(twin_derivative(model), *model.arguments())


def arrays_from(rival: Callable[[], Any]) -> list[np.ndarray]:
    result = rival()
    return list(map(np.asarray, result if isinstance(result, tuple) else [result]))


def measure(options: Options) -> Iterator[Row]:
    for name in options.chosen(list(MODELS)):
        rivals = options.build({SUBJECT: with_tanoak, "JAX": with_jax}, MODELS[name])
        is_single = arrays_from(rivals[SUBJECT])[0].dtype == np.float32
        answers = {tool: partial(arrays_from, rival) for tool, rival in rivals.items()}
        check_agreement(answers, 1e-4 if is_single else 1e-9)
        seconds = interleaved(rivals, options.rounds, options.clock)
        times = {tool: 1e3 * each for tool, each in seconds.items()}
        yield Row("models", name, "ms", times.pop(SUBJECT), times)
