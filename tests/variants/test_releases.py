import pytest

from ascendgen.emit.operator import render
from ascendgen.emit.renderer import Renderer
from ascendgen.spec import parse_spec
from ascendgen.variants import prove
from ascendgen.variants.releases import compare, summarise

OLD = """\
op: Demo
dtypes: {T: [float16, float32]}
inputs: {x: T, w: T}
outputs: {y: T}
attrs: {p: int = 0}
params:
  MODE: {values: [A, B], bits: 2}
  wide: {kind: bool}
tiling: {fields: {rows: int64, cols: int32}}
dispatch: [{kernel: Any}]
"""


def differences(old, new):
    assert old in OLD
    specs = [parse_spec(text) for text in (OLD, OLD.replace(old, new))]
    return compare(*(summarise(prove(spec), render(spec, Renderer())) for spec in specs))


@pytest.mark.parametrize(
    ("old", "new", "kinds"),
    [
        ("[A, B]", "[A, B, C]", ["added"] * 2),
        ("[A, B]", "[B, A]", ["moved"] * 4),
        ("[A, B]", "[A]", ["removed"] * 2),
        ("bits: 2", "bits: 3", ["moved"] * 2),
        ("  wide: {kind: bool}\n", "  wide: {kind: bool}\n  last: {kind: bool}\n", ["added"] * 4),
        ("  MODE:", "  first: {values: [7], bits: 1}\n  MODE:", ["moved"] * 3),
        ("MODE:", "KIND:", []),
        ("MODE: {values: [A, B]", "KIND: {values: [B, A]", ["moved"] * 4),
        ("[float16, float32]", "[float32, bfloat16, float16]", ["added"]),
        ("[float16, float32]", "[float16]", ["removed"]),
        ("op: Demo", "op: Demo\nsocs: [ascend950]", ["removed"] * 2),
        ("{x: T, w: T}", "{w: T, x: T}", ["signature"]),
        ("w: T}", "w: optional T}", ["signature"]),
        ("int = 0", "int = 1", ["signature"]),
        ("rows: int64, cols: int32", "cols: int32, rows: int64", ["layout"]),
        ("kernel: Any", "kernel: Other", ["kernel"] * 4),
        ("op: Demo", "op: Demo\ndoc: Says more.", []),
    ],
)
def test_each_kind_of_edit(old, new, kinds):
    assert [difference.kind for difference in differences(old, new)] == kinds


def test_a_moved_key_is_given_by_name_with_both_numbers():
    first = differences("[A, B]", "[B, A]")[0]
    assert (first.message, first.old_key, first.new_key) == ("MODE=A, wide=false: key 0 is now 1", 0, 1)
    assert first.is_breaking


def test_a_layout_change_names_the_fields():
    [change] = differences("cols: int32", "cols: int64")
    assert change.message == "the tiling data loses int32_t cols and gains int64_t cols"
    assert not change.is_breaking
