"""Builds the run-time message for a value that no arm matches."""

from collections.abc import Callable, Mapping

from ....dialects import adt, core
from ....dialects.numbers import is_number
from .clauses import ClauseReader, Head, Occurrence
from .decisions import Decider, Guard, Miss, Switch
from .matrix import Splitter
from .stages import Stages

Findings = Mapping[Occurrence, Switch | Head]
"""What each test found; the switch itself where that was its default."""

_HOLE = "\0"
_MAX_NUMBERS = 16
"""Native code can show only so many in a message."""

_MAX_NAMED_MISSES = 64
"""Per switch. Beyond it, an error lists every constructor that could have missed."""


def named_misses(splitter: Splitter, switch: Switch) -> list[Head]:
    """The constructors that no arm matches and that get a case, so that the error can name them."""
    if not (isinstance(switch.default, Miss) and isinstance(switch.occurrence.type, adt.DataType)):
        return []
    heads = splitter.other_heads(switch.occurrence, (head for head, _ in switch.cases))
    return heads if len(heads) <= _MAX_NAMED_MISSES else []


def miss_message(splitter: Splitter, findings: Findings) -> tuple[str, list[Occurrence]]:
    """A message as `core.check` takes it, and the numbers that it shows."""
    known: dict[Occurrence, list[Head | None]] = {}
    for at, found in findings.items():
        if isinstance(found, Switch):
            others = splitter.other_heads(at, (head for head, _ in found.cases))
            if others or is_number(at.type):
                known[at] = [*others] or [None]
        else:
            known[at] = [found]
    shown, numbers = splitter.show(known, _HOLE)
    message = core.literal_message(f"no arm matches {shown}")
    return message.replace(_HOLE, "{}", _MAX_NUMBERS).replace(_HOLE, "_"), numbers[:_MAX_NUMBERS]


def trace_miss(
    reader: ClauseReader, head_of: Callable[[Occurrence], Head]
) -> tuple[str, list[Occurrence]]:
    """The `miss_message` with which the lowered match stops, on scrutinees that it misses."""
    splitter, findings = Splitter(reader), dict[Occurrence, Switch | Head]()
    decision = Decider(splitter).decide_match()
    stages = set(Stages(decision).later)
    while isinstance(decision, Guard | Switch):
        if isinstance(decision, Guard):
            decision = decision.otherwise
        else:
            cases = dict.fromkeys(named_misses(splitter, decision), decision.default)
            cases.update(decision.cases)
            head = head_of(decision.occurrence)
            findings[decision.occurrence] = next((h for h in cases if h == head), decision)
            decision = cases.get(head, decision.default)
        if decision in stages:
            findings.clear()  # A stage does not know how it was reached.
    return miss_message(splitter, findings)
