"""Writes the core form of one function, op by op, while mapping each value to its leaves."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import islice

from xdsl.dialects.builtin import LocationAttr, TensorType
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue, Use

from ...diagnostics import CompileError
from ...dialects import core
from ...dialects.leaves import Leaves, UnsupportedType
from ...dialects.numbers import is_half, is_number
from ..analysis.source_effects import SourceEffects
from ..support.emitter import Values, constant_of, name_value, terminator_of
from ..support.structure import like
from .arrays import Array, Splat, View, freeze, stored
from .indices import FoldingEmitter, Index, fold
from .names import LeafNames
from .shapes import conform, leaves_of, shaped, view_of
from .table import row_for

_REMOVED_EARLIER = ("ad", "cf", "fn")
"""An op of these dialects that has no rule cannot stay, even if it works on numbers."""


def cannot_lower(op: Operation) -> CompileError:
    name = getattr(getattr(op, "op_name", None), "data", op.name)
    return CompileError(op, f"'{name}' is not an operation that Tanoak can compile")


class Lowering(FoldingEmitter):
    """The state of lowering one function: maps source values to their leaves in core form."""

    def __init__(
        self,
        leaves: Leaves,
        names: LeafNames,
        entry: Block,
        location: LocationAttr,
        fused: Collection[Operation] = (),
    ) -> None:
        """`fused` are the ops that `fuse-elementwise` has marked."""
        super().__init__(entry, location)
        self.leaves = leaves
        self.symbols = leaves.symbols
        self.effects = SourceEffects(leaves)
        self._names = names
        self._fused = fused
        self._values: dict[SSAValue, Values | Array] = {}

    # Reading operands

    def lowered(self, value: SSAValue) -> Values:
        """The leaves of a value."""
        lowered = self._values[value]
        return self.store(lowered, value.type) if isinstance(lowered, Array) else lowered

    def all_lowered(self, values: Iterable[SSAValue]) -> list[SSAValue]:
        return [leaf for value in values for leaf in self.lowered(value)]

    def scalar(self, value: SSAValue) -> SSAValue:
        (leaf,) = self.lowered(value)
        return leaf

    def indices(self, values: Iterable[SSAValue]) -> list[Index]:
        return [fold(self.scalar(value)) for value in values]

    def array(self, value: SSAValue) -> Array:
        """A tensor or memref, for a reader that visits each element at most once."""
        if isinstance(lowered := self._values[value], Array):
            return lowered
        return view_of(self, shaped(value.type), self.layout(value.type), lowered)

    def indexable(self, value: SSAValue) -> View | Splat:
        """A tensor or memref whose elements are cheap to read again and again."""
        array = self.array(value)
        if isinstance(array, View | Splat):
            return array
        return stored(self, array, self.layout(value.type))

    def view(self, value: SSAValue) -> View:
        array = self.array(value)
        return array if isinstance(array, View) else stored(self, array, self.layout(value.type))

    # Types

    def leaf_types(self, types: Iterable[Attribute]) -> list[Attribute]:
        return [leaf.type for type in types for leaf in self.leaves.of(type)]

    def layout(self, type: Attribute) -> core.Layout:
        """The layout of a tensor's or memref's elements."""
        return self.leaves.element_layout(shaped(type))

    def placeholders(self, types: Iterable[Attribute]) -> Values:
        return [self.placeholder(type) for type in self.leaf_types(types)]

    def store(self, array: Array, type: Attribute) -> Values:
        """The leaves of the tensor of `type` that has these elements."""
        return leaves_of(self, stored(self, array, self.layout(type)), shaped(type))

    def frozen_leaves(self, filled: Iterable[View], types: Iterable[Attribute]) -> Values:
        """The leaves of several new tensors, in turn."""
        pairs = zip(filled, types, strict=True)
        return [leaf for view, type in pairs for leaf in self.store(freeze(self, view), type)]

    # Defining results

    def define(self, value: SSAValue, leaves: Values) -> None:
        self._values[value] = leaves
        if name := value.name_hint:
            for leaf, suffix in zip(leaves, self._names.suffixes(value.type), strict=True):
                if leaf.name_hint is None and constant_of(leaf) is None:
                    name_value(leaf, name + suffix)

    def define_all(self, values: Sequence[SSAValue], leaves: Values) -> None:
        """Give each value the next leaves in turn."""
        rest = iter(leaves)
        for value in values:
            self.define(value, list(islice(rest, len(self.leaves.of(value.type)))))

    def define_array(self, value: SSAValue, array: Array) -> None:
        """Give a tensor elements that each of its readers may read again."""
        self._values[value] = array

    def _define_tensor(self, value: OpResult, array: Array) -> None:
        assert isinstance(value.type, TensorType)
        array = replace(array, sizes=conform(self, array.sizes, value.type))
        if not array.sizes and array.depth:
            array = Splat((), array.read(self, ()))
        is_stored = isinstance(array, View) and array.is_tensor
        if not is_stored and self._may_wait(value, array):
            self._values[value] = array
        else:
            self.define(value, self.store(array, value.type))

    def _may_wait(self, value: OpResult, array: Array) -> bool:
        """Whether a tensor is fused or only a view, and its readers need not have it stored."""
        is_view = not array.depth and array.stable and core.PACKED not in value.op.attributes
        return (is_view or value.op in self._fused) and all(map(_reads_array, value.uses))

    # Lowering ops

    def inline(self, region: Region, arguments: Values = ()) -> Values:
        """Lower a region here, given its arguments' leaves. Gives those of what it yields."""
        if region.first_block is None:
            return ()
        if region.first_block is not region.last_block:
            raise cannot_lower(terminator_of(region.first_block))
        self.define_all(region.block.args, arguments)
        return self.lower_block(region.block)

    def lower_block(self, block: Block) -> Values:
        """As `inline`, for a block whose arguments are defined."""
        self.lower_ops(block)
        return self.all_lowered(terminator_of(block).operands)

    def lower_ops(self, block: Block) -> None:
        """Lower all but the terminator of a block whose arguments are defined."""
        outer, end = self.location, terminator_of(block)
        for op in block.ops:
            self.location = op.location
            try:
                if op is not end:
                    self._lower(op)
            except UnsupportedType as error:
                raise CompileError(op, str(error)) from None
        if end.successors:
            raise cannot_lower(end)
        self.location = outer

    def _lower(self, op: Operation) -> None:
        if (row := row_for(op)) is not None:
            lowered = row.rule(self, op)
        elif op.dialect_name() not in _REMOVED_EARLIER and is_on_numbers(op):
            lowered = self.repeat(op, self.all_lowered(op.operands), op.result_types)
        else:
            raise cannot_lower(op)
        if isinstance(lowered, Array):
            self._define_tensor(op.results[0], lowered)
        else:
            self.define_all(op.results, lowered)

    def repeat(self, op: Operation, operands: Values, types: Sequence[Attribute]) -> Values:
        """An op like `op`, with its properties, attributes and location."""
        return self.insert(like(op, operands, types)).results


def _reads_array(use: Use) -> bool:
    """Whether an op reads the elements of an operand, rather than pass it on whole."""
    op = use.operation
    if op.name == "arith.select":
        return isinstance(op.operands[0].type, TensorType)
    if op.name == "tensor.insert" and use.index == 0:
        return False
    return (row := row_for(op)) is not None and row.reads_arrays


def is_on_numbers(op: Operation) -> bool:
    """A foreign op of this kind may bring its own derivative and code generation."""
    types = (*op.operand_types, *op.result_types)
    return not op.regions and all(is_number(type) and not is_half(type) for type in types)
