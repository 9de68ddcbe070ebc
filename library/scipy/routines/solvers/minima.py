"""The minimisers and fits of `scipy.optimize`.

SciPy finds each minimum. It is a root of the gradient, or of the conditions of Karush, Kuhn and
Tucker for the bounds and constraints that hold it, and `implicit` differentiates that root.
"""

from dataclasses import dataclass

import numpy as np

from .....frontend.markers import intrinsic
from .....frontend.registry import replaces
from ....derivatives.routines.residuals import constant, constant_call, with_value
from ....python.routines.callbacks import in_python
from ....python.routines.compile_time import is_opaque, known, refuse
from ... import solving
from .implicit import as_root, jacobian
from .surrogates import Result, in_scipy, may_vary, spread

_LOOSE = 1e-3
"""Minimisers stop on the change of the value, so x has only half of its digits, or fewer."""

_NEAR = 1e-4
"""How near a solver that keeps inside comes to a bound or a constraint that holds it."""


@intrinsic
def grad(f):
    """The API's, which is known by its name."""


@dataclass(frozen=True)
class _Found(Result):
    x: object
    fun: object
    success: bool
    _original: object

    def __getattr__(self, name):
        if known(name) in ("status", "nit", "nfev", "njev"):
            return int(getattr(self._original, name))
        # No derivative may flow through the others, which CPython can tell from its being given x.
        return in_python(solving.attribute_of_result, self._original, name, self.x)


@dataclass(frozen=True)
class _Fitted(_Found):
    cost: float


def _require_variation(*values):
    """The caller falls back on CPython, whose result has all of SciPy's attributes."""
    if not may_vary(*values):
        refuse("no derivative flows through this call")


def _number(value):
    return float(value if np.ndim(value) == 0 else np.asarray(value).item())


def _limits(bounds, count):
    """From `Bounds`, or from a pair for each unknown."""
    if is_opaque(bounds) and hasattr(type(bounds), "residual"):
        return _pair_of_limits(bounds, count)
    pairs = [(_limit(each[0], -np.inf), _limit(each[1], np.inf)) for each in bounds]
    return _pair_of_limits(([each[0] for each in pairs], [each[1] for each in pairs]), count)


def _limit(given, otherwise):
    return otherwise if given is None else float(given)


def _pair_of_limits(bounds, count):
    low, high = (bounds.lb, bounds.ub) if is_opaque(bounds) else bounds
    return np.zeros(count) + np.asarray(low, float), np.zeros(count) + np.asarray(high, float)


def _nearest_limits(x, limits):
    """For each unknown, 1 or -1 if it is near its upper or its lower limit, and that limit."""
    low, high = limits
    is_upper = constant(high) - x < x - constant(low)
    nearest = np.where(is_upper, high, low)
    room = np.minimum(constant(high - low), np.maximum(np.abs(x), 1.0))
    is_near = np.abs(x - constant(nearest)) <= _NEAR * room
    return np.where(is_near, np.where(is_upper, 1, -1), 0), np.where(is_near, nearest, x)


def _stationary(slope, x, limits):
    """`x`, as a zero of `slope` but for the unknowns that are pressed against a limit."""
    tolerance = _LOOSE * (1 + np.abs(x))
    if limits is None:
        return as_root(slope, x, tolerance)
    sides, ends = _nearest_limits(x, limits)
    is_pressed = sides * constant_call(lambda: slope(ends.copy())) < 0
    is_held = is_pressed | constant(limits[0] == limits[1])
    return as_root(lambda z: np.where(is_held, z - ends, slope(z)), x, tolerance)


def _constrained(objective, constraints, x, limits):
    """The multipliers of the constraints that hold x are further unknowns."""

    def values_of(each, z):
        value = each["fun"](z, *each.get("args", ()))
        return np.array(np.atleast_1d(value), float)

    def values(z):
        return np.concatenate([values_of(each, z) for each in constraints])

    def start():
        """Which constraints hold, and the multipliers that best balance the gradient."""
        kinds = [np.full(len(values_of(c, x)), c["type"] == "eq") for c in constraints]
        normals = jacobian(values, mode="forward")(x)
        holds = np.concatenate(kinds) | (values(x) <= _NEAR * (np.abs(normals) @ np.abs(x) + _NEAR))
        free = normals[holds] * (sides == 0)
        return holds, np.linalg.lstsq(free.T.copy(), grad(objective)(x))[0]

    def slope(both):
        z, weights = both[: len(x)].copy(), both[len(x) :].copy()
        pull = grad(lambda y: objective(y) - np.sum(weights * values(y)[holds]))(z)
        return np.concatenate((pull, values(z)[holds]))

    limits = _pair_of_limits((-np.inf, np.inf), len(x)) if limits is None else limits
    sides = _nearest_limits(x, limits)[0]
    holds, multipliers = constant_call(start)
    far = np.full(len(multipliers), np.inf)
    wider = np.concatenate((limits[0], -far)), np.concatenate((limits[1], far))
    return _stationary(slope, np.concatenate((x, multipliers)), wider)[: len(x)].copy()


@replaces("scipy.optimize.minimize")
def _minimize(
    fun, x0, args=(), method=None, jac=None, hess=None, hessp=None, bounds=None, constraints=None,
    tol=None, callback=None, options=None,
):  # fmt: skip
    _require_variation(fun, args, bounds, constraints)
    found, least, is_done, original = in_scipy(
        ..., solving.minimize, fun, x0, args=args, method=method, jac=jac, hess=hess, hessp=hessp,
        bounds=bounds, constraints=() if constraints is None else constraints, tol=tol,
        callback=callback, options=options,
    )  # fmt: skip

    def objective(z):
        value = fun(z.copy(), *spread(args))
        return _number(value[0] if isinstance(jac, bool) and known(jac) else value)

    limits = None if bounds is None else _limits(bounds, len(found))
    if constraints is None or (isinstance(constraints, tuple) and len(constraints) == 0):
        x = _stationary(grad(objective), found, limits)
    else:
        listed = (constraints,) if isinstance(constraints, dict) else constraints
        x = _constrained(objective, listed, found, limits)
    return _Found(x, with_value(least, objective(x)), is_done, original)


def _on_a_line(fun, args, found, bounds):
    def objective(z):
        return _number(fun(z[0], *spread(args)))

    limits = None if bounds is None else _pair_of_limits(bounds, 1)
    x = _stationary(grad(objective), np.full(1, found), limits)
    return x[0], objective(x)


@replaces("scipy.optimize.minimize_scalar")
def _minimize_scalar(fun, bracket=None, bounds=None, args=(), **options):
    _require_variation(fun, args, bounds)
    found, least, is_done, original = in_scipy(
        ..., solving.minimize_scalar, fun, bracket=bracket, bounds=bounds, args=args, **options
    )
    x, value = _on_a_line(fun, args, found, bounds)
    return _Found(x, with_value(least, value), is_done, original)


def _require_only_x(options):
    if known(options.get("full_output", False)) or known(options.get("retall", False)):
        refuse("a derivative needs the minimum alone; call minimize or minimize_scalar for more")


@replaces("scipy.optimize.fminbound")
def _fminbound(func, x1, x2, args=(), **options):
    _require_variation(func, args, x1, x2)
    _require_only_x(options)
    found = in_scipy(..., solving.only_x, "fminbound", func, x1, x2, args=args, **options)
    return _on_a_line(func, args, found[0], (x1, x2))[0]


def _unbounded(name):
    @replaces(f"scipy.optimize.{name}")
    def _(func, x0, *, args=(), **options):
        _require_variation(func, args)
        _require_only_x(options)
        found = in_scipy(..., solving.only_x, name, func, x0, args=args, **options)
        return _stationary(grad(lambda z: _number(func(z.copy(), *args))), found, None)


for _name in ("fmin", "fmin_bfgs", "fmin_cg", "fmin_powell"):
    _unbounded(_name)


def _fitted(residuals, found, bounds):
    limits = None if bounds is None else _pair_of_limits(bounds, len(found))
    return _stationary(grad(lambda z: np.sum(residuals(z) ** 2)), found, limits)


def _vector(values):
    return np.ravel(np.array(np.atleast_1d(values), float)).copy()


def _require_squares(options):
    if known(options.get("loss", "linear")) != "linear":
        refuse("a derivative of a fit needs the loss 'linear'; write another with minimize")


@replaces("scipy.optimize.least_squares")
def _least_squares(fun, x0, jac="2-point", bounds=None, *, args=(), kwargs=None, **options):
    _require_variation(fun, args, kwargs, bounds)
    _require_squares(options)
    found, last, is_done, original = in_scipy(
        ..., solving.least_squares, fun, x0, jac=jac, args=args, kwargs=kwargs,
        bounds=(-np.inf, np.inf) if bounds is None else bounds, **options,
    )  # fmt: skip

    def residuals(z):
        return _vector(fun(z.copy(), *args) if kwargs is None else fun(z.copy(), *args, **kwargs))

    x = _fitted(residuals, found, bounds)
    last = with_value(last, residuals(x))
    return _Fitted(x, last, is_done, original, 0.5 * np.sum(last**2))


@replaces("scipy.optimize.leastsq")
def _leastsq(func, x0, args=(), **options):
    _require_variation(func, args)
    _require_only_x(options)
    found, status = in_scipy(..., solving.leastsq, func, x0, args=args, **options)
    return _fitted(lambda z: _vector(func(z.copy(), *spread(args))), found, None), status


@replaces("scipy.optimize.curve_fit")
def _curve_fit(
    f, xdata, ydata, p0=None, sigma=None, absolute_sigma=False, *, bounds=None, **options
):
    _require_variation(f, xdata, ydata, sigma, bounds)
    _require_only_x(options)
    _require_squares(options)
    if known(options.get("nan_policy")) == "omit":
        refuse("a derivative of a fit needs data with no NaN; leave those points out first")
    found, covariance = in_scipy(
        ..., solving.curve_fit, f, xdata, ydata, p0=p0, sigma=sigma, absolute_sigma=absolute_sigma,
        bounds=(-np.inf, np.inf) if bounds is None else bounds, **options,
    )  # fmt: skip
    points = np.asarray(xdata, float) if isinstance(xdata, list | tuple | np.ndarray) else xdata

    def residuals(z):
        gaps = _vector(f(points, *z) - np.asarray(ydata, float))
        if sigma is None:
            return gaps
        if np.ndim(sigma) == 2:
            return np.linalg.solve(np.linalg.cholesky(sigma), gaps)
        return gaps / np.asarray(sigma)

    x = _fitted(residuals, found, bounds)
    if np.all(np.isfinite(covariance)):
        slopes, gaps = jacobian(residuals, mode="forward")(x), residuals(x)
        scale = 1.0 if absolute_sigma else np.sum(gaps**2) / (len(gaps) - len(x))
        covariance = with_value(covariance, scale * _inverse_or_nan(slopes.T @ slopes))
    return x, covariance


def _inverse_or_nan(matrix):
    try:
        return np.linalg.inv(matrix)
    except np.linalg.LinAlgError:
        return matrix * np.nan


@dataclass(frozen=True)
class _Elementwise(Result):
    x: object
    f_x: object
    success: object


def _elementwise(name):
    @replaces(f"scipy.optimize.elementwise.{name}")
    def _(f, init, /, *, args=(), **options):
        _require_variation(f, args)
        found, last, is_done = in_scipy(
            ..., solving.elementwise, name, f, init, args=args, **options
        )

        def value(z):
            return f(z, *spread(args))

        def slope(z):
            return grad(lambda y: float(np.sum(value(y))))(z)

        residual = value if name == "find_root" else slope
        x = as_root(residual, found, _LOOSE * (1 + np.abs(found)), True)
        return _Elementwise(x, with_value(last, value(x)), is_done)


for _name in ("find_root", "find_minimum"):
    _elementwise(_name)
