"""Draws formulas with reductions, views and takes, and compares their generated kernels with NumPy itself.

Run as a program for a larger batch than the tests take: `python tests/lowering/drawn_formulas.py FIRST_SEED COUNT`.
"""

import random
import sys
import warnings
from typing import NamedTuple

import ml_dtypes
import numpy as np

import ascendgen

SHAPES = {"a": "ABC", "b": "ABC", "row": "C", "plane": "BC", "column": "AB1", "rows": "K"}
STORAGE = {"float32": np.float32, "float16": np.float16, "bfloat16": ml_dtypes.bfloat16, "int8": np.int8}
STORAGE |= {"int16": np.int16, "int32": np.int32}
TRIAL_EXTENTS = ({"A": 3, "B": 5, "C": 7, "K": 4}, {"A": 13, "B": 2, "C": 6, "K": 9})
EXTENTS = (1, 2, 3, 5, 7, 8, 9, 16, 31, 33, 64, 65, 100, 257, 1000, 4099, 20011)
MOST_ELEMENTS = 400_000


def take(x, indices, axis):
    extent = x.shape[axis]
    return np.take(x, np.clip(np.where(indices < 0, indices + extent, indices), 0, extent - 1), axis)


NUMPY = {name: getattr(np, name) for name in dir(np) if not name.startswith("_")}
NUMPY |= {"take": take, "cast": lambda x, _: np.asarray(x, np.float64), "float32": None}


class Drawn(NamedTuple):
    lines: list[str]
    outputs: dict[str, str]  # to the value that each holds
    dtypes: dict[str, str]  # of the inputs that are used

    @property
    def compute(self):
        return "\n".join([*self.lines, *(f"{name} = {value}" for name, value in self.outputs.items())])


def draw_inputs(dtypes, extents, rng):
    """Small whole numbers, so that sums and comparisons are exact in any order."""
    inputs = {}
    for name, dtype in dtypes.items():
        reach = max(extents.values()) + 2 if name == "rows" else 4
        shape = [extents.get(letter, 1) for letter in SHAPES[name]]
        inputs[name] = rng.integers(-reach, reach + 1, shape).astype(STORAGE[dtype])
    return inputs


def with_numpy(text, inputs):
    values = {name: data if name == "rows" else data.astype(np.float64) for name, data in inputs.items()}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exec(text, dict(NUMPY), values)
    return values


def draw_expression(rng, x, y, rank, exact):
    """The text of one step, and whether its result is still exact."""
    axis = rng.randrange(-rank, rank) if rank else None
    axes = tuple(rng.sample(range(rank), rng.randint(1, rank))) if rank else None
    keep = rng.random() < 0.6
    item = rng.choice(["::2", "::-1", "1:", ":-1", "0", "-1", "None", "1::3", "::-2", ":3"])
    before = ":, " * (axis % rank) if rank else ""
    steps = [
        (6, f"{x} {rng.choice('+-*')} {y}", exact),
        (2, f"{rng.choice(['maximum', 'minimum'])}({x}, {y})", exact),
        (1, f"abs({x}) - 2", exact),
        (4, f"{rng.choice(['sum', 'max', 'min'])}({x}, axis={rng.choice([axis, axes, None])}, keepdims={keep})", exact),
        (2, f"{x} - {rng.choice(['sum', 'max'])}({x}, axis={axes}, keepdims=True)", exact),
        (2, f"{rng.choice(['mean', 'var'])}({x}, axis={axes}, keepdims={keep})", False),
        (4, f"{x}[{before}{item}]", exact),
        (
            1,
            f"reshape({x}, {rng.choice(['(-1,)', f'({x}.shape[0], -1)', f'(-1, {x}.shape[-1])', f'{y}.shape'])})",
            exact,
        ),
        (2, f"concatenate([{x}, {y}], axis={axis})", exact),
        (1, f"take({x}, rows, axis={axis})", exact),
        (1, f"take({x}, arange({x}.shape[{axis}] + 1) // 2, axis={axis})", exact),
        (1, f"{x} + arange({x}.shape[-1]) % 3", exact),
    ]
    if exact:
        steps += [
            (1, f"where({x} > {y}, {x}, 1 - {y})", True),
            (1, f"cast({rng.choice(['argmax', 'argmin'])}({x}, axis={axis}, keepdims={keep}), float32)", True),
            (1, f"cast({rng.choice(['any', 'all'])}({x} > 2, axis={axes}, keepdims={keep}), float32)", True),
            (1, f"take_along_axis({y}, argmax({x}, axis={axis}, keepdims=True), axis={axis})", True),
        ]
    return rng.choices([step[1:] for step in steps], [step[0] for step in steps])[0]


def draw_formula(seed):
    rng = random.Random(seed)
    dtypes = {name: "int32" if name == "rows" else rng.choice(list(STORAGE)) for name in SHAPES}
    trials = [draw_inputs(dtypes, extents, np.random.default_rng(0)) for extents in TRIAL_EXTENTS]
    lines = [f"{name}F = cast({name}, float32)" for name in SHAPES if name != "rows"]
    exact = {f"{name}F": True for name in SHAPES if name != "rows"}
    newest, wanted = "aF", len(exact) + rng.randint(2, 6)
    while len(exact) < wanted:
        x, y = (
            rng.sample([newest, rng.choice(list(exact))], 2)
            if rng.random() < 0.3
            else (newest, rng.choice(list(exact)))
        )
        rank = np.ndim(with_numpy("\n".join(lines), trials[0])[x])
        text, is_exact = draw_expression(rng, x, y, rank, exact[x] and exact[y])
        name = f"v{len(exact)}"
        try:
            results = [with_numpy("\n".join([*lines, f"{name} = {text}"]), inputs)[name] for inputs in trials]
        except (ValueError, IndexError, TypeError):
            continue
        if all(np.ndim(result) <= 5 and np.size(result) for result in results) and (rank or "axis" not in text):
            lines.append(f"{name} = {text}")
            exact[name], newest = is_exact, name
    outputs = {"out": newest} | ({"extra": f"v{rng.randrange(5, wanted)}"} if rng.random() < 0.4 else {})
    return Drawn(lines, outputs, dtypes)


def draw_extents(rng):
    while True:
        extents = {letter: rng.choice(EXTENTS) for letter in "ABCK"}
        if np.prod(sorted(extents.values())[1:]) <= MOST_ELEMENTS:
            return extents


def compare(seed, calls=12):
    """Returns how many calls were compared."""
    drawn = draw_formula(seed)
    op = ascendgen.define(
        op="Drawn",
        inputs={name: f"{dtype}[{', '.join(SHAPES[name])}]" for name, dtype in drawn.dtypes.items()},
        outputs=dict.fromkeys(drawn.outputs, "float32"),
        compute=drawn.compute,
    )
    rng, soc = random.Random(seed), ("ascend910b", "ascend950")[seed % 2]
    compared = 0
    for call in range(calls):
        extents = TRIAL_EXTENTS[0] if call == 0 else draw_extents(rng)
        inputs = draw_inputs(drawn.dtypes, extents, np.random.default_rng(seed + call))
        try:
            expected = with_numpy(drawn.compute, inputs)
        except (ValueError, IndexError):
            continue
        largest = max(np.fmax.reduce(np.abs(value), axis=None, initial=0) for value in expected.values())
        if largest >= 2**24 or max(np.size(value) for value in expected.values()) > 5 * MOST_ELEMENTS:
            continue  # float32 is no longer exact, or the run would be slow
        where = f"seed {seed} on {soc} with {extents}, {drawn.dtypes}:\n{drawn.compute}"
        try:
            outputs = op.simulate(inputs, soc=soc).outputs
        except ascendgen.Error as error:
            raise AssertionError(f"{where}\n{error}") from error
        slack = 1e-5 * (largest + 1) if "mean(" in drawn.compute or "var(" in drawn.compute else 0
        for name in drawn.outputs:
            assert outputs[name].shape == np.shape(expected[name]), where
            np.testing.assert_allclose(outputs[name], expected[name], rtol=0, atol=slack, err_msg=where)
        compared += 1
    return compared


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    calls = failures = 0
    for seed in range(first, first + count):
        try:
            calls += compare(seed)
        except Exception as error:
            failures += 1
            print(f"--- seed {seed}: {type(error).__name__}: {error}", flush=True)
    print(f"{count} formulas, {calls} calls compared, {failures} formulas failed")
    sys.exit(failures > 0)
