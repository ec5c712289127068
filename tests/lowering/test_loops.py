import numpy as np
from lowering.running import define, normal, on_both_chips, traffic, whole
from numpy.testing import assert_allclose, assert_array_equal


@on_both_chips
def test_a_recurrence_keeps_its_state_on_chip(soc):
    compute = (
        "state = zeros((B, D))\ny = zeros((L, B, D))\nfor t in range(L):\n    state = x[t] - state\n    y[t] = state"
    )
    x = whole((50, 4, 333))
    run = define(compute, {"x": "float32[L, B, D]"}, {"y": "float32"}).simulate({"x": x}, soc=soc)
    signs = (-1) ** np.arange(50)[:, None, None]
    assert_array_equal(run.outputs["y"], (x * signs).cumsum(0) * signs)
    assert traffic(run) == 2 * x.nbytes


@on_both_chips
def test_a_loop_that_reduces_runs_whether_or_not_its_rows_fit(soc):
    compute = "y = abs(x)\nfor t in range(trips):\n    y = sqrt(y / sum(y, axis=1, keepdims=True))"
    op = define(compute, {"x": "float32[N, D]"}, {"y": "float32"}, attrs={"trips": "int"})
    for shape, trips in [((70, 9), 5), ((2, 60_000), 3), ((3, 4), 0)]:
        x = normal(shape)
        y = np.abs(x, dtype="f8")
        for _ in range(trips):
            y = np.sqrt(y / y.sum(1, keepdims=True))
        assert_allclose(op.simulate({"x": x}, {"trips": trips}, soc).outputs["y"], y, rtol=1e-5)
