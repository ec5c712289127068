"""Seeded elementwise formulas with mixed dtypes, on the CPU model against NumPy.

A formula is drawn together with its NumPy value. Its statements use only operations that are exact in float32, so the
answers must match exactly; an output may add one rounded function on top. `python -m tile.test_random_formulas FIRST
LAST`, from `tests/`, runs more seeds.
"""

import re
import sys

import numpy as np
import pytest
from tile.tile_samples import FLOATS, SIGNED, SOCS, UNSIGNED, mismatches, numpy_dtype, saturated, special_values

import ascendgen

DTYPES = (*FLOATS, *FLOATS, *SIGNED, "int32", *UNSIGNED[:3], "bool")
ATTRS = {"p": 1.5, "n": 3, "flag": True}
ON_NUMBERS = ["X + Y", "X - Y", "X * Y", "X % Y", "fmod(X, Y)", "minimum(X, Y)", "maximum(X, Y)", "-X", "abs(X)"]
ON_NUMBERS += ["sign(X)", "X ** 2", "clip(X, 1, 9)"]
ON_NUMBERS += ["X - Y if flag else maximum(X, Y) * X", "X if n > 5 else (abs(X) + 1 if p > 1 else -X)"]
ON_ANY = ["X < Y", "X >= Y", "X == Y", "X != Y", "where(C, X, Y)", "X < Y if n > 5 else X != Y"]
ON_BITS = ["X & Y", "X | Y", "X ^ Y", "~X"]
BY_KIND = {
    "f": [*ON_NUMBERS, *ON_ANY, "floor(X)", "rint(X)", "isnan(X)", "isfinite(X)"],
    "i": [*ON_NUMBERS, *ON_ANY, *ON_BITS, "X // Y", "X << Y", "X >> Y"],
    "b": ON_ANY + ON_BITS,
}
ROUNDED = ("tanh", "sin", "log1p", "expm1", "sqrt")


def working_dtype(operands):
    values = [value for _, value in operands]
    if any(np.asarray(value).dtype.name in (*FLOATS, "float64") for value in values):
        return np.dtype(np.float32)
    return np.result_type(*values)


def cast(array, name):
    if name in SIGNED + UNSIGNED:
        return saturated(array, name)
    return (array.astype(np.float32) if name in FLOATS else array).astype(numpy_dtype(name))


class Drawing:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.length = int(self.pick([1, 31, 64, 129, 1000, 70_001]))
        self.inputs = {name: self.array(self.pick(DTYPES)) for name in "abcd"[: self.random.integers(2, 5)]}
        self.values = dict(self.inputs)
        self.lines = []

    def pick(self, options):
        return options[self.random.integers(len(options))]

    def array(self, name):
        usual = cast((self.random.normal(size=self.length) * 20).astype(np.float32), name)
        special = self.random.choice(special_values(name), self.length)
        return np.where(self.random.random(self.length) < (0.5 if name == "bool" else 0.2), special, usual)

    def leaf(self):
        name = self.pick([*self.values, *list(self.values)[-3:]])
        return name, self.values[name]

    def expression(self, depth):
        if depth == 0:
            return self.leaf()
        first = self.expression(depth - 1)
        if self.random.random() < 0.2:
            target = self.pick(DTYPES)
            return f"cast({first[0]}, {target})", cast(first[1], target)
        second = self.expression(self.random.integers(depth))
        if self.random.random() < 0.3:
            second = self.pick([("2", 2), ("7", 7), ("0", 0), ("n", ATTRS["n"]), ("0.25", 0.25), ("p", ATTRS["p"])])
        operands = [first, second] if self.random.random() < 0.7 else [second, first]
        form = self.pick(BY_KIND[working_dtype(operands).kind.replace("u", "i")])
        if "Y" not in form:
            operands = [first]
            if form not in BY_KIND[working_dtype(operands).kind.replace("u", "i")]:
                return first
        working = working_dtype(operands)
        texts = {name: text for name, (text, _) in zip("XY", operands, strict=False)}
        values = {name: np.full(self.length, x, working) for name, (_, x) in zip("XY", operands, strict=False)}
        texts["C"], values["C"] = self.leaf()
        return f"({re.sub('[CXY]', lambda name: texts[name[0]], form)})", eval(form, vars(np), values | ATTRS)

    def statement(self, name):
        text, value = self.expression(self.random.integers(1, 4))
        self.lines.append(f"{name} = {text}")
        self.values[name] = value

    def output(self, name):
        """The values expected, and the error allowed."""
        text, value = self.leaf()
        if self.random.random() < 0.3:
            function = self.pick(ROUNDED)
            self.lines.append(f"{name} = {function}(cast({text}, float32))")
            return getattr(np, function)(value.astype(np.float32).astype(np.float64)).astype(np.float32), 4
        self.lines.append(f"{name} = {text}")
        return cast(value, self.pick([value.dtype.name, self.pick(DTYPES)])), 0


def faults(seed):
    """What the kernel of this seed gets wrong. A formula that the 910B refuses runs on the 950."""
    with np.errstate(all="ignore"):
        drawing = Drawing(seed)
        for number in range(6):
            drawing.statement(drawing.pick([f"t{number}", "t"]))
        expected = {f"y{number}": drawing.output(f"y{number}") for number in range(5)}
    # A dtype variable makes its tensors template parameters of the kernel.
    first = drawing.inputs["a"].dtype.name
    declared = {name: "T" if name == first else name for name in DTYPES} | {"uint64": "uint64"}
    spec = {
        "op": "Drawn",
        "dtypes": {"T": list(FLOATS) if first in FLOATS else [first]},
        "inputs": {name: f"{declared[array.dtype.name]}[N]" for name, array in drawing.inputs.items()},
        "outputs": {name: f"{declared[array.dtype.name]}[N]" for name, (array, _) in expected.items()},
        "attrs": {"p": "float", "n": "int", "flag": "bool"},
        "compute": "\n".join(drawing.lines),
    }
    soc = SOCS[seed % 2]
    try:
        run = ascendgen.define(**spec, socs=[soc]).simulate(drawing.inputs, ATTRS, soc=soc)
    except ascendgen.SpecError as error:
        assert "cannot be computed exactly on ascend910b" in str(error)
        run = ascendgen.define(**spec, socs=["ascend950"]).simulate(drawing.inputs, ATTRS)
    found = {
        name: mismatches(run.outputs[name], array, drawing.inputs, ulps, signed_zero=False, absolute=ulps * 1e-9)
        for name, (array, ulps) in expected.items()
    }
    return (found, spec) if any(found.values()) else None


@pytest.mark.parametrize("seed", range(6))
def test_a_drawn_formula_matches_numpy(seed):
    assert faults(seed) is None


if __name__ == "__main__":
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        try:
            print(seed, faults(seed) or "ok", flush=True)
        except ascendgen.Error as error:
            print(seed, error, flush=True)
