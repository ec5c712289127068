"""A spec's names may not hide what its generated code uses: they are renamed or refused."""

import re

import numpy as np
import pytest
from spec.spec_samples import pointed_at

import ascendgen
from ascendgen.base.errors import SpecError

SCALE = """
op: Scale
socs: [ascend910b]
dtypes:
  T: [float32]
inputs:
  x: T[R, C]
outputs:
  y: T[R, C]
params:
  MODE:
    values: [FIRST, SECOND]
    choose: {FIRST: R > 1, SECOND: else}
compute: |
  y = exp(x) - sum(x, 0) - sum(x, 1, keepdims=True)
"""


def renamed(tmp_path, **names):
    """Its stages and their driver have all the names that kernels use."""
    names = {"T": "T", "x": "x", "FIRST": "FIRST", "SECOND": "SECOND"} | names
    path = tmp_path / "scale.yaml"
    path.write_text(re.sub(r"\b(T|x|FIRST|SECOND)\b", lambda word: names[word[0]], SCALE))
    return ascendgen.load(path)


@pytest.mark.parametrize(
    "names",
    [
        {"T": "Reader", "x": "tiling_", "FIRST": "Exp", "SECOND": "count"},
        {"T": "SPLIT", "x": "yGm_", "FIRST": "Sum", "SECOND": "none"},
        {"T": "count", "x": "SCHEDULE", "FIRST": "RUNS", "SECOND": "Share"},
    ],
)
def test_names_that_kernels_use_themselves_hide_nothing(names, tmp_path):
    x = np.array([[0, 1, 2], [3, 4, 5]], np.float32)
    run = renamed(tmp_path, **names).simulate({names["x"]: x})
    np.testing.assert_allclose(run.outputs["y"], np.exp(x) - x.sum(0) - x.sum(1, keepdims=True), rtol=1e-6)


@pytest.mark.parametrize(("old", "new"), [("T", "SCH_MODE"), ("x", "SCH_MODE"), ("FIRST", "SCALE_H")])
def test_a_name_that_cannot_be_kept_apart_is_refused_where_it_stands(old, new, tmp_path):
    with pytest.raises(SpecError, match=f"`{new}`") as caught:
        renamed(tmp_path, **{old: new}).render()
    assert pointed_at(caught.value.findings[0]).startswith(new)


def test_attributes_and_extents_are_renamed():
    op = ascendgen.define(
        op="Renamed",
        socs=["ascend910b"],
        inputs={"_1": "float32[BytesOf, View]"},
        outputs={"y": "float32"},
        attrs={"StagePlanner": "float = 2", "kNone": "int = 3"},
        compute="y = sum(_1 * StagePlanner, 0) + kNone + BytesOf * View",
    )
    run = op.simulate({"_1": np.array([[1, 2, 3], [4, 5, 6]], np.float32)})
    assert run.outputs["y"].tolist() == [19, 23, 27]
