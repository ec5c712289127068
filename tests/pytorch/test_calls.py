"""The operators of a package that pip built for the CPU model, against PyTorch's own."""

import threading

import pytest
import torch
from torch.testing import assert_close


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def normalised(x, gamma, epsilon=1e-6):
    scale = torch.rsqrt(x.float().square().mean(-1) + epsilon)
    return (x.float() * scale[..., None] * gamma.float()).to(x.dtype), scale


def test_schemas_have_the_specs_names_and_defaults(ops):
    assert str(ops.gate.default._schema) == "sample_ops::gate(Tensor x) -> Tensor"
    assert (
        str(ops.decay.default._schema) == "sample_ops::decay(Tensor(a0!)[] weights, Tensor[] grads, float rate) -> ()"
    )
    assert str(ops.accumulate.default._schema) == (
        'sample_ops::accumulate(Tensor(a0!) total, Tensor x, str sign="add", *, int weight, ScalarType? U=None)'
        " -> Tensor"
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_several_outputs_and_an_optional_input(ops, dtype):
    x, gamma = torch.randn(3, 5, 70).to(dtype), torch.randn(70).to(dtype)
    assert_close(ops.normalise(x, gamma), normalised(x, gamma))
    assert_close(ops.normalise(gamma=gamma, x=x, residual=x, epsilon=0.5), normalised(2 * x, gamma, 0.5))


def test_a_default_that_a_schema_cannot_hold(ops):
    x, gamma = torch.zeros(1, 8), torch.ones(8)
    assert_close(ops.normalise(x, gamma)[1], torch.tensor([1000.0]))
    assert_close(ops.normalise(x, gamma, limit=3.0)[1], torch.tensor([3.0]))


def test_a_row_that_cores_share_through_the_workspace(ops):
    x = torch.randn(1, 400_000)
    assert_close(ops.peak(x), x.amax(-1))


def test_list_attributes(ops):
    x = torch.randn(4, 5, 6)
    assert_close(ops.peak(x, [0, 2], True), x.amax((0, 2), keepdim=True))
    assert_close(ops.peak(x, axes=1), x.amax(1))


@pytest.mark.parametrize(
    "view",
    [lambda x: x.T, lambda x: x[1:, 2:], lambda x: x[::2, ::2], lambda x: x[:1].expand(3, 12), lambda x: x._neg_view()],
)
def test_an_input_that_is_not_contiguous(ops, view):
    x = view(torch.randn(8, 12))
    a, b = x.chunk(2, -1)
    y = ops.gate(x)
    assert y.is_contiguous()
    assert_close(y, torch.nn.functional.silu(a) * b)


def test_empty_tensors(ops):
    y, scale = ops.normalise(torch.empty(0, 4, 8), torch.ones(8))
    assert (y.shape, scale.shape) == ((0, 4, 8), (0, 4))
    weights = [torch.empty(0), torch.ones(3)]
    ops.decay(weights, [torch.empty(0), torch.ones(3)], 0.25)
    assert_close(weights[1], torch.full((3,), 0.75))


def test_an_update_in_place_returns_only_the_other_outputs(ops):
    total, x = torch.randn(4, 9), torch.randn(9)
    before, version = total.clone(), total._version
    assert_close(ops.accumulate(total, x, "subtract", weight=3), before)
    assert_close(total, before - 3 * x)
    assert total._version > version
    assert ops.accumulate(total, x, weight=1, U=torch.float16).dtype == torch.float16


def test_a_target_that_is_not_contiguous_changes_nothing_around_it(ops):
    whole = torch.randn(6, 10)
    wanted = whole.clone()
    wanted[1:, ::3].T.add_(2)
    ops.accumulate(whole[1:, ::3].T, torch.ones(()), weight=2)
    assert_close(whole, wanted)


def test_an_input_that_overlaps_the_target_is_read_as_it_was(ops):
    whole = torch.arange(50_000.0)
    wanted = whole[1:] + whole[:-1]
    ops.accumulate(whole[1:], whole[:-1], weight=1)
    assert_close(whole[1:], wanted)


@pytest.mark.parametrize("values", [[3, -1, 0, 5, -2], [-1, -2], []])
@pytest.mark.parametrize("dtype", [torch.float32, torch.int16])
def test_a_size_that_comes_from_the_data(ops, values, dtype):
    x = torch.tensor(values, dtype=dtype)
    assert_close(ops.positives(x), x[x > 0])


def test_long_lists_of_mixed_shapes(ops):
    weights = [torch.randn([index + 1, 2, 1, 3][: index % 4 + 1]) for index in range(30)]
    weights[5] = torch.randn(2, 6).T
    grads = [torch.randn_like(each) for each in weights]
    wanted = [weight - 0.5 * grad for weight, grad in zip(weights, grads, strict=True)]
    assert ops.decay(weights, grads, 0.5) is None
    assert_close(weights, wanted)


@pytest.mark.parametrize("device", ["cpu", "meta"])
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ops, new: ops.gate(new(2, 7)), r"gate: requires D % 2 == 0"),
        (lambda ops, new: ops.normalise(new(2, 8), new(8), epsilon=0.0), r"requires epsilon > 0"),
        (lambda ops, new: ops.normalise(new(2, 8), new(7)), r"gamma has shape \[7\], which does not match \[D\]"),
        (lambda ops, new: ops.normalise(new(2, 8).double(), new(8).double()), r"dtypes"),
        (lambda ops, new: ops.normalise(new(2, 8), new(8).bfloat16()), r"dtype"),
        (lambda ops, new: ops.peak(new(2, 8), [2]), r"axis 2 is out of range"),
        (lambda ops, new: ops.decay([new(2), new(2)], [new(2)], 1.0), r"lists"),
        (lambda ops, new: ops.accumulate(new(2), new(2), weight=1, U=torch.int32), r"dtypes"),
    ],
)
def test_a_bad_call_raises_with_the_specs_message(ops, device, call, message):
    with pytest.raises(RuntimeError, match=message):
        call(ops, lambda *shape: torch.ones(shape, device=device))


def test_targets_that_share_elements_are_refused(ops):
    weight = torch.ones(4)
    with pytest.raises(RuntimeError, match="shares memory"):
        ops.decay([weight, weight], [torch.ones(4), torch.ones(4)], 1.0)
    with pytest.raises(RuntimeError, match="single memory location"):
        ops.accumulate(weight.expand(2, 4), torch.ones(4), weight=1)
    assert weight.tolist() == [1, 1, 1, 1]


def test_asking_for_a_gradient_raises(ops):
    x = torch.randn(2, 8, requires_grad=True)
    y = ops.gate(x)
    with pytest.raises(RuntimeError, match="derivative for sample_ops::gate is not implemented"):
        (y.sum() + x.sum()).backward()
    with pytest.raises(RuntimeError, match="has no derivative"):
        ops.accumulate(x * 2, torch.ones(8), weight=1)
    with pytest.raises(RuntimeError, match="has no derivative"):
        ops.decay([torch.ones(2, 8)], [x], 1.0)
    with pytest.raises(RuntimeError, match="forward AD"):
        torch.func.jvp(ops.gate, (x.detach(),), (x.detach(),))


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_parameters_are_updated_where_no_gradient_is_recorded(ops, mode):
    weight = torch.nn.Parameter(torch.ones(4))
    with mode():
        own = torch.ones(4)
        ops.decay([weight, own], [torch.ones(4), torch.ones(4)], 0.5)
    assert weight.tolist() == own.tolist() == [0.5] * 4


def test_calls_from_several_threads(ops):
    inputs, results = [torch.randn(3, 40) for _ in range(4)], {}
    threads = [threading.Thread(target=lambda at=at: results.update({at: ops.peak(inputs[at])})) for at in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_close(results, {at: x.amax(-1) for at, x in enumerate(inputs)})
