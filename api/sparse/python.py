"""Runs the sweeps that `library/derivatives/sparse.py` compiles for a Python function.

They share one log of call backs, and all but the last undo their writes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ...boundary.callbacks.session import Log
from ...boundary.converter.restoring import Restores
from ...frontend.transforms import Sweep, Wrapped
from ..dispatch import PythonFunction
from ..wrappers import P
from .functions import SparseFunction, Trace
from .plans import Product


class PythonSparseFunction(SparseFunction[P]):
    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> Any:
        return self.matrix(_Sweeps(self.__tanoak__, args, kwargs))

    def ir(self, /, *args: P.args, **kwargs: P.kwargs) -> str:
        return _Rehearsal(_part(self.__tanoak__, Sweep.JOINS)).ir(*args, **kwargs)

    def explain(self, /, *args: P.args, **kwargs: P.kwargs) -> str:
        return _Rehearsal(_part(self.__tanoak__, Sweep.HASHES)).explain(*args, **kwargs)


def _part(whole: Wrapped, sweep: Sweep, arguments: tuple[Any, ...] = ()) -> Wrapped:
    return whole._replace(transform=replace(whole.transform, sweep=sweep), rules=arguments)


class _Rehearsal(PythonFunction[..., Any]):
    """A sweep that leaves even the state among its arguments as it was."""

    def __init__(self, wrapped: Wrapped) -> None:
        super().__init__(wrapped)
        self._modes = Restores.EVERYTHING, *self._modes[1:]


@dataclass
class _Sweeps:
    whole: Wrapped
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]
    log: Log = field(default_factory=Log)

    def trace(self, sweep: Sweep) -> Trace:
        return Trace(*self._run(_Rehearsal(_part(self.whole, sweep))))

    def entries(self, product: Product, is_last: bool) -> Any:
        part = _part(self.whole, product.sweep, product.arguments)
        return self._run(PythonFunction(part) if is_last else _Rehearsal(part))

    def _run(self, sweep: PythonFunction[..., Any]) -> Any:
        return sweep.call_with_log(self.log, *self.args, **self.kwargs)
