"""One error lists every refusal, at the user's lines and in the user's words."""

import inspect
import runpy

import numpy as np
import pytest
import tanoak
from scipy import signal, stats


def refusals(transformed, *functions):
    """Their messages, after checking that they are at just the marked lines of `functions`."""
    with pytest.raises(tanoak.CompileError) as caught:
        transformed(np.array([0.3, 0.5, 0.9]))
    sources = map(inspect.getsourcelines, functions)
    marked = {at + k for lines, at in sources for k, line in enumerate(lines) if "# here" in line}
    found = caught.value.diagnostics
    assert sorted(each.position[:2] for each in found) == [(__file__, at) for at in sorted(marked)]
    assert "site-packages" not in str(caught.value)
    return [each.message for each in found]


class Model:
    def __init__(self, x):
        self.total = x.totl()  # here

    def __call__(self, x, scale):
        return self.total * scale


def test_refusals_are_listed_without_their_consequences():
    def f(x):
        a = x.shape.rank  # here
        b = a.real * 2
        if b > 0:
            b = [1, 2][x[0]]  # here
        model = Model(x)
        for _ in range(3):
            b += model(x, 2.0).imag
        return model(x)  # here

    assert "Model(): missing a required argument: 'scale'" in refusals(tanoak.grad(f), f, Model)


def test_strict_lists_every_call_back():
    def f(x):
        print(x)  # here
        noise = 2 * np.random.rand()  # here
        for i in range(2):
            print(i)  # here
        return x.sum() * noise

    refusals(tanoak.jit(f, strict=True), f)


def test_every_call_back_that_needs_a_derivative_is_listed(tmp_path):
    (installed := tmp_path / "site-packages").mkdir()
    (installed / "pipes.py").write_text("def pipe(x, function):\n    return function(x)\n")
    pipe = runpy.run_path(str(installed / "pipes.py"))["pipe"]

    def f(x):
        smooth = pipe(x, signal.medfilt)  # here
        return smooth.sum() * stats.iqr(x)  # here

    assert refusals(tanoak.grad(f), f)[0].startswith("in this call of pipes: ")
