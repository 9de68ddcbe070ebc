"""What JAX prints has the values and the derivatives that JAX computes."""

import sys
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import tanoak
from jax import lax
from outside_tools import output_of
from running import assert_close, run
from tanoak.dialects.text import parse_module, print_module


def random(*shape):
    return np.random.default_rng(shape).normal(size=shape)


ROWS = np.array([[0, 2], [1, 1], [9, 0]], np.uint32)


def recurrence(xs):
    def step(state, x):
        state = lax.switch((x[0] * 2).astype(int) % 3, [jnp.sin, jnp.tanh, jnp.negative], state + x)
        return state, state[0]

    return lax.scan(step, jnp.ones(2), xs)[1]


def scatter(x):
    """Some updates meet, and one is out of bounds."""
    return jax.vmap(lambda rows, at: rows.at[at].add(rows[:2] ** 2))(x, ROWS)


def order(x):
    """The rounded keys have ties, so the sort must be stable."""
    return jnp.sort(x, axis=0) * jnp.argsort(jnp.round(x), axis=1)


def running_totals(x):
    return lax.cumprod(x, 1) + lax.cumsum(x, 0, reverse=True) + x[:0].sum()


def slopes_at_zero(x):
    return jnp.arcsinh(x) + jnp.copysign(x + 2, x - 1)


def factorise(x):
    return lax.linalg.lu(x[:, :2])[0].sum(1) + jnp.linalg.cholesky(x @ x.mT + jnp.eye(3))[:, 2]


def solve(x):
    triangle = x + 3 * jnp.eye(3)
    x = lax.linalg.triangular_solve(triangle, x, left_side=True, unit_diagonal=True)
    return lax.linalg.triangular_solve(triangle, x, lower=True, transpose_a=True)


def spectrum(x):
    values, vectors = jnp.linalg.eigh(x)
    return vectors**2 * values[:, None]


def singular(x):
    u, s, vt = jnp.linalg.svd(x, full_matrices=False)
    return u**2 @ (s[..., None] * vt**2) + jnp.linalg.svd(x[0].T, full_matrices=False).Vh.T ** 2


def orthogonal(x):
    """The first matrix needs no reflection, where LAPACK's reflectors jump."""
    (q, r), (wide_q, wide_r) = jnp.linalg.qr(x), jnp.linalg.qr(x[1].T)
    return jnp.sin(q) @ jnp.cos(r) + jnp.cos(wide_r).T @ jnp.sin(wide_q)


def fourier(x):
    return jnp.fft.irfft2(jnp.fft.rfft2(x) * 1j, (3, 4)) + jnp.fft.ifft(jnp.fft.fft(x) * 1j).imag


POINTS = {
    recurrence: random(6, 2),
    scatter: random(3, 4, 2),
    order: random(3, 7),
    running_totals: random(3, 4),
    slopes_at_zero: np.array([0.0, 1.5]),
    factorise: random(2, 3, 3),
    solve: random(3, 3),
    spectrum: random(2, 3, 3),
    singular: random(2, 3, 2),
    orthogonal: np.stack([np.eye(3, 2), random(3, 2)]),
    fourier: random(3, 4),
}


@pytest.mark.parametrize("function", POINTS)
def test_agrees_with_jax(function, tmp_path):
    x = POINTS[function]
    with jax.enable_x64():
        text = (lowered := jax.jit(function).lower(x)).as_text()
        seed = random(*lowered.out_info.shape)
        value, slope = jax.jit(lambda x: (function(x), jax.vjp(function, x)[1](seed)))(x)
    expected = [np.asarray(value), [np.asarray(slope[0])]]
    assert_close(run(print_module(parse_module(text)), "main", x), expected[0])
    (tmp_path / "model.mlir").write_text(text)
    assert_close(tanoak.vjp(tanoak.load(tmp_path / "model.mlir").main, (x,), seed), expected)


def test_ops_that_jax_does_not_emit_for_a_cpu():
    text = """
    !M = tensor<2x2xf64>
    func.func @f(%a: !M, %solves: tensor<i1>) -> !M {
      %factor = stablehlo.cholesky %a, lower = true : !M
      %pair = stablehlo.tuple %a, %factor : tuple<!M, !M>
      %lower = stablehlo.get_tuple_element %pair[1] : (tuple<!M, !M>) -> !M
      %r = "stablehlo.if"(%solves) ({
        %x = "stablehlo.triangular_solve"(%lower, %a) {left_side = true, lower = true,
          unit_diagonal = false, transpose_a = #stablehlo<transpose NO_TRANSPOSE>} : (!M, !M) -> !M
        stablehlo.return %x : !M
      }, {
        stablehlo.return %a : !M
      }) : (tensor<i1>) -> !M
      return %r : !M
    }"""
    a = [[4.0, 2.0], [2.0, 10.0]]
    assert_close(run(text, "f", a, True), [[2.0, 1.0], [0.0, 3.0]])
    assert_close(run(text, "f", a, False), a)


@pytest.mark.parametrize("function", [jnp.linalg.svd, partial(jnp.linalg.qr, mode="complete")])
def test_the_arbitrary_vectors_of_a_full_factor_are_refused(function):
    with pytest.raises(tanoak.CompileError, match="only for the thin factors"):
        parse_module(jax.jit(function).lower(np.ones((3, 2), np.float32)).as_text())


def test_a_running_total_is_one_scan():
    text = jax.jit(jnp.cumsum).lower(np.zeros(1000, np.float32)).as_text()
    assert "tm_tensor.scan" in print_module(parse_module(text))


def test_a_bessel_function_has_its_slope_at_zero():
    text = jax.jit(jax.scipy.special.i1e).lower(np.float32(0)).as_text()
    assert run(text, "main", 0.0, gradient=0) == 0.5


BITS = """func.func @f(%x: tensor<f32>) -> tensor<f32> {
  %bits = stablehlo.bitcast_convert %x : (tensor<f32>) -> tensor<i32>
  %y = stablehlo.bitcast_convert %bits : (tensor<i32>) -> tensor<f32>
  return %y : tensor<f32>
}"""


def test_an_error_after_reading_is_at_the_users_line():
    with pytest.raises(tanoak.CompileError, match=r"<text>:2:11: .*no derivative.*\n  %bits"):
        run(BITS, "f", 1.0, gradient="x")


def test_without_jaxlib_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "jaxlib", None)
    with pytest.raises(tanoak.CompileError, match=r"<text>:2:3: .*tanoak\[stablehlo\]"):
        parse_module(BITS)


def test_other_input_does_not_import_jaxlib():
    script = """
import sys, contextlib
from tanoak.dialects.text import CompileError, parse_module
with contextlib.suppress(CompileError):
    parse_module("func.fun @f() // not stablehlo.add")
print("jaxlib" in sys.modules)"""
    assert output_of(sys.executable, "-c", script) == "False\n"
