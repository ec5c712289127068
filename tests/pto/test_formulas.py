"""Generated PTO kernels on the CPU model, against NumPy."""

import math

import numpy as np
import pytest
from tile.tile_samples import SOCS, all_pairs, mismatches, numpy_dtype, saturated, special_values

import ascendgen

RANDOM = np.random.default_rng(0)


def simulate(results, inputs, soc):
    """`results` maps expressions to their dtypes. The inputs become one row, of an awkward length."""
    (length,) = {len(array) for array in inputs.values()}
    operator = ascendgen.define(
        op="Sample",
        backend="pto",
        socs=[soc],
        inputs={name: f"{array.dtype.name}[N]" for name, array in inputs.items()},
        outputs={f"y{number}": f"{dtype}[N]" for number, dtype in enumerate(results.values())},
        compute="\n".join(f"y{number} = {expression}" for number, expression in enumerate(results)),
        instances=[{"tile": [1, -(-length // 32) * 32], "valid": [1, length]}],
    )
    return dict(zip(results, operator.simulate(inputs).outputs.values(), strict=True))


def wrong(actual, expected, inputs, **allowed):
    found = {text: mismatches(actual[text], values, inputs, **allowed) for text, values in expected.items()}
    return {text: lines for text, lines in found.items() if lines}


@pytest.mark.parametrize("soc", SOCS)
def test_functions_of_floats(soc):
    x = np.concatenate([special_values("float32"), RANDOM.normal(0, 3, 200).astype(np.float32)])
    wide = x.astype(np.float64)
    with np.errstate(all="ignore"):
        exact = {
            "floor(x)": np.floor(x),
            "rint(x)": np.rint(x),
            "sign(x)": np.sign(x),
            "isnan(x) | (x > 2) & ~isinf(x)": np.isnan(x) | (x > 2) & ~np.isinf(x),
            "x / 3": x / np.float32(3),
            "cast(x, float16)": x.astype(np.float16),
            "cast(x, bfloat16)": x.astype(numpy_dtype("bfloat16")),
            **{f"cast(x, {name})": saturated(x, name) for name in ("int8", "uint8", "int16", "uint16", "uint32")},
        }
        rounded = {
            "tanh(x)": np.tanh(wide),
            "log1p(x)": np.log1p(wide),
            "erf(x)": np.vectorize(math.erf)(wide),
            "rsqrt(x)": 1 / np.sqrt(wide),
        }
    dtypes = {text: values.dtype.name for text, values in exact.items()} | dict.fromkeys(rounded, "float32")
    actual = simulate(dtypes, {"x": x}, soc)
    assert wrong(actual, exact, {"x": x}) == {}
    assert wrong(actual, rounded, {"x": x}, ulps=4) == {}


@pytest.mark.parametrize(
    ("soc", "dtype"),
    [("ascend910b", "int16"), ("ascend910b", "uint8"), ("ascend950", "int32"), ("ascend950", "uint16")],
)
def test_integers_wrap_and_divide_by_zero_as_numpy_does(soc, dtype):
    a, b = all_pairs(special_values(dtype))
    texts = ["a + b", "a * b", "a // b", "a % b", "fmod(a, b)", "a ^ b", "a >> 3", "a < b", "where(a > b, a, 7)", "a"]
    with np.errstate(all="ignore"):
        expected = {text: eval(text, vars(np), {"a": a, "b": b}) for text in texts}
    inputs = {"a": a, "b": b}
    actual = simulate({text: values.dtype.name for text, values in expected.items()}, inputs, soc)
    assert wrong(actual, expected, inputs) == {}


def test_remainders_of_half():
    a, b = (values[::2].copy() for values in all_pairs(special_values("float16")))
    wide_a, wide_b = a.astype(np.float32), b.astype(np.float32)
    with np.errstate(all="ignore"):
        expected = {
            "fmod(a, b)": np.fmod(a, b),
            "a % b": wide_a % wide_b,
            "fmod(a, b, precise=False)": wide_a - np.trunc(wide_a / wide_b) * wide_b,
        }
    inputs = {"a": a, "b": b}
    assert wrong(simulate(dict.fromkeys(expected, "float16"), inputs, "ascend950"), expected, inputs) == {}


def test_an_attribute_is_rounded_to_a_16_bit_float_by_the_launcher():
    operator = ascendgen.define(
        op="Fill",
        backend="pto",
        inputs={"x": "float32[N]"},
        outputs={"float16_sum": "float32[N]", "bfloat16_sum": "float32[N]"},
        attrs={"value": "float"},
        compute="float16_sum = x + cast(value, float16)\nbfloat16_sum = x + cast(value, bfloat16)",
        instances=[{"tile": [1, 8]}],
    )
    for value in np.float32([0.1, 2049, 2051, 257, -3e-8, 1e-7, 65519, -65520, 3.4e38, np.nan]):
        outputs = operator.simulate({"x": np.zeros(8, np.float32)}, {"value": float(value)}).outputs
        for name in ("float16", "bfloat16"):
            with np.errstate(over="ignore"):
                np.testing.assert_array_equal(outputs[f"{name}_sum"], np.float32(value.astype(numpy_dtype(name))))


def test_the_launcher_divides_integers_as_python_does():
    operator = ascendgen.define(
        op="Step",
        backend="pto",
        inputs={"x": "float32[N]"},
        outputs={"y": "float32[N]"},
        attrs={"count": "int"},
        compute="y = x + N // count + max(count % 5, 1)",
        instances=[{"tile": [1, 8]}],
    )
    assert operator.simulate({"x": np.zeros(8, np.float32)}, {"count": -3}).outputs["y"].tolist() == [-3 + 2] * 8


@pytest.fixture(scope="module")
def gated():
    return ascendgen.define(
        op="Gated",
        backend="pto",
        dtypes={"T": ["float16", "float32", "bfloat16"]},
        inputs={
            "x": "T[..., C]",
            "bias": "T[C]",
            "scale": "float32[..., 1]",
            "offset": "int32[]",
            "keep": "bool[..., C]",
            "unused": "T[C]",
        },
        outputs={"x": "T[..., C]", "code": "int8[..., C]"},
        attrs={"slope": "float = 0.25", "mode": "str = plain", "shift": "int = 3"},
        require=["slope < 1"],
        params={"ACTIVATION": {"values": ["LEAKY", "SQUARE"]}},
        compute="""
z = (x + bias) * scale
if ACTIVATION == LEAKY:
    a = where(z > 0, z, z * (1 - slope))
else:
    a = z * z / C
b = minimum(a, 6) if mode == "capped" else a * 2
x = where(keep, b, 0)
code = cast(floor(b), int32) + offset + shift
""",
        instances=[
            {"T": "float16", "ACTIVATION": "LEAKY", "tile": [8, 64], "valid": [6, 33]},
            {"T": "bfloat16", "ACTIVATION": "LEAKY", "tile": [6, 64], "valid": [6, 33]},
            {"T": "float32", "ACTIVATION": "SQUARE", "tile": [6, 64], "valid": [6, 33]},
        ],
    )


def gated_inputs(dtype, columns=33):
    def draw(*shape):
        return RANDOM.normal(0, 4, shape).astype(np.float32)

    narrow = {"x": draw(2, 3, columns), "bias": draw(columns), "unused": draw(columns)}
    others = {"scale": draw(2, 3, 1), "offset": np.int32(-20), "keep": draw(2, 3, columns) > 0}
    return {name: values.astype(numpy_dtype(dtype)) for name, values in narrow.items()} | others


@pytest.mark.parametrize("soc", SOCS)
@pytest.mark.parametrize(("dtype", "mode"), [("float16", "capped"), ("bfloat16", "plain"), ("float32", "capped")])
def test_broadcasts_attributes_parameters_and_an_update_in_place(gated, soc, dtype, mode):
    inputs = gated_inputs(dtype)
    z = (inputs["x"].astype(np.float32) + inputs["bias"].astype(np.float32)) * inputs["scale"]
    a = z * z / np.float32(33) if dtype == "float32" else np.where(z > 0, z, z * np.float32(0.5))
    b = np.minimum(a, 6) if mode == "capped" else a * 2
    outputs = gated.simulate(inputs, {"slope": 0.5, "mode": mode, "shift": 5}, soc=soc).outputs
    np.testing.assert_array_equal(outputs["x"], np.where(inputs["keep"], b, 0).astype(numpy_dtype(dtype)))
    np.testing.assert_array_equal(outputs["code"], np.clip(np.floor(b) - 15, -128, 127))


def test_a_call_that_no_instance_takes_is_told_which_there_are(gated):
    with pytest.raises(ascendgen.Error, match=r"no instance of Gated takes \[2, 3, 32\].* take \[6, 33\]"):
        gated.simulate(gated_inputs("float16", columns=32))
