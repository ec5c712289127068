"""What the tests of generated kernels share."""

import numpy as np
import pytest

import ascendgen

on_both_chips = pytest.mark.parametrize("soc", ["ascend910b", "ascend950"])


def define(compute, inputs, outputs, **others):
    return ascendgen.define(op="Probe", inputs=inputs, outputs=outputs, compute=compute, **others)


def whole(shape, dtype="float32", low=-9, high=9, seed=0):
    """Sums of these are exact, so results can be compared to the bit."""
    return np.random.default_rng(seed).integers(low, high + 1, shape).astype(dtype)


def normal(shape, dtype="float32", seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def traffic(run):
    return run.stats.gm_read_bytes + run.stats.gm_write_bytes
