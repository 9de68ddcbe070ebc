"""Ops that allocate, load from and store to one object."""

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import (
    I64,
    DenseIntOrFPElementsAttr,
    IndexType,
    IntegerAttr,
    MemRefType,
    UnitAttr,
    i1,
    i64,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    BaseAttr,
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from .effects import Arithmetic, Effect, Effects
from .layout import Layout, RefType, Slot, TapeType, flag, index, ref


@irdl_op_definition
class AllocOp(IRDLOperation):
    """Makes an array of zeros and nulls. With `uninitialized`, its numbers are left as found.

    A negative length, or one that exhausts memory, is an error at run time.

    Example:
        %a = core.alloc %n of <f64> uninitialized
    """

    name = "core.alloc"

    length = operand_def(IndexType)
    layout = prop_def(Layout)
    uninitialized = opt_prop_def(UnitAttr)
    result = result_def(ref)

    traits = traits_def(Effects(result=Effect.ALLOCATE))

    assembly_format = "$length `of` $layout (`uninitialized` $uninitialized^)? attr-dict"

    def __init__(self, length: SSAValue, layout: Layout, uninitialized: bool = False) -> None:
        super().__init__(
            operands=[length],
            properties={"layout": layout, "uninitialized": flag(uninitialized)},
            result_types=[ref],
        )


@irdl_op_definition
class RecordOp(IRDLOperation):
    """Makes an object of one element, with a tag. One with no slots need not be allocated.

    Example:
        %cell = core.record 1 (%x, %rest : f64, !core.ref) of <f64, ref>
    """

    name = "core.record"

    tag = prop_def(IntegerAttr[I64])
    values = var_operand_def()
    layout = prop_def(Layout)
    result = result_def(ref)

    traits = traits_def(Effects(values=Effect.CAPTURE, result=Effect.ALLOCATE))

    assembly_format = "$tag (` ` `(` $values^ `:` type($values) `)`)? `of` $layout attr-dict"

    def __init__(self, tag: int, values: Sequence[SSAValue], layout: Layout) -> None:
        super().__init__(
            operands=[values],
            properties={"tag": IntegerAttr(tag, i64), "layout": layout},
            result_types=[ref],
        )

    def verify_(self) -> None:
        if list(self.operand_types) != [slot.type for slot in self.layout.data]:
            raise VerifyException(f"expected one operand per slot of {self.layout}")


@irdl_op_definition
class ConstantOp(IRDLOperation):
    """An array of numbers that is never written and never freed.

    Example:
        %primes = core.constant dense<[2, 3, 5]> : tensor<3xi64>
    """

    name = "core.constant"

    value = prop_def(DenseIntOrFPElementsAttr)
    result = result_def(ref)

    traits = traits_def(Pure())

    assembly_format = "qualified($value) attr-dict"

    def __init__(self, value: DenseIntOrFPElementsAttr) -> None:
        super().__init__(properties={"value": value}, result_types=[ref])


@irdl_op_definition
class NullOp(IRDLOperation):
    """A pointer to nothing. It fills a place that is never read through, and is its own twin.

    Example:
        %none = core.null : !core.ref
    """

    name = "core.null"

    result = result_def(RefType | TapeType)

    traits = traits_def(Pure(), Arithmetic())

    assembly_format = "attr-dict `:` type($result)"

    def __init__(self, type: Attribute = ref) -> None:
        super().__init__(result_types=[type])


class _HeaderOp(IRDLOperation):
    object = operand_def(ref)
    result = result_def(index)

    traits = traits_def(Effects(object=Effect.INSPECT))

    assembly_format = "$object attr-dict"

    def __init__(self, object: SSAValue) -> None:
        super().__init__(operands=[object], result_types=[index])


@irdl_op_definition
class TagOp(_HeaderOp):
    """An object's tag: its constructor's position. That of an array is the runtime's own.

    Example:
        %tag = core.tag %cell
    """

    name = "core.tag"


@irdl_op_definition
class LengthOp(_HeaderOp):
    """The number of elements in an array.

    Example:
        %n = core.length %a
    """

    name = "core.length"


class _ArrayQueryOp(IRDLOperation):
    """Before `lower-to-core` it takes a memref, and asks about the allocation that it views."""

    array = operand_def(BaseAttr(RefType) | BaseAttr(MemRefType))

    traits = traits_def(Effects(array=Effect.INSPECT))

    assembly_format = "$array attr-dict `:` type($array)"


@irdl_op_definition
class AddressOp(_ArrayQueryOp):
    """Where an array's elements start. It serves only to tell whether two arrays overlap.

    Example:
        %start = core.address %a : !core.ref
    """

    name = "core.address"

    result = result_def(index)


@irdl_op_definition
class WriteableOp(_ArrayQueryOp):
    """False if an array is an argument that the caller has marked as read-only, by its tag.

    Example:
        %ok = core.writeable %m : memref<?xf64>
    """

    name = "core.writeable"

    result = result_def(i1)


@irdl_op_definition
class SameOp(IRDLOperation):
    """Whether two references are to one object. It must not be frozen, or it might be shared.

    Before `lower-to-core` it takes two memrefs, and compares the allocations that they view.

    Example:
        %is_root = core.same %node, %root : !core.ref
    """

    name = "core.same"

    T: ClassVar = VarConstraint("T", BaseAttr(RefType) | BaseAttr(MemRefType))

    lhs = operand_def(T)
    rhs = operand_def(T)
    result = result_def(i1)

    traits = traits_def(Pure(), Arithmetic())

    assembly_format = "$lhs `,` $rhs attr-dict `:` type($lhs)"

    def __init__(self, lhs: SSAValue, rhs: SSAValue) -> None:
        super().__init__(operands=[lhs, rhs], result_types=[i1])


class AccessOp(IRDLOperation):
    """Reaches one slot: of an array's element if there is an index, else of a record."""

    object = operand_def(ref)
    index = opt_operand_def(IndexType)
    slot_number = prop_def(IntegerAttr[I64])
    layout = prop_def(Layout)

    @property
    def position(self) -> int:
        return self.slot_number.value.data

    @property
    def slot(self) -> Slot:
        return self.layout.data[self.position]

    def verify_slot(self, type: Attribute) -> None:
        if not 0 <= self.position < len(self.layout.data) or self.slot.type != type:
            raise VerifyException(f"{self.layout} has no slot {self.position} of type {type}")


@irdl_op_definition
class LoadOp(AccessOp):
    """Reads a slot. `frozen` promises that no one writes it while this reference lives.

    Example:
        %x = core.load %a[%i] slot 0 of <f64> frozen : f64
    """

    name = "core.load"

    frozen = opt_prop_def(UnitAttr)
    result = result_def()

    traits = traits_def(Effects(object=Effect.READ))

    assembly_format = (
        "$object (`[` $index^ `]`)? `slot` $slot_number `of` $layout (`frozen` $frozen^)? "
        "attr-dict `:` type($result)"
    )

    def __init__(
        self,
        object: SSAValue,
        index: SSAValue | None,
        layout: Layout,
        slot: int = 0,
        frozen: bool = False,
    ) -> None:
        super().__init__(
            operands=[object, index],
            properties={
                "slot_number": IntegerAttr(slot, i64),
                "layout": layout,
                "frozen": flag(frozen),
            },
            result_types=[layout.data[slot].type],
        )

    def verify_(self) -> None:
        self.verify_slot(self.result.type)


@irdl_op_definition
class PeekOp(AccessOp):
    """Reads a slot ahead of a `core.load` that may never run.

    Where that load would be invalid, as through null, the result is some number or valid pointer.

    Example:
        %items = core.peek %list[%at] slot 1 of <const index, ref> : !core.ref
    """

    name = "core.peek"

    result = result_def()

    traits = traits_def(Effects(Effect.PINNED, object=Effect.READ))

    assembly_format = (
        "$object (`[` $index^ `]`)? `slot` $slot_number `of` $layout attr-dict `:` type($result)"
    )

    def __init__(self, object: SSAValue, index: SSAValue | None, layout: Layout, slot: int) -> None:
        super().__init__(
            operands=[object, index],
            properties={"slot_number": IntegerAttr(slot, i64), "layout": layout},
            result_types=[layout.data[slot].type],
        )

    def verify_(self) -> None:
        self.verify_slot(self.result.type)


@irdl_op_definition
class StoreOp(AccessOp):
    """Writes a slot. `first` promises that it was never read or written before.

    Example:
        core.store %x, %a[%i] slot 0 of <f64> first : f64
    """

    name = "core.store"

    value = operand_def()
    first = opt_prop_def(UnitAttr)

    traits = traits_def(Effects(value=Effect.CAPTURE, object=Effect.WRITE))

    assembly_format = (
        "$value `,` $object (`[` $index^ `]`)? `slot` $slot_number `of` $layout "
        "(`first` $first^)? attr-dict `:` type($value)"
    )

    def __init__(
        self,
        value: SSAValue,
        object: SSAValue,
        index: SSAValue | None,
        layout: Layout,
        slot: int = 0,
        first: bool = False,
    ) -> None:
        super().__init__(
            operands=[value, object, index],
            properties={
                "slot_number": IntegerAttr(slot, i64),
                "layout": layout,
                "first": flag(first),
            },
        )

    def verify_(self) -> None:
        self.verify_slot(self.value.type)


@irdl_op_definition
class FreezeOp(IRDLOperation):
    """Gives the same object, which is written no more, so that loads through it may be `frozen`.

    Example:
        %t = core.freeze %a
    """

    name = "core.freeze"

    object = operand_def(ref)
    result = result_def(ref)

    traits = traits_def(Effects(object=Effect.CAPTURE, result=Effect.ALIAS))

    assembly_format = "$object attr-dict"

    def __init__(self, object: SSAValue) -> None:
        super().__init__(operands=[object], result_types=[ref])


@irdl_op_definition
class ThawOp(IRDLOperation):
    """Gives a writable array with a frozen one's elements, and says whether it is the same array.

    It may be the same only if no other reference to it lives. Otherwise it is a shallow copy.

    Example:
        %a, %reused = core.thaw %t of <f64>
    """

    name = "core.thaw"

    object = operand_def(ref)
    layout = prop_def(Layout)
    result = result_def(ref)
    reused = result_def(i1)

    traits = traits_def(Effects(object=Effect.READ | Effect.REUSE, result=Effect.ALLOCATE))

    assembly_format = "$object `of` $layout attr-dict"

    def __init__(self, object: SSAValue, layout: Layout) -> None:
        super().__init__(operands=[object], properties={"layout": layout}, result_types=[ref, i1])
