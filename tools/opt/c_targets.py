"""`-t header` and `-t object`. They take the same options, so that one list serves both."""

from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.target import Target

from ...diagnostics import UsageError
from ...dialects.wrt import wrt_entries
from ...passes.pipeline import CHECKED, run_passes


@dataclass(frozen=True)
class _CTarget(Target):
    prefix: str = "tk"
    entries: tuple[str, ...] = ()
    gradient: tuple[str, ...] = ()
    differentiate: tuple[str, ...] = ()
    vjp: tuple[str, ...] = ()
    jvp: tuple[str, ...] = ()
    cpu: str = "baseline"
    fast_math: bool = False
    line_tables: bool = False

    def select(self, ctx: Context, module: ModuleOp) -> None:
        """Add the derivatives that are asked for, and keep the functions that are."""
        from ...passes.support.entries import Kind, add_entry, keep_only

        run_passes(module, CHECKED, ctx)
        requests: dict[Kind, tuple[str, ...]] = {
            "gradient": self.gradient,
            "differentiate": self.differentiate,
            "vjp": self.vjp,
            "jvp": self.jvp,
        }
        added: list[str] = []
        for kind, texts in requests.items():
            for text in texts:
                function, _, wrt = text.rpartition(":")
                if not function:
                    raise UsageError(f"expected {kind}=\"FUNCTION:WRT\", found '{text}'")
                added.append(add_entry(module, function, kind, wrt_entries(wrt)))
        if self.entries:
            keep_only(module, [*self.entries, *added])


@dataclass(frozen=True)
class Header(_CTarget):
    """The C and C++ header for `-t object`."""

    name = "header"

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        from ...backend.c import c_header

        self.select(ctx, module)
        output.write(c_header(module, self.prefix))


@dataclass(frozen=True)
class Object(_CTarget):
    """An object file that needs only the C library."""

    name = "object"

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        from ...backend.c import c_object, target_named

        target = target_named(self.cpu)
        self.select(ctx, module)
        code = c_object(module, target, self.prefix, self.fast_math, self.line_tables)
        output.write(code.decode(errors="surrogateescape"))
