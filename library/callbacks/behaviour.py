"""What is known of the callees that run in CPython. Knowing nothing is always safe."""

import enum
import random
import types
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...frontend.callbacks import Method
from ...frontend.classes import is_users_class, python_class
from ...frontend.inference.narrowing import class_of
from ...frontend.tree import Value
from ...frontend.types import Function, Opaque, Record, Static, Type, reachable
from . import helpers


class Behaviour(enum.Enum):
    PURE = enum.auto()
    """It has no effect outside its operands, and its result depends on them alone."""
    SHOWS = enum.auto()
    """It shows its operands to the user, and changes none."""
    FORGETFUL = enum.auto()
    """It has effects, but keeps no float that it is given and gives none that was kept."""
    UNKNOWN = enum.auto()


GENERATORS = np.random.Generator, np.random.RandomState, random.Random

_PURE_MODULES = (
    *("math", "cmath", "re", "json", "datetime", "calendar", "decimal", "fractions", "string"),
    *("textwrap", "unicodedata", "operator", "statistics", "posixpath", "struct"),
    *("numpy", "numpy.linalg", "numpy.fft", "numpy.lib", "numpy.polynomial", "scipy"),
    *("tanoak.library.scipy.linear_calls", "tanoak.library.scipy.fitting"),
)
_PURE_BUILTINS = frozenset([
    abs, all, any, ascii, bin, bool, bytes, complex, divmod, float, format, getattr, hasattr, hash,
    hex, int, len, list, max, min, oct, pow, repr, round, sorted, str, sum, tuple, set, frozenset,
    helpers.Items, helpers.keys_of, helpers.rebuilt, helpers.throw_new, helpers.values_of,
])  # fmt: skip
_IMPURE_NAMES = (
    *("load", "save", "dump", "fromfile", "tofile", "genfromtxt", "memmap", "open", "read"),
    *("write", "set", "get_print", "geterr", "del", "now", "utcnow", "today", "rvs", "random"),
    *("iadd", "isub", "imul", "__i", "__set", "__del", "exists", "isfile", "isdir", "errstate"),
    *("printoptions", "info", "show"),
)
"""How the names of the exceptions begin, among the functions and methods of those modules."""

_IMPURE_MODULES = "numpy.random", "scipy.io", "scipy.stats._qmc", "scipy.optimize", "scipy.datasets"
_READERS = frozenset(["loads", "dumps"])
_FORGETFUL_MODULES = (
    *("time", "random", "numpy.random", "datetime", "os", "posix", "gc"),
    "tanoak.library.scipy.solving",
)
_SHOWING_MODULES = "logging", "warnings", "pprint"
_SHOWING_METHODS = "set_description", "set_postfix", "set_postfix_str"

_IMMUTABLE_MODULES = "datetime", "re", "decimal", "fractions"
_INSPECTED_MODULES = *_IMMUTABLE_MODULES, "pandas", "numpy", "scipy", "builtins", "sys"
_INSPECTING_METHODS = frozenset([
    "advance", "astype", "copy", "count", "get", "items", "keys", "max", "mean", "min", "std",
    "sum", "to_list", "to_numpy", "tolist", "unique", "values", "var",
    "difference", "intersection", "issubset", "issuperset", "symmetric_difference", "union",
])  # fmt: skip


def _module_of(definition: object) -> str:
    owner = getattr(definition, "__self__", None)
    home = owner if isinstance(owner, type) else definition  # A built-in class method has none.
    module = "numpy" if isinstance(definition, np.ufunc) else getattr(home, "__module__", None)
    return (module or "").lstrip("_")


def _is_within(module: str, packages: Sequence[str]) -> bool:
    return any(module == each or module.startswith(f"{each}.") for each in packages)


def is_immutable(type: Opaque) -> bool:
    return type.cls in (bytes, int) or _is_within(_module_of(type.cls), _IMMUTABLE_MODULES)


def is_container(type: Opaque) -> bool:
    """Whether its class is one whose items and attributes can be read with no effect."""
    return _is_within(_module_of(type.cls), _INSPECTED_MODULES) or type.cls is helpers.Items


def runs_users_code(type: Type) -> bool:
    if isinstance(type, Static):
        is_code = isinstance(type.value, types.FunctionType | types.MethodType)
        return is_code and not _is_within(_module_of(type.value), _PURE_MODULES)
    return isinstance(type, Function) or (isinstance(type, Record) and is_users_class(type))


def behaviour_of(callee: Value, arguments: Sequence[Value]) -> Behaviour:
    parts = [*reachable(each.type for each in arguments)]
    found = _of_callee(callee, arguments)
    if found is not Behaviour.PURE:
        return found
    if any(isinstance(each, Opaque) and not is_immutable(each) for each in parts):
        return Behaviour.UNKNOWN
    if any(map(runs_users_code, parts)):
        return Behaviour.FORGETFUL if callee.constant in (str, repr, format) else Behaviour.UNKNOWN
    return found


def only_inspects(callee: Value, arguments: Sequence[Value]) -> bool:
    """Whether no one could tell that the call was also made at compile time."""
    parts = [*reachable(each.type for each in arguments)]
    objects = (t for t in parts if isinstance(t, Opaque) and not issubclass(t.cls, GENERATORS))
    is_known = all(is_container(each) and not hasattr(each.cls, "__next__") for each in objects)
    if not is_known or any(map(runs_users_code, parts)):
        return False
    function = callee.constant
    if isinstance(function, Method) and isinstance(receiver := arguments[0].type, Opaque):
        if function.name in _INSPECTING_METHODS:
            return True
        if issubclass(receiver.cls, GENERATORS):  # The sample is a generator of its own.
            return receiver.cls in GENERATORS
    if function in (np.random.default_rng, *GENERATORS):
        return True
    return _of_callee(callee, arguments) is Behaviour.PURE


def _of_callee(callee: Value, arguments: Sequence[Value]) -> Behaviour:
    function: Any = callee.constant
    if not callee.is_constant:
        return Behaviour.UNKNOWN
    if isinstance(function, Method):
        return _of_method(function.name, arguments[0])
    module, name = _module_of(function), getattr(function, "__name__", "")
    if function is print or _is_within(module, _SHOWING_MODULES):
        return Behaviour.SHOWS
    if module in ("builtins", helpers.__name__, ""):
        is_pure = any(function is each for each in _PURE_BUILTINS)
        return Behaviour.PURE if is_pure else Behaviour.UNKNOWN
    if _is_within(module, _PURE_MODULES) and not _is_within(module, _IMPURE_MODULES):
        if name in _READERS or not name.startswith(_IMPURE_NAMES):
            return Behaviour.PURE
        if module == "numpy" and name.startswith(("set", "get")):
            return Behaviour.FORGETFUL
    return Behaviour.FORGETFUL if _is_within(module, _FORGETFUL_MODULES) else Behaviour.UNKNOWN


def _of_method(name: str, receiver: Value) -> Behaviour:
    cls = python_class(class_of(receiver.type)) if len(receiver.members) == 1 else object
    module = _module_of(cls)
    if issubclass(cls, GENERATORS):
        return Behaviour.FORGETFUL
    if module == "logging" or (module.startswith("tqdm") and name in _SHOWING_METHODS):
        return Behaviour.SHOWS
    is_value = cls in (str, bytes, int, float, complex, tuple) or issubclass(cls, np.generic)
    if is_value or cls is np.ndarray or _is_within(module, _IMMUTABLE_MODULES):
        return Behaviour.UNKNOWN if name.startswith(_IMPURE_NAMES) else Behaviour.PURE
    return Behaviour.UNKNOWN
