"""The class `scipy.integrate.ode`. SciPy's object takes the steps, and each has a surrogate."""

from functools import partial

import numpy as np

from .....frontend.registry import replaces
from ....derivatives.routines.residuals import derivative_order
from ....python.routines.callbacks import in_python
from ....python.routines.compile_time import is_opaque, refuse
from ... import solving
from .ode import sensitive_path, slope_of
from .surrogates import in_scipy

_LEAST = 1e-14


def _with_parameters(f, parameters, t, y):
    return f(t, y, *parameters)


class _Ode:
    """Each step hands SciPy's object the present functions and state, since it holds copies."""

    is_compiled_only = True

    def __init__(self, f, jac):
        self.f, self.jac, self._slope, self._jacobian = f, jac, f, jac
        self.t, self.y = 0.0, np.zeros(0)
        self._solver = in_scipy(solving.Stepper, solving.Stepper)

    def set_integrator(self, name, **options):
        in_scipy(None, solving.Stepper.set_integrator, self._solver, name, **options)
        return self

    def set_initial_value(self, y, t=0.0):
        y = in_python(np.asarray, y, float) if is_opaque(y) else y
        if np.iscomplexobj(y):
            refuse("under a derivative, integrate a complex state with solve_ivp")
        self.t, self.y = float(t), np.array(np.atleast_1d(y), float)
        in_scipy(None, solving.Stepper.start, self._solver, self.y, self.t)
        return self

    def set_f_params(self, *parameters):
        self._slope = partial(_with_parameters, self.f, parameters)
        return self

    def set_jac_params(self, *parameters):
        self._jacobian = partial(_with_parameters, self.jac, parameters)
        return self

    def successful(self):
        return in_scipy(True, solving.Stepper.successful, self._solver)

    def integrate(self, t):
        slope, start, y0 = self._slope, self.t, self.y
        f, vector = partial(slope_of, slope, (), None), np.zeros(0)
        y, reached, calls, is_done, rtol, atol = in_scipy(
            (vector, 0.0, 0, True, vector, vector), solving.Stepper.integrate, self._solver, f,
            self._jacobian, y0, start, float(t),
        )  # fmt: skip
        end = float(t) if is_done else reached
        given = calls, None, is_done, np.maximum(rtol, _LEAST), atol, np.inf
        path = sensitive_path(f, start, end, y0, np.stack((y0, y), 1), *given)
        self.t, self.y = end, path.attach(y[:, None].copy(), np.full(1, end))[:, 0].copy()
        return self.y


@replaces("scipy.integrate.ode")
def _ode(f, jac=None):
    if not derivative_order():
        refuse("no derivative flows through this call")
    return _Ode(f, jac)
