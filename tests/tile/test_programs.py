"""The shape of tile programs: their text, buffers and barriers, and what is refused."""

import pytest
from tile.tile_samples import FLOATS, SOCS, define

import ascendgen
from ascendgen.base.dtypes import DTYPES
from ascendgen.base.errors import Position
from ascendgen.base.source import Source
from ascendgen.emit.tile_ascendc import literal, print_program
from ascendgen.formula.graph import walk
from ascendgen.formula.scope import Attr, Scope, TensorType
from ascendgen.formula.syntax import parse_formula
from ascendgen.formula.trace import trace
from ascendgen.lower.tile import Level, TileBuilder
from ascendgen.targets import CHIPS

TILE = Level("count", "work_")
BARRIER = "PipeBarrier<PIPE_V>();"


def start(formula, dtype="float32", ctype=None):
    """A builder with the inputs `a` and `b` bound, and the node of the output `y`."""
    declared = TensorType("required", "T", None, Position("spec"))
    scope = Scope({"a": declared, "b": declared}, {"y": declared}, {"p": Attr("float")}, ("T",), {}, {})
    graph = trace(scope, parse_formula(Source(formula)), {"T": DTYPES[dtype]}, {})
    builder = TileBuilder([CHIPS[soc] for soc in SOCS], graph.nodes, fields="tiling.")
    for node in walk(graph.outputs.values()):
        if node.op == "input":
            builder.operand(node, f"{node.detail}Local", TILE, ctype)
    return builder, graph.outputs["y"]


def build(formula, dtype="float32", ctype=None):
    builder, y = start(formula, dtype, ctype)
    builder.store(y, "yLocal", TILE, ctype)
    return builder.finish()


def test_a_chain_runs_in_the_output_with_a_barrier_between_steps():
    program = build("y = exp(a * (p - 1)) + b")
    assert print_program(program) == [
        "// y = exp(a * (p - 1)) + b",
        "Muls(yLocal, aLocal, tiling.pMinus1, count);",
        BARRIER,
        "Exp(yLocal, yLocal, count);",
        BARRIER,
        "Add(yLocal, yLocal, bLocal, count);",
    ]
    assert program.work_bytes(TILE) == 0
    assert [field[:2] for field in program.fields] == [("pMinus1", "float")]


def test_independent_steps_share_a_barrier_and_the_work_area_waits_for_the_last_tile():
    assert print_program(build("u = exp(a)\nv = log(b)\ny = v * u")) == [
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
    assert print_program(build("y = exp(a) * log(b)", "float16", "T")).count(BARRIER) == 5


@pytest.mark.parametrize(
    "formula", ["y = a * b + 1", "d = a - b\ny = where(d > 0, tanh(d), a)", "y = a * 2 if p > 0 else exp(b)", "y = a"]
)
def test_float_types_print_the_same(formula):
    assert len({tuple(print_program(build(formula, dtype, "T"))) for dtype in FLOATS}) == 1


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32", "int16"])
def test_a_lone_add_is_one_instruction(dtype):
    assert print_program(build("y = a + b", dtype, "T")) == ["// y = a + b", "Add(yLocal, aLocal, bLocal, count);"]


def test_buffers_do_not_grow_with_the_length_of_a_formula():
    def work(steps):
        return build("t = a\n" + "t = tanh(t) * b + t\n" * steps + "y = t").work_bytes(TILE)

    assert work(300) == work(3)


def test_each_statement_is_commented_once_in_order():
    statements = ["u = a * b", "v = exp(a)", "y = (a + 1) * u - v"]
    lines = print_program(build("\n".join(statements)))
    assert [line[3:] for line in lines if line.startswith("//")] == statements


def test_a_name_that_cpp_cannot_take_is_changed():
    text = "\n".join(print_program(build("new = a * b\ncount = exp(a)\nAdd = log(b)\ny = new * count * Add + new")))
    assert all(f"LocalTensor<float> {name} =" in text for name in ("newTile", "countTile", "addTile"))


def test_a_value_does_not_hide_a_member_of_the_class():
    assert "Mul(reducerTile, aLocal, bLocal, count);" in print_program(build("reducer_ = a * b\ny = exp(reducer_)"))


@pytest.mark.parametrize("is_needed_later", [False, True])
def test_a_destroyed_operand_is_copied_only_while_it_is_live(is_needed_later):
    builder, y = start("y = a * b")
    builder.call("Fold({src});", TILE, {"src": builder.value(y, TILE)}, destroys=["src"])
    if is_needed_later:
        builder.store(y, "yLocal", TILE)
    lines = print_program(builder.finish())
    assert ("CopyTile(yCopy, yLocal, count);" in lines) == is_needed_later
    assert lines[-1] == ("Fold(yCopy);" if is_needed_later else "Fold(y);")


def test_an_accumulator_is_not_overwritten_before_it_is_read():
    builder, y = start("y = exp(b) + a")
    builder.store(y, "aLocal", TILE)
    instructions = [line for line in print_program(builder.finish()) if line.startswith(("Exp", "Add", "Copy"))]
    assert instructions == ["Exp(exponential, bLocal, count);", "Add(aLocal, exponential, aLocal, count);"]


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
        ("a * a", "int64", "`multiply` on int64 cannot be computed exactly on ascend910b"),
        ("a // a", "uint32", "`floor_divide` on uint32 cannot be computed exactly on ascend910b"),
        ("a / 2", "uint64", "`cast` from uint64 to float32 cannot be computed exactly on ascend910b"),
    ],
)
def test_what_a_chip_cannot_compute_is_refused(expression, dtype, message):
    with pytest.raises(ascendgen.SpecError, match=message):
        define({expression: dtype}, {"a": dtype}, "ascend910b").render()
    assert define({expression: dtype}, {"a": dtype}, "ascend950").render()
