"""What a formula cannot do is refused where it is written, with advice that works."""

import pytest

from ascendgen.base.errors import SpecError
from ascendgen.emit.operator import render
from ascendgen.emit.renderer import Renderer
from ascendgen.spec import parse_spec


def generate(dtype, result, formula):
    text = f"op: Total\ninputs:\n  k: {dtype}[M, N]\noutputs:\n  y: {result}\ncompute: y = {formula}\n"
    return render(parse_spec(text), Renderer())


@pytest.mark.parametrize("dtype", ["complex64", "hifloat8", "int2"])
def test_a_dtype_that_no_formula_takes_is_refused_where_a_tensor_names_it(dtype):
    with pytest.raises(SpecError, match=f"cannot compute with {dtype}") as caught:
        generate(dtype, dtype, "k[::2]")
    assert caught.value.findings[0].position.line == 3
