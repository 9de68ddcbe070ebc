"""PyTorch's tensors as arguments, and compiled functions as its layers."""

from dataclasses import dataclass

import numpy as np
import pytest
import tanoak

torch = pytest.importorskip("torch")

OFFSETS = torch.tensor([10.0, 20.0])


@dataclass
class Model:
    weights: torch.Tensor
    steps: int


@tanoak.jit
def step(model, batches):
    model.weights += OFFSETS * batches["x"][0]
    model.steps += 1
    return model.weights


def test_a_tensor_is_used_where_it_lies_and_autograd_learns_of_the_write():
    weights = torch.ones(2)
    product = (weights * torch.ones(2, requires_grad=True)).sum()
    model = Model(weights, 0)
    assert step(model, {"x": [torch.tensor([1.0, 2.0])]}) is weights is model.weights
    assert weights.tolist() == [11, 41] and model.steps == 1
    assert tanoak.ravel(model)[0].tolist() == [11, 41]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()


@pytest.mark.parametrize(
    ("tensor", "message"),
    [
        (torch.ones(2, requires_grad=True), "requires grad"),
        (torch.ones(2, device="meta"), "device 'meta'"),
        (torch.ones(2, dtype=torch.bfloat16), "torch.bfloat16"),
        (torch.ones(2).to_sparse(), "sparse"),
    ],
)
def test_a_tensor_that_cannot_be_used_is_named(tensor, message):
    with pytest.raises(TypeError, match=rf"batches\['x'\]\[0\]: .*{message}"):
        step(Model(torch.ones(2), 0), {"x": [tensor]})


def test_a_layer_passes_gradcheck_in_both_modes_and_at_second_order():
    @tanoak.to_torch
    def layer(model, k, picks):
        y = model.weights**model.steps * k
        return y, {"picked": y[picks[0]], "count": len(y)}

    def floats(weights, k):
        y, rest = layer(Model(weights, 3), k, picks=torch.tensor([1]))
        assert rest["count"].tolist() == 2
        return y, rest["picked"]

    inputs = [torch.tensor(x, dtype=torch.float64, requires_grad=True) for x in ([1, 2], 0.5)]
    assert floats(*inputs)[0].tolist() == [0.5, 4]
    assert torch.autograd.gradcheck(floats, inputs, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(floats, inputs)


def test_each_row_of_a_batch_runs_once_and_keeps_its_draw(capsys):
    rng = np.random.default_rng(0)

    def noisy(x, same):
        print("forward")
        return float(x * same * rng.normal())

    layer, x = tanoak.to_torch(noisy), torch.tensor([1.0, 2.0])
    slopes, values = torch.func.vmap(torch.func.grad_and_value(lambda x: layer(x, x)))(x)
    draws = torch.from_numpy(np.random.default_rng(0).normal(size=2)).float()
    torch.testing.assert_close((values, slopes), (x * x * draws, 2 * x * draws))
    assert capsys.readouterr().out == "forward\n" * 2


def test_a_captured_tensor_that_requires_grad_is_not_silently_a_constant():
    weight = torch.ones(2, requires_grad=True)
    with pytest.raises(TypeError, match="make it an argument"):
        tanoak.to_torch(lambda x: x @ weight)(torch.ones(2))
