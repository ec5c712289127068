"""Right kernels pass and wrong ones fail. The kernels here are NumPy, written the way a chip might run them."""

import ml_dtypes
import numpy as np
import pytest

from ascendgen.spec import define_spec
from ascendgen.verify.evaluate import bind_arrays
from ascendgen.verify.judge.outputs import against_formula

f16, f32, bf16 = np.float16, np.float32, ml_dtypes.bfloat16
BOTH = pytest.mark.parametrize("generated", [True, False])


def verdict(compute, x, y, generated=True, **more):
    spec = define_spec(op="Probe", inputs={"x": x.dtype.name}, outputs={"y": y.dtype.name}, compute=compute, **more)
    call, inputs = bind_arrays(spec, {"x": x}, {})
    return against_formula(spec, call, inputs, {"y": y}, generated=generated)


def draw(shape, dtype=f32, low=-5, high=5):
    return np.random.default_rng(1).uniform(low, high, shape).astype(dtype)


def off(x):
    """One unit in the last place away, on either side."""
    return np.nextafter(x, np.random.default_rng(2).choice([-np.inf, np.inf], x.shape).astype(f32))


def backwards(x, dtype=f32):
    return np.cumsum(x[..., ::-1], axis=-1, dtype=dtype)[..., -1:]


def mean(x):
    return backwards(x) * f32(1 / x.shape[-1])


def softmax(x):
    e = off(np.exp(x - x.max(-1, keepdims=True)))
    return e * (1 / backwards(e))


RIGHT = {
    "y = sum(x, -1, keepdims=True)": backwards,
    "y = x - mean(x, -1, keepdims=True)": lambda x: x - mean(x),
    "y = var(x + 1000, -1, keepdims=True)": lambda x: mean(np.square((x + 1000) - mean(x) - 1000)),
    "e = exp(x - max(x, -1, keepdims=True))\ny = e / sum(e, -1, keepdims=True)": softmax,
    "y = log(exp(x)) - x": lambda x: off(np.log(off(np.exp(x)))) - x,
    "y = x * (1 + tanh(x * 3))": lambda x: x * (1 + off(np.tanh(x * 3))),
    "y = floor(exp(x) * 300)": lambda x: np.floor(off(np.exp(x)) * 300),
    "y = abs(x) ** 2.5 - 1": lambda x: off(np.exp(off(np.log(abs(x))) * f32(2.5))) - 1,
    "y = where(x / 3 > 1, x, -x)": lambda x: np.where(x * f32(1 / 3) > 1, x, -x),
}


@BOTH
@pytest.mark.parametrize("dtype", [f32, f16, bf16])
@pytest.mark.parametrize("compute", RIGHT)
def test_float32_kernels_pass_in_any_order_and_one_ulp_off(compute, dtype, generated):
    x = draw((150, 300), dtype)
    with np.errstate(divide="ignore"):
        assert verdict(compute, x, RIGHT[compute](x.astype(f32)).astype(dtype), generated) is None


@BOTH
def test_quantising_may_go_either_way_only_at_a_tie(generated):
    x = np.tile(np.arange(-254, 255, dtype=f32) * f32(0.37), (3, 1))
    compute = "y = rint(x / (max(abs(x), -1, keepdims=True) / 127))"
    y = np.rint(x * (127 / abs(x).max())).astype(np.int8)
    assert verdict(compute, x, y, generated) is None
    y[1, 2] += 1
    assert "y[1, 2] is -125, expected -126" in verdict(compute, x, y, generated)
    assert verdict(compute, x, y, generated, tolerance={"int8": 1}) is None


@BOTH
def test_rounding_towards_zero_fails(generated):
    x = draw(500, f16)
    exact = x.astype(f32) * f32(1.7)
    nearest = exact.astype(f16)
    assert verdict(
        "y = x * 1.7", x, np.where(abs(nearest) > abs(exact), np.nextafter(nearest, f16(0)), nearest), generated
    )


def test_a_generated_kernel_must_round_ties_to_even():
    x = np.array([2048, 2052], f16)
    assert verdict("y = x + 1", x, x) is None
    assert verdict("y = x + 1", x, x + f16(2))


@BOTH
def test_accumulating_in_float16_fails(generated):
    x = draw((8, 2000), f16, 0, 1)
    assert verdict("y = sum(x, -1, keepdims=True)", x, backwards(x, f16), generated)


def test_half_arithmetic_meets_the_vendors_standard_but_not_ours():
    x = draw(500, f16, 1, 5)
    y = x * x * f16(0.1) + x
    assert verdict("y = x * x * 0.1 + x", x, y, generated=False) is None
    assert verdict("y = x * x * 0.1 + x", x, y)


@BOTH
def test_one_element_left_out_of_a_long_sum_fails(generated):
    x = draw((1, 100_000))
    x[0, 0] = 2
    assert verdict("y = sum(x, -1, keepdims=True)", x, backwards(x[:, 1:]), generated)


@BOTH
def test_a_one_pass_variance_fails_where_the_mean_dwarfs_the_spread(generated):
    x = draw((8, 500), f32, 999, 1001)
    assert verdict("y = var(x, -1, keepdims=True)", x, mean(x * x) - mean(x) ** 2, generated)


@BOTH
def test_a_test_for_equality_does_not_excuse_everything(generated):
    x = draw((20, 9))
    compute = "d = abs(x - 0.3)\ny = where(d == max(d, -1, keepdims=True), 1.0, 0.0)"
    assert verdict(compute, x, np.zeros_like(x), generated)


@BOTH
@pytest.mark.parametrize("y", [[1, 1, np.inf], [np.nan, np.nan, np.inf], [np.nan, 1, -np.inf], [np.nan, 1, 3e38]])
def test_nan_and_infinity_must_be_where_numpy_has_them(y, generated):
    x = np.array([np.nan, 1, np.inf], f32)
    assert verdict("y = x * x", x, x, generated) is None
    assert verdict("y = x * x", x, np.array(y, f32), generated)


@BOTH
def test_moved_data_and_integers_are_exact(generated):
    x = np.array([-0.0, 1], f32)
    assert "moved bits" in verdict("y = x[::-1]", x, np.array([1, 0], f32), generated)
    assert verdict("y = x + 1", np.array([2**62]), np.array([2**62]), generated)
    assert "shape [1]" in verdict("y = x", x, x[:1], generated)
