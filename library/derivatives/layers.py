"""The call through which `to_torch` and `to_jax` differentiate by only some of the arguments."""

from ...frontend.inference.builder import Builder
from ...frontend.registry import builtin
from ...frontend.tree import Value
from ...frontend.types import Static
from .kernels import call_for_value
from .trees import as_variables


@builtin("call_filled", splits_unions=False)
def _(b: Builder, f: Value, *values: Value) -> Value:
    count = len(values) - sum(each.type == Static(...) for each in values)
    fillers = iter(values[count:])
    arguments = [next(fillers) if each.type == Static(...) else each for each in values[:count]]
    return as_variables(b, call_for_value(b, [f, *arguments], ()))
