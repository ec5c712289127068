"""An operator in the older style: host macros for the tiling data, TILING_KEY_IS, a list and an optional input."""

import json

import numpy as np
import pytest

import ascendgen

SPEC = """
op: Firsts
doc: <script>alert(1)</script>
socs: [ascend910b]
inputs:
  xs: list int32[N]
  offset: optional int32[1]
  pick: {type: "int32[1]", value_depend: required}
outputs:
  ys: list int32[1]
attrs:
  weights: int[] = [1, 1]
  label: str = plain
params:
  KEY: {kind: key, values: [10, 20]}
sources: firsts
entry: {includes: [firsts.h]}
tiling: {style: host_macros}
dispatch:
  - {when: KEY == 10, code: "Run(xs, nullptr, ys, tilingData);"}
  - {when: KEY == 20, code: "Run(xs, offset, ys, tilingData);"}
"""

KERNEL = """
#include "kernel_operator_list_tensor_intf.h"
template <typename Tiling>
__aicore__ inline void Run(GM_ADDR xs, GM_ADDR offset, GM_ADDR ys, const Tiling& tiling)
{
    AscendC::ListTensorDesc in(xs), out(ys);
    const int32_t added = offset == nullptr ? 0 : *reinterpret_cast<__gm__ int32_t*>(offset);
    for (uint32_t i = 0; i < tiling.members; ++i) {
        *out.GetDataPtr<int32_t>(i) = in.GetDataPtr<int32_t>(i)[tiling.inner.pick] * tiling.inner.weights[i] + added;
    }
}
"""

HOST = """
#include "register/tilingdata_base.h"
BEGIN_TILING_DATA_DEF(Inner)
TILING_DATA_FIELD_DEF(uint8_t, pick)
TILING_DATA_FIELD_DEF_ARR(int64_t, 2, weights);
END_TILING_DATA_DEF;
BEGIN_TILING_DATA_DEF(FirstsTilingData)
TILING_DATA_FIELD_DEF(uint16_t, members);
TILING_DATA_FIELD_DEF_STRUCT(Inner, inner);
TILING_DATA_FIELD_DEF(float, labelLength);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(Firsts, FirstsTilingData)

static ge::graphStatus Tiling(gert::TilingContext* context)
{
    FirstsTilingData data;
    data.set_members(context->GetIrInputInstanceInfo(0)->GetInstanceNum());
    data.inner.set_pick(*context->GetRequiredInputTensor(2)->GetData<int32_t>());
    data.inner.set_weights(context->GetAttrs()->GetListInt(0)->GetData());
    data.set_labelLength(strlen(context->GetAttrs()->GetStr(1)));
    data.SaveToBuffer(context->GetRawTilingData()->GetData(), context->GetRawTilingData()->GetCapacity());
    context->GetRawTilingData()->SetDataSize(data.GetDataSize());
    context->SetTilingKey(context->GetOptionalInputShape(1) == nullptr ? 10 : 20);
    context->SetBlockDim(1);
    return ge::GRAPH_SUCCESS;
}
IMPL_OP_OPTILING(Firsts).Tiling(Tiling);
"""


@pytest.fixture
def firsts(tmp_path):
    for path, text in {"op_kernel/firsts.h": KERNEL, "op_host/firsts_tiling.cpp": HOST}.items():
        (tmp_path / "firsts" / path).parent.mkdir(parents=True)
        (tmp_path / "firsts" / path).write_text(text)
    (tmp_path / "firsts.yaml").write_text(SPEC + "ranges: {pick: [2, 2]}\n")
    return tmp_path / "firsts.yaml"


@pytest.mark.parametrize(("offset", "key", "expected"), [(None, 10, [20, 500]), ([7], 20, [27, 507])])
def test_it_runs(firsts, offset, key, expected):
    inputs = {"xs": [np.int32([1, 2]), np.int32([4, 5, 6])], "offset": offset, "pick": [1]}
    run = ascendgen.load(firsts).simulate(inputs, {"weights": [10, 100]})
    assert (run.key, np.concatenate(run.outputs["ys"]).tolist()) == (key, expected)


def test_profile_names_nested_fields_and_keeps_text_as_text(firsts, cli, tmp_path):
    shapes = ["--shape", "xs=3", "--shape", "xs=5"]
    done = cli(
        "profile", firsts, *shapes, "--attr", "weights=3,-4", "--attr", "label=<b>", "--json", "--html", "p.html"
    )
    tiling = json.loads(done.stdout)["tiling"]
    assert tiling == {"members": 2, "inner": {"pick": 2, "weights": [3, -4]}, "labelLength": 3}
    page = (tmp_path / "p.html").read_text()
    assert "<th>inner.weights</th><td>[3, -4]</td>" in page
    assert "&lt;script&gt;alert(1)" in page
    assert "<b>" not in page


def test_a_kernel_that_fetches_the_hosts_class_itself(firsts):
    setup = 'entry: {includes: [firsts.h], setup: "GET_TILING_DATA(tilingData, tiling);"}'
    text = firsts.read_text().replace("host_macros", "manual").replace("entry: {includes: [firsts.h]}", setup)
    firsts.write_text(text)
    run = ascendgen.load(firsts).simulate({"xs": [np.int32([1, 2])], "pick": [1]}, {"weights": [10, 100]})
    assert run.outputs["ys"][0].tolist() == [20]
