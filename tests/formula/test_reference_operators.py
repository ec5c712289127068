"""The five reference operators against plain loops and worked values, on their edge cases."""

import itertools
import math
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import ascendgen

inf, nan = math.inf, math.nan


def load(name):
    return ascendgen.load(Path(__file__).parents[2] / "specs" / f"{name}.yaml")


def test_add_v2_wraps_and_does_not_broadcast():
    add = load("add_v2")
    x = np.array([32767, -32768], np.int16)
    assert add.evaluate({"x1": x, "x2": x})["y"].tolist() == [-2, 0]
    assert add.evaluate({"x1": x[:0], "x2": x[:0]})["y"].shape == (0,)
    with pytest.raises(ascendgen.CallError, match="does not match"):
        add.evaluate({"x1": x, "x2": x[:1]})
    with pytest.raises(ascendgen.CallError, match="no variant"):
        add.evaluate({"x1": x, "x2": x.astype(np.int32)})


def weight(d, row, distance, p):
    sign = (d > 0) - (d < 0)
    if p in (1, inf):
        return sign if p == 1 or abs(d) == max(map(abs, row)) else 0
    return 0 if distance == 0 or d == 0 else sign * abs(d) ** (p - 1) / distance ** (p - 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("p", [0.5, 1, 1.5, 2, 3, inf])
def test_cdist_grad_with_ties_and_zero_distances(p, dtype):
    rng = np.random.default_rng(0)
    x1, x2, grad = (rng.integers(-2, 3, shape).astype(dtype) for shape in [(2, 4, 3), (2, 5, 3), (2, 4, 5)])
    x2[:, 0] = x1[:, 0]
    distances = np.linalg.norm((x1[:, :, None] - x2[:, None]).astype(float), p, axis=-1).astype(dtype)
    expected = np.zeros(x1.shape)
    for b, i, j, m in np.ndindex(2, 4, 5, 3):
        row = (x1[b, i] - x2[b, j]).tolist()
        expected[b, i, m] += float(grad[b, i, j]) * weight(row[m], row, float(distances[b, i, j]), p)
    inputs = {"grad_output": grad, "x1": x1, "x2": x2, "cdist_result": distances}
    result = load("cdist_grad").evaluate(inputs, {"p": p})["grad_x1"]
    assert result.dtype == dtype
    np.testing.assert_allclose(result, expected, rtol=np.finfo(dtype).eps, atol=1e-12)


def test_cdist_grad_refuses_p_zero():
    inputs = dict.fromkeys(["grad_output", "x1", "x2", "cdist_result"], np.ones((1, 1), np.float32))
    with pytest.raises(ascendgen.CallError, match="p > 0"):
        load("cdist_grad").evaluate(inputs, {"p": 0})


@pytest.mark.parametrize("precision", ["exact", "working"])
def test_upsample_picks_neighbours_in_float32(precision):
    upsample = load("upsample_nearest3d")

    def sources(extent, wanted, scale=0.0):
        x = np.arange(extent, dtype=np.float64).reshape(1, 1, 1, 1, -1)
        return upsample.evaluate({"x": x}, {"output_size": [1, 1, wanted], "scale_w": scale}, precision)["y"].ravel()

    assert sources(26, 22)[11] == 12
    assert sources(10, 34, scale=3.4)[17] == 4
    for extent, wanted in itertools.product(range(1, 40, 3), range(1, 60, 7)):
        step = np.float32(extent) / np.float32(wanted)
        assert sources(extent, wanted).tolist() == [min(int(np.float32(i) * step), extent - 1) for i in range(wanted)]


@pytest.mark.parametrize(
    ("x", "correction", "var", "mean"),
    [
        ([], 1, nan, nan),
        ([5], 0, 0, 5),
        ([5], 1, nan, 5),
        ([inf], 0, nan, inf),
        ([1, 3], 2, inf, 2),
        ([1, 3], 7, inf, 2),
        ([3, 3], 2, nan, 3),
        ([1, 3], -2, 0.5, 2),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
@pytest.mark.parametrize("precision", ["exact", "working"])
def test_reduce_var_edges(x, correction, var, mean, dtype, precision):
    result = load("reduce_var").evaluate({"x": np.array(x, dtype)}, {"correction": correction}, precision)
    assert result["var"].dtype == dtype
    np.testing.assert_array_equal([float(result["var"]), float(result["mean"])], [var, mean])


def test_reduce_var_axes():
    reduce_var, x = load("reduce_var"), np.random.default_rng(0).normal(1e4, 1, (3, 4, 5)).astype(np.float32)
    result = reduce_var.evaluate({"x": x}, {"dim": [-1, 0], "keepdim": True})
    groups = [x[:, j].ravel().tolist() for j in range(4)]
    expected = [math.fsum((v - math.fsum(group) / 15) ** 2 for v in group) / 14 for group in groups]
    np.testing.assert_allclose(result["var"], np.reshape(expected, (1, 4, 1)), rtol=1e-7)
    assert reduce_var.evaluate({"x": x[:0]}, {"dim": [1]})["mean"].shape == (0, 5)
    for dim, words in (([0, -3], "repeated"), ([3], "out of range")):
        with pytest.raises(ascendgen.CallError, match=words):
            reduce_var.evaluate({"x": x}, {"dim": dim})


def test_tfmod():
    tfmod = load("tfmod")

    def fmod(a, b, dtype, **attrs):
        return tfmod.evaluate({"src0": np.array([a], dtype), "src1": np.array([b], dtype)}, attrs, "working")["out"][0]

    a, b = [1, 1e10, 3, -4, 1], [0.1, 3, inf, 2, 0]
    np.testing.assert_array_equal(fmod(a, b, np.float32), [0, 0, nan, 0, nan])
    np.testing.assert_allclose(fmod(a, b, np.float32, highPrecision=True), [0.09999999, 1, 3, 0, nan], rtol=1e-7)
    assert np.signbit([fmod([-4], [2], np.float32, highPrecision=mode)[0] for mode in (0, 1)]).tolist() == [False, True]
    assert fmod([-7, 7, 7], [3, -3, 0], np.int16).tolist() == [-1, 1, 0]


def test_a_pto_shape_picks_the_instance_and_so_the_mode():
    a, b = np.full((32, 32), 1e10, np.float32), np.full((32, 32), 3, np.float32)
    assert (load("tfmod").evaluate({"src0": a, "src1": b}, precision="working")["out"] == 1).all()
