"""What would take exponential time is refused, and the message names the cause."""

import math
import runpy
from dataclasses import dataclass

import pytest
import tanoak
from running import assert_close, run
from tanoak.diagnostics import CompileError
from tanoak.passes.differentiate import rounds


@dataclass(frozen=True)
class Leaf:
    value: float


@dataclass(frozen=True)
class Node:
    left: "Leaf | Node"
    right: "Leaf | Node"


def leftmost(tree: Leaf | Node) -> float:
    match tree:
        case Leaf(value):
            return value * value
        case Node(left, _):
            return leftmost(left)


def doubled(times):
    tree = Leaf(3.0)
    for _ in range(times):
        tree = Node(tree, tree)
    return tree


@pytest.mark.parametrize("operation", [tanoak.grad(leftmost), tanoak.zero, tanoak.ravel])
def test_a_derivative_per_occurrence(operation):
    tree = doubled(60)
    assert tanoak.jit(leftmost)(tree) == 9
    with pytest.raises(MemoryError, match="shared parts of a value occur millions of times"):
        operation(tree)


def test_modest_sharing_is_allowed():
    slopes, _ = tanoak.ravel(tanoak.grad(leftmost)(doubled(12)))
    assert slopes.tolist() == [6, *4095 * [0]]
    assert len(tanoak.ravel(30_000 * [Leaf(1.0)])[0]) == 30_000


def nested_derivatives(order):
    functions = ["func.func @d0(%x: f64) -> f64 { %s = math.sin %x : f64"]
    functions += ["%y = math.exp %s : f64", "return %y : f64 }"]
    for k in range(order):
        functions += [f"func.func @d{k + 1}(%x: f64) -> f64 {{"]
        functions += [f"%y = ad.gradient @d{k}(%x) wrt [0] : (f64) -> f64", "return %y : f64 }"]
    return "\n".join(functions)


def test_the_order_of_a_derivative(monkeypatch):
    monkeypatch.setattr(rounds, "_OPS_ALWAYS_ALLOWED", 500)
    monkeypatch.setattr(rounds, "_MOST_GROWTH", 1)
    assert_close(run(nested_derivatives(5), "d5", 0.0), -8)
    with pytest.raises(CompileError, match=r":\d+:\d+: error: derivatives nest too deeply"):
        run(nested_derivatives(40), "d40", 0.0)


def many_contexts(count):
    """Level k calls the next twice: with its argument k, and with a constant in its place."""
    names, types = [f"%a{k}" for k in range(count)], ", ".join(count * ["f64"])
    head = f"({', '.join(f'{name}: f64' for name in names)}) -> f64 {{"
    lines = []
    for k in range(count):
        lines += [f"func.func @f{k}{head}", "%s0 = arith.constant 1.0 : f64"]
        for n, arguments in enumerate((names, [*names[:k], "%s0", *names[k + 1 :]])):
            lines += [f"%r{n} = func.call @f{k + 1}({', '.join(arguments)}) : ({types}) -> f64"]
        lines += ["%r = arith.addf %r0, %r1 : f64", "return %r : f64 }"]
    lines += [f"func.func @f{count}{head}", "%s0 = arith.constant 1.0 : f64"]
    lines += [f"%s{k + 1} = arith.mulf %s{k}, %a{k} : f64" for k in range(count)]
    return "\n".join([*lines, f"return %s{count} : f64 }}"])


def test_choices_of_varying_arguments():
    assert_close(run(many_contexts(3), "f0", 2, 3, 4, gradient=0), math.prod((4, 5)))
    with pytest.raises(CompileError, match=r"error: '@f\d+' needs over 100 derivatives"):
        run(many_contexts(30), "f0", *30 * [1.0], gradient=list(range(30)))


@pytest.mark.parametrize(
    ("calls", "message"),
    [
        ("{0}(x, (t, 1)) + {0}(x, (t, 1.0))", "combinations of argument types"),
        ("{0}(x, (t, t))", "have over 5000 members"),
    ],
)
def test_ever_more_python_types(calls, message, tmp_path):
    lines = [f"def f{k}(x, t): return {calls.format(f'f{k + 1}')}" for k in range(40)]
    path = tmp_path / "chain.py"
    path.write_text("\n".join([*lines, "def f40(x, t): return x"]))
    with pytest.raises(CompileError, match=message):
        tanoak.jit(runpy.run_path(str(path))["f0"])(1.0, 1)
