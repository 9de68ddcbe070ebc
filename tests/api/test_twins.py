"""A Python function and its twin in IR take the same `wrt`, and give the same results and errors.

Expected values are worked out by hand.
"""

from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, NamedTuple

import numpy as np
import pytest
import tanoak


@dataclass(frozen=True)
class Body:
    x: float
    y: float
    mass: Annotated[float, tanoak.nodiff]


def height(p, k):
    return p.x * p.x * p.y * k + p.mass


def corner(m, n):
    return m[0, 1] ** 2 * m[1, 1]


def bowl(x, y):
    return x * x * x * y


MATRIX = np.array([[1.0, 2.0], [3.0, 5.0]])


@pytest.fixture(scope="module", params=["python", "loaded"])
def twin(request):
    if request.param == "python":
        return SimpleNamespace(height=height, corner=corner, bowl=bowl, body=Body(3.0, 5.0, 1.0))
    ir = tanoak.load(Path(__file__).parent / "programs" / "twins.mlir")
    body = {"x": 3.0, "y": 5.0, "mass": 1.0}
    return SimpleNamespace(height=ir.height, corner=ir.corner, bowl=ir.bowl, body=body)


def plain(value):
    """Nested lists of the numbers in either kind of derivative."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, Body | dict):
        value = [*(value if isinstance(value, dict) else vars(value)).values()]
    if isinstance(value, list | tuple):
        return [plain(part) for part in value if part is not None]
    return value


def test_entries_may_repeat_and_overlap(twin):
    slopes = tanoak.grad(twin.height, ("p.x", "p", "0.y", 1, "k"))(twin.body, 2.0)
    assert plain(slopes) == [60, [60, 18], 18, 45, 45]


def test_each_spelling_of_an_element_gets_its_derivative(twin):
    slopes = tanoak.grad(twin.corner, ("m[0][1]", "m[-2, -1]", "m[-1]", "m[1, 1]"))(MATRIX, 0)
    assert plain(slopes) == [20, 20, [0, 4], 4]


def test_a_hessian_by_records_has_rows_of_blocks(twin):
    (pp, pk), (kp, kk) = tanoak.hessian(twin.height, (0, 1))(twin.body, 2.0)
    assert plain([pp, pk, kp, kk]) == [[[20, 12], [12, 0]], [30, 9], [30, 9], 0]


def test_an_outer_derivative_follows_the_inner_ones_result(twin):
    both = tanoak.value_and_grad(twin.bowl, ("x", "y"))
    assert plain(tanoak.jacobian(both, mode="forward")(2.0, 5.0)) == [60, [60, 12]]
    assert plain(tanoak.grad(both, has_aux=True)(2.0, 5.0)) == [60, [60, 8]]


@pytest.mark.parametrize(
    ("wrt", "reason"),
    [
        (2, "the function has 2 parameters"),
        ("kk", "there is no parameter 'kk'; did you mean 'k'"),
        ("p.masss", "has no field 'masss'; did you mean 'mass'"),
        ("p.mass", "field 'mass' of .*Body.* is 'nodiff'"),
        ("p[x", r"expected '.field' or '\[index\]', found '\[x'"),
    ],
)
def test_a_wrong_entry_has_one_message(twin, wrt, reason):
    with pytest.raises(TypeError, match=f"cannot differentiate by .*: .*{reason}"):
        tanoak.grad(twin.height, wrt)(twin.body, 2.0)


def test_an_integer_cannot_be_moved(twin):
    with pytest.raises(ValueError, match="an integer has no derivative"):
        tanoak.jvp(twin.corner, (MATRIX, 0), (MATRIX, 1.0))
    assert tanoak.jvp(twin.corner, (MATRIX, 0), (MATRIX, 0)) == (20, 60)


def test_a_negative_index_is_checked_at_run_time(twin):
    with pytest.raises(IndexError, match="-3"):
        tanoak.grad(twin.corner, "m[-3]")(MATRIX, 0)


class Pair(NamedTuple):
    a: float
    b: float


def test_two_names_for_one_part_of_a_python_value():
    def f(pair, xs, table):
        return pair.a * pair.b + xs[1] ** 2 + table["a.b"] * table["c"]

    wrt = "pair.a", "pair[0]", "xs[1]", "xs[-1]", "table['a.b']", "table.c"
    slopes = tanoak.grad(f, wrt)(Pair(2.0, 3.0), [0.0, 4.0], {"a.b": 5.0, "c": 6.0})
    assert slopes == (3, 3, 8, 8, 6, 5)


def test_a_path_does_not_take_an_item_for_a_field():
    @dataclass
    class Reversed:
        first: float
        second: float

        def __getitem__(self, at):
            return self.second if at == 0 else self.first

    with pytest.raises(TypeError, match="Reversed has no field 0"):
        tanoak.grad(lambda pair: pair[0], "pair[0]")(Reversed(1.0, 2.0))


def test_a_wrapper_comes_back_from_compiled_code():
    slope = tanoak.jit(lambda f: f)(tanoak.grad(bowl, "y"))
    assert slope(2.0, 5.0) == 8
