"""How `fn.vmap` pairs the type of a batch with the type of one example.

    batch                          example                 pairing
    tensor<?x3xf64>                tensor<3xf64>           Slices
    tensor<?x!Tree>                !Tree                   Slices
    !List<!Tree>                   !Tree                   Items
    tuple<tensor<?xf64>, i64>      tuple<f64, i64>         Fields of Slices and Shared
    tensor<?xtensor<?x?xf64>>      tensor<?xtensor<?xf64>> Elements of Slices

The typing rule, the interpreter and `expand-vmap` all follow the pairing.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import MemRefType, NoneAttr, StridedLayoutAttr, TensorType, TupleType
from xdsl.ir import Attribute

from . import adt, agg, fn
from .core import literal_message
from .symbols import Symbols

Shaped = TensorType | MemRefType

MAPPED = "core.mapped"
"""On the `scf.for` of a `fn.vmap`. A value that its first iteration sets for good may be set before
the loop instead, even if that does not run."""

UNKNOWN_SIZE = -1
"""What such a loop carries for a size that no example has given yet."""


class Mismatch(Exception):
    """The types do not pair. The code that catches this adds the location."""


@dataclass(frozen=True)
class Pairing:
    batch: Attribute
    example: Attribute

    @property
    def is_mapped(self) -> bool:
        """Whether the examples differ in some part."""
        return True


@dataclass(frozen=True)
class Shared(Pairing):
    """A part of an operand that every example gets whole."""

    @property
    def is_mapped(self) -> bool:
        return False


@dataclass(frozen=True)
class Slices(Pairing):
    """An array whose slices along `axis` are the examples. Those of a vector are its elements."""

    batch: Shaped
    axis: int

    @property
    def is_vector(self) -> bool:
        return self.batch.get_num_dims() == 1


@dataclass(frozen=True)
class Items(Pairing):
    """A linked list of examples: a data type with just an `end` and a `link` of item and rest."""

    end: str
    link: str


@dataclass(frozen=True)
class Fields(Pairing):
    """Structs or tuples whose fields pair in order."""

    parts: Sequence[Pairing]

    @property
    def is_mapped(self) -> bool:
        return any(part.is_mapped for part in self.parts)


@dataclass(frozen=True)
class Elements(Pairing):
    """Tensors of rank 1 and equal length, whose elements pair."""

    part: Pairing

    @property
    def is_mapped(self) -> bool:
        return self.part.is_mapped


def pairings(
    op: fn.VmapOp, symbols: Symbols, normal: Callable[[Attribute], Attribute] = lambda type: type
) -> tuple[list[Pairing], list[Pairing]]:
    """Those of the operands and those of the results. `normal` gives a type's one spelling."""

    def of(noun: str, batches: Sequence[Attribute], examples: Sequence[Attribute]) -> list[Pairing]:
        found: list[Pairing] = []
        axes = (op.in_axes if noun == "operand" else op.out_axes).get_values()
        for position, row in enumerate(zip(batches, examples, axes, strict=True)):
            try:
                found.append(_Pairer(symbols, normal, row[2], noun == "result").pair(*row[:2]))
            except Mismatch as error:
                raise Mismatch(f"{noun} {position} of fn.vmap: {error}") from None
            if noun == "operand" and not found[-1].is_mapped:
                advice = "use it in the body directly"
                raise Mismatch(f"operand {position} of fn.vmap has nothing to map; {advice}")
        return found

    block = op.body.block
    assert block.last_op is not None
    return (
        of("operand", op.operand_types, block.arg_types),
        of("result", op.result_types, block.last_op.operand_types),
    )


@dataclass(frozen=True)
class _Pairer:
    symbols: Symbols
    normal: Callable[[Attribute], Attribute]
    axis: int
    is_result: bool

    def pair(self, batch: Attribute, example: Attribute) -> Pairing:
        batch, example = self.normal(batch), self.normal(example)
        if batch == example and not self.is_result:
            return Shared(batch, example)
        if isinstance(batch, Shaped) and self._has_slices(batch, example):
            return Slices(batch, example, self.axis)
        if isinstance(batch, adt.DataType) and (items := self._items(batch, example)):
            return items
        if all(isinstance(each, agg.StructType | TupleType) for each in (batch, example)):
            wholes, parts = self.symbols.fields(batch), self.symbols.fields(example)
            if len(wholes) == len(parts):
                pairs = zip(wholes, parts, strict=True)
                return Fields(batch, example, [self.pair(a.type, b.type) for a, b in pairs])
        if isinstance(batch, TensorType) and isinstance(example, TensorType):
            elements = batch.element_type, example.element_type
            if batch.shape == example.shape and len(batch.shape) == 1 and len({*elements}) == 2:
                return Elements(batch, example, self.pair(*elements))
        raise Mismatch(f"{batch} is not a batch of {example} along axis {self.axis}")

    def _has_slices(self, batch: Shaped, example: Attribute) -> bool:
        shape = list(batch.get_shape())
        if self.axis >= len(shape):
            return False
        del shape[self.axis]
        if self.is_result and isinstance(batch, MemRefType) and not _is_row_major(batch):
            raise Mismatch(f"a result is new memory, so {batch} may have no layout")
        if not shape:
            return batch.element_type == example
        if not isinstance(example, Shaped) or example.element_type != batch.element_type:
            return False
        if list(example.get_shape()) != shape:
            return False
        if self.is_result or isinstance(batch, TensorType):
            return self.is_result or isinstance(example, TensorType)
        if not isinstance(example, MemRefType):
            return False
        strided = StridedLayoutAttr([None] * len(shape), None)
        are_rows = self.axis == 0 and _is_row_major(batch) and _is_row_major(example)
        if not are_rows and example.layout != strided:
            raise Mismatch(f"a slice of {batch} along axis {self.axis} needs the layout {strided}")
        return True

    def _items(self, batch: adt.DataType, example: Attribute) -> Items | None:
        rows = {
            tuple(map(self.normal, each.types)): each.label.data
            for each in self.symbols.constructors(batch)
        }
        is_list = len(self.symbols.constructors(batch)) == 2 and {*rows} == {(), (example, batch)}
        if is_list and self.axis == 0:
            return Items(batch, example, rows[()], rows[example, batch])
        return None


def _is_row_major(type: MemRefType) -> bool:
    return isinstance(type.layout, NoneAttr)


# The faults of `fn.vmap`, as messages of `core.check`

NO_AXIS = "vmap has no array or list to map"


def unequal_lengths(first: str, other: str) -> str:
    first, other = map(literal_message, (first, other))
    return f"vmap needs axes of equal length, but {first} has {{}} examples and {other} has {{}}"


def unequal_sizes(name: str, axis: int | None) -> str:
    """Its values are the first example's size, a later example's number, and that one's size."""
    size = "length" if axis is None else f"axis {axis} of size"
    return (
        f"vmap cannot stack results of unequal shape: {literal_message(name)} has {size} {{}} "
        "for example 0, but for example {} it is {}"
    )


def unknown_shape(name: str) -> str:
    return f"vmap has no example from which to learn the shape of {literal_message(name)}"
