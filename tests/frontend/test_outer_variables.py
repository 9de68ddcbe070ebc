"""Compiled code assigns globals, and variables of uncompiled functions, as CPython does."""

import sys

import numpy as np
import pytest
import tanoak

calls = 0
best = np.inf
table = None
mode = "warm"


class Particle:
    made = 0

    def __init__(self, mass):
        Particle.made += 1
        self.mass = mass * self.made


def weights():
    global table
    if table is None:
        table = np.arange(1.0, 4.0)
    return table


def scale():
    return 2.0 if mode == "warm" else 3.0


def loss(x):
    global calls, best, mode, warned
    calls += 1
    first = scale()
    mode = "cold"
    if x[0] > 100:
        warned = True
    if not hasattr(weights, "uses"):
        weights.uses = 0
    weights.uses += 1
    best = min(best, first * scale() * Particle(x[0]).mass * (weights() @ x))
    return best


def twice(x):
    return loss(x) + loss(x / 4)


@pytest.fixture
def reset(monkeypatch):
    def reset():
        module = sys.modules[__name__]
        for name, value in {"calls": 0, "best": np.inf, "table": None, "mode": "warm"}.items():
            monkeypatch.setattr(module, name, value)
        monkeypatch.setattr(Particle, "made", 0)
        globals().pop("warned", None)
        vars(weights).clear()

    reset()
    return reset


def state():
    return calls, best, str(table), mode, "warned" in globals(), Particle.made, dict(vars(weights))


def test_writes_are_seen_by_callees_and_afterwards(reset):
    def history(run):
        reset()
        return [(run(np.full(3, x)), state()) for x in (2.0, 1.0, 200.0)]

    assert history(tanoak.jit(twice)) == history(twice)


def test_a_derivative_keeps_only_the_writes_that_hold_no_float(reset):
    # The two terms are 6 x0 (w . x) and 9 * 2 x0 (w . x) / 16.
    assert tanoak.grad(twice)(np.ones(3)) == pytest.approx(7.125 * np.array([7, 2, 3]))
    assert state() == (2, np.inf, "None", "cold", False, 2, {"uses": 2})


def test_an_unbound_global_is_a_name_error():
    def f(x, forgets):
        global kept
        try:
            kept += x
        except NameError:
            kept = x
        if forgets:
            del kept
        return kept

    compiled = tanoak.jit(f)
    assert [compiled(1.0, False), compiled(2.0, False)] == [1.0, 3.0]
    with pytest.raises(NameError, match="'kept' is not defined"):
        compiled(1.0, True)
    assert "kept" not in globals()


def make_account(balance):
    payments = 0

    def pay(amount):
        nonlocal balance, payments
        balance -= amount
        payments += 1

    def pay_in_parts(amount, parts):
        if parts:
            pay(amount / parts)
            pay_in_parts(amount - amount / parts, parts - 1)
        return balance

    return pay, pay_in_parts, lambda: (balance, payments)


def test_closures_share_the_variables_that_one_of_them_assigns():
    def spend(x, pay, pay_in_parts, read):
        pay(x * x)
        return pay_in_parts(x, 2) * read()[0]

    ours, theirs = make_account(10.0), make_account(10.0)
    for x in (1.0, 2.0):
        assert tanoak.jit(spend)(x, *ours) == spend(x, *theirs)
        assert ours[2]() == theirs[2]()
    fresh = make_account(10.0)
    assert tanoak.grad(spend)(1.0, *fresh) == 2 * 8 * -3
    assert fresh[2]() == (10.0, 3)
