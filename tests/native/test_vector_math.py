"""The fast-math functions against NumPy at a higher precision."""

import re

import numpy as np
import pytest
from machine_code import DTYPES, call, library_of
from tanoak.backend.target import host_target, optimize, target_machine

MOST_ULPS = {"exp": 1.5, "expm1": 2.5, "log": 1.5, "log1p": 2, "tanh": 4, "sin": 3.5, "cos": 3.5}

MAP = """
func.func @{name}_{type}(%xs: !core.ref, %ys: !core.ref) {{
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %n = core.length %xs
  scf.for %i = %0 to %n step %1 {{
    %x = core.load %xs[%i] slot 0 of <{type}> frozen : {type}
    %y = math.{name} %x : {type}
    core.store %y, %ys[%i] slot 0 of <{type}> first : {type}
  }} {{core.independent}}
  func.return
}}
"""
CASES = [(name, type) for name in MOST_ULPS for type in ("f32", "f64")]


@pytest.fixture(scope="module")
def library():
    return library_of("".join(MAP.format(name=n, type=t) for n, t in CASES), fast_math=True)


def samples(dtype):
    random, info = np.random.default_rng(0), np.finfo(dtype)
    edges = [0, 1, np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal, np.log(info.max)]
    any_bits = np.frombuffer(random.bytes(200_000), dtype)
    ranges = [random.uniform(0, top, 25_000) for top in (1e-3, 1, 3, 40, 110, 760, 2e3, 1e6)]
    ranges += [np.arange(0, top, step) * np.pi / 2 for top, step in ((1300, 1), (660_000, 13))]
    with np.errstate(all="ignore"):
        sizes = np.concatenate([edges, any_bits, *ranges]).astype(dtype)
    return np.concatenate([sizes, -sizes])


@pytest.mark.parametrize(("name", "type"), CASES)
def test_error_and_special_values(library, name, type):
    xs = samples(DTYPES[type])
    ys = np.empty_like(xs)
    call(library, f"{name}_{type}", xs, ys)
    with np.errstate(all="ignore"):
        exact = getattr(np, name)(xs.astype(np.longdouble))
        rounded = exact.astype(xs.dtype)
        finite = np.isfinite(rounded)
        ulps = abs(ys - exact)[finite] / np.spacing(abs(rounded[finite]))
    print(f"{name} {type}: {ulps.max():.2f} ulp")
    assert ulps.max() <= MOST_ULPS[name]
    np.testing.assert_array_equal(ys[~finite], rounded[~finite])
    np.testing.assert_array_equal(np.signbit(ys[finite]), np.signbit(rounded[finite]))


@pytest.mark.parametrize("name", ["sin", "cos"])
def test_loops_call_the_vector_form(name):
    text = library_of(MAP.format(name=name, type="f64"), fast_math=True).llvm
    optimised = str(optimize(text, target_machine(host_target())))
    assert re.search(rf"call .* x double> @tanoak.{name}.v", optimised)


@pytest.mark.parametrize("name", ["exp", "expm1", "log", "log1p", "tanh"])
def test_loops_vectorise_with_no_call(name):
    text = library_of(MAP.format(name=name, type="f64"), fast_math=True).llvm
    optimised = str(optimize(text, target_machine(host_target())))
    assert " x double>" in optimised
    assert f"{name}(" not in optimised and f"{name}.f64" not in optimised
