"""Trains a binary TreeLSTM on a treebank, and tests it on a fifth that is held out."""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
import tanoak
from tqdm import tqdm
from treebank import UNLABELLED, Treebank, fields, read_treebank, subtrees

HERE = Path(__file__).parent


def new_model(bank: Treebank, width: int, random: np.random.Generator) -> dict:
    def layer(inputs: int, outputs: int) -> dict:
        weights = random.normal(0, inputs**-0.5, (outputs, inputs))
        return {"weights": weights, "bias": np.zeros(outputs)}

    return {
        "embedding": random.normal(0, 0.1, (len(bank.words), width)),
        "leaf": layer(width, 3 * width),
        "node": layer(2 * width, 5 * width),
        "classifier": layer(width, len(bank.labels)),
    }


def labelled(trees: list[dict]) -> list[tuple[dict, int]]:
    """Each labelled node, and its label."""
    return [(node, fields(node)[0]) for node in subtrees(trees) if fields(node)[0] != UNLABELLED]


def train(bank: Treebank, width: int, epochs: int, batch: int, rate: float) -> list[float]:
    """Prints the held-out accuracy, and gives each epoch's mean loss per node."""
    program = tanoak.load(HERE / "model.mlir")
    step = tanoak.value_and_grad(program.loss, fastmath=True)
    random = np.random.default_rng(0)
    model = new_model(bank, width, random)
    trees = [bank.trees[position] for position in random.permutation(len(bank.trees))]
    held_out, training = trees[: len(trees) // 5], trees[len(trees) // 5 :]

    # A gradient is as large as the whole embedding, so each should serve many trees.
    groups = [training[start : start + batch] for start in range(0, len(training), batch)]
    batches = [(tanoak.pack(group), len(labelled(group))) for group in groups]
    counts = Counter(label for _, label in labelled(training))
    losses = []
    with tqdm(total=epochs * len(batches), unit="batch") as progress:
        for _ in range(epochs):
            total = 0.0
            for position in random.permutation(len(batches)):
                packed, nodes = batches[position]
                loss, slope = step(model, packed)
                model = tanoak.move(model, slope, -rate / max(nodes, 1))
                total += loss
                progress.update()
            losses.append(total / counts.total())
            progress.set_postfix(loss=losses[-1])

    if tests := labelled(held_out):
        weights, ((commonest, _),) = tanoak.pack(model), counts.most_common(1)
        hits = np.mean([program.classify(weights, node).argmax() == label for node, label in tests])
        guesses = np.mean([commonest == label for _, label in tests])
        print(
            f"accuracy on {len(tests)} held-out nodes: {hits:.1%} (commonest label: {guesses:.1%})"
        )
    return losses


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise ValueError(text)
    return number


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebank", type=Path, nargs="?", default=HERE / "trees.txt")
    parser.add_argument("--width", type=positive, default=32)
    parser.add_argument("--epochs", type=positive, default=40)
    parser.add_argument("--batch", type=positive, default=8, help="trees per step")
    parser.add_argument("--rate", type=float, default=2.0)
    options = parser.parse_args()
    try:
        bank = read_treebank(options.treebank)
    except (OSError, ValueError) as error:
        parser.exit(1, f"error: {error}\n")
    if not bank.labels:
        parser.exit(1, f"error: {options.treebank} has no labelled tree\n")
    train(bank, options.width, options.epochs, options.batch, options.rate)


if __name__ == "__main__":
    main()
