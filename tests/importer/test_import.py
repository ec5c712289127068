import json
import shutil
from pathlib import Path

import pytest
import yaml

from ascendgen.emit.operator import render
from ascendgen.emit.renderer import Renderer
from ascendgen.spec import load_spec
from ascendgen.variants import prove

SPEC = Path("specs/scale.yaml")


def imported(scale, *options):
    """The spec as plain YAML, and the notes."""
    code, findings = scale.findings("import", *options)
    assert code == 0, findings
    return yaml.safe_load(SPEC.read_text("utf-8")), [finding["message"] for finding in findings]


def keys(path=SPEC):
    return sorted(variant.key for variant in prove(load_spec(path)).variants)


def generated():
    return render(load_spec(SPEC), Renderer())


def test_a_plain_operator_becomes_a_plain_spec(scale):
    spec, _ = imported(scale)
    del spec["keep"]
    assert spec == {
        "op": "Scale",
        "socs": ["ascend910b"],
        "dtypes": {"T": ["float32", "float16"]},
        "inputs": {"x": "T"},
        "outputs": {"y": "T"},
        "attrs": {"factor": "float = -1.5"},
        "params": {"mode": {"bits": 2, "values": {"MODE_SMALL": 5, "MODE_LARGE": 3}}, "aligned": {"kind": "bool"}},
        "select": [{"mode": "MODE_SMALL", "aligned": 1}, {"mode": "MODE_LARGE"}],
        "tiling": {"fields": {"size": "int64", "tiles": "uint32[2]", "factor": "float32"}},
        "entry": {"macros": True, "includes": ["scale.h"]},
        "dispatch": [
            {"when": "mode == MODE_SMALL", "kernel": "Small<DTYPE_X>"},
            {
                "kernel": "Large<DTYPE_X, aligned>",
                "construct": "&tilingData",
                "calls": "Init(x, y, workspace)\nProcess()\n",
            },
        ],
        "definition": {"flags": "toolkit", "info": {}, "unknown_shape_format": [], "auto_contiguous": []},
        "origin": "../ops/scale",
    }
    assert keys() == [0b001, 0b100, 0b101]
    assert "# one tile" in SPEC.read_text()
    assert "# in elements" in SPEC.read_text()


def test_the_regenerated_operator_imports_to_the_same_keys_and_signature(scale):
    first, _ = imported(scale)
    for path, text in generated().items():
        scale.write(path, text)
    second, notes = imported(scale, "--force")
    assert keys() == [1, 4, 5]
    for part in ("dtypes", "inputs", "outputs", "attrs", "tiling"):
        assert first[part] == second[part]
    assert not any("definition" in note for note in notes)


def test_a_spec_is_never_overwritten_silently(scale):
    assert "wrote specs/scale.yaml" in scale.run("import").output
    assert "unchanged specs/scale.yaml" in scale.run("import").output
    SPEC.write_text("mine")
    result = scale.run("import")
    assert (result.exit_code, "--force" in result.output, SPEC.read_text()) == (1, True, "mine")
    assert scale.run("import", "--force").exit_code == 0
    assert keys() == [1, 4, 5]


def test_what_stays_code_is_whole_and_reported(scale):
    body = 'for (int i = 0; i < 2; ++i) { // 两次\n\tRun(x, "a: #b  c");\n}\n'
    scale.set_body(body)
    spec, notes = imported(scale)
    assert spec["dispatch"][0]["code"].split() == body.split()
    assert '"a: #b  c"' in generated()["op_kernel/scale.cpp"]
    assert any(note.startswith("kept as `code`") for note in notes)
    assert "scale.cpp:7: kept as `code`" in SPEC.read_text("utf-8")


def test_keys_that_run_nothing_are_declared_empty(scale):
    scale.edit(scale.ENTRY, "} else {", "} else if constexpr (aligned) {")
    spec, notes = imported(scale)
    assert list(spec["dispatch"][-1]) == ["empty"]
    assert any("declared `empty`" in note for note in notes)


def test_a_branch_that_no_key_reaches_is_not_lost(scale):
    scale.edit(scale.ENTRY, "} else {", "} else if constexpr (mode == 4) {\n Other(x, y);\n} else {")
    _, notes = imported(scale)
    assert "Other(x, y);" in generated()["op_kernel/scale.cpp"]
    assert any("reaches the branch on line 11" in note for note in notes)


def test_all_else_in_the_entry_and_the_key_header_survives(scale):
    scale.edit(scale.ENTRY, '#include "scale.h"', '#define EARLY 1\n#include "scale.h"\nusing namespace A;\nint b();')
    scale.write(scale.ENTRY, scale.read(scale.ENTRY) + "int after();\n")
    scale.edit(scale.KEY_HEADER, "#endif", "struct Extra { int c; };\n#define OTHER 9\n#endif")
    imported(scale)
    entry, header = (generated()[path] for path in (scale.ENTRY, scale.KEY_HEADER))
    order = ["#define EARLY 1", "#include", "using namespace A;", "int b();", "__global__", "int after();"]
    assert sorted(order, key=entry.index) == order
    assert all(text in header for text in ("struct Extra { int c; };", "#define OTHER 9", "#define MODE_SMALL 5"))


def test_a_bound_datatype_becomes_the_dtype_variable(scale):
    header = """\
ASCENDC_TPL_ARGS_DECL(Scale, ASCENDC_TPL_DATATYPE_DECL(D, C_DT_FLOAT, C_DT_FLOAT16, ASCENDC_TPL_INPUT(0)));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DATATYPE_SEL(D, C_DT_FLOAT)),
                ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DATATYPE_SEL(D, C_DT_FLOAT16)));
"""
    scale.write(scale.KEY_HEADER, header)
    scale.set_body("Small<D_T> op;\nop.Process();\n")
    scale.edit(scale.ENTRY, "uint32_t mode, bool aligned", "typename D_T")
    spec, _ = imported(scale)
    assert (spec["dtypes"], spec["params"]) == ({"D_T": ["float32", "float16"]}, {"D_T": {"kind": "datatype"}})
    assert "select" not in spec
    assert keys() == [0, 1]


def test_signatures_built_by_loops_and_overridden_for_a_chip(scale):
    definition = """\
static ge::DataType Wide(ge::DataType type)
{
    switch (type) { case ge::DT_INT8: return ge::DT_INT32; default: return ge::DT_FLOAT; }
}
class Scale : public OpDef {
    explicit Scale(const char* name) : OpDef(name)
    {
        std::vector<ge::DataType> narrow = {ge::DT_FLOAT16, ge::DT_BF16, ge::DT_INT8}, wide;
        for (auto type : narrow) { wide.push_back(Wide(type)); }
        Input("x").DataType(narrow).FormatList({ge::FORMAT_ND});
        Output("y").ParamType(DYNAMIC).DataType(wide).FormatList({ge::FORMAT_ND});
        AICore().AddConfig("ascend950");
        OpAICoreConfig old;
        old.Input("x").DataType({ge::DT_INT8});
        old.Output("y").DataType({ge::DT_INT32});
        AICore().AddConfig("ascend910b", old);
    }
};
"""
    scale.write(scale.DEFINITION, definition)
    spec, _ = imported(scale)
    assert spec["dtypes"] == [
        {"T_X": ["float16", "bfloat16"], "T_Y": ["float32"], "socs": ["ascend950"]},
        {"T_X": ["int8"], "T_Y": ["int32"]},
    ]
    assert spec["outputs"] == {"y": "list T_Y"}


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('"ascend910b");', '"ascend910b").AddConfig("ascend999");', "also configures ascend999"),
        ('Output("y")', 'Output("y").InitValue({ScalarType::FLOAT32, 0})', "`InitValue` on `y`"),
        ('Output("y")', 'Output("y").Follow("x")', "`Follow` on `y`"),
        ('Output("y")', 'Output("y").UnknownShapeFormat({ge::FORMAT_ND})', "`UnknownShapeFormat` on `y`"),
        ("OP_ADD(Scale);", "OP_ADD(Scale);\nIMPL_OP_INFERSHAPE(Scale).InferShape(Infer);", "other code, on line 16"),
        ("AICore()", "AICore().SetTiling(optiling::Tile)", "`SetTiling`"),
    ],
)
def test_a_definition_that_says_more_than_a_spec_stays_the_users(scale, old, new, reason):
    imported(scale)
    assert scale.DEFINITION in generated()
    scale.edit(scale.DEFINITION, old, new)
    _, notes = imported(scale, "--force")
    assert any(reason in note for note in notes)
    assert scale.DEFINITION not in generated()


def test_each_entry_gets_a_spec_for_its_own_chips(scale):
    config = 'OpAICoreConfig c; c.ExtendCfgInfo("opFile.value", "scale_apt"); this->AICore().AddConfig("ascend950", c);'
    scale.edit(scale.DEFINITION, "this->AICore()", f"{config}\nthis->AICore()")
    shutil.copy(scale.folder / scale.ENTRY, scale.folder / "op_kernel/scale_apt.cpp")
    spec, _ = imported(scale)
    second = load_spec("specs/scale_apt.yaml")
    assert (spec["socs"], second.socs, second.entry.file) == (["ascend910b"], ("ascend950",), "scale_apt.cpp")


def test_an_attribute_named_like_a_template_parameter(scale):
    scale.edit(scale.DEFINITION, '"factor"', '"mode"')
    spec, _ = imported(scale)
    assert (list(spec["attrs"]), list(spec["params"])) == (["mode_attr"], ["mode", "aligned"])
    assert scale.DEFINITION not in generated()


def test_an_operator_is_adopted_in_place(scale):
    imported(scale)
    scale.folder, kernels = SPEC, scale.folder / "op_kernel"
    assert scale.run("gen", "--out", "ops").exit_code == 1
    assert scale.run("gen", "--out", "ops", "--force").exit_code == 0
    assert scale.run("diff", "--out", "ops").exit_code == 0
    assert (kernels / "scale.cpp").read_text() == generated()[scale.ENTRY]
    assert (kernels / "scale.h").exists()


def test_a_chain_of_hundreds_of_keys(scale):
    arms = (f"if (TILING_KEY_IS({key})) {{ Small<int> op; op.Init({key}); }}" for key in range(350))
    scale.set_body(" else ".join(arms), templated=False)
    assert len(imported(scale)[0]["dispatch"]) == 350
    assert keys() == list(range(350))
    assert scale.findings("audit") == (0, [])


def test_a_struct_whose_defaults_the_host_needs_is_not_generated(scale):
    scale.edit(scale.TILING_DATA, "size;", "size = 0;")
    spec, notes = imported(scale)
    assert "fields" in spec["tiling"]
    assert any("does not start its fields at 0" in note for note in notes)
    scale.write("op_host/scale_tiling.cpp", "void Tile() { ScaleTilingData data; Save(data); }")
    assert imported(scale, "--force")[0]["tiling"] == {"struct": "ScaleTilingData"}


def test_the_macros_of_a_key_header_do_not_reach_earlier_headers(scale):
    scale.write("op_kernel/common.h", "#pragma once\nconstexpr int MODE_SMALL = 5;\n")
    scale.edit("op_kernel/scale.h", '#include "kernel_operator.h"', '#include "common.h"')
    imported(scale)
    entry = generated()[scale.ENTRY]
    assert entry.index('#include "scale.h"') < entry.index('#include "scale_tiling_key.h"')


def test_files_as_windows_saves_them(scale):
    clean, _ = imported(scale)
    for path in scale.folder.rglob("*.*"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert imported(scale)[0] == clean


@pytest.mark.parametrize("path", ["op_host/scale_def.cpp", "op_kernel/scale.cpp", "op_kernel/scale_tiling_key.h"])
def test_a_file_that_is_cut_short_never_ends_in_a_traceback(scale, path):
    whole, codes = scale.read(path), set()
    for end in range(0, len(whole), 37):
        scale.write(path, whole[:end])
        codes |= {scale.run("import", "--force").exit_code, scale.run("audit").exit_code}
    assert 1 in codes
    assert codes <= {0, 1}


def test_msopgen_json(scale):
    types = {"format": ["ND"], "type": ["fp16", "float"]}
    described = {
        "op": "AddCustom",
        "input_desc": [{"name": "x", **types}, {"name": "bias", "param_type": "optional", "colour": 1, **types}],
        "output_desc": [{"name": "z", "param_type": "required", **types}],
        "attr": [
            {"name": "axes", "param_type": "optional", "type": "list_int", "default_value": "[0, 1]"},
            {"name": "mode", "param_type": "required", "type": "string"},
        ],
    }
    scale.folder = Path("add.json")
    scale.folder.write_text(json.dumps([described], indent=1))
    code, findings = scale.findings("import")
    spec = yaml.safe_load(Path("specs/add_custom.yaml").read_text())
    assert (code, spec["dtypes"]) == (0, {"T": ["float16", "float32"]})
    assert (spec["inputs"], spec["outputs"]) == ({"x": "T", "bias": "optional T"}, {"z": "T"})
    assert spec["attrs"] == {"axes": "int[] = [0, 1]", "mode": "str"}
    assert ("`colour` of `bias` is left out", True) in [(each["message"], "bias" in each["text"]) for each in findings]


@pytest.mark.parametrize("text", ["[{", "[]", "[1]", '{"op": "A", "input_desc": [{"name": "x", "type": ["fp17"]}]}'])
def test_bad_json_is_a_finding(scale, text):
    scale.folder = Path("bad.json")
    scale.folder.write_text(text)
    code, findings = scale.findings("import")
    assert (code, [each["severity"] for each in findings], Path("specs").exists()) == (1, ["error"], False)
