"""A pass means something, and a failure is the kernel's."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest

import ascendgen
from ascendgen.emit.operator import plan, render_plan
from ascendgen.emit.renderer import Renderer
from ascendgen.sim import cache as model_cache
from ascendgen.sim.backends import open_model
from ascendgen.sim.model import Operand, Options, Request
from ascendgen.sim.results import TimeLimitError
from ascendgen.spec import define_spec, load_spec
from ascendgen.verify.cases.draw import draw_cases

SMALL = {"params:": "require: [x1.size < 600]\nparams:"}
ADD = "Add(sum, x1, x2, count);"
ONES = {"x1": np.ones(8, np.float32), "x2": np.ones(8, np.float32)}


def report(done):
    return json.loads(done.stdout)["specs"][0]


def rules(done):
    return {re.match(r"\[(.*?)\]", each["findings"][0]["message"])[1] for each in report(done)["failures"]}


def test_an_overflow_on_the_way_to_a_finite_result_fails(scaled_add, cli):
    barrier = "PipeBarrier<PIPE_V>();"
    doubles = {ADD: f"{ADD} {barrier} Muls(sum, sum, 2.0f, count); {barrier} Muls(sum, sum, 0.5f, count);"}
    (failure,) = report(cli("verify", scaled_add(spec=SMALL, kernel=doubles), "--json"))["failures"]
    assert re.search(r"is -?inf, expected -?\d\.\d+e\+38", failure["findings"][0]["message"])


@pytest.mark.parametrize(
    ("conditions", "holds"),
    [
        (["H * W == 4096", "H > 8", "W > 8"], lambda h, w: h * w == 4096 and min(h, w) > 8),
        (["W & (W - 1) == 0", "3000 < W < 5000", "H * H == 961"], lambda h, w: (h, w) == (31, 4096)),
        (["W % 48 == 0", "W % 35 == 0", "W > 0", "W == 7 * H + 7"], lambda h, w: w % 1680 == 0 and w == 7 * h + 7),
    ],
)
def test_tight_conditions_are_solved(conditions, holds):
    tensors = {"inputs": {"x": "float32[H, W]"}, "outputs": {"y": "float32"}}
    cases = draw_cases(define_spec(op="Probe", **tensors, require=conditions, compute="y = x"), {})
    assert cases
    assert all(holds(*case.shapes["x"]) for case in cases)


def test_a_rare_choice_of_the_host_is_reached_and_dead_lines_are_named(scaled_add, cli):
    spec = {"    scale: float32": "    rare: int32 = 1 if total % 29 == 11 else 0\n    scale: float32"}
    branches = "\n".join(["if (tiling->rare) {", "length_ += 0;", "}", "if (tiling->total < 0) {", "length_ = 0;", "}"])
    path = scaled_add(
        spec={**spec, "params:": "require: [x1.size < 20000]\nparams:"},
        kernel={"scale_ = tiling->scale;": f"scale_ = tiling->scale;\n{branches}"},
    )
    done = cli("verify", path, "--json")
    lines = (path.parent / "scaled_add/op_kernel/scaled_add.h").read_text().splitlines()
    assert done.exit_code == 0
    assert [lines[each["first"] - 1] for each in report(done)["lines"]["never_ran"]] == ["length_ = 0;"]


def test_too_few_cases_are_said_to_be(scaled_add, cli):
    done = cli("verify", scaled_add(spec={"params:": "require: [x1.ndim == 1, x1.size == 3]\nparams:"}))
    assert done.exit_code == 0
    assert "only 1 set of shapes could be drawn" in done.stdout


def test_each_broken_rule_is_reported_and_can_be_waived(scaled_add, cli):
    two_faults = {
        ADD: f"{ADD} Abs(x1, sum, count);",
        "CopyOut(offset, count);": "CopyOut(offset, count); SetMaskCount();",
    }
    one_tile = scaled_add(spec=SMALL, kernel=two_faults)
    assert rules(cli("verify", one_tile, "--json")) == {"hazard", "leftover-state"}

    path = scaled_add(spec={**SMALL, "sources:": "waive: [hazard]\nsources:"}, kernel=two_faults)
    done = cli("verify", path, "--waive", "leftover-state")
    assert done.exit_code == 0
    assert "warning: waived: [hazard]" in done.stdout
    assert "did you mean `hazard`?" in cli("verify", path, "--waive", "hazzard").stdout


def test_the_hint_names_the_flag_that_is_missing(scaled_add):
    """A load overwrites what an earlier load brought and the vector pipe read. Waiting for the first is no cure."""
    reload = "DataCopy(x1, x1Gm_, 8);"
    path = scaled_add(kernel={"yQueue_.EnQue(y);": f"{reload} yQueue_.EnQue(y);"})
    with pytest.raises(ascendgen.KernelError, match="HardEvent::V_MTE2") as caught:
        ascendgen.load(path).simulate(ONES)
    assert "PIPE_MTE2" not in caught.value.findings[0].message


def test_a_time_limit_that_ends_inside_malloc_is_only_a_timeout(scaled_add):
    churn = "for (void* held = nullptr;;) { held = __builtin_realloc(held, 2000 + ++offset % 9000 * 8); }"
    spec = load_spec(scaled_add({"op:": "waive: [device-compiler]\nop:"}, {"CopyOut(offset, count);": churn}))
    planned = plan(spec)
    model = open_model(planned.table, render_plan(planned, Renderer()))
    (combination,) = spec.combinations
    tensor = (Operand(combination.dtypes["T"], (8,)),)
    request = Request(
        "ascend910b", combination, {"x1": tensor, "x2": tensor}, {"y": tensor}, {"alpha": 1.0}, {"MODE": 0}
    )
    (decided,) = model.plan([request])
    for _ in range(40):
        with pytest.raises(TimeLimitError):
            model.launch(request, decided, Options(addresses_only=True, seconds=0.001))


def test_a_damaged_cache_is_rebuilt(scaled_add, cache):
    path = scaled_add(kernel={ADD: f"{ADD} // only this test builds it"})
    ascendgen.load(path).simulate(ONES)
    newest = [max((cache / "sim" / kind).iterdir(), key=os.path.getmtime) for kind in ("programs", "objects", "trees")]
    for damaged in (*newest[:2], *newest[2].rglob("scaled_add.h")):
        contents = damaged.read_bytes()
        damaged.write_bytes(contents[:200] + bytes(len(contents) - 200))
    assert ascendgen.load(path).simulate(ONES).outputs["y"].tolist() == [2] * 8


def test_the_cache_drops_what_was_used_longest_ago(tmp_path):
    for age, name in enumerate(["programs/new", "trees/middle/file", "objects/old"]):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(os.urandom(100_000))
        os.utime(tmp_path / name.removesuffix("/file"), (1000 - age,) * 2)
    model_cache.trim(tmp_path, 150_000)
    assert [path.name for path in tmp_path.glob("*/*")] == ["new"]


def test_cases_that_do_not_fit_under_a_limit_on_addresses_are_named(scaled_add):
    path = scaled_add(spec={"params:": "require: [x1.size < 600 or x1.size > 2**31]\nparams:"})
    command = f'ulimit -v {8 << 20}; exec "$@"', "sh", sys.executable, "-m", "ascendgen", "verify", path, "--json"
    done = subprocess.run(["sh", "-c", *command], capture_output=True, text=True)
    assert (done.returncode, report(done)["status"]) == (0, "passed")
    assert any(re.search(r"x1: \[.*\d{10}", case) for case in report(done)["left_out"])


def test_extremes_that_change_the_size_of_a_result_are_toned_down(cli, tmp_path):
    """Where the square overflows, float32 selects less than exact arithmetic."""
    path = tmp_path / "select.yaml"
    path.write_text(
        "op: Select\nsocs: [ascend910b]\ninputs:\n  x: float32[N]\noutputs:\n  y: float32[<=N]\n"
        "require: [N <= 300]\ncompute: y = x[x * x - x * x < 1]\n"
    )
    assert cli("verify", path).exit_code == 0
