"""The rules of the language, on worked examples, and the interpreter against real NumPy."""

import math

import ml_dtypes
import numpy as np
import pytest
from formula.drawn import compare
from formula.families import FAMILIES

import ascendgen
from ascendgen.base.dtypes import BFLOAT16, FLOAT16, FLOAT32
from ascendgen.formula import arrays, host_values
from ascendgen.formula.graph import walk
from ascendgen.spec import define_spec

inf, nan = np.inf, np.nan


def run(compute, result="float32", attrs=None, precision="exact", **inputs):
    declared = {name: x.dtype.name for name, x in inputs.items()}
    operator = ascendgen.define(op="Probe", inputs=declared, outputs={"y": result}, attrs=attrs or {}, compute=compute)
    return operator.evaluate(inputs, precision=precision)["y"]


def f32(*values):
    return np.array(values, np.float32)


def i32(*values):
    return np.array(values, np.int32)


def test_drawn_formulas_agree_with_numpy():
    agreed, refused = np.sum([compare(seed) for seed in range(250)], axis=0)
    assert agreed > 1000
    assert refused > 100


@pytest.mark.parametrize("family", FAMILIES)
def test_drawn_formulas_of_each_family_agree_with_numpy(family):
    agreed, _ = np.sum([compare(seed, [family]) for seed in range(25)], axis=0)
    assert agreed > 60


@pytest.mark.parametrize(
    ("compute", "expected"),
    [
        ("y = x * (7 // -2) + -7 % 3", [-2, -6, -10, -14]),
        ("a, b = split(x, 2)\ny = concatenate([b, a])", [3, 4, 1, 2]),
        ("*lead, n = x.shape\ny = x.reshape(*lead, 2, n // 2).sum(axis=-2)", [4, 6]),
        ("def f(v, by=2):\n    if by == 2:\n        return v * v\n    return v\ny = f(x) + f(x, by=1)", [2, 6, 12, 20]),
        ("sum = np.sum(x)\ny = x / sum(x) * sum", [1, 2, 3, 4]),
        ("y = x\ny += 1\ny *= 2", [4, 6, 8, 10]),
        ("y = x if 3 < x.size <= 4 and x.ndim in (1, 2) else 1 / (x.size - 4)", [1, 2, 3, 4]),
        ("y = x * max(1, len(x), 2) ** -1 * sqrt(16)", [1, 2, 3, 4]),
        ("y = x[arange(3, 0, -1)] + x.astype(x.dtype)[:-1]", [5, 5, 5]),
        ("y = x * [1, 0, 0.5, -1] if x.dtype == float32 else x", [1, 0, 1.5, -4]),
        ("y = x * align_up(5, 4) / ceil_div(7, 2) * x.itemsize", [8, 16, 24, 32]),
        ("y = x.reshape((1,) * x.ndim + (-1,))", [[1, 2, 3, 4]]),
    ],
)
def test_worked_examples(compute, expected):
    np.testing.assert_array_equal(run(compute, x=f32(1, 2, 3, 4)), f32(*expected), strict=True)


def test_a_cast_to_an_integer_truncates_saturates_and_takes_nan_to_zero():
    x = f32(1.9, -1.9, 300, -300, nan, inf, -inf)
    assert run("y = x", "int8", x=x).tolist() == [1, -1, 127, -128, 0, 127, -128]
    assert run("y = x", "int64", x=f32(1e30, -1e30)).tolist() == [2**63 - 1, -(2**63)]
    assert run("y = x", "uint8", x=i32(-5, 7, 999)).tolist() == [0, 7, 255]


def test_integers_wrap_and_python_numbers_are_weak():
    x = np.array([100, -128], np.int8)
    assert run("y = x + 100", "int32", x=x).tolist() == [-56, -28]
    assert run("y = x < 1000", "bool", x=x).all()
    assert run("y = sum(x * 0 + 100)", "int32", x=x) == 200


def test_exact_keeps_what_working_rounds_away_unless_a_cast_says_so():
    x = f32(1e-9)
    assert run("y = (1 + x) - 1", x=x, precision="working") == 0
    assert run("y = (1 + x) - 1", x=x) == pytest.approx(1e-9)
    assert run("y = cast(1 + x, float32) - 1", x=x) == 0


def test_float16_is_computed_in_float32_and_rounded_once():
    x = np.array([2048], np.float16)
    assert run("y = x + 1 + 1", "float16", x=x, precision="working") == 2050
    assert run("y = cast(x + 1, float16) + 1", "float16", x=x, precision="working") == 2048


def test_bfloat16_is_not_rounded_twice():
    just_above_a_tie = 1 + 2.0**-8 + 2.0**-40
    assert arrays.cast(np.array(just_above_a_tie), BFLOAT16) == 1 + 2.0**-7
    assert host_values.convert(just_above_a_tie, BFLOAT16) == 1 + 2.0**-7


@pytest.mark.parametrize(("dtype", "numpys"), [(FLOAT16, np.float16), (BFLOAT16, ml_dtypes.bfloat16)])
def test_the_host_rounds_as_numpy_does(dtype, numpys):
    values = np.random.default_rng(0).integers(0, 2**32, 3000, dtype=np.uint32).view(np.float32)
    with np.errstate(all="ignore"):
        expected = values.astype(numpys).astype(np.float64)
    np.testing.assert_array_equal([host_values.convert(float(value), dtype) for value in values], expected)


def test_moved_data_keeps_its_bits():
    bits = np.array([0x7F800001, 0xFFC12345, 0x80000000], np.uint32)
    assert run("y = x[::-1]", x=bits.view(np.float32)).view(np.uint32).tolist() == bits[::-1].tolist()


def test_indices_wrap_once_and_are_clamped():
    assert run("y = take(x, i, 0)", x=f32(10, 20, 30), i=i32(-1, -3, -4, 3, 2**31 - 1)).tolist() == [30, 10, 10, 30, 30]


def test_gather_has_pytorchs_meaning():
    x = f32([1, 2], [3, 4])
    assert run("y = gather(x, 1, i)", x=x, i=i32([0, 0], [1, 0])).tolist() == [[1, 1], [4, 3]]  # torch.gather's example
    assert run("y = gather(x, 1, i)", x=x, i=i32([1, 0, 1])).tolist() == [[2, 1, 2]]


def test_erf_is_as_good_as_libms():
    x = np.concatenate([np.linspace(-7, 7, 5001), [1e-300, -0.0, inf, -inf, nan]])
    np.testing.assert_allclose(arrays.erf(x), [math.erf(value) for value in x], rtol=1e-14)


def test_a_float_attribute_has_32_bits_and_equals_its_literal():
    assert run("y = x * (eps - 0.1) + (eps == 0.1)", attrs={"eps": "float = 0.1"}, x=f32(1e9)) == pytest.approx(
        2.490116
    )


def graph(compute, attrs=None, **inputs):
    spec = define_spec(
        op="Probe", dtypes={"T": ["float32"]}, inputs=inputs, outputs={"y": "T"}, attrs=attrs or {}, compute=compute
    )
    return spec.graph({"T": FLOAT32})


@pytest.mark.parametrize("declared", ["T", "T[...]", "T[..., D]", "T[N, D]"])
@pytest.mark.parametrize(
    "compute",
    [
        "y = x - max(x, axis, keepdims=True) + 1",
        "y = x / sum(x, -1)[..., None]",
        "y = x * mean(x, 0)[None] - var(x, keepdims=True)",
        "a, b = split(x, 2, axis)\ny = concatenate([a * b, b], axis)",
        "h = x.shape[-1] // 2\ny = concatenate([-x[..., h:], x[..., :h]], -1)",
        "y = x[..., ::-1] + (x if axis > 0 else 0)",
    ],
)
def test_shapes_that_are_provably_equal_are_one_node(declared, compute):
    y = graph(compute, {"axis": "int"}, x=declared).outputs["y"]
    assert y.shape is next(node for node in walk([y]) if node.op == "input").shape


def test_declared_shapes_broadcast_axis_by_axis():
    y = graph("y = a[..., :, None, :] - b[..., None, :, :] * g", a="T[..., P, M]", b="T[..., R, M]", g="T[M]").outputs[
        "y"
    ]
    assert [part.value for part in y.shape.args] == ["...", "P", "R", "M"]


@pytest.mark.parametrize(
    ("compute", "line", "column", "words"),
    [
        ("y = exq(x)", 1, 5, "did you mean `exp`"),
        ("t = x\ny = t + Eps", 2, 9, "did you mean `eps`"),
        ("for k in x:\n    y = k", 1, 1, "`for` loop"),
        ("y = x @ ones((2, 2))", 1, 5, "one length"),
        ("y = __import__('os')", 1, 5, "unknown function"),
        ("y = x.__class__", 1, 5, "has no `.__class__`"),
        ("if x > 0:\n    y = x", 1, 4, "use `where`"),
        ("y = max(x, x)", 1, 5, "maximum(a, b)"),
        ("y = max(x, dim=0)", 1, 5, "`axis`, not `dim`"),
        ("y = sum(x, 2)", 1, 5, "out of range"),
        ("y = x > 0 & x", 1, 9, "brackets"),
        ("y = x[:, :2] + x[:, :1][0, 0] + arange(3)[:2] + arange(4)", 1, 5, "do not broadcast"),
        ("y = x + bias", 1, 5, "may be absent"),
        ("z = x", 0, None, "never assigned"),
        ("y = cast(x, int8) + 300", 1, 5, "does not fit in int8"),
        ("y = cast(x, float64)", 1, 5, "can only be moved"),
        ("y = x * 9 ** 9 ** 9", 1, 9, "64 bits"),
        ("y = x * (1 << 10 ** 12)", 1, 10, "64 bits"),
        ("y = x.reshape((1,) * 10 ** 12)", 1, 15, "at most"),
        ("def f(v):\n    return f(v)\ny = f(x)", 2, 12, "nest"),
        ("y = " + "-" * 500 + "x", 1, None, "nested deeper"),
        ("".join(f"def f{n}(v):\n    return {' + '.join([f'f{n + 1}(v)'] * 9)}\n" for n in range(9))
         + "def f9(v):\n    return v\ny = f0(x)", None, None, "expands to more than"),
    ],
)  # fmt: skip
def test_errors_say_where_and_how_to_mend(tmp_path, compute, line, column, words):
    head = (
        "op: Probe\ninputs: {x: 'float32[N, 3]', bias: optional float32}\noutputs: {y: float32}\nattrs: {eps: float}\n"
    )
    path = tmp_path / "probe.yaml"
    path.write_text(head + "compute: |\n" + "".join(f"  {each}\n" for each in compute.splitlines()))
    with pytest.raises(ascendgen.SpecError) as caught:
        ascendgen.load(path)
    (finding,) = caught.value.findings
    assert words in str(finding)
    assert line in (None, finding.position.line - 5)
    assert column in (None, finding.position.column - 2)


def test_independent_errors_come_together_and_their_consequences_do_not():
    with pytest.raises(ascendgen.SpecError) as caught:
        graph("a = exq(x)\nb = a + 1\nc = w\ny = b + c", x="T")
    assert [finding.message for finding in caught.value.findings] == ["unknown function `exq`", "unknown name `w`"]


def test_a_long_formula_is_no_deeper_for_python():
    assert run("y = x\n" + "y = y + 1\n" * 3000, x=f32(0)) == 3000
