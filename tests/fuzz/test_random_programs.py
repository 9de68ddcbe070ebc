"""A slice of the seeds, and proof that the harness notices faults."""

from pkgutil import resolve_name

import pytest
from fuzzing import Failure, options_at
from tanoak.dialects import core

from . import dialects, producers
from .cases import case_of
from .checks import PERIODS, check
from .duals import sin
from .generator import PRODUCERS_PERIOD, PRODUCERS_PHASE, generate, sum_of
from .requests import Jacobian
from .shrinking import shrink
from .tree import walk

pytestmark = pytest.mark.filterwarnings("ignore:(?s).*this checkpoint is taped")


def failure_of(program, **options):
    found = (case := case_of(program)) and check(case, **options)
    return found if isinstance(found, Failure) else None


@pytest.mark.parametrize("seed", range(190, 214))
def test_program_agrees_with_the_oracle(seed):
    failure = failure_of(generate(seed), **options_at(seed, PERIODS))
    assert failure is None, f"{failure.stage}\n{failure.detail}"


@pytest.mark.parametrize("family", dialects.FAMILIES, ids=["complex", "vector", "numbers", "other"])
def test_every_form_of_the_other_dialects_agrees_with_the_oracle(family):
    failure = check(case_of(sum_of(family)))
    assert not isinstance(failure, Failure), f"{failure.stage}\n{failure.detail}"


@pytest.mark.parametrize("form", producers.FORMS)
def test_each_form_of_a_producer_agrees_with_the_oracle(form, monkeypatch):
    monkeypatch.setattr(producers, "FORMS", [form])
    programs = map(generate, range(PRODUCERS_PHASE, 2000, PRODUCERS_PERIOD))
    using = (each for each in programs if any(op.form is form for op in walk(each.functions)))
    failure = check(next(filter(None, map(case_of, using))))
    assert not isinstance(failure, Failure), f"{failure.stage}\n{failure.detail}"


def slope(function):
    return lambda x: Jacobian(function, [x], [0]).pull(1.0)[0]


def test_oracle_takes_third_derivatives():
    assert slope(slope(slope(lambda x: x * x * x * x + sin(x))))(2.0) == pytest.approx(48.41614684)


def test_oracle_keeps_perturbations_apart():
    assert slope(lambda x: x * slope(lambda y: x + y)(1.0))(1.0) == 1.0


def answering(answer):
    return lambda _: lambda *_: answer


def without_cosine(times_partial):
    def faulty(emit, op, position, derivative, *rest):
        return (
            derivative
            if op.name == "math.sin"
            else times_partial(emit, op, position, derivative, *rest)
        )

    return faulty


def never_releasing(insert):
    return lambda kind, *rest: None if kind is core.ReleaseOp else insert(kind, *rest)


# What to replace under `tanoak.passes`, how, and a seed from which to search.
FAULTS = {
    "wrong slope": ("differentiate.tangents.times_partial", without_cosine, 19),
    "reverse loop in any order": (
        "differentiate.reversal.Reversal._is_unordered",
        answering(True),
        44,
    ),
    "changed memory read again": ("differentiate.storage.Storage.is_stable", answering(True), 23),
    "every loop a sum": ("differentiate.reversal.keeps_cotangent", answering(True), 8),
    "copy's cotangent lost": (
        "differentiate.cotangents.COTANGENTS.rows",
        lambda rows: rows | {core.ThawOp: lambda *_: None},
        9,
    ),
    "stores hit nothing": ("analysis.effects.Write.may_change", answering(False), 23),
    "anything hoisted": ("optimize.loops.hoisting._Hoister._only_reads", answering(True), 3),
    "range checks dropped": (
        "optimize.loops.ranges._Nest._test_premises",
        lambda _: lambda _, emit: emit.boolean(True),
        135,
    ),
    "NaN let through": ("differentiate.speculation._guard", answering(None), 32),
    "no zeros after the bands": (
        "optimize.loops.first_writes._zero_the_rest",
        answering(None),
        21,
    ),
    "nothing released": ("export.place_refcounts._insert", never_releasing, 2),
}
# Faulty code could crash this process if it ran natively, but only then does a leak show.
OPTIONS = {"nothing released": {"native": True}, "NaN let through": {"fast_math": True}}


def plant(monkeypatch, fault):
    """Give the first program that shows the fault."""
    path, spoil, first = FAULTS[fault]
    path = f"tanoak.passes.{path}"
    monkeypatch.setattr(path, spoil(resolve_name(path)))
    programs = map(generate, range(first, first + 200))
    return next(each for each in programs if failure_of(each, **OPTIONS.get(fault, {})))


@pytest.mark.parametrize("fault", FAULTS)
def test_planted_fault_is_caught(fault, monkeypatch):
    program = plant(monkeypatch, fault)
    monkeypatch.undo()
    assert failure_of(program, **OPTIONS.get(fault, {})) is None


def test_failure_shrinks_to_its_cause(monkeypatch):
    program = plant(monkeypatch, "wrong slope")
    shrunk = shrink(program, failure_of)
    before, after = ([op.form.text for op in walk(each.functions)] for each in (program, shrunk))
    assert len(after) < len(before) / 2 and any("math.sin" in text for text in after)
