"""Reads a call back's result from the pieces that `boundary/callbacks/pieces.py` makes."""

import numpy as np

from ...frontend import steps
from ...frontend.externals import External
from ...frontend.inference import integers, lists
from ...frontend.inference.builder import LARGEST_SIZE, Builder, constant
from ...frontend.inference.coercion import convert
from ...frontend.tree import Value
from ...frontend.types import (
    FLOAT,
    INT,
    NEVER,
    Array,
    Enum,
    List,
    Opaque,
    Scalar,
    Static,
    String,
    Tuple,
    Type,
)
from ..derivatives.routines import undefined
from ..numpy import shapes
from ..python.routines import strings

_SESSION = "tanoak.boundary.callbacks.session"

Piece = tuple[Value, Value]


class Receiver:
    """`first` is the piece that came with the outcome. Each later one depends on `dependence`.

    A `mark` is added to every float. See `marking.py`.
    """

    def __init__(
        self, b: Builder, first: Piece, dependence: Value, refusal: str, mark: Value | None
    ) -> None:
        self._mark = None if mark is None or mark.is_constant else mark
        self._b, self._dependence, self._refusal = b, dependence, refusal
        self._first: Piece | None = first

    def receive(self, type: Type) -> Value:
        b = self._b
        match type:
            case Static(value):
                return Value(type, constant=value) if type.value is not None else constant(None)
            case Scalar(kind="c"):
                return b.emit(steps.Make([self.receive(type.real) for _ in range(2)]), type)
            case Scalar(kind="f") if self._mark:
                real = b.emit(steps.Op("arith.addf", [self._piece()[1], self._mark]), FLOAT)
                return convert(b, real, type)
            case Scalar():
                return convert(b, self._piece()[type.kind == "f"], type)
            case Opaque() | Enum(is_flag=True):
                return b.emit(steps.Same(self._piece()[0]), type)
            case Enum(cls):
                return lists.item_at(b, lists.as_list(b, b.literal((*cls,))), self._piece()[0])
            case String():
                return b.call(strings.text, self._array(np.dtype(np.int32), 1))
            case Array(dtype, rank, read_only=is_shared):
                array = self._array(dtype, rank)
                return b.emit(steps.ArrayCast(array), type) if is_shared else array
            case Tuple(items):
                return b.tuple([self.receive(each) for each in items])
            case List(Scalar(dtype) as element, frozen):
                numbers = self._array(dtype, 1)
                return lists.generate_list(
                    b,
                    shapes.shape_of(b, numbers)[0],
                    lambda i: convert(b, shapes.load(b, numbers, [i]), element),
                    frozen,
                )
        assert isinstance(type, List)
        length = self._size()
        if type.element == NEVER:
            return lists.list_of(b, [])
        return lists.generate_list(b, length, lambda _: self.receive(type.element), type.frozen)

    def _piece(self) -> Piece:
        first, self._first = self._first, None
        if first is None:
            step = self._call("next_piece", [])
            step.results = first = Value(INT, step=step), Value(FLOAT, step=step)
        return first

    def _size(self) -> Value:
        return integers.with_bounds(self._b, self._piece()[0], 0, LARGEST_SIZE)

    def _array(self, dtype: np.dtype, rank: int) -> Value:
        shape = [self._size() for _ in range(rank)]
        step, type = steps.ArrayUninitialized(shape), Array(dtype, rank)
        array, self._first = self._b.emit(step, type, parts=shape, fresh=True), None
        self._call("fill", [array])
        if self._mark and dtype.kind in "fc":
            return self._b.call(undefined.with_zero_added, array, self._mark)
        return array

    def _call(self, name: str, written: list[Value]) -> steps.CallExternal:
        function = External(
            f"tanoak_{name}",
            python=f"{_SESSION}:{name}",
            writes=(*range(len(written)),),
            continues_call_back=True,
            refusal=self._refusal,
        )
        return self._b.perform(steps.CallExternal(function, [*written, self._dependence]))
