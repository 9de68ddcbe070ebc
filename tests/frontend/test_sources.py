"""Where functions and the values that they read may come from."""

import argparse
import linecache
import runpy
from pathlib import Path

import numpy as np
import pytest
import tanoak

TREELSTM = Path(__file__).parents[2] / "examples" / "treelstm"


def test_a_notebook_cell(monkeypatch):
    name = "<cell 1>"
    text = "import math\nscale, pair = 2.0, (lambda x: x + 1, lambda x: scale * math.sin(x))\n"
    monkeypatch.setitem(linecache.cache, name, (len(text), None, text.splitlines(True), name))
    namespace = {}
    exec(compile(text, name, "exec"), namespace)
    assert [tanoak.grad(f)(0.0) for f in namespace["pair"]] == [1.0, 2.0]


def test_an_attribute_of_a_library_object_is_read_at_each_call():
    options = argparse.Namespace(rate=2.0)
    scaled = tanoak.jit(lambda x: options.rate * x)
    assert scaled(1.0) == 2.0
    options.rate = 3.0
    assert scaled(1.0) == 3.0


def test_the_treelstm_agrees_with_its_twin_in_ir(monkeypatch):
    monkeypatch.syspath_prepend(TREELSTM)
    python, twin = (runpy.run_path(str(TREELSTM / name)) for name in ("model.py", "train.py"))
    bank = python["read_treebank"](TREELSTM / "trees.txt")
    ours, theirs = (each["new_model"](bank, 4, np.random.default_rng(0)) for each in (python, twin))
    trees = [python["to_tree"](tree) for tree in bank.trees]
    value, slope = tanoak.value_and_grad(python["loss"])(ours, trees)
    expected = tanoak.grad(tanoak.load(TREELSTM / "model.mlir").loss)(theirs, bank.trees)
    assert value == pytest.approx(python["loss"](ours, trees))
    np.testing.assert_allclose(tanoak.ravel(slope)[0], tanoak.ravel(expected)[0], atol=1e-10)
