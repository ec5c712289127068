"""Runs CMake for a package of PyTorch operators, with what it needs to know about this Python's PyTorch."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

NOTHING_TO_BUILD_FOR = (
    "There is nothing to build for. For a chip, load the CANN toolkit's environment (its set_env.sh sets "
    "ASCEND_HOME_PATH). For the CPU model, set ASCENDGEN_MODEL=ascend910b or ascend950."
)


def build(project, scratch, package, *, model=None, definitions=(), run=subprocess.check_call):
    """Builds `project` below `scratch`, and puts the library and the Meta functions into the folder `package`."""
    model = os.environ.get("ASCENDGEN_MODEL", "") if model is None else model
    if not model and not os.environ.get("ASCEND_HOME_PATH"):
        raise SystemExit(NOTHING_TO_BUILD_FOR)
    if importlib.util.find_spec("torch") is None:
        raise SystemExit("PyTorch is not installed where this builds. Install it, and give pip --no-build-isolation.")
    cmake = shutil.which("cmake") or shutil.which("cmake", path=Path(sys.executable).parent)
    if cmake is None:
        raise SystemExit("The build needs CMake 3.16 or later: `pip install cmake`.")
    import torch

    soc = model or os.environ.get("ASCENDGEN_SOC") or chip_present(torch)
    torch_npu = importlib.util.find_spec("torch_npu")
    variables = {
        "ASCENDGEN_MODEL": model,
        "ASCENDGEN_SOC": soc,
        "ASCENDGEN_PYTHON": sys.executable,
        "TORCH_FOLDER": Path(torch.__file__).parent,
        "TORCH_VERSION": torch.__version__,
        "TORCH_CXX11_ABI": int(torch.compiled_with_cxx11_abi()),
        "TORCH_NPU_FOLDER": Path(torch_npu.origin).parent if torch_npu else "",
        **dict(definitions),
    }
    folder = Path(scratch, "model" if model else "chip", soc)
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    run([cmake, "-S", str(project), "-B", str(folder), *(f"-D{name}={value}" for name, value in variables.items())])
    run([cmake, "--build", str(folder), "--parallel", jobs])
    run([cmake, "--install", str(folder), "--prefix", str(package)])


def chip_present(torch):
    """The 910_93 takes the code of the 910B."""
    has_chip = hasattr(torch, "npu") and torch.npu.is_available()
    name = torch.npu.get_device_name() if has_chip else ""
    return "ascend950" if name.startswith(("Ascend950", "Ascend910_95")) else "ascend910b"
