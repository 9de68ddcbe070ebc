"""The loss of an LSTM with diagonal weights that predicts the bits of a text's next character."""

import numpy as np
import tanoak

from . import Function


def sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


def advance(
    weight: np.ndarray, bias: np.ndarray, hidden: np.ndarray, cell: np.ndarray, x: np.ndarray
) -> None:
    """One step of one layer, in place. `weight` and `bias` have a row per gate."""
    forget = sigmoid(x * weight[0] + bias[0])
    admit = sigmoid(hidden * weight[1] + bias[1])
    emit = sigmoid(x * weight[2] + bias[2])
    change = np.tanh(hidden * weight[3] + bias[3])
    cell[:] = cell * forget + admit * change
    hidden[:] = emit * np.tanh(cell)


def loss(layers: np.ndarray, ends: np.ndarray, start: np.ndarray, text: np.ndarray) -> float:
    in_weight, out_weight, out_bias = ends[0], ends[1], ends[2]
    state, total = start.copy(), 0.0
    for t in range(len(text) - 1):
        x = text[t] * in_weight
        for i in range(len(layers)):
            advance(layers[i, 0], layers[i, 1], state[i, 0], state[i, 1], x)
            x = state[i, 0]
        scores = x * out_weight + out_bias
        total += np.sum(text[t + 1] * (scores - np.log(np.exp(scores).sum() + 2)))
    return -total / text[1:].size


def read(given: dict) -> tuple:
    names = "main_params", "extra_params", "state", "sequence"
    layers, ends, state, text = (np.array(given[name], float) for name in names)
    bits = text.shape[1]
    return layers.reshape(-1, 2, 4, bits), ends, state.reshape(-1, 2, bits), text


def write(slopes: tuple[np.ndarray, np.ndarray]) -> list[float]:
    return np.concatenate(slopes, axis=None).tolist()


FUNCTIONS = {
    "objective": Function(tanoak.jit(loss), read),
    "jacobian": Function(tanoak.grad(loss, wrt=("layers", "ends")), read, write),
}
