"""What a derivative call leaves of its writes. Expected states are those of plain calls."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pytest
import tanoak


@dataclass
class Generator:
    state: int = 1
    draws: list[int] = field(default_factory=list)

    def draw(self):
        self.state = self.state * 48271 % 2147483647
        self.draws.append(self.state)
        return self.state / 2147483647


def after(draws):
    rng = Generator()
    for _ in range(draws):
        rng.draw()
    return rng


def noisy(x, rng):
    x *= rng.draw()
    return (x * x).sum()


X = np.array([1.0, 2.0])
DERIVATIVES = {
    "grad": lambda f, *args: tanoak.grad(f)(*args),
    "value_and_grad": lambda f, *args: tanoak.value_and_grad(f)(*args)[1],
    "jacobian": lambda f, *args: tanoak.jacobian(f, mode="forward")(*args),
    "hessian": lambda f, *args: tanoak.hessian(f)(*args) @ X,
    "jvp": lambda f, *args: tanoak.jvp(f, args, (X, None))[1] * X / 5,
    "vjp": lambda f, *args: tanoak.vjp(f, args, lambda _: 1.0)[1][0],
}


@pytest.mark.parametrize("name", DERIVATIVES)
def test_a_generator_advances_once(name):
    x, rng = X.copy(), Generator()
    for step in (1, 2):
        noise = after(step).state / 2147483647
        assert DERIVATIVES[name](noisy, x, rng) == pytest.approx(2 * noise**2 * X)
        assert (rng, x.tolist()) == (after(step), [1, 2])


@pytest.mark.parametrize("name", ["grad", "hessian", "vjp"])
def test_state_is_kept_when_the_function_raises(name):
    def failing(x, rng):
        x[0] = rng.draw()
        return x[len(rng.draws) + 1]

    x, rng = X.copy(), Generator()
    if name == "vjp":  # A seed that is a function would be the first to fail.
        derivative = partial(tanoak.vjp, failing, (x, rng), 1.0)
    else:
        derivative = partial(DERIVATIVES[name], failing, x, rng)
    with pytest.raises(IndexError):
        derivative()
    assert (rng, x.tolist()) == (after(1), [1, 2])


def test_a_call_that_is_repeated_for_broadcasting_counts_once():
    def f(x, scale, calls, seen, names):
        calls[::2] += 1
        seen.append(len(seen))
        names["f"] += 1
        return (x * scale).sum()

    calls, seen, names = np.zeros(3, int), [], Counter(f=0)
    assert tanoak.grad(f)(X, np.array([3.0]), calls, seen, names).tolist() == [3, 3]
    assert (calls.tolist(), seen, names) == ([1, 0, 1], [0], {"f": 1})


STEPS, TRACE = {"taken": 0}, [0.0]


def test_captured_and_global_values_are_judged_one_by_one():
    rng, scratch = Generator(), np.zeros(1)

    def f(x):
        STEPS["taken"] += 1
        scratch[0] = TRACE[0] = x
        return scratch[0] * rng.draw()

    assert tanoak.grad(f)(2.0) == after(1).state / 2147483647
    assert (rng, STEPS, TRACE, scratch[0]) == (after(1), {"taken": 1}, [0], 0)


@dataclass
class Model:
    weight: float
    rng: Generator


def twice(model, rng):
    model.weight += 1.0
    return model.weight * (model.rng.draw() + rng.draw())


def test_an_argument_with_floats_is_restored_whole_but_for_state_that_is_passed_too():
    model, rng = Model(1.0, Generator()), Generator()
    tanoak.grad(twice)(model, rng)
    assert (model, rng) == (Model(1.0, after(0)), after(1))
    slope = tanoak.grad(twice)(model, model.rng)
    assert slope.weight == pytest.approx(sum(after(2).draws) / 2147483647)
    assert model == Model(1.0, after(2))


def test_a_derivative_inside_compiled_code_does_the_same():
    inner = tanoak.jit(lambda model, rng: tanoak.grad(twice)(model, rng).weight)
    model, rng = Model(1.0, Generator()), Generator()
    inner(model, rng)
    assert (model, rng) == (Model(1.0, after(0)), after(1))
    with pytest.raises(ValueError, match="pass it in one place only"):
        inner(model, model.rng)
    tanoak.jit(tanoak.grad(twice))(model, rng)
    assert (model, rng) == (Model(1.0, after(0)), after(2))


def test_a_result_with_keys_costs_no_second_draw():
    rng = Generator()
    slopes = tanoak.jacobian(lambda x: {"y": x * rng.draw()})(2.0)
    assert (slopes, rng) == ({"y": after(1).state / 2147483647}, after(1))


def test_a_checkpoint_does_not_draw_again():
    step = tanoak.checkpoint(lambda x, rng: np.sin(x * rng.draw()))
    rng, noise = Generator(), after(1).state / 2147483647
    slope = tanoak.grad(lambda x, rng: step(x, rng))(2.0, rng)
    assert (slope, rng) == (pytest.approx(noise * np.cos(2 * noise)), after(1))


def test_a_loaded_function_keeps_its_integer_memory(tmp_path):
    (file := tmp_path / "f.mlir").write_text("""
        func.func @f(%x: memref<f64>, %calls: memref<i64>) -> f64 {
          %n = memref.load %calls[] : memref<i64>
          %more = arith.addi %n, %n : i64
          memref.store %more, %calls[] : memref<i64>
          %a = memref.load %x[] : memref<f64>
          %b = arith.mulf %a, %a : f64
          memref.store %b, %x[] : memref<f64>
          func.return %b : f64
        }""")
    f, x, calls = tanoak.load(file).f, np.array(3.0), np.array(1)
    assert (tanoak.grad(f)(x, calls), x, calls) == (6, 3, 2)
    assert (tanoak.vjp(f, (x, calls), lambda y: y)[1][0], x, calls) == (54, 3, 4)


def test_a_parameter_that_is_left_at_its_default_can_be_chosen():
    def f(x, y=2.0, *, z=5.0):
        return x * y * z

    assert tanoak.grad(f, wrt="y")(3.0) == tanoak.grad(f, wrt=1)(3.0) == 15
    assert tanoak.hessian(f, wrt=("x", "z"))(3.0) == ((0, 2), (2, 0))
    assert tanoak.grad(partial(f, 3.0, z=7.0), wrt=("y", "z"))() == (21, 6)
