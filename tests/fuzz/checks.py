"""Compiles a program's gradient and its forward derivative, and compares them with the oracle's."""

import copy
import traceback
from collections import Counter
from contextlib import contextmanager
from functools import cache, partial
from unittest.mock import patch

from fuzzing import Failure, tiny_chunks, tiny_forests, watched_native_code
from running import assert_close
from tanoak.api.native import NativeFunction
from tanoak.api.running import checked_copy, executable
from tanoak.authoring import run_pipeline
from tanoak.backend.interpreter import Interpreter
from tanoak.backend.native import compile_module
from tanoak.boundary.guesses import STRAY_NAN
from tanoak.diagnostics import RunError, with_deep_stack
from tanoak.dialects import core
from tanoak.dialects.symbols import Symbols
from tanoak.dialects.text import new_context, parse_module, print_module
from tanoak.passes.optimize.simplify import inlining
from tanoak.passes.pipeline import CONTRACTIONS, FIRST_ORDER, STRUCTURED, LowerToNative, run_passes
from tanoak.passes.source.derive_types import DerivedTypes
from tanoak.passes.source.kernels import with_results, written_by
from tanoak.passes.support.emitter import Emitter
from tanoak.passes.support.entries import keep_only
from tanoak.passes.support.structure import Loop

PERIODS = {
    "native": 2,
    "fast_math": 5,
    "batched": 7,
    "kernel": 9,
    "rewrites": 8,
    "each_pass": 101,
    "threads": 6,
}

_BEFORE_DERIVATIVES = (*FIRST_ORDER, *STRUCTURED, *CONTRACTIONS, "lower-to-core", "simplify")
_STAGES = (*_BEFORE_DERIVATIVES, "differentiate", "optimize-loops", "place-refcounts")
_SWEEPS = ("forward", "reverse")


class _Failed(Exception):
    pass


@contextmanager
def _stage(name):
    try:
        yield
    except _Failed:
        raise
    except Exception as error:
        raise _Failed(Failure(name, type(error).__name__, traceback.format_exc(-6))) from None


def _compare(case, entries, function, stage):
    """`function` takes an entry and its arguments. Gives how many calls met a stray NaN."""
    strays = 0
    for call in (call for call in case.calls if call.entry in entries):
        arguments = copy.deepcopy(call.arguments)
        with _stage(f"@{call.entry} {stage}"):
            try:
                results = function(call.entry, arguments)
            except RunError as error:
                if error.kind == STRAY_NAN:
                    assert_close(arguments, call.arguments, 0, 0)
                    strays += 1
                elif call.results is not None or error.kind != "IndexError":
                    raise
                continue
            assert call.results is not None, "an index out of bounds passed"
            assert_close([results, arguments], [call.results, call.left], *[case.tolerance] * 2)
    return strays


def _compiled(module, fast_math):
    with _stage("compiling natively"):
        library = compile_module(module, fast_math)
    function_named = cache(partial(NativeFunction, module, library))

    def call(entry, arguments):
        function, untouched = function_named(entry), copy.deepcopy(arguments)
        results = function(*arguments)
        assert not (leaked := function.live_allocations(*untouched)), f"{leaked} objects leaked"
        return results

    return call


def _check_each_pass(case):
    with _stage("checking inside lower-to-native"):
        run_pipeline(case.text, "lower-to-native")
    module = parse_module(case.text)
    for name in _STAGES:
        with _stage(name):
            run_passes(module, [name])
            module = parse_module(print_module(module))
            run_passes(module, ["type-check"])
            if name in _BEFORE_DERIVATIVES:
                value = executable(module, "value", backend="interpreter")
                _compare(case, ["value"], lambda _, x, value=value: value(x), f"after {name}")
            else:
                _compare(case, ["value", *_SWEEPS], Interpreter(module).call, f"after {name}")


def _check_pipeline(case, native, fast_math, on_nan=""):
    """Gives how many calls met a stray NaN."""
    with _stage("parsing"):
        module = parse_module(case.text)
    with _stage("lower-to-native"):
        keep_only(module, _SWEEPS)
        LowerToNative(on_nan).apply(new_context(), module)
    strays = _compare(case, _SWEEPS, Interpreter(module).call, "after lower-to-native")
    if native:
        strays += _compare(case, _SWEEPS, _compiled(module, fast_math), "natively")
    if _reverse_shared_loops(module):
        _compare(case, _SWEEPS, Interpreter(module).call, "with shared loops run backwards")
    return strays


def _reverse_shared_loops(module):
    """A short loop ends before a second thread joins in, so this shows what a race would."""
    marks = [op for op in module.walk() if isinstance(op, core.WorkshareOp)]
    for mark in marks:
        loop, emit = Loop(mark.parent_op()), Emitter.before(mark)
        uses = list(loop.counter.uses)
        mirrored = emit.sub(emit.sub(loop.count, emit.index(1)), loop.counter)
        is_proven = emit.compare("ne", mark.operands[0], emit.index(0))
        counter = emit.select(is_proven, mirrored, loop.counter)
        for use in uses:
            use.operation.operands[use.index] = counter
    return bool(marks)


def _check_rewrites(case):
    with _stage("rewriting the source"):
        text = print_module(run_pipeline(case.text, "canonicalize,inline,symbol-dce"))
    # As in MLIR, an unused read is dropped even if it is out of bounds.
    calls = [call for call in case.calls if call.results is not None]
    _check_pipeline(case._replace(text=text, calls=calls), native=False, fast_math=False)


def _check_as_kernel(case):
    with _stage("finding what the kernel writes"):
        symbols = Symbols(checked_copy(parse_module(case.kernel.text)))
        kernel = symbols.function("kernel")
        (written,) = written_by(symbols, [kernel])
        for call in (call for call in case.calls if call.results is not None):
            for position in set(range(len(kernel.args) - 1)).difference(written):
                assert_close(call.arguments[position], call.left[position], 0, 0)
        *outputs, _cell = with_results(DerivedTypes(symbols), kernel).get_return_op().operands
    text = case.kernel.with_entries([each.index for each in outputs])
    _check_pipeline(case._replace(text=text), native=False, fast_math=False)


@with_deep_stack
def check(
    case,
    native=False,
    fast_math=False,
    batched=False,
    kernel=False,
    rewrites=False,
    each_pass=False,
    threads=False,
):
    """The first failure, or else counts. The interpreter always runs the pipeline's output."""
    native = native or threads
    small = inlining.SMALL if case.inlines else 0
    try:
        with (
            patch.object(inlining, "SMALL", small),
            watched_native_code(),
            tiny_chunks(threads),
            tiny_forests(),
        ):
            if each_pass:
                _check_each_pass(case)
            if kernel:
                _check_as_kernel(case)
            if rewrites:
                _check_rewrites(case)
            if batched:
                case = case._replace(text=case.stacked_text)
            on_nan = STRAY_NAN if fast_math else ""
            if retried := _check_pipeline(case, native, fast_math, on_nan) > 0:
                with _stage("compiling again"):
                    assert fast_math and not _check_pipeline(case, native, fast_math)
    except _Failed as failed:
        return failed.args[0]
    done = Counter(
        native=native, fast_math=fast_math, batched=batched, kernel=kernel, each_pass=each_pass
    )
    return Counter(clean=1, retried=retried, rewrites=rewrites, threads=threads) + done
