"""Tensors and memrefs in C: a pointer, sizes, any strides, and the object that owns the memory.

Where C lays an element out as compiled code does, the pointer has the element's type. Other
elements are reached through a constructor and an accessor.
"""

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, TensorType
from xdsl.ir import Attribute

from ...dialects.leaves import Leaves, stored_strides
from ...dialects.numbers import held_as, is_number
from ...dialects.reachability import reachable
from ...dialects.rows import element_of, size_of
from ...dialects.symbols import RecordType
from ..layout import Kind, descriptor_words
from . import forms
from .declarations import Declarations
from .forms import Form, Part
from .text import block, comment, declare

_Array = TensorType | MemRefType


def _lies_as_in_c(leaves: Leaves, element: Attribute) -> bool:
    """Flattening nested structs moves their numbers only if these differ in size."""
    inner = reachable([element], leaves.parts)
    structs = [each for each in inner if not is_number(each)]
    if not all(isinstance(each, RecordType) and leaves.of(each) for each in structs):
        return False
    return (
        len(structs) <= 1 or len({size_of(held_as(each)) for each in inner if is_number(each)}) == 1
    )


def _strides(type: _Array) -> tuple[int | None, ...]:
    return (*stored_strides(type),) if isinstance(type, MemRefType) else ()


def _span(types: Declarations, type: _Array, sizes: str, strides: str = "NULL") -> str:
    stated = types.header.table(
        (-1 if n == DYNAMIC_INDEX else n for n in type.get_shape()), "int64_t"
    )
    rank = type.get_num_dims()
    return f"tanoak_span_of(packer, {rank}, {sizes if rank else 'NULL'}, {stated}, {strides})"


def _descriptor(types: Declarations, type: _Array) -> str:
    words = descriptor_words(types.leaves.element_layout(type), Kind.ARRAY)
    return types.header.table(words, "int64_t")


def declare_array(types: Declarations, type: _Array) -> Form:
    is_memref, is_direct = (
        isinstance(type, MemRefType),
        _lies_as_in_c(types.leaves, type.element_type),
    )
    element = types.of(type.element_type).type if is_direct else "void"
    pointer = f"{'' if is_memref else 'const '}{element} *"
    sizes = [None if n == DYNAMIC_INDEX else n for n in type.get_shape()]
    lists = {"sizes": sizes, "strides": _strides(type)}
    name = types.start(type)
    members = [f"int64_t {each}[{len(numbers)}];" for each, numbers in lists.items() if numbers]
    members = [f"{pointer}data;", *members, "tanoak_object *owner;"]
    types.header.public += block(f"typedef struct {name}", members, f" {name};")

    offset = "tanoak_get_index(row + at[1])" if is_memref else "0"
    unpack = [
        "value->owner = tanoak_get(row + at[0]);",
        f"value->data = ({pointer})tanoak_data(value->owner, {offset});",
    ]
    pack: list[str] = []
    word = 1 + is_memref
    for each, numbers in lists.items():
        for axis, number in enumerate(numbers):
            member = f"value->{each}[{axis}]"
            if number is None:
                pack.append(f"tanoak_put_index(row + at[{word}], {member});")
                unpack.append(f"{member} = tanoak_get_index(row + at[{word}]);")
                word += 1
                continue
            unpack.append(f"{member} = {number};")
            if each == "strides":
                refusal = 'TANOAK_BAD_ARGUMENT, "an array\'s strides do not fit its type"'
                pack.append(f"if ({member} != {number}) tanoak_fail(packer, {refusal});")
    span = _span(types, type, "value->sizes", "value->strides" if _strides(type) else "NULL")
    words = f"row + at[0], {'row + at[1]' if is_memref else 'NULL'}"
    pack += [
        f"tanoak_span span = {span};",
        f"tanoak_pack_array(packer, {_descriptor(types, type)}, value->data, value->owner, span, "
        f"{words});",
    ]
    retain, release = (["tanoak_retain(value.owner);"], ["tanoak_release(value.owner);"])
    form = types.form(type, name, pack, unpack, retain, release)
    if not is_direct:
        types.later.append(lambda: _write_access(types, type, form))
    return form


def _write_access(types: Declarations, type: _Array, form: Form) -> None:
    """A constructor from row-major elements, and an accessor by position from `data`."""
    header, element, rank = types.header, types.of(type.element_type), type.get_num_dims()
    row = element_of(types.leaves.element_layout(type))
    at = header.table(row.offsets) if row.offsets else ""
    header.public += ["", comment(f"The elements of {type}")]

    each = [Part(element, "elements[n]")]
    filling = block("if (object)", forms.pack(each, "tanoak_element(object, n)", at))
    body = [forms.NEW_PACKER, *forms.zeroed(form, "value"), "int64_t length = 1;"]
    for axis in reversed(range(rank)):
        body.append(f"value.sizes[{axis}] = size{axis};")
        if _strides(type):
            body += [f"value.strides[{axis}] = length;", f"length *= size{axis};"]
    body += [
        f"length = {_span(types, type, 'value.sizes')}.length;",
        f"tanoak_object *object = tanoak_new(packer, {_descriptor(types, type)}, 0, length, NULL);",
        "(void)elements;",
        *block("for (int64_t n = 0; n < length; n++)", [*filling, *forms.release(each)]),
        "value.owner = tanoak_finish(packer, object);",
        "value.data = tanoak_data(value.owner, 0);",
        "return value;",
    ]
    inputs = [declare(element.type, "const *elements"), *(f"int64_t size{n}" for n in range(rank))]
    header.function(form.type, header.derived_name(form.type, "new"), inputs, body)

    body = [
        f"const char *row = (const char *)value.data + position * {row.size};",
        "(void)row;",
        *forms.zeroed(element, "element"),
        *forms.unpack([Part(element, "element")], "row", at),
        "return element;",
    ]
    inputs = [f"{form.type} value", "int64_t position"]
    header.function(element.type, header.derived_name(form.type, "at"), inputs, body)
