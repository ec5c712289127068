"""The C++ of the device model, which serves every chip and every operator."""

from __future__ import annotations

from ascendgen.sim.build import JOBS, Unit, own_units, start_compiling

# -Og compiles in two thirds of the time of -O1, and the model runs nearly as fast.
RUNTIME_FLAGS = ("-Og", "-fno-exceptions", "-fno-threadsafe-statics")
# Each unit compiles the shared headers again, and one core is wanted for the operator's own files.
_UNITS = min(max(JOBS - 1, 1), 4)


def runtime_units() -> tuple[Unit, ...]:
    return own_units("runtime/*.cpp", RUNTIME_FLAGS, ("runtime/*.h",), count=_UNITS)


def harness_units() -> tuple[Unit, ...]:
    return own_units("harness/kernel_main.cpp", ("-Iruntime", "-fno-exceptions"), ("runtime/launch.h", "harness/*.h"))


def start_compiling_runtime() -> None:
    """With an empty cache, this is the longest step before any kernel can run."""
    start_compiling(runtime_units())
