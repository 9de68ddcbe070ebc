"""Spots the `prange` loops whose turns plainly depend on each other. Those run in order."""

import ast
from collections.abc import Sequence

from ..names import bound, own_nodes


def may_run_at_once(loop: ast.For | ast.While, carried: Sequence[str]) -> bool:
    return isinstance(loop, ast.For) and _only_sums(loop, carried) and _updates_own_items(loop)


def _only_sums(loop: ast.For, carried: Sequence[str]) -> bool:
    """Whether the loop touches each carried variable only to add to it."""
    sums = {
        node.target
        for node in own_nodes(loop.body)
        if isinstance(node, ast.AugAssign) and isinstance(node.op, ast.Add | ast.Sub)
    }
    nodes = (node for statement in loop.body for node in ast.walk(statement))
    return all(n in sums for n in nodes if isinstance(n, ast.Name) and n.id in carried)


def _updates_own_items(loop: ast.For) -> bool:
    """Whether each shared array that it both writes and reads is indexed by the counter itself."""
    nodes, own = list(own_nodes(loop.body)), bound(loop.body)
    items = [node for node in nodes if isinstance(node, ast.Subscript)]
    inner = {item.value for item in items}
    updates = {node.target for node in nodes if isinstance(node, ast.AugAssign)}
    places = [(item, *_place(item)) for item in items if item not in inner]
    written = {name for item, name, _ in places if isinstance(item.ctx, ast.Store)}
    read = {name for item, name, _ in places if isinstance(item.ctx, ast.Load) or item in updates}
    shared, counter = (written & read).difference(own), ast.unparse(loop.target)
    return all(counter in indices for _, name, indices in places if name in shared)


def _place(node: ast.expr) -> tuple[str, list[str]]:
    """The texts of `a`, `i` and `j`, for `a[i, j]` or `a[i][j]`."""
    indices: list[ast.expr] = []
    while isinstance(node, ast.Subscript):
        indices += node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        node = node.value
    return ast.unparse(node), list(map(ast.unparse, indices))
