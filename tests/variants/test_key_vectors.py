"""Keys against tiling-key-vectors.json, whose results come from the vendor's own encoders."""

import json
import re
from pathlib import Path

import pytest
import yaml

from ascendgen.base.errors import SpecError
from ascendgen.emit.operator import render
from ascendgen.emit.renderer import Renderer
from ascendgen.spec import parse_spec
from ascendgen.variants import prove
from ascendgen.variants.keys import decode

VECTORS = json.loads(Path(__file__).with_name("tiling-key-vectors.json").read_text())
# Faults of the macros' own syntax. A spec gives values, and the header's spelling is the generator's.
CANNOT_BE_STATED = {
    "range_count_too_big",
    "bool_words",
    "hex_literal",
    "sel_missing_param",
    "sel_wrong_kind",
    "format_native_vs_number",
}


def cases(section, names=None):
    chosen = [case for case in VECTORS[section] if case["name"] not in CANNOT_BE_STATED]
    return [pytest.param(case, id=case["name"]) for case in chosen if names is None or case["name"] in names]


def values(declared):
    singles = [
        re.sub("^C_FORMAT_", "", value) if isinstance(value, str) else value for value in declared.get("values", [])
    ]
    return [f"{low}..{high}" for low, high in declared.get("ranges", [])] + singles


def as_spec(case):
    params = {}
    for declared in case["params"]:
        param = params[declared["name"]] = {"kind": declared["kind"].lower(), "values": values(declared)}
        if "bits" in declared:
            param["bits"] = declared["bits"]
        for side in declared.keys() & {"input", "output"}:
            param["tensor"] = f"{side}{declared[side]}"
    groups = [
        {name: values(selected) for name, selected in group["select"].items()}
        | {key: value for key, value in group.items() if key != "select"}
        for group in case["groups"]
    ]
    document = {
        "op": "Vector",
        "inputs": {"input0": "float32", "input1": "float32"},
        "outputs": {"output0": "float32"},
        "params": params,
        "select": groups,
        "dispatch": [{"kernel": "Kernel"}],
    }
    return parse_spec(yaml.safe_dump(document, sort_keys=False))


def header(case):
    text = render(as_spec(case), Renderer())["op_kernel/vector_tiling_key.h"]
    return " ".join(line.strip() for line in text.splitlines() if not line.startswith("//"))


def trap(name):
    return next(case for case in VECTORS["traps"] if case["name"] == name)


@pytest.mark.parametrize("case", cases("accepted"))
def test_accepted_declarations_give_the_vendors_keys(case):
    spec = as_spec(case)
    keys = {tuple(variant.params.values()): variant.key for variant in prove(spec).variants}
    assert (len(keys), sum(keys.values())) == (case["key_count"], case["key_sum"])
    for row in case["keys"]:
        assert keys[tuple(row["args"])] == row["key"]
        assert list(decode(spec, row["key"]).values()) == row["args"]


@pytest.mark.parametrize("case", cases("rejected"))
def test_rejected_declarations_are_refused(case):
    with pytest.raises(SpecError):
        prove(as_spec(case))


REFUSED_TRAPS = {
    "dtype_custom_256",
    "expression_value",
    "datatype_unknown_dropped",
    "kernel_type_on_some_groups",
    "all_ones_key",
    "value_100000000_not_counted",
}


@pytest.mark.parametrize("case", cases("traps", REFUSED_TRAPS))
def test_traps_are_refused(case):
    with pytest.raises(SpecError):
        prove(as_spec(case))


def test_a_bound_dtype_gets_a_group_for_each_value():
    selections = re.findall(r"DATATYPE_SEL\((.*?)\)", header(trap("bound_dtype_many_per_group")))
    assert selections == ["T, C_DT_FLOAT", "T, C_DT_FLOAT16"]


def test_an_output_is_not_bound_before_an_input():
    text = header(trap("output_bound_before_input"))
    assert "ASCENDC_TPL_INPUT(0)" in text
    assert "ASCENDC_TPL_OUTPUT" not in text


def test_a_leading_zero_never_reaches_the_header():
    assert "UINT_DECL(a, 2, ASCENDC_TPL_UI_LIST, 1, 10)" in header(trap("octal_literal"))


def test_a_wide_field_is_never_declared_as_a_range():
    case = json.loads(json.dumps(trap("wide_range_field")).replace("[[0, 2]]", "[[0, 50]]"))
    assert "UI_RANGE" not in header(case)
