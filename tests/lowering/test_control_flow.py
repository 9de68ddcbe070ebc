"""Random graphs of blocks, irreducible ones among them, keep their meaning once structured."""

import random
from typing import NamedTuple

import pytest
from running import assert_close, compiled, module_of
from tanoak.backend.interpreter import Interpreter
from tanoak.passes.pipeline import run_passes
from tanoak.passes.support.structure import walk

FUEL = 12


class Step(NamedTuple):
    """A block mixes its number into a hash, by which it picks a target. With none, it returns."""

    targets: list[int]
    factor: float


def random_steps(seed):
    rng = random.Random(seed)
    count = rng.randint(2, 9)
    return [
        Step(
            rng.choices(range(count), k=rng.choice([0, 1, 2, 2, 2, 2, 3, 4])), rng.uniform(0.5, 1.5)
        )
        for _ in range(count)
    ]


def follow(steps, code, x):
    """The result, and its slope by x."""
    block, value, slope = 0, x, 1.0
    for _ in range(FUEL):
        targets, factor = steps[block]
        code = (code * 31 + block + 7) % 1009
        value, slope = value * factor + x, slope * factor + 1
        if not targets:
            break
        block = targets[code % len(targets)]
    return (x, 1.0) if factor > 1.4 else (value, slope)


def as_text(name, steps):
    lines = [
        f"func.func @{name}(%code: i64, %x: f64) -> f64 {{",
        *(f"%c{n} = arith.constant {n} : i64" for n in (*range(20), 31, 1009)),
        "%box = agg.make(%x) : (f64) -> tuple<f64>",
        f"cf.br ^b0(%code, %box, %c{FUEL} : i64, tuple<f64>, i64)",
    ]
    for n, (targets, factor) in enumerate(steps):
        jumps = [f"^b{t}(%k{n}, %new{n}, %left{n} : i64, tuple<f64>, i64)" for t in targets]
        lines += [
            f"^b{n}(%code{n}: i64, %box{n}: tuple<f64>, %fuel{n}: i64):",
            f"%m{n} = arith.muli %code{n}, %c31 : i64",
            f"%s{n} = arith.addi %m{n}, %c{n + 7} : i64",
            f"%k{n} = arith.remui %s{n}, %c1009 : i64",
            f"%old{n} = agg.get %box{n}[0] : tuple<f64> -> f64",
            f"%factor{n} = arith.constant {factor} : f64",
            f"%v{n} = math.fma %old{n}, %factor{n}, %x : f64",
            f"%left{n} = arith.subi %fuel{n}, %c1 : i64",
            f"%done{n} = arith.cmpi eq, %left{n}, %c0 : i64",
            f"cf.cond_br %done{n}, ^out{n}, " + (f"^on{n}" if targets else f"^out{n}"),
            f"^out{n}:",
            f"func.return {'%x' if factor > 1.4 else f'%v{n}'} : f64",
        ]
        if targets:
            lines += [
                f"^on{n}:",
                f"%new{n} = agg.make(%v{n}) : (f64) -> tuple<f64>",
                f"%way{n} = arith.remui %k{n}, %c{len(targets)} : i64",
                f"%first{n} = arith.cmpi eq, %way{n}, %c0 : i64",
                branch(n, jumps),
            ]
    return "\n".join([*lines, "}\n"])


def branch(n, jumps):
    if len(jumps) == 1:
        return f"cf.br {jumps[0]}"
    if len(jumps) == 2:
        return f"cf.cond_br %first{n}, {jumps[0]}, {jumps[1]}"
    cases = "".join(f", {way}: {jump}" for way, jump in enumerate(jumps) if way)
    return f"cf.switch %way{n} : i64, [default: {jumps[0]}{cases}]"


@pytest.mark.parametrize("seed", range(25))
def test_random_graph(seed):
    steps = random_steps(seed)
    module = module_of(as_text("f", steps), ["structure-control-flow", "type-check"])
    names = [op.name for op in walk(module)]
    assert not any(name.startswith("cf.") for name in names)
    assert names.count("math.fma") <= len(steps)
    for code in range(8):
        assert_close(Interpreter(module).call("f", [code, 0.5]), [follow(steps, code, 0.5)[0]])


@pytest.mark.parametrize("seed", range(100, 103))
def test_gradient_of_a_random_graph(seed):
    steps = random_steps(seed)
    slope = compiled(as_text("f", steps), "f", backend="native", gradient="x")
    for code in range(8):
        assert_close(slope(code, 0.5), follow(steps, code, 0.5)[1])


def test_a_complete_graph_grows_in_step_with_its_edges():
    module = module_of(as_text("f", [Step(list(range(9)), 1.0)] * 9))
    before = len(list(walk(module)))
    run_passes(module, ["structure-control-flow"])
    assert len(list(walk(module))) < before + 8 * 9 * 9
