import json
import math
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

SPECS = Path(__file__).parents[2] / "specs"


def failures(done):
    assert done.exit_code == 1, done.output
    return json.loads(done.stdout)["specs"][0]["failures"]


def test_the_worked_example_passes_with_every_key(cli, tmp_path):
    done = cli("verify", SPECS / "scaled_add.yaml", "--json", "--junit", "junit.xml")
    assert done.exit_code == 0, done.output
    (report,) = json.loads(done.stdout)["specs"]
    ran = {(row["soc"], row["dtypes"], row["key"]) for row in report["variants"] if row["largest"] > 10**6}
    assert ran == {
        (s, f"T={t}", k) for s in ("ascend910b", "ascend950") for t in ("float32", "float16") for k in (0, 1)
    }
    assert {row["soc"] for row in report["variants"] if row["addresses"] > 2**32} == {"ascend910b", "ascend950"}
    suites = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert (suites.get("tests"), suites.get("failures")) == ("8", "0")


def test_a_fault_is_shrunk_and_its_case_can_be_pasted(scaled_add, cli, tmp_path):
    """Only a second tile shows it, and a core first has one at 48 * 4096 + 1 elements."""
    forgets_offset = {"x2Gm_[offset]": "x2Gm_[0]"}
    done = cli("verify", scaled_add(kernel=forgets_offset), "--json", "--junit", "junit.xml")
    (failure,) = failures(done)
    assert failure["findings"][0]["message"].startswith("[wrong-result] y[")
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("failures") == "2"

    pasted = scaled_add(spec={"cases:\n": f"cases:\n  - {failure['case']}\n"}, kernel=forgets_offset)
    assert cli("check", pasted).exit_code == 0
    shape = json.loads(re.search(r"x1: (\[.*?\])", failure["case"])[1])
    assert 48 * 4096 < math.prod(shape) < 2 * 48 * 4096


def test_special_values_are_tried_and_written_out(scaled_add, cli):
    add = "Add(sum, x1, x2, count);"
    clamps_infinity = {add: f"{add}\nPipeBarrier<PIPE_V>();\nMins(sum, sum, 3.4028235e38f, count);"}
    (failure,) = failures(cli("verify", scaled_add(kernel=clamps_infinity), "--json"))
    assert re.search(r"inputs: .*inf", failure["case"])


@pytest.mark.parametrize(
    "kernel",
    [
        {"const int64_t start =": "const uint32_t start ="},
        {"const int64_t left = tiling->total": "const int64_t left = static_cast<uint32_t>(tiling->total)"},
    ],
)
def test_32_bit_arithmetic_is_caught_without_data(scaled_add, cli, kernel):
    failure = failures(cli("verify", scaled_add(kernel=kernel), "--json"))[0]
    assert math.prod(json.loads(re.search(r"x1: (\[.*?\])", failure["case"])[1])) >= 2**32


def test_a_read_at_a_wrapped_offset_is_caught_by_what_is_left_unread(scaled_add, cli):
    wrapped = {"(x2) + start": "(x2) + static_cast<uint32_t>(start)"}
    (failure,) = failures(cli("verify", scaled_add(spec={"4096)": "8192)"}, kernel=wrapped), "--json"))
    assert failure["findings"][0]["message"].startswith("[unread-input] no core reads x2 past byte")


def test_a_path_that_only_a_factor_of_zero_takes(scaled_add, cli):
    shortcut = {"Muls(x2, x2, scale_, count);": "if (scale_ != 0) Muls(x2, x2, scale_, count);"}
    small = {"params:": "require: [x1.size < 20000]\nparams:"}
    (failure,) = failures(cli("verify", scaled_add(spec=small, kernel=shortcut), "--json"))
    assert "alpha: 0.0" in failure["case"]


def test_a_hang_is_a_finding(scaled_add, cli):
    done = cli(
        "verify", scaled_add(kernel={"Compute(count);": "Compute(count);\nwhile (count > 0) {}"}), "--time-limit", "0.2"
    )
    assert done.exit_code == 1
    assert re.search(r"scaled_add.h:\d+:\d+: error: \[timeout\]", done.stdout)


def test_a_key_that_no_case_reaches_is_reported(scaled_add, cli):
    done = cli("verify", scaled_add(spec={"params:": "require: [alpha != 1, x1.size < 5000]\nparams:"}))
    assert done.exit_code == 0
    assert "warning: no case reached T=float32 key 0 (MODE=PLAIN)" in done.stdout
    assert re.search(r"MODE=SCALED +\d+ +4,999 ", done.stdout)


def test_a_host_that_refuses_what_the_spec_accepts(scaled_add, cli):
    (failure,) = failures(cli("verify", scaled_add(host={"alpha == 13": "total % 2 == 0 && total > 100"}), "--json"))
    assert failure["findings"][0]["message"].startswith("[refused]")


def test_what_the_model_lacks_is_not_the_users_fault(scaled_add, cli):
    done = cli("verify", scaled_add(kernel={"CopyOut(offset, count);": "AscendC::Fixpipe(offset);"}))
    assert done.exit_code == 2
    assert "not modelled" in done.stdout


def test_no_compiler_stops_verify_alone(scaled_add, cli, monkeypatch, tmp_path):
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    path = scaled_add()
    done = cli("verify", path)
    assert done.exit_code == 2
    assert "install g++" in done.output
    assert [cli(command, path).exit_code for command in ("gen", "diff", "check")] == [0, 0, 0]


def test_shards_cover_each_spec_once_and_specs_without_sources_are_skipped(cli):
    shards = [json.loads(cli("verify", SPECS / "upstream", "--shard", f"{i}/3", "--json").stdout) for i in (1, 2, 3)]
    reports = [report for shard in shards for report in shard["specs"]]
    assert sorted(report["spec"] for report in reports) == sorted(map(str, (SPECS / "upstream").glob("*.yaml")))
    assert {report["status"] for report in reports} == {"skipped"}
    assert cli("verify", SPECS / "upstream").exit_code == 2
    assert cli("verify", SPECS / "upstream", "--shard", "4/3").exit_code == 2


def test_the_dtype_of_an_absent_tensor_does_not_bind_the_key(cli, tmp_path):
    (tmp_path / "weigh.yaml").write_text("""
        op: Weigh
        socs: [ascend950]
        dtypes: {W: [float32, float16]}
        inputs: {x: "float32[N]", weight: "optional W[N]"}
        outputs: {y: "float32[N]"}
        require: [N < 40]
        params: {WT: {kind: dtype, of: W}}
        compute: y = -x if weight is None else x * weight
    """)
    assert cli("verify", "weigh.yaml").exit_code == 0
