"""The subset of Python in which the converter is written, and its primitives.

A function marked `@routine` is never run by CPython: `assembling.py` turns its source into LLVM.

- Every value is one machine word. Arithmetic and comparisons are signed, and zero is false.
- `p.field` is a word of the `Record` that declares `field`, and `p[i]` is the i-th word at `p`.
- `c.name` is the address of a symbol of CPython, NumPy or the C library; `c.name(...)` calls it.
- `raise Failure` unwinds to the nearest `try`. A Python exception must be set by then.
"""

from collections.abc import Callable
from typing import Any, ClassVar, TypeAlias, TypeVar, cast

Word: TypeAlias = Any
WORD = 8

c: Any = object()

_Function = TypeVar("_Function", bound=Callable[..., Any])


class Failure(Exception):
    """The only thing that a routine raises."""


class Record:
    """A row of words, one per annotation. A field's name tells its record, so names are unique."""

    OFFSETS: ClassVar[dict[str, int]] = {}
    FIELDS: ClassVar[tuple[str, ...]]
    SIZE: ClassVar[int]

    def __init_subclass__(cls) -> None:
        cls.FIELDS = tuple(cls.__annotations__)
        cls.SIZE = WORD * len(cls.FIELDS)
        for position, name in enumerate(cls.FIELDS):
            offset = Record.OFFSETS.setdefault(name, WORD * position)
            assert offset == WORD * position, f"two records have a field '{name}'"


def routine(function: _Function) -> _Function:
    """Marks a function that is translated to LLVM."""
    return function


def inlined(function: _Function) -> _Function:
    """Marks a routine that is copied into each caller, however long it is."""
    function.__dict__["is_inlined"] = True
    return function


def rarely(condition: Word) -> Word:
    """As the whole test of an `if`, keeps its body out of the way of the usual path."""
    return condition


class Primitive(str):
    """Lines of LLVM that stand for a call. `{0}` is an argument, and `{r}` names the result."""


def _primitive(*lines: str) -> Callable[..., Word]:
    return cast(Any, Primitive("\n".join(lines)))


def _load(type: str, widen: str) -> Callable[..., Word]:
    return _primitive(
        "{r}.p = inttoptr i64 {0} to ptr", f"{{r}}.v = load {type}, ptr {{r}}.p, align 1", widen
    )


def _store(type: str, narrow: str) -> Callable[..., Word]:
    return _primitive(
        "{r}.p = inttoptr i64 {0} to ptr",
        narrow,
        f"store {type} {{r}}.v, ptr {{r}}.p, align 1",
        "{r} = add i64 0, 0",
    )


def _float_access(type: str, widen: str, narrow: str) -> tuple[Callable[..., Word], ...]:
    """A load and a store of a float of another width, which routines hold as a double's bits."""
    to_bits = f"{{r}}.d = {widen} {type} {{r}}.v to double\n{{r}} = bitcast double {{r}}.d to i64"
    from_bits = (
        f"{{r}}.d = bitcast i64 {{1}} to double\n{{r}}.v = {narrow} double {{r}}.d to {type}"
    )
    return _load(type, to_bits), _store(type, from_bits)


load_i8, load_i16, load_i32 = (
    _load(type, f"{{r}} = sext {type} {{r}}.v to i64") for type in ("i8", "i16", "i32")
)
store_i8, store_i16, store_i32 = (
    _store(type, f"{{r}}.v = trunc i64 {{1}} to {type}") for type in ("i8", "i16", "i32")
)
load_f32, store_f32 = _float_access("float", "fpext", "fptrunc")
load_f80, store_f80 = _float_access("x86_fp80", "fptrunc", "fpext")

c_int = _primitive("{r}.v = trunc i64 {0} to i32", "{r} = sext i32 {r}.v to i64")
"""The result of a C function that returns `int`."""

double_of = _primitive("{r}.d = sitofp i64 {0} to double", "{r} = bitcast double {r}.d to i64")
"""The bits of the double nearest to an integer."""

integer_of = _primitive("{r}.d = bitcast i64 {0} to double", "{r} = fptosi double {r}.d to i64")
"""The integer that a double's bits stand for. It must fit."""

call_for_double = _primitive(
    "{r}.f = inttoptr i64 {0} to ptr",
    "{r}.d = call double {r}.f(i64 {1})",
    "{r} = bitcast double {r}.d to i64",
)

call_with_double = _primitive(
    "{r}.f = inttoptr i64 {0} to ptr",
    "{r}.d = bitcast i64 {1} to double",
    "{r} = call i64 {r}.f(double {r}.d)",
)

local = _primitive("{r}.p = alloca i8, i64 {0}, align 16", "{r} = ptrtoint ptr {r}.p to i64")
"""Uninitialised bytes that last until the routine returns. Call it before any other call."""
