"""Exhaustiveness and redundancy checks of matches, by the usefulness algorithm.

An arm is *useful* if some value matches it and no unguarded arm above it, and a match is
exhaustive if a last arm of wildcards would not be useful (Maranget, "Warnings for pattern
matching"). As in rustc, one search answers for every arm: it splits the matrix until the first row
has nothing left to test, and is therefore useful, or until no row is left, and the heads on the way
spell a missed value. A matrix that was searched before is not searched again.
"""

from collections.abc import Iterator, Sequence
from itertools import count

from xdsl.dialects.builtin import AnyFloat, IndexType, IntegerType

from ....diagnostics import CompileError, warn
from ....dialects import adt
from ...support.members import declaration_notes
from ..lower_match.clauses import Clause, ClauseReader, Head, Occurrence, integer_head
from ..lower_match.matrix import Matrix, Split, Splitter, next_occurrence


def check_coverage(reader: ClauseReader, clauses: Sequence[Clause]) -> None:
    search = _Search(Splitter(reader))
    search.visit(search.splitter.matrix(clauses))
    op = reader.op
    for arm in range(len(clauses)):
        if arm not in search.useful:
            warn(op.arm_location(arm), "unreachable arm: the arms above match all that it does")
    if search.missed is None or op.partial is not None or _has_no_values(reader):
        return
    shown, _ = search.splitter.show({at: [head] for at, head in search.missed.items()})
    guarded = any(arm.guard is not None for arm in reader.arms)
    hint = " (an arm with a guard covers nothing)" if guarded else ""
    blamed = next(reversed(search.missed), None)
    raise CompileError(
        op,
        f"this match is not exhaustive: it misses {shown}{hint}",
        *(declaration_notes(reader.symbols, blamed.type) if blamed else ()),
    )


def _has_no_values(reader: ClauseReader) -> bool:
    types = (root.type for root in reader.roots if isinstance(root.type, adt.DataType))
    return not all(map(reader.symbols.constructors, types))


class _Search:
    def __init__(self, splitter: Splitter) -> None:
        self.splitter = splitter
        self.useful: set[int] = set()
        self.missed: dict[Occurrence, Head] | None = None
        self._path: dict[Occurrence, Head] = {}
        self._seen: set[Matrix] = set()

    def visit(self, matrix: Matrix) -> None:
        while matrix and not matrix[0].heads:
            self.useful.add(matrix[0].arm)
            if not matrix[0].guarded:
                return
            matrix = matrix[1:]
        if not matrix:
            if self.missed is None:
                self.missed = dict(self._path)
        elif matrix not in self._seen and not self._is_settled(matrix):
            self._seen.add(matrix)
            at = next_occurrence(matrix)
            for head, rest in self._branches(at, self.splitter.split(matrix, at)):
                self._path[at] = head
                self.visit(rest)
                del self._path[at]

    def _is_settled(self, matrix: Matrix) -> bool:
        """Whether searching `matrix` could show nothing new."""
        can_miss = bool(matrix[-1].heads) or matrix[-1].guarded
        return (self.missed is not None or not can_miss) and all(
            row.arm in self.useful for row in matrix
        )

    def _branches(self, at: Occurrence, split: Split) -> Iterator[tuple[Head, Matrix]]:
        """The branches to search. The default is first, as it gives the shortest missed values."""
        if split.default is not None:
            heads = self.splitter.other_heads(at, split.cases) or _literals(at)
            yield next(head for head in heads if head not in split.cases), split.default
        yield from split.cases.items()


def _literals(at: Occurrence) -> Iterator[Head]:
    """Every literal of a type, or endlessly many."""
    for number in count():
        if isinstance(at.type, IntegerType | IndexType):
            yield integer_head(number, at.type) or 0
        else:
            yield float(number) if isinstance(at.type, AnyFloat) else "a" * number
