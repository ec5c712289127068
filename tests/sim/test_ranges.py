"""Drawn elements keep to `ranges`, and drawn shapes leave room for them."""

import numpy as np
import pytest

from ascendgen import SpecError
from ascendgen.spec import define_spec
from ascendgen.verify.cases.data import make_inputs
from ascendgen.verify.cases.draw import bind_case, draw_cases


def draws(declaration, wanted):
    inputs = {"table": "float32[S]", "i": declaration}
    spec = define_spec(op="Probe", inputs=inputs, outputs={"y": "float32"}, compute="y = table", ranges={"i": wanted})
    found = [
        make_inputs(spec, case, bind_case(spec, case, {}), 0, flavour)
        for case in draw_cases(spec, {})
        for flavour in ("plain", "special", "ties")
    ]
    assert max(each["i"].size for each in found) > 3
    return [(each["table"].size, each["i"]) for each in found if each["i"].size]


def test_unique_values_are_drawn_only_where_they_fit():
    for slots, i in draws("int32[N]", {"range": [0, "S - 1"], "unique": True}):
        assert len(set(i.tolist())) == i.size
        assert set(i.tolist()) <= set(range(slots))


def test_unique_along_an_axis_allows_repeats_across_it():
    found = draws("int64[A, B]", {"range": [-3, 3], "unique": True, "axis": 0})
    assert all(len(set(column)) == len(column) for _, i in found for column in i.T.tolist())
    assert max(i.size for _, i in found) > 7


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "int8"])
def test_rows_are_sorted(dtype):
    assert all((np.diff(i.astype(float)) >= 0).all() for _, i in draws(f"{dtype}[A, B]", {"sorted": True}))


@pytest.mark.parametrize(("ends", "low", "high"), [({}, 0, np.inf), ({"range": [1, 4]}, 1, 4)])
def test_values_have_the_sum(ends, low, high):
    for total, i in draws("int32[G]", {**ends, "sum": "S"}):
        assert i.sum() == total
        assert low <= i.min() <= i.max() <= high


def test_float_rows_have_the_sum():
    for _, i in draws("float32[A, B]", {"sum": 1, "axis": -1}):
        np.testing.assert_allclose(i.sum(-1), 1, rtol=1e-5)


def test_unique_with_a_sum_is_refused():
    with pytest.raises(SpecError, match="both `unique` and with a `sum`"):
        draws("int32[N]", {"unique": True, "sum": 5})
