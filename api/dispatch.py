"""Dispatches each call of a Python function to a specialisation, and compiles one on a miss.

A *specialisation* is tried by running it: the converter refuses arguments of other types before
anything happens. Only when none fits is the function translated again.
"""

from collections.abc import Callable, Hashable, Iterable
from functools import cache, cached_property, lru_cache
from typing import Any

from ..boundary.callbacks.session import Log
from ..boundary.converter.caller import Misfit
from ..boundary.converter.restoring import Restores
from ..boundary.guesses import TAPE_FITS
from ..diagnostics import UsageError, uninterruptible, with_deep_stack
from ..diagnostics.nans import FINDS_NANS, nan_search
from ..frontend.callables import Code, split_callable
from ..frontend.transforms import Transform, Wrapped
from .locking import compiling
from .saving import restored, save
from .specialisation import Request, Retry, Specialisation
from .wrappers import Compiled, P, R, Wrapper, wrap

_MOST_FAMILIES = 1024
_MOST_SPECIALISATIONS = 64

_RESTORES = {
    "jit": Restores.NOTHING,
    "vmap": Restores.NOTHING,
    "product": Restores.FLOAT_PRIMALS,
    "preview": Restores.EVERYTHING,
}
"""For the kinds that are not derivatives."""

_CANNOT_REPLAY = (
    "this call had to be compiled again after so many calls into CPython that their results were "
    "no longer kept, and to repeat them would repeat their effects; the next call will not need to"
)

_LOG = "<log>"
"""The keyword by which `call_with_log` shares the loop of `__call__`. No parameter can have it."""

Key = tuple[Any, ...]
"""The arguments' classes, the keywords' names, and last the options of `nan_search`."""

_Table = dict[Key, list[Specialisation]]
"""The latest come first."""


@lru_cache(_MOST_FAMILIES)
def _table_of(family: Hashable, restores: Restores, fastmath: bool, is_strict: bool) -> _Table:
    return {}


@cache
@with_deep_stack  # It also collects garbage less often.
@uninterruptible
def _compiler() -> Any:
    from . import translating  # It imports the whole compiler, which a cached call can spare.

    return translating


def _family(function: object) -> Hashable:
    """A key that is equal for callables likely to share code, such as each `grad(f)` of a loop."""
    match split_callable(function):
        case None:
            return function if hasattr(function, "__qualname__") else type(function)
        case Code() as code, _:
            return code
        case target, captures:
            return target, *(_family(each) for each in captures if callable(each))


def apply_transform(
    transform: Transform, function: Callable[..., Any], *rules: Any, fastmath: bool = False
) -> Any:
    """The transformed function. Only a `checkpoint` or a `rule` still runs under CPython."""
    cls = Wrapper if transform.kind in ("checkpoint", "rule") else PythonFunction
    return wrap(transform, function, *rules, fastmath=fastmath, cls=cls)


class PythonFunction(Compiled[P, R]):
    """A transformed Python function, which dispatches each call to a specialisation."""

    def __init__(self, wrapped: Wrapped) -> None:
        super().__init__(wrapped)
        kind, function = wrapped.transform.kind, wrapped.function
        self._root = function if kind in ("jit", "product") else self
        restores = _RESTORES.get(kind, Restores.FLOAT_HOLDERS)
        if isinstance(function, PythonFunction) and kind == "jit":
            restores = function._modes[0]
        is_strict = kind == "jit" and wrapped.transform.strict  # Any other is part of the root.
        self._modes: tuple[Restores, bool, bool] = restores, wrapped.fastmath, is_strict

    @cached_property
    def _table(self) -> _Table:
        return _table_of(_family(self._root), *self._modes)

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        if kwargs:
            log: Any = kwargs.pop(_LOG, None)
            values = (*args, *kwargs.values(), self._root)
        else:
            log, values = None, args + (self._root,)  # noqa: RUF005
        key = (*map(type, values), *kwargs, nan_search.options)
        tried = self._table.get(key, ())
        for specialisation in tried:
            try:
                return specialisation.call(values, log)
            except Misfit:
                continue
            except Retry as error:
                retry = error
            return self._specialise(key, self._request(values, kwargs), tried, retry)
        return self._specialise(key, self._request(values, kwargs), tried, Retry(log=log))

    def call_with_log(self, log: Log, /, *args: Any, **kwargs: Any) -> R:
        """Call backs whose turns are in `log` are replayed, and the others are added to it."""
        kwargs[_LOG] = log
        return PythonFunction.__call__(self, *args, **kwargs)

    def ir(self, /, *args: P.args, **kwargs: P.kwargs) -> str:
        return _compiler().printed(self._informed_request(args, kwargs))

    def explain(self, /, *args: P.args, **kwargs: P.kwargs) -> str:
        return _compiler().explained(self._informed_request(args, kwargs))

    def _request(self, values: tuple[Any, ...], keywords: Iterable[str]) -> Request:
        return Request(values, (*keywords,), *self._modes)

    def _informed_request(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Request:
        """It knows the outcomes of the call backs in the latest such call."""
        values = (*args, *kwargs.values(), self._root)
        latest = self._table.get((*map(type, values), *kwargs, nan_search.options), ())[:1]
        observed = latest[0].observed if latest else frozenset()
        return self._request(values, kwargs)._replace(observed=observed)

    def _specialise(self, key: Key, request: Request, tried: Any, retry: Retry) -> R:
        """Make attempts at the call, each with code that knows what the last one showed."""
        while True:
            request = request._replace(disproved=retry.disproved, observed=retry.observed)
            try:
                fresh, earlier = self._extend(key, request, tried), tried
                if retry.log and not retry.log.is_whole:
                    raise RuntimeError(_CANNOT_REPLAY)
            except BaseException as error:
                if retry.log:
                    retry.log.unwind(error)
                raise
            tried = self._table[key]
            for each in [fresh] if fresh else [each for each in tried if each not in earlier]:
                try:
                    return each.call(request.values, retry.log)
                except Misfit as misfit:
                    if fresh:
                        self._table[key] = [other for other in tried if other is not fresh]
                        raise UsageError(str(misfit)) from None
                except Retry as error:
                    disproved = retry.disproved | error.disproved
                    retry = Retry(
                        disproved, retry.observed | error.observed, error.log or retry.log
                    )
                    break

    def _extend(self, key: Key, request: Request, tried: Any) -> Specialisation | None:
        """A new specialisation, or None if the disk or another thread has more to try."""
        with compiling:
            if self._table.get(key, ()) is not tried:
                return None
            request = request._replace(disproved=request.disproved | key[-1])
            if not (tried or key[-1]) and (saved := restored(request)):
                self._table[key] = saved
                return None
            fresh = _compiler().specialise(request, apply_transform)
            # The next process's tape may well fit, and it may not be looking for NaNs.
            if request.disproved.isdisjoint([*TAPE_FITS, FINDS_NANS]):
                save(request, fresh)
            self._table[key] = [fresh, *tried][:_MOST_SPECIALISATIONS]
            return fresh
