import pytest
from lowering.drawn_formulas import compare


@pytest.mark.parametrize("seed", range(8))
def test_a_drawn_formula_agrees_with_numpy(seed):
    assert compare(seed, calls=6) > 0
