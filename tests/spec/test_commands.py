"""`new`, `schema` and `add-dtype`."""

import codecs
import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml
from click.testing import CliRunner
from spec import spec_samples
from spec.spec_samples import SPECS, changed

from ascendgen.base.errors import SetupError
from ascendgen.cli import main
from ascendgen.project import add_dtype
from ascendgen.spec import limits, load_spec

HAND_WRITTEN = changed(spec_samples.HAND_WRITTEN, "[0..2]}", "[0..2], choose: {0: x.size < 8, 1: else}}")
LIST = "  T: [float32, float16]\n"
TWO_GROUPS = "  - T: [float32]\n  - T: [uint8]\n    socs: [ascend950]\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "specs").mkdir()


def run(*arguments, expect=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == expect, result.output
    return result.output


def write(text, name="scale"):
    path = Path("specs", f"{name}.yaml")
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("name", "path", "op", "function"),
    [
        ("MyOpV2", "specs/my_op_v2.yaml", "MyOpV2", "my_op_v2"),
        ("pool_2d", "specs/pool_2d.yaml", "Pool2d", "pool_2d"),
        ("xor", "specs/xor.yaml", "Xor", "xor_op"),
        ("ops/my-op.yml", "ops/my-op.yml", "MyOp", "my_op"),
    ],
)
def test_new_names_the_operator_and_its_file(name, path, op, function):
    run("new", name)
    spec = load_spec(path)
    assert (spec.op, spec.name) == (op, function)


def test_a_new_spec_checks_and_generates():
    run("new", "MyOp")
    run("check")
    run("gen")
    assert Path("generated/my_op/op_kernel/my_op.cpp").exists()


@pytest.mark.parametrize("name", ["scale", "../up", "2fast"])
def test_new_writes_nothing_for_a_taken_or_unusable_name(name):
    write("mine")
    before = snapshot()
    run("new", name, expect=1)
    assert snapshot() == before


@pytest.fixture
def validator():
    schema = json.loads(run("schema"))
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def test_the_schema_accepts_every_spec_as_an_editor_parses_it(validator):
    run("new", "MyOp")
    paths = [*SPECS.rglob("*.yaml"), Path("specs/my_op.yaml")]
    assert len(paths) > 9
    for path in paths:
        validator.validate(yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("op: Scale\n", ""),
        ("op: Scale", "op: Scale\nsocs: [ascend999]"),
        ("entry:", "entri:"),
        ("[0..2]", "[0..2], kind: unit"),
        ("[0..2]", "[0..2], bits: 65"),
        ("- kernel: Slow<T>", "- dispatch: [{kernal: A}]"),
        ("float16]", "float17]"),
    ],
)
def test_the_schema_refuses_what_the_loader_refuses(validator, old, new):
    assert not validator.is_valid(yaml.safe_load(changed(HAND_WRITTEN, old, new)))


def test_the_reference_has_every_key_and_limit():
    page = (SPECS.parent / "docs" / "spec.md").read_text()
    keys = set(re.findall(r'"(\w+)": \{\s+"description"', run("schema")))
    assert len(keys) > 50
    assert [key for key in keys if f"`{key}`" not in page] == []
    numbers = [value for name, value in vars(limits).items() if name.isupper()]
    assert [number for number in numbers if f"{number:,}" not in page and f"{number >> 20} MiB" not in page] == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("  T: [float32, half]  # \u7c7b\u578b\n", "  T: [float32, half, bfloat16]  # \u7c7b\u578b\n"),
        ("  T: [ 'float32', ]\n", "  T: [ 'float32', 'bfloat16', ]\n"),
        ("  T: float32  # one\n", "  T: [float32, bfloat16]  # one\n"),
        ("  T:\n  - float32  # one\n  # end\n", "  T:\n  - float32  # one\n  - bfloat16\n  # end\n"),
        (TWO_GROUPS, TWO_GROUPS.replace("float32", "float32, bfloat16")),
        ("  I: [int32]\n  T: [float32]\n", "  I: [int32]\n  T: [float32, bfloat16]\n"),
    ],
)
@pytest.mark.parametrize(
    "save",
    [str.encode, lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le")],
    ids=["utf-8", "utf-16 with crlf"],
)
def test_add_dtype_edits_one_line_and_regenerates(before, after, save):
    path = write(save(changed(HAND_WRITTEN, LIST, before)))
    run("add-dtype", "bf16", str(path))
    assert path.read_bytes() == save(changed(HAND_WRITTEN, LIST, after))
    assert "DT_BF16" in Path("generated/scale/op_host/scale_def.cpp").read_text()
    run("diff")


def test_add_dtype_can_pick_a_group_by_its_chips():
    path = write(changed(HAND_WRITTEN, LIST, TWO_GROUPS))
    run("add-dtype", "int8", str(path), "--soc", "ascend950")
    assert "[uint8, int8]" in path.read_text()


def test_add_dtype_runs_no_code_of_the_specs():
    Path("specs/ref.py").write_text("raise SystemExit(9)")
    run("add-dtype", "bf16", str(write(HAND_WRITTEN + "compute: y = x\nreference: ref.py:scale\n")))


def test_add_dtype_again_only_finishes_the_job():
    path = write(HAND_WRITTEN)
    assert "already has" in run("add-dtype", "half", str(path))
    assert path.read_text() == HAND_WRITTEN
    run("diff")


@pytest.mark.parametrize(
    ("text", "dtype", "words"),
    [
        (changed(HAND_WRITTEN, "params:\n", "params:\n  TYPE: {of: T, bits: 1}\n"), "bf16", "bits: 2"),
        (changed(HAND_WRITTEN, "params:\n", "params:\n  TYPE: {of: T, values: [1, 2]}\n"), "bf16", "do not number"),
        (
            changed(changed(HAND_WRITTEN, LIST, TWO_GROUPS), "params:\n", "params:\n  TYPE: {of: T}\n"),
            "bf16",
            "values: [float32, uint8, bfloat16]",
        ),
        (changed(HAND_WRITTEN, LIST, LIST + "  U: [float32]\n"), "bf16", "--var T"),
        (changed(HAND_WRITTEN, "- kernel: Slow", "- when: T in (half, float)\n    kernel: Slow"), "bf16", "bfloat16"),
        ((SPECS / "add_v2.yaml").read_text(), "float64", "float64"),
        (HAND_WRITTEN + "compute: y = x\ncases: [{inputs: {x: 0.5}}]\n", "int32", "cannot hold 0.5"),
        (HAND_WRITTEN, "bflaot16", "did you mean `bfloat16`"),
    ],
    ids=["narrow key", "pinned values", "moved keys", "two variables", "no rule", "chip", "case", "misspelt"],
)
def test_add_dtype_writes_nothing_if_any_spec_cannot_take_it(text, dtype, words):
    paths = [write(HAND_WRITTEN, "a_good_one"), write(text)]
    before = snapshot()
    assert words in run("add-dtype", dtype, *map(str, paths), expect=1)
    assert snapshot() == before


def test_add_dtype_leaves_the_spec_alone_if_a_generated_file_was_edited():
    path = write(HAND_WRITTEN)
    run("gen")
    Path("generated/scale/op_host/scale_def.cpp").write_text("mine")
    before = snapshot()
    assert "by hand" in run("add-dtype", "bf16", str(path), expect=1)
    assert snapshot() == before


def test_add_dtype_restores_the_specs_if_one_cannot_be_written(monkeypatch):
    write(HAND_WRITTEN, "first")
    write(HAND_WRITTEN, "second")
    before, real = snapshot(), add_dtype.write_atomically

    def fail_on_second(path, data):
        if path.stem == "second":
            raise SetupError("the disk is full")
        real(path, data)

    monkeypatch.setattr(add_dtype, "write_atomically", fail_on_second)
    run("add-dtype", "bf16", "specs", expect=2)
    assert snapshot() == before
