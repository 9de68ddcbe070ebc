"""Calls out of compiled code, to C or to Python."""

from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from itertools import islice
from typing import TypeVar

from xdsl.dialects.builtin import ArrayAttr, IntAttr, MemRefType, StringAttr, UnitAttr
from xdsl.ir import Attribute, ParametrizedAttribute, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    opt_prop_def,
    prop_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.utils.exceptions import VerifyException

from .effects import Effect, Effects
from .layout import Layout, flag, index, ref

_Word = TypeVar("_Word")


class Convention(StrEnum):
    """How an array is passed. The first three are MLIR's."""

    EXPANDED = "expanded"
    """As the words of its *descriptor*: its address twice, an offset, its sizes and its strides."""
    C_INTERFACE = "c_interface"
    """As the address of its descriptor. Several results go in a struct, whose address is first."""
    BARE = "bare"
    """As the address of its first element."""
    PYTHON = "python"
    """As a NumPy array, to a Python function. Exported code uses the C interface."""


class Passing(StrEnum):
    VALUE = "value"
    REFERENCE = "reference"
    """A number, passed as the address of a copy."""
    ADDRESS = "address"
    """An index that holds the address of memory outside the program."""
    READ = "read"
    """An array that is only read."""
    WRITE = "write"
    """An array that may be read and written."""


@irdl_attr_definition
class Parameter(ParametrizedAttribute):
    """How an external function takes a number, or an array of some rank, and its layout.

    Example:
        #core.parameter<"read", #core.layout<f64>, #builtin.int<2>>
    """

    name = "core.parameter"

    passing: StringAttr
    layout: Layout
    rank: IntAttr

    @classmethod
    def of(cls, passing: Passing, layout: Layout, rank: int = 0) -> "Parameter":
        return cls(StringAttr(passing.value), layout, IntAttr(rank))

    @property
    def is_array(self) -> bool:
        return self.passing.data in (Passing.READ, Passing.WRITE)

    @property
    def is_written(self) -> bool:
        return self.passing.data == Passing.WRITE

    @property
    def word_types(self) -> list[Attribute]:
        """An array is its object, the element that its descriptor points at, and that descriptor's
        offset, sizes and strides."""
        if self.is_array:
            return [ref, *[index] * (2 + 2 * self.rank.data)]
        return [self.layout.data[0].type]


@irdl_attr_definition
class External(ParametrizedAttribute):
    """A function outside the program: its C name, convention, provider and parameters.

    A provider is the Python function, or the Cython capsule, that stands for it in this process.

    Example:
        #core.external<"rand", "expanded", "", []>
    """

    name = "core.external"

    symbol: StringAttr
    convention: StringAttr
    provider: StringAttr
    parameters_: ArrayAttr[Parameter]

    @classmethod
    def of(
        cls,
        symbol: str,
        convention: Convention,
        parameters: Sequence[Parameter],
        provider: str = "",
    ) -> "External":
        names = StringAttr(symbol), StringAttr(convention.value), StringAttr(provider)
        return cls(*names, ArrayAttr(parameters))

    @property
    def has_c_interface(self) -> bool:
        return self.convention.data in (Convention.C_INTERFACE, Convention.PYTHON)

    @property
    def c_name(self) -> str:
        return f"_mlir_ciface_{self.symbol.data}" if self.has_c_interface else self.symbol.data

    def returns_by_pointer(self, results: Sequence[object]) -> bool:
        return self.has_c_interface and len(results) > 1

    def offset_for(self, type: MemRefType) -> int:
        """That of a descriptor. A callee that MLIR compiled takes a static one from its type."""
        return 0 if self.convention.data == Convention.BARE else type.get_offset() or 0

    def grouped(self, words: Sequence[_Word]) -> Iterator[tuple[Parameter, list[_Word]]]:
        """Each parameter, with its words."""
        rest = iter(words)
        return ((each, list(islice(rest, len(each.word_types)))) for each in self.parameters_)

    def c_arguments(
        self,
        words: Sequence[_Word],
        address_of: Callable[[_Word, _Word, Layout], _Word],
        spill: Callable[[Sequence[_Word]], _Word],
        convention: Convention | None = None,
    ) -> list[_Word]:
        """What a back end passes, given how it finds an element and how it stores a C struct."""
        chosen, arguments = convention or self.convention.data, list[_Word]()
        for parameter, (first, *rest) in self.grouped(words):
            if not parameter.is_array:
                is_spilled = parameter.passing.data == Passing.REFERENCE
                arguments.append(spill([first]) if is_spilled else first)
                continue
            address = address_of(first, rest[0], parameter.layout)
            descriptor = [address, address, *rest[1:]]
            if chosen == Convention.EXPANDED:
                arguments += descriptor
            else:
                arguments.append(address if chosen == Convention.BARE else spill(descriptor))
        return arguments


class ExternalCallOp(IRDLOperation):
    """`hides_floats` says that its results hold the address of floats, which no analysis sees."""

    external = prop_def(External)
    hides_floats = opt_prop_def(UnitAttr)
    words = var_operand_def()
    values = var_result_def()

    assembly_format = (
        "qualified($external) `(` $words `)` (`hides_floats` $hides_floats^)? "
        "attr-dict `:` functional-type($words, $values)"
    )

    def __init__(
        self,
        external: External,
        words: Sequence[SSAValue],
        result_types: Sequence[Attribute] = (),
        hides_floats: bool = False,
    ) -> None:
        super().__init__(
            operands=[words],
            properties={"external": external, "hides_floats": flag(hides_floats)},
            result_types=[result_types],
        )

    def arrays(self, passing: Passing) -> list[tuple[SSAValue, Layout]]:
        groups = self.external.grouped(self.words)
        return [(words[0], each.layout) for each, words in groups if each.passing.data == passing]

    @property
    def read_arrays(self) -> list[SSAValue]:
        return [array for array, _ in self.arrays(Passing.READ)]

    @property
    def written_arrays(self) -> list[SSAValue]:
        return [array for array, _ in self.arrays(Passing.WRITE)]

    def verify_(self) -> None:
        wanted = [type for each in self.external.parameters_ for type in each.word_types]
        if list(self.operand_types) != wanted:
            raise VerifyException(f"expected operands of the types {', '.join(map(str, wanted))}")


_ON_ARRAYS = {"read_arrays": Effect.READ, "written_arrays": Effect.READ | Effect.WRITE}


@irdl_op_definition
class CallOutOp(ExternalCallOp):
    """Calls a function outside the program, which may have state or other effects of its own.

    Example:
        %n = core.call_out #core.external<"rand", "expanded", "", []>() : () -> i32
    """

    name = "core.call_out"

    traits = traits_def(Effects(Effect.EXTERNAL | Effect.TRAP | Effect.PINNED, **_ON_ARRAYS))


@irdl_op_definition
class PureCallOutOp(ExternalCallOp):
    """Calls a function outside the program that touches only its arguments, on any thread.

    Example:
        %n = core.pure_call_out #core.external<"getpagesize", "expanded", "", []>() : () -> i32
    """

    name = "core.pure_call_out"

    traits = traits_def(Effects(**_ON_ARRAYS))


@irdl_op_definition
class ScalarCallOutOp(ExternalCallOp):
    """A pure call on numbers alone. It may be shared, hoisted and fused, but not speculated.

    Example:
        %n = core.scalar_call_out #core.external<"getpagesize", "expanded", "", []>() : () -> i32
    """

    name = "core.scalar_call_out"

    traits = traits_def(Effects())

    def verify_(self) -> None:
        super().verify_()
        if any(each.is_array for each in self.external.parameters_):
            raise VerifyException("expected only numbers; 'core.pure_call_out' takes arrays")


CALLS_OUT = CallOutOp, PureCallOutOp, ScalarCallOutOp
