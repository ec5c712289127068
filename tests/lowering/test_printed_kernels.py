"""What a reviewer of the generated text relies on."""

import difflib
import re
from pathlib import Path

import pytest

import ascendgen

SPECS = Path(__file__).parents[2] / "specs"
GENERATED_KERNELS = [
    path for path in sorted(SPECS.rglob("*.yaml")) if not re.search("^(dispatch|backend):", path.read_text(), re.M)
]


def schedules(**spec):
    return {key["params"]["SCH_MODE"] for key in ascendgen.define(op="Probe", outputs={"y": "float32"}, **spec).keys()}


@pytest.mark.parametrize("path", GENERATED_KERNELS, ids=lambda path: path.stem)
def test_kernels_keep_to_the_width_and_the_device_language(path):
    for name, text in ascendgen.load(path).render().items():
        assert max(map(len, text.splitlines())) <= 120, name
        if name.startswith("op_kernel/") and name.endswith(".h"):
            code = re.sub("//.*", "", text)
            assert not re.search(r"std::|\b(double(?!>::value)|new|virtual|typeid)\b", code), name
            assert not re.search(r"(?<![\w.])\d+\.\d+(e[-+]?\d+)?(?![\w.])", code), f"{name} has a double literal"


def test_only_schedules_that_a_call_can_reach_are_built():
    same, rows = {"a": "float32[...]", "b": "float32[...]"}, {"a": "float32[R, C]", "b": "float32[C]"}
    assert schedules(inputs=same, compute="y = a + b") == {"SCH_FLAT"}
    assert schedules(inputs=rows, compute="y = a + b") == {"SCH_BROADCAST"}
    assert schedules(inputs={"a": "float32", "b": "float32"}, compute="y = a + b") == {"SCH_FLAT", "SCH_BROADCAST"}
    assert schedules(inputs={"a": "float32[N, 3]"}, compute="y = sum(a, 1)") == {"SCH_ROWS"}
    assert schedules(inputs={"a": "float32"}, compute="y = sum(a)") == {"SCH_ROWS", "SCH_SPLIT"}
    assert schedules(inputs={"a": "float32"}, compute="y = reshape(a, (-1,))") == {"SCH_COPY"}


def test_schedules_keep_their_numbers():
    """Stored specs must give the same keys in every release."""
    numbers = {}
    for name in ("elementwise/maximum", "norm/softmax", "upsample_nearest3d", "optimiser/foreach_norm"):
        numbers |= {
            key["params"]["SCH_MODE"]: key["key"] & 0xFF for key in ascendgen.load(SPECS / f"{name}.yaml").keys()
        }
    names = ["FLAT", "BROADCAST", "ROWS", "STREAM", "SPLIT", "GATHER", "COPY", "MIXED"]
    assert numbers == {f"SCH_{name}": number for number, name in enumerate(names)}


def kernel_of(tmp_path, text):
    (tmp_path / "spec.yaml").write_text(text)
    return ascendgen.load(tmp_path / "spec.yaml").render()["op_kernel/cdist_grad.h"].splitlines()


def test_a_new_float_dtype_leaves_the_kernel_as_it_is_and_a_new_mode_only_adds(tmp_path):
    text = (SPECS / "cdist_grad.yaml").read_text()
    before = kernel_of(tmp_path, text)
    assert kernel_of(tmp_path, text.replace("float16]", "float16, bfloat16]")) == before

    text = text.replace("PGENERAL]", "PGENERAL, P3]").replace("      PGENERAL:", "      P3: p == 3\n      PGENERAL:")
    text = text.replace("  else:\n", "  elif P_MODE == P3:\n      w = d * abs(d) / (dist * dist)\n  else:\n")
    changes = {line[0] for line in difflib.unified_diff(before, kernel_of(tmp_path, text), n=0) if line[:3] != "---"}
    assert changes == {"+", "@"}


def test_each_mode_is_commented_with_its_own_statements():
    kernel = ascendgen.load(SPECS / "cdist_grad.yaml").render()["op_kernel/cdist_grad.h"]
    classes = dict(re.findall(r"^class (\w+) \{(.*?)^\};", kernel, re.M | re.S))
    assert "// w = sign(d)\n" in classes["CdistGradP1Rows"]
    assert "// w = sign(d)\n" not in classes["CdistGradPgeneralRows"]
