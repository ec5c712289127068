"""Runs generated host tiling functions on the CPU model, around a kernel that only reports what it was given."""

import struct

import numpy as np
import pytest

import ascendgen
from ascendgen.base.dtypes import FLOAT32, INT8, INT64
from ascendgen.emit.operator import render
from ascendgen.emit.renderer import Renderer
from ascendgen.sim.backends import open_model
from ascendgen.sim.model import Operand, Request
from ascendgen.spec import define_spec
from ascendgen.variants import prove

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
        "workspace": "2**33 if bytes > 2**32 else 0",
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
def test_keys_and_fields_reach_the_kernel(probe, shape, dtype, weighted, key, report):
    inputs = {"x": np.zeros(shape, dtype)} | ({"w": np.zeros(shape[0], dtype)} if weighted else {})
    run = probe.simulate(inputs, soc="ascend910b")
    assert (run.key, run.outputs["y"].tolist()) == (key, report)


@pytest.fixture(scope="module")
def host():
    """The compiled host alone: `simulate` would refuse most bad calls before it saw them."""
    table = prove(define_spec(**SPEC))
    model = open_model(table, render(table.spec, Renderer()))

    def call(x, w=None, dtype=FLOAT32, w_dtype=FLOAT32, soc="ascend910b", **attrs):
        inputs = {"x": (Operand(dtype, x),), "w": (Operand(w_dtype, w),) if w else ()}
        outputs = {"y": (Operand(INT64, (4,)),)}
        attrs = {"scale": 1.0, "mode": "on"} | attrs
        [plan] = model.plan([Request(soc, table.spec.combinations[0], inputs, outputs, attrs, {})])
        return plan

    return call


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ({"x": (2,), "scale": 0.0}, "requires scale > 0"),
        ({"x": (2,), "mode": "off"}, "requires mode != 'off'"),
        ({"x": (2,), "dtype": INT64}, "the dtypes must be T: float32, float16, int8"),
        ({"x": (2,), "dtype": INT8}, "on ascend910b, the dtypes must be T: float32, float16"),
        ({"x": (2,), "w": (2,), "w_dtype": INT8}, "w must have the dtype of x"),
        ({"x": (2,), "w": (3,)}, "w has shape [3]"),
        ({"x": (2, 2)}, "no value of SHAPE suits this call"),
        ({"x": (2, 3), "w": (2,)}, "no kernel is built for the variant"),
        ({"x": (256,)}, "rows does not fit uint8_t"),
        ({"x": (2, 1, 1, 1)}, "shape has more than 3 members"),
    ],
)
def test_the_host_refuses_and_says_why(host, call, message):
    refusal = host(**call)
    assert isinstance(refusal, ascendgen.CallError)
    assert message in str(refusal)


def test_sizes_are_64_bits_wide(host):
    plan = host((2, 2**31 - 1, 3))
    assert struct.unpack_from("q", plan.tiling, 8) == (24 * (2**31 - 1) + 2,)
    assert (plan.blocks, plan.workspace) == (2, 16 * 2**20 + 2**33)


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


def generated(params):
    tensors = {"inputs": {"x": "float32[N]"}, "outputs": {"y": "float32[N]"}}
    return ascendgen.define(op="Names", **tensors, attrs={"planner": "int = 0"}, params=params, compute="y = exp(x)")


def test_a_users_names_may_be_those_of_the_generated_hosts_locals():
    op = generated(
        {name: {"kind": "bool", "choose": {"true": "planner > 0", "false": "else"}} for name in ("machine", "blocks")}
    )
    assert op.simulate({"x": np.zeros(3, np.float32)}, {"planner": 1}).key >> 8 == 0b11
