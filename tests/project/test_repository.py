"""`gen` among a repository's formatter, merges, other operators and other runs."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ascendgen.project import locked

SPECS = Path(__file__).parents[2] / "specs"
ENTRY = Path("generated/demo/op_kernel/demo.cpp")
MANIFEST = Path("generated/demo/.ascendgen.json")
CLANG_FORMAT = Path(sys.executable).with_name("clang-format")
BANNER = "Copyright (c) Example Ltd. " + "You may not use this file except in compliance with the licence. " * 3
EVERYTHING = (
    "{BasedOnStyle: GNU, ColumnLimit: 40, InsertBraces: true, SortIncludes: CaseInsensitive, IncludeBlocks: Regroup, "
    "FixNamespaceComments: true, QualifierAlignment: Right, SeparateDefinitionBlocks: Always, MaxEmptyLinesToKeep: 0, "
    "UseTab: Always, LineEnding: CRLF, IndentPPDirectives: BeforeHash, RemoveSemicolon: true, "
    "RemoveParentheses: ReturnStatement, IntegerLiteralSeparator: {Decimal: 3}, "
    "SpacesInLineCommentPrefix: {Minimum: 2}}"
)


def clang_format(style, *patterns):
    files = [str(path) for pattern in patterns for path in Path("generated").rglob(pattern)]
    subprocess.run([CLANG_FORMAT, "-i", f"--style={style}", *files], check=True)


@pytest.mark.parametrize("style", ["LLVM", "WebKit", EVERYTHING])
def test_clang_format_is_neither_drift_nor_a_hand_edit(project, style):
    project.write("ascendgen.toml", f'banner = "{BANNER}"')
    shutil.copy(SPECS / "add_v2.yaml", "specs")
    project.edit("tiling:", 'entry: {before: "// clang-format off\\nint  a;\\n// clang-format on\\nint  b;"}\ntiling:')
    project.run("gen")
    clang_format(style, "*.cpp", "*.h")
    formatted = project.files()
    assert (project.run("diff").exit_code, project.run("gen").exit_code, project.files()) == (0, 0, formatted)

    project.edit("Example", "Another", "ascendgen.toml")
    project.edit("[FAST, EXACT]", "[FAST, EXACT, SLOW]")
    assert project.run("gen").exit_code == 0
    clang_format(style, "demo.cpp")
    project.edit("Do", "Never", ENTRY)
    assert "edited by hand" in project.run("gen").output


def test_a_manifest_may_be_reformatted(project):
    project.run("gen")
    MANIFEST.write_text(json.dumps(json.loads(MANIFEST.read_text()), indent=4, sort_keys=True))
    assert project.run("diff").exit_code == 0


@pytest.mark.parametrize("runtime", ["copy", "shared"])
def test_device_code_includes_its_own_files_by_relative_paths(project, runtime):
    project.write("ascendgen.toml", f'runtime = "{runtime}"')
    entry = "entry: {file: arch35/norm.cpp, key_header: keys/norm.h}\n"
    project.write("specs/rms_norm.yaml", (SPECS / "rms_norm.yaml").read_text() + entry)
    assert project.run("gen").exit_code == 0
    ours = {path.name for path in Path("generated").rglob("*.h")}
    files = [path for path in Path("generated/rms_norm/op_kernel").rglob("*") if path.is_file()]
    lines = [(path, line) for path in files for line in path.read_text().splitlines() if line.startswith('#include "')]
    named = [path.parent / line.split('"')[1] for path, line in lines]
    assert any(path.name == "rms_norm.h" for path in named)
    assert [path for path in named if path.name in ours and not path.exists()] == []


def test_a_folder_that_the_build_would_not_select_gets_a_warning(project):
    assert "warning" not in project.run("gen").output
    Path("specs/demo.yaml").rename("specs/demo_v2.yaml")
    result = project.run("gen")
    assert result.exit_code == 0
    assert "warning: the vendor's build selects an operator by its folder" in result.output


def test_a_spec_lands_in_its_category_and_a_stray_gets_a_warning(project):
    project.write("ops/math/demo/op_kernel/mine.h", "// mine")
    assert "although there is ops/math/demo" in project.run("diff", "--out", "ops").output
    project.write("specs/math/demo.yaml", Path("specs/demo.yaml").read_text())
    assert "warning" not in project.run("gen", "specs/math/demo.yaml", "--out", "ops").output
    assert [path.name for path in Path("ops").iterdir()] == ["math"]


def test_a_folder_with_no_spec_removes_nothing(project):
    project.write("notes/todo.txt", "")
    project.run("gen", "specs", "--out", "ops")
    before = project.files("ops")
    assert (project.run("gen", "notes", "--out", "ops").exit_code, project.files("ops")) == (1, before)
    Path("specs/demo.yaml").unlink()
    assert (project.run("gen", "specs", "--out", "ops").exit_code, project.files("ops")) == (0, {})


@pytest.mark.parametrize("other", ["Other", "DemoV2"])
@pytest.mark.parametrize("second", ["b/c.yaml", "b"])
@pytest.mark.parametrize("has_cache", [True, False])
def test_another_spec_of_the_same_file_name_does_not_replace_an_operator(project, cache, other, second, has_cache):
    project.write("a/c.yaml", Path("specs/demo.yaml").read_text())
    project.write("b/c.yaml", Path("specs/demo.yaml").read_text().replace("op: Demo", f"op: {other}"))
    project.run("gen", "a/c.yaml")
    before = project.files()
    if not has_cache:
        shutil.rmtree(cache / "origins")
    result = project.run("gen", second)
    assert (result.exit_code, project.files()) == (1, before)
    assert "holds another operator" in result.output
    assert project.run("gen", second, "--force").exit_code == 0


@pytest.mark.parametrize("arguments", [(), ("specs/demo.yaml", "--out", "ops")])
def test_an_operator_may_be_renamed_in_its_spec(project, arguments):
    project.run("gen", *arguments)
    project.edit("op: Demo", "op: Other")
    assert project.run("gen", *arguments).exit_code == 0
    assert not list(Path().rglob("demo.cpp"))


def test_a_file_that_was_there_first_is_not_removed_with_its_spec(project):
    project.write("generated/demo/op_host/demo_def.cpp", "// the vendor's")
    project.run("gen", "--force")
    assert project.run("diff").exit_code == 0
    Path("specs/demo.yaml").unlink()
    before = project.files()
    result = project.run("gen")
    assert (result.exit_code, project.files()) == (1, before)
    assert "demo_def.cpp:1:1: error: this file was here before ascendgen" in result.output


def test_runs_on_one_folder_take_turns(project):
    project.run("gen", "--out", "alone")
    with locked(Path("generated")):
        runs = [subprocess.Popen([sys.executable, "-m", "ascendgen", "gen"], stdout=subprocess.PIPE) for _ in range(3)]
        with pytest.raises(subprocess.TimeoutExpired):
            runs[0].wait(1)
        assert project.files() == {}
    summaries = [run.communicate()[0].decode() for run in runs]
    assert [run.returncode for run in runs] == [0, 0, 0]
    assert sum(": 0 files written" in summary for summary in summaries) == 2
    assert project.files() == project.files("alone")


def test_a_run_that_fails_leaves_no_output_folder(project):
    project.edit("float16", "float17")
    assert project.run("gen", "--out", "build/ops").exit_code == 1
    assert not Path("build").exists()


def merge_two_branches(project, style):
    """Each adds a mode, and they change two ends of the entry, which git blends without a conflict."""
    project.edit("tiling:", "entry:\n  before_includes: int a;\n  using: [A]\n  setup: f();\n  after: int z;\ntiling:")
    project.run("gen")
    project.commit()
    start = project.git("rev-parse", "HEAD").strip()
    for branch, mode, old in (("theirs", "SLOW", "int a;"), ("ours", "SAFE", "int z;")):
        project.git("checkout", "--quiet", "-b", branch, start)
        project.edit("EXACT]", f"EXACT, {mode}]")
        project.edit(old, f"int {branch};")
        project.run("gen")
        project.commit()
    with pytest.raises(subprocess.CalledProcessError):
        project.git("-c", f"merge.conflictStyle={style}", "merge", "theirs")
    project.git("checkout", "--ours", "specs")
    project.edit("SAFE]", "SAFE, SLOW]")
    project.edit("int a;", "int theirs;")
    project.edit("f();", "g();")


@pytest.mark.parametrize("style", ["merge", "diff3"])
@pytest.mark.parametrize("then", [[], ["checkout", "--theirs", str(MANIFEST)], ["commit", "--all", "--message=Oops"]])
def test_gen_mends_what_a_merge_left(project, style, then):
    merge_two_branches(project, style)
    assert b"<<<<<<<" in MANIFEST.read_bytes()
    if then:
        project.git(*then)
    assert project.run("diff").exit_code == 1
    assert project.run("gen").exit_code == 0
    project.run("gen", "--out", "fresh")
    assert project.files() == project.files("fresh")


def test_a_manifest_whose_sides_are_not_json_is_mended(project):
    project.run("gen")
    clean = project.files()
    project.edit('"files": {', '"files": {\n<<<<<<< HEAD\n=======\n  },\n>>>>>>> theirs', MANIFEST)
    project.edit("size: int64", "size: int32")
    assert project.run("gen").exit_code == 0
    assert project.files().keys() == clean.keys()
    assert project.run("diff").exit_code == 0


@pytest.mark.parametrize("path", [ENTRY, Path("generated/demo/CMakeLists.txt")])
def test_a_hand_edit_during_a_merge_is_still_safe(project, path):
    merge_two_branches(project, "merge")
    path.write_text(path.read_text() + "mine\n")
    assert f"{path}:1:1: error: this generated file was edited by hand" in project.run("gen").output


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("op_kernel/entry.j2", "rename it to `op_kernel/entry.cpp.j2`"),
        ("entry.cpp.j2", "rename it to `op_kernel/entry.cpp.j2`"),
        ("CMakeLists.txt", "rename it to `CMakeLists.txt.j2`"),
        ("zzz.j2", "delete it"),
    ],
)
def test_an_override_that_matches_nothing_is_a_finding(project, name, advice):
    project.write("ascendgen.toml", 'templates = "mine"')
    project.write(f"mine/{name}", "")
    result = project.run("gen")
    assert (result.exit_code, project.files()) == (1, {})
    assert f"mine/{name}:1:1: error: no built-in template" in result.output
    assert advice in result.output


def test_an_override_may_have_parts_and_notes(project):
    project.write("ascendgen.toml", 'templates = "mine"')
    project.write("mine/CMakeLists.txt.j2", '{% include "parts/tail.j2" %}')
    project.write("mine/parts/tail.j2", "message(tail)")
    project.write("mine/README.md", "Our templates.")
    assert project.run("gen").exit_code == 0
