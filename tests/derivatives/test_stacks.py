"""`ad.jvp` with several directions, `ad.vjp` with several seeds, and `ad.jacobian`."""

import math

import numpy as np
import pytest
import tanoak
from running import assert_close, compiled, module_of, on_both_backends, run

PROGRAM = """
!Point = !agg.struct<@Point>
!Tree = !adt.data<@Tree>
agg.struct @Point { x: f64, id: i64, y: f32 }
adt.data @Tree { Leaf(f64), Node(!Tree, !Tree) }

func.func private @exp(%x: f64) -> f64 {
  %y = math.exp %x : f64
  return %y : f64
}
func.func @scalars(%x: f64, %dx: tensor<3xf64>) -> (f64, tensor<3xf64>) {
  %y, %dy = ad.jvp @exp(%x) wrt [0] along(%dx) : (f64, tensor<3xf64>) -> (f64, tensor<3xf64>)
  return %y, %dy : f64, tensor<3xf64>
}

func.func private @scaled(%v: tensor<?xf64>, %k: f64) -> (tensor<?xf64>, i64, f64) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %v, %c0 : tensor<?xf64>
  %w = tensor.generate %n {
  ^bb0(%i: index):
    %x = tensor.extract %v[%i] : tensor<?xf64>
    %y = arith.mulf %x, %k : f64
    tensor.yield %y : f64
  } : tensor<?xf64>
  %kk = arith.mulf %k, %k : f64
  %seven = arith.constant 7 : i64
  return %w, %seven, %kk : tensor<?xf64>, i64, f64
}
func.func @push(%v: tensor<?xf64>, %k: f64, %dv: tensor<?x?xf64>, %dk: tensor<?xf64>)
    -> (i64, tensor<?x?xf64>, tensor<?xf64>) {
  %w, %n, %kk, %dw, %dkk = ad.jvp @scaled(%v, %k) wrt [0, 1] along(%dv, %dk)
    : (tensor<?xf64>, f64, tensor<?x?xf64>, tensor<?xf64>)
    -> (tensor<?xf64>, i64, f64, tensor<?x?xf64>, tensor<?xf64>)
  return %n, %dw, %dkk : i64, tensor<?x?xf64>, tensor<?xf64>
}
func.func @pull(%v: tensor<?xf64>, %k: f64, %seeds: tuple<tensor<?x?xf64>, tensor<?xf64>>)
    -> (tensor<?x?xf64>, tensor<?xf64>) {
  %w, %n, %kk, %dv, %dk = ad.vjp @scaled(%v, %k) wrt [0, 1] seed(%seeds)
    : (tensor<?xf64>, f64, tuple<tensor<?x?xf64>, tensor<?xf64>>)
    -> (tensor<?xf64>, i64, f64, tensor<?x?xf64>, tensor<?xf64>)
  return %dv, %dk : tensor<?x?xf64>, tensor<?xf64>
}

func.func private @area(%p: !Point) -> f64 {
  %x = agg.get %p["x"] : !Point -> f64
  %y = agg.get %p["y"] : !Point -> f32
  %wide = arith.extf %y : f32 to f64
  %a = arith.mulf %x, %wide : f64
  return %a : f64
}
func.func @structs(%p: !Point, %seeds: tensor<?xf64>) -> tensor<?x!ad.tangent<!Point>> {
  %a, %dp = ad.vjp @area(%p) wrt [0] seed(%seeds)
    : (!Point, tensor<?xf64>) -> (f64, tensor<?x!ad.tangent<!Point>>)
  return %dp : tensor<?x!ad.tangent<!Point>>
}

func.func private @product(%tree: !Tree) -> f64 {
  %result = adt.match %tree : !Tree -> f64 {
    case Leaf(%value: f64) { adt.yield %value : f64 }
    case Node(%left: !Tree, %right: !Tree) {
      %a = func.call @product(%left) : (!Tree) -> f64
      %b = func.call @product(%right) : (!Tree) -> f64
      %ab = arith.mulf %a, %b : f64
      adt.yield %ab : f64
    }
  }
  return %result : f64
}
func.func @push_tree(%t: !Tree, %dt: tensor<?x!ad.tangent<!Tree>>) -> tensor<?xf64> {
  %y, %dy = ad.jvp @product(%t) wrt [0] along(%dt)
    : (!Tree, tensor<?x!ad.tangent<!Tree>>) -> (f64, tensor<?xf64>)
  return %dy : tensor<?xf64>
}
func.func @pull_tree(%t: !Tree, %seeds: tensor<?xf64>) -> tensor<?x!ad.tangent<!Tree>> {
  %y, %dt = ad.vjp @product(%t) wrt [0] seed(%seeds)
    : (!Tree, tensor<?xf64>) -> (f64, tensor<?x!ad.tangent<!Tree>>)
  return %dt : tensor<?x!ad.tangent<!Tree>>
}

func.func private @square_in_place(%m: memref<1xf64>) {
  %c0 = arith.constant 0 : index
  %x = memref.load %m[%c0] : memref<1xf64>
  %xx = arith.mulf %x, %x : f64
  memref.store %xx, %m[%c0] : memref<1xf64>
  return
}
func.func @kernel(%m: memref<1xf64>, %dm: tensor<?x1xf64>) -> (tensor<?x1xf64>, memref<1xf64>) {
  %d = ad.jvp @square_in_place(%m) wrt [0] along(%dm)
    : (memref<1xf64>, tensor<?x1xf64>) -> tensor<?x1xf64>
  return %d, %m : tensor<?x1xf64>, memref<1xf64>
}

// x[0] * t for each t, so that the caller chooses the sizes of both sides.
func.func private @line(%x: tensor<?xf64>, %ts: tensor<?xf64>) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %first = tensor.extract %x[%c0] : tensor<?xf64>
  %y, %n, %kk = func.call @scaled(%ts, %first) : (tensor<?xf64>, f64) -> (tensor<?xf64>, i64, f64)
  return %y : tensor<?xf64>
}
func.func @either(%x: tensor<?xf64>, %ts: tensor<?xf64>) -> tensor<?x?xf64> {
  %d = ad.jacobian @line(%x, %ts) wrt [0] : (tensor<?xf64>, tensor<?xf64>) -> tensor<?x?xf64>
  return %d : tensor<?x?xf64>
}
"""

SEEDS = np.arange(1.0, 14.0)
"""Enough for a whole batch and a part of one."""


def pair(left, right):
    return {"Node": [{"Leaf": [left]}, {"Leaf": [right]}]}


def test_a_jvp_takes_several_directions():
    assert_close(run(PROGRAM, "scalars", 1, [1, 2, 3]), [math.e, [math.e * k for k in (1, 2, 3)]])


@on_both_backends
def test_tensors_gain_a_leading_dimension(backend):
    v, dv = np.array([1.0, 2.0]), np.outer(SEEDS, [1, -3])
    push, pull = (compiled(PROGRAM, name, backend) for name in ("push", "pull"))
    for n in (1, 2, 8, 9, 13):
        dk = SEEDS[:n] / 2
        assert_close(push(v, 3, dv[:n], dk), [7, 3 * dv[:n] + np.outer(dk, v), 6 * dk])
        assert_close(pull(v, 3, (dv[:n], dk)), [3 * dv[:n], dv[:n] @ v + 6 * dk])
    assert np.shape(push(v, 3, dv[:0], SEEDS[:0])[2]) == (0,)


def test_a_stack_of_structs_keeps_their_widths():
    found = run(PROGRAM, "structs", {"x": 2, "id": 5, "y": 3}, SEEDS)
    assert_close(found, [{"x": 3 * k, "y": 2 * k} for k in SEEDS])


@on_both_backends
def test_trees_are_stacked(backend):
    found = run(PROGRAM, "push_tree", pair(2, 3), [pair(k, 1) for k in SEEDS], backend=backend)
    assert_close(found, 3 * SEEDS + 2)
    found = run(PROGRAM, "pull_tree", pair(2, 3), SEEDS, backend=backend)
    assert_close(found, [pair(3 * k, 2 * k) for k in SEEDS])


def test_a_kernel_writes_its_memory_once():
    assert_close(run(PROGRAM, "kernel", [3], SEEDS[:, None]), [6 * SEEDS[:, None], [9.0]])


def test_each_direction_must_fit():
    push = compiled(PROGRAM, "push")
    with pytest.raises(ValueError, match="one direction has size 2 in dimension 0, another 1"):
        push([1], 3, [[1], [1]], [1])
    with pytest.raises(ValueError, match="the direction has size 2 in dimension 0, the value 1"):
        push([1], 3, [[1, 1]], [1])
    with pytest.raises(ValueError, match="another constructor"):
        run(PROGRAM, "push_tree", pair(2, 3), [pair(1, 1), {"Leaf": [1]}])


def test_several_directions_give_several_tangents():
    text = PROGRAM.replace("-> (f64, tensor<3xf64>)\n", "-> (f64, tensor<2xf64>)\n")
    text = text.replace("%dy : f64, tensor<3xf64>", "%dx : f64, tensor<3xf64>")
    with pytest.raises(tanoak.CompileError, match=r"must be tensor<3xf64> .*leading dimension"):
        module_of(text, ["type-check"])


def test_a_jacobian_is_the_same_tall_or_wide():
    either = compiled(PROGRAM, "either")
    assert_close(either([5, 6], SEEDS), np.outer(SEEDS, [1, 0]))
    assert_close(either(SEEDS, [5, 6]), np.outer([5, 6], SEEDS == 1))


@tanoak.rule(jvp=lambda x, dx: (x, 2.0 * dx), vjp=lambda x, seed: 3.0 * seed)
def shows_mode(x):
    return x


@tanoak.rule(vjp=lambda x, seed: min(seed, 0.5))
def clipped(x):
    return x


def test_python_picks_the_mode_with_fewer_seeds():
    slopes = tanoak.jacobian(lambda x, t: shows_mode(x[0]) * t)
    assert_close(slopes(np.ones(2), SEEDS), np.outer(SEEDS, [2, 0]))
    assert_close(slopes(np.ones(3), SEEDS[:2]), np.outer(SEEDS[:2], [3, 0, 0]))


def test_a_rule_with_only_a_vjp_keeps_reverse_mode():
    slopes = tanoak.jacobian(lambda x, t: clipped(x[0]) * t)
    assert_close(slopes(np.ones(2), SEEDS), np.outer(np.minimum(SEEDS, 0.5), [1, 0]))
