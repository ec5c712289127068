"""`ascendgen check`, and the cases that it draws."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from ascendgen.base.dtypes import FLOAT32
from ascendgen.cli import main
from ascendgen.spec import define_spec, load_spec, parse_spec
from ascendgen.verify.cases.data import make_inputs
from ascendgen.verify.cases.draw import bind_case, complete_case, draw_cases

SPECS = Path(__file__).parents[2] / "specs"
HEAD = "op: Probe\ndtypes: {T: [float32, float16]}\ninputs:\n  x: T[..., D]\noutputs: {y: T}\n"


@pytest.fixture
def check(tmp_path):
    def run(text, *options, reference=""):
        (tmp_path / "probe.yaml").write_text(HEAD + text)
        (tmp_path / "golden.py").write_text(f"import numpy as np\n{reference}\n")
        return CliRunner().invoke(main, ["check", str(tmp_path / "probe.yaml"), *options], catch_exceptions=False)

    return run


def test_the_reference_operators_pass_without_a_warning():
    names = ["add_v2.yaml", "cdist_grad.yaml", "reduce_var.yaml", "tfmod.yaml", "upsample_nearest3d.yaml", "upstream"]
    result = CliRunner().invoke(main, ["check", "--json", *(str(SPECS / name) for name in names)])
    report = json.loads(result.stdout)
    assert (result.exit_code, report["findings"]) == (0, [])
    assert [spec["ok"] for spec in report["specs"]] == [True] * 9


def test_a_wrong_expectation_is_a_finding_at_its_case(check):
    result = check("compute: y = x * 2\ncases:\n  - {inputs: {x: [1, 2]}, expect: {y: [2, 4.1]}}\n")
    assert result.exit_code == 1
    assert "probe.yaml:8:5: error: this case fails with T = float32: y[1] is 4.0, expected 4.1" in result.stdout


def test_a_case_that_the_spec_refuses_is_a_finding(check):
    result = check("require: [D > 2]\ncompute: y = x\ncases:\n  - shapes: {x: [2]}\n")
    assert result.exit_code == 1
    assert "requires `D > 2`" in result.stdout


@pytest.mark.parametrize(
    ("reference", "words"),
    [
        ("def f(x, k): return np.where(x > 0, x, k * x)", None),
        ("def f(a, **attrs): return {'y': np.where(a > 0, a, attrs['k'] * a)}", None),
        ("def f(x, k): return np.where(x > 0, x, 0.25 * x)", "disagree"),
        ("def f(x): return x / undefined", "failed at golden.py:2: NameError"),
        ("def g(x): return x", "no function `f`"),
    ],
)
def test_a_reference_is_compared_on_drawn_attributes(check, reference, words):
    result = check(
        "attrs: {k: float = 0.25}\ncompute: y = where(x > 0, x, k * x)\nreference: golden.py:f\n", reference=reference
    )
    assert result.exit_code == (words is not None), result.stdout
    assert (words or "ok") in result.stdout


@pytest.mark.parametrize(
    ("unstable", "stable"),
    [
        ("mean(x * x, -1) - mean(x, -1) ** 2", "var(x, -1)"),
        ("exp(x) / sum(exp(x), -1, keepdims=True)", "exp(x - max(x)) / sum(exp(x - max(x)))"),
        ("log(1 + abs(x))", "log1p(abs(x))"),
        ("sqrt(x * x + 1) - abs(x)", "1 / (sqrt(x * x + 1) + abs(x))"),
    ],
)
def test_an_unstable_formula_gets_a_warning_with_an_input(check, unstable, stable):
    result = check(f"compute: y = {unstable}\n")
    assert result.exit_code == 0
    pasted = re.search(r"probe.yaml:6:\d+: warning: .*unstable.* for (\{.*\})", result.stdout)[1]
    assert parse_spec(f"{HEAD}compute: y = {unstable}\ncases: [{pasted}]").cases[0].inputs
    assert "warning" not in check(f"compute: y = {stable}\n").stdout


def test_a_mode_that_no_call_can_choose_gets_a_warning(check):
    params = "params:\n  M:\n    values: [A, B, C]\n    choose: {A: D > 4, B: D > 9, C: else}\n"
    assert "no case reaches M = B" in check(params + "compute: y = x + M\n").stdout


def calls(spec, dtypes=None):
    return [bind_case(spec, case, dtypes or {}) for case in draw_cases(spec, dtypes or {})]


def test_drawn_cases_solve_for_every_mode_within_the_constraints():
    choose = {"A": "name == 'a' and 2 < p < 2.25", "B": "D > 5000", "C": "k == 77 and w is None", "E": "else"}
    spec = define_spec(
        op="Probe",
        inputs={"x": "float32[N, D]", "g": "float32[N, H]", "w": "optional float32"},
        outputs={"y": "float32"},
        attrs={"name": "str", "p": "float", "k": "int = 1"},
        require=["D == 3 * H", "H % 7 == 0"],
        params={"M": {"values": list(choose), "choose": choose}},
        compute="y = x + M if w is None else x * w",
    )
    drawn = calls(spec)
    assert {call.params["M"] for call in drawn} == {0, 1, 2, 3}
    assert {call.shapes["w"] is None for call in drawn} == {True, False}
    assert any(call.shapes["w"] not in (None, call.shapes["x"]) for call in drawn)
    assert all(call.shapes["x"][1] == 3 * call.shapes["g"][1] and call.shapes["g"][1] % 7 == 0 for call in drawn)


def test_drawn_cases_are_seeded_and_cover_axes_and_edges():
    spec, dtypes = load_spec(SPECS / "reduce_var.yaml"), {"T": FLOAT32}
    assert draw_cases(spec, dtypes, 3) == draw_cases(spec, dtypes, 3) != draw_cases(spec, dtypes, 4)
    drawn = calls(spec, dtypes)
    assert {0, 1} <= {np.prod(call.shapes["x"]) for call in drawn}
    assert {0, 1, 2} <= {len(call.attrs["dim"]) for call in drawn}
    assert {call.attrs["keepdim"] for call in drawn} == {True, False}


def test_missing_shapes_are_inferred_and_ranges_hold_in_every_flavour():
    spec, dtypes = load_spec(SPECS / "cdist_grad.yaml"), {"D_T": FLOAT32}
    case = complete_case(spec, spec.cases[0], dtypes)
    call = bind_case(spec, case, dtypes)
    for flavour in ("plain", "special", "ties", "offset", "tiny"):
        distances = make_inputs(spec, case, call, 0, flavour)["cdist_result"]
        assert distances.shape == (2, 5, 7)
        assert 0.5 <= distances.min() < distances.max() <= 8


def test_special_data_has_the_edges_and_plain_indices_are_in_range():
    inputs = {"x": "float32[40]", "i": "int32[90]"}
    spec = define_spec(op="Probe", inputs=inputs, outputs={"y": "float32"}, compute="y = take(x, i, 0)")
    (case,) = draw_cases(spec, {})
    plain, special = (make_inputs(spec, case, bind_case(spec, case, {}), 0, each) for each in ("plain", "special"))
    assert 0 <= plain["i"].min() < plain["i"].max() < 40
    assert {-(2**31), -41, -1, 40, 2**31 - 1} <= set(special["i"].tolist())
    assert {"nan", "inf", "-inf", "-0.0"} <= set(map(str, special["x"].tolist()))
