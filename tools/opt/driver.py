"""Takes one piece of input through a list of passes."""

import shlex
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import StringIO

from xdsl.utils.exceptions import DiagnosticException, VerifyException
from xdsl.utils.target import Target

from ...diagnostics import CompileError, Diagnostic, TanoakError, UsageError, did_you_mean
from ...diagnostics.progress import showing_progress
from ...diagnostics.reports import timed
from ...dialects.text import parse_module, print_module
from ...passes.manager import InvalidOutput
from ...passes.pipeline import NAMES, pass_manager
from ..console import debugging, describe_failure
from ..pipelines import parse_passes
from ..registry import Registry, instantiate
from .c_targets import Object
from .targets import TARGETS, Llvm


class Driver:
    def __init__(self, options: Namespace, registry: Registry) -> None:
        self.options = options
        self.registry = registry
        self.passes = parse_passes(options.passes, registry)
        self.target: Target | None = None
        if options.target != "mlir":
            targets = instantiate("target", options.target, registry.targets(TARGETS))
            if len(targets) != 1:
                raise UsageError(f"-t takes one target, found {len(targets)}")
            self.target = targets[0]
            if options.print_debuginfo and isinstance(self.target, Llvm | Object):
                self.target = replace(self.target, line_tables=True)
        names = [each.name for each in self.passes]
        if self.target is not None or not set(names).isdisjoint(NAMES):
            names += NAMES  # They may run inside another.
        for name in (*options.print_before, *options.print_after):
            if name not in names:
                raise UsageError(f"no pass '{name}' is given to -p{did_you_mean(name, names)}")

    def process(self, name: str, text: str, first_line: int) -> str:
        """The output for `text`, which starts at `first_line` of the file `name`."""
        options = self.options
        context = self.registry.context(options.allow_unregistered_dialect)
        with timed("(parse)"):
            module = parse_module(text, name, context, first_line)
        verifies = options.verify_each and not options.disable_verify
        manager = pass_manager(module, context, verifies, ["type-check"] * options.disable_verify)
        with self._blaming(lambda: f"pass '{manager.running or 'type-check'}'", text):
            if not options.disable_verify:
                manager.verify()
            with showing_progress(name):
                manager.run(self.passes)
        with self._blaming(lambda: f"target '{options.target}'", text), timed("(write)"):
            if self.target is None:
                return print_module(module, options.print_op_generic, options.print_debuginfo)
            with showing_progress(name):
                self.target.emit(context, module, output := StringIO())
            return output.getvalue()

    @contextmanager
    def _blaming(self, culprit: Callable[[], str], text: str) -> Iterator[None]:
        """Turn any exception but a message to the user into one that names `culprit`."""
        try:
            yield
        except InvalidOutput as error:
            failure = error.diagnostics[0]
        except (TanoakError, BrokenPipeError):
            raise
        except Exception as error:
            if debugging():
                raise
            if isinstance(error, DiagnosticException) and not isinstance(error, VerifyException):
                raise CompileError(None, f"{culprit()} failed: {error}") from None
            cause = describe_failure(error)
            failure = Diagnostic("error", f"internal failure in {culprit()}: {cause}")
        else:
            return
        note = Diagnostic("note", self._write_reproducer(text))
        raise TanoakError.of([replace(failure, notes=(*failure.notes, note))])

    def _write_reproducer(self, text: str) -> str:
        """Save the input under the command that fails on it, and say where."""
        command = ["tanoak-opt", "%s", *(f"--load={file}" for file in self.options.load)]
        command += ["-p", ",".join(self.options.passes), "-t", self.options.target]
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
