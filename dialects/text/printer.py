"""xDSL's printer, corrected wherever its output would not round-trip."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    AnyFloat,
    DenseIntOrFPElementsAttr,
    DictionaryAttr,
    Float80Type,
    FunctionType,
    StringAttr,
)
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue
from xdsl.printer import Printer

from .. import ad
from ..formats import decimal
from ..representations import WRITTEN_TYPES
from ..resources import Blob
from .floats import special_f80_bits


class SourcePrinter(Printer):
    _parameter: str | None = None
    """The name of the parameter whose attributes may come next."""

    _declared: Sequence[DictionaryAttr] = ()
    """The attributes of the parameters in the declaration whose type comes next."""

    def print_op(self, op: Operation) -> None:
        """xDSL leaves out the attributes of a declaration's parameters."""
        if isinstance(op, func.FuncOp) and not op.body.blocks and not self.print_generic_format:
            self._declared = op.arg_attrs.data if op.arg_attrs else ()
        is_generic = self.print_generic_format
        self.print_generic_format |= WRITTEN_TYPES in op.attributes  # Its syntax may imply those.
        super().print_op(op)
        self.print_generic_format = is_generic

    def _print_declared_type(self, type: FunctionType) -> None:
        def print_parameter(parameter: tuple[Attribute, DictionaryAttr]) -> None:
            self.print_attribute(parameter[0])
            Printer.print_op_attributes(self, parameter[1].data)

        parameters, self._declared = list(zip(type.inputs, self._declared, strict=False)), ()
        with self.in_parens():
            self.print_list(parameters, print_parameter)
        self.print_string(" -> ")
        with self.in_parens():
            self.print_list(type.outputs, self.print_attribute)

    def print_ssa_value(self, value: SSAValue) -> str:
        """Names are distinct, even where one hint is another with a number, and are valid MLIR."""
        if value not in self._ssa_values:
            hint = value.name_hint
            if hint and hint.isascii():
                name = hint
                while name in self.ssa_names:
                    self.ssa_names[hint] += 1
                    name = f"{hint}_{self.ssa_names[hint]}"
                self.ssa_names[name] = 0
            else:
                name = self._get_new_valid_name_id()
            self._ssa_values[value] = name
        return super().print_ssa_value(value)

    def print_block_argument(self, arg: BlockArgument, print_type: bool = True) -> None:
        super().print_block_argument(arg, print_type)
        self._parameter = self._ssa_values[arg]

    def print_op_attributes(self, attributes: Mapping[str, Attribute], **options: Any) -> bool:
        """A parameter's `ad.name` is left out where its printed name says the same."""
        name = attributes.get(ad.NAME)
        if isinstance(name, StringAttr) and name.data == self._parameter:
            attributes = {key: each for key, each in attributes.items() if key != ad.NAME}
        return super().print_op_attributes(attributes, **options)

    def print_operation_type(self, op: Operation) -> None:
        """xDSL adds the location here, which in `scf.while` is the middle of the op."""
        self.print_function_type(op.operand_types, op.result_types)

    def print_op_with_default_format(self, op: Operation) -> None:
        super().print_op_with_default_format(op)
        if self.print_debuginfo:
            self.print_string(" ")
            self.print_attribute(op.location)

    def print_string_literal(self, string: str) -> None:
        """Letters of any script stand as they are, which both MLIR and xDSL read."""
        self.print_string(_quoted(string))

    def print_float(self, value: float, type: AnyFloat) -> None:
        if not isinstance(type, Float80Type):
            super().print_float(value, type)
        elif math.isfinite(value):
            self.print_string(decimal(value))
        else:
            self.print_string(f"0x{special_f80_bits(value):X}")

    def print_attribute(self, attribute: Attribute) -> None:
        if self._declared and isinstance(attribute, FunctionType):
            self._print_declared_type(attribute)
            return
        if isinstance(attribute, DenseIntOrFPElementsAttr):
            if isinstance(data := attribute.data.data, Blob) and self._claim_name(data):
                with self.delimited("dense_resource<", "> : "):
                    self.print_identifier_or_string_literal(data.name)
                attribute = attribute.type
            elif _is_false_splat(attribute):
                self.print_string(f'dense<"0x{data.hex().upper()}"> : ')
                attribute = attribute.type
        super().print_attribute(attribute)

    @cached_property
    def _blobs(self) -> dict[str, Blob]:
        return {}

    def _claim_name(self, blob: Blob) -> bool:
        """Blobs from different files may have one name. All but the first are printed inline."""
        return self._blobs.setdefault(blob.name, blob) == blob

    def print_resources(self) -> None:
        """The section that holds the bytes of each `dense_resource` printed so far."""
        if not self._blobs:
            return
        with self.delimited("\n\n{-#\n  dialect_resources: {\n    builtin: {", "\n    }\n  }\n#-}"):
            self.print_list(self._blobs.values(), self._print_blob, ",")

    def _print_blob(self, blob: Blob) -> None:
        self.print_string("\n      ")
        self.print_identifier_or_string_literal(blob.name)
        self.print_string(f': "{blob.text()}"')


@lru_cache(1024)
def _quoted(string: str) -> str:
    return f'"{"".join(map(_escaped, string))}"'


def _escaped(character: str) -> str:
    if character == "\\":
        return "\\\\"
    if character.isprintable() and character != '"':
        return character
    return "".join(f"\\{byte:02X}" for byte in character.encode(errors="surrogatepass"))


def _is_false_splat(attribute: DenseIntOrFPElementsAttr) -> bool:
    """Whether the elements are equal but not the same, as 0.0 and -0.0 are."""
    data, count = attribute.data.data, len(attribute)
    return count > 1 and data != data[: len(data) // count] * count and attribute.is_splat()
