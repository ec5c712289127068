"""Scans, sorts and selections."""

import numpy as np
import pytest
from lowering.running import define, normal, on_both_chips, traffic, whole
from numpy.testing import assert_array_equal


@on_both_chips
def test_scans_along_any_axis(soc):
    compute = "total = cumsum(x, axis=dim)\npeak = maximum.accumulate(x, axis=dim)"
    op = define(compute, {"x": "float32"}, {"total": "float32", "peak": "float32"}, attrs={"dim": "int"})
    for shape, dim in [((100,), 0), ((300, 333), 1), ((300, 333), 0), ((7, 300, 5), 1), ((20_000, 3), 0), ((3, 0), 1)]:
        x = whole(shape)
        outputs = op.simulate({"x": x}, {"dim": dim}, soc).outputs
        assert_array_equal(outputs["total"], x.cumsum(dim))
        assert_array_equal(outputs["peak"], np.maximum.accumulate(x, dim))


def test_one_long_row_is_scanned_by_many_cores():
    x = whole(500_001)
    run = define("y = cumsum(x)", {"x": "float32[N]"}, {"y": "float32"}).simulate({"x": x})
    assert_array_equal(run.outputs["y"], x.cumsum())
    assert run.stats.cores > 16


@on_both_chips
@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "int64"])
def test_sorting_is_stable_and_puts_nan_last(soc, dtype):
    compute = "y = sort(x, axis=dim)\norder = argsort(x, axis=dim)"
    op = define(compute, {"x": dtype}, {"y": dtype, "order": "int32"}, attrs={"dim": "int"})
    for shape, dim in [((500, 2), 1), ((9, 333), 1), ((300, 7), 0), ((40_001,), 0), ((0, 3), 1)]:
        x = whole(shape, dtype, -99, 99) * (2**40 + 1 if dtype == "int64" else 1)
        if x.dtype.kind == "f":
            x[x == 7] = np.nan
        outputs = op.simulate({"x": x}, {"dim": dim}, soc).outputs
        assert_array_equal(outputs["y"], np.sort(x, dim))
        assert_array_equal(outputs["order"], np.argsort(x, dim, kind="stable"))


def test_the_top_of_a_long_row_takes_one_pass():
    op = define("y, places = topk(x, 20)", {"x": "float32[N]"}, {"y": "float32", "places": "int32"})
    x = normal(600_000)
    run = op.simulate({"x": x})
    assert_array_equal(run.outputs["places"], np.argsort(-x, kind="stable")[:20])
    assert traffic(run) < 1.2 * x.nbytes


@on_both_chips
def test_sizes_from_data(soc):
    compute = "kept = x[x[:, 0] > 0]\nvalues = unique(x)"
    op = define(compute, {"x": "float32[N, 3]"}, {"kept": "float32", "values": "float32"})
    for x in (whole((9000, 3)), -np.ones((5, 3), "float32")):
        outputs = op.simulate({"x": x}, soc=soc).outputs
        assert_array_equal(outputs["kept"], x[x[:, 0] > 0])
        assert_array_equal(outputs["values"], np.unique(x))
