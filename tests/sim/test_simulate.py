import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ascendgen
from ascendgen.base.errors import CallError, KernelError, SetupError

WORKED_EXAMPLE = Path(__file__).parents[2] / "specs/scaled_add.yaml"
ONES = {"x1": np.ones(1000, np.float32), "x2": np.ones(1000, np.float32)}


def finding_of(path, inputs=ONES, attrs=None):
    with pytest.raises(KernelError) as caught:
        ascendgen.load(path).simulate(inputs, attrs)
    return caught.value.findings[0]


def test_results_key_and_counts():
    x1, x2 = np.random.default_rng(0).integers(-99, 99, (2, 7, 1001)).astype(np.float16)
    run = ascendgen.load(WORKED_EXAMPLE).simulate({"x1": x1, "x2": x2}, {"alpha": 0.5}, soc="ascend950")
    np.testing.assert_array_equal(run.outputs["y"], x1 + x2 / 2, strict=True)
    assert run.key == 1
    assert (run.stats.gm_read_bytes, run.stats["gm_write_bytes"]) == (2 * x1.nbytes, x1.nbytes)
    assert (run.stats.cores, dict(run.stats)["dma_calls"]) == (14, 3 * 14)  # 7,007 elements in slices of 512


def test_strided_and_empty_inputs(scaled_add):
    operator = ascendgen.load(scaled_add())
    x = np.arange(24, dtype=np.float32).reshape(4, 6).T[::2]
    np.testing.assert_array_equal(operator.simulate({"x1": x, "x2": x}).outputs["y"], 2 * x, strict=True)
    empty = np.ones((3, 0), np.float32)
    run = operator.simulate({"x1": empty, "x2": empty})
    assert (run.outputs["y"].shape, run.stats.cores) == ((3, 0), 0)


def test_a_hand_written_host_wins_and_may_refuse(scaled_add):
    operator = ascendgen.load(scaled_add(host={}))
    np.testing.assert_array_equal(operator.simulate(ONES, {"alpha": 12}).outputs["y"], np.full(1000, 13))
    with pytest.raises(CallError, match="tiling refused the call: alpha 13 is unlucky"):
        operator.simulate(ONES, {"alpha": 13})
    with pytest.raises(CallError, match="not built for 'ascend950'"):
        operator.simulate(ONES, soc="ascend950")


@pytest.mark.parametrize(
    ("old", "new", "message", "line"),
    [
        ("GET_TPL_TILING_KEY(alpha != 1)", "1168", "key 1168, which is not built", "SetTilingKey"),
        ("(alpha != 1)", "(2)", "the failure key", "SetTilingKey"),
        ("(alpha != 1)", "(0, 1)", "makes key 0 from [0, 1]", "SetTilingKey"),
        ("std::max<int64_t>(", "std::min<int64_t>(0 * ", "asks for 0 blocks", "SetBlockDim"),
        ("= total;", "= static_cast<int>(total) * 3000000;", "overflowed a signed integer", "3000000"),
        ("total / cores", "total / (cores - 48)", "divided by zero", "cores - 48"),
        ("GetFloat(0)", "GetFloat(1)", "the host code crashed", "GetFloat(1)"),
    ],
)
def test_host_faults_point_at_their_line(scaled_add, old, new, message, line):
    finding = finding_of(scaled_add(host={old: new}))
    assert message in finding.message
    assert finding.position.path.endswith(os.path.join("scaled_add", "op_host", "scaled_add_tiling.cpp"))
    assert line in finding.position.text


def test_a_host_that_fills_another_struct(scaled_add):
    declaration = "struct Other { int32_t total; int64_t perCore; int64_t tileLength; double scale; };"
    other = {"<ScaledAddTilingData>": "<Other>", "static ge::": f"{declaration}\nstatic ge::"}
    message = finding_of(scaled_add(host=other)).message
    assert "reads a struct of 24 bytes, but the host wrote 32" in message


def test_a_workspace_that_the_host_never_asked_for(scaled_add):
    to_workspace = {'true>"}': 'true>", calls: ["Init(x1, x2, workspace, &tilingData)", "Process()"]}'}
    finding = finding_of(scaled_add(spec=to_workspace, host={}), attrs={"alpha": 2})
    assert "[out-of-bounds]" in finding.message
    assert "workspace" in finding.message


def test_a_definition_that_lacks_the_dtype(scaled_add, tmp_path):
    path = scaled_add(host={})
    definition = ascendgen.load(path).render()["op_host/scaled_add_def.cpp"]
    (tmp_path / "scaled_add/op_host/scaled_add_def.cpp").write_text(definition.replace("DT_FLOAT", "DT_INT32"))
    assert "has no column (float32, float32, float32) for ascend910b" in finding_of(path).message


def test_shape_inference_that_disagrees_with_the_spec(scaled_add, tmp_path):
    path = scaled_add(host={})
    (tmp_path / "scaled_add/op_host/scaled_add_infershape.cpp").write_text(
        '#include "register/op_impl_registry.h"\n'
        "ge::graphStatus Infer(gert::InferShapeContext* c) { *c->GetOutputShape(0) = {999}; return 0; }\n"
        "IMPL_OP_INFERSHAPE(ScaledAdd).InferShape(Infer);\n"
    )
    assert finding_of(path).message == "shape inference makes `y` [999], but the spec gives [1000]"


@pytest.mark.parametrize(
    ("new", "start", "line"),
    [
        ("CopyOut(offset, count / (tileLength_ - 512));", "[crash]", ""),
        ("CopyOut(offset, cuont);", "the C++ does not compile", "cuont"),
        ("CopyOtu(offset, count);", "the C++ does not compile", "CopyOtu"),
        ("AscendC::Conv3D(offset);", "not modelled", "Conv3D"),
        ("Conv3D(offset);", "not modelled", "Conv3D"),
    ],
)
def test_kernels_that_crash_or_do_not_compile(scaled_add, new, start, line):
    finding = finding_of(scaled_add(kernel={"CopyOut(offset, count);": new}))
    assert finding.message.startswith(start)
    assert finding.position.path.endswith("scaled_add.h")
    assert line in finding.position.text


def test_an_edit_is_not_hidden_by_the_cache(scaled_add):
    operator = ascendgen.load(scaled_add())
    assert operator.simulate(ONES).outputs["y"][0] == 2
    scaled_add(kernel={"Add(sum,": "Sub(sum,"})
    assert operator.simulate(ONES).outputs["y"][0] == 0


def test_no_compiler(scaled_add, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(SetupError, match="no-such-compiler"):
        ascendgen.load(scaled_add()).simulate(ONES)


def test_two_processes_share_a_cache(scaled_add):
    ascendgen.load(scaled_add()).simulate(ONES)
    path = scaled_add(kernel={"Add(sum,": "Mul(sum,"})
    script = f"import ascendgen; print(ascendgen.load({str(path)!r}).simulate({{'x1': [3.], 'x2': [4.]}}).outputs['y'])"
    runs = [subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert [run.communicate()[0] for run in runs] == ["[12.]\n"] * 2


def test_an_entry_named_like_a_function_of_the_c_library():
    operator = ascendgen.define(
        op="Pread",
        socs=["ascend910b"],
        inputs={"x": "int32[1]"},
        outputs={"y": "int32[1]"},
        tiling={"fields": {"size": "int64 = 1"}, "blocks": "1"},
        dispatch=[{"code": "*(__gm__ int32_t*)y = *(__gm__ int32_t*)x + 1;"}],
    )
    assert operator.simulate({"x": [41]}).outputs["y"].tolist() == [42]


def test_headers_of_the_repository_and_unused_ones_of_the_toolkit(scaled_add, tmp_path):
    shared = tmp_path / "common/inc/op_host/tile.h"
    shared.parent.mkdir(parents=True)
    shared.write_text('#include "platform/platform_infos_def.h"\nconstexpr int64_t TILE = 4096;\n')
    host = {'#include "log/log.h"': '#include "op_host/tile.h"', "tileLength = 4096": "tileLength = TILE"}
    path = scaled_add(host=host)
    assert ascendgen.load(path).simulate({"x1": [3.0], "x2": [4.0]}).outputs["y"].tolist() == [7]
    shared.write_text("constexpr int64_t TILE = 16384;\n")
    assert "[ub-capacity]" in (message := finding_of(path).message)
    assert "x2Queue_" in message


def test_a_kernel_may_take_the_address_of_a_masked_call(scaled_add):
    by_address = """
        using Tile = const LocalTensor<T>&;
        void (*const subtract)(Tile, Tile, Tile, uint64_t, uint8_t, const BinaryRepeatParams&) = Sub;
        subtract(sum, x1, x2, count, 1, {});"""
    operator = ascendgen.load(scaled_add(kernel={"Add(sum, x1, x2, count);": by_address}))
    assert operator.simulate({"x1": [5.0, 7.0], "x2": [1.0, 2.0]}).outputs["y"].tolist() == [4, 5]


def test_a_host_may_use_the_bounded_string_functions(scaled_add):
    """The second `strcat_s` has no room, and must leave the text as it is."""
    start = "auto* tiling = context"
    checked = f"""char text[6];
    if (strcpy_s(text, 6, "ab") != EOK || strcat_s(text, 6, "cde") != EOK || strcat_s(text, 6, "f") == EOK ||
        std::string(text) != "abcde") {{
        return ge::GRAPH_FAILED;
    }}
    {start}"""
    assert ascendgen.load(scaled_add(host={start: checked})).simulate(ONES).outputs["y"][0] == 2
