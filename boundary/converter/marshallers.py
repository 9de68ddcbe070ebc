"""The base marshallers. Each maps one kind of Python value to the offsets of its leaves.

A marshaller's offsets count from the start of the frame, record or element that holds it. The
converter reads the fields; it calls `resolve` for a value that it does not accept as it stands.
"""

import reprlib
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from ...diagnostics import UsageError
from ...dialects.reachability import explore
from ...frontend.foreign_arrays import as_numpy
from ...frontend.markers import unbound
from ...frontend.subclasses import plain_base
from ..guesses import READ_ONLY
from .records import ABSENT, Access, Form
from .stand_ins import StandIns

ALREADY_WRITTEN = object()
"""What `resolve` gives once it has written the leaves itself."""

GRAPH_WRITTEN = object()
"""The same, for a value that has a cycle."""


class Mismatch(Exception):
    """A value that does not have its marshaller. `Caller` adds the path to the message."""


class Cycle(Exception):
    """A value that contains itself, where the code does not allow for that."""


class ReadOnly(Exception):
    """A read-only array where code that was compiled for writeable ones may write."""

    kind = READ_ONLY


class Note(Protocol):
    """Work that is deferred to the end of a call, such as writing back to an argument."""

    def finish(self, write_back: bool) -> None: ...


Notes = dict[Hashable, Note]


class Extent(NamedTuple):
    """An `Axis` record. With no stride at all, the array is row-major."""

    size_at: int = ABSENT
    fixed_size: int = ABSENT
    stride_at: int = ABSENT
    fixed_stride: int = ABSENT


class SelfMarshalling:
    """A value that marshals itself, as a packed one does."""

    __slots__ = ()

    def marshal(self, marshaller: "Marshaller", notes: Notes, base: int) -> object:
        """What the converter reads in place of this value, or `ALREADY_WRITTEN`."""
        raise NotImplementedError


def describe(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"a {value.dtype} array of shape {value.shape}"
    if isinstance(value, int | float | str | None):
        return reprlib.repr(value)
    if isinstance(value, dict):
        return f"a dict with keys {reprlib.repr(list(value))}"
    size = f" of {len(value)}" if type(value) in (list, tuple) else ""
    return f"a {type(value).__name__}{size}"


@dataclass(eq=False, repr=False)
class Marshaller:
    """How one type crosses the boundary. `MarshallerRecord` documents the fields."""

    form: ClassVar[Form]
    is_closure: ClassVar[bool] = False

    expected: str
    """What a value must be, for messages."""
    at: int = ABSENT
    width: int = 0
    cls: Any = None
    subclasses: int = 0
    exact: bool = False
    access: Access = Access.ATTRIBUTE
    children: list["Marshaller"] = field(default_factory=list)
    names: tuple[Any, ...] = ()
    absent: tuple[str, ...] = ()
    mutable: bool = False
    guarded: bool = False
    shareable: bool = False
    linked: bool = False
    boxed: bool = False
    tag: int = 0
    descriptor: tuple[int, ...] = ()
    smallest: int = 0
    largest: int = 0
    offset_at: int = ABSENT
    capacity_at: int = ABSENT
    axes: tuple[Extent, ...] = ()
    spans: tuple[tuple[int, int], ...] = ()
    """The offset and size of each leaf, if a packed value may stand here."""
    has_identity: bool = False
    """Whether the function compares such a value, or a part of it, with `is`."""
    writes: bool = False
    """Whether the function may write memory that such a value leads to."""

    def resolve(self, value: Any, notes: Notes, base: int) -> object:
        """What the converter reads in place of `value`, whose leaves belong at `base`."""
        if isinstance(value, SelfMarshalling):
            return value.marshal(self, notes, base)
        return self.coerce(value, notes)

    def coerce(self, value: Any, notes: Notes) -> object:
        """A value that the converter accepts in place of one that it did not."""
        raise self.mismatch(value)

    def unwrap(self, value: Any, notes: Notes) -> object:
        """As `coerce`, for a value that the converter has not yet seen."""
        return value

    def admits(self, value: Any) -> bool:
        """Whether a union that has this variant should try it for `value`."""
        return type(value) is self.cls

    def suitability(self, value: Any) -> int:
        """Ranks the variants of a union that all admit `value`."""
        return 0

    def step(self, position: int) -> str:
        """The text that the part at `position` adds to a path in a message."""
        return ""

    def mismatch(self, value: object) -> Mismatch:
        if value is unbound:
            return Mismatch()
        return Mismatch(f"expected {self.expected}, found {describe(value)}")


def marshallers_within(roots: Iterable[Marshaller]) -> set[Marshaller]:
    """The roots, and their children at any depth."""
    return set(explore(roots, lambda marshaller: marshaller.children))


class Number(Marshaller):
    """A number. If `exact` it must be a `cls`; otherwise any of `kinds` is converted."""

    kinds: ClassVar[Any] = ()

    def admits(self, value: Any) -> bool:
        if self.exact:
            return type(value) is self.cls or plain_base(type(value)) is self.cls
        return isinstance(value, self.kinds)

    def check(self, value: Any) -> None:
        if not self.admits(value):
            raise self.mismatch(value)


class Float(Number):
    """`cls` is `float` or `np.float64`, which has the same layout."""

    form = Form.FLOAT
    kinds = Real, np.bool_

    def coerce(self, value: Any, notes: Notes) -> object:
        self.check(value)
        return float(value)


class Integer(Number):
    form = Form.INTEGER
    kinds = Integral, np.bool_

    def coerce(self, value: Any, notes: Notes) -> object:
        self.check(value)
        if not self.smallest <= int(value) <= self.largest:
            raise OverflowError(f"{describe(value)} does not fit in {self.expected}")
        return int(value)


class Boolean(Number):
    form = Form.BOOLEAN
    kinds = bool, np.bool_

    def coerce(self, value: Any, notes: Notes) -> object:
        self.check(value)
        return bool(value)


class String(Marshaller):
    form = Form.STRING

    def admits(self, value: Any) -> bool:
        return plain_base(type(value)) in (str, np.str_)

    def coerce(self, value: Any, notes: Notes) -> object:
        if not self.admits(value):
            raise self.mismatch(value)
        return str.__str__(value)


class Constant(Marshaller):
    """The one object `cls`, with no leaves. Unless `exact`, any value is accepted and ignored."""

    form = Form.CONSTANT

    def admits(self, value: Any) -> bool:
        return value is self.cls


class Object(Marshaller):
    """An instance of `cls`, as its address. It is kept alive until the call ends."""

    form = Form.OBJECT


class Record(Marshaller):
    """A fixed number of parts, whose leaves lie among its own. `exact` keys must be in order."""

    form = Form.RECORD

    def admits(self, value: Any) -> bool:
        if type(value) is not self.cls or (self.access == Access.KEY and not self._has_keys(value)):
            return False
        has_all = self.access != Access.ATTRIBUTE or all(
            hasattr(value, name) or child.admits(unbound)
            for name, child in zip(self.names, self.children, strict=True)
        )
        return has_all and not any(name in vars(value) for name in self.absent)

    def _has_keys(self, value: dict[object, object]) -> bool:
        pairs = zip(self.names, self.children, strict=True)
        return [*value] == [n for n, child in pairs if n in value or not child.admits(unbound)]

    def suitability(self, value: Any) -> int:
        """Instances may differ in their fields, and dicts in the classes of their values."""
        if self.access == Access.ATTRIBUTE:
            return int(tuple(getattr(value, "__dict__", ())) == self.names)
        if self.access != Access.KEY:
            return 0
        pairs = zip(self.children, (value.get(name, unbound) for name in self.names), strict=True)
        return 1 if all(child.admits(part) for child, part in pairs) else -1

    def step(self, position: int) -> str:
        name = self.names[position] if self.names else position
        return f".{name}" if isinstance(name, str) and name.isidentifier() else f"[{name!r}]"


class Parameters(Record):
    """The tuple of a call's arguments."""

    def step(self, position: int) -> str:
        return self.names[position]


class Union(Marshaller):
    """One child per tag. `cls` maps a value's class, or a dict's only key, to its tag."""

    form = Form.UNION

    def coerce(self, value: Any, notes: Notes) -> object:
        """The tag of the variant that suits `value` best."""
        variants = self.children
        tags = [tag for tag, variant in enumerate(variants) if variant.admits(value)]
        if not tags:
            raise self.mismatch(value)
        return max(tags, key=lambda tag: variants[tag].suitability(value)) if tags[1:] else tags[0]

    unwrap = coerce

    def admits(self, value: Any) -> bool:
        return any(variant.admits(value) for variant in self.children)


class Box(Marshaller):
    """A pointer to an object that holds the child's leaves. A `mutable` one has an identity."""

    form = Form.BOX

    def admits(self, value: Any) -> bool:
        return self.children[0].admits(value)

    def suitability(self, value: Any) -> int:
        return self.children[0].suitability(value)


class Sequence(Marshaller):
    """A list or tuple of any length. With `capacity_at` it is the buffer of a list in a box."""

    form = Form.SEQUENCE

    def step(self, position: int) -> str:
        return f"[{position}]"


class Adapter(Marshaller):
    """A value that Python code turns into its child's, with `coerce`, and back, with `restore`."""

    form = Form.ADAPTER

    def unwrap(self, value: Any, notes: Notes) -> object:
        return self.coerce(value, notes)

    def restore(self, value: Any, notes: Notes) -> object:
        raise NotImplementedError


class Array(Marshaller):
    """A NumPy array of dtype `cls`. It is a memref if `mutable`; `exact` forbids conversion."""

    form = Form.ARRAY

    def admits(self, value: Any) -> bool:
        if type(value := _as_numpy(value)) not in (np.ndarray, np.memmap):
            return False
        if self.exact and not (self.guarded or value.flags.writeable):
            return False
        return value.dtype.newbyteorder("=") == self.cls and value.ndim == len(self.axes)

    def coerce(self, value: Any, notes: Notes) -> object:
        if (view := _as_numpy(value)) is not value:
            passed = self.coerce(view, notes)
            assert isinstance(passed, np.ndarray)
            _stand_ins(notes).note_view(passed, value, self.mutable and self.writes)
            return passed
        is_strided = any(axis.stride_at != ABSENT for axis in self.axes)
        if self.exact and not (self.admits(value) and (is_strided or self._has_strides(value))):
            raise self.mismatch(value)
        array = self.checked_numbers(value)
        self._require_writeable(array)
        if isinstance(value, list) and self.mutable:
            listed = notes.setdefault((id(value), self.cls), _Listed(value, array.astype(self.cls)))
            assert isinstance(listed, _Listed)
            array = listed.array
        if array.dtype == self.cls and array.flags.aligned and self._has_strides(array):
            return array.view(self.cls)
        return self.stand_in(array, notes)

    def stand_in(self, array: np.ndarray, notes: Notes) -> np.ndarray:
        """A copy in this dtype, whose writes `array` gets when the call ends."""
        self._require_writeable(array)
        copy = _stand_ins(notes).of(array, self.cls, self.mutable, self.mutable and self.writes)
        if not self._has_strides(copy):
            raise self.mismatch(array)
        return copy

    def _require_writeable(self, array: np.ndarray) -> None:
        if self.mutable and not (self.guarded or array.flags.writeable):
            raise ReadOnly

    def checked_numbers(self, value: Any) -> np.ndarray:
        """`value` as an array of the right shape, whose dtype may yet need converting."""
        if isinstance(value, np.ndarray) and hasattr(value, "mask"):
            raise Mismatch(f"expected {self.expected}, found a masked array")
        try:
            array = np.asarray(_as_numpy(value))
        except ValueError:
            raise Mismatch(f"expected {self.expected}, found rows of unequal length") from None
        if array.size == 0 and array.ndim < len(self.axes):
            rest = [max(axis.fixed_size, 0) for axis in self.axes[array.ndim :]]
            array = array.reshape(*array.shape, *rest)
        sizes = (a.fixed_size in (ABSENT, n) for a, n in zip(self.axes, array.shape, strict=False))
        are_integers = array.dtype.kind in "iu" and self.cls.kind in "iu"
        lenient = "unsafe" if are_integers else "same_kind"
        casting = "equiv" if self.mutable and isinstance(value, np.ndarray) else lenient
        castable = array.size == 0 or np.can_cast(array.dtype, self.cls, casting)
        if not (castable and array.ndim == len(self.axes) and all(sizes)):
            raise self.mismatch(array if array.ndim and array.dtype != object else value)
        narrowed = self.cls.kind in "iu" and array.dtype != self.cls
        if narrowed and not np.array_equal(array, array.astype(self.cls)):
            raise OverflowError(f"an element does not fit in {self.expected}")
        return array

    def _has_strides(self, array: np.ndarray) -> bool:
        if all(axis.stride_at == axis.fixed_stride == ABSENT for axis in self.axes):
            return array.flags.c_contiguous
        return all(
            size <= 1
            or (axis.stride_at != ABSENT and stride % array.itemsize == 0)
            or stride == axis.fixed_stride * array.itemsize
            for axis, size, stride in zip(self.axes, array.shape, array.strides, strict=True)
        )


def _as_numpy(value: Any) -> Any:
    try:
        return as_numpy(value)
    except UsageError as error:
        raise Mismatch(error.args[0]) from None


def _stand_ins(notes: Notes) -> StandIns:
    stand_ins = notes.get(StandIns) or notes.setdefault(StandIns, StandIns())
    assert isinstance(stand_ins, StandIns)
    return stand_ins


class _Listed:
    """A list that was given for a memref, and the array that takes its writes."""

    def __init__(self, items: list[Any], array: np.ndarray) -> None:
        self.items, self.array, self._before = items, array, array.tobytes()

    def finish(self, write_back: bool) -> None:
        if write_back and self.array.tobytes() != self._before:
            self.items[:] = self.array.tolist()
