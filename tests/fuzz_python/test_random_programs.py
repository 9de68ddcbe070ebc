"""A slice of the seeds, and proof that the harness notices faults."""

from pkgutil import resolve_name

import pytest
from fuzzing import Failure, options_at
from tanoak.frontend.inference import integers

from .checks import PERIODS, check
from .programs import generate, shrink, source_of


def outcome_of(program, **options):
    return check(source_of(program), **options)


@pytest.mark.parametrize("seed", range(1, 25))
def test_program_agrees_with_cpython(seed):
    program = generate(seed)
    found = outcome_of(program, **options_at(seed, PERIODS))
    assert not isinstance(found, Failure), f"{found.detail}\n{source_of(program)}"
    assert found["clean"]


def answering(answer):
    return lambda _: lambda *_: answer


def off_by_one(wrap_index):
    return lambda b, index, size: wrap_index(b, index, integers.subtract(b, size, 1))


# What to replace under `tanoak`, how, and a seed from which to search. No fault here can
# make native code leave its memory.
FAULTS = {
    "negative index off by one": ("frontend.inference.integers.wrap_index", off_by_one, 146),
    "overlap ignored": ("library.numpy.shapes.may_overlap", answering(False), 1134),
    "closures bind early": ("frontend.inference.frames.Frame._mark_stale", answering(None), 347),
}


def plant(monkeypatch, fault):
    """Give the first program that shows the fault."""
    path, spoil, first = FAULTS[fault]
    path = f"tanoak.{path}"
    monkeypatch.setenv("TANOAK_CACHE_DIR", "")
    monkeypatch.setattr(path, spoil(resolve_name(path)))
    return next(filter(fails, map(generate, range(first, first + 200))))


def fails(program):
    found = outcome_of(program)
    return isinstance(found, Failure) and found.kind == "value"


@pytest.mark.parametrize("fault", FAULTS)
def test_planted_fault_is_caught(fault, monkeypatch):
    program = plant(monkeypatch, fault)
    monkeypatch.undo()
    assert outcome_of(program)["clean"]


def test_failure_shrinks_to_its_cause(monkeypatch):
    program = shrink(plant(monkeypatch, "negative index off by one"), fails)
    assert len(program.parts) == 1 and "-" in source_of(program).partition("def loss")[0]
