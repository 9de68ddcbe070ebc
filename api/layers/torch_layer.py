"""`to_torch`: one autograd function that applies any `Layer`."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from ...frontend.foreign_arrays import as_numpy
from .calls import Call, Forward, Layer, Reverse, Tape


class _Use:
    """One application of a layer. It keeps the tape, if the `wanted` inputs are to have one."""

    def __init__(self, layer: Layer, wanted: Sequence[int] = ()) -> None:
        self.layer, self.wanted = layer, wanted
        self.is_grad_enabled = torch.is_grad_enabled()
        self.tape: Tape | None = None


class _Apply(torch.autograd.Function):
    @staticmethod
    def forward(use: _Use, *inputs: torch.Tensor) -> tuple[torch.Tensor, ...]:
        arrays = [as_numpy(each.detach()) for each in inputs]
        # In the caller's mode, a global or captured tensor that requires grad is refused.
        with torch.set_grad_enabled(use.is_grad_enabled):
            if use.wanted and isinstance(use.layer, Call):
                outputs, use.tape = use.layer.run_taped(arrays, use.wanted)
            else:
                outputs = use.layer.run(arrays)
        return tuple(torch.from_numpy(np.require(each, requirements="CWO")) for each in outputs)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.use, *tensors = inputs
        ctx.varying = [at for at, each in enumerate(output) if _is_inexact(each)]
        ctx.output_count = len(output)
        ctx.mark_non_differentiable(*(each for each in output if not _is_inexact(each)))
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors)

    @staticmethod
    def backward(ctx: Any, *seeds: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        inputs, use = ctx.saved_tensors, ctx.use
        wanted = [at for at, needs in enumerate(ctx.needs_input_grad[1:]) if needs]
        reverse = Reverse(use.layer, len(inputs), wanted, ctx.varying)
        reverse.tape = use.tape if wanted == use.wanted else None
        slopes = _apply(_Use(reverse), *inputs, *(seeds[at] for at in ctx.varying))
        return None, *map(dict(zip(wanted, slopes, strict=True)).get, range(len(inputs)))

    @staticmethod
    def jvp(ctx: Any, *given: Any) -> tuple[torch.Tensor | None, ...]:
        inputs, tangents = ctx.saved_tensors, given[1:]
        wanted = [at for at, each in enumerate(inputs) if _is_inexact(each)]
        forward = Forward(ctx.use.layer, len(inputs), wanted, ctx.varying)
        slopes = _apply(_Use(forward), *inputs, *(tangents[at] for at in wanted))
        return tuple(map(dict(zip(ctx.varying, slopes, strict=True)).get, range(ctx.output_count)))

    @staticmethod
    def vmap(info: Any, in_dims: Any, use: _Use, *inputs: torch.Tensor) -> tuple[Any, Any]:  # pyright: ignore[reportIncompatibleMethodOverride]
        if not info.batch_size:
            raise ValueError("a compiled layer cannot be mapped over an empty batch")
        layer, axes = use.layer, in_dims[1:]
        if isinstance(layer, Reverse) and any(axis is not None for axis in axes[: layer.count]):
            layer = copy.copy(layer)
            layer.tape = None

        def row(at: int) -> tuple[torch.Tensor, ...]:
            pairs = zip(inputs, axes, strict=True)
            given = [each if axis is None else each.select(axis, at) for each, axis in pairs]
            return _apply(_Use(layer, _needing_grad(given)), *given)

        columns = zip(*map(row, range(info.batch_size)), strict=True)
        outputs = tuple(torch.stack(column) for column in columns)
        return outputs, (0,) * len(outputs)


_apply: Callable[..., tuple[torch.Tensor, ...]] = _Apply.apply  # pyright: ignore[reportAssignmentType]


def _is_inexact(tensor: torch.Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()


def _needing_grad(inputs: Sequence[torch.Tensor]) -> list[int]:
    return [at for at, each in enumerate(inputs) if each.requires_grad and torch.is_grad_enabled()]


def layer(f: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(f, updated=())
    def in_torch(*args: Any, **kwargs: Any) -> Any:
        call, inputs = Call.of(f, args, kwargs, "torch")
        outputs = _apply(_Use(call, _needing_grad(inputs)), *inputs)
        return call.rebuilt(outputs)

    return in_torch
