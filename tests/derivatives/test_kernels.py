"""A function with no result is differentiated as a map from its memory before to that after."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import tanoak
from running import assert_close, module_of, run
from tanoak.diagnostics import CompileError, RunError, UsageError
from tanoak.dialects.text import print_module
from tanoak.testing import check_derivatives
from tanoak.tools.run import main

FILE = Path(__file__).parent / "programs/kernels.mlir"
SOURCE = FILE.read_text(encoding="utf-8")
LAYER = {"gain": 2.0, "cells": [0.0, 0.0], "calls": 0}


@pytest.fixture
def command(capsys):
    def command(entry, arguments, *flags, file=FILE):
        words = "--entry", entry, "--args", json.dumps(arguments), "--backend", "interpreter"
        status, printed = main([str(file), *words, *flags]), capsys.readouterr()
        return printed.err if status else json.loads(printed.out)

    return command


@pytest.mark.parametrize(
    ("entry", "arguments", "written"),
    [
        ("square", [2, [1, 3], [0, 0]], [2, 18]),
        ("twice", [2, [1], [0], [0]], [[2], [8]]),
        ("running_product", [[2, 3, 4]], [2, 6, 24]),
        ("feed", [[1, 3], LAYER, 0], [LAYER | {"cells": [2, 18]}, 1]),
        ("through_a_list", [2, [3], [0]], [18]),
        ("ping_pong", [2, [1], [0]], [[8], [2]]),
        ("adjoint", [2, [3], [0], [0]], [[18], [36]]),
    ],
)
def test_the_command_shows_each_argument_that_is_written(command, entry, arguments, written):
    assert_close(command(entry, arguments), written)


def test_the_command_shows_what_a_lowered_kernel_wrote(command, tmp_path):
    (file := tmp_path / "core.mlir").write_text(print_module(module_of(SOURCE, ["simplify"])))
    assert_close(command("twice", [2, [1], [0], [0]], file=file), [[2], [8]])


def test_the_command_takes_a_seed_or_directions(command):
    point = [2, [1, 3], [5, 5]]
    pulled = command("square", point, "--gradient", "a,from,to", "--seed", "[1, 10]")
    assert_close(pulled, [91, [4, 120], [0, 0]])
    pushed = command("square", point, "--differentiate", "a,from", "--along", "[1, [0, 1]]")
    assert_close(pushed, [1, 21])
    assert "--seed: expected" in command("square", point, "--gradient", "a", "--seed", "1")
    assert "takes 3 arguments" in command("square", [2], "--gradient", "a", "--seed", "[1]")
    assert "--along must" in command("square", point, "--differentiate", "0,1", "--along", "1")
    assert "--seed goes with" in command("square", point, "--seed", "[1, 1]")


@pytest.mark.parametrize("mode", ["gradient", "differentiate"])
def test_an_update_in_place_has_a_jacobian_and_is_made_once(mode):
    x = np.array([2.0, 3.0, 4.0])
    jacobian = run(SOURCE, "running_product", x, **{mode: "x"})
    assert_close([jacobian, x], [[[1, 0, 0], [3, 2, 0], [12, 8, 6]], [2, 6, 24]])


def test_requests_in_the_ir_give_only_derivatives_and_leave_what_was_written():
    x, middle, last = np.array([3.0]), np.zeros(1), np.zeros(1)
    assert_close([run(SOURCE, "push", 2.0, x, middle, last), last], [[[9], [972]], [648]])
    assert_close(run(SOURCE, "slope_of_closure", 2.0, x, middle), [9])
    assert_close(run(SOURCE, "slope_of_generic", 2.0, 0.0), 1)


@pytest.mark.parametrize(
    ("entry", "arguments", "order"),
    [
        ("twice", [0.7, [1.1, 0.4], [0.3, 0.2], [0.5, 0.6]], 2),
        ("feed", [[1.1, 0.4], LAYER, 0], 1),
        ("adjoint", [0.7, [1.1], [0.3], [0.5]], 1),
    ],
)
def test_derivatives_agree_with_finite_differences(entry, arguments, order):
    assert check_derivatives(SOURCE, entry, arguments, order=order).comparisons


def test_a_kernel_that_writes_no_floats_has_no_derivative():
    with pytest.raises(UsageError, match="'count': it has no result, and writes no argument"):
        run(SOURCE, "count", [1.0], 0, gradient="x")


def test_an_input_that_overlaps_an_output_is_an_error():
    x = np.ones(2)
    with pytest.raises(RunError, match="overlaps"):
        run(SOURCE, "square", 2.0, x, x, gradient="from")


def test_a_loaded_kernel_gives_what_it_wrote_and_leaves_its_arguments():
    kernel, x = tanoak.load(FILE).running_product, np.array([2.0, 0.0, 3.0, 0.0, 4.0])
    value, (cotangent,) = tanoak.vjp(kernel, (x[::2],), lambda written: written / 2)
    assert_close([value, cotangent, x], [[2, 6, 24], [154, 102, 72], [2, 0, 3, 0, 4]])
    assert_close(tanoak.jvp(kernel, (x[::2],), (np.eye(3)[1],)), [[2, 6, 24], [0, 2, 8]])


def _square(a, source, target):
    for i in range(len(target)):
        target[i] = a * source[i] ** 2


def _twice(a, x, middle, pivots, last):
    pairs = [(x, middle), (middle, last)]
    for source, target in pairs:
        _square(a, source, target)
    pivots[0] = 1


def test_a_python_kernel_gives_what_it_wrote_and_leaves_its_arguments():
    x, out = np.array([1.0, 3.0]), np.full(2, 5.0)
    found = tanoak.vjp(_square, (2.0, x, out), lambda written: written / 2)
    assert_close([found, out], [[[2, 18], [82, [4, 108], [0, 0]]], [5, 5]])


def test_a_python_kernel_may_write_several_arrays_through_helpers():
    primals = 2.0, np.array([3.0]), np.zeros(1), np.zeros(1, int), np.zeros(1)
    found = tanoak.jvp(_twice, primals, (1.0, None, None, None, None))
    assert_close(found, [[[18], [648]], [[9], [972]]])


def test_one_seed_for_two_written_arrays_is_refused():
    primals = 2.0, np.array([3.0]), np.zeros(1), np.zeros(1, int), np.zeros(1)
    with pytest.raises(CompileError, match="the values differ in shape"):
        tanoak.vjp(_twice, primals, np.ones(1))


@dataclass
class _Body:
    position: float
    speed: float


def _advance(body, forces, dt):
    body.speed += dt * sum(forces)
    body.position += dt * body.speed


def test_a_python_kernel_may_write_fields_under_an_outer_derivative():
    def reach(dt):
        slopes = tanoak.jacobian(_advance, wrt=1)(_Body(0.0, 1.0), [2.0], dt)
        return slopes.position[0]  # dt²

    assert tanoak.value_and_grad(reach)(3.0) == (9, 6)


def test_a_python_function_that_writes_nothing_has_no_derivative():
    def idle(x):
        y = x.copy()
        y[0] = 1

    with pytest.raises(CompileError, match="returns None, and writes no argument"):
        tanoak.vjp(idle, (np.ones(2),), np.ones(2))
