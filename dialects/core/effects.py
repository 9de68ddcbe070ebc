"""Side-effect traits, declared per named operand and result.

Passes ask the functions here in place of knowing ops by name. An op that declares nothing
and is not `Pure` may do anything.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Flag, auto
from functools import cache

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue
from xdsl.traits import IsTerminator, OpTrait, Pure

from .. import shortcuts  # noqa: F401  (This module is imported before any op is defined.)


class Effect(Flag):
    NONE = 0

    # On an operand
    INSPECT = auto()
    """Reads what an object's writes never change: its tag, length or address."""
    READ = auto()
    """Reads slots of the object."""
    READ_ALL = auto()
    """Reads the object and all that it leads to."""
    WRITE = auto()
    """Writes slots of the object."""
    WRITE_ALL = auto()
    """Writes floats in all that the object leads to or, on a whole op, anywhere."""
    CAPTURE = auto()
    """Keeps the pointer in an object, on a tape or as a result."""
    REUSE = auto()
    """May take the object over, if no other reference to it lives."""
    COUNT = auto()
    """Changes or holds the object's count of references."""
    TAPE = auto()
    """Pushes on the tape or pops from it."""

    # On a result
    ALLOCATE = auto()
    """Is a new object, to which nothing else leads."""
    COPY = auto()
    """Is a new object, to which the op's other results may lead."""
    ALIAS = auto()
    """Is the same object as the op's operand."""

    # On a whole op
    TRAP = auto()
    """May stop the program, other than for want of memory."""
    DIVERGE = auto()
    """May never end."""
    EXTERNAL = auto()
    """Reads or changes the world outside the program, so it must run exactly once."""
    PINNED = auto()
    """Its results depend on where it stands, so it may be neither moved nor shared."""

    ANYTHING = (PINNED << 1) - 1

    __hash__ = object.__hash__  # It is a key of the caches below, and `Enum`'s own is slow.


@dataclass(frozen=True, init=False)
class Effects(OpTrait):
    """As in `Effects(value=Effect.CAPTURE, object=Effect.WRITE)`."""

    whole: Effect
    by_name: tuple[tuple[str, Effect], ...]

    def __init__(self, whole: Effect = Effect.NONE, /, **by_name: Effect) -> None:
        object.__setattr__(self, "whole", whole)
        object.__setattr__(self, "by_name", tuple(by_name.items()))


class Arithmetic(OpTrait):
    """The op computes a number, or picks a word, from its operands alone."""


_VALUES = OpResult, BlockArgument
"""`isinstance` is slow for their abstract base."""

_UPSTREAM = {
    **dict.fromkeys(["scf.if", "scf.index_switch", "scf.for", "func.func"], Effect.NONE),
    "scf.while": Effect.DIVERGE,
}
"""The effects of control flow itself, apart from those of the ops inside it."""


@cache
def _is_arithmetic(kind: type[Operation]) -> bool:
    is_marked = kind.has_trait(Arithmetic, value_if_unregistered=False)
    return is_marked or kind.name.startswith(("arith.", "math."))


def is_arithmetic(op: Operation) -> bool:
    return _is_arithmetic(type(op))


@cache
def _declared(kind: type[Operation]) -> Effects | None:
    return kind.get_trait(Effects)


@cache
def _union(kind: type[Operation]) -> Effect:
    if (declared := _declared(kind)) is not None:
        union = declared.whole
        for _, effect in declared.by_name:
            union |= effect
        return union
    traits = (kind.has_trait(each, value_if_unregistered=False) for each in (Pure, IsTerminator))
    default = Effect.NONE if _is_arithmetic(kind) or any(traits) else Effect.ANYTHING
    return _UPSTREAM.get(kind.name, default)


def effects_of(op: Operation) -> Effect:
    """The union of an op's effects. Those of the ops in its regions do not count."""
    return _union(type(op))


@cache
def _has_only(kind: type[Operation], allowed: Effect) -> bool:
    return _is_arithmetic(kind) or _union(kind) in allowed


def has_only(op: Operation, allowed: Effect) -> bool:
    """Whether `op` is arithmetic, or has no effect outside `allowed`."""
    return _has_only(type(op), allowed)


@cache
def _names_with(kind: type[Operation], wanted: Effect) -> list[str]:
    declared = _declared(kind)
    return [name for name, effect in declared.by_name if effect & wanted] if declared else []


def affected(op: Operation, wanted: Effect) -> Sequence[SSAValue]:
    """The operands and results on which `op` declares one of the `wanted` effects."""
    found: list[SSAValue] = []
    for name in _names_with(type(op), wanted):
        values = getattr(op, name)
        found += [values] if type(values) in _VALUES or isinstance(values, SSAValue) else values
    return found
