"""Rejects polymorphic recursion, and specialisation that would take too long.

An *instance* is a generic declaration at some type arguments. Its *parent* is the instance that
first needed it. Instances are explored depth first, so that runaway recursion shows early, as a
declaration that is its own ancestor many times over, with larger arguments each time.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from xdsl.dialects.builtin import f64
from xdsl.ir import Attribute, Operation

from ....diagnostics import CompileError, Note
from ....dialects import agg
from ....dialects.symbols import Symbols, TypeDeclaration, declared_fields, symbol_name
from ....dialects.types import substitute, walk_type

MAX_TYPE_SIZE = 2000
"""How many types may be written in an instance's arguments."""

_SPARE_INSTANCES = 3000
_INSTANCES_PER_USE = 4
_SPARE_GROWTHS = 4


@dataclass(eq=False)
class Instance:
    declaration: Operation
    arguments: tuple[Attribute, ...]
    parent: "Instance | None"
    size: int

    def growths(self) -> int:
        """How often the arguments of this declaration grew along the chain of parents."""
        count, smallest, ancestor = 0, self.size, self.parent
        while ancestor is not None:
            if ancestor.declaration is self.declaration and ancestor.size < smallest:
                count, smallest = count + 1, ancestor.size
            ancestor = ancestor.parent
        return count


class Instances:
    """Makes each instance once. `uses` is how many places in the source may ask for one."""

    def __init__(self, uses: int) -> None:
        self._limit = _SPARE_INSTANCES + _INSTANCES_PER_USE * uses
        self._known: dict[tuple[Operation, tuple[Attribute, ...]], Instance] = {}
        self._largest: dict[Operation, int] = {}
        self._pending: list[Instance] = []

    def get(
        self,
        declaration: Operation,
        arguments: tuple[Attribute, ...],
        parent: Instance | None,
        user: Operation,
    ) -> Instance:
        size = sum(1 for _ in islice(walk_type(agg.tuple_of(arguments)), MAX_TYPE_SIZE + 1))
        instance = Instance(declaration, arguments, parent, size)
        if size > self._largest.setdefault(declaration, size) or size > MAX_TYPE_SIZE:
            self._largest[declaration] = size
            _check_size(instance, user)
        known = self._known.setdefault((declaration, arguments), instance)
        if known is instance:
            self._pending.append(instance)
            if len(self._known) > self._limit:
                cause = f"takes the module past {self._limit} specialisations"
                raise _refusal(instance, user, f"{cause}; their number grows exponentially")
        return known

    def __iter__(self) -> Iterator[Instance]:
        return iter(self._known.values())

    def unexplored(self) -> Iterator[Instance]:
        """Each new instance, the latest first, including those made meanwhile."""
        while self._pending:
            yield self._pending.pop()


def _check_size(instance: Instance, user: Operation) -> None:
    too_large = instance.size > MAX_TYPE_SIZE
    # Recursion that ends may still replace each argument in turn by a larger one.
    allowed = 1 if too_large else _SPARE_GROWTHS + len(instance.arguments)
    if instance.growths() > allowed:
        raise _refusal(instance, user, "recurses at ever larger type arguments")
    if too_large:
        raise _refusal(instance, user, f"needs type arguments of more than {MAX_TYPE_SIZE} parts")


def _refusal(instance: Instance, user: Operation, cause: str) -> CompileError:
    name = f"@{symbol_name(instance.declaration)}"
    notes = [] if user is instance.declaration else [Note(instance.declaration, "declared here")]
    return CompileError(user, f"{name} {cause}", *notes)


def refuse_growing_types(symbols: Symbols) -> None:
    """Make sure that the fields of any declared type lead to few enough other types."""
    uses = {
        op: _generic_types_in(op)
        for op in symbols.module.ops
        if isinstance(op, TypeDeclaration) and op.type_parameters
    }
    instances = Instances(sum(len(each) + 1 for each in uses.values()))
    for op in uses:
        instances.get(op, (f64,) * len(op.type_parameters), None, op)
    for instance in instances.unexplored():
        op = instance.declaration
        assert isinstance(op, TypeDeclaration)
        bindings = op.bindings(instance.arguments)
        for type in uses[op]:
            if (used := symbols.lookup(type.symbol)) is not None and used in uses:
                arguments = tuple(substitute(each, bindings) for each in type.arguments)
                instances.get(used, arguments, instance, op)


def _generic_types_in(op: TypeDeclaration) -> list[agg.NamedType]:
    types = (type for field in declared_fields(op) for type in walk_type(field.type))
    return [type for type in types if isinstance(type, agg.NamedType) and type.arguments]
