"""Runs SciPy's solvers for compiled code, and gives their results in types that never vary.

These functions run in CPython. A cached program imports this module, so SciPy is imported late.
"""

from importlib import import_module
from typing import Any

import numpy as np


def _scipy(module: str) -> Any:
    return import_module(f"scipy.{module}")


def _like(x: Any, start: Any) -> Any:
    """A root in double precision, as a number if it has no dimensions."""
    return np.array(x, complex if np.iscomplexobj(x) or np.iscomplexobj(start) else float)[()]


def _summary(found: Any) -> tuple[int, int, bool, str]:
    return int(found.iterations), int(found.function_calls), bool(found.converged), str(found.flag)


def _bracketing(name: str) -> Any:
    def solve(*arguments: Any, **options: Any) -> Any:
        x, found = getattr(_scipy("optimize"), name)(*arguments, **options, full_output=True)
        return float(x), _summary(found)

    solve.__name__ = solve.__qualname__ = name
    return solve


brentq, brenth, bisect, ridder = map(_bracketing, ("brentq", "brenth", "bisect", "ridder"))


def newton(function: Any, x0: Any, **options: Any) -> Any:
    found = _scipy("optimize").newton(function, x0, **options, full_output=True)
    if np.size(x0) > 1:
        return _like(found.root, x0), found.converged.copy(), found.zero_der.copy()
    x = np.reshape(_like(found[0], x0), np.shape(x0))[()]
    if np.ndim(x0):
        return x.copy(), np.full(x.shape, found[1].converged), np.full(x.shape, False)
    return x, _summary(found[1])


def root_scalar(function: Any, **options: Any) -> Any:
    found = _scipy("optimize").root_scalar(function, **options)
    return np.asarray(found.root).item() + 0.0, _summary(found), str(found.method)


def fsolve(function: Any, x0: Any, full_output: bool, **options: Any) -> Any:
    """Only a call without `full_output` warns."""
    found = _scipy("optimize").fsolve(function, x0, full_output=full_output, **options)
    if not full_output:
        return np.array(found, float)
    x, details, status, message = found
    return np.array(x, float), details, int(status), message


def root(function: Any, x0: Any, **options: Any) -> Any:
    found = _scipy("optimize").root(function, x0, **options)
    status, calls = int(found.get("status", 0)), int(found.get("nfev", 0))
    x, residual = _like(found.x, x0), np.ravel(found.fun).astype(float)
    return x.copy(), residual, bool(found.success), status, str(found.message), calls


def fixed_point(function: Any, x0: Any, **options: Any) -> Any:
    return _like(_scipy("optimize").fixed_point(function, x0, **options), x0).copy()


def minimize(function: Any, x0: Any, **options: Any) -> Any:
    found = _scipy("optimize").minimize(function, x0, **options)
    least = np.asarray(found.fun, float).ravel()[0]
    return np.array(found.x, float, ndmin=1), least, bool(found.success), found


def minimize_scalar(function: Any, **options: Any) -> Any:
    found = _scipy("optimize").minimize_scalar(function, **options)
    x, least = (np.asarray(each, float).ravel()[0] for each in (found.x, found.fun))
    return x, least, bool(found.success), found


def only_x(name: str, *arguments: Any, **options: Any) -> Any:
    return np.array(getattr(_scipy("optimize"), name)(*arguments, **options), float, ndmin=1)


def least_squares(function: Any, x0: Any, **options: Any) -> Any:
    found = _scipy("optimize").least_squares(function, x0, **options)
    return np.array(found.x, float), np.array(found.fun, float), bool(found.success), found


def leastsq(function: Any, x0: Any, **options: Any) -> Any:
    x, status = _scipy("optimize").leastsq(function, x0, **options)
    return np.array(x, float, ndmin=1), int(status)


def curve_fit(function: Any, x: Any, y: Any, **options: Any) -> Any:
    parameters, covariance = _scipy("optimize").curve_fit(function, x, y, **options)
    return np.array(parameters, float), np.array(covariance, float, order="C")


def elementwise(name: str, *arguments: Any, **options: Any) -> Any:
    found = getattr(_scipy("optimize.elementwise"), name)(*arguments, **options)
    return _like(found.x, 0).copy(), _like(found.f_x, 0).copy(), np.array(found.success)[()].copy()


def attribute_of_result(found: Any, name: str, _: Any) -> Any:
    return getattr(found, name)


def quad(function: Any, a: float, b: float, full_output: bool, **options: Any) -> Any:
    value, error, *rest = _scipy("integrate").quad(
        function, a, b, full_output=full_output, **options
    )
    return (float(value), float(error), *rest)


def odeint(function: Any, y0: Any, t: Any, **options: Any) -> Any:
    """The states, the calls, whether it was stiff, whether it succeeded, and SciPy's details."""
    states, details = _scipy("integrate").odeint(function, y0, t, **options, full_output=True)
    is_done = details["message"].startswith(("Integration successful", "Nothing was done"))
    is_counted = is_done and len(t) > 1 and t[0] != t[-1]
    calls, jacobians = (int(details[key][-1]) if is_counted else 0 for key in ("nfe", "nje"))
    return states.copy(), calls, jacobians > 0, is_done, details


def solve_ivp(function: Any, span: Any, y0: Any, events: Any, **options: Any) -> Any:
    """The events come as three arrays: which function each is of, its time, and its state."""
    found = _scipy("integrate").solve_ivp(function, span, y0, events=events, **options)
    times = np.array(found.t, float)
    states = np.array(found.y, y0.dtype).reshape(len(y0), len(times)).copy()
    counts = [len(each) for each in found.t_events or ()]
    which = np.arange(len(counts)).repeat(counts)
    when = np.concatenate([np.zeros(0), *(found.t_events or ())])
    rows = [row for each in found.y_events or () for row in each]
    where = np.array(rows, y0.dtype).reshape(len(when), len(y0)).copy()
    work = int(found.nfev), int(found.njev), int(found.nlu)
    return times, states, (which, when, where), work, found.status, found.message, found.sol


def dense_output(solution: Any, times: Any) -> Any:
    return np.array(solution(times), order="C")


class Stepper:
    """Holds a `scipy.integrate.ode`, whose functions compiled code gives anew at each step."""

    def __init__(self) -> None:
        self._ode, self._calls = _scipy("integrate").ode(self._slope), 0
        self._function: Any = None

    def _slope(self, t: float, y: Any) -> Any:
        self._calls += 1
        return self._function(t, y)

    def set_integrator(self, name: str, **options: Any) -> None:
        self._ode.set_integrator(name, **options)

    def start(self, y: Any, t: float) -> None:
        self._ode.set_initial_value(y.copy(), t)

    def successful(self) -> bool:
        return bool(self._ode.successful())

    def integrate(self, function: Any, jac: Any, y0: Any, start: float, end: float) -> Any:
        """The state, its time, the calls, whether it succeeded, and the two tolerances."""
        ode, self._function, self._calls = self._ode, function, 0
        if jac is not None and ode.jac is None:  # The integrator was set up to do without.
            ode.jac = jac
            ode.set_initial_value(y0.copy(), start)
        ode.jac, ode.t, ode.y[...] = jac, start, y0
        y = np.array(ode.integrate(end), float)
        rtol, atol = (getattr(ode._integrator, name) + 0 * y0 for name in ("rtol", "atol"))
        return y.copy(), float(ode.t), self._calls, self.successful(), rtol.copy(), atol.copy()
