"""The fields of an object, reached by name or all at once."""

from dataclasses import dataclass, fields

import numpy as np
import pytest
import tanoak
from both_ways import agree, agreeing


@dataclass
class Well:
    depth: float
    width: float = 1.0


@agreeing((Well(2.0, 3.0), Well(5.0)))
def test_an_instance_is_rebuilt_from_its_fields(one: Well, other: Well):
    product = Well(**{name: x * other.__dict__[name] for name, x in vars(one).items()})
    return product, Well(**{each.name: 2 * getattr(one, each.name) for each in fields(one)})


def test_vars_is_refused_where_a_write_would_show_it_to_be_a_copy():
    def reset(well: Well):
        held = vars(well)
        held["depth"] = 0.0

    with pytest.raises(tanoak.CompileError, match="read the fields by name"):
        tanoak.jit(reset)(Well(2.0))


@agreeing(({"depth": 2.0},), ({},))
def test_ints_in_the_display_of_an_array_hide_no_class(settings: dict[str, float]):
    match settings.get("depth"):
        case float(depth):
            return np.array([[0, depth], [depth, 1]])
    return np.eye(2)


@agreeing((Well(2.0, 3.0), np.arange(6.0).reshape(2, 3)))
def test_a_short_loop_gives_names_and_axes(well: Well, grid: np.ndarray):
    for axis in range(grid.ndim):
        grid = np.cumsum(grid, axis=axis)
    sums = [grid.sum(axis=axis) for axis in range(grid.ndim)]
    return sums, [getattr(well, name) for name in ["width", "depth"]]


def drain(well: Well, rates: dict[str, float]):
    for name, rate in rates.items():
        setattr(well, name, getattr(well, name) * rate)
    return well.depth + well.width


def test_a_field_is_chosen_at_run_time():
    agree(drain, (Well(2.0), {"width": 3.0, "depth": 0.5}))
    assert tanoak.grad(drain)(Well(2.0), {"width": 3.0}) == Well(1.0, 3.0)
    with pytest.raises(ValueError, match="must be that of a field"):
        tanoak.jit(drain, strict=True)(Well(2.0), {"height": 3.0})


@agreeing((np.ones((2, 3)),))
def test_keywords_that_are_passed_on_stay_constants(grid: np.ndarray):
    return (lambda **options: np.logaddexp.reduce(grid, **options))(axis=1, keepdims=True)


@dataclass
class Spring:
    name: str
    flow: float


@agreeing((Spring("a", 2.0), {"flow": 0.5}), (Spring("a", 2.0), {"name": 0.5}))
def test_a_field_of_another_type_is_skipped_at_run_time(spring: Spring, limits: dict[str, float]):
    excess = 0.0
    for each in fields(spring):
        if each.name in limits:
            excess += getattr(spring, each.name) - limits[each.name]
    return excess


@dataclass
class Pump:
    gain: float

    def linear(self, x):
        return self.gain * x

    def square(self, x):
        return self.gain * x * x


@agreeing((Pump(2.0), ["square", "linear"]))
def test_a_method_is_chosen_by_its_name(pump: Pump, laws: list[str]):
    return [getattr(pump, law)(3.0) for law in laws]


@agreeing((np.ones(2),))
def test_a_log_keeps_lists_of_numbers_beside_lists_of_arrays(state):
    log = {"time": [], "state": []}
    for step in range(3):
        state = state * 0.5
        log["time"].append(0.1 * step)
        log["state"].append(state)
    return sum(log["time"]), np.stack(log["state"])


class Mixture:
    def __init__(self, *parts):
        self.parts = parts


@agreeing(([1.0, 2.0, 4.0],))
def test_a_class_takes_any_number_of_starred_arguments(parts: list[float]):
    return sum(Mixture(*parts).parts)
