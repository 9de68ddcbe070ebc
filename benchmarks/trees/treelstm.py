"""Times the loss and gradient of examples/treelstm beside hand-written C and PyTorch."""

import argparse
import resource
import sys
from functools import cache
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tanoak

EXAMPLE = Path(__file__).parents[2] / "examples" / "treelstm"
sys.path += [str(EXAMPLE), str(Path(__file__).parents[1])]

import peers  # noqa: E402
from timing import interleaved, report  # noqa: E402
from train import new_model  # noqa: E402
from treebank import Treebank, read_treebank, subtrees  # noqa: E402

PEERS = {"C": peers.c, "PyTorch": peers.pytorch}
PRECISIONS = {"f64": (np.float64, 1e-9), "f32": (np.float32, 1e-3)}
"""NumPy's type, and the error allowed, relative to an array's largest element."""


@cache
def compiled(precision: str):
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.mlir")
        path.write_text((EXAMPLE / "model.mlir").read_text().replace("f64", precision))
        return tanoak.value_and_grad(tanoak.load(path).loss, fastmath=True)


def converted(model: dict, dtype: type) -> dict:
    return {
        name: converted(part, dtype) if isinstance(part, dict) else part.astype(dtype)
        for name, part in model.items()
    }


def native(model: dict, trees: list[dict], precision: str) -> peers.Step:
    function, packed = compiled(precision), tanoak.pack(trees)

    def step() -> tuple[float, list[np.ndarray]]:
        loss, slope = function(model, packed)
        return loss, peers.arrays(slope)

    return step


def difference(first: peers.Step, second: peers.Step) -> float:
    """The largest relative error in the loss or in any array of the gradient."""
    (a, first_slopes), (b, second_slopes) = first(), second()
    pairs = zip([a, *first_slopes], [b, *second_slopes], strict=True)
    return float(np.max([np.max(np.abs(x - y)) / np.max(np.abs(y)) for x, y in pairs]))


def compare(bank: Treebank, width: int, precision: str, names: list[str], rounds: int) -> None:
    dtype, tolerance = PRECISIONS[precision]
    model = converted(new_model(bank, width, np.random.default_rng(0)), dtype)
    ours = native(model, bank.trees, precision)
    rivals = {name: PEERS[name](model, bank.trees) for name in names}
    errors = {name: difference(ours, rival) for name, rival in rivals.items()}
    if not all(error <= tolerance for error in errors.values()):
        sys.exit(f"the answers differ at width {width} in {precision}: {errors}")
    title = f"{precision} width {width}, error {max(errors.values(), default=0):.0e}"
    nodes = sum(1 for _ in subtrees(bank.trees))
    report(title, interleaved(rivals | {"Tanoak": ours}, rounds), nodes, "node")


def watch_memory(bank: Treebank, width: int, epochs: int) -> None:
    step = native(new_model(bank, width, np.random.default_rng(0)), bank.trees, "f64")
    unit = 2**20 if sys.platform == "darwin" else 2**10
    peaks = []
    for _ in range(epochs):
        step()
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit)
    shown = ", ".join(f"{peaks[n - 1]:.1f} MiB after {n}" for n in (1, (epochs + 1) // 2, epochs))
    print(f"peak memory at width {width}: {shown} epochs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebank", type=Path, nargs="?", default=EXAMPLE / "trees.txt")
    parser.add_argument("--trees", type=int, default=50, help="how many, from the file's start")
    parser.add_argument("--widths", type=int, nargs="+", default=[16, 64, 150])
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, default=list(PRECISIONS))
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--epochs", type=int, default=50, help="over which to watch peak memory")
    options = parser.parse_args()
    bank = read_treebank(options.treebank)
    bank.trees = bank.trees[: options.trees]
    last = max(node["Leaf"][1] for node in subtrees(bank.trees) if "Leaf" in node)
    bank.words = {word: number for word, number in bank.words.items() if number <= last}
    # This comes first, since the peak never falls and the peers would raise it.
    watch_memory(bank, max(options.widths), options.epochs)
    for precision, width in product(options.precisions, options.widths):
        compare(bank, width, precision, options.peers, options.rounds)


if __name__ == "__main__":
    main()
