"""Draws formulas whose text real NumPy can run too.

Run as a program for a larger batch than the tests take: `python -m formula.drawn FIRST_SEED COUNT [FAMILY ...]`,
with `tests` on the path.
"""

import random
import re
import sys
import warnings
from typing import NamedTuple

import numpy as np
from formula import families

import ascendgen

# The axes of each input. Some specs declare them, some declare part of them, and some nothing.
AXES = {"a": "ABC", "b": "BC", "i": "ABC", "j": "C"}
DECLARATIONS = (
    {"a": "[A, B, C]", "b": "[B, C]", "i": "[A, B, C]", "j": "[C]"},
    {"a": "[..., B, C]", "b": "[B, C]", "i": "[..., B, C]", "j": "[C]"},
    dict.fromkeys(AXES, ""),
)
ATTRS = {"axis": "int", "axes": "int[]", "keep": "bool", "k": "int"}
STEPS = """
    P + Q | P - Q | P * Q | P / Q | P // Q | P % Q | -P | abs(P) | np.sign(P) | P + 3 | 2.5 * P | P * k | P ** 2
    np.maximum(P, Q) | np.minimum(P, 1) | np.clip(P, -2, 3) | np.fmod(P, Q) | np.where(P > Q, P, Q) | P == Q | P < 1.5
    np.where(P != 0, Q, 0) | (P > 0) & (Q <= k) | ~(P >= Q) | np.floor(P) | np.isnan(P) | P ^ Q | P >> 2 | P & 5
    np.exp(P * 0.01) | np.tanh(P * 1.0) | np.sqrt(abs(P) * 1.0) | np.log1p(abs(P) * 1.0) | np.sin(P * 0.5)
    np.sum(P, axis=X) | P.sum(X, keepdims=True) | np.mean(P, X) | np.var(P, X, ddof=1) | np.max(P, X) | P.min()
    np.sum(P, axis, keepdims=keep) | np.max(P, axis, keepdims=True) | np.mean(P, axis=axes or None, keepdims=keep)
    np.sum(P, (0, -1)) | np.any(P > 1, X) | np.all(P, axis=axes) | np.argmax(P, X) | np.argmin(P, axis, keepdims=keep)
    np.sum(P, -1)[..., None] | np.sum(P, 0)[None] | P - np.max(P, X, keepdims=True) | P if keep else P[::-1]
    P[..., None] | P[None] | P[:, None] | P[..., None, :] | P[0] | P[..., -1] | P[k] | P[1:] | P[..., ::2] | P[:, ::-1]
    P[..., :k] | P[k::-2] | P[..., -3:-1] | P[: P.shape[0] // 2] | P[..., P.shape[-1] // 2 :] | P[1, ..., None, 1:]
    P.reshape(-1) | np.reshape(P, P.shape[:-1] + (2, P.shape[-1] // 2)) | P.reshape(1, *P.shape) | P.reshape(-1, 2)
    np.split(P, 2, X)[1] | np.split(P, [1, k], axis)[1] | np.concatenate([P, Q], X) | np.stack((P, P), -1)
    np.concatenate(np.split(P, 2, axis)[::-1], axis) | P * arange(P.shape[-1]) | P + P.size | P * P.ndim
    take(P, j, X) | take(P, i[0], axis) | take(P, arange(k) * 2 - 1, -1) | take_along_axis(P, i, X)
"""


def _in_bounds(indices, extent):
    indices = np.asarray(indices, np.int64)
    return np.clip(np.where(indices < 0, indices + extent, indices), 0, max(extent - 1, 0))


def _indexing(function):
    def take(x, indices, axis):
        result = function(
            np.zeros([n or int(at == axis % x.ndim) for at, n in enumerate(x.shape)]) if x.shape[axis] == 0 else x,
            _in_bounds(indices, x.shape[axis]),
            axis,
        )
        if x.shape[axis] == 0 and result.size:
            raise IndexError("nothing to take")
        return result.astype(x.dtype)

    return take


def _reduction(function):
    """NumPy lets some of its reductions take an axis of a rank-0 array; the language lets none."""

    def reduce(x, axis=None, **options):
        np.mean(np.zeros(np.shape(x)), axis)
        result = function(x, axis, **options)
        return result.astype(np.int32) if "arg" in function.__name__ else result

    return reduce


class _NumPy:
    def __getattr__(self, name):
        reduces = name in ("sum", "max", "any", "all", "argmax", "argmin", "prod", "cumsum", "cumprod")
        return _reduction(getattr(np, name)) if reduces else getattr(np, name)


NAMES = {"np": _NumPy(), "take": _indexing(np.take), "take_along_axis": _indexing(np.take_along_axis)}
NAMES |= families.NAMES
NAMES["arange"] = lambda length: np.arange(length, dtype=np.int32)


class Drawn(NamedTuple):
    text: str
    dtypes: dict
    declarations: dict
    result: str  # NumPy's dtype for it

    def spec(self, op="Drawn"):
        inputs = {name: self.dtypes[name] + self.declarations[name] for name in AXES}
        return {"op": op, "inputs": inputs, "outputs": {"y": self.result}, "attrs": ATTRS, "compute": self.text}


def run_numpy(text, inputs, attrs):
    """`y` with floats in 64 bits, or None if NumPy refuses."""
    names = NAMES | attrs | {name: x.astype(np.float64) if x.dtype.kind == "f" else x for name, x in inputs.items()}
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            exec(text, names)
    except (ValueError, IndexError, TypeError, OverflowError):
        return None
    return np.asarray(names["y"])


def draw_call(rng, dtypes, extents=(0, 1, 2, 2, 3, 4, 4, 6)):
    sizes = {axis: rng.choice(extents) for axis in "ABC"}
    if sizes["A"] * sizes["B"] * sizes["C"] > 10**7:  # three long axes would not fit in memory
        sizes["A"] = 1
    data = np.random.default_rng(rng.getrandbits(32))
    inputs = {}
    for name, axes in AXES.items():
        values = data.integers(-40, 40, [sizes[axis] for axis in axes]) / (4 if name in "ab" else 1)
        inputs[name] = (values if name in "ab" else values.astype(np.int64)).astype(dtypes[name])
    axes = rng.choice([(), (0,), (-1,), (0, -1), (1, 2)])
    return inputs, {"axis": rng.randint(-2, 1), "axes": axes, "keep": rng.random() < 0.5, "k": rng.randint(0, 3)}


def draw_formula(rng, among=()):
    """Half of the steps come from the families that `among` names."""
    others = [step for family in among for step in families.steps_of(family)]
    steps = ["R = " + step.strip() for line in STEPS.splitlines() for step in line.split(" | ") if step.strip()]
    integers = ["int8", "int16", "int32", "int64", "uint8"]
    dtypes = {"a": "float32", "b": "float16", "i": rng.choice(integers), "j": rng.choice(integers)}
    inputs, attrs = draw_call(rng, dtypes, extents=(2, 4, 6))
    lines, last, names, result = [], rng.choice("abi"), list(AXES), None
    for count in range(rng.randint(1, 6)):
        while True:
            step = rng.choice(others if others and rng.random() < 0.5 else steps)
            step = re.sub("X", lambda _: str(rng.randint(-2, 2)), step)
            line = step.replace("R", f"t{count}").replace("P", last).replace("Q", rng.choice(names))
            result = run_numpy("\n".join([*lines, line, f"y = t{count}"]), inputs, attrs)
            if result is not None and result.dtype not in (np.uint64, np.float16) and 0 < result.ndim <= 6:
                break
        lines.append(line)
        names.append(last := f"t{count}")
    dtype = "float32" if result.dtype.kind == "f" else result.dtype.name
    return Drawn("\n".join([*lines, f"y = {last}"]), dtypes, rng.choice(DECLARATIONS), dtype)


def _may_refuse_more(text):
    """NumPy refuses an index that the language clamps or drops, and a step whose result is never used."""
    return re.search(r"j % 2|1\]\]|_axis", text) or any(
        not re.search(rf"^(?!{name}|np\.\w+\.at).*\b{name}\b", text, re.M) for name in re.findall(r"^t\d", text, re.M)
    )


def compare(seed, among=()):
    """How many calls NumPy and the interpreter agreed on a result for, and how many both refused."""
    rng = random.Random(seed)
    drawn = draw_formula(rng, among)
    try:
        operator = ascendgen.define(**drawn.spec())
    except ascendgen.SpecError as error:
        assert "sizes" in among and re.search("depends on data|this is a tensor", str(error)), (
            f"seed {seed}:\n{drawn.text}\n{error}"
        )
        return 0, 0
    agreed = refused = 0
    for _ in range(6):
        inputs, attrs = draw_call(rng, drawn.dtypes)
        expected = run_numpy(drawn.text, inputs, attrs)
        story = f"seed {seed}:\n{drawn.text}\n{attrs} {inputs['a'].shape} {drawn.declarations['a']}"
        try:
            y = operator.evaluate(inputs, attrs)["y"]
        except ascendgen.CallError as error:
            # NumPy lets an empty mask stand for any axis, and does not look at indices that it has no use for.
            is_lenient = re.search("mask must|indices are larger|from an empty", str(error)) and not inputs["a"].size
            is_lenient = is_lenient or "the axes called" in str(error)  # its `einsum` broadcasts what it sums over
            assert expected is None or (among and is_lenient), f"{story}\n{error}"
            refused += 1
            continue
        if expected is None and among and _may_refuse_more(drawn.text):
            continue
        if expected is None:
            # NumPy cannot work out a -1 beside an empty axis; a spec's declared extents sometimes can.
            assert "-1" in drawn.text and 0 in inputs["a"].shape, story
            continue
        assert y.shape == expected.shape, story
        with np.errstate(over="ignore"):
            wanted = expected.astype(drawn.result)
        if among and drawn.result == "float32":  # NumPy may add in another order
            np.testing.assert_allclose(y, wanted, 1e-6, 1e-9, err_msg=story)
        else:
            np.testing.assert_array_equal(y, wanted, story)
        agreed += 1
    return agreed, refused


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    totals = np.zeros(2, int)
    for each in range(first, first + count):
        try:
            totals += compare(each, sys.argv[3:])
        except Exception as failure:
            print(f"seed {each}: {type(failure).__name__}: {str(failure)[:700]}\n")
    print(f"{totals[0]} calls agreed, {totals[1]} were refused by both")
