import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ENTRY = Path("generated/demo/op_kernel/demo.cpp")
KEY_HEADER = Path("generated/demo/op_kernel/demo_tiling_key.h")
MANIFEST = Path("generated/demo/.ascendgen.json")


def test_gen_writes_an_operator_folder(project):
    assert project.run("gen").exit_code == 0
    assert set(project.files("generated/demo")) >= {
        ".ascendgen.json",
        "CMakeLists.txt",
        "op_graph/demo_graph_infer.cpp",
        "op_graph/demo_proto.h",
        "op_host/demo_def.cpp",
        "op_host/demo_infershape.cpp",
        "op_kernel/demo.cpp",
        "op_kernel/demo_tiling_data.h",
        "op_kernel/demo_tiling_key.h",
    }


def test_only_files_that_change_are_written(project):
    project.run("gen")
    project.edit("[FAST, EXACT]", "[FAST, EXACT, SLOW]")
    inode = ENTRY.stat().st_ino
    assert json.loads(project.run("gen", "--json").output)["written"] == [str(KEY_HEADER)]
    assert ENTRY.stat().st_ino == inode


def test_files_no_longer_made_go_and_other_files_stay(project):
    project.run("gen")
    project.write("generated/demo/op_kernel/mine.h", "// mine")
    project.edit("tiling:", "entry: {key_header: arch35/keys.h}\ntiling:")
    project.run("gen")
    assert not KEY_HEADER.exists()
    Path("specs/demo.yaml").rename("specs/renamed.yaml")
    project.run("gen")
    assert project.files("generated/demo") == {"op_kernel/mine.h": b"// mine"}
    assert not Path("generated/demo/op_kernel/arch35").exists()


def test_naming_one_file_leaves_the_other_operators(project):
    project.write("specs/nn/demo.yaml", Path("specs/demo.yaml").read_text())
    project.run("gen")
    before = project.files()
    assert "nn/demo/CMakeLists.txt" in before
    for path in ("specs/nn/demo.yaml", "specs/nn", "specs/demo.yaml"):
        assert "0 files written" in project.run("gen", path).output
    assert project.files() == before


def test_generating_another_folder_leaves_the_projects_operators(project):
    project.run("gen")
    project.write("drafts/other.yaml", Path("specs/demo.yaml").read_text())
    project.run("gen", "drafts")
    assert sorted(os.listdir("generated")) == ["demo", "other"]


def test_with_out_the_folder_given_is_mirrored(project):
    project.write("specs/nn/demo.yaml", Path("specs/demo.yaml").read_text())
    project.run("gen", "specs/nn", "--out", "one")
    project.run("gen", "specs/nn/demo.yaml", "specs/demo.yaml", "--out", "two")
    assert os.listdir("one") == ["demo"]
    assert sorted(os.listdir("two")) == ["demo", "nn"]


def test_a_second_folder_of_specs_does_not_replace_the_first(project):
    project.write("more/other.yaml", Path("specs/demo.yaml").read_text().replace("op: Demo", "op: Other"))
    project.run("gen", "specs", "--out", "both")
    before = project.files("both")
    result = project.run("gen", "more", "--out", "both")
    assert (result.exit_code, project.files("both")) == (1, before)
    assert "generated from other specs" in result.output
    assert project.run("gen", "more", "--out", "both", "--force").exit_code == 0
    Path("more/other.yaml").rename("more/renamed.yaml")
    assert project.run("gen", "more", "--out", "both").exit_code == 0
    assert [path.name for path in Path("both").iterdir()] == ["renamed"]


def test_two_specs_cannot_share_a_folder(project):
    shutil.copy("specs/demo.yaml", "specs/demo.yml")
    result = project.run("gen")
    assert (result.exit_code, project.files()) == (1, {})
    assert "would both be generated into `demo`" in result.output


@pytest.mark.parametrize("then", ["same spec", "spec changed", "spec gone"])
def test_a_hand_edit_is_lost_only_by_force(project, then):
    project.run("gen")
    project.edit("op.Process();", "op.Process(); // tuned", ENTRY)
    if then == "spec changed":
        project.edit("[FAST, EXACT]", "[FAST, EXACT, SLOW]")
    elif then == "spec gone":
        Path("specs/demo.yaml").unlink()
    before = project.files()
    result = project.run("gen")
    assert (result.exit_code, project.files()) == (1, before)
    assert f"{ENTRY}:1:1: error: this generated file was edited by hand" in result.output
    assert project.run("gen", "--force").exit_code == 0
    assert b"tuned" not in b"".join(project.files().values())


def test_someone_elses_file_is_not_overwritten(project):
    project.write("ops/demo/CMakeLists.txt", "theirs")
    assert project.run("gen", "--out", "ops").exit_code == 1
    assert project.files("ops") == {"demo/CMakeLists.txt": b"theirs"}


def test_keep_hands_a_generated_file_over(project):
    project.run("gen")
    project.write("generated/demo/CMakeLists.txt", "mine now")
    project.edit("tiling:", "keep: [CMakeLists.txt]\ntiling:")
    assert project.run("gen").exit_code == 0
    assert project.files()["demo/CMakeLists.txt"] == b"mine now"


def test_sources_in_the_output_folder_are_never_touched(project):
    project.write("ops/demo/op_host/demo_def.cpp", "theirs")
    project.edit("tiling:", "sources: ../ops/demo\ntiling:")
    assert project.run("gen", "--out", "ops", "--force").exit_code == 0
    assert project.files("ops/demo")["op_host/demo_def.cpp"] == b"theirs"
    assert project.run("diff", "--out", "ops").exit_code == 0


def test_one_bad_spec_means_that_nothing_is_written(project):
    project.write("specs/zz.yaml", "op: Bad\ninputs: {x: float33}\noutputs: {y: float32}\ncompute: y = x\n")
    result = project.run("gen")
    assert (result.exit_code, project.files()) == (1, {})
    assert "specs/zz.yaml:2:13: error:" in result.output


@pytest.mark.parametrize("text", ["<<<<<<< HEAD", '{"format": 1, "files": {"../../specs/demo.yaml": ""}}', "[]"])
def test_a_damaged_manifest_is_a_finding_and_force_mends_it(project, text):
    project.run("gen")
    clean = project.files()
    MANIFEST.write_text(text)
    assert "this manifest cannot be read" in project.run("gen").output
    assert project.run("gen", "--force").exit_code == 0
    assert project.files() == clean
    assert Path("specs/demo.yaml").exists()


def test_a_run_that_cannot_happen_exits_with_2(project):
    assert project.run("gen", "missing.yaml").exit_code == 2
    Path("specs/demo.yaml").unlink()
    assert project.run("gen").exit_code == 2


def test_a_full_disk_at_any_write_loses_nothing(project, monkeypatch):
    project.run("gen")
    old, replace = project.files(), os.replace
    project.edit("op: Demo", "op: Demo\ndoc: Second.\nattrs: {a: int}")
    project.run("gen", "--out", "new")
    new = project.files("new")
    second = Path("specs/demo.yaml").read_text()
    project.edit("Second", "Third")
    project.run("gen", "--out", "third")
    shutil.copytree("generated", "old")

    for room in range(sum(old[path] != new[path] for path in old) + 1):
        shutil.copytree("old", "generated", dirs_exist_ok=True)
        project.write("specs/demo.yaml", second)
        writes = iter(range(room))

        def replace_while_there_is_room(source, target, writes=writes):
            if next(writes, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            replace(source, target)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", replace_while_there_is_room)
            assert project.run("gen").exit_code == 2
        left = project.files()
        assert all(left[path] in (old[path], new[path]) for path in left if not path.endswith(".json"))
        project.edit("Second", "Third")
        assert project.run("gen").exit_code == 0
        assert project.files() == project.files("third")


def test_the_run_after_a_kill_finishes_the_job(project):
    project.run("gen", "--out", "whole")
    dies_in_its_third_write = """if True:
        import os, signal
        from ascendgen.cli import main
        steps = iter([os.replace, os.replace, lambda *_: os.kill(os.getpid(), signal.SIGKILL)])
        os.replace = lambda *paths: next(steps)(*paths)
        main(["gen"])
    """
    assert subprocess.run([sys.executable, "-c", dies_in_its_third_write]).returncode == -signal.SIGKILL
    assert 0 < len(project.files()) < len(project.files("whole"))
    assert project.run("gen").exit_code == 0
    assert project.files() == project.files("whole")


def test_many_specs_give_the_same_files_and_never_import_numpy(project):
    text = Path("specs/demo.yaml").read_text()
    project.run("gen", "--out", "one")
    for number in range(40):
        project.write(f"specs/copy{number}.yaml", text)
    shutil.copy(Path(__file__).parents[2] / "specs/reduce_var.yaml", "specs")
    without_numpy = "import sys; sys.modules['numpy'] = None; from ascendgen.cli import main; main()"
    for command in ("gen", "diff"):
        subprocess.run([sys.executable, "-c", without_numpy, command], check=True)
    assert all(project.files(f"generated/copy{number}") == project.files("one/demo") for number in range(40))
