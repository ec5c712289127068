"""Follows docs/variants-and-ci.md: makes the edits that it shows, runs its commands and looks for its output."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/variants-and-ci.md").read_text()
SPEC = "specs/cdist_grad.yaml"


def blocks(heading, language):
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(f"```{language}\n(.*?)```", section, re.DOTALL)


def make_edits(project, heading):
    for hunk in blocks(heading, "diff")[0].rstrip("\n").split("\n\n"):
        old, new = ("\n".join(line[1:] for line in hunk.split("\n") if line[0] != other) for other in "+-")
        project.edit(old, new, SPEC)


def run_commands(project, heading):
    """Their exit codes. In the page's output, `...` stands for any text."""
    codes = []
    for step in blocks(heading, "console")[0].split("$ ascendgen ")[1:]:
        command, *shown = step.splitlines()
        result = project.run(*shlex.split(command))
        for line in shown:
            assert re.search(f"^{'.*'.join(map(re.escape, line.split('...')))}$", result.output, re.MULTILINE), line
        codes.append(result.exit_code)
    return codes


def keys(project):
    return {str(key["params"]): key["key"] for key in json.loads(project.run("keys", SPEC, "--json").output)}


@pytest.fixture
def released(project):
    Path("specs/demo.yaml").unlink()
    shutil.copy(ROOT / SPEC, SPEC)
    project.run("gen")
    project.commit()
    return project


def test_listing_keys(project):
    shutil.copytree(ROOT / "specs/upstream", "specs/upstream")
    assert run_commands(project, "List the keys") == [0]


def test_bfloat16_is_one_line(released):
    assert run_commands(released, "Add a dtype") == [0, 0]
    assert released.git("diff", "--unified=0", "specs").endswith("\n" + blocks("Add a dtype", "diff")[0])
    assert released.run("diff").exit_code == 0
    assert b"ge::DT_BF16" in released.files()["cdist_grad/op_host/cdist_grad_def.cpp"]


def test_a_mode_that_is_appended_moves_no_key(released):
    before = keys(released)
    make_edits(released, "Add a mode")
    assert run_commands(released, "Add a mode") == [0, 0]
    assert before.items() < keys(released).items()


def test_a_mode_that_is_inserted_first_is_caught(released):
    make_edits(released, "Add a mode")
    make_edits(released, "Catch a key that moves")
    assert run_commands(released, "Catch a key that moves") == [1]


def test_the_hooks_and_the_ci_job_run(project):
    project.run("gen")
    project.commit()
    project.git("update-ref", "refs/remotes/origin/main", "HEAD")
    job, configuration = map(yaml.safe_load, blocks("Run it in CI", "yaml"))
    hooks = {hook["id"]: hook["entry"] for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())}
    commands = [hooks[hook["id"]] for hook in configuration["repos"][0]["hooks"]]
    commands += [step["run"] for step in job["jobs"]["operators"]["steps"] if "ascendgen diff" in step.get("run", "")]
    arguments = [shlex.split(each.split(">>")[0].replace("$GITHUB_BASE_REF", "main"))[1:] for each in commands]
    assert [project.run(*each).exit_code for each in arguments] == [0] * 5
    project.edit("[FAST, EXACT]", "[EXACT, FAST]")
    assert [project.run(*each).exit_code for each in arguments] == [1] * 5
