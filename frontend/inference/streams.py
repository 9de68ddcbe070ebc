"""Iterator fusion: an iterator exists only at compile time, and becomes its consumer's loop."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from types import GeneratorType

from ...dialects import core
from .. import steps
from ..tree import Label, Step, Transient, Value
from ..types import Record, Scalar, Static
from . import integers
from .builder import Builder, Variable, constant
from .program import NeedsInlining, Site, Write

Consumer = Callable[[Value], object]

_LONGEST_UNROLLED = 8


@dataclass(eq=False)
class Indexed:
    """Items that can be asked for by position, provided that each is asked for once, in turn."""

    length: Callable[[], Value | None]
    """None if there is no end."""
    at: Callable[[Value], Value]
    unrolled: int | None = None
    """A bound on the length, if the items may differ in type and so each needs its own code."""
    watched: tuple[Value, ...] = ()
    """The lists whose growth would change the length."""
    parallel: bool = False

    def stop_if_ended(self, b: Builder, i: Value, stop: Callable[[], None]) -> None:
        if (length := self.length()) is not None:
            b.choose(integers.compare(b, "<", i, length), lambda: None, stop)


@dataclass(eq=False)
class Pushed:
    """Items that their producer hands to a consumer, which assigns the variables given."""

    run: Callable[[Consumer, Sequence[Variable]], object]


@dataclass(eq=False)
class Pulled(Pushed):
    """Items that can also be taken one at a time. Past the last, `take` jumps to its label."""

    take: Callable[[Label], Value]


Stream = Indexed | Pushed


@dataclass(eq=False)
class Iterator(Transient):
    stream: Stream
    loop: object
    captured: frozenset[Hashable] = frozenset()
    """The variables of the closures that it will call."""
    site: Site | None = None
    """The user's expression that made it."""
    cls = GeneratorType
    __name__ = "iterator"


def iterator(b: Builder, stream: Stream) -> Value:
    return constant(Iterator(stream, b.innermost_loop))


def is_iterator(value: Value) -> bool:
    return isinstance(value.type, Static) and isinstance(value.type.value, Iterator)


def stream_of(b: Builder, iterable: Value) -> Stream:
    source: Iterator = b.call(iter, iterable).constant
    if isinstance(source.stream, Pulled):
        return source.stream
    if source in b.consumed or source.loop is not b.innermost_loop:
        if (
            isinstance(source.stream, Indexed)
            and source.site
            and source.site not in b.program.resumed
        ):
            b.program.resumed.add(source.site)
            b.program.start_afresh()
        raise b.error("this iterator may already have been advanced; make it a list with list(...)")
    b.consumed.append(source)
    return source.stream


def mapped(stream: Stream, function: Callable[[Value], Value]) -> Stream:
    if isinstance(stream, Indexed):
        return replace(stream, at=lambda i: function(stream.at(i)))
    return Pushed(lambda consume, carried: stream.run(lambda x: consume(function(x)), carried))


def for_each(
    b: Builder,
    stream: Stream,
    consume: Consumer,
    carried: Sequence[Variable] = (),
    attributes: Sequence[str] = (),
) -> None:
    if isinstance(stream, Pushed):
        stream.run(consume, carried)
        return

    def turn(end: Label, i: Value) -> None:
        stream.stop_if_ended(b, i, lambda: b.jump(end))
        consume(stream.at(i))

    def unroll(end: Label) -> None:
        for position in range(stream.unrolled or 0):
            turn(end, constant(position))

    if stream.unrolled is not None:
        b.scope(unroll)
        return
    undo, known = b.savepoint(), len(b.effects)
    try:
        b.loop(stream.length(), lambda i: consume(stream.at(i)), carried, attributes)
    except NeedsInlining:
        undo()
        if (short := unrolled(stream)) is None:
            raise
        for_each(b, short, consume)
        return
    if core.INDEPENDENT in attributes:
        loop = b.block.steps[-1]
        assert isinstance(loop, steps.Loop)
        if not _may_reorder(loop, b.effects[known:]):
            loop.label.attributes = ()
    if may_resize(b.effects[known:], stream):
        undo()
        b.scope(lambda end: b.loop(None, lambda i: turn(end, i), carried))


def unrolled(stream: Stream) -> Indexed | None:
    """The same items, if they are few, with code for each: `range(a.ndim)` then gives constants."""
    if not isinstance(stream, Indexed) or (length := stream.length()) is None:
        return None
    is_short = length.is_constant and length.constant <= _LONGEST_UNROLLED
    return replace(stream, unrolled=length.constant) if is_short else None


def _may_reorder(loop: Step, effects: Sequence[Write]) -> bool:
    """Whether iterations share only numbers that they add to, and elements that they write."""
    are_sums = all(isinstance(result.type, Scalar) for result in loop.results)
    return are_sums and not any(w.resizes or isinstance(w.type, Record) for w in effects)


def may_resize(effects: Sequence[Write], stream: Indexed) -> bool:
    return any(w.resizes and may_hit(w, watched) for w in effects for watched in stream.watched)


def may_hit(write: Write, value: Value) -> bool:
    is_traced = write.local is not None and (value.fresh or value.is_parameter)
    return write.local is value if is_traced else write.type == value.type


class Accumulator:
    """A variable of the compiler's own."""

    def __init__(self, b: Builder, initial: Value, name: str = "total") -> None:
        self._b = b
        self.variable: Variable = (self, name)
        self.set(initial)

    def get(self) -> Value:
        return self._b.env[self.variable]

    def set(self, value: Value) -> None:
        self._b.env[self.variable] = value

    def take(self) -> Value:
        """Give the last value, and forget the variable."""
        return self._b.env.pop(self.variable)


def fold(
    b: Builder,
    stream: Stream,
    initial: Value,
    step: Callable[[Value, Value], Value],
    attributes: Sequence[str] = (),
) -> Value:
    total = Accumulator(b, initial)
    for_each(b, stream, lambda x: total.set(step(total.get(), x)), [total.variable], attributes)
    return total.take()


def counting(count: Value) -> Indexed:
    return Indexed(lambda: count, lambda i: i)
