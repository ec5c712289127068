"""`--form direct`, built for the CPU model, and what the forms that launch directly refuse."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from project.pages import ROOT, Section

from ascendgen.emit.forms.launch.meta import SPELT
from ascendgen.formula.host_values import _OPERATIONS

SPECS = ROOT / "tests/pytorch/specs"
TOOLS = {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]), "ASCEND_HOME_PATH": ""}

CALLER = r"""
#include <cstdio>

#include "my_ops.h"

int main()
{
    using namespace my_ops;
    float weights[] = {1, 2, 3}, grads[] = {10, 20, 30};
    const auto tensor = [](float* data, int64_t length) { return Tensor{data, DType::kFloat32, {length}}; };
    Stream stream(nullptr);
    puts(decay(stream, {tensor(weights, 3)}, {tensor(grads, 2)}, 0.5F).error);
    puts(decay(stream, {tensor(weights, 2)}, {tensor(weights + 1, 2)}, 0.5F).error);
    puts(decay(stream, {tensor(nullptr, 3)}, {tensor(grads, 3)}, 0.5F).error);
    puts(decay(stream, {{weights, DType::kFloat32, {2}, {2}}}, {tensor(grads, 2)}, 0.5F).error);

    const Status status = decay(stream, {tensor(weights, 3)}, {tensor(grads, 3)}, 0.5F);
    printf("before: %g\n", weights[0]);
    const bool failed = status.Failed() || stream.Synchronize().Failed();
    printf("after: %g %g %g\n", weights[0], weights[1], weights[2]);
    return failed;
}
"""


def run(*command, **environment):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=os.environ | TOOLS | environment)
    return done.returncode, done.stdout + done.stderr


def generate(project, form, *specs):
    return project.run("gen", *map(str, specs), "--form", form, "--package", "my_ops", "--out", "my ops")


def test_a_project_builds_for_the_model_and_serves_another(project):
    assert generate(project, "direct", SPECS / "decay.yaml", SPECS / "positives.yaml").exit_code == 0
    project.write("main.cpp", CALLER)
    project.write(
        "CMakeLists.txt",
        Section("docs/on-a-chip.md", "Plain C++").blocks("cmake")[0].replace("my_ops)\nadd", '"my ops")\nadd'),
    )
    status, output = run("cmake", "-S", ".", "-B", "build", ASCENDGEN_MODEL="")
    assert status != 0 and "ASCENDGEN_MODEL" in output and "set_env.sh" in output

    options = ["-DMY_OPS_EXAMPLES=ON", "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"]
    for step in (["-S", ".", "-B", "build", *options], ["--build", "build"]):
        status, output = run("cmake", *step, ASCENDGEN_MODEL="ascend950")
        assert status == 0, output
    assert run("build/app") == (
        0,
        "grads has shape [2], which does not match [...] in this call\n"
        "weights is written, and shares memory with grads\n"
        "weights has no memory\n"
        "weights must be dense, since the spec does not call it `strided`\n"
        "before: 1\nafter: -4 -8 -12\n",
    )
    status, output = run("ctest", "--test-dir", "build/my ops", "--output-on-failure")
    assert status == 0 and output.count(" Passed ") == 2 and "Skipped" not in output, output

    project.edit("x > 0", "x > 1", "my ops/positives/tests/positives_spec.json")
    status, output = run("ctest", "--test-dir", "build/my ops", "--output-on-failure", "-R", "positives")
    assert status != 0 and "[wrong-result]" in output


def test_two_products_share_a_library(project):
    for name, right in [("plain", "b"), ("turned", "b.T")]:
        tensors = "inputs:\n  a: float16[M, K]\n  b: float16[K, K]\noutputs:\n  y: float16[M, K]"
        project.write(f"{name}.yaml", f"op: {name.title()}\n{tensors}\ncompute: y = a @ {right}\n")
    assert generate(project, "direct", "plain.yaml", "turned.yaml").exit_code == 0
    for step in (["-S", "my ops", "-B", "build", "-DMY_OPS_EXAMPLES=ON"], ["--build", "build"]):
        status, output = run("cmake", *step, ASCENDGEN_MODEL="ascend910b")
        assert status == 0, output
    status, output = run("ctest", "--test-dir", "build", "--output-on-failure")
    assert status == 0 and output.count(" Passed ") == 2, output


@pytest.mark.parametrize("form", ["direct", "torch"])
@pytest.mark.parametrize(
    ("file", "old", "new", "reason"),
    [
        ("scaled_add.yaml", "sources: scaled_add\n", "", "does not say where it is"),
        ("scaled_add.yaml", "x1: T[...]", 'x1: {type: "T[...]", format: FRACTAL_NZ}', "`x1` needs a format"),
        ("scaled_add.yaml", "entry:\n", "entry:\n  setup: Peek(tiling);\n", "has no pointer `tiling`"),
        ("scaled_add/op_kernel/scaled_add.h", "CopyIn(offset, count);", "SyncAll();", "must state its type"),
        ("scaled_add/op_kernel/scaled_add.h", "CopyIn(offset, count);", "TILING_KEY_IS(1);", "uses `TILING_KEY_IS`"),
    ],
)
def test_what_cannot_be_launched_directly_is_refused(project, form, file, old, new, reason):
    shutil.copytree(ROOT / "specs/scaled_add", "scaled_add")
    shutil.copy(ROOT / "specs/scaled_add.yaml", ".")
    project.edit(old, new, file)
    result = generate(project, form, "scaled_add.yaml")
    assert result.exit_code == 1 and reason in result.output and "scaled_add.yaml:" in result.output
    assert not Path("my ops").exists()


@pytest.mark.parametrize("form", ["direct", "torch"])
def test_a_kernel_whose_tiling_is_not_stated_is_refused(project, form):
    result = generate(project, form, "specs/demo.yaml")
    assert result.exit_code == 1 and "does not state the kernel's tiling" in result.output


@pytest.mark.parametrize("form", ["direct", "torch"])
def test_how_a_spec_is_saved_does_not_show_in_the_project(project, form):
    text = (SPECS / "normalise.yaml").read_text()
    project.write("normalise.yaml", text)
    generate(project, form, "normalise.yaml")
    before = project.files("my ops")
    Path("normalise.yaml").write_bytes(
        ("# A note\n" + text).replace("[float32, ", '["float32",').replace("\n", "\r\n").encode("utf-16")
    )
    assert generate(project, form, "normalise.yaml").exit_code == 0
    assert project.files("my ops") == before


def test_a_meta_function_can_compute_whatever_the_host_can():
    assert set(_OPERATIONS) <= SPELT


def test_neither_ascendgen_nor_its_gen_loads_pytorch_or_numpy(project):
    program = (
        "import sys, ascendgen; from ascendgen.cli import main; ascendgen.load(sys.argv[1]);"
        "main(['gen', sys.argv[1], '--form', 'torch'], standalone_mode=False);"
        "sys.exit('torch' in sys.modules or 'numpy' in sys.modules)"
    )
    assert run(sys.executable, "-c", program, SPECS / "gate.yaml")[0] == 0
    assert Path("generated/setup.py").exists()
