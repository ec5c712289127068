"""The walk-throughs of docs/variants-and-ci.md."""

import functools
import json
import shlex
import shutil
from pathlib import Path

import pytest
import yaml
from project.pages import ROOT, Section

SPEC = "specs/cdist_grad.yaml"
section = functools.partial(Section, "docs/variants-and-ci.md")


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
    assert section("List the keys").run_commands(project) == [0]


def test_bfloat16_is_one_line(released):
    assert section("Add a dtype").run_commands(released) == [0, 0]
    assert released.git("diff", "--unified=0", "specs").endswith("\n" + section("Add a dtype").blocks("diff")[0])
    assert released.run("diff").exit_code == 0
    assert b"ge::DT_BF16" in released.files()["cdist_grad/op_host/cdist_grad_def.cpp"]


def test_a_mode_that_is_appended_moves_no_key(released):
    before = keys(released)
    section("Add a mode").make_edits(released, SPEC)
    assert section("Add a mode").run_commands(released) == [0, 0]
    assert before.items() < keys(released).items()


def test_a_mode_that_is_inserted_first_is_caught(released):
    section("Add a mode").make_edits(released, SPEC)
    section("Catch a key that moves").make_edits(released, SPEC)
    assert section("Catch a key that moves").run_commands(released) == [1]


def test_the_hooks_and_the_ci_job_run(project):
    project.run("gen")
    project.commit()
    project.git("update-ref", "refs/remotes/origin/main", "HEAD")
    job, configuration = map(yaml.safe_load, section("Run it in CI").blocks("yaml"))
    hooks = {hook["id"]: hook["entry"] for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())}
    commands = [hooks[hook["id"]] for hook in configuration["repos"][0]["hooks"]]
    commands += [step["run"] for step in job["jobs"]["operators"]["steps"] if "ascendgen diff" in step.get("run", "")]
    arguments = [shlex.split(each.split(">>")[0].replace("$GITHUB_BASE_REF", "main"))[1:] for each in commands]
    assert [project.run(*each).exit_code for each in arguments] == [0] * 5
    project.edit("[FAST, EXACT]", "[EXACT, FAST]")
    assert [project.run(*each).exit_code for each in arguments] == [1] * 5
