"""How long `gen` and `diff` take, as multiples of `python -c "import click, jinja2, yaml"` in the same run.

    python benchmarks/generation.py [--quick]

Every figure is the wall-clock time of a whole process, the least of several runs. "Cold" is an empty output folder;
Python's and Jinja's compiled code is cached, as it is after any first run. Memory is the largest process's peak.
"""

import argparse
import compileall
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import ascendgen

SPECS = Path(__file__).parents[1] / "specs"
LIBRARY = ["add_v2", "cdist_grad", "reduce_var", "tfmod", "upsample_nearest3d"]
LIBRARY += [f"upstream/{name}" for name in LIBRARY if name != "tfmod"]
ASCENDGEN = [str(Path(sys.executable).with_name("ascendgen"))]
YARDSTICK = [sys.executable, "-c", "import click, jinja2, yaml"]


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def run_once(command):
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} exited with {process.returncode}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def cold_gen(specs, out, runs):
    costs = []
    for _ in range(runs):
        shutil.rmtree(out, ignore_errors=True)
        costs.append(run_once([*ASCENDGEN, "gen", specs, "--out", out]))
    return min(costs)


def library(folder, count):
    """The reference specs, over and over, each under a new operator name."""
    folder.mkdir()
    texts = [(SPECS / f"{name}.yaml").read_text() for name in LIBRARY]
    for number in range(count):
        text = re.sub(r"^(op|name): (\w+)", rf"\1: \2N{number}", texts[number % len(texts)], flags=re.MULTILINE)
        (folder / f"op{number}.yaml").write_text(text)
    return folder


def many_keys(path, count):
    """Keys in groups of 100, each group with a rule of its own."""
    lines = ["op: Keys", "inputs: {x: float32}", "outputs: {y: float32}", "params:"]
    lines += [f"  outer: {{values: [0..{count // 100 - 1}], bits: 16}}", "  inner: {values: [0..99]}", "select:"]
    lines += [f"  - {{outer: {number}}}" for number in range(count // 100)]
    lines += ["dispatch:"]
    lines += [f"  - {{when: outer == {number}, kernel: Kernel{number}<inner>}}" for number in range(count // 100)]
    path.write_text("\n".join(lines) + "\n")
    return path


def long_formula(path, steps):
    lines = ["op: Formula", "dtypes: {T: [float16, float32]}", "inputs:", "  x: T[...]", "outputs:", "  y: T[...]"]
    lines += ["compute: |", "  v0 = x"]
    lines += [f"  v{step + 1} = abs(v{step}) * 0.5 + x" for step in range(steps)]
    path.write_text("\n".join([*lines, f"  y = v{steps}"]) + "\n")
    return path


def row(work, cost, ratio, unit, goal):
    verdict = "met" if ratio <= goal else "MISSED"
    figures = f"{cost.seconds:8.3f} s {cost.mebibytes:6.0f} MiB {ratio:7.2f} x {unit:<12}"
    print(f"{work:<30}{figures} goal {goal}: {verdict}", flush=True)


def growth(work, small, large):
    row(work, large, large.seconds / small.seconds, "a tenth", 12)
    row("  and its memory", large, large.mebibytes / small.mebibytes, "a tenth", 12)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--quick", action="store_true", help="leave out the run of 10,000 specs")
    quick = parser.parse_args().quick
    compileall.compile_dir(Path(ascendgen.__file__).parent, quiet=1)  # as pip does, except for an editable install
    with tempfile.TemporaryDirectory() as scratch:
        work, out = Path(scratch), Path(scratch, "out")
        cold_gen(library(work / "warm-up", len(LIBRARY)), out, 1)
        pairs = [(run_once(YARDSTICK), cold_gen(SPECS / "cdist_grad.yaml", out, 1)) for _ in range(15)]
        yardstick, one = (min(costs) for costs in zip(*pairs, strict=True))
        print(f"{'yardstick':<30}{yardstick.seconds:8.3f} s on {os.cpu_count()} cores")
        row("gen of cdist_grad", one, one.seconds / yardstick.seconds, "yardstick", 1.7)

        specs = library(work / "thousand", 1000)
        thousand = cold_gen(specs, out, 2)
        row("gen of 1,000 specs", thousand, thousand.seconds / yardstick.seconds, "yardstick", 60)
        diff = min(run_once([*ASCENDGEN, "diff", specs, "--out", out]) for _ in range(2))
        row("diff of 1,000 specs", diff, diff.seconds / yardstick.seconds, "yardstick", 60)
        if not quick:
            growth("gen of 10,000 specs", thousand, cold_gen(library(work / "more", 10_000), out, 1))
        growth("gen of 28,000 keys", *(cold_gen(many_keys(work / "keys.yaml", n), out, 3) for n in (2800, 28_000)))
        growth("gen of 1,000 statements", *(cold_gen(long_formula(work / "f.yaml", n), out, 3) for n in (100, 1000)))


if __name__ == "__main__":
    main()
