"""Unions of the labels that `dialects/core/joins.py` defines, singly and over object graphs."""

from collections.abc import Iterator

from ...dialects import core
from ..assembler import FLOATS, Code, Field, Value, routine
from . import fields as f
from .graphs import Walk, all_elements, each_float_slot, each_object, each_offset
from .tapes import extend

_JOIN_SIZE = 16


@routine("ptr, ptr, i64, i64, i64 -> i64", "joins")
def join(code: Code, state: Value, tape: Value, a: Value, b: Value, site: Value) -> Value:
    with code.when(tape.equals(0)):
        mixed = a.binary("mul", core.HASH_FACTORS[0]).binary("add", b)
        mixed = mixed.binary("xor", mixed.binary("lshr", 32))
        code.return_(mixed.binary("mul", core.HASH_FACTORS[1]).binary("lshr", 2))
    with code.when(a.equals(0) | b.equals(0) | a.equals(b)):
        code.return_(a | b)
    pair = extend(state, tape, _JOIN_SIZE, site)
    pair[f.WORD], (pair + 8)[f.WORD] = a, b
    return recorded(tape)


def recorded(tape: Value) -> Value:
    """How many labels a tape holds. That is also the label of its latest join."""
    return (tape[f.TAPE_TOP] - tape[f.TAPE_BASE]) >> 3


def _each_float(object: Value) -> Iterator[tuple[Value, Field]]:
    """Open a loop per type of float, and give the offset of each among an object's elements."""
    code, descriptor = object.code, object[f.DESCRIPTOR]
    stride, length = descriptor[f.ELEMENT_SIZE], all_elements(object)[1]
    with each_float_slot(descriptor) as (offset, own_width, _size):
        for width, type in zip((4, 8, 16), FLOATS, strict=True):
            if type != "x86_fp80" or code.unit.target.is_x86:
                with code.when(own_width.equals(width)), code.count(0, length) as n:
                    yield n * stride + offset, Field(0, type, alignment=min(width, 8))


def _label_in(number: Value) -> Value:
    if number.type == "float":
        return number.cast("bitcast", "i32").resize("i64", "zext")
    double = number if number.type == "double" else number.cast("fptrunc", "double")
    return double.cast("bitcast", "i64")


def _join_at(place: Value, field: Field, label: Value) -> None:
    state, _, _, site, tape, _ = place.code.parameters
    union = join(state, tape, _label_in(place[field]), label, site)
    if field.type == "float":
        union = tape.equals(0).select(union >> core.NARROW_SHIFT, union)
        place[field] = union.resize("i32").cast("bitcast", "float")
    else:
        double = union.cast("bitcast", "double")
        place[field] = double if field.type == "double" else double.cast("fpext", field.type)


# Each of these walks also takes the tape and a label.


@routine("ptr, ptr, i64, i64, ptr, i64 -> i64", "joins")
def join_all(code: Code, *parameters: Value) -> Value:
    """A walk whose pairs are an object, twice. Gives the union of the label and all that it met."""
    state, _, _, site, tape, label = parameters
    union = code.variable(label)
    with each_object(code) as (source, _root):
        elements = all_elements(source)[0]
        for offset, field in _each_float(source):
            union.value = join(
                state, tape, union.value, _label_in((elements + offset)[field]), site
            )
    return union.value


@routine("ptr, ptr, i64, i64, ptr, i64 -> void", "joins")
def join_everywhere(code: Code, *parameters: Value) -> None:
    """A walk whose pairs are an object, twice. It joins the label to all that it meets."""
    with each_object(code) as (target, _root):
        elements = all_elements(target)[0]
        for offset, field in _each_float(target):
            _join_at(elements + offset, field, parameters[-1])


@routine("ptr, ptr, i64, i64, ptr, i64 -> void", "joins")
def join_in_pairs(code: Code, *_: Value) -> None:
    """A walk whose pairs are a target and a source of one shape. It ignores the label."""
    walk = Walk(code, shared=True)
    code.unit.constant("tanoak.joined", "i32 0")  # An immortal object, for the memo to hold.

    def visit() -> Value:
        descriptor = target[f.DESCRIPTOR]
        (unions, length), terms = all_elements(target), all_elements(source)[0]
        with (
            each_offset(descriptor, f.POINTERS_END, f.LINKS_END) as offset,
            code.count(0, length) as n,
        ):
            link = n * descriptor[f.ELEMENT_SIZE] + offset
            walk.push((unions + link)[f.POINTER], (terms + link)[f.POINTER])
        for offset, field in _each_float(target):
            _join_at(unions + offset, field, _label_in((terms + offset)[field]))
        return code.address_of("tanoak.joined")

    with walk.each_pair() as (target, source), code.when(source.differs(0)):
        walk.once(target, source, visit)
