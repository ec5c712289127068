"""Compares the generated kernels of drawn formulas, in which all families mix, with NumPy itself.

Run as a program for a larger batch than the tests take: `python -m lowering.drawn_families FIRST_SEED COUNT`, with
`tests` on the path.
"""

import random
import re
import sys
from collections import Counter

import numpy as np
from formula.drawn import draw_call, draw_formula, run_numpy
from formula.families import FAMILIES

import ascendgen
from ascendgen.formula.interpret import used
from ascendgen.verify.evaluate import bind_arrays
from ascendgen.verify.judge.outputs import judge

EXTENTS = ((2, 3, 4, 6), (0, 1, 2, 5), (1, 2, 7, 17, 33), (2, 3, 40, 130), (1, 2, 3, 9, 300, 1100), (2, 4, 6, 70))
MOST_ELEMENTS = 400_000
REFUSALS = re.compile("depends on data|this is a tensor|cannot be computed exactly|different kernels|plans take")


def draw(seed):
    rng = random.Random(seed)
    families = list(FAMILIES)
    return rng, draw_formula(rng, [families[seed // 2 % len(families)], rng.choice(families)])


def compare(seed):
    """How many calls gave NumPy's result, and how many one that the judge allows because a rounding tipped a choice."""
    rng, drawn = draw(seed)
    soc, counts = ("ascend910b", "ascend950")[seed % 2], Counter()
    try:
        op = ascendgen.define(**drawn.spec(), socs=[soc])
        op.keys()
    except ascendgen.SpecError as error:
        assert REFUSALS.search(str(error)), f"{drawn.text}\n{error}"
        return Counter(refused=1)
    for extents in EXTENTS:
        inputs, attrs = draw_call(rng, drawn.dtypes, extents)
        try:
            call, arrays = bind_arrays(op._spec, inputs, attrs)
        except ascendgen.CallError:
            continue  # tests/formula holds the refusals to NumPy's
        if work_of(call) > MOST_ELEMENTS or (expected := run_numpy(drawn.text, inputs, attrs)) is None:
            continue
        story = f"on {soc}, {attrs} {inputs['a'].shape} {drawn.dtypes} {drawn.declarations['a']}:\n{drawn.text}"
        try:
            y = op.simulate(inputs, attrs, soc).outputs["y"]
        except ascendgen.Error as error:
            raise AssertionError(f"{story}\n{error}") from error
        if is_close(y, expected):
            counts["agreed"] += 1
        else:
            assert (problem := judge(op._spec, call, arrays, {"y": y})) is None, f"{story}\n{problem}"
            counts["allowed"] += 1
    return counts


def work_of(call):
    (values,) = call.members
    tensors = list(used(call.graph.outputs, values))
    trips = max((values(each.hosts[0]) for each in tensors if each.op == "loop"), default=1)
    return max(np.prod(values(each.shape), dtype=float) for each in tensors) * max(trips / 10, 1)


def is_close(y, expected):
    with np.errstate(over="ignore"):
        wanted = expected.astype(y.dtype)
    if y.shape != wanted.shape or y.dtype.kind != "f":
        return np.array_equal(y, wanted)
    largest = np.max(np.abs(wanted), initial=0, where=np.isfinite(wanted))
    return np.allclose(y, wanted, 1e-5, 1e-5 * largest, equal_nan=True)


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    totals = Counter()
    for each in range(first, first + count):
        try:
            totals += compare(each)
        except Exception as failure:
            totals["failed"] += 1
            print(f"--- seed {each}: {type(failure).__name__}: {str(failure)[:1500]}", flush=True)
    print(f"{count} formulas: {dict(totals)}")
    sys.exit(totals["failed"] > 0)
