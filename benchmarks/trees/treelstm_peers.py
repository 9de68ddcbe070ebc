"""The TreeLSTM's loss and gradient in hand-written C, Enzyme, JAX and PyTorch.

Each peer takes a model and trees, and gives a function that computes the loss, then the gradient by
each array of `arrays(model)`. Only PyTorch can follow the recursion; the others get flat nodes.
"""

import ctypes
from collections.abc import Callable
from pathlib import Path

import numpy as np
from foreign import c_library, configured_jax, enzyme_call, jax_call

from .levels import Levels

Step = Callable[[], list]

_HERE = Path(__file__).parent
_C_TYPES = {"float32": "float", "float64": "double"}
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


def _flatten(tree: dict, rows: list[list[int]]) -> list[list[int]]:
    if "Leaf" in tree:
        rows.append([*tree["Leaf"], -1, -1])
    else:
        label, *children = tree["Node"]
        rows.append([label, -1, *(len(_flatten(child, rows)) - 1 for child in children)])
    return rows


def _flat(trees: list[dict]) -> tuple[np.ndarray, np.ndarray]:
    """Each node's label, word and children, numbered within its tree; and each tree's size."""
    flat = [_flatten(tree, []) for tree in trees]
    return np.concatenate(flat, dtype=np.intc), np.array(list(map(len, flat)), np.intc)


def c(model: dict, trees: list[dict]) -> Step:
    """It is compiled for one width, and keeps all its memory between calls."""
    labels, width = model["classifier"]["weights"].shape
    dtype = model["embedding"].dtype
    library = c_library(_HERE / "treelstm.c", REAL=_C_TYPES[dtype.name], H=width)
    library.loss_and_gradient.restype = ctypes.c_double
    if labels > (most := ctypes.c_int.in_dll(library, "max_labels").value):
        raise ValueError(f"the C program takes at most {most} labels")
    nodes, sizes = _flat(trees)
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

    def step(_alive: object = weights) -> list:
        for slope in slopes:
            slope.fill(0)
        return [library.loss_and_gradient(*arguments), *slopes]

    return step


def enzyme(model: dict, trees: list[dict]) -> Step:
    """It is compiled for one width, and differentiates one tree at a time."""
    (nodes, sizes), weights = _flat(trees), arrays(model)
    labels, width = model["classifier"]["weights"].shape
    macros = {"H": width, "LABELS": labels, "WORDS": len(weights[0]), "TREES": len(trees)}
    macros |= {"REAL": _C_TYPES[weights[0].dtype.name], "MOST_NODES": sizes.max()}
    packed = np.concatenate(weights, axis=None)
    outputs, source = [np.zeros(()), packed], _HERE / "treelstm.cpp"
    call = enzyme_call(source, "loss_and_gradient", outputs, packed, nodes, sizes, **macros)
    ends = np.cumsum([each.size for each in weights])
    places = [(end - each.size, end, each.shape) for end, each in zip(ends, weights, strict=True)]

    def step() -> list:
        loss, slope = map(np.asarray, call())
        return [loss, *(slope[start:end].reshape(shape) for start, end, shape in places)]

    return step


def batched_jax(model: dict, trees: list[dict]) -> Step:
    """Nodes of one height, from all trees, share a product. It is compiled for these trees."""
    jax = configured_jax()
    jnp, sigmoid = jax.numpy, jax.nn.sigmoid
    nodes, sizes = _flat(trees)
    first = np.repeat(np.cumsum(sizes) - sizes, sizes)[:, None]
    levels = Levels(np.where(nodes[:, 2:] < 0, -1, nodes[:, 2:] + first))
    labels, words = nodes[:, 0], nodes[levels.leaves, 1]

    def loss(weights: list) -> float:
        embedding, leaf, leaf_bias, node, node_bias, classifier, classifier_bias = weights

        def states(i, o, u, kept):
            c = sigmoid(i) * jnp.tanh(u) + kept
            return jnp.stack([sigmoid(o) * jnp.tanh(c), c], axis=1)

        def join(left, right, _):
            z = jnp.concatenate([left[:, 0], right[:, 0]], axis=1) @ node.T + node_bias
            i, o, u, f, g = jnp.split(z, 5, axis=1)
            return states(i, o, u, sigmoid(f) * left[:, 1] + sigmoid(g) * right[:, 1])

        leaves = states(*jnp.split(embedding[words] @ leaf.T + leaf_bias, 3, axis=1), 0)
        scores = levels.fold(leaves, join)[:, 0] @ classifier.T + classifier_bias
        right = jax.nn.one_hot(labels, len(classifier), dtype=scores.dtype)
        return -jnp.sum(right * jax.nn.log_softmax(scores))

    return jax_call(
        lambda weights: jax.tree.leaves(jax.value_and_grad(loss)(weights)), arrays(model)
    )


def pytorch(model: dict, trees: list[dict]) -> Step:
    """Eager and recursive, on one thread. Lookups and the classifier serve all nodes at once."""
    import torch
    from torch.nn.functional import cross_entropy, linear

    torch.set_num_threads(1)
    weights = [torch.tensor(each, requires_grad=True) for each in arrays(model)]
    embedding, leaf, node, classifier = weights[0], weights[1:3], weights[3:5], weights[5:]
    rows = torch.tensor(_flat(trees)[0]).long()
    labels, words = rows[:, 0], rows[:, 1][rows[:, 1] >= 0]

    def step() -> list:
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
        return [loss.item(), *(slope.numpy() for slope in torch.autograd.grad(loss, weights))]

    return step
