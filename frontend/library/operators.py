"""Python's operators, on every type that has them."""

import dataclasses
import operator
from functools import partial

import numpy as np

from ..classes import is_library, is_named_tuple
from ..inference import integers, lists
from ..inference.builder import Builder, constant
from ..inference.instances import outline
from ..inference.narrowing import class_of
from ..inference.observations import observe_class
from ..runtime import containers, strings
from ..tree import Value
from ..types import (
    BOOL,
    STR,
    Array,
    Dict,
    Enum,
    List,
    Record,
    Scalar,
    Static,
    Tuple,
    family,
    is_kind,
    join,
)
from . import enums, scalars
from .arrays import elementwise, indexing, products
from .objects import fields_of_record, find_method, has_methods
from .registry import builtin

_ARITHMETIC = (
    "add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul",
    "lshift", "rshift", "and", "or", "xor",
)  # fmt: skip
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}


def _function(name: str) -> object:
    return getattr(operator, f"__{name}__")


def by_method(b: Builder, name: str, x: Value, *others: Value) -> Value | None:
    """The result of the user's own special method, if there is one that accepts `others`."""
    found = find_method(b, x, f"__{name}__") if has_methods(x) else None
    result = found and b.call(found, *others)
    return None if result is None or result.constant is NotImplemented else result


def binary(name: str, b: Builder, x: Value, y: Value) -> Value:
    reflected = _MIRRORED.get(name, f"r{name}")
    result = by_method(b, reflected, y, x) if _goes_first(y, x, reflected) else None
    result = result or by_method(b, name, x, y)
    is_taken_as_array = issubclass(class_of(x.type), np.generic) and is_named_tuple(
        class_of(y.type)
    )
    if result is None and not isinstance(x.type, Array) and not is_taken_as_array:
        result = by_method(b, reflected, y, x)
    if result is not None:
        return result
    if not (name in ("eq", "ne") and x.type == y.type):
        x, y = enums.plain(b, x), enums.plain(b, y)
    if isinstance(x.type, Scalar) and isinstance(y.type, Scalar):
        return scalars.binary(b, name, x, y)
    if _is_numpy(x, y, name) or _is_numpy(y, x, name):
        return (
            products.matmul(b, x, y)
            if name == "matmul"
            else elementwise.apply(b, partial(scalars.binary, b, name), x, y)
        )
    if name == "ne":
        return _not(b, binary("eq", b, x, y))
    result = _equal(b, x, y) if name == "eq" else _on_containers(b, name, x, y)
    if result is None:
        raise b.python_error(f"'{name}' is not defined for {x.type} and {y.type}", x, y)
    return result


def _goes_first(right: Value, left: Value, reflected: str) -> bool:
    """A subclass on the right is asked first to compare, or if it has its own reflected method."""
    cls, base = class_of(right.type), class_of(left.type)
    own, inherited = (getattr(each, f"__{reflected}__", None) for each in (cls, base))
    return base in cls.__mro__[1:] and (reflected in _MIRRORED or own is not inherited)


def _are_known(x: Value, y: Value) -> bool:
    return x.is_constant and y.is_constant


def _is_numpy(x: Value, other: Value, name: str) -> bool:
    is_sequence = isinstance(other.type, List | Tuple)
    if isinstance(x.type, Array):
        return is_sequence or isinstance(other.type, Array | Scalar)
    return (
        isinstance(x.type, Scalar)
        and not x.type.weak
        and is_sequence
        and not (name == "mul" and is_kind(x.type, "i"))
    )


def _as_tuple(b: Builder, value: Value, ordered: bool = False) -> Value:
    """A named tuple, or a dataclass that compares by its fields, as the tuple of them."""
    if not isinstance(value.type, Record):
        return value
    cls, fields = value.type.cls, fields_of_record(b, value)
    parameters = getattr(cls, "__dataclass_params__", None)
    if getattr(parameters, "order" if ordered else "eq", False):
        return b.tuple(fields[f.name] for f in dataclasses.fields(cls) if f.compare)
    return b.tuple(fields.values()) if is_named_tuple(cls) else value


def _equal(b: Builder, x: Value, y: Value) -> Value | None:
    if isinstance(x.type, Array) or isinstance(y.type, Array):
        return None
    if _are_known(x, y):
        return constant(x.constant == y.constant)
    classes = [tuple if is_named_tuple(cls := class_of(v.type)) else cls for v in (x, y)]
    if classes[0] is not classes[1]:
        return constant(False)
    if isinstance(x.type, Record) and not is_named_tuple(x.type.cls) and x.type.cls is not dict:
        if _as_tuple(b, x) is x:
            return identical(b, x, y)
        return outline(
            b,
            "equal",
            "equal",
            [x, y],
            lambda inner, p, q: binary("eq", inner, _as_tuple(inner, p), _as_tuple(inner, q)),
        )
    if x.type == STR:
        return b.call(strings.equal, x, y)
    if classes[0] in (tuple, list):
        return b.call(containers.sequences_equal, _as_tuple(b, x), _as_tuple(b, y))
    return b.call(containers.dicts_equal, x, y) if classes[0] is dict else identical(b, x, y)


def _on_containers(b: Builder, name: str, x: Value, y: Value) -> Value | None:
    if name in _MIRRORED and class_of(x.type) is class_of(y.type):
        x, y = _as_tuple(b, x, ordered=True), _as_tuple(b, y, ordered=True)
    if name == "mul" and is_kind(x.type, "biu"):
        x, y = y, x
    cls = class_of(x.type)
    is_alike = class_of(y.type) is cls
    if name in _MIRRORED and is_alike and cls in (str, list, tuple):
        pair = (b.call(strings.codes, v) if cls is str else v for v in (x, y))
        return b.call(containers.compare_sequences, constant(_function(name)), *pair)
    if name == "add" and is_alike and isinstance(x.type, Tuple) and isinstance(y.type, Tuple):
        return b.tuple([*b.parts(x), *b.parts(y)])
    if name == "add" and is_alike and cls is str and (x.constant == "" or _are_known(x, y)):
        return constant(x.constant + y.constant) if x.constant else y
    if name == "mul" and isinstance(x.type, Tuple) and y.is_constant and y.constant <= 32:
        return b.tuple(b.parts(x) * y.constant)
    if cls in (str, list, tuple) and (
        (name == "add" and is_alike) or (name == "mul" and is_kind(y.type, "biu"))
    ):
        combine = containers.concatenated if name == "add" else containers.repeated
        if cls is str:
            operands = (b.call(strings.codes, v) if v.type == STR else v for v in (x, y))
            return b.call(strings.text, b.call(tuple, b.call(combine, *operands)))
        return b.call(cls, b.call(combine, lists.as_list(b, x), lists.as_list(b, y)))
    if name == "or" and is_alike and cls is dict:
        return b.call(containers.merged, x, y)
    if name == "or" and all(isinstance(v.type, Static) for v in (x, y)):
        return constant(x.constant | y.constant)
    return None


def in_place(name: str, b: Builder, x: Value, y: Value) -> Value:
    if (result := by_method(b, f"i{name}", x, y)) is not None:
        return result
    if isinstance(x.type, Array):
        indexing.overwrite(b, x, binary(name, b, x, y))
    elif class_of(x.type) is list and _is_numpy(y, x, name):
        return binary(name, b, x, y)
    elif class_of(x.type) is list and name == "add":
        b.call(containers.extend, x, y)
    elif class_of(x.type) is list and name == "mul":
        b.call(operator.setitem, x, b.call(slice, constant(None)), binary(name, b, x, y))
    elif class_of(x.type) is dict and name == "or":
        b.call(containers.update, x, y)
    else:
        return binary(name, b, x, y)
    return x


def unary(name: str, b: Builder, x: Value) -> Value:
    if (result := by_method(b, name, x)) is not None:
        return result
    x = enums.plain(b, x)
    if isinstance(x.type, Scalar):
        return scalars.unary(b, name, x)
    if isinstance(x.type, Array):
        return elementwise.apply(b, partial(scalars.unary, b, name), x)
    raise b.python_error(f"'{name}' is not defined for {x.type}", x)


@builtin(bool, operator.truth)
def truth(b: Builder, x: Value = constant(False)) -> Value:  # noqa: B008
    x = enums.plain(b, x)
    if isinstance(x.type, Scalar):
        return scalars.truth(b, x)
    if isinstance(x.type, Array):
        return truth(
            b,
            indexing.only_item(
                b, x, "the truth of an array needs one element; use .any() or .all()"
            ),
        )
    if (result := by_method(b, "bool", x)) is not None:
        return result
    if any("__len__" in vars(base) for base in class_of(x.type).__mro__):  # Not its metaclass's.
        return integers.compare(b, ">", b.call(len, x), 0)
    return constant(bool(x.constant) if x.is_constant else True)


@builtin(operator.not_)
def _not(b: Builder, x: Value) -> Value:
    return integers.negate(b, truth(b, x))


@builtin(operator.is_)
def identical(b: Builder, x: Value, y: Value) -> Value:
    if isinstance(x.type, Static) or isinstance(y.type, Static):
        return constant(x.type == y.type)
    for each in (x, y) if BOOL in (x.type, y.type) else ():
        observe_class(b, each, bool)
    if x is y or class_of(x.type) is not class_of(y.type):
        return constant(x is y)
    if isinstance(x.type, Enum):
        return integers.compare(b, "==", enums.position_of(b, x), enums.position_of(b, y))
    if x.type == BOOL:
        return integers.compare(b, "==", x, y)
    if isinstance(x.type, Record) and _keeps_identity(x.type):
        return _same_instance(b, x, y)
    raise b.error(
        f"values of type {x.type} cannot be compared by identity; compare a field or an index"
    )


def _keeps_identity(type: Record) -> bool:
    return not (type.is_stand_in or is_library(type.cls) or is_named_tuple(type.cls))


def _same_instance(b: Builder, x: Value, y: Value) -> Value:
    """Only what is held in memory has an identity, so these instances all are."""
    if family(x.type) != family(y.type):
        return constant(False)
    type = join(x.type, y.type)
    b.program.written.add(type)
    b.program.identified.add(type)
    return b.emit("op", [x, y], BOOL, "core.same")


@builtin(operator.contains)
def _(b: Builder, container: Value, item: Value) -> Value:
    if (result := by_method(b, "contains", container, item)) is not None:
        return truth(b, result)
    if container.type == STR:
        if container.is_constant and isinstance(item.constant, str):
            return constant(item.constant in container.constant)
        return integers.compare(b, ">=", b.call(strings.find, container, item), 0)
    if isinstance(container.type, Array):
        return truth(b, b.call(np.any, binary("eq", b, container, item)))
    if isinstance(container.type, Record) and container.type.cls is dict and item.is_constant:
        return constant(item.constant in container.type.fields)
    if isinstance(container.type, Dict):
        return integers.compare(b, ">=", b.call(containers.find, container, item), 0)
    return b.call(containers.contains, container, item)


for _name in (*_ARITHMETIC, *_MIRRORED):
    builtin(_function(_name))(partial(binary, _name))
for _name in _ARITHMETIC:
    builtin(_function(f"i{_name}"))(partial(in_place, _name))
for _name in ("neg", "pos", "invert", "abs"):
    builtin(_function(_name))(partial(unary, _name))
builtin(abs)(partial(unary, "abs"))
builtin(operator.is_not)(lambda b, x, y: integers.negate(b, identical(b, x, y)))
