"""`sparse=True` gives the entries of `flat=True`, which finite differences confirm."""

import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest
import scipy.sparse
import tanoak
from tanoak.api.sparse import functions, patterns, plans
from tanoak.frontend.transforms import Sweep

RANDOM = np.random.default_rng(0)


def differences(f, x, *rest):
    vector, unravel = tanoak.ravel(x)

    def at(step):
        return tanoak.ravel(f(unravel(vector + step), *rest))[0]

    return np.array([(at(h) - at(-h)) / 2e-6 for h in 1e-6 * np.eye(len(vector))]).T


def checked(sparse, f, *arguments):
    dense = tanoak.jacobian(f, mode="forward", flat=True)(*arguments)
    np.testing.assert_allclose(dense, differences(f, *arguments), atol=1e-6)
    matrix = sparse(*arguments)
    assert isinstance(matrix, scipy.sparse.csr_array) and matrix.has_canonical_format
    np.testing.assert_allclose(matrix.toarray(), dense, rtol=1e-12, atol=1e-14)
    return matrix


def columns_of(matrix):
    return [each.tolist() for each in np.split(matrix.indices, matrix.indptr[1:-1])]


@pytest.fixture
def counts(monkeypatch):
    """How often a pattern has been found, and how often coloured."""
    seen = {"pattern_of": 0, "products_for": 0}

    def counting(name, function):
        def counted(*arguments):
            seen[name] += 1
            return function(*arguments)

        return counted

    for name in seen:
        monkeypatch.setattr(functions, name, counting(name, getattr(functions, name)))
    return seen


def upwind(x, partners):
    """Each row reads its left neighbour if it is positive, and otherwise its partner."""
    rows = np.empty(len(x))
    for i in range(len(x)):
        rows[i] = x[i] * x[i - 1] if x[i] > 0 else x[i] * math.sin(x[partners[i]])
    return rows


PARTNERS = np.array([2, 3, 4, 5, 0, 1])
X = np.arange(1.0, 7.0)


def test_a_branch_that_flips_widens_the_pattern_until_it_settles(counts):
    jacobian = tanoak.jacobian(upwind, sparse=True)
    assert columns_of(checked(jacobian, upwind, X, PARTNERS))[:2] == [[0, 5], [0, 1]]
    checked(jacobian, upwind, 2 * X, PARTNERS)
    assert counts == {"pattern_of": 1, "products_for": 1}
    assert columns_of(checked(jacobian, upwind, -X, PARTNERS))[:2] == [[0, 2, 5], [0, 1, 3]]
    for signs in RANDOM.choice([-1, 1], (8, 6)):
        assert checked(jacobian, upwind, signs * X, PARTNERS).nnz == 18
    assert counts == {"pattern_of": 2, "products_for": 2}


def test_slopes_that_are_zero_by_accident_stay_in_the_pattern(counts):
    jacobian = tanoak.jacobian(upwind, sparse=True)
    first = jacobian(np.zeros(6), PARTNERS)
    assert first.nnz == 12 and not first.data.any()
    assert checked(jacobian, upwind, -X, PARTNERS).data.all() and counts["pattern_of"] == 1


def test_an_index_that_changes_in_place_or_a_new_size_is_noticed():
    jacobian, partners = tanoak.jacobian(upwind, sparse=True), PARTNERS.copy()
    checked(jacobian, upwind, -X, partners)
    partners[:2] = partners[1::-1]
    assert columns_of(checked(jacobian, upwind, -X, partners))[:2] == [[0, 2, 3], [1, 2, 3]]
    assert checked(jacobian, upwind, -X[:3], np.zeros(3, int)).nnz == 5
    assert jacobian(X[:0], partners).shape == (0, 0)
    with pytest.raises(IndexError, match=r"test_sparse\.py"):
        jacobian(-X, partners + 9)


def test_results_share_no_array_with_later_ones():
    jacobian = pickle.loads(pickle.dumps(tanoak.jacobian(upwind, sparse=True)))
    for matrix in (jacobian(X, PARTNERS), jacobian(X, PARTNERS)):
        matrix.data[:] = matrix.indices[:] = matrix.indptr[:] = 0
    checked(jacobian, upwind, X, PARTNERS)


def test_threads_that_take_different_branches_share_one_function():
    jacobian = tanoak.jacobian(upwind, sparse=True)
    calls = [(RANDOM.normal(size=6), RANDOM.permutation(6)) for _ in range(60)]
    with ThreadPoolExecutor(4) as pool:
        matrices = list(pool.map(lambda call: jacobian(*call), calls))
    for matrix, call in zip(matrices, calls, strict=True):
        np.testing.assert_allclose(matrix.toarray(), differences(upwind, *call), atol=1e-6)


def test_long_vectors_take_their_few_colours_one_by_one(monkeypatch):
    monkeypatch.setattr(plans, "_FEWEST_UNCACHED", 0)
    checked(tanoak.jacobian(upwind, sparse=True), upwind, X - 3.5, PARTNERS)


@dataclass
class Branch:
    angle: float
    children: list["Branch"]


@tanoak.rule(jvp=lambda x, dx: (np.exp(x[::-1]), np.exp(x[::-1]) * dx[::-1]))
def reversed_exp(x):
    return np.exp(x[::-1])


def bends(branch, found):
    for child in branch.children:
        found.append(math.sin(child.angle - branch.angle))
        bends(child, found)
    return found


def assorted(model, laplacian):
    tree, x, blocks = model
    solved = [np.linalg.solve(block, x[2 * k : 2 * k + 2]) for k, block in enumerate(blocks)]
    products = laplacian @ x, blocks[0] @ x[:2]
    return bends(tree, []), reversed_exp(x), np.maximum(x[:2], x[2:]), products, solved


def test_trees_rules_products_and_solves_are_no_denser_than_they_must_be():
    tree = Branch(0.1, [Branch(0.5, [Branch(0.2, [])]), Branch(0.9, [])])
    model = tree, RANDOM.normal(size=4), RANDOM.normal(size=(2, 2, 2)) + 3 * np.eye(2)
    laplacian = scipy.sparse.csr_array(np.eye(4) - np.eye(4, k=1))
    matrix = tanoak.jacobian(assorted, sparse=True)(model, laplacian)
    np.testing.assert_allclose(matrix.toarray(), differences(assorted, model, laplacian), atol=1e-6)
    assert columns_of(matrix) == [
        *([0, 1], [1, 2], [0, 3]),
        *([7], [6], [5], [4]),
        *([4, 6], [5, 7]),
        *([4, 5], [5, 6], [6, 7], [7], [4, 5, 8, 9], [4, 5, 10, 11]),
        *[[4, 5, 8, 9, 10, 11]] * 2,
        *[[6, 7, 12, 13, 14, 15]] * 2,
    ]


def arrowhead(scale, *, x, calls):
    calls[0] += 1
    print("called")
    rows = scale * x * x * x[0]
    rows[0] = np.sum(x * x * x)
    return rows


def test_an_arrowhead_takes_both_modes_and_its_effects_happen_once(capsys):
    jacobian, calls = tanoak.jacobian(arrowhead, wrt="x", sparse=True), np.zeros(1, int)
    x = RANDOM.normal(size=40).astype(np.float32)
    expected = np.diag(4 * x * x[0])
    expected[:, 0], expected[0] = 2 * x * x, 3 * x * x
    for count in (1, 2):
        matrix = jacobian(2, x=x, calls=calls)
        assert (matrix.nnz, matrix.dtype, calls[0]) == (118, np.float32, count)
        np.testing.assert_allclose(matrix.toarray(), expected, rtol=1e-5)
        assert capsys.readouterr().out == "called\n"


def energy(x):
    total = x[0] * np.sum(x**3)
    for i in range(len(x)):
        for j in range(i):
            if (gap := x[i] - x[j]) * gap < 2:
                total += gap * gap * gap
    return total


def test_a_hessian_has_only_the_pairs_within_the_cutoff():
    x, gradient = np.arange(30) + RANDOM.uniform(0, 0.1, 30), tanoak.grad(energy)
    np.testing.assert_allclose(gradient(x), differences(energy, x)[0], rtol=1e-4)
    matrix = tanoak.hessian(energy, sparse=True)(x)
    np.testing.assert_allclose(matrix.toarray(), differences(gradient, x), rtol=1e-5, atol=1e-4)
    assert matrix.nnz == 30 + 2 * 29 + 2 * 28


CHAIN = """
!Chain = !agg.struct<@Chain>
agg.struct @Chain { scale: f64, links: tensor<3xf64> }

func.func @energy(%chain: !Chain) -> f64 {
  %scale = agg.get %chain["scale"] : !Chain -> f64
  %links = agg.get %chain["links"] : !Chain -> tensor<3xf64>
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %first = tensor.extract %links[%c0] : tensor<3xf64>
  %last = tensor.extract %links[%c2] : tensor<3xf64>
  %square = arith.mulf %last, %last : f64
  %scaled = arith.mulf %scale, %first : f64
  %sum = arith.addf %square, %scaled : f64
  func.return %sum : f64
}
"""


def test_a_loaded_function_follows_the_order_of_its_arguments_keys(tmp_path):
    (tmp_path / "chain.mlir").write_text(CHAIN)
    energy = tanoak.load(tmp_path / "chain.mlir").energy
    chain = {"links": np.array([2.0, 3.0, 4.0]), "scale": 5.0}
    hessian = tanoak.hessian(energy, sparse=True)(chain)
    assert columns_of(hessian) == [[3], [], [2], [0]] and hessian.data.tolist() == [1, 2, 1]
    row = tanoak.jacobian(energy, mode="reverse", sparse=True)(chain)
    assert columns_of(row) == [[0, 2, 3]] and row.data.tolist() == [5, 8, 2]


def test_compiled_code_refuses_it_at_the_users_line():
    made = tanoak.jacobian(upwind, sparse=True)

    def making(x):
        return tanoak.jacobian(upwind, sparse=True)(x, PARTNERS).sum()

    def calling(x):
        return made(x, PARTNERS).sum()

    for function in (making, calling):
        with pytest.raises(tanoak.CompileError, match=r"test_sparse\.py.*sparse=True cannot"):
            tanoak.grad(function)(X)


# The parts that need no compiling


def swept(matrix, products):
    """What the sweeps would give for this Jacobian, and how many seeds they take."""
    data, seeds = np.full(matrix.nnz, np.nan), 0
    for sweep, (colours, first, width, places), entries in products:
        hot = colours[:, None] == np.arange(width) + (sweep is not Sweep.ONE_BY_ONE) * first
        product = hot.T @ matrix if sweep is Sweep.REVERSE else matrix @ hot
        product = product.T if sweep is Sweep.ONE_BY_ONE else product
        data[slice(None) if entries is None else entries] = product.ravel()[places]
        seeds += width
    return data, seeds


def band(n, rows=(), columns=()):
    pattern = np.abs(np.subtract.outer(range(n), range(n))) <= 1
    pattern[[*rows]] = pattern[:, [*columns]] = True
    return pattern


WIDE_BLOCKS = np.kron(np.eye(20), np.ones(20)) > 0


@pytest.mark.parametrize(
    ("pattern", "mode", "is_symmetric", "seeds"),
    [
        (band(60), "auto", False, 3),
        (band(60, columns=[0, 30]), "auto", False, 5),
        (band(60, rows=[0, 30]), "auto", False, 5),
        (band(60, rows=[0]), "forward", False, 60),
        (band(60, [0, 59], [0, 59]), "auto", False, 7),
        (band(60, [0, 59], [0, 59]), "auto", True, 5),
        (WIDE_BLOCKS, "auto", False, 1),
        (np.c_[WIDE_BLOCKS, np.ones(20, bool)], "auto", False, 2),
        (RANDOM.random((40, 50)) < 0.2, "auto", False, None),
    ],
)
@pytest.mark.parametrize("is_large", [False, True])
def test_few_seeds_give_every_entry(pattern, mode, is_symmetric, seeds, is_large, monkeypatch):
    if is_large:
        for name in ("_FEWEST_UNCACHED", "_ROOM_PER_ENTRY", "_LEAST_ROOM"):
            monkeypatch.setattr(plans, name, 0)
    values = RANDOM.normal(size=pattern.shape)
    matrix = scipy.sparse.csr_array(pattern * (values + values.T if is_symmetric else values))
    data, taken = swept(matrix, plans.products_for(matrix.astype(bool), mode, is_symmetric))
    np.testing.assert_allclose(data, matrix.data)
    assert seeds in (taken, None)


def test_a_row_has_the_inputs_that_its_joins_reach():
    labels, sets, joins = [0, *range(1, 24, 2)], [set(), *({j} for j in range(12))], []
    for k in range(1, 700):  # Long chains, which a search from each row would follow again.
        a, b = len(labels) - RANDOM.integers(1, 3), RANDOM.integers(1, 2 + k // 60)
        joins += labels[a], labels[b]
        labels.append(2 * k)
        sets.append(sets[a] | sets[b])
    pattern = patterns.pattern_of(np.array(labels), np.array(joins), 12)
    assert columns_of(pattern) == [*map(sorted, sets)]
