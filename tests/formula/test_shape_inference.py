"""The generated C++, against NumPy's shapes and Python's arithmetic."""

import math
import os
import random
import struct
from pathlib import Path

import pytest
from formula.drawn import draw_call, draw_formula, run_numpy
from formula.inference import Inference

from ascendgen.base.errors import CallError
from ascendgen.emit.operator import render
from ascendgen.emit.renderer import Renderer
from ascendgen.spec import define_spec, load_spec
from ascendgen.verify.binding import bind

SPECS = Path(__file__).parents[2] / "specs"
SEED = int(os.environ.get("ASCENDGEN_TEST_SEED", "0"))
T = {"dtypes": {"T": ["float32", "float16"]}}


def test_drawn_formulas_have_numpys_shapes(tmp_path):
    rng = random.Random(SEED)
    formulas = {f"Drawn{number}": draw_formula(rng) for number in range(24)}
    infer = Inference([define_spec(**drawn.spec(op)) for op, drawn in formulas.items()], tmp_path)
    calls, hidden, results = [], [], []
    for op, drawn in formulas.items():
        for _ in range(12):
            inputs, attrs = draw_call(rng, drawn.dtypes, extents=(1, 2, 2, 3, 4, 4, 6))
            calls.append((op, {name: x.shape for name, x in inputs.items()}, attrs))
            shapes = {name: [rng.choice([n, n, n, -1]) for n in x.shape] for name, x in inputs.items()}
            hidden.append((op, shapes, attrs))
            results.append(run_numpy(drawn.text, inputs, attrs))
    assert sum(y is None for y in results) > 5
    for call, y, known, vague in zip(calls, results, infer.run(calls), infer.run(hidden), strict=True):
        story = f"{formulas[call[0]].text}\n{call}"
        if y is None:
            assert isinstance(known, str) or "take" in story, story  # the tiling refuses a take from nothing
            continue
        assert known == [y.shape], story
        assert vague == [(-2,)] or all(a in (-1, b) for a, b in zip(vague[0], y.shape, strict=True)), story


def test_a_value_that_is_only_checked_leaves_no_unused_variable(tmp_path):
    compute = "length = size[0] if size else int(N * scale)\ny = take(x, arange(length))"
    attrs = {"size": "int[] = []", "scale": "float = 2"}
    spec = define_spec(op="Grow", **T, inputs={"x": "T[N]"}, outputs={"y": "T"}, attrs=attrs, compute=compute)
    assert Inference([spec], tmp_path)("Grow", {"x": (3,)}) == [(6,)]


def draw_arithmetic(rng, depth, real):
    if depth == 0:
        return rng.choice(["p", "q", "0.5", "float(a)"] if real else ["a", "b", "N", "N", "3", "-2"])
    a, b = (draw_arithmetic(rng, depth - 1, real) for _ in range(2))
    forms = ["A + B", "A - B", "A * B", "A // B", "A % B", "-A", "abs(A)", "min(A, B)", "max(A, B)"]
    forms += ["A if A > B else B + 1", "A if b > 0 and a // b > 1 or N == 0 else B"]
    forms += (
        ["A / B", "sqrt(abs(A))"] if real else ["ceil_div(A, B)", "align_up(A, B)", "A >> abs(b)", "A ^ B", "A ** 2"]
    )
    return "(" + rng.choice(forms).replace("A", a).replace("B", b) + ")"


def test_host_arithmetic_is_pythons(tmp_path):
    rng = random.Random(SEED)
    texts = {}
    while len(texts) < 24:
        real = rng.random() < 0.4
        value = draw_arithmetic(rng, 3, real)
        text = f"(int({value} * 64) if {real} else {value if not real else 0}) % 1000003"
        spec = {"inputs": {"x": "int32[N]"}, "attrs": {"a": "int", "b": "int", "p": "float", "q": "float"}}
        texts[f"Sum{len(texts)}"] = text, spec | {"outputs": {"y": f"int32[{text}]"}}
    specs = {op: define_spec(op=op, dispatch=[{"empty": "no kernel"}], **spec) for op, (_, spec) in texts.items()}
    infer = Inference(list(specs.values()), tmp_path)
    functions = {"ceil_div": lambda a, b: -(-a // b), "align_up": lambda a, b: -(-a // b) * b, "sqrt": math.sqrt}
    integers = [0, 1, -1, 2, -7, 12, 64, 2**31, 2**63 - 1, -(2**63)]
    calls = []
    for op in list(texts) * 40:
        p, q = (struct.unpack("f", struct.pack("f", rng.choice([0, 0.1, -2.5, 3, 1e9])))[0] for _ in range(2))
        attrs = {"a": rng.choice(integers), "b": rng.choice(integers), "p": p, "q": q}
        calls.append((op, {"x": (rng.choice([0, 1, 5, 2**40]),)}, attrs))
    agreed = 0
    for (op, shapes, attrs), answer in zip(calls, infer.run(calls), strict=True):
        story = f"{texts[op][0]} {shapes} {attrs}"
        try:
            bound = [bind(specs[op], {}, shapes, attrs).output_shapes["y"]]
        except CallError:
            assert isinstance(answer, str), story
            continue
        assert answer == bound == [(eval(texts[op][0], functions | attrs | {"N": shapes["x"][0]}),)], story
        agreed += 1
    assert 300 < agreed < len(calls)


@pytest.fixture(scope="module")
def infer(tmp_path_factory):
    written = [
        {
            "op": "Biased",
            "inputs": {"x": "T[..., D]", "bias": "optional T"},
            "outputs": {"y": "T"},
            "compute": "y = x if bias is None else x + bias",
        },
        {
            "op": "Lists",
            "inputs": {"xs": "list T[N, ...]", "w": "T[]"},
            "outputs": {"ys": "list T", "totals": "list T[]"},
            "compute": "ys = (xs * w)[::2]\ntotals = sum(xs)",
        },
        {
            "op": "Modes",
            "inputs": {"x": "T[N, C]"},
            "outputs": {"y": "T", "raw": "T[N * x.itemsize]"},
            "attrs": {"reduction": "str = none", "host": "float[] = [1.5]"},
            "params": {"MODE": {"values": ["NONE", "SUM"], "choose": {"NONE": "reduction == 'none'", "SUM": "else"}}},
            "compute": "y = x[:, : int(C / host[0])] if MODE == NONE else sum(x)\nraw = 0",
        },
    ]
    specs = [load_spec(SPECS / f"{name}.yaml") for name in ("add_v2", "cdist_grad", "reduce_var", "upsample_nearest3d")]
    return Inference(specs + [define_spec(**T, **each) for each in written], tmp_path_factory.mktemp("infer"))


CDIST = {"grad_output": (-1, 5, 7), "x1": (2, -1, -1), "x2": (-1, -1, 33), "cdist_result": (2, 5, -1)}


@pytest.mark.parametrize(
    ("op", "shapes", "attrs", "expected"),
    [
        ("AddV2", {"x1": (-1, 3), "x2": (4, -1)}, {}, [(4, 3)]),
        ("AddV2", {"x1": (-2,), "x2": (4, 3)}, {}, [(-2,)]),
        ("AddV2", {"x1": (), "x2": ()}, {}, [()]),
        ("CdistGrad", CDIST, {}, [(2, 5, 33)]),
        ("ReduceVar", {"x": (3, -1, 5)}, {"dim": [1], "keepdim": True}, [(3, 1, 5)] * 2),
        ("ReduceVar", {"x": (3, -1, 2**40)}, {"dim": [0]}, [(-1, 2**40)] * 2),
        ("ReduceVar", {"x": (-2,)}, {"dim": [5]}, [(-2,)] * 2),
        ("UpsampleNearest3d", {"x": (-1, 2, 3, -1, 5)}, {"output_size": [6, 7, 8]}, [(-1, 2, 6, 7, 8)]),
        ("Biased", {"x": (1, 4)}, {}, [(1, 4)]),
        ("Biased", {"x": (1, 4), "bias": (-1, 3, 1)}, {}, [(-1, 3, 4)]),
        ("Lists", {"xs": [(5, 2), (-1,)], "w": ()}, {}, [(3, 2), (-1,), (), ()]),
        ("Modes", {"x": (-1, 6)}, {}, [(-1, 4), (-1,)]),
        ("Modes", {"x": (3, -1)}, {"reduction": "sum"}, [(), (12,)]),
    ],
)
def test_shapes(infer, op, shapes, attrs, expected):
    assert infer(op, shapes, attrs) == expected


def test_a_shape_may_depend_on_the_dtype(infer):
    assert infer("Modes", {"x": (3, 3)}, combination=1) == [(3, 2), (6,)]


@pytest.mark.parametrize(
    ("op", "shapes", "attrs", "message"),
    [
        ("AddV2", {"x1": (2, 3), "x2": (-1, 1)}, {}, "x2 has shape [-1, 1], which does not match [...]"),
        ("AddV2", {"x1": (1,) * 9, "x2": (1,) * 9}, {}, "more than 8 axes"),
        ("AddV2", {"x1": (2**40, 2**40), "x2": (2**40, 2**40)}, {}, "too large"),
        ("CdistGrad", CDIST, {"p": -1}, "requires p > 0"),
        ("ReduceVar", {"x": (3, 4)}, {"dim": [2]}, "axis 2 is out of range"),
        ("ReduceVar", {"x": (3, 4)}, {"dim": [1, -1]}, "repeated"),
        ("ReduceVar", {"x": (3, 4)}, {"dim": [0] * 40}, "more than 32 members"),
        ("UpsampleNearest3d", {"x": (1, 2, 3, 4, 5)}, {"output_size": [6, 7]}, "must have 3 members"),
        ("Biased", {"x": (2, 4), "bias": (3,)}, {}, "do not broadcast"),
        ("Modes", {"x": (3, 3)}, {"host": [0.0]}, "division by zero"),
    ],
)
def test_refusals(infer, op, shapes, attrs, message):
    assert message in infer(op, shapes, attrs)


def test_nothing_is_inferred_without_a_shape_or_a_formula():
    assert not any("shape" in path for path in render(load_spec(SPECS / "upstream/reduce_var.yaml"), Renderer()))
