"""Strongly connected components, by Tarjan's algorithm without recursion."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

_Node = TypeVar("_Node", bound=Hashable)


def components(
    roots: Iterable[_Node], successors: Callable[[_Node], Iterable[_Node]]
) -> Iterator[list[_Node]]:
    """The components that `roots` lead to, each after all those that it leads to."""
    seen: set[_Node] = set()
    stack: list[_Node] = []
    lowest: dict[_Node, int] = {}  # For each node on the stack, the lowest position it reaches.
    path: list[tuple[_Node, int, Iterator[_Node]]] = []

    def enter(node: _Node) -> None:
        seen.add(node)
        lowest[node] = len(stack)
        path.append((node, len(stack), iter(successors(node))))
        stack.append(node)

    for root in roots:
        if root not in seen:
            enter(root)
        while path:
            node, position, rest = path[-1]
            for successor in rest:
                if successor not in seen:
                    enter(successor)
                    break
                lowest[node] = min(lowest[node], lowest.get(successor, position))
            else:
                path.pop()
                if lowest[node] < position:
                    parent = path[-1][0]
                    lowest[parent] = min(lowest[parent], lowest[node])
                    continue
                component = stack[position:]
                del stack[position:]
                for member in component:
                    del lowest[member]
                yield component
