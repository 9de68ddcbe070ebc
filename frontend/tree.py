"""The typed tree: what inference makes of Python, and all that lowering sees.

A block is a list of steps over values that are each defined once. Control leaves a block only by
its last step: `Jump`, `Unreachable`, or an `If`, `Match` or `Then` whose own blocks end likewise.
A `Jump` goes to the end of an enclosing `Scope` or to the next turn of an enclosing `Loop`, so it
expresses `break`, `continue`, `return` and short circuits alike. `steps` has the kinds of step.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, dataclass_transform

from ..diagnostics import Position
from ..dialects.reachability import explore
from .types import INT, NEVER, Scalar, Static, Type, members_of, reachable

UNKNOWN = object()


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
    """When a new list was made. See `Recorder.epoch`."""
    narrowed_from: "Value | None" = None
    """The union that a test narrowed to this value."""
    possible: tuple[Type, ...] | None = None
    """The members that a narrowed union may still be. It is held as the whole union is."""
    pin: Callable[[], object] | None = None
    """Gives an outer value's present contents, and makes the translation depend on them."""
    flat_of: "Value | None" = None
    """The array whose `.flat` this vector stands for."""
    listing: object = None
    """For a mask, what its latest use in a subscript found. See `library/numpy/masks.py`."""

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
        while isinstance(value.step, View):
            value = value.step.array
        return value

    def ancestry(self) -> Iterator["Value"]:
        """This value, then each wider one that it was narrowed from."""
        value = self
        while value is not None:
            yield value
            value = value.narrowed_from


@dataclass(eq=False, slots=True)
class Block:
    parameters: Sequence[Value] = ()
    steps: list["Step"] = field(default_factory=list)

    def flattened(self) -> Iterator["Step"]:
        """Its steps, with those of a final `Then` in place of that."""
        block = self
        while block.steps and isinstance(last := block.steps[-1], Then):
            yield from block.steps[:-1]
            block = last.rest
        yield from block.steps

    def all_steps(self) -> Iterator["Step"]:
        """Its own steps, and then those of the blocks within."""
        steps = list(self.steps)
        for step in steps:
            yield step
            for block in step.blocks:
                steps += block.steps


@dataclass(eq=False, slots=True)
class Label:
    """Where a jump goes."""

    types: Sequence[Type] = ()
    attributes: tuple[str, ...] = ()
    """The IR attributes of a counted loop, such as `core.independent`."""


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
    stopped: tuple[int, ...] = ()
    """The positions of the parameters by which its rules give a derivative of zero."""

    def callees(self) -> list["Instance"]:
        """The instances that it calls or differentiates, and its own rules."""
        called = (step.callee for step in self.body.all_steps() if isinstance(step, Invocation))
        return [*called, *self.rules.values()]

    def with_callees(self) -> Iterator["Instance"]:
        """This instance, and then each that it leads to."""
        return explore([self], Instance.callees)


@dataclass_transform(eq_default=False)
class Step:
    """One operation. Each subclass is a dataclass, whose `Value` fields are the operands."""

    position: Position
    operands: Sequence[Value]
    blocks: Sequence[Block] = ()
    results: Sequence[Value] = ()

    def __init_subclass__(cls) -> None:
        declared = fields(dataclass(eq=False, repr=False)(cls))  # pyright: ignore[reportArgumentType]
        cls._operands, cls._blocks = (
            [each.name for each in declared if each.type in (kind, kind | None, Sequence[kind])]
            for kind in (Value, Block)
        )

    def __post_init__(self) -> None:
        self.operands = self._gather(self._operands)
        if self._blocks:
            self.blocks = self._gather(self._blocks)

    def _gather(self, names: Sequence[str]) -> list[Any]:
        found = []
        for name in names:
            held = getattr(self, name)
            if type(held) is Value or type(held) is Block:
                found.append(held)
            elif held is not None:
                found += held
                setattr(self, name, tuple(held))  # Its maker may go on to change a list.
        return found


class Then(Step):
    """Goes on with `rest`. It reserves the place of a jump whose conversions are not known yet."""

    rest: Block


class Pure(Step):
    """A step that can be dropped if its results are unused."""


class View(Pure):
    """A step whose result shares the memory of `array`."""

    array: Value


class Invocation(Step):
    """A step that runs another instance."""

    callee: Instance
    arguments: Sequence[Value]


@dataclass(frozen=True)
class Buffer(Type):
    """The memory in which a new list is filled. Programs never see one."""

    element: Type

    @property
    def parts(self) -> Sequence[Type]:
        return (self.element,)


@dataclass(frozen=True)
class Counter(Type):
    """A number in memory. Programs never see one."""

    number: Scalar = INT


@dataclass(frozen=True)
class Derived(Type):
    """The IR's own tangent of `of` or, given `by`, its derivative. Programs never see one."""

    of: Type
    by: Type | None = None


class Proxy:
    """A compile-time object that stands for an instance of `cls`, but lacks its contents."""

    cls: type


class Transient(Proxy):
    """A proxy, such as an iterator, that exists only while its function is being inferred."""

    def escape(self) -> None:
        """It is about to be stored. If it can be a value of its own, start again with that."""


def note_escape(type: Type) -> None:
    for each in reachable([type]):
        if isinstance(each, Static) and isinstance(each.value, Transient):
            each.value.escape()


def is_transient(type: Type) -> bool:
    return any(isinstance(t, Static) and isinstance(t.value, Transient) for t in reachable([type]))
