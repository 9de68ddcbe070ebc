"""In compiled code too, `move` refuses to untie arrays that share memory."""

from dataclasses import dataclass

import numpy as np
import pytest
import tanoak
from running import run


@dataclass(frozen=True)
class Layer:
    weights: np.ndarray
    following: "Layer | None" = None


@tanoak.jit
def doubled(x):
    return tanoak.move(x, x, 1.0)


def test_tied_arguments_are_named():
    w, m = np.ones(3), np.ones((2, 2))
    with pytest.raises(ValueError, match=r"x\['encoder'\] and x\['decoder'\] share memory"):
        doubled({"encoder": w, "bias": w.copy(), "decoder": w[2:]})
    with pytest.raises(ValueError, match=r"x\[0\].weights and x\[1\].following.weights share"):
        doubled([Layer(m[:, 0]), Layer(m[:, 1], Layer(m[1]))])
    assert doubled([Layer(m[:, 0]), Layer(m[:, 1])])[1].weights.tolist() == [2, 2]


def test_arrays_that_compiled_code_tied_are_found():
    def step(w, is_tied):
        pair = 2 * w, w.copy()
        pair = (pair[0], pair[0]) if is_tied else pair
        return tanoak.tree_map(lambda a, b: a - b, pair, (w, 2 * w))[1].sum()

    assert tanoak.grad(step)(np.ones(2), False).tolist() == [-1, -1]
    with pytest.raises(ValueError, match=r"x\[0\] and x\[1\] share memory, which tree_map"):
        tanoak.jit(step)(np.ones(2), True)


def first_sum(x, y):
    return tanoak.move((x, y), (x, y), 1.0)[0].sum()


def test_the_printed_test_runs_in_the_interpreter():
    text = tanoak.jit(first_sum).ir(np.ones(1), np.ones(1))
    assert run(text, "first_sum", [1.0], [2.0], [], backend="interpreter") == 2
