"""Cutting functions into pieces changes no result, and bounds what LLVM is given at once."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from machine_code import call, library_of
from running import assert_close, module_of, run
from tanoak.backend.llvm import outlining
from tanoak.backend.native import llvm_text
from tanoak.passes.pipeline import run_passes

NATIVE = Path(__file__).parent.parent / "native" / "programs"


@pytest.fixture(params=[0, 150], ids=["unoptimised", "mixed"])
def tiny_pieces(request, monkeypatch):
    limits = {"_HEAVIEST_WHOLE": 6, "_HEAVIEST_RUN_ONCE": 6, "_HEAVIEST_PIECE": 3}
    for name, limit in (limits | {"_DEEPEST_NEST": 1, "_BUDGET": request.param}).items():
        monkeypatch.setattr(outlining, name, limit)


def loops(count, nested):
    """`count` loops, in a row or one inside another. Each step of the innermost takes a sine."""
    opening = "%r{0} = scf.for %i{0} = %c0 to %n step %c1 iter_args(%a{0} = {1}) -> (f64) {{"
    lines = ["%c0 = arith.constant 0 : index", "%c1 = arith.constant 1 : index"]
    if nested:
        lines += [opening.format(k, f"%a{k - 1}" if k else "%x") for k in range(count)]
        lines += [f"%r{count} = math.sin %a{count - 1} : f64"]
        lines += [f"scf.yield %r{k + 1} : f64 }}" for k in reversed(range(count))]
    else:
        body = " %s = math.sin %a{0} : f64\nscf.yield %s : f64 }}"
        lines += [(opening + body).format(k, f"%r{k - 1}" if k else "%x") for k in range(count)]
    lines += [f"return %r{0 if nested else count - 1} : f64 }}"]
    return "\n".join(["func.func @f(%x: f64, %n: index) -> f64 {", *lines])


@pytest.mark.parametrize(("nested", "steps"), [(False, 6), (True, 8)])
def test_a_gradient_in_pieces(tiny_pieces, nested, steps):
    x, slope = 0.7, 1.0
    for _ in range(steps):
        x, slope = math.sin(x), slope * math.cos(x)
    assert_close(run(loops(3, nested), "f", 0.7, 2, gradient="x", backend="native"), slope)


def test_threads_in_pieces(tiny_pieces):
    library, n = library_of((NATIVE / "parallel.mlir").read_text()), 20_001
    out = np.zeros(n)
    assert call(library, "work", n, out, n)[0] == pytest.approx(1 + n * (n - 1) / 14 - n // 2)
    assert np.array_equal(out, np.arange(n))


def test_recursion_in_pieces(tiny_pieces):
    library = library_of((NATIVE / "faults.mlir").read_text())
    assert call(library, "depth", 10**4) == 10**4
    assert call(library, "tail_calls", 3 * 10**7) == 1


@pytest.mark.parametrize(("count", "nested"), [(700, False), (200, True)])
def test_llvm_is_given_little_at_once(count, nested):
    module = module_of(loops(count, nested))
    run_passes(module, ["lower-to-native"])
    functions = re.findall(r"^define .*?^}", llvm_text(module), re.DOTALL | re.MULTILINE)
    assert max(text.count("!llvm.loop") for text in functions) < 20
    assert sum(text.count("!llvm.loop") for text in functions if "optnone" not in text) < 600


def test_small_callees_join_a_large_caller_which_is_cut_if_it_runs_once():
    count, type = 1_600, "(f64) -> f64"
    callee = "func.func private @g{}(%x: f64) -> f64 {{ %y = math.sin %x : f64 return %y : f64 }}"
    calls = " ".join(f"%y{k + 1} = func.call @g{k}(%y{k}) : {type}" for k in range(count))
    caller = f"func.func @f(%y0: f64) -> f64 {{ {calls} return %y{count} : f64 }}"
    module = module_of("\n".join([caller, *map(callee.format, range(count))]))
    run_passes(module, ["lower-to-native"])
    assert len(module.body.block.ops) == 1
    functions = re.findall(r"^define .*?^}", llvm_text(module), re.DOTALL | re.MULTILINE)
    assert 100 < max(text.count("llvm.sin") for text in functions) < 1_000


def test_an_op_that_moves_very_many_values_is_not_optimised():
    count = 6_000
    sines = " ".join(f"%y{k + 1} = math.sin %y{k} : f64" for k in range(count))
    values, types = ", ".join(f"%y{k}" for k in range(count)), ", ".join(["f64"] * count)
    module = module_of(f"""
        func.func @f(%y0: f64) -> !core.ref {{
          {sines}
          %all = core.record 0 ({values} : {types}) of <{types}>
          return %all : !core.ref
        }}""")
    run_passes(module, ["lower-to-native"])
    functions = re.findall(r"^define .*?^}", llvm_text(module), re.DOTALL | re.MULTILINE)
    assert "optnone" in max(functions, key=len)
    assert not any("optnone" in text for text in functions if "llvm.sin" in text)
