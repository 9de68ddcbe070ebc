"""What the commands share: options, files, diagnostics and the exit status."""

import argparse
import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, NoReturn

from ..diagnostics import CompileWarning, Diagnostic, TanoakError, UsageError, with_deep_stack
from ..dialects.text import decode_source

_INTERRUPTED = 130


class Source(NamedTuple):
    name: str
    text: str


def read_source(path: str) -> Source:
    """A file, or standard input for `-`."""
    name = "<stdin>" if path == "-" else path
    try:
        data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}") from None
    return Source(name, decode_source(data, name))


def write_file(path: str | Path, data: bytes) -> None:
    try:
        Path(path).write_bytes(data)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> NoReturn:  # pyright: ignore[reportIncompatibleMethodOverride]
        from importlib.metadata import version

        print(f"{parser.prog} {version('tanoak')} (xDSL {version('xdsl')})")
        parser.exit()


def new_parser(
    command: str, description: str | None, loads_files: bool = True
) -> argparse.ArgumentParser:
    """A parser with the options that every command has."""
    parser = argparse.ArgumentParser(command, description=description, allow_abbrev=False)
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version and exit")
    parser.add_argument(
        "--color",
        choices=("auto", "always", "never"),
        default="auto",
        help="when to colour messages (default: on a terminal, unless NO_COLOR is set)",
    )
    if loads_files:
        parser.add_argument(
            "--load",
            action="append",
            default=[],
            metavar="FILE.py",
            help="first run a Python file, and take the dialects and passes that it defines",
        )
    return parser


def wants_colour(choice: str, stream: io.TextIOBase | object) -> bool:
    if choice != "auto":
        return choice == "always"
    terminal = isinstance(stream, io.TextIOBase) and stream.isatty()
    return terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def report(diagnostics: Iterable[Diagnostic], colour: str) -> None:
    for diagnostic in diagnostics:
        print(diagnostic.render(wants_colour(colour, sys.stderr)), file=sys.stderr)


@contextmanager
def collected_diagnostics() -> Iterator[list[Diagnostic]]:
    """Gather the block's warnings, each once, and the errors that end it."""
    diagnostics: list[Diagnostic] = []
    errors: Iterable[Diagnostic] = ()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", CompileWarning)
        try:
            yield diagnostics
        except TanoakError as error:
            errors = error.diagnostics
    found = (each.message.diagnostic for each in caught if isinstance(each.message, CompileWarning))
    diagnostics.extend(dict.fromkeys([*found, *errors]))


def has_errors(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(diagnostic.severity == "error" for diagnostic in diagnostics)


def describe_failure(error: BaseException) -> str:
    """One line about an exception that is not the user's fault."""
    if isinstance(error, RecursionError):
        return "the program is nested too deeply"
    if isinstance(error, MemoryError):
        return "out of memory"
    frame = error.__traceback__
    while frame is not None and frame.tb_next is not None:
        frame = frame.tb_next
    place = f" at {frame.tb_frame.f_code.co_filename}:{frame.tb_lineno}" if frame else ""
    return f"{type(error).__name__}{place}: {error}".removesuffix(": ")


def debugging() -> bool:
    """Whether internal failures should show Python's traceback."""
    return bool(os.environ.get("TANOAK_DEBUG"))


def run_command(body: Callable[[], int], colour: str) -> int:
    """Run `body` for its exit status, and turn whatever it raises into messages."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    atexit.register(gc.freeze)  # Python's last collections would take a fifth of a short command.
    status = 1
    with collected_diagnostics() as diagnostics:
        try:
            status = with_deep_stack(body)()
            sys.stdout.flush()
        except KeyboardInterrupt:
            os._exit(_INTERRUPTED)  # The body's thread may be in native code.
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except Exception as error:
            if isinstance(error, TanoakError) or debugging():
                raise
            raise TanoakError(None, f"internal failure: {describe_failure(error)}") from None
    report(diagnostics, colour)
    return status
