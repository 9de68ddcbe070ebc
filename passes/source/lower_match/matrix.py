"""Maranget's pattern matrices, whose specialisation serves both checking and compiling.

A *matrix* has a row for each arm that may still run, holding what is left of the arm's clause.
*Specialising* a row by a head removes what that head settles, or drops the row if it disagrees.
These are the operations of Maranget's "Warnings for pattern matching" and "Compiling pattern
matching to good decision trees", with two departures that keep matrices small. A row lists only
the occurrences that it tests, and alternatives are specialised where they stand instead of being
expanded into rows. Equal rows are one object, so equal matrices are cheap to recognise.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerType, TupleType, i1

from ....diagnostics import CompileError
from ....dialects import adt
from .clauses import Choice, Clause, ClauseReader, Head, Occurrence, Test, all_of, any_of

MAX_SPLITS = 20_000
MAX_ROWS = 2_000_000
"""Limits for one match. Deciding coverage is NP-hard, so some matches must be refused."""


@dataclass(eq=False)
class Row:
    arm: int
    clause: Clause
    guarded: bool
    heads: dict[Occurrence, dict[Head, None]]
    """What the clause may test now, in the order written. It is empty once the row has matched."""


Matrix = tuple[Row, ...]


class Split(NamedTuple):
    cases: dict[Head, Matrix]
    default: Matrix | None
    """For every other head, if there is one."""


class Splitter:
    """Makes and splits the matrices of one match, within its limits."""

    def __init__(self, reader: ClauseReader) -> None:
        self.reader = reader
        self._rows: dict[tuple[int, Clause], Row] = {}
        self._specialised: dict[tuple[Row, Occurrence, Head | None], Row | None] = {}
        self._splits = 0
        self._rows_seen = 0

    def matrix(self, clauses: Iterable[Clause]) -> Matrix:
        return _reachable(self._row(arm, clause) for arm, clause in enumerate(clauses))

    def specialise(self, matrix: Matrix, at: Occurrence, head: Head | None) -> Matrix:
        """The rows that accept `head`. None stands for any head that no row names."""
        return _reachable(filter(None, (self._specialise(row, at, head) for row in matrix)))

    def split(self, matrix: Matrix, at: Occurrence) -> Split:
        cases: dict[Head, list[Row]] = {h: [] for row in matrix for h in row.heads.get(at, ())}
        default: list[Row] = []
        for row in matrix:
            named = row.heads.get(at, {})
            for head in named:
                if (rest := self._specialise(row, at, head)) is not None:
                    cases[head].append(rest)
            if (rest := self._specialise(row, at, None)) is not None:
                default.append(rest)
                for head, rows in cases.items():
                    if head not in named:
                        rows.append(rest)
                self._charge(rows=len(cases))
        self._charge(splits=1, rows=len(matrix))
        complete = len(cases) == self._head_count(at)
        return Split(
            {head: _reachable(rows) for head, rows in cases.items()},
            None if complete else _reachable(default),
        )

    def other_heads(self, at: Occurrence, named: Iterable[Head]) -> list[Head]:
        """The constructors or truth values not among `named`; nothing for other literals."""
        heads: list[Head] = [0, 1] if at.type == i1 else []
        if isinstance(at.type, adt.DataType):
            heads = [each.label.data for each in self.reader.symbols.constructors(at.type)]
        named = set(named)
        return [head for head in heads if head not in named]

    def show(
        self, known: Mapping[Occurrence, list[Head | None]], hole: str = "_"
    ) -> tuple[str, list[Occurrence]]:
        """The scrutinees as patterns, given the heads that some occurrences may have.

        An occurrence that is known only to differ from every literal appears as `hole`.
        Those are returned too, in order.
        """
        heads = dict(known)
        holes: list[Occurrence] = []
        opened: set[Occurrence] = set()
        for at in known:
            while at.parent is not None:
                opened.add(at)
                if at.constructor is not None:
                    heads[at.parent] = [at.constructor]
                at = at.parent
            opened.add(at)

        def show_head(at: Occurrence, head: Head | None) -> str:
            if head is None:
                holes.append(at)
                return hole
            if isinstance(at.type, adt.DataType) and isinstance(head, str):
                declared = self.reader.symbols.constructor(at.type, head).fields
                fields = list(map(show_at, at.fields.get(head, ()))) or ["_"] * len(declared)
                return f"{head}({', '.join(fields)})" if fields else head
            if at.type == i1:
                return "true" if head else "false"
            return f'"{head}"' if isinstance(head, str) else str(head)

        def show_at(at: Occurrence) -> str:
            if at in heads:
                return " | ".join(show_head(at, head) for head in heads[at])
            if at not in opened:
                return "_"
            if isinstance(at.type, TupleType):
                parts = list(map(show_at, at.fields[None]))
                return f"({', '.join(parts)}{',' if len(parts) == 1 else ''})"
            fields = zip(self.reader.symbols.fields(at.type), at.fields[None], strict=True)
            shown = (f"{field.label.data}: {show_at(f)}" for field, f in fields if f in opened)
            return f"{{{', '.join(shown)}}}"

        return ", ".join(map(show_at, self.reader.roots)), holes

    def _head_count(self, at: Occurrence) -> int | None:
        if isinstance(at.type, adt.DataType):
            return len(self.reader.symbols.constructors(at.type))
        return 1 << at.type.bitwidth if isinstance(at.type, IntegerType) else None

    def _specialise(self, row: Row, at: Occurrence, head: Head | None) -> Row | None:
        if at not in row.heads:
            return row
        key = row, at, head if head in row.heads[at] else None
        if key not in self._specialised:
            clause = _assume(row.clause, at, head)
            self._specialised[key] = None if clause is None else self._row(row.arm, clause)
            self._charge(rows=len(row.heads))
        return self._specialised[key]

    def _row(self, arm: int, clause: Clause) -> Row:
        if (row := self._rows.get((arm, clause))) is None:
            guarded = self.reader.arms[arm].guard is not None
            row = self._rows[arm, clause] = Row(arm, clause, guarded, {})
            for test in _tests(clause):
                row.heads.setdefault(test.occurrence, {})[test.head] = None
        return row

    def _charge(self, rows: int, splits: int = 0) -> None:
        self._splits += splits
        self._rows_seen += rows
        if self._splits > MAX_SPLITS or self._rows_seen > MAX_ROWS:
            raise CompileError(
                self.reader.op,
                "this match is too complex: its patterns combine into too many cases; "
                "split it into smaller matches",
            )


def next_occurrence(matrix: Matrix) -> Occurrence:
    """Of those that the first row tests, the one that the longest run of rows needs."""

    def need(at: Occurrence) -> int:
        return sum(1 for _ in takewhile(lambda row: at in row.heads, matrix))

    return max(matrix[0].heads, key=need)


def _reachable(rows: Iterable[Row]) -> Matrix:
    """The rows up to the first that is sure to run."""
    matrix: list[Row] = []
    for row in rows:
        matrix.append(row)
        if not row.heads and not row.guarded:
            break
    return tuple(matrix)


def _tests(clause: Clause) -> Iterator[Test]:
    for condition in clause.conditions:
        if isinstance(condition, Choice):
            for option in condition.options:
                yield from _tests(option)
        else:
            yield condition


def _assume(clause: Clause, at: Occurrence, head: Head | None) -> Clause | None:
    """What is left of `clause` where `at` has `head`; nothing if it then cannot hold."""
    parts = [Clause((), clause.bindings)]
    for condition in clause.conditions:
        if isinstance(condition, Choice):
            options = list(filter(None, (_assume(each, at, head) for each in condition.options)))
            if not options:
                return None
            parts.append(any_of(options))
        elif condition.occurrence is not at:
            parts.append(Clause((condition,)))
        elif condition.head == head:
            parts.append(condition.then)
        else:
            return None
    conditions, bindings = all_of(parts)
    return Clause(conditions, tuple(sorted(bindings, key=lambda binding: binding[0])))
