"""Compiles a matrix to a decision tree in which equal subtrees are one object."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Operation, OpResult, SSAValue

from ....dialects import adt, agg
from ...support.emitter import constant_of
from .clauses import Head, Occurrence, integer_head
from .matrix import Matrix, Splitter, next_occurrence

Bindings = tuple[tuple[int, Occurrence], ...]


@dataclass(frozen=True, eq=False)
class Miss:
    """No arm matches."""


@dataclass(frozen=True, eq=False)
class Leaf:
    """Run an arm."""

    arm: int
    bindings: Bindings


@dataclass(frozen=True, eq=False)
class Guard:
    """Run an arm if its guard holds."""

    arm: int
    bindings: Bindings
    otherwise: "Decision"


@dataclass(frozen=True, eq=False)
class Switch:
    """Look at an occurrence's head."""

    occurrence: Occurrence
    cases: tuple[tuple[Head, "Decision"], ...]
    default: "Decision | None"


Decision = Miss | Leaf | Guard | Switch

_Decision = TypeVar("_Decision", Miss, Leaf, Guard, Switch)


def branches(decision: Decision) -> Sequence[Decision]:
    match decision:
        case Switch(_, cases, default):
            return [*(branch for _, branch in cases), *([default] if default else [])]
        case Guard(_, _, otherwise):
            return [otherwise]
        case _:
            return []


class Decider:
    """Builds the decisions of one match."""

    def __init__(self, splitter: Splitter) -> None:
        self._splitter = splitter
        self._decided: dict[Matrix, Decision] = {}
        self._unique: dict[tuple[object, ...], Any] = {}
        self.needs: dict[Decision, dict[Occurrence, None]] = {}
        """The constructors' fields that a decision reads, but does not itself take out."""

    def decide_match(self) -> Decision:
        reader = self._splitter.reader
        clauses = [reader.read(number, _used_binders(a)) for number, a in enumerate(reader.arms)]
        return self.decide(self._splitter.matrix(clauses))

    def decide(self, matrix: Matrix) -> Decision:
        if (decision := self._decided.get(matrix)) is None:
            decision = self._decided[matrix] = self._decide(matrix)
        return decision

    def _decide(self, matrix: Matrix) -> Decision:
        if not matrix:
            return self._make(Miss)
        first = matrix[0]
        if not first.heads and first.guarded:
            return self._make(Guard, first.arm, first.clause.bindings, self.decide(matrix[1:]))
        if not first.heads:
            return self._make(Leaf, first.arm, first.clause.bindings)
        at = next_occurrence(matrix)
        if (head := self._known_head(at)) is not None:
            return self.decide(self._splitter.specialise(matrix, at, head))
        split = self._splitter.split(matrix, at)
        cases = {head: self.decide(rest) for head, rest in split.cases.items()}
        return self._switch(
            at, cases, None if split.default is None else self.decide(split.default)
        )

    def _switch(
        self, at: Occurrence, cases: dict[Head, Decision], default: Decision | None
    ) -> Decision:
        """The smallest switch: the default serves as many cases as it can."""
        mergeable: dict[Decision, list[Head]] = {}
        for head, branch in cases.items():
            if not any(needed.parent is at for needed in self.needs[branch]):
                mergeable.setdefault(branch, []).append(head)
        if default is None and mergeable:
            commonest = max(reversed(mergeable), key=lambda branch: len(mergeable[branch]))
            # A switch on literals always has a default; one on tags reads better without.
            if len(mergeable[commonest]) > 1 or not isinstance(at.type, adt.DataType):
                default = commonest
        if default is not None:
            for head in mergeable.get(default, ()):
                del cases[head]
            if not cases:
                return default
        return self._make(Switch, at, tuple(cases.items()), default)

    def _make(self, kind: type[_Decision], *fields: Any) -> _Decision:
        if (decision := self._unique.get((kind, *fields))) is None:
            decision = self._unique[kind, *fields] = kind(*fields)
            self.needs[decision] = self._needs(decision)
        return decision

    def _needs(self, decision: Decision) -> dict[Occurrence, None]:
        needs = {at: None for branch in branches(decision) for at in self.needs[branch]}
        read: list[Occurrence] = []
        if isinstance(decision, Switch):
            needs = {at: None for at in needs if at.parent is not decision.occurrence}
            read = [decision.occurrence]
        elif isinstance(decision, Leaf | Guard):
            read = [at for _, at in decision.bindings]
        return needs | dict.fromkeys(filter(None, map(self.source_of, read)))

    def source_of(self, at: Occurrence) -> Occurrence | None:
        """The constructor's field that `at` is read from, unless it is at hand before any test."""
        while at.parent is not None and self.known_value(at) is None:
            if at.constructor is not None:
                return at
            at = at.parent
        return None

    def known_value(self, at: Occurrence) -> SSAValue | None:
        """A scrutinee, or the operand from which the program built this part of one."""
        reader = self._splitter.reader
        if at.parent is None:
            return reader.op.scrutinees[at.position]
        maker = self._maker(at.parent)
        if isinstance(maker, agg.MakeOp):
            fields = reader.symbols.fields(at.parent.type)
        elif isinstance(maker, adt.MakeOp) and maker.constructor.data == at.constructor:
            fields = reader.symbols.constructor(at.parent.type, maker.constructor.data).fields.data
        else:
            return None
        # The operand of a `nodiff` field still has the derivative that the field drops.
        return None if fields[at.position].nodiff else maker.operands[at.position]

    def _known_head(self, at: Occurrence) -> Head | None:
        match self._maker(at):
            case adt.MakeOp() as maker:
                name = maker.constructor.data
                return name if all(map(self.known_value, at.fields.get(name, ()))) else None
            case agg.StringOp() as maker:
                return maker.value.data
            case arith.ConstantOp() as maker:
                number = constant_of(maker.result)
                if isinstance(number, int) and isinstance(at.type, IntegerType | IndexType):
                    return integer_head(number, at.type)
                return number
            case _:
                return None

    def _maker(self, at: Occurrence) -> Operation | None:
        value = self.known_value(at)
        return value.op if isinstance(value, OpResult) else None


def _used_binders(arm: adt.Arm) -> set[int]:
    blocks = [region.block for region in (arm.guard, arm.body) if region is not None]
    return {each.index for block in blocks for each in block.args if each.first_use is not None}
