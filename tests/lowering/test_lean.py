"""Large calls of awkward shapes keep all cores evenly busy with long copies. These are counts, not times."""

import numpy as np
import pytest

import ascendgen


@pytest.mark.parametrize("soc", ["ascend910b", "ascend950"])
@pytest.mark.parametrize(
    ("function", "dtype", "result", "shape", "axis"),
    [
        ("argmax", "float16", "int64", (2**20 + 1,), 0),  # one element more than the cores can share evenly
        ("sum", "float32", "float32", (100, 129, 97), 1),  # too few planes to share whole
    ],
)
def test_the_cores_share_long_copies_evenly(function, dtype, result, shape, axis, soc):
    compute = f"y = {function}(x, axis={axis})"
    op = ascendgen.define(op="Lean", inputs={"x": dtype}, outputs={"y": result}, compute=compute)
    x = np.random.default_rng(0).integers(0, 2000, shape).astype(dtype)
    run = op.simulate({"x": x}, soc=soc)
    np.testing.assert_array_equal(run.outputs["y"], getattr(np, function)(x, axis=axis))
    assert run.stats.dma_bytes / run.stats.dma_calls >= 4096
    assert max(run.stats.core_bytes) <= 1.15 * np.mean(run.stats.core_bytes)
