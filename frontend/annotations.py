"""Reads annotations without failing on names that only a type checker imports.

Since Python 3.14 an annotation is evaluated when it is first read, so such a name would raise here
though the program runs.
"""

import inspect
import sys
from collections import ChainMap, defaultdict
from collections.abc import Callable, Mapping
from typing import Any

if sys.version_info >= (3, 14):
    from annotationlib import Format, call_evaluate_function, get_annotations

    def _leniently(read: Callable[[Format], Any]) -> Any:
        try:
            return read(Format.FORWARDREF)
        except Exception:
            return read(Format.STRING)

    def annotations_of(definition: Any) -> dict[str, Any]:
        return _leniently(lambda format: get_annotations(definition, format=format))

    def signature_of(function: Any) -> inspect.Signature:
        return _leniently(lambda format: inspect.signature(function, annotation_format=format))

    def value_of_alias(alias: Any) -> object:
        evaluate = getattr(alias, "evaluate_value", None) or (lambda format: alias.__value__)
        return _leniently(lambda format: call_evaluate_function(evaluate, format))

else:
    annotations_of = inspect.get_annotations
    signature_of = inspect.signature

    def value_of_alias(alias: Any) -> object:
        return alias.__value__


class _Undefined(type):
    """Each attribute and item of such a class is the class itself."""

    def __getattr__(cls, name: str) -> type:
        if name.startswith("_"):
            raise AttributeError(name)
        return cls

    def __getitem__(cls, key: object) -> type:
        return cls


def evaluate_loosely(annotation: str, namespace: Mapping[str, object]) -> object:
    """Its value with a placeholder class for each undefined name. None if that does not help."""
    names: Any = namespace
    try:
        return eval(annotation, {}, ChainMap(names, defaultdict(lambda: _Undefined("_", (), {}))))
    except Exception:
        return None
