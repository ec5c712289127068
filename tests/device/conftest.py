"""Builds the runtime and the kernels of kernels/ once, with warnings as errors, into one driver per chip."""

import json
import os
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import ascendgen.sim

MODEL = Path(ascendgen.sim.__file__).parent / "cpp"
KERNELS = Path(__file__).parent / "kernels"
CHIPS = (2201, 3510)
COMPILER = [*shlex.split(os.environ.get("CXX", "c++")), "-std=c++17", "-Wall", "-Wextra", "-Werror"]


def compile_all(folder, sources, flags):
    def compile_one(source):
        target = folder / f"{source.parent.name}_{source.stem}.o"
        subprocess.run([*COMPILER, *flags, "-c", source, "-o", target], check=True)
        return target

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(compile_one, sources))


@pytest.fixture(scope="session")
def launch(tmp_path_factory):
    """Runs a kernel on the bytes of `x`, and returns the driver's report with the output under "y"."""
    runtime = compile_all(
        tmp_path_factory.mktemp("runtime"),
        MODEL.glob("runtime/**/*.cpp"),
        ["-O1", "-ffp-contract=off", f"-I{MODEL / 'runtime'}"],
    )
    drivers = {}
    for chip in CHIPS:
        folder = tmp_path_factory.mktemp(f"chip{chip}")
        flags = ["-fsanitize=thread", f"-I{MODEL / 'include'}", f"-D__NPU_ARCH__={chip}"]
        drivers[chip] = folder / "driver"
        kernels = compile_all(folder, KERNELS.glob("*.cpp"), flags)
        subprocess.run([*COMPILER, *kernels, *runtime, "-o", drivers[chip]], check=True)

    def run(kernel, chip, x, dtype=np.float32, **options):
        options.setdefault("x_bytes", x.nbytes)
        command = [drivers[chip], kernel, *(f"{name}={int(value)}" for name, value in options.items())]
        report, _, y = subprocess.run(command, input=x.tobytes(), capture_output=True, check=True).stdout.partition(
            b"\n"
        )
        return {**json.loads(report), "y": np.frombuffer(y, dtype)}

    return run
