"""The form `aclnn`, and the files that make the form `ops` mergeable. The vendor's tools are stand-ins here."""

import ast
import csv
import os
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import ascendgen
from ascendgen.sim.build import CPP

SPECS = Path(__file__).parents[2] / "specs"
HARNESS = Path(__file__).with_name("vendor_harness")
CXX = [os.environ.get("CXX", "c++"), "-Wall", "-Wextra", "-Werror", f"-I{HARNESS}"]
CANN = ["-std=c++17", "-isystem", CPP / "host", "-isystem", CPP / "host/op_common"]
SHIFT = """
op: Shift
doc: "Moves <each> | *list* --> along."
inputs:
  xs: list float32[N]
  gain: optional float32[1]
outputs:
  ys: list float32[N]
attrs:
  steps: int[2] = [1, 3]
  mode: str = up
params:
  WAY: {values: [UP, DOWN], choose: {UP: mode == "up", DOWN: else}}
compute: |
  scaled = xs if gain is None else xs * gain
  ys = scaled + steps[1] if WAY == UP else scaled - steps[1]
cases:
  - inputs: {xs: [[1, 2], [3]], gain: [2]}
    expect: {ys: [[5, 7], [9]]}
"""
# Each of the toolkit's functions prints its arguments. CMake itself checks that the sources exist.
TOOLKIT = """
set(ASC_VALID_SOC_LIST ascend910b ascend910_93)
set(ASCEND_AUTOGEN_PATH autogen)
foreach(name package code_gen library package_add kernel_sources kernel_options kernel_library)
    function(npu_op_${name})
        string(REPLACE ";" " " words "${ARGN}")
        message("${CMAKE_CURRENT_FUNCTION} for ${ASCEND_COMPUTE_UNIT}: ${words}")
        if(CMAKE_CURRENT_FUNCTION STREQUAL npu_op_library AND NOT ARGV1 STREQUAL ACLNN)
            list(FILTER ARGN INCLUDE REGEX "[.]cpp$")
            add_library(${ARGV0} OBJECT ${ARGN})
        endif()
    endfunction()
endforeach()
"""


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.fixture(scope="module")
def merged(tmp_path_factory):
    root = tmp_path_factory.mktemp("mergeable")
    (root / "ascendgen.toml").write_text("mergeable = true\n")
    (root / "shift.yaml").write_text(SHIFT)
    for path, text in ascendgen.load(root / "shift.yaml").render().items():
        (root / "shift" / path).parent.mkdir(parents=True, exist_ok=True)
        (root / "shift" / path).write_text(text)
    return root / "shift"


def test_the_unit_tests_pass_on_the_generated_host(merged):
    sources = [*merged.glob("tests/ut/op_host/*.cpp"), *merged.glob("op_host/*_[ti]*.cpp")]
    (merged / "all.cpp").write_text("".join(f'#include "{source}"\n' for source in sources))
    built = run(*CXX, *CANN, merged / "all.cpp", "-o", merged / "unit_tests")
    assert built.returncode == 0, built.stderr[:3000]
    written = sum(source.read_text().count("\nTEST(") for source in sources)
    assert written > 10
    assert run(merged / "unit_tests").stdout == f"{written} passed\n"


def test_the_example_passes_on_a_right_operator_and_fails_on_a_wrong_one(merged):
    built = run(*CXX, "-std=c++14", merged / "examples/test_aclnn_shift.cpp", "-o", merged / "example")
    assert built.returncode == 0, built.stderr[:3000]
    right, wrong = run(merged / "example"), run(merged / "example", env={"BROKEN": "1"})
    assert (right.returncode, wrong.returncode) == (0, 1)
    assert "ys[1] = 7, expected 7\n" in right.stdout
    assert "ys[1] = 1, expected 7  WRONG" in wrong.stdout


def test_the_golden_script_answers_every_case_of_the_test_kit(merged):
    script = runpy.run_path(merged / "tests/assets/golden.py")
    golden = script[script["__golden__"]["kernel"]["shift"]]
    rows = list(csv.DictReader((merged / "tests/st/ttk_kernel_shift_st.csv").read_text().splitlines()))
    assert {ast.literal_eval(row["input_shapes"])[1] for row in rows} == {None, (1,)}
    for row in rows:
        (shapes, gain), attrs = ast.literal_eval(row["input_shapes"]), ast.literal_eval(row["attributes"])
        xs = [np.full(shape, 4, np.float32) for shape in shapes]
        (ys,) = golden(xs, gain and np.float32([0.5]), **attrs, testcase_name=row["testcase_name"])
        expected = (2 if gain else 4) + attrs["steps"][1] * (1 if attrs["mode"] == "up" else -1)
        assert (tuple(y.shape for y in ys),) == ast.literal_eval(row["output_shapes"])
        assert all((y == np.float32(expected)).all() for y in ys)


def test_the_readme_keeps_the_specs_words_as_text(merged):
    assert r"Moves \<each\> \| \*list\* --\> along." in (merged / "README.md").read_text()


def test_a_file_that_the_spec_cannot_give_is_asked_for_by_name(project):
    spec = (SPECS / "upstream/add_v2.yaml").read_text()
    project.write("ascendgen.toml", "mergeable = true")
    project.write("specs/demo.yaml", spec)
    result = project.run("gen")
    assert (result.exit_code, project.files()) == (1, {})
    assert "does not state the kernel's tiling" in result.output
    assert "list `tests/ut/op_host/test_add_v2_tiling.cpp` under `keep`" in result.output


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_a_package_names_its_files_to_the_toolkit_and_leaves_out_chips_that_it_lacks(project):
    shutil.copytree(SPECS / "scaled_add", "specs/scaled_add")
    shutil.copy(SPECS / "scaled_add.yaml", "specs")
    Path("specs/demo.yaml").unlink()
    project.write("specs/more/shift.yaml", SHIFT)
    project.write("toolkit/ASCConfig.cmake", TOOLKIT)
    assert project.run("gen", "--form", "aclnn", "--package", "mine").exit_code == 0
    assert "scaled_add/op_kernel/scaled_add.h" in project.files()

    configure = ["cmake", "-S", "generated", "-B", "build", f"-DASC_DIR={Path('toolkit').absolute()}"]
    assert "load the toolkit's set_env.sh" in run(*configure).stderr
    environment = os.environ | {"ASCEND_HOME_PATH": "toolkit"}
    done = run(*configure, env=environment)
    assert done.returncode == 0, done.stderr
    assert "does not know ascend950" in done.stderr
    for call in (
        "package for ascend910b: mine TYPE RUN",
        "OP_TYPE Shift KERNEL_DIR more/shift/op_kernel KERNEL_FILE shift.cpp",
        "ascendc_kernels KERNEL_DIR ascendgen\n",
        "ascendc_kernels Shift OPTIONS --cce-auto-sync=off",
    ):
        assert call in done.stderr
    assert "CHIPS has ascend950" in run(*configure, "-DCHIPS=ascend950", env=environment).stderr


@pytest.mark.parametrize(
    ("spec", "reason"), [("upstream/add_v2.yaml", "does not state the kernel's tiling"), ("tfmod.yaml", "a PTO kernel")]
)
def test_a_package_refuses_what_it_cannot_plan(project, spec, reason):
    result = project.run("gen", str(SPECS / spec), "--form", "aclnn")
    assert (result.exit_code, project.files()) == (1, {})
    assert reason in result.output
