"""SciPy's solvers give its values, and the derivatives of the problems that they solve."""

import math

import numpy as np
import pytest
import tanoak
from numpy.testing import assert_allclose
from scipy import integrate, optimize


def test_a_root_has_two_derivatives_by_captures_and_args_unless_it_is_a_jump():
    def cube_root(x, jump):
        def residual(y, scale):
            return scale * y**3 - x[0] + (jump if y > 1 else -jump)

        return optimize.brentq(residual, 0, 5, args=(x[1],))

    hessian = tanoak.hessian(cube_root)
    # The root is (a / b) ** (1 / 3), which is 2.
    assert_allclose(hessian(np.array([8.0, 1.0]), 0.0), [[-1 / 144, -1 / 36], [-1 / 36, 8 / 9]])
    with pytest.raises(ValueError, match="did not converge to a zero"):
        hessian(np.array([8.0, 1.0]), 20.0)


def test_a_system_has_a_derivative_unless_its_jacobian_is_singular():
    def width(area, tilt):
        def equations(sides):
            return [sides[0] * sides[1] - area, sides[0] * sides[1] - area + tilt * (sides[0] - 3)]

        return optimize.fsolve(equations, [2, 2])[1]

    both = tanoak.value_and_grad(width)
    assert_allclose(both(6.0, 1.0), (width(6.0, 1.0), 1 / 3))
    with pytest.raises(ValueError, match="singular"):
        both(6.0, 0.0)


def test_the_derivatives_of_integrals_are_accurate_where_the_integrand_gives_no_warning():
    def integral(x, case):
        def integrand(t):
            if case == 0:
                return t ** (x[0] - 1) * math.exp(-t)
            if case == 1:
                return x[0] / math.sqrt(x[1] - t)
            return x[0] * t * math.sin(200 * t) + (1.0 if t < 0.37 + x[0] else 2.0)

        return integrate.quad(integrand, 0, x[1])[0]

    wave = math.sin(600) / 200**2 - 3 * math.cos(600) / 200
    slope_of_gamma = -math.sqrt(math.pi) * (np.euler_gamma + math.log(4))
    cases = [
        ([0.5, np.inf], [slope_of_gamma, 0]),
        ([3.0, 4.0], [4, 1.5]),
        ([0.0, 3.0], [wave - 1, 2]),
    ]
    both = tanoak.value_and_grad(integral)
    for case, (x, expected) in enumerate(cases):
        value, slope = both(np.array(x), case)
        assert value == pytest.approx(integral(x, case), rel=1e-11)
        assert_allclose(slope, expected, rtol=1e-6)


def test_runge_kutta_takes_scipys_steps_and_is_sensitive_at_an_equilibrium():
    def final(x):
        found = integrate.solve_ivp(lambda t, y: x[0] * np.sin(20 * t) - y, (0, x[1]), x[2:])
        return found.y[0, -1], (found.t, found.nfev)

    both = tanoak.value_and_grad(final, has_aux=True)
    forced = (20 * math.exp(-3) + math.sin(60) - 20 * math.cos(60)) / 401
    assert_allclose(both(np.array([0.0, 3.0, 0.0]))[1], [forced, 0, math.exp(-3)], rtol=1e-5)
    x = np.array([2.0, 3.0, 1.0])
    ((value, (times, calls)), slope), expected = both(x), final(x)
    assert (value, calls) == (pytest.approx(expected[0], rel=1e-9), expected[1][1])
    assert_allclose(times, expected[1][0], rtol=1e-9)
    speed = 2 * math.sin(60) - 2 * forced - math.exp(-3)
    assert_allclose(slope, [forced, speed, math.exp(-3)], rtol=1e-4)


def test_an_event_that_is_defined_in_compiled_code_ends_the_solve():
    def landing(gravity):
        def ground(t, y):
            return y[0]

        ground.terminal = True
        ground.direction = -1
        found = integrate.solve_ivp(lambda t, y: [y[1], -gravity], (0, 99), [0, 4], events=ground)
        return found.t[-1]

    assert tanoak.jit(landing)(2.0) == pytest.approx(4)


def test_a_stiff_solution_has_derivatives_by_its_parameters_and_times():
    def lagging(y, t, rate, pace):
        return -rate * (y - np.sin(pace * t)) + pace * np.cos(pace * t)

    def final(x):
        return integrate.odeint(lagging, 0.0, [0, 1, x[1]], args=(1e8, x[0]))[-1, 0]

    x = np.array([0.7, 5.0])
    value, slope = tanoak.value_and_grad(final)(x)
    assert value == pytest.approx(final(x), rel=1e-9)
    assert_allclose(slope, math.cos(3.5) * x[::-1], rtol=1e-5)  # The solution is sin(pace * t).


class Setting:
    def __init__(self, value):
        self.value = value


def test_an_integrand_may_capture_a_value_of_several_types():
    def area(x, k):
        setting = Setting(["none", 2, x][k])
        return integrate.quad(lambda t: setting.value * t, 0.0, 2.0)[0]

    assert tanoak.grad(area)(1.5, 2) == pytest.approx(2.0)
