"""The LLVM type of each machine word, with its loads and stores."""

from xdsl.dialects.builtin import Float32Type, Float64Type, Float80Type, IndexType, IntegerType
from xdsl.ir import Attribute

from ...dialects import core
from ...dialects.rows import size_of
from ..assembler import Field, Value

_TYPES: dict[type[Attribute], str] = {
    Float32Type: "float",
    Float64Type: "double",
    Float80Type: "x86_fp80",
    IndexType: "i64",
    core.RefType: "ptr",
    core.TapeType: "ptr",
}


class Unsupported(Exception):
    """Something that has no native form. The op being translated gives its location."""


def llvm_type(word: Attribute) -> str:
    if known := _TYPES.get(type(word)):
        return known
    if isinstance(word, core.LanesType):
        return f"<{core.LANES} x {llvm_type(word.element_type)}>"
    if isinstance(word, IntegerType) and word.width.data > 0:
        return f"i{word.width.data}"
    raise Unsupported(f"values of type {word} cannot be compiled to native code")


def _field(word: Attribute, offset: int, family: str | None, alignment: int) -> Field:
    size = size_of(word)
    stored = f"i{8 * size}" if isinstance(word, IntegerType) else llvm_type(word)
    # A matrix product reaches lanes as single numbers, so both are of one family.
    kind = stored.rstrip(">").rpartition(" x ")[2]
    return Field(offset, stored, family and f"{family}.{kind}", min(size, alignment))


def load_word(
    base: Value,
    offset: int,
    word: Attribute,
    family: str | None,
    metadata: str = "",
    alignment: int = 8,
) -> Value:
    stored = base.code.load(base, _field(word, offset, family, alignment), metadata)
    type = llvm_type(word)
    # NumPy takes any byte but 0 as true.
    return stored.differs(0) if type == "i1" else stored.cast("trunc", type)


def store_word(
    base: Value,
    offset: int,
    word: Attribute,
    value: Value,
    family: str,
    metadata: str = "",
    alignment: int = 8,
) -> None:
    field = _field(word, offset, family, alignment)
    base.code.store(base, field, widen(value, field.type), metadata)


def widen(value: Value, type: str) -> Value:
    """An integer as C would hold it in `type`: a truth value is 0 or 1, and others are signed."""
    if value.type == type:
        return value
    return value.resize(type, "zext" if value.type == "i1" else "sext")
