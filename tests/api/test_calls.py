"""Python values across the boundary, and the choice of code for a call."""

import copy
import enum
import functools
import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pytest
import tanoak
from tanoak.api import translating
from tanoak.dialects.text import parse_module
from tanoak.passes.pipeline import run_passes


@dataclass(frozen=True)
class Leaf:
    value: float
    word: int


@dataclass(frozen=True, slots=True)
class Node:
    left: "Leaf | Node"
    right: "Leaf | Node"


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


class Mixed(NamedTuple):
    name: str
    colour: Colour
    phase: complex
    maybe: float | None
    flags: tuple[bool, ...]
    table: dict[str, float]
    small: np.float32


@dataclass
class Account:
    balance: float
    history: list[float] = field(default_factory=list)

    @tanoak.jit
    def pay(self, amount: float, *, fee: float = 1.0) -> float:
        """Takes money out."""
        self.history.append(amount)
        self.balance -= amount + fee
        assert self.balance >= 0, "overdrawn"
        return self.balance


@tanoak.jit
def same(x):
    return x


@tanoak.jit
def same_tree(tree: Leaf | Node) -> Leaf | Node:
    return tree


@tanoak.jit
def total(xs: np.ndarray) -> float:
    result = 0.0
    for x in xs:
        result += x
    return result


@tanoak.jit
def accumulate(to: np.ndarray, source: np.ndarray) -> np.ndarray:
    for i in range(len(to)):
        to[i] += source[i]
    return to


RATE = 2.0
WEIGHTS = [1.0]


def helper(x: float) -> float:
    return x + 1


def scaled(x: float) -> float:
    return RATE * WEIGHTS[0] * helper(x)


@pytest.fixture
def translations(monkeypatch):
    calls, translate = [], translating.translate
    monkeypatch.setattr(
        translating, "translate", lambda *args, **kw: calls.append(args) or translate(*args, **kw)
    )
    return calls


def test_values_come_back_in_their_own_classes():
    for maybe in (None, 2.5):
        value = Mixed("zoë", Colour.BLUE, 1j, maybe, (True, False), {"b": 1.0}, np.float32(3))
        assert repr(same(value)) == repr(value)
    assert [repr(same(x)) for x in (1.0, 1, True, None)] == ["1.0", "1", "True", "None"]


def test_code_is_chosen_by_types_alone(translations):
    count = tanoak.jit(lambda xs: len(xs))
    assert [count(np.ones(n)) for n in (1, 2, 0)] == [1, 2, 0]
    assert len(translations) == 1
    assert [count(np.ones(3, np.float32)), count(np.ones((4, 1))), count(np.ones(5))] == [3, 4, 5]
    assert len(translations) == 3


def test_deep_shared_and_cyclic_trees():
    deep = shared = same_tree(Leaf(1.0, 0))
    same_tree(Node(deep, deep))
    for word in range(100_000):
        deep = Node(Leaf(2, word), deep)
    for _ in range(200):
        shared = Node(shared, shared)
    assert same_tree(deep).right.left == Leaf(2.0, 99_998)
    result = same_tree(shared)
    assert result.left is result.right
    cycle = Node(Leaf(1.0, 0), Leaf(1.0, 0))
    object.__setattr__(cycle, "right", cycle)
    assert same_tree(cycle).right is cycle


def test_a_wrong_type_names_its_path():
    same_tree(Leaf(1.0, 0))
    with pytest.raises(TypeError, match=r"tree\.right\.word: expected int"):
        same_tree(Node(Leaf(1.0, 0), Leaf(1.0, 0.5)))
    with pytest.raises(OverflowError):
        same_tree(Leaf(1.0, 2**63))


def test_a_packed_tree_stands_for_the_tree():
    tree = Node(Leaf(1.0, 0), Leaf(2.0, 1))
    packed = tanoak.pack(tree)
    assert same_tree(packed) == same_tree(packed) == tree
    assert same_tree(Node(packed, packed)) == Node(tree, tree)


def test_a_method_writes_back_even_when_it_raises():
    account = Account(10.0)
    history = account.history
    assert account.pay(2.0) == 7
    with pytest.raises(AssertionError, match="overdrawn"):
        account.pay(fee=0.5, amount=9)
    assert account == Account(-2.5, [2.0, 9.0]) and account.history is history


def test_a_users_own_exception_is_raised():
    class Negative(ValueError):
        pass

    def check(n: int) -> int:
        if n < 0:
            raise Negative(f"found {n}")
        return n

    with pytest.raises(Negative, match=r"found -1\n.*test_calls\.py"):
        tanoak.jit(check)(-1)


def test_aliases_and_identity_are_kept():
    def transfer(accounts: list[Account], log: list[float], counts: dict[str, float]):
        for account in accounts:
            account.balance += len(account.history)
            log.append(account.balance)
        counts["new"] = counts["old"] + 1
        accounts.reverse()
        fresh = Account(0.0, log)
        return accounts[0], fresh, fresh, counts

    first, second = Account(1.0), Account(5.0)
    arguments = [first, first, second], first.history, {"old": 1.0}
    expected = copy.deepcopy(arguments)
    assert tanoak.jit(transfer)(*copy.deepcopy(arguments)) == transfer(*expected)
    last, fresh, again, counts = tanoak.jit(transfer)(*arguments)
    assert arguments == expected
    assert last is second and fresh is again and counts is arguments[2]
    assert fresh.history is first.history is arguments[1]


def test_arrays_are_used_where_they_lie():
    a = np.ones(5)
    tail = a[1:]
    assert accumulate(tail, a[:-1]) is tail
    assert a.tolist() == [1, 2, 3, 4, 5]
    accumulate(a[::-2], np.broadcast_to(10.0, 3))
    assert a.tolist() == [11, 2, 13, 4, 15]
    view = tanoak.jit(lambda xs: xs[1::2])(a)
    view[0] = 0
    assert a.tolist() == [11, 0, 13, 4, 15]
    assert total(pickle.loads(pickle.dumps(a))) == 43


def test_a_read_only_array_is_read_but_not_written():
    a = np.frombuffer(np.ones(2).tobytes())
    assert accumulate(np.ones(2), a).tolist() == [2, 2]
    with pytest.raises(ValueError, match="read-only"):
        accumulate(a, np.ones(2))
    assert a.tolist() == [1, 1]


def test_a_broadcast_found_at_run_time_repeats_no_write():
    def add(log: list[float], a: np.ndarray, b: np.ndarray) -> np.ndarray:
        log.append(1.0)
        return a + b

    log = []
    assert tanoak.jit(add)(log, np.ones(2), np.ones(2)).tolist() == [2, 2]
    assert tanoak.jit(add)(log, np.ones(2), np.ones(1)).tolist() == [2, 2]
    assert log == [1, 1]


def test_changed_globals_and_helpers_take_effect(monkeypatch, translations):
    compiled = tanoak.jit(scaled)
    assert compiled(1.0) == 4
    monkeypatch.setitem(globals(), "RATE", 3.0)
    monkeypatch.setitem(globals(), "WEIGHTS", [1.0])
    WEIGHTS[0] = 10.0
    assert compiled(1.0) == 60 and len(translations) == 1
    monkeypatch.setitem(globals(), "helper", lambda x: -x)
    assert compiled(1.0) == -30


def test_captured_values_take_effect_without_compiling(translations):
    rate = 0.0
    compiled = tanoak.jit(lambda x: rate * x)
    for step in range(3):
        rate = float(step)
        assert compiled(2.0) == 2 * step
        assert tanoak.jit(lambda x, k=rate: k + x)(1.0) == step + 1
    assert len(translations) == 2


def test_functions_are_arguments_and_results():
    def shift(by):
        return lambda x, times=1: x + by * times

    assert same(shift(10.0))(1.0) == 11
    assert same(functools.partial(shift(10.0), times=2))(1.0) == 21
    assert tanoak.jit(shift)(10.0)(1.0, times=3) == 31


def test_signatures_docstrings_and_ir():
    assert Account.pay.__doc__ == "Takes money out."
    assert list(inspect.signature(Account(1.0).pay).parameters) == ["amount", "fee"]
    module = parse_module(total.ir(np.ones(2)))
    run_passes(module, ["type-check"])
    assert "total" in str(module)


def test_a_decorator_around_compiled_code_is_not_skipped():
    def doubled(f):
        return functools.wraps(f)(lambda x: 2 * f(x))

    assert tanoak.jit(doubled(tanoak.jit(helper)))(1.0) == 4


def test_compiled_functions_pickle():
    assert pickle.loads(pickle.dumps(total)) is total
    assert pickle.loads(pickle.dumps(tanoak.jit(helper)))(1.0) == 2


def test_threads_compile_once(translations):
    def negated(x: float) -> float:
        return -x

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(tanoak.jit(negated), [1.0] * 16)) == [-1] * 16
    assert len(translations) == 1


@dataclass
class Cell:
    content: object


def test_code_for_floats_is_not_reused_for_unannotated_ints():
    first = tanoak.jit(lambda items: items[0])
    for wrap in (lambda x: [x], lambda x: (x, 1), lambda x: {0: x}):
        for number in (2.0, 2, True, np.float32(2), 2j, 2.0):
            assert repr(first(wrap(number))) == repr(number)
    content = tanoak.jit(lambda cell: cell.content)
    assert repr([content(Cell(number)) for number in (2.0, 2)]) == "[2.0, 2]"
    assert repr([tanoak.jit(lambda n=number: n)() for number in (2.0, 2)]) == "[2.0, 2]"
    assert first([1.5, 2]) == first(tanoak.pack([1.5, 2])) == 1.5


def test_fields_are_read_however_an_instance_stores_them():
    @dataclass
    class Pair:
        a: float
        b: float

    @tanoak.jit
    def differences(pairs: list[Pair]):
        return [pair.a - pair.b for pair in pairs]

    plain, opened, replaced, reordered = (Pair(5.0, 2.0) for _ in range(4))
    vars(opened)["b"] = 1.0
    replaced.__dict__ = {"b": 4.0, "a": 5.0}
    del reordered.a
    reordered.a = 9
    assert differences([plain, opened, replaced, reordered]) == [3, 4, 1, 7]
    del plain.b
    with pytest.raises((TypeError, AttributeError, tanoak.CompileError)):
        differences([plain])
