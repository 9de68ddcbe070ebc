"""Checks a whole module, and reports every error in it.

Each op first passes its own verifier, then has its types checked for sense (`kinds`), then meets
its typing rule. A step passes over what an earlier one found wrong, so one mistake gives one error.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation
from xdsl.passes import ModulePass

from ....diagnostics import CompileError, Diagnostic, Note, with_deep_stack
from ....dialects import ad
from ....dialects.scopes import declarations
from ....dialects.symbols import Symbols, TypeDeclaration, symbol_name
from ....dialects.verification import check_modules, flaw_of
from ....dialects.walking import walk
from ..derive_types import DerivedTypes, located
from ..flatten_modules import FlattenModules, is_linked_and_flat
from ..link_prelude import link_imports
from ..monomorphize import refuse_growing_functions
from ..monomorphize.growth import refuse_growing_types
from . import call_rules, data_rules, upstream_rules
from .checker import AlreadyReported, Checker
from .dominance import dominance_errors
from .kinds import ALREADY_REPORTED, Flaw, written_types
from .stand_ins import stand_ins_for, standing_in

_RULES: dict[str, Callable[[Checker, Any], None]] = {
    **data_rules.RULES,
    **call_rules.RULES,
    **upstream_rules.RULES,
}

_DECLARATIONS = {"builtin.module", "func.func", "agg.struct", "adt.data", "ad.rule", "fn.import"}

_COVERED_ELSEWHERE = (
    "Operation using value defined out of its IsolatedFromAbove parent",
    "Expected arguments to have the same types as the function output",
)
"""What xDSL's verifiers say of faults that this pass explains better."""


@dataclass(frozen=True)
class TypeCheck(ModulePass):
    """Checks structure, dominance, kinds, types and the coverage of matches. It changes nothing.

    It accepts every stage of the pipeline, and ops that it does not know.
    """

    name = "type-check"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if errors := _errors_in(ctx, op):
            unique = dict.fromkeys(errors)
            raise CompileError.of(sorted(unique, key=lambda error: error.position or ()))


@with_deep_stack
def _errors_in(context: Context, module: ModuleOp) -> list[Diagnostic]:
    check_modules(module)
    errors = [*_duplicate_symbols(module), *dominance_errors(module)]
    if not is_linked_and_flat(module):
        module = module.clone()
        for op in link_imports(context, module):
            errors += dominance_errors(op)
        errors += _duplicate_symbols(module)
        FlattenModules().apply(context, module)

    symbols = Symbols(module)
    contents = {declaration: list(walk(declaration)) for declaration in module.ops}
    flaws = _flaws(op for ops in contents.values() for op in ops)
    stand_ins = stand_ins_for(symbols, flaws)
    for function, stand_in in stand_ins.items():
        for op in contents[function]:
            flaws.pop(op, None)
        contents[function] = list(walk(stand_in.function))
        for op, flaw in _flaws(contents[function]).items():
            flaws[op] = stand_in.types.respelt(flaw)
    errors += (Diagnostic.at(op, flaw) for op, flaw in flaws.items())

    errors += _duplicate_rules(op for op in module.ops if op not in flaws)
    checker = Checker(symbols, set(flaws))
    _check_declared_types(checker)
    try:
        for declaration, ops in contents.items():
            with standing_in(checker, declaration, stand_ins):
                _check_kinds(checker, ops[0], ops)
                _apply_rules(checker, ops)
        if not (errors or checker.errors):
            with _collecting(checker, module):
                refuse_growing_functions(checker.symbols)
    finally:
        if checker.derived is not None:
            checker.derived.withdraw()
    return errors + checker.errors


def _flaws(ops: Iterable[Operation]) -> dict[Operation, str]:
    flaws = ((op, flaw) for op in ops if (flaw := flaw_of(op)))
    return {op: flaw for op, flaw in flaws if not any(text in flaw for text in _COVERED_ELSEWHERE)}


def _duplicate_symbols(module: ModuleOp) -> Iterator[Diagnostic]:
    seen: dict[str, Operation] = {}
    for path, op in declarations(module):
        if (name := symbol_name(op)) is not None:
            first = seen.setdefault("::".join((*path, name)), op)
            if first is not op:
                note = Note(first, "first declared here")
                yield Diagnostic.at(op, f"@{name} is declared twice", note)


def _duplicate_rules(ops: Iterable[Operation]) -> Iterator[Diagnostic]:
    seen: dict[Attribute, Operation] = {}
    for op in ops:
        if isinstance(op, ad.RuleOp) and (first := seen.setdefault(op.function, op)) is not op:
            note = Note(first, "the first is here")
            yield Diagnostic.at(op, f"{op.function} has a rule already", note)


def _check_declared_types(checker: Checker) -> None:
    """Decide whether the declarations are sound enough to derive types from."""
    kinds = checker.kinds
    checker.errors += kinds.infinite_structs()
    types = [op for op in checker.symbols.module.ops if isinstance(op, TypeDeclaration)]
    sound = not checker.errors and not any(
        op in checker.malformed
        or any(any(kinds.flaws(type, kinds.variables_of(op))) for type in written_types(op))
        for op in types
    )
    if sound:
        with _collecting(checker, checker.symbols.module):
            refuse_growing_types(checker.symbols)
            checker.derived = DerivedTypes(checker.symbols)


def _check_kinds(checker: Checker, declaration: Operation, ops: list[Operation]) -> None:
    """A declaration reports each flaw once, however often it repeats the type."""
    bound = checker.kinds.variables_of(declaration)
    reported: set[Flaw] = {ALREADY_REPORTED}
    seen: set[int] = set()
    for op in ops:
        if op in checker.malformed:
            continue
        for type in written_types(op):
            if id(type) in seen:
                continue
            seen.add(id(type))
            for flaw in checker.kinds.flaws(type, bound):
                if flaw not in reported:
                    reported.add(flaw)
                    checker.report(op, flaw.message, *flaw.notes)
            if checker.kinds.summary(type).is_derived:
                with _collecting(checker, op):
                    checker.normal(type)


def _apply_rules(checker: Checker, ops: list[Operation]) -> None:
    if isinstance(ops[0], func.FuncOp):
        for op in ops[1:]:
            if op.name in _DECLARATIONS:
                checker.report(op, f"{op.name} must stand directly in a module")
    for op in ops:
        if (rule := _RULES.get(op.name)) is None or op in checker.malformed:
            continue
        if op.next_op is None and op.parent_op() in checker.malformed:
            continue  # A terminator's rule reads its parent.
        with _collecting(checker, op):
            rule(checker, op)


@contextmanager
def _collecting(checker: Checker, op: Operation) -> Iterator[None]:
    try:
        with located(op):
            yield
    except AlreadyReported:
        pass
    except CompileError as error:
        checker.errors += error.diagnostics
