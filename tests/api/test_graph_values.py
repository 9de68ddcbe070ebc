"""`zero`, `move`, `tree_map`, `ravel` and `pack` on values with cycles, called from Python."""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
import pytest
import tanoak
from tanoak.boundary.trees.snapshots import snapshot

from tests.support.graphs import Branch, lengths, small_tree, triangle


def test_each_node_is_taken_once_and_the_links_are_kept():
    root = small_tree()
    vector, unravel = tanoak.ravel(root)
    assert vector.tolist() == [1, 2, 3, 4]
    assert lengths(unravel([5, 6, 7, 8])) == [5, 6, 7, 8]
    assert lengths(tanoak.zero(root)) == [0, 0, 0, 0]
    assert lengths(tanoak.move(root, root, 0.5)) == [1.5, 3, 4.5, 6]
    assert lengths(tanoak.tree_map(lambda a, b: a * b, root, root)) == [1, 4, 9, 16]
    assert lengths(root) == [1, 2, 3, 4]


def test_the_order_starts_at_the_node_that_is_given():
    tip = small_tree().down[0].down[0]
    assert tanoak.ravel(tip)[0].tolist() == [3, 2, 1, 4]


def test_an_int_among_the_floats_of_other_nodes_counts():
    root = Branch(0)
    Branch(2.5, root)
    assert tanoak.ravel(root)[0].tolist() == [0, 2.5]


def test_a_mutable_object_that_nodes_share_is_one_node():
    @dataclass
    class Rate:
        value: float

    root = small_tree()
    root.rate = root.down[1].rate = Rate(9.0)
    vector, unravel = tanoak.ravel(root)
    assert vector.tolist() == [1, 2, 3, 4, 9]
    doubled = unravel(2 * vector)
    assert doubled.rate is doubled.down[1].rate and doubled.rate.value == 18


def test_the_keys_of_a_dict_may_be_nodes():
    first = triangle()[0]
    assert tanoak.ravel(first)[0].tolist() == [1, 2, 4, 12, 11, 10]
    for copy, expected in [
        (tanoak.move(first, tanoak.zero(first), 1.0), 10),
        (snapshot(first), 10),
    ]:
        ((second, road),) = copy.roads.items()
        (third,) = second.roads
        assert road == expected and copy in third.roads and copy is not first


@dataclass(eq=False)
class Cell:
    size: float
    parent: Annotated["Cell | None", tanoak.nodiff] = None
    children: list["Cell"] = field(default_factory=list)
    friends: set["Cell"] = field(default_factory=set)


def test_references_with_no_derivative_follow_the_nodes_that_move():
    root = Cell(1.0)
    root.children.append(Cell(2.0, root, friends={root}))
    moved = tanoak.move(root, tanoak.zero(root), 1.0)
    assert moved is not root
    assert moved.children[0].parent is moved and moved.children[0].friends == {moved}
    assert tanoak.zero(root).children[0].parent is None


@dataclass(frozen=True, slots=True)
class Bead:
    charge: np.ndarray
    next: "Bead | None" = None


def test_a_long_ring_of_frozen_objects_needs_no_recursion():
    first = last = Bead(np.ones(1))
    for _ in range(4999):
        first = Bead(np.ones(1), first)
    object.__setattr__(last, "next", first)
    assert tanoak.ravel(tanoak.move(first, first, 1.0))[0].tolist() == [2] * 5000
    bead = start = snapshot(first)
    for _ in range(5000):
        bead = bead.next
    assert bead is start and start.charge is not first.charge


def test_graphs_of_different_shapes_do_not_meet():
    longer = small_tree()
    Branch(5.0, longer)
    with pytest.raises(ValueError, match="differ in shape"):
        tanoak.move(small_tree(), longer, 1.0)
