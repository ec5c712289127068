"""Views, gathers, writes and narrow types."""

import ml_dtypes
import numpy as np
import pytest
from lowering.running import define, normal, on_both_chips, traffic, whole
from numpy.testing import assert_array_equal

ROWS = {"cache": "float16[S, D]", "slots": "int32[N]", "rows": "float16[N, D]"}


@on_both_chips
def test_a_transpose_is_read_once_in_long_rows(soc):
    x = normal((600, 700))
    run = define("y = x.T + 1", {"x": "float32[M, N]"}, {"y": "float32"}).simulate({"x": x}, soc=soc)
    assert_array_equal(run.outputs["y"], x.T + 1)
    assert traffic(run) < 1.15 * 2 * x.nbytes


@on_both_chips
def test_rows_are_fetched_by_wrapped_and_clamped_indices(soc):
    inputs = {"table": "float16[P, D]", "i": "int64[N, K]", "weights": "float32[N, K]"}
    op = define("y = sum(table[i] * weights[..., None], axis=1)", inputs, {"y": "float32"})
    for width in (1, 24, 333):
        table, weights = whole((5000, width), "float16"), whole((70, 3))
        i = whole((70, 3), "int64", -6000, 6000) * np.array([1, 1, 2**33])
        y = op.simulate({"table": table, "i": i, "weights": weights}, soc=soc).outputs["y"]
        assert_array_equal(y, (table[i.clip(-5000, 4999)] * weights[..., None]).sum(1))


def test_a_computed_index_is_worked_out_once_for_its_row():
    op = define("y = x[order // 3]", {"x": "float32[N, D]", "order": "int32[M]"}, {"y": "float32"})
    x, order = normal((40, 2048)), whole(120, "int32", 0, 119)
    run = op.simulate({"x": x, "order": order})
    assert_array_equal(run.outputs["y"], x[order // 3])
    assert run.stats.vector_repeats < 4 * run.outputs["y"].size / 64


@on_both_chips
def test_columns_are_stored_together(soc):
    op = define("y = stack([a + b, a - b, a], axis=-1)", {"a": "float32[M, N]", "b": "float32[M, N]"}, {"y": "float32"})
    a, b = whole((33, 1001)), whole((33, 1001), seed=1)
    run = op.simulate({"a": a, "b": b}, soc=soc)
    assert_array_equal(run.outputs["y"], np.stack([a + b, a - b, a], -1))
    assert run.stats.dma_bytes / run.stats.dma_calls > 512


@on_both_chips
@pytest.mark.parametrize("write", ["cache[slots] = rows", "add.at(cache, slots, rows)"])
def test_writes_that_collide_or_miss(soc, write):
    op = define(write, ROWS, {"cache": "float16[S, D]"})
    for size, width, count in [(100, 64, 10), (1000, 1, 5000), (10, 7, 500), (5, 30_000, 9)]:
        cache, rows = whole((size, width), "float16"), whole((count, width), "float16", -2, 2)
        slots = whole(count, "int32", -size - 1, size + 1)
        wanted = cache.copy()
        for slot, row in zip(slots, rows, strict=True):
            if -size <= slot < size:
                wanted[slot] = row + wanted[slot] * write.startswith("add")
        assert_array_equal(
            op.simulate({"cache": cache, "slots": slots, "rows": rows}, soc=soc).outputs["cache"], wanted
        )


def test_an_update_touches_only_what_it_writes():
    op = define("cache[slots] = rows", ROWS, {"cache": "float16[S, D]"})
    rows, slots = normal((256, 128), "float16"), np.arange(256, dtype="int32") * 300
    run = op.simulate({"cache": np.zeros((80_000, 128), "float16"), "slots": slots, "rows": rows})
    assert_array_equal(run.outputs["cache"][slots], rows)
    assert run.stats.gm_write_bytes == rows.nbytes


@on_both_chips
def test_packed_integers(soc):
    op = define("y = x - w", {"x": "float32[M, N]", "w": "int4[M, N]"}, {"y": "int4[M, N]"})
    x, w = whole((37, 70)), whole((37, 70), "int8", -8, 7)
    y = op.simulate({"x": x, "w": w.astype(ml_dtypes.int4)}, soc=soc).outputs["y"]
    assert_array_equal(y.astype("int8"), (x - w).clip(-8, 7))


def test_fp8_rounds_on_its_way_out():
    op = define("y = x", {"x": "float32"}, {"y": "float8_e4m3fn"}, socs=["ascend950"])
    x = normal(1001) * 50
    assert_array_equal(
        op.simulate({"x": x}).outputs["y"].view("uint8"), x.astype(ml_dtypes.float8_e4m3fn).view("uint8")
    )


def test_the_910b_multiplies_divides_and_sums_64_bits():
    compute = "product = a * b\nquotient = a // b\ntotal = sum(a)"
    op = define(compute, {"a": "int64[N]", "b": "int64[N]"}, dict.fromkeys(["product", "quotient", "total"], "int64"))
    a = whole(300, "int64", -(2**62), 2**62)
    b = (whole(300, "int64", -(2**62), 2**62, seed=1) >> whole(300, "int64", 0, 60)) | 1
    outputs = op.simulate({"a": a, "b": b}, soc="ascend910b").outputs
    assert_array_equal(outputs["product"], a * b)
    assert_array_equal(outputs["quotient"], a // b)
    assert outputs["total"] == a.sum()


@on_both_chips
def test_rows_that_were_fetched_ahead_outlast_their_indices(soc):
    compute = "rows = table[i]\ny = ((rows * rows + 1) * rows - 2) * rows"
    op = define(compute, {"table": "float32[R, C]", "i": "int32[N]"}, {"y": "float32[N, C]"})
    table, i = whole((50, 96)), whole(300, "int32", 0, 49)
    rows = table[i]
    run = op.simulate({"table": table, "i": i}, soc=soc)
    assert_array_equal(run.outputs["y"], ((rows * rows + 1) * rows - 2) * rows)


@on_both_chips
def test_a_load_takes_in_no_gaps_that_another_core_updates(soc):
    compute = "a, b = x[..., 0:6:2], x[..., 1:6:2]\nx[..., :6] = stack([a * c - b, b * c + a], -1).reshape(H, 6)"
    op = define(compute, {"x": "float16[H, 7]", "c": "float16[3]"}, {"x": "float16[H, 7]"})
    x, c = whole((20, 7), "float16"), whole(3, "float16", seed=1)
    expected = x.copy()
    expected[:, 0:6:2], expected[:, 1:6:2] = x[:, 0:6:2] * c - x[:, 1:6:2], x[:, 1:6:2] * c + x[:, 0:6:2]
    assert_array_equal(op.simulate({"x": x, "c": c}, soc=soc).outputs["x"], expected)
