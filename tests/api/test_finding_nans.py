"""`find_nans`. The line that each test expects is marked with its name in a comment."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tanoak
from scipy import special, stats
from tanoak.tools.run import main


def blamed(function, *arguments):
    """The message, and the comment on its line."""
    with tanoak.find_nans(), pytest.raises(FloatingPointError) as caught:
        function(*arguments)
    (error,) = caught.value.diagnostics
    return error.message, error.position.excerpt()[0].replace("//", "#").partition("# ")[2]


def slope_of_root(x, seed):
    return seed / (2 * np.sqrt(x))  # rule


@tanoak.rule(vjp=slope_of_root)
def root(x):
    return np.sqrt(x)


def loss(p, weights):
    hidden = weights @ p  # product
    logs = np.log(p[:2])  # log
    hidden *= p[0]  # in place
    prior = stats.norm.logpdf(1.0, 0, p[2])  # routine
    unchosen = np.where(p[3] > 0, np.sqrt(p[3]), 0)
    steep = np.cbrt(p[4:6])  # cube root
    return np.sum(hidden) + np.sum(logs) + prior + unchosen + np.sum(steep) + root(p[6])


def point(**changes):
    p = np.array([1.0, 1, 1, 0, 1, 1, 1])
    p[[int(name[1:]) for name in changes]] = [*changes.values()]
    return p


WEIGHTS = np.ones((2, 7))


def test_each_source_is_named_and_the_usual_code_is_kept():
    slope = tanoak.grad(loss)
    expected = slope(point(), WEIGHTS)
    assert [
        blamed(slope, point(p1=1e300), 1e300 * WEIGHTS),
        blamed(slope, point(p1=-1), WEIGHTS),
        blamed(slope, point(p0=1e200), WEIGHTS),
        blamed(slope, point(p2=-1), WEIGHTS),
        blamed(slope, point(p5=0), WEIGHTS),
        blamed(slope, point(p6=0), WEIGHTS),
    ] == [
        ("a value became infinite", "product"),
        ("a value became NaN", "log"),
        ("a value became infinite", "in place"),
        ("a value became NaN", "routine"),
        ("a derivative became infinite", "cube root"),
        ("a derivative became infinite", "rule"),
    ]
    with tanoak.find_nans():
        np.testing.assert_allclose(slope(point(), WEIGHTS), expected)
    assert slope(point(p5=0), WEIGHTS)[5] == math.inf


def test_forward_mode_passes_over_a_pole_that_is_not_chosen():
    def total(x):
        unchosen = np.where(x > 0, np.sqrt(x), 0)
        return np.sum(unchosen + special.gammainc(0.5, x))  # special

    x = np.array([1, 0], np.float32)
    assert blamed(tanoak.jvp, total, (x,), (x + 1,)) == ("a derivative became infinite", "special")


def test_infinities_that_are_meant_are_no_error():
    def total(x):
        masked = np.where(x > 0, x, -np.inf) + x
        with np.errstate(divide="ignore"):
            logs = np.log(abs(x))
        return special.logsumexp(masked) + min(math.inf, np.max(logs)) + stats.expon.pdf(x)[0]

    x = np.array([-1.0, 0, 2])
    with tanoak.find_nans():
        assert tanoak.jit(total)(x) == pytest.approx(4 + math.log(2))


def test_threads_of_python_and_of_compiled_code():
    def total(x):
        sum = 0.0
        for i in tanoak.prange(len(x)):
            sum += np.sqrt(x[i])  # root
        return sum

    x = np.ones(100_000)
    x[90_000] = 0
    with ThreadPoolExecutor() as pool:
        found = blamed(lambda: pool.submit(tanoak.grad(total), x).result())
    assert found == ("a derivative became infinite", "root")


def test_a_loaded_function_and_the_command(tmp_path, capsys):
    (path := tmp_path / "root.mlir").write_text("""
    func.func @f(%x: f64) -> f64 {
      %root = math.sqrt %x : f64  // root
      %y = arith.addf %root, %x : f64
      func.return %y : f64
    }""")
    slope = tanoak.grad(tanoak.load(path).f)
    assert blamed(slope, -1.0) == ("a value became NaN", "root")
    assert blamed(slope, 0.0) == ("a derivative became infinite", "root")
    flags = "--entry f --args [0] --gradient x --backend interpreter --find-nans"
    assert main([str(path), *flags.split()]) != 0
    assert "root.mlir:3:7: error: a derivative became infinite" in capsys.readouterr().err
