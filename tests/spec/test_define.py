"""Specs from Python keywords."""

import numpy as np
import pytest
from spec.spec_samples import pointed_at

import ascendgen
from ascendgen.base.dtypes import FLOAT16, FLOAT32
from ascendgen.base.errors import SpecError
from ascendgen.spec import define_spec

OFFSET = 0.5
KEYWORDS = {
    "op": "Shift",
    "dtypes": {"T": [np.float32, np.dtype("float16")]},
    "inputs": {"x": "T[...]"},
    "outputs": {"y": "T[...]"},
    "attrs": {"by": "float = 1"},
}


def formula_text(compute, **keywords):
    return define_spec(**KEYWORDS, compute=compute, **keywords).compute.text


def twice(value):
    return 2 * value


def test_python_values_are_taken_as_their_yaml_would_be():
    case = {"inputs": {"x": np.array([[1.5, -0.0]])}, "attrs": {"by": 1e-6}}
    spec = define_spec(**KEYWORDS, doc=None, params={"P": {"values": range(3)}}, cases=[case], compute="\n  y = x\n")
    assert spec.dtypes["T"] == (FLOAT32, FLOAT16)
    assert spec.params["P"].numbers == (0, 1, 2)
    assert (repr(spec.cases[0].inputs["x"]), spec.cases[0].attrs["by"]) == ("((1.5, -0.0),)", 1e-6)


def test_what_a_function_returns_goes_to_the_outputs():
    def shift(x: np.ndarray, by: float) -> np.ndarray:
        moved = x + by
        return np.abs(moved)

    assert formula_text(shift) == "moved = x + by\ny = np.abs(moved)"


def test_a_lambdas_other_names_are_matched_by_place():
    assert formula_text(lambda a, by: a + by) == "a, by = x, by\ny = a + by"


def test_constants_and_helpers_come_with_the_function():
    text = formula_text(lambda x: twice(x) + OFFSET)
    assert "OFFSET = 0.5" in text
    assert "def twice(value):\n    return 2 * value" in text


def test_an_argument_that_the_spec_lacks_keeps_its_default():
    assert formula_text(lambda x, scale=3: x * scale) == "x, scale = x, 3\ny = x * scale"


def test_a_name_of_the_spec_wins_over_a_python_constant():
    spec = define_spec(**KEYWORDS | {"inputs": {"x": "T[..., OFFSET]"}}, compute=lambda x: x[..., 0] + OFFSET)
    assert "0.5" not in spec.compute.text


def test_a_function_may_return_early():
    def shift(x, flip):
        if flip:
            return -x
        return x

    spec = define_spec(**KEYWORDS, params={"flip": {"kind": "bool"}}, compute=shift)
    assert [spec.graph({"T": FLOAT32}, {"flip": flip}).outputs["y"].op for flip in (0, 1)] == ["input", "negative"]


def test_an_error_in_a_function_points_into_its_file():
    def shift(x):
        return x + np.median(x)

    with pytest.raises(SpecError) as caught:
        formula_text(shift)
    (finding,) = caught.value.findings
    assert (finding.position.path, finding.position.line) == (__file__, shift.__code__.co_firstlineno + 1)
    assert pointed_at(finding) == "np.median(x)"


def test_an_error_in_a_keyword_shows_the_way_to_it():
    with pytest.raises(SpecError) as caught:
        define_spec(**KEYWORDS | {"inputs": {"x": "U[...]"}}, compute="y = x", colour="red")
    assert {finding.position.text for finding in caught.value.findings} == {"inputs.x: U[...]", "colour"}


def test_values_that_no_spec_can_hold_are_refused():
    cycle = []
    cycle.append(cycle)
    for doc in (object(), cycle, 10**5000):
        with pytest.raises(SpecError):
            define_spec(**KEYWORDS, compute="y = x", doc=doc)


def test_a_bare_array_is_not_the_inputs():
    op = ascendgen.define(op="Same", inputs={"x": "float32"}, outputs={"y": "float32"}, compute="y = x")
    with pytest.raises(ascendgen.CallError, match="`inputs` must be a dict"):
        op.evaluate([1.0, 2.0])
