"""Hashing and equality of the keys and items of containers.

A *digest* is 64 bits that depend only on a key's value: not on its class, since `1 == 1.0 == True`,
and not on the program, since a dict from outside is indexed by code that is compiled apart. The
exception is an instance that equals only itself. Its address changes when it is cloned, so its
digest is that of the plain fields which this program never assigns.
"""

import ast
import dataclasses
import operator
from collections.abc import Iterable
from functools import partial, reduce
from types import FunctionType
from typing import Any

import numpy as np

from ...frontend import steps
from ...frontend.classes import is_equal_by_identity, python_class
from ...frontend.facts import Assigns
from ...frontend.inference import integers, lists
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import convert
from ...frontend.inference.instances import outline
from ...frontend.inference.narrowing import class_of
from ...frontend.inference.records import read_field
from ...frontend.inference.streams import counting, fold, stream_of
from ...frontend.names import body_of
from ...frontend.registry import builtin
from ...frontend.source import definition_of
from ...frontend.tree import Value
from ...frontend.types import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    STR,
    Enum,
    List,
    Opaque,
    Record,
    Recursive,
    Scalar,
    String,
    Tuple,
    Type,
    Union,
    is_differentiable,
    is_kind,
    reachable,
)
from . import enums, scalars
from .objects import is_generated, unnamed
from .operators import compared_fields
from .parts import may_be_on_cycle
from .routines import containers, hash_tables, strings

_WORD = Scalar(np.dtype(np.int64))
_HALF = Scalar(np.dtype(np.uint32))
_DOUBLE = Scalar(FLOAT.dtype)
_ZERO = constant(np.int64(0))
_MULTIPLIERS = constant(np.int64(0x5851F42D4C957F2D)), constant(np.int64(0x2545F4914F6CDD1D))
_WEIGHT_MULTIPLIERS = constant(np.uint32(0x2C1B3C6D)), constant(np.uint32(0x297A2D39))
"""All odd, with well-mixed bits."""

_NAN = (
    "CPython's containers match a NaN only with the very same object, which compiled code "
    "cannot tell; test with math.isnan"
)


@builtin(hash_tables.hash_of, splits_unions=False)
def _(b: Builder, key: Value) -> Value:
    """A run of 16 ints gets a run of hashes, since neighbours are often looked up together."""
    digest = _digest(b, key)
    run = scalars.apply(b, "arith.muli", _scrambled(b, _high_bits(b, digest, 60)), _MULTIPLIERS[1])
    word = scalars.apply(b, "arith.xori", _high_bits(b, run, 31), _low_bits(b, digest, 4))
    return integers.with_bounds(b, convert(b, word, INT), 0, 2**31 - 1)


def _low_bits(b: Builder, word: Value, count: int) -> Value:
    return scalars.apply(b, "arith.andi", word, constant(np.int64(2**count - 1)))


def _high_bits(b: Builder, word: Value, count: int) -> Value:
    return scalars.apply(b, "arith.shrui", word, constant(np.int64(64 - count)))


def _scrambled(b: Builder, word: Value) -> Value:
    product = scalars.apply(b, "arith.muli", word, _MULTIPLIERS[0])
    return scalars.apply(b, "arith.xori", product, _high_bits(b, product, 32))


def _add(b: Builder, x: Value, y: Value) -> Value:
    return scalars.apply(b, "arith.addi", x, y)


def _digest(b: Builder, key: Value) -> Value:
    if isinstance(key.type, Recursive):
        return outline(b, "digest", "digest", [key], _digest_of_any)
    return _digest_of_any(b, key)


def _digest_of_any(b: Builder, key: Value) -> Value:
    return b.dispatch(key, lambda member: _digest_of_member(b, unnamed(b, enums.plain(b, member))))


def _digest_of_member(b: Builder, key: Value) -> Value:
    cls = python_class(class_of(key.type))
    if cls.__hash__ is None and cls is not set:  # A set may be looked up among frozensets.
        raise b.python_error(f"unhashable type: '{cls.__name__}'")
    match key.type:
        case Scalar(kind="c"):
            real, imag = (_digest(b, scalars.part(b, key, at)) for at in (0, 1))
            return _add(b, real, _scrambled(b, imag))
        case Scalar(kind="f"):
            return _digest_of_float(b, key)
        case Scalar():
            return convert(b, key, _WORD)
        case Enum():
            return convert(b, enums.position_of(b, key), _WORD)
        case Tuple():
            return _digest_of_items(b, b.parts(key))
        case List():
            return fold(b, lists.items_of(b, key), _MULTIPLIERS[1], partial(_with_item, b))
        case Opaque():
            return convert(b, b.call(hash, key), _WORD)
        case Record():
            return outline(b, "digest", "digest", [key], _digest_of_record)
    return outline(b, "digest", "digest", [key], _digest_of_text) if key.type == STR else _ZERO


def _digest_of_float(b: Builder, key: Value) -> Value:
    number = convert(b, b.emit(steps.Op("ad.stop_gradient", [key]), key.type), _DOUBLE)
    whole = convert(b, number, _WORD)
    is_whole = integers.compare(b, "==", convert(b, whole, _DOUBLE), number)
    return integers.select(b, is_whole, whole, b.emit(steps.Op("arith.bitcast", [number]), _WORD))


def _with_item(b: Builder, digest: Value, item: Value) -> Value:
    return _scrambled(b, _add(b, digest, _digest(b, item)))


def _digest_of_items(b: Builder, items: Iterable[Value]) -> Value:
    return reduce(partial(_with_item, b), items, _MULTIPLIERS[1])


def _digest_of_text(b: Builder, text: Value) -> Value:
    """A sum of the code points with pseudo-random 32-bit weights, which LLVM can vectorise."""
    codes = lists.items_of(b, b.call(strings.codes, text))
    length = codes.length() or constant(0)

    def with_code(digest: Value, position: Value) -> Value:
        weight = convert(b, integers.add(b, position, 1), _HALF)
        for multiplier in _WEIGHT_MULTIPLIERS:
            weight = scalars.apply(b, "arith.muli", weight, multiplier)
            high = scalars.apply(b, "arith.shrui", weight, constant(np.uint32(15)))
            weight = scalars.apply(b, "arith.xori", weight, high)
        factors = weight, convert(b, codes.at(position), _HALF)
        return _add(
            b, digest, scalars.apply(b, "arith.muli", *(convert(b, x, _WORD) for x in factors))
        )

    return fold(b, counting(length), convert(b, length, _WORD), with_code)


def _digest_of_record(b: Builder, key: Value) -> Value:
    """The digest of the fields that the class hashes, or 0 if those are not known."""
    assert isinstance(key.type, Record)
    if python_class(key.type.cls) in (set, frozenset):
        items = stream_of(b, b.call(containers.unordered, key))
        return fold(b, items, _ZERO, lambda sum, x: _add(b, sum, _digest_of_items(b, [x])))
    if is_equal_by_identity(key.type):
        cls, fields = key.type.cls, key.type.fields.items()
        fixed = [
            n for n, t in fields if _is_plain(t) and not b.program.facts.holds(Assigns(cls, n))
        ]
        return _digest_of_items(b, (read_field(b, key, name) for name in fixed))
    match _hashed_fields(key.type.cls):
        case str(name) if name in key.type.fields:
            return _digest(b, read_field(b, key, name))
        case [*names] if key.type.fields.keys() >= {*names}:
            return _digest_of_items(b, (read_field(b, key, name) for name in names))
    return _ZERO


def _is_plain(type: Type) -> bool:
    kinds = Scalar | String | Enum | Tuple | Union
    return all(isinstance(each, kinds) or each == NONE for each in reachable([type]))


def _hashed_fields(cls: type) -> str | list[str] | None:
    """The fields in a dataclass's `__hash__`, or in one like `hash((self.a, self.b))`."""
    method = cls.__hash__
    if is_generated(method):
        owner: Any = next(base for base in cls.__mro__ if "__hash__" in vars(base))
        fields = dataclasses.fields(owner)
        return [each.name for each in fields if each.compare and each.hash is not False]
    node = definition_of(method) if isinstance(method, FunctionType) else None
    match node and [each for each in body_of(node) if not _is_docstring(each)]:
        case [ast.Return(ast.Call(ast.Name("hash"), [hashed]) | hashed)]:
            assert node is not None
            names = [
                _field(each, node.args.args[0].arg) for each in getattr(hashed, "elts", [hashed])
            ]
            known = [name for name in names if name is not None]
            if known == names:
                return known if isinstance(hashed, ast.Tuple) else known[0]
    return None


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _field(node: ast.AST | None, owner: str) -> str | None:
    match node:
        case ast.Attribute(ast.Name(name), field) if name == owner:
            return field
    return None


def _is_nan(b: Builder, number: Value) -> Value:
    return b.call(bool, b.call(operator.ne, number, number))


@builtin(hash_tables.matches)
def _matches(b: Builder, x: Value, y: Value) -> Value:
    if x is y and is_differentiable(x.type):
        return constant(True)
    if x.type == y.type and is_kind(x.type, "fc"):
        is_known = (integers.negate(b, _is_nan(b, each)) for each in (x, y))
        b.require(integers.either(b, *is_known), "ValueError", _NAN)

    def are_equal() -> Value:
        return b.call(bool, b.call(operator.eq, x, y))

    if x.type == y.type and may_be_on_cycle(b, x.type):  # Comparing fields might never end.
        b.program.written.add(x.type)
        is_same = b.emit(steps.Op("core.same", [x, y]), BOOL)
        return b.choose(is_same, lambda: constant(True), are_equal)
    return are_equal()


@builtin(containers.are_unordered)
def _are_unordered(b: Builder, x: Value, y: Value) -> Value:
    if is_kind(x.type, "f") or is_kind(y.type, "f"):
        nans = [_is_nan(b, each) for each in (x, y) if is_kind(each.type, "f")]
        return reduce(partial(integers.either, b), nans)
    if not (is_differentiable(x.type) or is_differentiable(y.type)):
        return constant(False)
    return outline(b, "unordered", "unordered", [x, y], _differ_by_nan)


def _differ_by_nan(b: Builder, x: Value, y: Value) -> Value:
    x, y = (_compared_items(b, unnamed(b, each)) for each in (x, y))
    if class_of(x.type) in (tuple, list) and class_of(y.type) is class_of(x.type):
        return b.call(containers.differ_by_nan, x, y)
    return constant(False)


def _compared_items(b: Builder, value: Value) -> Value:
    names = isinstance(value.type, Record) and compared_fields(value.type.cls, "lt")
    return b.tuple(read_field(b, value, name) for name in names) if names else value
