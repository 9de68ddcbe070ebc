"""The tables through which the front end reaches the library, which fills them when it loads."""

import enum
import inspect
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeVar

from . import replacements
from .tree import Instance, Value
from .types import Type

SEE_THE_TABLE = "write it out with what docs/library.md lists"

Handler = Callable[..., Value | None]
_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Builtin:
    handler: Handler
    splits_unions: bool = True
    """Whether it is called once for each member of a union among its arguments."""
    ignores_message: Callable[..., bool] = lambda *_: False
    """Takes the builder and any bound arguments, and tells whether the next one is text that is
    never shown, and so need not be formatted."""

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.handler)

    @cached_property
    def check_call(self) -> Callable[[int, tuple[str, ...]], object]:
        """Raises `TypeError` unless it takes that many arguments, and those keywords."""
        bind = self.signature.bind
        return cache(lambda count, names: bind(None, *range(count), **dict.fromkeys(names)))

    @property
    def __name__(self) -> str:
        return getattr(self.handler, "__name__", "builtin").strip("_")


FUNCTIONS: dict[Hashable, object] = {}
"""What to call in place of a library function: a `Builtin`, or Python code to compile."""

METHODS: dict[tuple[type, str], object] = {}
"""What to call in place of a method, by the Python class of the receiver and the method's name."""

ATTRIBUTES: dict[tuple[type, str], object] = {}
"""What to call to read an attribute, with the same keys as `METHODS`."""

CONTEXTS: dict[Hashable, object] = {}
"""What to call where `with` enters a context manager of this class. Leaving it does nothing."""

ARGUMENT_TYPES: dict[type, Callable[..., Type]] = {}
"""How to find the type of an argument of a library's class. See `ArgumentTypes`."""

STAND_IN_MAKERS: list[Callable[[object], object]] = []
"""Each gives the stand-in for an argument whose class cannot be imported in advance, or None."""

PROGRAM_CHECKS: list[Callable[[Iterable[Instance]], None]] = []
"""Each takes all the instances once their types have settled, and may raise a `CompileError`."""

IGNORE_ORDER: list[object] = []
"""The functions of one iterable whose result, up to rounding, is the same for any order."""

CONSTANT_MODULES: set[str] = set()
"""The modules whose numbers, such as `pi`, are compiled in."""


class Hook(enum.Enum):
    """A function that inference itself calls."""

    CALL = enum.auto()
    """A handler of `(callee, arguments, keywords)` that calls any callable value."""
    UNORDERED = enum.auto()
    """A routine that gives the items of any iterable, even a set, in no particular order."""
    REQUIRE_BETWEEN = enum.auto()
    """A routine of `(number, least, most, dtype)` that raises unless an int fits a dtype."""
    WITH_PART = enum.auto()
    """A routine of `(z, name, value)` that gives `z` with another `real` or `imag`."""
    CALL_BACK = enum.auto()
    """As `CALL`, but CPython makes the call. It also takes the error that compiling it gave."""
    CAN_CALL_BACK = enum.auto()
    """Takes what `CALL` does, and tells whether CPython could make the call on copies."""
    CPYTHON_ACCEPTS = enum.auto()
    """Takes a callee, arguments and keywords, and tells whether CPython takes samples of those."""
    SHOWS = enum.auto()
    """Takes a callee, or an object and its method's name: whether it only shows its arguments."""
    KEYWORDS = enum.auto()
    """A handler that gives an `Opaque` mapping as a dict with fixed keys."""
    LEARN = enum.auto()
    """Takes a value, an action and a role. It does the action on each constant that runs show."""
    LEARN_LENGTH = enum.auto()
    """As `LEARN`, for a list that the action gets as a tuple."""
    THROW = enum.auto()
    """A handler that raises out of the program an `Opaque` exception, or a class with arguments."""
    TRAP_FLOATS = enum.auto()
    """Takes what `CALL` does, and raises the `FloatingPointError` that NumPy would, if any."""
    FIND_NANS = enum.auto()
    """Compiles a user's call, with a check for a NaN or an infinity that it makes."""


HOOKS: dict[Hook, Any] = {}


class Trait(enum.Enum):
    """How all the routines of a module are compiled."""

    KEEPS_NUMBER_CLASSES = enum.auto()
    """They treat numbers as their caller does. In other routines, see `ControlFlow.is_numeric`."""
    STORES_BY_ROWS = enum.auto()
    """The arrays that they make are row-major, whatever the layout of their operands."""


_TRAITS: set[tuple[str, Trait]] = set()


def declare_trait(module: str, trait: Trait) -> None:
    """A module of routines calls this with its own `__name__`."""
    _TRAITS.add((module, trait))


def has_trait(routine: Callable[..., object], trait: Trait) -> bool:
    return (routine.__module__, trait) in _TRAITS


def look_up(table: Mapping[Hashable, object], key: Any) -> object:
    """The entry for an object that need not be hashable, or None."""
    try:
        return table.get(key)
    except TypeError:
        return None


def _registering(
    table: dict[Any, object], keys: tuple[Any, ...], wrap: Callable[[Any], object]
) -> Callable[[_Function], _Function]:
    def register(function: _Function) -> _Function:
        table.update(dict.fromkeys(keys, wrap(function)))
        return function

    return register


def builtin(*functions: Hashable, **options: Any) -> Callable[[_Function], _Function]:
    """Register a handler. `options` are fields of `Builtin`.

    A function that must not be imported, such as the API's or SciPy's, is named by a string.
    """
    return _registering(FUNCTIONS, functions, lambda handler: Builtin(handler, **options))


def method(cls: type, *names: str, **options: Any) -> Callable[[_Function], _Function]:
    keys = tuple((cls, name) for name in names)
    return _registering(METHODS, keys, lambda handler: Builtin(handler, **options))


def context(cls: type) -> Callable[[_Function], _Function]:
    return _registering(CONTEXTS, (cls,), Builtin)


def provides(hook: Hook) -> Callable[[_Function], _Function]:
    return _registering(HOOKS, (hook,), lambda function: function)


def attribute(cls: type, *names: str) -> Callable[[_Function], _Function]:
    return _registering(ATTRIBUTES, tuple((cls, name) for name in names), Builtin)


def replaces(*functions: Hashable) -> Callable[[_Function], _Function]:
    """Compile the decorated function wherever compiled code calls one of `functions`.

    Under CPython nothing changes. Inside the replacement itself, they mean what they did.
    """

    def register(replacement: _Function) -> _Function:
        if str(getattr(replacement, "__module__", "")).startswith("tanoak.library."):
            FUNCTIONS.update(dict.fromkeys(functions, replacement))
        else:
            for function in functions:
                replacements.register(function, replacement)
        return replacement

    return register


def replaces_method(cls: type, *names: str) -> Callable[[_Function], _Function]:
    return _registering(METHODS, tuple((cls, name) for name in names), lambda function: function)


def holds_routines(module: str | None) -> bool:
    """Whether the module of this name is library code that is compiled and never run."""
    return module is not None and module.startswith("tanoak.library.") and ".routines." in module


def exact(function: _Function) -> _Function:
    """Keep fast math out of a routine that relies on how each operation rounds."""
    function.__dict__["is_exact"] = True
    return function


def shared(function: _Function) -> _Function:
    """Compile a routine once for all calls. It has no user's line, so must not raise."""
    function.__dict__["is_shared"] = True
    return function
