"""The instructions for a tile: their text, buffers and barriers, and what is refused."""

import re

import pytest
from tile.tile_samples import FLOATS, define

import ascendgen
from ascendgen.base.dtypes import DTYPES
from ascendgen.emit.device.literals import literal

BARRIER = "PipeBarrier<PIPE_V>();"
FRAME = re.compile(r"Queue_|(Reader|Writer)_\.Get|const int32_t")


def files(formula, dtypes="float32", result="[N]"):
    """With a list of `dtypes`, they are those of a variable."""
    declared = {"dtypes": {"T": dtypes}} if isinstance(dtypes, list) else {}
    dtype = "T" if declared else dtypes
    return ascendgen.define(
        op="Probe",
        socs=["ascend910b"],
        inputs=dict.fromkeys("ab", f"{dtype}[N]"),
        outputs={"y": dtype + result},
        attrs={"p": "float"},
        compute=formula,
        **declared,
    ).render()


def method(rendered, name="Compute"):
    body = re.search(rf"void {name}\(\)\n    {{\n(.*?)\n    }}\n", rendered["op_kernel/probe.h"], re.S)[1]
    return [line[8:] for line in body.splitlines() if not FRAME.search(line)]


def tile_bytes(rendered):
    return int(re.search(r"tileBytes \*/ (\d+)", rendered["op_host/probe_plan.h"])[1])


def test_a_chain_runs_in_the_output_with_a_barrier_between_steps():
    rendered = files("y = exp(a * (p - 1)) + b")
    assert method(rendered) == [
        "// y = exp(a * (p - 1)) + b",
        "Muls(yLocal, aLocal, tiling_->pMinus1, count);",
        BARRIER,
        "Exp(yLocal, yLocal, count);",
        BARRIER,
        "Add(yLocal, yLocal, bLocal, count);",
    ]
    assert tile_bytes(rendered) == 0
    assert "    float pMinus1;\n" in rendered["op_kernel/probe_tiling_data.h"]


def test_independent_steps_share_a_barrier_and_the_work_area_waits_for_the_last_tile():
    assert method(files("u = exp(a)\nv = log(b)\ny = v * u")) == [
        "// v = log(b)",
        "LocalTensor<float> v = yLocal;",
        "Ln(v, bLocal, count);",
        BARRIER,
        "// u = exp(a)",
        "LocalTensor<float> u = work_.Slot<float>(0);",
        "Exp(u, aLocal, count);",
        BARRIER,
        "// y = v * u",
        "Mul(yLocal, v, u, count);",
    ]


@pytest.mark.parametrize(
    "formula", ["y = a * b + 1", "d = a - b\ny = where(d > 0, tanh(d), a)", "y = a * 2 if p > 0 else exp(b)"]
)
def test_float_types_share_their_instructions(formula):
    assert method(files(formula, list(FLOATS))) == method(files(formula, ["float16"]))


def test_a_lone_add_is_one_instruction_for_every_type_that_has_one():
    lines = method(files("y = a + b", ["float32", "float16", "int32", "int16"]))
    assert lines == ["// y = a + b", "Add(yLocal, aLocal, bLocal, count);"]


def test_a_chip_with_a_better_instruction_gets_its_own_lines():
    tensors = {"inputs": dict.fromkeys("ab", "bfloat16[N]"), "outputs": {"y": "bfloat16[N]"}}
    op = ascendgen.define(op="Probe", socs=["ascend910b", "ascend950"], compute="y = a + b", **tensors)
    newer, older = re.search(
        "#if __NPU_ARCH__ == 3510(.*)#else(.*)#endif", op.render()["op_kernel/probe.h"], re.S
    ).groups()
    assert "Cast(" not in newer
    assert older.count("Cast(") == 3


def test_buffers_do_not_grow_with_the_length_of_a_formula():
    def work(steps):
        return tile_bytes(files("t = a\n" + "t = tanh(t) * b + t\n" * steps + "y = t"))

    assert work(300) == work(3)


def test_each_statement_is_commented_once_in_order():
    statements = ["u = a * b", "v = exp(a)", "y = (a + 1) * u - v"]
    assert [line[3:] for line in method(files("\n".join(statements))) if line.startswith("//")] == statements


def test_a_name_that_cpp_cannot_take_is_changed():
    text = "\n".join(method(files("new = a * b\ncount = exp(a)\nAdd = log(b)\ny = new * count * Add + new")))
    assert all(f"LocalTensor<float> {name} =" in text for name in ("newTile", "countTile", "addTile"))


def test_a_value_does_not_hide_a_member_of_the_class():
    assert "Mul(workTile, aLocal, bLocal, count);" in method(files("work_ = a * b\ny = exp(work_)"))


def test_a_tile_of_constants_is_filled_before_the_loop():
    rendered = files("y = 3 / a + b")
    before_the_loop = "\n".join(method(rendered, "Process")).partition("for (")[0]
    assert "Duplicate(" in before_the_loop
    assert not any("Duplicate(" in line for line in method(rendered))


@pytest.mark.parametrize(
    ("number", "dtype", "text"),
    [
        (0.1, "float32", "0.1f"),
        (-0.0, "float32", "-0.0f"),
        (1e-6, "float32", "1e-06f"),
        (3.4028234663852886e38, "float32", "3.4028235e+38f"),
        (1, "float16", "static_cast<half>(1.0f)"),
        (-(2**31), "int32", "-2147483647 - 1"),
        (2**64 - 1, "uint64", "static_cast<uint64_t>(18446744073709551615ULL)"),
    ],
)
def test_literals(number, dtype, text):
    assert literal(number, DTYPES[dtype]) == text


@pytest.mark.parametrize(
    ("expression", "dtype", "message"),
    [
        ("a / 2", "uint64", "`cast` from float32 to uint64 cannot be computed exactly on ascend910b"),
    ],
)
def test_what_a_chip_cannot_compute_is_refused(expression, dtype, message):
    with pytest.raises(ascendgen.SpecError, match=message):
        define({expression: dtype}, {"a": dtype}, "ascend910b").render()
    assert define({expression: dtype}, {"a": dtype}, "ascend950").render()
