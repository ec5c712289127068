"""Each RULE of kernels/*_rules.cpp is caught, where it says, when broken; and its twin passes."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
HEADING = re.compile(r'^RULE\((\w+), "([\w-]+)"(?:, (.*))?\)$', re.MULTILINE)


def rules():
    for path in sorted((Path(__file__).parent / "kernels").glob("*_rules.cpp")):
        text = path.read_text()
        for heading in HEADING.finditer(text):
            name, rule, written = heading.groups("")
            options = {word.arg: word.value.value for word in ast.parse(f"f({written})", mode="eval").body.keywords}
            helper = options.pop("caught_in", None)
            mark = text.index(f"// caught in {helper}") if helper else text.index("// caught\n", heading.end())
            expected = {"rule": rule, "file": str(path), "line": text.count("\n", 0, mark) + 1}
            for chip in [options.pop("chip")] if "chip" in options else [2201, 3510]:
                yield pytest.param(name, chip, options, expected, id=f"{name}-{chip}")


@pytest.mark.parametrize(("name", "chip", "options", "expected"), list(rules()))
def test_fault_is_caught_and_its_twin_passes(launch, name, chip, options, expected):
    options = {"count": 64 * options.get("blocks", 1), **options}
    buffer, core = options.pop("buffer", ""), options.pop("core", None)
    size = options["count"] * 4
    x = np.arange(0 if options.get("addresses_only") else options["count"], dtype=np.float32)

    twin = launch(name, chip, x, x_bytes=size, y_bytes=size, **options)
    assert twin["rule"] is None, twin["message"]

    finding = launch(name, chip, x, x_bytes=size, y_bytes=size, broken=True, **options)
    assert {key: finding.get(key) for key in expected} == expected, finding.get("message")
    assert finding["buffer"].split(" ")[0] == buffer or not buffer
    assert finding["core"] == core or core is None


def test_the_manual_lists_exactly_the_rules_that_are_tested():
    listed = re.findall(r"^\| `([a-z-]+)` \|", (ROOT / "docs/cpu-model.md").read_text(), re.MULTILINE)
    assert set(listed) == {case.values[3]["rule"] for case in rules()}
