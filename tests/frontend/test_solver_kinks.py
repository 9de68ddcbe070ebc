"""Second derivatives of integrals and solutions with a kink that moves. All are worked by hand."""

import math

import numpy as np
import tanoak
from scipy.integrate import quad, solve_ivp


def test_the_hessian_of_an_integral_has_the_movement_of_each_kink_once():
    def area(p, listed):
        def integrand(t):
            return p[1] * max(t - p[0], 0.0) + p[1] * abs(t - 0.3) + math.sin(5 * t)

        return quad(integrand, 0.0, 1.0, points=[p[0] if listed else 2.0])[0]

    hessian = tanoak.hessian(area)
    for a in (0.37, 0.5, 0.5001, 0.81):  # The middle is an end of two panels.
        for listed in (False, True):
            expected = [[2.0, a - 1], [a - 1, 0.0]]
            np.testing.assert_allclose(hessian(np.array([a, 2.0]), listed), expected, atol=1e-5)


def test_the_hessian_of_a_solution_has_the_movement_of_a_kink_in_its_state():
    def level(p):
        def rates(t, y):
            return [p[0], max(y[0] - p[1], 0.0)]

        return solve_ivp(rates, (0.0, 2.0), [0.0, 0.0], rtol=1e-9, atol=1e-9).y[1, -1]

    v, c = 1.5, 0.7  # The level is (2 * v - c) ** 2 / (2 * v).
    expected = [[c**2 / v**3, -c / v**2], [-c / v**2, 1 / v]]
    np.testing.assert_allclose(tanoak.hessian(level)(np.array([v, c])), expected, atol=1e-5)
