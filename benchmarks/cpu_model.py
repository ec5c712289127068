"""What the CPU model costs, as two ratios taken in one run.

    python benchmarks/cpu_model.py

Each figure is wall-clock time, the least of several runs. "Cold" is an empty cache, so it includes compiling the
model's own runtime.
"""

import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np

import ascendgen
from ascendgen.sim.compiler import find_compiler

ELEMENTS = 16 * 2**20
SPEC = """
op: Sum
dtypes: {T: [float32]}
inputs: {x1: "T[...]", x2: "T[...]"}
outputs: {y: "T[...]"}
compute: y = x1 + x2
"""


def least(work, runs):
    return min(timeit.repeat(work, number=1, repeat=runs))


def report(name, seconds, yardstick_name, yardstick, goal):
    ratio = seconds / yardstick
    print(f"{name}: {seconds:.2f} s, {ratio:.1f} times {yardstick_name} ({yardstick:.3f} s); the goal is {goal}")


def large_add(spec):
    x1, x2 = np.random.default_rng(0).random((2, ELEMENTS), np.float32)
    operator = ascendgen.load(spec)
    assert np.array_equal(operator.simulate({"x1": x1, "x2": x2}).outputs["y"], x1 + x2)
    seconds = least(lambda: operator.simulate({"x1": x1, "x2": x2}), 5)
    report("simulate of a 16M-element add", seconds, "NumPy", least(lambda: x1 + x2, 10), 25)


def cold_verify(spec, folder):
    def verify():
        with tempfile.TemporaryDirectory(dir=folder) as cache:
            command = [Path(sys.executable).with_name("ascendgen"), "verify", spec]
            subprocess.run(command, env=os.environ | {"ASCENDGEN_CACHE": cache}, check=True, stdout=subprocess.DEVNULL)

    (folder / "empty.cpp").write_text("#include <iostream>\n")
    compile_empty = [*find_compiler().command, "-c", "empty.cpp"]
    # In turns, so that a busy spell of the machine slows both.
    pairs = [
        (least(verify, 1), least(lambda: subprocess.run(compile_empty, cwd=folder, check=True), 1)) for _ in range(9)
    ]
    seconds, yardstick = (min(times) for times in zip(*pairs, strict=True))
    report("cold verify of one dtype on two chips", seconds, "compiling <iostream>", yardstick, 10)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["ASCENDGEN_CACHE"] = str(folder / "cache")
        spec = folder / "sum.yaml"
        spec.write_text(SPEC)
        large_add(spec)
        cold_verify(spec, folder)


if __name__ == "__main__":
    main()
