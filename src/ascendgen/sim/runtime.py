"""The C++ of the device model, which serves every chip and every operator."""

from __future__ import annotations

from collections.abc import Iterable

from ascendgen.sim.build import Unit, own_units, start_compiling

# -Og compiles in two thirds of the time of -O1, and the model runs nearly as fast.
RUNTIME_FLAGS = ("-Og", "-fno-exceptions", "-fno-threadsafe-statics", "-Iruntime")
# Except in these, whose loops run for every element or register.
_HOT = ("runtime/arithmetic.cpp", "runtime/registers/")
_HOT_FLAGS = ("-O2", "-ftree-vectorize")


def runtime_units(families: Iterable[str] = ()) -> tuple[Unit, ...]:
    units = own_units("runtime/*.cpp", RUNTIME_FLAGS, ("runtime/*.h",))
    for family in families:
        units += own_units(f"runtime/{family}/*.cpp", RUNTIME_FLAGS, ("runtime/**/*.h",))
    return tuple(
        unit._replace(flags=unit.flags + _HOT_FLAGS) if unit.source.startswith(_HOT) else unit for unit in units
    )


def harness_units() -> tuple[Unit, ...]:
    return own_units("harness/kernel_main.cpp", ("-Iruntime", "-fno-exceptions"), ("runtime/launch.h", "harness/*.h"))


def coverage_units() -> tuple[Unit, ...]:
    return own_units("harness/coverage.cpp", ("-O2", "-fno-exceptions"), ("runtime/launch.h", "harness/*.h"))


def start_compiling_runtime() -> None:
    """With an empty cache, this is the longest step before any kernel can run."""
    start_compiling(runtime_units())
