"""`to_torch`: one autograd function that applies any `Layer`.

Its first input and output is the number of a *run* of the user's function. A derivative gets the
number that the call gave, so it finds that run's tape and log under any nesting of `vmap`.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch  # pyright: ignore[reportMissingImports]  (It is optional.)

from ...boundary.callbacks.session import Log
from ...frontend.foreign_arrays import as_numpy
from .calls import Call, Layer, Tape, whole_log
from .derivatives import Forward, Reverse


class _Run(NamedTuple):
    log: Log
    tape: Tape | None
    wanted: Sequence[int]
    """The inputs whose cotangents the tape gives."""


class _Use:
    """One application of a layer. `runs` belongs to the user's call, and lives with its graph."""

    def __init__(self, layer: Layer, runs: list[_Run], inputs: Sequence[torch.Tensor] = ()) -> None:
        self.layer, self.runs, self.has_grad = layer, runs, torch.is_grad_enabled()
        self.wanted = [at for at, each in enumerate(inputs) if self.has_grad and each.requires_grad]

    def outputs(self, number: int, arrays: list[np.ndarray]) -> tuple[int, Sequence[np.ndarray]]:
        layer = self.layer
        if not isinstance(layer, Call):
            run = self.runs[number]
            if isinstance(layer, Reverse) and isinstance(layer.inner, Call):
                tape = run.tape if layer.wanted == run.wanted else None
                return number, layer.run(arrays, run.log, tape)
            return number, layer.run(arrays, run.log)
        if self.wanted:
            outputs, tape, log = layer.run_taped(arrays, self.wanted)
        else:
            outputs, tape = layer.run(arrays, log := whole_log()), None
        self.runs.append(_Run(log, tape, self.wanted))
        return len(self.runs) - 1, outputs


class _Apply(torch.autograd.Function):
    @staticmethod
    def forward(use: _Use, run: torch.Tensor, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        arrays = [as_numpy(each.detach()) for each in inputs]
        # In the caller's mode, a global or captured tensor that requires grad is refused.
        with torch.set_grad_enabled(use.has_grad):
            number, outputs = use.outputs(int(run), arrays)
        tensors = (torch.from_numpy(np.require(each, None, ["C", "W", "O"])) for each in outputs)
        return torch.tensor(number, device="cpu"), *tensors

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.use, _, *tensors = inputs
        run, *outputs = output
        ctx.varying = [at for at, each in enumerate(outputs) if _is_inexact(each)]
        ctx.output_count = len(outputs)
        ctx.mark_non_differentiable(*(each for each in output if not _is_inexact(each)))
        ctx.save_for_backward(run, *tensors)
        ctx.save_for_forward(run, *tensors)

    @staticmethod
    def backward(ctx: Any, *given: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        (run, *inputs), seeds = ctx.saved_tensors, given[1:]
        wanted = [at for at, needs in enumerate(ctx.needs_input_grad[2:]) if needs]
        use = _Use(Reverse(ctx.use.layer, len(inputs), wanted, ctx.varying), ctx.use.runs)
        _, *slopes = _apply(use, run, *inputs, *(seeds[at] for at in ctx.varying))
        return None, None, *_spread(slopes, wanted, len(inputs))

    @staticmethod
    def jvp(ctx: Any, *given: Any) -> tuple[torch.Tensor | None, ...]:
        (run, *inputs), tangents = ctx.saved_tensors, given[2:]
        wanted = [at for at, each in enumerate(inputs) if _is_inexact(each)]
        use = _Use(Forward(ctx.use.layer, len(inputs), wanted, ctx.varying), ctx.use.runs)
        _, *slopes = _apply(use, run, *inputs, *(tangents[at] for at in wanted))
        return None, *_spread(slopes, ctx.varying, ctx.output_count)

    @staticmethod
    def vmap(info: Any, in_dims: Any, *args: Any) -> tuple[Any, Any]:
        use, *inputs = args
        if not info.batch_size:
            raise ValueError("a compiled layer cannot be mapped over an empty batch")

        def row(at: int) -> tuple[torch.Tensor, ...]:
            pairs = zip(inputs, in_dims[1:], strict=True)
            given = [each if axis is None else each.select(axis, at) for each, axis in pairs]
            return _apply(_Use(use.layer, use.runs, given[1:]), *given)

        columns = zip(*map(row, range(info.batch_size)), strict=True)
        outputs = tuple(torch.stack(column) for column in columns)
        return outputs, (0,) * len(outputs)


_apply: Callable[..., Any] = _Apply.apply


def _is_inexact(tensor: torch.Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()


def _spread(tensors: Sequence[torch.Tensor], places: Sequence[int], count: int) -> list[Any]:
    return [*map(dict(zip(places, tensors, strict=True)).get, range(count))]


def layer(f: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*args: Any, **kwargs: Any) -> Any:
        call, inputs = Call.of(f, args, kwargs, "torch")
        _, *outputs = _apply(_Use(call, [], inputs), torch.tensor(0, device="cpu"), *inputs)
        return call.rebuilt(outputs)

    @functools.wraps(f, updated=())
    def in_torch(*args: Any, **kwargs: Any) -> Any:
        # To disable `torch.compile` imports it, which is slow. So that waits until it is tracing.
        run = torch.compiler.disable(apply) if torch.compiler.is_compiling() else apply
        return run(*args, **kwargs)

    return in_torch
