"""Objects are read and built in place, by layouts that differ between versions of CPython.

Each test also runs as if no layout had passed its check, and so through the C API.
"""

import copy
import enum
import gc
import importlib.util
import json
import pickle
import sys
from dataclasses import dataclass
from typing import NamedTuple

import pytest
import tanoak
from tanoak.api import dispatch
from tanoak.boundary.converter import layouts
from tanoak.boundary.converter.caller import Misfit

CHECKS = [check for name, check in vars(layouts).items() if name.startswith("_check_")]


@pytest.mark.parametrize("check", CHECKS)
def test_each_layout_is_known(check):
    assert layouts.holds(check)


@pytest.mark.parametrize(
    ("check", "constant", "wrong"),
    [
        (layouts._check_floats, "FLOAT_WORD", 1),
        (layouts._check_ints, "TAGS_INTS", not layouts.TAGS_INTS),
        (layouts._check_lists, "LIST_ITEMS_WORD", 2),
        (layouts._check_tuples, "TUPLE_ITEMS_WORD", 1 << 50),
        (layouts._check_values, "EMBEDS_VALUES", not layouts.EMBEDS_VALUES),
        (layouts._check_values, "DICT_WORD", 0),
        (layouts._check_values, "COUNT_BYTE", 0),
    ],
)
def test_a_wrong_layout_fails_its_check_without_a_crash(check, constant, wrong):
    mistaken = importlib.util.module_from_spec(layouts.__spec__)
    layouts.__loader__.exec_module(mistaken)
    setattr(mistaken, constant, wrong)
    assert not mistaken.holds(getattr(mistaken, check.__name__))


@pytest.fixture(scope="module", params=["in place", "through the C API"])
def access(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param != "in place":
            patch.setattr(layouts, "holds", lambda check: False)
        dispatch._table_of.cache_clear()
        yield
    dispatch._table_of.cache_clear()


class Colour(enum.Enum):
    RED = 1
    BLUE = 2


class Pair(NamedTuple):
    count: int
    rest: "Tree"


@dataclass(frozen=True)
class Fork:
    weight: float
    left: "Tree"
    right: "Tree"


@dataclass(slots=True)
class Many:
    label: str
    colour: Colour
    listed: "list[Tree]"
    tupled: "tuple[Tree, ...]"


Tree = Pair | Fork | Many | None


def total(tree: Tree) -> float:
    match tree:
        case Pair(count, rest):
            return count + total(rest)
        case Fork(weight, left, right):
            return weight + 2 * total(left) + 3 * total(right)
        case Many(label, colour, listed, tupled):
            parts = sum([total(each) for each in listed]) - sum([total(each) for each in tupled])
            return len(label) + colour.value + parts
    return 0.0


def both(trees: list[Tree]):
    return total(trees[0]), trees[0]


def leaf(weight):
    return Fork(weight, None, None)


def with_dict(fork):
    vars(fork)
    return fork


def set_backwards(fork):
    new = object.__new__(Fork)
    for name in "right", "left", "weight":
        object.__setattr__(new, name, getattr(fork, name))
    return new


def with_copied_dict(fork):
    object.__setattr__(fork, "__dict__", vars(fork).copy())
    return fork


def with_own_dict(fork):
    object.__setattr__(fork, "__dict__", dict(reversed(vars(fork).items())))
    return fork


def with_many_more(fork):
    for k in range(40):
        object.__setattr__(fork, f"extra{k}", k)
    for k in range(40):
        object.__delattr__(fork, f"extra{k}")
    return fork


def from_another_class(fork):
    other = type("Other", (), {})()
    other.right, other.weight, other.left = fork.right, fork.weight, fork.left
    other.__class__ = Fork
    return other


STATES = [
    *(lambda fork: fork, with_dict, set_backwards, with_copied_dict, with_own_dict),
    *(with_many_more, from_another_class, copy.copy, lambda fork: pickle.loads(pickle.dumps(fork))),
]


def sample(state=STATES[0]):
    counts = None
    for count in 0, -1, 1, 2**30 - 1, 2**30, -(2**30), 1 - 2**30, -(2**40):
        counts = Pair(count, counts)
    forks = [state(Fork(k + 0.5, state(leaf(0.25)), Pair(k, state(leaf(8.0))))) for k in range(3)]
    empty = Many("", Colour.RED, [], ())
    return state(Fork(1.0, Many("né", Colour.BLUE, [*forks, None], (empty, counts)), leaf(4.0)))


@pytest.fixture(scope="module")
def compiled(access):
    """One specialisation, so that a tree is neither compiled for nor given dicts by compiling."""
    function = tanoak.jit(both)
    function([sample(), None])
    ((specialisation,),) = function._table.values()
    return lambda tree: specialisation.call(([tree], both))


@pytest.mark.parametrize("state", STATES)
def test_an_instance_is_read_wherever_its_attributes_are(compiled, state):
    assert compiled(sample(state)) == (total(sample()), sample())


def test_a_built_object_is_like_any_other(compiled):
    _, built = compiled(sample())
    assert [*vars(built).items()] == [*vars(sample()).items()]
    assert type(pair := built.left.tupled[1]) is Pair and hash(pair) == hash(
        sample().left.tupled[1]
    )
    assert gc.is_tracked(built.right) and pickle.loads(pickle.dumps(built)) == sample()
    object.__delattr__(fork := built.left.listed[0].left, "left")
    object.__setattr__(fork, "extra", 1)
    assert [*vars(fork).items()] == [("weight", 0.25), ("right", None), ("extra", 1)]


def test_a_shared_subtree_stays_shared(compiled):
    tree = leaf(1.0)
    for _ in range(12):
        tree = Fork(1.0, tree, Fork(2.0, tree, None))
    value, built = compiled(tree)
    assert value == total(tree)
    assert built.left is built.right.left and built.left.left is built.left.right.left


def test_no_reference_is_kept_or_lost(compiled):
    tree = sample(with_own_dict)
    parts = [tree.left, tree.left.listed, tree.left.tupled, tree.right, tree.right.weight]
    before = [*map(sys.getrefcount, parts)]
    compiled(tree)
    assert [*map(sys.getrefcount, parts)] == before


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (Pair(1, 2.0), r"\.right\.rest: expected .*, found 2\.0"),
        (tuple.__new__(Pair, [1]), r"\.right: expected Pair"),
        (object.__new__(Fork), r"\.right\.weight: this field is missing"),
        (Many("", Colour.RED, [None], (None, 3)), r"\.right\.tupled\[1\]: expected .*, found 3"),
    ],
    ids=["wrong class", "short tuple", "unset field", "wrong item"],
)
def test_a_misfit_deep_in_a_tree_is_named_by_its_path(compiled, fault, message):
    tree = sample()
    tree.left.listed[2] = Fork(1.0, leaf(2.0), fault)
    with pytest.raises(Misfit, match=r"^trees\[0\]\.left\.listed\[2\]" + message):
        compiled(tree)


def weigh(rows):
    return sum([row["count"] * row["inner"]["weight"] for row in rows])


def test_dicts_are_read_by_key_whatever_their_strings_and_order():
    rows = [{"count": k, "inner": {"weight": 0.5, "unused": 9.0}} for k in range(4)]
    assert (weigh_natively := tanoak.jit(weigh))(rows) == 3.0
    assert weigh_natively(json.loads(json.dumps(rows))) == 3.0
    rows[2]["inner"] = {"unused": 9.0, "weight": 1.5}
    assert weigh_natively(rows) == 5.0


def test_a_cycle_is_refused_by_code_for_trees(compiled):
    tree = sample()
    tree.left.listed.append(Pair(1, tree))
    with pytest.raises(Misfit, match="contains itself"):
        compiled(tree)
