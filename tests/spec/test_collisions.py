"""A spec's names may not hide what its generated code uses: they are renamed or refused."""

import re

import numpy as np
import pytest
from spec.spec_samples import GENERATED, changed, pointed_at

import ascendgen
from ascendgen.base.errors import SpecError
from ascendgen.emit.operator import render
from ascendgen.emit.renderer import Renderer
from ascendgen.spec import parse_spec


def render_with_mode(name):
    return render(parse_spec(changed(GENERATED, "x * p", "exp(x)").replace("ONE", name)), Renderer())


@pytest.mark.parametrize("name", ["Exp", "SCALE_H"])
def test_a_mode_that_would_hide_a_function_or_a_type_is_refused(name):
    with pytest.raises(SpecError, match="collides") as caught:
        render_with_mode(name)
    assert pointed_at(caught.value.findings[0]).startswith(f"{name}, ANY]")


@pytest.mark.parametrize("name", ["EXP", "count", "Softplus", "none"])
def test_a_mode_that_hides_nothing_is_kept(name):
    assert f"NsScale::{name}" in render_with_mode(name)["op_kernel/scale.cpp"]


def render_renamed(old, new):
    text = changed(GENERATED, "x * p", "x * p - sum(x, 0) - sum(x, 1, keepdims=True)")
    return render(parse_spec(re.sub(rf"\b{old}\b", new, text)), Renderer())


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *(("T", name) for name in ("Sum", "Reader", "SPLIT", "PIPE_V", "count", "SCH_MODE")),
        *(("x", name) for name in ("tiling_", "yGm_", "SCHEDULE", "SCH_MODE")),
    ],
)
def test_a_dtype_variable_or_a_tensor_that_would_hide_a_name_is_refused(old, new):
    with pytest.raises(SpecError, match=f"`{new}` collides") as caught:
        render_renamed(old, new)
    assert pointed_at(caught.value.findings[0]).startswith(f"{new}: ")


@pytest.mark.parametrize(("old", "new"), [("T", "In"), ("T", "dtype"), ("T", "op"), ("x", "count"), ("x", "X")])
def test_a_dtype_variable_or_a_tensor_that_hides_nothing_is_kept(old, new):
    assert re.search(rf"(using|GM_ADDR) {new}\b", render_renamed(old, new)["op_kernel/scale.cpp"])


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
