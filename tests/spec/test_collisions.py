"""A mode's name may not hide what its generated kernel uses."""

import pytest
from spec.spec_samples import GENERATED, changed, pointed_at

from ascendgen.base.errors import SpecError
from ascendgen.emit.operator import render
from ascendgen.emit.renderer import Renderer
from ascendgen.spec import parse_spec


def render_with_mode(name):
    return render(parse_spec(changed(GENERATED, "x * p", "exp(x)").replace("ONE", name)), Renderer())


@pytest.mark.parametrize("name", ["Exp", "Machine", "kUnknown"])
def test_a_mode_that_would_hide_a_function_or_a_type_is_refused(name):
    with pytest.raises(SpecError, match="collides") as caught:
        render_with_mode(name)
    assert pointed_at(caught.value.findings[0]).startswith(f"{name}, ANY]")


@pytest.mark.parametrize("name", ["EXP", "count", "Softplus"])
def test_a_mode_that_hides_nothing_is_kept(name):
    assert f"NsScale::{name}" in render_with_mode(name)["op_kernel/scale.cpp"]
