"""What the PTO back end cannot generate is an error at the line that asks for it."""

import pytest

import ascendgen

SPEC = """\
op: Sample
backend: pto
socs: [ascend910b]
inputs:
  a: float32[R, C]
  b: float32[R, C]
outputs:
  y: float32[R, C]
attrs:
  count: int = 2
compute: y = a + b
instances:
  - {tile: [8, 8]}
"""


def render(tmp_path, edits):
    text = SPEC
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    (tmp_path / "sample.yaml").write_text(text)
    return ascendgen.load(tmp_path / "sample.yaml").render()


@pytest.mark.parametrize(
    ("edits", "line", "message"),
    [
        ({"[8, 8]": "[185, 128]"}, "tile:", "needs 189,440 bytes on chip, and ascend910b has 188,416"),
        ({"[8, 8]": "[249, 128]", "910b": "950"}, "tile:", "needs 254,976 bytes on chip, and ascend950 has 253,952"),
        ({"[8, 8]": "[4096, 8]", "a + b": "-a"}, "tile:", "at most 4,095 rows on ascend910b"),
        ({"[8, 8]": "[8, 12]"}, "tile:", "a row of 12 float32 elements is not a multiple of 32 bytes"),
        ({"a + b": "cast(a, float16) + b"}, "tile:", "a row of 8 float16 elements"),
        ({"R, C": "N"}, "tile:", r"`a` has the shape \[8\], which does not fill this instance's 8 x 8"),
        ({"attrs:": "require: [C > 8]\nattrs:"}, "tile:", "breaks the requirement `C > 8`"),
        ({"a + b": "a - mean(b, axis=0)"}, "compute:", "elementwise formulas, and `mean` is not one"),
        ({"a + b": "a[::-1]"}, "compute:", "a subscript is not one"),
        ({"a + b": "fmod(a, b)"}, "compute:", "`fmod` on float32 cannot be computed exactly on ascend910b with PTO"),
        ({"a + b": "sin(a)"}, "compute:", "`sin` on float32 cannot be computed exactly"),
        ({"a + b": "a * (R // host)", "count: ": "host: "}, "host:", "`host` collides"),
        ({"b: float32": "b: int64"}, "b: int64", "has no int64"),
        ({"b: float32": "b: list float32", "y: float32": "y: list float32"}, "list", "takes no `list` tensor"),
        ({"int = 2": "int[]"}, "count:", "takes no list"),
        ({"count:": "stream:"}, "stream:", "`stream` collides with a name in the generated code"),
        ({"count:": "runSample:"}, "runSample:", "`runSample` collides"),
        ({"count:": "block_idx:"}, "block_idx:", "`block_idx`"),
        (
            {"b: float32[R, C]": "b: float32[R, 1]", "y: float32[R, C]": "y: float32[R, 1]", "a + b": "b"},
            "tile:",
            "only inputs",
        ),
        ({"count:": "aTile:"}, "aTile:", "`aTile` collides"),
    ],
)
def test_a_refusal_names_its_cause_and_line(tmp_path, edits, line, message):
    with pytest.raises(ascendgen.SpecError, match=message) as caught:
        render(tmp_path, edits)
    assert line in caught.value.findings[0].position.text


def test_a_tile_that_does_not_fit_is_told_the_most_rows_that_do(tmp_path):
    edits = {"b: float32[R, C]": "b: float32[C]", "a + b": "where(a > b, a, tanh(b))"}
    with pytest.raises(ascendgen.SpecError) as caught:
        render(tmp_path, edits | {"[8, 8]": "[999, 128]"})
    most = int(caught.value.findings[0].hint.split()[-1])
    render(tmp_path, edits | {"[8, 8]": f"[{most}, 128]"})
    with pytest.raises(ascendgen.SpecError, match="bytes on chip"):
        render(tmp_path, edits | {"[8, 8]": f"[{most + 1}, 128]"})


def test_a_result_takes_the_place_of_an_input_that_is_no_longer_needed(tmp_path):
    """Two tiles of 92 KiB are all that the chip has, however long the formula is."""
    (code,) = render(tmp_path, {"[8, 8]": "[184, 128]", "a + b": "exp(a * b) * 2 + 1"}).values()
    assert "ADDR_1" in code
    assert "ADDR_2" not in code


def test_a_kernel_that_is_kept_may_have_any_formula(tmp_path):
    edits = {"a + b": "a - mean(b, axis=0)", "attrs:": "keep: [op_kernel/sample_kernel.cpp]\nattrs:"}
    assert render(tmp_path, edits) == {}


def test_an_instance_is_built_only_for_the_chips_of_its_dtypes(tmp_path):
    groups = "dtypes: [{T: [float32]}, {T: [uint32], socs: [ascend950]}]"
    edits = {
        "float32[": "T[",
        "socs: [ascend910b]": groups,
        "{tile: [8, 8]}": "{T: float32, tile: [8, 8]}\n  - {T: uint32, tile: [8, 8]}",
    }
    (code,) = render(tmp_path, edits).values()
    for_all, for_one = code.split("#if !defined(__NPU_ARCH__) || __NPU_ARCH__ == 3510\n")
    assert "template void LaunchSample<float" in for_all
    assert for_one.startswith("template void LaunchSample<uint32_t")
