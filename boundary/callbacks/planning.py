"""Makes the site of each call back in a translation."""

from collections.abc import Collection
from types import FunctionType, GeneratorType, MethodType

from ...frontend.callbacks import Callback
from ...frontend.classes import is_changeable, is_users_class
from ...frontend.references import Reference
from ...frontend.sharing import code_given_to
from ...frontend.translation import Translation
from ...frontend.types import Array, Function, List, Record, Type, reachable
from ..marshallers.python import PythonPlanner
from .sites import Site, Sites, Watched


def sites_of(translation: Translation, planner: PythonPlanner) -> Sites | None:
    copied = frozenset(cls for each in translation.callbacks for cls in _copied_classes(each))
    sites = [_site(each, planner, shared, copied) for each, shared in translation.callbacks.items()]
    are_certain = all(each.is_certain for each in translation.callbacks)
    code = dict.fromkeys(each for call in translation.callbacks for each in code_given_to(call))
    return Sites((*sites,), translation.runs_code_twice, are_certain, (*code,)) if sites else None


def _copied_classes(callback: Callback) -> list[type]:
    """Those of the mutable instances that its callee could keep."""
    parts = reachable([callback.operands] if callback.may_write else [])
    return [
        t.cls for t in parts if isinstance(t, Record) and is_users_class(t) and is_changeable(t)
    ]


def _site(
    callback: Callback,
    planner: PythonPlanner,
    shared: Collection[Reference],
    copied: frozenset[type],
) -> Site:
    """`shared` lists the globals that its callee names, and that compiled code is passed."""
    lazy = [GeneratorType, FunctionType, MethodType] if _copied_classes(callback) else []
    return Site(
        callback.key,
        callback.caller,
        callback.subject,
        planner.boxed(callback.operands),
        callback.keywords,
        callback.outcomes,
        callback.catches,
        callback.is_discarded,
        _watched(callback, shared) if callback.may_write else None,
        copied.union(lazy),
        callback.is_harmless,
    )


def _watched(callback: Callback, shared: Collection[Reference]) -> Watched | None:
    arrays, lists, others = list[int](), list[int](), list[int]()
    for at, type in enumerate(callback.operands.items):
        if isinstance(type, Array):
            arrays.append(at)
        elif isinstance(type, List) and not type.frozen and not _can_change(type.element):
            lists.append(at)
        elif _can_change(type):
            others.append(at)
    watched = Watched((*arrays,), (*lists,), (*others,), (*shared,))
    return watched if any(watched) else None


def _can_change(type: Type) -> bool:
    return any(is_changeable(each) or isinstance(each, Function) for each in reachable([type]))
