"""Counts call backs in the program's own memory, so that running code again replays them."""

from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, contextmanager

from ...frontend import steps
from ...frontend.facts import Fact
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.program import Write
from ...frontend.references import PerCall, Reference
from ...frontend.tree import Counter, Value
from ...frontend.types import BOOL, INT

NOT_LOGGED = constant(-(2**62))
"""No count from here reaches zero."""

_TURNS = Reference(PerCall(), "turns")
_SCRAMBLER = constant(0x2545F4914F6CDD1D)


def _cell(b: Builder) -> Value:
    return b.emit(steps.Input(_TURNS), Counter())


def _operation(b: Builder, name: str, x: Value, y: Value) -> Value:
    return b.emit(steps.Op(f"arith.{name}", [x, y]), INT)


def _is_turn(write: Write) -> bool:
    return write.type == Counter()


def take_turn(b: Builder, is_observable: bool = True) -> Value:
    b.program.facts.note(Fact.TAKES_TURNS)
    b.effects.append(Write(Counter(), is_memo=not is_observable))
    turn = b.emit(steps.CellLoad(cell := _cell(b)), INT)
    b.perform(steps.CellStore(cell, _operation(b, "addi", turn, constant(1))))
    return turn


@contextmanager
def _counting_from(b: Builder, start: Callable[[Value], Value], taken: int) -> Generator[None]:
    """The body counts from `start(turn)`. If it takes any turn, it counts as `taken` of them."""
    if not b.program.facts.holds(Fact.TAKES_TURNS):
        yield
        return
    known, turn = len(b.effects), b.emit(steps.CellLoad(cell := _cell(b)), INT)
    store, block = b.perform(steps.CellStore(cell, start(turn))), b.block
    yield
    if not any(map(_is_turn, b.effects[known:])):
        block.steps[:] = [each for each in block.steps if each is not store]
        return
    b.perform(steps.CellStore(cell, _operation(b, "addi", turn, constant(taken))))
    if not taken:
        b.effects[known:] = [each for each in b.effects[known:] if not _is_turn(each)]


def rewound(b: Builder) -> AbstractContextManager[None]:
    """The turns that the body takes are taken again by what follows it."""
    return _counting_from(b, lambda turn: turn, 0)


def current_turn(b: Builder) -> Value:
    has_turns = b.program.facts.holds(Fact.TAKES_TURNS)
    return b.emit(steps.CellLoad(_cell(b)), INT) if has_turns else constant(0)


def replaying(b: Builder, turn: Value) -> AbstractContextManager[None]:
    """The body takes again the turns that followed an earlier `current_turn`."""
    return _counting_from(b, lambda _: turn, 0)


def not_logged(b: Builder) -> AbstractContextManager[None]:
    """For a rule, whose call backs get other arguments in each sweep."""
    return _counting_from(b, lambda _: NOT_LOGGED, 0)


def as_one_turn(b: Builder) -> AbstractContextManager[None]:
    """For a call that a rule may replace. The turns inside it are far from all others."""

    def far_from(turn: Value) -> Value:
        scrambled = _operation(b, "muli", _operation(b, "addi", turn, constant(1)), _SCRAMBLER)
        far = _operation(b, "shrui", scrambled, constant(2))
        is_logged = b.emit(steps.Compare("sge", turn, constant(0)), BOOL)
        return b.emit(steps.Op("arith.select", [is_logged, far, NOT_LOGGED]), INT)

    return _counting_from(b, far_from, 1)
