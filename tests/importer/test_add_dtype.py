"""After `add-dtype` the dtype works, or each place that still needs a person is named."""

import json
import shutil
from pathlib import Path

import pytest
from importer.adopting import ascendgen, binary_list

from ascendgen.base.dtypes import DTYPES
from ascendgen.spec import parse_spec
from ascendgen.spec.edit import with_dtype

SPEC = Path("specs/scale.yaml")
SHIFT = "op: Shift\ndtypes: {T: [float32, float16]}\ninputs: {x: T}\noutputs: {y: T}\n"
MODES = "params: {M: {values: [0, 1]}}\n"
TILING = """\
static const std::set<ge::DataType> NEW = {ge::DT_FLOAT, ge::DT_FLOAT16, ge::DT_BF16};
static const std::set<ge::DataType> OLD = {
    ge::DT_FLOAT, ge::DT_FLOAT16};
// DT_FLOAT, DT_FLOAT16
int Width(ge::DataType type)
{
    return type == ge::DT_FLOAT16 ? 2 : 4;
}
void Describe(Tensor& workspace)
{
    workspace.SetDataType(ge::DT_FLOAT);
}
"""


def adopt():
    ascendgen("import", "ops")
    ascendgen("gen", "--out", "ops", "--force")


def left(dtype, *options, spec=SPEC, out="ops"):
    """The file and the text of each place."""
    findings = ascendgen("add-dtype", dtype, spec, "--out", out, *options, expect=1)["findings"]
    errors = [(Path(each["path"]), each["line"]) for each in findings if each["severity"] == "error"]
    return [(path.name, path.read_text().split("\n")[line - 1].strip()) for path, line in errors]


def test_a_generic_kernel_gets_a_definition_and_a_binary(scale):
    scale.write(scale.BINARIES, binary_list(["float32", "float16"]))
    adopt()
    (note,) = ascendgen("add-dtype", "bf16", SPEC, "--out", "ops")["findings"]
    assert (note["severity"], "not compiled" in note["message"]) == ("note", True)
    assert "DT_BF16" in scale.read(scale.DEFINITION)
    assert json.loads(scale.read(scale.BINARIES))["op_list"][-1]["outputs"][0]["dtype"] == "bfloat16"
    assert scale.findings("audit") == (0, [])


@pytest.mark.parametrize("out", ["ops", "elsewhere"])
def test_kept_files_are_named_until_they_have_the_dtype(scale, out):
    scale.edit(scale.DEFINITION, "AICore()", "AICore().SetCheckSupport(Check)")
    scale.write(scale.BINARIES, binary_list(["float32", "float16"], shape=[-1]))
    adopt()
    (definition, line), binaries = left("bf16", out=out)
    assert (definition, 'Input("x")' in line, binaries) == (
        "scale_def.cpp",
        True,
        ("scale_binary.json", '"op_list": ['),
    )
    scale.edit(scale.DEFINITION, "ge::DT_FLOAT16}", "ge::DT_FLOAT16, ge::DT_BF16}")
    assert left("bf16", out=out) == [binaries]
    scale.write(scale.BINARIES, binary_list(["float32", "float16", "bfloat16"], shape=[-1]))
    ascendgen("add-dtype", "bf16", SPEC, "--out", out)


def test_a_kept_definition_that_is_nowhere(scale):
    Path("shift.yaml").write_text(SHIFT + "compute: y = x\nkeep: [op_host/shift_def.cpp]\n")
    assert left("bf16", spec="shift.yaml") == [("shift.yaml", "keep: [op_host/shift_def.cpp]")]


def test_a_borrowed_key_header_must_get_the_dtype_too(scale):
    rest = "params: {T: {kind: datatype}}\nentry: {key_header: {use: keys.h}}\ndispatch: [{kernel: Shift<T>}]\n"
    Path("shift.yaml").write_text(SHIFT + rest)
    assert left("bf16", spec="shift.yaml") == [("shift.yaml", "params: {T: {kind: datatype}}")]
    Path("ops/shift/op_kernel/keys.h").write_text("ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT, C_DT_FLOAT16, C_DT_BF16)")
    ascendgen("add-dtype", "bf16", "shift.yaml", "--out", "ops")


def test_hand_written_lists_and_tests_are_named(scale):
    scale.write("op_host/scale_tiling.cpp", TILING)
    scale.write("op_host/arch35/scale_tiling.cpp", TILING)
    scale.write("op_api/scale.cpp", "auto* Run()\n{\n    if (x->GetDataType() == DataType::DT_BF16) { Cast(x); }\n}\n")
    scale.write("op_graph/scale_proto.h", ".INPUT(x, TensorType::FloatingDataType())\n.OUTPUT(y, TensorType::ALL())")
    adopt()
    assert left("bf16") == [
        ("scale.cpp", "if (x->GetDataType() == DataType::DT_BF16) { Cast(x); }"),
        ("scale_proto.h", ".INPUT(x, TensorType::FloatingDataType())"),
        ("scale_tiling.cpp", "ge::DT_FLOAT, ge::DT_FLOAT16};"),
        ("scale_tiling.cpp", "return type == ge::DT_FLOAT16 ? 2 : 4;"),
    ]


@pytest.mark.parametrize(
    "rules",
    [
        "dispatch:\n- {when: T == float32, kernel: Shift<float>}\n- kernel: Shift<half>\n",
        "dispatch:\n- {when: T == float32, kernel: ShiftWide}\n- kernel: ShiftNarrow\n",
        MODES + "dispatch:\n- {when: M == 0, kernel: Shift<float>}\n- {when: M == 1, kernel: Shift<half>}\n",
        MODES
        + "dispatch:\n- {when: M == 0, kernel: A<T>}\n- {when: T == float32, kernel: B<float>}\n- kernel: B<half>\n",
        "dispatch:\n- code: if (IsSameType<T, half>::value) { Run<half>(x); } else { Run<float>(x); }\n",
    ],
)
def test_a_dispatch_of_literal_types_has_no_kernel(scale, rules):
    Path("shift.yaml").write_text(SHIFT + rules)
    assert left("int16", spec="shift.yaml") == [("shift.yaml", rules.splitlines()[-1])]


@pytest.mark.parametrize(
    "rules",
    [
        "dispatch:\n- kernel: Shift<T, float>\n",
        "dispatch:\n- {when: T == float16, kernel: Shift<half>}\n- kernel: Shift<DTYPE_X>\n",
        "dispatch:\n- {when: T.itemsize == 4, kernel: Move<uint32_t>}\n- {when: T.itemsize == 2, kernel: Move<half>}\n",
        MODES + "dispatch:\n- {when: M == 0, kernel: Fast<float>}\n- kernel: Any<T>\n",
    ],
)
def test_a_dispatch_that_takes_any_type(scale, rules):
    Path("shift.yaml").write_text(SHIFT + rules)
    ascendgen("add-dtype", "int16", "shift.yaml")


def test_a_missing_kernel_names_the_classes_that_there_are(scale):
    scale.write("op_kernel/small.h", "#pragma once\ntemplate <class T>\nclass Small : Base<T> {\n};\n")
    scale.write("op_kernel/base.h", "template <class T>\nstruct Base {};\n")
    scale.write("op_kernel/idle.h", "struct Idle {};\n")
    scale.set_body("if (TILING_KEY_IS(1)) { Small<float> op; } else if (TILING_KEY_IS(2)) { Small<half> op; }", False)
    adopt()
    assert [name for name, _ in left("int16")] == ["scale.yaml", "base.h", "small.h"]


def test_a_dtype_that_only_empty_rules_take(scale):
    rules = 'dispatch:\n- {when: "T in (half, float)", kernel: A<T>}\n- empty: not yet\n'
    Path("shift.yaml").write_text(SHIFT.replace("float16]", "float16, int8]") + rules)
    assert left("int16", spec="shift.yaml") == [("shift.yaml", "dispatch:")]


def test_a_template_for_numbers_is_not_trusted_with_a_foreign_dtype(scale):
    Path("shift.yaml").write_text(SHIFT + "dispatch:\n- kernel: Shift<T>\n")
    assert left("complex64", spec="shift.yaml") == [("shift.yaml", "- kernel: Shift<T>")]


def test_a_refusal_lists_the_rest_of_the_work_too(scale):
    scale.write("op_api/scale.cpp", "auto LIST = {DT_FLOAT, DT_FLOAT16};\n")
    tests = (f"if constexpr (IsSameType<DTYPE_X, {t}>::value) {{ Small<DTYPE_X> op; }}" for t in ("half", "float"))
    scale.set_body(" else ".join(tests))
    adopt()
    before = SPEC.read_text()
    assert [name for name, _ in left("bf16")] == ["scale.yaml", "scale.cpp"]
    assert SPEC.read_text() == before


def test_a_kernel_with_sources_is_tried_on_the_model(scale):
    specs = Path(__file__).parents[2] / "specs"
    shutil.copytree(specs / "scaled_add", "scaled_add")
    shutil.copy(specs / "scaled_add.yaml", ".")
    header = Path("scaled_add/op_kernel/scaled_add.h")
    header.write_text(header.read_text().replace("public:", "static_assert(sizeof(T) > 1);\npublic:", 1))
    assert ("scaled_add.h", "static_assert(sizeof(T) > 1);") in left(
        "int8", "--soc", "ascend910b", spec="scaled_add.yaml"
    )


def signatures(text, dtype, **options):
    head = "op: A\nsocs: [ascend910b, ascend950]\n"
    tail = "inputs: {x: T, i: U}\noutputs: {y: T}\ndispatch: [{kernel: K}]\n"
    options = {key: DTYPES[value] if key == "like" else value for key, value in options.items()}
    edit = with_dtype((head + text + tail).encode(), "a.yaml", DTYPES[dtype], **options)
    assert with_dtype(edit.data, "a.yaml", DTYPES[dtype], **options).data == edit.data
    assert edit.data.count(b"#") == text.count("#")
    old, new = (
        {(soc[6:], *map(str, each.dtypes.values())) for each in parse_spec(data).combinations for soc in each.socs}
        for data in (head + text + tail, edit.data)
    )
    assert old < new
    return new - old


@pytest.mark.parametrize(
    "text",
    [
        "dtypes: {T: [float16], U: int32}\n",
        "dtypes: [{T: [float16], U: int32}]  # all\n",
        "dtypes:\n  T: [float16]  # data\n\n  # indices\n  U:\n    - int32  # only\n# next\n",
        "dtypes:\r\n  T: float16\r\n  U: int32\r\n",
        "dtypes:\n- T: [float16]\n  U: [int32]\n",
        "dtypes:\n  - {T: [float16], U: [int32]}  # all\n",
    ],
)
def test_a_dtype_for_one_chip_gets_a_group_of_its_own(text):
    assert signatures(text, "bfloat16", socs=["ascend950"]) == {("950", "bfloat16", "int32")}


def test_a_dtype_goes_with_all_that_the_others_go_with():
    text = "dtypes:\n- {T: [float16, int8], U: int32}\n- {T: [float16, int8], U: int64}\n"
    expected = {(soc, "bool", index) for soc in ("910b", "950") for index in ("int32", "int64")}
    assert signatures(text, "bool", variable="T") == expected


def test_a_dtype_can_be_like_another():
    text = "dtypes:\n- {T: float16, U: float16}\n- {T: [float32, int8], U: float32}\n"
    assert signatures(text, "bfloat16", like="float16", socs=["ascend950"]) == {("950", "bfloat16", "bfloat16")}
    assert {each[1:] for each in signatures(text, "int16", like="int8")} == {("int16", "float32")}


def test_a_dtype_is_not_given_to_the_indices_for_want_of_another_variable(scale):
    text = (
        "op: A\ndtypes: {I: [int32, int64]}\ninputs: {x: bool, axes: I}\noutputs: {y: bool}\ndispatch: [{kernel: K}]\n"
    )
    Path("a.yaml").write_text(text)
    assert left("float32", spec="a.yaml") == [("a.yaml", "dtypes: {I: [int32, int64]}")]
    assert Path("a.yaml").read_text() == text
