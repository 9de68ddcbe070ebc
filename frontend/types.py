"""The static types of Python values, and their lattice.

`join` gives the least type that holds the values of two others. `NEVER`, which has no values, is
the bottom: the element type of a list that stays empty, or the result of a call that never ends.
Types belong to one translation, because records are widened in place while it runs.
"""

import enum
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np

from ..dialects.reachability import explore
from .markers import unbound


class Type:
    """What is known at compile time about a value."""

    @property
    def parts(self) -> Sequence["Type"]:
        """The types of the values directly inside one of this type."""
        return ()


@dataclass(frozen=True)
class Scalar(Type):
    """A number or truth value. Python's own are *weak*: beside NumPy's they take its precision."""

    dtype: np.dtype
    weak: bool = False

    @property
    def kind(self) -> str:
        """`b`, `i`, `u`, `f` or `c`, as in NumPy."""
        return self.dtype.kind

    @property
    def real(self) -> "Scalar":
        """The type of each part of a complex number."""
        return Scalar(np.finfo(self.dtype).dtype, self.weak)

    @property
    def python_class(self) -> type:
        return type(self.dtype.type(0).item()) if self.weak else self.dtype.type

    def __str__(self) -> str:
        return self.python_class.__name__ if self.weak else self.dtype.name


@dataclass(frozen=True)
class String(Type):
    def __str__(self) -> str:
        return "str"


@dataclass(frozen=True, eq=False)
class Static(Type):
    """One object, known at compile time: `None`, a class, a module or a top-level function."""

    value: object

    @property
    def _identity(self) -> Hashable:
        by_value = isinstance(self.value, int | float | str | tuple | range | np.dtype)
        return (type(self.value), repr(self.value)) if by_value else id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Static) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __str__(self) -> str:
        if self.value is None:
            return "None"
        return getattr(self.value, "__name__", type(self.value).__name__)


@dataclass(frozen=True)
class Opaque(Type):
    """An instance of `cls` that stays in CPython. Whatever is done with it is a call back."""

    cls: type
    sample: object = field(default=None, compare=False, repr=False)
    """One such object, if any is at hand, from which the types of results can be guessed."""

    def __reduce__(self) -> tuple[object, ...]:
        return Opaque, (self.cls,)

    def __str__(self) -> str:
        return self.cls.__name__


@dataclass(frozen=True)
class Enum(Type):
    cls: type[enum.Enum]

    @property
    def is_flag(self) -> bool:
        return issubclass(self.cls, enum.Flag)

    def __str__(self) -> str:
        return self.cls.__name__


@dataclass(frozen=True)
class Array(Type):
    """A NumPy array. A contiguous one is row-major with no gaps."""

    dtype: np.dtype
    rank: int
    contiguous: bool = True
    read_only: bool = False
    """Whether it may be a view that NumPy lets no one write, such as `broadcast_to` gives."""
    is_part: bool = False
    """Whether it may be `.real` or `.imag` of a complex array, which is a copy and not a view."""
    guarded: bool = False
    """Whether it may view a read-only array from outside, so that each write needs a test."""

    @property
    def element(self) -> Scalar:
        return Scalar(self.dtype)

    @property
    def parts(self) -> Sequence[Type]:
        return (self.element,)

    def __str__(self) -> str:
        return f"{self.rank}-d {self.dtype.name} array"


@dataclass(frozen=True)
class Tuple(Type):
    """A tuple of known length."""

    items: tuple[Type, ...]

    @property
    def parts(self) -> Sequence[Type]:
        return self.items

    def __str__(self) -> str:
        return f"tuple[{', '.join(map(str, self.items))}]"


@dataclass(frozen=True)
class List(Type):
    """A list or, if `frozen`, a tuple of any length."""

    element: Type
    frozen: bool = False
    sites: frozenset[Hashable] = field(default=frozenset(), compare=False)
    """The places that make such lists, which must be widened to store something new in one."""

    @property
    def parts(self) -> Sequence[Type]:
        return (self.element,)

    def __str__(self) -> str:
        return f"tuple[{self.element}, ...]" if self.frozen else f"list[{self.element}]"


@dataclass(frozen=True)
class Dict(Type):
    """A dict, as its keys and its values in order of insertion."""

    keys: List
    values: List

    @property
    def parts(self) -> Sequence[Type]:
        return self.keys, self.values

    def __str__(self) -> str:
        return f"dict[{self.keys.element}, {self.values.element}]"


@dataclass(frozen=True)
class Function(Type):
    """A callable whose code is known, with the values that it captured. See `callables`."""

    target: Hashable
    captures: tuple[Type, ...] = ()

    @property
    def parts(self) -> Sequence[Type]:
        return self.captures

    def __str__(self) -> str:
        return f"function {self.target}"


@dataclass(frozen=True)
class Union(Type):
    """One of several types, none a union. Their order is that of first mention."""

    members: tuple[Type, ...] = field(compare=False)
    _set: frozenset[Type] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_set", frozenset(self.members))

    @property
    def parts(self) -> Sequence[Type]:
        return self.members

    def __str__(self) -> str:
        return " | ".join(map(str, self.members)) or "nothing"


class Recursive(Union):
    """A union whose members hold the union itself, as `T = float | tuple[T, T]`. See `folding`.

    It equals only itself, and is made empty so that its members can mention it.
    """

    def __init__(self) -> None:
        super().__init__(())

    def tie(self, members: Iterable[Type]) -> None:
        found = members_of(join(*members))
        # Dispatch ends when a value is no union, so it needs a second member to narrow from.
        super().__init__((*found,) if found[1:] else (*found, NONE))

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def __str__(self) -> str:
        return "tree"

    __repr__ = __str__


class Unfoldable(Exception):
    """The program needs the exact types of its trees, so inference must start again with those."""


@dataclass
class Changes:
    """Counts how often a translation's records were merged or widened, which outdates inference."""

    count: int = 0


class Record(Type):
    """An instance of a class, or (`cls` is `dict`) a dict with constant keys.

    One class may have several records, as when a field holds arrays of different ranks. Two that
    meet in a `join` are merged, and from then on are equal.
    """

    def __init__(
        self,
        cls: type,
        fields: dict[str, Type],
        changes: Changes,
        nodiff: frozenset[str] = frozenset(),
        is_derivative: bool = False,
    ) -> None:
        self.cls = cls
        self.changes = changes
        self.nodiff = nodiff
        self.is_derivative = is_derivative
        """Whether it is a derivative, with `None` in each field that has none."""
        self._fields = fields
        self._absent: set[str] = set()
        self._is_reordered = self._keeps_order = False
        self._merged_into: Record | None = None

    @property
    def is_stand_in(self) -> bool:
        """Whether it is how routines hold a class of Python's own, such as `set`."""
        return hasattr(self.cls, "__stands_for__")

    @property
    def root(self) -> "Record":
        return self if self._merged_into is None else self._merged_into.root

    @property
    def fields(self) -> dict[str, Type]:
        return self.root._fields

    @property
    def absent(self) -> set[str]:
        """The attributes that the program looks for, and that instances must not have."""
        return self.root._absent

    @property
    def parts(self) -> Sequence[Type]:
        return tuple(self.fields.values())

    @property
    def is_reordered(self) -> bool:
        """Whether it is a dict whose keys may be in another order than its fields."""
        return self.root._is_reordered

    def note_reordering(self) -> None:
        self.changes.count += not self.is_reordered
        self.root._is_reordered = True

    @property
    def keeps_order(self) -> bool:
        """Whether it is a dict whose keys must be in the order of its fields, as that is seen."""
        return self.root._keeps_order

    def keep_order(self) -> None:
        self.changes.count += not self.keeps_order
        self.root._keeps_order = True

    def gain(self, name: str, type: Type) -> None:
        self.fields[name] = type
        self.changes.count += 1

    def widen(self, name: str, type: Type) -> None:
        """Let a field hold values of `type` too."""
        old = self.fields[name]
        new = self.fields[name] = join(old, type)
        self.changes.count += new != old

    def merge(self, other: "Record") -> "Record":
        if self != other:
            fields = other.fields
            self.absent.update(other.absent)
            self.root._is_reordered |= other.is_reordered
            self.root._keeps_order |= other.keeps_order
            other.root._merged_into = self.root
            self.changes.count += 1
            for name, type in fields.items():
                self.widen(name, type)
        return self.root

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self.root is other.root

    def __hash__(self) -> int:
        return id(self.cls)

    def __str__(self) -> str:
        return getattr(self.cls, "__stands_for__", self.cls).__name__

    __repr__ = __str__


BOOL = Scalar(np.dtype(bool), weak=True)
INT = Scalar(np.dtype(np.int64), weak=True)
FLOAT = Scalar(np.dtype(np.float64), weak=True)
COMPLEX = Scalar(np.dtype(np.complex128), weak=True)
STR = String()
NONE = Static(None)
UNSET = Static(unbound)
NEVER = Union(())

WEAK_SCALARS: dict[type, Scalar] = {bool: BOOL, int: INT, float: FLOAT, complex: COMPLEX}

DTYPES = frozenset(
    map(np.dtype, ["bool", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "c8", "c16"])
)
"""What arrays and NumPy scalars may hold."""


def is_keyed(cls: type) -> bool:
    """Whether its instances have no fields in common, so that each gains and loses its own."""
    return cls in (dict, SimpleNamespace)


def members_of(type: Type) -> Sequence[Type]:
    return type.members if isinstance(type, Union) else (type,)


def union_of(members: Sequence[Type]) -> Type:
    """The union of types that are already distinct in kind."""
    return members[0] if len(members) == 1 else Union(tuple(members))


def is_kind(type: Type, kinds: str) -> bool:
    """Whether `type` is a scalar of one of NumPy's `kinds`."""
    return isinstance(type, Scalar) and type.kind in kinds


def promote(*types: Scalar) -> Scalar:
    """The type in which NumPy 2, or Python if all are weak, combines scalars."""
    if all(type == types[0] for type in types):
        return types[0]
    samples = (type.python_class(0) if type.weak else type.dtype for type in types)
    return Scalar(np.result_type(*samples), all(type.weak for type in types))


def family(type: Type) -> Hashable:
    """Types of one family join without a union, and a union has one member per family."""
    match type:
        case Array():
            return Array, type.dtype, type.rank
        case Tuple() | List(frozen=True):
            return tuple
        case List() | Dict():
            return type.__class__
        case Record():
            return type.cls, tuple(type.fields), type.is_derivative
        case _:
            return type


def join(*types: Type) -> Type:
    """The least type that holds the values of all `types`. Each number keeps its class."""
    tree = None
    for type in types:
        if isinstance(type, Recursive):
            if tree not in (None, type):
                raise Unfoldable
            tree = type
    if tree is not None and all(type in (tree, NEVER) for type in types):
        return tree
    families: dict[Hashable, Type] = {}
    for member in (member for type in types for member in members_of(type)):
        key = family(member)
        families[key] = _join_family(families[key], member) if key in families else member
    if tree is not None and {*families.values()} == {*tree.members}:
        return tree
    return union_of(list(families.values()))


def _join_family(a: Type, b: Type) -> Type:
    match a, b:
        case Array(), Array():
            flags = a.contiguous and b.contiguous, a.read_only or b.read_only
            return Array(a.dtype, a.rank, *flags, a.is_part or b.is_part, a.guarded or b.guarded)
        case Tuple(), Tuple() if len(a.items) == len(b.items):
            return Tuple(tuple(map(join, a.items, b.items)))
        case List(), List():
            return List(join(a.element, b.element), a.frozen, a.sites | b.sites)
        case Tuple() | List(), Tuple() | List():
            return List(join(*a.parts, *b.parts), frozen=True)
        case Dict(), Dict():
            keys, values = map(join, a.parts, b.parts)
            assert isinstance(keys, List) and isinstance(values, List)
            return Dict(keys, values)
        case Record(), Record():
            return a.merge(b)
        case _:
            return a


def promoted(type: Type) -> Type:
    """`type` with one class of number, as NumPy would choose it, wherever it has several."""
    match type:
        case Recursive():
            return type
        case Union(members):
            numbers = [each for each in members if isinstance(each, Scalar)]
            one = promote(*numbers) if numbers else NEVER
            return join(*(one if each in numbers else promoted(each) for each in members))
        case Tuple() | List(frozen=True):
            return with_parts(type, promoted)
    return type


def with_parts(type: Type, change: Callable[[Type], Type]) -> Type:
    match type:
        case Tuple(items):
            return Tuple(tuple(map(change, items)))
        case List(element, frozen):
            return List(change(element), frozen)
        case Dict(keys, values):
            changed = change(values)
            assert isinstance(changed, List)
            return Dict(keys, changed)
        case Recursive():
            raise Unfoldable
    return join(*map(change, type.parts))


def reachable(roots: Iterable[Type]) -> Iterator[Type]:
    """Each of `roots` and every type inside them, once."""
    return explore(roots, lambda type: type.parts)


def varying_parts(whole: Type) -> Sequence[Type]:
    """The parts that a derivative may reach: all but `nodiff` fields and captured values."""
    if isinstance(whole, Record):
        return [part for name, part in whole.fields.items() if name not in whole.nodiff]
    return () if isinstance(whole, Function) else whole.parts


def is_differentiable(type: Type) -> bool:
    """Whether `type` has a float outside every `nodiff` field and function."""
    return any(is_kind(each, "fc") for each in explore([type], varying_parts))


def has_no_derivative(type: Type) -> bool:
    """Whether its derivative is `None`. An instance of a user's class keeps that class."""
    is_instance = isinstance(type, Record) and not (type.is_stand_in or type.cls in (range, slice))
    parts = explore([type], lambda t: (t.values,) if isinstance(t, Dict) else varying_parts(t))
    return not is_instance and not any(is_kind(each, "fc") for each in parts)


def counterpart(member: Type, derivative: Type) -> Type:
    """The member of a union's derivative that stands for `member` of the union itself."""
    if has_no_derivative(member):
        return UNSET if member == UNSET and UNSET in members_of(derivative) else NONE

    def kind(type: Type) -> Hashable:
        if isinstance(type, Scalar):
            return Scalar
        return type.cls if isinstance(type, Record) else family(type)

    options = [each for each in members_of(derivative) if each not in (NONE, UNSET)]
    if isinstance(member, Scalar) and member in options:
        return member
    alike = [each for each in options if kind(each) == kind(member)]
    if isinstance(member, List) and not alike:  # One that may be resized is held as a tuple.
        alike = [each for each in options if isinstance(each, List)]
    if isinstance(member, Record):  # Dicts with fixed keys differ only in those.
        alike.sort(key=lambda each: [*getattr(each, "fields", ())] != [*member.fields])
    return next(iter(alike), None) or next(
        e for e in options if not isinstance(e, Record) or len(options) == 1
    )
