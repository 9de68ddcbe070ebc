"""Type narrowing: the tests that tell which member of a union a value is."""

import functools
import operator
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from ..callables import Frozen, Partial
from ..classes import is_library, python_class
from ..frozen import frozen_class
from ..subclasses import passes_for
from ..tree import Label, Proxy, Transient, Value
from ..types import (
    NONE,
    Array,
    Dict,
    Enum,
    Function,
    List,
    Opaque,
    Record,
    Scalar,
    Static,
    String,
    Tuple,
    Type,
)
from .builder import Builder


@dataclass(frozen=True)
class Super(Transient):
    """What `super()` gives: `receiver`, as the classes that follow `after` see it."""

    after: type
    receiver: Value

    cls = super

    @property
    def initialiser(self) -> type:
        """The class whose `__init__` comes next."""
        bases = class_of(self.receiver.type).__mro__
        return next(
            base for base in bases[bases.index(self.after) + 1 :] if "__init__" in vars(base)
        )

    @property
    def is_of_plain_exception(self) -> bool:
        return issubclass(self.initialiser, BaseException) and is_library(self.initialiser)


def class_of(type_: Type) -> type:
    match type_:
        case Scalar():
            return type_.python_class
        case Record() | Enum() | Opaque():
            return type_.cls
        case Static(Proxy() as proxy) | Function(Proxy() as proxy):
            return proxy.cls
        case Function(Frozen(name=name)):
            return frozen_class(name)
        case Static():
            return type(type_.value)
        case List(frozen=frozen):
            return tuple if frozen else list
    return _CLASSES[type(type_)]


_CLASSES: dict[type, type] = {
    String: str,
    Array: np.ndarray,
    Tuple: tuple,
    Dict: dict,
    Function: types.FunctionType,
}


def classes_of(b: Builder, subject: Value, value: Value) -> Any:
    """The classes that `isinstance(subject, value)` tests for."""
    classes = b.static(value, "the class")
    b.folded(lambda: isinstance(None, classes))
    options = tuple(_options(classes))
    if any(map(_has_borrowed_class, subject.members)) and not _HELD_ALIKE.isdisjoint(options):
        raise b.error(
            "compiled code cannot tell kinds of function or of iterator apart; "
            "use callable(), or test for Iterator"
        )
    for cls in options:
        if any(passes_for(cls, class_of(member)) for member in subject.members):
            raise b.error(
                f"compiled code cannot tell a {cls.__name__} from its base class; use a dataclass"
            )
    return options


_HELD_ALIKE = frozenset([
    functools.partial, types.FunctionType, types.MethodType,
    types.GeneratorType, zip, map, filter, enumerate, reversed,
])  # fmt: skip


def _has_borrowed_class(type: Type) -> bool:
    """Whether its class is lost: a method is held as a function, a `zip` as a generator."""
    is_bound = isinstance(type, Function) and isinstance(type.target, Partial)
    return is_bound or class_of(type) is types.GeneratorType


def _options(classes: Any) -> list[Any]:
    parts = classes if isinstance(classes, tuple) else get_args(classes) or None
    return [classes] if parts is None else [each for part in parts for each in _options(part)]


def is_instance(type: Type, classes: Any) -> bool:
    return issubclass(python_class(class_of(type)), classes)


def require_member(b: Builder, value: Value, accepts: Callable[[Type], bool], no: Label) -> Value:
    """Go on with `value` narrowed to the members that `accepts`; otherwise jump to `no`."""
    groups = [[m for m in value.members if accepts(m) == truth] for truth in (True, False)]

    def arm(yes: Label, narrowed: Value) -> None:
        if narrowed.members[0] in groups[0]:
            b.jump(yes, narrowed)
        b.jump(no)

    return b.scope(lambda yes: b.split(value, groups, lambda narrowed: arm(yes, narrowed)))


def require_truth(
    b: Builder, value: Value, truth: bool, otherwise: Callable[[Value], object]
) -> None:
    """Go on if `value` has the given truth. If not, `otherwise` takes it and must jump."""

    def arm(yes: Label, narrowed: Value) -> None:
        arms = (lambda: b.jump(yes), lambda: otherwise(narrowed))
        b.branch(b.call(bool, narrowed), *(arms if truth else arms[::-1]))

    groups = [[m for m in value.members if (m == NONE) == is_none] for is_none in (False, True)]
    b.scope(lambda yes: b.split(value, groups, lambda narrowed: arm(yes, narrowed)))


def require_identity(b: Builder, x: Value, y: Value, truth: bool, no: Label) -> None:
    if isinstance(y.type, Static):
        require_member(b, x, lambda member: (member == y.type) == truth, no)
    else:
        require_truth(b, b.call(operator.is_, x, y), truth, lambda _: b.jump(no))


def require_that(b: Builder, condition: Value, no: Label) -> None:
    require_truth(b, condition, True, lambda _: b.jump(no))
