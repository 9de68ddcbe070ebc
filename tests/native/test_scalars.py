"""Every scalar op against the interpreter, which shares no code with the back end."""

import itertools
import platform

import numpy as np
import pytest
from machine_code import DTYPES, call, library_of
from running import module_of
from tanoak.backend.interpreter import Interpreter
from tanoak.backend.llvm.function import RULES
from tanoak.dialects.text import new_context
from xdsl.dialects.arith import CMPF_COMPARISON_OPERATIONS, CMPI_COMPARISON_OPERATIONS


def ops(dialect, names, operands, types="T"):
    return [(f"{dialect}.{name} {operands}", types) for name in names.split()]


# Each op is its text and its result types; T is the type of %a and %b.
FLOAT_OPS = [
    *ops("arith", "addf subf mulf divf remf maximumf minimumf maxnumf minnumf", "%a, %b : T"),
    *ops("math", "atan2 copysign powf", "%a, %b : T"),
    *ops("math", "absf acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc", "%a : T"),
    *ops("math", "exp exp2 expm1 floor log log10 log1p log2 round roundeven rsqrt", "%a : T"),
    *ops("math", "sin sinh sqrt tan tanh trunc", "%a : T"),
    *ops("math", "isnan isinf isfinite", "%a : T", "i1"),
    *((f"arith.cmpf {each}, %a, %b : T", "i1") for each in CMPF_COMPARISON_OPERATIONS),
    ("arith.negf %a : T", "T"),
    ("core.scale %a, %b : T", "T"),
    ("core.scale_tracked %a, %b, %true : T", "T"),
    ("core.scale_tracked %a absorbable, %b, %true : T", "T"),
    ("core.scale_tracked %a, %b absorbable, %false : T", "T"),
    ("math.fma %a, %b, %a : T", "T"),
    ("math.sincos %a : T", "T T"),
    ("math.clampf %a to [%b, %b] : T", "T"),
    ("math.fpowi %a, %odd : T, i32", "T"),
    ("arith.fptosi %a : T to i8", "i8"),
    ("arith.fptoui %a : T to i32", "i32"),
]
INTEGER_OPS = [
    *ops("arith", "addi subi muli andi ori xori maxsi minsi maxui minui", "%a, %b : T"),
    *ops("arith", "shli shrsi shrui", "%a, %b : T"),
    *ops("arith", "divsi divui remsi remui floordivsi ceildivsi ceildivui", "%a, %nonzero : T"),
    *ops("arith", "mulsi_extended mului_extended", "%a, %b : T", "T T"),
    *ops("arith", "index_cast index_castui", "%a : T to index", "index"),
    *ops("arith", "sitofp uitofp", "%a : T to f64", "f64"),
    *ops("math", "absi ctlz cttz ctpop", "%a : T"),
    *((f"arith.cmpi {each}, %a, %b : T", "i1") for each in CMPI_COMPARISON_OPERATIONS),
    ("arith.addui_extended %a, %b : T, i1", "T i1"),
    *((f'core.fits "{each}" %a, %b : T', "i1") for each in ("add", "sub", "mul")),
    ("math.ipowi %nonzero, %b : T", "T"),
]
CASTS = [
    ("arith.extsi %a : T to i64", "i64"),
    ("arith.extui %a : T to i64", "i64"),
    ("arith.trunci %a : T to i7", "i7"),
    ("arith.bitcast %a : T to f32", "f32"),
]
FLOAT_PRELUDE = """
%odd = arith.constant -3 : i32
%true = arith.constant true
%false = arith.constant false
"""
INTEGER_PRELUDE = """
%zero = arith.constant 0 : T
%one = arith.constant 1 : T
%is_zero = arith.cmpi eq, %b, %zero : T
%negated = arith.subi %zero, %a : T
%is_extreme = arith.cmpi eq, %a, %negated : T
%traps = arith.ori %is_zero, %is_extreme : i1
%nonzero = arith.select %traps, %one, %b : T
"""


def compare(type, prelude, cases, numbers):
    lines, results = [], []
    for n, (text, types) in enumerate(cases):
        named = [(f"%r{n}.{k}", each, text) for k, each in enumerate(types.split())]
        lines.append(f"{', '.join(name for name, _, _ in named)} = {text}")
        results += named
    names, types, texts = zip(*results, strict=True)
    returned = f"func.return {', '.join(names)} : {', '.join(types)}"
    body = "\n".join([prelude, *lines, returned])
    source = f"func.func @f(%a: T, %b: T) -> ({', '.join(types)}) {{{body}}}".replace("T", type)
    library, interpreter = library_of(source), Interpreter(module_of(source))
    for pair in itertools.product(numbers, repeat=2):
        found, expected = call(library, "f", *pair), interpreter.call("f", pair)
        for text, a, b in zip(texts, found, expected, strict=True):
            a = float(a) if type == "f80" else a  # The interpreter gives plain floats.
            assert a == b or (a != a and b != b), (text, pair)


@pytest.mark.parametrize("type", ["f32", "f64", "f80"])
def test_floats(type):
    if type == "f80" and platform.machine() != "x86_64":
        pytest.skip("needs x86-64")
    numbers = [0.0, -0.0, 0.5, -2.5, 1.0, 300.0, 2.0**-140, np.inf, -np.inf, np.nan]
    compare(type, FLOAT_PRELUDE, FLOAT_OPS, numbers)


@pytest.mark.parametrize("width", [7, 32, 64])
def test_integers(width):
    top = 1 << width - 1
    numbers = [0, 1, -1, 2, -2, 7, -7, width, top - 1, -top]
    compare(f"i{width}", INTEGER_PRELUDE, INTEGER_OPS + CASTS * (width == 32), numbers)


def test_truth_values():
    untrapping = [op for op in INTEGER_OPS if "%nonzero" not in op[0]]
    compare("i1", "", untrapping, [False, True])


def test_division_never_traps():
    library = library_of("""
        func.func @f(%a: i64, %b: i64) -> (i64, i64, i64) {
          %q = arith.floordivsi %a, %b : i64
          %r = arith.remsi %a, %b : i64
          %u = arith.divui %a, %b : i64
          func.return %q, %r, %u : i64, i64, i64
        }""")
    assert call(library, "f", -(2**63), -1) == [-(2**63), 0, 0]
    assert call(library, "f", 0, 0) == [0, 0, 0]


@pytest.mark.parametrize("width", [128, 200])
def test_wide_integers_divide(width):
    library = library_of(f"""
        func.func @f(%a: i64, %b: i64) -> i64 {{
          %x = arith.extsi %a : i64 to i{width}
          %y = arith.extsi %b : i64 to i{width}
          %square = arith.muli %x, %x : i{width}
          %rest = arith.remsi %square, %y : i{width}
          %r = arith.trunci %rest : i{width} to i64
          func.return %r : i64
        }}""")
    assert call(library, "f", 3**39, 10**18 + 9) == 3**78 % (10**18 + 9)


@pytest.mark.parametrize("text", ["0.1", "-0.0", "4.9406564584124654e-324", "0x7FF0000000000000"])
def test_float_constants_keep_their_value(text):
    library = library_of(f"""
        func.func @f() -> (f64, f32) {{
          %x = arith.constant {text} : f64
          %y = arith.truncf %x : f64 to f32
          func.return %x, %y : f64, f32
        }}""")
    expected = np.inf if text.startswith("0x") else float(text)
    found = call(library, "f")
    assert [x.tobytes() for x in found] == [DTYPES[t](expected).tobytes() for t in ("f64", "f32")]


def test_every_op_of_arith_and_math_has_a_rule():
    dialects = map(new_context().get_dialect, ("arith", "math"))
    assert {op.name for dialect in dialects for op in dialect.operations} <= RULES.keys()
