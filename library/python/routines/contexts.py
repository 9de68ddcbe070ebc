"""The simple context managers of `contextlib`."""

import contextlib
from dataclasses import dataclass
from typing import Any

from ....frontend.registry import Trait, declare_trait, replaces

declare_trait(__name__, Trait.KEEPS_NUMBER_CLASSES)


@dataclass(frozen=True)
class Suppress:
    __stands_for__ = contextlib.suppress

    classes: Any

    def __enter__(self):
        return None

    def __exit__(self, cls, error, traceback):
        return cls is not None and issubclass(cls, self.classes)


@dataclass(frozen=True)
class NullContext:
    __stands_for__ = contextlib.nullcontext

    enter_result: Any

    def __enter__(self):
        return self.enter_result

    def __exit__(self, cls, error, traceback):
        pass


@dataclass(frozen=True)
class Closing:
    __stands_for__ = contextlib.closing

    thing: Any

    def __enter__(self):
        return self.thing

    def __exit__(self, cls, error, traceback):
        self.thing.close()


@replaces(contextlib.suppress)
def _(*classes):
    return Suppress(classes)


@replaces(contextlib.nullcontext)
def _(enter_result=None):
    return NullContext(enter_result)


@replaces(contextlib.closing)
def _(thing):
    return Closing(thing)
