"""The root finders of `scipy.optimize`. SciPy finds each root, and `implicit` differentiates it."""

from dataclasses import dataclass

import numpy as np

from .....frontend.registry import replaces
from ....python.routines.compile_time import known
from ... import solving
from .implicit import as_root
from .surrogates import Result, in_scipy, spread

_SUMMARY = (0, 0, False, "")
_LOOSE = 1e-6
"""How near a root is taken to be, if the solver's own tolerance is smaller or is not one of x."""


@dataclass(frozen=True)
class RootResults(Result):
    root: object
    iterations: int
    function_calls: int
    converged: bool
    flag: str
    method: str


@dataclass(frozen=True)
class OptimizeResult(Result):
    x: object
    fun: object
    success: bool
    status: int
    message: str
    nfev: int


def _tolerance(x, absolute, relative):
    return _LOOSE + (absolute or 0.0) + (relative or 0.0) * np.abs(x)


def _bracketing(name):
    @replaces(f"scipy.optimize.{name}")
    def _(f, a, b, args=(), xtol=2e-12, rtol=2.0**-50, maxiter=100, full_output=False, disp=True):
        options = {
            "args": spread(args),
            "xtol": xtol,
            "rtol": rtol,
            "maxiter": maxiter,
            "disp": disp,
        }
        x, summary = in_scipy((0.0, _SUMMARY), getattr(solving, name), f, a, b, **options)
        x = as_root(lambda z: f(z, *spread(args)), x, _tolerance(x, xtol, rtol))
        return (x, RootResults(x, *summary, name)) if known(full_output) else x


for _name in ("brentq", "brenth", "bisect", "ridder"):
    _bracketing(_name)


@replaces("scipy.optimize.newton")
def _newton(
    func, x0, fprime=None, args=(), tol=1.48e-8, maxiter=50, fprime2=None, x1=None, rtol=0.0,
    full_output=False, disp=True,
):  # fmt: skip
    start = np.asarray(x0) * np.float64(1)
    rest = (_SUMMARY,) if np.ndim(x0) == 0 else (start != 0, start != 0)
    found = in_scipy(
        (start, *rest), solving.newton, func, x0, fprime=fprime, args=args, tol=tol,
        maxiter=maxiter, fprime2=fprime2, x1=x1, rtol=rtol, disp=disp,
    )  # fmt: skip
    x = as_root(lambda z: func(z, *args), found[0], _tolerance(found[0], tol, rtol), True)
    if not known(full_output):
        return x
    method = "secant" if fprime is None else "newton" if fprime2 is None else "halley"
    return (x, *found[1:]) if np.ndim(x0) else (x, RootResults(x, *found[1], method))


def _residual(f, args, derivative):
    """If `derivative` is True, `f` returns derivatives after its value."""
    if isinstance(derivative, bool) and known(derivative):
        return lambda z: f(z, *spread(args))[0]
    return lambda z: f(z, *spread(args))


@replaces("scipy.optimize.root_scalar")
def _root_scalar(
    f, args=(), method=None, bracket=None, fprime=None, fprime2=None, x0=None, x1=None, xtol=None,
    rtol=None, maxiter=None, options=None,
):  # fmt: skip
    x, summary, name = in_scipy(
        (0.0, _SUMMARY, ""), solving.root_scalar, f, args=args, method=method, bracket=bracket,
        fprime=fprime, fprime2=fprime2, x0=x0, x1=x1, xtol=xtol, rtol=rtol, maxiter=maxiter,
        options=options,
    )  # fmt: skip
    flag = fprime2 if isinstance(fprime2, bool) else fprime
    x = as_root(_residual(f, args, flag), x, _tolerance(x, xtol, rtol))
    return RootResults(x, *summary, name)


@replaces("scipy.optimize.fsolve")
def _fsolve(func, x0, args=(), fprime=None, full_output=0, **options):
    is_full = bool(known(full_output))
    example = (np.zeros(0), dict, 0, "") if is_full else np.zeros(0)
    found = in_scipy(
        example, solving.fsolve, func, x0, is_full, args=args, fprime=fprime, **options
    )
    x = found[0] if is_full else found
    x = as_root(lambda z: func(z, *spread(args)), x, _tolerance(x, 0.0, options.get("xtol")))
    return (x, *found[1:]) if is_full else x


@replaces("scipy.optimize.root")
def _root(fun, x0, args=(), method="hybr", jac=None, tol=None, callback=None, options=None):
    found = in_scipy(
        (np.zeros(0), np.zeros(0), False, 0, "", 0), solving.root, fun, x0, args=args,
        method=method, jac=jac, tol=tol, callback=callback, options=options,
    )  # fmt: skip
    x, rest = found[0], found[1:]
    # The quasi-Newton methods stop at a residual of 6e-6.
    tolerance = _tolerance(x, 0.0 if method in ("hybr", "lm") else 1e-4 + (tol or 0.0), tol)
    return OptimizeResult(as_root(_residual(fun, args, jac), x, tolerance), *rest)


@replaces("scipy.optimize.fixed_point")
def _fixed_point(func, x0, args=(), xtol=1e-8, maxiter=500, method="del2"):
    start = np.asarray(x0) * np.float64(1)
    x = in_scipy(
        start, solving.fixed_point, func, x0, args=args, xtol=xtol, maxiter=maxiter, method=method
    )
    return as_root(lambda z: np.asarray(func(z, *args)) - z, x, _tolerance(x, 0.0, 10 * xtol))
