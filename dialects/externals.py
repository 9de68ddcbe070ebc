"""How to call a function with no body, as its attributes say. See docs/externals.md."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType, StringAttr, f64
from xdsl.ir import Attribute, Operation

from ..diagnostics import CompileError
from . import core
from .core import Convention, Passing
from .leaves import Leaves
from .numbers import is_half, is_number
from .symbols import RecordType, flat_name

SYMBOL = "fn.symbol"
PURE = "fn.pure"
CAPSULE = "fn.capsule"
PYTHON = "fn.python"
C_INTERFACE = "llvm.emit_c_interface"
BARE_POINTERS = "llvm.bareptr"
REFUSAL = "fn.refusal"
REPLAYS = "fn.replays"
"""Marks the front end's call backs, which are private. One that is made again with the same numbers
has no effect and gives the same results."""
CALL_BACK = "tanoak.boundary.callbacks.session:call"
"""The Python function that starts one. It is given the bytes of a box of any type."""
ATTRIBUTES = SYMBOL, PURE, REPLAYS, REFUSAL, CAPSULE, PYTHON, C_INTERFACE, BARE_POINTERS

ACCESS = "bufferization.access"
BY_REFERENCE = "fn.by_reference"

STATIC_MEMORY = 0xDEADBEEF
"""What MLIR gives as the allocation of a global, which must not be freed."""
RETURNS_ARGUMENT = "an external function must not return the memory that it is given"

_PASSING_BY_ACCESS = {
    "none": Passing.READ,
    "read": Passing.READ,
    "write": Passing.WRITE,
    "read-write": Passing.WRITE,
}
_CONVENTIONS = {
    PYTHON: Convention.PYTHON,
    C_INTERFACE: Convention.C_INTERFACE,
    BARE_POINTERS: Convention.BARE,
}

_Attributes = Mapping[str, Attribute]


class Declaration(NamedTuple):
    """A function with no body, or a call of one that the module does not declare."""

    op: Operation
    name: str
    inputs: Sequence[tuple[Attribute, _Attributes]]
    outputs: Sequence[Attribute]

    @classmethod
    def of(cls, op: func.FuncOp | func.CallOp) -> "Declaration":
        if isinstance(op, func.FuncOp):
            name, signature = op.sym_name.data, op.function_type
            inputs, outputs = signature.inputs.data, signature.outputs.data
            attributes = [each.data for each in op.arg_attrs or ()]
        else:
            name, inputs, outputs = flat_name(op.callee), op.operand_types, op.result_types
            attributes = [each.data for each in cast(Any, op.attributes.get("arg_attrs", ()))]
        return cls(op, name, [*zip(inputs, attributes or [{}] * len(inputs), strict=True)], outputs)

    @property
    def is_pure(self) -> bool:
        return PURE in self.op.attributes

    @property
    def result_words(self) -> list[Attribute]:
        """A memref comes as the words of its descriptor."""
        return [
            word
            for type in self.outputs
            for word in (
                [core.index] * (3 + 2 * type.get_num_dims())
                if isinstance(type, MemRefType)
                else [type]
            )
        ]

    @property
    def symbol(self) -> str:
        return self._text(self.op.attributes, SYMBOL) or self.name.rpartition("::")[2]

    def external(self, leaves: Leaves) -> core.External:
        """Raises `CompileError` unless every back end can make such a call."""
        own = self.op.attributes
        given = [key for key in _CONVENTIONS if key in own]
        if len(given) > 1 or (PYTHON in own and CAPSULE in own):
            raise self._error(f"cannot have both '{given[0]}' and '{[*given, CAPSULE][1]}'")
        convention = _CONVENTIONS[given[0]] if given else Convention.EXPANDED
        parameters = [self._parameter(*each, leaves) for each in self.inputs]
        for type in self.outputs:
            self._layout(type, leaves)
        self._check_results(convention)
        provider = self._text(own, PYTHON) or self._text(own, CAPSULE)
        return core.External.of(self.symbol, convention, parameters, provider)

    def _parameter(
        self, type: Attribute, attributes: _Attributes, leaves: Leaves
    ) -> core.Parameter:
        layout = self._layout(type, leaves)
        if not isinstance(type, MemRefType):
            is_spilled = BY_REFERENCE in attributes and PYTHON not in self.op.attributes
            return core.Parameter.of(Passing.REFERENCE if is_spilled else Passing.VALUE, layout)
        access = self._text(attributes, ACCESS) or "read-write"
        if access not in _PASSING_BY_ACCESS:
            raise self._error(
                f"has the access '{access}'; expected 'read', 'write' or 'read-write'"
            )
        return core.Parameter.of(_PASSING_BY_ACCESS[access], layout, type.get_num_dims())

    def _layout(self, type: Attribute, leaves: Leaves) -> core.Layout:
        if _is_c_number(type):
            return core.Layout.scalar(type)
        if isinstance(type, MemRefType):
            element = type.element_type
            members = leaves.parts(element) if isinstance(element, RecordType) else [element]
            if (members and all(map(_is_c_number, members))) or REPLAYS in self.op.attributes:
                return leaves.element_layout(type)
        raise self._error(
            f"has no body, so it may take and give only C's numbers, and memrefs of them or of "
            f"structs of them; found {type}"
        )

    def _check_results(self, convention: Convention) -> None:
        gives_memory = any(isinstance(type, MemRefType) for type in self.outputs)
        if convention is Convention.PYTHON and gives_memory:
            raise self._error("calls Python, so it cannot give a memref; pass it one to write")
        # Two doubles come back in registers, as C's `double complex` does.
        fits_registers = len(self.outputs) <= 1 or list(self.outputs) == [f64, f64]
        if convention in (Convention.EXPANDED, Convention.BARE) and (
            gives_memory or not fits_registers
        ):
            raise self._error(f"needs '{C_INTERFACE}' to give a memref or several results")

    def _text(self, attributes: _Attributes, key: str) -> str:
        value = attributes.get(key, StringAttr(""))
        if not isinstance(value, StringAttr):
            raise self._error(f"needs a string for '{key}', found {value}")
        return value.data

    def _error(self, problem: str) -> CompileError:
        return CompileError(self.op, f"@{self.name} {problem}")


def _is_c_number(type: Attribute) -> bool:
    return is_number(type) and not is_half(type)
