"""Gradients through each factorisation of an n by n matrix, beside JAX's; and their peak memory."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.linalg
import tanoak
from foreign import configured_jax, jax_call
from results import SUBJECT, Row
from tanoak.backend.state import acquire_state, release_state
from timing import Options, check_agreement, interleaved

SIZES = 100, 300, 1000


def losses(np: Any, sl: Any) -> dict[str, Callable[..., Any]]:
    """Each takes a symmetric positive matrix or a general one, and a matrix of weights."""
    la = np.linalg

    def qr(a: Any, w: Any) -> Any:
        q, r = la.qr(a)
        return np.sum((q + r) * w)

    def lu(a: Any, w: Any) -> Any:
        return sl.lu_solve(sl.lu_factor(a), w[0]) @ w[1]

    def eigh(a: Any, w: Any) -> Any:
        values, vectors = la.eigh(a)
        return values @ w[0] + np.sum(vectors**2 * w)

    def svd(a: Any, w: Any) -> Any:
        u, s, vh = la.svd(a, full_matrices=False)
        return s @ w[0] + np.sum((u**2 + vh**2) * w)

    return {
        "solve": lambda a, w: la.solve(a, w[0]) @ w[1],
        "solve, n sides": lambda a, w: np.sum(la.solve(a, w) * w),
        "inv": lambda a, w: np.sum(la.inv(a) * w),
        "slogdet": lambda a, w: la.slogdet(a)[1],
        "cholesky": lambda a, w: np.sum(la.cholesky(a) * w),
        "cho_solve": lambda a, w: sl.cho_solve(sl.cho_factor(a), w[0]) @ w[1],
        "solve_triangular": lambda a, w: np.sum(sl.solve_triangular(a, w) * w),
        "lu_solve": lu,
        "qr": qr,
        "eigvalsh": lambda a, w: la.eigvalsh(a) @ w[0],
        "eigh": eigh,
        "eigvals": lambda a, w: np.max(abs(la.eigvals(a))),
        "svdvals": lambda a, w: la.svdvals(a) @ w[0],
        "svd": svd,
        "lstsq": lambda a, w: la.lstsq(a, w[0])[0] @ w[1],
        "pinv": lambda a, w: np.sum(la.pinv(a) * w),
        "expm": lambda a, w: np.sum(sl.expm(a) * w),
    }


SYMMETRIC = "cholesky", "cho_solve", "eigvalsh", "eigh"
"""Each library reads its own triangle, so only the symmetric parts of these gradients agree."""


def _arguments(name: str, size: int) -> tuple[Any, Any]:
    a, weights = np.random.default_rng(0).normal(size=(2, size, size))
    a /= size**0.5
    return ((a + a.T) / 2 if name in SYMMETRIC else a) + 2 * np.eye(size), weights


def _comparable(name: str, gradient: Callable[[], Any]) -> list[Any]:
    slope = np.asarray(gradient())
    return [slope + slope.T if name in SYMMETRIC else slope]


def _peak_bytes(gradient: Callable[..., Any], name: str, size: int) -> int:
    """All that the call allocates: factors, LAPACK's workspace and the gradient itself."""
    gradient(*_arguments(name, size))
    release_state(state := acquire_state())
    return state.peak_bytes


def measure(options: Options) -> Iterator[Row]:
    ours = losses(np, scipy.linalg)
    for name in options.chosen(list(ours)):
        gradient = tanoak.grad(ours[name])
        for size in options.sizes(SIZES):
            arguments = _arguments(name, size)
            rivals: dict[str, Callable[[], Any]] = {SUBJECT: partial(gradient, *arguments)}
            if "JAX" in options.peers:
                jax = configured_jax()
                theirs = losses(jax.numpy, jax.scipy.linalg)[name]
                rivals["JAX"] = jax_call(jax.grad(theirs), *arguments)
            check_agreement({k: partial(_comparable, name, f) for k, f in rivals.items()}, 1e-7)
            seconds = interleaved(rivals, options.rounds, options.clock)
            times = {rival: 1e3 * time for rival, time in seconds.items()}
            yield Row("linalg", f"{name}, {size}", "ms", times.pop(SUBJECT), times)
            # The allocator's first chunk is the same for any size.
            peak = _peak_bytes(gradient, name, size) - _peak_bytes(gradient, name, 2)
            yield Row("linalg-memory", f"{name}, {size}", "matrices", peak / (8 * size**2), {})
