import json
import re

import pytest

from ascendgen.spec import define_spec
from ascendgen.verify.binding import bind
from ascendgen.verify.profile.bound import needed_work


def test_counts_trace_and_page(scaled_add, cli, tmp_path):
    files = ["--trace", "trace.json", "--html", "page.html"]
    done = cli("profile", scaled_add(), "--shape", "x1=48,8192", "--attr", "alpha=2.5", "--json", *files)
    report = json.loads(done.stdout)
    assert (report["key"], report["blocks"]) == (1, 48)
    assert report["tiling"] == {"total": 48 * 8192, "perCore": 8192, "tileLength": 4096, "scale": 2.5}
    assert report["least_bytes"] == 3 * 4 * 48 * 8192 == sum(report["stats"]["core_bytes"])
    assert report["stats"]["estimated_us"] > 0.999 * report["memory_bound_us"] > 0

    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    first_core = [event["name"] for event in events if event["ph"] == "X" and event["pid"] == 0]
    assert first_core == ["DataCopyPad", "DataCopyPad", "Muls", "Add", "DataCopyPad"] * 2

    page = (tmp_path / "page.html").read_text()
    assert page.count('title="x1Queue_, 16384 B"') == 2
    assert not re.search(r"src=|href=|url\(", page)


def test_the_text_calls_its_times_modelled(scaled_add, cli):
    text = cli("profile", scaled_add(), "--shape", "1000").stdout
    assert "modelled, not measured" in text
    assert re.search(r"key +0 \(MODE=PLAIN\)", text)
    assert re.search(r"traffic +1\.00 times", text)
    assert [line.split()[0] for line in text.splitlines()[1:6]] == ["time", "bound", "distance", "limited", "stage"]
    assert "perCore" not in text
    assert "perCore" in cli("profile", scaled_add(), "--shape", "1000", "--tiling").stdout


def test_each_stage_has_its_time_and_each_buffer_its_name(scaled_add, cli, tmp_path):
    """The second stage is long, and takes its buffers through one helper."""
    helper = """
        struct Scratch { TBuf<> room; void Init(TPipe& pipe) { pipe.InitBuffer(room, 64); } };
        struct Second {
            Scratch left, right;
            void Init(TPipe& pipe) {
                left.Init(pipe);
                right.Init(pipe);
            }
        };
    """
    second = (
        "PipeBarrier<PIPE_ALL>(); pipe_.Reset(); Second later; later.Init(pipe_); auto t = later.left.room.Get<T>();"
    )
    second += "for (int i = 0; i < 2000; ++i) { Duplicate(t, T(0), 8); PipeBarrier<PIPE_V>(); }"
    edits = {
        "using namespace AscendC;": f"using namespace AscendC;{helper}",
        "    }\n\nprivate:": f"{second}}}\nprivate:",
    }
    report = json.loads(
        cli("profile", scaled_add(kernel=edits), "--shape", "64", "--json", "--html", "page.html").stdout
    )
    first, last = report["stages"]
    assert (first["name"], last["name"], report["limit"]) == ("ScaledAdd", "Second", "cores")
    assert first["us"] + last["us"] == pytest.approx(report["stats"]["estimated_us"])
    assert last["us"] > 2 * first["us"] > 0
    assert {"left.room (2)", "right.room (2)"} <= set(
        re.findall(r'title="(.*?), 64 B"', (tmp_path / "page.html").read_text())
    )


def test_a_table_too_large_to_draw_still_gets_its_indices(cli, tmp_path):
    (tmp_path / "op_kernel").mkdir()
    (tmp_path / "op_kernel/put.h").write_text("""
        inline void Put(GM_ADDR slots, GM_ADDR table) {
            const int64_t slot = reinterpret_cast<__gm__ int32_t*>(slots)[AscendC::GetBlockIdx()];
            reinterpret_cast<__gm__ float*>(table)[slot * 64] = 1;
        }
    """)
    (tmp_path / "put.yaml").write_text("""
        op: Put
        inputs: {slots: "int32[8]", table: "float32[S, 64]"}
        outputs: {table: "float32[S, 64]"}
        ranges: {slots: {range: [0, S - 1], unique: true}}
        sources: .
        entry: {includes: [put.h]}
        dispatch: [{code: "Put(slots, table);"}]
        tiling: {fields: {rows: int64 = S}, blocks: 8}
    """)
    done = cli("profile", "put.yaml", "--shape", "table=4000000,64")
    assert done.exit_code == 0, done.output
    assert "without data for table" in done.stdout


@pytest.mark.parametrize(
    ("compute", "outputs", "elements"),
    [
        ("y = table[i]", {"y": "float32"}, 5 + 5 * 8 + 5 * 8),
        ("y = table[:10, :4] * 2", {"y": "float32"}, 40 + 40),
        ("y = sum(table, 1)", {"y": "float32"}, 8000 + 1000),
        ("table[i] = rows", {"table": "float32[S, D]"}, 5 + 5 * 8 + 5 * 8),
    ],
)
def test_the_bound_counts_what_the_call_touches(compute, outputs, elements):
    inputs = {"table": "float32[S, D]", "i": "int32[N]", "rows": "float32[N, D]"}
    spec = define_spec(op="Probe", inputs=inputs, outputs=outputs, compute=compute)
    call = bind(spec, {}, {"table": (1000, 8), "i": (5,), "rows": (5, 8)}, {})
    assert needed_work(spec, call).memory_bytes == 4 * elements


def test_the_bound_counts_the_arithmetic():
    inputs = {"a": "float32[M, K]", "b": "float32[K, N]"}
    spec = define_spec(op="Probe", inputs=inputs, outputs={"y": "float32"}, compute="y = exp(a @ b) * 2 + 1")
    work = needed_work(spec, bind(spec, {}, {"a": (3, 5), "b": (5, 7)}, {}))
    assert (work.products, work.slow_elements, work.vector_bytes) == ({32: 3 * 5 * 7}, 21, 4 * 21)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--shape", "z=4"], 2, "`z` is not one of: x1, x2"),
        (["--shape", "4,-1"], 2, "is not a shape"),
        (["--shape", "4", "--dtype", "int8"], 2, "cannot be int8"),
        (["--shape", "4", "--attr", "alpha=big"], 2, "`alpha`"),
        (["--shape", "x1=4", "--shape", "x2=5"], 1, "does not match"),
    ],
)
def test_bad_calls(scaled_add, cli, arguments, status, message):
    done = cli("profile", scaled_add(), *arguments)
    assert done.exit_code == status
    assert message in done.output
