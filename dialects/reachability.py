"""Graph reachability. Importing it does not import xDSL."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

_Node = TypeVar("_Node", bound=Hashable)


def reachable(
    roots: Iterable[_Node], successors: Callable[[_Node], Iterable[_Node]]
) -> list[_Node]:
    """The roots and all that they lead to, each once, the nearest first."""
    return list(explore(roots, successors))


def explore(
    roots: Iterable[_Node], successors: Callable[[_Node], Iterable[_Node]]
) -> Iterator[_Node]:
    """As `reachable`, for a search that may stop early."""
    found = list(dict.fromkeys(roots))
    seen = set(found)
    for node in found:
        yield node
        for successor in successors(node):
            if successor not in seen:
                seen.add(successor)
                found.append(successor)
