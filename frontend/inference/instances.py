"""Monomorphisation: infers each function once per combination of argument types.

A recursive call is first assumed never to return. The instance is then inferred again with the
result and effects that came out, until they stop growing.
"""

from collections.abc import Callable, Hashable, Sequence
from itertools import islice

from ...diagnostics import Fault
from .. import steps
from ..folding import folded_result
from ..tree import Block, Instance, Label, Then, Value, is_transient
from ..types import NEVER, Array, Static, Tuple, Type, join
from .builder import Builder
from .coercion import coerce
from .program import Final, NeedsInlining, Outdated
from .recorder import placeholder

Body = Callable[[Builder, Sequence[Value], Label], Value]

_MOST_ROUNDS = 24
_UNFOLDED_ROUNDS = 3
"""A result that still grows after so many rounds may be a tree."""
_MOST_SIGNATURES = 500
_MOST_MEMBERS = 5000
_MOST_FORMULA_STEPS = 100
_IN_FORMULAS = frozenset([
    steps.Op, steps.Compare, steps.Convert, steps.Check, steps.Get, steps.Input, Then,
    steps.Jump, steps.ArrayDim, steps.ArrayLoad, steps.ArrayGenerate, steps.ArrayCompute,
])  # fmt: skip


def instantiate(
    b: Builder,
    key: Hashable,
    name: str,
    types: Sequence[Type],
    body: Body,
    result: Callable[[Type], Type] = lambda type: type,
) -> Instance:
    """Find or infer an instance.

    `body` takes the parameters and the label to return to. `result` may widen the type that it
    gives.
    """
    _refuse_blow_up(b, key, name, types)
    program, key = b.program, (key, *types)
    if key in program.active:
        program.recursed.add(program.active[key])
        return program.active[key]
    rounds = 0
    while key not in program.instances:
        assumed = program.summaries.get(key, (NEVER, frozenset()))
        instance = Instance(key, name, b.position, result=assumed[0], effects=assumed[1])
        known, is_stable = len(program.instances), False
        program.active[key] = instance
        try:
            _infer(
                b, instance, types, body, lambda type, least=assumed[0]: result(join(least, type))
            )
            found = instance.result, instance.effects
            is_stable = instance not in program.recursed or found == assumed
            if not is_stable:
                if rounds >= _UNFOLDED_ROUNDS and program.arguments.folds_trees:
                    found = folded_result(found[0], assumed[0], program.folded_results), found[1]
                program.summaries[key] = found
                rounds += 1
        except Outdated as outdated:
            if outdated.owner != key:
                raise
        finally:
            del program.active[key]
            if instance in program.recursed and not is_stable:
                for stale in list(program.instances)[known:]:
                    del program.instances[stale]
        if is_stable:
            program.instances[key] = instance
        elif rounds > _MOST_ROUNDS:
            raise b.error(
                f"the result of '{name}' has a larger type at each level of its recursion; "
                "return a list or a recursive dataclass"
            )
    return program.instances[key]


def _refuse_blow_up(b: Builder, key: Hashable, name: str, types: Sequence[Type]) -> None:
    members = list(types)
    for member in members:
        if len(members) > _MOST_MEMBERS:
            raise b.error(
                f"the tuples passed to '{name}' have over {_MOST_MEMBERS} members; use a list",
                Final,
            )
        members += member.items if isinstance(member, Tuple) else ()
    signatures = b.program.signatures.setdefault(key, set())
    signatures.add((*types,))
    if len(signatures) > _MOST_SIGNATURES:
        raise b.error(
            f"'{name}' is called with over {_MOST_SIGNATURES} combinations of argument types, "
            "each of which needs code of its own",
            Final,
        )


def _infer(
    b: Builder,
    instance: Instance,
    types: Sequence[Type],
    body: Body,
    result: Callable[[Type], Type],
) -> None:
    parameters = [placeholder(type) for type in types]
    instance.body = Block([value for value in parameters if not value.is_constant])
    for value in instance.body.parameters:
        value.is_parameter = True
    inner = Builder(b.program, instance.key, instance.body, b.position, coerce)
    instance.result = inner.returning(
        instance.exit, lambda: body(inner, parameters, instance.exit), result
    )
    instance.effects |= {write for write in inner.effects if write.local is None}
    if is_transient(instance.result):
        raise b.error(f"'{instance.name}' returns an iterator; return a list", NeedsInlining)


def is_formula(instance: Instance) -> bool:
    """Whether it is a short elementwise expression of arrays, such as `1 / (1 + np.exp(-x))`."""
    code = list(islice(instance.body.all_steps(), _MOST_FORMULA_STEPS + 1))
    is_short = len(code) <= _MOST_FORMULA_STEPS and _IN_FORMULAS.issuperset(map(type, code))
    makes_array = any(isinstance(step, steps.NewArray) for step in code)
    return is_short and isinstance(instance.result, Array) and makes_array


def take_effects(b: Builder, instance: Instance) -> None:
    b.effects += instance.effects
    b.writes += bool(instance.effects)
    if written := {write.type for write in instance.effects}:
        b.forget_entries(lambda entry: entry.record.type in written)


def passed(arguments: Sequence[Value]) -> list[Value]:
    """The arguments that exist at run time."""
    return [value for value in arguments if not isinstance(value.type, Static)]


def call_instance(b: Builder, instance: Instance, arguments: Sequence[Value]) -> Value:
    take_effects(b, instance)
    if instance.result == NEVER:
        # A call with no effect may be dropped, and only endless recursion has none.
        b.perform(steps.Call(instance, passed(arguments)))
        b.fail(Fault.RECURSION, "the stack is exhausted")
    return b.emit(steps.Call(instance, passed(arguments)), instance.result)


def outline(
    b: Builder, key: Hashable, name: str, arguments: Sequence[Value], body: Callable[..., Value]
) -> Value:
    """Do `body(b, *arguments)` in a function of its own, which may thus be recursive."""
    types = [value.type for value in arguments]
    instance = instantiate(b, key, name, types, lambda inner, values, _: body(inner, *values))
    return call_instance(b, instance, arguments)
