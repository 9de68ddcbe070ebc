"""Visits the ops inside an op, and the symbols that they name."""

from collections.abc import Iterator

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Operation


def walk(root: Operation) -> Iterator[Operation]:
    """As `root.walk()`, whose cost per op grows with the depth of nesting."""
    pending = [root]
    while pending:
        yield (op := pending.pop())
        if not op.regions:
            continue
        # Every pass walks, and xDSL's iterators take three times as long as its links.
        for region in op.regions[::-1]:
            block = region._last_block
            while block is not None:
                inner = block._last_op
                while inner is not None:
                    pending.append(inner)
                    inner = inner._prev_op
                block = block._prev_block


def symbols_named_by(op: Operation) -> Iterator[SymbolRefAttr]:
    """The symbols in an op's properties, such as a callee. Those inside types do not count."""
    return (each for each in op.properties.values() if isinstance(each, SymbolRefAttr))
