"""JAX's arrays as arguments, and compiled functions as its layers."""

import math

import numpy as np
import pytest
import tanoak
from numpy.testing import assert_allclose

jax = pytest.importorskip("jax")
jnp = jax.numpy


def test_an_array_is_used_where_it_lies_and_is_read_only():
    @tanoak.jit
    def tail(held, writes):
        if writes:
            held["x"][0] = 1.0
        return held["x"][1:]

    x = jnp.arange(3.0)
    assert tail({"x": x}, False).ctypes.data == x.unsafe_buffer_pointer() + 4
    with pytest.raises(ValueError, match="read-only"):
        tail({"x": x}, True)
    with pytest.raises(TypeError, match=r"held\['x'\]: .*bfloat16"):
        tail({"x": x.astype(jnp.bfloat16)}, False)
    with pytest.raises(TypeError, match="to_jax"):
        jax.jit(lambda x: tail({"x": x}, False))(x)


def cubes(parameters, count):
    y = parameters["x"][:count] ** 3
    return {"y": y, "n": count}


def test_a_layer_agrees_with_jax_under_its_transforms():
    def results(f):
        def loss(x):
            return jnp.sum(jnp.sin(f({"x": x}, 2)["y"]))

        rows = jnp.arange(6.0).reshape(2, 3) / 4
        batched = jax.jit(jax.vmap(jax.value_and_grad(loss)))(rows)
        return *batched, jax.grad(loss)(rows[1]), jax.hessian(loss)(rows[1])

    for ours, theirs in zip(results(tanoak.to_jax(cubes)), results(cubes), strict=True):
        assert ours.dtype == np.float32
        assert_allclose(ours, theirs, rtol=1e-4)


def test_a_derivative_under_jit_sees_the_draw_of_its_call(capsys):
    rng = np.random.default_rng(0)

    def noisy(z):
        print("forward")
        return (z * z).imag * rng.normal()

    layer = tanoak.to_jax(noisy, shapes=jax.ShapeDtypeStruct((), np.float32))
    draw = np.random.default_rng(0).normal()
    found = jax.jit(jax.value_and_grad(layer))(1 + 2j)
    assert_allclose(found, jax.value_and_grad(lambda z: (z * z).imag * draw)(1 + 2j), rtol=1e-6)
    assert capsys.readouterr().out == "forward\n"


def test_shapes_are_asked_for_only_if_no_trial_call_succeeds():
    def root(x):
        return math.sqrt(x[0] - 100)

    def roots(x):
        return x * root(x)

    x = jnp.array([104.0])
    assert jax.jit(tanoak.to_jax(root))(x) == 2
    with pytest.raises(TypeError, match="shapes="):
        jax.jit(tanoak.to_jax(roots))(x)
    assert jax.jit(tanoak.to_jax(roots, shapes=lambda x: x))(x).tolist() == [208]
    with pytest.raises(TypeError, match=r"float32\[1\] where JAX was told of float32\[2\]"):
        tanoak.to_jax(roots, shapes=jnp.ones(2))(x)
