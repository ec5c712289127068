"""A small operator, Scale, written by hand as in an ops repository. Tests change one part of it at a time."""

import json
import textwrap
from pathlib import Path

import pytest
from click.testing import CliRunner

from ascendgen.cli import main

DEFINITION = """\
#include "register/op_def_registry.h"
namespace ops {
static const std::vector<ge::DataType> TYPES = {ge::DT_FLOAT, ge::DT_FLOAT16};
class Scale : public OpDef {
public:
    explicit Scale(const char* name) : OpDef(name)
    {
        std::vector<ge::Format> formats(TYPES.size(), ge::FORMAT_ND);
        this->Input("x").ParamType(REQUIRED).DataType(TYPES).Format(formats);
        this->Output("y").ParamType(REQUIRED).DataType(TYPES).Format(formats);
        this->Attr("factor").AttrType(OPTIONAL).Float(-1.5f);
        this->AICore().AddConfig("ascend910b");
    }
};
OP_ADD(Scale);
}
"""
KEY_HEADER = """\
#ifndef SCALE_KEY_H
#define SCALE_KEY_H
#include "ascendc/host_api/tiling/template_argument.h"
#define MODE_SMALL 5
#define MODE_LARGE 3
ASCENDC_TPL_ARGS_DECL(Scale,
    ASCENDC_TPL_UINT_DECL(mode, ASCENDC_TPL_2_BW, ASCENDC_TPL_UI_LIST, MODE_SMALL, MODE_LARGE),
    ASCENDC_TPL_BOOL_DECL(aligned, 0, 1));
ASCENDC_TPL_SEL(
    ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_UINT_SEL(mode, ASCENDC_TPL_UI_LIST, MODE_SMALL), ASCENDC_TPL_BOOL_SEL(aligned, 1)),
    ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_UINT_SEL(mode, ASCENDC_TPL_UI_LIST, MODE_LARGE),
                         ASCENDC_TPL_BOOL_SEL(aligned, 0, 1)));
#endif
"""
TILING_DATA = """\
#pragma once
#include <cstdint>
struct ScaleTilingData {
    int64_t size; // in elements
    uint32_t tiles[2];
    float factor;
};
"""
KERNELS = """\
#pragma once
#include "kernel_operator.h"
#include "scale_tiling_data.h"
#include "scale_tiling_key.h"
"""
HEAD = """\
#include "scale.h"
template <uint32_t mode, bool aligned>
__global__ __aicore__ void scale(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
"""
FETCH = """\
REGISTER_TILING_DEFAULT(ScaleTilingData);
GET_TILING_DATA_WITH_STRUCT(ScaleTilingData, tilingData, tiling);
"""
BODY = """\
if constexpr (mode == MODE_SMALL) {
    Small<DTYPE_X> op; // one tile
    op.Init(x, y, &tilingData);
    op.Process();
} else {
    Large<DTYPE_X, aligned> kernel(&tilingData);
    kernel.Init(x, y, workspace);
    kernel.Process();
}
"""
UNTEMPLATED_HEAD = """\
#include "kernel_operator.h"
#include "scale_tiling_data.h"
#define KEY_SMALL 100
#define KEY_LARGE 200
extern "C" __global__ __aicore__ void scale(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
"""


class Scale:
    DEFINITION = "op_host/scale_def.cpp"
    ENTRY = "op_kernel/scale.cpp"
    KEY_HEADER = "op_kernel/scale_tiling_key.h"
    TILING_DATA = "op_kernel/scale_tiling_data.h"
    BINARIES = "op_host/config/ascend910b/scale_binary.json"

    def __init__(self, folder):
        self.folder = folder
        self.write(self.DEFINITION, DEFINITION)
        self.write(self.KEY_HEADER, KEY_HEADER)
        self.write(self.TILING_DATA, TILING_DATA)
        self.write("op_kernel/scale.h", KERNELS)
        self.set_body(BODY)

    def write(self, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text, encoding="utf-8")

    def read(self, path):
        return (self.folder / path).read_text(encoding="utf-8")

    def edit(self, path, old, new):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new))

    def set_body(self, body, templated=True, before=""):
        head = HEAD if templated else UNTEMPLATED_HEAD
        head = head.replace("template <", f"{before}template <")
        self.write(self.ENTRY, f"{head}{{\n{textwrap.indent(FETCH + textwrap.dedent(body), '    ')}}}\n")

    def run(self, command, *options):
        return CliRunner().invoke(main, [command, str(self.folder), *options], catch_exceptions=False)

    def findings(self, command, *options):
        """The exit code, and the findings with the text of the line that each points at."""
        result = self.run(command, "--json", *options)
        findings = json.loads(result.output)["findings"]
        for finding in findings:
            path = Path(finding["path"])
            finding["text"] = path.read_text("utf-8").split("\n")[finding["line"] - 1] if path.is_file() else ""
        return result.exit_code, findings


@pytest.fixture
def scale(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Scale(tmp_path / "ops" / "scale")
