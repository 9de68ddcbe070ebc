"""The TreeLSTM's loss and gradient, from examples/treelstm's IR and from its twin in Python."""

import sys
from collections.abc import Callable, Iterator
from functools import cache
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tanoak
from results import SUBJECT, Row
from timing import Options, check_agreement, race

from .treelstm_peers import Step, arrays, batched_jax, c, enzyme, pytorch

EXAMPLE = Path(__file__).parents[2] / "examples" / "treelstm"
sys.path.append(str(EXAMPLE))

import model as twin  # noqa: E402
from train import new_model  # noqa: E402
from treebank import read_treebank, subtrees  # noqa: E402

WIDTHS = 16, 64, 150
TREES = 50
PEERS = {"C": c, "JAX": batched_jax, "Enzyme": enzyme, "PyTorch": pytorch}
PRECISIONS = {"f64": (np.float64, 1e-9), "f32": (np.float32, 1e-3)}
"""NumPy's type, and the error allowed."""

_FROM_IR = "from IR"


def workload(treebank: Path, width: int, dtype: type = np.float64) -> tuple[dict, list[dict]]:
    """A model, and the file's first trees. The embedding has only their words."""
    bank = read_treebank(treebank)
    bank.trees = bank.trees[:TREES]
    last = max(node["Leaf"][1] for node in subtrees(bank.trees) if "Leaf" in node)
    bank.words = {word: number for word, number in bank.words.items() if number <= last}
    return _converted(new_model(bank, width, np.random.default_rng(0)), dtype), bank.trees


def _converted(model: dict, dtype: type) -> dict:
    return {
        name: _converted(part, dtype) if isinstance(part, dict) else part.astype(dtype)
        for name, part in model.items()
    }


def twin_arguments(model: dict, trees: list[dict]) -> tuple[twin.Model, list[twin.Tree]]:
    layers = {name: twin.Layer(**part) for name, part in model.items() if isinstance(part, dict)}
    return twin.Model(model["embedding"], **layers), tanoak.pack(list(map(twin.to_tree, trees)))


def from_python(model: dict, trees: list[dict], loss: Callable[..., float] = twin.loss) -> Step:
    function, arguments = tanoak.value_and_grad(loss), twin_arguments(model, trees)

    def step() -> list:
        value, slope = function(*arguments)
        layers = slope.leaf, slope.node, slope.classifier
        return [value, slope.embedding, *(a for each in layers for a in (each.weights, each.bias))]

    return step


@cache
def _loaded(precision: str) -> Callable[..., tuple]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.mlir")
        path.write_text((EXAMPLE / "model.mlir").read_text().replace("f64", precision))
        return tanoak.value_and_grad(tanoak.load(path).loss)


def from_ir(model: dict, trees: list[dict], precision: str) -> Step:
    function, packed = _loaded(precision), tanoak.pack(trees)

    def step() -> list:
        value, slope = function(model, packed)
        return [value, *arrays(slope)]

    return step


def measure(options: Options) -> Iterator[Row]:
    for precision, width in options.sizes(list(product(PRECISIONS, WIDTHS))):
        dtype, tolerance = PRECISIONS[precision]
        model, trees = workload(options.treebank, width, dtype)
        rivals = {SUBJECT: from_python(model, trees), _FROM_IR: from_ir(model, trees, precision)}
        # Past the smallest width, Enzyme's gradient disagrees with every other.
        peers = {name: peer for name, peer in PEERS.items() if name != "Enzyme" or width <= 16}
        rivals |= options.build(peers, model, trees)
        check_agreement(rivals, tolerance)
        case, nodes = f"{precision}, width {width}", sum(1 for _ in subtrees(trees))
        row = race("treelstm", case, rivals, options.rounds, nodes, "node")
        yield row._replace(others={_FROM_IR: row.peers.pop(_FROM_IR)})
