"""Code that the host's compiler takes and the device's does not. Each line that ends in a reason must be refused."""

import re

import numpy as np
import pytest

import ascendgen
from ascendgen.base.errors import KernelError

SPEC = """
op: Probe
name: probe
socs: [{soc}]
inputs: {{x: "float32[N]"}}
outputs: {{y: "float32[N]"}}
sources: src
entry: {{includes: [kernel.h]}}
dispatch: [{{code: "Run(x, y, tilingData.count);"}}]
tiling: {{fields: {{count: uint32 = N}}, blocks: 1}}
compute: y = x
"""
SCALAR = """
struct Base {
    virtual __aicore__ float Get() { return 1; }
};
__aicore__ inline int Sum(int n)
{
    return n > 0 ? n + Sum(n - 1) : 0;  // recursion
}
__aicore__ inline float Sum(float value) { return Sum(static_cast<int>(value)) * 0.5; }
__aicore__ inline void Run(GM_ADDR x, GM_ADDR y, uint32_t count)
{
    float value = (float)1.0 / count + static_cast<float>(static_cast<int32_t>(count));
    value += static_cast<float>(count);  // unsigned
    count = (uint32_t)value;  // unsigned
    double wide = value;
    wide = wide * wide;  // arithmetic in double
    count = static_cast<int32_t>(wide);  // casts to or from double
    bfloat16_t narrow = static_cast<bfloat16_t>(0.0f);
    narrow = AscendC::ToBfloat16(AscendC::ToFloat(narrow) + Sum(value));
    value = static_cast<float>(narrow);  // ToFloat
    bfloat16_t copy = narrow;
    narrow = static_cast<bfloat16_t>(value);  // ToBfloat16
    Base* base = new Base;  // allocation
    value = base->Get();  // virtual
}
"""
VECTOR = """
using namespace AscendC;
__aicore__ inline void Helper(Reg::RegTensor<float>& value) { Reg::Duplicate(value, 1.0f); }
__simd_vf__ inline void Loops(uint16_t n)
{
    Reg::RegTensor<float> value;
    /* while */
    for (uint16_t a = 0; a < n; ++a) Helper(value);
    for (uint16_t a = 0; a < n; ++a) for (uint16_t b = 0; b < n; ++b) {
        for (uint16_t c = 0; c < n; ++c) for (uint16_t d = 0; d < n; ++d) {
            for (uint16_t e = 0; e < n; ++e) {}  // at most 4 deep
        }
    }
    while (n > 0) { --n; }  // no `while`
    switch (n) { default: break; }  // no `switch`
}
__simd_vf__ inline int Count() { return 0; }  // returns void
__aicore__ inline void Run(GM_ADDR x, GM_ADDR y, uint32_t count)
{
    asc_vf_call<Loops>(static_cast<uint16_t>(static_cast<float>(count)));
    while (count > 0) { --count; }
    Reg::RegTensor<float> value;
    __VEC_SCOPE__ {
        Helper(value);
    }
    Reg::Duplicate(value, 2.0f);  // belongs in a __simd_vf__ function
}
"""
HALVES = """
__aicore__ inline void Run(GM_ADDR x, GM_ADDR y, uint32_t count)
{
    half value = 1.0f;
    value = static_cast<half>(static_cast<float>(value) + 1.0f);
    value = value + value;  // half
    float inverse = 1.0f / value;  // half
}
"""


@pytest.mark.parametrize(
    ("soc", "code"),
    [("ascend910b", SCALAR), ("ascend950", VECTOR), ("ascend910b", HALVES)],
    ids=["scalar", "vector", "halves"],
)
def test_exactly_the_marked_lines_are_refused(tmp_path, soc, code):
    (tmp_path / "src/op_kernel").mkdir(parents=True)
    (tmp_path / "src/op_kernel/kernel.h").write_text(code)
    (tmp_path / "probe.yaml").write_text(SPEC.format(soc=soc))
    with pytest.raises(KernelError) as caught:
        ascendgen.load(tmp_path / "probe.yaml").simulate({"x": np.ones(8, np.float32)})

    found = {finding.position.line: finding.message for finding in caught.value.findings}
    marked = {line: match[1] for line, text in enumerate(code.split("\n"), 1) if (match := re.search("// (.*)", text))}
    assert list(found) == list(marked), found
    for line, reason in marked.items():
        assert found[line].startswith("[device-compiler]")
        assert reason in found[line]
