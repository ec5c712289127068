"""What release 0.1.0 wrote and read keeps working. `release_0_1_0/` is a project of that release: never update it."""

import json
import shutil
from pathlib import Path

import pytest

import ascendgen
from ascendgen.emit.renderer import TEMPLATES

RELEASE = Path(__file__).with_name("release_0_1_0")
KEYS = json.loads((RELEASE / "keys.json").read_text())
LIBRARY = (
    "machine fold_plan layouts math operand_plan plan_types reduce share_plan stage_plan take take_plan tiles view"
)
FORMER_TEMPLATES = [
    *(f"kernel/{name}.h.j2" for name in [*LIBRARY.split(), "kernel", "tiling_data", "math/sine"]),
    *(f"op_host/{name}.j2" for name in ("def.cpp", "infershape.cpp", "shapes.h", "tiling.cpp")),
    *(f"op_kernel/{name}.j2" for name in ("entry.cpp", "tiling_data.h", "tiling_key.h")),
    *("kernel/classes.j2", "op_graph/proto.h.j2", "op_graph/graph_infer.cpp.j2", "pto/kernel.cpp.j2"),
]


@pytest.fixture
def old_project(project):
    shutil.rmtree("specs")
    shutil.copytree(RELEASE, ".", dirs_exist_ok=True)
    return project


@pytest.mark.parametrize("spec", KEYS)
def test_every_variant_keeps_its_key(spec):
    now = [[key["key"], key["params"]] for key in ascendgen.load(RELEASE / "specs" / spec).keys()]
    assert [variant for variant in KEYS[spec] if variant not in now] == []


def test_plain_gen_upgrades_a_folder(old_project):
    assert old_project.run("diff", "specs/add_v2.yaml").exit_code == 1
    assert old_project.run("gen", "specs/add_v2.yaml").exit_code == 0
    old_project.run("gen", "specs/add_v2.yaml", "--out", "fresh")
    assert old_project.files("ops") == old_project.files("fresh")
    build_rule = Path("ops/add_v2/CMakeLists.txt").read_text()
    assert build_rule.startswith("# Copyright (c) Example Ltd.")
    assert build_rule.endswith('message(STATUS "Building AddV2")\n')


def test_an_upgrade_keeps_a_hand_edit(old_project):
    old_project.edit("#ifndef", "// tuned\n#ifndef", "ops/add_v2/op_host/add_v2_shapes.h")
    result = old_project.run("gen", "specs/add_v2.yaml")
    assert result.exit_code == 1
    assert "add_v2_shapes.h:1:1: error: this generated file was edited by hand" in result.output


def test_an_override_of_a_template_that_has_gone_says_what_to_do(old_project):
    for name in FORMER_TEMPLATES:
        old_project.write(f"overrides/{name}", f'{{% include "ascendgen/{name}" %}}')
    gone = {f"overrides/{name}" for name in FORMER_TEMPLATES if not (TEMPLATES / name).exists()}
    findings = json.loads(old_project.run("gen", "--json").output)["findings"]
    advised = {
        finding["path"] for finding in findings if "has gone" in finding["message"] and "`keep`" in finding["hint"]
    }
    assert "overrides/op_host/shapes.h.j2" in gone
    assert advised == gone


def test_the_commands_keep_their_json(old_project):
    def fields(*arguments):
        report = json.loads(old_project.run(*arguments, "specs/add_v2.yaml", "--json").output)
        return set(report[0] if isinstance(report, list) else report)

    assert fields("keys") >= {"key", "params", "args", "kernel", "kernel_type"}
    assert fields("diff") >= {"ok", "changes", "files", "findings"}
    assert fields("gen") >= {"written", "removed", "unchanged", "findings"}
    assert fields("check") >= {"specs", "findings"}


def test_the_package_keeps_its_names():
    names = {"CallError", "Error", "KernelError", "Operator", "SetupError", "SpecError", "define", "load"}
    assert names <= {name for name in ascendgen.__all__ if getattr(ascendgen, name)}
