"""FFTs and sorting, which call SciPy and NumPy: their values, derivatives and printed IR."""

import numpy as np
import pytest
import tanoak
from both_ways import agreeing, check_gradient
from numpy.testing import assert_allclose
from running import on_both_backends, run
from scipy import fft, fftpack, special
from scipy.spatial import distance_matrix

_random = np.random.default_rng(0)
CUBE = _random.normal(size=(3, 4, 5))
TIES = _random.integers(0, 40, (20, 15)).astype(float)


@agreeing((CUBE, 7), (CUBE[:, ::-1], 2))
def test_transforms(x, n: int):
    z = x + 1j * x[::-1]
    return (
        (np.fft.fft(x), np.fft.ifft(z, n, 0, "ortho"), np.fft.hfft(z), np.fft.ihfft(x, n)),
        (np.fft.rfft2(x, norm="forward"), np.fft.irfftn(z, (n, -1), [2, 0]), np.fft.fft([1, 2])),
        (np.fft.fftn(z, axes=(0, 0)), fft.ifftn(x, (n, 3)), fft.hfft2(x), fft.dct(z, 3, n)),
        (fft.idstn(x, 2, axes=(0, 2), norm="ortho"), fft.dct(x.astype(np.float32), 1)),
    )


@agreeing((CUBE[0].astype(np.float32),))
def test_single_precision_stays_single(x):
    return np.fft.fft(x), fft.irfft(fft.rfft(x))


def test_the_cotangent_of_a_transform_is_its_transpose():
    def mixed(x, kind: int):
        half = np.fft.rfft2(x, norm="ortho") * (1 + 2j)
        waves = np.fft.irfft2(half, (3, 4 + kind)), np.fft.ifft(np.fft.fft(x, 7) * 1j, axis=0).imag
        reals = fft.dctn(x, kind), fft.idst(x, kind), fft.dct(x, kind, norm="ortho")
        return np.concatenate((*waves, *reals), 1)

    for kind in (1, 2, 3, 4):
        x = CUBE[:, :, 0].copy()
        seed = _random.normal(size=mixed(x, kind).shape)
        expected = [np.sum(seed * mixed(e.reshape(x.shape), kind)) for e in np.eye(x.size)]
        assert_allclose(tanoak.vjp(mixed, (x, kind), seed)[1][0].ravel(), expected, atol=1e-11)


@pytest.mark.parametrize("axes", [(0, 2), (2, 1), (1, 1)])
def test_the_cotangent_of_a_step_in_fourier_space(axes):
    def step(x, first: int, second: int):
        spectrum = np.fft.fft2(x, axes=(first, second)) * (CUBE + 1j * CUBE[::-1])
        return np.fft.ifft2(spectrum, axes=(first, second)).real

    seed = _random.normal(size=CUBE.shape)
    expected = [np.sum(seed * step(e.reshape(CUBE.shape), *axes)) for e in np.eye(CUBE.size)]
    assert_allclose(tanoak.vjp(step, (CUBE, *axes), seed)[1][0].ravel(), expected, atol=1e-11)


def test_the_hessian_of_a_spectrums_energy_is_parsevals():
    curvature = tanoak.hessian(lambda x: np.sum(abs(np.fft.fft(x)) ** 2))(CUBE[0, 0])
    assert_allclose(curvature, 10 * np.eye(5), atol=1e-12)


def test_a_transform_of_no_points_raises():
    with pytest.raises(ValueError, match="at least one point"):
        tanoak.jit(lambda x: np.fft.fft(x))(np.zeros(0))


@agreeing((np.where(TIES == 3, np.nan, TIES),), (TIES[:3, :4] + 0,))
def test_sorting(a):
    unsigned, in_place = (np.nan_to_num(a) * 6).astype(np.uint8), a.copy()
    in_place.sort(0)
    return (
        (np.sort(a), np.sort(unsigned, None), np.sort(a > 9), in_place, np.sort(a * 1j)),
        (np.argsort(a, 0, "stable"), unsigned.argsort(stable=True), np.partition(a, 2)[:, 2]),
        (np.median(a, 1), np.quantile(unsigned, 0.3), np.unique(unsigned, True)),
    )


def test_ties_in_a_long_sort_keep_their_order():
    weights = _random.normal(size=TIES.shape)

    def loss(a, w):
        return np.sum(np.sort(a, 0) ** 2 * w)

    expected = np.empty_like(TIES)
    np.put_along_axis(expected, np.argsort(TIES, 0, stable=True), weights, 0)
    slope, curvature = tanoak.jvp(tanoak.grad(loss), (TIES, weights), (TIES * 0 + 1, None))
    assert_allclose(slope, 2 * TIES * expected)
    assert_allclose(curvature, 2 * expected)


def test_the_median_of_many_ties_is_the_one_that_a_stable_sort_chooses():
    x = TIES.ravel()[1:]
    value, slope = tanoak.value_and_grad(lambda x: np.median(x))(x)
    assert value == np.median(x)
    assert slope.tolist() == np.eye(len(x))[np.argsort(x, stable=True)[len(x) // 2]].tolist()


def spectrum(x):
    return special.jv(0.5, abs(np.fft.rfft(np.sort(x)))) + special.airy(x[0])[0]


@on_both_backends
def test_printed_ir_runs(backend):
    x = TIES.ravel() / 10
    found = run(tanoak.jit(spectrum).ir(x), "spectrum", x, [], backend=backend)
    assert_allclose(found, spectrum(x), atol=1e-12)


def test_older_spellings_of_transforms_and_distances():
    def f(points):
        distances = distance_matrix(points, 2 * points[:2]) + distance_matrix(
            points, -points[1:], 1
        )
        return np.sum(fftpack.dct(distances, norm="ortho")[:, 0] * fftpack.dst(distances, 3)[:, 1])

    check_gradient(f, np.array([[0.3, 1.0], [1.1, -0.4], [0.7, 2.5]]))
