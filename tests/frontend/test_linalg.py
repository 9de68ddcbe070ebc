"""The values, signs and errors of `numpy.linalg` and `scipy.linalg`, and where they can run."""

import re
import sys

import numpy as np
import pytest
import scipy
import scipy.linalg as sl
import tanoak
from both_ways import agree, assert_same
from numpy import linalg as la
from outside_tools import attempt, needs, output_of
from running import on_both_backends, run

_random = np.random.default_rng(0)
SINGULAR, EMPTY = np.arange(1.0, 10).reshape(3, 3), np.zeros((0, 0))
WITH_NAN = np.array([[1, 2, 3], [2, np.nan, 1], [3, 1, 5]])
MATRICES = [_random.normal(size=shape) for shape in ((3, 3), (30, 30), (5, 3), (3, 5))]
MATRICES += [np.zeros((3, 3)), WITH_NAN, EMPTY, np.zeros((0, 3))]


def positive(a):
    return a @ a.mT.conj() + np.eye(a.shape[-2], dtype=a.dtype)


@pytest.mark.parametrize(
    "function",
    [
        lambda a: la.solve(a, np.ones(3)),
        lambda a: (la.slogdet(a), la.det(a), la.inv(a)),
        lambda a: la.cholesky(a + 9 * (len(a) > 3) * np.eye(*a.shape), upper=True),
        lambda a: (la.qr(a), la.qr(a, "complete")),
        lambda a: (la.eigh(a), la.eig(a)),
        lambda a: (la.svd(a), la.pinv(a), la.matrix_rank(a), la.cond(a)),
        lambda a: la.cond(a, 1),
        lambda a: sl.solve(a, np.ones(3), assume_a="sym"),
        lambda a: sl.solve_triangular(a, np.ones(3), "T"),
        lambda a: sl.cholesky(a),
        lambda a: (sl.lu_factor(a), sl.qr(a, pivoting=True)),
        lambda a: (sl.eigh(a), sl.eigh(a, positive(a), lower=False)),
    ],
)
def test_results_and_errors_are_the_libraries(function):
    compiled = tanoak.jit(function)
    for a in MATRICES:
        try:
            with np.errstate(all="ignore"):
                expected = function(a)
        except ValueError as error:
            with pytest.raises(type(error), match=re.escape(str(error))):
                compiled(a)
        else:
            assert_same(compiled(a), expected)


def test_lapack_decides_whether_a_tiny_matrix_is_singular():
    def inverse_or_zeros(a):
        try:
            return np.sign(la.inv(a))
        except la.LinAlgError:
            return np.zeros_like(a)

    agree(inverse_or_zeros, (SINGULAR,), (SINGULAR / 10,), (SINGULAR.T.copy(),))


def test_stacks_of_complex64_are_computed_in_double():
    def factors(a):
        return la.solve(a, a[:1].mT), la.slogdet(a), la.eigvals(a)

    stack = _random.normal(size=(2, 3, 3, 2)) @ [1, 1j] + 3 * np.eye(3)
    agree(factors, (stack.astype(np.complex64),), (stack[:0].astype(np.complex64),))


def test_matrix_functions_are_real_if_they_can_be():
    agree(lambda a: (sl.sqrtm(a), sl.logm(a)), (positive(MATRICES[0]),), (np.diag([-4.0, 1]),))


@pytest.mark.filterwarnings("ignore:The `disp` argument")
@pytest.mark.skipif(np.lib.NumpyVersion(scipy.__version__) >= "1.18.0", reason="SciPy dropped it")
def test_matrix_functions_can_estimate_their_errors():
    agree(lambda a: (sl.sqrtm(a, disp=False), sl.logm(a, disp=False)), (MATRICES[0] + 1j,))


def test_rq_has_the_signs_of_lapack():
    wide, tall = (_random.normal(size=(*shape, 2)) @ [1, 1j] for shape in ((2, 4), (4, 2)))
    agree(lambda a: (sl.rq(a), sl.rq(a, mode="economic"), sl.rq(a, mode="r")), (wide,), (tall,))


def test_routines_that_are_made_of_others():
    def routines(a):
        fit = sl.orthogonal_procrustes(a, a[::-1] ** 2)
        return fit, sl.pinvh(a[:3], lower=False), sl.hankel(a[0]), sl.hankel(a[:, 0], a[1])

    agree(routines, (MATRICES[2],))


def test_large_complex_products():
    a = _random.normal(size=(20, 30, 2)) @ [1, 1j]
    agree(lambda a: (a @ a.T, a.real.T @ a), (a,))


def test_a_size_past_32_bits_raises():
    with pytest.raises(OverflowError, match="int32"):
        tanoak.jit(lambda a: la.qr(a).R)(np.zeros((2**31, 0)))


def log_determinant(a):
    return la.slogdet(a).logabsdet


@on_both_backends
def test_printed_ir_runs_and_keeps_its_rules(backend):
    a = _random.normal(size=(13, 13))
    text = tanoak.jit(log_determinant).ir(a)
    slope = run(text, "log_determinant", a, [], backend=backend, gradient=["a"])
    np.testing.assert_allclose(slope, la.inv(a).T)


def test_scipy_is_imported_only_for_lapack(tmp_path):
    (tmp_path / "script.py").write_text(
        "import sys, numpy as np, tanoak\n"
        "tanoak.grad(lambda a: np.linalg.norm(a @ a) + np.linalg.norm(a, 1))(np.eye(2))\n"
        "print('scipy' in sys.modules)\n"
        "tanoak.jit(lambda a: np.linalg.eigvalsh(a))(np.eye(2))\n"
        "print('scipy' in sys.modules)\n"
    )
    assert output_of(sys.executable, tmp_path / "script.py").split() == ["False", "True"]


MAIN = """
#include <stdio.h>
#include "program.h"

int main(void) {
    tanoak_context *context = tanoak_context_new();
    double numbers[16][16] = {{0}};
    for (int i = 0; i < 16; i++) numbers[i][15 - i] = 2 + i;
    tk_memref_NxNxf64 a = {&numbers[0][0], {16, 16}, NULL};
    tk_tensor_NxNxf64 slope;
    if (tk_log_determinant_gradient(context, a, (tk_tuple){0}, &slope) != TANOAK_OK) return 1;
    printf("%g %g", slope.data[15], slope.data[2 * 16 + 13]);
    return 0;
}
"""


@needs("cc")
def test_an_exported_object_links_with_the_systems_lapack(tmp_path):
    libraries = "-llapack", "-lblas", "-lm", "-pthread"
    probe = attempt("cc", "-xc", "-", *libraries, "-o", tmp_path / "probe", input="int main(){}")
    if probe.returncode:
        pytest.skip("not installed: LAPACK")
    (tmp_path / "main.c").write_text(MAIN)
    text = tanoak.jit(log_determinant).ir(np.eye(2))
    for target, file in (("header", "program.h"), ("object", "program.o")):
        option = f'{target}{{gradient="log_determinant:a"}}'
        output_of("tanoak-opt", "-t", option, "-o", tmp_path / file, input=text)
    output_of(
        "cc", tmp_path / "main.c", tmp_path / "program.o", *libraries, "-o", tmp_path / "main"
    )
    assert output_of(tmp_path / "main") == "0.5 0.25"
