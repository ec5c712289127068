"""Modelled figures of generated kernels, on inputs of a million elements or more. Nothing here runs on a chip.

    python benchmarks/kernel_figures.py [--soc ascend950] [WORD...]

Prints a Markdown table. The counts are diagnostics, and WORDs choose rows by their text.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np

import ascendgen

SPECS = Path(__file__).parents[1] / "specs"
CORES = {"ascend910b": 48, "ascend950": 64}
M = 1 << 20


class Case(NamedTuple):
    spec: str
    dtype: str
    shapes: dict[str, tuple[int, ...]]
    attrs: dict[str, object] = {}  # noqa: RUF012


def reduction(shape, axes, dtype="float32"):
    return Case("sum", dtype, {"x": shape}, {"dim": axes})


CASES = [
    Case("add_v2", "float16", {"x1": (M + 3,), "x2": (M + 3,)}),
    Case("gelu", "float32", {"x": (1023, 1025)}),
    Case(
        "apply_adam_w",
        "float16",
        dict.fromkeys(["var", "grad", "m", "v"], (M,)),
        dict.fromkeys(["lr", "beta1", "beta2", "weight_decay"], 0.5),
    ),
    Case("maximum", "float32", {"x1": (1024, 1024), "x2": (1024,)}),
    Case("maximum", "float32", {"x1": (256, 4097), "x2": (4097,)}),
    Case("maximum", "float16", {"x1": (1001, 1049), "x2": (1001, 1)}),
    Case("maximum", "float32", {"x1": (350_000, 3), "x2": (3,)}),
    Case("maximum", "float16", {"x1": (150_000, 7), "x2": (150_000, 1)}),
    Case("maximum", "float32", {"x1": (1024, 1), "x2": (1, 1024)}),
    Case("maximum", "int8", {"x1": (64, 129, 255), "x2": (64, 1, 255)}),
    Case("maximum", "float32", {"x1": (3, M // 2), "x2": (M // 2,)}),
    Case("swi_glu", "float16", {"input": (1023, 2050)}),
    reduction((M // 2, 2), [1]),
    reduction((150_000, 7), [1], "float16"),
    reduction((1049, 1001), [1]),
    reduction((64, 16_384), [1]),
    reduction((M + 1,), [0]),
    reduction((1024, 1024), [0]),
    reduction((350_000, 3), [0], "float16"),
    reduction((5, 250_001), [0]),
    reduction((100, 129, 97), [1]),
    reduction((70_000, 5, 3), [1]),
    Case("reduce_var", "float32", {"x": (1049, 1001)}, {"dim": [1]}),
    Case("reduce_var", "float32", {"x": (M,)}),
    Case("reduce_var", "float16", {"x": (4096, 1000)}, {"dim": [0]}),
    Case("arg_max", "float32", {"input": (1024, 1024)}, {"dim": 1}),
    Case("arg_max", "float16", {"input": (M + 1,)}, {"dim": 0}),
    Case("arg_max", "float32", {"input": (2000, 777)}, {"dim": 0}),
    Case("softmax", "float32", {"x": (210_000, 5)}),
    Case("softmax", "float16", {"x": (1025, 1023)}),
    Case("softmax", "float32", {"x": (512, 4096)}),
    Case("softmax", "float32", {"x": (64, 16_400)}, {"dim": 0}),
    Case("softmax", "float32", {"x": (1, M)}),
    Case("rms_norm", "float32", {"x": (M // 2, 2), "gamma": (2,)}),
    Case("rms_norm", "float16", {"x": (1024, 4096), "gamma": (4096,)}),
    Case("layer_norm", "float32", {"x": (1400, 769), "weight": (769,), "bias": (769,)}),
    Case("dynamic_quant", "float16", {"x": (1024, 1031)}),
    Case("upsample_nearest3d", "float16", {"x": (2, 4, 16, 32, 32)}, {"output_size": [32, 64, 64]}),
]


def load(name):
    if name != "sum":
        return ascendgen.load(max(SPECS.rglob(f"{name}.yaml"), key=lambda path: "upstream" not in path.parts))
    signature = {"dtypes": {"T": ["float32", "float16"]}, "inputs": {"x": "T"}, "outputs": {"y": "T"}}
    return ascendgen.define(op="Sum", attrs={"dim": "int[]"}, compute="y = sum(x, axis=dim)", **signature)


def label(case):
    shapes = ", ".join(dict.fromkeys(" x ".join(map(str, shape)) for shape in case.shapes.values()))
    return f"{case.spec}, {case.dtype}, {shapes}" + (f", axis {case.attrs['dim']}" if "dim" in case.attrs else "")


def figures(case, soc):
    rng = np.random.default_rng(0)
    inputs = {name: rng.uniform(1, 4, shape).astype(case.dtype) for name, shape in case.shapes.items()}
    run = load(case.spec).simulate(inputs, case.attrs, soc=soc)
    stats, tensors = run.stats, [*inputs.values(), *run.outputs.values()]
    elements = max(tensor.size for tensor in tensors)
    traffic = (stats.gm_read_bytes + stats.gm_write_bytes) / sum(tensor.nbytes for tensor in tensors)
    per_copy = stats.dma_bytes / stats.dma_calls
    busiest = max(stats.core_bytes) / np.mean(stats.core_bytes)
    return [
        f"{traffic:.3f}",
        f"{per_copy:,.0f}",
        f"{elements / max(stats.vector_calls, 1):,.0f}",
        f"{elements / stats.scalar_accesses:,.0f}" if stats.scalar_accesses else "none",
        f"{stats.cores / CORES[soc]:.0%}",
        f"{busiest:.2f}",
        f"{stats.estimated_us:.1f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--soc", choices=CORES, default="ascend910b")
    parser.add_argument("words", nargs="*")
    options = parser.parse_args()
    print("| Call | Traffic | Bytes a copy | Per vector call | Per scalar access | Cores | Busiest | Modelled us |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for case in CASES:
        if all(word in label(case) for word in options.words):
            cells = figures(case, options.soc)
            print(f"| {' | '.join([label(case), *cells])} |", flush=True)


if __name__ == "__main__":
    main()
