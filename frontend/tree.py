"""The typed tree: what inference makes of Python, and all that lowering sees.

A block is a list of steps over values that are each defined once. Control leaves a block only by
its last step: `jump`, `unreachable`, or an `if`, `match` or `then` whose own blocks end likewise.
A `jump` goes to the end of an enclosing `scope` or to the next turn of an enclosing `loop`, so it
expresses `break`, `continue`, `return` and short circuits alike. The tables in `lowering` list
the other steps.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..diagnostics import Position
from .types import NEVER, Static, Type, members_of, reachable

UNKNOWN = object()
_VIEWS = ("array.view", "array.layout", "array.cast")


@dataclass(eq=False, slots=True)
class Value:
    """A value, and the facts about it that its type does not state."""

    type: Type
    name: str | None = None
    constant: Any = UNKNOWN
    step: "Step | None" = None
    parts: Sequence["Value"] | None = None
    """The items of a tuple or new list, the captures of a function, the sizes of an array, or the
    tag and payload of a tagged number."""
    bounds: tuple[int, int] | None = None
    """The least and the greatest that an integer can be, or a tagged number that is an int."""
    fresh: bool = False
    """Whether a list or an array's memory was allocated by the function that holds this value."""
    is_parameter: bool = False
    epoch: object = None
    """When a new list or array was made. See `Builder.epoch`."""
    origin: "Value | None" = None
    """The union that a test narrowed to this value."""
    possible: tuple[Type, ...] | None = None
    """The members that a narrowed union may still be. It is held just as its origin is."""
    pin: Callable[[], object] | None = None
    """Gives an outer value's present contents, and makes the translation depend on them."""

    @property
    def is_constant(self) -> bool:
        return self.constant is not UNKNOWN

    @property
    def members(self) -> Sequence[Type]:
        return self.possible or members_of(self.type)

    @property
    def root(self) -> "Value":
        """The array that this one is a view of, as far as its own function can tell."""
        value = self
        while value.step is not None and value.step.op in _VIEWS:
            value = value.step.operands[0]
        return value

    def ancestry(self) -> Iterator["Value"]:
        """This value, then each wider one that it was narrowed from."""
        value = self
        while value is not None:
            yield value
            value = value.origin


@dataclass(eq=False, slots=True)
class Block:
    parameters: Sequence[Value] = ()
    steps: list["Step"] = field(default_factory=list)

    def all_steps(self) -> Iterator["Step"]:
        """Its own, and then those of the blocks within."""
        steps = list(self.steps)
        for step in steps:
            yield step
            steps += (inner for block in step.blocks for inner in block.steps)


@dataclass(eq=False, slots=True)
class Step:
    op: str
    operands: Sequence[Value]
    position: Position
    detail: Any = None
    results: Sequence[Value] = ()
    blocks: Sequence[Block] = ()

    @property
    def callee(self) -> "Instance | None":
        """What a call runs, or a request differentiates."""
        if self.op == "request":
            return self.detail[1]
        return self.detail if self.op == "call" else None


@dataclass(eq=False, slots=True)
class Label:
    """Where a jump goes."""

    types: Sequence[Type] = ()
    attributes: tuple[str, ...] = ()
    """Those of a counted loop, such as `core.independent`."""


@dataclass(eq=False)
class Instance:
    """A function specialised to the types of its arguments."""

    key: Hashable
    name: str
    position: Position
    body: Block = field(default_factory=Block)
    exit: Label = field(default_factory=Label)
    result: Type = NEVER
    effects: frozenset[Any] = frozenset()
    checkpoint: bool = False
    rules: dict[str, "Instance"] = field(default_factory=dict)


@dataclass(frozen=True)
class Buffer(Type):
    """The room in which a new list is filled. Programs never see one."""

    element: Type

    @property
    def parts(self) -> Sequence[Type]:
        return (self.element,)


@dataclass(frozen=True)
class Counter(Type):
    """An int in memory. Programs never see one."""


@dataclass(frozen=True)
class Derived(Type):
    """The IR's own tangent of `of` or, given `by`, its derivative. Programs never see one."""

    of: Type
    by: Type | None = None


class Proxy:
    """The compiler's own object in the place of an instance of `cls`, whose contents it lacks."""

    cls: type


class Transient(Proxy):
    """One, such as an iterator, that exists only while its function is being inferred."""


def is_transient(type: Type) -> bool:
    return any(isinstance(t, Static) and isinstance(t.value, Transient) for t in reachable([type]))
