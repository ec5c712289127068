"""Each rule of the PTO model, as a scenario of rules/op_kernel/rules_kernel.cpp: once broken, and once not."""

import functools
from pathlib import Path

import numpy as np
import pytest

import ascendgen

HERE = Path(__file__).parent
SOURCE = HERE / "rules/op_kernel/rules_kernel.cpp"
A2A3, A5 = ("ascend910b",), ("ascend950",)
BOTH = A2A3 + A5
X = np.random.default_rng(0).normal(0, 40, (16, 64)).astype(np.float32)

# The rule that each scenario breaks, and the chips on which it does.
FAULTS = {
    "load_flag": ("hazard", BOTH),
    "store_flag": ("hazard", BOTH),
    "reload_flag": ("hazard", BOTH),
    "rewrite_flag": ("hazard", BOTH),
    "vector_barrier": ("hazard", A2A3),
    "wait_without_set": ("deadlock", BOTH),
    "typed_events": ("hazard", BOTH),
    "select_scratch_reused": ("hazard", A2A3),
    "cores_share_rows": ("core-race", BOTH),
    "overlap": ("overlap", BOTH),
    "same_address": ("overlap", BOTH),
    "capacity": ("ub-capacity", BOTH),
    "reserved_area": ("ub-capacity", A2A3),
    "alignment": ("misaligned", BOTH),
    "never_assigned": ("out-of-bounds", BOTH),
    "shifted_destination": ("aliasing", BOTH),
    "unequal_regions": ("valid-region", BOTH),
    "region_beyond_tile": ("valid-region", BOTH),
    "tail_needs_its_shape": ("valid-region", BOTH),
    "outside_the_region": ("uninitialised", BOTH),
    "past_the_tensor": ("out-of-bounds", BOTH),
    "inner_stride": ("field-range", BOTH),
    "layouts_differ": ("layout", BOTH),
    "too_many_rows": ("field-range", A2A3),
    "load_does_not_convert": ("unsupported-dtype", BOTH),
    "mixed_types": ("unsupported-dtype", BOTH),
    "int8_fmod": ("unsupported-dtype", BOTH),
    "half_fmod": ("unsupported-dtype", A2A3),
    "int32_to_half": ("unsupported-cast", A5),
    "int32_order": ("unsupported-dtype", A2A3),
    "int16_compare": ("unsupported-dtype", A2A3),
    "mask_past_the_width": ("uninitialised", BOTH),
    "mask_too_narrow": ("out-of-bounds", BOTH),
    "divide_spoils_its_source": ("uninitialised", A2A3),
    "fmod_in_place": ("aliasing", A2A3),
    "reciprocal_in_place": ("aliasing", A2A3),
    "integer_by_zero": ("uninitialised", A5),
    "scratch_too_small": ("out-of-bounds", BOTH),
}


@functools.cache
def operator():
    return ascendgen.load(HERE / "rules.yaml")


def run(scenario, soc, x=X, broken=False):
    return operator().simulate({"x": x}, {"scenario": scenario, "broken": broken}, soc=soc)


@pytest.mark.parametrize("scenario", FAULTS)
def test_a_fault_is_found_at_its_line_and_its_twin_passes(scenario):
    rule, socs = FAULTS[scenario]
    for soc in socs:
        run(scenario, soc)
        with pytest.raises(ascendgen.Error) as caught:
            run(scenario, soc, broken=True)
        finding = caught.value.findings[0]
        assert finding.message.startswith(f"[{rule}] ")
        assert Path(finding.position.path) == SOURCE
        if rule != "uninitialised":  # which is found only once it has reached the output
            assert finding.position.text.endswith("// fault")
            before = SOURCE.read_text().splitlines()[: finding.position.line]
            assert [line for line in before if line.startswith("    void ")][-1] == f"    void {scenario}()"


@pytest.mark.parametrize("scenario", [name for name, (_, socs) in FAULTS.items() if socs == A2A3])
def test_a_trap_of_a2a3_is_no_fault_on_a5(scenario):
    assert run(scenario, "ascend950", broken=True).stats.cores == 1


def test_a_finding_names_both_tiles_that_overlap():
    with pytest.raises(ascendgen.Error, match=r"reads byte 256 of y .* overwritten through twice "):
        run("overlap", "ascend950", broken=True)


@pytest.mark.parametrize(
    ("scenario", "remedy"),
    [
        ("load_flag", "put set_flag and wait_flag on PIPE_MTE2, PIPE_V "),
        ("vector_barrier", r"put pipe_barrier\(PIPE_V\)"),
    ],
)
def test_the_mend_for_a_hazard_is_in_ptos_own_terms(scenario, remedy):
    with pytest.raises(ascendgen.Error, match=remedy):
        run(scenario, "ascend910b", broken=True)


def test_the_launcher_says_how_many_cores_run():
    result = run("cores_share_rows", "ascend910b")
    assert result.stats.cores == 2
    np.testing.assert_array_equal(result.outputs["y"], X)


TENTH = np.float32(0.1)
LARGE = X * 900
WHOLE = np.clip(np.rint(LARGE), -32768, 32767)
with np.errstate(over="ignore"):
    RESULTS = [
        ("fmod_by_a_tenth", BOTH, X, X - np.trunc(X / TENTH) * TENTH),
        ("precise_fmod_by_a_tenth", A5, X, np.fmod(X, TENTH)),
        ("precise_fmod_by_a_tenth", A2A3, X, X - np.trunc(X / TENTH) * TENTH),
        ("remainder_by_minus_three", BOTH, np.rint(X), np.rint(X) % -3),
        ("third_in_place", A5, X, X / np.float32(3)),
        ("third_in_place", A2A3, X, X * np.float32(1 / 3)),
        ("third_of_int16", A5, LARGE, np.trunc(WHOLE / 3)),
        ("third_of_int16", A2A3, LARGE, np.trunc(WHOLE.astype(np.float16) / np.float16(3))),
        ("default_cast_to_int16", BOTH, LARGE, LARGE.astype(np.int32).astype(np.int16)),
        ("default_cast_to_half", A2A3, LARGE, LARGE.astype(np.float16)),
        ("default_cast_to_half", A5, LARGE, np.clip(LARGE, -65504, 65504).astype(np.float16)),
        ("above_the_least_of_columns", BOTH, X, X - X.min(axis=0)),
        ("sums_of_columns", BOTH, np.rint(X), np.broadcast_to(np.rint(X).sum(axis=0), X.shape)),
    ]


@pytest.mark.parametrize(("scenario", "socs", "x", "expected"), RESULTS, ids=[f"{r[0]}-{r[1][-1]}" for r in RESULTS])
def test_the_model_is_as_inexact_as_the_chip(scenario, socs, x, expected):
    for soc in socs:
        np.testing.assert_array_equal(run(scenario, soc, x).outputs["y"], expected)


@pytest.mark.parametrize("soc", BOTH)
def test_rows_are_reduced_and_expanded(soc):
    powers = np.exp((X - X.max(axis=1, keepdims=True)).astype(np.float64))
    expected = powers / powers.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(run("softmax_of_rows", soc).outputs["y"], expected, rtol=1e-5, atol=1e-30)
