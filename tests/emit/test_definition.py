import re
import subprocess

import pytest

import ascendgen
from ascendgen.emit import cpp

AWKWARD = 'ends */ here \\\nint leaked; ??/\n{{ op }} #[[ "q" \\n \t OP_ADD(X) .AddConfig("x" %s 算子 \x1b \u202e \\'


def render(**keys):
    basics = {"op": "Demo", "inputs": {"x": "float32"}, "outputs": {"y": "float32"}, "dispatch": [{"kernel": "K"}]}
    return ascendgen.define(**basics | keys).render()


def test_a_chip_with_other_dtypes_gets_its_own_columns():
    groups = [{"T": ["float16", "float32"]}, {"T": ["uint8"], "socs": ["ascend950"]}]
    text = render(dtypes=groups, inputs={"x": "T", "n": "optional int32"}, outputs={"y": "list T"})[
        "op_host/demo_def.cpp"
    ]
    pattern = r'(\w+)\W+\w+put\("(\w)"\)\s*\.ParamType\((\w+)\)\s*\.DataType\(\{(.*)\}\)'
    assert re.findall(pattern, text.replace("ge::DT_", "")) == [
        ("this", "x", "REQUIRED", "FLOAT16, FLOAT"),
        ("this", "n", "OPTIONAL", "INT32, INT32"),
        ("this", "y", "DYNAMIC", "FLOAT16, FLOAT"),
        ("config950", "x", "REQUIRED", "FLOAT16, FLOAT, UINT8"),
        ("config950", "n", "OPTIONAL", "INT32, INT32, INT32"),
        ("config950", "y", "DYNAMIC", "FLOAT16, FLOAT, UINT8"),
    ]
    assert re.findall(r"AddConfig\((.*)\);", text) == ['"ascend910b", config', '"ascend950", config950']


def test_the_build_is_told_where_the_entry_is():
    files = render(name="my_op", socs=["ascend950"], entry={"file": "arch35/my_op.cpp"}, params={"a": {"kind": "bool"}})
    assert "add_kernel_sources(KERNEL_SRC arch35/my_op.cpp COMPUTE_UNITS ascend950)" in files["CMakeLists.txt"]
    assert '.ExtendCfgInfo("opInterface.value", "my_op")' in files["op_host/my_op_def.cpp"]
    assert '#include "../my_op_tiling_key.h"' in files["op_kernel/arch35/my_op.cpp"]


@pytest.mark.parametrize(
    ("declared", "defined", "prototype"),
    [
        ("int[3]", "AttrType(REQUIRED).ListInt();", ".REQUIRED_ATTR(a, ListInt)"),
        ("float = 1e-6", "AttrType(OPTIONAL).Float(1e-06f);", ".ATTR(a, Float, 1e-06f)"),
        ("float = -inf", "Float(-std::numeric_limits<float>::infinity());", "#include <limits>"),
        ("int[] = [1, -2]", "ListInt({1, -2});", ".ATTR(a, ListInt, {1, -2})"),
        ("bool = false", "Bool(false);", ".ATTR(a, Bool, false)"),
    ],
)
def test_attributes(declared, defined, prototype):
    files = render(attrs={"a": declared})
    assert defined in files["op_host/demo_def.cpp"]
    assert prototype in files["op_graph/demo_proto.h"]


def test_an_output_dtype_that_the_inputs_decide():
    groups = [{"T": ["int8"], "U": ["int32"]}, {"T": ["float16"], "U": ["float32"]}]
    text = render(dtypes=groups, inputs={"x": "T"}, outputs={"y": "U"})["op_graph/demo_graph_infer.cpp"]
    expected = "if (context->GetRequiredInputDataType(0) == ge::DT_INT8) { return ge::DT_INT32; } return ge::DT_FLOAT;"
    assert expected in " ".join(text.split())


def test_doc_text_never_becomes_code():
    def code(text):
        headless = re.sub(r"#include.*", "", text)
        command = ["c++", "-std=c++17", "-trigraphs", "-Wall", "-Werror", "-E", "-P", "-x", "c++", "-"]
        return subprocess.run(command, input=headless, text=True, capture_output=True, check=True).stdout.split()

    plain = render(dispatch=[{"empty": "none"}])
    documented = render(doc=AWKWARD + " long" * 60, dispatch=[{"empty": AWKWARD}])
    changed = [path for path in plain if plain[path] != documented[path]]
    assert changed == ["op_graph/demo_proto.h", "op_kernel/demo.cpp"]
    assert all(code(plain[path]) == code(documented[path]) for path in changed)


def test_a_string_literal_holds_exactly_its_text(tmp_path):
    program = f"#include <cstdio>\nint main() {{ std::fputs({cpp.string(AWKWARD)}, stdout); }}\n"
    command = ["c++", "-trigraphs", "-Wall", "-Werror", "-x", "c++", "-", "-o", tmp_path / "print"]
    subprocess.run(command, input=program.encode(), check=True)
    assert subprocess.run([tmp_path / "print"], capture_output=True, check=True).stdout == AWKWARD.encode()


def test_a_default_cannot_mislead_the_vendors_cmake():
    text = render(attrs={"a": """str = 'OP_ADD(X) .AddConfig("ascend310p"'"""})["op_host/demo_def.cpp"]
    assert text.count("OP_ADD") == 1
    assert re.findall(r'\.AddConfig\("(\w+)"', text) == ["ascend910b", "ascend950"]
