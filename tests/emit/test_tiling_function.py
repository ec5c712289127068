"""Runs generated host tiling functions on the CPU model, around a kernel that only reports what it was given."""

import numpy as np
import pytest

import ascendgen

REPORT = """\
AscendC::GlobalTensor<int64_t> report;
report.SetGlobalBuffer(reinterpret_cast<__gm__ int64_t*>(y), 4);
if (AscendC::GetBlockIdx() == 0) {
    report.SetValue(0, tilingData.rows);
    report.SetValue(1, tilingData.bytes);
    report.SetValue(2, tilingData.shape[1] + tilingData.shape[2]);
    report.SetValue(3, static_cast<int64_t>(tilingData.scale * 4));
}
"""
SPEC = {
    "op": "Probe",
    "dtypes": [{"T": ["float32", "float16"]}, {"T": ["int8"], "socs": ["ascend950"]}],
    "inputs": {"x": "T[R, ...]", "w": "optional T[R]"},
    "outputs": {"y": "int64[4]"},
    "attrs": {"scale": "float = 0.5", "mode": 'str = "a \\" */ OP_ADD ??/ \\\\"'},
    "require": ["scale > 0", "mode != 'off'"],
    "params": {
        "type": {"of": "T", "bits": 2},
        "SHAPE": {
            "values": {"LINE": 7, "WIDE": 5, "TALL": 9},
            "bits": 2,
            "choose": {"LINE": "x.ndim == 1", "WIDE": "x.shape[1] > R", "TALL": "x.shape[1] < R"},
        },
        "weighted": {"kind": "bool", "choose": {"true": "w is not None", "false": "else"}},
    },
    "select": [{"weighted": False}, {"weighted": True, "SHAPE": "LINE"}],
    "tiling": {
        "fields": {
            "rows": "uint8 = R",
            "bytes": "int64 = x.size * x.itemsize + rows",
            "shape": "int32[3] = x.shape",
            "scale": "float = scale",
        },
        "blocks": "min(rows, 3)",
    },
    "entry": {"kernel_type": "AIV_ONLY"},
    "dispatch": [{"code": REPORT}],
}


@pytest.fixture(scope="module")
def probe():
    return ascendgen.define(**SPEC)


@pytest.mark.parametrize(
    ("shape", "dtype", "weighted", "key", "report"),
    [
        ((2,), np.float32, False, 0, [2, 10, 0, 2]),
        ((2, 6), np.float16, False, 1 + (1 << 2), [2, 26, 6, 2]),
        ((5, 1, 2), np.float32, False, 2 << 2, [5, 45, 3, 2]),
        ((3,), np.float32, True, 1 << 4, [3, 15, 0, 2]),
        ((0,), np.float32, False, 0, [0, 0, 0, 2]),
    ],
)
def test_keys_fields_and_blocks(probe, shape, dtype, weighted, key, report):
    inputs = {"x": np.zeros(shape, dtype)} | ({"w": np.zeros(shape[0], dtype)} if weighted else {})
    run = probe.simulate(inputs, soc="ascend910b")
    assert (run.key, run.outputs["y"].tolist()) == (key, report)
    assert run.stats.cores == min(max(shape[0], 1), 3)


@pytest.mark.parametrize(
    ("shapes", "attrs", "message"),
    [
        ({"x": (2,)}, {"scale": 0}, "scale > 0"),
        ({"x": (2,)}, {"mode": "off"}, "mode != 'off'"),
        ({"x": (2, 2)}, {}, "SHAPE"),
        ({"x": (2, 3), "w": (2,)}, {}, "built"),
        ({"x": (256,)}, {}, "rows does not fit uint8_t"),
        ({"x": (2, 1, 1, 1)}, {}, "shape has more than 3 members"),
    ],
)
def test_a_refusal_says_why(probe, shapes, attrs, message):
    with pytest.raises(ascendgen.CallError, match=message):
        probe.simulate({name: np.zeros(shape, np.float32) for name, shape in shapes.items()}, attrs, soc="ascend910b")


def test_a_parameter_that_the_host_cannot_choose_is_refused_until_the_caller_gives_it():
    params = {"passes": {"values": [1, 2]}}
    op = ascendgen.define(**SPEC | {"params": params, "select": None})
    with pytest.raises(ascendgen.SpecError, match="cannot tell which value of `passes`"):
        op.render()
    assert op.simulate({"x": np.zeros(1, np.float32)}, {"passes": 2}, soc="ascend910b").key == 1


def test_choices_cannot_depend_on_each_other_in_a_circle():
    params = {
        "a": {"kind": "bool", "choose": {"true": "b", "false": "else"}},
        "b": {"kind": "bool", "choose": {"true": "a", "false": "else"}},
    }
    with pytest.raises(ascendgen.SpecError, match="depends on itself"):
        ascendgen.define(**SPEC | {"params": params, "select": None}).render()
