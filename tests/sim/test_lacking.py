"""A compiler's error is the model's gap or the kernel's fault, and is reported as the right one."""

import pytest

import ascendgen
from ascendgen import KernelError
from ascendgen.sim.results import NotModelledError

CALL, GUARD = "CopyOut(offset, count);", "namespace NsScaledAdd {"


def error_of(scaled_add, edit):
    with pytest.raises(KernelError) as caught:
        ascendgen.load(scaled_add(kernel=edit)).simulate({"x1": [1.0], "x2": [1.0]})
    return caught.value


@pytest.mark.parametrize(
    "edit",
    [
        {CALL: "vector_dup_later(offset, count);"},
        {CALL: "DataCopy(yGm_, yGm_, 1, 2, 3, 4, 5, 6);"},
        {CALL: "pipe_.SomethingRare();"},
        {GUARD: f"__rare_unit__ inline void Helper() {{}}\n{GUARD}"},
        {GUARD: f'#include "some_library/schedule.h"\n{GUARD}'},
    ],
    ids=lambda edit: next(iter(edit.values()))[:24],
)
def test_a_gap_is_not_modelled(scaled_add, edit):
    assert isinstance(error_of(scaled_add, edit), NotModelledError)


@pytest.mark.parametrize(
    "edit",
    [
        {CALL: "CopyOutt(offset, count);"},
        {CALL: "CopyOut(position, count);"},
        {CALL: "CopyOut(offset);"},
        {GUARD: f'#include "scaled_add_helpers.h"\n{GUARD}'},
    ],
    ids=lambda edit: next(iter(edit.values()))[:24],
)
def test_a_slip_is_the_kernels(scaled_add, edit):
    assert "does not compile" in str(error_of(scaled_add, edit))
