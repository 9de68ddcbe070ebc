"""The functions that have vector forms, against NumPy at a higher precision."""

import math
import re
from functools import cache

import numpy as np
import pytest
import tanoak
from machine_code import DTYPES, call, library_of
from running import module_of
from tanoak.backend.native import llvm_text
from tanoak.backend.runtime.vector_math import FUNCTIONS
from tanoak.backend.target import Target, host_target, object_code, optimize, target_machine

MOST_ULPS = 2
ROOT_PI = np.sqrt(4 * np.arctan(np.longdouble(1)))
TYPES = ("f32", "f64")
EXPONENTS = (-32, -7, -6, -2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2, 2.5, 3, 5, 12, 32)

MAP = """
func.func @{label}(%xs: !core.ref, %ys: !core.ref, %zs: !core.ref) {{
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %n = core.length %xs
  %exponent = arith.constant {exponent:e} : {type}
  scf.for %i = %0 to %n step %1 {{
    %x = core.load %xs[%i] slot 0 of <{type}> frozen : {type}
    %y = core.load %ys[%i] slot 0 of <{type}> frozen : {type}
    %z = math.{op} {flags} : {type}
    core.store %z, %zs[%i] slot 0 of <{type}> first : {type}
  }} {{core.independent{cold}}}
  func.return
}}
"""


def loop(label, op, type, exponent=0, flags="fastmath<afn>", cold=""):
    return MAP.format(label=label, op=op, type=type, exponent=exponent, flags=flags, cold=cold)


def op_of(name):
    return {"pow": "powf %x, %y", "atan2": "atan2 %x, %y"}.get(name, f"{name} %x")


@cache
def functions(type):
    """A cold loop is not vectorised."""
    loops = [loop(name, op_of(name), type) for name in FUNCTIONS]
    loops += [loop(f"scalar_{name}", op_of(name), type, cold=", core.cold") for name in FUNCTIONS]
    loops += [loop(f"power{k}", "powf %x, %exponent", type, p) for k, p in enumerate(EXPONENTS)]
    return library_of("".join(loops))


def mapped(library, name, xs, ys=None):
    zs = np.empty_like(xs)
    call(library, name, xs, xs if ys is None else ys, zs)
    return zs


def edges(dtype):
    info = np.finfo(dtype)
    sizes = [0, 0.5, 1, 2, 3, np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal]
    sizes = np.array([*sizes, np.log(info.max), 1 + info.eps, 1 - info.epsneg, 1 / info.eps], dtype)
    return np.concatenate([sizes, -sizes])


@cache
def samples(dtype):
    random = np.random.default_rng(0)
    any_bits = np.frombuffer(random.bytes(80_000), dtype)
    tops = (1e-3, 0.3, 0.6, 1, 1.5, 3, 7, 40, 110, 760, 3e4, 1e9)
    ranges = [random.uniform(0, top, 4000) for top in tops]
    ranges += [np.arange(0, top, step) * np.pi / 2 for top, step in ((21_000, 7), (6e8, 200_003))]
    with np.errstate(all="ignore"):
        sizes = np.concatenate([any_bits, *ranges]).astype(dtype)
    return np.concatenate([edges(dtype), sizes, -sizes])


def arguments(name, dtype):
    xs, random = samples(dtype), np.random.default_rng(1)
    if FUNCTIONS[name].arity == 1:
        return (xs,)
    with np.errstate(all="ignore"):
        # Powers that span the whole range of the type, and angles all round the circle.
        spanning = np.log(np.finfo(dtype).max) / np.log(abs(xs)) if name == "pow" else 3 * xs
        related = (spanning * random.uniform(-1.1, 1.1, len(xs))).astype(dtype)
    firsts, seconds = (each.ravel() for each in np.meshgrid(edges(dtype), edges(dtype)))
    whole = random.integers(-40, 40, len(xs)).astype(dtype)
    return np.concatenate([firsts, xs, xs]), np.concatenate([seconds, related, whole])


def erf_series(x):
    total = term = x
    for k in range(1, 30):
        term = term * 2 * x * x / (2 * k + 1)
        total = total + term
    return total * np.exp(-x * x) / ROOT_PI * 2


def erfc_fraction(x):
    """For x from 1 on. Its first 24 bits have an exact square."""
    fraction = x = np.minimum(x, 30)
    for k in range(260, 0, -1):
        fraction = x + k / 2 / fraction
    head = x.astype(np.float32).astype(x.dtype)
    return np.exp(-head * head) * np.exp((head - x) * (head + x)) / fraction / ROOT_PI


def precise_erf(x):
    return np.piecewise(
        x, [abs(x) < 1], [erf_series, lambda x: np.copysign(1 - erfc_fraction(abs(x)), x)]
    )


def precise_erfc(x):
    return np.piecewise(x, [x >= 1], [erfc_fraction, lambda x: 1 - precise_erf(x)])


def largest_error(found, function, *operands):
    """In units in the last place. Zeros, infinities and NaN must be the same."""
    with np.errstate(all="ignore"):
        exact = function(*(each.astype(np.longdouble) for each in operands))
        rounded = exact.astype(found.dtype)
        finite = np.isfinite(rounded)
        ulps = abs(found - exact)[finite] / np.spacing(abs(rounded[finite]))
    np.testing.assert_array_equal(found[~finite], rounded[~finite])
    np.testing.assert_array_equal(found[exact == 0], 0)
    np.testing.assert_array_equal(np.signbit(found[finite]), np.signbit(rounded[finite]))
    return ulps.max()


def reference(name):
    return {"erf": precise_erf, "erfc": precise_erfc}.get(name) or getattr(np, name)


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_error_and_special_values(name, type):
    operands = arguments(name, DTYPES[type])
    error = largest_error(mapped(functions(type), name, *operands), reference(name), *operands)
    print(f"{name} {type}: {error:.2f} ulp")
    assert error <= MOST_ULPS


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_lane_and_a_scalar_get_the_same_bits(name, type):
    operands = arguments(name, DTYPES[type])
    lanes, scalars = (mapped(functions(type), n, *operands) for n in (name, f"scalar_{name}"))
    np.testing.assert_array_equal(lanes, scalars)


@pytest.mark.parametrize("type", TYPES)
def test_constant_powers(type):
    xs = samples(DTYPES[type])[::3]
    xs = np.concatenate([edges(xs.dtype), xs])
    for k, exponent in enumerate(EXPONENTS):
        found = mapped(functions(type), f"power{k}", xs)
        assert largest_error(found, np.pow, xs, np.full_like(xs, exponent)) <= MOST_ULPS, exponent


@pytest.mark.parametrize("type", TYPES)
def test_results_that_a_float_can_hold_are_exact(type):
    dtype, library = DTYPES[type], functions(type)
    info = np.finfo(dtype)
    whole = np.arange(info.minexp - info.nmant, info.maxexp)
    twos = np.ldexp(dtype(1), whole)
    np.testing.assert_array_equal(mapped(library, "exp2", whole.astype(dtype)), twos)
    np.testing.assert_array_equal(mapped(library, "log2", twos), whole)
    whole = np.arange(-37, 39) if type == "f32" else np.arange(-307, 309)
    tens = np.array([f"1e{n}" for n in whole]).astype(dtype)
    np.testing.assert_array_equal(mapped(library, "log10", tens), whole)
    cases = [
        (x, n, x**n) for x in range(-99, 100) for n in range(54) if abs(x**n) < 2 << info.nmant
    ]
    cases += [(x * x, 0.5, x) for x in range(4000)]
    xs, ys, powers = np.array(cases, dtype).T.copy()
    np.testing.assert_array_equal(mapped(library, "pow", xs, ys), powers)
    roots = np.arange(-255, 256).astype(dtype)
    np.testing.assert_array_equal(mapped(library, "cbrt", roots * roots * roots), roots)
    for name in ("exp", "cos", "cosh", "erfc"):
        assert mapped(library, name, np.zeros(1, dtype)) == 1


@pytest.mark.parametrize("type", TYPES)
def test_results_stay_in_range(type):
    dtype, library = DTYPES[type], functions(type)
    quarters = (np.arange(2000)[:, None] * np.pi / 2 + np.linspace(-1e-3, 1e-3, 21)).ravel()
    xs = np.concatenate([samples(dtype), quarters.astype(dtype)])
    limits = dict.fromkeys(("sin", "cos", "tanh", "erf"), 1)
    for name, limit in (limits | {"atan": np.pi / 2, "asin": np.pi / 2, "acos": np.pi}).items():
        assert np.nanmax(abs(mapped(library, name, xs))) <= dtype(limit), name
    for name, least in {"exp": 0, "exp2": 0, "expm1": -1, "cosh": 1, "acos": 0}.items():
        assert np.nanmin(mapped(library, name, xs)) >= least, name


@pytest.mark.skipif(not host_target().is_x86, reason="needs an x86 CPU")
def test_errors_on_a_cpu_with_no_fused_multiply_add(monkeypatch):
    monkeypatch.setenv("TANOAK_CPU", "x86-64")
    names = [name for name, function in FUNCTIONS.items() if not function.needs_fma]
    library = library_of("".join(loop(n + t, op_of(n), t) for n in names for t in TYPES))
    for name in names:
        for type in TYPES:
            operands = [each[::2].copy() for each in arguments(name, DTYPES[type])]
            error = largest_error(
                mapped(library, name + type, *operands), reference(name), *operands
            )
            assert error <= MOST_ULPS, (name, type)


@pytest.mark.skipif(not host_target().has_fma, reason="needs a fused multiply-add")
@pytest.mark.parametrize("type", TYPES)
def test_loops_call_the_vector_forms(type):
    optimised = str(optimize(functions(type).llvm, target_machine(host_target())))
    assert set(re.findall(r"call .*> @tanoak\.(\w+)\.v", optimised)) == set(FUNCTIONS)


@pytest.mark.parametrize(
    "target", [Target("x86_64-linux-gnu", "x86-64-v3"), Target("aarch64-linux-gnu")]
)
def test_exported_code_holds_its_vector_forms(target):
    text = llvm_text(module_of(loop("f", op_of("pow"), "f64")), target=target)
    assert re.search(r"call .*> @tanoak\.pow\.v", str(optimize(text, target_machine(target))))
    assert b"tanoak.pow.v" in object_code(text, 1, target)


def test_an_op_with_no_flag_gives_what_libm_does():
    names = ("exp", "log", "sin", "tanh")
    library = library_of("".join(loop(name, op_of(name), "f64", flags="") for name in names))
    xs = np.linspace(0.01, 9, 2000)
    for name in names:
        assert list(mapped(library, name, xs)) == list(map(getattr(math, name), xs))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_tanh_of_fast_math(dtype):
    compiled = tanoak.jit(lambda x: np.tanh(x), fastmath=True)
    sizes = np.geomspace(1e-8, 40, 200_000)
    x = np.concatenate((sizes, -sizes)).astype(dtype)
    exact = np.tanh(x.astype(np.longdouble))
    assert np.max(np.abs((compiled(x) - exact) / np.spacing(exact.astype(dtype)))) < 3
    special = np.array([0, np.inf, -np.inf, np.nan], dtype)
    np.testing.assert_array_equal(compiled(special), [0, 1, -1, np.nan])
