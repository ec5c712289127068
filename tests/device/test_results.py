"""What the model computes and counts, against NumPy and the vendor's documented values."""

import math
from fractions import Fraction

import numpy as np
import pytest
from ml_dtypes import bfloat16

NONE, RINT, FLOOR, CEIL, ROUND, TRUNC, ODD = range(7)
SPECIALS = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 0.5]
both_chips = pytest.mark.parametrize("chip", [2201, 3510])
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture
def compute(launch):
    def run(kernel, chip, a, b=None, dtype=None, results=None, **options):
        """Short operands are repeated to fill the 128 elements that kernels need."""
        count = -(-len(a) // 128) * 128
        x = np.concatenate([np.resize(a, count), np.resize(a if b is None else b, count)])
        dtype = np.dtype(dtype or a.dtype)
        report = launch(kernel, chip, x, dtype, count=count, y_bytes=(results or count) * dtype.itemsize, **options)
        assert report["rule"] is None, report["message"]
        return report["y"][: results or len(a)]

    return run


def any_bits(dtype, seed, count=4096):
    return np.frombuffer(np.random.default_rng(seed).bytes(count * np.dtype(dtype).itemsize), dtype)


def floats(*values):
    return np.array(values, np.float32)


def assert_same(actual, expected):
    if actual.dtype == bfloat16:
        actual, expected = actual.astype(np.float32), expected.astype(np.float32)
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    ("kernel", "chip", "dtype", "function"),
    [
        ("add_float16", 2201, np.float16, np.add),
        ("div_float16", 2201, np.float16, np.divide),
        ("add_bfloat16", 3510, bfloat16, np.add),
        ("mul_int16", 2201, np.int16, np.multiply),
        ("sub_int32", 2201, np.int32, np.subtract),
        ("max_uint64", 3510, np.uint64, np.maximum),
        ("or_uint16", 2201, np.uint16, np.bitwise_or),
        ("shift_int32", 2201, np.int32, lambda a, _: a >> 5),
        ("shift_uint16", 2201, np.uint16, lambda a, _: a << 3),
        ("max_float32", 2201, np.float32, np.maximum),
        ("min_float32", 3510, np.float32, np.minimum),
        ("axpy_float32", 2201, np.float32, lambda a, b: a * 2 + b),
        ("precise_div", 3510, np.float32, np.divide),
        ("precise_fmod", 3510, np.float32, np.fmod),
    ],
)
def test_exact_instructions_agree_on_any_bits(compute, kernel, chip, dtype, function):
    a, b = any_bits(dtype, 1), any_bits(dtype, 2)
    assert_same(compute(kernel, chip, a, b), function(a, b))


def test_every_float16_widens_exactly(compute):
    for part in np.split(np.arange(65536, dtype=np.uint16).view(np.float16), 4):
        assert_same(compute("float16_to_float32", 2201, part, dtype=np.float32), part.astype(np.float32))


@pytest.mark.parametrize("dtype", [np.float16, bfloat16])
def test_narrowing_rounds_ties_to_even(compute, dtype):
    near = any_bits(dtype, 3)
    ties = (near.astype(np.float32) + (near.view(np.uint16) + 1).view(dtype).astype(np.float32)) / 2
    values = np.concatenate([ties, np.nextafter(ties, 0), any_bits(np.float32, 4), floats(65519, 65520, *SPECIALS)])
    narrowed = compute(f"float32_to_{np.dtype(dtype).name}", 2201, values, dtype=dtype, key=RINT)
    assert_same(narrowed, values.astype(dtype))


def test_directed_narrowing_brackets_the_value(compute):
    values = np.random.default_rng(5).standard_normal(1024).astype(np.float32) * np.logspace(-9, 6, 1024, dtype="f4")
    nearest = values.astype(np.float16)
    below = np.where(nearest > values, np.nextafter(nearest, np.float16(-np.inf)), nearest)
    above = np.where(nearest < values, np.nextafter(nearest, np.float16(np.inf)), nearest)
    expected = {
        FLOOR: below,
        CEIL: above,
        TRUNC: np.where(values > 0, below, above),
        ODD: np.where(below.view(np.uint16) & 1, below, above),
    }
    for mode, rounded in expected.items():
        assert_same(compute("float32_to_float16", 2201, values, dtype=np.float16, key=mode), rounded)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [(RINT, [2, -2, 0]), (FLOOR, [2, -3, 0]), (CEIL, [3, -2, 1]), (ROUND, [3, -3, 0]), (TRUNC, [2, -2, 0])],
)
def test_casts_to_integers_round_saturate_and_take_nan_to_zero(compute, mode, expected):
    values = floats(2.5, -2.5, 0.3, 3e9, -np.inf, np.nan)
    assert_same(
        compute("float32_to_int32", 2201, values, dtype=np.int32, key=mode), [*expected, 2**31 - 1, -(2**31), 0]
    )


def test_narrow_integers_saturate(compute):
    assert_same(compute("float16_to_uint8", 2201, np.float16([-3, 7.5, 300]), dtype=np.uint8), [0, 8, 255])
    assert_same(compute("int32_to_int16", 2201, np.int32([-70000, 5, 70000]), dtype=np.int16), [-32768, 5, 32767])


def test_int64_rounds_once(compute):
    values = np.int64([2**60 + 1, -(2**60) - 1, 7])
    floors = compute("int64_to_float32", 2201, values, dtype=np.float32, key=FLOOR)
    assert [Fraction(float(value)) for value in floors] == [2**60, -(2**60) - 2**37, 7]


@both_chips
def test_comparisons_with_nan(compute, chip):
    a, b = (grid.ravel() for grid in np.meshgrid(floats(*SPECIALS), floats(*SPECIALS)))
    not_equal = a != b if chip == 3510 else (a < b) | (a > b)
    for mode, expected in enumerate([a < b, a > b, a == b, a <= b, a >= b, not_equal]):
        assert_same(compute("compare", chip, a, b, key=mode), expected)


def test_the_910b_estimates_reciprocals_coarsely(compute):
    values = np.linspace(1, 100, 4096, dtype=np.float32)
    for kernel, exact in [("reciprocal", 1 / values), ("rsqrt", 1 / np.sqrt(values))]:
        assert 1e-3 < np.abs(compute(kernel, 2201, values) / exact - 1).max() < 4e-3
        np.testing.assert_allclose(compute(kernel, 3510, values), exact, rtol=2e-7)


def test_the_950_flushes_subnormals_unless_asked(compute):
    a, b = floats(1e-40, 1e-30), floats(1e-30, 1e10)
    assert_same(compute("div", 3510, a, b), [0, 0])
    assert_same(compute("div", 2201, a, b), a / b)


@both_chips
def test_routines_are_close_in_their_range(compute, chip):
    values = np.linspace(-20, 20, 4096, dtype=np.float32)
    wide = values.astype(np.float64)
    expected = {
        "tanh": np.tanh(wide),
        "erf": np.vectorize(math.erf)(wide),
        "sigmoid": 1 / (1 + np.exp(-wide)),
        "sin": np.sin(wide),
        "cos": np.cos(wide),
    }
    for kernel, exact in expected.items():
        np.testing.assert_allclose(compute(kernel, chip, values), exact, rtol=0, atol=1e-6, err_msg=kernel)
    np.testing.assert_allclose(compute("power", chip, values, floats(3)), wide**3, rtol=3e-6)


def test_routines_keep_the_vendors_weaknesses(compute):
    tiny = floats(1e-8)
    assert compute("tanh", 3510, tiny) == 0
    assert compute("precise_tanh", 3510, tiny) == tiny
    assert compute("fmod", 2201, floats(1e10), floats(3)) != np.fmod(floats(1e10), 3)
    assert abs(compute("sin", 2201, floats(1e8)) - np.sin(1e8)) > 1e-3
    assert_same(compute("sign", 2201, floats(np.nan, -2)), [0, -1])


def test_a_float16_sum_rounds_at_each_step_of_its_tree(compute):
    values = np.float16([2048] + [1] * 63 + [0] * 64)
    assert compute("sum_float16", 2201, values, results=1) == 2110


@both_chips
def test_masks_strides_and_rearrangements(compute, chip):
    a, b = np.random.default_rng(6).permutation(256).astype(np.float32).reshape(2, 128)
    rows = a.reshape(8, 16)
    lanes = np.arange(128)
    expected = {
        "rows_minus_column": rows - b[:8, None],
        "even_lanes": np.where(lanes % 2 == 0, a + 1, b),
        "counter_mode": np.where(lanes < 70, a * 2, b),
        "tile_first_block": np.tile(a[:8], 16),
        "reverse": a[::-1],
        "broadcast_column": np.repeat(a[:32], 4),
        "column_sums": rows.sum(0),
        "row_sums": rows[:, :13].sum(1),
        "row_maxima": np.stack([rows[:, :13].max(1), rows[:, :13].argmax(1).astype("i4").view("f4")], 1),
        "block_minima": a.reshape(16, 8).min(1),
        "pair_sums": a[::2] + a[1::2],
        "odd_elements": a[1::2],
        "argmax": floats(a.max(), np.int32(a.argmax()).view("f4")),
    }
    for kernel, result in expected.items():
        np.testing.assert_array_equal(compute(kernel, chip, a, b, results=result.size), result.ravel(), err_msg=kernel)


def test_copies_pad_accumulate_and_follow_lists(launch):
    x = np.arange(192, dtype=np.float32)
    padded = np.pad(x[:16].reshape(2, 8)[:, :5], [(0, 0), (1, 2)], constant_values=-1)
    assert_same(launch("padded_rows", 2201, x, y_bytes=64)["y"], padded.ravel())
    assert_same(launch("sum_over_cores", 2201, x, y_bytes=256, blocks=3)["y"], x.reshape(3, 64).sum(0))
    assert_same(launch("through_a_list", 2201, x, y_bytes=256)["y"], x[:64])


def test_counts_trace_and_estimate_of_a_tiled_add(launch):
    tiles, count = 40, 40 * 4096
    x = np.random.default_rng(7).random(2 * count, np.float32)

    def add(buffers, blocks, **options):
        return launch("tiled_add", 2201, x, count=count, y_bytes=4 * count, key=buffers, blocks=blocks, **options)

    report = add(2, 4, trace=True)
    assert_same(report["y"], x[:count] + x[count:])
    expected = {
        "read": 8 * count,
        "written": 4 * count,
        "copies": 3 * tiles,
        "vector_calls": tiles,
        "repeats": count // 64,
        "scalars": 0,
        "ub": 6 * 16384 + 768,
        "events": 4 * tiles,
        "buffers": 9,
        "cores": 4,
    }
    assert {name: report[name] for name in expected} == expected
    assert report["cycles"] < add(1, 4)["cycles"] < add(1, 1)["cycles"]
    assert add(2, 48)["cores"] == tiles
    assert add(2, 4, addresses_only=True)["cycles"] == report["cycles"]


@pytest.mark.parametrize(
    ("blocks", "tile_bytes", "buffers", "microseconds"),
    [(1, 8192, 1, 6909.1), (48, 8192, 1, 297.1), (48, 32768, 1, 261.5), (48, 16384, 2, 257.6)],
)
def test_estimate_is_near_the_vendors_timings_of_an_add(launch, blocks, tile_bytes, buffers, microseconds):
    """Cases 1 to 4 of asc-devkit's examples/.../add_high_performance, on an Atlas A2: 128 MiB per tensor.

    Case 4's two buffers of 32 KiB are halved here, to leave room for the bench's own.
    """
    size = 128 << 20
    options = {"count": size // 4, "tile": tile_bytes // 4, "key": buffers, "blocks": blocks, "addresses_only": True}
    report = launch("tiled_add", 2201, np.float32([]), x_bytes=2 * size, y_bytes=size, **options)
    assert report["cycles"] / 1850 == pytest.approx(microseconds, rel=0.25)
