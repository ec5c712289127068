import numpy as np
import pytest
from lowering.running import define, normal, on_both_chips, traffic
from numpy.testing import assert_allclose

import ascendgen

HEADS = {"q": "float16[B, H, S, D]", "k": "float16[B, G, L, D]", "v": "float16[B, G, L, E]"}
POSITIONS = "i, j = arange(S)[:, None], arange(L)\n"


def attention(logits, inputs=HEADS, **others):
    compute = f"{POSITIONS}scores = q @ k.mT\ny = cast(softmax({logits}), float16) @ v"
    return define(compute, inputs, {"y": "float32"}, require=["L > 0"], **others)


def heads(batch, count, shared, queries, keys, depth, width):
    shapes = (batch, count, queries, depth), (batch, shared, keys, depth), (batch, shared, keys, width)
    return {name: normal(shape, "float16", seed) for seed, (name, shape) in enumerate(zip("qkv", shapes, strict=True))}


def expected(inputs, logits):
    q, k, v = (inputs[name].astype("f8") for name in "qkv")
    x = logits(q @ k.swapaxes(-1, -2), np.arange(q.shape[-2])[:, None], np.arange(k.shape[-2]))
    with np.errstate(invalid="ignore"):
        weights = np.exp(x - x.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True) @ v


def agrees(run, wanted):
    assert_allclose(run.outputs["y"], wanted, atol=3e-3)


@on_both_chips
@pytest.mark.parametrize(
    "sizes",
    [(2, 2, 2, 150, 600, 24, 40), (1, 1, 1, 1, 1, 1, 1), (2, 5, 1, 3, 1300, 300, 1100), (1, 3, 3, 9, 5, 0, 7)],
)
def test_any_sizes_and_shared_heads(soc, sizes):
    inputs = heads(*sizes)
    agrees(attention("scores / 4").simulate(inputs, soc=soc), expected(inputs, lambda scores, i, j: scores / 4))


@on_both_chips
def test_a_cap_a_bias_and_a_window_which_leaves_some_rows_nothing(soc):
    logits = "where((j <= i - 3) & (i - j < window), 5 * tanh(scores / 5) + bias, -inf)"
    op = attention(logits, HEADS | {"bias": "float32[H, 1, L]"}, attrs={"window": "int"})
    inputs = heads(1, 2, 2, 700, 700, 8, 8) | {"bias": normal((2, 1, 700))}
    wanted = expected(
        inputs, lambda s, i, j: np.where((j <= i - 3) & (i - j < 90), 5 * np.tanh(s / 5) + inputs["bias"], -np.inf)
    )
    assert np.isnan(wanted[:, :, :3]).all()
    agrees(op.simulate(inputs, {"window": 90}, soc), wanted)


@pytest.mark.parametrize(
    "logits",
    [
        "where(j <= i, scores, -inf)",
        "scores + triu(full((S, L), -inf), 1)",
        "scores.masked_fill(~tril(ones((S, L), bool)), -inf) * 1.0",
    ],
)
def test_blocks_that_a_mask_rules_out_are_skipped_however_it_is_written(logits):
    inputs = heads(1, 1, 1, 256, 4096, 8, 8)
    run = attention(logits).simulate(inputs)
    agrees(run, expected(inputs, lambda scores, i, j: np.where(j <= i, scores, -np.inf)))
    assert traffic(run) < 256 * 4096 * 4  # less than the scores alone


def test_the_workspace_does_not_grow_with_the_scores():
    op = attention("scores")
    small, large = (op.simulate(heads(1, 24, 24, side, side, 8, 8)).stats.workspace_bytes for side in (512, 1024))
    assert 0 < small == large


def test_weights_may_be_float32_and_divided_last():
    compute = (
        "scores = q @ k.mT\ne = exp(scores - max(scores, -1, keepdims=True))\ny = (e @ v) / sum(e, -1, keepdims=True)"
    )
    op, inputs = define(compute, HEADS, {"y": "float32"}), heads(1, 2, 2, 20, 700, 8, 8)
    assert [key["params"]["SCH_MODE"] for key in op.keys()] == ["SCH_ATTEND"]
    assert_allclose(op.simulate(inputs).outputs["y"], expected(inputs, lambda scores, i, j: scores), atol=1e-5)


def test_weights_that_are_also_an_output_are_stored():
    compute = "p = softmax(q @ k.mT)\ny = cast(p, float16) @ v"
    op, inputs = define(compute, HEADS, {"y": "float32", "p": "float32"}), heads(1, 2, 2, 20, 70, 8, 8)
    run = op.simulate(inputs)
    agrees(run, expected(inputs, lambda scores, i, j: scores))
    assert_allclose(run.outputs["p"].sum(-1), 1, rtol=1e-5)


def test_a_mask_whose_positions_would_wrap_is_refused():
    op = attention("where(j <= i + ahead, scores, -inf)", attrs={"ahead": "int"})
    with pytest.raises(ascendgen.CallError, match="must fit in int32"):
        op.simulate(heads(1, 1, 1, 4, 4, 8, 8), {"ahead": 2**31 - 1})


def test_values_of_no_width():
    shapes = {"q": "float16[H, S, D]", "k": "float16[H, L, D]", "v": "float16[H, L, W]"}
    op = define("y = cast(softmax(q @ k.mT), float16) @ v", shapes, {"y": "float16[H, S, W]"})
    q, k, v = (np.ones(shape, "float16") for shape in [(2, 3, 4), (2, 5, 4), (2, 5, 0)])
    assert op.simulate({"q": q, "k": k, "v": v}).outputs["y"].shape == (2, 3, 0)
