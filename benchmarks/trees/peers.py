"""The TreeLSTM's loss and gradient in hand-written C and in PyTorch.

Each peer takes a model and trees, and gives a function that computes the loss and the gradient by
each array of `arrays(model)`.
"""

import ctypes
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

Step = Callable[[], tuple[float, list[np.ndarray]]]

_LAYERS = ("leaf", "node", "classifier")


def arrays(model: dict) -> list[np.ndarray]:
    return [
        model["embedding"],
        *(model[name][key] for name in _LAYERS for key in ("weights", "bias")),
    ]


def _aligned(size: int, dtype: np.dtype) -> np.ndarray:
    spare = np.zeros(size + 64, dtype)
    start = -spare.ctypes.data % 64 // spare.itemsize
    return spare[start : start + size]


def _compile(real: str, width: int) -> ctypes.CDLL:
    compiler, source = os.environ.get("CC", "cc"), Path(__file__).with_name("treelstm.c")
    flags = ["-O3", "-march=native", "-ffast-math", f"-DREAL={real}", f"-DH={width}"]
    with TemporaryDirectory() as folder:
        compiled, library = f"{folder}/treelstm.o", f"{folder}/treelstm.so"
        subprocess.run([compiler, *flags, "-fPIC", "-c", source, "-o", compiled], check=True)
        # Linking with -ffast-math would turn subnormals off for the whole process.
        subprocess.run([compiler, "-shared", compiled, "-lm", "-o", library], check=True)
        return ctypes.CDLL(library)


def _flatten(tree: dict, rows: list[list[int]]) -> list[list[int]]:
    if "Leaf" in tree:
        rows.append([*tree["Leaf"], -1, -1])
    else:
        label, *children = tree["Node"]
        rows.append([label, -1, *(len(_flatten(child, rows)) - 1 for child in children)])
    return rows


def c(model: dict, trees: list[dict]) -> Step:
    """It is compiled for one width, and keeps all its memory between calls."""
    labels, width = model["classifier"]["weights"].shape
    dtype = model["embedding"].dtype
    library = _compile("float" if dtype == np.float32 else "double", width)
    library.loss_and_gradient.restype = ctypes.c_double
    if labels > (most := ctypes.c_int.in_dll(library, "max_labels").value):
        raise ValueError(f"the C program takes at most {most} labels")
    flat = [_flatten(tree, []) for tree in trees]
    nodes, sizes = np.concatenate(flat, dtype=np.intc), np.array(list(map(len, flat)), np.intc)
    record_size = ctypes.c_int.in_dll(library, "record_size").value
    records = _aligned(record_size * int(sizes.max()), np.dtype(np.uint8))
    weights, slopes = (
        [_aligned(each.size, dtype).reshape(each.shape) for each in arrays(model)] for _ in range(2)
    )
    for copy, each in zip(weights, arrays(model), strict=True):
        copy[...] = each
    structs = [
        np.array([each.ctypes.data for each in side], np.uintp) for side in (weights, slopes)
    ]
    given = [*structs, labels, nodes, sizes, len(trees), records]
    arguments = [each if isinstance(each, int) else each.ctypes for each in given]

    def step(_alive: object = weights) -> tuple[float, list[np.ndarray]]:
        for slope in slopes:
            slope.fill(0)
        return library.loss_and_gradient(*arguments), slopes

    return step


def pytorch(model: dict, trees: list[dict]) -> Step:
    """Eager and recursive, on one thread. Lookups and the classifier serve all nodes at once."""
    import torch
    from torch.nn.functional import cross_entropy, linear

    torch.set_num_threads(1)
    weights = [torch.tensor(each, requires_grad=True) for each in arrays(model)]
    embedding, leaf, node, classifier = weights[0], weights[1:3], weights[3:5], weights[5:]
    rows = torch.tensor([row for tree in trees for row in _flatten(tree, [])])
    labels, words = rows[:, 0], rows[:, 1][rows[:, 1] >= 0]

    def step() -> tuple[float, list[np.ndarray]]:
        inputs, states = iter(embedding[words]), []

        def encode(tree: dict) -> tuple[torch.Tensor, torch.Tensor]:
            if "Leaf" in tree:
                i, o, u = linear(next(inputs), *leaf).chunk(3)
                c = i.sigmoid() * u.tanh()
            else:
                (left_h, left_c), (right_h, right_c) = map(encode, tree["Node"][1:])
                i, o, u, left, right = linear(torch.cat([left_h, right_h]), *node).chunk(5)
                c = i.sigmoid() * u.tanh() + left.sigmoid() * left_c + right.sigmoid() * right_c
            states.append(o.sigmoid() * c.tanh())
            return states[-1], c

        for tree in trees:
            encode(tree)
        scores = linear(torch.stack(states), *classifier)
        loss = cross_entropy(scores, labels, reduction="sum", ignore_index=-1)
        return loss.item(), [slope.numpy() for slope in torch.autograd.grad(loss, weights)]

    return step
