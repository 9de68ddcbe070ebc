"""The values that `cached_property`, `lru_cache` and `partial` already hold are the ones used."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial

import numpy as np
import pytest
import tanoak


@dataclass
class Spring:
    k: float

    @cached_property
    def initial(self):
        return np.full(2, self.k * 10)


def stale(k):
    spring = Spring(k)
    assert spring.initial[0] == k * 10
    spring.k += 1.0
    return spring


def total(springs):
    return sum(spring.initial[0] for spring in springs), springs[0] == Spring(springs[0].k)


def test_each_instance_gives_what_it_holds():
    compiled = tanoak.jit(total)
    assert compiled([Spring(1.0)]) == (10, True)
    assert compiled([Spring(1.0), stale(2.0)]) == (30, True)
    assert compiled([stale(3.0), Spring(1.0)]) == (40, True)


def test_a_returned_instance_keeps_its_value_unless_it_was_moved():
    def f(spring):
        return spring.initial[0], spring, tanoak.move(spring, spring, 1.0)

    first, same, moved = tanoak.jit(f)(stale(2.0))
    assert (first, same.initial[0], moved.initial[0]) == (20, 20, 60)


def force(spring, x):
    return spring.initial.sum() * x


def test_a_derivative_passes_through_a_value_that_is_up_to_date():
    spring = Spring(2.0)
    assert force(spring, 3.0) == 120
    assert vars(tanoak.grad(force)(spring, 3.0)) == {"k": 60}
    assert tanoak.grad(force, "x")(stale(2.0), 3.0) == 40
    with pytest.raises(ValueError, match="'initial' is out of date"):
        tanoak.grad(force)(stale(2.0), 3.0)


SETTINGS = {"scale": 2.0}


def scaled(n, offset=0.0):
    return SETTINGS["scale"] * n + offset


def test_code_for_an_empty_cache_gives_way_once_it_holds_a_result(monkeypatch):
    cached = lru_cache(4)(scaled)
    compiled = tanoak.jit(lambda n: cached(n))
    assert compiled(1) == 2 == cached(1)
    monkeypatch.setitem(SETTINGS, "scale", 10.0)
    assert (compiled(1), compiled(2)) == (2, 20)


@pytest.mark.parametrize("decorator", [cache, lru_cache(4), lru_cache(4, typed=True)])
def test_a_cached_function_gives_the_results_that_it_holds(decorator, monkeypatch):
    cached = decorator(scaled)

    def f(n):
        return cached(n), cached(n + 1), cached(n, offset=0.5), cached(n * 1.0), cached(n, 0.5)

    compiled = tanoak.jit(f)
    assert (cached(1), cached(1, offset=0.5), cached(2.0)) == (2, 2.5, 4)
    assert compiled(1) == (2, 4, 2.5, 2, 2.5)
    monkeypatch.setitem(SETTINGS, "scale", 10.0)
    assert compiled(1) == (2, 20, 2.5, 10, 10.5)
    assert compiled(2) == (20, 30, 20.5, 4, 20.5) == f(2)
    cached.cache_clear()
    assert compiled(1) == f(1)


def test_a_held_result_has_a_derivative_only_while_it_is_right(monkeypatch):
    cached = cache(scaled)
    slope = tanoak.grad(lambda x: cached(x) * cached(3))
    assert (cached(1.5), cached(3), slope(1.5)) == (3, 6, 12)
    monkeypatch.setitem(SETTINGS, "scale", 10.0)
    assert slope(2.5) == 60
    with pytest.raises(ValueError, match="out of date"):
        slope(1.5)


def test_a_held_array_that_was_changed_is_used():
    table = cache(lambda n: np.zeros(n))
    table(2)[0] = 5.0
    assert tanoak.jit(lambda n: table(n).sum())(2) == 5


def combine(x, k, mode):
    return x * k if mode == "times" else x + k


TIMES = partial(combine, mode="times")


def test_keywords_and_defaults_are_read_at_each_call(monkeypatch):
    def local(x, k=2.0):
        return x * k

    p = partial(combine, k=2.0, mode="times")
    calls = tanoak.jit(p), tanoak.jit(lambda x: TIMES(x, 2.0)), tanoak.jit(local)
    assert [call(3.0) for call in calls] == [6, 6, 6]
    p.keywords["k"], local.__defaults__ = 4.0, (5.0,)
    monkeypatch.setitem(TIMES.keywords, "mode", "plus")
    assert [call(3.0) for call in calls] == [12, 5, 15]
