"""Python's operators, on every type that has them."""

import dataclasses
import operator
from collections.abc import Callable, Sequence
from functools import partial
from types import NoneType, SimpleNamespace

import numpy as np

from ...frontend import steps
from ...frontend.classes import is_named_tuple, is_users_class, python_class
from ...frontend.folding import holds_tree
from ...frontend.inference import integers, lists, tags
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.entries import copy_entries, has_constant_keys
from ...frontend.inference.instances import outline
from ...frontend.inference.narrowing import class_of
from ...frontend.inference.program import Final
from ...frontend.inference.records import read_field
from ...frontend.registry import builtin
from ...frontend.tagged import is_tagged
from ...frontend.tree import Value
from ...frontend.types import (
    BOOL,
    COMPLEX,
    FLOAT,
    INT,
    STR,
    Array,
    Dict,
    Enum,
    List,
    Record,
    Scalar,
    Static,
    Tuple,
    Union,
    family,
    is_kind,
    join,
)
from ..numpy import elementwise, indexing, products
from . import (
    enums,
    float_errors,
    mixed_arguments,
    record_dicts,
    scalars,
    tagged_arithmetic,
    wide_ints,
)
from .objects import find_method, has_methods, is_generated, unnamed
from .routines import containers, dicts, strings
from .routines.callbacks import in_python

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
    attempts = [(name, x, y), (reflected, y, x)]
    is_taken_as_array = issubclass(class_of(x.type), np.generic) and is_named_tuple(
        class_of(y.type)
    )
    if is_taken_as_array or (isinstance(x.type, Array) and not _outranks_arrays(y)):
        attempts.pop()
    elif _goes_first(y, x, reflected):
        attempts.reverse()
    return _first_accepted(b, attempts, lambda: _built_in(b, name, x, y))


def _outranks_arrays(value: Value) -> bool:
    """Whether an array leaves an operator to it, as it does to a sparse matrix."""
    cls = class_of(value.type)
    is_refusing = getattr(cls, "__array_ufunc__", True) is None
    return isinstance(value.type, Record) and (
        is_refusing or getattr(cls, "__array_priority__", 0) > 0
    )


def _first_accepted(
    b: Builder, attempts: Sequence[tuple[str, Value, Value]], otherwise: Callable[[], Value]
) -> Value:
    """Try special methods in turn. One may decline, with `NotImplemented`, only at run time."""
    if not attempts:
        return otherwise()
    rest = partial(_first_accepted, b, attempts[1:], otherwise)
    result = by_method(b, *attempts[0])
    if result is None or Static(NotImplemented) not in result.members:
        return result or rest()
    return b.dispatch(result, lambda each: rest() if each.constant is NotImplemented else each)


def _built_in(b: Builder, name: str, x: Value, y: Value) -> Value:
    if not (name in ("eq", "ne") and x.type == y.type):
        x, y = enums.plain(b, x), enums.plain(b, y)
    if isinstance(x.type, Scalar) and isinstance(y.type, Scalar):
        wide = wide_ints.operate(b, name, x, y)
        return wide or _raising(b, name, scalars.binary(b, name, x, y), x, y)
    if _is_numpy(x, y, name) or _is_numpy(y, x, name):
        return (
            products.matmul(b, x, y)
            if name == "matmul"
            else elementwise.apply(b, partial(scalars.binary, b, name), x, y)
        )
    if name in ("eq", "ne") and {class_of(x.type), class_of(y.type)} == {np.ndarray, NoneType}:
        array = x if isinstance(x.type, Array) else y
        return b.call(np.full_like, array, constant(name == "ne"), constant(bool))
    if name == "ne":
        return _not(b, binary("eq", b, x, y))
    pair = unnamed(b, x), unnamed(b, y)
    result = _equal(b, *pair) if name == "eq" else _on_containers(b, name, *pair)
    if result is None:
        raise b.python_error(f"'{name}' is not defined for {x.type} and {y.type}", x, y)
    return result


def _raising(b: Builder, name: str, result: Value, *operands: Value) -> Value:
    is_whole_division = name == "truediv" and all(is_kind(each.type, "bi") for each in operands)
    if result.type in (FLOAT, COMPLEX) and not is_whole_division:
        float_errors.of_operator(b, name, result, operands)
    return result


def _goes_first(right: Value, left: Value, reflected: str) -> bool:
    """Whether the right operand's method is tried first, as that of a subclass may be."""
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


def compared_fields(cls: type, name: str) -> list[str] | None:
    """The fields that a dataclass's generated comparison uses, or None if it has none."""
    owner = next(base for base in cls.__mro__ if f"__{name}__" in vars(base))
    if not (dataclasses.is_dataclass(owner) and is_generated(vars(owner)[f"__{name}__"])):
        return None
    return [field.name for field in dataclasses.fields(owner) if field.compare]


def _by_fields(name: str, b: Builder, x: Value, y: Value) -> Value:
    names = compared_fields(class_of(x.type), name) or []
    return binary(name, b, *(b.tuple(read_field(b, v, each) for each in names) for v in (x, y)))


def _equal(b: Builder, x: Value, y: Value) -> Value | None:
    if isinstance(x.type, Array) or isinstance(y.type, Array):
        return None
    if _are_known(x, y):
        return constant(x.constant == y.constant)
    cls = class_of(x.type)
    if cls is not class_of(y.type):
        if python_class(cls) is python_class(class_of(y.type)):
            raise b.error(f"this {x.type} cannot be compared with one from outside; compare fields")
        return constant(False)
    if compared_fields(cls, "eq") is not None:
        return outline(b, "equal", "equal", [x, y], partial(_by_fields, "eq"))
    if cls is str:
        return b.call(strings.equal, x, y)
    if cls in (tuple, list, dict) and holds_tree([x.type]) and holds_tree([y.type]):
        routine = dicts.dicts_equal if cls is dict else containers.sequences_equal
        return outline(b, routine, "equal", [x, y], lambda inner, *pair: inner.call(routine, *pair))
    if cls in (tuple, list, range):
        return b.call(containers.sequences_equal, x, y)
    if cls is SimpleNamespace:
        if not (isinstance(x.type, Record) and isinstance(y.type, Record)):
            raise b.error("a namespace from outside cannot be compared; compare its attributes")
        return b.call(dicts.dicts_equal, copy_entries(b, x), copy_entries(b, y))
    return b.call(dicts.dicts_equal, x, y) if cls is dict else identical(b, x, y)


def _on_containers(b: Builder, name: str, x: Value, y: Value) -> Value | None:
    if name == "mul" and is_kind(x.type, "biu"):
        x, y = y, x
    cls = class_of(x.type)
    is_alike = class_of(y.type) is cls
    if name in _MIRRORED and is_alike and compared_fields(cls, name) is not None:
        return _by_fields(name, b, x, y)
    if name in _MIRRORED and is_alike and cls in (str, list, tuple):
        pair = (b.call(strings.codes, v) if cls is str else v for v in (x, y))
        result = b.call(containers.compare_sequences, constant(_function(name)), *pair)
        return b.call(bool, result) if cls is str else result
    if name == "add" and is_alike and isinstance(x.type, Tuple) and isinstance(y.type, Tuple):
        return b.tuple([*b.parts(x), *b.parts(y)])
    if name == "add" and is_alike and cls is str and (x.constant == "" or _are_known(x, y)):
        return constant(x.constant + y.constant) if x.constant else y
    if name == "add" and is_alike and cls is str:
        return b.emit(steps.StringConcat(x, y), STR)
    if name == "mul" and isinstance(x.type, Tuple) and type(y.constant) is int and y.constant <= 32:
        return b.tuple(b.parts(x) * y.constant)
    if cls is list and (ints := lists.known_ints(b, x)):
        if name == "add" and is_alike and (more := lists.known_ints(b, y)) is not None:
            return lists.list_of(b, [*ints, *more])
        if name == "mul" and type(y.constant) is int and 0 < len(ints) * y.constant <= 8:
            return lists.list_of(b, [*ints] * y.constant)
    if cls in (str, list, tuple) and (
        (name == "add" and is_alike) or (name == "mul" and is_kind(y.type, "biu"))
    ):
        combine = containers.concatenated if name == "add" else containers.repeated
        if cls is str:
            return b.call(strings.text, b.call(tuple, b.call(combine, b.call(strings.codes, x), y)))
        return b.call(cls, b.call(combine, lists.as_list(b, x), lists.as_list(b, y)))
    if name == "mod" and cls is str:
        return b.call(in_python, constant(operator.mod), x, y)
    if name == "or" and is_alike and cls is dict:
        return b.call(dicts.merged, x, y)
    if name == "or" and all(isinstance(v.type, Static) for v in (x, y)):
        return b.folded(lambda: x.constant | y.constant)
    return None


def in_place(name: str, b: Builder, x: Value, y: Value) -> Value:
    return _first_accepted(b, [(f"i{name}", x, y)], lambda: _updated(b, name, x, y))


def _updated(b: Builder, name: str, x: Value, y: Value) -> Value:
    if isinstance(x.type, Array):
        y = y if name == "matmul" else elementwise.stretched_like(b, y, x)
        indexing.overwrite(b, x, binary(name, b, x, y))
    elif class_of(x.type) is list and _is_numpy(y, x, name):
        return binary(name, b, x, y)
    elif class_of(x.type) is list and name == "add":
        b.call(containers.extend, x, y)
    elif class_of(x.type) is list and name == "mul":
        b.call(operator.setitem, x, b.call(slice, constant(None)), binary(name, b, x, y))
    elif class_of(x.type) is dict and name == "or":
        b.call(dicts.update, x, y)
    else:
        return binary(name, b, x, y)
    return x


def unary(name: str, b: Builder, x: Value) -> Value:
    if (result := by_method(b, name, x)) is not None:
        return result
    x = enums.plain(b, x)
    if isinstance(x.type, Scalar):
        return _raising(b, name, scalars.unary(b, name, x), x)
    if isinstance(x.type, Array):
        return elementwise.apply(b, partial(scalars.unary, b, name), x)
    raise b.python_error(f"'{name}' is not defined for {x.type}", x)


@builtin(bool, operator.truth, splits_unions=False)
def truth(b: Builder, x: Value = constant(False)) -> Value:  # noqa: B008
    if is_tagged(x.type):
        return scalars.truth(b, tags.payload_of(b, x))
    if isinstance(x.type, Union):
        return b.dispatch(x, partial(truth, b))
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


@builtin(operator.not_, splits_unions=False)
def _not(b: Builder, x: Value) -> Value:
    return integers.negate(b, truth(b, x))


_SHARED_INTS = range(-5, 257)
"""CPython has one object for each of these."""


@builtin(operator.is_)
def identical(b: Builder, x: Value, y: Value) -> Value:
    if isinstance(x.type, Static) or isinstance(y.type, Static):
        return constant(x.type == y.type)
    if x is y or class_of(x.type) is not class_of(y.type):
        return constant(x is y)
    if isinstance(x.type, Enum):
        return integers.compare(b, "==", enums.position_of(b, x), enums.position_of(b, y))
    is_shared = any(each.constant in _SHARED_INTS for each in (x, y) if each.type == INT)
    if x.type == BOOL or is_shared:
        return integers.compare(b, "==", x, y)
    if isinstance(x.type, Record) and is_users_class(x.type):
        return _same_instance(b, x, y)
    raise b.error(
        f"values of type {x.type} cannot be compared by identity; compare a field or an index",
        Final,
    )


def _same_instance(b: Builder, x: Value, y: Value) -> Value:
    """`x is y`. It makes their records live in memory, which gives them an identity."""
    if family(x.type) != family(y.type):
        return constant(False)
    type = join(x.type, y.type)
    b.program.written.add(type)
    b.program.identified.add(type)
    return b.emit(steps.Op("core.same", [x, y]), BOOL)


@builtin(operator.contains)
def _(b: Builder, container: Value, item: Value) -> Value:
    if (result := by_method(b, "contains", container, item)) is not None:
        return truth(b, result)
    container = enums.plain(b, container)
    if container.type == STR:
        if container.is_constant and isinstance(item.constant, str):
            return constant(item.constant in container.constant)
        return integers.compare(b, ">=", b.call(strings.find, container, item), 0)
    if isinstance(container.type, Array):
        return truth(b, b.call(np.any, binary("eq", b, container, item)))
    if has_constant_keys(container):
        return record_dicts.contains(b, container, item)
    if isinstance(container.type, Dict):
        return integers.compare(b, ">=", b.call(dicts.find, container, item), 0)
    return b.call(containers.contains, container, item)


def _on_any(handler: Callable[..., Value], name: str, b: Builder, *operands: Value) -> Value:
    """`handler` takes one member of each union at a time, unless they can be computed together."""
    if tagged_arithmetic.are_numbers(operands) and (
        result := tagged_arithmetic.operate(b, name, *operands)
    ):
        return result
    if any(isinstance(each.type, Array) for each in operands) and name != "matmul":
        return mixed_arguments.call_numpy(
            b, np.add, operands, lambda plain: _on_members(handler, name, b, plain)
        )
    return _on_members(handler, name, b, operands)


def _on_members(
    handler: Callable[..., Value], name: str, b: Builder, operands: Sequence[Value]
) -> Value:
    at = next((k for k, each in enumerate(operands) if isinstance(each.type, Union)), None)
    if at is None:
        return handler(name, b, *operands)
    return b.dispatch(
        operands[at],
        lambda each: _on_any(handler, name, b, *operands[:at], each, *operands[at + 1 :]),
    )


def _register_binary(function: object, handler: Callable[..., Value], name: str) -> None:
    builtin(function, splits_unions=False)(lambda b, x, y: _on_any(handler, name, b, x, y))


for _name in (*_ARITHMETIC, *_MIRRORED):
    _register_binary(_function(_name), binary, _name)
for _name in _ARITHMETIC:
    _register_binary(_function(f"i{_name}"), in_place, _name)
for _key, _name in {
    abs: "abs",
    **{_function(n): n for n in ("neg", "pos", "invert", "abs")},
}.items():
    builtin(_key, splits_unions=False)(lambda b, x, *, name=_name: _on_any(unary, name, b, x))
builtin(operator.is_not)(lambda b, x, y: integers.negate(b, identical(b, x, y)))
