"""Derivatives through pandas objects, against CPython and finite differences."""

import numpy as np
import pandas as pd
import pytest
import tanoak
from both_ways import check_gradient

P = np.array([0.7, 0.6, 1.3])
TABLE = pd.DataFrame(
    {
        "x": [1.1, 0.8, 0.5, 1.4, 0.9],
        "y": [0.6, 1.2, 1.5, 0.7, 1.0],
        "n": [1, 2, 3, 4, 5],
        "group": [*"abaab"],
    },
    index=[*"vwxyz"],
)
SHUFFLED = pd.Series([1.0, np.nan, 3.0, 4.0], index=[*"zwvq"])
RETURNS = pd.DataFrame(np.sin(np.arange(15.0) ** 2).reshape(5, 3) / 9, columns=[*"abc"]).diff()


def aligned_arithmetic(p):
    squares = np.sum((TABLE["y"] - p[0] * TABLE["x"]) ** 2)
    return squares + (TABLE.n ** p[1] * np.log(SHUFFLED + p[2])).std()


def products_and_scans(p):
    wealth = (1 + RETURNS @ pd.Series(p, index=[*"cab"])).cumprod()
    return (wealth / wealth.cummax()).min() + np.std(RETURNS.dot(p))


def assignments_and_groups(p):
    table = TABLE.copy()
    alias = table
    alias["fit"] = p[0] * TABLE.x
    alias.loc[table.fit > 0.7, "fit"] = p[1]
    return table.groupby("group")["fit"].mean().prod() + table.fit.rolling(3).std().sum()


def made_and_read_back(p):
    table = pd.DataFrame({"a": p * 2, "name": ["u", "v", "w"], "b": [p[0], p[1] ** 2, 3.0]})
    return table.iloc[1]["b"] * np.outer(table.a, table.b.values).sum()


@pytest.mark.parametrize(
    "model", [aligned_arithmetic, products_and_scans, assignments_and_groups, made_and_read_back]
)
def test_a_gradient_flows_through_pandas(model):
    check_gradient(model, P)


def test_python_is_given_real_objects(capsys):
    def loss(a):
        scaled = SHUFFLED * a
        print(scaled)
        return scaled.sum(), scaled

    slope, scaled = tanoak.grad(loss, has_aux=True)(2.0)
    assert slope == 8.0
    pd.testing.assert_series_equal(scaled, SHUFFLED * 2.0)
    assert capsys.readouterr().out == f"{SHUFFLED * 2.0}\n"


def test_an_object_that_cpython_changes_is_read_afresh():
    def model(a):
        table = pd.DataFrame({"x": [1.0, 2.0], "y": [10.0, 20.0]})
        table.pop("x")
        return np.sum(table.to_numpy() * a)

    assert tanoak.grad(model)(1.0) == 30.0


def test_a_wrong_guess_at_a_cell_is_not_an_error():
    def model(a):
        return a * len(pd.Series(["abc"]).iloc[0].upper())

    assert tanoak.grad(model)(1.0) == 3.0


def through_an_unknown_method(p):
    return pd.Series(p).ewm(span=2).mean().sum()


def through_labels(p):
    return pd.DataFrame({"a": p, "b": p}).set_index("a").index.to_numpy().sum()


@pytest.mark.parametrize("model", [through_an_unknown_method, through_labels])
def test_cells_that_cannot_be_followed_are_refused_at_their_line(model):
    line = model.__code__.co_firstlineno + 1
    with pytest.raises(tanoak.CompileError, match=rf"test_pandas.py:{line}:.*must flow through"):
        tanoak.grad(model)(P)


def test_the_jacobian_of_a_series_is_refused():
    with pytest.raises(tanoak.CompileError, match="to_numpy"):
        tanoak.jacobian(lambda a: SHUFFLED * a)(1.0)
