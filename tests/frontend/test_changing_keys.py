"""Dicts with mixed values, `**kwargs` and namespaces, as they gain and lose keys."""

import copy
from types import SimpleNamespace

import numpy as np
import pytest
import tanoak

from tests.support.both_ways import agree, agreeing, check_gradient

DEFAULTS = {"gain": 2.0, "offset": 0.5}


def line(x, gain=1.0, offset=0.0, label=None):
    return gain * x + offset + (0.0 if label is None else len(label))


def pairs(**given):
    return [*given], len(given)


def take_step(options):
    return options.pop("dt", None)


def system(x, **kwargs):
    dt = take_step(kwargs)
    history = [x]
    history.append(x)
    if "method" in kwargs:
        x = np.sum(np.ones((2, 3)) * x, axis=kwargs.pop("axis"))[0]
        del kwargs["method"]
    kwargs.setdefault("gain", 3.0)
    return check(x if dt is None else x * dt, **kwargs)


def check(x, **kwargs):
    gain = kwargs.pop("gain")
    if kwargs:
        raise TypeError("unknown keywords")
    return gain * x


@agreeing((1.5, 0), (1.5, 1))
def test_keywords_are_taken_out_and_passed_on(x, wrong):
    if wrong:
        system(x, colour="red")
    return system(x), system(x, dt=0.1), system(x, method="sum", axis=1, gain=x)


def only_if_given(x, **kwargs):
    take_step(kwargs)
    kwargs["scale"] = 2.0
    if kwargs.keys() != {"scale"} and len(kwargs) != 1:
        return x
    if "dt" in kwargs or "scale" not in kwargs or not kwargs:
        return eval("x")
    return x * kwargs["scale"]


@agreeing((1.5,))
def test_what_is_known_of_a_key_prunes_code_that_would_not_compile(x):
    return only_if_given(x, dt=0.1)


@agreeing((1.5, True), (1.5, False))
def test_methods_and_merges_follow_cpython(x, flag):
    d = {"gain": x, "label": "ab"}
    alias, before = d, d.copy()
    if flag:
        alias["offset"] = 4.0
    seen = "offset" in d, len(d), d.get("offset"), d.get("none", 7), [*d], line(x, **d)
    merged = {**DEFAULTS, **d, "label": None}
    other = dict(DEFAULTS, **before)
    other.update({"gain": 5.0}, label="xyz")
    moved = copy.copy(before)
    moved["gain"] = moved.pop("gain")
    order = pairs(**moved), [*moved], moved == before, d == before, moved.popitem()
    assert line(x, **{k: v for k, v in merged.items() if v is not None and k != "label"}) > 0
    before.clear()
    return seen, line(x, **merged), line(x, **other), order, before, d, line(x, **(d | other))


class Model:
    def __init__(self, **options):
        self.options = options

    def set(self, name, value):
        self.options[name] = value

    def drop(self, name):
        return self.options.pop(name, None)


@agreeing((1.5, 0, "gain"), (1.5, 3, "label"), (1.5, 2, "none"))
def test_aliases_and_loops_see_each_change(x, n, name):
    model = Model(gain=x, label="a")
    options, seen = model.options, []
    for i in range(n):
        seen.append(("offset" in options, options["gain"]))
        if i % 2:
            model.drop("offset")
        else:
            model.set("offset", x * i)
        options["gain"] += 1.0
    found = options.pop(name, None)
    return seen, found, line(x, **model.options), [k for k, _ in options.items()]


@agreeing((0,), (1,), (2,), (3,))
def test_missing_keys_and_changes_during_iteration_raise(case):
    d = {"a": 1.0, "b": "text"}
    if case == 0:
        del d["a"]
        return d["a"]
    if case == 1:
        for key in d:
            if key == "b":
                d["c"] = 2
    try:
        if case == 2:
            d.pop("a")
        del d["a"]
    except KeyError:
        return -1.0
    return float(len(d))


def test_a_dict_from_outside_gains_and_loses_keys():
    def change(d, x):
        d["seen"] = d.pop("dt", 1.0) * x
        d["count"] = d.get("count", 0) + 1
        return len(d)

    full = {"dt": 0.5, "name": "a"}
    agree(change, (full, 2.0), ({"name": "a", "seen": 1.0, "count": 3}, 2.0), (full, 3.0))


def test_an_order_that_cannot_be_followed_is_refused():
    def keys(flag):
        d = {"a": 1.0, "b": "text"}
        if flag:
            d["a"] = d.pop("a")
        return [*d]

    compiled = tanoak.jit(keys, strict=True)
    assert compiled(False) == ["a", "b"]
    with pytest.raises(ValueError, match="order of this dict's keys"):
        compiled(True)


def test_derivatives_flow_through_new_keys_and_namespaces():
    def loss(x):
        options = {}
        options["label"] = "abc"
        if x[0] > 0:
            options["gain"] = x[1] ** 2
        state = SimpleNamespace(position=x * 2.0)
        state.energy = np.sum(state.position**2)
        return line(state.energy, **options) + system(x[0], dt=x[1], gain=x[0])

    check_gradient(loss, np.array([0.7, 1.3]))
    check_gradient(loss, np.array([-0.7, 1.3]))


def test_a_gradient_has_the_keys_that_the_argument_had():
    def loss(p):
        p["area"] = p.pop("width") * np.sum(p["heights"])
        p["count"] = len(p.pop("name"))
        return p["area"] ** p["count"]

    given = {"width": 2.0, "heights": np.array([1.0, 2.0]), "name": "ab"}
    assert [*check_gradient(loss, given)] == [*given] == ["width", "heights", "name"]


@agreeing((1.5, True), (1.5, False))
def test_a_namespace_is_an_ordinary_instance(x, flag):
    space = SimpleNamespace(gain=x, label="ab")
    alias = space
    if flag:
        alias.offset = 2.0
    other = copy.copy(space)
    del other.label
    fixed = SimpleNamespace(gain=x, offset=1.0)
    facts = hasattr(space, "offset"), getattr(other, "label", None), space == other, alias is space
    return facts, line(x, **vars(fixed)), space, other, SimpleNamespace()
