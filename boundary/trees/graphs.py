"""Flattens a value that has cycles. `frontend/cycles.py` says what its nodes are.

The order is that of a tree, but a node is entered only when it is first met.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ...frontend.classes import ANYTHING, Hints, fields_of, is_frozen
from ...frontend.cycles import ONLY_CONTAINERS, has_identity, instances_on_cycles
from ..converter.marshallers import describe
from .flattening import Branch, MayBeCyclic, Tree, assemble, is_branch
from .joining import join_values
from .snapshots import relinked


def flattened(x: Any, *others: Any) -> Tree:
    """`x` as a tree or as a graph, with any `others` of the same structure."""
    try:
        return Tree(x, *others, expects_cycles=True)
    except MayBeCyclic as suspicion:
        (root,) = suspicion.args
    linked = instances_on_cycles(root)
    return _Graph(linked, root, *others) if linked else Tree(root, *others)


class _Node(NamedTuple):
    """Stands for the class of a branch that is a node. It has parts only where it is first met."""

    original: Any


class _Items:
    """Stands for the class of a dict keyed by nodes. Its parts are keys and values in turn."""


class _Graph(Tree):
    def __init__(self, linked: Sequence[Any], x: Any, *others: Any) -> None:
        self._linked = {*map(type, linked)}
        self._joined = join_values(linked, ANYTHING)
        """All the instances of a linked class have one type, as the items of a list do."""
        self._entered: dict[int, Any] = {}
        super().__init__(x, *others)

    def _walk(self, root: Sequence[Any], root_hints: Hints) -> None:
        # For each open container, how many nodes had been entered when it was.
        opened: dict[int, int] = {}
        pending: list[tuple[Any, Hints | None]] = [(root, root_hints)]
        while pending:
            row, hints = pending.pop()
            if hints is None:
                opened.pop(row, None)
            elif not is_branch(cls := type(value := row[0])):
                self._add_leaf(row, hints)
            elif cls in self._linked or (has_identity(cls) and not is_frozen(cls)):
                pending += reversed(self._enter_node(row, hints))
            else:
                if opened.get(id(value)) == len(self._entered):
                    raise ValueError(f"{describe(value)} {ONLY_CONTAINERS}")
                opened[id(value)] = len(self._entered)
                pending.append((id(value), None))
                is_keyed = cls is dict and value and all(map(_is_node_key, value))
                pending += reversed((self._enter_items if is_keyed else self._enter)(row, hints))

    def _enter_node(self, row: Sequence[Any], hints: Hints) -> list[tuple[Any, Hints]]:
        node = row[0]
        if id(node) in self._entered:
            self._nodes.append((_Node(node), {}, [], False))
            return []
        self._entered[id(node)] = node
        found = self._enter(row, self._joined if type(node) in self._linked else hints)
        _, parts, varying, _ = self._take_latest()
        self._nodes.append((_Node(node), parts, varying, False))
        return found

    def _enter_items(self, row: Sequence[Any], hints: Hints) -> list[tuple[Any, Hints]]:
        """The keys of the others are their own nodes, so items are paired by position."""
        if not all(type(each) is dict and len(each) == len(row[0]) for each in row):
            shapes = " meets ".join(map(describe, row))
            raise ValueError(f"the values differ in shape: {shapes}")
        aligned = [row[0], *(dict(zip(row[0], d.values(), strict=True)) for d in row[1:])]
        rows = self._enter(aligned, hints)
        _, values, varying, _ = self._take_latest()
        by_key = dict(zip(varying, rows, strict=True))
        parts, found = {}, {}
        for at, keys in enumerate(zip(*row, strict=True)):
            parts[2 * at], parts[2 * at + 1] = keys[0], values[keys[0]]
            found[2 * at] = keys, ANYTHING
            if keys[0] in by_key:
                found[2 * at + 1] = by_key[keys[0]]
        self._nodes.append((_Items, parts, [*found], False))
        return [*found.values()]

    def _take_latest(self) -> Branch:
        latest = self._nodes.pop()
        assert latest is not None
        return latest

    def rebuild(self, leaves: Iterable[Any], as_derivative: bool = False) -> Any:
        # A node starts as a shallow copy, so that it can be hashed before it is finished.
        new = {
            key: assemble(
                type(node), dict.fromkeys(fields_of(node)) if as_derivative else fields_of(node)
            )
            for key, node in self._entered.items()
        }

        def make(maker: Any, parts: dict[Any, Any], varying: Sequence[Any]) -> Any:
            if not as_derivative:  # What has no derivative may still refer to the old nodes.
                for key in parts.keys() - varying:
                    parts[key] = relinked(parts[key], new)
            if maker is _Items:
                items = [*parts.values()]
                return dict(zip(items[::2], items[1::2], strict=True))
            if maker is dict and not as_derivative:
                return dict(zip(relinked((*parts,), new), parts.values(), strict=True))
            if not isinstance(maker, _Node):
                return assemble(maker, parts)
            for name, part in parts.items():
                object.__setattr__(new[id(maker.original)], name, part)
            return new[id(maker.original)]

        return self._rebuilt(leaves, as_derivative, make)


def _is_node_key(key: Any) -> bool:
    """Whether it stays distinct from other keys in a derivative, which has no names or numbers."""
    if type(key) is tuple:
        return bool(key) and all(map(_is_node_key, key))
    return has_identity(type(key)) and type(key).__eq__ is object.__eq__
