"""Reads trees in bracket form, such as `(3 (2 a) (3 (3 fine) (2 day)))`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

UNLABELLED = -1


@dataclass
class Treebank:
    """Trees as values of `@Tree` in model.mlir, and the numbers given to words and labels."""

    trees: list[dict] = field(default_factory=list)
    words: dict[str, int] = field(default_factory=dict)
    labels: dict[str, int] = field(default_factory=dict)


def read_treebank(path: Path) -> Treebank:
    """A tree may span lines, and a node may have no label or any number of children."""
    bank = Treebank()
    open_nodes: list[tuple[int, list[dict]]] = []
    text = path.read_text(encoding="utf-8-sig")
    for token in re.finditer(r"\(\s*([^\s()]*)|\)|[^\s()]+", text, re.ASCII):
        if (name := token[1]) is not None:
            label = bank.labels.setdefault(name, len(bank.labels)) if name else UNLABELLED
            open_nodes.append((label, []))
        elif not open_nodes or (token[0] == ")" and not open_nodes[-1][1]):
            line = text.count("\n", 0, token.start()) + 1
            raise ValueError(f"{path}:{line}: unexpected '{token[0]}'")
        elif token[0] == ")":
            tree = _binary(*open_nodes.pop())
            (open_nodes[-1][1] if open_nodes else bank.trees).append(tree)
        else:
            word = bank.words.setdefault(token[0].lower(), len(bank.words))
            open_nodes[-1][1].append({"Leaf": [UNLABELLED, word]})
    if open_nodes:
        raise ValueError(f"{path}: the last tree is not closed")
    return bank


def _binary(label: int, children: list[dict]) -> dict:
    """Children are joined from the right by unlabelled nodes. An only child takes the label."""
    tree = children.pop()
    while children:
        tree = {"Node": [UNLABELLED, children.pop(), tree]}
    if label != UNLABELLED:
        fields(tree)[0] = label
    return tree


def fields(tree: dict) -> list:
    """A node's label, then its word or its two children."""
    return next(iter(tree.values()))


def subtrees(trees: list[dict]) -> Iterator[dict]:
    pending = list(trees)
    while pending:
        yield (tree := pending.pop())
        if "Node" in tree:
            pending += tree["Node"][1:]
