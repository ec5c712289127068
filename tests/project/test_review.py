"""`diff --against` and the hooks, as a reviewer meets them."""

import json
import shlex
from pathlib import Path

import pytest
import yaml

HOOKS = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
KEY_HEADER = "mine/op_kernel/tiling_key.h.j2"
ORIGINAL = '{% include "ascendgen/op_kernel/tiling_key.h.j2" %}'
RENUMBERED = f'{{% filter replace("FAST = 0", "FAST = 7") %}}{ORIGINAL}{{% endfilter %}}'


def kinds(project, *arguments, ref="HEAD"):
    result = project.run("diff", "--against", ref, "--json", *arguments)
    return result.exit_code, [change["kind"] for change in json.loads(result.output)["changes"]]


def hooks(project):
    return [project.run(*shlex.split(hook["entry"])[1:]).exit_code for hook in HOOKS]


def test_a_branch_that_is_behind_breaks_nothing(project):
    project.commit()
    project.git("checkout", "--quiet", "-b", "ahead")
    project.edit("EXACT]", "EXACT, SLOW]")
    project.write("specs/other.yaml", Path("specs/demo.yaml").read_text().replace("op: Demo", "op: Other"))
    project.commit()
    project.git("checkout", "--quiet", "-")
    assert kinds(project, ref="ahead") == (0, [])
    assert kinds(project, "--no-merge-base", ref="ahead") == (1, ["removed", "removed"])
    project.edit("[FAST, EXACT]", "[EXACT, FAST]")
    assert kinds(project, ref="ahead") == (1, ["moved", "moved"])


def test_with_no_shared_commit_the_revision_itself_is_compared(project):
    project.commit()
    project.git("tag", "old")
    project.git("checkout", "--quiet", "--orphan", "apart")
    project.edit("[FAST, EXACT]", "[FAST]")
    project.commit()
    result = project.run("diff", "--against", "old")
    assert result.exit_code == 1
    assert "warning: git has no commit that old and HEAD share" in result.output


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("{p: int = 0}", "{p: int = 0, q: float = 1}", (0, ["added"])),
        ("{p: int = 0}", "{q: float = 1, p: int = 0}", (1, ["signature"])),
        ("{p: int = 0}", "{p: int = 0, q: float}", (1, ["signature"])),
        ("{p: int = 0}", "{p: int = 1, q: float = 1}", (1, ["signature"])),
        ("outputs:", "  bias: optional T\noutputs:", (0, ["added"])),
        ("outputs:", "  bias: T\noutputs:", (1, ["signature"])),
        ("inputs:", "inputs:\n  bias: optional T", (1, ["signature"])),
    ],
)
def test_only_what_is_optional_and_last_is_an_addition(project, old, new, expected):
    project.edit("params:", "attrs: {p: int = 0}\nparams:")
    project.commit()
    project.edit(old, new)
    assert kinds(project) == expected


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (None, RENUMBERED, (1, ["override"])),
        (ORIGINAL, RENUMBERED, (1, ["override"])),
        (RENUMBERED, None, (1, ["override"])),
        (None, f"// Ours.\n{ORIGINAL}", (0, [])),
    ],
)
def test_an_override_of_the_key_header_is_not_vouched_for(project, before, after, expected):
    for text in (before, after):
        project.write("ascendgen.toml", 'templates = "mine"' if text else "")
        project.write(KEY_HEADER, text or before or after)
        if text is before:
            project.commit()
    assert kinds(project) == expected


def test_an_override_that_does_what_it_did_lets_a_mode_be_added(project):
    project.write("ascendgen.toml", 'templates = "mine"')
    project.write(KEY_HEADER, f'#include "ours.h"\n{ORIGINAL}')
    project.commit()
    project.edit("EXACT]", "EXACT, SLOW]")
    assert kinds(project) == (0, ["added"])


def test_a_kept_definition_that_changed_is_not_vouched_for(project):
    project.edit("tiling:", "keep: [op_host/demo_def.cpp]\ntiling:")
    project.write("generated/demo/op_host/demo_def.cpp", "int first;")
    project.run("gen")
    project.commit()
    project.write("generated/demo/op_host/demo_def.cpp", "int second;")
    assert kinds(project) == (0, ["kept"])
    assert "every key and signature stands" not in project.run("diff", "--against", "HEAD").output


def test_the_hooks_work_on_a_first_commit_and_want_generated_files_staged(project):
    project.git("init", "--quiet")
    project.run("gen")
    project.git("add", "specs")
    assert hooks(project) == [1, 0]
    project.git("add", "generated")
    assert hooks(project) == [0, 0]
    project.commit()
    project.edit("EXACT]", "EXACT, SLOW]")
    project.run("gen")
    assert hooks(project) == [1, 0]


@pytest.mark.parametrize(("ignored", "code"), [("generated/", 0), ("*.json", 1)])
def test_git_may_ignore_a_whole_folder_but_not_a_part(project, ignored, code):
    project.write(".gitignore", ignored)
    project.run("gen")
    project.commit()
    assert project.run("diff", "--staged").exit_code == code


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", (0, ["added"])),
        ("Demo<T, MODE>", "Demo<float, half, MODE>", (1, ["unbuilt"])),
        ("tiling:", "keep: [op_host/demo_def.cpp]\ntiling:", (1, ["unbuilt"])),
    ],
)
@pytest.mark.parametrize("is_in_key", [False, True])
def test_a_dtype_is_added_only_if_it_is_built(project, old, new, expected, is_in_key):
    if is_in_key:
        project.edit("EXACT]}", "EXACT]}\n  T: {kind: datatype}")
    project.run("gen")
    project.edit(old, new)
    project.run("gen")
    project.commit()
    project.edit("float32]", "float32, int16]")
    code, found = kinds(project)
    assert (code, sorted(set(found))) == expected
