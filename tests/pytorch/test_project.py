"""The generated project itself: its build, its own tests, and its binding against the real torch_npu."""

import os
import subprocess
import sys
from pathlib import Path

import torch


def attempt(*command, **environment):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=os.environ | environment)
    return done.returncode, done.stdout + done.stderr


def test_its_own_tests_pass_and_notice_another_formula(project, site):
    copy = project / "gate/tests/gate_spec.json"
    text = copy.read_text()
    copy.write_text(text.replace("sigmoid", "tanh"))
    try:
        status, output = attempt(sys.executable, "-m", "pytest", "-q", project, PYTHONPATH=search_path(site))
    finally:
        copy.write_text(text)
    operators = len(list(project.glob("*/sources.cmake")))
    assert status == 1 and f"1 failed, {operators - 1} passed" in output, output
    assert "test_matches_its_formula[gate]" in output and "[wrong-result]" in output


def search_path(site):
    return os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])


def test_with_no_toolkit_and_no_model_the_build_names_both(project, tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--no-build-isolation", "--no-deps", "--target", tmp_path, project]
    status, output = attempt(*pip, ASCENDGEN_MODEL="", ASCEND_HOME_PATH="")
    assert status != 0 and "ASCENDGEN_MODEL" in output and "set_env.sh" in output


def test_a_task_that_captures_by_reference_fails(project, site, install):
    binding = project / "ascendgen/torch/binding.cpp"
    text = binding.read_text()
    assert text.count("[=]() -> int") == 1
    binding.write_text(text.replace("[=]() -> int", "[&]() -> int"))
    try:
        faulty = install()
    finally:
        binding.write_text(text)
    call = "import torch, sample_ops; print('loaded', flush=True); print(sample_ops.peak(torch.tensor([3.0, 7.0])))"
    assert attempt(sys.executable, "-c", call, PYTHONPATH=search_path(site)) == (0, "loaded\ntensor(7.)\n")
    status, output = attempt(sys.executable, "-c", call, PYTHONPATH=search_path(faulty))
    assert status != 0 and output.startswith("loaded\n")


def test_the_binding_compiles_against_torch_npu_and_finds_its_symbols_there(project, tmp_path):
    torch_npu, ours = Path(os.environ["TORCH_NPU"], "torch_npu"), tmp_path / "binding.o"
    theirs = [Path(torch.__file__).parent / "include", torch_npu / "include"]
    theirs += [theirs[0] / "torch/csrc/api/include", theirs[1] / "third_party/hccl/inc"]
    flags = ["-std=c++20", "-Wall", "-Wextra", "-Werror", *(f"-isystem{folder}" for folder in theirs)]
    status, output = attempt("g++", *flags, "-c", project / "ascendgen/torch/binding.cpp", "-o", ours)
    assert status == 0, output
    with_acl = project / "ascendgen/launch/invocation.cpp"  # the wheel has ACL's headers too
    assert attempt("g++", *flags, "-DASCENDGEN_ARCH=2201", "-fsyntax-only", with_acl) == (0, "")

    needed = {name for name in attempt("nm", "-uj", ours)[1].split() if "_npu" in name}
    offered = attempt("nm", "-Dj", "--defined-only", torch_npu / "lib/libtorch_npu.so")[1].split()
    assert any("RunOpApi" in name for name in needed)
    assert needed <= set(offered)
