"""The examples that are written in IR learn."""

import json
import runpy
from pathlib import Path

import pytest
from running import assert_close, run
from tanoak.dialects.text import read_module

EXAMPLES = Path(__file__).parents[2] / "examples"


def script(name):
    return runpy.run_path(str(EXAMPLES / name))


def test_the_demo_gradient():
    """2 x^2 + 5 at 3."""
    arguments = json.loads((EXAMPLES / "expression.json").read_text())
    found = run(read_module(EXAMPLES / "expression.mlir"), "eval", *arguments, gradient="e,x")
    square = {"Mul": [{"Var": []}, {"Var": []}]}
    assert_close(found, [{"Add": [{"Mul": [{"Const": [9]}, square]}, {"Const": [1]}]}, 12])


def test_the_expression_finds_its_constants():
    tree, _ = script("expression.py")["train"]()
    wave = {"Sin": [{"Mul": [{"Const": [1.5]}, {"Var": []}]}]}
    assert_close(tree, {"Add": [{"Mul": [{"Const": [3]}, wave]}, {"Const": [-1]}]}, rel=1e-3)


def test_the_character_rnn_recites_its_text():
    example = script("char_rnn.py")
    recited, losses = example["train"]()
    assert losses[-1] < losses[0] / 10
    assert recited == example["TEXT"]


def test_the_child_sum_treelstm_learns():
    accuracy, losses = script("child_sum.py")["train"](steps=100)
    assert losses[-1] < losses[0] / 2
    assert accuracy > 0.75


def test_the_binary_treelstm_learns(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES / "treelstm")
    example = script("treelstm/train.py")
    bank = example["read_treebank"](EXAMPLES / "treelstm" / "trees.txt")
    losses = example["train"](bank, width=8, epochs=30, batch=8, rate=2.0)
    assert losses[-1] < losses[0] / 2


def test_any_tree_is_made_binary(tmp_path):
    (path := tmp_path / "trees").write_text("( (S (N Oaks)\n (VP (V grow)) tall))")
    bank = script("treelstm/treebank.py")["read_treebank"](path)
    assert (list(bank.labels), list(bank.words)) == (
        ["S", "N", "VP", "V"],
        ["oaks", "grow", "tall"],
    )
    rest = {"Node": [-1, {"Leaf": [2, 1]}, {"Leaf": [-1, 2]}]}
    assert bank.trees == [{"Node": [0, {"Leaf": [1, 0]}, rest]}]


@pytest.mark.parametrize(
    ("text", "message"),
    [("(1 a)\n)", ":2: unexpected"), ("(1 )", ":1: unexpected"), ("(1 (2 a)", "not closed")],
)
def test_a_malformed_treebank_is_refused(tmp_path, text, message):
    (path := tmp_path / "trees").write_text(text)
    with pytest.raises(ValueError, match=message):
        script("treelstm/treebank.py")["read_treebank"](path)
