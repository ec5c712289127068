"""The host runtime is ordinary C++: it compiles and runs with no generated code."""

import os
import re
import subprocess
from pathlib import Path

import ascendgen
from ascendgen.base.dtypes import DTYPES
from ascendgen.emit.folder import RUNTIME
from ascendgen.emit.host.spelling import dtype
from ascendgen.formula.host_values import MAX_LENGTH, MAX_OUTPUT_RANK, MAX_SIZE
from ascendgen.formula.scope import MAX_RANK
from ascendgen.sim.build import CPP

CXX = [os.environ.get("CXX", "c++"), "-std=c++17", "-Wall", "-Wextra", "-Werror", "-Wshadow", f"-I{RUNTIME}"]
CANN = ["-isystem", CPP / "host", "-isystem", CPP / "host/op_common"]
KNOW_CANN = {"platform.h", "cann_call.h", "cann_tiling.h"}


def run(*command, stdin=""):
    done = subprocess.run(command, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout + done.stderr)[:3000]


def test_arithmetic_shapes_and_calls(tmp_path):
    traps = ["-fsanitize=undefined,float-cast-overflow", "-fsanitize-undefined-trap-on-error"]
    run(*CXX, *traps, Path(__file__).with_name("host_checks.cpp"), "-o", tmp_path / "checks")
    run(tmp_path / "checks")


def test_each_header_compiles_alone_and_only_the_adapters_know_cann():
    for header in sorted((RUNTIME / "host").glob("*.h")):
        twice = f'#include "host/{header.name}"\n' * 2
        run(*CXX, *(CANN if header.name in KNOW_CANN else []), "-fsyntax-only", "-xc++", "-", stdin=twice)


def test_the_runtime_and_the_generator_agree_on_dtypes_and_limits():
    facts = [f"int({dtype(d)}) == {d.number} && BitsOf({dtype(d)}) == {d.bits}" for d in DTYPES.values()]
    facts += [f"kMaxRank == {MAX_RANK}", f"kMaxLength == {MAX_LENGTH}", f"kMaxSize == {MAX_SIZE}"]
    facts += [f"kMaxOutputRank == {MAX_OUTPUT_RANK}"]
    lines = ['#include "host/call.h"', "using namespace ascendgen::v1::host;", *(f"static_assert({f});" for f in facts)]
    run(*CXX, "-fsyntax-only", "-xc++", "-", stdin="\n".join(lines))


def test_tiling_compiles_where_a_toolkit_has_only_the_old_or_only_the_new_names(tmp_path):
    """CANN 8.5 lacks SetSimdNumBlocks and SocVersion::ASCEND950, and 9.0 announces the end of the older names."""
    user = """
        #include "host/cann_tiling.h"
        using namespace ascendgen::v1::host;
        auto* tiling = TilingFor<CannCall<1, 1, float, int64_t[], char, void>, int>;
    """
    for place, missing in enumerate(["SetSimdNumBlocks|ASCEND950", "SetBlockDim|SetLocalMemorySize|ASCEND910_95"]):
        for header in ("exe_graph/runtime/tiling_context.h", "tiling/platform/platform_ascendc.h"):
            copy = tmp_path / str(place) / header
            copy.parent.mkdir(parents=True)
            copy.write_text(re.sub(missing, r"\g<0>Gone", (CPP / "host" / header).read_text()))
        run(*CXX, "-isystem", tmp_path / str(place), *CANN, "-fsyntax-only", "-xc++", "-", stdin=user)


def test_a_run_reports_its_tiling_data_its_workspace_and_the_time_of_its_host():
    operator = ascendgen.define(
        op="Idle",
        socs=["ascend910b"],
        inputs={"x": "float32[N]"},
        outputs={"x": "float32[N]"},
        dispatch=[{"empty": "does nothing"}],
        tiling={
            "fields": {"length": "int64_t = N", "spare": "int32_t[4] = (1, 2)"},
            "blocks": "1",
            "workspace": "N * 64",
        },
    )
    stats = operator.simulate({"x": [1, 2, 3]}).stats
    assert (stats.tiling_bytes, stats["workspace_bytes"]) == (24, 192)
    assert "host_us" not in dict(stats)
    assert stats["host_us"] == stats.host_us > 0
