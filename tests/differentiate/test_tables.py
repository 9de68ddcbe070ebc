"""Every op of core form is declared, runs, and has a derivative or is refused."""

import pytest
import tanoak
import tanoak.backend.llvm
from running import module_of
from tanoak.backend.interpreter import machine
from tanoak.backend.llvm.function import RULES as LOWERINGS
from tanoak.dialects import core
from tanoak.passes.differentiate import activity, cotangents, partials, shadows, storage, tangents
from tanoak.passes.optimize.batching.rewriting import BATCHES
from tanoak.passes.optimize.batching.variation import VARIES, Variation
from tanoak.passes.pipeline import run_passes
from xdsl.traits import Pure

OPS = [kind for kind in core.Core.operations if kind is not core.UnsupportedOp]
REQUESTS = {core.ForwardOp, core.ReverseOp, core.TraceOp, core.RuleOp}
ON_LANES = {core.SplatOp, core.LaneOp, core.WithLaneOp, core.LanewiseOp}
ON_LABELS = {core.JoinOp, core.JoinIntoOp, core.TakeJoinsOp}
AFTERWARDS = {core.PeekOp, core.RetainOp, core.ReleaseOp, *ON_LANES, *ON_LABELS}
"""Passes that follow differentiation emit these."""

ANALYSES = [activity.FLOWS, storage.POOLS]
SWEEPS = [tangents.TANGENTS, shadows.SHADOWS, cotangents.COTANGENTS]


def missing(has, excused):
    return [kind.name for kind in OPS if kind not in excused and not has(kind)]


def test_every_op_declares_its_effects():
    assert (
        missing(lambda kind: kind.has_trait(core.Effects) or kind.has_trait(Pure), REQUESTS) == []
    )


def test_effects_name_operands_and_results_that_exist():
    declared = [(kind, kind.get_trait(core.Effects)) for kind in OPS]
    names = [(kind, name) for kind, trait in declared if trait for name, _ in trait.by_name]
    assert names and [(kind.name, name) for kind, name in names if name not in dir(kind)] == []


def test_every_op_is_lowered_and_interpreted():
    answered = REQUESTS | {core.WritesOp}
    lowered_earlier = {core.WriteableOp, core.RoundOp, core.StraightThroughOp}
    assert missing(lambda kind: kind.name in LOWERINGS, answered | lowered_earlier) == []
    assert missing(lambda kind: kind.name in machine._TABLE, answered) == []


@pytest.mark.parametrize("table", ANALYSES + SWEEPS)
def test_every_op_has_a_row(table):
    excused = AFTERWARDS | ({*REQUESTS, core.PauseOp} if table in SWEEPS else {core.RuleOp})
    assert missing(lambda kind: kind in table.rows or kind.name in partials.RULES, excused) == []


def test_every_op_is_batched_or_keeps_its_loop_plain():
    assert missing(lambda kind: kind in VARIES.rows, ()) == []
    refused = {kind for kind, row in VARIES.rows.items() if row is Variation._refuse}
    assert missing(lambda kind: kind in BATCHES.rows, refused) == []


SQUARE = """
func.func private @first_squared(%a: tensor<?xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %x = tensor.extract %a[%c0] : tensor<?xf64>
  %y = arith.mulf %x, %x : f64
  func.return %y : f64
}
func.func @both(%a: tensor<?xf64>, %one: f64) -> (tensor<?xf64>, f64) {
  %y, %slope = ad.vjp @first_squared(%a) wrt [0] seed(%one)
    : (tensor<?xf64>, f64) -> (f64, tensor<?xf64>)
  %z, %change = ad.jvp @first_squared(%a) wrt [0] along(%a)
    : (tensor<?xf64>, tensor<?xf64>) -> (f64, f64)
  func.return %slope, %change : tensor<?xf64>, f64
}
"""


@pytest.mark.parametrize("table", ANALYSES + SWEEPS)
def test_an_op_with_no_row_is_an_error_and_not_a_zero(table, monkeypatch):
    monkeypatch.delitem(table.rows, core.LoadOp)
    with pytest.raises(tanoak.CompileError, match=r"'core\.load' has no derivative rule"):
        run_passes(module_of(SQUARE), ["lower-to-native"])
