"""The original and the regenerated entry are compiled against recording kernels, and must print the same."""

import shutil
import subprocess
from pathlib import Path

import pytest

from ascendgen.emit.operator import render
from ascendgen.emit.renderer import Renderer
from ascendgen.spec import load_spec

COMPILER = shutil.which("c++")
pytestmark = pytest.mark.skipif(COMPILER is None, reason="needs a C++ compiler")

ARGUMENTS = '("x", "y", workspace, reinterpret_cast<GM_ADDR>(&tiling));'
TEMPLATED = "".join(f'Record("key"); scale<{key}>{ARGUMENTS}' for key in ("5, true", "3, false", "3, true"))
UNTEMPLATED = "".join(f'Record("key"); currentKey = {key}; scale{ARGUMENTS}' for key in (100, 200, 300))
MAIN = """\
#include "scale.cpp"
void Launch(GM_ADDR workspace) { ScaleTilingData tiling{7, {1, 2}, 0.5f}; %s }
int main() { Launch("workspace"); Launch(nullptr); }
"""
# The name of each case says what its dispatch must become.
BODIES = {
    "rules": """\
        KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
        if (workspace == nullptr) { return; }
        constexpr bool isSmall = mode == MODE_SMALL;
        if constexpr (isSmall) {
            Small<DTYPE_X> op;
            op.Init(x, y, &tilingData);
            op.Process();
            return;
        }
        using T = DTYPE_Y;
        if constexpr (std::is_same<T, half>::value && !aligned) {
            Large<float, false> sch(&tilingData);
            sch.template Set<1>(2);
            sch.Process();
        } else if (mode % 2 == 1 && aligned) {
            Large<T, true> op(x);
            op.Process();
        }
        """,
    "code, as two branches run": """\
        if constexpr (mode == MODE_LARGE) { Record("large"); }
        if constexpr (aligned) { Record("aligned"); }
        """,
    "code, for its directives": """\
        #define RUN(n) \\
            Record("run", n)
        if constexpr (aligned) {
            RUN(1);
        #if ORIG_DTYPE_X == DT_FLOAT16
        } else {
            RUN(2);
        #endif
        }
        """,
    "rules on TILING_KEY_IS": """\
        if (TILING_KEY_IS(KEY_SMALL) || TILING_KEY_IS(300)) {
            Small<DTYPE_X> op;
            op.Init(x, y, &tilingData);
            op.Process();
        } else if (TILING_KEY_IS(KEY_LARGE)) {
            Large<DTYPE_X, true> op(KEY_LARGE);
            op.Process();
        }
        """,
    "code with TILING_KEY_IS": """\
        if (TILING_KEY_IS(KEY_SMALL)) { Record("small"); } else { Record("other"); }
        Record("after");
        """,
}


def record(kernel_folder, launches, tmp_path):
    toolkit = tmp_path / "toolkit"
    for header in ("kernel_operator.h", "ascendc/host_api/tiling/template_argument.h"):
        (toolkit / header).parent.mkdir(parents=True, exist_ok=True)
        (toolkit / header).write_text(f'#include "{Path(__file__).with_name("recording.h")}"\n')
    printed = []
    for ctype, number in (("float", 0), ("half", 1)):
        macros = [f"-DDTYPE_X={ctype}", f"-DDTYPE_Y={ctype}", f"-DORIG_DTYPE_X={number}"]
        command = [COMPILER, "-std=c++17", "-xc++", "-", f"-I{kernel_folder}", f"-I{toolkit}", *macros, "-o", "entry"]
        subprocess.run(command, input=MAIN % launches, text=True, check=True, timeout=120)
        printed.append(subprocess.run([tmp_path / "entry"], capture_output=True, text=True, check=True).stdout)
    return printed


@pytest.mark.parametrize("case", BODIES)
def test_the_regenerated_entry_does_what_the_original_did(scale, tmp_path, case):
    templated = "TILING_KEY_IS" not in case
    scale.set_body(BODIES[case], templated)
    launches = TEMPLATED if templated else UNTEMPLATED
    original = record(scale.folder / "op_kernel", launches, tmp_path)
    assert len(set(original[1].splitlines())) > 3

    assert scale.run("import").exit_code == 0
    spec = load_spec("specs/scale.yaml")
    assert (len(spec.dispatch) > 1) == case.startswith("rules")
    for path, text in render(spec, Renderer()).items():
        scale.write(path, text)
    assert record(scale.folder / "op_kernel", launches, tmp_path) == original
