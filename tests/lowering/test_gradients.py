"""Lowered kernels agree with NumPy, and their derivatives with its finite differences."""

from pathlib import Path

import numpy as np
import pytest
from running import assert_close, run

PROGRAMS = Path(__file__).parent / "programs"


def polybench(alpha, c, a, x):
    factor, x = np.linalg.cholesky(0.5 * c + alpha * a @ a.T), x.copy()
    for i in (2, 1, 2, 1):
        x[i] = np.tanh(x[i - 1 : i + 2] @ [0.25, 0.5, 0.25])
    return 0.5 + factor[3] @ x


def network(w, x, buffer):
    z = w @ x + x[0]
    h = np.tanh(z)
    q = np.exp(h) / np.exp(h).sum()
    q[1:3] = z[0:3:2]
    joined = np.concatenate([x[:1], (q * buffer) @ w + x, h])
    return joined @ joined + max(w.max(), 0)


def finite_differences(function, arguments, position, step=1e-6):
    point = np.asarray(arguments[position])
    slopes = np.zeros(point.shape)
    for index in np.ndindex(point.shape):
        nudge = np.zeros(point.shape)
        nudge[index] = step
        high, low = (
            function(*arguments[:position], point + each, *arguments[position + 1 :])
            for each in (nudge, -nudge)
        )
        slopes[index] = (high - low) / (2 * step)
    return slopes


normal = np.random.default_rng(1).normal
KERNELS = {
    polybench: [0.7, 3 * np.eye(4), normal(size=(4, 4)), normal(size=4)],
    network: [normal(size=(4, 3)), normal(size=3), normal(size=4)],
}


@pytest.mark.parametrize("kernel", KERNELS)
def test_value(program, kernel):
    arguments = [np.copy(each)[()] for each in KERNELS[kernel]]
    assert_close(program(kernel.__name__)("score", *arguments), kernel(*KERNELS[kernel]))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    ("backend", "mode"),
    [("interpreter", "gradient"), ("native", "gradient"), ("native", "differentiate")],
)
def test_derivative(kernel, backend, mode):
    arguments = KERNELS[kernel]
    positions = list(range(len(arguments)))
    expected = [finite_differences(kernel, arguments, position) for position in positions]
    source = (PROGRAMS / f"{kernel.__name__}.mlir").read_text()
    copies = [np.copy(each)[()] for each in arguments]
    found = run(source, "score", *copies, backend=backend, **{mode: positions})
    assert_close(found, expected, rel=1e-6, abs=1e-7)


@pytest.mark.parametrize(("type", "x"), [("?xf64", [1.0, 2.0]), ("?x?xf64", [[1.0], [2.0]])])
def test_a_rule_is_given_a_seed_with_the_sizes_of_the_result(type, x):
    source = f"""
        !T = tensor<{type}>
        func.func @twice(%x: !T) -> !T {{
          %y = tensor.concat dim(0) %x, %x : (!T, !T) -> !T
          func.return %y : !T
        }}
        func.func private @twice_vjp(%x: !T, %seed: !T) -> !T {{
          %c0 = arith.constant 0 : index
          %n = tensor.dim %seed, %c0 : !T
          %i = arith.index_cast %n : index to i64
          %count = arith.sitofp %i : i64 to f64
          %d = linalg.fill ins(%count : f64) outs(%x : !T) -> !T
          func.return %d : !T
        }}
        func.func private @twice_jvp(%x: !T, %d: !T) -> (!T, !T) {{
          func.return %x, %d : !T, !T
        }}
        ad.rule @twice {{ jvp = @twice_jvp, vjp = @twice_vjp }}
        func.func @pull(%x: !T) -> !T {{
          %seed = func.call @twice(%x) : (!T) -> !T
          %y, %d = ad.vjp @twice(%x) wrt [0] seed(%seed) : (!T, !T) -> (!T, !T)
          func.return %d : !T
        }}
    """
    assert_close(run(source, "pull", x), np.full(np.shape(x), 4.0))
