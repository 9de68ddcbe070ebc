"""Prints the typed tree as text, for developers of the front end. Nothing parses it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Any

from .references import Reference
from .tree import Block, Instance, Label, Value
from .types import Static, Type


def print_tree(entry: Instance) -> str:
    """The text of an instance and of each that it leads to."""
    instances = list(entry.with_callees())
    names = _Names()
    for instance in instances:
        names.of(instance, instance.name)
    return "\n\n".join("\n".join(_Printer(names).instance(each)) for each in instances) + "\n"


class _Names:
    """Gives each object a name of its own, by numbering those that would share one."""

    def __init__(self) -> None:
        self._given: dict[object, str] = {}
        self._counts: Counter[str | None] = Counter()

    def of(self, named: object, hint: str | None = None) -> str:
        if named not in self._given:
            count = self._counts[hint]
            self._counts[hint] += 1
            self._given[named] = f"{hint}.{count}" if hint and count else hint or str(count)
        return self._given[named]


class _Printer:
    def __init__(self, instances: _Names) -> None:
        self._instances, self._values, self._labels = instances, _Names(), _Names()

    def instance(self, instance: Instance) -> Iterator[str]:
        self._labels.of(instance.exit, "return")
        if instance.checkpoint:
            yield "checkpoint"
        for mode, rule in instance.rules.items():
            yield f"{mode} rule {self._show(rule)}"
        parameters = self._definitions(instance.body.parameters)
        yield f"def {self._show(instance)}({parameters}) -> {instance.result}:"
        yield from self._block(instance.body, "  ")

    def _block(self, block: Block, indent: str) -> Iterator[str]:
        for step in block.flattened():
            results = f"{self._definitions(step.results)} = " if step.results else ""
            yield f"{indent}{results}{type(step).__name__}({', '.join(self._fields(step))})"
            for inner in step.blocks:
                yield f"{indent}  block({self._definitions(inner.parameters)}):"
                yield from self._block(inner, indent + "    ")

    def _fields(self, step: Any) -> Iterator[str]:
        """All but the blocks. An optional field is named, and left out if it has its default."""
        for field in fields(step):
            held = getattr(step, field.name)
            if field.type not in (Block, Sequence[Block]) and held != field.default:
                is_optional = hasattr(type(step), field.name)
                yield f"{field.name}=" * is_optional + self._show(held)

    def _definitions(self, values: Sequence[Value]) -> str:
        return ", ".join(f"{self._show(value)}: {value.type}" for value in values)

    def _show(self, held: object) -> str:
        match held:
            case Value(Static()):
                return str(held.type)
            case Value(is_constant=True):
                return repr(held.constant)
            case Value():
                return f"%{self._values.of(held, held.name)}"
            case Label():
                return f"^{self._labels.of(held)}"
            case Instance():
                return f"@{self._instances.of(held)}"
            case Reference():
                return held.name
            case Type():
                return str(held)
            case [*items]:
                return f"[{', '.join(map(self._show, items))}]"
        return repr(held)
