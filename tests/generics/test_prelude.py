"""The prelude's functions, their derivatives, and long lists."""

from pathlib import Path

import pytest
from running import compiled, run

SOURCE = (Path(__file__).parent / "programs" / "prelude.mlir").read_text()

EXPECTED = {
    "folds": lambda n, sum: [1 - sum, 1 - n / 2, -n / 2, 1 + n / 2, sum],
    "edits": lambda n, sum: [2, 2, 2 * sum - 3],
    "scans": lambda n, sum: [1 + sum, 1, 1 + sum, sum],
    "trees": lambda n, sum: [sum + n + 3, n + 1, n + 1],
}
"""The results at x = 1 for an even n. Each is linear in x, so they are its slopes too."""


@pytest.mark.parametrize("entry", EXPECTED)
def test_values_and_forward_derivatives(entry):
    expected = EXPECTED[entry](4, 10)
    assert run(SOURCE, entry, 1.0, 4) == expected
    assert run(SOURCE, entry, 1.0, 4, differentiate="x") == expected


def test_the_gradient_of_them_all_on_a_million_cells():
    slope = compiled(SOURCE, "total", "native", gradient="x")
    for n in (4, 10**6):
        assert slope(1.0, n) == sum(sum(each(n, n * (n + 1) / 2)) for each in EXPECTED.values())


@pytest.mark.parametrize("position", [-1, 1])
def test_a_position_outside_the_list_is_an_error(position):
    source = """fn.import "prelude"
    func.func @f(%xs: !adt.data<@List, f64>, %n: i64) -> f64 {
      %x = fn.call @nth(%xs, %n) : (!adt.data<@List, f64>, i64) -> f64
      func.return %x : f64
    }"""
    with pytest.raises(ValueError, match="Nil"):
        run(source, "f", {"Cons": [1.0, {"Nil": []}]}, position)
