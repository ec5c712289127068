"""What a valid spec means, however it was saved or spelled."""

import codecs
import math

import pytest
from spec.spec_samples import GENERATED, HAND_WRITTEN, SPECS, changed, only_finding

from ascendgen.base.dtypes import BFLOAT16, FLOAT16, FLOAT32, UINT8
from ascendgen.base.errors import SetupError
from ascendgen.emit.operator import render
from ascendgen.emit.renderer import Renderer
from ascendgen.spec import load_spec, parse_spec
from ascendgen.spec.names import snake_case

UPSTREAM = (SPECS / "upstream" / "reduce_var.yaml").read_text()
COMMENTED = "# \u7b97\u5b50\uff1a\u65b9\u5dee\uff0c\u5747\u503c\n" + UPSTREAM.replace(
    "x: T", "x: T  # \u8f93\u5165\u3002"
)


def test_defaults():
    spec = parse_spec(HAND_WRITTEN)
    assert (spec.name, spec.socs, spec.backend) == ("scale", ("ascend910b", "ascend950"), "ascendc")
    assert (spec.entry.file, spec.entry.key_header, spec.entry.args) == ("scale.cpp", "scale_tiling_key.h", ("x", "y"))
    assert (spec.tiling.struct, spec.tiling.header) == ("ScaleTilingData", "scale_tiling_data.h")
    mode = spec.params["MODE"]
    assert (mode.kind, mode.bits, mode.ctype, mode.numbers) == ("uint", 8, "uint32_t", (0, 1, 2))


@pytest.mark.parametrize(
    ("op", "name"),
    [
        ("AddV2", "add_v2"),
        ("UpsampleNearest3d", "upsample_nearest3d"),
        ("Conv2D", "conv2_d"),
        ("Conv3DV2", "conv3_dv2"),
        ("RMSNorm", "rms_norm"),
    ],
)
def test_snake_case_is_the_vendors(op, name):
    assert snake_case(op) == name


def test_scalars_are_typed_by_their_key_and_not_by_yaml():
    attrs = "  a: float = 1e-6\n  b: float = inf\n  c: int = 010\n"
    attrs += '  d: str = no\n  e: str = "a\\\\b"\n  f: int[2] = (1, -2)\n'
    text = changed(HAND_WRITTEN, "params:\n", f"attrs:\n{attrs}params:\n  SWITCH: {{values: [OFF, ON, null]}}\n")
    spec = parse_spec(text)
    assert [attr.default for attr in spec.attrs.values()] == [1e-6, math.inf, 10, "no", "a\\b", (1, -2)]
    assert [value.name for value in spec.params["SWITCH"].values] == ["OFF", "ON", "null"]


def test_an_attribute_may_be_required_and_have_a_default():
    spec = parse_spec(HAND_WRITTEN + "attrs:\n  a: int\n  b: int = 1\n  c: required int[][] = [[1], []]\n")
    assert [(a.required, a.default) for a in spec.attrs.values()] == [(True, None), (False, 1), (True, ((1,), ()))]


def test_groups_of_dtypes_carry_their_chips_and_formats():
    groups = "  - {T: [float32, half], F: ND}\n  - {T: uint8, F: [ND, NCHW], socs: ascend950}\n"
    text = changed(HAND_WRITTEN, "  T: [float32, float16]\n", groups)
    spec = parse_spec(changed(text, "  x: T[...]", "  x: {type: 'T[...]', format: F}"))
    both, only = ("ascend910b", "ascend950"), ("ascend950",)
    assert [(each.dtypes["T"], spec.inputs["x"].format_in(each), each.socs) for each in spec.combinations] == [
        (FLOAT32, "ND", both),
        (FLOAT16, "ND", both),
        (UINT8, "ND", only),
        (UINT8, "NCHW", only),
    ]


@pytest.mark.parametrize(
    ("declaration", "expected"),
    [
        ("{values: [64, 8, 3..5]}", [(64, "64"), (8, "8"), (3, "3"), (4, "4"), (5, "5")]),
        ("{values: {B: 7, A: 2}}", [(7, "B"), (2, "A")]),
        ("{kind: bool}", [(0, "0"), (1, "1")]),
        ("{of: T}", [(0, "float32"), (1, "float16")]),
        ("{of: T, values: [fp16, fp32]}", [(0, "float16"), (1, "float32")]),
        ("{of: T, kind: dtype, values: [10, 20]}", [(10, "float32"), (20, "float16")]),
        ("{of: T, kind: dtype, values: {half: 3, float: 1}}", [(3, "float16"), (1, "float32")]),
        ("{kind: datatype, values: [C_DT_BF16, int8]}", [(27, "bfloat16"), (2, "int8")]),
        ("{kind: format, values: [C_FORMAT_FRACTAL_NZ, NCL]}", [(29, "FRACTAL_NZ"), (47, "NCL")]),
        ("{kind: kernel_type, values: [MIX_AIC_1_2, AIV_ONLY]}", [(7, "MIX_AIC_1_2"), (0, "AIV_ONLY")]),
    ],
)
def test_values_keep_their_order_and_get_their_numbers(declaration, expected):
    spec = parse_spec(changed(HAND_WRITTEN, "params:\n", f"params:\n  P: {declaration}\n"))
    assert [(value.number, str(value)) for value in spec.params["P"].values] == expected


def test_a_group_may_merge_another():
    groups = "  - &base {MODE: 0, kernel_type: AIV_ONLY}\n  - {<<: *base, MODE: 1}\n"
    spec = parse_spec(changed(HAND_WRITTEN, "  - {MODE: [0, 1]}\n", groups))
    assert [(group.values["MODE"], group.kernel_type) for group in spec.select] == [
        ((0,), "AIV_ONLY"),
        ((1,), "AIV_ONLY"),
    ]


def test_instances_fill_in_bools_and_the_valid_part():
    instances = load_spec(SPECS / "tfmod.yaml").instances
    assert [(each.params["highPrecision"], each.tile, each.valid) for each in (instances[0], instances[-1])] == [
        (0, (64, 64), (64, 64)),
        (1, (128, 128), (96, 97)),
    ]


def test_a_dtype_with_no_instance_draws_a_warning():
    (warning,) = parse_spec(changed((SPECS / "tfmod.yaml").read_text(), "[uint16,", "[int8, uint16,")).warnings
    assert "T: int8" in warning.message


def test_a_tensor_updated_in_place_is_two_arguments():
    assert parse_spec(changed(HAND_WRITTEN, "  y: T", "  x: T")).entry.args == ("x", "x_ref")


@pytest.mark.parametrize(
    "saved",
    [
        COMMENTED.encode(),
        COMMENTED.replace("\n", "\r\n").encode(),
        codecs.BOM_UTF8 + COMMENTED.encode(),
        codecs.BOM_UTF16_LE + COMMENTED.replace("\n", "\r\n").encode("utf-16-le"),
        codecs.BOM_UTF16_BE + COMMENTED.encode("utf-16-be"),
        f"---\n{UPSTREAM}...\n".encode(),
        UPSTREAM.rstrip("\n").encode(),
        changed(UPSTREAM, "float16, float32, bfloat16", "half, float, bf16").encode(),
        changed(UPSTREAM, "float16, float32, bfloat16", "FP16, DT_FLOAT, ge::DT_BF16").encode(),
    ],
    ids=lambda saved: ascii(saved[:6]),
)
def test_a_spec_as_people_save_it_gives_the_same_files(saved):
    assert parse_spec(saved).dtypes["T"] == (FLOAT16, FLOAT32, BFLOAT16)
    assert render(parse_spec(saved), Renderer()) == render(parse_spec(UPSTREAM), Renderer())


def test_a_gbk_file_is_named_as_such():
    finding = only_finding((GENERATED + "# \u7b97\u5b50\n").encode("gbk"))
    assert "GBK" in finding.message
    assert "UTF-8" in finding.hint
    assert finding.position.line == GENERATED.count("\n") + 1


def test_full_width_punctuation_is_text_in_comments_strings_and_doc():
    text = changed(GENERATED, "y = x * p", "y = x * p  # \u4e58\uff0c\u52a0")
    text = changed(text, "attrs:", "doc: \u7f29\u653e\uff08x\uff09\nattrs:\n  label: str = \u7532\uff0c\u4e59")
    spec = parse_spec(text)
    assert (spec.doc, spec.attrs["label"].default) == ("\u7f29\u653e\uff08x\uff09", "\u7532\uff0c\u4e59")


def test_paths_are_relative_to_the_spec(tmp_path):
    path = tmp_path / "\u7b97\u5b50 one" / "scale.yml"
    path.parent.mkdir()
    path.write_text(HAND_WRITTEN + "sources: src\ncompute: y = x\nreference: ref.py:scale\n")
    spec = load_spec(path)
    assert (spec.sources, spec.reference[:2]) == (path.parent / "src", (path.parent / "ref.py", "scale"))


def test_a_missing_file_is_a_run_that_could_not_happen(tmp_path):
    with pytest.raises(SetupError, match="cannot read"):
        load_spec(tmp_path / "none.yaml")


def test_a_graph_is_traced_once_and_shares_its_nodes():
    spec = parse_spec(GENERATED)
    one, other = (spec.graph({"T": FLOAT32}, {"MODE": number}) for number in (0, 1))
    assert spec.graph({"T": FLOAT32}, {"MODE": 0}) is one
    assert one.nodes is other.nodes
    assert one.outputs["y"] is not other.outputs["y"]


def test_a_new_value_that_falls_into_the_formulas_else_draws_a_warning():
    text = changed(changed(GENERATED, "ONE, ANY", "ONE, ANY, ZERO"), "      ANY:", "      ZERO: p == 0\n      ANY:")
    (warning,) = parse_spec(text).warnings
    assert "`ZERO`" in warning.message
    assert not parse_spec(GENERATED).warnings
    assert not parse_spec(changed(text, "MODE == ONE", "MODE in (ONE, ZERO)")).warnings
