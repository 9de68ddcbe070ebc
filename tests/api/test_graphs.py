"""Objects that refer to each other in cycles, as data, as results and as variables."""

import copy
from dataclasses import dataclass, field

import numpy as np
import pytest
import tanoak
from tanoak.backend.state import set_memory_limit

from tests.support.graphs import Branch, lengths, small_tree, triangle


def weighted(branch):
    """For lengths a to d in `small_tree`, it is a² + ab² + bc² + ad²."""
    above = 1.0 if branch.up is None else branch.up.length
    return above * branch.length**2 + sum(weighted(child) for child in branch.down)


SLOPES = [22, 13, 12, 8]
CURVATURES = [[2, 4, 0, 8], [4, 2, 6, 0], [0, 6, 4, 0], [8, 0, 0, 2]]


def grown(x):
    root = Branch(x[0])
    Branch(x[2], Branch(x[1], root))
    Branch(x[3], root)
    return root


def test_the_gradient_has_the_links_of_its_argument_and_trees_keep_their_own_rule():
    gradient, root = tanoak.grad(weighted), small_tree()
    assert lengths(gradient(root)) == lengths(gradient(tanoak.pack(root))) == SLOPES
    assert lengths(root) == [1, 2, 3, 4]
    top, shared = Branch(1.0), Branch(3.0)
    top.down = [shared, shared]
    assert [each.length for each in gradient(top).down] == [6, 6]


def test_the_hessian_is_a_graph_of_graphs_or_a_matrix():
    nested = tanoak.hessian(weighted)(small_tree())
    assert [lengths(row) for row in lengths(nested)] == CURVATURES
    assert tanoak.hessian(weighted, flat=True)(small_tree()).tolist() == CURVATURES


def test_a_node_varies_however_it_is_reached():
    root = small_tree()
    tip = root.down[0].down[0]

    def depth(root):
        total, node = 0.0, tip
        while node is not root:
            total, node = total + node.length**2, node.up
        return total

    whole, part = tanoak.grad(depth, wrt=("root", "root.down[0].length"))(root)
    assert (lengths(whole), part) == ([0, 4, 6, 0], 4)


def test_a_graph_as_the_result_of_jvp_and_vjp():
    def both(x, seed):
        return tanoak.jvp(grown, (x,), (2 * x,)), tanoak.vjp(grown, (x,), seed)[1][0]

    (value, tangent), slope = tanoak.jit(both)(np.arange(1.0, 5), small_tree())
    assert (lengths(value), lengths(tangent)) == ([1, 2, 3, 4], [2, 4, 6, 8])
    assert slope.tolist() == [1, 2, 3, 4]


def test_a_pullback_of_a_graph():
    value, pull_back = tanoak.pullback(grown, np.arange(1.0, 5))
    assert lengths(value) == pull_back(small_tree())[0].tolist() == [1, 2, 3, 4]


def test_compiled_code_walks_a_graph_that_it_has_built():
    def walks(x):
        root = grown(x)
        vector, unravel = tanoak.ravel(root)
        stepped = tanoak.move(root, tanoak.grad(weighted)(root), 1.0)
        return unravel(2 * vector), stepped, copy.deepcopy(root)

    found = tanoak.jit(walks)(np.arange(1.0, 5))
    assert [lengths(each) for each in found] == [[2, 4, 6, 8], [23, 15, 15, 12], [1, 2, 3, 4]]


def test_relinking_is_seen_after_jit_and_not_after_a_gradient():
    def regraft(root):
        moved = root.down.pop()
        moved.up = Branch(5.0, root.down[0])
        moved.up.down.append(moved)
        return weighted(root)

    root = small_tree()
    assert lengths(tanoak.grad(regraft)(root)) == [6, 38, 12, 40]
    assert lengths(root) == [1, 2, 3, 4]
    last = root.down[1]
    assert tanoak.jit(regraft)(root) == 153
    assert lengths(root) == [1, 2, 3, 5, 4] and root.down[0].down[1].down[0] is last


def test_a_dict_keyed_by_nodes_has_the_gradients_own_nodes_as_keys():
    def climb(towns):
        return sum(km * to.height for town in towns for to, km in town.roads.items())

    slopes = tanoak.grad(climb)(triangle())
    assert [town.height for town in slopes] == [12, 10, 11]
    assert [town.roads for town in slopes] == [{slopes[1]: 2}, {slopes[2]: 4}, {slopes[0]: 1}]


class Bead:
    __slots__ = ("next", "previous", "x")

    def __init__(self, x):
        self.x = x
        self.previous = self.next = self


def ring(xs):
    first = Bead(xs[0])
    for x in xs[1:]:
        bead = Bead(x)
        bead.previous, bead.next = first.previous, first
        first.previous.next = first.previous = bead
    return first


def stretch(first):
    total, bead = 0.0, first
    while True:
        total, bead = total + (bead.next.x - bead.x) ** 2, bead.next
        if bead is first:
            return total


def test_a_long_ring_with_an_int_among_its_floats():
    gradient = tanoak.grad(stretch)
    slope = gradient(ring([0, *map(float, range(1, 20_000))]))
    assert (slope.x, slope.next.x, slope.previous.x) == (-40_000, 0, 40_000)
    assert slope.next.previous is slope


def test_the_cycles_that_a_loop_drops_are_freed():
    def many(count):
        return sum(stretch(ring([1.0, 2.0, float(k % 2)])) for k in range(count))

    before = set_memory_limit(48 << 20)  # Each ring takes about 400 bytes.
    try:
        assert tanoak.jit(many)(400_000) == 200_000 * (6 + 2)
    finally:
        set_memory_limit(before)


@dataclass
class Cell:
    size: float
    parent: "Cell | None" = None
    children: list["Cell"] = field(default_factory=list)

    def __post_init__(self):
        if self.parent is not None:
            self.parent.children.append(self)


def test_a_dataclass_on_a_cycle_is_found_in_a_list_by_identity():
    def divide(size):
        root = Cell(size)
        Cell(size / 2, root)
        second = Cell(size / 3, root)
        return root.children.index(second) * second.size * second.parent.size

    assert tanoak.value_and_grad(divide)(3.0) == pytest.approx((3, 2))


def test_instances_of_one_class_may_have_their_fields_in_different_orders():
    root = small_tree()
    del root.up
    root.up = None
    assert lengths(tanoak.grad(weighted)(root)) == SLOPES


def test_what_a_graph_cannot_do_is_refused():
    nested = {"size": 1.0, "children": []}
    nested["children"].append({"size": 2.0, "parent": nested})
    with pytest.raises(ValueError, match=r"\['parent'\] contains itself; a cycle must pass"):
        tanoak.jit(lambda tree: tree["size"])(nested)
    ruled = tanoak.rule(vjp=lambda root, seed: root)(lambda root: root.length)
    with pytest.raises(tanoak.CompileError, match="rule cannot take or return objects that refer"):
        tanoak.grad(ruled)(small_tree())

    def overwrite(x, root):
        root.down[0].length[0] = 5.0
        return x.sum()

    root = Branch(np.ones(2))
    with pytest.raises(ValueError, match="shares a list or an array"):
        tanoak.grad(overwrite)(Branch(np.ones(2), root).length, root)

    def triple(root):
        root.length[0] *= 3
        return root.down[0].length[0]

    root = Branch([1.0])
    Branch(root.length, root)
    with pytest.raises(ValueError, match="shares a list or an array"):
        tanoak.grad(triple)(root)


class Shoot:
    def __init__(self, length, stem=None):
        self.shoots = []
        if stem is not None:
            stem.adopt(self)
        self.length = length

    def adopt(self, shoot):
        self.shoots.append(shoot)
        shoot.was_measured = hasattr(shoot, "length")


def test_a_field_that_is_set_after_self_is_stored_is_missing_until_then():
    def sprout(length):
        shoot = Shoot(2 * length, Shoot(length))
        return shoot.length, shoot.was_measured

    assert tanoak.jit(sprout)(1.5) == (3.0, False)
