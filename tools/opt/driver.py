"""Takes one piece of input through a list of passes."""

import shlex
import sys
import tempfile
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from io import StringIO
from time import perf_counter

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import DiagnosticException, VerifyException
from xdsl.utils.target import Target

from ...diagnostics import CompileError, Diagnostic, TanoakError, UsageError, did_you_mean
from ...dialects.text import parse_module, print_module
from ...dialects.verification import verify_module
from ...passes.pipeline import run_passes
from ..console import debugging, describe_failure
from ..pipelines import first_to_need_types, verifies_input
from ..registry import Registry, instantiate
from .c_targets import Object
from .targets import TARGETS, Llvm


class Driver:
    def __init__(self, options: Namespace, registry: Registry) -> None:
        self.options = options
        self.registry = registry
        self.passes = instantiate("pass", ",".join(options.passes), registry.passes())
        self.target: Target | None = None
        if options.target != "mlir":
            targets = instantiate("target", options.target, registry.targets(TARGETS))
            if len(targets) != 1:
                raise UsageError(f"-t takes one target, found {len(targets)}")
            self.target = targets[0]
            if options.print_debuginfo and isinstance(self.target, Llvm | Object):
                self.target = replace(self.target, line_tables=True)
        self.seconds: defaultdict[str, float] = defaultdict(float)
        names = [each.name for each in self.passes]
        for name in options.print_after:
            if name not in names:
                raise UsageError(f"no pass '{name}' is given to -p{did_you_mean(name, names)}")

    def process(self, name: str, text: str, first_line: int) -> str:
        """The output for `text`, which starts at `first_line` of the file `name`."""
        context = self.registry.context(self.options.allow_unregistered_dialect)
        with self._timed("(parse)"):
            module = parse_module(text, name, context, first_line)
        if not verifies_input(self.passes):
            self._verify(module)
        typed = None if self.options.disable_verify else first_to_need_types(self.passes)
        for position, each in enumerate(self.passes):
            if position == typed:
                with self._timed("(verify)"):
                    run_passes(module, ["type-check"], context)
            with self._blaming(f"pass '{each.name}'", text, self.passes[: position + 1]):
                with self._timed(each.name):
                    each.apply(context, module)
                self._verify_output(module)
            if self.options.print_after_all or each.name in self.options.print_after:
                banner = f"// -----// IR Dump After {each.name} //----- //"
                print(banner, self._print(module), sep="\n", file=sys.stderr)
        with (
            self._blaming(f"target '{self.options.target}'", text, self.passes),
            self._timed("(write)"),
        ):
            if self.target is None:
                return self._print(module)
            self.target.emit(context, module, output := StringIO())
            return output.getvalue()

    def timing_report(self) -> str:
        total = sum(self.seconds.values())
        rows = [*self.seconds.items(), ("(total)", total)]
        return "\n".join(f"{time:9.4f} s {time / total:6.1%}  {name}" for name, time in rows)

    def _print(self, module: ModuleOp) -> str:
        return print_module(module, self.options.print_op_generic, self.options.print_debuginfo)

    def _verify(self, module: ModuleOp) -> None:
        if not self.options.disable_verify:
            with self._timed("(verify)"):
                verify_module(module)

    def _verify_output(self, module: ModuleOp) -> None:
        try:
            self._verify(module)
        except CompileError as error:
            raise _InvalidOutput(error.diagnostics[0]) from error

    @contextmanager
    def _timed(self, name: str) -> Iterator[None]:
        start = perf_counter()
        try:
            yield
        finally:
            self.seconds[name] += perf_counter() - start

    @contextmanager
    def _blaming(self, culprit: str, text: str, passes: Sequence[ModulePass]) -> Iterator[None]:
        """Turn any exception but a message to the user into one that names `culprit`."""
        try:
            yield
        except (TanoakError, BrokenPipeError):
            raise
        except Exception as error:
            if debugging():
                raise
            if isinstance(error, DiagnosticException) and not isinstance(error, VerifyException):
                raise CompileError(None, f"{culprit} failed: {error}") from None
            if isinstance(error, _InvalidOutput):
                position, cause = (
                    error.diagnostic.position,
                    f"invalid IR: {error.diagnostic.message}",
                )
            else:
                position, cause = None, describe_failure(error)
            note = Diagnostic("note", self._write_reproducer(text, passes))
            failure = Diagnostic(
                "error", f"internal failure in {culprit}: {cause}", position, (note,)
            )
            raise TanoakError.of([failure]) from None

    def _write_reproducer(self, text: str, passes: Sequence[ModulePass]) -> str:
        """Save the input under the command that fails on it, and say where."""
        command = ["tanoak-opt", "%s", *(f"--load={file}" for file in self.options.load)]
        command += ["-p", ",".join(map(str, passes)), "-t", self.options.target]
        try:
            path = self.options.reproducer
            if path is None:
                with tempfile.NamedTemporaryFile(
                    prefix="tanoak-", suffix=".mlir", delete=False
                ) as f:
                    path = f.name
            with open(path, "w", encoding="utf-8") as file:
                file.write(f"// RUN: {shlex.join(command)}\n{text}")
        except OSError as error:
            return f"cannot write a reproducer: {error.strerror}"
        return f"wrote a reproducer to {path}; set TANOAK_DEBUG=1 to see where the failure is"


class _InvalidOutput(Exception):
    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic.render())
        self.diagnostic = diagnostic
