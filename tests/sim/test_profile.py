import json
import re

import pytest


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
