"""Loop nests that write their arrays, as dense linear algebra and stencils are written by hand."""

import math


def product(alpha, c, a, b):
    for i in range(a.shape[0]):
        for k in range(a.shape[1]):
            for j in range(b.shape[1]):
                c[i, j] += alpha * a[i, k] * b[k, j]


def normal_equations(a, x, y, work):
    for i in range(a.shape[0]):
        work[i] = 0.0
        for j in range(a.shape[1]):
            work[i] += a[i, j] * x[j]
        for j in range(a.shape[1]):
            y[j] += a[i, j] * work[i]


def cholesky(a):
    for i in range(a.shape[0]):
        for j in range(i + 1):
            for k in range(j):
                a[i, j] -= a[i, k] * a[j, k]
            a[i, j] = math.sqrt(a[i, j]) if i == j else a[i, j] / a[j, j]


def triangular_product(a, b):
    for i in range(b.shape[0]):
        for j in range(b.shape[1]):
            for k in range(i + 1, b.shape[0]):
                b[i, j] += a[k, i] * b[k, j]


def _relax(old, new):
    for i in range(1, old.shape[0] - 1):
        for j in range(1, old.shape[1] - 1):
            new[i, j] = 0.25 * (old[i - 1, j] + old[i, j - 1] + old[i, j + 1] + old[i + 1, j])


def diffusion(steps, u, v):
    for _ in range(steps):
        _relax(u, v)
        _relax(v, u)


def burgers(steps, viscosity, u, v):
    for _ in range(steps):
        for i in range(1, len(u) - 1):
            bend = u[i - 1] - 2.0 * u[i] + u[i + 1]
            v[i] = u[i] + viscosity * bend - 0.05 * u[i] * (u[i + 1] - u[i - 1])
        for i in range(1, len(u) - 1):
            u[i] = v[i]
