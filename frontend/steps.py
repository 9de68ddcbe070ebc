"""The kinds of step in the typed tree. `lowering` says what IR each becomes.

No step checks its operands: an index must be in bounds, and a value must have the type that its
place holds. Inference records a `Check` or a conversion first.
"""

from collections.abc import Sequence

from ..diagnostics import CompileError
from .callbacks import Callback
from .dict_layout import Extra
from .externals import External
from .references import Reference
from .tree import Block, Invocation, Label, Pure, Step, Value, View
from .types import Type


class Store(Step):
    """A step that changes `target` in place."""

    target: Value


class NewArray(Pure):
    """A step that allocates the array that it gives."""


# Control flow


class Jump(Step):
    label: Label
    values: Sequence[Value]


class Unreachable(Step):
    """Ends a block that has failed by now."""


class If(Step):
    condition: Value
    then: Block
    otherwise: Block


class Match(Step):
    """Has an arm per group of a union's members. That of a single member takes it as parameter."""

    subject: Value
    groups: Sequence[Sequence[Type]]
    arms: Sequence[Block]


class Scope(Step):
    """Runs `body`, and gives the values with which that jumps to `label`."""

    label: Label
    body: Block


class Loop(Step):
    """`body` takes a counter and the carried values. With no `count`, it must jump out."""

    label: Label
    count: Value | None
    initial: Sequence[Value]
    body: Block


class Check(Step):
    """Raises the exception named `kind` unless `condition`. Each `{}` shows one of `values`."""

    condition: Value
    kind: str
    message: str
    values: Sequence[Value] = ()
    refusal: CompileError | None = None
    """What to report at compile time instead, if the step is still there once types settle."""


# Scalars


class Op(Pure):
    """The IR op of this name. It has one result, and string attributes."""

    name: str
    arguments: Sequence[Value]
    attributes: Sequence[tuple[str, str]] = ()
    is_approximate: bool = False
    """Whether it may differ from libm in the last places, as NumPy's vectorised ufuncs do."""


class Compare(Pure):
    predicate: str
    left: Value
    right: Value


class Fits(Pure):
    """Whether the `add`, `sub` or `mul` of two integers does not overflow."""

    operation: str
    left: Value
    right: Value


class Convert(Pure):
    """Casts a scalar to the result's type."""

    value: Value


class Same(Pure):
    """Gives `value` again, so that the result can carry other facts, such as bounds."""

    value: Value


class ExactInt(Pure):
    """Gives `payload`, and raises unless `is_exact`. Unlike a `Check`, it is dropped if unused."""

    payload: Value
    is_exact: Value


# Records, tuples, closures, unions and strings


class Make(Pure):
    parts: Sequence[Value]


class Get(Pure):
    whole: Value
    index: int


class SetField(Store):
    name: str
    value: Value


class Inject(Pure):
    member: Value


class Project(Pure):
    """Gives the member that `union` is known to hold."""

    union: Value


class EnumPosition(Pure):
    member: Value


class StringConcat(Step):
    left: Value
    right: Value


class StringCodes(Pure):
    """Gives the code points of a string, or the string of code points."""

    value: Value


# Calls and derivatives


class Input(Pure):
    """Reads a value from outside, such as a global, which is passed in at each call."""

    reference: Reference


class Origin(Step):
    """Gives a number that is equal only for values with equal derivatives. See `origins`."""

    value: Value
    counter: Value


class Call(Invocation):
    pass


class Preview(Invocation):
    """Calls `callee` on copies of the arguments, so that its writes are lost."""


class Request(Invocation):
    """Asks for a `jvp`, a `vjp`, or a Jacobian by `forward`, `reverse` or `auto` mode."""

    kind: str
    wrt: Sequence[int]
    vectors: Sequence[Value]


class Vmap(Step):
    """`body` takes an example of each batch, and jumps to `label` with a tuple of what to stack.

    A batch is an array, a list of examples, or a tuple of any length of tuples of batches.
    """

    batches: Sequence[Value]
    in_axes: Sequence[int]
    out_axes: Sequence[int]
    names: Sequence[str]
    """What faults call each batch, and then each result."""
    label: Label
    body: Block


class CallExternal(Step):
    """Calls a function outside the program on numbers and arrays. It may write some arrays."""

    function: External
    arguments: Sequence[Value]


class CallBack(Step):
    """Has CPython make a call. It gives the outcome's number, and an int and two floats.

    The int and the first float begin the result. The second float is zero, but depends on `given`
    and `dependence` as far as derivatives can tell. If `is_stopped`, nothing depends on `given`.
    """

    callback: Callback
    given: Value
    turn: Value
    dependence: Value
    is_stopped: bool


class CellLoad(Pure):
    cell: Value


class Recall(Pure):
    """A `CellLoad` that is zero unless a store may come first. See `library/callbacks`."""

    cell: Value
    may_be_filled: bool = False


class CellStore(Store):
    value: Value


class Keep(Store):
    """A `CellStore` that `Recall` looks for. Unless `is_direct`, it passes on what one gave."""

    value: Value
    is_direct: bool


class ToTangent(Step):
    """Converts a derivative from Python's classes to the IR's derived type.

    If it `borrows`, a tensor may share the memory of its array.
    """

    derivative: Value
    borrows: bool = False


class FromTangent(Step):
    """Undoes `ToTangent`. A Jacobian's blocks take their sizes from the 1-tuple `varied`."""

    tangent: Value
    varied: Value | None = None
    borrows: bool = False


# Lists, the buffers in which they are filled, and dicts


class ListOfItems(Pure):
    items: Sequence[Value]


class ListOfBuffer(Pure):
    buffer: Value


class ListLength(Pure):
    items: Value


class ListGet(Pure):
    items: Value
    index: Value


class ListSet(Store):
    index: Value
    value: Value


class ListResize(Store):
    length: Value
    grows: bool


class ListSwap(Step):
    """Exchanges the contents of two lists."""

    first: Value
    second: Value


class BufferNew(Step):
    length: Value


class BufferSet(Store):
    index: Value
    value: Value


class BufferReserve(Step):
    """Gives `buffer`, or a longer copy if it is shorter than `length`."""

    buffer: Value
    length: Value


class BufferPrefix(Step):
    buffer: Value
    length: Value


class DictExtra(Step):
    mapping: Value
    extra: Extra


# Arrays


class ArrayGenerate(NewArray):
    """`body` takes the indices of an element, and jumps to `label` with its value."""

    shape: Sequence[Value]
    label: Label
    body: Block


class ArrayCompute(NewArray):
    """A `linalg.generic`. `body` takes an element of each input, and jumps to `label` with one.

    `maps` has a row for each input and then the result, with the loop that indexes each axis, or
    None for the index 0. With `initial`, it is a reduction, and `body` takes the total too.
    """

    inputs: Sequence[Value]
    maps: Sequence[tuple[int | None, ...]]
    shape: Sequence[Value]
    label: Label
    body: Block
    initial: Value | None = None


class ArrayUninitialized(NewArray):
    """An array whose elements are all written before any is read."""

    shape: Sequence[Value]


class ArrayOfItems(NewArray):
    items: Sequence[Value]


class ArrayMatmul(NewArray):
    """`name` is that of the `linalg` op, and `shape` that of the result."""

    name: str
    left: Value
    right: Value
    shape: Sequence[Value]


class ArrayConcatenate(NewArray):
    pieces: Sequence[Value]
    axis: int


class ArrayDim(Pure):
    array: Value
    axis: int


class ArrayLoad(Pure):
    array: Value
    indices: Sequence[Value]


class ArrayStore(Store):
    value: Value
    indices: Sequence[Value]


class ArrayLayout(View):
    """Gives the 0-d base of an array, its offset, and its strides."""


class ArrayView(View):
    """Views the memory of `array`, which is a base that `ArrayLayout` gave."""

    offset: Value
    sizes: Sequence[Value]
    strides: Sequence[Value]


class ArrayCast(View):
    """Gives the same array with a wider type, such as one whose strides are unknown."""


# Assumptions that `audit` checks, and lowering drops


class Assumption(Pure):
    values: Sequence[Value]
    error: CompileError
    """What to report if the assumption may be false."""


class AssumeUnchanged(Assumption):
    """Nothing inside `values` is ever written."""


class AssumeUnassigned(Assumption):
    """No field of the records `values` is ever assigned."""
