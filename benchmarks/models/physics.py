"""Simulations and energies."""

import numpy as np

from .catalog import model, normal, scan


@model(lambda rng: (np.indices((7, 7, 7)).reshape(3, -1).T * 1.1 + normal(rng, (343, 3)) / 20,))
def lennard_jones(x):
    squares = np.sum((x[:, None, :] - x[None, :, :]) ** 2, axis=-1) + np.eye(len(x))
    return 2 * np.sum(squares**-6 - squares**-3)


def _gravity_step(x, v, masses):
    gaps = x[None] - x[:, None]
    pulls = masses / (np.sum(gaps**2, axis=-1) + 0.1) ** 1.5
    v = v + 0.01 * np.sum(pulls[:, :, None] * gaps, axis=1)
    return x + 0.01 * v, v


@model(lambda rng: (*normal(rng, (64, 3), (64, 3)), rng.random(64)))
def gravity(v, x, masses):
    for _ in range(20):
        x, v = _gravity_step(x, v, masses)
    return np.sum(x**2)


def gravity_jax(v, x, masses):
    (x, _), _ = scan(lambda state, _: (_gravity_step(*state, masses), None), (x, v), length=20)
    return np.sum(x**2)


@model(lambda rng: (normal(rng, (5000, 3)), *rng.permutation(30_000).reshape(2, -1) % 4999))
def springs(x, first, second):
    lengths = np.sqrt(np.sum((x[first] - x[second + 1]) ** 2, axis=1) + 1e-9)
    return np.sum((lengths - 1) ** 2) + 9.8 * np.sum(x[:, 2])


def _laplacian(u):
    return u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]


@model(lambda rng: (rng.uniform(0.1, 0.2, (62, 62)), normal(rng, (64, 64))))
def heat(conductivity, start):
    u = start.copy()
    for _ in range(100):
        u[1:-1, 1:-1] += conductivity * _laplacian(u)
    return np.sum(u**2)


def heat_jax(conductivity, start):
    def step(u, _):
        return u.at[1:-1, 1:-1].add(conductivity * _laplacian(u)), None

    return np.sum(scan(step, start, length=100)[0] ** 2)


def _burgers_step(u):
    left, right = np.roll(u, 1), np.roll(u, -1)
    return u - 0.05 * u * (right - left) + 0.2 * (left - 2 * u + right)


@model(lambda rng: (normal(rng, 2048, scale=0.3),))
def burgers(u):
    for _ in range(200):
        u = _burgers_step(u)
    return np.sum(u**2)


def burgers_jax(u):
    return np.sum(scan(lambda u, _: (_burgers_step(u), None), u, length=200)[0] ** 2)


def _spectral_step(u, decay):
    return np.fft.ifft2(decay * np.fft.fft2(u + 0.1 * (u - u**3))).real


@model(lambda rng: (normal(rng, (64, 64), scale=0.3), rng.uniform(0.8, 1, (64, 64))))
def phase_field(u, decay):
    for _ in range(20):
        u = _spectral_step(u, decay)
    return np.sum(u**2)


def phase_field_jax(u, decay):
    return np.sum(scan(lambda u, _: (_spectral_step(u, decay), None), u, length=20)[0] ** 2)


@model(lambda rng: (normal(rng, 120), normal(rng, (120, 120))))
def energy_levels(potential, hopping):
    return np.sum(np.linalg.eigvalsh(hopping + hopping.T + np.diag(potential))[:20])


@model(lambda rng: (normal(rng, (12, 24, 2, 24), scale=0.15),))
def matrix_product_state(sites):
    norm = np.eye(sites.shape[1])
    for site in sites:
        norm = np.tensordot(np.tensordot(norm, site, (0, 0)), site, ((0, 1), (0, 1)))
    return np.log(np.trace(norm))


@model(lambda rng: (normal(rng, (5000, 3, 3), scale=0.1), normal(rng, (5000, 3, 3))))
def elasticity(displacements, shapes):
    deformation = np.eye(3) + displacements @ shapes
    strain = (deformation.transpose(0, 2, 1) @ deformation - np.eye(3)) / 2
    return np.sum(np.einsum("eii->e", strain) ** 2) + np.einsum("eij,eij->", strain, strain)


@model(lambda rng: normal(rng, (256, 256), (256, 256)))
def denoising(image, noisy):
    down, across = np.diff(image, axis=0)[:, :-1], np.diff(image, axis=1)[:-1]
    return np.sum((image - noisy) ** 2) + 0.1 * np.sum(np.sqrt(down**2 + across**2 + 1e-6))


@model(lambda rng: normal(rng, 64, 20_000, 19_937))
def filter_taps(taps, signal, wanted):
    return np.mean((np.convolve(signal, taps, mode="valid") - wanted) ** 2)
