"""What the back end tells LLVM about loops must be true, and enough to vectorise them."""

import numpy as np
import pytest
from machine_code import call, library_of
from tanoak.backend.target import host_target, optimize, target_machine

LOOP = """
func.func @f(%a: !core.ref, %b: !core.ref, %n: index, %shift: index) -> f64 {{
  %0 = arith.constant 0 : index
  %1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  {before}
  %total = scf.for %i = %0 to %n step %1 iter_args(%s = %zero) -> (f64) {{
    {body}
  }} {attributes}
  {after}
  func.return %total : f64
}}
"""


def loop(body, before="", after="", independent=False):
    attributes = "{core.independent}" * independent
    return library_of(LOOP.format(body=body, before=before, after=after, attributes=attributes))


def optimised(library):
    return str(optimize(library.llvm, target_machine(host_target())))


SUM = """
%x = core.load %a[%i] slot 0 of <f64> frozen : f64
%y = core.scale %x, %x : f64
%next = arith.addf %s, %y : f64
scf.yield %next : f64
"""


def test_only_an_independent_sum_is_regrouped():
    assert "vector.reduce.fadd" in optimised(loop(SUM, independent=True))
    terms = np.array([1e8] + [1.0] * 99)
    assert call(loop(SUM), "f", terms, terms, 100, 0) == 1e16


def test_frozen_loads_and_fresh_arrays_need_no_overlap_test():
    body = """
    %x = core.load %a[%i] slot 0 of <f64> frozen : f64
    %old = core.load %b[%i] slot 0 of <f64> : f64
    %new = arith.addf %old, %x : f64
    core.store %new, %b[%i] slot 0 of <f64> : f64
    core.store %old, %fresh[%i] slot 0 of <f64> : f64
    scf.yield %s : f64
    """
    text = optimised(loop(body, before="%fresh = core.alloc %n of <f64>"))
    assert "store <" in text and "memcheck" not in text


def test_a_loop_of_pushes_vectorises():
    body = """
    %x = core.load %a[%i] slot 0 of <f64> frozen : f64
    %y = arith.mulf %x, %x : f64
    core.push %tape "y" (%y : f64)
    scf.yield %s : f64
    """
    assert "fmul <" in optimised(loop(body, before="%tape = core.new_tape"))


@pytest.mark.parametrize("shift", [0, 1, 2])
def test_overlapping_additions_all_land(shift):
    body = """
    %one = arith.constant 1.0 : f64
    %j = arith.addi %i, %shift : index
    %x = core.load %a[%i] slot 0 of <f64> : f64
    %more_x = arith.addf %x, %one : f64
    core.store %more_x, %a[%i] slot 0 of <f64> : f64
    %y = core.load %a[%j] slot 0 of <f64> : f64
    %more_y = arith.addf %y, %one : f64
    core.store %more_y, %a[%j] slot 0 of <f64> : f64
    scf.yield %s : f64
    """
    counts = np.zeros(200 + shift)
    call(loop(body, independent=True), "f", counts, counts, 200, shift)
    assert counts.sum() == 400


def test_a_deep_nest_compiles():
    depth = 200
    heads = (
        f"%r{n} = scf.for %i{n} = %0 to %n step %1 iter_args(%x{n + 1} = %x{n}) -> (f64) {{"
        for n in range(depth)
    )
    tails = (f"scf.yield %r{n + 1} : f64 }}" for n in reversed(range(depth)))
    innermost = f"%r{depth} = arith.addf %x{depth}, %x0 : f64"
    body = ["%x0 = arith.constant 1.5 : f64", *heads, innermost, *tails, "scf.yield %r0 : f64"]
    assert call(loop("\n".join(body)), "f", 0, 0, 1, 0) == 3
