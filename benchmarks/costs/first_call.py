"""A gradient's first call in a new process, from source and from the disk cache, against JAX's.

Importing `jax` is not counted. Tanoak imports its compiler during the call, so that is. One size
of each is enough, since Tanoak compiles the same code for all.
"""

from collections.abc import Callable, Iterator
from functools import partial
from tempfile import TemporaryDirectory
from timeit import timeit
from typing import Any

import numpy as np
from foreign import configured_jax, jax_call
from gradbench.problems import gmm
from results import SUBJECT, Row
from timing import Options, check_agreement, run_afresh
from trees import treelstm


def _tanoak_gmm(*arguments: Any) -> Callable[[], Any]:
    return partial(gmm.FUNCTIONS["jacobian"].compiled, *arguments)


def _jax_gmm(*arguments: Any) -> Callable[[], Any]:
    """The terms of the log posterior that have a gradient."""
    jax = configured_jax()
    jnp, log_sum_exp = jax.numpy, jax.nn.logsumexp

    def log_posterior(mixture: gmm.Mixture, x: np.ndarray, m: int, gamma: float) -> float:
        (alpha, mu, q, below), (n, d) = mixture, x.shape
        columns, rows = np.triu_indices(d, 1)
        factors = jax.vmap(jnp.diag)(jnp.exp(q)).at[:, rows, columns].set(below)
        whitened = jnp.einsum("kij,nkj->nki", factors, x[:, None] - mu)
        beta = alpha + q.sum(axis=1) - 0.5 * jnp.sum(whitened**2, axis=2)
        prior = m * q.sum() - gamma**2 / 2 * jnp.sum(factors**2)
        return log_sum_exp(beta, axis=1).sum() - n * log_sum_exp(alpha) + prior

    return jax_call(jax.grad(log_posterior), *arguments)


def _gmm_workload(d: int = 20, k: int = 25, n: int = 1000) -> tuple:
    shapes = (k,), (k, d), (k, d), (k, d * (d - 1) // 2), (n, d)
    *parameters, x = map(np.random.default_rng(0).standard_normal, shapes)
    return gmm.Mixture(*parameters), x, 1, 1.0


def _first_call(make: Callable[..., Any], arguments: tuple) -> tuple[float, list[np.ndarray]]:
    call = make(*arguments)
    return timeit(call, number=1), list(map(np.asarray, call()))


def measure(options: Options) -> Iterator[Row]:
    trees = treelstm.workload(options.treebank, width=16)
    for case, ours, jax, arguments in (
        ("TreeLSTM", treelstm.from_python, treelstm.batched_jax, trees),
        ("gmm", _tanoak_gmm, _jax_gmm, _gmm_workload()),
    ):
        makers = {SUBJECT: ours, "cached": ours} | dict.fromkeys(options.wanted(["JAX"]), jax)
        with TemporaryDirectory() as cache:
            runs = {
                name: run_afresh(_first_call, make, arguments, TANOAK_CACHE_DIR=cache)
                for name, make in makers.items()
            }
        check_agreement({name: answer.copy for name, (_, answer) in runs.items()})
        seconds = {name: time for name, (time, _) in runs.items()}
        from_source, cached = seconds.pop(SUBJECT), seconds.pop("cached")
        yield Row("first-call", case, "s", from_source, seconds)
        yield Row("cached-call", case, "s", cached, seconds)
