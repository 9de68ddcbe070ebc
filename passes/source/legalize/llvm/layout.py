"""The sizes of LLVM's types, and the offsets of their members, on a 64-bit target."""

from collections.abc import Iterator, Sequence

from xdsl.dialects import llvm
from xdsl.ir import Attribute

from .....dialects.numbers import is_number, width_of
from ..conversion import Unsupported


def members_of(type: Attribute) -> Sequence[Attribute] | None:
    """None unless `type` is a struct or an array."""
    if isinstance(type, llvm.LLVMArrayType):
        return [type.type] * type.size.data
    return type.types.data if isinstance(type, llvm.LLVMStructType) else None


def size_of(type: Attribute) -> int:
    """In bytes, with the padding that the next element of an array needs."""
    if isinstance(type, llvm.LLVMArrayType):
        return type.size.data * size_of(type.type)
    if isinstance(type, llvm.LLVMStructType):
        return offsets_of(type)[-1]
    if not (is_number(type) or isinstance(type, llvm.LLVMPointerType)):
        raise Unsupported(f"cannot keep a value of type {type} in memory")
    return max(8, 1 << (width_of(type) - 1).bit_length()) // 8


def _alignment_of(type: Attribute) -> int:
    if isinstance(type, llvm.LLVMArrayType):
        return _alignment_of(type.type)
    if isinstance(type, llvm.LLVMStructType):
        return max(map(_alignment_of, type.types), default=1)
    return min(size_of(type), 16)


def offsets_of(aggregate: Attribute) -> list[int]:
    """That of each member, and then the size."""
    offsets, end = list[int](), 0
    for member in members_of(aggregate) or ():
        offsets.append(end + -end % _alignment_of(member))
        end = offsets[-1] + size_of(member)
    return [*offsets, end + -end % _alignment_of(aggregate)]


def scalar_types(type: Attribute) -> Iterator[Attribute]:
    """Those of the numbers and pointers in `type`. An array's are given once."""
    if isinstance(type, llvm.LLVMArrayType):
        yield from scalar_types(type.type)
    elif isinstance(type, llvm.LLVMStructType):
        yield from (scalar for member in type.types for scalar in scalar_types(member))
    else:
        yield type
