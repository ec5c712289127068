import pytest
from formula.families import FAMILIES
from lowering import drawn_families, drawn_formulas


@pytest.mark.parametrize("seed", range(8))
def test_a_drawn_formula_agrees_with_numpy(seed):
    assert drawn_formulas.compare(seed, calls=6) > 0


@pytest.mark.parametrize("place", range(len(FAMILIES)), ids=list(FAMILIES))
def test_each_family_agrees_with_numpy_among_the_others(place):
    assert drawn_families.compare(2 * place + place % 2)["agreed"] > 0
