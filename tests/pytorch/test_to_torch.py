import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

import ascendgen

SPECS = Path(__file__).parents[2] / "specs"


def test_it_builds_once_with_a_sign_of_progress(capfd):
    fn = ascendgen.load(SPECS / "rms_norm.yaml").to_torch()
    assert "building rms_norm for the CPU model of ascend910b ..." in capfd.readouterr().err
    x, gamma = torch.randn(4, 64, dtype=torch.float16), torch.randn(64, dtype=torch.float16)
    wanted = torch.rms_norm(x.float(), [64], gamma.float(), 1e-5).half()
    assert_close(fn(x, gamma, epsilon=1e-5), wanted)
    assert_close(torch.compile(lambda x: fn(x, gamma, 1e-5), backend="aot_eager", fullgraph=True)(x), wanted)

    program = f"import ascendgen; ascendgen.load({str(SPECS / 'rms_norm.yaml')!r}).to_torch()"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stderr == b""


def test_a_hand_written_kernel_is_built_again_when_it_changes(tmp_path):
    shutil.copytree(SPECS / "scaled_add", tmp_path / "scaled_add")
    spec = shutil.copy(SPECS / "scaled_add.yaml", tmp_path)
    x = torch.randn(1000)
    assert_close(ascendgen.load(spec).to_torch("ascend950")(x, x, alpha=0.5), 1.5 * x)

    kernel = tmp_path / "scaled_add/op_kernel/scaled_add.h"
    kernel.write_text(kernel.read_text().replace("GetBlockIdx()", "(GetBlockIdx() + 1)"))
    with pytest.raises(RuntimeError, match=r"scaled_add failed on the CPU model: .*\[unwritten-output\]"):
        ascendgen.load(spec).to_torch("ascend950")(x, x)


def test_what_cannot_be_called_is_refused_before_any_build():
    with pytest.raises(ascendgen.SpecError, match="PTO kernel"):
        ascendgen.load(SPECS / "tfmod.yaml").to_torch()
    with pytest.raises(ascendgen.CallError, match="not built for 'ascend910_93'"):
        ascendgen.load(SPECS / "rms_norm.yaml").to_torch("ascend910_93")
