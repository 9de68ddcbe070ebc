"""Called from Python, derivatives multiply with no test for zero until that gives a NaN."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
import tanoak
from tanoak.api.running import executable
from tanoak.dialects.text import new_context, parse_module, print_module
from tanoak.passes.pipeline import LowerToNative

MASKED_ROOT = """
func.func @f(%x: f64, %mask: f64) -> f64 {
  %root = math.sqrt %x : f64
  %y = arith.mulf %root, %mask : f64
  func.return %y : f64
}
"""


def masked_roots(x: np.ndarray, mask: np.ndarray) -> float:
    return np.sum(np.sqrt(x) * mask)


@dataclass(frozen=True)
class Cell:
    x: float
    mask: int
    rest: "Cell | None"


def masked_cells(cell: Cell | None) -> float:
    return 0.0 if cell is None else math.sqrt(cell.x) * cell.mask + masked_cells(cell.rest)


def lowered(function, *arguments):
    module = parse_module(tanoak.grad(function).ir(*arguments))
    LowerToNative(on_nan="Retry").apply(new_context(), module)
    return print_module(module)


def test_checks_take_the_place_of_tests_for_zero():
    text = lowered(masked_roots, np.ones(2), np.ones(2))
    assert "core.scale" not in text
    assert text.count('"Retry"') == 1


def test_a_zero_stays_zero_in_an_array():
    gradient = tanoak.grad(masked_roots, fastmath=True)
    for last in (1.0, 0.0, 1.0):
        assert list(gradient(np.array([4.0, last]), np.array([1.0, 0.0]))) == [0.25, 0]
    assert np.isnan(gradient(np.array([-1.0]), np.array([1.0]))).all()


def test_a_zero_stays_zero_deep_in_a_list():
    slope = tanoak.grad(masked_cells, fastmath=True)(Cell(4.0, 1, Cell(0.0, 0, None)))
    assert (slope.x, slope.rest.x) == (0.25, 0)


def test_a_zero_stays_zero_in_a_loaded_function(tmp_path):
    (path := tmp_path / "f.mlir").write_text(MASKED_ROOT)
    gradient = tanoak.grad(tanoak.load(path).f, fastmath=True)
    assert [gradient(4.0, 1.0), gradient(0.0, 0.0), gradient(4.0, 2.0)] == [0.25, 0, 0.5]


def test_a_branch_on_an_inner_derivative_sees_no_nan():
    def is_flat(x: float, mask: float) -> bool:
        return tanoak.grad(lambda t: math.sqrt(t) * mask)(x) == 0

    assert tanoak.jit(is_flat, fastmath=True)(0.0, 0.0)


def test_a_rule_sees_no_nan():
    @tanoak.rule(vjp=lambda x, seed: (seed if seed < 1 else 1.0,))
    def clipped(x: float) -> float:
        return x

    def f(x: float, mask: float) -> float:
        return math.sqrt(clipped(x)) * mask

    assert tanoak.grad(f, fastmath=True)(0.0, 0.0) == 0


def test_a_call_that_writes_its_arguments_runs_once():
    def step(x: np.ndarray, mask: float) -> None:
        x[1] += 1
        x[0] += tanoak.grad(lambda t: math.sqrt(t) * mask)(float(x[0]))

    tanoak.jit(step, fastmath=True)(x := np.zeros(2), 0.0)
    assert x == pytest.approx([0, 1])


def descend(x: np.ndarray, mask: np.ndarray) -> None:
    x -= tanoak.grad(masked_roots)(x, mask)


def descend_twice(x: np.ndarray, mask: np.ndarray) -> None:
    descend(x, mask)
    descend(x, mask)


@pytest.mark.parametrize(("function", "is_guarded"), [(descend, True), (descend_twice, False)])
def test_only_writes_before_the_last_derivative_need_the_tests(function, is_guarded):
    compiled, mask = tanoak.jit(function), np.array([4.0, 0.0])
    module = parse_module(compiled.ir(mask, mask.copy()))
    LowerToNative(on_nan="Retry").apply(new_context(), module)
    assert ('"Retry"' in print_module(module)) == is_guarded
    compiled(x := np.array([4.0, 0.0]), mask)
    assert x == pytest.approx([3 if is_guarded else 3 - 2 / math.sqrt(3), 0])


def test_an_executable_compiles_again_at_a_stray_nan():
    gradient = executable(parse_module(MASKED_ROOT), "f", gradient="x")
    slopes = [gradient(point) for point in ([4.0, 1.0], [0.0, 0.0], [4.0, 2.0])]
    assert slopes == [[0.25], [0], [0.5]]
