"""The gradient of a fit of a small non-stiff ODE, beside Diffrax's.

Both use the method of Dormand and Prince with the same tolerances, and Diffrax its default adjoint.
"""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
import tanoak
from foreign import configured_jax, jax_call
from results import SUBJECT, Row
from scipy.integrate import solve_ivp
from timing import Options, check_agreement, race

END = 10.0
TIMES = np.linspace(0, END, 50)
TOLERANCES = 1e-6, 1e-8, 1e-4


def predators(t: Any, y: Any, p: Any) -> Any:
    return [p[0] * y[0] - p[1] * y[0] * y[1], p[2] * y[0] * y[1] - p[3] * y[1]]


def populations(p: Any, rtol: float) -> Any:
    found = solve_ivp(predators, (0, END), p[4:], t_eval=TIMES, args=(p,), rtol=rtol, atol=rtol)
    return found.y.T


def misfit(p: Any, data: Any, rtol: float) -> Any:
    return np.sum((populations(p, rtol) - data) ** 2)


def diffrax_gradient(p: Any, data: Any, rtol: float) -> Callable[[], Any]:
    jax, diffrax = configured_jax(), import_module("diffrax")
    term = diffrax.ODETerm(lambda t, y, p: jax.numpy.stack(predators(t, y, p)))
    options = {
        "saveat": diffrax.SaveAt(ts=TIMES),
        "stepsize_controller": diffrax.PIDController(rtol, rtol),
    }

    def loss(p: Any, data: Any) -> Any:
        found = diffrax.diffeqsolve(term, diffrax.Dopri5(), 0.0, END, None, p[4:], p, **options)
        return jax.numpy.sum((found.ys - data) ** 2)

    return jax_call(jax.grad(loss), p, data)


def measure(options: Options) -> Iterator[Row]:
    data = populations(np.array([1.5, 1.0, 1.0, 3.0, 1.0, 1.0]), 1e-10)
    guess, gradient = np.array([1.3, 0.9, 1.1, 2.8, 1.1, 0.9]), tanoak.grad(misfit)
    for rtol in options.sizes(TOLERANCES):
        rivals: dict[str, Callable[[], Any]] = {SUBJECT: partial(gradient, guess, data, rtol)}
        if "Diffrax" in options.peers:
            rivals["Diffrax"] = diffrax_gradient(guess, data, rtol)
        slopes = {name: lambda rival=rival: [np.asarray(rival())] for name, rival in rivals.items()}
        check_agreement(slopes, 1000 * rtol)
        yield race("ode", f"Lotka-Volterra, rtol {rtol:g}", rivals, options.rounds, 1, "gradient")
