"""`solve_ivp` and `odeint`. SciPy solves for them, except with the methods of `explicit`."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .....frontend.markers import Unsupported
from .....frontend.registry import replaces
from ....derivatives.routines.residuals import constant, derivative_order
from ....numpy.routines.arrays import as_vector
from ....numpy.routines.kernels import kernel
from ....python.routines.compile_time import is_known, known
from ... import solving
from ...classes import SciPyClass
from .explicit import integrate
from .implicit import as_root
from .sensitivities import surrogate_path
from .steppers import BOGACKI_SHAMPINE, DORMAND_PRINCE, STATE
from .surrogates import Result, attached, in_scipy

_LEAST_RTOL = 100 * 2.0**-52


@dataclass(frozen=True)
class OdeResult(Result):
    t: object
    y: object
    sol: object
    t_events: object
    y_events: object
    nfev: int
    njev: int
    nlu: int
    status: int
    message: str

    @property
    def success(self):
        return self.status >= 0


def _complain():
    raise Unsupported(
        "this solution has no derivative: the solver failed, or its sensitivities need far smaller "
        "steps, as they may if the problem is stiff and the method is not"
    )


def slope_of(fun, args, is_vectorized, t, y):
    slope = np.zeros(len(y), y.dtype)
    slope[:] = np.ravel(np.asarray(fun(t, y if is_vectorized is None else y[:, None], *args)))
    return slope


def _swapped(func, t, y, *args):
    return func(y, t, *args)


def _parts(y):
    """A surrogate is real. It has a complex state's real parts, and then its imaginary ones."""
    return np.concatenate((y.real, y.imag)) if np.iscomplexobj(y) else y


def _whole(parts):
    return parts[: len(parts) // 2] + 1j * parts[len(parts) // 2 :]


def _slope_of_parts(f, t, parts):
    return _parts(f(t, _whole(parts)))


@dataclass(frozen=True)
class _Sensitive:
    """A surrogate's path. `like` is an array of the states' dtype."""

    path: object
    is_sound: bool
    like: object

    def at(self, times):
        parts = self.path.at(times)
        return _whole(parts) if np.iscomplexobj(self.like) else parts

    def attach(self, states, times):
        return attached(states, self.at(times), self.is_sound, _complain)


def sensitive_path(f, start, end, y0, states, calls, is_stiff, is_done, rtol, atol, longest):
    if np.iscomplexobj(y0):
        real, rtol, atol = partial(_slope_of_parts, f), np.tile(rtol, 2), np.tile(atol, 2)
    else:
        real = f
    given = _parts(y0), _parts(states), calls, is_stiff, constant(rtol), constant(atol)
    path, is_sound = surrogate_path(
        real, start, end if is_done else start, *given, constant(longest)
    )
    return _Sensitive(path, is_sound and is_done, np.zeros(0, y0.dtype))


@dataclass(frozen=True)
class _DenseOutput:
    """`solution` is a `Path`, or SciPy's own. Without derivatives, `sensitive` is None."""

    original = SciPyClass("integrate", "OdeSolution")
    solution: object
    sensitive: object

    def __call__(self, t):
        times = np.array(np.atleast_1d(t), float)
        if hasattr(self.solution, "blocks"):
            states = constant(self.solution.at(constant(as_vector(times))))
        else:
            states = in_scipy(np.zeros((0, 0)), solving.dense_output, self.solution, times)
        if self.sensitive is not None:
            states = self.sensitive.attach(states, times)
        return states if np.ndim(t) else states[:, 0].copy()


def _each(tolerance, y0):
    if np.ndim(tolerance) and np.shape(tolerance) != y0.shape:
        raise ValueError("a tolerance must be a number, or have one for each component")
    return np.zeros(len(y0)) + np.asarray(tolerance)


@replaces("scipy.integrate.solve_ivp")
def _solve_ivp(
    fun, t_span, y0, method="RK45", t_eval=None, dense_output=False, events=None, vectorized=False,
    args=None, rtol=1e-3, atol=1e-6, max_step=np.inf, first_step=None, **options,
):  # fmt: skip
    if np.ndim(y0) != 1:
        raise ValueError("`y0` must be 1-dimensional.")
    first, last = t_span
    start, end, extra = float(first), float(last), () if args is None else args
    y0, is_dense = np.asarray(y0) * np.float64(1), bool(known(dense_output))
    asked = None if t_eval is None else np.array(as_vector(t_eval), float)
    f = partial(slope_of, fun, extra, () if known(vectorized) else None)
    relative, absolute = np.maximum(_each(rtol, y0), _LEAST_RTOL), _each(atol, y0)
    is_explicit = is_known(method) and known(method) in ("RK45", "RK23", "DOP853")
    if is_explicit and method != "DOP853" and events is None and len(options) == 0:
        given = f, start, end, y0, asked, relative, absolute, first_step, max_step
        found = _compiled(method == "RK45", *constant(given))
    else:
        listed = None if events is None else (events,) if callable(events) else events
        matrix, vector = np.zeros((0, 0), y0.dtype), np.zeros(0)
        hits, held = (
            (np.zeros(0, np.int64), vector, matrix),
            _DenseOutput.original if is_dense else None,
        )
        found = in_scipy(
            (vector, matrix, hits, (0, 0, 0), 0, "", held), solving.solve_ivp, fun, (start, end),
            y0, listed, method=method, t_eval=asked, dense_output=is_dense, vectorized=vectorized,
            args=args, rtol=rtol, atol=atol, max_step=max_step, first_step=first_step, **options,
        )  # fmt: skip
    times, states, hits, work, status, message, solution = found
    sensitive = None
    if derivative_order():
        if events is not None and status == 1:
            end = float(hits[1][_latest(hits[1], start)])
        is_stiff = None if is_explicit else work[1] > 0
        given = work[0], is_stiff, status >= 0, relative, absolute, max_step
        sensitive = sensitive_path(f, start, end, y0, states, *given)
        if events is not None:
            hits = _moving_events(
                listed, extra, hits, sensitive, np.max(relative) * abs(end - start)
            )
            end = float(hits[1][_latest(hits[1], start)]) if status == 1 else end
        times = _moving_times(times, start, end) if asked is None else asked[: len(times)].copy()
        states = sensitive.attach(states, times)
    t_events, y_events = None, None
    if events is not None:
        t_events = [hits[1][hits[0] == k] for k in range(len(listed))]
        y_events = [hits[2][hits[0] == k] for k in range(len(listed))]
    dense = _DenseOutput(solution, sensitive) if is_dense else None
    return OdeResult(times, states, dense, t_events, y_events, *work, status, message)


def _compiled(is_fifth_order, f, start, end, y0, asked, rtol, atol, first_step, max_step):
    """What `solving.solve_ivp` gives, from `explicit`."""
    if problem := _problem(start, end, y0, np.zeros(0) if asked is None else asked, atol):
        if problem == 1:
            raise ValueError("`y0` must be finite, and `atol` must not be negative.")
        raise ValueError("Values in `t_eval` must be sorted, and within `t_span`.")
    if not max_step > 0 or (first_step is not None and not 0 < first_step <= abs(end - start)):
        raise ValueError("`max_step` and `first_step` must be positive, and the latter in bounds.")
    tableau, order = (DORMAND_PRINCE, 5) if is_fifth_order else (BOGACKI_SHAMPINE, 3)
    lengths = 0.0 if first_step is None else float(first_step), float(max_step)
    path, calls = constant(integrate(tableau, order, f, start, end, y0, rtol, atol, *lengths))
    if asked is None:
        times, states = _at_steps(path.times, path.blocks, start == end)
    else:
        times = asked[
            : np.count_nonzero(np.abs(asked - start) <= abs(path.times[-1] - start))
        ].copy()
        states = path.at(times)
    if path.times[-1] == end:
        status, message = 0, "The solver successfully reached the end of the integration interval."
    else:
        status, message = -1, "Required step size is less than spacing between numbers."
    return times, states, None, (calls, 0, 0), status, message, path


@kernel
def _problem(start, end, y0, asked, atol):
    if not (start == start and end == end):
        return 2
    for i in range(len(y0)):
        if not np.isfinite(y0[i]) or atol[i] < 0:
            return 1
    for k in range(len(asked)):
        is_in_order = k == 0 or start == end or (asked[k] - asked[k - 1]) * (end - start) > 0
        if not (is_in_order and min(start, end) <= asked[k] <= max(start, end)):
            return 2
    return 0


@kernel
def _at_steps(mesh, blocks, is_empty):
    """An empty span still has both of its ends."""
    count = 2 if is_empty else len(mesh)
    times, states = np.zeros(count), np.zeros((blocks[0].shape[1], count), blocks[0].dtype)
    for k in range(count):
        at = 0 if is_empty else k
        times[k] = mesh[at]
        for i in range(len(states)):
            states[i, k] = blocks[at][STATE, i]
    return times, states


def _moving_times(times, start, end):
    """The solver's own times keep their shares of the span."""
    span = constant(end - start)
    shares = (times - times[0]) / span if span != 0 else np.arange(len(times)) * 1.0
    return times + (1 - shares) * (start - constant(start)) + shares * (end - constant(end))


def _latest(times, start):
    return np.argmax(np.abs(times - start))


def _moving_events(events, args, hits, sensitive, tolerance):
    """The time of an event is a root of its function along the path."""
    which, times, states = hits[0], hits[1].copy(), hits[2]

    def level(k, t):
        return events[which[k]](t, sensitive.at(np.full(1, t))[:, 0].copy(), *args)

    for k in range(len(times)):
        times[k] = as_root(partial(level, k), float(hits[1][k]), constant(tolerance) + 1e-6)
    times = attached(hits[1], times, sensitive.is_sound, _complain)
    return which, times, sensitive.attach(states.T.copy(), times).T


@replaces("scipy.integrate.odeint")
def _odeint(
    func, y0, t, args=(), Dfun=None, col_deriv=0, full_output=0, ml=None, mu=None, rtol=None,
    atol=None, tcrit=None, h0=0.0, hmax=0.0, tfirst=False, **options,
):  # fmt: skip
    y0, times = np.array(np.atleast_1d(y0), float), np.array(as_vector(t), float)
    found = in_scipy(
        (np.zeros((0, 0)), 0, False, False, dict), solving.odeint, func, y0, times, args=args,
        Dfun=Dfun, col_deriv=col_deriv, ml=ml, mu=mu, rtol=rtol, atol=atol, tcrit=tcrit, h0=h0,
        hmax=hmax, tfirst=tfirst, **options,
    )  # fmt: skip
    states, calls, is_stiff, is_done, details = found
    if derivative_order() and len(times):
        f = partial(slope_of, func if known(tfirst) else partial(_swapped, func), args, None)
        relative, absolute = (_each(1.49012e-8 if e is None else e, y0) for e in (rtol, atol))
        given = (
            calls,
            is_stiff,
            is_done,
            np.maximum(relative, _LEAST_RTOL),
            absolute,
            hmax or np.inf,
        )
        sensitive = sensitive_path(f, float(times[0]), float(times[-1]), y0, states.T, *given)
        states = sensitive.attach(states.T.copy(), times).T.copy()
    return (states, details) if known(full_output) else states
