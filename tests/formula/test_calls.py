"""`Operator.evaluate`: what it takes, and what it refuses."""

import numpy as np
import pytest

import ascendgen

X = np.array([[1, 2], [3, 4]], np.float32)


@pytest.fixture(scope="module")
def affine():
    return ascendgen.define(
        op="Affine",
        dtypes={"T": ["int32", "float16", "float32"]},
        inputs={"x": "T[..., D]", "bias": "optional T[D]"},
        outputs={"x": "T[..., D]"},
        attrs={"scale": "int", "mode": "str = up"},
        require=["scale != 0"],
        params={"MODE": {"values": ["UP", "DOWN"], "choose": {"UP": "mode == 'up'", "DOWN": "mode == 'down'"}}},
        compute="x = x * scale if MODE == UP else x / scale\nif bias is not None:\n    x = x + bias",
    )


def test_optional_inputs_modes_and_updates_in_place(affine):
    x = X.copy()
    assert affine.evaluate({"x": x}, {"scale": 2})["x"].tolist() == [[2, 4], [6, 8]]
    assert affine.evaluate({"x": x, "bias": x[0]}, {"scale": np.int64(2), "mode": "down"})["x"][1].tolist() == [2.5, 4]
    assert (x == X).all()


def test_plain_numbers_take_a_dtype_that_holds_them(affine):
    assert affine.evaluate({"x": [0.5], "bias": None}, {"scale": 1})["x"].dtype == np.float32
    assert affine.evaluate({"x": X.astype(np.float16), "bias": [1, 2]}, {"scale": 1})["x"].dtype == np.float16


@pytest.mark.parametrize(
    ("inputs", "attrs", "words"),
    [
        ({}, {"scale": 1}, "`x` is missing"),
        ({"x": X, "z": X}, {"scale": 1}, "`z` is not an input"),
        ({"x": X.astype(float)}, {"scale": 1}, "no variant for x: float64"),
        ({"x": X, "bias": X[0, :1]}, {"scale": 1}, "`D` is already 2"),
        ({"x": X[0, 0]}, {"scale": 1}, "at least 1 axes"),
        ({"x": X.reshape(*[1] * 8, 4)}, {"scale": 1}, "9 axes"),
        ({"x": [[1], [1, 2]]}, {"scale": 1}, "not an array"),
        ({"x": X}, {}, "`scale` is missing"),
        ({"x": X}, {"scale": 1.5}, "cannot be 1.5"),
        ({"x": X}, {"scale": 1, "sclae": 2}, "not an attribute"),
        ({"x": X}, {"scale": 0}, "requires `scale != 0`"),
        ({"x": X}, {"scale": 1, "mode": "sideways"}, "no condition under `choose`"),
        ({"x": X.astype(np.int32)}, {"scale": 2**40}, "does not fit in int32, in `x = x"),
    ],
)
def test_refusals(affine, inputs, attrs, words):
    with pytest.raises(ascendgen.CallError, match=words):
        affine.evaluate(inputs, attrs)


def test_lists_bind_their_extents_member_by_member():
    inputs = {"a": "list float32[...]", "b": "list float32[...]", "k": "float32[]"}
    operator = ascendgen.define(op="Dots", inputs=inputs, outputs={"y": "list float32[]"}, compute="y = sum(a * b) * k")
    assert operator.evaluate({"a": [X, X[0]], "b": [X, X[1]], "k": 2})["y"] == [60, 22]
    with pytest.raises(ascendgen.CallError, match="one length"):
        operator.evaluate({"a": [X, X], "b": [X], "k": 2})


def test_an_arm_that_is_not_chosen_cannot_fail():
    operator = ascendgen.define(
        op="Either",
        inputs={"x": "float32", "w": "float32"},
        outputs={"y": "float32"},
        attrs={"k": "int"},
        compute="y = max(x + w, 5) * (1 / k) if k else x",
    )
    assert operator.evaluate({"x": X, "w": X.ravel()}, {"k": 0})["y"].tolist() == X.tolist()
    with pytest.raises(ascendgen.CallError, match="do not broadcast"):
        operator.evaluate({"x": X, "w": X.ravel()}, {"k": 1})
