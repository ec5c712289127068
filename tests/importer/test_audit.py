import shutil

import pytest


def only_finding(scale, *options):
    code, findings = scale.findings("audit", *options)
    assert code == 1
    assert len(findings) == 1, findings
    return findings[0]


def test_a_sound_operator_is_clean_and_nothing_is_written(scale, tmp_path):
    before = sorted(tmp_path.rglob("*"))
    result = scale.run("audit")
    assert (result.exit_code, result.output) == (0, "audited 1 entry point: 0 findings\n")
    assert sorted(tmp_path.rglob("*")) == before


def test_a_key_that_runs_nothing(scale):
    scale.edit(scale.ENTRY, "} else {", "} else if constexpr (aligned) {")
    finding = only_finding(scale)
    assert finding["message"] == "key 1 (mode=3, aligned=0) runs no kernel"  # the position of 3, not 3
    assert "void scale(" in finding["text"]
    assert "scale_tiling_key.h:11" in finding["hint"]


def test_a_branch_left_empty_on_purpose_is_only_a_note(scale):
    scale.set_body("if constexpr (mode == MODE_SMALL) { return; }\nRun(x, y);")
    code, findings = scale.findings("audit")
    assert (code, [(each["severity"], "MODE_SMALL" in each["text"]) for each in findings]) == (0, [("note", True)])


def test_a_finding_names_the_macros_that_it_had_to_guess(scale):
    scale.set_body("if constexpr (aligned) { Run(x, y); }\n#if TOOLKIT > 8\nOther(x, y);\n#endif\n")
    finding = only_finding(scale)
    assert (finding["severity"], "TOOLKIT" in finding["hint"]) == ("warning", True)


def test_a_branch_that_no_key_reaches(scale):
    scale.edit(scale.ENTRY, "} else {", "} else if constexpr (mode == 4) {\n Other(x, y);\n} else {")
    finding = only_finding(scale)
    assert finding["message"] == "no selected key reaches this branch"
    assert "mode == 4" in finding["text"]


@pytest.mark.parametrize(
    "body",
    [
        "if constexpr (std::is_same_v<DTYPE_X, float>) { Run(x, y); }",
        "using T = DTYPE_Y;\nif constexpr (sizeof(T) == 4) { Run(x, y); }",
        "if (AscendC::IsSameType<DTYPE_X, half>::value) { return; }\nRun(x, y);",
        "#if ORIG_DTYPE_X == DT_FLOAT\nRun(x, y);\n#endif\n",
    ],
)
def test_a_dtype_with_no_branch(scale, body):
    scale.set_body(body)
    assert "accepts x=float16 on ascend910b" in only_finding(scale)["message"]


def test_a_dtype_that_no_kernel_with_a_literal_type_names(scale):
    scale.edit(scale.ENTRY, "DTYPE_X", "float")
    finding = only_finding(scale)
    assert (finding["severity"], "float16" in finding["message"]) == ("warning", True)


def test_a_kernel_for_each_width_serves_every_dtype(scale):
    scale.edit(scale.DEFINITION, "ge::DT_FLOAT16}", "ge::DT_FLOAT16, ge::DT_BF16, ge::DT_UINT8}")
    scale.set_body("if (tilingData.size == 2) { Move<half>(x); } else { Move<float>(x); }")
    assert "bfloat16" in only_finding(scale)["message"]
    scale.edit(scale.ENTRY, "else {", "else if (tilingData.size == 1) { Move<uint8_t>(x); } else {")
    assert scale.findings("audit") == (0, [])


def test_helpers_macros_and_enums_are_followed(scale):
    before = """\
enum class Mode : uint32_t { LARGE = 3, HUGE, SMALL };
#define IS(m) (M == static_cast<uint32_t>(Mode::m))
template <uint32_t M>
__aicore__ inline void Launch(GM_ADDR x)
{
    if constexpr (IS(SMALL)) { Run(x); }
}
"""
    scale.set_body("Launch<mode>(x);", before=before)
    assert only_finding(scale)["message"].startswith("2 of 3 keys run no kernel: 1 (mode=3, aligned=0), 5 (")


def test_what_only_the_run_decides_is_no_finding(scale):
    scale.set_body("if (workspace == nullptr) { return; }\nif (tilingData.size > 0 && mode != 9) { Run(x, y); }")
    assert scale.findings("audit") == (0, [])
    scale.set_body("if (TryToRun(x, y)) { return; }")
    assert scale.findings("audit") == (0, [])


def test_an_untemplated_entry_that_tests_a_key_twice(scale):
    body = """\
    if (TILING_KEY_IS(KEY_SMALL)) {
        Run(x);
    } else if (TILING_KEY_IS(100)) {
        Other(x);
    }
    """
    scale.set_body(body, templated=False)
    assert "TILING_KEY_IS(100)" in only_finding(scale)["text"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("MODE_LARGE),\n     ", "MODE_LARGE, MODE_FLOOR),\n     ", "`MODE_FLOOR` is not defined"),
        ("MODE_LARGE 3", "MODE_LARGE (1 << 4)", "is 16 to the host, and the kernel side reads it as 1, 4"),
        ("MODE_LARGE 3", "MODE_LARGE 010", "is 8 to the host, and the kernel side reads it as 10"),
        ("MODE_SMALL), ASCENDC_TPL_BOOL_SEL(aligned, 1))", "MODE_SMALL)), ASCENDC_TPL_BOOL_SEL(aligned, 1)", "outside"),
        ("SEL(aligned, 1)", "SEL(aligned, 1), ASCENDC_TPL_KERNEL_TYPE_SEL(ASCENDC_TPL_AIV_ONLY)", "no kernel type"),
        ("UI_LIST, MODE_SMALL),", "UI_RANGE, 1, 3, 5),", "selects 4, which its declaration does not list"),
        ("UI_LIST, MODE_SMALL),", "UI_LIST, 3, 5),", "key 5 is selected here and on line 10"),
        ("ASCENDC_TPL_2_BW, ASCENDC_TPL_UI_LIST,", "1, ASCENDC_TPL_UI_LIST, 7,", "do not fit in its 1 bits"),
        ("ASCENDC_TPL_2_BW", "64", "take 65 bits"),
        (", ASCENDC_TPL_BOOL_SEL(aligned, 1)", "", "does not select `aligned`"),
    ],
)
def test_key_traps(scale, old, new, message):
    scale.edit(scale.KEY_HEADER, old, new)
    code, findings = scale.findings("audit")
    assert code == 1
    assert any(message in each["message"] and each["path"].endswith("scale_tiling_key.h") for each in findings), (
        findings
    )


def test_several_values_of_a_bound_dtype_in_one_group(scale):
    header = """\
ASCENDC_TPL_ARGS_DECL(Scale, ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT, C_DT_FLOAT16, ASCENDC_TPL_INPUT(0)));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT, C_DT_FLOAT16)));
"""
    scale.write(scale.KEY_HEADER, header)
    scale.set_body("Run<T>(x, y);")
    scale.edit(scale.ENTRY, "uint32_t mode, bool aligned", "typename T")
    assert "the binary of `float32` takes all these keys" in only_finding(scale)["message"]
    scale.edit(scale.KEY_HEADER, "C_DT_FLOAT, C_DT_FLOAT16)", "C_DT_FLOAT)")
    assert "accepts x=float16" in only_finding(scale)["message"]


def test_a_library_header_is_asked_for_and_found_below_an_include_folder(scale, tmp_path):
    library = tmp_path / "library" / "inc" / "modes"
    library.mkdir(parents=True)
    (library / "flag.h").write_text("#define FLAG_DECL(name) ASCENDC_TPL_BOOL_DECL(name, 0, 1)\n")
    scale.edit(scale.KEY_HEADER, "ASCENDC_TPL_BOOL_DECL(aligned, 0, 1)", "FLAG_DECL(aligned)")
    scale.edit(scale.KEY_HEADER, "#define MODE_SMALL", '#include "modes/flag.h"\n#define MODE_SMALL')
    finding = only_finding(scale)
    assert "`FLAG_DECL` is not defined" in finding["message"]
    assert "`modes/flag.h`" in finding["hint"]
    assert scale.findings("audit", "-I", "library") == (0, [])


def test_an_entry_with_too_few_arguments(scale):
    scale.edit(scale.ENTRY, "GM_ADDR y, ", "")
    assert only_finding(scale)["message"] == "the entry takes 3 arguments, and the build passes 4"


def test_a_folder_of_operators_and_a_guard_that_two_share(scale):
    other = scale.folder.with_name("shift")
    shutil.copytree(scale.folder, other)
    scale.edit(scale.KEY_HEADER, "MODE_SMALL 5", "MODE_SMALL 6")
    scale.folder = scale.folder.parent
    code, findings = scale.findings("audit")
    assert (code, [each["severity"] for each in findings]) == (0, ["note"])
    assert "SCALE_KEY_H" in findings[0]["message"]


@pytest.mark.parametrize("command", ["audit", "import"])
def test_runs_that_cannot_happen_exit_with_2(scale, monkeypatch, command):
    with monkeypatch.context() as patch:
        patch.setattr("ascendgen.importer.find_spec", lambda name: None if name == "pcpp" else name)
        result = scale.run(command)
        assert (result.exit_code, "ascendgen[import]" in result.output) == (2, True)
    scale.folder /= "op_host"
    result = scale.run(command)
    assert (result.exit_code, "no operator folder" in result.output) == (2, True)
