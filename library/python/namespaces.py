"""`types.SimpleNamespace`, which is held as a dict with constant keys is."""

from types import SimpleNamespace

from ...frontend.inference.builder import Builder
from ...frontend.inference.records import new_record
from ...frontend.registry import builtin
from ...frontend.tree import Value


@builtin(SimpleNamespace, splits_unions=False)
def _(b: Builder, /, **attributes: Value) -> Value:
    return new_record(b, SimpleNamespace, attributes)
