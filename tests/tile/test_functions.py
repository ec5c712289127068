"""Every elementwise function, by dtype and chip, on the CPU model against NumPy."""

import math

import numpy as np
import pytest
from tile.tile_samples import (
    FLOATS,
    SIGNED,
    SOCS,
    UNSIGNED,
    all_pairs,
    define,
    mismatches,
    numpy_dtype,
    saturated,
    simulate,
    special_values,
)

import ascendgen

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NUMPY = {
    **vars(np),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "erf": np.vectorize(math.erf),
}
COMPARISONS = [f"{a} {op} {b}" for op in ("==", "!=", "<", "<=", ">", ">=") for a, b in ("ab", "a3", "3a")]


def check(expressions, inputs, soc, working=None):
    """`expressions` maps each to the error allowed, in units in the last place. NumPy works in `working`."""
    arrays = {name: array.astype(working or array.dtype) for name, array in inputs.items()}
    expected = {expression: eval(expression, NUMPY, arrays) for expression in expressions}
    dtypes = {expression: array.dtype.name.replace("float64", "float32") for expression, array in expected.items()}
    actual = simulate(dtypes, inputs, soc)
    wrong = {
        expression: found
        for expression, ulps in expressions.items()
        # NumPy's own choice between 0 and -0 depends on the processor.
        if (found := mismatches(actual[expression], expected[expression], inputs, ulps, "imum" not in expression))
    }
    assert wrong == {}


@pytest.mark.parametrize("soc", SOCS)
def test_functions_of_one_float(soc):
    sizes = np.concatenate([np.geomspace(1e-12, 3e38, 3000), np.linspace(0, 12, 3000), np.arange(1, 999) * np.pi / 2])
    a = np.concatenate([special_values("float32"), sizes, -sizes]).astype(np.float32)
    exact = ["-a", "abs(a)", "sign(a)", "floor(a)", "ceil(a)", "rint(a)", "trunc(a)", "isnan(a)", "isinf(a)"]
    exact += ["isfinite(a)", "3 - a", "a - 3", "a / 4", "a ** 0", "a ** 1", "a ** 2", "where(a, 2.0, 3.0)"]
    close = ["sqrt(a)", "rsqrt(a)", "exp(a)", "expm1(a)", "log(a)", "log1p(a)", "tanh(a)", "erf(a)", "sigmoid(a)"]
    close += ["a ** 0.5", "a ** 3", "a ** -1", "a ** -2", "a / 3", "3 / a"]
    close += ["3 * rsqrt(a)", "sigmoid(a * -2) * 3", "-(a * 3)"]
    by_logarithm = ["a ** 1.5", "a ** -0.25", "a ** 21", "a ** inf", "2 ** a"]
    check(dict.fromkeys(exact, 0) | dict.fromkeys(close, 4) | dict.fromkeys(by_logarithm, 128), {"a": a}, soc, "f8")


@pytest.mark.parametrize("soc", SOCS)
@pytest.mark.parametrize("has_column", [False, True], ids=["flat", "padded rows"])
def test_functions_that_reduce_an_argument_of_any_size(has_column, soc):
    sizes = np.concatenate([np.geomspace(1e-12, 3e38, 9000), np.arange(1, 6000) * np.pi / 2])
    a = np.resize(np.concatenate([special_values("float32"), sizes, -sizes]).astype(np.float32), (300, 101))
    b = np.geomspace(1e-44, 1e20, 300, dtype=np.float32)[:, None]
    operator = ascendgen.define(
        op="Sample",
        socs=[soc],
        inputs={"a": "float32[R, C]", "b": "float32[R, 1]" if has_column else "float32[R, C]"},
        outputs=dict.fromkeys(["sine", "cosine", "rest"], "float32[R, C]"),
        compute="sine = sin(a)\ncosine = cos(a)\nrest = fmod(a, b)",
    )
    outputs = operator.simulate({"a": a, "b": b if has_column else np.repeat(b, 101, 1)}).outputs
    inputs, absolute = {"a": a.ravel()}, np.where(abs(a.ravel()) > 8192, 3e-9, 0)
    for name, function in (("sine", np.sin), ("cosine", np.cos)):
        assert mismatches(outputs[name].ravel(), function(a.ravel(), dtype="f8"), inputs, 4, absolute=absolute) == []
    assert mismatches(outputs["rest"].ravel(), np.fmod(a, b).ravel(), inputs) == []


@pytest.mark.parametrize("soc", SOCS)
def test_functions_of_two_floats(soc):
    random = np.random.default_rng(1)
    drawn = random.normal(size=(2, 4000)) * 10 ** random.uniform(-1, 1, (2, 4000))
    a, b = np.concatenate([all_pairs(special_values("float32")), drawn], axis=1).astype(np.float32)
    exact = ["a + b", "a - b", "a * b", "minimum(a, b)", "maximum(a, b)", "minimum(a, 1)", "maximum(-1, a)"]
    exact += ["fmod(a, b)", "a % b", "fmod(a, 3)", "clip(a, -2, 5)", "where(a < b, b, 1)", "where(a != b, 1, a)"]
    expressions = dict.fromkeys(exact + COMPARISONS, 0) | {"a / b": 1, "a // b": 1, "a ** b": 128}
    check(expressions, {"a": a, "b": b}, soc)


@pytest.mark.parametrize("soc", SOCS)
def test_a_power_that_just_fits_is_finite(soc):
    largest = np.finfo(np.float32).max
    a = np.array([largest, -largest, np.sqrt(largest), 2], np.float32)
    check({"a ** b": 0}, {"a": a, "b": np.array([1, 1, 2, 128], np.float32)}, soc)


@pytest.mark.parametrize("soc", SOCS)
def test_power_with_an_exponent_from_the_host(soc):
    a = special_values("float32")
    operator = define({"a ** p": "float32"}, {"a": "float32"}, soc, {"p": "float"})
    for p in (0, 0.5, 1, 2, 3, -3, 4, 1.5, -1.5, 2.0**30, math.inf, -math.inf, math.nan):
        actual = operator.simulate({"a": a}, {"p": p}, soc=soc).outputs["y0"]
        assert mismatches(actual, a.astype(np.float64) ** p, {"a": a}, 128) == [], p


@pytest.mark.parametrize("soc", SOCS)
@pytest.mark.parametrize("dtype", SIGNED + UNSIGNED)
def test_integer_functions(dtype, soc):
    limits = np.iinfo(dtype)
    random = np.random.default_rng(2)
    drawn = random.integers(limits.min, limits.max, (2, 1500), dtype) >> random.integers(
        0, limits.bits, (2, 1500), dtype
    )
    a, b = np.concatenate([all_pairs(special_values(dtype)), drawn], axis=1)
    expressions = ["a + b", "a - b", "3 - a", "a - 3", "-a", "abs(a)", "sign(a)", "minimum(a, b)", "maximum(a, 5)"]
    expressions += ["~a", "a & b", "a | 6", "a ^ b", "a % 8", "where(a, b, 1)", "a == b", "a < b", "a <= b", "3 < a"]
    expressions += ["a << b", "a >> b", "a << 3", "a >> 3", "a >> 0", "a >> 32", "a << 63", "a >> 64", "a // 4"]
    if limits.bits < 64 or soc == "ascend950":
        expressions += ["a * b", "a * 3", "a ** 3"]
    if soc == "ascend950" or np.can_cast(dtype, np.int32):
        expressions += ["a // b", "a % b", "fmod(a, b)"]
    if np.can_cast(dtype, np.int32):
        expressions += ["a ** maximum(b, 0)"]
    check(dict.fromkeys(expressions, 0), {"a": a, "b": b}, soc)


@pytest.mark.parametrize("soc", SOCS)
def test_logic_and_small_integers_made_of_bools(soc):
    a, b, c = np.random.default_rng(3).random((3, 333)) < 0.5
    expressions = ["~a", "a & b", "a | b", "a ^ b", "~a & b", "~(a | ~b) ^ c", "where(a, b, c)", "a + b", "a * b"]
    expressions += ["a == b", "a < b", "a <= b", "a > b", "a >= b", "a * 2 - 1", "where(a, 7, -3) // (b + 2)"]
    check(dict.fromkeys([*expressions, "(a * 5 + b) % 3 << c", "a / 4"], 0), {"a": a, "b": b, "c": c}, soc)


@pytest.mark.parametrize("soc", SOCS)
@pytest.mark.parametrize("sources", [FLOATS, ("bool", *SIGNED), UNSIGNED], ids=["floats", "signed", "unsigned"])
def test_casts(sources, soc):
    inputs = {f"from_{source}": np.resize(special_values(source), 97) for source in sources}
    pairs = [(source, target) for source in sources for target in ("bool", *FLOATS, *SIGNED, *UNSIGNED)]
    if soc == "ascend910b":
        lacking = [pair for each in FLOATS for pair in ((each, "uint64"), ("uint64", each))]
        pairs = [pair for pair in pairs if pair not in lacking]
    actual = simulate({f"cast(from_{source}, {target})": target for source, target in pairs}, inputs, soc)
    wrong = {}
    for (source, target), values in zip(pairs, actual.values(), strict=True):
        x = inputs[f"from_{source}"]
        expected = saturated(x, target) if target in SIGNED + UNSIGNED else x.astype(numpy_dtype(target))
        if found := mismatches(values, expected, {"x": x}):
            wrong[source, target] = found
    assert wrong == {}


@pytest.mark.parametrize("soc", SOCS)
def test_rounding_and_clipping_inside_a_cast(soc):
    a = special_values("float32")
    inner = ["floor(a)", "ceil(a)", "rint(a)", "clip(rint(a), -128, 127)", "clip(rint(a), -127, 127)", "minimum(a, 9)"]
    inner += ["clip(floor(a), -3, 7)", "clip(rint(a), -2.5, 7)", "maximum(minimum(ceil(a), 300), 5)"]
    cases = [(each, target) for each in inner for target in ("int8", "int32")] + [("ceil(a)", "uint32")]
    actual = simulate({f"cast({each}, {target})": target for each, target in cases}, {"a": a}, soc)
    for (each, target), values in zip(cases, actual.values(), strict=True):
        assert mismatches(values, saturated(eval(each, NUMPY, {"a": a}), target), {"a": a}) == [], (each, target)
