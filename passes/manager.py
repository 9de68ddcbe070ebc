"""The pass manager: schedules passes and their prerequisites, verifies, and reports.

A pass declares the form that it needs as the passes that produce it: `needs = ("lower-to-core",)`.
The manager runs those that have not run yet, or whose work a later pass may have spoilt.
"""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, takewhile
from typing import NamedTuple, TypeAlias

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec

from ..diagnostics import CompileError, CompileWarning, Diagnostic, UsageError, did_you_mean
from ..diagnostics.reports import current_reports, timed
from ..dialects.symbols import Symbols
from ..dialects.text import print_module
from ..dialects.types import defined_values
from ..dialects.walking import walk

Step: TypeAlias = "str | ArgSpec | ModulePass | When | While | IfChanged"
"""A pass, by name or with options, or a group of steps."""


class When(NamedTuple):
    condition: Callable[[ModuleOp], bool]
    steps: Sequence[Step]
    otherwise: Sequence[Step] = ()


class While(NamedTuple):
    """Repeats some steps. Reports number the *rounds*."""

    condition: Callable[[ModuleOp], bool]
    steps: Sequence[Step]


class IfChanged(NamedTuple):
    """Runs a `CorePass`, and then some steps if it says that it changed the module."""

    first: "str | ArgSpec"
    steps: Sequence[Step]


class Group(ModulePass):
    """A pass that is a list of other passes."""

    @abstractmethod
    def steps(self) -> Sequence[Step]: ...


class CorePass(ModulePass):
    """A pass on core form."""

    needs = ("lower-to-core",)

    @abstractmethod
    def run(self, symbols: Symbols) -> bool | None:
        """May say whether it changed the module."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        self.run(Symbols(op))


def core_pass(function: Callable[[Symbols], bool | None]) -> type[CorePass]:
    """Turn a function into a pass with no options: `relax_products` is `relax-products`."""
    members = {"name": function.__name__.replace("_", "-"), "run": staticmethod(function)}
    members |= {"__doc__": function.__doc__, "__module__": function.__module__}
    return type(function.__name__, (CorePass,), members)


class InvalidOutput(CompileError):
    """A pass was given a valid module, and left one that is not."""


@dataclass
class PassManager:
    """Runs passes on one module, in place."""

    module: ModuleOp
    context: Context
    known: Mapping[str, Callable[[], type[ModulePass]]]
    """The passes that steps and `needs` may name, in pipeline order."""
    verifies: bool = False
    """Whether `type-check` runs on the input, and after each pass that changes it."""
    assumed: Collection[str] = ()
    """Prerequisites that are never scheduled."""

    def __post_init__(self) -> None:
        self.running = ""
        """The pass that started last, which is the one to blame for an exception."""
        self._reports = current_reports()
        self._round = ""
        self._done: set[str] = set()
        self._verified: list[object] | None = None

    def run(self, steps: Iterable[Step]) -> None:
        if self.verifies:
            self.verify()
        self._run_all(steps)

    def _run_all(self, steps: Iterable[Step]) -> None:
        for step in steps:
            match step:
                case When():
                    self._run_all(step.steps if step.condition(self.module) else step.otherwise)
                case While():
                    self._repeat(step)
                case IfChanged():
                    self._run_all(step.steps if self._run_pass(self._made(step.first)) else ())
                case _:
                    self._run_pass(self._made(step))

    def _made(self, step: str | ArgSpec | ModulePass) -> ModulePass:
        if isinstance(step, ArgSpec):
            return self._class(step.name).from_spec(step)
        return self._class(step)() if isinstance(step, str) else step

    def _repeat(self, loop: While) -> None:
        for number in takewhile(lambda _: loop.condition(self.module), count(1)):
            self._round = f" (round {number})"
            with timed(f"round {number}"):
                self._run_all(loop.steps)
        self._round = ""

    def _class(self, name: str) -> type[ModulePass]:
        if name not in self.known:
            raise UsageError(f"there is no pass '{name}'{did_you_mean(name, self.known)}")
        return self.known[name]()

    def _require(self, needs: Iterable[Step]) -> None:
        for need in needs:
            if isinstance(need, When):
                if not self._done.issuperset(need.steps) and need.condition(self.module):
                    self._require(need.steps)
            elif need not in self._done and need not in self.assumed:
                self._run_pass(self._class(str(need))(), is_implicit=True)

    def _run_pass(self, each: ModulePass, is_implicit: bool = False) -> bool | None:
        self._require(getattr(each, "needs", ()))
        with self._dumping(each, is_implicit):
            if isinstance(each, Group):
                with timed(each.name):
                    self._run_all(each.steps())
                return self._record(each)
            self.running = each.name
            with timed(each.name):
                if isinstance(each, CorePass):
                    changed = each.run(Symbols(self.module))
                else:
                    changed = each.apply(self.context, self.module)
            self._record(each)
            if self.verifies:
                self._verify_output(each)
            return changed

    def _record(self, each: ModulePass) -> None:
        """A pass keeps the work of those before it in the pipeline, up to any that it `undoes`.

        One from elsewhere may do anything.
        """
        if each.name in self.known and type(each) is self.known[each.name]():
            stop = getattr(each, "undoes", each.name)
            self._done.intersection_update(takewhile(stop.__ne__, self.known))
            self._done.add(each.name)
        else:
            self._done.clear()

    def verify(self) -> None:
        """Run `type-check`, unless the module is as it was at the last check."""
        with timed("(verify)"):
            if (fingerprint := _fingerprint(self.module)) != self._verified:
                self._class("type-check")().apply(self.context, self.module)
        self._verified = fingerprint
        self._done.add("type-check")

    def _verify_output(self, each: ModulePass) -> None:
        """An error is the pass's fault, unless it `specializes` code that only then shows one."""
        try:
            with warnings.catch_warnings(action="ignore", category=CompileWarning):
                self.verify()
        except CompileError as error:
            if getattr(each, "specializes", False):
                raise
            first = error.diagnostics[0]
            message = f"internal failure in pass '{each.name}': invalid IR: {first.message}"
            failure = Diagnostic("error", message, first.position, first.notes)
            raise InvalidOutput.of([failure]) from None

    @contextmanager
    def _dumping(self, each: ModulePass, is_implicit: bool) -> Iterator[None]:
        """Unless it is asked for by name, a prerequisite is shown only if it changes the IR."""
        reports, name = self._reports, each.name
        reports.ran.add(name)
        is_quiet = is_implicit and name not in (*reports.print_before, *reports.print_after)
        shows_before = reports.print_before_all or name in reports.print_before
        shows_changes = reports.print_after_change and not reports.print_after
        shows_after = reports.print_after_all or shows_changes or name in reports.print_after
        compares = is_quiet or reports.print_after_change
        before = self._text() if shows_before or (shows_after and compares) else ""
        if shows_before and not is_quiet:
            self._dump(f"Before {name}", before)
        try:
            yield
        except Exception:
            if reports.print_after_failure and not isinstance(each, Group):
                self._dump(f"After {name} Failed", self._text(may_be_invalid=True))
            raise
        after = self._text() if shows_after or (shows_before and is_quiet) else ""
        if shows_before and is_quiet and after != before:
            self._dump(f"Before {name}", before)
        if shows_after and not (compares and after == before):
            self._dump(f"After {name}", after)

    def _text(self, may_be_invalid: bool = False) -> str:
        generic = may_be_invalid or self._reports.print_op_generic
        return print_module(self.module, generic, self._reports.print_debuginfo)

    def _dump(self, title: str, text: str) -> None:
        self._reports.write(f"// -----// IR Dump {title}{self._round} //----- //\n{text}")


def _fingerprint(module: ModuleOp) -> list[object]:
    """Stays equal while the module is unchanged, and costs far less than checking it."""
    return [
        (op, op.parent, *op.operands, *op.successors, {**op.properties}, {**op.attributes}, values)
        for op in walk(module)
        for values in [[(value, value.type) for value in defined_values(op)]]
    ]
