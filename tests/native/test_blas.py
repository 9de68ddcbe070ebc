"""Large matrix products go to BLAS, in any layout, and small ones do not import it."""

import subprocess
import sys

import numpy as np
import pytest
import tanoak

RNG = np.random.default_rng(0)
LAYOUTS = {
    "rows": lambda a: a,
    "columns": np.asfortranarray,
    "part": lambda a: np.pad(a, 3)[3:-3, 3:-3],
    "strided": lambda a: np.repeat(a, 2, 1)[:, ::2],
    "reversed": lambda a: a[::-1].copy()[::-1],
}


def product_and_sum(a, b, weights):
    product = a @ b
    return np.sum(np.where(weights == 0, 0, product * weights)), product


slopes = tanoak.value_and_grad(product_and_sum, wrt=(0, 1), has_aux=True)


def small_integers(dtype, *shapes):
    """Their sums are exact in any order."""
    return [RNG.integers(-3, 4, shape).astype(dtype) for shape in shapes]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_products_and_their_cotangents_in_every_layout(dtype):
    a, b, w = small_integers(dtype, (190, 210), (210, 230), (190, 230))
    for left in LAYOUTS.values():
        for right in LAYOUTS.values():
            (_, product), (da, db) = slopes(left(a), right(b), w)
            for found, expected in [(product, a @ b), (da, w @ b.T), (db, a.T @ w)]:
                np.testing.assert_array_equal(found, expected)


def test_an_unused_infinity_stays_out_of_the_cotangents():
    a, b, w = small_integers(np.float64, (190, 210), (210, 230), (190, 230))
    w[:, 7], expected = 0, np.delete(w, 7, 1) @ np.delete(b, 7, 1).T
    b[5, 7] = np.inf
    np.testing.assert_array_equal(slopes(a, b, w)[1][0], expected)


def test_scipy_is_imported_by_the_first_large_product(tmp_path):
    (tmp_path / "products.py").write_text(
        "import sys, numpy as np, tanoak\n"
        "square = tanoak.jit(lambda a: a @ a)\n"
        "for n in (100, 300):\n"
        "    print(square(np.ones((n, n)))[0, 0], 'scipy' in sys.modules)\n"
    )
    output = subprocess.check_output([sys.executable, tmp_path / "products.py"], text=True)
    assert output.split() == ["100.0", "False", "300.0", "True"]
