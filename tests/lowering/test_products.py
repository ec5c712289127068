import ml_dtypes
import numpy as np
import pytest
from lowering.running import define, on_both_chips, whole
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal


@on_both_chips
@pytest.mark.parametrize("dtype", ["float16", ml_dtypes.bfloat16, "float32", "int8"])
def test_products_of_any_size(soc, dtype):
    name = np.dtype(dtype).name
    wide = "int32" if name == "int8" else "float32"
    op = define(f"y = cast(a, {wide}) @ cast(b, {wide})", {"a": f"{name}[M, K]", "b": f"{name}[K, N]"}, {"y": wide})
    for m, k, n in [(33, 47, 19), (1, 600, 300), (300, 520, 270), (3, 70_001, 2), (2, 3, 70_001), (0, 4, 4), (4, 0, 4)]:
        a, b = whole((m, k), dtype, -2, 2), whole((k, n), dtype, -2, 2, seed=1)
        assert_array_equal(op.simulate({"a": a, "b": b}, soc=soc).outputs["y"], a.astype("f8") @ b.astype("f8"))


@on_both_chips
def test_transposed_operands_and_a_shared_batch_are_not_copied(soc):
    op = define("y = a.mT @ b.T", {"a": "float16[B, K, M]", "b": "float16[N, K]"}, {"y": "float32"})
    a, b = whole((3, 40, 24), "float16"), whole((50, 40), "float16", seed=1)
    run = op.simulate({"a": a, "b": b}, soc=soc)
    assert_array_equal(run.outputs["y"], a.astype("f8").swapaxes(1, 2) @ b.T)
    assert run.stats.gm_write_bytes == run.outputs["y"].nbytes


@on_both_chips
def test_work_before_and_after_a_product(soc):
    op = define(
        "z = relu(x @ cast(w * scale, float16) + bias)\ny = z - max(z, axis=1, keepdims=True)",
        {"x": "float16[M, K]", "w": "int8[K, N]", "scale": "float16[N]", "bias": "float32[N]"},
        {"y": "float32"},
    )
    x, w = whole((1500, 200), "float16", -2, 2), whole((200, 700), "int8")
    scale, bias = whole(700, "float16", 1, 3), whole(700)
    z = np.maximum(x.astype("f8") @ (w * scale.astype("f8")) + bias, 0)
    y = op.simulate({"x": x, "w": w, "scale": scale, "bias": bias}, soc=soc).outputs["y"]
    assert_array_equal(y, z - z.max(1, keepdims=True))


@on_both_chips
def test_ragged_groups_may_be_empty_and_leave_rows_over(soc):
    inputs = {"x": "float16[M, K]", "w": "float16[G, K, N]", "sizes": "int32[G]"}
    op = define("y = ragged_dot(x, w, sizes)", inputs, {"y": "float32"})
    x, w = whole((300, 40), "float16"), whole((3, 40, 33), "float16", seed=1)
    y = op.simulate({"x": x, "w": w, "sizes": np.array([7, 0, 280], "int32")}, soc=soc).outputs["y"]
    assert_array_equal(y, np.concatenate([x[:7].astype("f8") @ w[0], x[7:287].astype("f8") @ w[2], np.zeros((13, 33))]))


@on_both_chips
def test_a_convolution_does_not_store_its_windows(soc):
    op = define(
        'y = einsum("fcij,nchwij->nfhw", w, sliding_window_view(x, (5, 5), axis=(2, 3)))',
        {"x": "float16[N, C, H, W]", "w": "float16[F, C, 5, 5]"},
        {"y": "float32"},
    )
    x, w = whole((2, 32, 20, 24), "float16", -2, 2), whole((8, 32, 5, 5), "float16", -2, 2)
    run = op.simulate({"x": x, "w": w}, soc=soc)
    windows = sliding_window_view(x, (5, 5), axis=(2, 3))
    assert_array_equal(run.outputs["y"], np.einsum("fcij,nchwij->nfhw", w.astype("f8"), windows))
    assert run.stats.gm_write_bytes < windows.nbytes / 2


def test_a_product_in_a_loop():
    compute = "y = real(h)\nfor t in range(L):\n    y = clip(cast(y, float16) @ w + x[t], -4, 4)"
    op = define(compute, {"x": "float32[L, B, D]", "h": "float16[B, D]", "w": "float16[D, D]"}, {"y": "float32"})
    x, h, w = whole((11, 3, 20)), whole((3, 20), "float16"), whole((20, 20), "float16", -1, 1)
    y = h.astype("f8")
    for step in x:
        y = np.clip(y @ w + step, -4, 4)
    run = op.simulate({"x": x, "h": h, "w": w})
    assert_array_equal(run.outputs["y"], y)
