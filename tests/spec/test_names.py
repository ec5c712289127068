"""A spec that is accepted compiles and means what it says, whatever its names."""

import numpy as np
import pytest
from spec.drawn_names import KINDS, Sample
from spec.spec_samples import pointed_at

import ascendgen


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(KINDS)))
def test_drawn_names_are_refused_or_work(seed, kind, tmp_path):
    sample = Sample(kind, 3, tmp_path)
    sample.draw(seed)
    assert sum(slot != name.lower() for slot, name in sample.names.items()) > len(sample.names) * 0.8
    sample.check()


@pytest.mark.parametrize(
    ("kind", "slot", "name"),
    [
        *(("generated", "op0", name) for name in ("Input", "OpDef", "Attr", "KernelOperator", "TimeT")),
        *(("generated", "mode0", name) for name in ("SEEK_SET", "SCH_ROWS", "EINVAL", "DTYPE_INPUT0_REF")),
        ("generated", "input2", "input0_ref"),
        ("generated", "type1", "PATH_MAX"),
        *(("hand-written", "field0", name) for name in ("linux", "int64_t")),
        ("hand-written", "param1", "TILING_KEY_VAR"),
    ],
)
def test_a_name_that_is_owned_is_refused_where_it_stands(kind, slot, name, tmp_path):
    sample = Sample(kind, 2, tmp_path)
    with pytest.raises(ascendgen.SpecError) as caught:
        sample.load(sample.names | {slot: name})
    assert name in pointed_at(caught.value.findings[0])


def test_names_that_only_look_owned_work(tmp_path):
    sample = Sample("generated", 3, tmp_path)
    sample.names |= {"mode0": "blocks", "mode1": "host", "mode2": "context", "mode3": "EXACT", "attr0": "SEEK_SET"}
    sample.names |= {"extent0": "EPERM", "local0": "PATH_MAX", "input1": "input0_ref"}
    sample.check()


def test_a_default_may_hold_an_empty_list():
    tensor = "float32[N]"
    pad = ascendgen.define(
        op="Pad", inputs={"x": tensor}, outputs={"y": tensor}, attrs={"pads": "int[][] = [[]]"}, compute="y = x + 1"
    )
    assert pad.simulate({"x": np.ones(1, np.float32)}).outputs["y"].tolist() == [2]
