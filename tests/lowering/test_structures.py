"""Each structure that the lowering knows, run on the CPU model and compared with NumPy."""

import numpy as np
import pytest

import ascendgen

SOCS = ["ascend910b", "ascend950"]


def whole_numbers(shape, dtype="float32", reach=9, seed=0):
    return np.random.default_rng(seed).integers(-reach, reach + 1, shape).astype(dtype)


def schedule_of(op, run):
    return next(key["params"]["SCH_MODE"] for key in op.keys() if key["key"] == run.key)


@pytest.fixture(scope="module")
def statistics():
    return ascendgen.define(
        op="Statistics",
        inputs={"x": "float32"},
        outputs={"total": "float32", "spread": "float32", "first": "int32", "below": "float32"},
        attrs={"dim": "int[]"},
        compute="""
total = sum(x, axis=dim)
spread = var(x, axis=dim)
first = argmax(x, axis=dim[0])
below = x - max(x, axis=dim, keepdims=True)
""",
    )


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((3000, 3), (1,)),
        ((70, 1001), (1,)),
        ((2, 25_001), (1,)),
        ((200_001,), (0,)),
        ((50, 20_011), (1,)),
        ((30_000, 3), (0,)),
        ((700, 333), (0,)),
        ((40, 5, 3), (1,)),
        ((6, 50, 7, 33), (0, 2)),
        ((2, 3, 2, 3, 2, 3, 2, 3), (1, 3, 5, 7)),
        ((1,), (0,)),
        ((0, 5), (1,)),
    ],
)
def test_reductions_over_any_axes(statistics, shape, axes):
    x = whole_numbers(shape)
    outputs = statistics.simulate({"x": x}, {"dim": list(axes)}).outputs
    np.testing.assert_array_equal(outputs["total"], x.sum(axes))
    np.testing.assert_allclose(outputs["spread"], x.var(axes, dtype=np.float64), rtol=1e-5)
    np.testing.assert_array_equal(outputs["first"], x.argmax(axes[0]))
    np.testing.assert_array_equal(outputs["below"], x - x.max(axes, keepdims=True))


@pytest.mark.parametrize("length", [1000, 300_000])
def test_var_stays_accurate_when_the_mean_dwarfs_the_spread(statistics, length):
    x = (1e5 + np.random.default_rng(0).normal(0, 0.05, length)).astype(np.float32)
    spread = statistics.simulate({"x": x}, {"dim": [0]}).outputs["spread"]
    np.testing.assert_allclose(spread, x.var(dtype=np.float64), rtol=1e-5)


@pytest.mark.parametrize("shape", [(300_000, 1), (200_000, 3), (9000, 130)])
def test_var_and_argmax_read_a_long_row_once_however_its_start_misleads(shape):
    op = ascendgen.define(
        op="Once",
        inputs={"x": "float32[R, C]"},
        outputs={"spread": "float32", "first": "int32", "last": "int32"},
        compute="spread = var(x, axis=0)\nfirst = argmin(x, axis=0)\nlast = argmax(x, axis=0)",
    )
    rising = (1e4 + np.linspace(0, 1, shape[0])[:, None] + whole_numbers(shape) / 64).astype(np.float32)
    outlier, with_nans = rising.copy(), rising.copy()
    outlier[0] = -3e5
    with_nans[[shape[0] // 3, -2], 0] = np.nan
    for x in (rising, outlier, with_nans, np.full(shape, -np.inf, np.float32)):
        run = op.simulate({"x": x})
        with np.errstate(invalid="ignore"):
            np.testing.assert_allclose(run.outputs["spread"], x.var(0, dtype=np.float64), rtol=2e-5)
        np.testing.assert_array_equal(run.outputs["first"], x.argmin(0))
        np.testing.assert_array_equal(run.outputs["last"], x.argmax(0))
        assert run.stats.gm_read_bytes <= 1.1 * x.nbytes


def test_the_key_names_the_schedule_and_rows_that_fit_are_read_once():
    op = ascendgen.define(op="Rows", inputs={"x": "float32[R, C]"}, outputs={"y": "float32"}, compute="y = sum(x, 1)")
    for shape, schedule in [((150_000, 7), "SCH_ROWS"), ((48, 30_000), "SCH_STREAM"), ((1, 1 << 20), "SCH_SPLIT")]:
        x = whole_numbers(shape)
        run = op.simulate({"x": x})
        np.testing.assert_array_equal(run.outputs["y"], x.sum(1))
        assert schedule_of(op, run) == schedule
        assert run.stats.gm_read_bytes <= 1.01 * x.nbytes
        assert run.stats.cores == 48
    np.testing.assert_array_equal(op.simulate({"x": whole_numbers((4, 0))}).outputs["y"], np.zeros(4))


@pytest.mark.parametrize("soc", SOCS)
def test_integer_sums_saturate_as_a_64_bit_sum_would(soc):
    op = ascendgen.define(
        op="Counts",
        inputs={"x": "int32[R, C]"},
        outputs={"total": "int32", "positive": "int32"},
        compute="total = sum(x, axis=1)\npositive = sum(x > 0, axis=1)",
    )
    x = np.array([[2**31 - 1, 5, -7], [2**31 - 1, 1, 0], [-(2**31), -(2**31), 3], [2**30, 2**30, -(2**31)]], np.int32)
    outputs = op.simulate({"x": x}, soc=soc).outputs
    np.testing.assert_array_equal(outputs["total"], np.clip(x.sum(1, dtype=np.int64), -(2**31), 2**31 - 1))
    np.testing.assert_array_equal(outputs["positive"], (x > 0).sum(1))


@pytest.mark.parametrize(("dtype", "soc"), [("int8", SOCS[0]), ("float64", SOCS[0]), ("float16", SOCS[1])])
def test_views_and_concatenation_only_move_data(dtype, soc):
    op = ascendgen.define(
        op="Shuffle",
        inputs={"x": f"{dtype}[R, C]"},
        outputs={"y": dtype},
        compute="y = concatenate([x[::-1, 1::2], x[:, ::-1], x[:, -1, None]], axis=1)",
    )
    for shape in [(1, 1), (500, 3), (3, 20_001), (77, 130)]:
        x = whole_numbers(shape, dtype, reach=100)
        expected = np.concatenate([x[::-1, 1::2], x[:, ::-1], x[:, -1, None]], axis=1)
        np.testing.assert_array_equal(op.simulate({"x": x}, soc=soc).outputs["y"], expected)


@pytest.mark.parametrize("soc", SOCS)
@pytest.mark.parametrize("dtype", ["uint8", "float32", "int64"])
def test_take_wraps_once_and_clamps(dtype, soc):
    op = ascendgen.define(
        op="Lookup",
        inputs={"table": f"{dtype}[A, R, C]", "rows": "int32[K]"},
        outputs={"y": dtype},
        compute="y = take(table, rows, axis=1)",
    )
    for shape, count in [((2, 9, 3), 50), ((1, 300, 700), 40), ((1, 90_000, 1), 3000), ((33, 7, 33), 11)]:
        table, extent = whole_numbers(shape, dtype, reach=100), shape[1]
        rows = whole_numbers(count, "int32", reach=extent + 3)
        expected = table[:, np.clip(np.where(rows < 0, rows + extent, rows), 0, extent - 1)]
        np.testing.assert_array_equal(op.simulate({"table": table, "rows": rows}, soc=soc).outputs["y"], expected)


def test_an_identity_index_is_a_plain_copy():
    op = ascendgen.define(
        op="Every",
        inputs={"x": "float16[R, C]"},
        outputs={"y": "float16"},
        attrs={"step": "int"},
        require=["step > 0"],
        compute="y = take(x, arange(C) * step, axis=1)",
    )
    x = whole_numbers((30, 50), "float16")
    copied, gathered = (op.simulate({"x": x}, {"step": step}) for step in (1, 2))
    np.testing.assert_array_equal(copied.outputs["y"], x)
    np.testing.assert_array_equal(gathered.outputs["y"], x[:, np.minimum(np.arange(50) * 2, 49)])
    assert copied.stats.vector_calls == 0 < gathered.stats.vector_calls


def test_an_update_in_place_waits_for_every_reader_of_the_old_value():
    op = ascendgen.define(
        op="Mirror",
        inputs={"x": "float32[N]"},
        outputs={"x": "float32[N]", "before": "float32"},
        compute="before = sum(x)\nx = x + x[::-1]",
    )
    x = whole_numbers(100_001)
    outputs = op.simulate({"x": x.copy()}).outputs
    np.testing.assert_array_equal(outputs["x"], x + x[::-1])
    assert outputs["before"] == x.sum()


def test_lists_optional_inputs_and_choices_of_the_host():
    op = ascendgen.define(
        op="Each",
        inputs={"x": "list float32[R, C]", "bias": "optional float32[]"},
        outputs={"y": "list float32"},
        attrs={"down": "bool"},
        compute="total = sum(x, axis=0) if down else max(x, axis=1)\ny = total if bias is None else total + bias",
    )
    members = [whole_numbers(shape) for shape in [(3, 5), (1, 90_000), (400, 70)]]
    for down, bias in [(True, None), (False, np.float32(2))]:
        results = op.simulate({"x": members, "bias": bias}, {"down": down}).outputs["y"]
        for x, y in zip(members, results, strict=True):
            np.testing.assert_array_equal(y, (x.sum(0) if down else x.max(1)) + (bias or 0))


def test_many_operands_and_repeated_stencils_are_spilled_not_refused():
    inputs = {f"x{number}": whole_numbers(3000, seed=number) for number in range(14)}
    lines = [f"v = {' + '.join(inputs)}", *["v = v[1:] - v[:-1]"] * 6, "y = v"]
    op = ascendgen.define(
        op="Wide", inputs=dict.fromkeys(inputs, "float32[N]"), outputs={"y": "float32"}, compute="\n".join(lines)
    )
    np.testing.assert_array_equal(op.simulate(inputs).outputs["y"], np.diff(sum(inputs.values()), 6))


@pytest.mark.parametrize(("shape", "axis"), [((3000, 3), 1), ((2, 25_001), 1), ((5, 700, 9), 1), ((4, 33), 0)])
def test_the_910b_finds_64_bit_extremes_by_halves(shape, axis):
    names = {"most": "max", "least": "min", "first_most": "argmax", "first_least": "argmin"}
    op = ascendgen.define(
        op="Extremes",
        socs=["ascend910b"],
        inputs={"x": "int64"},
        outputs=dict.fromkeys(names, "int64"),
        attrs={"dim": "int"},
        compute="\n".join(f"{name} = {function}(x, axis=dim)" for name, function in names.items()),
    )
    random = np.random.default_rng(0)
    high = random.choice([-(2**31), -1, 0, 2**24 + 1, 2**31 - 1], shape)
    x = high << 32 | random.choice([0, 1, 2**31 - 1, 2**31, 2**32 - 1], shape)
    outputs = op.simulate({"x": x}, {"dim": axis}).outputs
    for name, function in names.items():
        np.testing.assert_array_equal(outputs[name], getattr(x, function)(axis))


@pytest.mark.parametrize("compute", ["x = cast(x, float16) * 3", "x = x * 3 + 0 * x[::-1]"])
def test_float_widths_share_a_kernel_only_where_they_mean_the_same(compute):
    op = ascendgen.define(
        op="Widths", dtypes={"T": ["float16", "float32"]}, inputs={"x": "T[N]"}, outputs={"x": "T[N]"}, compute=compute
    )
    x = np.linspace(1, 2, 999, dtype=np.float32)
    expected = (x.astype(np.float16).astype(np.float32) if "cast" in compute else x) * np.float32(3)
    np.testing.assert_array_equal(op.simulate({"x": x.copy()}).outputs["x"], expected)


def test_plans_that_would_overflow_a_kernels_stack_are_refused():
    def alternating(steps, presence=""):
        lines = [f"x = x - mean(x, axis={step % 2}, keepdims=True)[::-1]" for step in range(steps)]
        tensors = {"inputs": {"x": f"{presence}float32[R, C]"}, "outputs": {"y": f"{presence}float32[R, C]"}}
        return ascendgen.define(op="Deep", compute="\n".join([*lines, "y = x"]), **tensors)

    with pytest.raises(ascendgen.Error, match="a kernel's stack has room for"):
        alternating(90).render()
    member = np.ones((2, 3), np.float32)
    lists = alternating(4, "list ")
    assert not np.any(lists.simulate({"x": [member] * 4}).outputs["y"])
    with pytest.raises(ascendgen.CallError, match="too many members"):
        lists.simulate({"x": [member] * 64})


def test_a_tile_is_found_when_shrinking_it_a_little_changes_nothing():
    op = ascendgen.define(
        op="Product",
        inputs={"a": "float16[M, K]", "b": "float16[K, N]"},
        outputs={"y": "float32[M, N]"},
        compute="y = sum(a[:, :, None] * b[None], axis=1)",
    )
    for m, k, n in [(1, 1, 16_257), (33, 70, 9)]:
        a, b = whole_numbers((m, k), "float16"), whole_numbers((k, n), "float16")
        np.testing.assert_array_equal(op.simulate({"a": a, "b": b}).outputs["y"], a.astype(float) @ b)


@pytest.mark.parametrize("dtype", ["int8", "float32", "int64"])
def test_interleaved_slices_of_a_tensor_are_read_once(dtype):
    op = ascendgen.define(
        op="Triples",
        socs=["ascend950"],
        inputs={"x": f"{dtype}[R, C, 3]"},
        outputs={"y": dtype},
        compute="y = minimum(maximum(x[::-1, :, 2], x[::-1, :, 0]), x[::-1, :, 1])",
    )
    for shape in [(1, 1, 3), (2, 3, 3), (41, 333, 3), (3, 70_001, 3)]:
        x = whole_numbers(shape, dtype, reach=100)
        run = op.simulate({"x": x})
        np.testing.assert_array_equal(run.outputs["y"], np.minimum(x[..., ::2].max(-1), x[..., 1])[::-1])
        assert run.stats.gm_read_bytes == x.nbytes


@pytest.mark.parametrize("compute", ["y = (x + x) * x - x", "y = x + sum(x * x, axis=-1, keepdims=True)"])
def test_a_dtype_for_the_950_alone_leaves_the_other_chips_class_whole(compute):
    groups = [{"T": ["float32"]}, {"T": ["int32"], "socs": ["ascend950"]}]
    op = ascendgen.define(op="Probe", dtypes=groups, inputs={"x": "T[R, C]"}, outputs={"y": "T[R, C]"}, compute=compute)
    for dtype, soc in [("float32", "ascend910b"), ("int32", "ascend950")]:
        x = whole_numbers((5, 70), dtype)
        expected = x + (x * x).sum(-1, keepdims=True) if "sum" in compute else (x + x) * x - x
        np.testing.assert_array_equal(op.simulate({"x": x}, soc=soc).outputs["y"], expected)


def test_the_910b_saturates_a_sum_into_uint32():
    op = ascendgen.define(op="Probe", inputs={"x": "uint32[R, C]"}, outputs={"y": "uint32[R]"}, compute="y = x.sum(-1)")
    x = np.random.default_rng(0).integers(0, 2**29, (40, 11), dtype=np.uint32)
    run = op.simulate({"x": x}, soc="ascend910b")
    np.testing.assert_array_equal(run.outputs["y"], np.minimum(x.sum(-1), 2**32 - 1))
