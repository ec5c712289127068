import json
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def released(project):
    project.run("gen")
    project.commit()
    return project


def statuses(project, *arguments):
    result = project.run("diff", "--json", *arguments)
    return result.exit_code, {file["path"]: file["status"] for file in json.loads(result.output)["files"]}


def test_drift_is_a_unified_diff_and_nothing_is_written(released):
    assert released.run("diff").exit_code == 0
    before = released.files()
    released.edit("size: int64", "size: int32")
    result = released.run("diff")
    assert (result.exit_code, released.files()) == (1, before)
    assert "+++ generated/demo/op_kernel/demo_tiling_data.h\n@@" in result.output
    assert "\n-    int64_t size;\n+    int32_t size;\n" in result.output


def test_changed_missing_and_left_over_files(released):
    released.edit("  fields: {size: int64}", "  header: demo_tiling.h")
    Path("generated/demo/CMakeLists.txt").unlink()
    released.write("generated/demo/README.md", "not generated")
    assert statuses(released) == (
        1,
        {
            "generated/demo/CMakeLists.txt": "missing",
            "generated/demo/op_kernel/demo.cpp": "changed",
            "generated/demo/op_kernel/demo_tiling_data.h": "left over",
        },
    )


def test_the_folder_of_a_spec_that_is_gone(released):
    Path("specs/demo.yaml").unlink()
    code, files = statuses(released)
    assert (code, set(files.values())) == (1, {"left over"})


def test_crlf_from_git_is_neither_drift_nor_a_hand_edit(released):
    shutil.rmtree("generated")
    released.git("-c", "core.autocrlf=true", "checkout", "--", "generated")
    assert all(b"\r\n" in content for content in released.files().values())
    assert released.run("diff").exit_code == 0
    released.edit("size: int64", "size: int32")
    assert released.run("gen").exit_code == 0


def changes(project, *arguments):
    result = project.run("diff", "--against", "HEAD", "--json", *arguments)
    return result.exit_code, [
        (each["kind"], each["old_key"], each["new_key"]) for each in json.loads(result.output)["changes"]
    ]


@pytest.mark.parametrize("paths", [(), ("specs",), ("specs/demo.yaml",), ("specs/demo.yaml", "--out", "elsewhere")])
def test_a_moved_key_fails_unless_it_is_allowed(released, paths):
    assert changes(released, *paths) == (0, [])
    released.edit("[FAST, EXACT]", "[FAST, NEW, EXACT]")
    assert changes(released, *paths) == (1, [("moved", 1, 2), ("added", None, 1)])
    assert changes(released, *paths, "--allow-breaking")[0] == 0


def test_operators_are_matched_by_name_when_their_file_moves(released):
    Path("specs/demo.yaml").rename("specs/示例 算子.yml")
    assert changes(released) == (0, [])
    released.edit("op: Demo", "op: Other", "specs/示例 算子.yml")
    assert changes(released) == (1, [("added", None, None), ("removed", None, None)])


def test_pto_instances_may_be_reordered_but_not_removed(project):
    head = "op: Demo\nbackend: pto\ninputs:\n  x: float32[R, C]\noutputs:\n  y: float32[R, C]\ncompute: y = x + x\n"
    small, large = "{tile: [8, 8]}", "{tile: [16, 16]}"
    project.write("specs/demo.yaml", f"{head}instances: [{small}, {large}]")
    project.commit()
    project.edit(f"{small}, {large}", f"{large}, {small}")
    assert changes(project) == (0, [])
    project.edit(f"{large}, ", "")
    assert changes(project) == (1, [("removed", None, None)])


def test_a_revision_that_does_not_exist_exits_with_2(released):
    assert released.run("diff", "--against", "no-such-tag").exit_code == 2
    assert released.run("diff", "--against", "--output=x").exit_code == 2


def test_annotations_point_at_the_spec(released):
    released.edit("[FAST, EXACT]", "[EXACT, FAST]")
    lines = released.run("diff", "--against", "HEAD", "--format", "github").output.splitlines()
    assert lines[0] == "::error file=specs/demo.yaml,line=8,col=1,title=Demo::moved: MODE=FAST: key 0 is now 1"


def test_a_users_text_cannot_leave_an_annotation_or_a_comment(released):
    released.edit("params:", 'doc: "````\\n<script>"\nattrs: {r: int, s: "str = \'<b>|100%\'"}\nparams:')
    Path("specs/demo.yaml").rename("specs/a,b\n::error.yaml")
    annotations = released.run("diff", "--against", "HEAD", "--format", "github").output.splitlines()
    assert len(annotations) == 2
    assert annotations[0].startswith("::error file=specs/a%2Cb%0A%3A%3Aerror.yaml,line=")
    assert "100%25" in annotations[0]
    comment = released.run("diff", "--against", "HEAD", "--format", "markdown").output
    [row] = [line for line in comment.splitlines() if line.startswith("| **signature**")]
    assert row.count("|") == 3
    assert "<b>" not in row
    assert "`````diff\n" in comment


def test_mending_a_spec_that_was_broken_passes_with_a_warning(released):
    released.edit("float16", "float17")
    assert released.run("diff", "--against", "HEAD").exit_code == 1
    released.commit()
    released.edit("float17", "float16")
    result = released.run("diff", "--against", "HEAD")
    assert result.exit_code == 0
    assert "warning: not compared, since at HEAD it had an error" in result.output
