"""The whole-program state of inference, which outlives each of its passes."""

import ast
import enum
import types
from collections.abc import Generator, Hashable, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np

from ...diagnostics import CompileError, Position
from ...dialects.reachability import explore
from ..arguments import ArgumentTypes
from ..callbacks import Observations
from ..classes import ANYTHING, Classes
from ..facts import Facts
from ..layouts import Layouts
from ..markers import FOLDED, STRETCH
from ..references import Reference
from ..registry import CONSTANT_MODULES, holds_routines
from ..tree import Instance, Value
from ..types import (
    NEVER,
    Dict,
    Function,
    List,
    Record,
    Tuple,
    Type,
    join,
    promoted,
    reachable,
    with_parts,
)


class Outdated(Exception):
    """A type proved too small. The instance with the key `owner`, or all, is inferred again."""

    def __init__(self, owner: Hashable = None, sites: Sequence["Site"] = ()) -> None:
        self.owner = owner
        self.sites = sites


class NeedsWrites(Exception):
    """Which parameters an instance writes is found from its IR, so inference must start again."""

    def __init__(self, instance: Instance) -> None:
        self.instance = instance


class DictHintsMislead(Exception):
    """A dict that is spread has only its annotation's type, which says nothing of its keys."""


class PythonError(CompileError):
    """Code on which CPython itself raises `kind`. In one arm of a union it is left to run time."""

    kind = "TypeError"


class Final(CompileError):
    """A refusal that stands even where CPython could run the code in its place."""


class NeedsInlining(CompileError):
    """Code that might compile where it is called, as it needs a constant or gives an iterator."""

    place: Hashable = None
    """The innermost operation that could run in CPython instead. See `fallback`."""


class NeedsName(NeedsInlining):
    """A name that is looked up at run time, if no inlining makes it a constant."""


@dataclass(frozen=True)
class Site:
    """A place that makes lists: in the instance with the key `owner`, or outside the program."""

    owner: Hashable
    place: Hashable
    is_numeric: bool = False
    """Whether it is in a numerical routine, whose lists hold one class of number."""

    def join(self, *types: Type) -> Type:
        return promoted(join(*types)) if self.is_numeric else join(*types)


@dataclass(frozen=True)
class Write:
    """The effect of changing an object of some type."""

    type: Type
    resizes: bool = False
    local: Value | None = None
    """The object, if the instance that writes it also made it."""
    is_memo: bool = False
    """Whether it only keeps a cached function's result, which a program cannot observe."""


@dataclass
class Program:
    classes: Classes
    disproved: set[str]
    """The `markers.GUESSES` that the code may not make."""
    fastmath: bool
    """Whether Python's floats may give infinities and NaNs in place of uncaught errors."""
    elements: dict[Site, Type] = field(default_factory=dict)
    is_stale: bool = False
    """Whether this pass goes on with lists that have proved too narrow, only to find more."""
    cells: set[Hashable] = field(default_factory=set)
    """The variables that are assigned while a closure that captured them lives."""
    resumed: set[Site] = field(default_factory=set)
    """The places that make iterators which are advanced more than once."""
    chosen_names: set[Position | None] = field(default_factory=set)
    """Where `getattr` or `setattr` is given a name that only the run can tell."""
    reductions: dict[Position, int] = field(default_factory=dict)
    """A number for each place that takes a minimum or maximum, which no move of a line changes."""
    written: set[Type] = field(default_factory=set)
    written_parameters: dict[Hashable, list[int]] = field(default_factory=dict)
    """For each instance that is differentiated as a kernel, by its key."""
    resized: set[Type] = field(default_factory=set)
    identified: set[Type] = field(default_factory=set)
    """The records that are compared with `is`, so that a copy cannot stand for one."""
    facts: Facts = field(default_factory=Facts)
    literal_keys: set[str] = field(default_factory=set)
    """The constants that are stored as keys of dicts, as text."""
    key_sources: dict[Value, Dict] = field(default_factory=dict)
    """The keys that loops have read from dicts, each with the type of its dict."""
    assumed_fixed: set[Type] = field(default_factory=set)
    """The lists that a derivative took never to be resized."""
    guessed: set[str] = field(default_factory=set)
    allows_unusual_lists: bool = True
    """Whether there is code for each array that a list may make, once it is not guessed."""
    has_unusual_lists: bool = False
    layouts: Layouts = field(default_factory=Layouts)
    on_copies: bool = False
    """Whether the caller itself hides the writes that a derivative call must not leave."""
    needs_audit: bool = False
    clones_arrays: bool = False
    guards: dict[Reference, object] = field(default_factory=dict)
    exceptions: dict[str, type[Exception]] = field(default_factory=dict)
    inputs: dict[Reference, Type] = field(default_factory=dict)
    rebound: dict[Reference, tuple[Reference, Record]] = field(default_factory=dict)
    """The outer variables that it assigns, each with the input that holds it and its type."""
    skipped: Set[ast.stmt] = frozenset()
    """The statements that are known to be refused. See `recovery`."""
    memo: dict[Hashable, Type] = field(default_factory=dict)
    """Records that the compiler makes for itself, such as cells and derivatives."""
    instances: dict[Hashable, Instance] = field(default_factory=dict)
    signatures: dict[Hashable, set[tuple[Type, ...]]] = field(default_factory=dict)
    """The argument types that each function has been inferred for."""
    summaries: dict[Hashable, tuple[Type, frozenset[Hashable]]] = field(default_factory=dict)
    """The result and effects that each recursive instance is so far known to have."""
    folded_results: dict[Hashable, Type] = field(default_factory=dict)
    """The types of the trees that recursive functions build. See `folding`."""
    active: dict[Hashable, Instance] = field(default_factory=dict)
    recursed: set[Instance] = field(default_factory=set)
    """The active instances that have been called, and so whose summaries were relied on."""
    calls: list[Position] = field(default_factory=list)
    """The chain of calls that leads to the code being inferred."""
    defers_errors: bool = False
    """Whether that code is for types that may never meet. Its errors then wait for run time."""
    is_strict: bool = False
    """Whether call backs are refused."""
    is_explaining: bool = False
    """Whether it is inferred only to list its call backs."""
    observed: Observations = frozenset()
    uncompiled: dict[Hashable, CompileError] = field(default_factory=dict)
    """The operations that this pass leaves to CPython, with the reasons. See `fallback`."""
    never_inlined: set[Hashable] = field(default_factory=set)
    """The operations that no inlining could make compile."""
    has_unexplored_code: bool = False
    """Whether some call back has a result that is unknown or a guess, so that types may change."""
    discarded: set[Hashable] = field(default_factory=set)
    """The expressions whose values are not used."""
    is_showing: bool = False
    """Whether the code being inferred makes the arguments of a call such as `print`."""

    def __post_init__(self) -> None:
        self.arguments = ArgumentTypes(
            self.classes,
            self.facts,
            lambda place, element: self.list_at(Site(None, place), element),
        )
        self.arguments.folds_trees = FOLDED not in self.disproved

    @property
    def has_folded(self) -> bool:
        """Whether some tree of plain containers has been given a recursive type."""
        return bool(self.arguments.surveys or self.folded_results)

    @property
    def stretch(self) -> bool:
        """Whether to allow for axes that turn out at run time to have size 1."""
        return STRETCH in self.disproved

    @contextmanager
    def showing(self, is_showing: bool) -> Generator[None]:
        outer, self.is_showing = self.is_showing, is_showing
        try:
            yield
        finally:
            self.is_showing = outer

    @contextmanager
    def deferring_errors(self, defers: bool = True) -> Generator[None]:
        outer, self.defers_errors = self.defers_errors, self.defers_errors or defers
        try:
            yield
        finally:
            self.defers_errors = outer

    @contextmanager
    def strictly(self) -> Generator[None]:
        outer, self.is_strict = self.is_strict, True
        try:
            yield
        finally:
            self.is_strict = outer

    def list_at(self, site: Site, element: Type) -> List:
        """The type of the lists made at `site`, which start with items of type `element`."""
        return List(site.join(self.elements.get(site, NEVER), element), sites=frozenset([site]))

    def widen(self, type: List, element: Type) -> None:
        """Make the lists of `type` hold `element`, and start again.

        Return if none grew, or if the pass `is_stale`: to start the whole program again for each
        list would take time quadratic in its size.
        """
        self.require_current(element)
        sites = [site for site in type.sites if isinstance(site, Site)]
        wanted = {site: site.join(self.elements.get(site, NEVER), element) for site in sites}
        grown = [site for site in sites if wanted[site] != self.elements.get(site)]
        self.elements.update(wanted)
        # If none grew, this one came out of a container whose type still has the old lists.
        is_held = not (grown or self.is_stale)
        for site, old in self.elements.items():
            if (is_held or site.owner is None) and (new := self._up_to_date(old)) != old:
                self.elements[site] = new
                grown.append(site)
        if any(site.owner is None for site in grown):
            self.inputs.clear()
        if grown:
            # A closure's type is not joined with a wider one, so a cell would keep both.
            known = len(self.memo)
            self.memo = {k: t for k, t in self.memo.items() if not _captures(t, type)}
            owners = {site.owner for site in grown}
            outermost = next(key for key in (*self.active, None) if key in owners or key is None)
            if owners <= set(self.active):
                raise Outdated(outermost, grown)
            if None in owners or _has_closure(element) or len(self.memo) < known:
                raise Outdated(None, grown)
            self.is_stale = True
            self.classes.changes.count += 1

    def require_current(self, stored: Type) -> None:
        """A closure over too narrow a list must not stay in a type that outlives the pass."""
        if self.is_stale and _has_closure(stored):
            raise Outdated

    def element_of(self, type: List) -> Type:
        if not self.is_stale:
            return type.element
        sites = (site for site in type.sites if isinstance(site, Site))
        return join(type.element, *(self.elements.get(site, NEVER) for site in sites))

    def _up_to_date(self, type: Type) -> Type:
        """`type`, with each list inside it as wide as those of its sites now are."""
        match type:
            case List(element, frozen, sites):
                known = (self.elements.get(s, NEVER) for s in sites if isinstance(s, Site))
                return List(join(self._up_to_date(element), *known), frozen, sites)
            case Dict() | Tuple():
                return with_parts(type, self._up_to_date)
        return type

    def fix_keys(self, type: Dict) -> None:
        """Make the keys of such dicts constants, and start again. Return only if that fails."""
        if not type.values.sites and self.classes.reads_dict_hints:
            raise DictHintsMislead
        sites = {site for site in type.values.sites if isinstance(site, Site)}
        dicts = {each for site in sites for each in self.arguments.keys_at.get(site.place, [site])}
        if not dicts <= self.arguments.spread:
            self.arguments.spread |= dicts
            self.inputs.clear()
            self.summaries.clear()
            raise Outdated

    def share(self, binding: Hashable) -> NoReturn:
        """Move a variable into a cell. The types of the closures that capture it all change."""
        self.cells.add(binding)
        self.start_afresh()

    def start_afresh(self) -> NoReturn:
        """Start again, and forget how far the lists of compiled code were widened."""
        self.elements = {s: type for s, type in self.elements.items() if s.owner is None}
        self.summaries.clear()
        raise Outdated

    def own_record(self, key: Hashable, cls: type, names: Sequence[str]) -> Record:
        """A record that the compiler makes for itself, once per `key`. Stores widen its fields."""
        blank = Record(cls, dict.fromkeys(names, NEVER), self.classes.changes)
        record = self.memo.setdefault(key, blank)
        assert isinstance(record, Record)
        return record

    def rely_on(self, reference: Reference) -> object:
        """What a reference holds now. The code is compiled again if that changes."""
        contents = self.guards[reference] = reference.read()
        return contents

    def input_type(self, reference: Reference, value: object) -> Type:
        if reference not in self.inputs:
            self.inputs[reference] = self.arguments.of(value, ANYTHING, reference.name, True)
        return self.inputs[reference]


def _has_closure(type: Type) -> bool:
    """Whether it has one that captures something, outside any instance."""
    inside = explore([type], lambda each: () if isinstance(each, Record) else each.parts)
    return any(isinstance(each, Function) and each.captures for each in inside)


def _captures(holder: Type, captured: Type) -> bool:
    closures = (each for each in reachable([holder]) if isinstance(each, Function))
    return captured in reachable(closures)


def is_fixed_by_convention(reference: Reference, value: object) -> bool:
    """Whether an outer value is better compiled in, behind a guard, than read at each call."""
    if value is None or isinstance(value, bool | str | enum.Enum | types.FunctionType | type):
        return True
    if isinstance(value, tuple) and type(value) is tuple:
        return all(is_fixed_by_convention(reference, item) for item in value)
    owner = reference.owner
    is_library = (isinstance(owner, types.ModuleType) and owner.__name__ in CONSTANT_MODULES) or (
        isinstance(owner, dict) and holds_routines(owner.get("__name__"))
    )
    is_number = isinstance(value, int | float | complex | np.number)
    return is_number and (is_library or (reference.name.isupper() and isinstance(value, int)))
