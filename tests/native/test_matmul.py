"""Every kernel against NumPy, on small integers so that the order of the sums does not matter."""

import itertools
import platform

import numpy as np
import pytest
from machine_code import DTYPES, call, library_of

PRODUCT = """
func.func @{name}({sizes} %c: !core.ref, %c0: index, %c1: index, %a: !core.ref, %a0: index,
    %a1: index, %b: !core.ref, %b0: index, %b1: index) {{
  %0 = arith.constant 0 : index
  {constants}
  core.matmul {strong} [%m, %n, %k] (%c, %0, %c0, %c1)
      (%a, %0, %a0, %a1) (%b, %0, %b0, %b1) : {type}
  func.return
}}
"""
SIZES = "%m: index, %n: index, %k: index,"
TINY = "\n".join(f"%{name} = arith.constant {n} : index" for name, n in zip("mnk", (2, 3, 4)))  # noqa: B905

SHAPES = [
    *itertools.product((1, 3, 16, 45), repeat=3),
    *itertools.permutations((1, 150, 301)),
    *itertools.permutations((0, 1, 5)),
    (243, 19, 260),
    (19, 70, 2),
    (2, 64, 4),
]


@pytest.fixture(
    scope="module", params=[("f64", ""), ("f32", ""), ("f80", ""), ("f64", "x86-64")], ids=str
)
def kernels(request):
    type, cpu = request.param
    if (cpu or type == "f80") and platform.machine() != "x86_64":
        pytest.skip("needs x86-64")
    source = "".join(
        PRODUCT.format(name=name, sizes=sizes, constants=constants, strong=strong, type=type)
        for name, sizes, constants, strong in [
            ("plain", SIZES, "", ""),
            ("strong", SIZES, "", "strong"),
            ("tiny", "", TINY, "strong"),
        ]
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TANOAK_CPU", cpu)
        return library_of(source), DTYPES[type]


def check(kernels, name, shape, orders, special=False):
    (library, dtype), (m, n, k) = kernels, shape
    random = np.random.default_rng(m + n + k)
    c, a, b = matrices = [
        random.integers(-2, 3, size).astype(dtype, order=order)
        for size, order in zip([(m, n), (m, k), (k, n)], orders, strict=True)
    ]
    for factor, value in [(a, np.inf), (b, np.nan)] if special else []:
        if factor.size:
            factor.flat[random.integers(factor.size)] = value
    with np.errstate(invalid="ignore"):
        terms = a[:, :, None] * b
        if name != "plain":
            terms[(a[:, :, None] == 0) | (b == 0)] = 0
        expected = c + terms.sum(axis=1)
    views = [x for each in matrices for x in (each, *(s // each.itemsize for s in each.strides))]
    call(library, name, *(() if name == "tiny" else shape), *views)
    assert np.array_equal(c, expected, equal_nan=True), (shape, orders)


@pytest.mark.parametrize(("name", "special"), [("plain", False), ("plain", True), ("strong", True)])
def test_products(kernels, name, special):
    every_order = list(itertools.product("CF", repeat=3))
    for shape in SHAPES[:20] if kernels[1] is np.longdouble else SHAPES:
        for orders in every_order[::3] if np.prod(shape) > 10**5 else every_order:
            check(kernels, name, shape, orders, special)


def test_a_target_with_no_unit_stride(kernels):
    (library, dtype), (m, n, k) = kernels, (70, 67, 9)
    a, b = (np.arange(k * size).reshape(size, k).astype(dtype) % 5 for size in (m, n))
    c = np.ones((m, n, 2), dtype)
    call(library, "plain", m, n, k, c, 2 * n, 2, a, k, 1, b, 1, k)
    assert np.array_equal(c, np.stack([1 + a @ b.T, np.ones((m, n))], axis=-1))


def test_rows_of_the_target_that_overlap(kernels):
    library, dtype = kernels
    for m, n in [(40, 9), (9, 40)]:
        a, b, c = np.arange(m, dtype=dtype), np.arange(n, dtype=dtype), np.zeros(m + n - 1, dtype)
        call(library, "plain", m, n, 1, c, 1, 1, a, 1, 1, b, 1, 1)
        assert np.array_equal(c, np.convolve(a, b))


def test_tiny_products(kernels):
    check(kernels, "tiny", (2, 3, 4), "CFC", special=True)


@pytest.mark.parametrize("shape", [(20, 20, 1), (20, 1, 20), (20, 20, 20)])
def test_all_rows_land_on_a_target_of_stride_zero(kernels, shape):
    (library, dtype), (m, n, k) = kernels, shape
    c, a, b = np.zeros(n, dtype), np.ones((m, k), dtype), np.ones((k, n), dtype)
    call(library, "plain", m, n, k, c, 0, 1, a, k, 1, b, n, 1)
    assert (c == m * k).all()
